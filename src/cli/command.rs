//! The list of commands.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser, Subcommand};

use super::{
    adopt, build, cancel, clean, completions, examples, graph, init, lint, list, lock, log, retry,
    runs, schedule, serve, status, store, why,
};
use crate::datafile::COMMANDS;

const EXAMPLES: &str = "\
Examples:
  datamake                         Build the default goals
  datamake squares.txt             Build one file and what it needs
  datamake --param max_num=5       Build with another value
  datamake -n                      Show what would run, and why
  datamake why squares.txt         Explain one file
  datamake graph | dot -Tpng       Draw the pipeline";

/// A Make for data files: builds what a Datafile.kdl declares, and only what is stale.
#[derive(Parser)]
#[command(name = "datamake", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub build: build::Args,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Build the goals; the same as giving no command
    #[command(after_help = examples::BUILD)]
    Build(build::Args),
    /// Show what is fresh, stale, failed or running
    #[command(after_help = examples::STATUS)]
    Status(status::Args),
    /// Show why a goal would run, or how it was made
    #[command(after_help = examples::WHY)]
    Why(why::Args),
    /// Draw the pipeline, coloured by state
    #[command(after_help = examples::GRAPH)]
    Graph(graph::Args),
    /// Stop a build that runs in another terminal
    Cancel(cancel::Args),
    /// Move outputs to the store and forget them
    #[command(after_help = examples::CLEAN)]
    Clean(clean::Args),
    /// Record the files that are there as fresh, running nothing
    #[command(after_help = examples::ADOPT)]
    Adopt(adopt::Args),
    /// Write a starter Datafile
    #[command(after_help = examples::INIT)]
    Init(init::Args),
    /// List the rules, parameters and schedules
    #[command(after_help = examples::LIST)]
    List(list::Args),
    /// Find errors and likely mistakes in the Datafile
    #[command(after_help = examples::LINT)]
    Lint(lint::Args),
    /// Print a job's log
    #[command(after_help = examples::LOG)]
    Log(log::Args),
    /// Show past runs, or what the rules cost
    #[command(after_help = examples::RUNS)]
    Runs(runs::Args),
    /// Resume a run with its goals, parameters and session time
    #[command(after_help = examples::RETRY)]
    Retry(retry::Args),
    /// Look into, copy from and trim the kept versions
    #[command(after_help = examples::STORE)]
    Store(store::Args),
    /// Write Datafile.lock, so that a clone finds its outputs fresh
    #[command(after_help = examples::LOCK)]
    Lock(lock::Args),
    /// Build the goals, and again whenever an input or the Datafile changes
    #[command(after_help = examples::WATCH)]
    Watch(build::Args),
    /// List, run, backfill and pause the schedules
    #[command(subcommand, after_help = examples::SCHEDULE)]
    Schedule(schedule::Args),
    /// Serve the status page and its API, and run the schedules
    #[command(after_help = examples::SERVE)]
    Serve(serve::Args),
    /// Print the script that completes commands, goals and parameters
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Args),
}

/// Exits if the command line is wrong, or asks for help.
pub fn parse(words: Vec<OsString>) -> Cli {
    Cli::try_parse_from(command_first(words)).unwrap_or_else(|mut error| {
        // An option that resembles none of ours is more likely a parameter than a file's name.
        if error.kind() == ErrorKind::UnknownArgument
            && error.get(ContextKind::SuggestedArg).is_none()
            && let Some(ContextValue::String(option)) = error.get(ContextKind::InvalidArg)
            && let Some(name) = option.strip_prefix("--")
        {
            let tip = format!("if it is a parameter, write '--param {name}=VALUE'");
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        error.exit()
    })
}

/// Moves a command's name in front of the options before it: `-C dir status` is `status -C dir`.
pub fn command_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_command = |word: &OsString| COMMANDS.iter().any(|command| word == command);
    if words.get(1).is_none_or(is_command) || !words.iter().skip(1).any(is_command) {
        return words;
    }
    let options = build::Args::augment_args(clap::Command::new("build"));
    let takes_value = |word: &str| {
        options.get_arguments().filter(|option| option.get_action().takes_values()).any(|option| {
            word.strip_prefix("--").is_some_and(|long| Some(long) == option.get_long())
                || option.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    let mut at = 1;
    while let Some(option) = words
        .get(at)
        .and_then(|word| word.to_str())
        .filter(|word| word.starts_with('-') && *word != "--")
    {
        at += 1 + usize::from(takes_value(option));
    }
    if words.get(at).is_some_and(is_command) {
        // These have commands of their own, whose name comes along.
        let length = 1 + usize::from(
            words.len() > at + 1 && (words[at] == "store" || words[at] == "schedule"),
        );
        words[1..at + length].rotate_right(length);
    }
    words
}
