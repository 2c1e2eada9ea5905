//! Judges jobs by their files and the manifest, and runs no recipe.
//!
//! A [`planner::Planner`] judges every job whose deps are done. That *survey* is all of a no-op,
//! and all that the reading commands need. A build hands the same planner to its loop.

pub(crate) mod board;
pub(crate) mod contain;
pub(crate) mod describe;
pub mod event;
pub(crate) mod explain;
mod forcing;
mod globbed;
mod goals;
pub(crate) mod implied;
mod inputs;
pub(crate) mod jobless;
pub(crate) mod judge;
pub(crate) mod later;
pub(crate) mod launch;
pub mod lock;
pub mod meter;
pub(crate) mod needs;
pub(crate) mod own;
pub mod planner;
pub(crate) mod probe;
pub mod project;
pub(crate) mod record;
pub mod request;
pub(crate) mod seal;
pub mod share;
pub(crate) mod tally;
pub(crate) mod temp;
mod unforeseen;
mod waves;
