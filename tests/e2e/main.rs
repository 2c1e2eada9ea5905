//! Tests of the real binary, a module for each topic.
//!
//! `cargo test` needs only bash and python3. `cargo test -- --ignored` adds `heavy`, and `system`,
//! which needs root, strace, sqlite3 and Graphviz. Those in `teams` need `.ci/s3.sh start`.

mod architecture;
mod assistance;
mod basics;
mod cluster;
mod commands;
mod common_inputs;
mod composition;
mod conditions;
mod containers;
mod declared;
mod documents;
mod failures;
mod freshness;
mod globs;
mod heavy;
mod history;
mod implied;
mod inspection;
mod late_lists;
mod limits;
mod looking_back;
mod man_page;
mod measures;
mod messages;
mod mid_build;
mod named_outputs;
mod newcomers;
mod outputs;
mod params;
mod placeholders;
mod processes;
mod random;
mod resources;
mod rewrites;
mod rule_edits;
mod samples;
mod seal;
mod secrets;
mod sheets;
mod shell;
mod shell_globs;
mod side_files;
mod slips;
mod spellings;
mod store;
mod support;
#[cfg(target_os = "linux")]
mod system;
mod tasks;
mod teams;
mod temps;
mod touches;
mod tutorial;
mod unattended;
mod upkeep;
#[cfg(feature = "web")]
mod web;
