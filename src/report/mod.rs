//! Events and views of a project, turned into what people and programs read.

pub mod catalog;
pub mod dry_run;
pub mod graph;
pub mod html;
pub mod json;
pub mod junit;
pub mod runs;
pub mod states;
pub mod status;
pub mod store;
pub mod table;
pub mod terminal;
pub mod timeline;
pub mod why;

mod xml;

#[cfg(test)]
mod samples;
