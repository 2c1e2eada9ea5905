//! Writes the lock file from the results that are fresh.

use std::collections::BTreeSet;
use std::fs;

use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use super::sources::Had;
use super::{Digests, Lock, Source, Target, is_lockable};
use crate::files::{folder, layout, pool};
use crate::graph::leftover::{History, LockedAs, Roles};
use crate::graph::node::{NodeId, Origin};
use crate::run::entry::Blob;
use crate::survey::board::Phase;
use crate::survey::judge::Refresh;
use crate::survey::planner::Planner;
use crate::text::path;
use crate::text::problem::{Context, Result};

#[derive(Serialize)]
pub struct Locked {
    pub file: String,
    pub changed: bool,
    pub sources: usize,
    pub targets: usize,
    /// Jobs that are left out because they are not fresh.
    pub stale: Vec<String>,
}

impl Planner<'_> {
    /// No build may be running. With goals named, all else in the file stays as it is.
    pub fn write_lock(&mut self) -> Result<Locked> {
        let file = super::name(self.request);
        let old = Lock::read_leniently(&file)?.map(|(old, _)| old).unwrap_or_default();
        let (mut kept_sources, mut kept_targets) = (old.sources.clone(), old.targets.clone());
        self.vouching.lock = Ok(Some(old)).into();
        self.survey()?;
        self.announce_vouched()?;
        let ((fresh, stale), mut lock, mut named) =
            (self.targets(), Lock::default(), BTreeSet::new());
        for job in fresh {
            lock.targets.extend(self.locked(job, &mut named)?);
        }
        if !stale.is_empty() {
            // What lies behind a stale job is not known, so no source is dropped that is still there.
            named.extend(kept_sources.iter().map(|source| source.path.clone()));
        }
        lock.sources = self.sources(named)?;
        lock.sort();
        let (is_partial, mut had) =
            (!self.request.goals.is_empty(), Had::load(&self.project.state)?);
        for source in &lock.sources {
            had.check(&source.path);
        }
        kept_sources.retain(|old| {
            // One that is still to be fetched is not gone.
            (is_partial || !had.check(&old.path))
                && lock.sources.binary_search_by(|new| new.path.cmp(&old.path)).is_err()
        });
        kept_targets.retain(|old| is_partial && lock.results_of(&old.job).next().is_none());
        lock.sources.extend(kept_sources);
        lock.targets.extend(kept_targets);
        lock.sort();
        let doing = || format!("cannot write {file}");
        let text = lock.text().context(doing)?;
        let changed = fs::read(&file).map_or(true, |old| old != text.as_bytes());
        if changed {
            let part = format!("{}-lock", layout::HOME);
            let written = fs::write(&part, text).and_then(|()| fs::rename(&part, &file));
            written.inspect_err(|_| drop(fs::remove_file(&part))).context(doing)?;
        }
        had.save()?;
        self.project.remember()?;
        Ok(Locked {
            file,
            changed,
            sources: lock.sources.len(),
            targets: lock.targets.len(),
            stale,
        })
    }

    /// A fresh job's record. The files that its recipe names are added to `named`.
    fn locked(&self, job: NodeId, named: &mut BTreeSet<String>) -> Result<Option<Target>> {
        let Some((key, made)) = self.portable_result(job)? else { return Ok(None) };
        named.extend(
            made.implied.into_iter().map(|(file, _)| file).filter(|file| !file.starts_with('$')),
        );
        let digests = |side| {
            let outputs = made.outputs.iter().filter(|output| output.side == side);
            outputs.map(|output| (output.path.clone(), output.digest)).collect()
        };
        let mut outputs: Digests = digests(false);
        outputs.extend(self.updated(job)?);
        let ages = matches!(self.refresh(self.graph.scope(job))?, Refresh::After(_));
        Ok(Some(Target {
            job: self.graph.key(job).into(),
            key,
            outputs,
            beside: digests(true),
            members: made.members.into_iter().collect(),
            own: self.own_files(job)?,
            made: jiff::Timestamp::from_millisecond(made.made_at).ok().filter(|_| ages),
            adopted: made.adopted,
        }))
    }

    /// The project's files that no job makes, of these and of all that the plan reads.
    fn sources(&self, mut files: BTreeSet<String>) -> Result<Vec<Source>> {
        let graph = &self.graph;
        let edges =
            self.board.all(|phase| phase != Phase::Unwanted).flat_map(|node| graph.edges(node));
        let read: BTreeSet<_> =
            edges.filter_map(|edge| edge.link.file()).chain(graph.tables.iter().copied()).collect();
        for file in read {
            let name = graph.paths.get(file);
            match graph.known_origin(file) {
                Origin::Source => _ = files.insert(name.into()),
                Origin::SourceFolder if path::is_inside(name) => {
                    let counts = |entry: &DirEntry| {
                        entry.depth() == 0 || entry.file_name().to_str().is_some_and(folder::counts)
                    };
                    let members = WalkDir::new(name)
                        .follow_links(true)
                        .into_iter()
                        .filter_entry(counts)
                        .flatten();
                    let members = members.filter(|member| member.file_type().is_file());
                    files.extend(members.filter_map(|member| {
                        Some(path::normalize(member.path().to_str()?).into_owned())
                    }));
                }
                _ => {}
            }
        }
        let own_name = super::name(self.request);
        let mut unmade = Vec::new();
        let adopted_here = self.project.state.adopted_sources()?;
        // Such a file is for one machine, and holds its secrets.
        files.retain(|file| path::split(file).1 != ".env");
        files.retain(|file| {
            is_lockable(file) && *file != own_name && graph.known_maker(file).is_none()
        });
        for file in files {
            let is_placed = self.project.state.placed(&file)?.is_some();
            let adopted = adopted_here.contains(&file) && !is_placed
                || matches!(self.project.locked_as(&file), Some(LockedAs::Adopted));
            if adopted || !is_placed {
                unmade.push((file, adopted));
            }
        }
        let blobs = pool::map(&unmade, |(file, _)| Blob::at(&self.project.rules.disk, file));
        let source =
            |((path, adopted), blob): (_, Option<_>)| Some(Source { path, blob: blob?, adopted });
        Ok(unmade.into_iter().zip(blobs).filter_map(source).collect())
    }
}
