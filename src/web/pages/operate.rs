//! The form that starts a build, and what the operator's buttons post to.

use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use foldhash::HashSet;
use maud::{Markup, html};

use super::layout::{self, Page};
use super::{Shown, Visit, signin};
use crate::datafile::model::Kind;
use crate::inspect::catalog::ParamEntry;
use crate::report::html::parts;
use crate::web::App;
use crate::web::access::Visitor;
use crate::web::action::{Retry, Start};
use crate::web::child::{Receipt, Stage};
use crate::web::data;
use crate::web::reply::{Refusal, Reply};

type Fields = Vec<(String, String)>;

/// What the names of the parameters' fields start with.
const PARAM: &str = "param.";

fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

/// Leads to the run that has begun, or says why there is none.
pub fn outcome(receipt: Receipt, visitor: &Visitor) -> Response {
    let (word, sentence) = match (receipt.run, receipt.status) {
        (Some(run), _) => return Redirect::to(&format!("/runs/{run}")).into_response(),
        (_, Stage::Done) => ("fresh", "Everything asked for is up to date, so nothing ran."),
        (_, Stage::Waiting) => {
            ("waiting", "The build will begin when the one that is running has ended.")
        }
        _ => ("waiting", "The build is being planned, and will begin shortly."),
    };
    let back = html! { div.actions { a.button href="/" { "See how things stand" } } };
    Page::new("", "Build", parts::headline(word, sentence, &back)).render(visitor).into_response()
}

pub async fn form(visit: Visit) -> Shown {
    visit
        .show(|app, visitor| {
            if visitor.operates() {
                start_page(app, &Fields::new(), None)
            } else {
                Err(Refusal::new(
                    axum::http::StatusCode::UNAUTHORIZED,
                    "this needs an operator's token",
                ))
            }
        })
        .await
}

pub async fn start(visit: Visit, Form(fields): Form<Fields>) -> Reply<Response> {
    visit
        .answer(move |app, visitor| {
            let lines = field(&fields, "goals").unwrap_or_default().lines().map(str::trim);
            let session = field(&fields, "session").map(str::trim).filter(|text| !text.is_empty());
            let mut start = Start {
                goals: lines.filter(|line| !line.is_empty()).map(String::from).collect(),
                session: session.map(String::from),
                force: field(&fields, "force").is_some(),
                ..Start::default()
            };
            // A value left as it was is not set, so that a default can follow another parameter.
            for param in params(app)? {
                let typed = field(&fields, &[PARAM, &param.name].concat());
                let changed =
                    typed.filter(|typed| *typed != param.value.as_deref().unwrap_or_default());
                let json = changed.and_then(|typed| serde_json::value::to_raw_value(typed).ok());
                start.params.extend(json.map(|json| (param.name, json)));
            }
            Ok(match app.start(visitor, &start) {
                Ok(receipt) => outcome(receipt, visitor),
                Err(refusal) => {
                    let page = start_page(app, &fields, Some(&refusal))?.render(visitor);
                    (refusal.status, page).into_response()
                }
            })
        })
        .await
}

/// One for each name, since a name sets all that have it.
fn params(app: &App) -> Reply<Vec<ParamEntry>> {
    let (mut params, mut seen) = (data::params(app)?, HashSet::default());
    params.retain(|param| seen.insert(param.name.clone()));
    Ok(params)
}

fn start_page(app: &App, fields: &Fields, refusal: Option<&Refusal>) -> Reply<Page> {
    let body = html! {
        div.narrow.stack {
            (layout::heading("Start a build", "Only what is out of date runs."))
            @if let Some(refusal) = refusal { (signin::complaint(refusal)) }
            form.card.fields method="post" action="/start" {
                @for param in params(app)? { (control(&param, fields)) }
                label {
                    span { "Goals" }
                    textarea name="goals" rows="2" { (field(fields, "goals").unwrap_or_default()) }
                    small { "Files, folders, globs or tasks, one a line. Leave it empty for the default goals." }
                }
                @if app.datafile(&[])?.session.is_some() {
                    label {
                        span { "Session time" }
                        input name="session" value=[field(fields, "session")] placeholder="Today";
                        small { "The date, or date and time, that the build is for." }
                    }
                }
                label.check {
                    input type="checkbox" name="force" checked[field(fields, "force").is_some()];
                    "Run the goals again even if they are up to date"
                }
                div { button.primary { "Start" } }
            }
        }
    };
    Ok(Page::new("", "Start a build", body))
}

fn control(param: &ParamEntry, fields: &Fields) -> Markup {
    let name = [PARAM, &param.name].concat();
    let value = field(fields, &name).or(param.value.as_deref()).unwrap_or_default();
    let choices: Vec<&str> = match param.kind {
        Kind::List => Vec::new(),
        Kind::Bool => vec!["true", "false"],
        _ => param.choices.iter().map(String::as_str).collect(),
    };
    html! {
        label {
            span { code { (param.name) } }
            @if choices.is_empty() {
                input name=(name) value=(value) type=(if param.kind == Kind::Date { "date" } else { "text" })
                    autocomplete="off" autocapitalize="off" spellcheck="false";
            } @else {
                select name=(name) {
                    @if !choices.contains(&value) { option value=(value) { (value) } }
                    @for choice in &choices { option value=(choice) selected[*choice == value] { (choice) } }
                }
            }
            small {
                @if let Some(help) = &param.help { (help.trim_end_matches('.')) ". " }
                @match param.kind {
                    Kind::Int => "A whole number. ",
                    Kind::Float => "A number, with a point for decimals. ",
                    Kind::List if param.choices.is_empty() => "Items with commas between them. ",
                    Kind::List => { "Any of " (param.choices.join(", ")) ", with commas between them. " }
                    _ => {}
                }
                @if param.value.is_none() { "It has no default." }
            }
        }
    }
}

pub async fn retry(visit: Visit, Path(id): Path<i64>, Form(retry): Form<Retry>) -> Reply<Response> {
    visit.answer(move |app, visitor| Ok(outcome(app.retry(visitor, id, &retry)?, visitor))).await
}

pub async fn cancel(visit: Visit, Path(id): Path<i64>) -> Reply<Redirect> {
    visit.answer(move |app, visitor| app.cancel(visitor, id)).await?;
    Ok(Redirect::to(&format!("/runs/{id}")))
}
