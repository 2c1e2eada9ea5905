//! Declares parameters and settles their values.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::grammar;
use super::model::{Filed, Kind, Origin, Param, Settings};
use super::params_file::Entry;
use super::placeholder;
use super::session::{self, Session};
use super::syntax::{Node, Value};
use super::value;
use crate::text::date;
use crate::text::problem::{Place, Problem, Result};
use crate::text::template::{Form, Part, Template};

const DEEPEST: usize = 100;
const LONGEST: usize = 16 << 20;

/// What a `param` node says about a value.
#[derive(Default)]
pub struct Declared<'d> {
    pub kind: Option<Kind>,
    pub choices: Vec<String>,
    pub default: Option<&'d Value>,
}

impl<'d> Declared<'d> {
    pub fn read(node: &'d Node) -> Result<Self> {
        let default = node.prop("default");
        let kind = node.prop("type").map(|kind| kind.read(value::kind_named)).transpose()?;
        let kind =
            kind.or(default.map(|default| default.kind).filter(|&kind| kind != Kind::String));
        let each = kind.filter(|&kind| kind != Kind::List).unwrap_or(Kind::String);
        let choices = |text: &str| {
            let read = |choice: &String| value::read(&node.args[0].text, each, &[], choice);
            Ok(value::split(text)?.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
        };
        let choices = node.prop("choices").map(|all| all.read(choices)).transpose()?;
        Ok(Self { kind, choices: choices.unwrap_or_default(), default })
    }
}

/// A value's text, or the name of the required parameter that it waits for.
type Filled = Result<String, String>;

pub struct Params<'d> {
    pub list: Vec<Param>,
    /// The names that something refers to.
    pub used: HashSet<String>,
    pub session: Session<'d>,
    /// The values of the schedule in the settings.
    pub set: HashMap<&'d str, &'d Value>,
    given: HashMap<&'d str, &'d str>,
    files: HashMap<String, Entry>,
    /// Sorted, so that a group's names lie together.
    top: BTreeMap<String, usize>,
    local: HashMap<(usize, String), usize>,
    unsettled: HashMap<usize, Declared<'d>>,
    settling: Vec<usize>,
}

impl<'d> Params<'d> {
    pub fn new(settings: &'d Settings, session: Session<'d>) -> Self {
        Self {
            list: Vec::new(),
            used: HashSet::default(),
            session,
            set: HashMap::default(),
            given: settings.params.iter().map(|(name, text)| (&**name, &**text)).collect(),
            files: HashMap::default(),
            top: BTreeMap::new(),
            local: HashMap::default(),
            unsettled: HashMap::default(),
            settling: Vec::new(),
        }
    }

    fn push(&mut self, name: &str, origin: Origin, place: &Place) -> usize {
        let (index, name, place) = (self.list.len(), name.to_owned(), place.clone());
        match origin {
            Origin::Rule(rule) => self.local.insert((rule, name.clone()), index),
            _ => self.top.insert(name.clone(), index),
        };
        let (kind, value, choices) = (Kind::String, Err(name.clone()), Vec::new());
        self.list.push(Param {
            name,
            kind,
            value,
            choices,
            help: None,
            origin,
            place,
            filed: None,
        });
        index
    }

    pub fn declare(&mut self, node: &'d Node, rule: Option<usize>) -> Result<usize> {
        let name = &node.args[0];
        value::check_name(name, true)?;
        let first = match rule {
            Some(rule) => self.local.get(&(rule, name.text.clone())),
            None => self.top.get(&name.text),
        };
        if let Some(&first) = first {
            let what = format!("the parameter `{}`", name.text);
            return Err(grammar::twice(&what, &self.list[first].place, node));
        }
        let index = self.push(&name.text, rule.map_or(Origin::TopLevel, Origin::Rule), &node.place);
        self.list[index].help = node.prop("help").map(|help| help.text.clone());
        self.unsettled.insert(index, Declared::read(node)?);
        Ok(index)
    }

