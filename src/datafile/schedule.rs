//! Reads a `schedule` node.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;

use super::grammar::{self, Level};
use super::model::{Cadence, CatchUp, Schedule};
use super::recipe::Frame;
use super::scope::{Scope, Usage};
use super::syntax::{Node, Prop};
use super::{session, setting, value};
use crate::text::problem::{Context, Problem, Result};
use crate::text::template::Template;
use crate::text::{date, units};

const CADENCES: [&str; 6] = ["every", "hourly", "daily", "weekly", "monthly", "cron"];
const WEEKDAYS: [(&str, Weekday); 7] = [
    ("monday", Weekday::Monday),
    ("tuesday", Weekday::Tuesday),
    ("wednesday", Weekday::Wednesday),
    ("thursday", Weekday::Thursday),
    ("friday", Weekday::Friday),
    ("saturday", Weekday::Saturday),
    ("sunday", Weekday::Sunday),
];

fn named<'d>(schedule: &'d Node, name: &'d str) -> impl Iterator<Item = &'d Node> {
    let sound = move |node: &&Node| node.name == name && Level::Schedule.check(node).is_ok();
    schedule.children().iter().filter(sound)
}

/// The node of which there may be only one.
pub fn only<'d>(what: &str, mut nodes: impl Iterator<Item = &'d Node>) -> Result<Option<&'d Node>> {
    match (nodes.next(), nodes.next()) {
        (Some(first), Some(again)) => Err(grammar::twice(what, &first.place, again)),
        (first, _) => Ok(first),
    }
}

fn single<T>(schedule: &Node, name: &str, read: fn(&str) -> Result<T>) -> Result<Option<T>> {
    let node = only(&format!("`{name}`"), named(schedule, name))?;
    node.map(|node| node.args[0].read(read)).transpose()
}

pub fn timezone(schedule: &Node) -> Result<Option<TimeZone>> {
    single(schedule, "timezone", session::zone)
}

pub fn set(schedule: &Node) -> impl Iterator<Item = &Prop> {
    named(schedule, "set").flat_map(|node| &node.props)
}

impl<'d> Scope<'_, 'd> {
    /// Reads a schedule, once every rule's parameters are declared.
    pub fn schedule(&mut self, node: &'d Node, zone: Option<&TimeZone>) -> Option<Schedule> {
        let faults = self.top.faults.count();
        for child in node.children() {
            self.top.faults.keep(Level::Schedule.check(child));
        }
        let misshapen = self.top.faults.count() > faults;
        let (mut build, mut hooks) = (Vec::new(), Vec::new());
        for goal in named(node, "build").flat_map(|build| &build.args) {
            let goal = self.text(goal, Frame::Top, Usage::Plan);
            build.extend(self.top.faults.keep(goal));
        }
        for hook in named(node, "on") {
            let hook = self.hook(hook, Frame::Top, false);
            hooks.extend(self.top.faults.keep(hook));
        }
        for prop in set(node) {
            let checked = self.check_set(node, prop);
            self.top.faults.keep(checked);
        }
        let faults = &mut self.top.faults;
        let name = faults.keep(node.args[0].read(name));
        let timezone = faults.keep(timezone(node));
        let catch_up = faults.keep(single(node, "catch-up", catch_up));
        let help = faults.keep(single(node, "help", |text| Ok(text.to_owned())));
        let dates = faults.keep(dates(node));
        let cadence = if misshapen { None } else { faults.keep(cadence(node)) };
        Some(Schedule {
            name: name?,
            cadence: cadence?,
            build,
            set: set(node).map(|prop| (prop.name.clone(), prop.value.text.clone())).collect(),
            timezone: timezone?.or(zone.cloned()),
            start: dates?.0,
            end: dates?.1,
            catch_up: catch_up?.unwrap_or(CatchUp::All),
            hooks,
            help: help?,
        })
    }

    /// Checks a value now, and not only at night when its schedule runs.
    fn check_set(&mut self, schedule: &Node, prop: &Prop) -> Result<()> {
        let (name, params) = (&prop.name, &mut self.top.params);
        if set(schedule).filter(|other| other.name == *name).count() > 1 {
            let problem = Problem::new(format!("this schedule sets `{name}` twice"));
            return Err(problem.at(&prop.place, "here"));
        }
        params.check_settable(name).map_err(|problem| problem.at(&prop.place, "here"))?;
        let same = params.list.iter().filter(|param| param.name == *name);
        for (kind, choices) in same.map(|p| (p.kind, p.choices.clone())).collect::<Vec<_>>() {
            let filled = params.fill(None, &prop.value, kind)?;
            if let (Ok(text), None) = (filled, Template::parse(&prop.value.text).holes().next()) {
                prop.value.read(|_| value::read(name, kind, &choices, &text))?;
            }
        }
        Ok(())
    }
}

