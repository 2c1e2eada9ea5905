//! Charts of each rule's duration and failure rate, a bar for each run.

use axum::extract::Query;
use maud::{Markup, html};

use super::layout::{self, Page};
use super::{Shown, Visit};
use crate::history::stats::{Cost, Point, RuleTrend};
use crate::report::html::parts;
use crate::text::mask::printable;
use crate::text::units::show_size;
use crate::text::words::{count, number, seconds};
use crate::web::data;
use crate::web::data::trends::{MOST_RUNS, TrendsQuery};

/// A few runs are drawn as narrow as this many.
const FEWEST_SLOTS: usize = 12;

pub async fn show(visit: Visit, Query(query): Query<TrendsQuery>) -> Shown {
    visit
        .show(move |app, _| {
            let found = data::trends::of(app, &query)?;
            let about = format!("Each rule's last {MOST_RUNS} runs, oldest on the left.");
            let body = html! {
                (layout::heading("Trends", &about))
                @if found.rules.is_empty() { section.card { (parts::note("No job has run yet.")) } }
                @for rule in &found.rules { (charts(rule)) }
                (layout::pager((query.skip > 0).then(|| "/trends".into()), found.next.map(|skip| format!("/trends?skip={skip}"))))
            };
            Ok(Page::new("Trends", "Trends", body))
        })
        .await
}

fn failure_rate(cost: &Cost) -> f64 {
    cost.failures as f64 / cost.attempts.max(1) as f64
}

fn charts(rule: &RuleTrend) -> Markup {
    let cost = &rule.overall;
    let change = match rule.change {
        Some(change) if change >= 1.5 && cost.longest_seconds >= 1.0 => {
            format!(" The last run took {change:.1} times as long as usual.")
        }
        _ => String::new(),
    };
    let percent = |share: f64| format!("{:.0}%", (share * 100.0).ceil());
    html! {
        section.card {
            h2 { code { (printable(&rule.rule)) } }
            p.note {
                "A job takes " (seconds(cost.mean_seconds)) " on average and at most " (seconds(cost.longest_seconds))
                @if cost.memory > 0 { ", in up to " (show_size(cost.memory)) " of memory" } ". "
                (number(cost.failures as usize)) " of " (count(cost.attempts as usize, "attempt")) " failed." (change)
            }
            div.charts {
                (chart("Time for a job", "busy", &rule.runs, |cost| cost.mean_seconds, 0.001, &seconds))
                (chart("Attempts that failed", "bad", &rule.runs, failure_rate, 0.1, &percent))
            }
        }
    }
}

/// The scale reaches at least `least`.
fn chart(
    title: &str,
    tone: &str,
    points: &[Point],
    value: fn(&Cost) -> f64,
    least: f64,
    show: &dyn Fn(f64) -> String,
) -> Markup {
    let top = points.iter().map(|point| value(&point.cost)).fold(least, f64::max);
    let slots = points.len().max(FEWEST_SLOTS);
    let label = |point: &Point| {
        format!(
            "Run {}, {}: {}",
            point.run,
            parts::clock(point.started.as_millisecond()),
            show(value(&point.cost))
        )
    };
    html! {
        figure class={ "chart " (tone) } {
            figcaption { (title) }
            div.scale { span { (show(top)) } span { "0" } }
            svg viewBox={ "0 0 " (slots * 10) " 100" } preserveAspectRatio="none" role="img"
                aria-label={ (title) ". " (points.last().map(label).unwrap_or_default()) } {
                @for (index, point) in points.iter().enumerate() {
                    @let (x, height) = ((slots - points.len() + index) * 10 + 1, value(&point.cost) / top * 100.0);
                    a href={ "/runs/" (point.run) } tabindex="-1" {
                        title { (label(point)) }
                        rect.slot x=(x) width="8" height="100" {}
                        rect x=(x) y=(format!("{:.1}", 100.0 - height)) width="8" height=(format!("{height:.1}")) {}
                    }
                }
            }
            div.axis {
                span { (count(points.len(), "run")) }
                @if let Some(last) = points.last() { span { "Run " (last.run) ": " (show(value(&last.cost))) } }
            }
        }
    }
}
