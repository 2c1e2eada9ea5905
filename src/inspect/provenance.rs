//! Answers `why`: what is stale behind a goal, or how it was made, back to the sources.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::view::{Account, FileView, Provenance, Why};
use crate::files::digest::Digest;
use crate::files::pool;
use crate::graph::node::NodeId;
use crate::graph::shown;
use crate::state::State;
use crate::state::record::{Digests, Fact};
use crate::survey::planner::Planner;
use crate::text::problem::Result;

impl Planner<'_> {
    /// Only about `most_fresh` fresh jobs upstream are accounted for, fewer if they have many
    /// inputs; but every one that is not fresh.
    pub fn why(&self, most_fresh: usize) -> Result<Why> {
        let (graph, outlook) = (&self.graph, self.outlook()?);
        let maker = &|file: &str| graph.known_maker(file).map(|job| graph.name(job).to_owned());
        let mut seen = HashSet::default();
        let named = |goal: NodeId| {
            if graph.node(goal).late {
                self.jobs_before(goal)
            } else {
                graph.jobs_of_goal(goal).collect()
            }
        };
        let mut open: VecDeque<_> = graph
            .goals()
            .iter()
            .flat_map(|(_, goal)| named(*goal))
            .filter(|job| seen.insert(*job))
            .collect();
        let mut why = Why {
            goals: open.iter().map(|job| graph.name(*job).into()).collect(),
            ..Why::default()
        };
        for file in graph
            .goals()
            .iter()
            .flat_map(|(_, goal)| graph.inputs(*goal))
            .filter(|file| graph.known_origin(*file).maker().is_none())
        {
            let (file, digest) = (graph.paths.get(file), self.sight(file)?.digest);
            let placed = self.project.state.placed_at(file)?.filter(|made| made.digest == digest);
            why.sources.push(file_view(&|_| Some(placed.as_ref()?.job.clone()), file, digest));
        }
        let (mut jobs, mut fresh) = (Vec::new(), 0);
        while let Some(node) = open.pop_front() {
            if graph.is_job(node) {
                if self.board.phase(node).is_done() && jobs.len() >= why.goals.len() {
                    if fresh >= most_fresh {
                        continue;
                    }
                    fresh += 1 + graph.inputs(node).count() / 100;
                }
                jobs.push(node);
            }
            open.extend(graph.deps(node).iter().filter(|dep| seen.insert(**dep)));
        }
        let account = |job: &NodeId| {
            let ((state, reasons), rule) =
                (self.state_of(*job, &outlook, |_| true)?, graph.scope(*job).rule);
            let (name, place) = (graph.name(*job).into(), rule.place.to_string());
            Ok(Account {
                job: name,
                rule: rule.name.clone(),
                place,
                state,
                reasons,
                made: of(&self.project.state, graph.key(*job), maker)?,
            })
        };
        why.jobs = pool::map(&jobs, account).into_iter().collect::<Result<_>>()?;
        Ok(why)
    }
}

/// How the job with this key made its last good result. `maker` names the job behind a file.
pub fn of(
    state: &State,
    key: &str,
    maker: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Provenance>> {
    let Some(kept) =
        state.head(key)?.good.map(|good| state.result(good.result)).transpose()?.flatten()
    else {
        return Ok(None);
    };
    let (made, mut values, mut inputs) = (kept.made, Vec::new(), Digests::new());
    for fact in made.facts {
        match fact {
            Fact::Value(name, _) if name.starts_with('$') => {}
            Fact::Value(name, value) if !values.contains(&(name.clone(), value.clone())) => {
                values.push((name, value))
            }
            Fact::Input(file, digest) => inputs.push((file, digest)),
            Fact::Inputs(list) => {
                for (_, piece) in state.list(list)? {
                    inputs.extend(state.list(piece)?);
                }
            }
            _ => {}
        }
    }
    let is_declared = |name: &String| inputs.iter().any(|(input, _)| input == name);
    let implied = made.implied.iter().filter(|(name, _)| !is_declared(name));
    Ok(Some(Provenance {
        run: kept.run,
        at: jiff::Timestamp::from_millisecond(made.made_at).unwrap_or_default(),
        seconds: made.millis as f64 / 1000.0,
        adopted: made.adopted,
        command: made.command,
        values,
        implied: implied.map(|(name, digest)| file_view(maker, name, *digest)).collect(),
        inputs: inputs.iter().map(|(file, digest)| file_view(maker, file, *digest)).collect(),
        outputs: made
            .outputs
            .iter()
            .map(|output| file_view(maker, &output.path, output.digest))
            .collect(),
    }))
}

fn file_view(maker: &dyn Fn(&str) -> Option<String>, file: &str, digest: Digest) -> FileView {
    FileView { path: shown(file).into(), digest: digest.hex(), made_by: maker(file) }
}
