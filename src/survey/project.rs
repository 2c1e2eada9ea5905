//! A Datafile together with its state. The process's current folder is the project's.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::lock::roles::LockedRoles;
use super::request::Request;
use super::seal::{self, SettingMarks};
use crate::run::signals;

use crate::datafile::{self, model::Datafile};
use crate::files::digest::Digest;
use crate::files::disk::Disk;
use crate::files::remote::Remote;
use crate::files::stamp;
use crate::files::witness::Witness;
use crate::graph::Graph;
use crate::graph::rules::Rules;
use crate::run::away::Connect;
use crate::run::cache::Cache;
use crate::run::container::image::Images;
use crate::run::process::Processes;
use crate::state::{Access, State};
use crate::text::mask::Mask;
use crate::text::problem::{Context, Problem, Result};

/// Tells a recipe which project's build it is part of.
pub const PROJECT_VARIABLE: &str = "DATAMAKE_PROJECT";

/// Posts JSON to a URL within some time, and gives the status of the answer.
pub type Poster = fn(&str, &[u8], Duration) -> Result<u16>;

/// Gives the shared cache at a path or URL.
pub type OpenCache = fn(&str) -> Result<Arc<dyn Cache>>;

/// What plugs into the core from outside it.
#[derive(Clone, Default)]
pub struct Edges {
    pub executor: Option<Connect>,
    /// Each plan gets its own, which remembers the versions that it has seen.
    pub remote: Option<fn() -> Arc<dyn Remote>>,
    pub cache: Option<OpenCache>,
    pub poster: Option<Poster>,
}

impl Edges {
    pub(crate) fn executor(&self) -> Result<Connect> {
        self.executor.ok_or_else(|| Problem::new("this program cannot reach a cluster"))
    }
}

pub struct Project {
    pub rules: Rules,
    pub state: Arc<State>,
    pub edges: Edges,
    /// The state's generation before anything else was read from it.
    pub(crate) generation: u64,
    /// For a seal. A link among them may lead elsewhere by the time that the build ends.
    pub(crate) settings: Option<SettingMarks>,
    /// When the Datafile was loaded, in nanoseconds, and its params files as they were then.
    pub(super) opened: i64,
    pub(super) params_files: Vec<(String, Option<Digest>)>,
    pub(crate) images: Images,
    pub(super) locked_roles: OnceLock<LockedRoles>,
    mask: OnceLock<Mask>,
    processes: OnceLock<Arc<Processes>>,
}

impl Project {
    pub fn open(request: &Request, access: Access, edges: &Edges) -> Result<Self> {
        let file = datafile::load(&request.file, &request.settings)?;
        Self::with(file, State::open(access)?, edges, None)
    }

    pub(crate) fn with(
        file: Datafile,
        state: State,
        edges: &Edges,
        witness: Option<Arc<Witness>>,
    ) -> Result<Self> {
        let settings = witness.as_ref().and_then(|witness| seal::mark_settings(&file, witness));
        let hashed =
            |name: &String| (name.clone(), std::fs::read(name).ok().map(|text| Digest::of(&text)));
        let (opened, params_files) = (stamp::now(), file.params_files.iter().map(hashed).collect());
        let root = std::env::current_dir().context(|| "cannot find the project's folder")?;
        let root = root
            .into_os_string()
            .into_string()
            .map_err(|_| Problem::new("the project's path is not UTF-8"))?;
        let (generation, state) = (state.generation()?, Arc::new(state));
        let rules = Rules::new(
            file,
            Arc::new(Disk::new(state.clone(), edges.remote.map(|open| open())).watched_by(witness)),
            root,
        )?;
        Ok(Self {
            rules,
            state,
            edges: edges.clone(),
            generation,
            settings,
            opened,
            params_files,
            images: Images::default(),
            locked_roles: OnceLock::new(),
            mask: OnceLock::new(),
            processes: OnceLock::new(),
        })
    }

    /// A graph with no goals yet.
    pub fn graph(&self) -> Result<Graph<'_>> {
        Graph::new(&self.rules, &*self.state, self)
    }

    pub fn is_secret(&self, name: &str) -> bool {
        self.rules.file.is_secret(name)
    }

    /// The names of the secrets that are set.
    pub fn secrets(&self) -> Vec<String> {
        self.rules.file.set_secrets()
    }

    /// Hides the secrets' values.
    pub fn mask(&self) -> &Mask {
        self.mask.get_or_init(|| self.rules.file.mask())
    }

    pub fn masked(&self, text: &str) -> String {
        self.mask().text(text).into_owned()
    }

    /// Starts recipes and probes. From the first call on, signals reach them too.
    pub fn processes(&self) -> &Arc<Processes> {
        self.processes.get_or_init(|| {
            let processes = Arc::new(Processes::new(self.mask().clone()));
            signals::govern(processes.clone());
            processes
        })
    }

    /// Closes the state, and leaves the memory to the exit, which frees it faster.
    pub fn close(self) {
        self.state.close();
        std::mem::forget(self);
    }

    /// Stores the digests that this process has taken.
    pub fn remember(&self) -> Result<()> {
        self.rules.disk.settle();
        self.state.remember(&self.rules.disk.take_learned())
    }
}
