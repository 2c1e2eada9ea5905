//! Gives placeholders their values, for one job.

use std::borrow::Cow;

use compact_str::CompactString;
use smallvec::{SmallVec, smallvec};

use super::rules::{RuleId, Rules};
use super::too_many;
use crate::datafile::model::Origin;
use crate::datafile::rule::{Condition, Name, Nodes, Rule, Text};
use crate::datafile::setting;
use crate::text::problem::{Problem, Result};
use crate::text::template::{Form, Hole, Part, Template};
use crate::text::{date, path, units};

pub type Value = CompactString;
/// Wildcard values, by the wildcard's index in its rule. An empty or absent one is not bound.
pub type Keys = SmallVec<[Value; 1]>;

/// The values of `{input}`, `{output}`, `{cpus}` and `{attempt}`.
pub trait Builtins {
    fn items(&self, name: &Name) -> Vec<String>;

    /// The path of a file that will list these items.
    fn list(&self, items: Vec<String>) -> String;
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub rules: &'a Rules,
    pub id: RuleId,
    pub rule: &'a Rule,
    pub bound: &'a [Value],
    /// Without them, a built-in stays as it was written.
    pub builtins: Option<&'a dyn Builtins>,
}

/// `keys` with one more wildcard bound.
pub(super) fn bind(keys: &mut Keys, wildcard: usize, value: &str) {
    if keys.len() <= wildcard {
        keys.resize(wildcard + 1, Value::default());
    }
    keys[wildcard] = value.into();
}

impl<'a> Scope<'a> {
    #[must_use]
    pub fn with(self, builtins: &'a dyn Builtins) -> Self {
        Self { builtins: Some(builtins), ..self }
    }

