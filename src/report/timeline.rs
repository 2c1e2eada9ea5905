//! When a run's jobs ran: a lane for each job, or for each rule if there are many.

use foldhash::HashMap;
use serde::Serialize;

use crate::state::State;
use crate::state::browse::Span;
use crate::state::outcome::Outcome;
use crate::text::problem::Result;

/// With more attempts than this, a lane is a rule.
const MOST_ATTEMPTS: usize = 30;
const MOST_LANES: usize = 60;
/// A gap shorter than this share of the run could not be seen, so it is closed.
const RESOLUTION: i64 = 300;

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Timeline {
    /// From the run's start to the end of its last attempt, or to now.
    pub millis: i64,
    pub lanes: Vec<Lane>,
    /// How many lanes are left out.
    pub more: usize,
    /// How many attempts it covers.
    pub attempts: usize,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Lane {
    /// A job or a rule.
    pub name: String,
    pub bars: Vec<Bar>,
}

/// Attempts with one outcome that overlap or follow each other closely.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Bar {
    /// In milliseconds from the run's start.
    pub from: i64,
    pub to: i64,
    pub outcome: Outcome,
    pub attempts: usize,
}

/// An attempt that has not ended.
pub struct Open<'a> {
    pub job: &'a str,
    pub rule: &'a str,
    pub started: i64,
}

struct Drawing {
    timeline: Timeline,
    places: HashMap<String, usize>,
    began: i64,
    gap: i64,
}

impl Drawing {
    fn add(&mut self, lane: &str, outcome: Outcome, started: i64, millis: i64) {
        let Timeline { lanes, attempts, millis: length, .. } = &mut self.timeline;
        let from = (started - self.began).max(0);
        let to = from + millis.max(0);
        (*attempts, *length) = (*attempts + 1, to.max(*length));
        let place = self.places.get(lane).copied().unwrap_or_else(|| {
            self.places.insert(lane.into(), lanes.len());
            lanes.push(Lane { name: lane.into(), bars: Vec::new() });
            lanes.len() - 1
        });
        let bars = &mut lanes[place].bars;
        match bars.iter_mut().rev().find(|bar| bar.outcome == outcome) {
            Some(bar) if from < bar.to + self.gap => {
                (bar.from, bar.to) = (bar.from.min(from), bar.to.max(to));
                bar.attempts += 1;
            }
            _ => bars.push(Bar { from, to, outcome, attempts: 1 }),
        }
    }
}

impl Timeline {
    /// `until` is when the run ended, or now.
    pub fn of(state: &State, run: i64, (began, until): (i64, i64), open: &[Open]) -> Result<Self> {
        let first = state.attempts(run, 0, MOST_ATTEMPTS + 1)?;
        let by_job = first.len() + open.len() <= MOST_ATTEMPTS;
        let gap = if by_job { 0 } else { (until - began) / RESOLUTION + 1 };
        let mut drawing =
            Drawing { timeline: Self::default(), places: HashMap::default(), began, gap };
        if by_job {
            for a in &first {
                drawing.add(&a.job, a.outcome, a.started, a.millis as i64);
            }
        } else {
            state.each_span(run, |Span { rule, outcome, started, millis }| {
                drawing.add(rule, outcome, started, millis);
            })?;
        }
        for Open { job, rule, started } in open {
            drawing.add(
                if by_job { job } else { rule },
                Outcome::Running,
                *started,
                until - started,
            );
        }
        let mut timeline = drawing.timeline;
        timeline.more = timeline.lanes.len().saturating_sub(MOST_LANES);
        timeline.lanes.truncate(MOST_LANES);
        Ok(timeline)
    }
}

#[cfg(test)]
mod tests {
    use super::{Drawing, Outcome, Timeline};

    #[test]
    fn close_attempts_share_a_bar_and_failures_keep_their_own() {
        let (timeline, places) = (Timeline::default(), Default::default());
        let mut drawing = Drawing { timeline, places, began: 1000, gap: 5 };
        for (outcome, started) in
            [(Outcome::Built, 0), (Outcome::Failed, 4), (Outcome::Built, 12), (Outcome::Built, 90)]
        {
            drawing.add("rule", outcome, 1000 + started, 10);
        }
        let bars = &drawing.timeline.lanes[0].bars;
        let bars: Vec<_> = bars.iter().map(|b| (b.outcome, b.from, b.to, b.attempts)).collect();
        assert_eq!(
            bars,
            [(Outcome::Built, 0, 22, 2), (Outcome::Failed, 4, 14, 1), (Outcome::Built, 90, 100, 1)]
        );
        assert_eq!((drawing.timeline.millis, drawing.timeline.attempts), (100, 4));
    }
}
