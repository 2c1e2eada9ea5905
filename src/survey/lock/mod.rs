//! The lock file: sources and results, as text to commit. `docs/lock.md` describes its format.

pub(crate) mod roles;
pub(crate) mod sources;
pub(crate) mod vouch;
pub mod write;

use std::collections::BTreeMap;
use std::io::ErrorKind;

use serde::{Deserialize, Serialize};

use super::request::Request;
use crate::files::digest::Digest;
use crate::files::layout;
use crate::run::entry::{Blob, Key};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

const FORMAT: u32 = 1;
const HEADING: &str = "# Written by `datamake lock`. After a merge, build and run it again.";
/// Each record is true by itself, so both sides of a conflict can be read.
const CONFLICT_MARKS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

/// Both lists are sorted by name. A merge may leave a name twice.
#[derive(Default)]
pub(crate) struct Lock {
    pub sources: Vec<Source>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    #[serde(rename = "source")]
    pub path: String,
    #[serde(flatten)]
    pub blob: Blob,
    /// It was a leftover, as other checkouts may still take it for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

type Digests = BTreeMap<String, Digest>;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    #[serde(rename = "target")]
    pub job: String,
    #[serde(flatten)]
    pub key: Key,
    pub outputs: Digests,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub beside: Digests,
    /// The files of `temp` folders.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub members: Digests,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own: Vec<String>,
    /// Only where `refresh` needs it, since a time would change the file with every rebuild.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made: Option<jiff::Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

#[derive(Serialize, Deserialize)]
struct Version {
    lock: u32,
}

/// `Datafile.lock`, or the like beside a Datafile of another name.
pub(crate) fn name(request: &Request) -> String {
    name_beside(&request.file)
}

fn name_beside(datafile: &str) -> String {
    format!("{}.lock", datafile.strip_suffix(".kdl").unwrap_or(datafile))
}

/// Whether a path can be a locked source.
fn is_lockable(file: &str) -> bool {
    file != "."
        && path::is_inside(file)
        && path::normalize(file) == file
        && !layout::is_reserved(file)
}

impl Lock {
    /// None if there is no such file.
    pub fn read(name: &str) -> Result<Option<Self>> {
        match Self::read_leniently(name)? {
            Some((_, Some(line))) => Err(Problem::new(format!(
                "line {line} of {name} cannot be read"
            ))
            .advise(
                "take the file from version control again, or write it anew with `datamake lock`",
            )),
            read => Ok(read.map(|(lock, _)| lock)),
        }
    }

    /// All that can be read, and the number of the first line that cannot.
    fn read_leniently(name: &str) -> Result<Option<(Self, Option<usize>)>> {
        let bytes = match std::fs::read(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.context(|| format!("cannot read {name}"))?,
        };
        let (text, mut lock) = (encoding_rs::UTF_8.decode(&bytes).0, Self::default());
        let (mut has_version, mut fault) = (false, None);
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty()
                || line.starts_with('#')
                || CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark))
            {
                continue;
            }
            if has_version && lock.add(line) {
                continue;
            }
            match serde_json::from_str(line) {
                Ok(Version { lock: FORMAT }) => has_version = true,
                Ok(Version { lock }) => {
                    return Err(Problem::new(format!(
                        "{name} has format {lock}, and this datamake reads format {FORMAT}"
                    ))
                    .advise("install a newer datamake"));
                }
                Err(_) => fault = fault.or(Some(number)),
            }
        }
        lock.sort();
        Ok(Some((lock, fault)))
    }

    fn add(&mut self, line: &str) -> bool {
        if let Ok(source) = serde_json::from_str::<Source>(line) {
            return is_lockable(&source.path).then(|| self.sources.push(source)).is_some();
        }
        serde_json::from_str(line).map(|target| self.targets.push(target)).is_ok()
    }

    fn sort(&mut self) {
        self.sources.sort_by(|a, b| a.path.cmp(&b.path));
        self.targets.sort_by(|a, b| a.job.cmp(&b.job));
    }

    fn results_of<'l>(&'l self, job: &'l str) -> impl Iterator<Item = &'l Target> {
        let first = self.targets.partition_point(|target| *target.job < *job);
        self.targets[first..].iter().take_while(move |target| target.job == job)
    }

    /// Git takes changes to neighbouring lines for a conflict, so an empty line parts the records.
    fn text(&self) -> serde_json::Result<String> {
        let version = [serde_json::to_string(&Version { lock: FORMAT })].into_iter();
        let records = version
            .chain(self.sources.iter().map(serde_json::to_string))
            .chain(self.targets.iter().map(serde_json::to_string));
        Ok(format!(
            "{HEADING}\n{}\n",
            records.collect::<serde_json::Result<Vec<_>>>()?.join("\n\n")
        ))
    }
}
