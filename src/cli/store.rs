//! `datamake store`

use super::options::Planning;
use super::{Exit, output, project, shared};
use crate::build::turn;
use crate::files::layout;
use crate::history::copy_out;
use crate::history::upkeep;
use crate::history::versions;
use crate::report::store;
use crate::report::terminal::{Terminal, Verbosity};
use crate::state::Access;
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::mask::printable;
use crate::text::problem::{Problem, Result};
use crate::text::units::show_size;
use crate::text::words::{count, some_of};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List an output's versions, with the parameters and numbers that differ
    Versions {
        /// An output
        #[arg(value_name = "FILE")]
        output: String,
        #[command(flatten)]
        common: Common,
    },
    /// Copy outputs, as they were after a run, to a folder
    Restore {
        /// Outputs, or folders that hold some [default: every output]
        #[arg(value_name = "FILE")]
        outputs: Vec<String>,
        /// The run
        #[arg(long, value_name = "ID")]
        run: i64,
        /// Where to put the copies; nothing there is replaced
        #[arg(long, value_name = "DIR")]
        to: String,
        #[command(flatten)]
        common: Common,
    },
    /// Show what is kept, and how much room it takes
    Info(Common),
    /// Remove the versions, runs and logs that `keep` lets go
    Gc {
        #[command(flatten)]
        trim: shared::Trim,
        #[command(flatten)]
        common: Common,
    },
    /// Upload the fresh results to the shared cache
    Push {
        /// Files, folders or globs [default: the default goals]
        #[arg(value_name = "GOAL")]
        goals: Vec<String>,
        /// Also upload the sources in Datafile.lock
        #[arg(long)]
        sources: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Rehash every kept version; exit with 1 if one is damaged
    Verify {
        /// Remove the damaged versions
        #[arg(long)]
        prune: bool,
        /// Check the shared cache instead
        #[arg(long)]
        shared: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    planning: Planning,
}

impl Common {
    fn open(&self) -> Result<(Request, Project)> {
        let request = self.planning.request(&[])?;
        project::open(&request, Access::Read).map(|project| (request, project))
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    match &args.command {
        Command::Versions { output, common } => {
            let (request, project) = common.open()?;
            let versions = versions::of(&project, &canonical(&project, &request, output))?;
            output::show(common.json, &versions, store::write_versions)?;
        }
        Command::Info(common) => {
            output::show(common.json, &upkeep::info(&common.open()?.1)?, store::write_info)?;
        }
        Command::Gc { trim, common } if trim.shared => {
            return shared::gc(trim, &common.planning, common.json);
        }
        Command::Gc { common, .. } => gc(common)?,
        Command::Push { goals, sources, common } => {
            return shared::push(goals, *sources, &common.planning, common.json);
        }
        Command::Verify { prune, shared: true, common } => {
            return shared::verify(*prune, &common.planning, common.json);
        }
        Command::Restore { outputs, run, to, common } => return restore(outputs, *run, to, common),
        Command::Verify { prune, common, .. } => return verify(*prune, common),
    }
    Ok(Exit::Success)
}

fn canonical(project: &Project, request: &Request, typed: &str) -> String {
    project.rules.canonical(&request.typed_path(typed)).into_owned()
}

fn restore(files: &[String], run: i64, to: &str, common: &Common) -> Result<Exit> {
    let request = common.planning.request(&[])?;
    let (project, gate) = project::open_alone(&request)?;
    let files: Vec<_> = files.iter().map(|file| canonical(&project, &request, file)).collect();
    let folder = canonical(&project, &request, to);
    if layout::is_reserved(&folder) {
        return Err(Problem::new(format!("{to} lies among datamake's or git's own files"))
            .advise("give `--to` another folder"));
    }
    let report = copy_out::copy_out(&project, run, &files, &folder, &gate)?;
    drop(gate);
    output::show(common.json, &report, |out, report| {
        report.copied.iter().try_for_each(|file| writeln!(out, "{}", printable(file)))
    })?;
    for (file, why) in &report.missed {
        output::say(&format!("Cannot copy {file}: {why}."));
    }
    if !report.temps.is_empty() {
        output::say(&format!(
            "Deleted as `temp`, so left out: {}.",
            some_of(report.temps.iter(), 3)
        ));
    }
    output::say(&format!("Copied {} of run {run} to {to}.", count(report.copied.len(), "output")));
    Ok(if report.missed.is_empty() { Exit::Success } else { Exit::Failure })
}

fn gc(common: &Common) -> Result<()> {
    let (project, gate) = project::open_alone(&common.planning.request(&[])?)?;
    let trimmed = upkeep::collect(&project, &gate)?;
    let (versions, runs) = (count(trimmed.versions, "version"), count(trimmed.runs, "run"));
    output::say(&format!("Removed {versions} ({}) and {runs}.", show_size(trimmed.bytes)));
    output::json_if(common.json, &trimmed)
}

fn verify(prune: bool, common: &Common) -> Result<Exit> {
    let state = common.open()?.1.state;
    if let Some(notice) = &state.notice {
        output::say(&format!("Nothing could be checked: {notice}."));
        return Ok(Exit::Failure);
    }
    let alone = || turn::alone(&state, &mut Terminal::new(Verbosity::Normal));
    let found = upkeep::verify(&state, prune, alone)?;
    output::show(common.json, &found, store::write_faults)?;
    let verdict = match (found.faults.len(), prune) {
        (0, _) => "all are whole".into(),
        (faults, true) => format!("{}; the damaged versions are removed", count(faults, "fault")),
        (faults, false) => {
            format!("{}; `--prune` removes damaged versions", count(faults, "fault"))
        }
    };
    let checked = count(found.checked.count, "version");
    output::say(&format!("Checked {checked} ({}): {verdict}.", show_size(found.checked.bytes)));
    Ok(if found.faults.is_empty() { Exit::Success } else { Exit::Failure })
}
