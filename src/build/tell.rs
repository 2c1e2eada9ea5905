//! Tells the observers what a build is doing.

use super::driver::{Driver, TICK};
use crate::files::pool::lock;
use crate::survey::event::{Event, Progress, Running};
use crate::survey::meter;
use crate::text::problem::Result;

const MOST_TRANSFERS: usize = 4;

impl Driver<'_, '_> {
    pub(super) fn show_progress(&mut self) {
        let mut running: Vec<_> = self
            .flights
            .iter()
            .filter(|(_, flight)| flight.grant.is_some() || flight.began.elapsed() > TICK)
            .collect();
        running.sort_by_key(|(job, flight)| (flight.began, **job));
        let spent =
            running.iter().map(|(job, flight)| (**job, flight.began.elapsed().as_millis() as u64));
        let shown = running.iter().take(32).map(|(job, flight)| Running {
            job: self.planner.graph.name(**job).into(),
            seconds: flight.began.elapsed().as_secs_f64(),
            last_line: lock(&flight.last_line).clone(),
        });
        let seconds_left = self.estimates.seconds_left(self.slots.max(self.away.running()), spent);
        let mut transfers = meter::under_way(MOST_TRANSFERS);
        for transfer in &mut transfers {
            transfer.file = self.planner.project.masked(&transfer.file);
        }
        let progress = Progress {
            transfers,
            running: shown.collect(),
            running_count: running.len(),
            seconds_left,
            awaited: self.awaited(),
            ..self.progress.clone()
        };
        self.observer.see(&Event::Progress(progress));
    }

    /// Tells the observers, and keeps in the history what the attempts do not say.
    pub fn emit(&mut self, event: Event) -> Result<()> {
        const MOST_FAILURES: usize = 100;
        self.observer.see(&event);
        let is_kept = match event {
            Event::JobFailed { .. } => self.progress.failed <= MOST_FAILURES,
            _ => matches!(
                event,
                Event::Started { .. }
                    | Event::HookFailed { .. }
                    | Event::Rescued { .. }
                    | Event::Notice { .. }
            ),
        };
        match is_kept.then(|| serde_json::to_string(&event).ok()).flatten() {
            Some(json) => self.planner.project.state.add_event(self.seat.run, &json),
            None => Ok(()),
        }
    }
}
