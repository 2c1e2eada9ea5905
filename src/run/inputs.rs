//! A job's declared inputs. Jobs that read the same list share it, and its last check.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::files::digest::Digest;
use crate::files::mark::Mark;
use crate::files::paths::Strings;
use crate::files::pool::lock;
use crate::state::record::Digests;
use crate::text::path;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Digests", into = "Digests")]
pub struct Inputs(pub Vec<Arc<Group>>);

/// Files as a job was judged by them.
#[derive(Debug, Default)]
pub struct Group {
    paths: Strings,
    /// While a file's mark holds, it has its digest.
    judged: Vec<(Digest, Mark)>,
    has_url: bool,
    clean: Mutex<Option<Check>>,
}

/// A check that found no file changed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Check {
    pub began: Instant,
    pub took: Duration,
}

impl Inputs {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.0.iter().flat_map(|group| group.iter())
    }

    pub(super) fn urls(&self) -> impl Iterator<Item = (&str, Digest)> {
        let groups = self.0.iter().filter(|group| group.has_url);
        groups.flat_map(|group| group.iter()).filter(|(file, _)| path::is_url(file))
    }
}

impl Group {
    pub fn push(&mut self, file: &str, digest: Digest, mark: Mark) {
        self.paths.push(file);
        self.judged.push((digest, mark));
        self.has_url |= path::is_url(file);
    }

    pub(super) fn len(&self) -> usize {
        self.judged.len()
    }

    pub(super) fn get(&self, at: usize) -> (&str, Digest, Mark) {
        let (digest, mark) = self.judged[at];
        (self.paths.get(at), digest, mark)
    }

    fn iter(&self) -> impl Iterator<Item = (&str, Digest)> {
        self.paths.iter().zip(self.judged.iter().map(|(digest, _)| *digest))
    }

    /// The last check, unless it found a change.
    pub(super) fn clean(&self) -> Option<Check> {
        *lock(&self.clean)
    }

    pub(super) fn note(&self, clean: Option<Check>) {
        *lock(&self.clean) = clean;
    }
}

impl From<&Digests> for Group {
    fn from(files: &Digests) -> Self {
        let mut group = Self::default();
        for (file, digest) in files {
            group.push(file, *digest, Mark::default());
        }
        group
    }
}

impl From<Digests> for Inputs {
    fn from(files: Digests) -> Self {
        Self(vec![Arc::new(Group::from(&files))])
    }
}

impl From<Inputs> for Digests {
    fn from(inputs: Inputs) -> Self {
        inputs.iter().map(|(file, digest)| (file.to_owned(), digest)).collect()
    }
}
