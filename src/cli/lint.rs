//! `datamake lint`

use super::options::Planning;
use super::{Exit, output, project};
use crate::inspect::lint::{self, Lint};
use crate::state::Access;
use crate::text::problem::Result;
use crate::text::words::count;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(args: &Args) -> Result<Exit> {
    let lint = match project::open(&args.planning.request(&[])?, Access::Read) {
        Ok(project) => lint::check(&project)?,
        Err(problem) if problem.place().is_some() => {
            Lint { errors: vec![problem], ..Lint::default() }
        }
        Err(problem) => return Err(problem),
    };
    let findings = lint.findings();
    if args.json {
        output::json_if(true, &findings)?;
    } else {
        lint.errors.iter().chain(&lint.warnings).for_each(output::complain);
        let errors = count(findings.len() - lint.warnings.len(), "error");
        output::say(&match findings.len() {
            0 => "No problems found.".into(),
            _ => format!("Found {errors} and {}.", count(lint.warnings.len(), "likely mistake")),
        });
    }
    Ok(if findings.is_empty() { Exit::Success } else { Exit::Failure })
}
