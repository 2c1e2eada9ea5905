//! The digests of images, and getting an image when a job needs it.
//!
//! | Named as | Its digest |
//! |---|---|
//! | `name@sha256:…` | Is in the name, so no engine is asked and it is the same everywhere. |
//! | `file.sif` | Is that of the file. |
//! | `name:tag` | Is the engine's id of it; with Apptainer, that of the file it was pulled to. |
//!
//! Where a tag's image is absent, the digest with which a job last ran stands in. That is enough
//! to find results fresh, and never enough to run a job.

use std::fs;
use std::sync::Mutex;

use foldhash::HashMap;

use super::{Engine, Kind};
use crate::files::disk::{Disk, Role};
use crate::files::pool::lock;
use crate::files::{layout, moves};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

/// Stands for a digest that nothing here knows.
pub const UNKNOWN: &str = "(not here)";

/// An image that is here.
#[derive(Clone)]
pub struct Image {
    pub engine: Engine,
    pub reference: String,
    pub digest: String,
}

/// What is known of each image. An engine is asked once about each.
#[derive(Default)]
pub struct Images(Mutex<HashMap<String, Known>>);

struct Known {
    here: Result<Option<Image>, String>,
    /// The digest with which a job last ran.
    last: Option<String>,
}

pub fn is_file(name: &str) -> bool {
    name.starts_with(['/', '.']) || name.ends_with(".sif") && !name.contains("://")
}

fn pin(name: &str) -> Option<&str> {
    name.rsplit_once('@').map(|(_, digest)| digest).filter(|digest| digest.starts_with("sha256:"))
}

fn file_digest(disk: &Disk, file: &str) -> Result<Option<String>> {
    Ok(disk.look(&path::normalize(file), Role::Input)?.map(|seen| seen.digest.hex()))
}

impl Images {
    /// The digest by which jobs are judged. It pulls nothing and writes nothing.
    pub fn digest(&self, name: &str, disk: &Disk) -> Result<String> {
        let digest = match pin(name) {
            _ if is_file(name) => file_digest(disk, name)?,
            Some(digest) => Some(digest.to_owned()),
            None => self.with(name, disk, |known| match &known.here {
                Ok(Some(image)) => Some(image.digest.clone()),
                _ => known.last.clone(),
            }),
        };
        Ok(digest.unwrap_or_else(|| UNKNOWN.into()))
    }

    /// The image, or none if it has to be pulled first.
    pub fn here(&self, name: &str, disk: &Disk) -> Result<Option<Image>> {
        if !is_file(name) {
            return self.with(name, disk, |known| known.here.clone()).map_err(Problem::new);
        }
        let missing = || {
            Problem::new(format!("the image {name} does not exist"))
                .advise("if a target makes it, name it as an `input` too")
        };
        let digest = file_digest(disk, name)?.ok_or_else(missing)?;
        let engine = Engine::choose(true)?;
        let reference = if name.starts_with('/') { name.into() } else { format!("./{name}") };
        Ok(Some(Image { engine, reference, digest }))
    }

    /// Takes in what [`fetch`] gave. If it failed, [`Self::here`] says why from then on.
    pub fn receive(&self, name: &str, pulled: Result<Image>, disk: &Disk) {
        let failed =
            |problem: Problem| format!("cannot pull the image {name}: {}", problem.with_advice());
        self.with(name, disk, |known| known.here = pulled.map(Some).map_err(failed));
    }

    /// Notes the digest with which a job is about to run.
    pub fn remember(&self, name: &str, digest: &str, disk: &Disk) -> Result<()> {
        if is_file(name) || pin(name).is_some() {
            return Ok(());
        }
        self.with(name, disk, |known| match known.last.replace(digest.into()) {
            Some(last) if last == digest => Ok(()),
            _ => moves::with_folders(layout::image(name, "digest"), |file| fs::write(file, digest))
                .context(|| format!("cannot note the digest of {name}")),
        })
    }

    fn with<T>(&self, name: &str, disk: &Disk, act: impl FnOnce(&mut Known) -> T) -> T {
        act(lock(&self.0).entry(name.into()).or_insert_with(|| Known {
            here: find(name, disk).map_err(|problem| problem.with_advice()),
            last: fs::read_to_string(layout::image(name, "digest")).ok(),
        }))
    }
}

/// The name as Docker and Podman take it.
fn plain(name: &str) -> &str {
    name.strip_prefix("docker://").unwrap_or(name)
}

fn find(name: &str, disk: &Disk) -> Result<Option<Image>> {
    if name.starts_with('-') || name.is_empty() {
        return Err(Problem::new(format!("`{name}` is not the name of an image")));
    }
    let engine = Engine::choose(false)?;
    let (reference, digest) = if engine.kind == Kind::Apptainer {
        let file = layout::image(name, "sif");
        let digest = match pin(name) {
            Some(digest) => moves::exists(&file).then(|| digest.to_owned()),
            None => file_digest(disk, &file)?,
        };
        (file, digest)
    } else {
        let Ok(id) = engine.ask(&["image", "inspect", "--format={{.Id}}", plain(name)]) else {
            return Ok(None);
        };
        let id = format!("sha256:{}", id.trim_start_matches("sha256:"));
        // A tag may move while the build runs. A pinned name cannot, and a node can pull it.
        match pin(name) {
            Some(digest) => (plain(name).to_owned(), Some(digest.to_owned())),
            None => (id.clone(), Some(id)),
        }
    };
    Ok(digest.map(|digest| Image { engine, reference, digest }))
}

/// Pulls an image, on any thread.
pub fn fetch(name: &str, disk: &Disk) -> Result<Image> {
    pull(name)?;
    find(name, disk)?.ok_or_else(|| Problem::new("the engine does not have it afterwards"))
}

fn pull(name: &str) -> Result<()> {
    let engine = Engine::choose(false)?;
    if engine.kind != Kind::Apptainer {
        return engine.ask(&["pull", "--quiet", plain(name)]).map(drop);
    }
    let source = if name.contains("://") { name.to_owned() } else { format!("docker://{name}") };
    let part = layout::image(name, &format!("{}.part", std::process::id()));
    let doing = || format!("cannot write {part}");
    fs::create_dir_all(path::split(&part).0).context(doing)?;
    let pulled = engine.ask(&["--silent", "pull", "--force", &part, &source]);
    let kept = pulled.and_then(|_| fs::rename(&part, layout::image(name, "sif")).context(doing));
    kept.inspect_err(|_| drop(moves::remove(&part)))
}
