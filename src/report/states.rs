//! The words and colours for a job's state and its reasons.

use console::Style;

use crate::inspect::view::State;
use crate::plan::reason::Reason;
use crate::text::words::some_of;

/// A job's reasons on one line.
pub fn reasons(reasons: &[Reason]) -> String {
    some_of(reasons.iter(), 3)
}

/// Whether the reason lies with the job itself, and not with one that it waits for.
pub fn is_own(reason: &Reason) -> bool {
    !matches!(reason, Reason::WaitsFor { .. })
}

/// The word for a state, which is also its name in JSON.
pub fn state_word(state: State) -> &'static str {
    match state {
        State::Fresh => "fresh",
        State::Waiting => "waiting",
        State::Restorable => "restorable",
        State::Stale => "stale",
        State::Running => "running",
        State::Failed => "failed",
    }
}

/// A state's colour. Like every `Style`, it shows only on a terminal and without `NO_COLOR`.
pub fn state_style(state: State) -> Style {
    let style = Style::new();
    match state {
        State::Fresh => style.green(),
        State::Waiting => style.dim(),
        State::Restorable => style.magenta(),
        State::Stale => style.yellow(),
        State::Running => style.cyan(),
        State::Failed => style.red().bold(),
    }
}

/// A state's word in its colour, for standard output.
pub fn painted(state: State) -> String {
    state_style(state).apply_to(state_word(state)).to_string()
}
