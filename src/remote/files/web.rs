//! Files on the web: their validators, and their bytes.

use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, ETAG, LAST_MODIFIED};
use reqwest::{Method, Response, StatusCode, Url};

use super::Version;
use crate::files::digest::Digest;
use crate::remote::net;
use crate::run::signals;
use crate::text::problem::{Context, Problem, Result};
use crate::text::units;

const SILENCE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(100);
/// The pauses before a request is made again.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

pub fn look(url: &str) -> Result<Option<Version>> {
    let mut answer = request(Method::HEAD, url)?;
    // Signed URLs and many programs answer only a GET. Its body is left unread.
    if !answer.status().is_success() {
        answer = request(Method::GET, url)?;
    }
    match answer.status() {
        StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
        _ => version(&answer).map(Some),
    }
}

/// A body that is shorter than announced is an error.
pub fn download(url: &str, to: &mut dyn Write) -> Result<Version> {
    let mut answer = request(Method::GET, url)?;
    let version = version(&answer)?;
    while let Some(piece) = wait(answer.chunk())?.map_err(net::problem)? {
        to.write_all(&piece).context(|| "cannot write it")?;
    }
    Ok(version)
}

fn version(answer: &Response) -> Result<Version> {
    let status = answer.status();
    if !status.is_success() || status == StatusCode::PARTIAL_CONTENT {
        let problem = Problem::new(format!("the server answered {status}"));
        return Err(match status {
            StatusCode::UNAUTHORIZED => problem.advise("put a login for this host in ~/.netrc"),
            _ => problem,
        });
    }
    let header = |name| answer.headers().get(name);
    Ok(Version {
        validator: header(ETAG).or(header(LAST_MODIFIED)).map(|value| Digest::of(value.as_bytes())),
        size: header(CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse().ok()),
    })
}

fn request(method: Method, url: &str) -> Result<Response> {
    let url = Url::parse(url).context(|| "it is not a URL")?;
    if !url.username().is_empty() || url.password().is_some() {
        // A file's name is stored and shown in many places.
        return Err(Problem::new("a login cannot be part of a URL").advise("put it in ~/.netrc"));
    }
    let (login, mut pauses) = (url.host_str().and_then(login), PAUSES.iter());
    loop {
        let mut request = net::client()?.request(method.clone(), url.clone());
        if let Some((user, password)) = &login {
            request = request.basic_auth(user, Some(password));
        }
        let answer = wait(async { request.send().await })?;
        let may_pass = match &answer {
            Ok(answer) => matches!(answer.status().as_u16(), 408 | 429 | 500 | 502..=504),
            Err(error) => !error.is_timeout() && !error.is_redirect(),
        };
        match pauses.next().filter(|_| may_pass) {
            Some(pause) => std::thread::sleep(*pause),
            None => return answer.map_err(net::problem),
        }
    }
}

fn wait<T>(work: impl Future<Output = T>) -> Result<T> {
    net::runtime()?.block_on(async {
        let mut work = pin!(work);
        for _ in 0..SILENCE.as_millis() / TICK.as_millis() {
            if signals::received().is_some() {
                return Err(Problem::new("interrupted"));
            }
            if let Ok(done) = tokio::time::timeout(TICK, &mut work).await {
                return Ok(done);
            }
        }
        Err(Problem::new(format!("no answer for {}", units::show_duration(SILENCE))))
    })
}

/// A host's user and password, from where curl finds them. A `default` is sent to no one.
fn login(host: &str) -> Option<(String, String)> {
    let file =
        std::env::var("NETRC").or_else(|_| std::env::var("HOME").map(|home| home + "/.netrc"));
    let text = std::fs::read_to_string(file.ok()?).ok()?;
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let start = words
        .windows(2)
        .position(|pair| pair[0] == "machine" && pair[1].eq_ignore_ascii_case(host))?;
    let value = |name| {
        let mut pairs = words[start + 2..]
            .chunks_exact(2)
            .take_while(|pair| !matches!(pair[0], "machine" | "default" | "macdef"));
        pairs.find(|pair| pair[0] == name).map(|pair| pair[1].trim_matches('"').to_owned())
    };
    value("login").zip(value("password"))
}
