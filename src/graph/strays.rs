//! The leftovers that a recipe would read: in a folder input, or behind a shell glob.

use std::sync::Arc;

use super::leftover::Placed;
use super::node::{NodeId, Origin};
use super::shell_glob::patterns;
use super::variant::Globs;
use super::{Graph, walk};
use crate::files::listing::Kind;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::Result;

/// What must go to the store before a list is read.
#[derive(Default)]
pub struct Strays {
    pub files: Vec<FileId>,
    /// Emptied folders below these go too.
    pub within: Vec<String>,
    /// Where they are, in words.
    pub place: String,
}

impl Graph<'_> {
    pub fn strays(&self, list: NodeId) -> &[FileId] {
        self.strays.get(&list).map_or(&[], |strays| &strays.files)
    }

    pub fn take_strays(&mut self, list: NodeId) -> Strays {
        self.strays.remove(&list).unwrap_or_default()
    }

    /// The leftovers among these outputs that may be moved.
    pub(super) fn strays_among(&mut self, outputs: &[Placed]) -> Result<Vec<FileId>> {
        let mut strays = Vec::new();
        for placed in outputs.iter().filter(|placed| !placed.adopted) {
            let file = self.intern(&placed.path);
            if self.origin(file)? == Origin::Leftover && !self.rules.is_precious(placed) {
                strays.push(file);
            }
        }
        Ok(strays)
    }

    /// A list with no member, which is done once the shell would find no leftover for a glob.
    /// None if it finds none now.
    pub(super) fn clearing(&mut self, glob: &str, ignored: &Globs) -> Result<Option<NodeId>> {
        let mut strays = Strays { place: format!("behind {glob}"), ..Strays::default() };
        for pattern in patterns(glob).iter().filter(|pattern| path::is_inside(pattern.prefix())) {
            for (file, kind) in self.may_be_found(pattern)? {
                let name = self.paths.get(file);
                let mut outputs = match self.history.placed(name)? {
                    Some(placed) => vec![placed],
                    None if kind == Some(Kind::File) => continue,
                    None => self.history.placed_below(name)?,
                };
                outputs.retain(|placed| !ignored.matches(&placed.path));
                strays.files.extend(self.strays_among(&outputs)?);
            }
            strays.within.push(walk::base(pattern).0.to_owned());
        }
        if strays.files.is_empty() || !self.search.gates.is_empty() {
            return Ok(None);
        }
        self.sort(&mut strays.files, "");
        let list = self.add_list(&[], Vec::new());
        self.strays.insert(list, strays);
        Ok(Some(list))
    }

    /// A folder output may not be listed before it is made, so among those the history is asked.
    fn may_be_found(&mut self, pattern: &Pattern) -> Result<Vec<(FileId, Option<Kind>)>> {
        let outputs = self.makeable(pattern, false)?;
        let may_hold = |outputs| !self.folders_that_may_hold(outputs, pattern).is_empty();
        if !self.search.gates.is_empty() {
            return Ok(Vec::new());
        }
        if !(self.rules.has_folders && outputs.iter().any(may_hold)) {
            let listed = self.walk(pattern).unwrap_or_default();
            return Ok(listed.into_iter().map(|(file, kind)| (file, Some(kind))).collect());
        }
        let (placed, start) = (self.placed_paths(walk::base(pattern).0)?, pattern.prefix());
        let from_start = &placed[placed.partition_point(|path| path.as_str() < start)..];
        let is_met = |path: &&String| {
            path::ancestors(path).chain([path.as_str()]).any(|file| pattern.matches(file))
                || Pattern::of([Token::Text(path.as_str().into())]).below().overlaps(pattern)
        };
        let met = from_start.iter().take_while(|path| path.starts_with(start)).filter(is_met);
        Ok(met.map(|path| (self.intern(path), None)).collect())
    }

    fn placed_paths(&mut self, folder: &str) -> Result<Arc<[String]>> {
        if let Some(paths) = self.named.placed.get(folder) {
            return Ok(paths.clone());
        }
        let placed = self.history.placed_below(folder)?;
        let mut paths: Vec<_> = placed.into_iter().map(|placed| placed.path).collect();
        paths.sort_unstable();
        Ok(self.named.placed.entry(folder.into()).or_insert(paths.into()).clone())
    }
}
