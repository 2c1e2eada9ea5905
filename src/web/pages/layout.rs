//! The frame around every page, and the links and controls that several pages have.

use axum::response::Html;
use jiff::Timestamp;
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::report::html::{document, parts};
use crate::state;
use crate::survey::event::Progress;
use crate::text::mask::printable;
use crate::text::words::{self, number};
use crate::web::access::{Role, Visitor};
use crate::web::snapshot::Snapshot;

const TABS: [(&str, &str); 5] = [
    ("Now", "/"),
    ("Runs", "/runs"),
    ("Jobs", "/jobs"),
    ("Schedules", "/schedules"),
    ("Trends", "/trends"),
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct Page {
    /// The tab that it belongs to. A page with none is not kept up to date.
    tab: &'static str,
    title: String,
    body: Markup,
}

impl Page {
    pub fn new(tab: &'static str, title: impl Into<String>, body: Markup) -> Self {
        Self { tab, title: title.into(), body }
    }

    pub fn render(self, visitor: &Visitor) -> Html<String> {
        let may_view = visitor.role >= Role::Viewer;
        let name = if may_view { parts::project_name() } else { "datamake".into() };
        let head = html! {
            link rel="stylesheet" href="/assets/style.css";
            link rel="stylesheet" href="/assets/page.css";
            link rel="icon" href="/assets/icon.svg";
            script type="module" src="/assets/page.js" {}
        };
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header.top { div {
                a.brand href="/" { img src="/assets/icon.svg" alt="" width="22" height="22"; (name) }
                @if may_view {
                    nav aria-label="Pages" {
                        @for (tab, to) in TABS {
                            a href=(to) aria-current=[(tab == self.tab).then_some("page")] { (tab) }
                        }
                    }
                    div.account {
                        @if visitor.signed_in {
                            form method="post" action="/signout" { button.quiet { "Sign out" } }
                        }
                        @if visitor.operates() {
                            a.button.primary href="/start" { "Start a build" }
                        } @else if !visitor.signed_in {
                            a href="/signin" { "Sign in" }
                        }
                    }
                }
            } }
            p #offline role="status" hidden { "The server does not answer, so this page may be out of date." }
            p #announcer role="status" {}
            main #main data-live[!self.tab.is_empty()] { (self.body) }
        };
        Html(document(&format!("{} · {name}", printable(&self.title)), &head, &body).into_string())
    }
}

/// An address with the values that are not empty.
pub fn address(path: &str, query: &[(&str, &str)]) -> String {
    let pairs = query.iter().filter(|(_, value)| !value.is_empty());
    let pairs: Vec<_> = pairs
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)))
        .collect();
    if pairs.is_empty() { path.into() } else { format!("{path}?{}", pairs.join("&")) }
}

/// A name as one part of a path.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

pub fn job_link(name: &str) -> Markup {
    html! { a href=(address("/job", &[("name", name)])) { code { (printable(name)) } } }
}

pub fn run_link(id: i64) -> Markup {
    html! { a href={ "/runs/" (id) } { "Run\u{a0}" (id) } }
}

pub fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at) { (parts::clock(at.as_millisecond())) } }
}

pub fn heading(title: &str, about: &str) -> Markup {
    html! { div.heading { h1 { (printable(title)) } @if !about.is_empty() { (parts::note(about)) } } }
}

/// A button that posts these values.
pub fn button(label: &str, action: &str, values: &[(&str, &str)]) -> Markup {
    html! {
        form method="post" action=(action) {
            @for (name, value) in values { input type="hidden" name=(name) value=(value); }
            button { (label) }
        }
    }
}

/// Links to the first page, unless this is it, and to the next if there is one.
pub fn pager(first: Option<String>, next: Option<String>) -> Markup {
    html! {
        @if first.is_some() || next.is_some() {
            nav.actions aria-label="More" {
                @if let Some(to) = first { a.button href=(to) { "First page" } }
                @if let Some(to) = next { a.button href=(to) rel="next" { "Next page" } }
            }
        }
    }
}

pub fn progress_bar(progress: &Progress) -> Markup {
    let label =
        format!("{} of {} done", number(progress.done), words::count(progress.total, "job"));
    html! { progress max=(progress.total.max(1)) value=(progress.done) aria-label=(label) {} }
}

/// Says how old a snapshot is, once that could mislead.
pub fn age(snapshot: &Snapshot) -> Markup {
    const NOTABLE: i64 = 15_000;
    let millis = snapshot.checked.map(|at| state::now() - at).filter(|millis| *millis > NOTABLE);
    html! {
        @if let Some(millis) = millis {
            p.note data-aged { "The jobs were last checked " (words::seconds(millis as f64 / 1000.0)) " ago." }
        }
    }
}
