//! How the pipeline is doing, in one sentence and then by rule.

use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::runs::failures;
use super::schedules;
use crate::build::beacon;
use crate::history::logs;
use crate::history::runs::{self, RunView};
use crate::inspect::view::{JobView, RuleView, State as JobState};
use crate::plan::reason::Reason;
use crate::report::html::{parts, run};
use crate::report::states::is_own;
use crate::schedule::Overview;
use crate::state::outcome::Outcome;
use crate::state::{State, live};
use crate::survey::event::{Failure, Progress};
use crate::text::words::{self, count, number};
use crate::web::App;
use crate::web::reply::Reply;
use crate::web::snapshot::Snapshot;

#[derive(Serialize, ToSchema)]
pub struct Now {
    /// `running`, `failed`, `stale`, `fresh`, `broken`, or `checking` until the jobs are judged.
    pub state: &'static str,
    pub sentence: String,
    /// How to mend what is broken.
    pub advice: Option<String>,
    pub running: Vec<Live>,
    pub last_run: Option<RunView>,
    /// The failure that the sentence tells of.
    pub failure: Option<PastFailure>,
    pub schedules: Vec<Overview>,
    /// Upstream rules first.
    pub rules: Vec<RuleView>,
    /// The parameters that the last run set. The jobs are judged with them.
    pub params: Vec<(String, String)>,
    /// When the jobs were judged.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub checked: Option<Timestamp>,
}

#[derive(Serialize, ToSchema)]
pub struct Live {
    pub run: i64,
    pub progress: Progress,
}

#[derive(Serialize, ToSchema)]
pub struct PastFailure {
    pub run: i64,
    #[serde(flatten)]
    pub failure: Failure,
}

pub fn live() -> Vec<Live> {
    let live = |run| Live { run, progress: beacon::progress(run).unwrap_or_default() };
    live::running().iter().map(|build| live(build.run)).collect()
}

pub fn of(app: &App, snapshot: &Snapshot) -> Reply<Now> {
    let (running, state) = (live(), super::state()?);
    let mut now = Now {
        state: "checking",
        sentence: "Checking what is up to date…".into(),
        advice: None,
        running,
        last_run: runs::list(&state, i64::MAX, 1)?.pop(),
        failure: None,
        // A Datafile that does not load is the snapshot's to report.
        schedules: schedules::overviews(app).unwrap_or_default(),
        rules: snapshot.status.rules.clone(),
        params: snapshot.params.clone(),
        checked: snapshot.checked.and_then(|at| Timestamp::from_millisecond(at).ok()),
    };
    if !now.running.is_empty() {
        (now.state, now.sentence) = ("running", running_sentence(&now.running));
    } else if let Some(problem) = &snapshot.problem {
        (now.state, now.sentence) = ("broken", format!("Cannot build: {}.", problem.error));
        now.advice.clone_from(&problem.advice);
    } else if snapshot.is_current() {
        now.judge(snapshot, &state)?;
        now.mind_schedules();
    }
    Ok(now)
}

impl Now {
    /// A schedule's failure stays in sight, whatever else has been built since.
    fn mind_schedules(&mut self) {
        for schedule in self.schedules.iter().filter(|_| self.failure.is_none()) {
            let Some(last) = &schedule.last else { continue };
            if matches!(&*last.result, "failed" | "refused") {
                let cause = last.attempts.last().and_then(|attempt| attempt.cause.as_deref());
                let (name, time) = (&schedule.name, schedules::wall(&last.session));
                let cause = cause
                    .map(|cause| format!(": {}", cause.trim_end_matches('.')))
                    .unwrap_or_default();
                self.state = "failed";
                self.sentence = format!("The schedule {name} failed for {time}{cause}.");
            }
        }
    }

