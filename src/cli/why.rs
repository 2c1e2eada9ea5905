//! `datamake why`

use super::options::Planning;
use super::{Exit, output, project};
use crate::report::why;
use crate::survey::request::Request;
use crate::text::problem::Result;

/// More fresh jobs than this would not be printed anyway.
const SHOWN: usize = 500;

#[derive(clap::Args)]
pub struct Args {
    /// A file, folder, glob or task
    #[arg(value_name = "GOAL", required = true)]
    goals: Vec<String>,
    /// Print JSON, with every job upstream
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let most = if args.json { usize::MAX } else { SHOWN };
    let request = Request { asks_about: true, ..args.planning.request(&args.goals)? };
    let why = project::foresee(&request, |planner| planner.why(most))?;
    output::show(args.json, &why, why::write).map(|()| Exit::Success)
}
