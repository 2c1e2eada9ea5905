//! The files behind the shell globs of a recipe, as in `cat raw/*.csv`.

use super::planner::Planner;
use crate::files::listing::{self, Kind};
use crate::files::paths::FileId;
use crate::files::pool::lock;
use crate::graph::node::NodeId;
use crate::graph::shell_glob::patterns;
use crate::graph::variant::Words;
use crate::text::path;
use crate::text::pattern::Pattern;

impl Planner<'_> {
    /// What the globs among these words match: the files that are there, and the outputs.
    /// Unless `personal`, the answer holds for every job of the rule.
    pub(crate) fn globbed(
        &self,
        job: NodeId,
        words: [&Words; 2],
        personal: bool,
    ) -> (Vec<String>, Vec<FileId>) {
        let (scope, mut files, mut outputs) = (self.graph.scope(job), Vec::new(), Vec::new());
        for glob in scope.shell_globs(words) {
            files.extend(patterns(glob).iter().flat_map(|pattern| self.matching(pattern)));
            if !(personal && self.graph.names_later_list(job, glob)) {
                outputs.extend(self.graph.behind(scope.id, glob));
            }
        }
        (files, outputs)
    }

    /// The entries of a folder whose names fit a segment, or all of them.
    fn entries(&self, folder: &str, segment: Option<&Pattern>) -> Vec<(String, Kind)> {
        let known = lock(&self.implications.listings).get(folder).cloned();
        let listing = known.unwrap_or_else(|| {
            let listing = listing::read(&self.project.rules.disk, folder).unwrap_or_default();
            lock(&self.implications.listings).insert(folder.into(), listing.clone());
            listing
        });
        let fits = |(name, kind): &(&str, Kind)| {
            *kind != Kind::Unusable && segment.is_none_or(|segment| segment.matches(name))
        };
        let found = listing.search(segment.into_iter().flat_map(Pattern::texts)).filter(fits);
        found.map(|(name, kind)| (path::join(folder, name), kind)).collect()
    }

    pub(super) fn matching(&self, pattern: &Pattern) -> Vec<String> {
        // The segments end where a `**` begins.
        let mut found = pattern.segments().iter().fold(vec![".".to_owned()], |folders, segment| {
            let inside = |folder: &String| match segment.as_text() {
                Some(name) => vec![path::join(folder, name)],
                None => {
                    self.entries(folder, Some(segment)).into_iter().map(|(file, _)| file).collect()
                }
            };
            folders.iter().flat_map(inside).collect()
        });
        let mut folders = if pattern.is_deep() { std::mem::take(&mut found) } else { Vec::new() };
        while let Some(folder) = folders.pop() {
            for (file, kind) in self.entries(&folder, None) {
                if kind == Kind::File && pattern.matches(&file) {
                    found.push(file);
                } else if kind == Kind::Folder && !path::split(&file).1.starts_with('.') {
                    folders.push(file);
                }
            }
        }
        found
    }
}
