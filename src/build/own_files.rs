//! Tells a rule's own logs and scratch files from inputs that someone changed under its job.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use foldhash::HashSet;

use super::driver::{Driver, Flight};
use super::outcome::MOST_NOTICES;
use crate::files::digest::Digest;
use crate::files::stamp::Stamp;
use crate::graph::node::NodeId;
use crate::plan::reason::Reason;
use crate::run::action::{End, Work};
use crate::state::record::Digests;
use crate::survey::event::Event;
use crate::survey::own::owner;
use crate::text::mentions;
use crate::text::problem::Result;

/// The file system's clock may be so far behind the one that times a job.
const LAG_MILLIS: i64 = 10;

fn is_script(file: &str) -> bool {
    let mut head = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(2).read_to_end(&mut head));
    mentions::is_script(file, &head)
}

/// What a job's run has shown of the files that it names.
#[derive(Default)]
struct Sorted {
    own: Vec<String>,
    /// Own files that were inputs until now, which the user is told.
    taken: Vec<String>,
    /// Inputs that are not what the job was judged by.
    unsteady: Vec<String>,
}

impl Driver<'_, '_> {
    /// Learns which named files are the rule's own. Gives the others that changed under the job.
    pub(super) fn learn_own_files(
        &mut self,
        job: NodeId,
        flight: &mut Flight,
        work: &Work,
    ) -> Result<Vec<String>> {
        let mut sorted = Sorted::default();
        self.sort_created(job, work, &mut sorted)?;
        self.sort_written(job, flight, work, &mut sorted)?;
        let rule = self.planner.graph.scope(job).rule;
        let is_input = |file: &&String| {
            !self.planner.is_own(rule, file)
                && (flight.stale.implied.has_seen(file) || !self.is_output(file, work))
        };
        sorted.unsteady.extend(work.changed_outside.iter().filter(is_input).cloned());
        if work.exit.is_some() {
            let mut unforeseen = self.planner.unforeseen(job, &flight.stale.implied)?;
            unforeseen
                .retain(|file, _| !work.created.contains(file) && !self.sides.contains_key(file));
            for (file, may_be_scratch) in unforeseen {
                let is_own = may_be_scratch && is_written_since(&file, work.started);
                if is_own { &mut sorted.own } else { &mut sorted.unsteady }.push(file);
            }
            if matches!(work.end, Some(End::Published)) {
                let inputs = self.disown_unwritten(job, flight, work)?;
                flight.made.implied.extend(inputs);
                flight.made.implied.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            }
        }
        let Sorted { own, taken, unsteady } = sorted;
        for file in taken.iter().take(MOST_NOTICES) {
            let name = self.planner.graph.name(job);
            let text = format!(
                "{file} changed while {name} ran, and counts as its own file from now on; if it is an input, declare it"
            );
            self.emit(Event::Notice { text })?;
        }
        self.planner.learn_own(job, own.iter().chain(&taken)).map(|()| unsteady)
    }

    /// Code that only other code names may be the user's, until the recipe writes it again. This is
    /// the name under which the state notes such a script.
    fn appeared(&self, job: NodeId, script: &str) -> String {
        format!("appeared under {}: {script}", owner(self.planner.graph.scope(job).rule))
    }

    fn is_output(&self, file: &str, work: &Work) -> bool {
        self.planner.graph.known_maker(file).is_some()
            || work.found.iter().any(|found| found.path == file)
    }

    fn sort_created(&self, job: NodeId, work: &Work, sorted: &mut Sorted) -> Result<()> {
        let planner = &self.planner;
        for file in work
            .created
            .iter()
            .filter(|file| !self.is_output(file, work) && Path::new(file).is_file())
        {
            if !planner.graph.is_task(job) && is_script(file) && !planner.recipe_names(job, file)? {
                planner.project.state.set(&self.appeared(job, file), "")?;
                sorted.unsteady.push(file.clone());
            } else {
                sorted.own.push(file.clone());
            }
        }
        Ok(())
    }

    /// Sorts the implied inputs that were written under a job, with other content or the same.
    fn sort_written(
        &self,
        job: NodeId,
        flight: &Flight,
        work: &Work,
        sorted: &mut Sorted,
    ) -> Result<()> {
        let (planner, state) = (&self.planner, &self.planner.project.state);
        let rule = planner.graph.scope(job).rule;
        let good = flight.stale.head.good.as_ref();
        let good = good.filter(|_| !work.changed.is_empty() || !work.rewritten.is_empty());
        let last = good.map(|good| state.result(good.result)).transpose()?.flatten();
        let last = last.into_iter().flat_map(|last| last.made.implied);
        let unsteady_then: HashSet<_> =
            last.filter_map(|(file, digest)| (digest == Digest::NONE).then_some(file)).collect();
        let changed = work.changed.iter().map(|file| (file, true));
        for (file, differs) in changed.chain(work.rewritten.iter().map(|file| (file, false))) {
            if planner.is_own(rule, file) {
                continue;
            }
            let is_script = flight.stale.implied.scripts.contains(file);
            let was_own = planner.own.of_targets.contains(file);
            let is_suspect = was_own
                || !is_script && (unsteady_then.contains(file) || differs && rule.task.is_some());
            if is_script && state.setting(&self.appeared(job, file))?.is_some() {
                sorted.own.push(file.clone());
            } else if is_suspect
                && planner.may_be_own(file)
                && work.action.inputs.iter().all(|(input, _)| input != file)
            {
                if was_own { &mut sorted.own } else { &mut sorted.taken }.push(file.clone());
            } else if differs {
                sorted.unsteady.push(file.clone());
            }
        }
        Ok(())
    }

    /// An edited script may only read what it used to write. Gives such files, as inputs.
    fn disown_unwritten(&mut self, job: NodeId, flight: &Flight, work: &Work) -> Result<Digests> {
        let stale = &flight.stale;
        let mut unwritten: Vec<_> = stale.implied.own.iter().collect();
        unwritten.retain(|file| Path::new(file).is_file() && !is_written_since(file, work.started));
        let is_edit =
            |reason: &Reason| matches!(reason, Reason::InputChanged { path } if is_script(path));
        if unwritten.is_empty() || !self.planner.differences(job, stale)?.iter().any(is_edit) {
            return Ok(Digests::new());
        }
        for file in &unwritten {
            self.planner.disown(job, file)?;
        }
        let variant = self.planner.graph.scope(job).variant()?;
        let mut inputs = self.planner.implied(job, &variant)?.digests.clone();
        inputs.retain(|(file, _)| unwritten.contains(&file));
        Ok(inputs)
    }
}

fn is_written_since(file: &str, millis: i64) -> bool {
    Stamp::of(file).is_some_and(|stamp| stamp.ctime / 1_000_000 + LAG_MILLIS >= millis)
}
