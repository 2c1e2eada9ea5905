//! What a node says of an attempt, and how the build comes to see the outputs that it tells of.

use std::time::{Duration, Instant};
use std::{fs, io, thread};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::LATENCY;
use super::ticket::TicketId;
use crate::files::digest::Digest;
use crate::files::disk::{Disk, Role};
use crate::files::stamp::{Clock, Status};
use crate::run::action::{Action, Found};
use crate::run::process::Exit;
use crate::text::path;
use crate::text::problem::{Problem, Result};
use crate::text::units::show_duration;

/// Outputs up to this size may be read again by the build.
const SMALL: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Report {
    /// None if the recipe is not known to have started.
    pub started: Option<i64>,
    pub millis: u64,
    pub exit: Exit,
    /// The declared inputs, and the implied ones, that were not what the job was judged by.
    pub altered: Vec<String>,
    pub changed: Vec<String>,
    /// The cluster took its node away, which is no fault of the recipe. Only the build knows.
    #[serde(skip)]
    pub lost: bool,
    outputs: Vec<Output>,
    /// Every file in the outputs, with its size.
    sizes: Vec<(String, u64)>,
    /// The stamps and digests that save the build from reading them.
    hashed: Vec<(Box<str>, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    path: String,
    at: String,
    digest: Digest,
    side: bool,
}

/// Asks until the answer is yes, or a network file system has had its time.
pub fn in_time(mut is_there: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_there() {
        if began.elapsed() > LATENCY {
            return false;
        }
        thread::sleep(began.elapsed().clamp(Duration::from_millis(20), Duration::from_secs(2)));
    }
    true
}

/// Opening a folder makes NFS check what it has cached of it.
pub fn refresh(file: &str) {
    let _ = fs::read_dir(path::split(file).0);
}

fn files_at(place: &str) -> impl Iterator<Item = (String, Status)> + use<> {
    let entries = WalkDir::new(place).follow_root_links(false).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
        Some((entry.path().to_str()?.to_owned(), Status::of(entry.path(), false).ok()??))
    })
}

impl Report {
    pub fn new(exit: Exit) -> Self {
        Self {
            started: None,
            millis: 0,
            exit,
            altered: Vec::new(),
            changed: Vec::new(),
            lost: false,
            outputs: Vec::new(),
            sizes: Vec::new(),
            hashed: Vec::new(),
        }
    }

    /// On the node: hashes what the recipe has made.
    pub fn gather(&mut self, action: &Action, disk: &Disk) -> Result<()> {
        // A digest is passed on only if its file had settled when it was taken.
        let clock = Clock::default();
        for output in &action.outputs {
            let place = &output.written_at;
            let place = if output.is_staged() { path::split(place).0 } else { place };
            let files: Vec<_> = files_at(place).map(|(_, status)| status).collect();
            if files.iter().map(|status| status.stamp.size).sum::<u64>() > SMALL {
                let newest = files.iter().max_by_key(|status| status.stamp.ctime);
                newest.map(|newest| clock.wait(newest, LATENCY));
            }
        }
        for Found { path, at, seen, side } in action.gather(disk)? {
            let at = at.unwrap_or_default();
            self.sizes.extend(files_at(&at).map(|(file, status)| (file, status.stamp.size)));
            self.outputs.push(Output { path, at, digest: seen.digest, side });
        }
        let hashed = disk.take_learned().into_iter();
        self.hashed = hashed.map(|(name, known)| (name, known.to_vec())).collect();
        Ok(())
    }

    /// In the build: waits until the outputs look here as they did on the node.
    pub(super) fn outputs(&self, disk: &Disk) -> Result<Vec<Found>> {
        let hashed = self.hashed.iter();
        disk.learn(
            hashed.filter_map(|(name, known)| Some((name.clone(), known[..].try_into().ok()?))),
        );
        let (mut found, mut late) = (Vec::new(), "");
        let has_size = |(file, size): &(String, u64)| {
            fs::symlink_metadata(file).is_ok_and(|status| status.len() == *size)
        };
        let are_there = in_time(|| {
            for output in &self.outputs {
                refresh(&output.at);
            }
            if let Some((file, _)) = self.sizes.iter().find(|file| !has_size(file)) {
                late = file;
                refresh(file);
                return false;
            }
            self.outputs[found.len()..].iter().all(|Output { path, at, digest, side }| {
                late = at;
                let seen = disk.look_as(at.as_ref(), path, Role::Output).ok().flatten();
                let seen = seen.filter(|seen| seen.digest == *digest);
                let (path, at, side) = (path.clone(), Some(at.clone()), *side);
                found.extend(seen.map(|seen| Found { path, at, seen, side }));
                seen.is_some()
            })
        });
        are_there.then_some(found).ok_or_else(|| {
            let waited = show_duration(LATENCY);
            Problem::new(format!(
                "after {waited} this host still does not see {late} as the node wrote it; \
                 outputs must lie on a file system that both share"
            ))
        })
    }

    /// It appears whole, and not at all once its ticket is gone.
    pub fn write(&self, id: &TicketId) -> io::Result<()> {
        fs::write(id.file("report"), postcard::to_stdvec(self).map_err(io::Error::other)?)?;
        fs::rename(id.file("report"), id.report_file())
    }

    pub fn read(id: &TicketId) -> Option<Self> {
        postcard::from_bytes(&fs::read(id.report_file()).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Duration;
    use std::{fs, thread};

    use super::Report;
    use crate::files::disk::{Disk, Forgetful};
    use crate::run::action::{Action, Destination};
    use crate::run::process::Exit;

    #[test]
    fn an_output_that_shows_late_or_in_part_is_waited_for() {
        let temp = tempfile::tempdir().unwrap();
        let path = format!("{}/out", temp.path().display());
        let (written_at, disk) = (path.clone(), || Disk::new(Arc::new(Forgetful), None));
        let output = Destination {
            path: path.clone(),
            written_at,
            folder: false,
            update: false,
            temp: false,
        };
        let mut report = Report::new(Exit::stopped());
        fs::write(&path, "whole").unwrap();
        report.gather(&Action { outputs: vec![output], ..Action::default() }, &disk()).unwrap();
        fs::remove_file(&path).unwrap();
        thread::scope(|scope| {
            let build = scope.spawn(|| report.outputs(&disk()).unwrap());
            for text in ["wh", "wh\0\0\0", "whole"] {
                thread::sleep(Duration::from_millis(40));
                assert!(!build.is_finished());
                fs::write(&path, text).unwrap();
            }
            assert_eq!(build.join().unwrap()[0].seen.digest, report.outputs[0].digest);
        });
    }
}
