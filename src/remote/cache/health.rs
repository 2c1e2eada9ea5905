//! Gives a cache up when it fails or wastes time, so that it costs one warning and not the build.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::files::pool::lock;
use crate::run::signals;
use crate::text::problem::{Problem, Result};

/// A miss may take this long for free, which allows for any distance.
const PROMPT: Duration = Duration::from_secs(1);
/// How much longer misses may take in all.
const MOST_WASTED: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Read,
    Write,
}

pub struct Health {
    /// The cache, as messages name it.
    place: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A cache that refuses uploads is still worth reading.
    given_up: Option<(Way, Problem)>,
    notices: Vec<String>,
    wasted: Duration,
    wasted_until: Option<Instant>,
}

impl Health {
    pub fn new(place: &str) -> Self {
        Self { place: place.into(), state: Mutex::default() }
    }

    /// Uses the cache unless it has been given up, and gives it up if this fails.
    pub fn attempt<T>(&self, way: Way, act: impl FnOnce() -> Result<T>) -> Option<T> {
        let is_closed = |(closed, _): &(Way, Problem)| *closed == Way::Read || way == Way::Write;
        if signals::received().is_some()
            || lock(&self.state).given_up.as_ref().is_some_and(is_closed)
        {
            return None;
        }
        act().inspect_err(|problem| self.give_up(way, problem)).ok()
    }

    fn give_up(&self, way: Way, cause: &Problem) {
        let mut state = lock(&self.state);
        let (verb, outcome) = match way {
            Way::Read => ("read", "going on without it"),
            Way::Write => ("write to", "nothing more is uploaded"),
        };
        let mut problem =
            Problem::new(format!("cannot {verb} the shared cache {}: {cause}", self.place));
        if state.given_up.is_none() && signals::received().is_none() {
            let advice = cause.advice().map(|advice| format!("\n{advice}")).unwrap_or_default();
            state.notices.push(format!("{problem}; {outcome}{advice}"));
        }
        if let Some(advice) = cause.advice() {
            problem = problem.advise(advice);
        }
        if state.given_up.as_ref().is_none_or(|(closed, _)| *closed == Way::Write) {
            state.given_up = Some((way, problem));
        }
    }

    /// Notes a look-up that brought nothing. Those that overlap count once.
    pub fn missed(&self, began: Instant) {
        let (mut state, now) = (lock(&self.state), Instant::now());
        let from = state.wasted_until.map_or(began + PROMPT, |until| until.max(began + PROMPT));
        if from < now {
            state.wasted += now - from;
            state.wasted_until = Some(now);
        }
        if state.wasted > MOST_WASTED {
            drop(state);
            self.give_up(Way::Read, &Problem::new("it answers too slowly"));
        }
    }

    /// The same text is told once.
    pub fn tell(&self, text: String) {
        let notices = &mut lock(&self.state).notices;
        if !notices.contains(&text) {
            notices.push(text);
        }
    }

    pub fn trouble(&self) -> Option<Problem> {
        lock(&self.state).given_up.as_ref().map(|(_, problem)| problem.clone())
    }

    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.state).notices)
    }
}
