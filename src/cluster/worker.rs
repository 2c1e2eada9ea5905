//! The one thread that submits jobs, looks for their reports and asks Slurm about them.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::commands::{self, Place};
use super::job::Job;
use super::states::{self, Refusal};
use crate::run::away::report::Report;
use crate::run::away::ticket::{self, TicketId};
use crate::run::away::{LATENCY, Needs, News};
use crate::text::units::show_duration;

/// Jobs that come this close together go out together, but none is held for over `GATHER`.
const QUIET: Duration = Duration::from_millis(50);
const GATHER: Duration = Duration::from_secs(1);
/// Slurm's default `MaxArraySize` allows no more.
const LONGEST_ARRAY: usize = 1000;
/// The pause between queries grows from the first to the second while nothing is submitted.
const QUERIES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// How long the controller may give no answer before the build stops waiting for it.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

pub enum Order {
    Follow(Box<Job>),
    Cancel,
}

pub struct Worker {
    tell: Box<dyn Fn(TicketId, News) + Send>,
    jobs: BTreeMap<TicketId, Job>,
    /// When the last order came, and when the first job that is still unsent did.
    ordered: Instant,
    gathering: Option<Instant>,
    /// Nothing is submitted before this.
    held_until: Instant,
    longest_array: usize,
    /// When a job last came or went.
    stirred: Instant,
    queried: Instant,
    pause: Duration,
    silent_since: Option<Instant>,
}

impl Worker {
    pub fn new(tell: Box<dyn Fn(TicketId, News) + Send>) -> Self {
        let now = Instant::now();
        Self {
            tell,
            jobs: BTreeMap::new(),
            ordered: now,
            gathering: None,
            held_until: now,
            longest_array: LONGEST_ARRAY,
            stirred: now,
            queried: now,
            pause: QUERIES.0,
            silent_since: None,
        }
    }

    /// Returns when the build lets go, whatever still runs.
    pub fn work(mut self, inbox: &Receiver<(TicketId, Order)>) {
        loop {
            let nap = (self.stirred.elapsed() / 20).clamp(QUIET, Duration::from_secs(1));
            let mut until = Instant::now() + nap;
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                match inbox.recv_timeout(left) {
                    Ok((ticket, order)) => self.obey(ticket, order),
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                until = until.min(Instant::now() + QUIET);
            }
            self.submit();
            self.read_reports();
            self.query();
            self.cancel();
            self.finish();
        }
    }

    fn obey(&mut self, ticket: TicketId, order: Order) {
        (self.ordered, self.stirred) = (Instant::now(), Instant::now());
        match order {
            Order::Follow(mut job) => {
                if job.needs.is_none() {
                    job.place = Place::of(&ticket);
                    job.refusal = job.place.is_none().then(|| "it was never submitted".into());
                }
                self.jobs.insert(ticket, *job);
            }
            Order::Cancel => {
                self.jobs.entry(ticket).and_modify(|job| job.cancelled = Some(Instant::now()));
            }
        }
    }

