//! The cases that run the reference pipeline with every build tool.

use std::time::Instant;
use std::{fs, io, thread};

use datamake::text::words::count;

use crate::measure::{Contender, Sample, Timing, race, time};
use crate::project::{Project, check_same, let_clock_tick, name, names};
use crate::results::{Must, Row};
use crate::tools::Tool;
use crate::{Bench, Result};

/// Below this many samples the time is mostly start-up, and the targets for speed do not apply.
const LARGE: usize = 5_000;
const SMALL: usize = 10;
const HUGE: usize = 50_000;

/// One project for each tool. The cases share them, since a first build can take minutes.
struct Pipeline<'a> {
    bench: &'a Bench,
    samples: usize,
    projects: Vec<(Tool, Project)>,
}

impl<'a> Pipeline<'a> {
    fn open(bench: &'a Bench, samples: usize) -> Result<Self> {
        let mut projects = Vec::new();
        for &tool in &bench.tools {
            let project = bench.project(&format!("reference-{samples}/{}", tool.name()));
            if !project.folder.exists() {
                tool.generate(&project, samples)?;
            }
            projects.push((tool, project));
        }
        Ok(Self { bench, samples, projects })
    }

    fn built(self) -> Result<Self> {
        for (tool, project) in &self.projects {
            time(tool.build(self.bench, project))?;
        }
        Ok(self)
    }

    /// Times a build after `prepare`, and checks that the tools agree.
    fn race(
        &self,
        rounds: usize,
        prepare: impl Fn(Tool, &Project, usize) -> Result<()>,
    ) -> Result<Vec<Timing>> {
        let prepare = &prepare;
        let contenders = self.projects.iter().map(|(tool, project)| {
            Contender::new(tool.name(), move |round| {
                prepare(*tool, project, round)?;
                time(tool.build(self.bench, project))
            })
        });
        let timings = race(rounds, contenders.collect())?;
        let projects: Vec<&Project> = self.projects.iter().map(|(_, project)| project).collect();
        let outputs = names(self.samples)
            .flat_map(|name| [format!("clean/{name}.txt"), format!("count/{name}.txt")]);
        check_same(&projects, outputs.chain(["total.txt".into()]))?;
        Ok(timings)
    }

    fn race_no_op(&self) -> Result<Vec<Timing>> {
        self.race(self.bench.runs, |_, _, _| Ok(()))
    }

    fn row(&self, case: &str, timings: Vec<Timing>, must: Must) -> Row {
        Row::new(case, count(2 * self.samples + 1, "job"), timings, must)
    }

    fn beats_ninja(&self, speed: f64) -> Must {
        Must::Speed { peer: "ninja", at_least: (self.samples >= LARGE).then_some(speed) }
    }

    /// A row for the chart, which must be `speed` times as fast as ninja if it is large.
    fn headline(&self, case: &str, timings: Vec<Timing>, speed: f64) -> Row {
        Row { headline: Some(self.samples), ..self.row(case, timings, self.beats_ninja(speed)) }
    }

    /// The length must be one that no case has used, so that nothing is cut off early or restored.
    fn edit(&self, project: &Project, length: usize) -> Result<()> {
        let_clock_tick();
        Ok(project.write(&format!("raw/{}.txt", name(self.samples / 2)), &"x".repeat(length))?)
    }
}

fn at_each_size(bench: &Bench, row: impl Fn(Pipeline) -> Result<Row>) -> Result<Vec<Row>> {
    bench.samples.iter().map(|&samples| row(Pipeline::open(bench, samples)?)).collect()
}

pub fn first_build(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let timings = pipeline.race(bench.slow_runs(), |tool, project, _| tool.reset(project))?;
        Ok(pipeline.headline("First build", timings, 1.0))
    })
}

pub fn no_op(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let mut row = pipeline.headline("No-op", pipeline.race_no_op()?, 2.0);
        if pipeline.samples <= SMALL {
            row.must = Must::Quick { peer: "ninja", at_least: 1.0 / 2.5, or_seconds: 0.005 };
        }
        Ok(row)
    })
}

pub fn after_edit(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let timings = pipeline.race(bench.runs, |tool, project, round| {
            pipeline.edit(project, 101 + 2 * round)?;
            time(tool.build(bench, project)).map(drop)
        })?;
        Ok(pipeline.row("No-op right after a build", timings, pipeline.beats_ninja(2.0)))
    })
}

/// As after a reboot, or for other goals: the whole graph is made and judged.
pub fn full_survey(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let timings = pipeline.race(bench.runs, |_, project, _| {
            Ok(datamake::files::moves::remove(project.folder.join(datamake::files::layout::SEAL))?)
        })?;
        Ok(pipeline.row(
            "No-op without a seal",
            timings,
            Must::Speed { peer: "ninja", at_least: None },
        ))
    })
}

pub fn one_edit(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let timings = pipeline
            .race(bench.runs, |_, project, round| pipeline.edit(project, 100 + 2 * round))?;
        Ok(pipeline.headline("One edit", timings, 1.3))
    })
}

pub fn touched(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let timings = pipeline.race(bench.slow_runs(), |_, project, _| {
            Ok(project.touch_each("raw/%.txt", pipeline.samples)?)
        })?;
        Ok(pipeline.headline("All inputs touched", timings, 50.0))
    })
}

pub fn memory(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let must = Must::Memory { peer: "ninja", applies: pipeline.samples >= HUGE };
        Ok(pipeline.row("Peak memory of a no-op", pipeline.race_no_op()?, must))
    })
}

pub fn stat_floor(bench: &Bench) -> Result<Vec<Row>> {
    at_each_size(bench, |pipeline| {
        let pipeline = pipeline.built()?;
        let (tool, project) = pipeline.projects.first().ok_or("no tool is installed")?;
        let contenders = vec![
            Contender::new(tool.name(), |_| time(tool.build(bench, project))),
            Contender::new("stat", |_| stat_all(project, pipeline.samples)),
        ];
        let must = Must::Speed { peer: "stat", at_least: None };
        Ok(pipeline.row("No-op beside the floor", race(bench.runs, contenders)?, must))
    })
}

/// The least that any correct no-op does: one `stat` of each file, here on two threads.
fn stat_all(project: &Project, samples: usize) -> Result<Sample> {
    let half = |first: usize| -> io::Result<()> {
        for folder in ["raw", "clean", "count"] {
            let folder = fs::File::open(project.folder.join(folder))?;
            for index in (first..samples).step_by(2) {
                rustix::fs::statat(&folder, name(index) + ".txt", rustix::fs::AtFlags::empty())?;
            }
        }
        Ok(())
    };
    let start = Instant::now();
    thread::scope(|scope| {
        let other = scope.spawn(|| half(1));
        half(0).and(other.join().expect("a stat does not panic"))
    })?;
    Ok(Sample { seconds: start.elapsed().as_secs_f64(), peak_bytes: None })
}
