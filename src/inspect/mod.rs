//! A project as it stands, as plain data for the reading commands and the web page.

pub mod catalog;
pub mod lint;
pub mod provenance;
mod rules;
pub mod status;
mod unclaimed;
pub mod view;
pub mod watchlist;
