//! Runs this command line again in child processes, and passes signals on to them.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{Exit, command};
use crate::run::signals;
use crate::schedule::children;
use crate::text::problem::{Context, Result};

pub struct Again {
    program: PathBuf,
    folder: PathBuf,
    /// The arguments, starting with the command's name.
    pub words: Vec<OsString>,
    /// The last signal that has not been passed on, or 0.
    signal: Arc<AtomicUsize>,
}

impl Again {
    /// To be called before the project is entered.
    pub fn new() -> Result<Self> {
        Ok(Self {
            program: children::program()?,
            folder: env::current_dir().context(|| "cannot find the current folder")?,
            words: command::command_first(env::args_os().collect()).split_off(1),
            signal: Arc::default(),
        })
    }

    /// From now on a signal does not end this process, but is noted.
    pub fn catch_signals(&self) -> Result<()> {
        for signal in signals::stopping() {
            signal_hook::flag::register_usize(signal, self.signal.clone(), signal as usize)
                .context(|| "cannot handle signals")?;
        }
        Ok(())
    }

    pub fn take_signal(&self) -> Option<i32> {
        Some(self.signal.swap(0, SeqCst) as i32).filter(|signal| *signal != 0)
    }

    pub fn start(&self, words: &[OsString]) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(words).current_dir(&self.folder).env("PWD", &self.folder);
        children::start(&mut command, Stdio::null())
    }

    /// Waits for children, and gives the worst way in which one ended, or the signal that came.
    pub fn wait(&self, mut running: Vec<Child>) -> Exit {
        let mut worst = Exit::Success;
        while !running.is_empty() {
            std::thread::sleep(Duration::from_millis(10));
            if let Some(signal) = self.take_signal() {
                for child in &mut running {
                    children::signal(child, signal);
                }
                worst = Exit::Signal(signal);
            }
            running.retain_mut(|child| {
                let Some(status) = child.try_wait().transpose() else { return true };
                worst = worst.max(match status.map(|status| status.code()) {
                    Ok(Some(0)) => Exit::Success,
                    Ok(Some(2)) => Exit::Refused,
                    _ => Exit::Failure,
                });
                false
            });
        }
        worst
    }
}
