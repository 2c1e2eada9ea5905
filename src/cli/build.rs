//! `datamake [build]`

use super::options::Planning;
use super::reports::Reports;
use super::{Exit, account, output, project};
use crate::build::beacon::Beacon;
use crate::build::session;
use crate::inspect::status::Detail;
use crate::report::dry_run;
use crate::report::json::JsonLog;
use crate::report::terminal::{Terminal, Verbosity};
use crate::run::signals;
use crate::survey::event::{Ending, Event, Observer};
use crate::survey::request::{Force, Manner, Request};
use crate::text::problem::{Problem, Result};
use crate::text::units;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Files, folders, globs or tasks to build
    #[arg(value_name = "GOAL")]
    pub goals: Vec<String>,
    /// Run the goals again even if they are fresh
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub planning: Planning,
}

// The options of every command that builds. clap would show a doc comment as their description.
#[derive(clap::Args, Clone)]
pub struct Options {
    /// Run this goal and all that comes after it again
    #[arg(long, value_name = "GOAL")]
    pub from: Vec<String>,
    /// Run everything again
    #[arg(long)]
    pub force_all: bool,
    /// Print what would run, why, and at what cost; change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Print the dry run as JSON
    #[arg(long, requires = "dry_run")]
    json: bool,
    /// Where jobs run
    #[arg(long, value_name = "WHERE", env = "DATAMAKE_EXECUTOR", default_value = "local")]
    executor: Executor,
    /// How many processors the jobs may occupy [default: the machine's]; on a cluster, how many
    /// jobs may be there [default: 1000]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    jobs: Option<u32>,
    /// How much memory the jobs may occupy [default: the machine's]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| units::size(text))]
    memory: Option<u64>,
    /// How many GPUs the jobs may occupy [default: the machine's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=4096))]
    gpus: Option<u32>,
    /// Start no more jobs after the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Exit instead of waiting for another build
    #[arg(long)]
    no_wait: bool,
    /// Restore nothing; run what is stale
    #[arg(long)]
    pub no_cache: bool,
    /// Take results from the shared cache, and upload none
    #[arg(long)]
    pub cache_read_only: bool,
    /// Print errors only
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print every job's output as it comes
    #[arg(short, long)]
    verbose: bool,
    /// With `json`, print one event a line on standard output
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Write a page about the build that stands alone
    #[arg(long, value_name = "FILE.html", value_parser = |text: &str| report_name(text, &[".html", ".htm"]))]
    report: Option<String>,
    /// Write a JUnit report for CI
    #[arg(long, value_name = "FILE.xml", value_parser = |text: &str| report_name(text, &[".xml"]))]
    junit: Option<String>,
}

/// `--report summary.csv` reads like a flag and a goal, and would replace that file.
fn report_name(text: &str, endings: &[&str]) -> Result<String> {
    if endings.iter().any(|ending| text.to_ascii_lowercase().ends_with(ending)) {
        Ok(text.into())
    } else {
        Err(Problem::new(format!(
            "this names the file that the report is written to, and must end in {}",
            endings[0]
        )))
    }
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Executor {
    Local,
    Slurm,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum LogFormat {
    Text,
    Json,
}

/// The reports are apart, since they outlast the build.
struct Observers<'r>(Vec<Box<dyn Observer>>, &'r mut Reports);

impl Observer for Observers<'_> {
    fn see(&mut self, event: &Event) {
        for observer in &mut self.0 {
            observer.see(event);
        }
        self.1.see(event);
    }
}

pub fn run(args: &Args) -> Result<Exit> {
    args.options.build(&args.options.applied(args.planning.request(&args.goals)?, args.force))
}

impl Options {
    /// A request with those of the options that change what is run. `goals` forces its goals.
    pub fn applied(&self, request: Request, goals: bool) -> Request {
        let force =
            Force { goals, from: self.from.clone(), all: self.force_all, ..Force::default() };
        Request { force, no_cache: self.no_cache, cache_read_only: self.cache_read_only, ..request }
    }

    /// Carries out a request in the current project.
    pub fn build(&self, request: &Request) -> Result<Exit> {
        let mut reports = Reports::new(self.report_files(request));
        let exit = self.build_into(request, &mut reports);
        reports.save();
        exit
    }

    /// The paths of `--report` and `--junit`.
    pub fn report_files(&self, request: &Request) -> [Option<String>; 2] {
        [&self.report, &self.junit].map(|file| file.as_ref().map(|file| request.typed_path(file)))
    }

    /// Carries out one request of those that the reports cover.
    pub fn build_into(&self, request: &Request, reports: &mut Reports) -> Result<Exit> {
        if self.dry_run {
            let status = project::foresee(request, |planner| {
                for notice in planner.jobless_notices() {
                    Terminal::new(Verbosity::Normal).see(&notice);
                }
                planner.status(Detail { jobs: true, commands: true, ..Detail::default() })
            })?;
            return output::show(self.json, &status, dry_run::write).map(|()| Exit::Success);
        }
        let (edges, mut observers) = (project::edges(), Observers(self.observers(), reports));
        let ending = session::build(request, &self.manner(), &edges, &mut observers);
        observers.1.end(request, &edges, ending.as_ref().err());
        Ok(match (signals::received(), ending?) {
            (Some(signal), _) => Exit::Signal(signal),
            (None, Ending::Succeeded) => Exit::Success,
            (None, Ending::Refused) => Exit::Refused,
            (None, Ending::Failed | Ending::Interrupted) => Exit::Failure,
        })
    }

    fn manner(&self) -> Manner {
        let Self { jobs, memory, gpus, fail_fast, no_wait, verbose, .. } = *self;
        Manner {
            jobs,
            memory,
            gpus,
            cluster: self.executor == Executor::Slurm,
            fail_fast,
            no_wait,
            verbose,
            who: account::who(),
        }
    }

    fn observers(&self) -> Vec<Box<dyn Observer>> {
        let terminal = Terminal::new(match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        });
        let mut observers: Vec<Box<dyn Observer>> = match self.log_format {
            LogFormat::Text => vec![Box::new(terminal)],
            LogFormat::Json => {
                vec![Box::new(JsonLog::default()), Box::new(terminal.keep_stdout_clear())]
            }
        };
        observers.push(Box::new(Beacon::default()));
        observers
    }
}
