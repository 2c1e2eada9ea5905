//! Paths as text, in the one spelling that makes `./a`, `a` and `b/../a` equal.

use std::borrow::Cow;

/// The canonical spelling: no `.`, no `..` but at the front, no doubled or trailing slash.
/// The project's own folder is `.`. A URL is left as it is.
pub fn normalize(path: &str) -> Cow<'_, str> {
    let odd = |pair: &[u8]| pair[0] == b'/' && matches!(pair[1], b'.' | b'/');
    let plain = !path.is_empty() && !path.starts_with('.') && !path.ends_with('/');
    if plain && !path.as_bytes().windows(2).any(odd) || is_url(path) {
        return Cow::Borrowed(path);
    }
    let absolute = path.starts_with('/');
    let mut kept: Vec<&str> = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != "..") => drop(kept.pop()),
            ".." if absolute => {}
            _ => kept.push(segment),
        }
    }
    Cow::Owned(match (absolute, kept.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined,
    })
}

/// Whether the path names a file in an object store or on the web.
pub fn is_url(path: &str) -> bool {
    ["s3://", "gs://", "http://", "https://"].iter().any(|scheme| path.starts_with(scheme))
}

/// Whether the path names a file on the web.
pub fn is_web(path: &str) -> bool {
    path.starts_with("http://") || path.starts_with("https://")
}

/// A path as it may be shown and stored: a web address loses its query, where signatures and
/// tokens go, and all of it goes if it holds a login.
pub fn public(path: &str) -> &str {
    let Some((scheme, rest)) = is_web(path).then(|| path.split_once("//")).flatten() else {
        return path;
    };
    if rest.split(['/', '?']).next().is_some_and(|host| host.contains('@')) {
        &path[..scheme.len() + 2]
    } else {
        path.split('?').next().unwrap_or(path)
    }
}

/// Whether a normalized path lies in the project.
pub fn is_inside(path: &str) -> bool {
    !(path.starts_with('/') || path == ".." || path.starts_with("../") || is_url(path))
}

/// The folder and the file name of a normalized path.
pub fn split(path: &str) -> (&str, &str) {
    match memchr::memrchr(b'/', path.as_bytes()) {
        Some(0) => ("/", &path[1..]),
        Some(slash) => (&path[..slash], &path[slash + 1..]),
        None => (".", path),
    }
}

/// `name` in `folder`, where both are normalized.
pub fn join(folder: &str, name: &str) -> String {
    match folder {
        "." => name.to_owned(),
        "/" => ["/", name].concat(),
        _ => [folder, "/", name].concat(),
    }
}

/// The folders that hold a normalized path, innermost first, without `.` and `/`.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    memchr::memrchr_iter(b'/', path.as_bytes())
        .filter(|&slash| slash > 0)
        .map(|slash| &path[..slash])
}

/// Whether `path` lies somewhere below `folder`.
pub fn is_below(path: &str, folder: &str) -> bool {
    match folder {
        "." => path != "." && is_inside(path),
        "/" => path.starts_with('/'),
        _ => path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')),
    }
}
