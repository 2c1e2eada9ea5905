//! Records the files that are there as fresh, running nothing.

use crate::files::disk::{Role, Seen};
use crate::files::pool;
use crate::graph::leftover::History;
use crate::graph::node::{NodeId, Origin};
use crate::plan::reason::Reason;
use crate::run::action::Found;
use crate::state;
use crate::state::record::{Good, Made};
use crate::survey::board::Phase;
use crate::survey::judge::{Cause, Verdict};
use crate::survey::planner::Planner;
use crate::survey::project::Project;
use crate::survey::record::Record;
use crate::survey::request::Request;
use crate::text::problem::Result;

#[derive(Default, serde::Serialize)]
pub struct Adoption {
    pub adopted: Vec<String>,
    /// Leftovers that are now sources.
    pub sources: Vec<String>,
    /// Jobs that lack an output, and those that wait for them.
    pub left: Vec<String>,
}

/// No build may be running.
pub fn adopt(project: &Project, request: &Request) -> Result<Adoption> {
    let (mut adoption, mut rest) = (Adoption::default(), request.clone());
    let mut planner = if request.goals.is_empty() {
        Planner::without_goals(project, request)?
    } else {
        Planner::with_late_lists(project, request)?
    };
    let mut leftovers = Vec::new();
    rest.goals.clear();
    for goal in &request.goals {
        let typed = request.typed_path(goal);
        let file = planner.graph.intern(&project.rules.canonical(&typed));
        match planner.graph.origin(file)? {
            Origin::Leftover => leftovers.push(planner.graph.paths.get(file).to_owned()),
            _ => rest.goals.push(goal.clone()),
        }
    }
    for leftover in leftovers {
        let (itself, below) =
            (project.state.placed(&leftover)?, project.state.placed_below(&leftover)?);
        for placed in itself.into_iter().chain(below) {
            project.state.adopt_source(&placed.path)?;
            project.state.forget_job(&placed.job)?;
            adoption.sources.push(placed.path);
        }
    }
    if !rest.goals.is_empty() || request.goals.is_empty() {
        Planner::new(project, &rest)?.adopt(&mut adoption)?;
    }
    project.state.announce()?;
    project.remember().map(|()| adoption)
}

impl Planner<'_> {
    fn adopt(&mut self, adoption: &mut Adoption) -> Result<()> {
        let run = self.project.state.last_run()?;
        while let Some(stale) = self.probed_wave()? {
            for batch in stale.chunks(4096) {
                for (&job, present) in
                    batch.iter().zip(pool::map_heavy(batch, |job| self.present(*job, run)))
                {
                    if let Some((record, found)) = present? {
                        let finished = self.record(job, Record { found: &found, ..record })?;
                        self.finish(job, Phase::Restored, finished);
                        adoption.adopted.push(self.graph.name(job).into());
                    }
                }
            }
        }
        let left = self.board.all(|phase| phase != Phase::Unwanted && !phase.is_done());
        adoption.left = left
            .filter(|node| self.graph.is_job(*node))
            .map(|job| self.graph.name(job).into())
            .collect();
        Ok(())
    }

    /// A `temp` output that counts as present, as the job's last result has it.
    fn deleted_temp(&self, job: NodeId, good: &Good, file: &str) -> Option<Found> {
        let graph = &self.graph;
        let mut outputs = graph.outputs(job).iter().zip(&good.outputs);
        let (output, digest) = outputs.find(|(output, _)| graph.paths.get(output.file) == file)?;
        let mut seen = Seen::default();
        seen.digest = *digest;
        let counts = self.counts_as_present(job, output, *digest, &good.members);
        counts.then(|| Found { path: file.into(), at: None, seen, side: false })
    }

    /// A stale job's result as the files have it, if all of them are there.
    fn present(&self, job: NodeId, run: i64) -> Result<Option<(Record<'static>, Vec<Found>)>> {
        let Verdict::Stale(stale) = self.judge(job)? else { return Ok(None) };
        let (graph, good, mut found) = (&self.graph, stale.head.good.as_ref(), Vec::new());
        let is_task = graph.is_task(job);
        // Nothing shows that a task has had its effect, unless it has run or the user says so.
        let is_vouched = good.is_some_and(|good| !good.spoiled)
            && !matches!(stale.cause, Cause::Rerun(Reason::Always));
        if matches!(stale.cause, Cause::Probe(_))
            || is_task && !is_vouched && (self.request.goals.is_empty() || !self.is_asked_for(job))
        {
            return Ok(None);
        }
        let declared = graph
            .outputs(job)
            .iter()
            .filter(|_| !is_task)
            .map(|output| (graph.paths.get(output.file), false));
        for (file, side) in declared
            .chain(good.iter().flat_map(|good| &good.sides).map(|(side, _)| (side.as_str(), true)))
        {
            match self.project.rules.disk.look(file, Role::Output)? {
                Some(seen) => {
                    found.push(Found { path: file.into(), at: Some(file.into()), seen, side });
                }
                None if side => {}
                None => match good.and_then(|good| self.deleted_temp(job, good, file)) {
                    Some(deleted) => found.push(deleted),
                    None => return Ok(None),
                },
            }
        }
        let is_deleted = found.iter().any(|found| found.at.is_none());
        let made = Made {
            members: good
                .filter(|_| is_deleted)
                .map(|good| good.members.clone())
                .unwrap_or_default(),
            facts: self.facts(job, &stale)?,
            implied: stale.implied.digests.clone(),
            command: self.command(job, 1, 1)?,
            made_at: state::now(),
            millis: good.map_or(0, |good| good.millis),
            adopted: true,
            ..Made::default()
        };
        Ok(Some((
            Record {
                fingerprint: stale.fingerprint,
                made,
                found: &[],
                head: stale.head,
                run,
                ran: false,
            },
            found,
        )))
    }
}
