//! Finds a job's logs and reads them, also while it runs.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use serde::Serialize;

use super::runs::{self, AttemptView};
use crate::graph::goal::Goal;
use crate::graph::leftover::History;
use crate::graph::{TASK, shown};
use crate::run::away::ticket::{self, Ticket, TicketId};
use crate::run::journal::{self, Entry};
use crate::state::history::Attempt;
use crate::state::outcome::Outcome;
use crate::state::{self, State, live};
use crate::survey::event::Event;
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

const POLL: Duration = Duration::from_millis(100);

/// A stretch of a log.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Excerpt {
    pub text: String,
    /// In bytes from the start of the log. `end` is where to go on from.
    pub start: u64,
    pub end: u64,
}

/// The key of the job that is, or was, known by a task's name or a path from the project's folder.
pub fn known_job(state: &State, name: &str) -> Result<Option<String>> {
    for key in [[TASK, name].concat(), name.to_owned()] {
        if state.head(&key)?.attempt.is_some() {
            return Ok(Some(key));
        }
    }
    Ok(state.placed(name)?.map(|placed| placed.job))
}

/// The keys of the jobs that a goal stands for.
pub fn jobs_of(project: &Project, request: &Request, goal: &str) -> Result<Vec<String>> {
    let mut graph = project.graph()?;
    graph.open_all_gates();
    let files =
        graph.files_of(&Goal::Typed { text: goal.into(), folder: request.folder.clone() })?;
    let jobs = files.into_iter().filter_map(|file| graph.known_origin(file).maker());
    let mut keys: Vec<String> = jobs.map(|job| graph.key(job).into()).collect();
    keys.dedup();
    if keys.is_empty() {
        Err(Problem::new(format!("no job makes {goal}, so it has no log")))
    } else {
        Ok(keys)
    }
}

/// The key of the job behind a goal typed in `folder`, if the history alone can tell. That also
/// works for a rule that is gone, and with a Datafile that does not load.
pub fn remembered_job(state: &State, folder: &str, goal: &str) -> Result<Option<String>> {
    let task = known_job(state, goal)?.filter(|key| key.starts_with(TASK));
    match task {
        None if !goal.starts_with('/') => {
            known_job(state, &path::normalize(&path::join(folder, goal)))
        }
        task => Ok(task),
    }
}

/// The attempts of a run that have begun and not ended.
pub fn open_attempts(run: i64) -> Vec<AttemptView> {
    let is_running = runs::is_running(run);
    let view = |(seq, entries): (u64, Vec<Entry>)| {
        let Entry::Begin { job, at, log, .. } = entries.into_iter().next()? else { return None };
        Some(AttemptView::from(Attempt {
            run,
            seq,
            job: shown(&job).into(),
            started: at,
            millis: if is_running { (state::now() - at).max(0) as u64 } else { 0 },
            outcome: if is_running { Outcome::Running } else { Outcome::Stopped },
            log: Some(log).filter(|log| !log.is_empty()),
            ..Attempt::default()
        }))
    };
    let here = journal::open_attempts(run).into_iter().filter_map(view);
    here.chain(ticket::all().filter(|id| id.number().0 == run).filter_map(on_cluster)).collect()
}

fn on_cluster(id: TicketId) -> Option<AttemptView> {
    let (Ticket { action, attempt, at, .. }, (run, seq)) = (Ticket::read(&id).ok()?, id.number());
    Some(AttemptView::from(Attempt {
        run,
        seq,
        job: shown(&action.job).into(),
        attempt,
        started: at,
        millis: (state::now() - at).max(0) as u64,
        outcome: Outcome::Running,
        reason: format!("Slurm job {}", id.state()),
        log: Some(action.launch.log),
        ..Attempt::default()
    }))
}

/// The attempts of the builds that have not ended. Read once, it serves for many jobs.
pub fn under_way() -> Vec<AttemptView> {
    let (running, dead) = live::builds();
    let open = dead.iter().chain(&running).flat_map(|build| open_attempts(build.run));
    let is_left = |id: &TicketId| dead.iter().chain(&running).all(|b| b.run != id.number().0);
    let left = ticket::all().filter(is_left).filter_map(on_cluster);
    open.chain(left).filter(|attempt| attempt.log.is_some()).collect()
}

