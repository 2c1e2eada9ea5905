//! Keeps an SQLite file from being copied or replaced while part of it lies in a log beside it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::text::problem::{Problem, Result};

/// The ending of each kind of log, and its first bytes while it holds changes.
const LOGS: [(&str, [u8; 3]); 2] = [("-wal", [0x37, 0x7f, 0x06]), ("-journal", [0xd9, 0xd5, 0x05])];

pub(super) fn live_logs(file: &str) -> impl Iterator<Item = String> {
    LOGS.iter().filter_map(move |(ending, magic)| {
        let (log, mut start) = ([file, ending].concat(), [0; 3]);
        let is_live = Path::new(&log).is_file()
            && File::open(&log).and_then(|mut log| log.read_exact(&mut start)).is_ok()
            && start == *magic;
        is_live.then_some(log)
    })
}

/// A copy would lack what the log holds, and the log would be played over a new file.
pub(super) fn refuse_log(file: &str, goes_too: impl Fn(&str) -> bool) -> Result<()> {
    live_logs(file).find(|log| !goes_too(log)).map_or(Ok(()), |log| {
        Err(Problem::new(format!("{file} has changes in {log}, so it is open or was not closed"))
            .advise("close it, or open it once and close it; if it is deleted, delete the log too"))
    })
}
