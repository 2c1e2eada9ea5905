//! Passes Ctrl-C, Ctrl-Z and their kin on to the jobs, which have process groups of their own.

use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Once};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use super::process::Processes;
use crate::files::pool::lock;
use crate::files::scratch;

type Waker = Box<dyn Fn() + Send>;

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static INSISTENT: AtomicBool = AtomicBool::new(false);
static CANCELLED: AtomicBool = AtomicBool::new(false);
static JOBS: Mutex<Option<Arc<Processes>>> = Mutex::new(None);
/// Set while a build has outputs to put in order before it exits.
static DRIVER: Mutex<Option<Waker>> = Mutex::new(None);

/// The signal that asked the build to stop, if one has.
pub fn received() -> Option<i32> {
    Some(RECEIVED.load(SeqCst)).filter(|signal| *signal != 0)
}

/// Whether a second signal has asked not to wait.
pub fn is_insistent() -> bool {
    INSISTENT.load(SeqCst)
}

/// Whether it was `datamake cancel` that stopped the build.
pub fn is_cancelled() -> bool {
    CANCELLED.load(SeqCst)
}

pub fn cancel() {
    CANCELLED.store(true, SeqCst);
    stop(SIGTERM);
}

/// The signals that ask a build to stop.
pub fn stopping() -> impl Iterator<Item = i32> {
    [SIGINT, SIGTERM, SIGQUIT].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP))
}

/// Stops the build as this signal would. A second one kills what has not stopped yet.
fn stop(signal: i32) {
    let again = RECEIVED.compare_exchange(0, signal, SeqCst, SeqCst).is_err();
    INSISTENT.fetch_or(again && signal != SIGHUP, SeqCst);
    let driver = lock(&DRIVER);
    if let Some(jobs) = &*lock(&JOBS) {
        // A lost terminal sends SIGHUP more than once.
        if again && signal != SIGHUP || driver.is_none() { jobs.kill() } else { jobs.stop() }
    }
    match &*driver {
        Some(wake) => wake(),
        None => {
            scratch::close();
            low_level::exit(128 + signal)
        }
    }
}

pub fn govern(jobs: Arc<Processes>) {
    *lock(&JOBS) = Some(jobs);
    listen();
}

/// While there is a waker, a signal stops the jobs and leaves the exit to the build.
pub fn defer_to(waker: Option<Waker>) {
    *lock(&DRIVER) = waker;
}

/// Without this a signal ends the process at once, which is right for one that runs nothing.
pub fn listen() {
    static LISTENING: Once = Once::new();
    LISTENING.call_once(|| {
        if let Ok(mut signals) = Signals::new(stopping().chain([SIGTSTP])) {
            std::thread::spawn(move || {
                for signal in signals.forever() {
                    if signal == SIGTSTP {
                        suspend();
                    } else {
                        stop(signal);
                    }
                }
            });
        }
    });
}

fn suspend() {
    let jobs = lock(&JOBS).clone();
    if let Some(jobs) = &jobs {
        jobs.pause();
    }
    // This returns once the process is continued.
    let _ = low_level::emulate_default_handler(SIGTSTP);
    if let Some(jobs) = &jobs {
        jobs.resume();
    }
}

/// As it is under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
