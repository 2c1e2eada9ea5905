//! `datamake status`

use super::options::Planning;
use super::{Exit, output, project};
use crate::inspect::status::Detail;
use crate::report::status;
use crate::text::problem::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, globs or tasks [default: the default goals]
    #[arg(value_name = "GOAL")]
    goals: Vec<String>,
    /// Exit with 1 unless everything is fresh
    #[arg(long)]
    check: bool,
    /// Print JSON, with every job
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let detail = Detail {
        jobs: true,
        fresh: args.json,
        most: (!args.json).then_some(status::MOST_JOBS),
        all_leftovers: args.goals.is_empty(),
        ..Detail::default()
    };
    let request = args.planning.request(&args.goals)?;
    let (status, is_idle) =
        project::foresee(&request, |planner| Ok((planner.status(detail)?, planner.is_idle())))?;
    output::show(args.json, &status, status::write)?;
    Ok(if args.check && !is_idle { Exit::Failure } else { Exit::Success })
}
