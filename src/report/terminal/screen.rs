//! Where a build's lines go: gathered into few writes, kept in order, and clear of the bar.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use console::Style;
use indicatif::{ProgressBar, ProgressDrawTarget};

use super::{actions, bar, paint};
use crate::survey::event::Progress;
use crate::text::mask::printable;

/// A build that ends sooner shows no bar, and so does not flicker.
const BAR_DELAY: Duration = Duration::from_millis(100);
const MOST_PENDING_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A terminal that can redraw.
    Live,
    Plain,
    Actions,
}

pub struct Screen {
    kind: Kind,
    stdout: Box<dyn Write + Send>,
    stderr: Box<dyn Write + Send>,
    stdout_is_terminal: bool,
    /// Text for one of the two streams. It is written before any text for the other is taken.
    pending: String,
    pending_is_stdout: bool,
    opened: Instant,
    bar: Option<ProgressBar>,
}

impl Screen {
    pub fn detect() -> Self {
        let kind = if std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
            Kind::Actions
        } else if ProgressDrawTarget::stderr().is_hidden() {
            Kind::Plain
        } else {
            Kind::Live
        };
        let mut screen = Self::new(kind, Box::new(io::stdout()), Box::new(io::stderr()));
        screen.stdout_is_terminal = io::stdout().is_terminal();
        screen
    }

    pub fn new(kind: Kind, stdout: Box<dyn Write + Send>, stderr: Box<dyn Write + Send>) -> Self {
        Self {
            kind,
            stdout,
            stderr,
            stdout_is_terminal: false,
            pending: String::new(),
            pending_is_stdout: false,
            opened: Instant::now(),
            bar: None,
        }
    }

    pub fn is_live(&self) -> bool {
        self.kind == Kind::Live
    }

    /// A line for standard error, in which users' text is already printable.
    pub fn line(&mut self, line: &str) {
        self.push_inert(false, line);
    }

    /// A task's line for standard output. A file or a program gets it unchanged.
    pub fn task_line(&mut self, line: &str) {
        if self.stdout_is_terminal || self.kind == Kind::Actions {
            self.push_inert(true, &printable(line));
        } else {
            self.push(true, line);
        }
    }

    /// A heading with a job's lines below it, folded where the log can fold.
    pub fn group(&mut self, heading: &str, lines: &[String]) {
        let folded = self.kind == Kind::Actions && !lines.is_empty();
        if folded {
            self.command(&actions::group(heading));
        } else {
            self.line(heading);
        }
        self.quote("", lines.iter().map(String::as_str));
        if folded {
            self.command(actions::END_GROUP);
        }
    }

    /// Lines that a job printed or ran, behind a bar, with a label on the first.
    pub fn quote<'a>(&mut self, mut label: &str, lines: impl Iterator<Item = &'a str>) {
        for line in lines {
            let margin = paint(Style::new().dim(), &format!("{label:>8} │"));
            self.line(format!("{margin} {}", printable(line)).trim_end());
            label = "";
        }
    }

    /// A workflow command, which only GitHub Actions gets.
    pub fn command(&mut self, command: &str) {
        if self.kind == Kind::Actions {
            self.push(false, command);
        }
    }

    pub fn draw_bar(&mut self, progress: &Progress) {
        if self.opened.elapsed() >= BAR_DELAY {
            bar::update(self.bar.get_or_insert_with(bar::new), progress);
        }
    }

    pub fn remove_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    pub fn flush(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let stream = if self.pending_is_stdout { &mut self.stdout } else { &mut self.stderr };
        let mut write = || stream.write_all(self.pending.as_bytes()).and_then(|()| stream.flush());
        // A reader that has gone away is no reason to stop the build.
        let _ = match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        };
        self.pending.clear();
    }

    fn push_inert(&mut self, to_stdout: bool, line: &str) {
        match self.kind {
            Kind::Actions => {
                for line in line.split('\n') {
                    self.push(to_stdout, &actions::defuse(line));
                }
            }
            Kind::Live | Kind::Plain => self.push(to_stdout, line),
        }
    }

    fn push(&mut self, to_stdout: bool, line: &str) {
        if to_stdout != self.pending_is_stdout || self.pending.len() >= MOST_PENDING_BYTES {
            self.flush();
        }
        self.pending_is_stdout = to_stdout;
        self.pending.push_str(line);
        self.pending.push('\n');
    }
}
