//! The versions of an output that are still to be had, and what sets them apart.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::runs::{self, moment};
use crate::files::disk::Role;
use crate::graph;
use crate::graph::leftover::History;
use crate::state::State;
use crate::state::record::{Fact, Kept};
use crate::survey::event::Summary;
use crate::survey::project::Project;
use crate::text::problem::{Problem, Result};

/// A larger JSON file is data, not a handful of metrics.
const LARGEST_JSON: u64 = 64 << 10;

#[derive(Clone, Debug, Serialize)]
pub struct Versions {
    pub path: String,
    /// Oldest first.
    pub versions: Vec<VersionView>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct VersionView {
    /// The run that made it.
    pub run: i64,
    #[cfg_attr(feature = "web", schema(value_type = String, format = DateTime))]
    pub made: Timestamp,
    pub size: u64,
    pub digest: String,
    /// It is the one at the output's path.
    pub current: bool,
    /// Where it is, from the project's folder.
    pub location: String,
    /// The parameters of its job and of the jobs upstream that are not the same for all versions.
    pub params: BTreeMap<String, String>,
    /// The numbers in a small JSON file, by their dotted keys.
    #[cfg_attr(feature = "web", schema(value_type = Object))]
    pub numbers: serde_json::Map<String, Value>,
}

/// The keys of the jobs that have made a file, as far as the manifest remembers.
pub(super) fn makers(state: &State, file: &str) -> Result<BTreeSet<String>> {
    let kept = state.versions_of(file)?.into_iter().map(|version| version.job);
    Ok(kept.chain(state.placed_at(file)?.map(|placed| placed.job)).collect())
}

/// `file` is a canonical path.
pub fn of(project: &Project, file: &str) -> Result<Versions> {
    let (state, mut results) = (&*project.state, Vec::new());
    for job in makers(state, file)? {
        results.extend(state.results_of(&job)?.into_iter().map(|kept| (job.clone(), kept)));
    }
    if results.is_empty() {
        let problem = Problem::new(format!("no version of {file} is kept"));
        return Err(match state.placed(file)? {
            Some(folder) => problem.advise(format!("it is kept as part of {}", folder.path)),
            None => problem.suggest(file, state.placed_paths(|_| true)?),
        });
    }
    results.sort_by_key(|(_, kept)| kept.id);
    let present = project.rules.disk.look(file, Role::Output).ok().flatten();
    let mut lineage = Lineage::new(project);
    let (mut versions, mut seen) = (Vec::new(), HashSet::default());
    let newest = results.last().map(|(_, kept)| kept.made.made_at);
    for (job, kept) in &results {
        let Some(output) = kept.made.outputs.iter().find(|output| output.path == file) else {
            continue;
        };
        let in_place = present.is_some_and(|present| present.digest == output.digest);
        let location = match state.version(file, output.digest)? {
            _ if in_place => file.to_owned(),
            Some(version) => version.location,
            None => continue,
        };
        // A restored result repeats the one that it brought back.
        if seen.insert((output.digest, kept.made.made_at)) {
            versions.push(VersionView {
                run: kept.run,
                made: moment(kept.made.made_at),
                size: output.size,
                digest: output.digest.hex(),
                current: in_place && newest == Some(kept.made.made_at),
                params: lineage.params(job, kept)?,
                numbers: numbers(&location, output.size),
                location,
            });
        }
    }
    let mut common = versions.first().map(|first| first.params.clone()).unwrap_or_default();
    common.retain(|name, value| versions.iter().all(|other| other.params.get(name) == Some(value)));
    for version in &mut versions {
        version.params.retain(|name, _| !common.contains_key(name));
    }
    Ok(Versions { path: file.into(), versions })
}

fn numbers(location: &str, size: u64) -> serde_json::Map<String, Value> {
    fn gather(key: String, value: Value, found: &mut serde_json::Map<String, Value>) {
        let below = |name: String| if key.is_empty() { name } else { format!("{key}.{name}") };
        match value {
            Value::Object(map) => map.into_iter().for_each(|(k, v)| gather(below(k), v, found)),
            Value::Array(items) => items
                .into_iter()
                .enumerate()
                .for_each(|(index, item)| gather(below(index.to_string()), item, found)),
            Value::Number(_) if !key.is_empty() => drop(found.insert(key, value)),
            _ => {}
        }
    }
    let mut found = serde_json::Map::new();
    // A link has no size of its own, and may lead anywhere.
    let bytes = (1..=LARGEST_JSON).contains(&size).then(|| std::fs::read(location).ok()).flatten();
    let bytes = bytes.unwrap_or_default();
    if let Ok(value) = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0) {
        gather(String::new(), value, &mut found);
    }
    found
}

