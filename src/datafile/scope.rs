//! The names that one rule sees: gives each placeholder its slot.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::model::Kind;
use super::params::Declared;
use super::recipe::{self, Call, Frame};
use super::rule::{Argument, Name, Rule, Text, Wildcard};
use super::syntax::{Node, Value};
use super::top::Top;
use super::{placeholder, session, value};
use crate::text::problem::{Place, Problem, Result};
use crate::text::template::{Form, Part, Template};

/// When a text is filled in, which decides what it may mention.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    /// An output or a task's name, where an unknown name is a new wildcard.
    Key,
    /// A declaration that no rule uses, where an unknown name may be some rule's wildcard.
    Loose,
    /// A path, a condition or a setting: needed before the job's files and resources are known.
    Plan,
    /// A command or its environment.
    Command,
}

pub struct Scope<'a, 'd> {
    pub top: &'a mut Top<'d>,
    /// The rule's index. The top level has none.
    pub index: Option<usize>,
    pub rule: Rule,
    pub calls: Vec<Call<'d>>,
    /// How many nodes have come from recipes.
    pub unfolded: usize,
    /// The rule's own `wildcard` nodes.
    pub declared: HashMap<&'d str, (&'d Node, Frame)>,
    /// The `as=` names.
    pub labels: HashMap<&'d str, Name>,
    slots: HashMap<(Frame, String), usize>,
    /// The recipe parameters whose values are being read.
    open: Vec<(Frame, String)>,
}

impl<'a, 'd> Scope<'a, 'd> {
    pub fn new(top: &'a mut Top<'d>, index: Option<usize>, name: &str, place: &Place) -> Self {
        Self {
            top,
            index,
            rule: Rule::empty(name, place),
            calls: Vec::new(),
            unfolded: 0,
            declared: HashMap::default(),
            labels: HashMap::default(),
            slots: HashMap::default(),
            open: Vec::new(),
        }
    }

    pub fn text(&mut self, value: &Value, frame: Frame, usage: Usage) -> Result<Text> {
        let mut template = placeholder::parse(value, &|name| self.knows(name, frame))?;
        for part in &mut template.parts {
            let Part::Hole(hole) = part else { continue };
            let place = value.narrow(&hole.span);
            let here = |problem: Problem| problem.or_at(&place, "here");
            hole.slot = self.slot(&hole.name, frame, usage, &place).map_err(here)?;
            self.admit(hole.slot, usage).map_err(here)?;
            if hole.form == Form::List && usage != Usage::Command {
                let problem =
                    Problem::new("`:list` gives a file that exists only while a job runs");
                return Err(here(problem.advise("use it in `run` or `env`")));
            }
        }
        Ok(Text { template, place: value.place.clone() })
    }

    /// A `run` text. A script for another interpreter keeps its braces.
    pub fn script(&mut self, value: &Value, frame: Frame) -> Result<Text> {
        if value.text.starts_with("#!") {
            Ok(Text { template: Template::literal(&value.text), place: value.place.clone() })
        } else {
            self.text(value, frame, Usage::Command)
        }
    }

    fn admit(&self, slot: usize, usage: Usage) -> Result<()> {
        if usage == Usage::Command {
            return Ok(());
        }
        for name in self.reach([slot]) {
            let late = match name {
                Name::Input(label) => label.as_deref().unwrap_or("input"),
                Name::Output(label) => label.as_deref().unwrap_or("output"),
                Name::Cpus => "cpus",
                Name::Attempt => "attempt",
                _ => continue,
            };
            let message =
                format!("`{{{late}}}` cannot be used in a path, a condition or a setting");
            return Err(Problem::new(message).advise("it works in run, env, probe, wrap and hooks"));
        }
        Ok(())
    }

