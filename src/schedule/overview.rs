//! What the schedules have done and will do next, and why.

use jiff::Timestamp;
use serde::Serialize;

use super::Agenda;
use super::calendar::Slot;
use crate::state::sessions::SessionAttempt;
use crate::state::{Access, State};
use crate::survey::request::Request;
use crate::text::problem::Result;
use crate::text::words::count;

/// Session times that are due are counted up to this many.
const MOST_COUNTED: usize = 1000;

/// Times are in RFC 3339, with the offset of the schedule's zone.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Overview {
    pub name: String,
    pub help: Option<String>,
    /// Such as "daily at 07:00".
    pub cadence: String,
    pub timezone: String,
    pub paused: bool,
    /// In the past if it is due. None once the schedule has ended.
    pub next_run: Option<String>,
    pub next_session: Option<String>,
    pub last: Option<Session>,
    /// Sentences that say why the next run is when it is.
    pub explanation: String,
}

/// A session time that has been started.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "web", derive(utoipa::ToSchema))]
pub struct Session {
    pub session: String,
    /// That of the last attempt.
    pub result: String,
    /// Those of all attempts, oldest first.
    pub runs: Vec<i64>,
    pub attempts: Vec<SessionAttempt>,
}

pub fn overview(request: &Request, now: Timestamp) -> Result<Vec<Overview>> {
    let state = State::open(Access::Read)?;
    Agenda::all(request)?.iter().map(|agenda| agenda.overview(&state, now)).collect()
}

/// A schedule's session times, newest first.
pub fn sessions(request: &Request, name: &str, most: usize) -> Result<Vec<Session>> {
    Agenda::named(request, name)?.sessions(&State::open(Access::Read)?, most)
}

impl Session {
    /// What went wrong in its last attempt, or why that has no run.
    pub fn note(&self) -> &str {
        match self.attempts.last() {
            Some(last) if last.result == "succeeded" && last.runs.is_empty() => "nothing to do",
            last => last.and_then(|last| last.cause.as_deref()).unwrap_or_default(),
        }
    }
}

impl Agenda {
    pub fn sessions(&self, state: &State, most: usize) -> Result<Vec<Session>> {
        let session = |time| {
            let attempts = state.session_attempts(self.name(), time)?;
            Ok(Session {
                session: self.calendar.stamp(time),
                result: attempts.last().map(|last| last.result.clone()).unwrap_or_default(),
                runs: attempts.iter().flat_map(|attempt| &attempt.runs).copied().collect(),
                attempts,
            })
        };
        state.session_times(self.name(), most)?.into_iter().map(session).collect()
    }

    pub fn overview(&self, state: &State, now: Timestamp) -> Result<Overview> {
        let (calendar, mut slots) = (&self.calendar, Vec::new());
        for slot in self.to_come(state, now)?.take(MOST_COUNTED) {
            slots.push(slot?);
            if slots.last().is_some_and(|slot| slot.run > now) {
                break;
            }
        }
        let sentences = [self.why_not_sooner(state, now)?, Some(self.what_comes(&slots, now))];
        Ok(Overview {
            name: self.name().into(),
            help: self.schedule.help.clone(),
            cadence: calendar.in_words(),
            timezone: calendar.zone.iana_name().unwrap_or("local time").into(),
            paused: self.is_paused(),
            next_run: slots.first().map(|slot| calendar.stamp(slot.run)),
            next_session: slots.first().map(|slot| calendar.stamp(slot.session)),
            last: self.sessions(state, 1)?.pop(),
            explanation: sentences.into_iter().flatten().collect::<Vec<_>>().join(" "),
        })
    }

    /// Why the session time that the clock is in does not run, if it does not.
    fn why_not_sooner(&self, state: &State, now: Timestamp) -> Result<Option<String>> {
        let (calendar, name) = (&self.calendar, self.name());
        if let Some(day) = self.skipped().filter(|day| *day >= calendar.date(now)) {
            return Ok(Some(format!("Session times up to {day} are skipped.")));
        }
        let Some(current) = calendar.up_to(now) else { return Ok(None) };
        let (shown, day) = (calendar.show_session(current.session), calendar.date(current.session));
        let subject = if calendar.counts_days() && day == calendar.date(now) {
            format!("Today's session time, {shown},")
        } else {
            format!("The session time {shown}")
        };
        let backfill = format!("datamake schedule backfill {name} {day}..{day}");
        let attempts = state.session_attempts(name, current.session)?;
        let Some(last) = attempts.last() else {
            let is_new = self.schedule.start.is_none() && state.session_times(name, 1)?.is_empty();
            let is_passed = match self.to_come(state, now)?.next().transpose()? {
                Some(next) => next.session > current.session,
                None => false,
            };
            return Ok((is_new && is_passed && self.skipped().is_none()).then(|| {
                format!(
                    "A new schedule begins with its next run time. To build {shown}: `{backfill}`."
                )
            }));
        };
        let again = match last.runs.last() {
            Some(run) if last.result != "succeeded" => format!("datamake retry {run}"),
            Some(run) if !calendar.counts_days() => format!("datamake retry {run} --force-all"),
            _ if last.result != "succeeded" => backfill,
            _ => format!("{backfill} --force-all"),
        };
        let at = if current.run > now {
            format!(" at {}", calendar.show(current.run))
        } else {
            String::new()
        };
        Ok(match &*last.result {
            "running" => Some(format!("{subject} is running.")),
            "interrupted" | "killed" => Some(format!("{subject} was cut short.")),
            result => Some(format!(
                "{subject} has already run ({result}), so it does not run again{at}: a session time \
                 is started once. To run it anyway: `{again}`."
            )),
        })
    }

    /// `slots` are those that are due, and the one after them.
    fn what_comes(&self, slots: &[Slot], now: Timestamp) -> String {
        let (calendar, name) = (&self.calendar, self.name());
        let Some(next) = slots.first() else {
            return match self.schedule.end {
                Some(end) => format!("No session time is left up to its end on {end}."),
                None => "No date matches it.".into(),
            };
        };
        let session = calendar.show_session(next.session);
        let due = slots.iter().filter(|slot| slot.run <= now).count();
        let how_many =
            count(due, "session time") + if due == MOST_COUNTED { " or more" } else { "" };
        match (self.is_paused(), due) {
            (true, 0) => format!("It is paused until `datamake schedule resume {name}`."),
            (true, _) => format!(
                "It is paused; `datamake schedule resume {name}` catches up on {how_many}, from {session}."
            ),
            (false, 0) => format!("The next run is at {}, for {session}.", calendar.show(next.run)),
            (false, _) => format!(
                "Due now: {how_many}, from {session}. `datamake schedule tick` or `datamake serve` runs what is due."
            ),
        }
    }
}
