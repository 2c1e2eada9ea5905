//! The names of datamake's own files, relative to the project.

use super::digest::Digest;
use crate::text::path;

/// The state folder. Every other name of datamake's own starts with the same letters.
pub const HOME: &str = ".datamake";
pub const STATE: &str = ".datamake/state.db";
pub const CLOCK: &str = ".datamake/clock";
pub const SEAL: &str = ".datamake/seal";
pub const STORE: &str = ".datamake/store";
pub const RESCUED: &str = ".datamake/rescued";
pub const FAILED: &str = ".datamake/failed";
pub const LOGS: &str = ".datamake/logs";
/// Copies of remote files, and downloads that are under way.
pub const REMOTE: &str = ".datamake/remote";
/// The journal and the claim of each build that has not ended.
pub const LIVE: &str = ".datamake/live";
/// A folder for each attempt on a cluster.
pub const TICKETS: &str = ".datamake/cluster/jobs";
/// Their reports are all in one folder, so that one listing tells which have ended.
pub const REPORTS: &str = ".datamake/cluster/reports";
pub const BATCH_SCRIPTS: &str = ".datamake/cluster/scripts";
/// Holds `NAME.lock`, `NAME.paused` and `NAME.skipped`. They are files so that a scheduler sees
/// them change without opening the state, and so that a pause outlasts a damaged one.
pub const SCHEDULES: &str = ".datamake/schedules";
/// Holds the versions of a folder's outputs when it is on another file system than the project.
pub const FAR_STORE: &str = ".datamake-store";

/// Whether a file name is one of datamake's own.
pub fn is_own(name: &str) -> bool {
    name.strip_prefix(HOME).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

/// Whether a path is, or lies in, datamake's or git's own files.
pub fn is_reserved(path: &str) -> bool {
    let dotted = path.starts_with('.') || path.as_bytes().array_windows().any(|pair| pair == b"/.");
    dotted && path.split('/').any(|name| name == ".git" || is_own(name))
}

/// A short name for a job or a path that is safe in any file name and equal on every build.
pub fn tag(name: &str) -> String {
    Digest::of(name.as_bytes()).hex()[..16].to_owned()
}

/// The folder for a build's scripts, lists and spare staging folders.
pub fn scratch(run: i64) -> String {
    format!("{HOME}/tmp/{run}")
}

pub fn log(run: i64, job: &str, attempt: u32) -> String {
    let name = path::split(job).1.chars().take(40);
    let name: String =
        name.map(|c| if c.is_alphanumeric() || c == '.' { c } else { '-' }).collect();
    format!("{LOGS}/{run}/{name}-{}.{attempt}.log", &tag(job)[..12])
}

/// A file that is kept for a container image.
pub fn image(name: &str, extension: &str) -> String {
    format!("{HOME}/images/{}.{extension}", tag(name))
}

/// Where a failed job's partial outputs stay until its next attempt.
pub fn partial(job: &str) -> String {
    format!("{FAILED}/{}", tag(job))
}

/// The path at which a recipe sees a file: the path itself, or the local copy of a remote file.
pub fn local(file: &str) -> String {
    if !path::is_url(file) {
        return file.to_owned();
    }
    let name = path::split(file.split(['?', '#']).next().unwrap_or(file)).1;
    let name = if matches!(name, "" | "." | "..") { "index" } else { name };
    format!("{REMOTE}/{}/{name}", tag(file))
}

/// A path, which may lead out of the project, as one that stays below any folder.
pub fn confined(file: &str) -> String {
    let segments = file.split('/').filter(|segment| !segment.is_empty());
    segments
        .map(|segment| if segment == ".." { "__" } else { segment })
        .collect::<Vec<_>>()
        .join("/")
}

/// Which `temp` output a side file is deleted with: the one that it is named after, or else the
/// first in its folder, if all are `temp` there. Each of the job's outputs comes with whether it is.
pub fn temp_behind<'a>(
    side: &str,
    outputs: impl Iterator<Item = (&'a str, bool)>,
) -> Option<usize> {
    let is_beside =
        |(_, (file, _)): &(usize, (&str, bool))| path::split(file).0 == path::split(side).0;
    let beside: Vec<_> = outputs.enumerate().filter(is_beside).collect();
    let namesakes = beside.iter().filter(|(_, (file, _))| side.starts_with(file));
    let only_temps = beside.first().filter(|_| beside.iter().all(|(_, (_, temp))| *temp));
    let (index, (_, temp)) = namesakes.max_by_key(|(_, (file, _))| file.len()).or(only_temps)?;
    temp.then_some(*index)
}
