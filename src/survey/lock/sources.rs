//! Fetches from the shared cache the locked sources that this checkout has never had.

use std::collections::BTreeSet;
use std::{fs, io};

use super::{Lock, Source};
use crate::files::disk::Memory;
use crate::files::stamp::Stamp;
use crate::files::{layout, moves, pool};
use crate::run::cache::{self, Cache, Kind};
use crate::state::State;
use crate::survey::event::{Event, Observer};
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::problem::{Context, Problem, Result};
use crate::text::words::and_more;
use crate::text::{path, units};

const AT_ONCE: usize = 16;
/// In the state: the locked sources that have been here, one a line.
const HAD: &str = "sources had";
/// In the state: the stamp of a lock file whose sources have all been here.
const SETTLED: &str = "lock settled";

/// A source that was here and is gone has been deleted on purpose.
pub(super) struct Had<'a> {
    state: &'a State,
    paths: BTreeSet<String>,
}

impl<'a> Had<'a> {
    pub fn load(state: &'a State) -> Result<Self> {
        Ok(Self {
            state,
            paths: state.setting(HAD)?.unwrap_or_default().lines().map(String::from).collect(),
        })
    }

    /// Whether it is here or has been, which is then remembered.
    pub fn check(&mut self, file: &str) -> bool {
        let has = self.paths.contains(file)
            || moves::exists(file)
            || self.state.recall(file, &Stamp::default()).is_some();
        if has {
            self.paths.insert(file.into());
        }
        has
    }

    pub fn save(self) -> Result<()> {
        self.state.set(HAD, &Vec::from_iter(self.paths).join("\n"))?;
        self.state.commit()
    }
}

/// The lock file's stamp, if there is a cache and it may have sources for this checkout.
pub(crate) fn unsettled(project: &Project, request: &Request) -> Result<Option<String>> {
    let look = |_| project.rules.disk.status(super::name(request).as_ref(), true).ok().flatten();
    let Some(status) = project.cache_place(request).and_then(look) else { return Ok(None) };
    let stamp = Some(format!("{:?}", status.stamp));
    Ok(if project.state.setting(SETTLED)? == stamp { None } else { stamp })
}

/// For a command that only reads, and so judges without them: the sources that a build would fetch.
pub(crate) fn awaited(project: &Project, request: &Request) -> Result<Option<String>> {
    if request.no_cache || unsettled(project, request)?.is_none() {
        return Ok(None);
    }
    // A damaged lock file is reported by whatever needs it.
    let locked = Lock::read(&super::name(request)).ok().flatten().unwrap_or_default();
    let (mut wanted, mut had) = (locked.sources, Had::load(&project.state)?);
    wanted.retain(|source| !had.check(&source.path));
    Ok(wanted.first().map(|first| {
        format!(
            "locked sources that are not here yet: {}, such as {}; a build fetches them from the shared cache",
            wanted.len(),
            first.path
        )
    }))
}

/// This comes before planning, since globs must see the files.
pub(crate) fn fetch(
    project: &Project,
    request: &Request,
    observer: &mut dyn Observer,
) -> Result<()> {
    let Some(stamp) = unsettled(project, request)? else { return Ok(()) };
    let Some(cache) = project.cache(request)?.filter(|_| !request.no_cache) else { return Ok(()) };
    let (name, state) = (super::name(request), &*project.state);
    let (mut wanted, mut had) = (Lock::read(&name)?.unwrap_or_default().sources, Had::load(state)?);
    wanted.retain(|source| !had.check(&source.path));
    wanted.dedup_by(|a, b| a.path == b.path && a.blob == b.blob);
    let mut say = |text| observer.see(&Event::Notice { text });
    if let Some([twice, _]) = wanted.array_windows().find(|[a, b]| a.path == b.path) {
        return Err(Problem::new(format!("{name} has two versions of {}", twice.path))
            .advise("delete the line of the one that is not wanted"));
    }
    if !wanted.is_empty() {
        let size = units::show_size(
            wanted.iter().fold(0, |sum, source| source.blob.size.saturating_add(sum)),
        );
        say(format!("fetching locked sources from the shared cache: {}, {size}", wanted.len()));
    }
    let fetched = pool::try_waiting(&wanted, AT_ONCE, |source| {
        fetch_one(&*cache, source).context(|| format!("cannot write {}", source.path))
    });
    wanted.retain(|source| !had.check(&source.path));
    if wanted.is_empty() {
        state.set(SETTLED, &stamp)?;
    }
    had.save().and(fetched)?;
    let Some(first) = wanted.first() else { return Ok(()) };
    // Going on would let a glob pass for complete.
    if let Some(trouble) = cache.trouble() {
        return Err(trouble.advise(format!(
            "it is needed for the locked source {}; `--no-cache` builds without",
            first.path
        )));
    }
    cache.take_notices().into_iter().for_each(&mut say);
    let others = and_more(wanted.len() - 1);
    Err(Problem::new(format!("the shared cache lacks the locked source {}{others}", first.path))
        .advise(format!(
            "run `datamake store push --sources` in a checkout that has it, or copy it if it holds a secret; \
             if it is gone for good, delete its line from {name}; `--no-cache` builds without it"
        )))
}

fn fetch_one(cache: &dyn Cache, source: &Source) -> io::Result<()> {
    let name = format!("{}-{}-{}", layout::HOME, layout::tag(&source.path), std::process::id());
    // In the state's folder a kill leaves no litter among the user's files.
    let (part, near) =
        (path::join(layout::REMOTE, &name), path::join(path::split(&source.path).0, &name));
    let place = || {
        fs::create_dir_all(layout::REMOTE)?;
        moves::remove(&part)?;
        if cache.download(source.blob, Kind::Source, &mut cache::create(&part, source.blob)?) {
            moves::relocate(&part, &near)?;
            if !moves::exists(&source.path) {
                fs::rename(&near, &source.path)?;
            }
        }
        io::Result::Ok(())
    };
    place().and(moves::remove(&part)).and(moves::remove(&near))
}
