//! Signing in and out, and the page that says why a request was refused.

use std::io::{self, Write};

use axum::Form;
use axum::extract::Query;
use axum::http::header::{self, HeaderMap};
use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::Visit;
use super::layout::{self, Page};
use crate::report::html::parts;
use crate::web::access::{Access, OPERATOR_TOKEN, Role, SESSION_LIFE, Visitor};
use crate::web::guard;
use crate::web::reply::{Refusal, Reply};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// From the one-time link.
    code: Option<String>,
    token: String,
    name: String,
    /// The page to go on to.
    back: String,
}

/// A message as a sentence.
fn sentence(message: &str) -> String {
    let mut letters = message.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}.", letters.as_str().trim_end_matches('.'))
}

pub fn complaint(refusal: &Refusal) -> Markup {
    html! {
        div.complaint.bad role="alert" {
            (parts::icon("failed"))
            div { (sentence(&refusal.error)) @if let Some(advice) = &refusal.advice { (parts::note(&sentence(advice))) } }
        }
    }
}

/// `back` is where to go on to after signing in, if that is what is needed.
pub fn refusal(access: &Access, visitor: &Visitor, refusal: &Refusal, back: &str) -> Html<String> {
    if refusal.status == StatusCode::UNAUTHORIZED {
        // Someone who has only just arrived has done nothing wrong.
        let shown = Some(refusal).filter(|_| visitor.role > Role::Stranger);
        return page(access, back, shown).render(visitor);
    }
    let rest = html! {
        @if let Some(advice) = &refusal.advice { (parts::note(&sentence(advice))) }
        div.actions { a.button href="/" { "To the first page" } }
    };
    let title = refusal.status.canonical_reason().unwrap_or("Error");
    Page::new("", title, parts::headline("failed", &sentence(&refusal.error), &rest))
        .render(visitor)
}

fn page(access: &Access, back: &str, refusal: Option<&Refusal>) -> Page {
    let body = html! {
        div.narrow.stack {
            (layout::heading("Sign in", ""))
            @if let Some(refusal) = refusal { (complaint(refusal)) }
            @if access.is_open() {
                section.card { p {
                    "To start and stop builds, open the one-time link that " code { "datamake serve" }
                    " has printed, or start it with " code { (OPERATOR_TOKEN) } " set."
                } }
            } @else {
                form.card.fields method="post" action="/signin" {
                    input type="hidden" name="back" value=(back);
                    label {
                        span { "Token" }
                        input type="password" name="token" required autofocus autocomplete="current-password";
                        small { "Whoever runs this pipeline can give you one." }
                    }
                    label {
                        span { "Your name" }
                        input name="name" maxlength="60" autocomplete="username";
                        small { "Optional. It is shown with the builds that you start." }
                    }
                    div { button.primary { "Sign in" } }
                }
            }
        }
    };
    Page::new("", "Sign in", body)
}

fn enter(access: &Access, visitor: Visitor, headers: &HeaderMap, back: &str) -> Reply<Response> {
    let (name, secret, life) =
        (access.cookie_name(), access.sign_in(visitor)?, SESSION_LIFE.as_secs());
    // Behind a proxy, only the browser knows that the connection is encrypted.
    let is_https =
        headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_https { "; Secure" } else { "" };
    let cookie = format!("{name}={secret}; Path=/; Max-Age={life}; HttpOnly; SameSite=Lax{secure}");
    let is_own = back.starts_with('/')
        && !back.starts_with("//")
        && !back.starts_with("/signin")
        && back.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(if is_own { back } else { "/" }))
        .into_response())
}

fn turn_away(visit: &Visit, error: &str, back: &str) -> Response {
    let refusal = Refusal::new(StatusCode::UNAUTHORIZED, error);
    (refusal.status, page(&visit.app.access, back, Some(&refusal)).render(&visit.visitor))
        .into_response()
}

pub async fn show(
    visit: Visit,
    method: Method,
    headers: HeaderMap,
    Query(claim): Query<Claim>,
) -> Reply<Response> {
    let access = &visit.app.access;
    match claim.code.filter(|_| method == Method::GET) {
        None => Ok(page(access, "/", None).render(&visit.visitor).into_response()),
        Some(code) if access.spend_link(&code) => {
            if let Some(link) = access.new_link()? {
                let _ = writeln!(io::stderr(), "The operator link was used. The next is {link}");
            }
            let name = std::env::var("USER").unwrap_or_default();
            enter(access, Visitor::new(Role::Operator, &name, true), &headers, "/")
        }
        Some(_) => Ok(turn_away(&visit, "this link is wrong or has been used", "/")),
    }
}

pub async fn submit(visit: Visit, headers: HeaderMap, Form(claim): Form<Claim>) -> Reply<Response> {
    match visit.app.access.role_of(&claim.token) {
        Some(role) => {
            enter(&visit.app.access, Visitor::new(role, &claim.name, true), &headers, &claim.back)
        }
        None => Ok(turn_away(&visit, "the token is wrong", &claim.back)),
    }
}

pub async fn leave(visit: Visit, headers: HeaderMap) -> Response {
    let access = &visit.app.access;
    if let Some(cookie) = guard::cookie(access, &headers) {
        access.sign_out(cookie);
    }
    let cookie = format!("{}=; Path=/; Max-Age=0", access.cookie_name());
    ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response()
}
