//! Runs recipes as process groups: starts, watches, pauses and stops them.
//!
//! The thread that calls [`Processes::execute`] does all the work for its job.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use self::control::Control;
use self::environment::Environment;
use self::output::Output;
use self::start::Starter;
use self::watch::Watch;
use super::container::Container;
use crate::files::scratch;
use crate::text::mask::{Mask, printable};
use crate::text::shell::Program;

mod cause;
mod contained;
mod control;
mod environment;
mod group;
mod memory;
mod output;
mod spawn;
mod start;
mod watch;

pub use group::Group;

/// How long a process has between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

/// All that it takes to run one attempt of a job, in the current folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    /// Added to the inherited environment. Of two with one name, the later counts.
    pub env: Vec<(String, String)>,
    /// Words to put in front of bash, inside the container if there is one.
    pub wrap: Vec<String>,
    pub container: Option<Box<Container>>,
    /// A path prefix for temporary files, in an existing folder, that no other running job has.
    pub scratch: String,
    /// Created, with its folders, only when the job prints. Empty for no log.
    pub log: String,
    pub timeout: Option<Duration>,
    pub heartbeat: Option<Duration>,
}

/// Follows a running job.
pub trait Watcher {
    fn started(&mut self, group: Group);
    /// Output that is masked, harmless to a terminal and of bounded length.
    fn lines(&mut self, lines: &[String]);
    /// If not, it gets only the latest line now and then.
    fn wants_every_line(&self) -> bool;
}

/// What became of a launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exit {
    pub end: End,
    /// The last 20 lines of output.
    pub tail: Vec<String>,
    /// Whether the log was written.
    pub logged: bool,
    pub cpu: Duration,
    /// In bytes, of the largest process. 0 if the job was too small and too quick to measure.
    pub peak_memory: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Success,
    /// With the cause in words.
    Failed(String),
    /// The build was stopped.
    Stopped,
}

impl Exit {
    /// Of a launch that left nothing to show.
    pub fn failed(cause: String) -> Self {
        let end = End::Failed(cause);
        Self { end, tail: Vec::new(), logged: false, cpu: Duration::ZERO, peak_memory: 0 }
    }

    pub fn stopped() -> Self {
        Self { end: End::Stopped, ..Self::failed(String::new()) }
    }
}

/// The running jobs of one build.
pub struct Processes {
    mask: Mask,
    environment: Environment,
    control: Arc<Control>,
}

pub struct Unwatched;

impl Watcher for Unwatched {
    fn started(&mut self, _: Group) {}

    fn lines(&mut self, _: &[String]) {}

    fn wants_every_line(&self) -> bool {
        false
    }
}

impl Processes {
    /// Jobs inherit the environment and the current folder as they are now.
    pub fn new(mask: Mask) -> Self {
        spawn::allow_many_files();
        Self { mask, environment: Environment::inherit(), control: Arc::default() }
    }

    /// Runs a job to its end. None of its process group is left afterwards.
    pub fn execute(&self, launch: &Launch, watcher: &mut dyn Watcher) -> Exit {
        self.run(launch, None, Output::new(&self.mask, &launch.log, watcher)).0
    }

    /// Runs a probe or hook and returns its standard output, unmasked. More than 16 MiB is a failure.
    pub fn capture(&self, launch: &Launch, stdin: &[u8]) -> (Exit, Vec<u8>) {
        self.run(launch, Some(stdin), Output::new(&self.mask, "", &mut Unwatched))
    }

    /// The same for a launch whose scratch prefix comes from a [`scratch::Namer`], with these
    /// `{input:list}` files in place while it runs.
    pub fn capture_with(
        &self,
        lists: &[(String, String)],
        launch: &Launch,
        stdin: &[u8],
    ) -> io::Result<(Exit, Vec<u8>)> {
        scratch::within(&launch.scratch, || {
            for (file, text) in lists {
                fs::write(file, text)
                    .map_err(|error| io::Error::other(format!("{file}: {error}")))?;
            }
            Ok(self.capture(launch, stdin))
        })
    }

    fn run(&self, launch: &Launch, stdin: Option<&[u8]>, mut output: Output) -> (Exit, Vec<u8>) {
        if let Some(container) = &launch.container {
            return self.run_contained(container, launch, stdin, output);
        }
        let mut exit = Exit::stopped();
        let mut captured = Vec::new();
        if !self.control.admits() {
            return (exit, captured);
        }
        let mut starter = Starter::new(&self.environment, launch);
        let result = starter.start(stdin).and_then(|started| {
            let outcome = Watch::new(&self.control, launch, started, &mut output).finish();
            (exit.cpu, exit.peak_memory, captured) =
                (outcome.cpu, outcome.peak_memory, outcome.captured);
            outcome.interruption.map_or_else(|| starter.judge(&outcome.statuses), Err)
        });
        let logged;
        (exit.tail, logged) = output.finish();
        exit.logged = logged == Ok(true);
        exit.end = match result.and(logged) {
            _ if self.control.is_stopped() => End::Stopped,
            Ok(_) => End::Success,
            Err(cause) => {
                let cause = cause::in_view_of(cause, &exit.tail);
                End::Failed(cause::shorten(&printable(&self.mask.text(&cause))))
            }
        };
        (exit, captured)
    }

    /// Sends TERM to every job, and KILL five seconds later. No job starts from now on.
    pub fn stop(&self) {
        self.control.stop();
    }

    /// Ends every job at once. No job starts from now on.
    pub fn kill(&self) {
        self.control.kill();
    }

    /// Suspends every job. The time until [`Self::resume`] counts towards no timeout.
    pub fn pause(&self) {
        self.control.pause();
    }

    pub fn resume(&self) {
        self.control.resume();
    }

    pub fn is_stopped(&self) -> bool {
        self.control.is_stopped()
    }
}

#[cfg(test)]
mod tests;
