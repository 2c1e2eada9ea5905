//! Runs builds by the calendar. A build records its own attempt of a session time, so this
//! folder only decides which session times to ask for.

mod agenda;
mod calendar;
pub mod children;
mod overview;
mod service;
#[cfg(test)]
mod tests;
mod tick;

pub use agenda::Agenda;
pub use overview::{Overview, Session};
#[cfg(feature = "web")]
pub use overview::{overview, sessions};
pub use service::{Alert, serve};
