//! The `runs` reports: the list of runs, one run in full, and the figures of the rules.

use std::io::{self, Write};

use console::{Style, style, truncate_str};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::{Cell, Table};
use crate::history::runs::{AttemptView, RunDetail, RunView};
use crate::history::stats::{RuleTrend, Stats};
use crate::survey::event::Event;
use crate::text::units::show_size;
use crate::text::words::{count, number, one_line, seconds, some_of, tally, unless_zero};

const MOST_STEPS: usize = 30;
const MOST_EVENTS: usize = 20;
const TREND_RUNS: usize = 12;

/// On this machine's clock.
pub fn local_time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn assignments<'a>(params: impl IntoIterator<Item = (&'a String, &'a String)>) -> Vec<String> {
    let shown =
        |(name, value): (_, &String)| format!("{name}={}", truncate_str(&one_line(value), 40, "…"));
    params.into_iter().map(shown).collect()
}

fn pairs(params: &[(String, String)], most: usize) -> String {
    some_of(assignments(params.iter().map(|(name, value)| (name, value))).iter(), most)
}

/// A run's state or an attempt's outcome, in its colour.
fn outcome(word: &str) -> Cell {
    let plain = Style::new();
    Cell::styled(
        word,
        match word {
            "succeeded" | "built" | "restored" => plain.green(),
            "running" => plain.cyan(),
            "interrupted" | "replanned" | "stopped" | "discarded" => plain.yellow(),
            _ => plain.red(),
        },
    )
}

fn jobs(run: &RunView) -> String {
    tally([("built", run.built), ("restored", run.restored), ("failed", run.failed)])
}

fn time(spent: f64) -> String {
    if spent > 0.0 { seconds(spent) } else { String::new() }
}

fn memory(bytes: u64) -> String {
    if bytes > 0 { show_size(bytes) } else { String::new() }
}

pub fn write_list(out: &mut dyn Write, runs: &[RunView]) -> io::Result<()> {
    let headings = [
        "run",
        "started",
        "time",
        "state",
        "jobs",
        "schedule",
        "session",
        "retry of",
        "goals",
        "parameters",
    ];
    let mut table = Table::new(headings).right([0, 2]);
    for run in runs {
        table.row([
            run.id.to_string().into(),
            local_time(run.started).into(),
            seconds(run.seconds).into(),
            outcome(&run.state),
            jobs(run).into(),
            run.schedule.as_deref().unwrap_or_default().into(),
            run.session.as_deref().unwrap_or_default().into(),
            run.retry_of.map(|id| id.to_string()).unwrap_or_default().into(),
            some_of(run.goals.iter(), 3).into(),
            pairs(&run.params, 4).into(),
        ]);
    }
    write!(out, "{table}")
}

pub fn write_detail(out: &mut dyn Write, detail: &RunDetail) -> io::Result<()> {
    let run = &detail.run;
    let mut fields = Table::default();
    fields.row([Cell::styled(format!("Run {}", run.id), Style::new().bold()), outcome(&run.state)]);
    let goals = match (run.goals.is_empty(), run.folder.as_str()) {
        (true, _) => String::new(),
        (_, "" | ".") => run.goals.join(" "),
        (_, folder) => format!("{} (in {folder})", run.goals.join(" ")),
    };
    let rows = [
        ("started", format!("{} by {}", local_time(run.started), run.who)),
        ("time", seconds(run.seconds)),
        ("jobs", jobs(run)),
        ("goals", goals),
        ("parameters", pairs(&run.params, usize::MAX)),
        ("schedule", run.schedule.clone().unwrap_or_default()),
        ("session", run.session.clone().unwrap_or_default()),
        ("retry of", run.retry_of.map(|id| format!("run {id}")).unwrap_or_default()),
    ];
    for (label, text) in rows.iter().filter(|(_, text)| !text.is_empty()) {
        fields.row([*label, text.as_str()]);
    }
    let headings =
        ["rule", "built", "fresh", "restored", "failed", "blocked", "time", "parameters"];
    let mut rules = Table::new(headings).right(1..=6);
    for rule in &detail.rules {
        let counts = [rule.built, rule.fresh, rule.restored, rule.failed, rule.blocked];
        let cells = [rule.rule.clone()].into_iter().chain(counts.map(unless_zero));
        rules.row(cells.chain([time(rule.seconds), pairs(&rule.params, 6)]));
    }
    let mut parts = vec![fields.to_string(), rules.to_string(), attempts(detail), events(detail)];
    parts.retain(|part| !part.is_empty());
    write!(out, "{}", parts.join("\n"))
}

