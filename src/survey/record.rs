//! Writes a job's result or failure into the manifest.

use super::judge::{Finished, Refresh};
use super::planner::{Planner, Sight};
use crate::files::digest::Digest;
use crate::files::paths::FileId;
use crate::files::pool::lock;
use crate::graph::leftover::Placed;
use crate::graph::node::{Link, NodeId, Origin};
use crate::plan::fingerprint::{Fingerprint, of_implied};
use crate::run::action::Found;
use crate::state::record::{Fact, Good, Head, Made, Produced};
use crate::text::path;
use crate::text::problem::Result;

/// A result that is in place.
pub(crate) struct Record<'a> {
    pub fingerprint: Digest,
    /// Its `outputs` are filled in from `found`.
    pub made: Made,
    pub found: &'a [Found],
    pub head: Head,
    /// The run under which it is filed.
    pub run: i64,
    /// Its recipe ran in that run.
    pub ran: bool,
}

impl Planner<'_> {
    /// This is a job's commit point, once the state commits.
    pub(crate) fn record(&self, job: NodeId, record: Record) -> Result<Finished> {
        let Record { fingerprint, mut made, found, mut head, run, ran } = record;
        let (graph, state, scope, key) =
            (&self.graph, &self.project.state, self.graph.scope(job), self.graph.key(job));
        let produced = |new: &Found| Produced {
            path: new.path.clone(),
            digest: new.seen.digest,
            mode: new.seen.stamp.mode,
            size: new.seen.size,
            side: new.side,
        };
        made.outputs = found.iter().map(produced).collect();
        for folder in found.iter().filter(|new| new.seen.linked) {
            made.members.retain(|(member, _)| !path::is_below(member, &folder.path));
        }
        self.hide_secrets(&mut made.facts);
        self.store_lists(job)?;
        let is_steady = made.implied.iter().all(|(_, digest)| *digest != Digest::NONE);
        let result = state.add_result(key, fingerprint, run, is_steady && !made.adopted, &made)?;
        let sides_before = || head.good.iter().flat_map(|good| &good.sides).map(|(side, _)| side);
        if sides_before().ne(found.iter().filter(|new| new.side).map(|new| &new.path)) {
            // The graph may hold as a source what is a side file from now on, or the reverse.
            self.project.rules.disk.rule_out_seal();
            let sides = found.iter().filter(|new| new.side);
            let sides = sides.filter_map(|side| graph.paths.find(&side.path));
            lock(&self.mistaken).extend(sides.filter(|side| self.is_read_source(*side)));
        }
        // One that another job makes now stays known as datamake's, until that job replaces it.
        for side in sides_before().filter(|side| graph.known_maker(side).is_none()) {
            if state.placed_at(side)?.is_some_and(|placed| placed.job == key) {
                state.unplace(side)?;
            }
        }
        let is_never = matches!(self.refresh(scope)?, Refresh::Never);
        let mut finished = Finished::default();
        for (at, new) in found.iter().enumerate() {
            let declared = graph
                .outputs(job)
                .get(at)
                .and_then(|output| scope.rule.outputs.get(output.index as usize));
            state.place(&Placed {
                path: new.path.clone(),
                job: key.into(),
                rule: scope.rule.name.clone(),
                digest: new.seen.digest,
                side: new.side,
                adopted: made.adopted,
                precious: is_never
                    || declared.is_some_and(|declared| declared.node.update)
                    || path::is_url(&new.path),
            })?;
            let deleted = new.at.is_none();
            finished.outputs.extend(declared.map(|_| {
                if new.seen.linked {
                    Sight::default()
                } else {
                    Sight { deleted, ..new.seen.into() }
                }
            }));
            if deleted {
                let more = finished.more.get_or_insert_default();
                more.members.clone_from(&made.members);
                if new.side {
                    more.sides.push((new.path.clone(), new.seen.digest));
                }
            }
        }
        let digests = |side: bool| made.outputs.iter().filter(move |output| output.side == side);
        let mut good = Good {
            result,
            run: if ran { run } else { 0 },
            fingerprint,
            implied: of_implied(&made.implied),
            made_at: made.made_at,
            millis: made.millis,
            outputs: digests(false).map(|output| output.digest).collect(),
            sides: digests(true).map(|output| (output.path.clone(), output.digest)).collect(),
            members: made.members.clone(),
            spoiled: false,
            session: self.session(),
        };
        if scope.rule.task.is_some() {
            good.outputs.push(effect(&made, result));
            finished.outputs.push(Sight { digest: good.outputs[0], ..Sight::default() });
        }
        (head.good, head.failed) = (Some(good), None);
        state.set_head(key, &head).map(|()| finished)
    }

    /// Whether a file counts as a source, and a job or list has been judged by it.
    pub(crate) fn is_read_source(&self, file: FileId) -> bool {
        matches!(self.graph.known_origin(file), Origin::Source | Origin::SourceFolder)
            && self.sights.get(file.index()).is_some_and(|sight| sight.digest != Digest::NONE)
    }

    fn store_lists(&self, job: NodeId) -> Result<()> {
        let state = &self.project.state;
        for edge in self.graph.edges(job) {
            let Link::List(list) = edge.link else { continue };
            let Some(facts) = self.lists.get(&list) else { continue };
            if !state.has_list(facts.digest)? {
                for (range, piece) in &facts.pieces {
                    state.add_list(*piece, || self.piece(list, range))?;
                }
                state.add_list(facts.digest, || {
                    facts.pieces.iter().map(|(_, piece)| ("", *piece)).collect()
                })?;
            }
        }
        Ok(())
    }

    /// A result with the same fingerprint and implied inputs is not to be trusted any more.
    pub(crate) fn record_failure(
        &self,
        job: NodeId,
        fingerprint: Digest,
        implied: Option<Digest>,
        mut head: Head,
    ) -> Result<()> {
        let (state, key) = (&self.project.state, self.graph.key(job));
        if let Some(good) = &mut head.good {
            good.spoiled |= good.fingerprint == fingerprint && good.implied == implied;
            for kept in state
                .results_with(key, fingerprint)?
                .iter()
                .filter(|kept| of_implied(&kept.made.implied) == implied)
            {
                state.spoil(kept.id)?;
            }
        }
        state.set_head(key, &Head { failed: Some(fingerprint), ..head })
    }
}

/// What the jobs that need a task depend on: its probes' values, or else this very run of it.
fn effect(made: &Made, result: i64) -> Digest {
    let is_probe =
        |fact: &&Fact| matches!(fact, Fact::Value(name, _) if name.starts_with("probe `"));
    match made.facts.iter().filter(is_probe).cloned().collect::<Vec<_>>() {
        probes if probes.is_empty() => Digest::of(format!("{result} {}", made.made_at).as_bytes()),
        probes => Fingerprint::of(&probes),
    }
}
