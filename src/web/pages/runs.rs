//! The history, and one attempt with its log.

use axum::extract::{Path, Query};
use maud::{Markup, html};

use super::layout::{self, Page, job_link, run_link};
use super::{Shown, Visit};
use crate::history::runs::RunView;
use crate::report::html::parts::{self, badge, card, table};
use crate::text::mask::printable;
use crate::text::units::show_size;
use crate::text::words::{seconds, some_of, tally};
use crate::web::data;
use crate::web::data::runs::{Log, LogQuery, RunsQuery};
use crate::web::data::schedules::wall;

/// What a run was asked to build, and with what.
pub fn request(run: &RunView) -> Markup {
    html! {
        @if let Some(schedule) = &run.schedule {
            (schedule) @if let Some(session) = &run.session { " for " (wall(session)) }
        } @else if run.goals.is_empty() {
            "the default goals"
        } @else {
            code { (some_of(run.goals.iter(), 3)) }
        }
        " " (parts::values(&run.params))
    }
}

pub fn table_of(runs: &[RunView]) -> Markup {
    let rows = html! {
        @for run in runs {
            tr {
                td { (run_link(run.id)) }
                td { (badge(&run.state)) }
                td.wide { (layout::time(run.started)) p.note { (printable(&run.who)) } }
                td.wide {
                    (request(run))
                    p.note { (tally([("built", run.built), ("restored", run.restored), ("failed", run.failed)])) }
                }
                td.number { (seconds(run.seconds)) }
            }
        }
    };
    table(&["Run", "Result", "Started", "Asked for", "#Time"], &rows)
}

pub async fn list(visit: Visit, Query(query): Query<RunsQuery>) -> Shown {
    visit
        .show(move |_, _| {
            let found = data::runs::list(&query)?;
            let body = html! {
                (layout::heading("Runs", "Every build that had work to do, newest first."))
                section.card {
                    @if found.runs.is_empty() { (parts::note("No build has run yet.")) } @else { (table_of(&found.runs)) }
                    (layout::pager(query.before.map(|_| "/runs".into()), found.next.map(|id| format!("/runs?before={id}"))))
                }
            };
            Ok(Page::new("Runs", "Runs", body))
        })
        .await
}

pub async fn attempt(visit: Visit, Path((id, seq)): Path<(i64, u64)>) -> Shown {
    visit
        .show(move |_, _| {
            let Log { attempt, excerpt } = data::runs::log(id, seq, &LogQuery::default())?;
            let about = html! {
                p.note {
                    (job_link(&attempt.job)) " in " (run_link(id)) ", started " (layout::time(attempt.started))
                    " · " (seconds(attempt.seconds))
                    @if attempt.memory > 0 {
                        " · " (seconds(attempt.cpu_seconds)) " of CPU · " (show_size(attempt.memory)) " of memory"
                    }
                }
                @if !attempt.reason.is_empty() { p.note { "Why it ran: " (printable(&attempt.reason)) } }
            };
            let log = html! {
                @if excerpt.end == 0 { (parts::note("The job has printed nothing.")) } @else {
                    div data-follow { (parts::verbatim(&excerpt.text)) }
                    p.note {
                        @if excerpt.start > 0 { "This is the end of " (show_size(excerpt.end)) ". " }
                        a href={ "/api/runs/" (id) "/attempts/" (seq) "/log" } download { "Download the log" }
                    }
                }
            };
            let cause = attempt.cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
            let sentence = format!("{}: {}{cause}", attempt.job, attempt.outcome);
            let body = html! { (parts::headline(attempt.outcome.word(), &sentence, &about)) (card("Log", &log)) };
            Ok(Page::new("Runs", sentence, body))
        })
        .await
}
