//! Waits for a job's processes while reading their output and minding the time.

use std::cell::RefCell;
use std::fs;
use std::io::{ErrorKind, PipeReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal};
use smallvec::SmallVec;

use super::control::Control;
use super::memory::Gauge;
use super::output::Output;
use super::start::Started;
use super::{GRACE, Group, Launch, spawn};
use crate::text::shell::Trailing;
use crate::text::units::{show_duration, show_size};

const MOST_CAPTURED: usize = 16 << 20;
/// How long what a recipe left running may take to end by itself, and then again after TERM.
const STRAY_GRACE: Duration = Duration::from_millis(500);
/// The longest single wait, which keeps it within what `poll` takes on every system.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

#[derive(Default)]
pub struct Outcome {
    pub statuses: Vec<ExitStatus>,
    /// Why the job was ended, whatever its statuses say.
    pub interruption: Option<String>,
    pub captured: Vec<u8>,
    pub cpu: Duration,
    pub peak_memory: u64,
}

pub struct Watch<'a, 'b> {
    control: &'a Control,
    launch: &'a Launch,
    output: &'a mut Output<'b>,
    job: Started,
    /// These three are on the clock that leaves out pauses.
    began: Instant,
    last_sign: Instant,
    kill_at: Option<Instant>,
    touched: Option<SystemTime>,
    gauge: Gauge,
    outcome: Outcome,
}

impl<'a, 'b> Watch<'a, 'b> {
    pub fn new(
        control: &'a Control,
        launch: &'a Launch,
        job: Started,
        output: &'a mut Output<'b>,
    ) -> Self {
        let (began, outcome) = (control.now(), Outcome::default());
        Self {
            control,
            launch,
            output,
            job,
            began,
            last_sign: began,
            kill_at: None,
            touched: None,
            gauge: Gauge::new(),
            outcome,
        }
    }

    /// Returns when no process of the job is left.
    pub fn finish(mut self) -> Outcome {
        let group = self.job.group;
        self.control.enter(group);
        self.output.watcher.started(group);
        let children = std::mem::take(&mut self.job.children);
        for (index, child) in children.iter().enumerate() {
            self.wait_for(*child, &children[index..]);
        }
        self.outcome.peak_memory = self.gauge.peak;
        if group.is_alive() {
            self.end_strays(group);
        }
        self.control.leave(group);
        // A process that left the group may write for ever, so read only what a pipe can hold.
        for _ in 0..32 {
            if self.job.pipes.iter().all(Option::is_none) || !self.read(None, Duration::ZERO).0 {
                break;
            }
        }
        self.outcome
    }

    fn wait_for(&mut self, child: Pid, uncollected: &[Pid]) {
        let notice = spawn::end_notice(child);
        let mut nap = Duration::ZERO;
        loop {
            // With no notice to wait for, look again soon after each sign, and then less often.
            let limit = if notice.is_some() { LONGEST_WAIT } else { nap };
            let wait = self.mind_the_time().min(limit).min(self.gauge.look(uncollected));
            let (printed, ended) = self.read(notice.as_ref(), wait);
            nap = if printed {
                Duration::ZERO
            } else {
                (nap * 2).clamp(Duration::from_millis(1), Duration::from_millis(50))
            };
            if !ended && notice.is_some() {
                continue;
            }
            match spawn::collect(child) {
                Ok(None) => continue,
                Ok(Some(collected)) => {
                    self.outcome.statuses.push(collected.status);
                    self.outcome.cpu += collected.cpu;
                    self.gauge.collect(collected.peak_memory);
                }
                Err(error) => self.interrupt(format!("its exit status was lost: {error}")),
            }
            return;
        }
    }

