//! A written path as a pattern, and the wildcard values that a path gives it.

use std::slice;
use std::sync::OnceLock;

use foldhash::HashMap;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};
use smallvec::SmallVec;

use super::scope::{Keys, Scope, Value, bind};
use crate::datafile::rule::{Name, Text};
use crate::text::date;
use crate::text::glob::{self, Piece};
use crate::text::pattern::{Pattern, Split, Token};
use crate::text::problem::{Context, Problem, Result};
use crate::text::template::{Form, Hole, Part, Template};

#[derive(Default)]
pub(super) struct Shape {
    pub pattern: Pattern,
    /// The placeholder behind each capture.
    holes: Vec<Hole>,
    /// A parameter in it has no value.
    pub unset: Option<Problem>,
    /// The wildcard and value behind the texts of formatted placeholders, joined by newlines.
    formatted: OnceLock<HashMap<(usize, String), Value>>,
}

/// Which placeholders are left open as captures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Open {
    /// Wildcards that are not bound.
    Wildcards,
    /// Parameters too.
    All,
}

struct Draft {
    /// One for each item of each list in the path.
    choices: Vec<Vec<Piece>>,
    holes: Vec<Hole>,
    unset: Option<Problem>,
}

impl Shape {
    pub fn of_output(scope: Scope, text: &Text, prefix: &str) -> Result<Self> {
        let mut shapes = Self::of(scope, text, false, Open::Wildcards, prefix)?;
        match (shapes.pop(), shapes.is_empty()) {
            (Some(shape), true) => Ok(shape),
            _ => Err(Problem::new("an output's path cannot hold a list")
                .at(&text.place, "in this path")
                .advise("declare a wildcard over the list: `wildcard \"item\" \"{list}\"`")),
        }
    }

    pub fn of(
        scope: Scope,
        text: &Text,
        glob: bool,
        open: Open,
        prefix: &str,
    ) -> Result<Vec<Self>> {
        let at = |problem: Problem| problem.or_at(&text.place, "in this path");
        let mut draft = Draft { choices: vec![Vec::new()], holes: Vec::new(), unset: None };
        draft.add(scope, &text.template, open, Piece::Written).map_err(at)?;
        scope.stay_inside(&text.template).map_err(at)?;
        let mut shapes = Vec::new();
        for pieces in &draft.choices {
            for pattern in glob::patterns(pieces, glob).map_err(at)? {
                if pattern.captures() != draft.holes.len() {
                    return Err(at(Problem::new(
                        "a wildcard cannot stand inside `{a,b}` or before `..`",
                    )));
                }
                let pattern = scope.rules.anchored(pattern, prefix);
                shapes.push(Self {
                    pattern,
                    holes: draft.holes.clone(),
                    unset: draft.unset.clone(),
                    ..Self::default()
                });
            }
        }
        Ok(shapes)
    }

    /// The scope's bindings with those of one split of a path added. None if they disagree.
    pub fn bind(&self, scope: Scope, path: &str, split: &Split) -> Option<Keys> {
        let mut keys = Keys::from(scope.bound);
        let mut others = SmallVec::<[_; 2]>::new();
        for (hole, range) in self.holes.iter().zip(split) {
            let text = &path[range.clone()];
            match scope.rule.names[hole.slot] {
                Name::Wildcard(wildcard) if hole.is_plain() => {
                    match keys.get(wildcard).map(Value::as_str) {
                        None | Some("") => bind(&mut keys, wildcard, text),
                        Some(value) if value == text => {}
                        Some(_) => return None,
                    }
                }
                Name::Wildcard(wildcard) | Name::Cell { wildcard, .. } => {
                    others.push((wildcard, hole, text))
                }
                _ => {}
            }
        }
        for &(wildcard, hole, text) in &others {
            if keys.get(wildcard).is_none_or(Value::is_empty) {
                let own: Vec<_> = others
                    .iter()
                    .filter(|other| other.0 == wildcard)
                    .map(|&(_, h, t)| (h, t))
                    .collect();
                bind(&mut keys, wildcard, &self.unformat(scope, wildcard, &own)?);
            }
            // A cell's sheet may not be made yet, so its caller compares the whole path.
            let is_cell = matches!(scope.rule.names[hole.slot], Name::Cell { .. });
            if !is_cell && (Scope { bound: &keys, ..scope }).items(hole).ok()? != [text] {
                return None;
            }
        }
        Some(keys)
    }

    /// The wildcards that a segment of plain text fixes, for each segment that `other` spells out.
    pub fn narrowed_by(&self, scope: Scope, other: &Pattern) -> Keys {
        let (mut keys, mut holes) = (Keys::new(), self.holes.as_slice());
        for (mine, theirs) in self.pattern.segments().iter().zip(other.segments()) {
            let own;
            (own, holes) = holes.split_at(mine.captures());
            if let ([hole], Some(text)) = (own, theirs.as_text())
                && let Name::Wildcard(wildcard) = scope.rule.names[hole.slot]
                && hole.is_plain()
            {
                mine.splits(text, &mut |split| {
                    bind(&mut keys, wildcard, &text[split[0].clone()]);
                    false
                });
            }
        }
        keys
    }

