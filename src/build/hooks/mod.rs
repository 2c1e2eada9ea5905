//! Hooks: fills an `on` block in, and says what it is told. A [`Courier`] makes the calls.

mod courier;
mod of_job;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::courier::Courier;
use crate::datafile::rule::{Hook, HookEvent};
use crate::files::scratch::Namer;
use crate::graph::Graph;
use crate::graph::io::Io;
use crate::graph::node::NodeId;
use crate::graph::scope::Scope;
use crate::run::process::Launch;
use crate::state::live;
use crate::survey::event::{Failure, Tally};
use crate::survey::launch;
use crate::survey::project::Project;
use crate::text::path;
use crate::text::problem::Result;
use crate::text::shell::Script;

/// A hook's script is stopped after this long, so that it cannot hold up a schedule for ever.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(600);

/// A hook with its placeholders filled in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Call {
    /// Where it was written.
    place: String,
    launch: Option<Launch>,
    lists: Vec<(String, String)>,
    /// URLs, or `$NAME`.
    webhooks: Vec<String>,
    /// Why it could not be filled in. That is reported only if its event comes.
    fault: Option<String>,
}

/// The JSON that a hook gets. `docs/hooks.md` describes it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct News {
    pub event: String,
    pub text: String,
    pub project: String,
    pub host: String,
    pub schedule: Option<String>,
    pub session: Option<String>,
    pub run: Option<i64>,
    pub job: Option<String>,
    pub seconds: f64,
    pub error: Option<String>,
    pub failures: Vec<Failure>,
    pub rules: Vec<Tally>,
}

impl News {
    pub fn about(project: &Project) -> Self {
        Self {
            project: project.rules.root.clone(),
            host: live::host(),
            session: project.rules.file.session.clone(),
            ..Self::default()
        }
    }

    /// Names the event, and sums it up in a line that starts with the project's name.
    pub fn tell(&mut self, event: &str, text: &str) {
        let project = path::split(&self.project).1;
        self.event = event.into();
        self.text = format!("{project}: {}", text.lines().collect::<Vec<_>>().join(" "));
    }
}

/// Fills in hooks that stand at top level or in a schedule.
pub fn of_build(project: &Project, hooks: &[Hook]) -> Vec<(HookEvent, Call)> {
    let scope = project.rules.scope(project.rules.top(), &[]);
    hooks.iter().map(|hook| (hook.event, Call::new(hook, scope, None))).collect()
}

impl Call {
    /// A rule's hook has the built-ins of a job and its attempt.
    fn new(hook: &Hook, scope: Scope, job: Option<(&Graph, NodeId, u32)>) -> Self {
        // The scheduler makes one call many times, so only a job's lists are named in advance.
        let scratch = job.map(|_| Namer::default().prefix(())).unwrap_or_default();
        let mut io = job.map(|(graph, job, _)| Io::new(graph, job));
        if let Some((io, (.., attempt))) = io.as_mut().zip(job) {
            (io.scratch, io.attempt) = (&scratch, attempt);
        }
        let scope = io.as_ref().map_or(scope, |io| scope.with(io));
        let call = Self::fill(hook, scope, &scratch).unwrap_or_else(|problem| Self {
            fault: Some(problem.with_place()),
            ..Self::default()
        });
        let lists = io.map(|io| io.lists.take()).unwrap_or_default();
        Self { place: hook.place.to_string(), lists, ..call }
    }

    fn fill(hook: &Hook, scope: Scope, scratch: &str) -> Result<Self> {
        let webhooks = scope.all(&hook.webhooks)?.into_iter().map(|url| scope.text(url));
        let mut call = Self { webhooks: webhooks.collect::<Result<_>>()?, ..Self::default() };
        let run = scope.all(&hook.run)?;
        if !run.is_empty() {
            let parts: Vec<_> = run.iter().map(|text| &text.template).collect();
            let script = Script::compile(&parts)
                .map_err(|(part, problem)| problem.or_at(&run[part].place, "here"))?;
            call.launch = Some(Launch {
                program: script.render(&mut |hole| scope.items(hole))?.program,
                env: launch::environment(scope, &hook.env)?,
                scratch: scratch.into(),
                timeout: Some(SCRIPT_TIMEOUT),
                ..Launch::default()
            });
        }
        Ok(call)
    }
}
