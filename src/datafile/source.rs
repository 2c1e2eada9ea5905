//! Reads a file that a user wrote as text with plain line ends.

use std::fs::File;
use std::io::Read;

use crate::text::problem::{Context, Problem, Result, line_at};

/// The most bytes that a file may have, and that limit in words.
#[derive(Clone, Copy)]
pub struct Limit(pub u64, pub &'static str);

/// How a workbook starts: as a zip archive, or as an old Office document.
const WORKBOOKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xD0\xCF\x11\xE0"];

pub fn read(path: &str, Limit(most, limit): Limit) -> Result<String> {
    let reading = || format!("cannot read `{path}`");
    // Looked at before it is opened, since opening a FIFO would hang.
    let metadata = std::fs::metadata(path).context(reading)?;
    if !metadata.is_file() {
        return Err(Problem::new(format!("`{path}` is not a regular file")));
    }
    if metadata.len() > most {
        return Err(Problem::new(format!("`{path}` is too large: the limit is {limit}")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)).context(reading)?;
    if WORKBOOKS.iter().any(|start| bytes.starts_with(start)) {
        return Err(Problem::new(format!("`{path}` is a workbook or an archive, not text"))
            .advise("save it as \"CSV UTF-8\""));
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    };
    match if damaged { text.find('\u{FFFD}') } else { text.find('\0') } {
        Some(at) => {
            let line = line_at(&text, at);
            Err(Problem::new(format!("{path}:{line}: this line is not UTF-8 text"))
                .advise("save the file as UTF-8; in a spreadsheet, as \"CSV UTF-8\""))
        }
        None => Ok(text),
    }
}