/// The attempts in which a job's recipe ran in a run; or with no run, its last one.
pub fn attempts(
    state: &State,
    key: &str,
    run: Option<i64>,
    under_way: &[AttemptView],
) -> Result<Vec<AttemptView>> {
    let stored = match (run, state.head(key)?.attempt) {
        (Some(run), _) => state.attempts_of(run, shown(key))?,
        (None, Some((run, seq))) => Vec::from_iter(state.attempt(run, seq)?),
        (None, None) => Vec::new(),
    };
    let ran = stored.into_iter().filter(|attempt| attempt.outcome != Outcome::Restored);
    let mut all: Vec<AttemptView> = ran.map(AttemptView::from).collect();
    let is_wanted =
        |open: &&AttemptView| open.job == shown(key) && run.is_none_or(|run| run == open.run);
    all.extend(under_way.iter().filter(is_wanted).cloned());
    all.sort_by_key(|attempt| (attempt.run, attempt.seq));
    all.dedup_by_key(|attempt| (attempt.run, attempt.seq));
    if run.is_none() {
        all.drain(..all.len().saturating_sub(1));
    }
    Ok(all)
}

/// A log from some byte on. One that has not been begun is none.
fn open(log: &str, from: u64) -> io::Result<Option<File>> {
    match File::open(log) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
        Ok(mut file) => file.seek(SeekFrom::Start(from)).map(|_| Some(file)),
    }
}

/// At most `most` bytes of a log, from some byte on or else from its end.
pub fn excerpt(log: &str, from: Option<u64>, most: u64) -> Result<Excerpt> {
    let size = std::fs::metadata(log).map_or(0, |status| status.len());
    let (start, mut bytes) = (from.unwrap_or(size.saturating_sub(most)).min(size), Vec::new());
    let read = open(log, start)
        .and_then(|file| file.map(|file| file.take(most).read_to_end(&mut bytes)).transpose());
    read.context(|| format!("cannot read {log}"))?;
    let (text, end) = (String::from_utf8_lossy(&bytes).into_owned(), start + bytes.len() as u64);
    Ok(Excerpt { text, start, end })
}

/// Copies an attempt's log from some byte on, and gives the number of bytes.
pub fn copy(attempt: &AttemptView, from: u64, out: &mut dyn Write) -> io::Result<u64> {
    let file = attempt.log.as_ref().map(|log| open(log, from)).transpose()?.flatten();
    let copied = file.map_or(Ok(0), |mut file| io::copy(&mut file, out))?;
    out.flush().map(|()| copied)
}

/// Copies a job's log as it grows, through its retries, until it has ended. A job that a running
/// build is yet to start is waited for.
pub fn follow(state: &State, key: &str, out: &mut dyn Write) -> io::Result<()> {
    let problem = |problem: Problem| io::Error::other(problem);
    let Some(build) = live::running().into_iter().find(|build| build.may_make(key)) else {
        return Ok(());
    };
    let (mut seq, mut offset) = (0, 0);
    loop {
        // Asked first, so that one more copy follows the end.
        let is_running = build.is_running();
        let open: Vec<_> =
            open_attempts(build.run).into_iter().filter(|open| open.log.is_some()).collect();
        let all = attempts(state, key, Some(build.run), &open).map_err(problem)?;
        for attempt in &all {
            if attempt.seq > seq {
                (seq, offset) = (attempt.seq, 0);
            }
            if attempt.seq == seq {
                offset += copy(attempt, offset, out)?;
            }
        }
        let is_over = match all.last() {
            Some(last) if last.outcome == Outcome::Failed => {
                has_given_up(state, last).map_err(problem)?
            }
            last => last.is_some_and(|last| last.outcome == Outcome::Built),
        };
        if is_over || !is_running {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

fn has_given_up(state: &State, attempt: &AttemptView) -> Result<bool> {
    Ok(runs::events(state, attempt.run)?.iter().any(
        |timed| matches!(&timed.event, Event::JobFailed { failure } if failure.job == attempt.job),
    ))
}
