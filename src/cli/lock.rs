//! `datamake lock`

use super::options::Planning;
use super::{Exit, output, project};
use crate::survey::planner::Planner;
use crate::text::problem::Result;
use crate::text::words::{count, some_of};

#[derive(clap::Args)]
pub struct Args {
    /// Lock these and leave the rest of the file [default: write it anew, for the default goals]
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
    let locked = Planner::new(&project, &request)?.write_lock()?;
    let holds =
        format!("{} and {}", count(locked.sources, "source"), count(locked.targets, "result"));
    output::say(&if locked.changed {
        format!("Wrote {}: {holds}.", locked.file)
    } else {
        format!("{} is up to date: {holds}.", locked.file)
    });
    if !locked.stale.is_empty() {
        output::say(&format!(
            "Not fresh, so not locked: {}. Build, and lock again.",
            some_of(locked.stale.iter(), 3)
        ));
    }
    output::json_if(args.json, &locked).map(|()| Exit::Success)
}
