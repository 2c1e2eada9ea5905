//! Where a path comes from: a job, a job's folder, or the disk.

use super::node::{NodeId, Origin, Output};
use super::scope::Value;
use super::{Graph, TASK};
use crate::files::listing::{self, Kind};
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::problem::Result;

impl Graph<'_> {
    /// Where a file comes from. `Unknown` means that the answer waits for a gate.
    pub fn origin(&mut self, file: FileId) -> Result<Origin> {
        self.origin_of_listed(file, None)
    }

    /// The same, for a file that a listing may have shown already.
    pub(super) fn origin_of_listed(&mut self, file: FileId, kind: Option<Kind>) -> Result<Origin> {
        if self.known_origin(file) != Origin::Unknown {
            return Ok(self.known_origin(file));
        }
        let (gates, guarded) = (self.search.gates.len(), self.search.guarded);
        let path = Value::from(self.paths.get(file));
        let origin = match (self.choose(&path, None)?, self.owner(&path)?) {
            _ if self.search.gates.len() > gates => return Ok(Origin::Unknown),
            (Some(job), _) => return Ok(Origin::Made(job)),
            (None, Some(owner)) => Origin::Inside(owner),
            (None, None) if path.starts_with(TASK) => Origin::Missing,
            (None, None) => match kind
                .map_or_else(|| listing::kind(&self.rules.disk, &path), |kind| Ok(Some(kind)))?
            {
                None => Origin::Missing,
                Some(kind) => self.source_or_leftover(&path, kind)?,
            },
        };
        if self.search.guarded == guarded || self.search.making.is_empty() {
            self.origins[file.index()] = origin;
        }
        Ok(origin)
    }

    /// The job whose folder output holds a path.
    pub(super) fn owner(&mut self, file: &str) -> Result<Option<NodeId>> {
        if !self.rules.has_folders {
            return Ok(None);
        }
        for folder in path::ancestors(file) {
            let known = self.paths.find(folder).map(|folder| self.known_origin(folder));
            let job = match known {
                Some(Origin::Made(job)) => Some(job),
                None | Some(Origin::Unknown) if self.fits_a_folder(folder) => {
                    self.choose(folder, None)?
                }
                _ => None,
            };
            let is_it = |output: &Output| output.folder && self.paths.get(output.file) == folder;
            if job.is_some_and(|job| self.outputs(job).iter().any(is_it)) {
                return Ok(job);
            }
        }
        Ok(None)
    }

    fn fits_a_folder(&self, folder: &str) -> bool {
        self.rules.patterned.iter().any(|&id| {
            let mut outputs = self.rules.rule(id).outputs.iter().zip(&self.rules.of(id).shapes);
            outputs.any(|(output, shape)| output.node.folder && shape.pattern.matches(folder))
        })
    }
}
