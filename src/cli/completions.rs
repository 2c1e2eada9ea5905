//! `datamake completions`, and the answers that its script asks for when Tab is pressed.

use std::collections::BTreeSet;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::OnceLock;

use clap::{Arg, ValueHint};
use clap_complete::engine::{ArgValueCompleter, CompletionCandidate};
use clap_complete::env::{CompleteEnv, Shells};

use super::options::Location;
use super::{Exit, output, project};
use crate::graph::TASK;
use crate::inspect::catalog;
use crate::state::Access;
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::path;
use crate::text::problem::{Problem, Result};

const VARIABLE: &str = "COMPLETE";

#[derive(clap::Args)]
pub struct Args {
    /// The shell to print the script for
    #[arg(value_parser = ["bash", "zsh", "fish", "elvish", "powershell"])]
    shell: String,
}

pub fn run(args: &Args) -> Result<Exit> {
    let shells = Shells::builtins();
    let shell = shells.completer(&args.shell).ok_or_else(|| Problem::new("unknown shell"))?;
    output::print(|out| shell.write_registration(VARIABLE, "datamake", "datamake", "datamake", out))
        .map(|()| Exit::Success)
}

/// Answers and exits if the shell is asking, which it does with `datamake -- WORDS`. Users may
/// have a variable of this name for their own ends, so it alone says nothing.
pub fn answer(words: &[OsString]) {
    if words.get(1).is_some_and(|word| word == "--") && words.len() > 3 {
        CompleteEnv::with_factory(|| with_completers(super::command())).var(VARIABLE).complete();
    }
}

fn with_completers(command: clap::Command) -> clap::Command {
    let complete =
        |arg: Arg| match arg.get_value_names().and_then(<[_]>::first).map(|name| name.as_str()) {
            Some("GOAL") => arg.add(ArgValueCompleter::new(goals)),
            Some("FILE") if arg.is_positional() => arg.add(ArgValueCompleter::new(goals)),
            Some("NAME=VALUE") => arg.add(ArgValueCompleter::new(params)),
            Some("DIR") => arg.value_hint(ValueHint::DirPath),
            Some(name) if name == "FILE" || name.starts_with("FILE.") => {
                arg.value_hint(ValueHint::FilePath)
            }
            _ => arg,
        };
    command.mut_args(complete).mut_subcommands(with_completers)
}

/// The project that the line being typed is for.
fn open() -> Option<(&'static Request, Project)> {
    static REQUEST: OnceLock<Option<Request>> = OnceLock::new();
    let request = REQUEST.get_or_init(|| {
        let after = |names: &[&str]| {
            let mut words =
                env::args_os().skip_while(|word| !names.iter().any(|name| word == name));
            words.nth(1).map(PathBuf::from)
        };
        Location { file: after(&["-f", "--file"]), directory: after(&["-C"]) }.enter().ok()
    });
    let request = request.as_ref()?;
    Some((request, Project::open(request, Access::Read, &project::edges()).ok()?))
}

/// Tasks, and outputs up to their next folder, as a shell offers files.
fn goals(typed: &OsStr) -> Vec<CompletionCandidate> {
    let find = || {
        let (typed, (request, project)) = (typed.to_str()?, open()?);
        let mut graph = project.graph().ok()?;
        graph.open_all_gates();
        let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
        let base = request.typed_path(if folder.is_empty() { "." } else { folder });
        let base = path::join(&project.rules.canonical(&base), "");
        let mut found = BTreeSet::new();
        let names = graph.names_from(&[&base, name].concat());
        let is_task = |name: &str| graph.known_maker(&[TASK, name].concat()).is_some();
        for output in names.iter().filter(|name| folder.is_empty() || !is_task(name)) {
            let rest = output[base.len()..].split_inclusive('/').next().unwrap_or_default();
            found.insert([folder, rest].concat());
        }
        // A task is named the same from every folder.
        let tasks =
            project.rules.file.rules.iter().filter_map(|rule| rule.task.as_ref()?.literal());
        found.extend(tasks.filter(|task| task.starts_with(typed)).map(String::from));
        Some(found)
    };
    find().into_iter().flatten().map(CompletionCandidate::new).collect()
}

/// Parameters' names, and after one its choices.
fn params(typed: &OsStr) -> Vec<CompletionCandidate> {
    let (Some(typed), Some((_, project))) = (typed.to_str(), open()) else { return Vec::new() };
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for param in catalog::params(&project.rules.file) {
        let values = if typed.contains('=') { param.choices } else { vec![String::new()] };
        for text in values.iter().map(|value| format!("{}={value}", param.name)) {
            if text.starts_with(typed) && seen.insert(text.clone()) {
                found.push(CompletionCandidate::new(text).help(param.help.clone().map(Into::into)));
            }
        }
    }
    found
}
