//! `datamake log`

use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::options::Planning;
use super::runs::history;
use super::{Exit, output, project};
use crate::files::moves;
use crate::graph::shown;
use crate::history::logs::{self, Excerpt};
use crate::history::runs::{self, AttemptView};
use crate::state::outcome::Outcome;
use crate::state::{Access, State, live};
use crate::text::mask::printable;
use crate::text::problem::{Problem, Result};
use crate::text::words::one_line;

/// JSON has the end of a longer log, and the path of all of it.
const MOST_JSON_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A file, folder, glob or task
    #[arg(value_name = "GOAL")]
    goal: String,
    /// Show every attempt of this run, not the last one
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    /// Go on printing until the job has ended
    #[arg(long, conflicts_with_all = ["json", "run"])]
    follow: bool,
    /// Print JSON, with the last MiB of each log
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

#[derive(Serialize)]
struct Log {
    #[serde(flatten)]
    attempt: AttemptView,
    #[serde(flatten)]
    excerpt: Excerpt,
}

pub fn run(args: &Args) -> Result<Exit> {
    let (request, state) = (args.planning.request(&[])?, history()?);
    args.run.map(|id| runs::find(&state, id)).transpose()?;
    let jobs = match logs::remembered_job(&state, &request.folder, &args.goal)? {
        Some(job) => vec![job],
        None => logs::jobs_of(&project::open(&request, Access::Read)?, &request, &args.goal)?,
    };
    if args.follow {
        let [job] = jobs.as_slice() else {
            return Err(Problem::new(format!("`{}` stands for {} jobs", args.goal, jobs.len()))
                .advise("`--follow` takes one; `datamake -v` shows all that a build prints"));
        };
        if live::running().iter().any(|build| build.may_make(job)) {
            return print(|out| logs::follow(&state, job, out));
        }
    }
    let attempts = find(args, &state, &jobs)?;
    if args.json {
        let log = |attempt: AttemptView| {
            let excerpt = attempt.log.as_ref().map(|log| logs::excerpt(log, None, MOST_JSON_BYTES));
            Ok(Log { excerpt: excerpt.transpose()?.unwrap_or_default(), attempt })
        };
        let logs = attempts.into_iter().map(log).collect::<Result<Vec<_>>>()?;
        return output::json_if(true, &logs).map(|()| Exit::Success);
    }
    print(|out| {
        for attempt in &attempts {
            let (job, run) = (one_line(&attempt.job), attempt.run);
            if attempts.len() > 1 {
                writeln!(out, "==> {job}: {} in run {run} <==", attempt.outcome)?;
            }
            if logs::copy(attempt, 0, out)? == 0 && attempts.len() == 1 {
                let is_trimmed = attempt.outcome != Outcome::Running
                    && attempt.log.as_ref().is_some_and(|log| !moves::exists(log));
                output::say(&if is_trimmed {
                    format!("The log of {job} in run {run} is no longer kept.")
                } else {
                    format!("{job} has printed nothing in run {run}.")
                });
            }
        }
        Ok(())
    })
}

fn find(args: &Args, state: &State, jobs: &[String]) -> Result<Vec<AttemptView>> {
    let (under_way, mut attempts) = (logs::under_way(), Vec::new());
    for job in jobs {
        attempts.extend(logs::attempts(state, job, args.run, &under_way)?);
    }
    // The manifest forgets a job that is cleaned, but the history does not.
    if let ([job], [], None) = (jobs, attempts.as_slice(), args.run)
        && let Some(run) = state.last_run_of(shown(job))?
    {
        attempts.extend(logs::attempts(state, job, Some(run), &[])?.pop());
    }
    match (attempts.is_empty(), args.run) {
        (false, _) => Ok(attempts),
        (_, Some(run)) => Err(Problem::new(format!("{} did not run in run {run}", args.goal))
            .advise(format!("`datamake runs {run}` shows what did"))),
        (_, None) => Err(Problem::new(format!("{} has no log: it has not run here", args.goal))),
    }
}

/// A pipe gets a log's own bytes, and a terminal nothing that could harm it.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Exit> {
    let is_terminal = io::stdout().is_terminal();
    output::print(|out| {
        if is_terminal {
            write(&mut Harmless { out, decoder: encoding_rs::UTF_8.new_decoder() })
        } else {
            write(out)
        }
    })
    .map(|()| Exit::Success)
}

struct Harmless<'a> {
    out: &'a mut dyn Write,
    decoder: encoding_rs::Decoder,
}

impl Write for Harmless<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut text = String::with_capacity(3 * bytes.len() + 16);
        let (_, read, _) = self.decoder.decode_to_string(bytes, &mut text, false);
        // A carriage return stays, so that a progress bar takes one line.
        let pieces: Vec<_> = text.split('\r').map(printable).collect();
        self.out.write_all(pieces.join("\r").as_bytes()).map(|()| read)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