    /// Whatever outlives the recipe could go on writing to outputs that count as finished.
    fn end_strays(&mut self, group: Group) {
        let ending = self.outcome.interruption.is_some() || self.control.is_stopped();
        let succeeded = !ending && self.outcome.statuses.iter().all(ExitStatus::success);
        let trailing = if succeeded { self.job.trailing } else { Trailing::Nothing };
        let patience = match trailing {
            Trailing::Writers => Duration::MAX,
            Trailing::WritersAndStrays => GRACE * 2,
            Trailing::Nothing if ending => GRACE,
            Trailing::Nothing => STRAY_GRACE,
        };
        let mut idle = |time: Duration| {
            let until = Instant::now() + time;
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                let wait = self.mind_the_time().min(left);
                self.read(None, wait);
            }
        };
        if !group.outwait(patience, &mut idle) {
            group.end(STRAY_GRACE, &mut idle);
            if trailing == Trailing::WritersAndStrays {
                let cause = "the recipe left processes running, so its `>( )` may not have finished; \
                    `wait` for its background commands, or `kill` them";
                self.outcome.interruption.get_or_insert_with(|| cause.into());
            }
        }
    }

    /// Waits for output or the notice. Says whether a pipe had news, and whether the notice came.
    fn read(&mut self, notice: Option<&OwnedFd>, wait: Duration) -> (bool, bool) {
        let descriptors = [
            self.job.pipes[0].as_ref().map(PipeReader::as_fd),
            self.job.pipes[1].as_ref().map(PipeReader::as_fd),
            notice.map(OwnedFd::as_fd),
        ];
        let mut polled: SmallVec<[PollFd; 3]> = descriptors
            .iter()
            .flatten()
            .map(|&descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN))
            .collect();
        // After a signal nothing is marked as ready, and the callers come round again.
        while poll(&mut polled, Timespec::try_from(wait).ok().as_ref())
            == Err(rustix::io::Errno::INTR)
            && wait.is_zero()
        {}
        let mut events = polled.iter().map(PollFd::revents);
        let events = descriptors
            .map(|descriptor| descriptor.and_then(|_| events.next()).unwrap_or(PollFlags::empty()));
        drop(polled);
        for index in (0..2).filter(|&index| !events[index].is_empty()) {
            if !(events[index].contains(PollFlags::IN)
                && BUFFER.with_borrow_mut(|buffer| self.take(index, buffer)))
            {
                self.job.pipes[index] = None;
            }
        }
        (!(events[0] | events[1]).is_empty(), !events[2].is_empty())
    }

    /// Reads from a pipe once, and says whether it is still open.
    fn take(&mut self, index: usize, buffer: &mut [u8]) -> bool {
        let bytes = match self.job.pipes[index].as_mut().map(|pipe| pipe.read(buffer)) {
            Some(Ok(count @ 1..)) => &buffer[..count],
            Some(Err(error)) => return error.kind() == ErrorKind::Interrupted,
            _ => return false,
        };
        if index == 0 {
            self.output.push(bytes);
        } else if self.outcome.captured.len() + bytes.len() <= MOST_CAPTURED {
            self.outcome.captured.extend_from_slice(bytes);
        } else {
            self.interrupt(format!("printed more than {}", show_size(MOST_CAPTURED as u64)));
        }
        self.last_sign = self.control.now();
        true
    }

    /// Acts on what is due, and says how long until the next thing is.
    fn mind_the_time(&mut self) -> Duration {
        let mut wait = self.output.tick().unwrap_or(LONGEST_WAIT);
        let now = self.control.now();
        if let Some(timeout) = self.launch.timeout {
            match timeout.checked_sub(now.duration_since(self.began)) {
                Some(left) => wait = wait.min(left),
                None => self.interrupt(format!("timed out after {}", show_duration(timeout))),
            }
        }
        if let Some(heartbeat) = self.launch.heartbeat {
            let touched = modified(&self.job.heartbeat);
            if touched != self.touched {
                (self.touched, self.last_sign) = (touched, now);
            }
            match heartbeat.checked_sub(now.duration_since(self.last_sign)) {
                Some(left) => wait = wait.min(left).min(heartbeat / 8),
                None => self.interrupt(format!(
                    "gave no heartbeat for {}: it neither printed nor touched $DATAMAKE_HEARTBEAT",
                    show_duration(heartbeat)
                )),
            }
        }
        match self.kill_at.map(|kill_at| kill_at.checked_duration_since(now)) {
            Some(Some(left)) => wait = wait.min(left),
            Some(None) => self.job.group.signal(Signal::KILL),
            None => {}
        }
        wait.max(Duration::from_millis(1))
    }

    fn interrupt(&mut self, cause: String) {
        if self.outcome.interruption.is_none() {
            self.outcome.interruption = Some(cause);
            self.kill_at = Some(self.control.now() + GRACE);
            self.job.group.signal(Signal::TERM);
            self.job.group.signal(Signal::CONT);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}
