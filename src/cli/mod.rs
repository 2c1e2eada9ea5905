//! The command line: parsing, wiring and exit statuses, with a file for each command.

mod account;
mod adopt;
mod again;
mod build;
mod cancel;
mod clean;
mod command;
mod completions;
mod examples;
mod graph;
mod init;
mod lint;
mod list;
mod lock;
mod log;
mod options;
mod output;
mod project;
mod reports;
mod retry;
mod runs;
mod schedule;
mod series;
mod serve;
mod shared;
mod status;
mod store;
mod watch;
mod why;

use std::process::ExitCode;

use clap::CommandFactory;

use self::command::{Cli, Command};
use crate::cluster::node;
use crate::files::scratch;
use crate::text::problem::Result;

/// How a command ended, short of a problem, which exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Success,
    /// A job failed, or a check found something.
    Failure,
    /// A problem that has been reported already.
    Refused,
    Signal(i32),
}

/// The description of the command line, from which completions and the man page are made.
pub fn command() -> clap::Command {
    let mut command = Cli::command();
    command.build();
    command
}

pub fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    if let [_, flag, ticket] = &words[..]
        && flag == node::FLAG
    {
        return node::main(&ticket.to_string_lossy());
    }
    completions::answer(&words);
    let cli = command::parse(words);
    let exit = run(cli.command.unwrap_or(Command::Build(cli.build))).unwrap_or_else(|problem| {
        output::complain(&problem);
        Exit::Refused
    });
    scratch::close();
    ExitCode::from(match exit {
        Exit::Success => 0,
        Exit::Failure => 1,
        Exit::Refused => 2,
        Exit::Signal(signal) => 128 + signal as u8,
    })
}

fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Build(args) => build::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Why(args) => why::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Cancel(args) => cancel::run(&args),
        Command::Clean(args) => clean::run(&args),
        Command::Adopt(args) => adopt::run(&args),
        Command::Init(args) => init::run(&args),
        Command::List(args) => list::run(&args),
        Command::Lint(args) => lint::run(&args),
        Command::Log(args) => log::run(&args),
        Command::Runs(args) => runs::run(&args),
        Command::Retry(args) => retry::run(&args),
        Command::Lock(args) => lock::run(&args),
        Command::Store(args) => store::run(&args),
        Command::Watch(args) => watch::run(&args),
        Command::Schedule(args) => schedule::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}
