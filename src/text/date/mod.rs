//! Dates, months and times as text: reading, moving, formatting and counting through them.

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Span, ZonedDateTime};

use super::problem::{Context, Problem, Result};
use super::template::{Offset, Unit};

mod range;

pub use range::range;

const DAY: &str = "%Y-%m-%d";
const MONTH: &str = "%Y-%m";
const TIME: &str = "%Y-%m-%dT%H:%M:%S%.f";
const OFFSET_TIME: &str = "%Y-%m-%dT%H:%M:%S%.f%:z";

/// A point in time, and the format in which it was written.
#[derive(Clone)]
struct Moment {
    /// In UTC when the text gave no offset.
    time: ZonedDateTime,
    shape: &'static str,
}

impl Moment {
    fn parse(text: &str) -> Result<Self> {
        Self::of_day(text).or_else(|| Self::of_time(text)).ok_or_else(|| not_a_date(text))
    }

    fn of_day(text: &str) -> Option<Self> {
        let slashed = text.contains('/');
        let fields: Vec<&str> = text.split(if slashed { '/' } else { '-' }).collect();
        if !fields.iter().all(|field| field.bytes().all(|byte| byte.is_ascii_digit())) {
            return None;
        }
        let (year, month, day, shape) = match fields[..] {
            [all] if all.len() == 8 => (&all[..4], &all[4..6], &all[6..], "%Y%m%d"),
            [year] => (year, "1", "1", "%Y"),
            [year, month] if !slashed && month.len() == 2 => (year, month, "1", MONTH),
            [year, month, day] => (year, month, day, if slashed { "%Y/%m/%d" } else { DAY }),
            _ => return None,
        };
        if year.len() != 4 || month.len() > 2 || day.len() > 2 {
            return None;
        }
        let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
        Some(Self { time: TimeZone::UTC.to_zoned_datetime(DateTime::from(date)).ok()?, shape })
    }

    fn of_time(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let civil = pieces.date().to_datetime(pieces.time()?);
        let offset = pieces.to_numeric_offset();
        let time = TimeZone::fixed(offset.unwrap_or(jiff::tz::Offset::UTC))
            .to_zoned_datetime(civil)
            .ok()?;
        let time = match pieces.to_time_zone().ok()? {
            Some(zone) if offset.is_some() => time.with_time_zone(zone),
            Some(_) => return None,
            None => time,
        };
        Some(Self { time, shape: if offset.is_some() { OFFSET_TIME } else { TIME } })
    }

    fn is_day(&self) -> bool {
        self.shape.ends_with("%d")
    }

    fn moved(&self, Offset { amount, unit }: Offset) -> Option<Self> {
        let span = match unit {
            Unit::Hour => Span::new().try_hours(amount),
            Unit::Day => Span::new().try_days(amount),
            Unit::Week => Span::new().try_weeks(amount),
            Unit::Month => Span::new().try_months(amount),
            Unit::Year => Span::new().try_years(amount),
        };
        let time = self.time.checked_add(span.ok()?).ok().filter(|time| time.year() >= 0)?;
        Some(Self { time, shape: self.shape })
    }

    fn show(&self, format: &str) -> Result<String> {
        // Without an offset, `%z` and `%s` must fail and not pretend that the time is in UTC.
        let shown = match self.shape {
            OFFSET_TIME => strtime::format(format, &self.time),
            _ => strtime::format(format, self.time.datetime()),
        };
        shown.context(|| format!("cannot write {} as `{format}`", self.time.date()))
    }
}

fn not_a_date(text: &str) -> Problem {
    let fields: Vec<&str> = text.split(['/', '-', '.']).collect();
    let short = |field: &str| field.len() <= 2 && field.parse::<u8>().is_ok();
    let message = match fields[..] {
        [a, b, _] if short(a) && short(b) => "is ambiguous: the day or the month could come first",
        _ => "is not a date in the calendar",
    };
    Problem::new(format!("`{text}` {message}")).advise("write year, month and day: 2024-06-14")
}

/// A date parameter's value as `2024-06-14`, from that, `2024/6/14` or `20240614`.
pub fn normalize(text: &str) -> Result<String> {
    Moment::of_day(text.trim()).filter(Moment::is_day).ok_or_else(|| not_a_date(text))?.show(DAY)
}

/// Whether the text is a date such as `2024-06-14` or a month such as `2024-06`.
pub fn is_date(text: &str) -> bool {
    Moment::of_day(text).is_some_and(|moment| matches!(moment.shape, DAY | MONTH))
}

/// A time without the `[Area/City]` that guides its moves. Other text is left as it is.
pub fn plain(text: &str) -> &str {
    match text.strip_suffix(']').and_then(|text| text.split_once('[')) {
        Some((time, _)) if Moment::of_time(time).is_some() => time,
        _ => text,
    }
}

/// Moves a date, month or time, and writes it in the format or else in the shape that it had.
pub fn shift(text: &str, offsets: &[Offset], format: Option<&str>) -> Result<String> {
    let moved = offsets.iter().try_fold(Moment::parse(text)?, |moment, &by| moment.moved(by));
    let moved = moved
        .ok_or_else(|| Problem::new(format!("`{text}` is moved outside the years 0 to 9999")))?;
    moved.show(format.unwrap_or(moved.shape))
}

