//! Tells a rule's own logs and scratch files from inputs that someone changed under its job.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::driver::{Driver, Flight};
use crate::files::digest::Digest;
use crate::graph::node::NodeId;
use crate::run::action::{End, Work};
use crate::survey::event::Event;
use crate::survey::implied::owner;
use crate::text::mentions;
use crate::text::problem::Result;

fn is_script(file: &str) -> bool {
    let mut head = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(2).read_to_end(&mut head));
    mentions::is_script(file, &head)
}

impl Driver<'_, '_> {
    /// Learns which named files are the rule's own. Gives the others that changed under the job.
    pub(super) fn learn_own_files(
        &mut self,
        job: NodeId,
        flight: &Flight,
        work: &Work,
    ) -> Result<Vec<String>> {
        let (planner, mut unsteady, mut own) = (&self.planner, Vec::new(), Vec::new());
        let (rule, state) =
            (planner.project.rules.rule(planner.graph.scope(job).id), &planner.project.state);
        let is_output = |file: &str| {
            planner.graph.known_maker(file).is_some()
                || work.found.iter().any(|found| found.path == file)
        };
        // Code that only other code names may be the user's, until the recipe writes it again.
        let appeared = |script: &str| format!("appeared under {}: {script}", owner(rule));
        for file in work.created.iter().filter(|file| !is_output(file) && Path::new(file).is_file())
        {
            if rule.task.is_none() && is_script(file) && !planner.recipe_names(job, file)? {
                state.set(&appeared(file), "")?;
                unsteady.push(file.clone());
            } else {
                own.push(file);
            }
        }
        let scripts = &flight.stale.implied.scripts;
        for script in
            work.changed.iter().chain(&work.rewritten).filter(|file| scripts.contains(file))
        {
            own.extend(state.setting(&appeared(script))?.map(|_| script));
        }
        let created = own.len();
        for file in
            work.changed.iter().filter(|file| !planner.implications.is_own(&rule.name, file))
        {
            if own[..created].contains(&file) {
                continue;
            }
            let good = flight.stale.head.good.as_ref();
            let last = good.map(|good| state.result(good.result)).transpose()?.flatten();
            let again =
                last.is_some_and(|last| last.made.implied.contains(&(file.clone(), Digest::NONE)));
            let is_own =
                again || rule.task.is_some() || planner.implications.anyones.contains(file);
            if is_own
                && !scripts.contains(file)
                && work.action.inputs.iter().all(|(input, _)| input != file)
            {
                own.push(file);
            } else {
                unsteady.push(file.clone());
            }
        }
        if work.exit.is_some() && matches!(work.end, Some(End::Published)) {
            let mut unforeseen = planner.unforeseen(job, &flight.stale.implied)?;
            unforeseen
                .retain(|file| !work.created.contains(file) && !self.sides.contains_key(file));
            unsteady.extend(unforeseen);
        }
        let name = planner.graph.name(job).to_owned();
        for file in &own[created..] {
            let text = format!(
                "{file} changed while {name} ran, and counts as its own file from now on; if it is an input, declare it"
            );
            self.emit(Event::Notice { text })?;
        }
        self.planner.learn_own(job, own).map(|()| unsteady)
    }
}
