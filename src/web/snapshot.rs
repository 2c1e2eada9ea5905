//! The last survey of the project. It is taken again only when someone asks for it, so a server
//! that nobody looks at does nothing, and a large project's pages need not wait for it.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use maud::Markup;

use super::reply::Refusal;
use crate::build::beacon;
use crate::files::pool::lock;
use crate::graph::node::{NodeId, Origin};
use crate::history::runs;
use crate::inspect::status::Detail;
use crate::inspect::view::{JobView, Status};
use crate::report::html::parts;
use crate::state::{self, Access, State, live};
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::{Force, Request};
use crate::text::path;
use crate::text::problem::Result;

/// A request waits for a new survey only if the last one took less than this.
const QUICK: Duration = Duration::from_millis(80);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// What is cheap to read and changes when a build gets on.
#[derive(Clone, Default, PartialEq)]
pub struct Mark {
    generation: u64,
    runs: Vec<i64>,
    /// For each of those, how many jobs are done and how many run.
    progress: Vec<(usize, usize)>,
}

#[derive(Default)]
pub struct Snapshot {
    pub status: Status,
    pub drawing: Markup,
    /// Why there is no status.
    pub problem: Option<Refusal>,
    /// The parameters that the last run set, with which the jobs were judged.
    pub params: Vec<(String, String)>,
    /// The declared inputs that no job makes.
    pub sources: HashSet<String>,
    /// When it was begun, in milliseconds since 1970. None until the first one has ended.
    pub checked: Option<i64>,
    jobs: HashMap<String, usize>,
    mark: Mark,
    took: Duration,
    /// It ran probes or asked other machines.
    costly: bool,
}

pub struct Surveyor {
    request: Request,
    edges: Edges,
    latest: Mutex<Latest>,
    renewed: Condvar,
}

#[derive(Default)]
struct Latest {
    snapshot: Arc<Snapshot>,
    ended: Option<Instant>,
    busy: bool,
}

impl Mark {
    fn now() -> Self {
        let runs: Vec<_> = live::running().iter().map(|build| build.run).collect();
        let progress = runs.iter().filter_map(|run| beacon::progress(*run));
        let generation = State::open(Access::Read).and_then(|state| state.generation());
        Self {
            generation: generation.unwrap_or(0),
            progress: progress.map(|progress| (progress.done, progress.running_count)).collect(),
            runs,
        }
    }

    fn has_the_runs_of(&self, other: &Self) -> bool {
        self.generation == other.generation && self.runs == other.runs
    }
}

impl Snapshot {
    pub fn job(&self, name: &str) -> Option<&JobView> {
        self.jobs.get(name).map(|index| &self.status.jobs[*index])
    }

    /// Whether no build has begun or ended since.
    pub fn is_current(&self) -> bool {
        self.checked.is_some() && self.mark.has_the_runs_of(&Mark::now())
    }

    /// How long to leave the machine alone before the next survey.
    fn rest(&self, mark: &Mark) -> Duration {
        let least = |cheap, costly| Duration::from_secs(if self.costly { costly } else { cheap });
        if !self.mark.has_the_runs_of(mark) {
            Duration::ZERO
        } else if self.mark != *mark {
            least(0, 10).max(self.took * 4)
        } else {
            least(1, 30).max(self.took * 20)
        }
    }

    fn fill(&mut self, project: &Project, request: &Request, with_defaults: bool) -> Result<()> {
        self.costly = project.rules.file.rules.iter().any(|rule| !rule.probes.is_empty());
        let mut planner = Planner::new(project, request)?;
        if with_defaults && !request.goals.is_empty() && !request.force.all {
            planner.add_default_goals()?;
        }
        // The sources are worth seeing even if a job cannot be judged.
        let surveyed = planner.survey();
        let graph = &planner.graph;
        // Any file can be a goal, so goals name nothing on the Datafile's behalf.
        let readers = (0..graph.size() as u32).map(NodeId).filter(|node| !graph.is_goal(*node));
        let files = readers.flat_map(|node| graph.edges(node)).filter_map(|edge| edge.link.file());
        self.sources = files
            .filter(|file| {
                matches!(graph.known_origin(*file), Origin::Source | Origin::SourceFolder)
            })
            .chain(graph.tables.iter().copied())
            .map(|file| graph.paths.get(file).to_owned())
            .collect();
        surveyed?;
        self.status = planner.status(Detail { jobs: true, fresh: true, ..Detail::default() })?;
        self.drawing = parts::graph(&self.status);
        let names = self.status.jobs.iter().map(|job| job.job.clone());
        self.jobs = names.zip(0..).collect();
        self.costly |= self.sources.iter().chain(self.jobs.keys()).any(|file| path::is_url(file));
        Ok(())
    }
}