    fn judge(&mut self, snapshot: &Snapshot, state: &State) -> Reply<()> {
        let jobs = &snapshot.status.jobs;
        let failed = || jobs.iter().filter(|job| job.state == JobState::Failed);
        if let Some(first) = failed().next() {
            self.failure = last_failure(state, &first.job)?;
            self.state = "failed";
            self.sentence = match &self.failure {
                Some(past) => run::failure_sentence(&past.failure, failed().count()),
                None => format!("Failed at {}.", first.job),
            };
            return Ok(());
        }
        let last = self.last_run.as_ref();
        // A job that failed before its recipe began, as when its probe did, leaves no mark on itself.
        if let Some(last) = last.filter(|last| last.state == "failed") {
            let is_unmarked = |failure: &Failure| failure.log.is_none() && failure.seconds == 0.0;
            let is_open =
                |job: &str| snapshot.job(job).is_some_and(|job| job.state != JobState::Fresh);
            let mut failures = failures(state, last.id)?.into_iter();
            if let Some(failure) =
                failures.find(|failure| is_unmarked(failure) && is_open(&failure.job))
            {
                (self.state, self.sentence) =
                    ("failed", run::failure_sentence(&failure, last.failed));
                self.failure = Some(PastFailure { run: last.id, failure });
                return Ok(());
            }
        }
        // What runs in every build is as up to date as it can be.
        let is_cause = |reason: &&Reason| is_own(reason) && **reason != Reason::Always;
        let cause = jobs.iter().find_map(|job| Some((job, job.reasons.iter().find(is_cause)?)));
        let is_due = |job: &&JobView| job.state != JobState::Fresh;
        let due = count(jobs.iter().filter(is_due).count(), "job");
        self.state = if cause.is_some() || last.is_none() && jobs.iter().any(|job| is_due(&job)) {
            "stale"
        } else {
            "fresh"
        };
        self.sentence = match (cause, last) {
            (_, None) if self.state == "stale" => format!("Not built yet: {due} to run."),
            (_, None) => "Up to date: there is nothing to build.".into(),
            (None, Some(last)) => {
                let ended = last.started.as_millisecond() + (last.seconds * 1000.0) as i64;
                format!("Up to date since {}.", parts::clock(ended))
            }
            (_, Some(last)) if matches!(&*last.state, "interrupted" | "killed") => {
                format!("Stopped before it had finished, with {due} still to run.")
            }
            (Some((job, Reason::NeverBuilt)), _) => {
                format!("Out of date: {} has not been built yet. {due} may have to run.", job.job)
            }
            (Some((_, reason)), _) => format!("Out of date: {reason}. {due} may have to run."),
        };
        Ok(())
    }
}

/// How a job's last attempt failed, as far as the history says.
pub fn last_failure(state: &State, job: &str) -> Reply<Option<PastFailure>> {
    let Some(key) = logs::known_job(state, job)? else { return Ok(None) };
    let attempt = logs::attempts(state, &key, None, &[])?.pop();
    let Some(attempt) = attempt.filter(|attempt| attempt.outcome == Outcome::Failed) else {
        return Ok(None);
    };
    let told = failures(state, attempt.run)?.into_iter().find(|failure| failure.job == job);
    // Only a run's first failures are kept in full.
    let failure = told.unwrap_or_else(|| Failure {
        job: attempt.job,
        rule: attempt.rule,
        cause: attempt.cause.unwrap_or_default(),
        ..Failure::default()
    });
    Ok(Some(PastFailure { run: attempt.run, failure }))
}

pub fn running_sentence(builds: &[Live]) -> String {
    let sum = |field: fn(&Progress) -> usize| {
        builds.iter().map(|build| field(&build.progress)).sum::<usize>()
    };
    let (done, total, failed) = (sum(|p| p.done), sum(|p| p.total), sum(|p| p.failed));
    let Some(percent) = (done * 100).checked_div(total) else {
        return "Running: just started.".into();
    };
    let lefts: Option<Vec<f64>> = builds.iter().map(|build| build.progress.seconds_left).collect();
    // Nobody knows when an awaited input will come, so no time is promised.
    let awaited = builds.iter().find_map(|build| build.progress.awaited.as_ref());
    let left = awaited.map(|input| format!(", waiting for {input} to arrive")).or_else(|| {
        lefts.map(|lefts| format!(", {} left", roughly(lefts.into_iter().fold(0.0, f64::max))))
    });
    let failures = match failed {
        0 => String::new(),
        1 => " 1 job has failed.".into(),
        _ => format!(" {} jobs have failed.", number(failed)),
    };
    format!("Running: {percent}% done{}.{failures}", left.unwrap_or_default())
}

/// An estimate, no finer than it deserves.
fn roughly(seconds: f64) -> String {
    let about = |unit: f64, noun| {
        format!("about {}", words::count((seconds / unit).round() as usize, noun))
    };
    match seconds {
        ..60.0 => "under a minute".into(),
        ..5_400.0 => about(60.0, "minute"),
        ..172_800.0 => about(3_600.0, "hour"),
        _ => about(86_400.0, "day"),
    }
}

#[cfg(test)]
mod tests {
    use super::{Live, running_sentence};
    use crate::survey::event::Progress;

    #[test]
    fn a_running_build_is_told_in_round_figures() {
        let told = |done, total, failed, seconds_left| {
            let progress = Progress { done, total, failed, seconds_left, ..Progress::default() };
            running_sentence(&[Live { run: 1, progress }])
        };
        assert_eq!(told(62, 100, 0, Some(850.0)), "Running: 62% done, about 14 minutes left.");
        assert_eq!(told(999, 1000, 1, None), "Running: 99% done. 1 job has failed.");
        assert_eq!(told(0, 0, 0, None), "Running: just started.");
    }
}
