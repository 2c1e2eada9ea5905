//! Probes: commands whose output joins a fingerprint.

use foldhash::HashMap;

use super::board::Phase;
use super::planner::Planner;
use crate::files::digest::Digest;
use crate::files::pool;
use crate::graph::io::Io;
use crate::graph::node::{Edge, NodeId};
use crate::plan::fingerprint::{Facts, Fingerprint};
use crate::run::process::{End, Launch, Processes};
use crate::state::record::Fact;
use crate::text::problem::Result;
use crate::text::shell::Script;

#[derive(Clone)]
pub(crate) struct Probe {
    /// Jobs whose probes have the same key share a value.
    pub key: Digest,
    /// What it is called among the job's facts.
    pub name: String,
    pub command: String,
    pub launch: Launch,
    pub lists: Vec<(String, String)>,
}

#[derive(Clone)]
pub(crate) struct ProbeFailure {
    pub command: String,
    pub cause: String,
    pub tail: Vec<String>,
}

pub(crate) type Answer = Result<String, ProbeFailure>;
pub(crate) type Probes = HashMap<Digest, Answer>;

pub(crate) enum Probed {
    /// Each probe's name and value.
    Values(Vec<(String, String)>),
    Unknown(Vec<Probe>),
    Failed(ProbeFailure),
}

/// A probe's output as a value. The first line of a long one tells what it is, and its digest the rest.
pub(crate) fn value_of(output: &[u8]) -> String {
    const LONGEST: usize = 200;
    let text = String::from_utf8_lossy(output);
    match text.trim_end() {
        whole if whole.len() <= LONGEST && str::from_utf8(output).is_ok() => whole.to_owned(),
        long => {
            // A line is kept whole or not at all, since the mask does not know half a secret.
            let line = long.lines().next().filter(|line| line.len() <= LONGEST);
            format!("{} {}", &Digest::of(output).hex()[..32], line.unwrap_or_default())
        }
    }
}

impl Probe {
    pub fn ask(&self, processes: &Processes) -> Answer {
        let fail = |cause, tail| ProbeFailure {
            command: self.command.clone(),
            cause: format!("its probe failed: {cause}"),
            tail,
        };
        let asked = processes.capture_with(&self.lists, &self.launch, &[]);
        let (exit, output) = asked.map_err(|error| fail(error.to_string(), Vec::new()))?;
        match exit.end {
            End::Success => Ok(value_of(&output)),
            End::Failed(cause) => Err(fail(cause, exit.tail)),
            End::Stopped => Err(fail("it was stopped".into(), exit.tail)),
        }
    }
}

impl Planner<'_> {
    /// A job's probes. `scratch` starts the names of their files; by default they lie outside the
    /// project, which may be read-only.
    pub(crate) fn probes_of(&self, job: NodeId, scratch: Option<&str>) -> Result<Vec<Probe>> {
        let (graph, mut probes) = (&self.graph, Vec::new());
        let scope = graph.scope(job);
        for (index, text) in scope.all(&scope.rule.probes)?.into_iter().enumerate() {
            let scratch = match scratch {
                Some(scratch) => format!("{scratch}-probe{index}"),
                None => self.scratch.prefix((job, index)),
            };
            let mut io = Io::new(graph, job);
            io.scratch = &scratch;
            let script = Script::compile(&[&text.template])
                .map_err(|(_, problem)| problem.or_at(&text.place, "in this probe"))?;
            let (mut launch, command) = self.launch(scope.with(&io), &script, scratch.clone())?;
            let variables = script.variables().iter().map(String::as_str);
            launch.container =
                self.container(job, [&*scratch].into_iter(), variables, [].into_iter())?;
            let mut key = Fingerprint::default();
            self.describe_container(scope, &mut key)?;
            key.add(Fact::Value("probe", &command));
            for (name, value) in &launch.env {
                key.add(Fact::Value(name, value));
            }
            for word in &launch.wrap {
                key.add(Fact::Value("wrap", word));
            }
            let needs = graph
                .edges(job)
                .iter()
                .filter(|edge| edge.input == Edge::NEEDS)
                .flat_map(|edge| graph.members(edge.link));
            for task in needs {
                key.add(Fact::Output(graph.paths.get(task)));
            }
            // A probe that reads an input must come after it.
            for dep in graph.deps(job).iter().filter(|dep| graph.node(**dep).keys.is_empty()) {
                key.add(Fact::Output(graph.key(*dep)));
            }
            let name = format!("probe `{}`", text.template.source);
            probes.push(Probe {
                key: key.finish(),
                name,
                command: self.project.masked(&command),
                launch,
                lists: io.lists.take(),
            });
        }
        Ok(probes)
    }

    pub(crate) fn probed(&self, job: NodeId) -> Result<Probed> {
        if let Some(image) = self.absent_image(job)? {
            let cause = format!("its probe runs in the image {image}, which is not here");
            return Ok(Probed::Failed(ProbeFailure {
                command: String::new(),
                cause,
                tail: vec![],
            }));
        }
        let (mut values, mut unknown) = (Vec::new(), Vec::new());
        for probe in self.probes_of(job, None)? {
            match self.probes.get(&probe.key) {
                Some(Ok(value)) => values.push((probe.name, value.clone())),
                Some(Err(failure)) => return Ok(Probed::Failed(failure.clone())),
                None => unknown.push(probe),
            }
        }
        Ok(if unknown.is_empty() { Probed::Values(values) } else { Probed::Unknown(unknown) })
    }

    /// Runs probes and waits for them, so that their jobs can be judged again.
    pub(crate) fn run_probes(&mut self, asking: Vec<(NodeId, Vec<Probe>)>) -> Result<()> {
        let probes: HashMap<_, _> =
            asking.iter().flat_map(|(_, probes)| probes).map(|probe| (probe.key, probe)).collect();
        if !probes.is_empty() {
            let (processes, (post, answers)) =
                (self.project.processes(), std::sync::mpsc::channel());
            pool::blocking(probes.len().min(rayon::current_num_threads() * 2))?.in_place_scope(
                |threads| {
                    for (probe, post) in probes.values().zip(std::iter::repeat(post)) {
                        threads.spawn(move |_| drop(post.send((probe.key, probe.ask(processes)))));
                    }
                },
            );
            self.probes.extend(answers.try_iter());
        }
        for (job, _) in asking {
            self.board.set(job, Phase::Pending);
        }
        Ok(())
    }
}