    /// Takes a value from a params file. All top-level `param` nodes are declared before this.
    pub fn offer(&mut self, entry: Entry) -> Result<()> {
        value::check_free(&entry.name).map_err(|problem| problem.at(&entry.place, "here"))?;
        if let Some(first) = self.files.get(&entry.name) {
            return Err(Problem::new(format!("two params files set `{}`", entry.name))
                .at(&entry.place, "here")
                .at(&first.place, "it is also set in this file")
                .advise("keep it in one; to override values for a build, pass --params FILE"));
        }
        if !self.top.contains_key(&entry.name) {
            let index = self.push(&entry.name, Origin::ParamsFile, &entry.place);
            self.unsettled.insert(index, Declared::default());
        }
        self.files.insert(entry.name.clone(), entry);
        Ok(())
    }

    /// A declared parameter as this rule, or the top level, sees it.
    pub fn peek(&self, rule: Option<usize>, name: &str) -> Option<usize> {
        let local = rule.and_then(|rule| self.local.get(&(rule, name.to_owned())));
        local.or_else(|| self.top.get(name)).copied()
    }

    /// The parameter or session value that a placeholder at `place` uses.
    pub fn find(
        &mut self,
        rule: Option<usize>,
        name: &str,
        place: &Place,
    ) -> Result<Option<usize>> {
        if session::NAMES.contains(&name) && !self.top.contains_key(name) {
            let text = self.session.value(name)?;
            let index = self.push(name, Origin::Session, place);
            (self.list[index].kind, self.list[index].value) = (Kind::Date, Ok(vec![text]));
        }
        let found = self.peek(rule, name);
        if found.is_some() {
            self.used.insert(name.to_owned());
        }
        Ok(found)
    }

    /// The top-level parameters whose names start with this one and a dot.
    pub fn group(&self, name: &str) -> Vec<usize> {
        self.top.range(format!("{name}.")..format!("{name}/")).map(|(_, &index)| index).collect()
    }

    /// The names that this rule, or the top level, can use.
    pub fn names(&self, rule: Option<usize>) -> impl Iterator<Item = &str> {
        let seen =
            move |param: &&Param| !matches!(param.origin, Origin::Rule(own) if Some(own) != rule);
        self.list.iter().filter(seen).map(|param| param.name.as_str()).chain(session::NAMES)
    }

    /// Refuses to set a name from outside that no parameter has.
    pub fn check_settable(&self, name: &str) -> Result<()> {
        let unknown = || Problem::new(format!("unknown parameter `{name}`"));
        if session::NAMES.contains(&name) {
            return Err(unknown().advise("the session time is set with --session"));
        }
        if self.top.contains_key(name) || self.local.keys().any(|(_, local)| local == name) {
            return Ok(());
        }
        let settable = self.list.iter().filter(|param| param.origin != Origin::Session);
        Err(match self.group(name).first() {
            Some(&key) => {
                unknown().advise(format!("set one key, such as `{}`", self.list[key].name))
            }
            None => unknown()
                .advise("`datamake list` shows the parameters")
                .suggest(name, settable.map(|param| &param.name)),
        })
    }

    /// Gives a parameter its type and value, after those that its default uses.
    pub fn settle(&mut self, index: usize) -> Result<()> {
        if let Some(start) = self.settling.iter().position(|&open| open == index) {
            let circle = self.settling[start..].iter().chain([&index]);
            let circle = circle.map(|&open| self.list[open].name.as_str());
            return Err(placeholder::circle("defaults", circle));
        }
        let Some(declared) = self.unsettled.remove(&index) else { return Ok(()) };
        if self.settling.len() == DEEPEST {
            return Err(Problem::new(format!("defaults use each other more than {DEEPEST} deep")));
        }
        self.settling.push(index);
        let settled = self.choose(index, declared);
        self.settling.pop();
        settled
    }

