//! Explains why a path is not to be had.

use std::fs;

use super::goal::Goal;
use super::node::Origin;
use super::resolve::Request;
use super::scope::Scope;
use super::{Graph, TASK, shown};
use crate::datafile::model;
use crate::datafile::rule::{Name, Text};
use crate::files::moves;
use crate::files::paths::FileId;
use crate::text::problem::{Problem, nearest};
use crate::text::template::Hole;
use crate::text::{glob, path};

const SUPPLY: &str = "create the file, add a target for it, or mark the input `optional=#true`";

/// Another day's or sample's file is no spelling of this one.
fn is_of_one_series(a: &str, b: &str) -> bool {
    let agree = |(a, b): (u8, u8)| a == b || a.is_ascii_digit() && b.is_ascii_digit();
    a.len() == b.len() && a.bytes().zip(b.bytes()).all(agree)
}

impl Graph<'_> {
    /// Why a schedule's goal will fail at every session time. One that a target's pattern fits,
    /// a glob or a folder may only lack this session time's inputs.
    pub fn hopeless(&mut self, goal: &Text) -> Option<Problem> {
        let path = self.rules.scope(self.rules.top(), &[]).text(goal).ok()?;
        if glob::is_glob(&path) || path.ends_with('/') || self.why_not(&path).is_some() {
            return None;
        }
        self.files_of(&Goal::Written(goal.clone())).err()
    }

    pub(super) fn missing_input(&self, file: FileId, reader: Scope, input: &Text) -> Problem {
        let problem = self.unavailable(file, Some(reader)).at(&input.place, "needed here");
        let is_session = |hole: &Hole| {
            matches!(reader.rule.names[hole.slot], Name::Param(index)
                if self.rules.file.params[index].origin == model::Origin::Session)
        };
        match problem.advice() == Some(SUPPLY) && input.template.holes().any(is_session) {
            true => problem.advise(
                "supply the file, let the input `wait=` for it, or build another day with `--session DATE`",
            ),
            false => problem,
        }
    }

    /// Why a file cannot be an input or a goal.
    pub(super) fn unavailable(&self, file: FileId, reader: Option<Scope>) -> Problem {
        let path = path::public(self.paths.get(file));
        let known = || {
            self.literals
                .iter()
                .map(|(name, _)| name)
                .filter(|name| name.starts_with(TASK) == path.starts_with(TASK))
        };
        match self.known_origin(file) {
            Origin::Leftover => Problem::new(format!(
                "{path} is a leftover: datamake made it, and no job makes it now"
            ))
            .advise(format!(
                "bring its rule or input back, or keep it as a source with `datamake adopt {path}`"
            )),
            Origin::Beside(job) => {
                Problem::new(format!("{path} is only a by-product of {}", self.name(job)))
                    .advise("declare it with `output` in that rule, so that it can be made")
            }
            _ if path::is_url(path) => Problem::new(format!("{path} is missing"))
                .advise("check the address, or mark the input `optional=#true`"),
            _ if path.starts_with(TASK) => {
                Problem::new(format!("there is no task `{}`", shown(path)))
                    .suggest(shown(path), known().map(shown))
            }
            _ => {
                let (folder, _) = path::split(path);
                let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(100_000);
                let siblings =
                    entries.map(|entry| path::join(folder, &entry.file_name().to_string_lossy()));
                let problem = Problem::new(format!("{path} is missing, and no target can make it"));
                let problem = match self.why_not(path).or_else(|| self.habit_in(path)) {
                    Some(why) => return problem.advise(why),
                    None => problem.advise(SUPPLY),
                };
                let own = reader.and_then(|reader| self.products(reader).ok()).unwrap_or_default();
                let names = siblings.chain(known().map(str::to_owned));
                let names = names.filter(|name| own.iter().all(|(_, output)| output != name));
                let near = nearest(path, names).filter(|name| !is_of_one_series(name, path));
                problem.suggest(path, near)
            }
        }
    }

    /// The mend for an input that is written as it would be in a Makefile or a shell.
    fn habit_in(&self, path: &str) -> Option<String> {
        let is_known = |path: &str| self.known_maker(path).is_some() || moves::exists(path);
        if self.known_maker(&[TASK, path].concat()).is_some() {
            Some(format!("`input` names files; to run after the task, write `needs \"{path}\"`"))
        } else if path.starts_with('$') {
            Some("a variable is not expanded in a path: take the folder from a parameter".into())
        } else if path.contains('\\') {
            Some("separate folders with `/`".into())
        } else if path::split(path).1.starts_with('%') {
            Some(
                "for Make's `%`, write a wildcard such as `{name}` in the output and the input"
                    .into(),
            )
        } else if path.split_once('{').is_some_and(|(_, rest)| rest.contains(',')) {
            Some(
                "`{a,b}` works only in a glob, beside a `*` or `?`: give each path its own quotes"
                    .into(),
            )
        } else {
            let is_several = path.contains(' ') && path.split_whitespace().all(is_known);
            is_several.then(|| "give each path its own quotes".into())
        }
    }

    pub(super) fn no_match(&self, scope: Scope, request: &Request) -> Problem {
        let glob = scope.join(&request.text.template, ",").unwrap_or_default();
        Problem::new(format!("nothing that exists or can be made matches {glob}"))
            .at(&request.text.place, "this glob")
            .advise("check the path, or add `optional=#true` if it may match nothing")
    }

    /// Why a target whose pattern fits a path cannot make it.
    pub(super) fn why_not(&self, path: &str) -> Option<String> {
        self.rules.patterned.iter().find_map(|&id| {
            let (scope, mut keys) = (self.rules.scope(id, &[]), None);
            for shape in &self.rules.of(id).shapes {
                shape.pattern.splits(path, &mut |split| {
                    keys = keys.take().or_else(|| shape.bind(scope, path, split));
                    keys.is_none()
                });
            }
            let scope = self.rules.scope(id, keys.as_ref()?);
            let lacks = |key: usize| match self.rules.listers(id)[key] {
                Some(lister) => Some(format!(
                    "it needs {}",
                    scope.text(&scope.rule.inputs[lister.input].node.path).ok()?
                )),
                None if scope.rule.wildcards[key].values.is_none()
                    || scope.declares(key).ok()? =>
                {
                    None
                }
                None => Some(format!(
                    "`{}` is not a value of {{{}}}",
                    scope.bound[key], scope.rule.wildcards[key].name
                )),
            };
            let lacks = (0..scope.rule.keys).find_map(lacks)?;
            Some(format!("{} at {} fits, but {lacks}", scope.rule.name, scope.rule.place))
        })
    }
}
