//! Why a job is not fresh, in words.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Reason {
    NeverBuilt,
    /// Never built here, and the lock file has a result that does not stand.
    NotAsLocked,
    Forced,
    LastAttemptFailed,
    RecipeChanged,
    /// A parameter, wildcard, cell, `env` setting, probe, `container` or `wrap`.
    Value {
        name: String,
        old: Option<String>,
        new: Option<String>,
    },
    /// An inherited environment variable, whose values are not stored.
    Variable {
        name: String,
    },
    InputChanged {
        path: String,
    },
    InputAdded {
        path: String,
    },
    InputRemoved {
        path: String,
    },
    InputsReordered,
    /// The job would read a leftover, which goes to the store first.
    Leftover {
        path: String,
    },
    /// It was edited while the job last ran.
    InputUnsteady {
        path: String,
    },
    OutputMissing {
        path: String,
    },
    OutputEdited {
        path: String,
    },
    OutputsDiffer,
    /// A `temp` output is gone and is needed again.
    TempNeeded {
        path: String,
    },
    TaskRan {
        task: String,
    },
    /// `refresh "always"`, or a task that declares nothing to depend on.
    Always,
    TooOld {
        age: String,
    },
    /// The job cannot be judged until this one ends.
    WaitsFor {
        job: String,
    },
    /// An input with `wait=` is not there yet.
    Awaited {
        path: String,
    },
    /// The job cannot be judged at all, for example because its probe fails.
    Unknown {
        cause: String,
    },
}

impl Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverBuilt => write!(f, "never built"),
            Self::NotAsLocked => write!(f, "its recipe, inputs or outputs are not as locked"),
            Self::Forced => write!(f, "forced"),
            Self::LastAttemptFailed => write!(f, "its last attempt failed"),
            Self::RecipeChanged => write!(f, "the recipe changed"),
            Self::Value { name, old, new } => write!(f, "{name}: {} → {}", shown(old), shown(new)),
            Self::Variable { name } => write!(f, "${name} changed"),
            Self::InputChanged { path } => write!(f, "{path} changed"),
            Self::InputAdded { path } => write!(f, "{path} is a new input"),
            Self::InputRemoved { path } => write!(f, "{path} is no longer an input"),
            Self::Leftover { path } => write!(f, "the leftover {path} goes to the store"),
            Self::InputsReordered => write!(f, "the order or names of its inputs changed"),
            Self::InputUnsteady { path } => write!(f, "{path} changed during its last run"),
            Self::OutputMissing { path } => write!(f, "{path} is missing"),
            Self::OutputEdited { path } => write!(f, "{path} was edited"),
            Self::OutputsDiffer => write!(f, "its list of outputs changed"),
            Self::TempNeeded { path } => write!(f, "the temporary {path} is needed again"),
            Self::TaskRan { task } => write!(f, "{task} has run since"),
            Self::Always => write!(f, "it runs every time"),
            Self::TooOld { age } => write!(f, "its result is {age} old"),
            Self::WaitsFor { job } => write!(f, "waits for {job}"),
            Self::Awaited { path } => write!(f, "waits for {path} to appear"),
            Self::Unknown { cause } => f.write_str(cause),
        }
    }
}

/// A value on one short line.
fn shown(value: &Option<String>) -> String {
    const WIDTH: usize = 60;
    let Some(value) = value else { return "(none)".into() };
    if value.is_empty() {
        return "\"\"".into();
    }
    let short: String = value.chars().take(WIDTH).collect();
    let more = if short.len() < value.len() { "…" } else { "" };
    short.replace('\n', ", ") + more
}
