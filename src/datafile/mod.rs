//! KDL to checked rules with source spans.

pub mod lint;
pub mod model;
pub mod params_file;
pub mod rule;
pub mod setting;
pub mod sheet;
pub mod value;

mod body;
mod conditions;
mod conflicts;
mod faults;
mod grammar;
mod include;
mod load;
mod nodes;
mod params;
mod placeholder;
mod recipe;
mod schedule;
mod scope;
mod secrets;
mod session;
mod source;
mod syntax;
mod top;
mod wildcard;

pub use load::load;
pub use session::parse as session_time;

/// The usual name.
pub const DATAFILE: &str = "Datafile.kdl";

/// The words of the command line that no task may have as its name.
pub const COMMANDS: [&str; 20] = [
    "adopt",
    "build",
    "cancel",
    "clean",
    "completions",
    "graph",
    "help",
    "init",
    "lint",
    "list",
    "lock",
    "log",
    "retry",
    "runs",
    "schedule",
    "serve",
    "status",
    "store",
    "watch",
    "why",
];

#[cfg(test)]
mod tests;
