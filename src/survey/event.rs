//! What a build tells its observers. `docs/events.md` describes the JSON form.

use serde::{Deserialize, Serialize};

use crate::plan::reason::Reason;

/// Receives a build's events on the build's own thread, so it must not block for long.
pub trait Observer: Send {
    fn see(&mut self, event: &Event);
}

/// Secrets are already masked in every text. Other control characters are not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Another build holds files that this one needs.
    Waiting {
        run: i64,
        pid: u32,
        goals: Vec<String>,
    },
    /// The build has work to do. A build that has none sends only `Finished`.
    Started {
        run: i64,
        jobs: usize,
        fresh: usize,
    },
    /// Sent about ten times a second while the build works, also when nothing changed.
    Progress(Progress),
    JobStarted {
        job: String,
        rule: String,
        task: bool,
        attempt: u32,
        reasons: Vec<Reason>,
    },
    /// The job was handed to a cluster, or its state there changed.
    JobQueued {
        job: String,
        id: String,
        state: String,
    },
    /// A line that a job printed. Sent for tasks, and for targets if the build is verbose.
    JobOutput {
        job: String,
        line: String,
    },
    /// `tail` has the last lines of a job whose output was not sent as it came.
    JobBuilt {
        job: String,
        rule: String,
        seconds: f64,
        tail: Vec<String>,
    },
    JobRestored {
        job: String,
        rule: String,
        from: Shelf,
    },
    /// An attempt failed, and another follows after `delay` seconds.
    JobRetrying {
        failure: Failure,
        delay: f64,
    },
    JobFailed {
        failure: Failure,
    },
    /// The job was stopped because the build was.
    JobStopped {
        job: String,
        rule: String,
    },
    /// A file that datamake had not put at an output's path was moved to safety.
    Rescued {
        path: String,
        to: String,
    },
    /// Something that the user should know and that is no failure.
    Notice {
        text: String,
    },
    /// It does not change the result. That of a build's own hook comes after `Finished`.
    HookFailed {
        hook: String,
        cause: String,
    },
    Finished(Summary),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Progress {
    /// Jobs that have ended, of those that were not fresh at the start.
    pub done: usize,
    pub total: usize,
    pub failed: usize,
    /// From past durations.
    pub seconds_left: Option<f64>,
    /// The jobs that have run longest, at most 32 of `running_count`.
    pub running: Vec<Running>,
    pub running_count: usize,
    /// Uploads to the shared cache that have not ended.
    pub uploads: usize,
    /// The oldest downloads of remote inputs, and uploads of outputs.
    pub transfers: Vec<Transfer>,
    /// The first input with `wait=` that has yet to appear.
    pub awaited: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Running {
    pub job: String,
    pub seconds: f64,
    pub last_line: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Transfer {
    pub direction: Direction,
    pub file: String,
    /// How many have passed, of `size` if that is known.
    pub bytes: u64,
    pub size: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Download,
    Upload,
}

/// Where a restored result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shelf {
    Store,
    Cache,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Failure {
    pub job: String,
    pub rule: String,
    /// The rule's place in the Datafile.
    pub file: String,
    pub line: usize,
    pub attempt: u32,
    pub seconds: f64,
    /// The filled-in recipe; empty if the job failed before it had one.
    pub command: String,
    /// For example "exit status 1", "killed by SIGKILL" or "timed out after 1h".
    pub cause: String,
    /// The end of the log.
    pub tail: Vec<String>,
    pub log: Option<String>,
    /// The folder that holds what the recipe had written.
    pub partial: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// None if there was nothing to do.
    pub run: Option<i64>,
    pub ending: Ending,
    pub seconds: f64,
    /// One row a rule, upstream rules first.
    pub rules: Vec<Tally>,
    /// How many leftovers the globs skipped.
    pub leftovers: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Succeeded,
    Failed,
    /// A problem with the Datafile or an input showed after the build had begun.
    Refused,
    Interrupted,
}

impl Ending {
    /// Its name in JSON and in the history.
    pub fn word(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Interrupted => "interrupted",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Tally {
    pub rule: String,
    pub params: Vec<(String, String)>,
    pub built: usize,
    pub fresh: usize,
    pub restored: usize,
    pub failed: usize,
    /// Jobs that did not run because another failed or the build stopped.
    pub blocked: usize,
    /// The sum over its attempts.
    pub seconds: f64,
}
