//! The session time of a build, and the values that stand for it and its neighbours.

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::model::Settings;
use crate::text::date;
use crate::text::problem::{Context, Problem, Result};

pub const NAMES: [&str; 6] = [
    "session_time",
    "session_date",
    "last_session_time",
    "last_session_date",
    "next_session_time",
    "next_session_date",
];

const RFC_3339: &str = "%Y-%m-%dT%H:%M:%S%:z";

pub struct Session<'a> {
    settings: &'a Settings,
    zone: Option<TimeZone>,
    /// Found on first use, since the machine's time zone is slow to look up.
    time: Option<ZonedDateTime>,
}

impl<'a> Session<'a> {
    pub fn new(settings: &'a Settings, zone: Option<TimeZone>) -> Self {
        Self { settings, zone, time: None }
    }

    fn time(&mut self) -> Result<ZonedDateTime> {
        if let Some(time) = &self.time {
            return Ok(time.clone());
        }
        let zone = self.zone.clone().unwrap_or_else(TimeZone::system);
        let time = match &self.settings.session {
            Some(text) => parse(text, &zone)?,
            None => zone
                .to_zoned_datetime(zone.to_datetime(Timestamp::now()).date().into())
                .context(|| "cannot find today's midnight")?,
        };
        Ok(self.time.insert(time).clone())
    }

    /// Stands in for a time that has been refused, so that its uses are not reported too.
    pub fn fall_back(&mut self) {
        self.time = TimeZone::UTC.to_zoned_datetime(Date::default().into()).ok();
    }

    /// The value of one of [`NAMES`].
    pub fn value(&mut self, name: &str) -> Result<String> {
        let time = self.time()?;
        let moved = |days| time.checked_add(Span::new().days(days)).context(|| name);
        let time = match (&name[..4], &self.settings.neighbours) {
            ("last", Some((last, _))) => parse(last, time.time_zone())?,
            ("next", Some((_, next))) => parse(next, time.time_zone())?,
            ("last", None) => moved(-1)?,
            ("next", None) => moved(1)?,
            _ => time,
        };
        Ok(match time.time_zone().iana_name() {
            _ if name.ends_with("date") => time.date().to_string(),
            Some(zone) => format!("{}[{zone}]", time.strftime(RFC_3339)),
            None => time.strftime(RFC_3339).to_string(),
        })
    }

    /// The session time in RFC 3339, if it was given or used.
    pub fn stamp(&mut self) -> Result<Option<String>> {
        if self.time.is_none() && self.settings.session.is_none() {
            return Ok(None);
        }
        Ok(Some(self.time()?.strftime(RFC_3339).to_string()))
    }
}

/// Reads a date or a civil time as the zone's own, and moves a time with an offset into the zone.
pub fn parse(text: &str, zone: &TimeZone) -> Result<ZonedDateTime> {
    let day = date::normalize(text);
    let read = || {
        let pieces = Pieces::parse(day.as_deref().unwrap_or(text.trim())).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let own = pieces.to_numeric_offset().map_or_else(|| zone.clone(), TimeZone::fixed);
        Some(own.to_zoned_datetime(civil).ok()?.with_time_zone(zone.clone()))
    };
    read().ok_or_else(|| {
        Problem::new(format!("`{text}` is not a session time"))
            .advise("write 2024-06-14, 2024-06-14T07:00 or 2024-06-14T07:00:00+09:00")
    })
}

pub fn zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name).map_err(|_| {
        let known = jiff::tz::db().available().map(|name| name.to_string());
        Problem::new(format!("unknown time zone `{name}`"))
            .advise("write an IANA name, such as \"Europe/Berlin\" or \"UTC\"")
            .suggest(name, known)
    })
}
