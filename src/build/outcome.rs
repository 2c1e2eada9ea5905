//! Takes in a job that has ended: records it, or has it judged again.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use super::driver::{Driver, Flight, Post, Stop};
use super::failure;
use crate::files::digest::Digest;
use crate::files::moves;
use crate::graph::node::NodeId;
use crate::plan::fingerprint::Fingerprint;
use crate::run::action::{End, Work};
use crate::state::history::Attempt;
use crate::state::outcome::Outcome;
use crate::state::record::{Fact, Good, Head};
use crate::survey::board::Phase;
use crate::survey::event::Event;
use crate::survey::probe::value_of;
use crate::survey::record::Record;
use crate::text::path;
use crate::text::problem::Result;

/// The manifest's log is written back after so many attempts.
const FLUSH_EVERY: u64 = 256;
/// Of the files that have changed under one job, so many are named.
pub(super) const MOST_NOTICES: usize = 5;

impl Driver<'_, '_> {
    pub(super) fn receive(&mut self, post: Post) -> Result<()> {
        match post {
            Post::Wake => Ok(()),
            Post::Checked => {
                self.batch.is_checking = false;
                Ok(())
            }
            Post::Uploaded(job) => self.uploaded(job),
            Post::Pulled(name, pulled) => self.pulled(&name, *pulled),
            Post::Away(ticket, news) => self.hear(ticket, news),
            Post::Work(job, work) if self.away.is_preparing(job) => self.submit(job, work),
            Post::Lines(job, lines) => {
                let name = self.planner.graph.name(job).to_owned();
                lines
                    .into_iter()
                    .try_for_each(|line| self.emit(Event::JobOutput { job: name.clone(), line }))
            }
            Post::Probed(key, answer) => {
                self.planner.probes.insert(key, answer);
                for job in self.probing.remove(&key).unwrap_or_default() {
                    if !self.probing.values().flatten().any(|waiting| *waiting == job) {
                        self.planner.board.set(job, Phase::Pending);
                    }
                }
                Ok(())
            }
            Post::Work(job, work) if work.end.is_none() && !work.unchecked.is_empty() => {
                self.await_check(job, work);
                Ok(())
            }
            Post::Work(job, mut work) if work.end.is_none() => {
                self.weigh_touch(job, &mut work)?;
                let verdict = self.vet(job, &mut work);
                self.chore(job, work, |runner, work| runner.publish_vetted(work, verdict))
            }
            Post::Work(job, work) => {
                self.flights.remove(&job).map_or(Ok(()), |flight| self.land(job, flight, *work))
            }
        }
    }

    fn land(&mut self, job: NodeId, mut flight: Flight, mut work: Work) -> Result<()> {
        if let Some(grant) = flight.grant.take() {
            self.queue.release(grant);
        }
        self.restoring -= usize::from(flight.restoring.is_some());
        self.planner.implications.outdate();
        self.note_store(job, &mut work)?;
        let unsteady = self.learn_own_files(job, &mut flight, &work)?;
        let Some(end) = work.end.take() else { return Ok(()) };
        if work.exit.is_some() {
            flight.stale.head.attempt = Some((self.seat.run, work.action.seq));
            *self
                .planner
                .graph
                .node(job)
                .rule()
                .map(|rule| self.seconds.entry(rule).or_default())
                .unwrap_or(&mut 0.0) += work.millis as f64 / 1000.0;
        }
        match end {
            End::Published => {
                self.take_hit(job, &mut flight.made, &mut work)?;
                self.succeed(job, flight, work, &unsteady)
            }
            End::Missed | End::Failed(_) if flight.restoring.is_some() => {
                self.tries.entry(job).or_default().missed = true;
                self.planner.board.set(job, Phase::Pending);
                let damaged = work.unstored.iter().filter(|_| matches!(end, End::Missed));
                damaged
                    .map(|version| {
                        format!(
                            "the kept version of {} is damaged or missing, so it is made again",
                            version.path
                        )
                    })
                    .try_for_each(|text| self.emit(Event::Notice { text }))
            }
            End::Missed => Ok(()),
            End::Failed(cause) => {
                let cause = cause + failure::staging_advice(&work, &flight.made.command);
                self.fail(job, flight, &work, &cause, true)
            }
            End::Stopped => {
                self.note_attempt(job, &flight, &work, Outcome::Stopped, None)?;
                let key = self.planner.graph.key(job);
                let head = Head {
                    attempt: flight.stale.head.attempt,
                    ..self.planner.project.state.head(key)?
                };
                self.planner.project.state.set_head(key, &head)?;
                self.planner.board.set(job, Phase::Stale);
                self.emit(Event::JobStopped {
                    job: self.planner.graph.name(job).into(),
                    rule: self.planner.graph.scope(job).rule.name.clone(),
                })
            }
            End::Doubted(input) => self.run_again_for_touch(job, &flight, &work, &input),
            End::Disturbed(inputs) if inputs.iter().any(|input| !moves::exists(input)) => {
                self.fail_for_removed(job, flight, work, &inputs)
            }
            End::Outdated(ref inputs) | End::Disturbed(ref inputs) => {
                let tries = self.tries.entry(job).or_default();
                let (count, most) = if work.exit.is_some() {
                    (&mut tries.disturbed, 1)
                } else {
                    (&mut tries.outdated, 5)
                };
                *count += 1;
                let cause = format!(
                    "its input {} changed {}",
                    inputs.first().map_or("", |input| path::public(input)),
                    work.meanwhile()
                );
                if *count > most {
                    return self.fail(
                        job,
                        flight,
                        &work,
                        &format!("{cause}, and again on the next try"),
                        false,
                    );
                }
                if work.exit.is_some() {
                    self.note_attempt(job, &flight, &work, Outcome::Discarded, Some(&cause))?;
                    self.emit(Event::Notice {
                        text: format!(
                            "{}: {cause}, so it runs again",
                            self.planner.graph.name(job)
                        ),
                    })?;
                }
                self.look_again(job, inputs);
                Ok(())
            }
        }
    }

