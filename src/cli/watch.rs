//! `datamake watch`

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::again::Again;
use super::options::Planning;
use super::{Exit, build, output, project};
use crate::build::turn;
use crate::files::digest::Digest;
use crate::files::layout;
use crate::inspect::watchlist::Watchlist;
use crate::survey::request::Request;
use crate::text::problem::{Context, Result};

/// Editors and checkouts change files in bursts. One is over after this long without an event.
const QUIET: Duration = Duration::from_millis(30);
const LONGEST_BURST: Duration = Duration::from_millis(400);
/// Network file systems and remote inputs send no events, so they are looked at this often.
const POLL: Duration = Duration::from_secs(10);
/// The same, while events are known not to be enough.
const EAGER_POLL: Duration = Duration::from_millis(400);

/// Events only say when to look. What is built again is decided by content.
struct Lookout<'a> {
    planning: &'a Planning,
    request: Request,
    reports: Vec<String>,
    watcher: RecommendedWatcher,
    events: Receiver<()>,
    watched: BTreeSet<PathBuf>,
    next_poll: Instant,
}

pub fn run(args: &build::Args) -> Result<Exit> {
    let (mut again, request) = (Again::new()?, args.planning.request(&args.goals)?);
    turn::refuse_nesting()?;
    again.words[0] = "build".into();
    again.catch_signals()?;
    let (mut lookout, mut built) = (Lookout::new(args, request)?, None);
    loop {
        // Taken before the build, so that an edit during it is not lost.
        let digest = Some(lookout.look());
        if std::mem::replace(&mut built, digest) != digest {
            if let stopped @ Exit::Signal(_) = again.wait(vec![again.start(&again.words)?]) {
                return Ok(stopped);
            }
            if !args.options.quiet {
                output::say("Watching for changes; Ctrl-C stops.");
            }
        } else if let Some(signal) = lookout.wait(&again) {
            return Ok(Exit::Signal(signal));
        }
    }
}

impl<'a> Lookout<'a> {
    fn new(args: &'a build::Args, request: Request) -> Result<Self> {
        let (ring, events) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let is_own = |file: &PathBuf| {
                file.file_name().is_some_and(|name| layout::is_own(&name.to_string_lossy()))
            };
            let is_idle = |event: notify::Event| {
                event.kind.is_access() || !event.paths.is_empty() && event.paths.iter().all(is_own)
            };
            if !event.is_ok_and(is_idle) {
                let _ = ring.try_send(());
            }
        });
        let watcher = watcher.context(|| "cannot watch for changes")?;
        Ok(Self {
            planning: &args.planning,
            reports: args.options.report_files(&request).into_iter().flatten().collect(),
            request,
            watcher,
            events,
            watched: BTreeSet::new(),
            next_poll: Instant::now(),
        })
    }

    /// The digest of the sources, taken while all their folders were being watched.
    fn look(&mut self) -> Digest {
        loop {
            let began = Instant::now();
            if let Ok(params) = self.planning.values(&self.request) {
                self.request.settings.params = params;
            }
            let also: Vec<_> =
                self.planning.params.iter().map(|file| self.request.typed_path(file)).collect();
            let Watchlist { digest, folders, broken } =
                Watchlist::of(&self.request, &also, &self.reports, &project::edges());
            for gone in self.watched.difference(&folders) {
                let _ = self.watcher.unwatch(gone);
            }
            // All of them, since a folder that was deleted and made again has lost its watch.
            let failed = folders
                .iter()
                .filter(|folder| self.watcher.watch(folder, RecursiveMode::NonRecursive).is_err());
            let pause = if failed.count() > 0 || broken { EAGER_POLL } else { POLL };
            self.next_poll = Instant::now() + pause.max(began.elapsed() * 20);
            let is_covered = folders.is_subset(&self.watched);
            self.watched = folders;
            if is_covered {
                return digest;
            }
        }
    }

    /// Returns when it is time to look again, or with the signal that has come.
    fn wait(&self, again: &Again) -> Option<i32> {
        loop {
            let rang = self.events.recv_timeout(Duration::from_millis(100)).is_ok();
            let began = Instant::now();
            while rang && began.elapsed() < LONGEST_BURST && self.events.recv_timeout(QUIET).is_ok()
            {
            }
            let signal = again.take_signal();
            if rang || signal.is_some() || began >= self.next_poll {
                return signal;
            }
        }
    }
}
