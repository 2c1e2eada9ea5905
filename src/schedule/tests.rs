//! The calendar, at the times when calendars go wrong.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Weekday, time};
use jiff::tz::TimeZone;
use proptest::prelude::prop;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::calendar::{Calendar, just_before};
use crate::datafile::model::Cadence;

fn calendar(cadence: Cadence, zone: &str) -> Calendar {
    Calendar::new(cadence, TimeZone::get(zone).unwrap())
}

fn daily(hour: i8, minute: i8) -> Cadence {
    Cadence::Daily(time(hour, minute, 0, 0))
}

fn every(minutes: u64) -> Cadence {
    Cadence::Every(Duration::from_secs(minutes * 60))
}

/// The slots whose run time comes next, as "session > run" without the year.
#[track_caller]
fn check(cadence: Cadence, zone: &str, now: &str, expected: &[&str]) {
    let (calendar, now) = (calendar(cadence, zone), now.parse().unwrap());
    let short = |time| calendar.stamp(time)[5..].replacen(":00+", "+", 1).replacen(":00-", "-", 1);
    let slots = calendar.following(calendar.last_due(now).unwrap().session).take(expected.len());
    let shown = slots.map(|slot| {
        if slot.session == slot.run {
            short(slot.session)
        } else {
            format!("{} > {}", short(slot.session), short(slot.run))
        }
    });
    assert_eq!(shown.collect::<Vec<_>>(), expected);
}

#[test]
fn first_session_times_agree_with_digdag() {
    let at = time(10, 32, 0, 0);
    for (cadence, expected) in [
        (Cadence::Hourly { minute: 32 }, "02-24T14:00+09:00 > 02-24T14:32+09:00"),
        (Cadence::Daily(at), "02-25T00:00+09:00 > 02-25T10:32+09:00"),
        (Cadence::Weekly(Weekday::Tuesday, at), "02-26T00:00+09:00 > 02-26T10:32+09:00"),
        (Cadence::Monthly(2, at), "03-02T00:00+09:00 > 03-02T10:32+09:00"),
        (Cadence::Cron("42 4 * * 1-5".into()), "02-25T04:42+09:00"),
        (every(15), "02-24T14:30+09:00"),
    ] {
        check(cadence, "Asia/Tokyo", "2019-02-24T14:20:10+09:00", &[expected]);
    }
}

#[test]
fn a_skipped_run_time_runs_right_after_the_gap() {
    let spring =
        |cadence, expected| check(cadence, "Europe/Berlin", "2024-03-31T00:45+01:00", expected);
    spring(
        daily(2, 30),
        &["03-31T00:00+01:00 > 03-31T03:00+02:00", "04-01T00:00+02:00 > 04-01T02:30+02:00"],
    );
    spring(Cadence::Cron("15,45 2 * * *".into()), &["03-31T03:00+02:00", "04-01T02:15+02:00"]);
    spring(every(60), &["03-31T01:00+01:00", "03-31T03:00+02:00", "03-31T04:00+02:00"]);
    spring(every(120), &["03-31T03:00+02:00", "03-31T04:00+02:00"]);
}

#[test]
fn a_repeated_run_time_runs_once_and_no_hour_is_lost() {
    let autumn =
        |cadence, expected| check(cadence, "Europe/Berlin", "2024-10-27T01:45+02:00", expected);
    autumn(
        daily(2, 30),
        &["10-27T00:00+02:00 > 10-27T02:30+02:00", "10-28T00:00+01:00 > 10-28T02:30+01:00"],
    );
    autumn(Cadence::Cron("30 2 * * *".into()), &["10-27T02:30+02:00", "10-28T02:30+01:00"]);
    autumn(
        every(30),
        &["10-27T02:00+02:00", "10-27T02:30+02:00", "10-27T02:00+01:00", "10-27T02:30+01:00"],
    );
    autumn(
        Cadence::Hourly { minute: 10 },
        &["10-27T02:00+02:00 > 10-27T02:10+02:00", "10-27T02:00+01:00 > 10-27T02:10+01:00"],
    );
}

#[test]
fn odd_zones_keep_their_own_hours_and_days() {
    let hourly = Cadence::Hourly { minute: 10 };
    check(
        hourly,
        "Asia/Kolkata",
        "2024-06-14T09:20+05:30",
        &["06-14T10:00+05:30 > 06-14T10:10+05:30"],
    );
    // This day has no midnight.
    let days = ["11-04T01:00-02:00 > 11-04T07:00-02:00", "11-05T00:00-02:00 > 11-05T07:00-02:00"];
    check(daily(7, 0), "America/Sao_Paulo", "2018-11-03T12:00-03:00", &days);
    // Samoa had no 30 December 2011.
    let days = ["12-31T00:00+14:00 > 12-31T07:00+14:00", "01-01T00:00+14:00 > 01-01T07:00+14:00"];
    check(daily(7, 0), "Pacific/Apia", "2011-12-29T12:00-10:00", &days);
}

#[test]
fn a_day_past_the_months_end_is_its_last() {
    let monthly = |day| Cadence::Monthly(day, time(0, 0, 0, 0));
    let days = ["01-31T00:00+00:00", "02-29T00:00+00:00", "03-31T00:00+00:00", "04-30T00:00+00:00"];
    check(monthly(31), "UTC", "2024-01-15T00:00Z", &days);
    check(monthly(29), "UTC", "2023-02-01T00:00Z", &["02-28T00:00+00:00", "03-29T00:00+00:00"]);
    let leap = calendar(Cadence::Cron("0 0 29 2 *".into()), "UTC");
    let last = leap.last_due("2027-06-01T00:00Z".parse().unwrap()).unwrap();
    assert_eq!(leap.show(last.session), "2024-02-29 00:00");
    assert_eq!(leap.show(leap.after(last.session).unwrap().session), "2028-02-29 00:00");
}

#[test]
fn slots_are_the_same_forwards_and_backwards() {
    let zones = vec!["America/Havana", "Australia/Lord_Howe", "America/Santiago", "Europe/London"];
    let cadences = vec![
        every(20),
        every(90),
        Cadence::Hourly { minute: 45 },
        daily(0, 30),
        Cadence::Weekly(Weekday::Sunday, time(2, 15, 0, 0)),
        Cadence::Monthly(31, time(23, 59, 0, 0)),
        Cadence::Cron("*/25 0-3 * * *".into()),
    ];
    let cases =
        (prop::sample::select(zones), prop::sample::select(cadences), 0..20usize, -9000..9000i64);
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&cases, |(zone, cadence, nth, seconds)| {
        let calendar = calendar(cadence, zone);
        let change =
            calendar.zone.following("2015-01-01T00:00Z".parse().unwrap()).nth(nth).unwrap();
        let now = Timestamp::from_second(change.timestamp().as_second() + seconds).unwrap();
        let (last, next) = (calendar.up_to(now).unwrap(), calendar.after(now).unwrap());
        assert!(last.session <= now && now < next.session && next.session <= next.run);
        assert!(last.run < next.run);
        assert_eq!(calendar.after(last.session), Some(next));
        assert_eq!(calendar.up_to(just_before(next.session)), Some(last));
        Ok(())
    });
    result.unwrap();
}