    /// What these slots stand for, looking through recipe parameters.
    pub fn reach(&self, slots: impl IntoIterator<Item = usize>) -> impl Iterator<Item = &Name> {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(slots));
        while let Some(slot) = next.pop() {
            if let (true, Name::Argument(argument)) = (seen.insert(slot), &self.rule.names[slot]) {
                next.extend(argument.value.template.holes().map(|hole| hole.slot));
            }
        }
        seen.into_iter().map(|slot| &self.rule.names[slot])
    }

    /// The wildcards that a text mentions.
    pub fn wildcards_in(&self, text: &Text) -> BTreeSet<usize> {
        let wildcard = |name: &Name| match name {
            Name::Wildcard(wildcard) | Name::Cell { wildcard, .. } => Some(*wildcard),
            _ => None,
        };
        self.reach(text.template.holes().map(|hole| hole.slot)).filter_map(wildcard).collect()
    }

    /// The `wildcard` node that this rule sees under a name.
    pub fn declaration(&self, name: &str) -> Option<(&'d Node, Frame)> {
        let top = || self.top.wildcards.get(name).map(|node| (node, Frame::Top));
        self.declared.get(name).copied().or_else(top)
    }

    pub fn recipe_param(&self, name: &str, frame: Frame) -> Option<(Call<'d>, &'d Node)> {
        let Frame::Call(index) = frame else { return None };
        let call = self.calls[index];
        recipe::params(call.recipe).find(|node| node.args[0].text == name).map(|node| (call, node))
    }

    /// Whose parameters a frame sees besides those at top level.
    fn viewer(&self, frame: Frame) -> Option<usize> {
        self.index.filter(|_| frame != Frame::Top)
    }

    fn wildcard_index(&self, name: &str) -> Option<usize> {
        self.rule.wildcards.iter().position(|wildcard| wildcard.name == name)
    }

    fn knows(&self, name: &str, frame: Frame) -> bool {
        let head = name.split('.').next().unwrap_or(name);
        value::BUILT_INS.contains(&name)
            || session::NAMES.contains(&name)
            || self.labels.contains_key(name)
            || self.recipe_param(name, frame).is_some()
            || self.top.params.peek(self.viewer(frame), name).is_some()
            || self.declaration(head).is_some()
            || self.wildcard_index(name).is_some()
    }

    pub fn slot(&mut self, name: &str, frame: Frame, usage: Usage, place: &Place) -> Result<usize> {
        let argument = self.recipe_param(name, frame);
        let local = |rule| self.top.params.peek(rule, name) != self.top.params.peek(None, name);
        let own = argument.is_some() || frame == Frame::Top && local(self.index);
        let key = (if own { frame } else { Frame::Own }, name.to_owned());
        if let Some(&slot) = self.slots.get(&key) {
            return Ok(slot);
        }
        let meaning = match argument {
            Some((call, param)) => {
                if let Some(start) = self.open.iter().position(|open| *open == key) {
                    let circle = self.open[start..].iter().map(|(_, name)| name.as_str());
                    return Err(placeholder::circle("defaults", circle.chain([name])));
                } else if self.open.len() == 100 {
                    return Err(Problem::new("defaults use each other more than 100 deep"));
                }
                self.open.push(key.clone());
                let argument = self.argument(call, param, frame, usage);
                self.open.pop();
                Name::Argument(Box::new(argument?))
            }
            None => self.meaning(name, frame, usage, place)?,
        };
        self.rule.names.push(meaning);
        self.slots.insert(key, self.rule.names.len() - 1);
        Ok(self.rule.names.len() - 1)
    }

    fn argument(
        &mut self,
        call: Call<'d>,
        param: &'d Node,
        frame: Frame,
        usage: Usage,
    ) -> Result<Argument> {
        let name = param.args[0].text.clone();
        let Declared { kind, choices, default } = Declared::read(param)?;
        let given = call.node.prop(&name).map(|given| (given, call.caller));
        let (source, frame) = given
            .or(default.map(|default| (default, frame)))
            .ok_or_else(|| Problem::new(format!("`{name}` has no value")))?;
        let mut value = self.text(source, frame, usage)?;
        if let Some(text) = value.literal() {
            let wanted = kind.unwrap_or(Kind::String);
            let items = source.read(|_| value::read(&name, wanted, &choices, text))?;
            value.template = Template::literal(&value::spell(wanted, &items));
        }
        Ok(Argument { name, value, kind, choices })
    }

    fn meaning(&mut self, name: &str, frame: Frame, usage: Usage, place: &Place) -> Result<Name> {
        if value::BUILT_INS.contains(&name) && self.index.is_none() {
            return Err(Problem::new(format!("`{{{name}}}` has a value only in a target or task")));
        }
        match name {
            "input" => return Ok(Name::Input(None)),
            "output" => return Ok(Name::Output(None)),
            "cpus" => return Ok(Name::Cpus),
            "attempt" => return Ok(Name::Attempt),
            _ => {}
        }
        if let Some(label) = self.labels.get(name) {
            return Ok(label.clone());
        }
        if let Some(param) = self.top.params.find(self.viewer(frame), name, place)? {
            return Ok(Name::Param(param));
        }
        let (head, column) = name.split_once('.').map_or((name, None), |(a, b)| (a, Some(b)));
        let declaration = self.declaration(head).map(|(node, _)| node);
        let new = matches!(usage, Usage::Key | Usage::Loose)
            && column.is_none()
            && self.top.params.group(name).is_empty();
        if declaration.is_none() && self.wildcard_index(head).is_none() && !new {
            return Err(self.unknown(name, frame));
        }
        if column.is_some() && declaration.is_none_or(|node| node.prop("sheet").is_none()) {
            return Err(Problem::new(format!("`{head}` comes from no sheet, so it has no cells"))
                .advise(format!("declare it: wildcard \"{head}\" sheet=\"FILE.csv\"")));
        }
        let wildcard = self.wildcard_index(head).unwrap_or_else(|| {
            let place = declaration.map_or(place, |node| &node.place).clone();
            let wildcard = Wildcard { name: head.to_owned(), values: None, limit: None, place };
            self.rule.wildcards.push(wildcard);
            self.rule.wildcards.len() - 1
        });
        Ok(match column {
            Some(column) => Name::Cell { wildcard, column: column.to_owned() },
            None => Name::Wildcard(wildcard),
        })
    }

    fn unknown(&self, name: &str, frame: Frame) -> Problem {
        let recipe =
            if let Frame::Call(call) = frame { Some(self.calls[call].recipe) } else { None };
        let known = (self.top.params.names(self.viewer(frame)))
            .chain(value::BUILT_INS)
            .chain(self.labels.keys().chain(self.declared.keys()).copied())
            .chain(self.top.wildcards.names().map(|name| -> &str { name }))
            .chain(self.rule.wildcards.iter().map(|wildcard| wildcard.name.as_str()))
            .chain(recipe.into_iter().flat_map(recipe::params).map(|node| &*node.args[0].text));
        let has_sheet = |name: &&str| {
            self.declaration(name).is_some_and(|(node, _)| node.prop("sheet").is_some())
        };
        let row = self.rule.wildcards.iter().map(|wildcard| &*wildcard.name).find(has_sheet);
        placeholder::unknown(name, known, row)
    }

    /// Checks what no node has asked for yet, and gives the rule.
    pub fn finish(mut self) -> Rule {
        for index in 0..self.calls.len() {
            for param in recipe::params(self.calls[index].recipe) {
                let name = &param.args[0].text;
                let slot = self.slot(name, Frame::Call(index), Usage::Command, &param.place);
                self.top.faults.keep(slot);
            }
        }
        self.complete_wildcards(Usage::Plan);
        self.rule
    }
}
