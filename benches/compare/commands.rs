//! datamake's commands, each timed on a project and on one ten times its size.

use datamake::text::words::{count, number};

use crate::measure::{Contender, Output, race, time, time_on};
use crate::project::Project;
use crate::results::{Must, Row};
use crate::tools::Tool;
use crate::{Bench, Result};

/// A command to time.
pub struct Step {
    pub name: &'static str,
    args: &'static [&'static str],
    env: &'static [(&'static str, &'static str)],
    /// Comes before each run, untimed.
    prepare: fn(&Bench, &Project) -> Result<()>,
    once: bool,
}

impl Step {
    pub const fn new(name: &'static str, args: &'static [&'static str]) -> Self {
        Self { name, args, env: &[], prepare: |_, _| Ok(()), once: false }
    }

    /// For a command that would have nothing to do a second time.
    pub const fn once(self) -> Self {
        Self { once: true, ..self }
    }

    pub const fn after(self, prepare: fn(&Bench, &Project) -> Result<()>) -> Self {
        Self { prepare, ..self }
    }
}

pub const COMMANDS: &[Step] = &[
    Step::new("one-file", &["count/s0000000.txt"]),
    Step::new("status", &["status"]),
    Step::new("why", &["why", "total.txt"]),
    Step::new("graph", &["graph"]),
    Step::new("graph-files", &["graph", "--files"]),
    Step::new("dry-run", &["-n", "--force-all"]),
    Step::new("runs", &["runs", "--stats"]),
    // As the shell asks when Tab is pressed.
    Step {
        env: &[("COMPLETE", "fish")],
        ..Step::new("completions", &["--", "datamake", "count/s00000"])
    },
    Step::new("rebuild", &["-j2", "--force-all"]).once(),
    Step { prepare: build, ..Step::new("clean", &["clean", "--all"]).once() },
    Step { prepare: fill_store, ..Step::new("store-gc", &["store", "gc"]).once() },
    Step { prepare: forget, ..Step::new("adopt", &["adopt"]) },
];

fn build(bench: &Bench, project: &Project) -> Result<()> {
    time(Tool::Datamake.build(bench, project)).map(drop)
}

fn fill_store(bench: &Bench, project: &Project) -> Result<()> {
    build(bench, project)?;
    time(bench.datamake(project, &["clean", "--all"])).map(drop)
}

fn forget(_: &Bench, project: &Project) -> Result<()> {
    Ok(project.remove(&[".datamake"])?)
}

pub fn measure(bench: &Bench, step: &Step) -> Result<Vec<Row>> {
    let generate = |_: &Bench, project: &Project, size| Tool::Datamake.generate(project, size);
    let Some(pair) = Pair::open(bench, "commands", (500, "sample"), generate)? else {
        return Ok(Vec::new());
    };
    for (_, project) in &pair.projects {
        build(bench, project)?;
    }
    let outputs = [("piped", Output::Piped), ("terminal", Output::Terminal)];
    outputs.into_iter().map(|(label, output)| pair.race(label, step, output)).collect()
}

/// A project at size n and at 10n.
pub struct Pair<'a> {
    bench: &'a Bench,
    unit: &'a str,
    pub projects: Vec<(usize, Project)>,
}

impl<'a> Pair<'a> {
    /// None if datamake is not among the tools.
    pub fn open(
        bench: &'a Bench,
        name: &str,
        (size, unit): (usize, &'a str),
        generate: fn(&Bench, &Project, usize) -> Result<()>,
    ) -> Result<Option<Self>> {
        if !bench.times_datamake() {
            return Ok(None);
        }
        let mut projects = Vec::new();
        for size in [bench.scaled(size), 10 * bench.scaled(size)] {
            let project = bench.project(&format!("{name}-{size}"));
            if !project.folder.exists() {
                generate(bench, &project, size)?;
            }
            projects.push((size, project));
        }
        Ok(Some(Self { bench, unit, projects }))
    }

    pub fn race(&self, label: &str, step: &Step, output: Output) -> Result<Row> {
        let contenders = self.projects.iter().map(|(_, project)| {
            Contender::new("datamake", move |_| {
                (step.prepare)(self.bench, project)?;
                let mut command = self.bench.datamake(project, step.args);
                command.envs(step.env.iter().copied());
                time_on(output, command)
            })
        });
        let timings = race(if step.once { 1 } else { self.bench.runs }, contenders.collect())?;
        let size =
            format!("{} → {}", number(self.projects[0].0), count(self.projects[1].0, self.unit));
        Ok(Row::new(&format!("{label}: {}", step.name), size, timings, Must::GrowInStep))
    }
}
