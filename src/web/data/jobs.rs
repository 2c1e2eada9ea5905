//! Jobs a page at a time, and all that is known of one job or file.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::files::{self, Preview};
use super::now::{self, PastFailure};
use super::{PAGE, state};
use crate::graph::{TASK, shown};
use crate::history::logs;
use crate::history::runs::AttemptView;
use crate::history::versions::{self, VersionView};
use crate::inspect::provenance;
use crate::inspect::view::{JobView, Provenance, State as JobState};
use crate::report::states::state_word;
use crate::state::{Access, State};
use crate::survey::project::Project;
use crate::web::App;
use crate::web::reply::{Refusal, Reply};
use crate::web::snapshot::Snapshot;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct JobsQuery {
    /// Only the jobs of this rule.
    pub rule: String,
    /// Only those in this state.
    pub state: String,
    /// Only those whose name holds this text.
    pub find: String,
    /// How many jobs to pass over.
    pub skip: u32,
}

#[derive(Serialize, ToSchema)]
pub struct Jobs {
    /// How many match.
    pub total: usize,
    /// The most pressing states come first.
    pub jobs: Vec<Job>,
    /// The `skip` of the next page, if there is one.
    pub next: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Job {
    /// Its first output, or the task's name.
    pub job: String,
    pub rule: String,
    pub task: bool,
    pub state: JobState,
    /// Why it is not fresh.
    pub reasons: Vec<String>,
    /// Its id and state on the cluster.
    pub cluster: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct NameQuery {
    /// A path from the project's folder, or a task's name.
    pub name: String,
    /// The digest of a kept version. By default, the file as it is now.
    pub version: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Item {
    pub name: String,
    /// None for a source, and for what the goals shown do not need.
    pub job: Option<Job>,
    /// Its last good result, with the first of its inputs and outputs.
    pub made: Option<Provenance>,
    /// How many inputs that has in all.
    pub input_count: usize,
    pub last_attempt: Option<AttemptView>,
    pub failure: Option<PastFailure>,
    pub preview: Option<Preview>,
    /// Why a file has no preview.
    pub unavailable: Option<String>,
    /// In bytes, of a file that can be downloaded.
    pub size: Option<u64>,
    /// How many replaced versions the store has.
    pub kept: usize,
}

impl From<&JobView> for Job {
    fn from(view: &JobView) -> Self {
        Self {
            job: view.job.clone(),
            rule: view.rule.clone(),
            task: view.task,
            state: view.state,
            reasons: view.reasons.iter().take(PAGE).map(ToString::to_string).collect(),
            cluster: view.cluster.clone(),
        }
    }
}

pub fn list(snapshot: &Snapshot, query: &JobsQuery) -> Jobs {
    let find = query.find.trim().to_lowercase();
    let fits = |job: &&JobView| {
        (query.rule.is_empty() || job.rule == query.rule)
            && (query.state.is_empty() || state_word(job.state) == query.state)
            && (find.is_empty() || job.job.to_lowercase().contains(&find))
    };
    let mut found: Vec<_> = snapshot.status.jobs.iter().filter(fits).collect();
    found.sort_by_key(|job| std::cmp::Reverse(job.state));
    let (skip, total) = (query.skip as usize, found.len());
    let jobs = found.into_iter().skip(skip).take(PAGE).map(Job::from).collect();
    Jobs { total, jobs, next: (skip + PAGE < total).then(|| query.skip + PAGE as u32) }
}

/// The result, cut to a page, and how many inputs it has.
fn made(state: &State, key: &str) -> Reply<(Option<Provenance>, usize)> {
    let Some(mut made) = provenance::of(state, key, &|_| None)? else { return Ok((None, 0)) };
    let input_count = made.inputs.len();
    for list in [&mut made.inputs, &mut made.implied, &mut made.outputs] {
        list.truncate(PAGE);
        for file in list {
            file.made_by = state.placed_at(&file.path)?.map(|placed| shown(&placed.job).into());
        }
    }
    Ok((Some(made), input_count))
}

pub fn item(snapshot: &Snapshot, NameQuery { name, version }: &NameQuery) -> Reply<Item> {
    let state = state()?;
    let key = match snapshot.job(name) {
        Some(job) => Some([if job.task { TASK } else { "" }, name].concat()),
        None => logs::known_job(&state, name)?,
    };
    if key.is_none() && !files::is_named(&state, snapshot, name)? {
        return Err(Refusal::missing(format!("no job makes or reads `{name}`")));
    }
    let key = key.unwrap_or_default();
    let (made, input_count) = made(&state, &key)?;
    let found = files::locate(&state, snapshot, name, version.as_deref());
    let found = (!key.starts_with(TASK)).then(|| found.and_then(|at| files::preview(name, &at)));
    let (preview, size, unavailable) = match found {
        Some(Ok((preview, size))) => (Some(preview), size, None),
        Some(Err(_)) if made.is_none() && !key.is_empty() => {
            (None, None, Some("it has not been made yet".into()))
        }
        Some(Err(refusal)) => (None, None, Some(refusal.error)),
        None => (None, None, None),
    };
    let job = snapshot.job(shown(&key));
    let has_failed = job.is_none_or(|job| job.state == JobState::Failed);
    Ok(Item {
        name: name.clone(),
        job: job.map(Job::from),
        last_attempt: logs::attempts(&state, &key, None, &logs::under_way())?.pop(),
        failure: now::last_failure(&state, shown(&key))?.filter(|_| has_failed),
        kept: state.versions_of(name)?.len(),
        made,
        input_count,
        preview,
        unavailable,
        size,
    })
}

/// Newest first.
pub fn versions(app: &App, name: &str) -> Reply<Vec<VersionView>> {
    let project = Project::open(&app.request, Access::Read, &app.edges)?;
    if project.state.placed_at(name)?.is_none() && project.state.versions_of(name)?.is_empty() {
        return Err(Refusal::missing(format!("no version of `{name}` is kept")));
    }
    let kept =
        versions::of(&project, name).map_err(|problem| Refusal::missing(problem.message()))?;
    Ok(kept.versions.into_iter().rev().collect())
}
