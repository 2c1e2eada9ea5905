//! Inputs and outputs that are URLs: their versions, and the local copies that recipes see.

mod copy;
mod objects;
mod web;

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use self::copy::Copy;
use self::objects::Objects;
use crate::files::digest::Digest;
use crate::files::listing::Kind;
use crate::files::pool::{self, lock};
use crate::files::remote::Remote;
use crate::run::signals;
use crate::survey::event::Direction;
use crate::survey::meter::Metered;
use crate::text::path;
use crate::text::problem::{Problem, Result};

/// An input may be waited for, so that it is absent is believed only briefly.
const ABSENT_FOR: Duration = Duration::from_secs(1);
/// How often a download begins if the file changes under it or the transfer breaks.
const TRIES: u32 = 3;
const AT_ONCE: usize = 16;

/// What a server says of a file.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    /// None if the server gives nothing to tell versions apart.
    validator: Option<Digest>,
    size: Option<u64>,
}

/// What one plan knows of a URL. It asks once, so that all its jobs see the same version.
#[derive(Default)]
struct Known {
    present: Option<(Version, Digest)>,
    absent_at: Option<Instant>,
    is_downloaded: bool,
}

#[derive(Default)]
struct Files {
    known: Mutex<HashMap<String, Arc<Mutex<Known>>>>,
    objects: Objects,
}

/// Remote files for one plan.
pub fn open() -> Arc<dyn Remote> {
    Arc::new(Files::default())
}

fn failed(doing: &str, url: &str, cause: &Problem) -> Problem {
    let problem = Problem::new(format!("cannot {doing} {}: {cause}", path::public(url)));
    cause.advice().into_iter().fold(problem, Problem::advise)
}

impl Version {
    fn digest(self) -> Option<Digest> {
        Some(Digest::of(&[&self.validator?.0[..], &self.size.unwrap_or(0).to_le_bytes()].concat()))
    }
}

impl Files {
    /// Jobs that want the same URL take turns, so that one transfer serves them all.
    fn with<T>(
        &self,
        doing: &str,
        url: &str,
        act: impl FnOnce(&mut Known) -> Result<T>,
    ) -> Result<T> {
        let known = lock(&self.known).entry(url.into()).or_default().clone();
        act(&mut lock(&known)).map_err(|cause| failed(doing, url, &cause))
    }

    fn ask(&self, url: &str) -> Result<Option<Version>> {
        if path::is_web(url) { web::look(url) } else { self.objects.look(url) }
    }

    fn learn(&self, url: &str, known: &mut Known) -> Result<Option<(Version, Digest)>> {
        if known.present.is_some() || known.absent_at.is_some_and(|at| at.elapsed() < ABSENT_FOR) {
            return Ok(known.present);
        }
        let Some(version) = self.ask(url)? else {
            known.absent_at = Some(Instant::now());
            return Ok(None);
        };
        // With no validator, the content that was once fetched stands for the version.
        match version.digest().or_else(|| Copy::of(url).digest(false)) {
            Some(digest) => known.present = Some((version, digest)),
            None => self.download(url, version, known).map(drop)?,
        }
        Ok(known.present)
    }

    fn download(&self, url: &str, mut expected: Version, known: &mut Known) -> Result<Digest> {
        let (copy, mut tries) = (Copy::of(url), 0);
        loop {
            tries += 1;
            let mut part = copy.begin()?;
            let mut to =
                Metered::new(&mut part.file, Direction::Download, path::public(url), expected.size);
            let got = if path::is_web(url) {
                web::download(url, &mut to)
            } else {
                self.objects.download(url, expected, &mut to)
            };
            drop(to);
            if got.is_err() && (tries == TRIES || signals::received().is_some()) {
                return got.map(|_| Digest::NONE);
            }
            // A plain web server sends a file even while it is rewritten.
            let now = match got {
                Ok(got) if !path::is_web(url) => got,
                _ => self.ask(url)?.ok_or_else(|| Problem::new("it has been deleted"))?,
            };
            // A page that is made for each request has a new validator each time.
            let is_steady = |got: &Version| {
                now == expected
                    || now.validator == got.validator
                    || tries == TRIES && got.size.is_none()
            };
            if got.as_ref().is_ok_and(is_steady) {
                let digest = copy.finish(part, now.digest())?;
                (known.present, known.is_downloaded) = (Some((now, digest)), true);
                return Ok(digest);
            }
            if tries == TRIES {
                return Err(Problem::new("it keeps changing during the transfer"));
            }
            expected = now;
        }
    }
}

impl Remote for Files {
    fn look(&self, url: &str) -> Result<Option<Digest>> {
        self.with("reach", url, |known| Ok(self.learn(url, known)?.map(|(_, digest)| digest)))
    }

    fn look_ahead(&self, urls: &[String]) {
        // Whoever needs the one that failed asks again, and reports it.
        let _ = pool::try_waiting(urls, AT_ONCE, |url| {
            let version = self.ask(url)?;
            let present = version.and_then(|version| Some((version, version.digest()?)));
            self.with("reach", url, |known| {
                known.present = known.present.or(present);
                Ok(())
            })
        });
    }

    fn knows(&self, url: &str) -> bool {
        lock(&self.known).contains_key(url)
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, Kind)>> {
        let listed = if path::is_web(folder) {
            Err(Problem::new("the web has no listings")
                .advise("declare the values with `wildcard`"))
        } else {
            self.objects.list(folder)
        };
        listed.map_err(|cause| failed("list", folder, &cause))
    }

    fn fetch(&self, url: &str, again: bool) -> Result<Digest> {
        self.with("download", url, |known| {
            let (version, digest) =
                self.learn(url, known)?.ok_or_else(|| Problem::new("it is not there"))?;
            let is_versioned = version.validator.is_some();
            let is_due = again && !is_versioned && !known.is_downloaded;
            if !is_due && Copy::of(url).digest(is_versioned) == Some(digest) {
                Ok(digest)
            } else {
                self.download(url, version, known)
            }
        })
    }

    fn put(&self, file: &str, url: &str) -> Result<Digest> {
        self.with("upload", url, |known| {
            let unreadable = |error: io::Error| Problem::new(error.to_string());
            let from = File::open(file).map_err(unreadable)?;
            let size = from.metadata().map_err(unreadable)?.len();
            let mut from = Metered::new(from, Direction::Upload, path::public(url), Some(size));
            let version = self.objects.upload(url, size, &mut from)?;
            let digest = version.digest().unwrap_or_default();
            known.present = Some((version, digest));
            // Without the copy, the next job merely downloads it.
            let _ = Copy::of(url).take(file, digest);
            Ok(digest)
        })
    }
}
