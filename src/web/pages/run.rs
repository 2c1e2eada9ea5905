//! One run: how it went, its timeline, its rules and its attempts.

use axum::extract::{Path, Query};
use maud::{Markup, html};

use super::layout::{self, Page, address, button, job_link, run_link};
use super::{Shown, Visit, runs};
use crate::report::html::parts::{self, badge, card, table};
use crate::report::html::run;
use crate::state::outcome::Outcome;
use crate::survey::event::Failure;
use crate::text::mask::printable;
use crate::text::words::seconds;
use crate::web::data;
use crate::web::data::runs::{Run, RunQuery};

pub async fn show(visit: Visit, Path(id): Path<i64>, Query(query): Query<RunQuery>) -> Shown {
    visit
        .show(move |app, visitor| {
            let found = data::runs::one(&app.surveyor.latest(), id, &query)?;
            let more = |failure: &Failure| html! { p.note { "More about " (job_link(&failure.job)) } };
            let body = html! {
                (parts::headline(&found.run.state, &found.sentence, &about(&found, visitor.operates())))
                (run::failures(&found.failures, found.run.failed, more))
                (run::timeline(&found.timeline))
                @if !found.rules.is_empty() { (run::rule_table(&found.rules)) }
                (attempts(&found, &query))
            };
            Ok(Page::new("Runs", format!("Run {id}"), body))
        })
        .await
}

fn about(Run { run, progress, attempts, notices, .. }: &Run, operates: bool) -> Markup {
    let retry = format!("/runs/{}/retry", run.id);
    html! {
        @if let Some(progress) = progress { (layout::progress_bar(progress)) }
        p.note {
            "Run " (run.id) " was started by " (printable(&run.who)) " on " (layout::time(run.started))
            @if let Some(first) = run.retry_of { ", as a retry of " (run_link(first)) "," }
            " to build " (runs::request(run))
            @if let (Some(session), None) = (&run.session, &run.schedule) { " for " (data::schedules::wall(session)) }
        }
        @for notice in notices { (parts::note(&printable(notice))) }
        @if operates {
            div.actions {
                @if run.state == "running" {
                    (button("Cancel", &format!("/runs/{}/cancel", run.id), &[]))
                } @else {
                    (button("Retry", &retry, &[]))
                    form method="post" action=(retry) {
                        input name="from" list="ran" required aria-label="The job, or a glob of jobs, to retry from"
                            placeholder="A job, or a glob";
                        datalist #ran { @for attempt in attempts { option value=(attempt.job) {} } }
                        button { "Retry from there" }
                    }
                }
            }
        }
    }
}

fn attempts(found: &Run, query: &RunQuery) -> Markup {
    let (here, outcome) =
        (format!("/runs/{}", found.run.id), query.outcome.as_deref().unwrap_or_default());
    let link =
        |outcome, skip: &str| address(&here, &[("outcome", outcome), ("skip", skip)]) + "#attempts";
    let under_way = found.under_way.iter().filter(|_| outcome.is_empty() && query.skip.is_none());
    let rows = html! {
        @for attempt in under_way.chain(&found.attempts) {
            tr {
                td { (job_link(&attempt.job)) @if attempt.attempt > 1 { p.note { "Attempt " (attempt.attempt) } } }
                td { (badge(attempt.outcome.word())) }
                td.wide { (printable(attempt.cause.as_ref().unwrap_or(&attempt.reason))) }
                td.number { (seconds(attempt.seconds)) }
                td.number {
                    @if attempt.log.is_some() { a href={ (here) "/attempts/" (attempt.seq) } { "Log" } }
                }
            }
        }
    };
    card(
        "Attempts",
        &html! {
            nav.chips #attempts aria-label="Outcomes" {
                @for (label, value) in [("All", ""), ("Failed", Outcome::Failed.word()), ("Built", Outcome::Built.word()), ("Restored", Outcome::Restored.word())] {
                    a href=(link(value, "")) aria-current=[(value == outcome).then_some("true")] { (label) }
                }
            }
            @if rows.0.is_empty() { (parts::note("There are none.")) } @else {
                (table(&["Job", "Outcome", "Why", "#Time", "#Log"], &rows))
            }
            (layout::pager(query.skip.map(|_| link(outcome, "")), found.next.map(|skip| link(outcome, &skip.to_string()))))
        },
    )
}
