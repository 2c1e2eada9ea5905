//! The threads that run recipes. One whose recipe has ended takes the driver's turn itself if it
//! can, since waking the main thread and being woken by it adds a tenth to a trivial job.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex, MutexGuard};

use super::driver::{Driver, Post};
use crate::files::pool::{self, Line, lock};
use crate::graph::node::NodeId;
use crate::run::Runner;
use crate::run::action::{Action, Work};
use crate::text::problem::{Problem, Result};

/// A job that is to run on this machine.
pub(super) struct Errand {
    pub job: NodeId,
    pub action: Action,
    pub last_line: Arc<Mutex<String>>,
    pub every_line: bool,
}

/// What passes between the driver and those threads.
#[derive(Default)]
pub(super) struct Errands {
    line: Arc<Line<Errand>>,
    /// While one of them has the driver: the errand that it will take away.
    kept: Option<Option<Errand>>,
    /// What went wrong in such a turn, for the main thread to act on.
    pub fault: Option<Problem>,
}

impl Errands {
    pub fn push(&mut self, errand: Errand) {
        match &mut self.kept {
            Some(kept @ None) => *kept = Some(errand),
            _ => self.line.push(errand),
        }
    }
}

/// Where one thread at a time has the driver.
pub(super) struct Desk<'d, 'a, 'o> {
    driver: Mutex<&'d mut Driver<'a, 'o>>,
    line: Arc<Line<Errand>>,
    runner: Arc<Runner>,
    post: SyncSender<Post>,
}

impl<'d, 'a, 'o> Desk<'d, 'a, 'o> {
    /// Calls `lead` on this thread, while so many others run recipes.
    pub fn open(
        driver: &'d mut Driver<'a, 'o>,
        threads: usize,
        lead: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let (line, runner, post) =
            (driver.errands.line.clone(), driver.runner.clone(), driver.post.clone());
        let desk = Self { driver: Mutex::new(driver), line, runner, post };
        pool::blocking(threads)?.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, _| desk.serve());
            let led = lead(&desk);
            desk.line.close();
            led
        })
    }

    pub fn sit(&self) -> MutexGuard<'_, &'d mut Driver<'a, 'o>> {
        lock(&self.driver)
    }

    fn serve(&self) {
        let mut next = None;
        while let Some(Errand { job, action, last_line, every_line }) =
            next.or_else(|| self.line.pop())
        {
            let mut work = Box::new(Work::new(action));
            self.runner.run_locally(&mut work, every_line, &mut |lines| {
                if let Some(line) = lines.last() {
                    lock(&last_line).clone_from(line);
                }
                if every_line {
                    let _ = self.post.send(Post::Lines(job, lines.to_vec()));
                }
            });
            // A job's end must not overtake its lines.
            let may_sit = !every_line && (work.end.is_some() || !work.unchecked.is_empty());
            next = self.hand_in(Post::Work(job, work), may_sit);
        }
    }

    /// Gives the errand that this thread is to run next, if it has taken the driver's turn.
    fn hand_in(&self, ended: Post, may_sit: bool) -> Option<Errand> {
        // A late list is expanded with the main thread's stack, and with the other pool's help.
        let is_free =
            |driver: &Driver| may_sit && driver.planner.late == 0 && driver.errands.fault.is_none();
        let Some(mut driver) = self.driver.try_lock().ok().filter(|driver| is_free(driver)) else {
            let _ = self.post.send(ended);
            return None;
        };
        driver.errands.kept = Some(None);
        driver.errands.fault = driver.receive(ended).and_then(|()| driver.advance()).err();
        let next = driver.errands.kept.take().flatten();
        let has_news =
            next.is_none() || driver.errands.fault.is_some() || !driver.retries.is_empty();
        drop(driver);
        if has_news {
            // If the mail is full, the main thread is not asleep.
            let _ = self.post.try_send(Post::Wake);
        }
        next
    }
}
