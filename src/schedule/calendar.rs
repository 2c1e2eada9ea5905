//! A schedule's session times and run times. Pure.

use std::time::Duration;

use croner::Cron;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::datafile::model::Cadence;
use crate::text::units;

const SECOND: SignedDuration = SignedDuration::from_secs(1);
const HOUR: i64 = 3600;

/// A session time, and when it is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub session: Timestamp,
    pub run: Timestamp,
}

pub struct Calendar {
    cadence: Cadence,
    cron: Option<Cron>,
    pub zone: TimeZone,
}

/// The last instant that a search for what comes after it must start from to find this one.
pub fn just_before(time: Timestamp) -> Timestamp {
    time.checked_sub(SECOND).unwrap_or(time)
}

impl Calendar {
    pub fn new(cadence: Cadence, zone: TimeZone) -> Self {
        let cron = match &cadence {
            Cadence::Cron(text) => text.parse().ok(),
            _ => None,
        };
        Self { cadence, cron, zone }
    }

    /// The first slot whose session time is later than this.
    pub fn after(&self, time: Timestamp) -> Option<Slot> {
        let session = match self.cadence {
            Cadence::Hourly { .. } => self.next_multiple(time, HOUR)?,
            Cadence::Every(period) if period.as_secs() as i64 <= HOUR => {
                self.next_multiple(time, period.as_secs() as i64)?
            }
            _ => {
                let mut wall = self.zone.to_datetime(time);
                loop {
                    wall = self.next_on_the_wall(wall)?;
                    if let Some(session) = self.instant(wall).filter(|session| *session > time) {
                        break session;
                    }
                }
            }
        };
        let run = match self.cadence {
            Cadence::Hourly { minute } => {
                session.checked_add(SignedDuration::from_mins(minute.into())).ok()?
            }
            Cadence::Daily(at) | Cadence::Weekly(_, at) | Cadence::Monthly(_, at) => {
                self.instant(self.date(session).to_datetime(at))?
            }
            Cadence::Every(_) | Cadence::Cron(_) => session,
        };
        Some(Slot { session, run })
    }

    /// The slots after a time, in order.
    pub fn following(&self, time: Timestamp) -> impl Iterator<Item = Slot> {
        std::iter::successors(self.after(time), |slot| self.after(slot.session))
    }

    /// The last slot whose session time is this or earlier.
    pub fn up_to(&self, time: Timestamp) -> Option<Slot> {
        // A 29 February may be eight years away.
        (0..24).find_map(|doubling| {
            let from = time.checked_sub(SignedDuration::from_mins(1 << doubling)).ok()?;
            self.following(from).take_while(|slot| slot.session <= time).last()
        })
    }

    /// The last slot whose run time has come.
    pub fn last_due(&self, now: Timestamp) -> Option<Slot> {
        std::iter::successors(self.up_to(now), |slot| self.up_to(just_before(slot.session)))
            .find(|slot| slot.run <= now)
    }

    /// Counts on the clock and not on the wall, so that a repeated hour is an hour like any other.
    fn next_multiple(&self, time: Timestamp, period: i64) -> Option<Timestamp> {
        let mut from = Timestamp::from_second(time.as_second() + 1).ok()?;
        loop {
            let wall = from.as_second() + i64::from(self.zone.to_offset(from).seconds());
            let next =
                Timestamp::from_second(from.as_second() + (-wall).rem_euclid(period)).ok()?;
            match self.zone.following(from).next().map(|change| change.timestamp()) {
                Some(change) if change <= next => from = change,
                _ => return Some(next),
            }
        }
    }

    fn next_on_the_wall(&self, wall: DateTime) -> Option<DateTime> {
        let next_day = |fits: &dyn Fn(Date) -> bool| {
            let mut days =
                std::iter::successors(wall.date().tomorrow().ok(), |day| day.tomorrow().ok());
            days.find(|day| fits(*day)).map(DateTime::from)
        };
        match self.cadence {
            Cadence::Every(period) => {
                let (period, midnight) = (period.as_secs(), DateTime::from(wall.date()));
                let passed = wall.duration_since(midnight).as_secs() as u64;
                midnight.checked_add(Duration::from_secs((passed / period + 1) * period)).ok()
            }
            Cadence::Weekly(weekday, _) => next_day(&|day| day.weekday() == weekday),
            Cadence::Monthly(nth, _) => next_day(&|day| day.day() == nth.min(day.days_in_month())),
            Cadence::Cron(_) => {
                let minute = Time::new(wall.hour(), wall.minute(), 0, 0).ok()?;
                self.cron
                    .as_ref()?
                    .find_next_occurrence(&wall.date().to_datetime(minute), false)
                    .ok()
            }
            Cadence::Daily(_) | Cadence::Hourly { .. } => next_day(&|_| true),
        }
    }

    /// When the wall clock first shows a time; if it skips that time, when the gap ends.
    pub fn instant(&self, wall: DateTime) -> Option<Timestamp> {
        let ambiguous = self.zone.to_ambiguous_timestamp(wall);
        let is_skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
        let earlier = ambiguous.earlier().ok()?;
        if is_skipped {
            self.zone.following(earlier).next().map(|change| change.timestamp())
        } else {
            Some(earlier)
        }
    }

    pub fn date(&self, time: Timestamp) -> Date {
        self.zone.to_datetime(time).date()
    }

    /// The instant that all of a day's session times come after.
    pub fn eve_of(&self, day: Date) -> Timestamp {
        self.instant(day.into()).map_or(Timestamp::MAX, just_before)
    }

    /// Whether a session time stands for a whole day.
    pub fn counts_days(&self) -> bool {
        matches!(self.cadence, Cadence::Daily(_) | Cadence::Weekly(..) | Cadence::Monthly(..))
    }

    /// A text that is equal for cadences that have the same session times.
    pub fn grid(&self) -> String {
        match &self.cadence {
            Cadence::Every(period) => format!("every {}", period.as_secs()),
            Cadence::Hourly { .. } => format!("every {HOUR}"),
            Cadence::Daily(_) => "daily".into(),
            Cadence::Weekly(weekday, _) => format!("weekly {}", weekday.to_monday_one_offset()),
            Cadence::Monthly(day, _) => format!("monthly {day}"),
            Cadence::Cron(text) => text.clone(),
        }
    }

    pub fn in_words(&self) -> String {
        let clock = |time: &Time| time.strftime("%H:%M").to_string();
        match &self.cadence {
            Cadence::Every(period) => format!("every {}", units::show_duration(*period)),
            Cadence::Hourly { minute } => format!("hourly at :{minute:02}"),
            Cadence::Daily(at) => format!("daily at {}", clock(at)),
            Cadence::Weekly(weekday, at) => format!("weekly on {weekday:?} at {}", clock(at)),
            Cadence::Monthly(day, at) => format!("monthly on day {day} at {}", clock(at)),
            Cadence::Cron(text) => format!("cron {text}"),
        }
    }

    /// A time in RFC 3339, as the zone's wall clock shows it.
    pub fn stamp(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
    }

    /// A time for people.
    pub fn show(&self, time: Timestamp) -> String {
        self.zone.to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()
    }

    /// A session time for people.
    pub fn show_session(&self, time: Timestamp) -> String {
        if self.counts_days() { self.date(time).to_string() } else { self.show(time) }
    }
}