    /// Whether a split gives some parameter another value than it has now.
    pub fn varies_a_param(&self, scope: Scope, path: &str, split: &Split) -> bool {
        self.holes.iter().zip(split).any(|(hole, range)| {
            matches!(scope.rule.names[hole.slot], Name::Param(_))
                && !scope.items(hole).is_ok_and(|items| items == [&path[range.clone()]])
        })
    }

    /// The value that prints as these texts.
    fn unformat(&self, scope: Scope, wildcard: usize, own: &[(&Hole, &str)]) -> Option<Value> {
        let texts = own.iter().map(|(_, text)| *text).collect::<Vec<_>>();
        let is_fixed = |index: usize| {
            scope.rule.wildcards[index].values.is_some()
                && scope.rules.of(scope.id).uses[index].is_empty()
        };
        if is_fixed(wildcard) {
            let known = self.formatted.get_or_init(|| self.format_all(scope, &is_fixed));
            if let Some(value) = known.get(&(wildcard, texts.join("\n"))) {
                return Some(value.clone());
            }
        }
        let formats = own.iter().map(|(hole, _)| match &hole.form {
            Form::Date(format) if hole.offsets.is_empty() => Some(format.as_str()),
            _ => None,
        });
        date::unformat(&texts.join("|"), &formats.collect::<Option<Vec<_>>>()?.join("|"))
            .map(Value::from)
    }

    fn format_all(
        &self,
        scope: Scope,
        is_fixed: &dyn Fn(usize) -> bool,
    ) -> HashMap<(usize, String), Value> {
        let mut known = HashMap::default();
        for wildcard in (0..scope.rule.keys).filter(|wildcard| is_fixed(*wildcard)) {
            let is_own = |hole: &&Hole| matches!(scope.rule.names[hole.slot], Name::Wildcard(w) | Name::Cell { wildcard: w, .. } if w == wildcard);
            // An error here shows again when the rule's jobs are listed.
            let _ = scope.rules.scope(scope.id, &[]).bindings(&[wildcard], |bound| {
                let texts: Result<Vec<_>> =
                    self.holes.iter().filter(is_own).map(|hole| bound.items(hole)).collect();
                known.insert((wildcard, texts?.concat().join("\n")), bound.bound[wildcard].clone());
                Ok(())
            });
        }
        known
    }
}

impl Draft {
    fn add(
        &mut self,
        scope: Scope,
        template: &Template,
        open: Open,
        plain: fn(String) -> Piece,
    ) -> Result<()> {
        for part in &template.parts {
            let hole = match part {
                Part::Text(text) => {
                    self.push(&[plain(text.clone())]);
                    continue;
                }
                Part::Hole(hole) => hole,
            };
            match &scope.rule.names[hole.slot] {
                Name::Argument(argument) if hole.is_plain() => {
                    self.add(scope, &argument.value.template, open, Piece::Value)?;
                }
                Name::Wildcard(wildcard) if scope.value_of(*wildcard).is_none() => {
                    self.capture(
                        hole,
                        scope.rule.wildcards[*wildcard].limit.clone().filter(|_| hole.is_plain()),
                    )?;
                }
                Name::Cell { wildcard, .. } if scope.value_of(*wildcard).is_none() => {
                    self.capture(hole, None)?
                }
                Name::Param(index) if open == Open::All || scope.param(*index).is_err() => {
                    self.unset = self.unset.take().or(scope.param(*index).err());
                    let nested = scope
                        .param(*index)
                        .is_ok_and(|items| items.iter().any(|item| item.contains('/')));
                    self.capture(hole, nested.then(any_path).flatten())?;
                }
                _ => {
                    self.push(&scope.items(hole)?.into_iter().map(Piece::Value).collect::<Vec<_>>())
                }
            }
        }
        Ok(())
    }

    fn capture(&mut self, hole: &Hole, mut limit: Option<Regex>) -> Result<()> {
        if let Form::Date(format) = &hole.form {
            let printed = Regex::new(&format!("^(?:{})$", date::regex_of(format)));
            limit = Some(printed.context(|| format!("cannot match the format {format}"))?);
        }
        let syntax = limit.as_ref().and_then(|limit| regex_syntax::parse(limit.as_str()).ok());
        self.holes.push(hole.clone());
        self.push(&[Piece::Open(Token::Capture {
            limit,
            slashes: syntax.as_ref().is_some_and(admits_slash),
        })]);
        Ok(())
    }

    fn push(&mut self, alternatives: &[Piece]) {
        if let [only] = alternatives {
            for pieces in &mut self.choices {
                pieces.push(only.clone());
            }
            return;
        }
        let longer = |pieces: &Vec<Piece>, piece: &Piece| {
            [pieces.as_slice(), slice::from_ref(piece)].concat()
        };
        self.choices = self
            .choices
            .iter()
            .flat_map(|c| alternatives.iter().map(|piece| longer(c, piece)))
            .collect();
    }
}

fn any_path() -> Option<Regex> {
    Regex::new(".+").ok()
}

fn admits_slash(expression: &Hir) -> bool {
    match expression.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'/'),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&'/'))
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&b'/'))
        }
        other => other.subs().iter().any(admits_slash),
    }
}