    /// Has a job judged again by what these of its inputs are now.
    fn look_again(&mut self, job: NodeId, inputs: &[String]) {
        match self.planner.look_again(inputs) {
            Ok(()) => self.planner.board.set(job, Phase::Pending),
            Err(problem) => self.refuse(job, problem),
        }
    }

    fn note_store(&mut self, job: NodeId, work: &mut Work) -> Result<()> {
        let state = &self.planner.project.state;
        for version in &work.unstored {
            state.drop_version(version)?;
        }
        for version in &work.stored {
            // Of state, only the previous version is kept.
            if work.action.outputs.iter().any(|output| output.update && output.path == version.path)
            {
                let older = state.versions_of(&version.path)?;
                for older in older.iter().filter(|older| older.digest != version.digest) {
                    state.drop_version(older)?;
                }
            }
            state.add_version(version)?;
        }
        debug_assert!(work.stored.iter().all(|version| version.job == self.planner.graph.key(job)));
        std::mem::take(&mut work.rescued)
            .into_iter()
            .try_for_each(|(path, to)| self.emit(Event::Rescued { path, to }))
    }

    fn succeed(
        &mut self,
        job: NodeId,
        flight: Flight,
        work: Work,
        unsteady: &[String],
    ) -> Result<()> {
        let ran = flight.restoring.is_none();
        self.note_attempt(
            job,
            &flight,
            &work,
            if ran { Outcome::Built } else { Outcome::Restored },
            None,
        )?;
        let Flight { stale, mut made, restoring, .. } = flight;
        let (name, rule) = (
            self.planner.graph.name(job).to_owned(),
            self.planner.graph.scope(job).rule.name.clone(),
        );
        let mut fingerprint = stale.fingerprint;
        if ran {
            (made.made_at, made.millis, made.members) =
                (work.started, work.millis.max(1), work.members);
        }
        made.implied
            .retain(|(file, _)| !self.planner.is_own(self.planner.graph.scope(job).rule, file));
        if !unsteady.is_empty() {
            let mut implied: BTreeMap<_, _> = made.implied.into_iter().collect();
            implied.extend(unsteady.iter().map(|file| (file.clone(), Digest::NONE)));
            made.implied = implied.into_iter().collect();
        }
        if !work.probed.is_empty() {
            for (probe, output) in self.planner.probes_of(job, None)?.into_iter().zip(&work.probed)
            {
                let is_it =
                    |fact: &&mut Fact| matches!(fact, Fact::Value(name, _) if *name == probe.name);
                for fact in made.facts.iter_mut().filter(is_it) {
                    *fact = Fact::Value(probe.name.clone(), value_of(output));
                }
                self.planner.probes.insert(probe.key, Ok(value_of(output)));
            }
            fingerprint = Fingerprint::of(&made.facts);
        }
        let is_other = |good: &Good| good.members != made.members;
        if self.planner.revived.contains(&job) && stale.head.good.as_ref().is_some_and(is_other) {
            // The jobs that were listed from its folder may no longer be the right ones.
            self.stop.get_or_insert(Stop::Replan(None));
        }
        if let Some(witness) = self.runner.disk.witness()
            && stale.head.good.is_none()
            && self.planner.graph.node(job).is_foreseen()
        {
            for new in work.found.iter().filter(|found| !found.side) {
                witness.note_output(&new.path);
            }
        }
        let record = Record {
            fingerprint,
            made,
            found: &work.found,
            head: stale.head,
            run: self.seat.run,
            ran,
        };
        let finished = self.planner.record(job, record)?;
        self.planner.finish(job, if ran { Phase::Built } else { Phase::Restored }, finished);
        if ran {
            self.upload(job)?;
        } else {
            self.planner.revive_linked(job);
        }
        for file in unsteady.iter().take(MOST_NOTICES) {
            let (what, advice) = if stale.implied.has_seen(file) {
                ("changed", "")
            } else {
                ("appeared", "; if the recipe makes such files, `ignore` them")
            };
            let again = "so the next build makes it again";
            let text = format!("{file} {what} while {name} was made, {again}{advice}");
            self.emit(Event::Notice { text })?;
        }
        let is_streamed = self.is_streamed(job);
        let tail = work.exit.filter(|_| !is_streamed).map(|exit| exit.tail).unwrap_or_default();
        self.emit(match restoring {
            Some(from) => Event::JobRestored { job: name, rule, from },
            None => Event::JobBuilt { job: name, rule, seconds: work.millis as f64 / 1000.0, tail },
        })?;
        if ran {
            self.call_hooks(job, work.millis, None);
        }
        self.leave_trail(job, Some(work.action.seq));
        if work.action.seq.is_multiple_of(FLUSH_EVERY) {
            self.planner.project.state.begin_flushing();
        }
        self.count(job, ran.then_some(work.millis))
    }

