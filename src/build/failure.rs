//! Fails a job, or has it tried again.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::driver::{Driver, Flight, Stop};
use crate::files::moves;
use crate::graph::node::NodeId;
use crate::run::action::Work;
use crate::run::retire;
use crate::state;
use crate::state::history::Attempt;
use crate::state::outcome::Outcome;
use crate::survey::board::Phase;
use crate::survey::event::{Event, Failure};
use crate::text::problem::{Context, Problem, Result};

/// How often a target that the cluster has lost is submitted again, whatever its `retry`.
const MOST_EXCUSED: u32 = 3;

/// The mend, if a recipe's last words are about the path that `{output}` gave it.
pub(super) fn staging_advice(work: &Work, command: &str) -> &'static str {
    let said = work.exit.as_ref().and_then(|exit| exit.tail.last()).map_or("", String::as_str);
    let mut outputs = work.action.outputs.iter();
    match outputs.find(|output| output.is_staged() && said.contains(&output.written_at)) {
        Some(output) if output.folder && said.contains("File exists") => {
            "; a folder output exists already when its recipe starts"
        }
        Some(_) if said.contains("No such file") && command.contains("cd ") => {
            "; the path starts at the project's folder, so set `out=$PWD/{output}` before the `cd`"
        }
        _ => "",
    }
}

impl Driver<'_, '_> {
    pub(super) fn fail(
        &mut self,
        job: NodeId,
        flight: Flight,
        work: &Work,
        cause: &str,
        may_retry: bool,
    ) -> Result<()> {
        self.note_attempt(job, &flight, work, Outcome::Failed, Some(cause))?;
        let Flight { stale, made, .. } = flight;
        let mut head = stale.head;
        let is_task = self.planner.graph.is_task(job);
        if let Some(good) = &mut head.good {
            good.spoiled |= is_task;
        }
        self.planner.record_failure(job, stale.fingerprint, stale.implied.digest, head)?;
        let exit = work.exit.as_ref();
        let failure = Failure {
            seconds: work.millis as f64 / 1000.0,
            tail: exit.map(|exit| exit.tail.clone()).unwrap_or_default(),
            log: exit.filter(|exit| exit.logged).map(|_| work.action.launch.log.clone()),
            partial: work.partial.clone(),
            ..self.failure(job, &made.command, cause)
        };
        let tries = self.tries.entry(job).or_default();
        // A task may have had half its effect, so only its own `retry` repeats it.
        let delay = if std::mem::take(&mut tries.lost) && !is_task && tries.excused < MOST_EXCUSED {
            tries.excused += 1;
            Ok(Some(Duration::from_secs(1)))
        } else {
            self.planner.retry_delay(job, failure.attempt.saturating_sub(tries.excused).max(1))
        };
        match delay {
            Ok(Some(delay)) if may_retry && self.stop.is_none() => {
                self.tries.entry(job).or_default().failed += 1;
                self.retries.push(Reverse((Instant::now() + delay, job)));
                self.emit(Event::JobRetrying { failure, delay: delay.as_secs_f64() })
            }
            delay => {
                self.problems.extend(delay.err());
                self.give_up(job);
                self.call_hooks(job, work.millis, Some(&failure));
                self.emit(Event::JobFailed { failure })
            }
        }
    }

    /// Fails a job under which an input vanished. After `mv` or `gunzip`, what the recipe wrote is
    /// the only copy of that input, so it does not stay where the next attempt would delete it.
    pub(super) fn fail_for_removed(
        &mut self,
        job: NodeId,
        flight: Flight,
        mut work: Work,
        changed: &[String],
    ) -> Result<()> {
        let input = changed.iter().find(|input| !moves::exists(input)).map_or("", String::as_str);
        let rescue =
            |partial: &String| retire::rescue(partial, &format!("{input}.removed"), self.seat.run);
        let rescued = work.partial.as_ref().map(rescue).transpose();
        work.partial = rescued.context(|| format!("cannot keep what was made from {input}"))?;
        let cause = format!(
            "its input {input} was removed {}; a recipe must leave its inputs, as `cp` and `gunzip -c` do",
            work.meanwhile()
        );
        self.fail(job, flight, &work, &cause, false)
    }

    /// Fails a job whose recipe could not be started.
    pub(super) fn fail_early(
        &mut self,
        job: NodeId,
        command: &str,
        cause: &str,
        tail: Vec<String>,
    ) -> Result<()> {
        let failure = Failure { tail, ..self.failure(job, command, cause) };
        self.seq += 1;
        let Failure { job: name, rule, attempt, cause, .. } = failure.clone();
        let (run, seq, started, outcome) = (self.seat.run, self.seq, state::now(), Outcome::Failed);
        let attempt = Attempt {
            run,
            seq,
            job: name,
            rule,
            attempt,
            started,
            outcome,
            cause: Some(cause),
            ..Attempt::default()
        };
        self.planner.project.state.add_attempt(&attempt)?;
        self.give_up(job);
        self.call_hooks(job, 0, Some(&failure));
        self.emit(Event::JobFailed { failure })
    }

    pub(super) fn failure(&self, job: NodeId, command: &str, cause: &str) -> Failure {
        let rule = self.planner.graph.scope(job).rule;
        Failure {
            job: self.planner.graph.name(job).into(),
            rule: rule.name.clone(),
            file: rule.place.file.name().into(),
            line: rule.place.line(),
            attempt: self.attempt_of(job),
            command: command.into(),
            cause: self.planner.project.masked(cause),
            ..Failure::default()
        }
    }

    /// Fails a node for a problem with the Datafile or with an input.
    pub(super) fn refuse(&mut self, node: NodeId, problem: Problem) {
        let problem = problem.masked(self.planner.project.mask());
        // Every reader of one bad list meets the same problem.
        if self.problems.last().is_none_or(|last| last.message() != problem.message()) {
            self.problems.push(problem);
        }
        self.give_up(node);
    }

    pub(super) fn give_up(&mut self, node: NodeId) {
        self.progress.failed += 1;
        let rule = self.planner.graph.node(node).rule();
        self.progress.done +=
            usize::from(rule.is_some_and(|rule| self.estimates.end(node, rule, None)));
        self.planner.board.set(node, Phase::Failed);
        if self.manner.fail_fast {
            self.stop.get_or_insert(Stop::Failure);
        }
    }
}
