//! Recipes: read once per rule, then filled in for each job so that values stay data.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::direct::Direct;
use self::strict::Guard;
use self::syntax::{Edit, HOLE, Quote, Spot, When};
use super::mentions::code;
use super::problem::{Problem, Result};
use super::template::{Hole, Part, Template};

mod direct;
mod document;
mod expansion;
mod find;
mod grammar;
mod names;
mod quote;
mod scanner;
mod simple;
mod strict;
mod syntax;
mod word;

pub use direct::{Redirect, Stage};
pub use names::Use;
pub(super) use names::{Names, has_shell_shebang};
pub use quote::{in_double_quotes, in_single_quotes, quote};
pub use strict::{Bash, Failure, Trailing, failed_stage};

/// A job's recipe with its values filled in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recipe {
    /// The text as a user would paste it into a shell.
    pub shown: String,
    pub program: Program,
}

/// What to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Program {
    /// A pipeline that needs no shell. With no stages, there is nothing to do.
    Direct(Vec<Stage>),
    Bash(Bash),
    /// A script that starts with `#!`.
    Interpreter(String),
}

impl Default for Program {
    fn default() -> Self {
        Self::Direct(Vec::new())
    }
}

/// A word of a recipe that may name a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    /// Without quotes. Its holes are the recipe's own, with their slots and spans.
    pub template: Template,
    pub usage: Use,
}

/// A rule's recipe, ready to be filled in.
#[derive(Debug, Default)]
pub struct Script {
    /// The parts joined by line ends, with one [`HOLE`] for each placeholder.
    source: String,
    holes: Vec<Hole>,
    /// Absent for a `#!` script.
    shell: Option<Shell>,
    words: Vec<Word>,
    variables: Vec<String>,
}

#[derive(Debug)]
struct Shell {
    spots: Vec<Spot>,
    /// In the order of the text.
    edits: Vec<Edit>,
    guard: Arc<Guard>,
    direct: Option<Direct>,
}