impl Surveyor {
    pub fn new(request: Request, edges: Edges) -> Arc<Self> {
        Arc::new(Self { request, edges, latest: Mutex::default(), renewed: Condvar::new() })
    }

    /// The last snapshot, however old.
    pub fn latest(&self) -> Arc<Snapshot> {
        lock(&self.latest).snapshot.clone()
    }

    /// The newest snapshot that can be had quickly.
    pub fn snapshot(self: &Arc<Self>) -> Arc<Snapshot> {
        let mark = Mark::now();
        let mut latest = lock(&self.latest);
        let is_due = latest.ended.is_none_or(|at| at.elapsed() >= latest.snapshot.rest(&mark));
        if is_due && !latest.busy {
            let surveyor = self.clone();
            latest.busy = std::thread::Builder::new().spawn(move || surveyor.renew(mark)).is_ok();
        }
        let wait = if latest.snapshot.took < QUICK { LONGEST_WAIT } else { Duration::ZERO };
        let waited = self.renewed.wait_timeout_while(latest, wait, |latest| latest.busy);
        waited.unwrap_or_else(PoisonError::into_inner).0.snapshot.clone()
    }

    fn renew(&self, mark: Mark) {
        let began = Instant::now();
        let mut snapshot = Snapshot { checked: Some(state::now()), mark, ..Snapshot::default() };
        snapshot.problem = self.survey(&mut snapshot).err().map(Refusal::from);
        snapshot.took = began.elapsed();
        let new = Latest { snapshot: Arc::new(snapshot), ended: Some(Instant::now()), busy: false };
        let old = std::mem::replace(&mut *lock(&self.latest), new);
        self.renewed.notify_all();
        drop(old);
    }

    /// People ask about what was last built, so that run's goals and parameters count, as far as
    /// the Datafile still has them.
    fn survey(&self, snapshot: &mut Snapshot) -> Result<()> {
        let newest = State::open(Access::Read)?.runs(i64::MAX, 20)?;
        let last = newest.into_iter().find(|run| !run.never_began()).and_then(|run| {
            let asked = runs::request_of(run.id, &run.request).ok()?;
            let (shown, mut settings) = (asked.settings.params.clone(), asked.settings);
            for (name, value) in settings.params.iter_mut().filter(|(_, v)| runs::is_hidden(v)) {
                let mut given = self.request.settings.params.iter();
                let (_, given) = given.rfind(|(other, _)| other == name)?;
                *value = runs::fits_hidden(value, given).then(|| given.clone())?;
            }
            // Unless a schedule moves it on, a run's session time would stay the page's for ever.
            if settings.schedule.is_none() && run.ending.as_deref() == Some("succeeded") {
                (settings.session, settings.neighbours) = (None, None);
            }
            // What a running build is yet to force is not fresh.
            let force =
                if snapshot.mark.runs.contains(&run.id) { asked.force } else { Force::default() };
            let request = Request {
                force,
                settings,
                goals: asked.goals,
                folder: asked.folder,
                ..self.request.clone()
            };
            let project = Project::open(&request, Access::Read, &self.edges).ok()?;
            (asked.file == request.file).then_some((project, request, shown))
        });
        let Some((project, request, shown)) = last else {
            let project = Project::open(&self.request, Access::Read, &self.edges)?;
            return snapshot.fill(&project, &self.request, false);
        };
        snapshot.params = shown;
        snapshot.fill(&project, &request, true).or_else(|problem| {
            if request.goals.is_empty() {
                return Err(problem);
            }
            let defaults = Request { goals: Vec::new(), ..request.clone() };
            snapshot
                .fill(&project, &request, false)
                .or_else(|_| snapshot.fill(&project, &defaults, false))
        })
    }
}
