//! `datamake clean`

use super::options::Planning;
use super::{Exit, output, project};
use crate::build::clean::{self, Scope};
use crate::state::Access;
use crate::text::mask::printable;
use crate::text::problem::{Problem, Result};
use crate::text::words;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders or globs whose outputs to remove
    #[arg(value_name = "GOAL", conflicts_with_all = ["all", "leftovers"])]
    goals: Vec<String>,
    /// Every output
    #[arg(long, conflicts_with = "leftovers")]
    all: bool,
    /// The files that datamake made and that no job makes now
    #[arg(long)]
    leftovers: bool,
    /// Only list what would go
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let scope = match (args.all, args.leftovers, args.goals.is_empty()) {
        (true, ..) => Scope::All,
        (_, true, _) => Scope::Leftovers,
        (.., false) => Scope::Goals,
        _ => {
            return Err(Problem::new("what should be cleaned?")
                .advise("name goals, or give `--all` or `--leftovers`"));
        }
    };
    let request = args.planning.request(&args.goals)?;
    let (project, _gate) = if args.dry_run {
        (project::open(&request, Access::Read)?, None)
    } else {
        project::open_alone(&request).map(|(project, gate)| (project, Some(gate)))?
    };
    let cleaning = clean::clean(&project, &request, &scope, args.dry_run)?;
    output::show(args.json, &cleaning, |out, cleaning| {
        cleaning.cleaned.iter().try_for_each(|file| writeln!(out, "{}", printable(file)))
    })?;
    for (file, why) in &cleaning.spared {
        output::say(&format!("Left {file} alone: {why}."));
    }
    let files = words::count(cleaning.cleaned.len(), "file");
    output::say(&format!(
        "{} {files} to the store.",
        if args.dry_run { "Would move" } else { "Moved" }
    ));
    Ok(Exit::Success)
}
