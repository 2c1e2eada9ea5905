//! Lets quick jobs share one check of the inputs that they have in common. Each gives up its slot
//! when its recipe ends, and is published after the next check.

use std::mem;
use std::time::Instant;

use super::dispatch;
use super::driver::{Driver, Post, TICK};
use crate::graph::node::NodeId;
use crate::run::action::Work;
use crate::text::problem::Result;

#[derive(Default)]
pub(super) struct Batch {
    pub waiting: Vec<(NodeId, Box<Work>)>,
    /// When the first of those came.
    since: Option<Instant>,
    pub is_checking: bool,
}

impl Driver<'_, '_> {
    pub(super) fn await_check(&mut self, job: NodeId, work: Box<Work>) {
        if let Some(grant) = self.flights.get_mut(&job).and_then(|flight| flight.grant.take()) {
            self.queue.release(grant);
        }
        self.batch.since.get_or_insert_with(Instant::now);
        self.batch.waiting.push((job, work));
    }

    /// For as long as other jobs are in line, waiting for more to join costs nothing.
    pub(super) fn check_if_due(&mut self) -> Result<()> {
        let can_wait = self.stop.is_none() && !self.queue.is_empty();
        let is_due = |since: Instant| !can_wait || since.elapsed() >= TICK;
        if self.batch.is_checking || !self.batch.since.is_some_and(is_due) {
            return Ok(());
        }
        let (runner, post) = (self.runner.clone(), self.post.clone());
        let chores = dispatch::chores(&mut self.chores)?;
        let next = Batch { is_checking: true, ..Batch::default() };
        let mut works = mem::replace(&mut self.batch, next).waiting;
        chores.spawn(move || {
            runner.check_together(works.iter_mut().map(|(_, work)| &mut **work));
            for (job, work) in works {
                let _ = post.send(Post::Work(job, work));
            }
            let _ = post.send(Post::Checked);
        });
        Ok(())
    }
}
