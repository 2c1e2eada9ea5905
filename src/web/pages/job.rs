//! One job or file: its state, a preview, and how it was made.

use axum::extract::Query;
use maud::{Markup, html};

use super::layout::{self, Page, address, button, job_link, run_link};
use super::{Shown, Visit};
use crate::inspect::view::{FileView, Provenance, State};
use crate::report::html::parts::{self, card, table, verbatim};
use crate::report::html::run;
use crate::report::states::state_word;
use crate::state::outcome::Outcome;
use crate::text::mask::printable;
use crate::text::path;
use crate::text::units::show_size;
use crate::text::words::{count, seconds};
use crate::web::data;
use crate::web::data::files::Preview;
use crate::web::data::jobs::{Item, NameQuery};

pub async fn show(visit: Visit, Query(query): Query<NameQuery>) -> Shown {
    visit
        .show(move |app, visitor| {
            let snapshot = app.surveyor.snapshot();
            let item = data::jobs::item(&snapshot, &query)?;
            let (name, version) = (&item.name, query.version.as_deref().unwrap_or_default());
            let file = address("/api/file", &[("name", name), ("version", version)]);
            let (word, phrase) = if version.is_empty() { condition(&item) } else { ("restored", "as it once was") };
            let about = html! {
                @if version.is_empty() { (reasons(&item)) (layout::age(&snapshot)) } @else {
                    p.note { "This is the version " (parts::digest(version)) ". The present one is " (job_link(name)) "." }
                }
                (actions(&item, &file, visitor.operates() && version.is_empty()))
            };
            let body = html! {
                (parts::headline(word, &format!("{name} {phrase}."), &about))
                @if let Some(past) = item.failure.as_ref().filter(|_| version.is_empty()) {
                    (run::failures(std::slice::from_ref(&past.failure), 1, |_| html! {}))
                }
                @if let Some(found) = &item.preview { (card("Preview", &preview(found, name, &file, version.is_empty()))) }
                @if let Some(why) = &item.unavailable { (card("Preview", &parts::note(&format!("There is none: {why}.")))) }
                @if let Some(made) = item.made.as_ref().filter(|_| version.is_empty()) { (provenance(made, item.input_count)) }
            };
            Ok(Page::new("Jobs", name, body))
        })
        .await
}

/// The word that decides the look, and the rest of the sentence.
fn condition(item: &Item) -> (&'static str, &'static str) {
    let Some(job) = &item.job else {
        return match (&item.failure, &item.made) {
            (Some(_), _) => ("failed", "has failed"),
            (_, Some(_)) => ("skipped", "was made by an earlier build"),
            _ => ("skipped", "is a source: no job makes it"),
        };
    };
    let phrase = match job.state {
        State::Fresh => "is up to date",
        State::Waiting => "is waiting for an earlier job",
        State::Restorable => "is out of date, and the right version is in the store",
        State::Stale => "is out of date",
        State::Running => "is running",
        State::Failed => "has failed",
    };
    (state_word(job.state), phrase)
}

fn reasons(item: &Item) -> Markup {
    const MOST: usize = 8;
    html! {
        @if let Some(job) = &item.job {
            @if let Some(cluster) = &job.cluster { p.note { "On the cluster: " (cluster) } }
            @if !job.reasons.is_empty() {
                ul.reasons { @for reason in job.reasons.iter().take(MOST) { li { (printable(reason)) } } }
                (parts::more(job.reasons.len().saturating_sub(MOST), "reason"))
            }
            @if job.rule != item.name {
                p.note { "From the rule " a href=(address("/jobs", &[("rule", &job.rule)])) { code { (printable(&job.rule)) } } }
            }
        }
    }
}

fn actions(item: &Item, file: &str, operates: bool) -> Markup {
    let last = item.last_attempt.as_ref();
    html! {
        div.actions {
            @if let Some(size) = item.size {
                a.button href=(file) download=(path::split(&item.name).1) { "Download (" (show_size(size)) ")" }
            }
            @if item.kept > 0 {
                a.button href=(address("/versions", &[("name", &item.name)])) { (count(item.kept, "older version")) }
            }
            @if let Some(last) = last.filter(|last| last.log.is_some()) {
                a.button href={ "/runs/" (last.run) "/attempts/" (last.seq) } { "Log" }
            }
            @if let Some(last) = last.filter(|last| operates && last.outcome != Outcome::Running) {
                (button("Retry from this job", &format!("/runs/{}/retry", last.run), &[("from", &last.job)]))
            }
        }
    }
}

fn preview(preview: &Preview, name: &str, file: &str, is_present: bool) -> Markup {
    let start_only = |cut: &bool| html! { @if *cut { (parts::note("This is only the start.")) } };
    html! {
        @match preview {
            Preview::Table { rows, cut } => {
                div.scroll.sheet tabindex="0" { table {
                    thead { tr { @for cell in rows.iter().take(1).flatten() { th scope="col" { (printable(cell)) } } } }
                    tbody { @for row in rows.iter().skip(1) { tr { @for cell in row { td { (printable(cell)) } } } } }
                } }
                (start_only(cut))
            }
            Preview::Text { text, .. } if text.is_empty() => (parts::note("The file is empty.")),
            Preview::Text { text, cut } => { (verbatim(text)) (start_only(cut)) }
            Preview::Json { text } => (verbatim(text)),
            Preview::Folder { names, cut } => {
                ul.names { @for member in names {
                    li { @if is_present { (job_link(&path::join(name, member))) } @else { code { (printable(member)) } } }
                } }
                (start_only(cut))
            }
            Preview::Image => { img.preview src=(file) alt=(name); }
            Preview::Html => {
                iframe.preview src=(file) title=(name) sandbox="" {}
                (parts::note("Shown without its scripts. Download it to use them."))
            }
            Preview::Binary => (parts::note("This kind of file cannot be shown here.")),
        }
    }
}

fn provenance(made: &Provenance, input_count: usize) -> Markup {
    // What a script merely names may be a key or a setting, so it has no page.
    let files = |title: &str, files: &[FileView], linked: bool| {
        let rows = html! {
            @for file in files {
                tr {
                    td { @if linked { (job_link(&file.path)) } @else { code { (printable(&file.path)) } } }
                    td.number { (parts::digest(&file.digest)) }
                }
            }
        };
        html! { @if !files.is_empty() { div.files { (table(&[title, "#Digest"], &rows)) } } }
    };
    card(
        "How it was made",
        &html! {
            p.note {
                @if made.adopted { "Taken as it was found, on " (layout::time(made.at)) ". The command did not run." }
                @else { "By " (run_link(made.run)) " on " (layout::time(made.at)) ", in " (seconds(made.seconds)) "." }
            }
            @if !made.command.is_empty() { h3 { "Command" } (verbatim(&console::truncate_str(&made.command, 8_000, "…"))) }
            @if !made.values.is_empty() { h3 { "Values" } div { (parts::values(&made.values)) } }
            (files("Inputs", &made.inputs, true))
            (parts::more(input_count - made.inputs.len(), "input"))
            (files("Named by the command", &made.implied, false))
            (files("Outputs", &made.outputs, true))
        },
    )
}
