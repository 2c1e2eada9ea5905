//! One schedule with its records: which session time comes next.

use std::fs::{self, File};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::calendar::{Calendar, Slot, just_before};
use crate::datafile;
use crate::datafile::model::{CatchUp, Datafile, Schedule};
use crate::files::layout::SCHEDULES;
use crate::files::moves;
use crate::state::sessions::{Mark, SessionAttempt};
use crate::state::{self, State};
use crate::survey::request::Request;
use crate::text::problem::{Context, Problem, Result};

/// A session time that takes its scheduler down so often is given up.
const MOST_KILLS: usize = 3;

pub struct Agenda {
    pub schedule: Schedule,
    pub(super) calendar: Calendar,
}

/// Whether a session time needs no further attempt. One that was cut short does.
fn is_dealt_with(attempts: &[SessionAttempt]) -> bool {
    attempts.iter().any(|attempt| !matches!(&*attempt.result, "interrupted" | "killed"))
        || attempts.iter().filter(|attempt| attempt.result == "killed").count() >= MOST_KILLS
}

impl Agenda {
    pub(super) fn of(file: &Datafile) -> Vec<Self> {
        let agenda = |schedule: &Schedule| {
            let zone = schedule.timezone.clone().unwrap_or_else(TimeZone::system);
            Self {
                schedule: schedule.clone(),
                calendar: Calendar::new(schedule.cadence.clone(), zone),
            }
        };
        file.schedules.iter().map(agenda).collect()
    }

    pub fn all(request: &Request) -> Result<Vec<Self>> {
        Ok(Self::of(&datafile::load(&request.file, &request.settings)?))
    }

    pub fn named(request: &Request, name: &str) -> Result<Self> {
        let mut all = Self::all(request)?;
        match all.iter().position(|agenda| agenda.name() == name) {
            Some(at) => Ok(all.swap_remove(at)),
            None => Err(Problem::new(format!("there is no schedule `{name}`"))
                .advise("`datamake schedule list` shows them")
                .suggest(name, all.iter().map(Self::name))),
        }
    }

    pub fn name(&self) -> &str {
        &self.schedule.name
    }

    /// Reads a date, or a date and time, in the schedule's zone unless it has an offset.
    pub fn time(&self, text: &str) -> Result<Timestamp> {
        Ok(datafile::session_time(text, &self.calendar.zone)?.timestamp())
    }

    fn file(&self, extension: &str) -> String {
        format!("{SCHEDULES}/{}.{extension}", self.name())
    }

    /// Replaces a file by a rename, which changes the folder's stamp.
    fn write(&self, extension: &str, text: &str) -> Result<()> {
        state::make_home()?;
        let draft = self.file(&std::process::id().to_string());
        moves::with_folders(&draft, |draft| fs::write(draft, text))
            .and_then(|()| fs::rename(&draft, self.file(extension)))
            .context(|| format!("cannot write to {SCHEDULES}"))
    }

    pub fn is_paused(&self) -> bool {
        moves::exists(self.file("paused"))
    }

    pub fn pause(&self) -> Result<()> {
        self.write("paused", "")
    }

    pub fn resume(&self) -> Result<()> {
        moves::remove(self.file("paused")).context(|| format!("cannot write to {SCHEDULES}"))
    }

    /// No session time of this day or an earlier one will be run. It replaces an earlier skip.
    pub fn skip(&self, day: Date) -> Result<()> {
        self.write("skipped", &day.to_string())
    }

    pub(super) fn skipped(&self) -> Option<Date> {
        fs::read_to_string(self.file("skipped")).ok()?.parse().ok()
    }

    /// The right to run what is due. None if another process has it.
    pub(super) fn lock(&self) -> Result<Option<File>> {
        let name = self.file("lock");
        let file = moves::with_folders(&name, |name| File::create(name));
        match file.context(|| format!("cannot lock {name}")).map(|file| (file.try_lock(), file))? {
            (Ok(()), file) => Ok(Some(file)),
            (Err(fs::TryLockError::WouldBlock), _) => Ok(None),
            (Err(error), _) => Err(Problem::new(format!("cannot lock {name}: {error}"))),
        }
    }

    /// The time up to which no session time is due any more.
    fn reached(&self, state: &State, now: Timestamp) -> Result<Timestamp> {
        let calendar = &self.calendar;
        let passed = |time| calendar.last_due(time).map(|slot| slot.session);
        let Some(mark) = state.mark(self.name())? else {
            let passed = passed(just_before(now)).unwrap_or(now);
            return Ok(self.schedule.start.map_or(passed, |day| calendar.eve_of(day).min(passed)));
        };
        let reached = match calendar.counts_days() {
            // A day stays the same day when the time zone is changed.
            true => mark.reached.parse::<DateTime>().ok().and_then(|wall| calendar.instant(wall)),
            false => mark.reached.parse().ok(),
        };
        // Under a new cadence, what it would have run in the past has not been missed.
        let changed =
            Timestamp::from_millisecond(mark.checked).ok().filter(|_| mark.grid != calendar.grid());
        Ok(reached.max(changed.and_then(passed)).unwrap_or(now))
    }

    /// The slots that are still to run, in order.
    pub(super) fn to_come(
        &self,
        state: &State,
        now: Timestamp,
    ) -> Result<impl Iterator<Item = Result<Slot>>> {
        let (calendar, schedule) = (&self.calendar, &self.schedule);
        let end_of = |day: Date| day.tomorrow().map_or(Timestamp::MAX, |day| calendar.eve_of(day));
        let end = schedule.end.map_or(Timestamp::MAX, end_of);
        let too_old = match schedule.catch_up {
            CatchUp::All => None,
            CatchUp::Latest => {
                let newest =
                    calendar.last_due(now).and_then(|due| calendar.up_to(due.session.min(end)));
                newest.map(|slot| just_before(slot.session))
            }
            CatchUp::Within(age) => {
                let limit = now.checked_sub(age).ok().map(just_before);
                limit.and_then(|limit| calendar.last_due(limit)).map(|slot| slot.session)
            }
        };
        let floors =
            [schedule.start.map(|day| calendar.eve_of(day)), self.skipped().map(end_of), too_old];
        let floor = floors.into_iter().flatten().fold(self.reached(state, now)?, Ord::max);
        let slots = calendar.following(floor).take_while(move |slot| slot.session <= end);
        Ok(slots.filter_map(|slot| match state.session_attempts(self.name(), slot.session) {
            Ok(attempts) => (!is_dealt_with(&attempts)).then_some(Ok(slot)),
            Err(problem) => Some(Err(problem)),
        }))
    }

    /// Notes how far the schedule has come, and gives its next slot unless it is paused.
    /// The caller holds the lock.
    pub(super) fn advance(&self, state: &State, now: Timestamp) -> Result<Option<Slot>> {
        let (mut reached, mut next) = (self.reached(state, now)?, None);
        if !self.is_paused() {
            next = self.to_come(state, now)?.next().transpose()?;
            let passed = self.calendar.last_due(now).map_or(reached, |slot| slot.session);
            reached =
                reached.max(next.map_or(passed, |next| passed.min(just_before(next.session))));
        }
        let (reached, grid) = (self.calendar.stamp(reached), self.calendar.grid());
        state.set_mark(self.name(), &Mark { reached, grid, checked: now.as_millisecond() })?;
        Ok(next)
    }
}