fn name(text: &str) -> Result<String> {
    let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    if !text.is_empty() && !text.starts_with('-') && text.chars().all(plain) {
        Ok(text.to_owned())
    } else {
        Err(Problem::new(format!("`{text}` is not a valid schedule name"))
            .advise("use letters, digits, `_` and `-`"))
    }
}

fn dates(schedule: &Node) -> Result<(Option<Date>, Option<Date>)> {
    let day = |text: &str| date::normalize(text)?.parse::<Date>().context(|| text.to_owned());
    match (single(schedule, "start", day)?, single(schedule, "end", day)?) {
        (Some(start), Some(end)) if end < start => {
            let message = format!("this schedule ends on {end}, before it starts on {start}");
            Err(Problem::new(message).at(&schedule.place, "here"))
        }
        dates => Ok(dates),
    }
}

fn catch_up(text: &str) -> Result<CatchUp> {
    match text {
        "all" => Ok(CatchUp::All),
        "latest" => Ok(CatchUp::Latest),
        _ => units::duration(text).map(CatchUp::Within).map_err(|problem| {
            problem.advise("write \"all\", \"latest\" or a duration such as \"3d\"")
        }),
    }
}

fn cadence(schedule: &Node) -> Result<Cadence> {
    let times = schedule.children().iter().filter(|node| CADENCES.contains(&node.name.as_str()));
    let node = only("a schedule's time", times)?.ok_or_else(|| {
        Problem::new("this schedule does not say when it runs")
            .at(&schedule.place, "here")
            .advise(format!("add one of {}", CADENCES.join(", ")))
    })?;
    let first = &node.args[0];
    Ok(match node.name.as_str() {
        "every" => first.read(every)?,
        "hourly" => Cadence::Hourly { minute: first.read(minute)? },
        "daily" => Cadence::Daily(first.read(time)?),
        "weekly" => Cadence::Weekly(first.read(weekday)?, node.args[1].read(time)?),
        "monthly" => Cadence::Monthly(first.read(day_of_month)?, node.args[1].read(time)?),
        _ => first.read(cron)?,
    })
}

fn every(text: &str) -> Result<Cadence> {
    let period = setting::lasting(text)?;
    if period.as_nanos() % 60_000_000_000 == 0 && 86_400 % period.as_secs() == 0 {
        Ok(Cadence::Every(period))
    } else {
        Err(Problem::new(format!("`{text}` does not divide an hour or a day into minutes"))
            .advise("write a period such as \"15m\" or \"6h\", or use `cron`"))
    }
}

fn minute(text: &str) -> Result<i8> {
    let minute = time(&format!("0{text}")).ok().filter(|_| text.starts_with(':'));
    minute.map(Time::minute).ok_or_else(|| {
        Problem::new(format!("`{text}` is not a minute of the hour")).advise("write \":10\"")
    })
}

fn time(text: &str) -> Result<Time> {
    let read = || {
        let (hour, minute) = text.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        Time::new(hour.parse().ok()?, minute.parse().ok()?, 0, 0).ok()
    };
    read().ok_or_else(|| {
        Problem::new(format!("`{text}` is not a time of day"))
            .advise("write hours and minutes, from \"00:00\" to \"23:59\"")
    })
}

fn weekday(text: &str) -> Result<Weekday> {
    let lower = text.to_lowercase();
    let day = WEEKDAYS.iter().find(|(name, _)| lower.len() >= 3 && name.starts_with(&lower));
    day.map(|day| day.1).ok_or_else(|| {
        Problem::new(format!("`{text}` is not a day of the week"))
            .advise("write Mon, Tue, Wed, Thu, Fri, Sat or Sun; for several days, use `cron`")
    })
}

fn day_of_month(text: &str) -> Result<i8> {
    text.parse().ok().filter(|day| (1..=31).contains(day)).ok_or_else(|| {
        Problem::new(format!("`{text}` is not a day of the month"))
            .advise("write 1 to 31; 31 means every month's last day")
    })
}

fn cron(text: &str) -> Result<Cadence> {
    let text = match text.trim() {
        "@hourly" => "0 * * * *",
        "@daily" | "@midnight" => "0 0 * * *",
        "@weekly" => "0 0 * * 0",
        "@monthly" => "0 0 1 * *",
        "@yearly" | "@annually" => "0 0 1 1 *",
        text => text,
    };
    let fields: Vec<&str> = text.split_whitespace().collect();
    let cause = match croner::parser::CronParser::new().parse(text) {
        _ if fields.len() == 1 => "it has one field".into(),
        _ if fields.len() != 5 => format!("it has {} fields", fields.len()),
        Err(error) => error.to_string(),
        Ok(_) => return Ok(Cadence::Cron(fields.join(" "))),
    };
    Err(Problem::new(format!("`{text}` is not a cron expression: {cause}"))
        .advise("write five fields: minute, hour, day of the month, month, day of the week"))
}
