//! The parts that tell of one run: its sentence, rules, failures and timeline.

use maud::{Markup, html};

use super::parts::{self, card, counted, table, tone, verbatim};
use crate::report::timeline::{Bar, Timeline};
use crate::state::outcome::Outcome;
use crate::survey::event::{Failure, Tally};
use crate::text::mask::printable;
use crate::text::words::{self, count, tally};

/// Of failures shown in full.
pub const MOST_FAILURES: usize = 10;

fn total(rules: &[Tally], field: fn(&Tally) -> usize) -> usize {
    rules.iter().map(field).sum()
}

pub fn failed(rules: &[Tally]) -> usize {
    total(rules, |rule| rule.failed)
}

fn outcomes(rules: &[Tally]) -> [(&'static str, usize); 5] {
    [
        ("built", total(rules, |rule| rule.built)),
        ("restored", total(rules, |rule| rule.restored)),
        ("fresh", total(rules, |rule| rule.fresh)),
        ("failed", failed(rules)),
        ("blocked", total(rules, |rule| rule.blocked)),
    ]
}

/// `4 built, 1 failed`.
pub fn totals(rules: &[Tally]) -> String {
    tally(outcomes(rules))
}

/// Names the first job that failed, and why. An exit status tells a reader less than the last
/// line that the job printed; a timeout or a signal tells more.
pub fn failure_sentence(first: &Failure, all: usize) -> String {
    const LONGEST: usize = 140;
    let others = match all {
        0 | 1 => String::new(),
        _ => format!(" and {}", count(all - 1, "other job")),
    };
    let last = first.tail.iter().map(|line| line.trim()).rfind(|line| !line.is_empty());
    let reason = match last.filter(|_| first.cause.contains("status")) {
        Some(line) => format!("“{}”", console::truncate_str(line, LONGEST, "…")),
        None => first.cause.clone(),
    };
    format!("Failed at {}{others}: {reason}.", first.job)
}

/// How a run ended, in one sentence.
pub fn sentence(ending: &str, seconds: f64, rules: &[Tally], failures: &[Failure]) -> String {
    let time = words::seconds(seconds);
    match (ending, failures.first()) {
        ("succeeded", _) => format!("Succeeded in {time}."),
        ("interrupted", _) => format!("Stopped after {time}, before it had finished."),
        ("replanned", _) => format!("Ended after {time}, for its build to plan again and go on."),
        ("killed", _) => "Cut short: its process was killed, or its machine went down.".into(),
        (_, Some(first)) => failure_sentence(first, failed(rules)),
        ("refused", _) => "Could not go on: the Datafile or an input is wrong.".into(),
        _ => format!("Failed after {time}."),
    }
}

pub fn rule_table(rules: &[Tally]) -> Markup {
    let rows = html! {
        @for rule in rules {
            tr {
                td { code { (printable(&rule.rule)) } div { (parts::values(&rule.params)) } }
                td { @for (word, n) in outcomes(std::slice::from_ref(rule)) { (counted(word, n)) } }
                td.number { @if rule.seconds > 0.0 { (words::seconds(rule.seconds)) } }
            }
        }
    };
    card("Rules", &table(&["Rule and parameters", "Jobs", "#Time"], &rows))
}

/// `extra` adds what a page can offer for a failure.
pub fn failures(failures: &[Failure], all: usize, extra: impl Fn(&Failure) -> Markup) -> Markup {
    let shown = &failures[..failures.len().min(MOST_FAILURES)];
    let body = html! {
        @for (index, failure) in shown.iter().enumerate() {
            details.failure open[index == 0] {
                summary { code { (printable(&failure.job)) } " " (printable(&failure.cause)) }
                p.note {
                    "Attempt " (failure.attempt) ", after " (words::seconds(failure.seconds))
                    ". The rule is at " (failure.file) ":" (failure.line) "."
                }
                @if !failure.command.is_empty() { h3 { "Command" } (verbatim(&failure.command)) }
                @if !failure.tail.is_empty() {
                    h3 { "End of the log" } (verbatim(&failure.tail.join("\n")))
                }
                (extra(failure))
            }
        }
        (parts::more(all.saturating_sub(shown.len()), "failure"))
    };
    html! { @if !shown.is_empty() { (card("What went wrong", &body)) } }
}

pub fn timeline(timeline: &Timeline) -> Markup {
    let length = timeline.millis.max(1) as f64;
    let time = |millis: f64| words::seconds(millis / 1000.0);
    let bar = |bar: &Bar| {
        let width = ((bar.to - bar.from) as f64 / length * 100.0).max(0.5);
        let left = (bar.from as f64 / length * 100.0).min(100.0 - width);
        // A failure stands out by its height as well as its colour.
        let (top, height) = if bar.outcome == Outcome::Failed { (0, 20) } else { (4, 12) };
        html! {
            rect class=(tone(bar.outcome.word())) x={ (format!("{left:.2}%")) } y=(top) rx="2"
                width={ (format!("{width:.2}%")) } height=(height) {
                title { (bar.attempts) " " (bar.outcome) ", " (time((bar.to - bar.from) as f64)) }
            }
        }
    };
    let body = html! {
        div.timeline {
            @for lane in &timeline.lanes {
                @let failed = lane.bars.iter().find(|bar| bar.outcome == Outcome::Failed);
                @let outcome = failed.or(lane.bars.last()).map_or("", |bar| bar.outcome.word());
                code title=(lane.name) { (parts::icon(outcome)) (printable(&lane.name)) }
                svg height="20" role="img" aria-label=(outcome) {
                    @for each in lane.bars.iter().filter(|bar| bar.outcome != Outcome::Failed) { (bar(each)) }
                    @for each in lane.bars.iter().filter(|bar| bar.outcome == Outcome::Failed) { (bar(each)) }
                }
            }
            div.axis { @for share in [0.0, 0.5, 1.0] { span { (time(length * share)) } } }
        }
        (parts::more(timeline.more, "rule"))
    };
    html! { @if !timeline.lanes.is_empty() { (card("Timeline", &body)) } }
}