impl Script {
    /// Reads the `run` nodes of a rule. A problem comes with the index of the node that has it.
    pub fn compile(parts: &[&Template]) -> Result<Self, (usize, Problem)> {
        let (mut script, mut part_ends) = (Self::default(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            script.append(part).map_err(|problem| (index, problem))?;
            part_ends.push(script.source.len() - 1);
        }
        let names = if script.source.starts_with("#!") {
            Names::of_interpreted(&script.source)
        } else {
            script.read_shell(&part_ends)?
        };
        let word =
            |(text, usage): &(String, Use)| Word { template: script.template(text), usage: *usage };
        script.words = names.files.iter().map(word).collect();
        script.variables = code::telling(names.variables);
        Ok(script)
    }

    fn append(&mut self, template: &Template) -> Result<()> {
        let start = self.source.len();
        for part in &template.parts {
            match part {
                Part::Text(text) if text.contains(HOLE) => {
                    return Err(Problem::new("a recipe cannot hold a NUL character")
                        .advise("let the command make it, as in `printf '\\0'`"));
                }
                Part::Text(text) => self.source.push_str(text),
                Part::Hole(hole) => {
                    self.source.push(HOLE);
                    self.holes.push(hole.clone());
                }
            }
        }
        self.source.push('\n');
        let added = &self.source[start..];
        if added.trim_start().starts_with("#!") && (start > 0 || !added.starts_with("#!")) {
            Err(Problem::new("`#!` works only at the very start of a recipe's first `run`")
                .advise("remove what comes before it, or give the script a rule of its own"))
        } else if self.source.starts_with("#!") && !self.holes.is_empty() {
            Err(Problem::new("a `#!` script has no placeholders")
                .advise("pass the value with `env NAME=\"{name}\"`"))
        } else if self.source.lines().next().is_some_and(|line| line.trim_end() == "#!") {
            Err(Problem::new("`#!` names no interpreter").advise("write `#!/usr/bin/env python3`"))
        } else {
            Ok(())
        }
    }

    fn read_shell(&mut self, part_ends: &[usize]) -> Result<Names, (usize, Problem)> {
        let mut syntax = scanner::scan(&self.source).map_err(|fault| {
            let part = part_ends.partition_point(|&end| end < fault.at).min(part_ends.len() - 1);
            (part, Problem::new(fault.message).advise(fault.advice))
        })?;
        let places: Vec<usize> = self.source.match_indices(HOLE).map(|(at, _)| at).collect();
        let show = |span: &Range<usize>| {
            let mut holes = self.holes[places.partition_point(|&at| at < span.start)..].iter();
            let show = |c: char| match (c == HOLE).then(|| holes.next()).flatten() {
                Some(hole) => format!("{{{}}}", hole.name),
                None => c.to_string(),
            };
            self.source[span.clone()].chars().take(200).map(show).collect()
        };
        let guard = Arc::new(strict::guard(&self.source, &mut syntax, part_ends, &show));
        let (names, direct) = (Names::of_syntax(&syntax), Direct::new(&self.source, &syntax));
        syntax.edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        self.shell = Some(Shell { spots: syntax.spots, edits: syntax.edits, guard, direct });
        Ok(names)
    }

    fn template(&self, unquoted: &str) -> Template {
        let mut template = Template::default();
        for piece in syntax::pieces(unquoted) {
            match piece {
                Ok(text) => {
                    template.source.push_str(text);
                    template.push_text(text);
                }
                Err(index) => {
                    let hole = &self.holes[index];
                    let _ = write!(template.source, "{{{}}}", hole.name);
                    template.parts.push(Part::Hole(hole.clone()));
                }
            }
        }
        template
    }

    /// Every word that may name a file.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// The inherited environment variables that it reads, sorted. Secrets are among them.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// Fills in the placeholders. `value` is not asked about those in comments.
    pub fn render(&self, value: &mut dyn FnMut(&Hole) -> Result<Vec<String>>) -> Result<Recipe> {
        self.fill(value, true)
    }

    /// As [`Self::render`], but for bash even if the recipe is plain.
    pub fn render_for_bash(
        &self,
        value: &mut dyn FnMut(&Hole) -> Result<Vec<String>>,
    ) -> Result<Recipe> {
        self.fill(value, false)
    }

    fn fill(
        &self,
        value: &mut dyn FnMut(&Hole) -> Result<Vec<String>>,
        direct: bool,
    ) -> Result<Recipe> {
        let Some(shell) = &self.shell else {
            let shown = self.source.trim_end().to_owned();
            return Ok(Recipe { shown, program: Program::Interpreter(self.source.clone()) });
        };
        let mut values = Vec::with_capacity(self.holes.len());
        for (hole, spot) in self.holes.iter().zip(&shell.spots) {
            let items = match spot.quote {
                Quote::Comment => vec![format!("{{{}}}", hole.name)],
                _ => value(hole)?,
            };
            quote::check(&hole.name, spot, &items)?;
            values.push(items);
        }
        let stages = shell
            .direct
            .as_ref()
            .filter(|_| direct)
            .and_then(|plain| plain.fill(&shell.spots, &values));
        let program = stages.map(Program::Direct).unwrap_or_else(|| {
            let text = shell.text(&self.source, &values, true);
            Program::Bash(Bash { text, guard: shell.guard.clone() })
        });
        let mut shown = shell.text(&self.source, &values, false);
        shown.pop();
        Ok(Recipe { shown, program })
    }
}

impl Shell {
    fn text(&self, source: &str, values: &[Vec<String>], strict: bool) -> String {
        let mut text = String::with_capacity(source.len() * 2);
        let (mut references, mut expanding) = (Vec::new(), Vec::new());
        for (index, (spot, items)) in self.spots.iter().zip(values).enumerate() {
            references.push(quote::needs_variable(spot, items).then(|| {
                let (assignment, reference) =
                    quote::by_variable(&format!("__value{index}"), spot, items);
                text.push_str(if strict::exports_functions(source) { "export " } else { "" });
                text.push_str(&assignment);
                text.push(if strict { ';' } else { '\n' });
                if let Quote::Document(Some(document)) = spot.quote {
                    expanding.push(document);
                }
                reference
            }));
        }
        let mut holes = self.spots.iter().zip(values).zip(references);
        let mut copy = |stretch: &str, text: &mut String| {
            for (index, piece) in stretch.split(HOLE).enumerate() {
                if let Some(((spot, items), reference)) =
                    (index > 0).then(|| holes.next()).flatten()
                {
                    let value = reference.unwrap_or_else(|| quote::inline(spot, items, text));
                    // The operators on either side of an empty list must not become one.
                    let parts = value.is_empty()
                        && spot.quote == Quote::Bare
                        && text.ends_with(['(', ';', '&', '|']);
                    text.push_str(if parts { " " } else { &value });
                }
                text.push_str(piece);
            }
        };
        let mut done = 0;
        for edit in &self.edits {
            let applies = match edit.when {
                When::Always => true,
                When::Strict => strict,
                When::Expanding(document) => expanding.contains(&document),
            };
            if applies && edit.span.start >= done {
                copy(&source[done..edit.span.start], &mut text);
                text.push_str(&edit.text);
                done = edit.span.end;
            }
        }
        copy(&source[done..], &mut text);
        text
    }
}

#[cfg(test)]
mod tests;
