//! Signals for all running jobs at once, and the clock that stands still while they are paused.

use std::collections::HashSet;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{GRACE, Group};
use crate::files::pool::lock;

#[derive(Default)]
pub struct Control {
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    groups: HashSet<Group>,
    /// The signal with which the build is being ended.
    ending: Option<Signal>,
    paused_at: Option<Instant>,
    paused_for: Duration,
}

impl State {
    fn signal(&self, signal: Signal) {
        for group in &self.groups {
            group.signal(signal);
        }
    }
}

impl Control {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits out a pause, and says whether a job may start.
    pub fn admits(&self) -> bool {
        let state = self.resumed.wait_while(self.state(), |state| state.paused_at.is_some());
        state.unwrap_or_else(PoisonError::into_inner).ending.is_none()
    }

    pub fn is_stopped(&self) -> bool {
        self.state().ending.is_some()
    }

    /// The time, less all pauses.
    pub fn now(&self) -> Instant {
        let state = self.state();
        state.paused_at.unwrap_or_else(Instant::now) - state.paused_for
    }

    /// Adds a job, which gets any signal that it missed while it was being started.
    pub fn enter(&self, group: Group) {
        let mut state = self.state();
        state.groups.insert(group);
        if let Some(signal) = state.ending.or(state.paused_at.map(|_| Signal::STOP)) {
            group.signal(signal);
        }
    }

    pub fn leave(&self, group: Group) {
        self.state().groups.remove(&group);
    }

    pub fn stop(self: &Arc<Self>) {
        let mut state = self.state();
        if state.ending.is_some() {
            return;
        }
        state.ending = Some(Signal::TERM);
        state.signal(Signal::TERM);
        // A suspended process acts on TERM only when it goes on.
        state.signal(Signal::CONT);
        drop(state);
        self.resume();
        let control = Arc::clone(self);
        let timer = thread::Builder::new().spawn(move || {
            thread::sleep(GRACE);
            control.kill();
        });
        if timer.is_err() {
            self.kill();
        }
    }

    pub fn kill(&self) {
        let mut state = self.state();
        state.ending = Some(Signal::KILL);
        state.signal(Signal::KILL);
        drop(state);
        self.resume();
    }

    pub fn pause(&self) {
        let mut state = self.state();
        if state.ending.is_none() {
            state.paused_at.get_or_insert_with(Instant::now);
            state.signal(Signal::STOP);
        }
    }

    pub fn resume(&self) {
        let mut state = self.state();
        if let Some(since) = state.paused_at.take() {
            state.paused_for += since.elapsed();
            state.signal(Signal::CONT);
            self.resumed.notify_all();
        }
    }
}