fn attempts(detail: &RunDetail) -> String {
    let headings = ["job", "attempt", "outcome", "start", "time", "cpu", "memory", "why"];
    let mut table = Table::new(headings).right([1, 3, 4, 5, 6]);
    let has_retries = detail.attempts.iter().any(|attempt| attempt.attempt > 1);
    for attempt in &detail.attempts {
        table.row([
            (&attempt.job).into(),
            unless_zero(if has_retries { attempt.attempt as usize } else { 0 }).into(),
            outcome(attempt.outcome.word()),
            format!("+{}", seconds(between(detail.run.started, attempt.started))).into(),
            time(attempt.seconds).into(),
            time(attempt.cpu_seconds).into(),
            memory(attempt.memory).into(),
            attempt.cause.as_ref().unwrap_or(&attempt.reason).into(),
        ]);
    }
    match detail.attempt_count.saturating_sub(detail.attempts.len()) {
        0 => table.to_string(),
        more => format!("{table}… and {}; `--limit` shows more\n", count(more, "more attempt")),
    }
}

fn events(detail: &RunDetail) -> String {
    let lines = detail.events.iter().filter_map(|timed| match &timed.event {
        Event::Notice { text } => Some(text.clone()),
        Event::HookFailed { hook, cause } => Some(format!("the hook {hook} failed: {cause}")),
        Event::Rescued { path, to } => Some(format!("{path} was rescued to {to}")),
        Event::JobFailed { failure } => {
            let log = failure.log.as_ref().map(|log| format!("; its log is {log}"));
            Some(format!("{} failed: {}{}", failure.job, failure.cause, log.unwrap_or_default()))
        }
        _ => None,
    });
    let mut lines: Vec<_> = lines.map(|line| one_line(&line) + "\n").collect();
    if lines.len() > MOST_EVENTS {
        let more = lines.drain(MOST_EVENTS..).count();
        lines.push(format!("… and {}\n", count(more, "more event")));
    }
    lines.concat()
}

fn between(earlier: Timestamp, later: Timestamp) -> f64 {
    (later.as_millisecond() - earlier.as_millisecond()) as f64 / 1000.0
}

pub fn write_stats(out: &mut dyn Write, stats: &Stats) -> io::Result<()> {
    if let (Some(run), []) = (stats.run, &stats.rules[..]) {
        return writeln!(
            out,
            "Run {run} has no figures: they come from recipes that ran to their end, once the run is over. `datamake runs {run}` shows what happened."
        );
    }
    let headings = [
        "rule", "attempts", "failed", "total", "mean", "longest", "mean cpu", "memory", "trend",
        "last run",
    ];
    let mut table = Table::new(headings).right((1..=7).chain([9]));
    for rule in &stats.rules {
        let cost = &rule.overall;
        let failed = 100.0 * cost.failures as f64 / cost.attempts.max(1) as f64;
        table.row([
            rule.rule.clone(),
            number(cost.attempts as usize),
            if cost.failures > 0 {
                format!("{} ({failed:.0}%)", cost.failures)
            } else {
                String::new()
            },
            seconds(cost.total_seconds),
            seconds(cost.mean_seconds),
            seconds(cost.longest_seconds),
            seconds(cost.mean_cpu_seconds),
            memory(cost.memory),
            sparkline(rule),
            rule.change.map(|ratio| format!("{:+.0}%", (ratio - 1.0) * 100.0)).unwrap_or_default(),
        ]);
    }
    write!(out, "{table}")?;
    match stats.run.filter(|_| !stats.critical_path.is_empty()) {
        Some(run) => write_path(out, run, &stats.critical_path),
        None => Ok(()),
    }
}

/// The mean time in each of the last runs, from zero to the longest.
fn sparkline(rule: &RuleTrend) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let last = &rule.runs[rule.runs.len().saturating_sub(TREND_RUNS)..];
    let means = || last.iter().map(|point| point.cost.mean_seconds);
    let top = means().fold(f64::MIN_POSITIVE, f64::max);
    means()
        .filter(|_| last.len() > 1)
        .map(|mean| BARS[(mean / top * 7.0).round() as usize])
        .collect()
}

fn write_path(out: &mut dyn Write, run: i64, path: &[AttemptView]) -> io::Result<()> {
    let total = seconds(path.iter().map(|step| step.seconds).sum());
    let title = format!("Critical path of run {run}: {}, {total}", count(path.len(), "job"));
    let mut shown: Vec<usize> = (0..path.len()).collect();
    shown.sort_by(|a, b| path[*b].seconds.total_cmp(&path[*a].seconds));
    shown.truncate(MOST_STEPS);
    shown.sort_unstable();
    let mut table = Table::new(["job", "waited", "time"]).right([1, 2]).indent(2);
    for index in shown {
        let (step, before) = (&path[index], index.checked_sub(1).map(|before| &path[before]));
        let waited =
            before.map_or(0.0, |before| between(before.started, step.started) - before.seconds);
        // Starting any job takes a few milliseconds.
        let waited = if waited >= 0.1 { seconds(waited) } else { String::new() };
        table.row([step.job.clone(), waited, seconds(step.seconds)]);
    }
    write!(out, "\n{}\n{table}", style(title).bold())?;
    match path.len().saturating_sub(MOST_STEPS) {
        0 => Ok(()),
        more => writeln!(out, "  … and {}", count(more, "quicker job")),
    }
}
