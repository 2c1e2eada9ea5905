//! Finds the errors and likely mistakes in a project without running anything.

use foldhash::HashSet;
use serde::Serialize;

use super::unclaimed;
use crate::datafile;
use crate::datafile::rule::{Nodes, Rule, Text};
use crate::graph::Graph;
use crate::graph::goal::Goal;
use crate::survey::project::Project;
use crate::text::problem::{Problem, Result};
use crate::text::shell::Script;

/// Each error in the graph costs a new one, and more would scroll the first away.
const MOST_ERRORS: usize = 20;

#[derive(Default)]
pub struct Lint {
    /// What would stop a build.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

/// A problem as plain data.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// `error` or `warning`.
    pub level: &'static str,
    pub message: String,
    pub help: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Lint {
    pub fn findings(&self) -> Vec<Finding> {
        let errors = self.errors.iter().flat_map(|first| [first].into_iter().chain(first.others()));
        let all = errors.map(|error| ("error", error));
        all.chain(self.warnings.iter().map(|warning| ("warning", warning)))
            .map(|(level, problem)| Finding {
                level,
                message: problem.message().into(),
                help: problem.advice().map(String::from),
                file: problem.place().map(|place| place.file.name().into()),
                line: problem.place().map(|place| place.line()),
            })
            .collect()
    }
}

pub fn check(project: &Project) -> Result<Lint> {
    let file = &project.rules.file;
    let mut errors: Vec<_> = file.rules.iter().flat_map(scripts).filter_map(Result::err).collect();
    let hooks = file.hooks.iter().chain(file.schedules.iter().flat_map(|schedule| &schedule.hooks));
    errors.extend(hooks.flat_map(|hook| compiled(&hook.run)).filter_map(Result::err));
    let mut warnings = datafile::lint::check(file);
    match project.graph() {
        Ok(mut graph) => {
            warnings.extend(unclaimed::check(project, &mut graph)?);
            // What a schedule sets may change the paths that can be made.
            let plain = file.schedules.iter().filter(|schedule| schedule.set.is_empty());
            let goals = plain.flat_map(|schedule| &schedule.build);
            errors.extend(goals.filter_map(|goal| graph.hopeless(goal)));
            errors.extend(graph_errors(project, graph)?);
        }
        Err(problem) => errors.push(problem),
    }
    let mut seen = HashSet::default();
    errors.retain(|error| {
        seen.insert((error.message().to_owned(), error.place().map(ToString::to_string)))
    });
    let masked =
        |all: Vec<Problem>| all.into_iter().map(|one| one.masked(project.mask())).collect();
    Ok(Lint { errors: masked(errors), warnings: masked(warnings) })
}

/// All that a rule may run: its recipe, its probes and its hooks.
pub(super) fn scripts(rule: &Rule) -> Vec<Result<(Script, &Text)>> {
    let mut all = compiled(&rule.run);
    all.extend(rule.probes.iter().map(|probe| compile(&[&probe.node])));
    all.extend(rule.hooks.iter().flat_map(|hook| compiled(&hook.node.run)));
    all
}

/// Conditional parts may rule each other out, so each is tried alone among the others.
pub(super) fn compiled(run: &Nodes<Text>) -> Vec<Result<(Script, &Text)>> {
    let mut choices: Vec<_> =
        (0..run.len()).filter(|index| !run[*index].conditions.is_empty()).map(Some).collect();
    if choices.is_empty() && !run.is_empty() {
        choices.push(None);
    }
    let with = |choice: Option<usize>| {
        let parts = run.iter().enumerate();
        let parts =
            parts.filter(|(index, part)| part.conditions.is_empty() || choice == Some(*index));
        compile(&parts.map(|(_, part)| &part.node).collect::<Vec<_>>())
    };
    choices.into_iter().map(with).collect()
}

fn compile<'a>(parts: &[&'a Text]) -> Result<(Script, &'a Text)> {
    match Script::compile(&parts.iter().map(|part| &part.template).collect::<Vec<_>>()) {
        Ok(script) => Ok((script, parts[0])),
        Err((part, problem)) => Err(problem.or_at(&parts[part].place, "in this recipe")),
    }
}

/// What stands in the way of the default goals and of each rule whose jobs can be listed.
fn graph_errors<'a>(project: &'a Project, mut graph: Graph<'a>) -> Result<Vec<Problem>> {
    let rules = &project.rules;
    let listable = rules.ids().filter(|id| rules.unlistable(*id).is_none()).map(Goal::Rule);
    let goals: Vec<_> =
        listable.chain(rules.file.defaults.iter().cloned().map(Goal::Written)).collect();
    // A parameter with no default is meant to be set for the builds that use it.
    let top = rules.scope(rules.top(), &[]);
    let unset: Vec<_> = (0..rules.file.params.len()).filter_map(|at| top.param(at).err()).collect();
    let (mut errors, mut open) = (Vec::new(), vec![goals.as_slice()]);
    while let Some(goals) = open.pop().filter(|_| errors.len() < MOST_ERRORS) {
        let roots: Vec<_> = goals.iter().map(|goal| graph.add_goal(goal.clone())).collect();
        let Err(problem) = graph.want(&roots) else { continue };
        // A walk that has failed leaves the graph half expanded.
        graph = project.graph()?;
        if goals.len() > 1 {
            let (first, second) = goals.split_at(goals.len() / 2);
            open.extend([second, first]);
        } else if !unset.iter().any(|unset| unset.message() == problem.message()) {
            errors.push(problem);
        }
    }
    Ok(errors)
}
