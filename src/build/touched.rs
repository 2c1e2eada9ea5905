//! Decides about a job whose input was written while it ran, and has its old content again.
//!
//! The recipe may have read other content in between, so a target runs once more. Since the write
//! may as well have been a `touch`, it never fails a job.

use super::driver::{Driver, Flight};
use crate::graph::node::NodeId;
use crate::run::action::Work;
use crate::state::outcome::Outcome;
use crate::survey::board::Phase;
use crate::survey::event::Event;
use crate::survey::own::owner;
use crate::text::problem::Result;

impl Driver<'_, '_> {
    /// Clears the work's `touched` if its result is to be published all the same.
    pub(super) fn weigh_touch(&mut self, job: NodeId, work: &mut Work) -> Result<()> {
        let Some(input) = work.touched.take() else { return Ok(()) };
        let (graph, state) = (&self.planner.graph, &self.planner.project.state);
        let (rule, name) = (graph.scope(job).rule, graph.name(job));
        // What happens in two attempts in a row is the recipe's doing, and costs no third.
        let habit = format!("touches its inputs: {}", owner(rule));
        if state.setting(&habit)?.is_some() {
            Ok(())
        } else if self.tries.get(&job).is_some_and(|tries| tries.doubted) {
            state.set(&habit, &input)
        } else if rule.task.is_some() {
            // Its effects are not repeated on a mere doubt.
            let text = format!("{name}: {}; `--force` runs it again", doubt(&input, work));
            self.emit(Event::Notice { text })
        } else {
            work.touched = Some(input);
            Ok(())
        }
    }

    pub(super) fn run_again_for_touch(
        &mut self,
        job: NodeId,
        flight: &Flight,
        work: &Work,
        input: &str,
    ) -> Result<()> {
        self.tries.entry(job).or_default().doubted = true;
        self.note_attempt(job, flight, work, Outcome::Discarded, Some(&doubt(input, work)))?;
        self.planner.board.set(job, Phase::Pending);
        let text =
            format!("{}: {}, so it runs again", self.planner.graph.name(job), doubt(input, work));
        self.emit(Event::Notice { text })
    }
}

fn doubt(input: &str, work: &Work) -> String {
    format!("its input {input} was touched, or changed and changed back, {}", work.meanwhile())
}
