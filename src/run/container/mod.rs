//! Container engines: which one is used, what an image is, and what a container may see.

pub mod image;
pub mod mounts;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use self::mounts::Mount;
use crate::text::mask::printable;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

const CHOICE: &str = "DATAMAKE_CONTAINER";

/// Where a launch runs, if not on the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Container {
    pub engine: Engine,
    /// As the Datafile names it.
    pub name: String,
    /// What the engine is given: an id, a pinned name or a file.
    pub image: String,
    pub mounts: Vec<Mount>,
    /// The inherited variables that the recipe gets, beyond the locale and datamake's own.
    pub variables: Vec<String>,
    pub gpus: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Engine {
    pub kind: Kind,
    pub program: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Docker,
    Podman,
    Apptainer,
}

impl Engine {
    /// The engine for an image, which only Apptainer can run if it is a file.
    fn choose(is_file: bool) -> Result<Self> {
        let chosen = env::var(CHOICE).ok().filter(|name| !name.is_empty());
        // Clusters often have a Podman that their nodes cannot use.
        let usual: &[&str] = if is_file {
            &["apptainer", "singularity"]
        } else if installed("sbatch").is_some() {
            &["apptainer", "singularity", "podman", "docker"]
        } else {
            &["docker", "podman", "apptainer", "singularity"]
        };
        let program = match &chosen {
            Some(name) => name.as_str(),
            None => usual.iter().find(|name| installed(name).is_some()).ok_or_else(|| {
                Problem::new(format!("no container engine is on the PATH: {}", usual.join(", ")))
                    .advise(format!("install one, or give its path in {CHOICE}"))
            })?,
        };
        let kind = match path::split(program).1 {
            "docker" => Kind::Docker,
            "podman" => Kind::Podman,
            "apptainer" | "singularity" => Kind::Apptainer,
            _ => {
                return Err(Problem::new(format!("{CHOICE} is `{program}`, which is no engine"))
                    .advise("it can be docker, podman or apptainer, or the path of one"));
            }
        };
        if is_file && kind != Kind::Apptainer {
            return Err(Problem::new(format!("{program} cannot run an image that is a file"))
                .advise(format!("set {CHOICE} to apptainer")));
        }
        let absent = || Problem::new(format!("{CHOICE} names {program}, which is not installed"));
        let file = installed(program).ok_or_else(absent)?;
        // Some systems have a `docker` that is a link to Podman.
        let is_podman = fs::canonicalize(file).is_ok_and(|file| file.ends_with("podman"));
        Ok(Self { kind: if is_podman { Kind::Podman } else { kind }, program: program.into() })
    }

    /// What the engine prints for these words.
    pub(super) fn ask(&self, words: &[&str]) -> Result<String> {
        let output = Command::new(&self.program).args(words).stdin(Stdio::null()).output();
        let output = output.context(|| format!("cannot start {}", self.program))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it failed");
        Err(Problem::new(format!("{} says: {}", self.program, printable(last.trim()))))
    }
}

fn installed(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(|file| file.is_file());
    }
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|file| file.is_file())
}
