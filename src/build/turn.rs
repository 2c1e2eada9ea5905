//! Takes turns with other builds, and puts right what dead ones have left.

use std::time::Duration;

use super::detached;
use super::driver::{Driver, Stop};
use crate::files::moves;
use crate::graph;
use crate::graph::node::NodeId;
use crate::run::journal::{self, Entry};
use crate::run::recover::recover;
use crate::run::signals;
use crate::state::State;
use crate::state::claim::Claim;
use crate::state::history::Attempt;
use crate::state::live::{self, Build, Gate};
use crate::state::outcome::Outcome;
use crate::survey::board::Phase;
use crate::survey::event::{Event, Observer};
use crate::survey::planner::Planner;
use crate::survey::project::PROJECT_VARIABLE;
use crate::text::problem::{Problem, Result};

/// Waits until no build runs. None starts until the gate is dropped.
pub fn alone(state: &State, observer: &mut dyn Observer) -> Result<Gate> {
    refuse_nesting()?;
    loop {
        let gate = live::gate()?;
        match bury(&gate, state, observer)?.into_iter().next() {
            None => return detached::refuse_writers().map(|()| gate),
            Some(other) => {
                drop(gate);
                begin_to_wait(&other, observer);
                other.wait();
            }
        }
    }
}

/// A build inside a recipe would wait for the one that waits for it.
pub fn refuse_nesting() -> Result<()> {
    let outer = std::env::var_os(PROJECT_VARIABLE);
    if outer.is_some_and(|outer| std::env::current_dir().is_ok_and(|here| here == outer)) {
        Err(Problem::new("a recipe cannot start a build of its own project")
            .advise("name what it needs with `input` or `needs`"))
    } else {
        Ok(())
    }
}

/// Recovers from every build that has died. Gives those that run.
pub(super) fn bury(_: &Gate, state: &State, observer: &mut dyn Observer) -> Result<Vec<Build>> {
    let (running, dead) = live::builds();
    for build in &dead {
        let rescued = recover(build)?;
        if state.run(build.run)?.is_some_and(|run| run.ending.is_none()) {
            observer.see(&Event::Notice {
                text: format!("run {} was killed; what it left has been put right", build.run),
            });
            note_killed(state, build.run)?;
            state.end_run(build.run, "killed", None)?;
        }
        for (path, to) in rescued {
            observer.see(&Event::Rescued { path, to });
        }
        state.announce()?;
        live::vacate(build.run)?;
    }
    Ok(running)
}

/// Keeps the attempts that a kill cut short in the history, with their logs.
fn note_killed(state: &State, run: i64) -> Result<()> {
    for (seq, entries) in journal::open_attempts(run) {
        if let Some(Entry::Begin { job, at, log, .. }) = entries.into_iter().next() {
            let log = Some(log).filter(|log| moves::exists(log));
            let mut head = state.head(&job)?;
            head.attempt = Some((run, seq));
            state.set_head(&job, &head)?;
            let job = graph::shown(&job).to_owned();
            state.add_attempt(&Attempt {
                run,
                seq,
                job,
                started: at,
                log,
                outcome: Outcome::Stopped,
                ..Attempt::default()
            })?;
        }
    }
    Ok(())
}

fn begin_to_wait(other: &Build, observer: &mut dyn Observer) {
    signals::listen();
    observer.see(&Event::Waiting { run: other.run, pid: other.pid, goals: other.goals.clone() });
}

/// Waits until a build has ended, or has given up its files.
pub(super) fn wait_for(other: &Build, observer: &mut dyn Observer) {
    begin_to_wait(other, observer);
    let wanted = live::file(other.run, "wanted");
    let _ = std::fs::write(&wanted, "");
    while other.holds_files() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let _ = std::fs::remove_file(wanted);
}

/// Asks a build to stop, and waits until it has.
pub fn cancel(build: &Build) -> Result<()> {
    use crate::text::problem::Context;
    std::fs::write(live::file(build.run, "cancel"), "")
        .context(|| format!("cannot reach run {}", build.run))?;
    // One that is suspended would not see the request.
    if let Some(pid) = rustix::process::Pid::from_raw(build.pid as i32)
        .filter(|_| build.host == live::host() && build.is_running())
    {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::CONT);
    }
    while build.is_running() {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

impl Planner<'_> {
    /// The files that these nodes read, and those that they may write.
    pub(super) fn claim(&self, nodes: &[NodeId]) -> Claim {
        let (graph, mut claim) = (&self.graph, Claim::default());
        let held_up = self.held_up();
        let counts = |node: &&NodeId| !graph.is_goal(**node) && !held_up.contains(node);
        for &node in nodes.iter().filter(counts) {
            let is_fresh = self.board.phase(node) == Phase::Fresh;
            for output in graph.outputs(node) {
                let file = graph.paths.get(output.file);
                if is_fresh && !output.temp { claim.read(file) } else { claim.write(file) }
            }
            let read = graph.edges(node).iter().filter_map(|edge| edge.link.file());
            for file in read.filter(|file| graph.known_origin(*file).maker().is_none()) {
                claim.read(graph.paths.get(file));
            }
            for file in graph.strays(node) {
                claim.write(graph.paths.get(*file));
            }
        }
        claim
    }
}

impl Driver<'_, '_> {
    /// Claims the files of the jobs that a late list has added.
    pub(super) fn claim_news(&mut self) -> Result<()> {
        if self.taken == self.planner.admitted.len() {
            return Ok(());
        }
        let (state, claim) =
            (&self.planner.project.state, self.planner.claim(&self.planner.admitted[self.taken..]));
        let (gate, rival) = self.rival(&claim)?;
        match rival {
            // To wait here, holding files, could deadlock.
            Some(rival) => self.stop = Some(Stop::Replan(Some(rival))),
            None => gate.extend(&mut self.seat, &claim)?,
        }
        if std::mem::replace(&mut self.generation, state.generation()?) != self.generation {
            state.outdate();
        }
        self.rank_news()
    }

    /// Another build whose files meet these. None can claim any while the gate is held.
    pub(super) fn rival(&mut self, claim: &Claim) -> Result<(Gate, Option<Build>)> {
        let state = &self.planner.project.state;
        state.commit()?;
        let gate = live::gate()?;
        let mut others = bury(&gate, state, self.observer)?;
        others.retain(|other| other.run != self.seat.run);
        let rival = gate.rival(others, claim);
        Ok((gate, rival))
    }
}
