//! The first page: one sentence, what runs, the graph and the rules.

use maud::{Markup, html};

use super::layout::{self, Page, address, button, job_link, run_link};
use super::{Shown, Visit, runs};
use crate::inspect::view::{RuleView, State};
use crate::report::html::parts::{self, card, counted, table};
use crate::report::states::state_word;
use crate::text::mask::printable;
use crate::text::words::{self, number};
use crate::web::access::Visitor;
use crate::web::data::now::Now;
use crate::web::data::{self, PAGE};
use crate::web::snapshot::Snapshot;

const MOST_RUNNING: usize = 8;
const RECENT_RUNS: usize = 5;

pub async fn show(visit: Visit) -> Shown {
    visit
        .show(|app, visitor| {
            let snapshot = app.surveyor.snapshot();
            let now = data::now::of(app, &snapshot)?;
            let recent = crate::history::runs::list(&data::state()?, i64::MAX, RECENT_RUNS)?;
            let body = html! {
                (parts::headline(now.state, &now.sentence, &details(&now, &snapshot, visitor)))
                @if !now.rules.is_empty() {
                    div.columns {
                        (card("Pipeline", &snapshot.drawing))
                        div.stack { (running(&now, &snapshot)) (rule_table(&now.rules)) }
                    }
                }
                @if !recent.is_empty() { (card("Recent runs", &runs::table_of(&recent))) }
            };
            Ok(Page::new("Now", now.sentence.trim_end_matches('.'), body))
        })
        .await
}

fn details(now: &Now, snapshot: &Snapshot, visitor: &Visitor) -> Markup {
    let last = now.last_run.as_ref().filter(|_| now.running.is_empty());
    let retry = now.failure.as_ref().map(|past| past.run);
    let retry = retry
        .or(last.filter(|run| now.state == "stale" && run.state != "succeeded").map(|run| run.id));
    html! {
        @if let Some(advice) = &now.advice { (parts::note(advice)) }
        @for live in &now.running {
            (layout::progress_bar(&live.progress))
            div.actions {
                p.note {
                    (run_link(live.run)) ": " (number(live.progress.done)) " of "
                    (words::count(live.progress.total, "job")) " done"
                    @if !now.params.is_empty() && now.running.len() == 1 { ", with " (parts::values(&now.params)) }
                }
                @if visitor.operates() { (button("Cancel", &format!("/runs/{}/cancel", live.run), &[])) }
            }
        }
        @if let Some(run) = last {
            p.note {
                (run_link(run.id)) " was started by " (printable(&run.who)) " on " (layout::time(run.started))
                " and took " (words::seconds(run.seconds))
                @if now.params.is_empty() { "." } @else { ", with " (parts::values(&now.params)) }
            }
        }
        @for schedule in now.schedules.iter().filter(|_| now.running.is_empty()).take(MOST_RUNNING) {
            p.note {
                "The schedule " a href=(address("/schedules", &[("name", &schedule.name)])) { (printable(&schedule.name)) }
                @match &schedule.next_run {
                    Some(_) if schedule.paused => " is paused.",
                    Some(next) => { " runs next on " time { (data::schedules::wall(next)) } ", " (schedule.timezone) "." }
                    None => " has ended.",
                }
            }
        }
        (layout::age(snapshot))
        @if now.failure.is_some() || retry.is_some() && visitor.operates() {
            div.actions {
                @if let Some(past) = &now.failure {
                    a.button href=(address("/job", &[("name", &past.failure.job)])) { "See what went wrong" }
                }
                @if let Some(id) = retry.filter(|_| visitor.operates()) {
                    (button("Retry", &format!("/runs/{id}/retry"), &[]))
                }
            }
        }
    }
}

fn running(now: &Now, snapshot: &Snapshot) -> Markup {
    let jobs: Vec<_> =
        now.running.iter().flat_map(|live| &live.progress.running).take(MOST_RUNNING).collect();
    let all: usize = now.running.iter().map(|live| live.progress.running_count).sum();
    let rows = html! {
        @for job in &jobs {
            tr {
                td {
                    (job_link(&job.job))
                    @if let Some(cluster) = snapshot.job(&job.job).and_then(|job| job.cluster.as_ref()) {
                        p.note { "On the cluster: " (cluster) }
                    }
                }
                td.line { code { (printable(&job.last_line)) } }
                td.number { (words::seconds(job.seconds.round())) }
            }
        }
    };
    let body = html! {
        (table(&["Job", "Last output", "#Time"], &rows))
        (parts::more(all.saturating_sub(jobs.len()), "job"))
    };
    html! { @if !jobs.is_empty() { (card("Running now", &body)) } }
}

fn rule_table(rules: &[RuleView]) -> Markup {
    let mut shown: Vec<_> = rules.iter().collect();
    if shown.len() > PAGE {
        shown.sort_by_key(|rule| {
            std::cmp::Reverse(rule.counts.keys().max().copied().unwrap_or(State::Fresh))
        });
        shown.truncate(PAGE);
    }
    let rows = html! {
        @for rule in &shown {
            tr {
                td {
                    a href=(address("/jobs", &[("rule", &rule.rule)])) { code { (printable(&rule.rule)) } }
                    @if let Some(help) = &rule.help { (parts::note(help)) }
                }
                td {
                    @for (state, n) in rule.counts.iter().rev() { (counted(state_word(*state), *n)) }
                    @if rule.late { (parts::note("More jobs may follow.")) }
                }
            }
        }
    };
    card(
        "Rules",
        &html! {
            (table(&["Rule", "Jobs"], &rows))
            (parts::more(rules.len() - shown.len(), "rule"))
            (parts::note("Fresh is up to date. Stale has to run again. Waiting comes after a job that is not fresh."))
        },
    )
}
