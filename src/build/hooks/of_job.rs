//! Calls a rule's hooks after a job's last attempt.

use super::{Call, Courier, News};
use crate::build::driver::Driver;
use crate::datafile::rule::HookEvent;
use crate::graph::node::NodeId;
use crate::run::signals;
use crate::survey::event::Failure;
use crate::text::problem::Result;

impl Driver<'_, '_> {
    /// Without a failure, the job has succeeded.
    pub(crate) fn call_hooks(&mut self, job: NodeId, millis: u64, failure: Option<&Failure>) {
        let (graph, project) = (&self.planner.graph, self.planner.project);
        let scope = graph.scope(job);
        let event = if failure.is_some() { HookEvent::Failure } else { HookEvent::Success };
        for hook in scope.rule.hooks.iter().filter(|hook| hook.node.event == event) {
            // A condition that cannot be judged is no reason to drop an alert.
            if !scope.holds(&hook.conditions).unwrap_or(true) {
                continue;
            }
            let name = graph.name(job);
            let mut news = News {
                schedule: self.planner.request.settings.schedule.clone(),
                run: Some(self.seat.run),
                job: Some(name.into()),
                seconds: millis as f64 / 1000.0,
                failures: failure.into_iter().cloned().collect(),
                ..News::about(project)
            };
            match failure {
                Some(failure) => news.tell("failure", &format!("{name} failed: {}", failure.cause)),
                None => news.tell("success", &format!("{name} succeeded")),
            }
            let call = Call::new(&hook.node, scope, Some((graph, job, self.attempt_of(job))));
            let courier = self.courier.get_or_insert_with(|| {
                Courier::new(
                    project.processes().clone(),
                    project.mask().clone(),
                    project.edges.poster,
                )
            });
            courier.send(call, news);
            self.planner.hooked.insert(job);
        }
    }

    pub(crate) fn report_hooks(&mut self) -> Result<()> {
        let reports = self.courier.as_ref().map(Courier::reports).unwrap_or_default();
        reports.into_iter().try_for_each(|event| self.emit(event))
    }

    /// Waits for the calls that are left, unless the build has been told to stop.
    pub(crate) fn finish_hooks(&mut self) -> Result<()> {
        let reports = self.courier.take().into_iter().flat_map(Courier::finish);
        let reports = reports.take_while(|_| signals::received().is_none());
        // No other build should wait for the state while a hook is slow.
        let state = &self.planner.project.state;
        state.commit()?;
        for event in reports {
            self.emit(event)?;
            state.commit()?;
        }
        if self.planner.hooked.is_empty() || signals::received().is_some() {
            return Ok(());
        }
        self.planner.hooked.clear();
        self.planner.delete_temps()
    }
}
