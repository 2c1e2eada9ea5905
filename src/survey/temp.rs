//! `temp` outputs: deleted once their readers are done, and made again when one must run.

use super::board::Phase;
use super::implied::Implied;
use super::planner::{Planner, Sight};
use crate::datafile::rule::{Name, Rule, Text};
use crate::files::digest::Digest;
use crate::files::disk::{Role as As, Seen};
use crate::files::paths::FileId;
use crate::files::{folder, layout, moves};
use crate::graph::node::{NodeId, Origin, Output, Role};
use crate::graph::rules::any_name;
use crate::state::record::{Digests, Good, Head};
use crate::text::path;
use crate::text::problem::{Context, Result};

fn names_an_input(rule: &Rule, text: &Text) -> bool {
    any_name(rule, &text.template, |name| matches!(name, Name::Input(_)))
}

impl Planner<'_> {
    /// Lets the deleted folders of a job count as holding what they held.
    pub(crate) fn pretend(&mut self, job: NodeId, members: &Digests) {
        let folders = self
            .graph
            .outputs(job)
            .iter()
            .filter(|output| output.folder && self.sights[output.file.index()].deleted);
        for folder in folders.map(|output| output.file).collect::<Vec<_>>() {
            let name = self.graph.paths.get(folder).to_owned();
            let within = || members.iter().filter(|(member, _)| path::is_below(member, &name));
            self.graph.pretend(folder, within().map(|(member, _)| member.as_str()));
            for (member, digest) in within() {
                let file = self.graph.intern(member);
                self.sights.resize(self.graph.paths.len(), Sight::default());
                self.sights[file.index()] =
                    Sight { digest: *digest, deleted: true, ..Sight::default() };
            }
        }
    }

    /// The index of the output with which one of a job's side files is deleted.
    pub(crate) fn temp_behind(&self, job: NodeId, side: &str) -> Option<usize> {
        let outputs = self.graph.outputs(job).iter();
        layout::temp_behind(
            side,
            outputs.map(|output| (self.graph.paths.get(output.file), output.temp)),
        )
    }

    /// What an absent file counts as, if it is a side file that went with its `temp` output.
    pub(crate) fn deleted_side(&self, file: &str) -> Option<Sight> {
        let digest = *self.implications.deleted_sides.get(file)?;
        Some(Sight { digest, deleted: true, ..Sight::default() })
    }

    /// The jobs whose deleted outputs a job reads.
    pub(crate) fn deleted_inputs(&self, job: NodeId, implied: &Implied) -> Vec<NodeId> {
        let graph = &self.graph;
        if !self.project.rules.has_temps {
            return Vec::new();
        }
        let named = implied.digests.iter().filter_map(|(file, _)| graph.paths.find(file));
        let is_deleted =
            |file: &FileId| self.sights.get(file.index()).is_some_and(|sight| sight.deleted);
        let mut makers: Vec<_> = graph
            .inputs(job)
            .chain(named)
            .chain(self.outputs_in_folder(job))
            .filter(is_deleted)
            .filter_map(|file| graph.known_origin(file).maker())
            .collect();
        makers.sort_unstable();
        makers.dedup();
        makers
    }

    /// The folder that a list stands for, if it is one that jobs write into.
    fn folder_of(&self, list: NodeId) -> Option<&str> {
        let graph = &self.graph;
        let [edge] = graph.edges(list) else { return None };
        let folder = edge.link.file().filter(|_| graph.node(list).role == Role::List)?;
        (graph.known_origin(folder) == Origin::SourceFolder).then(|| graph.paths.get(folder))
    }

    fn outputs_in_folder(&self, list: NodeId) -> impl Iterator<Item = FileId> {
        let graph = &self.graph;
        self.folder_of(list).into_iter().flat_map(move |folder| {
            let outputs = graph.deps(list).iter().flat_map(|writer| graph.outputs(*writer));
            outputs
                .map(|output| output.file)
                .filter(move |file| path::is_below(graph.paths.get(*file), folder))
        })
    }

    fn probes_an_input(&self, job: NodeId) -> bool {
        let rule = self.graph.scope(job).rule;
        rule.probes.iter().any(|probe| names_an_input(rule, &probe.node))
    }

    /// Whether a job needs its inputs after it has ended. Its hooks run while the build goes on.
    fn holds_its_inputs(&self, job: NodeId) -> bool {
        let rule = self.graph.scope(job).rule;
        let mut texts = rule.hooks.iter().flat_map(|hook| {
            let values = hook.node.env.iter().filter_map(|variable| variable.node.1.as_ref());
            hook.node.run.iter().map(|part| &part.node).chain(values)
        });
        self.linking.contains(&job)
            || self.probes_an_input(job)
            || self.hooked.contains(&job) && texts.any(|text| names_an_input(rule, text))
    }

    /// A node *pins* the files without which it cannot be judged: those in its folder, or the
    /// inputs of its probe. These are the jobs whose pinned outputs have been deleted.
    pub(crate) fn pinned_but_deleted(&self, node: NodeId) -> Vec<NodeId> {
        let pins = self.project.rules.has_temps
            && (self.folder_of(node).is_some() || self.probes_an_input(node));
        if pins { self.deleted_inputs(node, &Implied::default()) } else { Vec::new() }
    }

    /// True if a node now waits for pinned files to be made again.
    pub(crate) fn revive_pinned(&mut self, node: NodeId) -> bool {
        for maker in self.pinned_but_deleted(node) {
            self.revive(maker);
        }
        self.board.phase(node) == Phase::Pending
    }

    /// A link that has been restored may lead to a deleted input of its job.
    pub(crate) fn revive_linked(&mut self, job: NodeId) {
        if self.linking.contains(&job) {
            for maker in self.deleted_inputs(job, &Implied::default()) {
                self.revive(maker);
            }
        }
    }

    /// Whether a build reads an output itself, and not only its digest.
    fn is_read_in_planning(&self, job: NodeId, file: FileId) -> bool {
        let holds = |reader| {
            self.folder_of(reader)
                .is_some_and(|folder| path::is_below(self.graph.paths.get(file), folder))
        };
        self.graph.tables.contains(&file)
            || self.is_script(file, self.sights[file.index()])
            || self.board.readers(job).any(holds)
    }

    /// Has a job run again for its deleted outputs. All that was judged by them is judged again.
    pub(crate) fn revive(&mut self, job: NodeId) {
        self.revived.insert(job);
        if self.graph.outputs(job).iter().any(|output| output.folder) {
            let inside = |index: &usize| {
                self.graph.known_origin(FileId(*index as u32)) == Origin::Inside(job)
            };
            for index in (0..self.sights.len()).filter(inside).collect::<Vec<_>>() {
                self.sights[index] = Sight::default();
            }
        }
        self.board.set(job, Phase::Pending);
    }

    /// Deletes the `temp` outputs that a node was the last to need.
    pub(crate) fn delete_temps_before(&mut self, node: NodeId) -> Result<()> {
        if !self.project.rules.has_temps || self.late > 0 {
            return Ok(());
        }
        let mut open = self.graph.deps(node).to_vec();
        while let Some(dep) = open.pop() {
            match self.graph.node(dep).role {
                Role::List if self.is_spent(dep) => open.extend(self.graph.deps(dep)),
                Role::Job(_) => self.delete_temps_of(dep)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Deletes all that no job of this build needs any more.
    pub(crate) fn delete_temps(&mut self) -> Result<()> {
        let done: Vec<_> = self
            .board
            .all(Phase::is_done)
            .filter(|_| self.project.rules.has_temps && self.late == 0)
            .collect();
        done.into_iter().try_for_each(|job| self.delete_temps_of(job))
    }

    /// Whether a node has readers that are jobs, and all of them are done.
    fn is_spent(&self, node: NodeId) -> bool {
        let mut is_read = false;
        let all_done = self.board.readers(node).all(|reader| match self.graph.node(reader).role {
            Role::Goal(_) => true,
            // A list with no members only opens a gate.
            Role::List if self.graph.edges(reader).is_empty() => true,
            Role::Job(_) if self.holds_its_inputs(reader) => false,
            role => {
                is_read = true;
                self.board.phase(reader).is_done() && (role != Role::List || self.is_spent(reader))
            }
        });
        all_done && is_read
    }

    pub(crate) fn delete_temps_of(&mut self, job: NodeId) -> Result<()> {
        let is_there = |output: &&Output| output.temp && !self.sights[output.file.index()].deleted;
        let temps: Vec<_> = self
            .graph
            .outputs(job)
            .iter()
            .filter(is_there)
            .filter(|output| !self.is_read_in_planning(job, output.file))
            .copied()
            .collect();
        if temps.is_empty()
            || !self.board.phase(job).is_done()
            || self.is_asked_for(job)
            || self.sharing.uploading.contains(&job)
            || !self.is_spent(job)
        {
            return Ok(());
        }
        let good = self.with_members(job, &temps)?;
        for output in temps {
            let Some(seen) = self.delete(self.graph.paths.get(output.file))? else { continue };
            self.sights[output.file.index()] = Sight { deleted: true, ..seen.into() };
            let goes_with_it = |side: &str| {
                self.temp_behind(job, side)
                    .is_some_and(|at| self.graph.outputs(job)[at].file == output.file)
            };
            let sides: Vec<_> = good.sides.iter().filter(|(side, _)| goes_with_it(side)).collect();
            for (side, digest) in sides {
                if self.delete(side)?.is_some() {
                    self.implications.deleted_sides.insert(side.clone(), *digest);
                }
            }
        }
        self.revived.remove(&job);
        self.pretend(job, &good.members);
        Ok(())
    }

    /// A job's result, with the files of those folders that have become `temp` since it was made.
    fn with_members(&self, job: NodeId, temps: &[Output]) -> Result<Good> {
        let (state, disk, key) =
            (&self.project.state, &self.project.rules.disk, self.graph.key(job));
        let head = state.head(key)?;
        let mut good = head.good.clone().unwrap_or_default();
        let known = good.members.len();
        for output in temps.iter().filter(|output| output.folder) {
            let (name, digest) =
                (self.graph.paths.get(output.file), self.sights[output.file.index()].digest);
            // One with a link has no digest of its own here, and is not deleted.
            if digest != Digest::NONE && !folder::is_listed(&good.members, name, digest) {
                good.members.extend(folder::members(disk, name, name)?);
            }
        }
        if good.members.len() > known {
            state.set_head(key, &Head { good: Some(good.clone()), ..head })?;
            // It must be on record before the files go.
            state.announce()?;
        }
        Ok(good)
    }

    /// Deletes a file if it is what datamake put there, and gives what it was.
    fn delete(&self, file: &str) -> Result<Option<Seen>> {
        let placed = self.project.state.placed_at(file)?;
        let placed =
            placed.filter(|placed| !placed.adopted && !self.project.rules.is_precious(placed));
        let is_ours = |seen: &Seen| {
            !seen.holds_git
                && !seen.linked
                && placed.is_some_and(|placed| placed.digest == seen.digest)
        };
        let seen = self.project.rules.disk.look(file, As::Output)?.filter(is_ours);
        if seen.is_some() {
            moves::remove(file).context(|| format!("cannot delete the temporary {file}"))?;
        }
        Ok(seen)
    }
}