    /// Notes that a node is done.
    pub(super) fn count(&mut self, node: NodeId, millis: Option<u64>) -> Result<()> {
        match self.planner.graph.node(node).rule() {
            Some(rule) => self.progress.done += usize::from(self.estimates.end(node, rule, millis)),
            None => self.leave_trail(node, self.last_before(node)),
        }
        self.planner.delete_temps_before(node)
    }

    fn leave_trail(&mut self, node: NodeId, seq: Option<u64>) {
        self.trail.resize(self.planner.graph.size(), None);
        self.trail[node.index()] = seq.and_then(|seq| NonZeroU32::new(seq as u32));
    }

    fn last_before(&self, node: NodeId) -> Option<u64> {
        let ended =
            self.planner.graph.deps(node).iter().filter_map(|dep| *self.trail.get(dep.index())?);
        ended.map(|seq| u64::from(seq.get())).max_by_key(|seq| self.ended_at.get(*seq as usize))
    }

    pub(super) fn note_attempt(
        &mut self,
        job: NodeId,
        flight: &Flight,
        work: &Work,
        outcome: Outcome,
        cause: Option<&str>,
    ) -> Result<()> {
        let (graph, exit, seq) = (&self.planner.graph, work.exit.as_ref(), work.action.seq);
        self.ended_at.resize(self.ended_at.len().max(seq as usize + 1), 0);
        self.ended_at[seq as usize] = self.began.elapsed().as_millis() as u32;
        self.planner.project.state.add_attempt(&Attempt {
            run: self.seat.run,
            seq,
            job: graph.name(job).into(),
            rule: graph.scope(job).rule.name.clone(),
            attempt: self.attempt_of(job),
            started: work.started,
            millis: work.millis,
            cpu_millis: exit.map_or(0, |exit| exit.cpu.as_millis() as u64),
            memory: exit.map_or(0, |exit| exit.peak_memory),
            outcome,
            reason: flight.reason.clone(),
            cause: cause.map(|cause| self.planner.project.masked(cause)),
            log: exit.filter(|exit| exit.logged).map(|_| work.action.launch.log.clone()),
            after: self.last_before(job),
        })
    }
}
