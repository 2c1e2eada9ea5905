//! Failure messages: one for all the jobs of a rule that failed in the same way.

use console::Style;

use super::screen::Screen;
use super::{actions, paint};
use crate::survey::event::Failure;
use crate::text::words::{and_more, count, one_line};

/// Past this many different messages, nobody reads on.
const MOST_KINDS: usize = 20;
const MOST_NAMES: usize = 5;
const MOST_COMMAND_LINES: usize = 20;
const MOST_COMMAND_COLUMNS: usize = 1000;

#[derive(Default)]
pub struct Failures {
    kinds: Vec<Alike>,
    /// Failures of further kinds.
    unlisted: usize,
}

struct Alike {
    first: Failure,
    /// The cause without the job's name, so that "did not make a.csv" equals "did not make b.csv".
    cause: String,
    count: usize,
    /// The next few jobs after the first.
    others: Vec<String>,
}

impl Failures {
    /// True if this failure will get a message of its own.
    pub fn add(&mut self, failure: &Failure) -> bool {
        let cause = failure.cause.replace(&failure.job, "");
        let alike = |kind: &&mut Alike| {
            kind.first.rule == failure.rule
                && (kind.cause == cause || kind.first.cause == failure.cause)
        };
        if let Some(kind) = self.kinds.iter_mut().find(alike) {
            kind.count += 1;
            if kind.others.len() < MOST_NAMES {
                kind.others.push(one_line(&failure.job));
            }
        } else if self.kinds.len() < MOST_KINDS {
            self.kinds.push(Alike { first: failure.clone(), cause, count: 1, others: Vec::new() });
            return true;
        } else {
            self.unlisted += 1;
        }
        false
    }

    /// Writes the messages and forgets them.
    pub fn report(&mut self, screen: &mut Screen) {
        let Self { kinds, unlisted } = std::mem::take(self);
        for kind in &kinds {
            kind.report(screen);
        }
        if unlisted > 0 {
            screen.line("");
            let jobs = count(unlisted, "more job");
            screen.line(&format!("{jobs} failed in other ways; `datamake status` lists failures."));
        }
    }
}

impl Alike {
    fn report(&self, screen: &mut Screen) {
        let Failure { job, rule, file, line, attempt, command, cause, tail, .. } = &self.first;
        let mut title = match self.count {
            1 => format!("{job} failed"),
            n => format!("{} of {rule} failed", count(n, "job")),
        };
        if *attempt > 1 {
            title += &format!(" after {attempt} attempts");
        }
        let mut cause_lines = cause.lines();
        let heading = one_line(&format!("{title}: {}", cause_lines.next().unwrap_or_default()));
        screen.line("");
        let error = paint(Style::new().red().bold(), "error:");
        screen.line(&format!("{error} {}", paint(Style::new().bold(), &heading)));
        for line in cause_lines {
            field(screen, "", line);
        }
        field(screen, "rule", &format!("{rule} at {file}:{line}"));
        if self.count > 1 {
            field(screen, "first", job);
        }
        screen.quote("command", shortened(command).iter().map(String::as_str));
        screen.quote("output", tail.iter().map(String::as_str));
        for (label, path) in [("log", &self.first.log), ("partial", &self.first.partial)] {
            if let Some(path) = path {
                field(screen, label, path);
            }
        }
        if self.count > 1 {
            let more = and_more(self.count - 1 - self.others.len());
            field(screen, "also", &(self.others.join(", ") + &more));
        }
        let lines: Vec<String> =
            cause.lines().chain(tail.iter().map(String::as_str)).map(one_line).collect();
        screen.command(&actions::error(file, *line, &one_line(&title), &lines.join("\n")));
    }
}

fn field(screen: &mut Screen, label: &str, text: &str) {
    let label = paint(Style::new().dim(), &format!("{label:>8}"));
    screen.line(&format!("{label} {}", one_line(text)));
}

/// A command over 100,000 inputs would push the cause off the screen.
fn shortened(command: &str) -> Vec<String> {
    let cut = |line: &str| match line.char_indices().nth(MOST_COMMAND_COLUMNS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    };
    let mut rest = command.lines();
    let mut lines: Vec<String> = rest.by_ref().take(MOST_COMMAND_LINES).map(cut).collect();
    match rest.count() {
        0 => {}
        more => lines.push(format!("… {}", count(more, "more line"))),
    }
    lines
}
