//! Each schedule's next run, a calendar of its session times, and its controls.

use std::collections::{BTreeMap, BTreeSet};

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{self, Page, address, button, run_link};
use super::{Shown, Visit, operate};
use crate::report::html::parts::{self, badge, table};
use crate::schedule::Session;
use crate::text::mask::printable;
use crate::text::words::tally;
use crate::web::action::{Backfill, Skip};
use crate::web::data::schedules::{Schedule, SchedulesQuery, wall};
use crate::web::data::{self, PAGE};
use crate::web::reply::Reply;

const FEW_ROWS: usize = 3;

pub async fn show(visit: Visit, Query(query): Query<SchedulesQuery>) -> Shown {
    visit
        .show(move |app, visitor| {
            let schedules = data::schedules::list(app, &query)?;
            let body = html! {
                (layout::heading("Schedules", "A session time is the day or time that a build is for."))
                @if schedules.is_empty() { section.card { (parts::note("The Datafile has no schedule.")) } }
                @for schedule in &schedules { (one(schedule, query.name.is_some(), visitor.operates())) }
            };
            Ok(Page::new("Schedules", "Schedules", body))
        })
        .await
}

/// A text with its `commands` set as code.
fn with_code(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

fn one(Schedule { overview, sessions, cut }: &Schedule, alone: bool, operates: bool) -> Markup {
    let most = if alone { 4 * PAGE } else { FEW_ROWS };
    let rows = html! {
        @for session in sessions.iter().take(most) {
            tr {
                td { time { (wall(&session.session)) } }
                td { (badge(&session.result)) }
                td { @for run in session.runs.iter().rev().take(5) { (run_link(*run)) " " } }
                td.wide { (printable(session.note())) }
            }
        }
    };
    html! {
        section.card {
            h2 { (printable(&overview.name)) " " @if overview.paused { (badge("paused")) } }
            p.lead { "Runs " (overview.cadence) ", " (overview.timezone) ". " (with_code(&overview.explanation)) }
            @if let Some(help) = &overview.help { (parts::note(help)) }
            @if !sessions.is_empty() {
                (calendar(sessions, *cut))
                (table(&["Session time", "Result", "Runs", "Note"], &rows))
            }
            @if !alone && sessions.len() > most {
                p.note { a href=(address("/schedules", &[("name", &overview.name)])) { "More session times" } }
            }
            @if operates { (controls(&overview.name, overview.paused)) }
        }
    }
}

/// The months that have session times. A day shows the worst result of its own.
fn calendar(sessions: &[Session], cut: bool) -> Markup {
    let mut days: BTreeMap<Date, Vec<&Session>> = BTreeMap::new();
    for session in sessions {
        if let Some(day) = session.session.get(..10).and_then(|day| day.parse().ok()) {
            days.entry(day).or_default().push(session);
        }
    }
    let months: BTreeSet<_> = days.keys().map(|day| day.first_of_month()).collect();
    // The oldest month would seem to have gaps where it is only cut off.
    let hidden = usize::from(cut && months.len() > 1);
    html! {
        div.months {
            @for month in months.into_iter().skip(hidden) {
                div.month {
                    h3 { (month.strftime("%B %Y")) }
                    @for initial in "MTWTFSS".chars() { span.weekday aria-hidden="true" { (initial) } }
                    @for _ in 0..month.weekday().to_monday_zero_offset() { span {} }
                    @for date in month.series(jiff::Span::new().days(1)).take(month.days_in_month() as usize) {
                        (day(date, days.get(&date).map_or(&[], Vec::as_slice)))
                    }
                }
            }
        }
    }
}

fn day(date: Date, sessions: &[&Session]) -> Markup {
    let rank = |session: &&&Session| {
        ["bad", "busy", "warn"].map(|tone| parts::tone(&session.result) != tone)
    };
    let Some(worst) = sessions.iter().min_by_key(rank) else {
        return html! { span.day { (date.day()) } };
    };
    let mut results: BTreeMap<&str, usize> = BTreeMap::new();
    for session in sessions {
        *results.entry(&session.result).or_default() += 1;
    }
    let label = format!("{date}: {}", tally(results));
    html! {
        a class={ "day " (parts::tone(&worst.result)) } title=(label) aria-label=(label)
            href=[worst.runs.last().map(|run| format!("/runs/{run}"))] {
            (date.day()) (parts::icon(&worst.result))
        }
    }
}

fn controls(name: &str, paused: bool) -> Markup {
    let action = |verb: &str| format!("/schedules/{}/{verb}", layout::segment(name));
    html! {
        div.actions.controls {
            @if paused { (button("Resume", &action("resume"), &[])) } @else { (button("Pause", &action("pause"), &[])) }
            form method="post" action=(action("backfill")) {
                label { "From " input type="date" name="from" required; }
                label { "to " input type="date" name="to" required; }
                button { "Backfill" }
            }
            form method="post" action=(action("skip")) {
                label { "Up to " input type="date" name="date" required; }
                button { "Skip" }
            }
        }
    }
}

pub async fn backfill(
    visit: Visit,
    Path(name): Path<String>,
    Form(days): Form<Backfill>,
) -> Reply<Response> {
    visit
        .answer(move |app, visitor| {
            let receipt = app.backfill(visitor, &name, &days)?;
            Ok(match receipt.run {
                Some(_) => Redirect::to("/schedules").into_response(),
                None => operate::outcome(receipt, visitor),
            })
        })
        .await
}

pub async fn skip(
    visit: Visit,
    Path(name): Path<String>,
    Form(skip): Form<Skip>,
) -> Reply<Redirect> {
    visit.answer(move |app, visitor| app.skip(visitor, &name, &skip)).await?;
    Ok(Redirect::to("/schedules"))
}

pub async fn pause(visit: Visit, Path(name): Path<String>) -> Reply<Redirect> {
    visit.answer(move |app, visitor| app.switch(visitor, &name, "pause")).await?;
    Ok(Redirect::to("/schedules"))
}

pub async fn resume(visit: Visit, Path(name): Path<String>) -> Reply<Redirect> {
    visit.answer(move |app, visitor| app.switch(visitor, &name, "resume")).await?;
    Ok(Redirect::to("/schedules"))
}
