//! A Make for data files. `docs/architecture.md` shows how data moves through these modules.
//!
//! The library serves the binary, its tests and its benchmark, and is no stable interface.

#![cfg_attr(not(feature = "web"), allow(dead_code, reason = "some queries serve only the page"))]

pub mod text;

pub mod files;

mod datafile;

mod graph;

mod state;

mod plan;

mod run;

mod survey;

mod build;

mod inspect;

mod history;

mod report;

mod remote;

mod cluster;

mod schedule;

#[cfg(feature = "web")]
mod web;

pub mod cli;
