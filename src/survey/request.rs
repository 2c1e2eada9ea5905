//! What a build is asked to do. A run stores it, so that `retry` can ask for the same again.

use serde::{Deserialize, Serialize};

use crate::datafile::model::Settings;
use crate::text::path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The Datafile's name in the project.
    pub file: String,
    pub settings: Settings,
    /// The goals as typed, and the folder of the project in which they were typed.
    pub goals: Vec<String>,
    pub folder: String,
    pub force: Force,
    /// For a retry: the first run of the chain, and when it began. What has been made since is
    /// reused, and `refresh` judges ages as of then.
    pub resumes: Option<(i64, i64)>,
    /// Nothing is restored, from the store or the shared cache.
    pub no_cache: bool,
    /// The shared cache, in place of the environment's and the Datafile's.
    pub cache: Option<String>,
    pub cache_read_only: bool,
    /// The goals are asked about, not asked for: a deleted `temp` one still counts as present.
    #[serde(skip)]
    pub asks_about: bool,
}

impl Request {
    /// Such a build is recorded even if it has nothing to do, and its process may go on to the
    /// next session time.
    pub fn is_scheduled(&self) -> bool {
        self.settings.schedule.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Force {
    pub goals: bool,
    pub from: Vec<String>,
    pub all: bool,
    /// A job that has run in this run or a later one is not forced again.
    pub since: Option<i64>,
    /// The `--from` goals that retries have added, each with a `since` of its own.
    pub added: Vec<(String, i64)>,
}

/// How a build goes about it. None of this changes what is made.
#[derive(Clone, Debug, Default)]
pub struct Manner {
    pub jobs: Option<u32>,
    pub memory: Option<u64>,
    pub gpus: Option<u32>,
    /// Jobs go to the cluster, and `jobs` counts those that are there.
    pub cluster: bool,
    pub fail_fast: bool,
    pub no_wait: bool,
    pub verbose: bool,
    /// Who asked for it.
    pub who: String,
}

impl Request {
    /// A path that was typed in the user's folder, as seen from the project's.
    pub fn typed_path(&self, typed: &str) -> String {
        if typed.starts_with('/') { typed.into() } else { path::join(&self.folder, typed) }
    }
}
