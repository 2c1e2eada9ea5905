//! Waits for the sources of inputs with `wait=`, inside the loop, so that other jobs go on.
//!
//! What waits is not claimed. A build that has nothing else to do gives up all its files, and
//! plans again if another build has run by the time that it wants them back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::driver::{Driver, Stop};
use crate::files::stamp::Status;
use crate::graph::node::NodeId;
use crate::state::claim::Claim;
use crate::state::live;
use crate::survey::board::Phase;
use crate::survey::event::{Event, Failure};
use crate::survey::planner::Planner;
use crate::text::problem::{Problem, Result};
use crate::text::{path, units};

/// A file counts as there when it has not changed for one such pause, so that a copy that is
/// under way is not read.
const PAUSE: Duration = Duration::from_millis(400);
/// A server is asked less and less often, up to this pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// So many waits are announced one by one.
const MOST_NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Waits {
    open: BTreeMap<NodeId, Vigil>,
    next_look: Option<Instant>,
    /// The build has given up its claim.
    released: bool,
}

struct Vigil {
    since: Instant,
    due: Instant,
    /// The stamps of the files, if all were there at the last look.
    seen: Option<Vec<u8>>,
}

impl Planner<'_> {
    /// The nodes that cannot go on before an awaited source has come.
    pub(super) fn held_up(&self) -> HashSet<NodeId> {
        let gates = self.graph.awaited.gates.keys().copied();
        let mut open: Vec<_> =
            gates.filter(|gate| self.board.phase(*gate) == Phase::Busy).collect();
        let mut held = HashSet::default();
        while let Some(node) = open.pop() {
            open.extend(self.board.readers(node).filter(|reader| held.insert(*reader)));
        }
        held
    }
}

impl Driver<'_, '_> {
    /// Takes up new waits, and drops those whose job is blocked. True if any is left.
    pub(super) fn is_waiting(&mut self) -> Result<bool> {
        let (gates, board) = (&self.planner.graph.awaited.gates, &self.planner.board);
        if gates.is_empty() || self.stop.is_some() {
            return Ok(false);
        }
        let is_wanted = |gate: &NodeId| {
            board.phase(*gate) == Phase::Busy
                && gates.get(gate).is_some_and(|wait| board.phase(wait.job) == Phase::Pending)
        };
        self.waits.open.retain(|gate, _| is_wanted(gate));
        let mut new: Vec<_> = gates
            .iter()
            .filter(|(gate, _)| is_wanted(gate) && !self.waits.open.contains_key(gate))
            .collect();
        new.sort_by_key(|(gate, _)| **gate);
        // Time spent under an earlier plan counts for the waits that this one starts with.
        let now = Instant::now();
        let since = if self.seq == 0 { self.planner.began } else { now };
        self.waits
            .open
            .extend(new.iter().map(|(gate, _)| (**gate, Vigil { since, due: now, seen: None })));
        let mut texts: Vec<_> = (new.iter().take(MOST_NAMED))
            .map(|(_, wait)| {
                format!("waiting up to {} for {}", units::show_duration(wait.patience), wait.what)
            })
            .collect();
        texts.dedup();
        if new.len() > MOST_NAMED {
            texts.push(format!("and for {} more", new.len() - MOST_NAMED));
        }
        for text in texts {
            self.emit(Event::Notice { text: self.planner.project.masked(&text) })?;
        }
        Ok(!self.waits.open.is_empty())
    }

    /// The first source that is waited for.
    pub(super) fn awaited(&self) -> Option<String> {
        let (gate, _) = self.waits.open.first_key_value()?;
        let wait = self.planner.graph.awaited.gates.get(gate)?;
        Some(self.planner.project.masked(&wait.what))
    }

