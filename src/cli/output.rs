//! Standard output for results, and standard error for problems.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::sync::Mutex;

use miette::{GraphicalReportHandler, GraphicalTheme};
use serde::Serialize;

use crate::files::pool::lock;
use crate::report::terminal::{Terminal, Verbosity};
use crate::survey::event::{Event, Observer};
use crate::text::mask::{SecretNames, printable};
use crate::text::problem::{Problem, Result};

/// Those of the project that was opened last, since its problems outlive it.
static SECRETS: Mutex<Option<SecretNames>> = Mutex::new(None);

/// Keeps these secrets out of every problem that is written from now on.
pub fn hide(secrets: SecretNames) {
    *lock(&SECRETS) = Some(secrets);
}

/// Writes a result. A reader that has left is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => {
            Err(Problem::new(error.to_string()))
        }
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a value as JSON if that was asked for, and otherwise as `for_people` does.
pub fn show<T: Serialize>(
    json: bool,
    value: &T,
    for_people: impl FnOnce(&mut dyn Write, &T) -> io::Result<()>,
) -> Result<()> {
    print(|out| {
        if json {
            serde_json::to_writer(&mut *out, value)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out))
        } else {
            for_people(out, value)
        }
    })
}

/// Writes a value as JSON if that was asked for, for a command that has told people already.
pub fn json_if<T: Serialize>(json: bool, value: &T) -> Result<()> {
    show(json, value, |_, _| Ok(()))
}

/// Writes a note as a build would.
pub fn notice(text: String) {
    Terminal::new(Verbosity::Normal).see(&Event::Notice { text });
}

/// Writes a line for the user that no program reads.
pub fn say(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn complain(problem: &Problem) {
    let problem = &problem.clone().masked(&lock(&SECRETS).get_or_insert_default().mask());
    let theme = if console::colors_enabled_stderr() {
        GraphicalTheme::unicode()
    } else {
        GraphicalTheme::unicode_nocolor()
    };
    // A path that is broken over lines cannot be copied or searched for.
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let mut text = String::new();
    if handler.render_report(&mut text, problem).is_err() {
        text = format!("error: {problem}\n");
    }
    let _ = io::stderr().write_all(text.as_bytes());
    for other in problem.others() {
        say("");
        complain(other);
    }
}
