//! The list of jobs, and the list of a file's versions.

use std::collections::BTreeSet;

use axum::extract::Query;
use maud::html;

use super::layout::{self, Page, address, job_link, run_link};
use super::{Shown, Visit};
use crate::report::html::parts::{self, badge, table};
use crate::report::states::state_word;
use crate::text::units::show_size;
use crate::text::words::{count, some_of};
use crate::web::data::jobs::{JobsQuery, NameQuery};
use crate::web::data::{self, PAGE};

const STATES: [&str; 6] = ["failed", "running", "stale", "restorable", "waiting", "fresh"];
/// Of the numbers of a JSON file that are set side by side.
const MOST_NUMBERS: usize = 8;

pub async fn list(visit: Visit, Query(query): Query<JobsQuery>) -> Shown {
    visit
        .show(move |app, _| {
            let snapshot = app.surveyor.snapshot();
            let found = data::jobs::list(&snapshot, &query);
            let JobsQuery { rule, state, find, skip } = &query;
            let link = |state: &str, skip: &str| {
                address("/jobs", &[("rule", rule), ("state", state), ("find", find), ("skip", skip)])
            };
            let rows = html! {
                @for job in &found.jobs {
                    tr {
                        td { (job_link(&job.job)) }
                        td { (badge(state_word(job.state))) }
                        td.wide {
                            @if let Some(cluster) = &job.cluster { "On the cluster: " (cluster) }
                            @else { (some_of(job.reasons.iter(), 2)) }
                        }
                    }
                }
            };
            let title = if rule.is_empty() { "Jobs" } else { rule };
            let body = html! {
                (layout::heading(title, &count(found.total, "job")))
                section.card {
                    div.filters {
                        nav.chips aria-label="States" {
                            @for word in [""].into_iter().chain(STATES) {
                                a href=(link(word, "")) aria-current=[(word == state).then_some("true")] {
                                    @if word.is_empty() { "all" } @else { (word) }
                                }
                            }
                        }
                        form role="search" action="/jobs" {
                            input type="hidden" name="rule" value=(rule);
                            input type="hidden" name="state" value=(state);
                            input type="search" name="find" value=(find) aria-label="Part of a name" placeholder="Part of a name";
                            button { "Find" }
                        }
                    }
                    @if let Some(problem) = &snapshot.problem { (parts::note(&format!("Cannot build: {}.", problem.error))) }
                    @else if found.jobs.is_empty() { (parts::note("No job matches.")) }
                    @else { (table(&["Job", "State", "Why"], &rows)) }
                    (layout::pager((*skip > 0).then(|| link(state, "")), found.next.map(|skip| link(state, &skip.to_string()))))
                    (layout::age(&snapshot))
                }
            };
            Ok(Page::new("Jobs", title, body))
        })
        .await
}

pub async fn versions(visit: Visit, Query(NameQuery { name, .. }): Query<NameQuery>) -> Shown {
    visit
        .show(move |app, _| {
            let versions = data::jobs::versions(app, &name)?;
            let shown = &versions[..versions.len().min(4 * PAGE)];
            let keys: BTreeSet<_> = shown.iter().flat_map(|version| version.numbers.keys()).collect();
            let keys: Vec<_> = keys.into_iter().take(MOST_NUMBERS).collect();
            let rows = html! {
                @for version in shown {
                    @let digest = if version.current { "" } else { &version.digest };
                    @let query = [("name", name.as_str()), ("version", digest)];
                    tr {
                        td {
                            a href=(address("/job", &query)) { (layout::time(version.made)) }
                            @if version.current { (parts::note("The present one")) }
                        }
                        td { (run_link(version.run)) }
                        td { (parts::values(&Vec::from_iter(version.params.clone()))) }
                        td { (parts::digest(&version.digest)) }
                        td.number { (show_size(version.size)) }
                        @for key in &keys { td.number { @if let Some(n) = version.numbers.get(*key) { (n) } } }
                    }
                }
            };
            let headings = ["Made", "By", "What differs", "Digest", "#Size"].map(String::from).into_iter();
            let headings: Vec<_> = headings.chain(keys.iter().map(|key| format!("#{key}"))).collect();
            let title = format!("Versions of {name}");
            let body = html! {
                (layout::heading(&title, "Replaced outputs are kept for as long as the Datafile's keep says."))
                section.card { (table(&headings, &rows)) (parts::more(versions.len() - shown.len(), "version")) }
            };
            Ok(Page::new("", title, body))
        })
        .await
}