    fn submit(&mut self) {
        if !self.jobs.values().any(Job::is_unsent) {
            return;
        }
        let waited = self.gathering.get_or_insert_with(Instant::now).elapsed();
        if self.ordered.elapsed() < QUIET && waited < GATHER || Instant::now() < self.held_until {
            return;
        }
        let mut alike: BTreeMap<Needs, Vec<TicketId>> = BTreeMap::new();
        for (ticket, job) in self.jobs.iter().filter(|(_, job)| job.is_unsent()) {
            alike.entry(job.needs.clone().unwrap_or_default()).or_default().push(ticket.clone());
        }
        let (mut held, longest) = (GATHER, self.longest_array);
        'all: for (needs, tickets) in &mut alike {
            // The build handed them over in the order in which they should start.
            tickets.sort_by_key(|ticket| ticket.number());
            for tickets in tickets.chunks(longest) {
                if let Some(pause) = self.send(needs, tickets) {
                    held = pause;
                    break 'all;
                }
            }
        }
        (self.gathering, self.held_until) = (None, Instant::now() + held);
        self.pause = QUERIES.0;
    }

    /// Calls `sbatch` once. If it is no use to go on now, gives how long to wait.
    fn send(&mut self, needs: &Needs, tickets: &[TicketId]) -> Option<Duration> {
        let placed: Vec<_> = tickets.iter().cloned().zip(Place::series()).collect();
        let answer = commands::submit(needs, &placed);
        let refusal = answer.as_ref().err().map(|said| (states::refusal(said), said));
        match refusal {
            Some((Refusal::TooMany, _)) if tickets.len() > 1 => {
                self.longest_array = tickets.len() / 2;
                return Some(Duration::ZERO);
            }
            // Room is made as the build's other jobs end.
            Some((Refusal::TooMany, _)) if self.jobs.values().any(|job| job.id.is_some()) => {
                self.longest_array = LONGEST_ARRAY;
                return Some(QUERIES.1);
            }
            Some((Refusal::Silence, said)) => self.note_silence(said),
            _ => self.silent_since = None,
        }
        for (index, (ticket, place)) in placed.into_iter().enumerate() {
            let Some(job) = self.jobs.get_mut(&ticket) else { continue };
            if let Some((Refusal::TooMany | Refusal::Final, said)) = refusal {
                job.refusal = Some(format!("Slurm did not take it: {said}"));
                continue;
            }
            job.place = Some(place);
            let id = answer.as_ref().ok().and_then(|ids| ids.get(index));
            if let Some(news) = id.and_then(|id| job.enter(Some(id), "PENDING", "")) {
                (self.tell)(ticket, news);
            }
        }
        self.silent_since.map(|_| QUERIES.0 * 3)
    }

    fn note_silence(&mut self, said: &str) {
        if let (None, Some(ticket)) = (self.silent_since, self.jobs.keys().next()) {
            let most = show_duration(LONGEST_SILENCE);
            let text = format!("Slurm does not answer; waiting up to {most} for it ({said})");
            (self.tell)(ticket.clone(), News::Notice(text));
        }
        self.silent_since.get_or_insert_with(Instant::now);
    }

    fn read_reports(&mut self) {
        for ticket in ticket::reported().take_while(|_| !self.jobs.is_empty()).collect::<Vec<_>>() {
            if let Some(job) = self.jobs.get_mut(&ticket).filter(|job| job.report.is_none()) {
                job.report = Report::read(&ticket).map(|report| (report, Instant::now()));
            }
        }
        self.finish_where(|job| job.report.is_some());
    }

    /// One `squeue` for all jobs.
    fn query(&mut self) {
        let pause = if self.jobs.values().any(Job::is_urgent) { QUERIES.0 } else { self.pause };
        let is_sought = |job: &Job| job.cancelled.is_some() && job.id.is_none();
        let is_due = self.queried.elapsed() >= pause
            || self.silent_since.is_none() && self.jobs.values().any(is_sought);
        if !is_due || self.jobs.values().all(|job| job.place.is_none()) {
            return;
        }
        // Asked first: what an `sbatch` that has ended by now submitted is in the listing.
        let unfound = self.jobs.values().filter(|job| job.id.is_none());
        let sending = unfound.filter_map(|job| job.place.as_ref()).any(Place::is_being_sent);
        let listed = commands::list();
        (self.queried, self.pause) = (Instant::now(), (self.pause * 3 / 2).min(QUERIES.1));
        let listed = match listed {
            Ok(listed) => listed,
            Err(said) => return self.note_silence(&said),
        };
        self.silent_since = None;
        let by_id: HashMap<_, _> = listed.iter().map(|job| (&job.id, job)).collect();
        let by_place: HashMap<_, _> = listed.iter().map(|job| (&job.place, job)).collect();
        for (ticket, job) in &mut self.jobs {
            let Some(place) = &job.place else { continue };
            let found = job.id.as_ref().map_or_else(|| by_place.get(place), |id| by_id.get(id));
            let news = match found {
                Some(found) => job.see(found),
                None if job.id.is_none() && sending => None,
                None if job.id.is_none() && job.needs.is_some() && !ticket.is_taken() => {
                    job.place = None;
                    None
                }
                None => job.enter(None, states::FORGOTTEN, ""),
            };
            if let Some(news) = news {
                (self.tell)(ticket.clone(), news);
            }
        }
    }

    fn cancel(&mut self) {
        let is_due = |job: &&mut Job| job.is_given_up() && !job.signalled && job.id.is_some();
        let signal = |job: &mut Job| {
            job.signalled = true;
            job.id.clone()
        };
        let ids: Vec<_> = self.jobs.values_mut().filter(is_due).filter_map(signal).collect();
        // If this fails, their tickets still keep them from starting, or stop them.
        let _ = commands::cancel(&ids);
    }

    fn finish(&mut self) {
        self.finish_where(|_| true);
        let silence = self.silent_since.map(|since| since.elapsed()).unwrap_or_default();
        self.jobs.retain(|ticket, job| {
            let cause = match job.cancelled {
                Some(at) if at.elapsed() > LATENCY * 2 => "it did not stop when it was cancelled",
                _ if silence > LONGEST_SILENCE => "Slurm does not answer",
                _ => return true,
            };
            let cause = format!("{cause}; the next build finds out what has become of the job");
            (self.tell)(ticket.clone(), News::Unreachable(cause));
            false
        });
    }

    fn finish_where(&mut self, is_it: impl Fn(&Job) -> bool) {
        self.jobs.retain(|ticket, job| {
            if !is_it(job) {
                return true;
            }
            let report = job.end(ticket);
            while let Some(lines) = job.lines(report.is_some()) {
                (self.tell)(ticket.clone(), lines);
                if report.is_none() {
                    break;
                }
            }
            let Some(report) = report else { return true };
            job.place.iter().filter(|_| job.needs.is_none()).for_each(Place::tidy);
            self.stirred = Instant::now();
            (self.tell)(ticket.clone(), News::Ended(Box::new(report)));
            false
        });
    }
}
