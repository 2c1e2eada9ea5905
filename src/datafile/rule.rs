//! A checked rule. `common` and `use` are already merged in, and every placeholder has a slot.

use std::time::Duration;

use super::model::Kind;
use crate::text::problem::{Place, Result};
use crate::text::template::{Part, Template};

/// A template and where it was written. Each hole's slot is an index into its rule's `names`.
#[derive(Clone, Debug)]
pub struct Text {
    pub template: Template,
    pub place: Place,
}

impl Text {
    /// Its text, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        match self.template.parts.as_slice() {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Tries to read a literal text now. One with placeholders is read when a job fills it in.
    pub(super) fn check<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<()> {
        let read = self.literal().map(read).transpose();
        read.map(drop).map_err(|problem| problem.or_at(&self.place, "here"))
    }
}

/// An `if=`, which holds when its text is true, or an `unless=`.
#[derive(Clone, Debug)]
pub struct Condition {
    pub text: Text,
    pub wanted: bool,
}

/// A node that counts for a job only when all its conditions hold.
#[derive(Clone, Debug)]
pub struct When<T> {
    pub conditions: Vec<Condition>,
    pub node: T,
}

/// Nodes of one name: `common`'s first, then the rule's own. Where only one can apply, the
/// last that counts wins.
pub type Nodes<T> = Vec<When<T>>;

#[derive(Clone, Debug)]
pub struct Rule {
    /// The first output or the task's name, as written.
    pub name: String,
    /// The rule's first line.
    pub place: Place,
    /// A task's name. A target has none.
    pub task: Option<Text>,
    /// What the placeholders stand for, by slot.
    pub names: Vec<Name>,
    /// The wildcards that the rule uses. The first `keys` of them are those in its outputs or
    /// task name, in order of first appearance; the rest gather.
    pub wildcards: Vec<Wildcard>,
    pub keys: usize,
    /// Parameters that it depends on whether or not it mentions them.
    pub params: Nodes<usize>,
    /// Those of them that do not come from `common`.
    pub own_params: Nodes<usize>,
    /// Its own `input`, `needs` and `probe` nodes. A task with none runs every time.
    pub grounds: Nodes<()>,
    /// One for each path. The first is on the `target` line and has no condition.
    pub outputs: Nodes<Output>,
    /// One for each path.
    pub inputs: Nodes<Input>,
    pub needs: Nodes<Text>,
    /// The parts of the script: the rule's own, or else `common`'s. A `#!` script has no holes.
    pub run: Nodes<Text>,
    /// A name with its value; with none, the rule depends on the inherited variable.
    pub env: Nodes<(String, Option<Text>)>,
    pub probes: Nodes<Text>,
    pub ignore: Nodes<Text>,
    pub refresh: Nodes<Refresh>,
    pub retry: Nodes<Retry>,
    pub timeout: Nodes<Text>,
    pub heartbeat: Nodes<Text>,
    pub cpus: Nodes<Text>,
    pub memory: Nodes<Memory>,
    pub gpus: Nodes<Text>,
    pub pool: Nodes<Text>,
    pub priority: Nodes<Text>,
    pub queue: Nodes<Text>,
    pub slurm: Nodes<Vec<Text>>,
    /// `executor "local"`.
    pub local: Nodes<()>,
    pub container: Nodes<Text>,
    pub wrap: Nodes<Vec<Text>>,
    pub keep: Nodes<Text>,
    pub help: Nodes<String>,
    pub hooks: Nodes<Hook>,
}

impl Rule {
    pub(super) fn empty(name: &str, place: &Place) -> Self {
        Self {
            name: name.to_owned(),
            place: place.clone(),
            task: None,
            keys: 0,
            names: Vec::new(),
            wildcards: Vec::new(),
            params: Vec::new(),
            own_params: Vec::new(),
            grounds: Vec::new(),
            outputs: Vec::new(),
            inputs: Vec::new(),
            needs: Vec::new(),
            run: Vec::new(),
            env: Vec::new(),
            probes: Vec::new(),
            ignore: Vec::new(),
            refresh: Vec::new(),
            retry: Vec::new(),
            timeout: Vec::new(),
            heartbeat: Vec::new(),
            cpus: Vec::new(),
            memory: Vec::new(),
            gpus: Vec::new(),
            pool: Vec::new(),
            priority: Vec::new(),
            queue: Vec::new(),
            slurm: Vec::new(),
            local: Vec::new(),
            container: Vec::new(),
            wrap: Vec::new(),
            keep: Vec::new(),
            help: Vec::new(),
            hooks: Vec::new(),
        }
    }
}

/// What a placeholder's name stands for.
#[derive(Clone, Debug)]
pub enum Name {
    /// An index into the Datafile's `params`.
    Param(usize),
    /// A `recipe`'s parameter, with the value that `use` or its default gives it.
    Argument(Box<Argument>),
    /// An index into the rule's `wildcards`.
    Wildcard(usize),
    Cell {
        wildcard: usize,
        column: String,
    },
    /// The inputs with this `as=`, or those with none.
    Input(Option<String>),
    Output(Option<String>),
    Cpus,
    Attempt,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    /// Its holes have slots in the same rule. A lone hole passes a list on as a list.
    pub value: Text,
    /// The declared type, or that of the default.
    pub kind: Option<Kind>,
    pub choices: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Wildcard {
    pub name: String,
    /// An undeclared wildcard, or one with only `match=`, has none.
    pub values: Option<Values>,
    /// The `match=` expression, anchored at both ends.
    pub limit: Option<regex::Regex>,
    /// Its declaration, or else its first use.
    pub place: Place,
}

/// Where a declared wildcard's values come from. Holes are parameters or the rule's keys.
#[derive(Clone, Debug)]
pub enum Values {
    List(Vec<Text>),
    Range { from: Text, to: Text, step: Option<Text> },
    Lines(Text),
    Sheet { file: Text, column: String, filter: Option<Text> },
}

impl Values {
    /// All its texts, which may hold placeholders.
    pub fn texts(&self) -> Vec<&Text> {
        match self {
            Self::List(items) => items.iter().collect(),
            Self::Range { from, to, step } => [from, to].into_iter().chain(step).collect(),
            Self::Lines(file) => vec![file],
            Self::Sheet { file, filter, .. } => [file].into_iter().chain(filter).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Input {
    pub path: Text,
    pub name: Option<String>,
    pub optional: bool,
    pub exclude: Vec<Text>,
    pub wait: Option<Text>,
    /// It comes from `common`, so it is not part of `{input}`.
    pub common: bool,
}

#[derive(Clone, Debug)]
pub struct Output {
    /// As written, so a folder's ends in `/`.
    pub path: Text,
    pub name: Option<String>,
    pub folder: bool,
    pub in_place: bool,
    pub update: bool,
    pub temp: bool,
}

#[derive(Clone, Debug)]
pub struct Refresh {
    /// A duration, `always` or `never`.
    pub after: Text,
    pub until: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct Retry {
    pub times: Text,
    pub delay: Option<Text>,
    pub backoff: Option<Text>,
    pub max_delay: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct Memory {
    pub size: Text,
    pub grow: Option<Text>,
}

/// How long replaced outputs are kept.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Keep {
    For(Duration),
    Forever,
}

#[derive(Clone, Debug)]
pub struct Hook {
    pub event: HookEvent,
    /// The parts of its script, with `use` merged in.
    pub run: Nodes<Text>,
    pub env: Nodes<(String, Option<Text>)>,
    /// URLs, or `$NAME` for a secret environment variable.
    pub webhooks: Nodes<Text>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent {
    Success,
    Failure,
    Late(Duration),
}
