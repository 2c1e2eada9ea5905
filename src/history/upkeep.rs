//! Measures, checks and trims the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::datafile::rule::Keep;
use crate::files::digest::Digest;
use crate::files::disk::{Disk, Forgetful, Role};
use crate::files::{layout, moves, pool};
use crate::state::State;
use crate::state::live::Gate;
use crate::state::store::{Trimmed, Version};
use crate::survey::project::Project;
use crate::text::problem::Result;

const LARGEST: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Info {
    pub versions: Amount,
    /// The part of `versions` that is kept for ever, and does not count towards `max_bytes`.
    pub forever: Amount,
    /// None stands for ever.
    pub keep_seconds: Option<f64>,
    pub max_bytes: u64,
    pub runs: usize,
    pub logs: Amount,
    /// What failed jobs had written.
    pub partial: Amount,
    pub rescued: Amount,
    pub manifest_bytes: u64,
    /// The outputs whose versions take the most room.
    pub largest: Vec<Share>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Amount {
    pub count: usize,
    pub bytes: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Share {
    pub path: String,
    #[serde(flatten)]
    pub amount: Amount,
}

impl Amount {
    fn of(sizes: impl IntoIterator<Item = u64>) -> Self {
        sizes.into_iter().fold(Self::default(), |sum, size| Self {
            count: sum.count + 1,
            bytes: sum.bytes + size,
        })
    }

    fn on_disk(path: &str) -> Self {
        Self::of(moves::sizes(path))
    }
}

pub fn info(project: &Project) -> Result<Info> {
    let (file, versions) = (&project.rules.file, project.state.versions()?);
    let mut by_path: BTreeMap<&str, Vec<u64>> = BTreeMap::new();
    for version in &versions {
        by_path.entry(&version.path).or_default().push(version.size);
    }
    let share = |(path, sizes): (&str, _)| Share { path: path.into(), amount: Amount::of(sizes) };
    let mut largest: Vec<_> = by_path.into_iter().map(share).collect();
    largest.sort_by_key(|share| std::cmp::Reverse(share.amount.bytes));
    largest.truncate(LARGEST);
    let forever = versions.iter().filter(|kept| kept.keep.unwrap_or(file.keep) == Keep::Forever);
    Ok(Info {
        versions: Amount::of(versions.iter().map(|version| version.size)),
        forever: Amount::of(forever.map(|version| version.size)),
        keep_seconds: match file.keep {
            Keep::For(time) => Some(time.as_secs_f64()),
            Keep::Forever => None,
        },
        max_bytes: file.keep_max,
        runs: project.state.count_runs()?,
        logs: Amount::on_disk(layout::LOGS),
        partial: Amount::on_disk(layout::FAILED),
        rescued: Amount::on_disk(layout::RESCUED),
        manifest_bytes: Amount::on_disk(layout::STATE).bytes,
        largest,
    })
}

/// Trims to `keep`, and removes what the index does not know.
pub fn collect(project: &Project, _alone: &Gate) -> Result<Trimmed> {
    let (state, file) = (&project.state, &project.rules.file);
    let trimmed = state.trim(file, true)?;
    state.sweep().map(|()| trimmed)
}

/// The digest of what is at a path now, whatever its stamp says.
pub(super) fn rehash(path: &str) -> Result<Option<Digest>> {
    Ok(Disk::new(Arc::new(Forgetful), None).look(path, Role::Output)?.map(|seen| seen.digest))
}

#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    pub checked: Amount,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    /// The output, or the manifest.
    pub path: String,
    pub location: String,
    pub cause: String,
}

fn fault(version: &Version) -> Option<Fault> {
    let cause = match rehash(&version.location) {
        Ok(Some(digest)) if digest == version.digest => return None,
        Ok(Some(_)) => "its content has changed".into(),
        Ok(None) => "it is missing".into(),
        Err(problem) => problem.to_string(),
    };
    Some(Fault { path: version.path.clone(), location: version.location.clone(), cause })
}

/// Rehashes every kept version, holding up no build. One that looks wrong may only have been
/// restored meanwhile, so it is looked at again `alone`, and with `prune` it is then removed.
pub fn verify(
    state: &State,
    prune: bool,
    alone: impl FnOnce() -> Result<Gate>,
) -> Result<Verification> {
    let of_manifest =
        |cause| Fault { path: layout::STATE.into(), location: layout::STATE.into(), cause };
    let mut faults: Vec<_> = state.check()?.into_iter().map(of_manifest).collect();
    let versions = state.versions()?;
    let looked = versions.iter().zip(pool::map_heavy(&versions, fault));
    let suspects: Vec<_> = looked.filter_map(|(version, fault)| fault.map(|_| version)).collect();
    let _gate = (!suspects.is_empty()).then(alone).transpose()?;
    for suspect in suspects {
        if let Some(version) = state.version(&suspect.path, suspect.digest)?
            && let Some(fault) = fault(&version)
        {
            faults.push(fault);
            prune.then(|| state.drop_version(&version)).transpose()?;
        }
    }
    state.commit()?;
    Ok(Verification { checked: Amount::of(versions.iter().map(|version| version.size)), faults })
}
