//! Keeps a database file from being copied or replaced while part of it lies in a log beside it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::action::Action;
use crate::text::problem::{Problem, Result};

/// What SQLite and DuckDB add to a database's name.
const LOGS: [&str; 3] = ["-wal", "-journal", ".wal"];

/// A log that is done with is empty, or starts with zeros.
fn is_live(log: &str) -> bool {
    let mut start = Vec::new();
    Path::new(log).is_file()
        && File::open(log).and_then(|log| log.take(16).read_to_end(&mut start)).is_ok()
        && start.iter().any(|byte| *byte != 0)
}

pub(super) fn live_logs(file: &str) -> impl Iterator<Item = String> {
    LOGS.iter().map(move |end| [file, end].concat()).filter(|log| is_live(log))
}

/// A copy would lack what the log holds, and the log would be played over the new file. So one
/// is refused, unless it is a side file that goes with a file that is not copied.
pub(super) fn refuse_open(action: &Action, file: &str) -> Result<()> {
    let is_copied = action.outputs.iter().any(|output| output.update && output.path == file);
    let goes_too = |log: &str| !is_copied && action.previous.iter().any(|last| last.path == log);
    live_logs(file).find(|log| !goes_too(log)).map_or(Ok(()), |log| {
        Err(Problem::new(format!("{file} has changes in {log}, so a program may have it open"))
            .advise("close that program; after a crash, open the database once and close it"))
    })
}
