//! Builds session times one after the other: those that are due, or those of a range of days.

use std::ops::ControlFlow;

use jiff::Timestamp;
use jiff::civil::Date;

use super::Agenda;
use super::calendar::{Slot, just_before};
use crate::state::{Access, State};
use crate::survey::request::Request;
use crate::text::problem::{Problem, Result};

/// The most session times in one backfill.
const LONGEST_BACKFILL: usize = 100_000;

/// Carries out the request of a session time, which is also given in words.
type Builder<'a> = &'a mut dyn FnMut(&Request, &str) -> ControlFlow<()>;

impl Agenda {
    fn build(&self, slot: Slot, mut request: Request, builder: Builder) -> ControlFlow<()> {
        let calendar = &self.calendar;
        let stamp = |other: Option<Slot>| calendar.stamp(other.unwrap_or(slot).session);
        let (last, next) =
            (calendar.up_to(just_before(slot.session)), calendar.after(slot.session));
        request.settings.schedule = Some(self.name().into());
        request.settings.session = Some(calendar.stamp(slot.session));
        request.settings.neighbours = Some((stamp(last), stamp(next)));
        builder(&request, &format!("{} for {}", self.name(), calendar.show_session(slot.session)))
    }

    /// Whether a tick would build something.
    pub fn is_due(&self, state: &State, now: Timestamp) -> Result<bool> {
        let next = self.to_come(state, now)?.next().transpose()?;
        Ok(!self.is_paused() && next.is_some_and(|slot| slot.run <= now))
    }

    /// Builds what is due, oldest first. False if another process is doing so already.
    pub fn tick(&self, request: &Request, now: Timestamp, builder: Builder) -> Result<bool> {
        let mut state = State::open(Access::Write)?;
        let Some(_lock) = self.lock()? else { return Ok(false) };
        let mut tried = None;
        // One that comes up again was cut short, and is left to the next tick.
        while let Some(slot) =
            self.advance(&state, now)?.filter(|slot| slot.run <= now && Some(*slot) != tried)
        {
            tried = Some(slot);
            // What an attempt that was cut short has done is not done again.
            let attempts = state.session_attempts(self.name(), slot.session)?;
            let resumes = attempts.iter().find_map(|attempt| {
                Some((*attempt.runs.first()?, attempt.started.as_millisecond()))
            });
            if self.build(slot, Request { resumes, ..request.clone() }, builder).is_break() {
                break;
            }
            // The build may have replaced a damaged state.
            state = State::open(Access::Write)?;
        }
        tried.map_or(Ok(()), |_| state.trim_sessions(self.name())).map(|()| true)
    }

    /// Hands over what a tick would build, and records nothing.
    pub fn rehearse(&self, request: &Request, now: Timestamp, builder: Builder) -> Result<()> {
        let state = State::open(Access::Read)?;
        for slot in self.to_come(&state, now)?.take_while(|_| !self.is_paused()) {
            let slot = slot?;
            if slot.run > now || self.build(slot, request.clone(), builder).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Builds every session time of these days that has begun, whether or not it has run before.
    /// If it is stopped, it gives the day of each that it has not reached.
    pub fn backfill(
        &self,
        request: &Request,
        (first, last): (Date, Date),
        now: Timestamp,
        builder: Builder,
    ) -> Result<Vec<Date>> {
        let (calendar, name) = (&self.calendar, self.name());
        let today = calendar.date(now);
        if last > today {
            return Err(Problem::new(format!("{last} is in the future"))
                .advise(format!("a backfill can end on {today} at the latest")));
        }
        let is_within = |slot: &Slot| calendar.date(slot.session) <= last && slot.session <= now;
        let slots = calendar.following(calendar.eve_of(first)).take_while(is_within);
        let slots: Vec<_> = slots.take(LONGEST_BACKFILL + 1).collect();
        if slots.is_empty() {
            return Err(Problem::new(format!(
                "`{name}` has no session time from {first} to {last}"
            ))
            .advise(format!("it runs {}", calendar.in_words())));
        }
        if slots.len() > LONGEST_BACKFILL {
            return Err(Problem::new(
                "this range passes the limit of 100,000 session times in one backfill",
            )
            .advise("split it into shorter ones"));
        }
        // SQLite syncs its log when the last connection closes, which would be after every build.
        let _open = State::open(Access::Read)?;
        let mut slots = slots.into_iter();
        let _ = slots.try_for_each(|slot| self.build(slot, request.clone(), builder));
        Ok(slots.map(|slot| calendar.date(slot.session)).collect())
    }
}