    pub fn value_of(&self, wildcard: usize) -> Option<&'a str> {
        self.bound.get(wildcard).map(Value::as_str).filter(|value| !value.is_empty())
    }

    /// The paths of the rule's outputs, or its name if it is a task.
    pub fn products(&self) -> impl Iterator<Item = &'a Text> + use<'a> {
        self.rule.task.iter().chain(self.rule.outputs.iter().map(|output| &output.node.path))
    }

    /// A parameter's value.
    pub fn param(&self, index: usize) -> Result<&'a [String]> {
        let param = &self.rules.file.params[index];
        param.value.as_deref().map_err(|unset| {
            Problem::new(format!("the parameter `{unset}` has no value"))
                .at(&param.place, "needed by this build")
                .advise(format!("set it with `--param {unset}=VALUE`, or give it a `default=`"))
        })
    }

    /// A placeholder's items, after its offsets and its form.
    pub fn items(&self, hole: &Hole) -> Result<Vec<String>> {
        let name = &self.rule.names[hole.slot];
        let items = match (name, self.builtins) {
            (Name::Param(index), _) => {
                let items = self.param(*index)?;
                match self.rules.file.params[*index].origin == Origin::Session
                    && hole.offsets.is_empty()
                {
                    true if !matches!(hole.form, Form::Date(_)) => {
                        items.iter().map(|i| date::plain(i).into()).collect()
                    }
                    _ => items.to_vec(),
                }
            }
            (Name::Argument(argument), _) => argument
                .checked(self.list(&argument.value)?)
                .map_err(|problem| problem.or_at(&argument.value.place, "here"))?,
            (Name::Wildcard(wildcard), _) => match self.value_of(*wildcard) {
                Some(value) => vec![value.into()],
                None => self.values(*wildcard)?.iter().map(Value::to_string).collect(),
            },
            (Name::Cell { wildcard, column }, _) => self.cells(*wildcard, column)?,
            (_, Some(builtins)) => builtins.items(name),
            (_, None) => {
                return Ok(vec![
                    format!("{{{}:{:?}}}", hole.name, hole.form).replace(":Plain", ""),
                ]);
            }
        };
        let items = hole.apply(items)?;
        Ok(match (&hole.form, self.builtins) {
            (Form::List, Some(builtins)) => vec![builtins.list(items)],
            _ => items,
        })
    }

    /// A template as one text, with each list's items joined by `between`.
    pub fn join(&self, template: &Template, between: &str) -> Result<String> {
        let mut text = String::new();
        for part in &template.parts {
            match part {
                Part::Text(plain) => text.push_str(plain),
                Part::Hole(hole) => text.push_str(&self.items(hole)?.join(between)),
            }
        }
        Ok(text)
    }

    pub fn text(&self, text: &Text) -> Result<String> {
        self.join(&text.template, " ")
            .map_err(|problem| problem.or_at(&text.place, "in this value"))
    }

    /// The items of a text that is one placeholder; any other text is one item.
    pub fn list(&self, text: &Text) -> Result<Vec<String>> {
        match text.template.lone_hole() {
            Some(hole) => {
                self.items(hole).map_err(|problem| problem.or_at(&text.place, "in this value"))
            }
            None => Ok(vec![self.text(text)?]),
        }
    }

    /// A text read as a number, a duration or the like.
    pub fn parse<T>(&self, text: &Text, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        read(&self.text(text)?).map_err(|problem| problem.or_at(&text.place, "in this value"))
    }

    pub fn holds(&self, conditions: &[Condition]) -> Result<bool> {
        for condition in conditions {
            let mut is_true = false;
            for item in self.list(&condition.text)? {
                is_true |= self.truth(&item, &condition.text)?;
            }
            if is_true != condition.wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A sheet's `No` or `0` may mean false, or a country or a count.
    fn truth(&self, item: &str, condition: &Text) -> Result<bool> {
        let name = condition.template.lone_hole().map(|hole| &self.rule.names[hole.slot]);
        let is_cell = matches!(name, Some(Name::Cell { .. }));
        let advice = match setting::truth(item) {
            Ok(false) => return Ok(false),
            _ if is_cell && units::boolean(item) == Some(false) => {
                "in the sheet, write FALSE or leave the cell empty".to_owned()
            }
            Ok(true) => return Ok(true),
            Err(problem) => problem.advice().unwrap_or_default().to_owned(),
        };
        let name = &condition.template.source;
        Err(Problem::new(format!("{name} is `{item}`, but only `false` and empty text are false"))
            .at(&condition.place, "in this condition")
            .advise(advice))
    }

    /// The nodes that count for this job.
    pub fn all<T>(&self, nodes: &'a Nodes<T>) -> Result<Vec<&'a T>> {
        let counts =
            nodes.iter().map(|when| Ok(self.holds(&when.conditions)?.then_some(&when.node)));
        counts.filter_map(Result::transpose).collect()
    }

    /// The node that wins for this job.
    pub fn last<T>(&self, nodes: &'a Nodes<T>) -> Result<Option<&'a T>> {
        Ok(self.all(nodes)?.pop())
    }

    /// Every text that a template gives, one for each item of each list in it.
    pub fn product(&self, template: &Template) -> Result<SmallVec<[Value; 1]>> {
        let mut texts: SmallVec<[Value; 1]> = smallvec![Value::default()];
        for part in &template.parts {
            let items = match self.plain(part) {
                Ok(plain) => {
                    for text in &mut texts {
                        text.push_str(plain);
                    }
                    continue;
                }
                Err(hole) => self.items(hole)?,
            };
            if texts.len().saturating_mul(items.len()) > super::MOST_JOBS {
                return Err(too_many("this path"));
            }
            texts = texts
                .iter()
                .flat_map(|text| items.iter().map(move |item| text.clone() + item))
                .collect();
        }
        Ok(texts)
    }

    /// The canonical paths that a text gives. Empty text gives none.
    pub fn paths(&self, text: &Text) -> Result<SmallVec<[Value; 1]>> {
        let at = |problem: Problem| problem.or_at(&text.place, "in this path");
        let mut paths = self.product(&text.template).map_err(at)?;
        paths.retain(|path| !path.is_empty());
        for path in &mut paths {
            if path.bytes().any(|byte| byte == b'\n' || byte == 0) {
                return Err(at(Problem::new(format!(
                    "the path {path:?} holds a newline or a NUL"
                ))));
            }
            if let Cow::Owned(canonical) = self.rules.canonical(path) {
                self.stay_inside(&text.template).map_err(at)?;
                *path = canonical.into();
            }
        }
        Ok(paths)
    }

    /// Refuses a wildcard's or a cell's value that would lead out of the pattern's folder.
    pub(super) fn stay_inside(&self, template: &Template) -> Result<()> {
        if template.lone_hole().is_some() {
            return Ok(());
        }
        for hole in template.holes() {
            match &self.rule.names[hole.slot] {
                Name::Argument(argument) => self.stay_inside(&argument.value.template)?,
                Name::Wildcard(wildcard) | Name::Cell { wildcard, .. }
                    if self.value_of(*wildcard).is_some() =>
                {
                    let leaves = |item: &String| {
                        !path::is_inside(item) || item.split('/').any(|name| name == "..")
                    };
                    if let Some(item) = self.items(hole)?.into_iter().find(leaves) {
                        let message = format!(
                            "`{item}`, the value of {{{}}}, leads out of its folder",
                            hole.name
                        );
                        return Err(Problem::new(message)
                            .advise("only an input that is one placeholder and nothing else may be any path"));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A part's text, where it can be had without allocating.
    fn plain<'p>(&'p self, part: &'p Part) -> Result<&'p str, &'p Hole> {
        match part {
            Part::Text(text) => Ok(text),
            Part::Hole(hole) => match &self.rule.names[hole.slot] {
                Name::Wildcard(wildcard) if hole.is_plain() => self.value_of(*wildcard).ok_or(hole),
                _ => Err(hole),
            },
        }
    }
}
