//! Checks the rules against each other, against the commands and against the project's own files.

use foldhash::{HashMap, HashSet};

use super::COMMANDS;
use super::faults::Faults;
use super::rule::{Rule, Text};
use super::syntax::{Node, Prop};
use crate::text::path;
use crate::text::problem::{Place, Problem, Result};
use crate::text::template::Part;

/// `own_files` are the Datafile, its includes and its params files.
pub fn check(rules: &[Rule], own_files: &[&String], faults: &mut Faults) {
    let mut protected = HashMap::default();
    for file in own_files {
        protected.extend(path::ancestors(file).chain([file.as_str()]).map(|path| (path, *file)));
    }
    let mut outputs = HashMap::default();
    for output in rules.iter().flat_map(|rule| &rule.outputs) {
        let text = &output.node.path;
        let Some(file) = text.literal().map(path::normalize) else { continue };
        faults.keep(text.check(|_| check_output(&file, &protected)));
        if output.conditions.is_empty()
            && let Some(first) = outputs.insert(file.clone(), &text.place)
        {
            faults.add(twice(format!("`{file}` is an output twice"), first, text));
        }
    }
    let mut tasks = HashMap::default();
    for task in rules.iter().filter_map(|rule| rule.task.as_ref()) {
        let name = task.template.source.as_str();
        if COMMANDS.contains(&name) {
            faults.add(
                Problem::new(format!("`{name}` is a command, so a task cannot have that name"))
                    .at(&task.place, "here")
                    .advise(format!("rename the task, for instance to `{name}-data`")),
            );
        }
        if let (Some(first), Some(_)) = (tasks.insert(name, &task.place), task.literal()) {
            faults.add(twice(format!("there are two tasks named `{name}`"), first, task));
        }
    }
    check_needs(rules, faults);
}

/// Refuses a setting in two `common` blocks, where only their order could say which holds.
pub fn check_common(blocks: &[&Node], faults: &mut Faults) {
    const ADDED: [&str; 9] =
        ["input", "needs", "probe", "ignore", "on", "param", "wildcard", "slurm", "use"];
    let mut earlier: HashMap<&str, &Place> = HashMap::default();
    for block in blocks {
        let mut here = Vec::new();
        for node in
            block.children().iter().filter(|node| !node.props.iter().any(Prop::is_condition))
        {
            match node.name.as_str() {
                "env" => here.extend(node.settings().map(|prop| (&*prop.name, &prop.place))),
                name if ADDED.contains(&name) => {}
                name => here.push((name, &node.place)),
            }
        }
        for (name, place) in &here {
            if let Some(first) = earlier.get(name) {
                let problem = Problem::new(format!("two `common` blocks set `{name}`"));
                faults.add(
                    problem.at(place, "again here").at(first, "first here").advise("keep one"),
                );
            }
        }
        earlier.extend(here);
    }
}

fn twice(message: String, first: &Place, again: &Text) -> Problem {
    let problem = Problem::new(message).at(&again.place, "again here").at(first, "first here");
    problem.advise("rename or remove one")
}

fn check_output(file: &str, protected: &HashMap<&str, &String>) -> Result<()> {
    let message = if path::is_web(file) {
        return Err(Problem::new("a web address cannot be an output").advise("upload it in a task"));
    } else if file == "/" || file.split('/').all(|part| matches!(part, "." | "..")) {
        format!("the output `{file}` would contain the Datafile")
    } else if let Some(own) = protected.get(file) {
        format!("the output `{file}` would replace `{own}`, which is read before anything is built")
    } else if let Some(own @ (".git" | ".datamake")) = file.split('/').next() {
        format!("an output cannot be `{own}` or lie in it")
    } else {
        return Ok(());
    };
    Err(Problem::new(message).advise("outputs are replaced whole, so choose a path of its own"))
}

fn check_needs(rules: &[Rule], faults: &mut Faults) {
    let tasks = || rules.iter().filter_map(|rule| rule.task.as_ref());
    let literal: HashSet<&str> = tasks().filter_map(Text::literal).collect();
    let patterns: Vec<&Text> = tasks().filter(|task| task.literal().is_none()).collect();
    for needed in rules.iter().flat_map(|rule| &rule.needs).map(|needs| &needs.node) {
        let Some(name) = needed.literal().filter(|name| !name.contains(['*', '?'])) else {
            continue;
        };
        let fits = |part: &Part| !matches!(part, Part::Text(text) if !name.contains(text));
        let possible = |task: &&Text| task.template.parts.iter().all(fits);
        if !literal.contains(name) && !patterns.iter().any(possible) && !faults.is_full() {
            faults.add(
                Problem::new(format!("there is no task `{name}`"))
                    .at(&needed.place, "here")
                    .advise("`needs` names tasks; to wait for a file, use `input`")
                    .suggest(name, &literal),
            );
        }
    }
}
