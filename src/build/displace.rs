//! Moves leftovers to the store where they are in the way of a reader or a writer.

use std::fs;

use walkdir::WalkDir;

use super::clean;
use super::driver::Driver;
use crate::graph::leftover::Placed;
use crate::graph::node::{NodeId, Origin};
use crate::graph::strays::Strays;
use crate::survey::board::Phase;
use crate::survey::event::Event;
use crate::text::path;
use crate::text::problem::Result;
use crate::text::words::{count, some_of};

const MOST_NAMED: usize = 5;

impl Driver<'_, '_> {
    /// A build from nothing would have neither the leftovers that a recipe reads, nor their folders.
    pub(super) fn sweep(&mut self, list: NodeId) -> Result<()> {
        let Strays { files, within, place } = self.planner.graph.take_strays(list);
        let (project, graph, mut swept) = (self.planner.project, &self.planner.graph, Vec::new());
        let is_within = |above: &&str| within.iter().any(|folder| path::is_below(above, folder));
        for stray in files.iter().map(|stray| graph.paths.get(*stray)) {
            if let Some(placed) = project.state.placed_at(stray)?
                && clean::put_away(project, &placed)?
            {
                swept.push(stray);
                // Only an empty folder can be removed this way.
                for above in path::ancestors(stray).filter(is_within) {
                    let _ = fs::remove_dir(above);
                }
            }
        }
        let text = (!swept.is_empty()).then(|| {
            let names = some_of(swept.iter(), MOST_NAMED);
            format!("moved {} {place} to the store: {names}", count(swept.len(), "leftover"))
        });
        self.planner.board.set(list, Phase::Pending);
        text.map_or(Ok(()), |text| self.emit(Event::Notice { text }))
    }

    /// One new file would make such a folder look edited, and all its old files like sources.
    pub(super) fn displace_leftovers_above(&mut self, job: NodeId) -> Result<()> {
        let (project, graph, mut moved) = (self.planner.project, &self.planner.graph, Vec::new());
        let files = graph.outputs(job).iter().map(|output| graph.paths.get(output.file));
        for folder in files.filter(|_| !graph.is_task(job)).flat_map(path::ancestors) {
            if self.cleared.contains(folder) {
                continue;
            }
            self.cleared.insert(folder.to_owned());
            if let Some(placed) = project.state.placed_at(folder)?.filter(|placed| !placed.side)
                && clean::put_away(project, &placed)?
            {
                moved.push(format!("moved the leftover {folder} to the store"));
            }
        }
        moved.into_iter().try_for_each(|text| self.emit(Event::Notice { text }))
    }

    /// Clears a folder of other jobs' leftovers from the path of an output. One that holds anything
    /// else stays whole: it fails a file's job, and a folder's job rescues it.
    pub(super) fn displace_leftovers_below(&mut self, job: NodeId) -> Result<()> {
        let graph = &self.planner.graph;
        if graph.is_task(job) {
            return Ok(());
        }
        let folders: Vec<_> = graph
            .outputs(job)
            .iter()
            .map(|output| graph.paths.get(output.file))
            .filter(|file| fs::symlink_metadata(file).is_ok_and(|old| old.is_dir()))
            .map(String::from)
            .collect();
        for folder in folders {
            let Some(leftovers) = self.only_leftovers_in(job, &folder)? else { continue };
            for placed in &leftovers {
                clean::put_away(self.planner.project, placed)?;
            }
            // Only an empty folder can be removed this way.
            for entry in WalkDir::new(&folder).contents_first(true).into_iter().flatten() {
                let _ = fs::remove_dir(entry.path());
            }
            if !leftovers.is_empty() {
                let text = format!(
                    "moved {} from {folder}/ to the store",
                    count(leftovers.len(), "leftover")
                );
                self.emit(Event::Notice { text })?;
            }
        }
        Ok(())
    }

    /// The leftovers in a folder, if it holds nothing else and they can all be put away.
    fn only_leftovers_in(&mut self, job: NodeId, folder: &str) -> Result<Option<Vec<Placed>>> {
        let (project, graph) = (self.planner.project, &mut self.planner.graph);
        if project.state.placed_at(folder)?.is_some() {
            return Ok(None);
        }
        let (mut leftovers, mut entries) =
            (Vec::new(), WalkDir::new(folder).min_depth(1).into_iter());
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { return Ok(None) };
            let Some(file) = entry.path().to_str() else { return Ok(None) };
            let is_folder = entry.file_type().is_dir();
            let Some(placed) = project.state.placed_at(file)? else {
                if is_folder {
                    continue;
                }
                return Ok(None);
            };
            let file = graph.intern(file);
            if !graph
                .origin(file)
                .is_ok_and(|origin| [Origin::Leftover, Origin::Inside(job)].contains(&origin))
                || clean::removable(project, &placed)?.is_err()
            {
                return Ok(None);
            }
            if is_folder {
                entries.skip_current_dir();
            }
            leftovers.push(placed);
        }
        Ok(Some(leftovers))
    }
}
