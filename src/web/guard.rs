//! The checks that every request passes before any handler sees it, and every answer's headers.

use std::time::Duration;

use axum::body::{self, Body};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::access::{Access, Role, Visitor, host_name};
use super::reply::{Refusal, Reply};
use super::{Shared, pages};

/// How long a client may take over a request's head, and again over its body.
pub const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_BODY: usize = 64 << 10;
const NAME_HEADER: &str = "datamake-user";

const HEADERS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; frame-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| str::from_utf8(value.as_bytes()).unwrap_or_default())
}

pub fn cookie<'a>(access: &Access, headers: &'a HeaderMap) -> Option<&'a str> {
    let name = access.cookie_name();
    let pairs = text(headers, header::COOKIE)?.split(';').filter_map(|pair| pair.split_once('='));
    pairs.into_iter().find(|(key, _)| key.trim() == name).map(|(_, value)| value)
}

pub async fn guard(State(app): Shared, request: Request, next: Next) -> Response {
    let (uri, is_read) = (request.uri().clone(), request.method() == Method::GET);
    let mut visitor = Visitor::new(Role::Stranger, "", false);
    let mut response = match admit(&app.access, request, &mut visitor).await {
        Ok(request) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let status = response.status();
    let kind = text(response.headers(), header::CONTENT_TYPE).unwrap_or_default();
    if (status.is_client_error() || status.is_server_error()) && !kind.starts_with("text/html") {
        // axum's own rejections are plain text.
        let refusal = match response.extensions_mut().remove::<Refusal>() {
            Some(refusal) => refusal,
            None => {
                let body = body::to_bytes(std::mem::take(response.body_mut()), LONGEST_BODY).await;
                let said = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
                Refusal::new(status, if said.is_empty() { status.to_string() } else { said })
            }
        };
        let allow = response.headers_mut().remove(header::ALLOW);
        response = if uri.path().starts_with("/api/") {
            refusal.into_response()
        } else {
            let back = uri.path_and_query().filter(|_| is_read).map_or("/", |to| to.as_str());
            (status, pages::refusal(&app.access, &visitor, &refusal, back)).into_response()
        };
        response.headers_mut().extend(allow.map(|allow| (header::ALLOW, allow)));
    }
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some((header::WWW_AUTHENTICATE, "Bearer"));
    for (name, value) in HEADERS.into_iter().chain(challenge) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn admit(access: &Access, request: Request, visitor: &mut Visitor) -> Reply<Request> {
    let (mut head, body) = request.into_parts();
    check_site(access, &head.headers)?;
    *visitor = identify(access, &head.headers)?;
    let (path, is_read) = (head.uri.path(), matches!(head.method, Method::GET | Method::HEAD));
    let needed = match path {
        "/signin" | "/signout" => Role::Stranger,
        _ if !is_read => Role::Operator,
        _ if path.starts_with("/assets/") => Role::Stranger,
        _ => Role::Viewer,
    };
    if visitor.role < needed {
        let is_known = visitor.role != Role::Stranger && !access.is_open();
        return Err(match (is_known, needed) {
            (true, _) => Refusal::new(StatusCode::FORBIDDEN, "only an operator may do this"),
            (_, Role::Operator) => {
                Refusal::new(StatusCode::UNAUTHORIZED, "this needs an operator's token")
            }
            _ => Refusal::new(StatusCode::UNAUTHORIZED, "this needs a token"),
        });
    }
    // A browser sends its cookie unasked, so only `Origin` shows that its user meant this.
    if !is_read && visitor.signed_in && !head.headers.contains_key(header::ORIGIN) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "the request has no `Origin` header")
            .advise("a program sends its token as `Authorization: Bearer TOKEN`"));
    }
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "a request's body is limited to 64 KiB");
    let length = text(&head.headers, header::CONTENT_LENGTH).and_then(|n| n.parse::<u64>().ok());
    if length.is_some_and(|length| length > LONGEST_BODY as u64) {
        return Err(too_large());
    }
    let bytes = tokio::time::timeout(PATIENCE, body::to_bytes(body, LONGEST_BODY))
        .await
        .map_err(|_| {
            Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body came too slowly")
        })?
        .map_err(|_| too_large())?;
    head.extensions.insert(visitor.clone());
    Ok(Request::from_parts(head, Body::from(bytes)))
}

/// Refuses a request that was meant for, or made by, another site.
fn check_site(access: &Access, headers: &HeaderMap) -> Reply<()> {
    let host = text(headers, header::HOST).unwrap_or_default();
    if !host_name(host).is_some_and(|name| access.answers_to(&name)) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, format!("this server is not `{host}`"))
            .advise("start it with `--host NAME` to let it answer to another name"));
    }
    let is_own = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, site)| {
            // A proxy may put its own `Host` in, but then the browser names no port.
            site.eq_ignore_ascii_case(host) || access.is_named(site)
        })
    };
    match text(headers, header::ORIGIN) {
        Some(origin) if !is_own(origin) => {
            Err(Refusal::new(StatusCode::FORBIDDEN, "the request comes from another site"))
        }
        _ => Ok(()),
    }
}

fn identify(access: &Access, headers: &HeaderMap) -> Reply<Visitor> {
    let credentials = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    if let Some((_, token)) =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    {
        let wrong = || Refusal::new(StatusCode::UNAUTHORIZED, "the token is wrong");
        let name = text(headers, NAME_HEADER).unwrap_or_default();
        return Ok(Visitor::new(access.role_of(token).ok_or_else(wrong)?, name, false));
    }
    let anyone = if access.is_open() { Role::Viewer } else { Role::Stranger };
    let session = cookie(access, headers).and_then(|cookie| access.session(cookie));
    Ok(session.unwrap_or_else(|| Visitor::new(anyone, "", false)))
}
