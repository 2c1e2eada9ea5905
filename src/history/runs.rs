//! Past and present runs as plain data, and the request that resumes one.

use jiff::Timestamp;
use serde::Serialize;

use super::logs;
use crate::datafile::model::Settings;
use crate::state::history::{Attempt, Run};
use crate::state::live::Build;
use crate::state::outcome::Outcome;
use crate::state::{self, State};
use crate::survey::event::{Event, Summary, Tally};
use crate::survey::request::Request;
use crate::text::problem::{Context, Problem, Result};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct RunView {
    pub id: i64,
    /// `running`, `succeeded`, `failed`, `refused`, `interrupted`, `replanned` or `killed`.
    pub state: String,
    #[cfg_attr(feature = "web", schema(value_type = String, format = DateTime))]
    pub started: Timestamp,
    pub seconds: f64,
    pub who: String,
    /// As they were typed in `folder`. None stands for the default goals.
    pub goals: Vec<String>,
    pub folder: String,
    /// Those that were set from outside the Datafile.
    pub params: Vec<(String, String)>,
    pub schedule: Option<String>,
    /// The session time, if it was given or used.
    pub session: Option<String>,
    /// For a retry: the first run of the chain.
    pub retry_of: Option<i64>,
    pub built: usize,
    pub restored: usize,
    pub failed: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunDetail {
    #[serde(flatten)]
    pub run: RunView,
    /// Empty unless the run came to its own end.
    pub rules: Vec<Tally>,
    pub events: Vec<TimedEvent>,
    /// In order of starting.
    pub attempts: Vec<AttemptView>,
    /// With those that were left out.
    pub attempt_count: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct TimedEvent {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct AttemptView {
    pub run: i64,
    /// Its number in the run, in order of starting.
    pub seq: u64,
    pub job: String,
    pub rule: String,
    /// From 1; 0 if it is not known, as for one that has not ended.
    pub attempt: u32,
    #[cfg_attr(feature = "web", schema(value_type = String, format = DateTime))]
    pub started: Timestamp,
    pub seconds: f64,
    pub cpu_seconds: f64,
    /// Peak resident bytes.
    pub memory: u64,
    pub outcome: Outcome,
    /// Why it ran.
    pub reason: String,
    /// Why it failed.
    pub cause: Option<String>,
    /// A path from the project's folder. A job that prints nothing has no log.
    pub log: Option<String>,
    /// The attempt whose end let this one start.
    pub after: Option<u64>,
}

pub(super) fn moment(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

pub(super) fn seconds(millis: u64) -> f64 {
    millis as f64 / 1000.0
}

impl From<Attempt> for AttemptView {
    fn from(stored: Attempt) -> Self {
        Self {
            run: stored.run,
            seq: stored.seq,
            job: stored.job,
            rule: stored.rule,
            attempt: stored.attempt,
            started: moment(stored.started),
            seconds: seconds(stored.millis),
            cpu_seconds: seconds(stored.cpu_millis),
            memory: stored.memory,
            outcome: stored.outcome,
            reason: stored.reason,
            cause: stored.cause,
            log: stored.log,
            after: stored.after,
        }
    }
}

/// The newest runs with an id below `before`.
pub fn list(state: &State, before: i64, most: usize) -> Result<Vec<RunView>> {
    state.runs(before, most)?.into_iter().map(|run| view(state, &settled(state, run)?)).collect()
}

/// One run. Of more attempts than `most`, those that went wrong and the slowest are given.
pub fn detail(state: &State, id: i64, most: usize) -> Result<RunDetail> {
    let run = find(state, id)?;
    let (mut attempts, mut attempt_count) = (Vec::new(), state.count_attempts(id)?);
    if attempt_count <= most {
        attempts.extend(state.attempts(id, 0, most)?.into_iter().map(AttemptView::from));
    } else {
        for seq in state.notable_attempts(id, most)? {
            attempts.extend(state.attempt(id, seq)?.map(AttemptView::from));
        }
    }
    for open in logs::open_attempts(id) {
        if state.attempt(id, open.seq)?.is_none() {
            attempts.push(open);
            attempt_count += 1;
        }
    }
    attempts.sort_by_key(|attempt| attempt.seq);
    let rules = summary_of(&run).map(|summary| summary.rules).unwrap_or_default();
    Ok(RunDetail {
        run: view(state, &run)?,
        rules,
        events: events(state, id)?,
        attempts,
        attempt_count,
    })
}

pub fn events(state: &State, id: i64) -> Result<Vec<TimedEvent>> {
    let timed = |(at, json): (i64, String)| {
        Some(TimedEvent { at: moment(at), event: serde_json::from_str(&json).ok()? })
    };
    Ok(state.events(id)?.into_iter().filter_map(timed).collect())
}

/// A run, or a problem that says which there are.
pub fn find(state: &State, id: i64) -> Result<Run> {
    match (state.run(id)?, state.last_run()?) {
        (Some(run), _) => settled(state, run),
        (None, last) if (1..last).contains(&id) => {
            Err(Problem::new(format!("run {id} is no longer kept"))
                .advise("`keep` in the Datafile says how long runs are kept"))
        }
        (None, _) => {
            Err(Problem::new(format!("there is no run {id}")).advise("`datamake runs` lists them"))
        }
    }
}

pub(super) fn is_running(run: i64) -> bool {
    Build { run, ..Build::default() }.is_running()
}

/// Shows a run whose build has died as killed, before the next build records that.
fn settled(state: &State, run: Run) -> Result<Run> {
    if run.ending.is_some() || is_running(run.id) {
        return Ok(run);
    }
    // It may have ended since it was read.
    let mut run = state.run(run.id)?.unwrap_or(run);
    if run.ending.is_none() {
        run.ending = Some("killed".into());
        run.ended = Some(state.final_attempt(run.id)?.map_or(run.started, |(_, ended)| ended));
    }
    Ok(run)
}

pub fn summary_of(run: &Run) -> Option<Summary> {
    serde_json::from_str(run.summary.as_ref()?).ok()
}

/// A run as `find` gives it.
pub fn view(state: &State, run: &Run) -> Result<RunView> {
    let request: Request = serde_json::from_str(&run.request).unwrap_or_default();
    let [built, restored, failed] = match summary_of(run) {
        Some(Summary { rules, .. }) => rules
            .iter()
            .fold([0; 3], |[a, b, c], rule| [a + rule.built, b + rule.restored, c + rule.failed]),
        None => {
            let outcomes = state.outcomes(run.id)?;
            [Outcome::Built, Outcome::Restored, Outcome::Failed].map(|wanted| {
                outcomes.iter().find(|(outcome, _)| *outcome == wanted).map_or(0, |(_, n)| *n)
            })
        }
    };
    Ok(RunView {
        id: run.id,
        state: run.ending.clone().unwrap_or_else(|| "running".into()),
        started: moment(run.started),
        seconds: seconds((run.ended.unwrap_or_else(state::now) - run.started).max(0) as u64),
        who: run.who.clone(),
        goals: request.goals,
        folder: request.folder,
        params: request.settings.params,
        schedule: request.settings.schedule,
        session: request.settings.session,
        retry_of: request.resumes.map(|(first, _)| first),
        built,
        restored,
        failed,
    })
}

/// The newest run that has ended, and not well. If its session time has succeeded since, one of
/// the same schedule that is still to be made good comes first.
pub fn last_failed(state: &State) -> Result<i64> {
    let (mut before, mut mended, mut resumed) = (i64::MAX, None, Vec::new());
    loop {
        let runs = state.runs(before, 100)?;
        let Some(oldest) = runs.last() else {
            return mended.map(|(id, _)| id).ok_or_else(|| {
                Problem::new("no run has failed")
                    .advise("name one from `datamake runs` to repeat it")
            });
        };
        before = oldest.id;
        for run in runs {
            let run = settled(state, run)?;
            let Request { settings, resumes, .. } =
                serde_json::from_str(&run.request).unwrap_or_default();
            let ending = run.ending.as_deref();
            resumed.extend(resumes.map(|(id, _)| id).filter(|_| ending == Some("succeeded")));
            if matches!(ending, None | Some("succeeded" | "replanned")) {
                continue;
            }
            if mended.as_ref().is_some_and(|(_, schedule)| *schedule != settings.schedule) {
                continue;
            }
            let time = settings.session.and_then(|session| session.parse().ok());
            let attempts = match settings.schedule.as_ref().zip(time) {
                Some((schedule, time)) => state.session_attempts(schedule, time)?,
                None => Vec::new(),
            };
            // In another time zone, a day's retry is the attempt of another moment.
            let is_resumed = resumed.contains(&resumes.map_or(run.id, |(id, _)| id));
            if attempts.last().is_none_or(|attempt| attempt.result != "succeeded" && !is_resumed) {
                return Ok(run.id);
            }
            mended.get_or_insert((run.id, settings.schedule));
        }
    }
}

/// The request that resumes a run. `params` are set on top of the run's own.
/// The jobs that the run was to force and has not run are still forced.
pub fn retry(state: &State, id: i64, params: &[(String, String)]) -> Result<Request> {
    let run = find(state, id)?;
    if run.ending.is_none() {
        return Err(Problem::new(format!("run {id} is still running"))
            .advise(format!("wait for it, or stop it with `datamake cancel {id}`")));
    }
    let mut request = request_of(id, &run.request)?;
    let own = &mut request.settings.params;
    own.retain(|(name, _)| !params.iter().any(|(set, _)| set == name));
    if let Some((name, _)) = own.iter().find(|(_, value)| is_hidden(value)) {
        return Err(Problem::new(format!("run {id} stored `{name}` with a secret hidden"))
            .advise(format!("give it again with `--param {name}=VALUE`")));
    }
    own.extend_from_slice(params);
    request.resumes.get_or_insert((id, run.started));
    Ok(request)
}

/// What a run has stored of its request. A day stays the same day if the time zone has changed since.
pub fn request_of(id: i64, stored: &str) -> Result<Request> {
    let mut request: Request =
        serde_json::from_str(stored).context(|| format!("cannot read what run {id} built"))?;
    let Settings { session, neighbours, .. } = &mut request.settings;
    let neighbours = neighbours.iter_mut().flat_map(|(last, next)| [last, next]);
    let times: Vec<_> = session.iter_mut().chain(neighbours).collect();
    let days: Option<Vec<_>> = times.iter().map(|time| time.find("T00:00:00")).collect();
    for (time, end) in times.into_iter().zip(days.into_iter().flatten()) {
        time.truncate(end);
    }
    Ok(request)
}

/// Whether a stored parameter held a secret, so that its value has to be given again.
pub fn is_hidden(value: &str) -> bool {
    value.contains("***")
}

/// Whether a value fits what is left of one that is stored with a secret hidden.
pub fn fits_hidden(stored: &str, value: &str) -> bool {
    let (start, end) = (stored.split("***").next(), stored.rsplit("***").next());
    start.zip(end).is_some_and(|(start, end)| value.starts_with(start) && value.ends_with(end))
}
