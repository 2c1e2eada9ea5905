//! The matches of a glob: what exists or can be made.

use std::slice;

use super::enumerate::Outputs;
use super::node::{Origin, Output};
use super::{Graph, TASK, walk};
use crate::files::listing::Kind;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::Result;

impl Graph<'_> {
    /// Has other threads list the folders that a build of every rule is going to look into.
    pub fn read_all_ahead(&mut self) {
        let (rules, mut patterns) = (self.rules, Vec::new());
        for id in rules.ids() {
            let lists =
                |input| rules.listers(id).iter().flatten().any(|lister| lister.input == input);
            for (index, input) in rules.rule(id).inputs.iter().enumerate() {
                if rules.of(id).inputs[index].glob || lists(index) {
                    patterns.extend(rules.patterns(id, &input.node.path, ""));
                }
            }
        }
        self.read_ahead(&patterns);
    }

    /// A folder output may not be listed before it is made, so with any of those nothing is.
    fn read_ahead(&mut self, patterns: &[Pattern]) {
        if self.rules.has_folders {
            return;
        }
        let is_flat = |pattern: &&Pattern| {
            let (folder, rest) = walk::base(pattern);
            !pattern.prefix().starts_with(TASK)
                && !path::is_url(folder)
                && !rest.is_deep()
                && rest.segments().len() == 1
        };
        let flat = patterns.iter().filter(is_flat);
        self.listings
            .read_ahead(flat.map(|pattern| walk::base(pattern).0).collect::<Vec<_>>().into_iter());
    }

    /// The paths that match and that exist or can be made, sorted. With `folders`, only folders.
    pub(super) fn glob(&mut self, pattern: &Pattern, folders: bool) -> Result<Vec<FileId>> {
        let (gates, on_disk) = (self.search.gates.len(), !pattern.prefix().starts_with(TASK));
        self.read_ahead(slice::from_ref(pattern));
        let (mut found, mut within) = (Vec::new(), Vec::new());
        for outputs in self.makeable(pattern, true)? {
            let matches = outputs.search(pattern.texts()).filter(|(path, _)| pattern.matches(path));
            found.extend(
                matches
                    .map(|(_, file)| file)
                    .filter(|file| !folders || self.is_folder_output(*file)),
            );
            if self.rules.has_folders {
                within.extend(self.folders_that_may_hold(&outputs, pattern));
            }
        }
        let below = if folders { self.makeable(&pattern.below(), false)? } else { Vec::new() };
        for outputs in below {
            for (made, _) in outputs.search(pattern.texts()) {
                for folder in path::ancestors(made).filter(|folder| pattern.matches(folder)) {
                    let folder = self.intern(folder);
                    found.push(self.as_folder(folder)?);
                }
            }
        }
        for folder in &within {
            if let Some(owner) = self.known_origin(*folder).maker() {
                self.passes(owner);
            }
        }
        if self.search.gates.len() > gates {
            return Ok(Vec::new());
        }
        let mut listed = if on_disk { self.walk(pattern)? } else { Vec::new() };
        for folder in within {
            listed.extend(self.walk_deleted(folder, pattern)?);
        }
        for (file, kind) in listed {
            let is_folder = kind != Kind::File;
            let is_passed_over = if folders { !is_folder } else { is_folder && pattern.is_deep() };
            if is_passed_over {
                continue;
            }
            match self.origin_of_listed(file, Some(kind))? {
                Origin::Leftover => drop(self.skipped.insert(file)),
                Origin::Beside(_) | Origin::Missing | Origin::Unknown => {}
                _ => found.push(file),
            }
        }
        self.sort(&mut found, pattern.prefix());
        Ok(found)
    }

    /// A path that outputs lie in counts as a folder before it exists, or while a leftover is there.
    pub(super) fn as_folder(&mut self, folder: FileId) -> Result<FileId> {
        if matches!(self.origin(folder)?, Origin::Missing | Origin::Leftover) {
            self.origins[folder.index()] = Origin::SourceFolder;
        }
        Ok(folder)
    }

    /// The matches in a `temp` folder, which a walk from above misses once it is deleted.
    fn walk_deleted(&mut self, folder: FileId, pattern: &Pattern) -> Result<Vec<(FileId, Kind)>> {
        let name = self.paths.get(folder);
        if !self.output(folder).is_some_and(|output| output.temp)
            || pattern.prefix().len() > name.len()
        {
            return Ok(Vec::new());
        }
        let mut all = self.walk(&Pattern::of([Token::Text(name.into())]).below())?;
        all.retain(|(file, _)| pattern.matches(self.paths.get(*file)));
        Ok(all)
    }

    pub(super) fn folders_that_may_hold(
        &self,
        outputs: &Outputs,
        pattern: &Pattern,
    ) -> Vec<FileId> {
        let base = walk::base(pattern).0;
        let owner =
            path::ancestors(base).chain([base]).filter_map(|folder| self.paths.find(folder));
        let below = outputs.search([pattern.prefix()].into_iter()).map(|(_, file)| file);
        let may_hold = |folder: &FileId| {
            self.is_folder_output(*folder)
                && Pattern::of([Token::Text(self.paths.get(*folder).into())])
                    .below()
                    .overlaps(pattern)
        };
        owner.chain(below).filter(may_hold).collect()
    }

    /// The declared output that a file is.
    pub fn output(&self, file: FileId) -> Option<&Output> {
        let Origin::Made(job) = self.known_origin(file) else { return None };
        self.outputs(job).iter().find(|output| output.file == file)
    }

    fn is_folder_output(&self, file: FileId) -> bool {
        self.output(file).is_some_and(|output| output.folder)
    }
}