/// Whether every directive in a `strftime` format is known.
pub fn is_format(format: &str) -> bool {
    strtime::format(format, &jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC)).is_ok()
}

/// A regular expression, with no anchors and no capture groups, for what a format prints.
pub fn regex_of(format: &str) -> String {
    let mut regex = String::new();
    let mut rest = format;
    while let Some((text, directive)) = rest.split_once('%') {
        regex.push_str(&regex::escape(text));
        let end = directive.find(|c: char| c.is_ascii_alphabetic() || c == '%');
        let Some((flags, tail)) = end.map(|end| directive.split_at(end)) else { return regex };
        let digits = |count: usize| match flags {
            "" => format!("[0-9]{{{count}}}"),
            "-" => format!("[0-9]{{1,{count}}}"),
            _ => " *[0-9]+".to_owned(),
        };
        regex.push_str(&match &tail[..1] {
            "Y" | "G" => digits(4),
            "j" => digits(3),
            "C" | "d" | "g" | "H" | "I" | "M" | "m" | "S" | "U" | "V" | "W" | "y" => digits(2),
            "q" | "u" | "w" => digits(1),
            "e" | "k" | "l" => " ?[0-9]{1,2}".to_owned(),
            "s" | "N" => "-?[0-9]+".to_owned(),
            "f" => r"\.?[0-9]*".to_owned(),
            "a" | "b" | "h" => "[A-Za-z]{3}".to_owned(),
            "A" | "B" | "p" | "P" => "[A-Za-z]+".to_owned(),
            "z" => "[+-][0-9]{2}(?::?[0-9]{2}){0,2}".to_owned(),
            "F" => regex_of(DAY),
            "D" => regex_of("%m/%d/%y"),
            "R" => regex_of("%H:%M"),
            "T" => regex_of("%H:%M:%S"),
            "%" => "%".to_owned(),
            "Q" => "[A-Za-z0-9_:/+-]+".to_owned(),
            _ => "[^/]+".to_owned(),
        });
        rest = &tail[1..];
    }
    regex + &regex::escape(rest)
}

/// The date or month that a format prints as exactly this text.
pub fn unformat(text: &str, format: &str) -> Option<String> {
    let fields = BrokenDownTime::parse(format, text).ok()?;
    let (date, shape) = match fields.to_date() {
        Ok(date) => (date, DAY),
        Err(_) => (Date::new(fields.year()?, fields.month()?, 1).ok()?, MONTH),
    };
    let printed = strtime::format(format, DateTime::from(date)).ok()?;
    (printed == text).then(|| date.strftime(shape).to_string())
}

#[cfg(test)]
mod tests {
    use super::{Offset, is_date, normalize, plain, regex_of, shift, unformat};

    fn moved(text: &str, by: &str) -> String {
        shift(text, &[Offset::parse(by).unwrap()], None).unwrap()
    }

    #[test]
    fn dates_are_normalized_or_refused() {
        for text in ["2024-06-14", "2024/6/14", "20240614", " 2024-6-14 "] {
            assert_eq!(normalize(text).unwrap(), "2024-06-14");
        }
        assert!(normalize("06/07/2024").unwrap_err().message().contains("ambiguous"));
        for text in ["2023-02-29", "2024-06", "2024", "", "2024-06-+4"] {
            assert!(normalize(text).is_err(), "{text}");
        }
        assert!(is_date("2024-06") && !is_date("2024") && !is_date("20240614"));
    }

    #[test]
    fn a_move_keeps_the_shape() {
        assert_eq!(moved("2024-01-31", "+1mo"), "2024-02-29");
        assert_eq!(moved("2024-01", "-1mo"), "2023-12");
        assert_eq!(moved("20240301", "-1d"), "20240229");
        assert_eq!(moved("2024-06-14T00:00:00+09:00", "-1h"), "2024-06-13T23:00:00+09:00");
        assert!(shift("2024-01-01", &[Offset::parse("99999y").unwrap()], None).is_err());
    }

    #[test]
    fn days_follow_the_zone_and_hours_the_clock() {
        let time = "2024-03-31T00:00:00+01:00[Europe/Berlin]";
        assert_eq!(moved(time, "+1d"), "2024-04-01T00:00:00+02:00");
        assert_eq!(moved(time, "+24h"), "2024-04-01T01:00:00+02:00");
        assert_eq!(plain(time), "2024-03-31T00:00:00+01:00");
        assert_eq!(plain("a[b]"), "a[b]");
    }

    #[test]
    fn formats_can_be_matched_and_read_back() {
        for format in ["%Y%m%d", "%Y/%-m/%-d", "%d.%b.%Y", "%F", "%Y-%j", "%y%m%d"] {
            let text = shift("2024-06-04", &[], Some(format)).unwrap();
            let regex = regex::Regex::new(&format!("^{}$", regex_of(format))).unwrap();
            assert!(regex.is_match(&text), "{format}");
            assert_eq!(unformat(&text, format).as_deref(), Some("2024-06-04"), "{format}");
        }
        assert_eq!(unformat("202406", "%Y%m").as_deref(), Some("2024-06"));
        assert_eq!(unformat("2024", "%Y"), None);
        assert_eq!(unformat("20240231", "%Y%m%d"), None);
    }
}
