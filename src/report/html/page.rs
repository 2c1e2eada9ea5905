//! `--report`: a build, or a series of them, as a page that needs no file, script or network.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use maud::{Markup, PreEscaped, html};

use super::parts::{self, card, table};
use super::{STYLE, document};
use crate::text::mask::printable;
use crate::text::words::{count, number, one_line};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// Of the builds that did not succeed, so many are told in full. So is the last of all.
const MOST_IN_FULL: usize = 20;

/// What is told of one build.
pub struct Account {
    pub ending: String,
    pub sentence: String,
    pub body: Option<Markup>,
}

pub struct Page {
    path: PathBuf,
    /// Each with its title.
    builds: Vec<(String, Account)>,
    in_full: usize,
}

impl Account {
    fn succeeded(&self) -> bool {
        self.ending == "succeeded"
    }
}

impl Page {
    pub fn new(path: PathBuf) -> Self {
        Self { path, builds: Vec::new(), in_full: 0 }
    }

    pub fn add(&mut self, title: &str, account: Account) {
        match self.builds.last_mut() {
            Some((_, last)) if last.succeeded() || self.in_full == MOST_IN_FULL => last.body = None,
            Some(_) => self.in_full += 1,
            None => {}
        }
        self.builds.push((title.into(), account));
    }

    /// A page that cannot be written is warned of, and does not change the build's result.
    pub fn save(&self) {
        let (ending, content) = match &self.builds[..] {
            [(_, Account { ending, body: Some(body), .. })] => (&**ending, body.clone()),
            _ => self.series(),
        };
        let name = parts::project_name();
        let head = html! {
            meta http-equiv="Content-Security-Policy" content=(POLICY);
            style { (PreEscaped(STYLE)) }
        };
        let body = html! {
            header.top { div { span.brand { (name) } span.note { "Build report" } } }
            main { (content) }
        };
        let page = document(&format!("{name}: {ending}"), &head, &body).into_string();
        let folder = self.path.parent().map_or(Ok(()), fs::create_dir_all);
        if let Err(error) = folder.and_then(|()| fs::write(&self.path, page)) {
            let path = one_line(&self.path.to_string_lossy());
            let _ = writeln!(io::stderr(), "warning: cannot write {path}: {error}");
        }
    }

    fn series(&self) -> (&str, Markup) {
        let good = self.builds.iter().filter(|(_, account)| account.succeeded()).count();
        let ending = if good == self.builds.len() { "succeeded" } else { "failed" };
        let all = count(self.builds.len(), "session time");
        let rows = html! {
            @for (title, account) in &self.builds {
                tr {
                    td { (printable(title)) }
                    td { (parts::badge(&account.ending)) }
                    td.wide { (printable(&account.sentence)) }
                }
            }
        };
        let content = html! {
            (parts::headline(ending, &format!("{} of {all} succeeded.", number(good)), &html! {}))
            (card("Session times", &table(&["Build", "Result", "What happened"], &rows)))
            @for (title, account) in &self.builds {
                @if let Some(body) = &account.body { h2 { (printable(title)) } (body) }
            }
        };
        (ending, content)
    }
}
