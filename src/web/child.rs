//! Runs datamake's own commands as child processes. A build has signals and memory of its own
//! that way, and outlives a restart of the server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::App;
use super::access::Visitor;
use super::reply::{Refusal, Reply};
use crate::survey::event::Event;
use crate::text::problem::Context;

/// How long a request waits to hear how its command fares.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MOST_CHILDREN: usize = 32;
const LONGEST_COMPLAINT: u64 = 16 << 10;

static CHILDREN: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// A run has begun.
    Started,
    /// It will begin when another run has let go of its files.
    Waiting,
    /// It is still at work, as when it plans a large build.
    Pending,
    /// It has been carried out. For a build, there was nothing to do.
    Done,
}

/// How far a command had got when the answer was sent.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Receipt {
    pub status: Stage,
    /// The run that was started.
    pub run: Option<i64>,
}

impl Receipt {
    fn without_run(status: Stage) -> Self {
        Self { status, run: None }
    }
}

struct Slot;

impl Drop for Slot {
    fn drop(&mut self) {
        CHILDREN.fetch_sub(1, Relaxed);
    }
}

impl App {
    /// Each option is one word. `operands` come after `--`, so that none is taken for an option.
    pub(super) fn command(
        &self,
        visitor: &Visitor,
        words: &[String],
        operands: &[String],
    ) -> Reply<Receipt> {
        if words.iter().chain(operands).any(|word| word.contains('\0')) {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "a value holds a NUL character"));
        }
        let (others, slot) = (CHILDREN.fetch_add(1, Relaxed), Slot);
        if others >= MOST_CHILDREN {
            let error =
                format!("{MOST_CHILDREN} builds from the web are running or waiting already");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, error));
        }
        let mut command = Command::new(&self.binary);
        command.args(words).arg(format!("--file={}", self.request.file)).arg("--").args(operands);
        command.env("DATAMAKE_USER", visitor.who()).env_remove("CLICOLOR_FORCE").process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (post, news) = mpsc::channel();
        let follower = thread::Builder::new().spawn(move || {
            let ending = follow(command, &post).context(|| "cannot run datamake");
            drop(slot);
            let _ = post.send(ending.unwrap_or_else(|problem| Err(problem.into())));
        });
        follower.context(|| "cannot start a thread")?;
        news.recv_timeout(LONGEST_WAIT).unwrap_or(Ok(Receipt::without_run(Stage::Pending)))
    }
}

/// Posts the first event that says how the command fares, and gives how it ended.
fn follow(mut command: Command, post: &Sender<Reply<Receipt>>) -> io::Result<Reply<Receipt>> {
    let mut child = command.spawn()?;
    let (Some(events), Some(mut errors)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let complaint = thread::Builder::new().spawn(move || {
        let mut start = Vec::new();
        let _ = errors.by_ref().take(LONGEST_COMPLAINT).read_to_end(&mut start);
        let _ = io::copy(&mut errors, &mut io::sink());
        String::from_utf8_lossy(&start).into_owned()
    })?;
    let mut events = BufReader::new(events);
    let first =
        events.by_ref().lines().map_while(Result::ok).find_map(|line| match serde_json::from_str(
            &line,
        )
        .ok()?
        {
            Event::Started { run, .. } => Some(Receipt { status: Stage::Started, run: Some(run) }),
            Event::Waiting { .. } => Some(Receipt::without_run(Stage::Waiting)),
            _ => None,
        });
    if let Some(receipt) = first {
        let _ = post.send(Ok(receipt));
    }
    let _ = io::copy(&mut events, &mut io::sink());
    if child.wait()?.success() {
        return Ok(Ok(Receipt::without_run(Stage::Done)));
    }
    // Whoever asked may have had their answer, so the server's own log gets it too.
    let complaint = complaint.join().unwrap_or_default();
    let _ = io::stderr().write_all(complaint.as_bytes());
    Ok(Err(refusal(&complaint)))
}

/// The message and the advice of a problem as the command line prints it.
fn refusal(printed: &str) -> Refusal {
    let after = |mark: &str| printed.lines().find_map(|line| line.trim().strip_prefix(mark));
    let error = after("× ").or(after("error: ")).unwrap_or(printed.trim());
    let error = if error.is_empty() { "the command was stopped" } else { error };
    Refusal {
        advice: after("help: ").map(String::from),
        ..Refusal::new(StatusCode::BAD_REQUEST, error)
    }
}
