//! Times datamake beside its peers: `cargo bench --bench compare -- [OPTIONS] [CASE…]`.
//!
//! To add a case, write a function that returns rows and list it in `cases`. To add a shape of
//! project, list it in `shapes::SHAPES`.

mod cache;
mod chart;
mod commands;
mod measure;
mod project;
mod reference;
mod results;
mod schedules;
mod shapes;
mod slurm;
mod targets;
mod tools;
mod web;

use std::error::Error;
use std::fs;
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

use crate::project::Project;
use crate::results::Row;
use crate::tools::Tool;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times datamake beside its peers, and prints the results as Markdown.
#[derive(Parser)]
#[command(name = "compare", bin_name = "cargo bench --bench compare --")]
struct Options {
    /// Cases or groups of cases; by default the group `targets`
    #[arg(value_name = "CASE")]
    cases: Vec<String>,
    /// Lists the cases
    #[arg(long)]
    list: bool,
    /// Sizes of the reference pipeline, which has 2N+1 jobs [default: 10 5000 50000, scaled]
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',')]
    samples: Vec<String>,
    /// Multiplies every default size
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Runs of each measurement
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// At most this many for those that rebuild everything
    #[arg(long, value_name = "RUNS", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    slow_runs: u16,
    /// The build tools to time
    #[arg(long, value_delimiter = ',', default_value = "datamake,ninja,make")]
    tools: Vec<Tool>,
    /// Another datamake than the one that cargo built
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Generates the projects in this new or empty folder, and leaves them there
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Draws the reference pipeline's rows at the largest size
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

/// What a case needs to know.
struct Bench {
    root: PathBuf,
    binary: PathBuf,
    tools: Vec<Tool>,
    samples: Vec<usize>,
    scale: f64,
    runs: usize,
    slow_runs: usize,
}

impl Bench {
    fn scaled(&self, size: usize) -> usize {
        ((size as f64 * self.scale).round() as usize).max(1)
    }

    fn slow_runs(&self) -> usize {
        self.runs.min(self.slow_runs)
    }

    fn times_datamake(&self) -> bool {
        self.tools.contains(&Tool::Datamake)
    }

    fn project(&self, name: &str) -> Project {
        Project::at(self.root.join(name))
    }

    fn datamake(&self, project: &Project, args: &[&str]) -> Command {
        project.command(&self.binary, args)
    }
}

type Measure = Box<dyn Fn(&Bench) -> Result<Vec<Row>>>;

struct Case {
    group: &'static str,
    name: &'static str,
    about: &'static str,
    measure: Measure,
}

fn cases() -> Vec<Case> {
    let target = |name, about, measure: fn(&Bench) -> Result<Vec<Row>>| Case {
        group: "targets",
        name,
        about,
        measure: Box::new(measure),
    };
    let mut cases = vec![
        target("first-build", "trivial jobs, from nothing", reference::first_build),
        target("no-op", "nothing changed", reference::no_op),
        target("after-edit", "nothing changed since a short build", reference::after_edit),
        target("unsealed", "nothing changed, and no seal shows it", reference::full_survey),
        target("one-edit", "one raw file changed", reference::one_edit),
        target("touched", "every raw file touched", reference::touched),
        target("memory", "peak memory of a no-op", reference::memory),
        target("stat-floor", "a no-op beside one stat of each file", reference::stat_floor),
        target("bash", "recipes that need bash, beside xargs", targets::bash_recipes),
        target("hash-file", "a 2 GiB input, beside b3sum", targets::hash_file),
        target("hash-folder", "100,000 small files, beside b3sum", targets::hash_folder),
        target("go-back", "an earlier parameter's 2 GiB output, beside a copy", targets::go_back),
        target("cache-small", "10,000 outputs from S3, beside rclone", cache::small),
        target("cache-large", "a 2 GiB output from S3, beside rclone", cache::large),
        target("uneven", "uneven jobs, beside their best order", targets::uneven),
        target("backfill", "365 days that are fresh", schedules::backfill),
        target("idle-serve", "the processor time of an idle scheduler", schedules::idle_serve),
        target("web", "each page, at 100,001 jobs and 1,000 runs", web::pages),
        target("slurm", "200 jobs on Slurm, beside one array", slurm::array),
    ];
    cases.extend(shapes::SHAPES.iter().map(|shape| Case {
        group: "shapes",
        name: shape.name,
        about: shape.about,
        measure: Box::new(|bench| shapes::measure(bench, shape)),
    }));
    cases.extend(commands::COMMANDS.iter().map(|step| Case {
        group: "commands",
        name: step.name,
        about: "on the reference pipeline, piped and on a terminal",
        measure: Box::new(|bench| commands::measure(bench, step)),
    }));
    cases
}

fn main() -> ExitCode {
    run(Options::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(mut options: Options) -> Result<ExitCode> {
    let mut cases = cases();
    if options.list {
        for Case { group, name, about, .. } in &cases {
            println!("{group:9} {name:12} {about}");
        }
        return Ok(ExitCode::SUCCESS);
    }
    // `--samples` takes any number of words, so cases that follow it land there.
    let mut samples = Vec::new();
    for word in &options.samples {
        match word.parse() {
            Ok(0) => return Err("--samples must be at least 1".into()),
            Ok(size) => samples.push(size),
            Err(_) => options.cases.push(word.clone()),
        }
    }
    if options.cases.is_empty() {
        options.cases.push("targets".into());
    }
    let is_named = |case: &Case, word: &String| ["all", case.group, case.name].contains(&&**word);
    if let Some(word) = options.cases.iter().find(|w| !cases.iter().any(|c| is_named(c, w))) {
        return Err(format!("there is no case `{word}`; --list shows them").into());
    }
    cases.retain(|case| options.cases.iter().any(|word| is_named(case, word)));

    // Not the system's temporary folder, which may be held in memory.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let root = path::absolute(options.keep.unwrap_or_else(|| scratch.path().into()))?;
    fs::create_dir_all(&root)?;
    if fs::read_dir(&root)?.next().is_some() {
        return Err(format!("{} is not empty; give --keep a new folder", root.display()).into());
    }
    let binary = path::absolute(options.binary.unwrap_or(env!("CARGO_BIN_EXE_datamake").into()))?;
    options.tools.retain(|tool| *tool == Tool::Datamake || tools::is_installed(tool.name()));
    let (tools, scale, runs) = (options.tools, options.scale, options.runs.into());
    let slow_runs = options.slow_runs.into();
    let mut bench = Bench { root, binary, tools, samples, scale, runs, slow_runs };
    if bench.samples.is_empty() {
        bench.samples = vec![10, bench.scaled(5_000), bench.scaled(50_000)];
    }
    bench.samples.sort_unstable();
    bench.samples.dedup();

    let (mut rows, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for case in &cases {
        eprintln!("{}: {}", case.name, case.about);
        match (case.measure)(&bench) {
            Ok(measured) => rows.extend(measured),
            Err(error) => {
                println!("**{} failed:** {error}\n", case.name);
                status = ExitCode::FAILURE;
            }
        }
    }
    rows.retain(|row| !row.timings.is_empty());
    results::print(&rows);
    if let Some(path) = options.chart {
        fs::write(path, chart::draw(&rows)?)?;
    }
    Ok(status)
}
