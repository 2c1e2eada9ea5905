//! A job's peak memory, apart from datamake's own.
//!
//! Linux starts a new program's peak at that of the process that started it. So the figure from
//! `wait4` says nothing unless it is larger, and a smaller job is looked at while it runs.

use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::process::Pid;

/// A job that ends sooner pays for no look. The pauses double up to the longest.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The kernel's two ways of counting differ by what each processor has yet to add.
const SLACK: u64 = 2 << 20;

/// Datamake's own peak when it was last read.
static OWN: AtomicU64 = AtomicU64::new(0);

pub struct Gauge {
    /// In bytes, of the largest process; 0 if it is not known.
    pub peak: u64,
    pause: Duration,
    next_look: Instant,
}

impl Gauge {
    pub fn new() -> Self {
        Self { peak: 0, pause: FIRST_PAUSE, next_look: Instant::now() + FIRST_PAUSE }
    }

    /// Looks at these processes and all below them if it is time to. Gives the time to the next look.
    pub fn look(&mut self, roots: &[Pid]) -> Duration {
        let now = Instant::now();
        if now >= self.next_look {
            let mut open: Vec<_> = roots.iter().map(|pid| pid.as_raw_pid().to_string()).collect();
            while let Some(pid) = open.pop() {
                self.peak = self.peak.max(peak_of(&pid).unwrap_or(0));
                let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
                open.extend(children.unwrap_or_default().split_whitespace().map(String::from));
            }
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            self.next_look = now + self.pause;
        }
        self.next_look - now
    }

    /// Takes in the figure that the system gives for a process that has ended.
    pub fn collect(&mut self, peak: u64) {
        let own = || {
            let own = peak_of("self").map_or(0, |own| own + SLACK);
            OWN.fetch_max(own, Relaxed);
            own
        };
        if peak > OWN.load(Relaxed) && peak > own() {
            self.peak = self.peak.max(peak);
        }
    }
}

/// None where there is no `/proc`, as on macOS, whose `wait4` is right by itself.
fn peak_of(pid: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let figure = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(figure.parse::<u64>().ok()? * 1024)
}
