//! `datamake graph`

use super::options::Planning;
use super::{Exit, output, project};
use crate::inspect::status::Detail;
use crate::report::graph::{self, Format};
use crate::text::problem::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Draw only what these need [default: the default goals]
    #[arg(value_name = "GOAL")]
    goals: Vec<String>,
    /// Draw a node for each job, not for each rule
    #[arg(long)]
    files: bool,
    /// SVG needs no Graphviz
    #[arg(long, default_value = "dot")]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let detail = Detail { fresh: args.files, edges: args.files, ..Detail::default() };
    let status =
        project::foresee(&args.planning.request(&args.goals)?, |planner| planner.status(detail))?;
    let format = if args.json { Format::Json } else { args.format };
    output::print(|out| graph::write(out, &status, args.files, format)).map(|()| Exit::Success)
}