/// A result's own parameters, and the results that it was made from.
struct Step {
    params: BTreeMap<String, String>,
    before: Vec<(Rc<Maker>, i64)>,
}

struct Maker {
    job: String,
    rule: String,
}

/// Walks from results to those before them, reading each once.
struct Lineage<'a> {
    project: &'a Project,
    steps: HashMap<i64, Rc<Step>>,
    makers: HashMap<String, Option<Rc<Maker>>>,
    summaries: HashMap<i64, Option<Summary>>,
}

impl<'a> Lineage<'a> {
    fn new(project: &'a Project) -> Self {
        let (steps, makers, summaries) = Default::default();
        Self { project, steps, makers, summaries }
    }

    /// A build gives all jobs of a rule the same parameters, so one job stands for its rule.
    fn params(&mut self, job: &str, kept: &Kept) -> Result<BTreeMap<String, String>> {
        let rule = self.maker(job)?.map(|maker| maker.rule.clone()).unwrap_or_default();
        let mut open = vec![self.step(&rule, kept.id)?];
        let (mut params, mut rules) = (BTreeMap::new(), HashSet::default());
        while let Some(step) = open.pop() {
            for (name, value) in &step.params {
                params.entry(name.clone()).or_insert_with(|| value.clone());
            }
            for (maker, result) in &step.before {
                if rules.insert(maker.rule.clone()) {
                    open.push(self.step(&maker.rule, *result)?);
                }
            }
        }
        Ok(params)
    }

    fn maker(&mut self, file: &str) -> Result<Option<Rc<Maker>>> {
        if let Some(known) = self.makers.get(file) {
            return Ok(known.clone());
        }
        let state = &self.project.state;
        let maker = match state.placed(file)? {
            Some(placed) => Some(Maker { job: placed.job, rule: placed.rule }),
            // A task is not placed, and a cleaned output is not any more.
            None => state
                .result_before(file, i64::MAX)?
                .map(|_| Maker { job: file.into(), rule: graph::shown(file).into() }),
        };
        Ok(self.makers.entry(file.into()).or_insert(maker.map(Rc::new)).clone())
    }

    fn step(&mut self, rule: &str, result: i64) -> Result<Rc<Step>> {
        if let Some(known) = self.steps.get(&result) {
            return Ok(known.clone());
        }
        let state = &*self.project.state;
        let mut step = Step { params: BTreeMap::new(), before: Vec::new() };
        let Some(kept) = state.result(result)? else { return Ok(Rc::new(step)) };
        let mut files: Vec<String> = kept.made.implied.into_iter().map(|(file, _)| file).collect();
        for fact in kept.made.facts {
            match fact {
                Fact::Value(label, value) => {
                    let name = label.split(" (as $").next().unwrap_or_default();
                    if self.project.rules.file.params.iter().any(|param| param.name == name) {
                        step.params.insert(name.into(), value.replace('\n', ","));
                    }
                }
                Fact::Input(file, _) => files.push(file),
                Fact::Inputs(list) => {
                    for (_, piece) in state.list(list)? {
                        files.extend(state.list(piece)?.into_iter().map(|(file, _)| file));
                    }
                }
                _ => {}
            }
        }
        // The run's summary also has the parameters that only paths and wildcards use.
        if let Entry::Vacant(unread) = self.summaries.entry(kept.run) {
            unread.insert(state.run(kept.run)?.as_ref().and_then(runs::summary_of));
        }
        let tallies = self.summaries[&kept.run].iter().flat_map(|summary| &summary.rules);
        step.params.extend(
            tallies.filter(|tally| tally.rule == rule).flat_map(|tally| tally.params.clone()),
        );
        let mut rules = HashSet::default();
        for file in files {
            if let Some(maker) = self.maker(&file)?.filter(|maker| rules.insert(maker.rule.clone()))
            {
                step.before.extend(state.result_before(&maker.job, result)?.map(|id| (maker, id)));
            }
        }
        Ok(self.steps.entry(result).or_insert(Rc::new(step)).clone())
    }
}
