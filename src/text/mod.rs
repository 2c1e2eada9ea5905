//! Patterns, placeholders, values and shell quoting. Nothing here touches the disk.

pub mod date;
pub mod glob;
pub mod mask;
pub mod mentions;
mod overlap;
pub mod path;
pub mod pattern;
pub mod problem;
pub mod shell;
pub mod template;
pub mod units;
pub mod words;
