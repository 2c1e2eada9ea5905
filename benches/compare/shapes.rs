//! Shapes of project that stress one thing each, at size n and at ten times that.

use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::commands::{Pair, Step};
use crate::measure::{Output, time};
use crate::project::{Project, name, names};
use crate::results::Row;
use crate::tools::Tool;
use crate::{Bench, Result};

pub struct Shape {
    pub name: &'static str,
    pub about: &'static str,
    /// The smaller size, and what it counts.
    size: (usize, &'static str),
    /// Once built, the project's `total.txt` has a line for each unit of size.
    generate: fn(&Bench, &Project, usize) -> Result<()>,
    steps: &'static [Step],
}

const PLAN: Step = Step::new("dry run", &["-n"]);
const FIRST_BUILD: Step = Step::new("first build", &["-j2"]).once();
const NO_OP: Step = Step::new("no-op", &["-j2"]);
const STATUS: Step = Step::new("status", &["status"]);
const WHY: Step = Step::new("why", &["why", "total.txt"]);
const USUAL: &[Step] = &[PLAN, FIRST_BUILD, NO_OP, STATUS, WHY];
/// A first build that is over in a second is repeated, since one pause of the disk would double it.
const SHORT_BUILD: Step = Step::new("first build", &["-j2"])
    .after(|_, project| Ok(project.remove(&[".datamake", "listing", "total.txt"])?));
const SHORT: &[Step] = &[PLAN, SHORT_BUILD, NO_OP, STATUS, WHY];
const HISTORY: &[Step] = &[
    NO_OP,
    Step::new("runs", &["runs"]),
    Step::new("runs --stats", &["runs", "--stats"]),
    Step::new("store gc", &["store", "gc"]),
];

const fn shape(
    name: &'static str,
    about: &'static str,
    size: (usize, &'static str),
    generate: fn(&Bench, &Project, usize) -> Result<()>,
) -> Shape {
    Shape { name, about, size, generate, steps: USUAL }
}

pub const SHAPES: &[Shape] = &[
    shape("pipeline", "the reference pipeline", (5_000, "sample"), pipeline),
    shape("chain", "each job reads the one before", (1_000, "job"), chain),
    Shape {
        steps: SHORT,
        ..shape("fan-in", "one job reads every source", (10_000, "input"), fan_in)
    },
    shape("folders", "a small folder for each job", (500, "folder"), folders),
    Shape {
        steps: SHORT,
        ..shape("big-folder", "one huge folder input", (10_000, "file"), big_folder)
    },
    shape("sheet", "a job for each row of a sheet", (10_000, "row"), sheet),
    shape("rules", "targets that are written out", (200, "rule"), rules),
    shape("python", "scripts with implied inputs", (100, "job"), python),
    shape("late", "chunks that are not known in advance", (1_000, "chunk"), late),
    shape("globs", "each job has its own glob and shares a large one", (1_000, "job"), globs),
    Shape { steps: HISTORY, ..shape("history", "many past runs", (100, "run"), history) },
    Shape {
        steps: &[PLAN, STATUS],
        ..shape("million", "a million jobs, planned and not run", (100_000, "job"), million)
    },
];

pub fn measure(bench: &Bench, shape: &Shape) -> Result<Vec<Row>> {
    let Some(pair) = Pair::open(bench, shape.name, shape.size, shape.generate)? else {
        return Ok(Vec::new());
    };
    let rows = shape.steps.iter().map(|step| pair.race(shape.name, step, Output::Piped));
    let rows = rows.collect::<Result<_>>()?;
    if shape.steps.iter().any(|step| step.name == NO_OP.name) {
        for (size, project) in &pair.projects {
            let lines =
                BufReader::new(File::open(project.folder.join("total.txt"))?).lines().count();
            if lines != *size {
                return Err(format!("total.txt has {lines} lines, not {size}").into());
            }
        }
    }
    Ok(rows)
}

/// Writes the Datafile: these rules, and one that gathers the files of `gathered`.
fn datafile(project: &Project, rules: &str, gathered: &str) -> Result<()> {
    let run = r#"run "xargs cat < {input:list} > {output}""#;
    let total = format!(r#"target "total.txt" {{ input "{gathered}"; {run}; }}"#);
    Ok(project.write("Datafile.kdl", &format!("{rules}\n{total}"))?)
}

fn pipeline(_: &Bench, project: &Project, size: usize) -> Result<()> {
    Tool::Datamake.generate(project, size)
}

fn chain(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write("start.txt", "start")?;
    let previous = |index: usize| match index.checked_sub(1) {
        Some(previous) => format!("out/{}", name(previous)),
        None => "start.txt".into(),
    };
    let rows = (0..size).map(|index| format!("{},{}", name(index), previous(index)));
    project.write_lines("steps.csv", ["step,previous".into()].into_iter().chain(rows))?;
    let rules = r#"wildcard "step" sheet="steps.csv"
target "out/{step}" { input "{step.previous}"; run "cp {input} {output}"; }"#;
    datafile(project, rules, "out/{step}")
}

fn fan_in(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("raw/%", size)?;
    datafile(project, "", "raw/*")
}

fn folders(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("raw/%/data.txt", size)?;
    let rules =
        r#"target "out/{s}/data.txt" { input "raw/{s}/data.txt"; run "cp {input} {output}"; }"#;
    datafile(project, rules, "out/*/data.txt")
}

fn big_folder(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("data/%", size)?;
    datafile(
        project,
        r#"target "listing" { input "data/"; run "ls {input} > {output}"; }"#,
        "listing",
    )
}

fn sheet(_: &Bench, project: &Project, size: usize) -> Result<()> {
    let rows = names(size).map(|name| format!("{name},label-{name},pass"));
    project.write_lines("samples.csv", ["sample,label,qc".into()].into_iter().chain(rows))?;
    let rules = r#"wildcard "sample" sheet="samples.csv" where="qc=pass"
target "out/{sample}" { run "basename {sample.label} > {output}"; }"#;
    datafile(project, rules, "out/{sample}")
}

fn rules(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("raw/%", size)?;
    let rule =
        |s| format!(r#"target "out/{s}" {{ input "raw/{s}"; run "cp {{input}} {{output}}"; }}"#);
    datafile(project, &names(size).map(rule).collect::<Vec<_>>().join("\n"), "out/*")
}

fn python(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("raw/%", size)?;
    project.write("label.txt", "sample")?;
    project.write("labels.py", "LABEL = open('label.txt').read().strip()")?;
    let script = "import sys\nimport labels\nprint(labels.LABEL, open(sys.argv[1]).read().strip())";
    project.write("label.py", script)?;
    let rules =
        r#"target "out/{s}" { input "raw/{s}"; run "python3 label.py {input} > {output}"; }"#;
    datafile(project, rules, "out/*")
}

fn late(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_lines("big.txt", names(size))?;
    let rules = r#"target "chunks/" { input "big.txt"; run "split -a 5 -l 1 {input} {output}/"; }
target "out/{n}" { input "chunks/{n}"; run "cp {input} {output}"; }"#;
    datafile(project, rules, "out/*")
}

fn globs(_: &Bench, project: &Project, size: usize) -> Result<()> {
    project.write_each("parts/%-1.txt", size)?;
    project.write_each("reference/%.txt", size)?;
    let rules = r#"target "out/{s}" {
    input "parts/{s}-*.txt"
    input "reference/*.txt" as="reference"
    run "cat {input} > {output}"
}"#;
    datafile(project, rules, "out/*")
}

fn history(bench: &Bench, project: &Project, size: usize) -> Result<()> {
    let rules = format!(
        r#"param "round" default={size}
target "numbers" {{ run "seq 1 {{round}} > {{output}}"; }}"#
    );
    datafile(project, &rules, "numbers")?;
    for round in 1..=size {
        time(bench.datamake(project, &["-p", &format!("round={round}")]))?;
    }
    Ok(())
}

fn million(_: &Bench, project: &Project, size: usize) -> Result<()> {
    let rules = format!(
        r#"wildcard "n" from=1 to={size}
target "out/{{n}}" {{ run "basename {{n}} > {{output}}"; }}"#
    );
    datafile(project, &rules, "out/{n}")
}
