//! `datamake adopt`

use super::options::Planning;
use super::{Exit, output, project};
use crate::build::adopt;
use crate::text::mask::printable;
use crate::text::problem::Result;
use crate::text::words::count;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, globs or tasks [default: the default goals]
    #[arg(value_name = "GOAL")]
    goals: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let request = args.planning.request(&args.goals)?;
    let (project, _gate) = project::open_alone(&request)?;
    let adoption = adopt::adopt(&project, &request)?;
    output::show(args.json, &adoption, |out, adoption| {
        adoption.adopted.iter().try_for_each(|job| writeln!(out, "{}", printable(job)))
    })?;
    for file in &adoption.sources {
        output::say(&format!("{file} is now a source."));
    }
    if !adoption.adopted.is_empty() || adoption.sources.is_empty() {
        output::say(&format!("Adopted {}.", count(adoption.adopted.len(), "job")));
    }
    if let Some(first) = adoption.left.first() {
        let left = count(adoption.left.len(), "job");
        output::say(&format!(
            "The next build runs {left}, such as {first}, whose files or those before them are not all there."
        ));
    }
    Ok(Exit::Success)
}
