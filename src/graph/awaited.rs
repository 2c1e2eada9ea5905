//! Inputs with `wait=` that are not there. Each is a gate that the build opens when they come.

use std::mem;
use std::time::Duration;

use foldhash::HashMap;

use super::node::{NodeId, Origin};
use super::resolve::{Files, Request};
use super::scope::Scope;
use super::{Graph, TASK};
use crate::files::listing::Listings;
use crate::files::paths::FileId;
use crate::text::problem::{Problem, Result};
use crate::text::{path, units};

#[derive(Default)]
pub struct Awaited {
    /// By the empty list that stands for each in the graph.
    pub gates: HashMap<NodeId, Wait>,
    /// By job and input: the files with which a wait has ended.
    ended: HashMap<(NodeId, usize), Files>,
}

pub struct Wait {
    pub job: NodeId,
    input: usize,
    /// The path or the glob.
    pub what: String,
    pub patience: Duration,
    pub optional: bool,
}

impl Graph<'_> {
    /// The files of an input with `wait=`: none, behind a gate, while some are missing.
    /// None if the input is like any other.
    pub(super) fn awaited_files(
        &mut self,
        job: NodeId,
        scope: Scope,
        input: usize,
    ) -> Result<Option<Files>> {
        let declared = &scope.rule.inputs[input].node;
        let Some(patience) = &declared.wait else { return Ok(None) };
        if let Some(files) = self.awaited.ended.get(&(job, input)) {
            return Ok(Some(files.clone()));
        }
        let (gates, patience) = (self.search.gates.len(), scope.parse(patience, units::duration)?);
        if self.all_of(scope, input).is_ok() {
            self.search.gates.truncate(gates);
            return Ok(None);
        }
        // Any other fault than a missing file shows again here.
        self.supply(scope, input)?;
        if self.search.gates.len() == gates {
            let (gate, what) = (
                self.add_list(&[], Vec::new()),
                path::public(&scope.text(&declared.path)?).to_owned(),
            );
            self.awaited
                .gates
                .insert(gate, Wait { job, input, what, patience, optional: declared.optional });
            self.search.gates.push(gate);
        }
        Ok(Some(Files::new()))
    }

    fn all_of(&mut self, scope: Scope, input: usize) -> Result<Files> {
        self.resolve(scope, &Request { optional: false, ..self.request(scope.id, input) })
    }

    /// Forgets which files were missing, before `look_again` is asked.
    pub fn forget_missing(&mut self) {
        for origin in self.origins.iter_mut().filter(|origin| **origin == Origin::Missing) {
            *origin = Origin::Unknown;
        }
    }

    /// The files that a gate waits for, or why they are not to be had. With `partly`, those that are.
    pub fn look_again(&mut self, gate: NodeId, partly: bool) -> Result<Files> {
        let wait =
            self.awaited.gates.get(&gate).ok_or_else(|| Problem::new("nothing is awaited"))?;
        let (input, node) = (wait.input, self.node(wait.job));
        let (rules, keys) = (self.rules, node.keys.clone());
        let scope = rules.scope(node.rule().unwrap_or(rules.top()), &keys);
        // The rest of the build keeps the listings that it was planned by.
        let planned = mem::replace(&mut self.listings, Listings::new(rules.disk.clone()));
        let files = if partly { self.supply(scope, input) } else { self.all_of(scope, input) };
        self.listings = planned;
        self.search.gates.clear();
        files
    }

    /// The folders in which a new file could change the graph.
    pub fn searched_folders(&self) -> impl Iterator<Item = &str> {
        let missing = (0..).zip(&self.origins).filter(|(_, origin)| **origin == Origin::Missing);
        let missing = missing.map(|(file, _)| self.paths.get(FileId(file)));
        let above = missing.filter(|file| !file.starts_with(TASK)).map(|file| path::split(file).0);
        above.chain(self.listings.folders())
    }

    /// Lets the job be expanded again, with these files for the input.
    pub fn end_wait(&mut self, gate: NodeId, mut files: Files) {
        if let Some(Wait { job, input, .. }) = self.awaited.gates.remove(&gate) {
            files.retain(|file| self.known_origin(*file).maker() != Some(job));
            self.awaited.ended.insert((job, input), files);
        }
    }
}
