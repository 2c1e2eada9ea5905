//! For a stale job: why it is stale, and whether the store has what it needs.

use foldhash::HashSet;

use super::judge::{Cause, Refresh, Stale};
use super::planner::Planner;
use crate::files::digest::Digest;
use crate::files::moves;
use crate::graph::node::{Link, NodeId};
use crate::plan::difference;
use crate::plan::reason::Reason;
use crate::run::action::{Destination, Shelved};
use crate::state::record::{Digests, Fact, Made, Produced};
use crate::text::path;
use crate::text::problem::Result;

/// A kept result, and where each of its files is.
pub(crate) type Restorable = (Made, Vec<(Produced, Shelved)>);

fn borrowed(digests: &Digests) -> Vec<(&str, Digest)> {
    digests.iter().map(|(name, digest)| (name.as_str(), *digest)).collect()
}

impl Planner<'_> {
    /// A stale job's facts, as they would be stored.
    pub(crate) fn facts(&self, job: NodeId, stale: &Stale) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        self.describe(job, &*self.graph.scope(job).variant()?, &stale.probed, &mut facts)?;
        Ok(facts)
    }

    pub(crate) fn hide_secrets(&self, facts: &mut [Fact]) {
        for fact in facts {
            match fact {
                Fact::Value(_, value) => *value = self.project.masked(value),
                Fact::Input(file, _) if path::is_web(file) => {
                    *file = self.project.masked(path::public(file));
                }
                _ => {}
            }
        }
    }

    pub(crate) fn reasons(&self, job: NodeId, stale: &Stale) -> Result<Vec<Reason>> {
        match &stale.cause {
            Cause::Rerun(reason) => Ok(vec![reason.clone()]),
            Cause::Probe(failure) => Ok(vec![Reason::Unknown { cause: failure.cause.clone() }]),
            Cause::Differs => self.differences(job, stale),
        }
    }

    /// How a stale job differs from its last result, whatever else makes it run.
    pub(crate) fn differences(&self, job: NodeId, stale: &Stale) -> Result<Vec<Reason>> {
        let failed =
            (stale.head.failed == Some(stale.fingerprint)).then_some(Reason::LastAttemptFailed);
        let good = stale.head.good.as_ref();
        let last = good.map(|good| self.project.state.result(good.result)).transpose()?.flatten();
        let Some(last) = last.map(|kept| kept.made) else {
            let unmade = if self.is_locked(job) { Reason::NotAsLocked } else { Reason::NeverBuilt };
            return Ok(vec![failed.unwrap_or(unmade)]);
        };
        let (mut old, mut new) = (last.facts, self.facts(job, stale)?);
        self.hide_secrets(&mut new);
        self.spell_out(job, &mut old, &mut new)?;
        let mut reasons = difference::of_facts(&old, &new);
        let rule = self.graph.scope(job).rule;
        let mut then = last.implied;
        then.retain(|(file, _)| !self.is_own(rule, file));
        let edited = reasons.contains(&Reason::RecipeChanged);
        for reason in difference::of_files(&borrowed(&then), &borrowed(&stale.implied.digests)) {
            let follows =
                edited && matches!(reason, Reason::InputAdded { .. } | Reason::InputRemoved { .. });
            if !follows && !reasons.iter().take(100).any(|known| *known == reason) {
                reasons.push(reason);
            }
        }
        reasons.extend(
            reasons.is_empty().then_some(Reason::InputsReordered).into_iter().chain(failed),
        );
        Ok(reasons)
    }

    /// Adds the members of those pieces of long lists that the two sides do not share.
    fn spell_out(&self, job: NodeId, old: &mut Vec<Fact>, new: &mut Vec<Fact>) -> Result<()> {
        let state = &self.project.state;
        let mut before: HashSet<Digest> = HashSet::default();
        let mut order = Vec::new();
        for fact in old.iter() {
            if let Fact::Inputs(list) = fact {
                order.extend(
                    state
                        .list(*list)?
                        .into_iter()
                        .map(|(_, piece)| piece)
                        .filter(|piece| before.insert(*piece)),
                );
            }
        }
        let mut shared = HashSet::default();
        for edge in self.graph.edges(job) {
            let Link::List(list) = edge.link else { continue };
            for (range, piece) in self.lists.get(&list).iter().flat_map(|facts| &facts.pieces) {
                if before.contains(piece) {
                    shared.insert(*piece);
                } else {
                    new.extend(
                        self.piece(list, range)
                            .into_iter()
                            .map(|(file, digest)| Fact::Input(file.into(), digest)),
                    );
                }
            }
        }
        for piece in order.into_iter().filter(|piece| !shared.contains(piece)) {
            old.extend(
                state.list(piece)?.into_iter().map(|(file, digest)| Fact::Input(file, digest)),
            );
        }
        Ok(())
    }

    /// Whether a result that was made elsewhere or earlier may stand in for running the job.
    pub(crate) fn may_restore(&self, job: NodeId) -> Result<Option<Refresh>> {
        let scope = self.graph.scope(job);
        if self.is_forced(job) || self.request.no_cache || !self.has_plain_outputs(job) {
            return Ok(None);
        }
        Ok(Some(self.refresh(scope)?).filter(|refresh| !matches!(refresh, Refresh::Always)))
    }

    /// Whether its outputs are local files that the recipe makes from nothing.
    pub(crate) fn has_plain_outputs(&self, job: NodeId) -> bool {
        let declared = &self.graph.scope(job).rule.outputs;
        self.graph.outputs(job).iter().all(|output| {
            declared.get(output.index as usize).is_some_and(|declared| !declared.node.update)
                && !path::is_url(self.graph.paths.get(output.file))
        })
    }

    /// The newest matching result, if all its files are at hand.
    pub(crate) fn restorable(&self, job: NodeId, stale: &Stale) -> Result<Option<Restorable>> {
        let (Cause::Differs, Some(good)) = (&stale.cause, &stale.head.good) else {
            return Ok(None);
        };
        let Some(refresh) = self.may_restore(job)? else { return Ok(None) };
        let (graph, state, scope) = (&self.graph, &self.project.state, self.graph.scope(job));
        let mut results = state
            .results_with(graph.key(job), stale.fingerprint)?
            .into_iter()
            .map(|kept| kept.made);
        let newest = results.find(|made| self.same_implied(scope, &made.implied, &stale.implied));
        let Some(made) = newest.filter(|made| self.too_old(&refresh, made.made_at).is_none())
        else {
            return Ok(None);
        };
        // A recipe that writes in place may write what is a side file now, which a restore takes away.
        let is_lost = |(side, _): &(String, _)| made.outputs.iter().all(|kept| kept.path != *side);
        if good.sides.iter().any(is_lost)
            && !self.destinations(job, None)?.iter().any(Destination::is_staged)
        {
            return Ok(None);
        }
        let mut files = Vec::new();
        for output in &made.outputs {
            let declared = graph
                .outputs(job)
                .iter()
                .find(|declared| graph.paths.get(declared.file) == output.path);
            let is_placed =
                state.placed_at(&output.path)?.is_some_and(|placed| placed.digest == output.digest);
            let shelved = match state.version(&output.path, output.digest)? {
                Some(version) => Shelved::Store(version),
                None if is_placed && moves::exists(&output.path) => Shelved::InPlace,
                None if declared.is_some_and(|declared| {
                    self.counts_as_present(job, declared, output.digest, &made.members)
                }) =>
                {
                    Shelved::Deleted
                }
                None if output.side
                    && self
                        .temp_behind(job, &output.path)
                        .is_some_and(|at| matches!(files.get(at), Some((_, Shelved::Deleted)))) =>
                {
                    Shelved::Deleted
                }
                None => return Ok(None),
            };
            files.push((output.clone(), shelved));
        }
        Ok(Some((made, files)))
    }
}