    /// Gives up the build's files, since it has nothing to do but wait.
    pub(super) fn release(&mut self) -> Result<()> {
        let state = &self.planner.project.state;
        if std::mem::replace(&mut self.waits.released, true) {
            return state.commit();
        }
        self.planner.project.remember()?;
        let gate = live::gate()?;
        state.announce()?;
        self.generation = state.generation()?;
        state.outdate();
        gate.replace(&mut self.seat, &Claim::default())
    }

    /// Looks for the awaited sources, if it is time to.
    pub(super) fn look_out(&mut self) -> Result<()> {
        let now = Instant::now();
        if !self.is_waiting()? || self.waits.next_look.is_some_and(|next| now < next) {
            return Ok(());
        }
        self.planner.graph.forget_missing();
        let due =
            self.waits.open.iter().filter(|(_, vigil)| vigil.due <= now).map(|(gate, _)| *gate);
        let mut any_ended = false;
        for gate in due.collect::<Vec<_>>() {
            any_ended |= self.look_for(gate, now);
        }
        self.waits.next_look = Some(now + PAUSE.max(now.elapsed() * 20));
        if any_ended { self.claim_again() } else { Ok(()) }
    }

    /// True if the job can go on.
    fn look_for(&mut self, gate: NodeId, now: Instant) -> bool {
        let graph = &mut self.planner.graph;
        let found = graph.look_again(gate, false);
        let (Some(vigil), Some(wait)) =
            (self.waits.open.get_mut(&gate), graph.awaited.gates.get(&gate))
        else {
            return false;
        };
        let (job, waited, is_remote) = (wait.job, now - vigil.since, path::is_url(&wait.what));
        let (left, patience) =
            (wait.patience.saturating_sub(waited), units::show_duration(wait.patience));
        let stamp = |file| Some(Status::of(graph.paths.get(file), true).ok()??.stamp.to_bytes());
        let seen = found
            .as_ref()
            .ok()
            .map(|files| files.iter().copied().filter_map(stamp).flatten().collect());
        let is_steady = std::mem::replace(&mut vigil.seen, seen) == vigil.seen || is_remote;
        let files = match found {
            Ok(files) if is_steady || left.is_zero() => Ok(files),
            Err(_) if left.is_zero() && wait.optional => graph.look_again(gate, true),
            Err(problem) if left.is_zero() => {
                let late = Problem::new(format!("{} did not appear within {patience}", wait.what));
                let late = late.advise("build again once it is there, or give it a longer `wait=`");
                Err(match problem.place() {
                    Some(place) if !is_remote => late.at(place, "waited for here"),
                    // It says whether the server could be reached.
                    _ => late.with([problem]),
                })
            }
            // A server that cannot be reached now may be back in time.
            _ => {
                vigil.due = now
                    + if is_remote {
                        (waited / 4).min(LONGEST_PAUSE).min(left)
                    } else {
                        Duration::ZERO
                    };
                return false;
            }
        };
        self.waits.open.remove(&gate);
        match files {
            Ok(files) => {
                self.planner.graph.end_wait(gate, files);
                self.planner.board.set(gate, Phase::Pending);
                true
            }
            Err(problem) => {
                let failure = Failure {
                    seconds: waited.as_secs_f64(),
                    ..self.failure(job, "", problem.message())
                };
                self.call_hooks(job, 0, Some(&failure));
                self.refuse(job, problem);
                false
            }
        }
    }

    /// Claims all that no longer waits.
    fn claim_again(&mut self) -> Result<()> {
        let (state, claim) =
            (&self.planner.project.state, self.planner.claim(&self.planner.admitted));
        let (gate, rival) = self.rival(&claim)?;
        let others_ran =
            std::mem::replace(&mut self.generation, state.generation()?) != self.generation;
        if others_ran {
            state.outdate();
        }
        if rival.is_some() || std::mem::take(&mut self.waits.released) && others_ran {
            self.stop = Some(Stop::Replan(rival));
            return Ok(());
        }
        gate.replace(&mut self.seat, &claim)
    }
}
