//! `datamake list`

use super::options::Planning;
use super::{Exit, output};
use crate::inspect::catalog;
use crate::text::problem::Result;
use crate::{datafile, report};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let request = args.planning.request(&[])?;
    let file = datafile::load(&request.file, &request.settings)?;
    output::show(args.json, &catalog::of(&file), report::catalog::write).map(|()| Exit::Success)
}
