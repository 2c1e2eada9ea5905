//! Puts into words why a command failed.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use signal_hook::low_level::signal_name;

use crate::text::path;

const LONGEST: usize = 240;
const NOT_FOUND: &str = " (command not found)";

/// The status as bash would give it.
pub fn code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn of_status(command: Option<&str>, status: ExitStatus) -> String {
    match status.signal() {
        Some(signal) => format!("{} was killed by {}", subject(command), name(signal)),
        None => of_code(command, code(status)),
    }
}

pub fn of_code(command: Option<&str>, code: i32) -> String {
    let program = command.and_then(|command| command.split_whitespace().next()).unwrap_or_default();
    let meaning = match code {
        1 if matches!(path::split(program).1, "grep" | "egrep" | "fgrep" | "zgrep" | "rg") => {
            ", as it does when nothing matches; to allow that, write `{ grep … || test $? = 1; }`"
                .into()
        }
        126 => " (cannot be executed)".into(),
        127 => NOT_FOUND.into(),
        129.. if signal_name(code - 128).is_some() => {
            format!(", which stands for {}", name(code - 128))
        }
        _ => String::new(),
    };
    format!("{} exited with status {code}{meaning}", subject(command))
}

/// Bash gives the status of a missing command for an unset variable too.
pub fn in_view_of(cause: String, tail: &[String]) -> String {
    let unset = tail.last().and_then(|line| line.strip_suffix(": unbound variable"));
    let is_unset = |name: &str| unset.is_some_and(|line| line.ends_with(name));
    match cause.strip_suffix(NOT_FOUND) {
        Some(cause)
            if let Some(name) =
                ["input", "output"].into_iter().find(|name| is_unset(&format!(" {name}"))) =>
        {
            format!("{cause} (a variable is not set; the placeholder is `{{{name}}}`, with no `$`)")
        }
        Some(cause) if is_unset("") => {
            format!("{cause} (a variable is not set; for a plain `$`, use single quotes)")
        }
        _ => cause,
    }
}

fn subject(command: Option<&str>) -> String {
    command.map_or_else(|| "the recipe".into(), |command| format!("`{command}`"))
}

fn name(signal: i32) -> String {
    match signal_name(signal) {
        Some("SIGKILL") => "SIGKILL (often a sign that memory ran out)".into(),
        Some(name) => name.into(),
        None => format!("signal {signal}"),
    }
}

/// One line without the middle of a long command. It comes after masking, which needs whole secrets.
pub fn shorten(cause: &str) -> String {
    let chars: Vec<char> = cause.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    if chars.len() <= LONGEST {
        return chars.iter().collect();
    }
    let (front, back) = (&chars[..LONGEST / 2], &chars[chars.len() - LONGEST / 2..]);
    front.iter().chain(&['…']).chain(back).collect()
}
