//! Hashes the facts that a job depends on. Stored fingerprints must stay valid, so neither the
//! encoding nor the cutting of lists may change.
//!
//! | Covered | Left out |
//! |---|---|
//! | The recipe's text, and each value in it | `{cpus}`, `{attempt}`, resources and retries |
//! | The rule's own parameters, `env`, `wrap`, `container` | `help`, comments, unused parameters |
//! | Each probe's output | Times, and the project's location |
//! | Paths and digests of inputs; each needed task's effect | Implied inputs, which a result records |
//! | The paths of outputs | |

use std::ops::Range;

use crate::files::digest::Digest;
use crate::files::paths::stable_hash;
use crate::state::record::{Digests, Fact};

/// Takes a job's facts in order. One description feeds both the hash and the explanation.
pub trait Facts {
    fn add(&mut self, fact: Fact<&str>);
}

pub struct Fingerprint(Vec<u8>);

impl Default for Fingerprint {
    fn default() -> Self {
        Self(Vec::with_capacity(256))
    }
}

impl Fingerprint {
    pub fn of(facts: &[Fact]) -> Digest {
        let mut fingerprint = Self::default();
        for fact in facts {
            fingerprint.add(map(fact, String::as_str));
        }
        fingerprint.finish()
    }

    /// The digest of paths with their digests.
    pub fn of_files<'a>(files: impl Iterator<Item = (&'a str, Digest)>) -> Digest {
        let mut fingerprint = Self::default();
        for (path, digest) in files {
            fingerprint.add(Fact::Input(path, digest));
        }
        fingerprint.finish()
    }

    pub fn finish(self) -> Digest {
        Digest::of(&self.0)
    }
}

impl Facts for Fingerprint {
    fn add(&mut self, fact: Fact<&str>) {
        let mut put = |tag: u8, bytes: &[u8]| {
            self.0.push(tag);
            self.0.extend_from_slice(&(bytes.len() as u32).to_le_bytes());
            self.0.extend_from_slice(bytes);
        };
        match fact {
            Fact::Recipe(digest) => put(b'r', &digest.0),
            Fact::Value(name, value) => {
                put(b'n', name.as_bytes());
                put(b'v', value.as_bytes());
            }
            Fact::Group(name) => put(b'g', name.as_bytes()),
            Fact::Input(path, digest) => {
                put(b'i', path.as_bytes());
                put(b'd', &digest.0);
            }
            Fact::Inputs(digest) => put(b'l', &digest.0),
            Fact::Output(path) => put(b'o', path.as_bytes()),
        }
    }
}

impl Facts for Vec<Fact> {
    fn add(&mut self, fact: Fact<&str>) {
        self.push(map(&fact, |text| (*text).to_owned()));
    }
}

fn map<'a, S, T>(fact: &'a Fact<S>, text: impl Fn(&'a S) -> T) -> Fact<T> {
    match fact {
        Fact::Recipe(digest) => Fact::Recipe(*digest),
        Fact::Value(name, value) => Fact::Value(text(name), text(value)),
        Fact::Group(name) => Fact::Group(text(name)),
        Fact::Input(path, digest) => Fact::Input(text(path), *digest),
        Fact::Inputs(digest) => Fact::Inputs(*digest),
        Fact::Output(path) => Fact::Output(text(path)),
    }
}

/// The digest of a result's implied inputs, if it has any.
pub fn of_implied(implied: &Digests) -> Option<Digest> {
    (!implied.is_empty()).then(|| {
        Fingerprint::of_files(implied.iter().map(|(name, digest)| (name.as_str(), *digest)))
    })
}

/// Cuts a long list where its paths say so. One new or changed member then changes one piece,
/// and only that piece is stored again.
pub fn pieces<'a>(paths: impl ExactSizeIterator<Item = &'a str>) -> Vec<Range<usize>> {
    let (length, mut pieces, mut start) = (paths.len(), Vec::new(), 0);
    for (end, path) in (1..).zip(paths) {
        if end == length || stable_hash(path).is_multiple_of(251) {
            pieces.push(std::mem::replace(&mut start, end)..end);
        }
    }
    pieces
}
