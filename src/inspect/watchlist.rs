//! All that a build would read and no job makes, and the folders in which that can change.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use walkdir::WalkDir;

use crate::files::digest::Digest;
use crate::files::disk::Role;
use crate::files::{layout, pool};
use crate::graph::node::{NodeId, Origin};
use crate::plan::fingerprint::Fingerprint;
use crate::state::Access;
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::Request;
use crate::text::path;
use crate::text::problem::Result;

#[derive(Default)]
pub struct Watchlist {
    /// Changes when a source does, and not when an output does.
    pub digest: Digest,
    pub folders: BTreeSet<PathBuf>,
    /// The goals cannot be planned, so it is not known where the mend will be made.
    pub broken: bool,
}

#[derive(Default)]
struct Found {
    sources: Vec<(String, Digest)>,
    folders: HashSet<String>,
}

impl Watchlist {
    /// `also` has files that the request was read from, and `reports` those that every build
    /// writes anew. Nothing is run or changed.
    pub fn of(request: &Request, also: &[String], reports: &[String], edges: &Edges) -> Self {
        let mut found = Found::default();
        for file in also.iter().chain([&request.file]) {
            found.add_text(file);
        }
        let fault = found.add_project(request, edges).err();
        for report in reports {
            let real = fs::canonicalize(report).ok();
            found.sources.retain(|(file, _)| {
                path::split(file).1 != path::split(report).1 || fs::canonicalize(file).ok() != real
            });
        }
        found.sources.extend(fault.iter().map(|problem| (problem.with_place(), Digest::NONE)));
        found.sources.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        found.sources.dedup();
        let files = found.sources.iter().map(|(file, _)| file).filter(|file| !path::is_url(file));
        let linked = files.clone().filter(|file| Path::new(file).is_symlink());
        let behind_links =
            linked.filter_map(|link| Some(fs::canonicalize(link).ok()?.parent()?.to_owned()));
        let parents: HashSet<&str> = files.map(|file| path::split(file).0).collect();
        // A folder that is not there will appear in one that is.
        let nearest = |folder: &str| {
            let mut above = [folder]
                .into_iter()
                .chain(path::ancestors(folder))
                .filter(|above| Path::new(above).is_dir());
            fs::canonicalize(above.next().unwrap_or(".")).ok()
        };
        let folders = parents.into_iter().chain(found.folders.iter().map(String::as_str));
        Self {
            digest: Fingerprint::of_files(
                found.sources.iter().map(|(file, digest)| (&**file, *digest)),
            ),
            folders: folders.filter_map(nearest).chain(behind_links).collect(),
            broken: fault.is_some(),
        }
    }
}

impl Found {
    fn add_text(&mut self, file: &str) {
        self.sources
            .push((file.into(), fs::read(file).map_or(Digest::NONE, |text| Digest::of(&text))));
    }

    fn add_project(&mut self, request: &Request, edges: &Edges) -> Result<()> {
        let project = Project::open(request, Access::Read, edges)?;
        let file = &project.rules.file;
        for file in file.files.iter().chain(&file.params_files) {
            self.add_text(file);
        }
        self.folders.extend(file.searches.iter().flat_map(|search| &search.folders).cloned());
        let mut planner = Planner::without_goals(&project, request)?;
        // Late lists are taken as the last build left them. Before one, some cannot be read.
        planner.graph.open_all_gates();
        if planner.want_goals().is_err() {
            planner = Planner::new(&project, request)?;
        }
        let graph = &planner.graph;
        let read = planner
            .admitted
            .iter()
            .flat_map(|node| graph.edges(*node))
            .filter_map(|edge| edge.link.file());
        let read: HashSet<_> = read.chain(graph.tables.iter().copied()).collect();
        for file in read {
            let name = graph.paths.get(file);
            match graph.known_origin(file) {
                Origin::Source => self.sources.push((name.into(), planner.sight(file)?.digest)),
                Origin::SourceFolder => self.add_folder(&planner, name)?,
                _ => {}
            }
        }
        self.folders.extend(
            graph.searched_folders().filter(|folder| !path::is_url(folder)).map(String::from),
        );
        let jobs: Vec<NodeId> =
            planner.admitted.iter().copied().filter(|node| graph.is_job(*node)).collect();
        // A job whose inputs have not been made has no implied ones yet.
        let implied = pool::map(&jobs, |job| {
            Some(planner.implied(*job, &*graph.scope(*job).variant().ok()?).ok()?.into_owned())
        });
        let mut seen = HashSet::default();
        for implied in
            implied.iter().flatten().filter(|implied| seen.insert(std::sync::Arc::as_ptr(implied)))
        {
            let is_source =
                |file: &str| !file.starts_with('$') && graph.known_maker(file).is_none();
            self.sources
                .extend(implied.digests.iter().filter(|(file, _)| is_source(file)).cloned());
            self.folders.extend(implied.absent.iter().map(|file| path::split(file).0.to_owned()));
        }
        Ok(())
    }

    /// The files of a folder input, without those that jobs write into it.
    fn add_folder(&mut self, planner: &Planner, folder: &str) -> Result<()> {
        let is_source = |entry: &walkdir::DirEntry| {
            let file = entry.path().to_str().map(path::normalize);
            file.is_some_and(|file| {
                !layout::is_reserved(&file) && planner.graph.known_maker(&file).is_none()
            })
        };
        for entry in
            WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_source).flatten()
        {
            let name = path::normalize(&entry.path().to_string_lossy()).into_owned();
            if entry.file_type().is_dir() {
                self.folders.insert(name);
            } else if let Some(seen) = planner.project.rules.disk.look(&name, Role::Input)? {
                self.sources.push((name, seen.digest));
            }
        }
        Ok(())
    }
}
