//! The small pieces of every page. A state always has a shape and a word beside its colour.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, PreEscaped, html};

use crate::inspect::view::Status;
use crate::report::graph::{self, Format};
use crate::text::mask::printable;
use crate::text::words::{count, number};

/// A graph of more rules is a smudge, and slow to lay out.
const MOST_RULES: usize = 150;
/// Up to this many pixels wide, a graph can shrink to a phone's width and still be read.
const NARROW_GRAPH: u32 = 520;

/// The colour class and the icon's path for a job's state, an attempt's outcome or a run's ending.
fn look(word: &str) -> (&'static str, &'static str) {
    match word {
        "fresh" | "built" | "succeeded" => ("good", "M4.6 8.3l2.3 2.3 4.5-4.9"),
        "failed" | "refused" | "killed" | "broken" => ("bad", "M5.4 5.4l5.2 5.2m0-5.2l-5.2 5.2"),
        "running" => ("busy", "M6.4 5.3v5.4L10.9 8z"),
        "stale" | "discarded" => ("warn", "M8 4.5v4.2m0 2.7v.1"),
        "restorable" | "restored" => ("kept", "M7.2 5.2L4.5 8l2.7 2.8M4.8 8h6.7"),
        "interrupted" | "cancelled" | "stopped" | "paused" => ("warn", "M6.3 5.3v5.4m3.4-5.4v5.4"),
        "skipped" => ("idle", "M5 8h6"),
        _ => ("idle", "M8 4.6V8l2.3 1.5"),
    }
}

pub fn tone(word: &str) -> &'static str {
    look(word).0
}

pub fn icon(word: &str) -> Markup {
    let (tone, path) = look(word);
    html! {
        svg class={ "icon " (tone) } viewBox="0 0 16 16" aria-hidden="true" {
            circle cx="8" cy="8" r="8" {}
            path d=(path) {}
        }
    }
}

pub fn badge(word: &str) -> Markup {
    html! { span class={ "badge " (tone(word)) } { (icon(word)) (word) } }
}

/// `12 fresh`, or nothing for none.
pub fn counted(word: &str, n: usize) -> Markup {
    html! {
        @if n > 0 { span class={ "badge " (tone(word)) } { (icon(word)) (number(n)) " " (word) } }
    }
}

/// The sentence that a page opens with, and what belongs with it.
pub fn headline(word: &str, sentence: &str, rest: &Markup) -> Markup {
    html! {
        section class={ "headline " (tone(word)) } {
            (icon(word))
            div { h1 { (printable(sentence)) } (rest) }
        }
    }
}

pub fn card(title: &str, body: &Markup) -> Markup {
    html! { section.card { h2 { (title) } (body) } }
}

/// It scrolls sideways where it does not fit. A heading that starts with `#` is that of numbers.
pub fn table<S: AsRef<str>>(headings: &[S], rows: &Markup) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr {
                    @for heading in headings.iter().map(S::as_ref) {
                        th.number[heading.starts_with('#')] scope="col" {
                            (heading.trim_start_matches('#'))
                        }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}

pub fn note(text: &str) -> Markup {
    html! { p.note { (text) } }
}

/// Says how many items a list leaves out, if any.
pub fn more(n: usize, noun: &str) -> Markup {
    html! { @if n > 0 { (note(&format!("And {}.", count(n, &format!("more {noun}"))))) } }
}

/// Text as a program wrote it.
pub fn verbatim(text: &str) -> Markup {
    // A browser drops the first line break after the tag.
    html! { pre tabindex="0" { "\n" (printable(text)) } }
}

pub fn values(values: &[(String, String)]) -> Markup {
    html! { @for (name, value) in values { code.value { (name) "=" (printable(value)) } " " } }
}

pub fn digest(hex: &str) -> Markup {
    html! { code.digest title=(hex) { (hex.get(..12).unwrap_or(hex)) } }
}

/// A time in milliseconds since 1970, on this machine's clock: `2 Jan 2027, 14:02 CET`.
pub fn clock(millis: i64) -> String {
    let time = Timestamp::from_millisecond(millis).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime("%-d %b %Y, %H:%M %Z").to_string()
}

/// The rules as a picture, coloured by state.
pub fn graph(status: &Status) -> Markup {
    let mut svg = Vec::new();
    if status.rules.len() > MOST_RULES
        || graph::write(&mut svg, status, false, Format::Svg).is_err()
    {
        return note(
            "This pipeline is too large to draw here. `datamake graph GOAL` draws a part.",
        );
    }
    let svg = String::from_utf8_lossy(&svg).into_owned();
    let width = svg.split("width=\"").nth(1).and_then(|rest| rest.split('"').next()?.parse().ok());
    html! {
        div.scroll.drawing.broad[width > Some(NARROW_GRAPH)] tabindex="0" role="img"
            aria-label="The rules and how they connect" {
            (PreEscaped(svg))
        }
    }
}

/// The name of the project's folder.
pub fn project_name() -> String {
    let folder = std::env::current_dir().unwrap_or_default();
    folder.file_name().map_or("datamake".into(), |name| name.to_string_lossy().into_owned())
}
