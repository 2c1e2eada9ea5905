//! Vets the side files that a recipe has left beside its outputs.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::driver::{Driver, Stop};
use crate::files::{folder, moves, pool};
use crate::graph::leftover::History;
use crate::graph::node::{NodeId, Origin};
use crate::run::action::{Action, Destination, Found, Previous, Work};
use crate::survey::lock;
use crate::text::path;
use crate::text::problem::{Problem, Result};

impl Driver<'_, '_> {
    /// A side file may not take the place of another job's output or of a source.
    pub(super) fn vet(&mut self, job: NodeId, work: &mut Work) -> Result<()> {
        let (graph, project) = (&mut self.planner.graph, self.planner.project);
        for side in work.found.iter().filter(|found| found.side).map(|found| &found.path) {
            let file = graph.intern(side);
            let other = match graph.origin(file).unwrap_or(Origin::Unknown) {
                // A pattern that nothing lists would make any name, so only a wanted job counts.
                Origin::Made(other) | Origin::Inside(other)
                    if graph.node(other).wanted || graph.node(other).keys.is_empty() =>
                {
                    Some(other)
                }
                Origin::Beside(other) => Some(other),
                _ => self.sides.get(side).copied(),
            };
            let clash = match other.filter(|other| *other != job) {
                Some(other) => format!("is an output of {}", graph.name(other)),
                None if graph.inputs(job).any(|input| input == file) => {
                    "is the job's own input".into()
                }
                None if project.rules.file.files.contains(side)
                    || other == Some(job) && graph.output(file).is_some() =>
                {
                    "is taken".into()
                }
                None => continue,
            };
            return Err(Problem::new(format!(
                "the recipe left {side} beside its output, but that {clash}"
            )));
        }
        for side in work.found.iter().filter(|found| found.side) {
            let placed = project.state.placed_at(&side.path)?;
            if placed.is_none() || work.hit.is_some() {
                self.spare_source(job, &side.path, work)?;
            }
            self.sides.insert(side.path.clone(), job);
            let placed =
                placed.filter(|_| work.action.previous.iter().all(|known| known.path != side.path));
            work.action.previous.extend(placed.map(|placed| Previous {
                path: placed.path,
                digest: placed.digest,
                must_keep: placed.adopted,
                side: true,
            }));
            work.action.previous.extend(self.planner.made_elsewhere(job, &side.path, true));
            self.spare_folder(job, side, &work.action)?;
        }
        Ok(())
    }

    /// A side file may replace a file that nothing reads, and one that is named after its output,
    /// as the index from a run by hand is, unless a rule asks for that very file.
    fn spare_source(&self, job: NodeId, side: &str, work: &Work) -> Result<()> {
        let (planner, graph) = (&self.planner, &self.planner.graph);
        let rules = graph.rules;
        let extends = |output: &Destination| {
            side.strip_prefix(&output.path).is_some_and(|rest| rest.starts_with('.'))
        };
        let is_namesake = work.action.outputs.iter().any(extends);
        let is_needed = |file: &str| {
            let id = graph.paths.find(file);
            let is_read = id.is_some_and(|id| planner.is_read_source(id));
            if file == lock::name(planner.request) {
                return true;
            }
            // What an entry of the cache names is not the user's doing, so it gets no benefit of the doubt.
            if is_read && (work.hit.is_some() || !is_namesake) {
                return true;
            }
            let scripts =
                self.flights.get(&job).into_iter().flat_map(|flight| &flight.stale.implied.scripts);
            let mut named = scripts.chain(&rules.file.params_files);
            moves::exists(file)
                && (named.any(|named| named == file)
                    || id.is_some_and(|id| graph.tables.contains(&id))
                    || rules.ids().any(|rule| rules.spells_input(rule, file)))
        };
        let real = moves::real_place(side);
        let inner = real.as_ref().and_then(|real| real.strip_prefix(&rules.root).ok()?.to_str());
        let alias = inner.filter(|inner| *inner != side);
        match [side].into_iter().chain(alias).find(|file| is_needed(file)) {
        Some(source) => Err(Problem::new(format!("the recipe left {side} beside its output, but {source} is a source"))
            .advise("if that is an old copy, delete it or declare it with `output`; if not, put the output in a folder of its own")),
        None => Ok(()),
    }
    }

    /// Has the build plan again if a job, or with none any job, was given a side file as a source.
    pub(super) fn replans_for_sides(&mut self, job: Option<NodeId>) -> bool {
        let (graph, mistaken) = (&self.planner.graph, pool::lock(&self.planner.mistaken));
        let reads_one = |job| graph.inputs(job).any(|file| mistaken.contains(&file));
        let replans = !mistaken.is_empty() && job.is_none_or(reads_one);
        if replans {
            self.stop.get_or_insert(Stop::Replan(None));
        }
        replans
    }

    /// A tool's folder may replace an earlier version of itself, but not one that has other uses.
    fn spare_folder(&self, job: NodeId, side: &Found, action: &Action) -> Result<()> {
        let (project, folder) = (self.planner.project, &side.path);
        let Some(new) = side.at.as_deref().filter(|_| Path::new(folder).is_dir()) else {
            return Ok(());
        };
        let is_ours = action.previous.iter().any(|previous| previous.path == *folder);
        let lacked = |entry: DirEntry| {
            let is_kept =
                moves::exists(Path::new(new).join(entry.path().strip_prefix(folder).ok()?));
            (!is_kept).then(|| entry.path().display().to_string())
        };
        let counts = |entry: &DirEntry| entry.file_name().to_str().is_none_or(folder::counts);
        let held =
            WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(counts);
        let outputs = project.state.placed_below(folder)?.into_iter().map(|placed| placed.path);
        let inputs = self.planner.graph.inputs(job).map(|file| self.planner.graph.paths.get(file));
        let mut others = outputs
            .filter(|file| moves::exists(file))
            .chain(inputs.filter(|file| path::is_below(file, folder)).map(String::from))
            .chain(held.take_while(|_| !is_ours).flatten().filter_map(lacked));
        others.next().map_or(Ok(()), |file| {
        Err(Problem::new(format!(
            "the recipe left {folder} beside its output, which would displace the folder that holds {file}"
        ))
        .advise("put the output in a folder of its own, or move that folder away"))
    })
    }
}