    /// Goes through the sources of a value from the lowest to the highest, and checks each.
    fn choose(&mut self, index: usize, declared: Declared<'d>) -> Result<()> {
        let Param { name, origin, place, .. } = self.list[index].clone();
        let rule = if let Origin::Rule(rule) = origin { Some(rule) } else { None };
        let kind = match (declared.kind, declared.default) {
            (Some(kind), _) => kind,
            (None, Some(default)) => self.kind_of(rule, default)?,
            (None, None) => self.files.get(&name).map_or(Kind::String, |entry| entry.kind),
        };
        self.list[index].kind = kind;
        let read = |text: &str| value::read(&name, kind, &declared.choices, text);
        let filled = |filled: Filled, source: &Value| match filled {
            Ok(text) => source.read(|_| read(&text)).map(Ok),
            Err(missing) => Ok(Err(missing)),
        };
        let mut items = Err(name.clone());
        if let Some(default) = declared.default {
            items = filled(self.fill(rule, default, kind)?, default)?;
        }
        if let Some(Entry { kind, items: Some(own), place, .. }) = self.files.get(&name) {
            items = Ok(read(&value::spell(*kind, own)).map_err(|p| p.at(place, "here"))?);
        }
        if let Some(&set) = self.set.get(name.as_str()) {
            items = filled(self.fill(None, set, kind)?, set)?;
        }
        if let Some(text) = self.given.get(name.as_str()) {
            items = Ok(read(text).map_err(|problem| problem.at(&place, "declared here"))?);
        }
        self.list[index].filed = self.files.get(&name).map(|entry| Filed {
            file: entry.place.file.name().to_owned(),
            other: entry.unless_told_by(items.as_deref().ok()),
        });
        (self.list[index].value, self.list[index].choices) = (items, declared.choices);
        Ok(())
    }

    /// A default that is one placeholder has that parameter's type, and any other is text.
    fn kind_of(&mut self, rule: Option<usize>, default: &Value) -> Result<Kind> {
        let template = Template::parse(&default.text);
        let lone = template.lone_hole().filter(|hole| hole.form == Form::Plain);
        let Some(hole) = lone else { return Ok(Kind::String) };
        let param = self.settled(rule, &hole.name, &default.place)?;
        let time = param.origin == Origin::Session && param.name.ends_with("time");
        Ok(if time { Kind::String } else { param.kind })
    }

    fn settled(&mut self, rule: Option<usize>, name: &str, place: &Place) -> Result<&Param> {
        let Some(index) = self.find(rule, name, place)? else {
            let problem = placeholder::unknown(name, self.names(rule), None);
            return Err(problem.at(place, "only parameters can stand here"));
        };
        self.settle(index).map_err(|problem| problem.or_at(place, "here"))?;
        Ok(&self.list[index])
    }

    /// A value with the parameters that it mentions filled in, spelled for this type.
    pub fn fill(&mut self, rule: Option<usize>, source: &Value, kind: Kind) -> Result<Filled> {
        placeholder::parse(source, &|name| self.peek(rule, name).is_some())?;
        let pieces = match kind {
            Kind::List => source.read(value::split)?,
            _ => vec![source.text.clone()],
        };
        let (mut items, mut missing, mut size) = (Vec::new(), None, 0);
        for template in pieces.iter().map(|piece| Template::parse(piece)) {
            let mut parts = Vec::new();
            for part in &template.parts {
                parts.push(match part {
                    Part::Text(text) => vec![text.clone()],
                    Part::Hole(hole) => match &self.settled(rule, &hole.name, &source.place)?.value
                    {
                        Ok(own) => source.read(|_| hole.apply(own.clone()))?,
                        Err(name) => {
                            missing = missing.or(Some(name.clone()));
                            Vec::new()
                        }
                    },
                });
                size +=
                    parts.last().into_iter().flatten().map(|item| item.len() + 1).sum::<usize>();
                if size > LONGEST {
                    let problem = Problem::new("this value grows past 16 MiB");
                    return Err(problem.at(&source.place, "here"));
                }
            }
            let plain =
                |part: Vec<String>| part.into_iter().map(|item| date::plain(&item).to_owned());
            let parts = parts.into_iter().map(|part| plain(part).collect::<Vec<_>>());
            if kind == Kind::List && template.lone_hole().is_some() {
                items.extend(parts.flatten());
            } else {
                items.push(parts.map(|part| part.join(" ")).collect());
            }
        }
        Ok(missing.map_or_else(|| Ok(value::spell(kind, &items)), Err))
    }

    /// Reads a top-level setting, whose placeholders must all have values now.
    pub fn setting<T>(
        &mut self,
        source: &Value,
        read: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let filled = self.fill(None, source, Kind::String)?;
        source.read(|_| match filled {
            Ok(text) => read(&text),
            Err(name) => Err(Problem::new(format!("the parameter `{name}` has no value"))
                .advise(format!("give it a default, or pass --param {name}=VALUE"))),
        })
    }
}
