//! A Datafile's rules, with what is worked out once for each. Any thread may read it.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::domain::{Domain, Tables};
use super::prefix_of;
use super::scope::{Scope, Value};
use super::shape::Shape;
use super::spelling::Spellings;
use super::variant::Variants;
use crate::datafile::model::Datafile;
use crate::datafile::rule::{Name, Rule, Text, Values};
use crate::files::disk::Disk;
use crate::text::glob;
use crate::text::path;
use crate::text::problem::Result;
use crate::text::template::{Part, Template};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RuleId(pub u32);

impl RuleId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Rules {
    pub file: Datafile,
    pub disk: Arc<Disk>,
    /// The project's absolute path.
    pub root: String,
    pub(super) spellings: Spellings,
    pub(super) tables: Tables,
    pub(super) digested: Vec<Digested>,
    /// The rules whose outputs are not known without a path to match.
    pub(super) patterned: Vec<RuleId>,
    pub(super) has_folders: bool,
    pub has_temps: bool,
    /// Each target's outline, and its outputs with the parameters left open too.
    pub(super) loose: OnceLock<Vec<(String, RuleId, Vec<Shape>)>>,
}

#[derive(Default)]
pub(super) struct Digested {
    /// One for each output, or the task's name. A rule with literal outputs needs none.
    pub shapes: Vec<Shape>,
    /// By wildcard: its values, where they are the same for every job.
    pub domains: Vec<OnceLock<Result<Arc<Domain>>>>,
    /// By wildcard: the other wildcards that its declaration uses.
    pub uses: Vec<Vec<usize>>,
    pub inputs: Vec<Usage>,
    /// By key: the input that lists it.
    pub listers: OnceLock<Vec<Option<Lister>>>,
    pub variants: Variants,
}

/// What an input's path is made of.
#[derive(Default)]
pub(super) struct Usage {
    /// The wildcards in its path, in order.
    pub wildcards: Vec<usize>,
    pub glob: bool,
    /// Whether the glob may match the rule's own outputs.
    pub may_be_own: OnceLock<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lister {
    pub input: usize,
    /// If not, the input can still tell whether one given value can be made.
    pub lists: bool,
}

impl Rules {
    pub fn new(file: Datafile, disk: Arc<Disk>, root: String) -> Result<Self> {
        let digested = file.rules.iter().chain([&file.scope]).map(Digested::of).collect();
        let outputs =
            || file.rules.iter().flat_map(|rule| &rule.outputs).map(|output| &output.node);
        let (has_folders, has_temps) =
            (outputs().any(|output| output.folder), outputs().any(|output| output.temp));
        let tables = Tables::default();
        let mut rules = Self {
            file,
            disk,
            root,
            spellings: Spellings::default(),
            tables,
            digested,
            patterned: Vec::new(),
            has_folders,
            has_temps,
            loose: OnceLock::new(),
        };
        rules.spellings.homes = rules.homes();
        for id in rules.ids() {
            let (scope, rule) = (rules.scope(id, &[]), rules.rule(id));
            if rule.keys == 0 && scope.products().all(|text| scope.paths(text).is_ok()) {
                continue;
            }
            let prefix = prefix_of(rule);
            let shapes: Result<_> =
                scope.products().map(|text| Shape::of_output(scope, text, prefix)).collect();
            rules.digested[id.index()].shapes = shapes?;
            rules.patterned.push(id);
        }
        Ok(rules)
    }

    pub fn ids(&self) -> impl Iterator<Item = RuleId> + use<> {
        (0..self.file.rules.len() as u32).map(RuleId)
    }

    /// The stand-in rule of top-level templates.
    pub fn top(&self) -> RuleId {
        RuleId(self.file.rules.len() as u32)
    }

    pub fn rule(&self, id: RuleId) -> &Rule {
        self.file.rules.get(id.index()).unwrap_or(&self.file.scope)
    }

    pub fn scope<'a>(&'a self, id: RuleId, bound: &'a [Value]) -> Scope<'a> {
        Scope { rules: self, id, rule: self.rule(id), bound, builtins: None }
    }

    pub(super) fn of(&self, id: RuleId) -> &Digested {
        &self.digested[id.index()]
    }
}

impl Digested {
    fn of(rule: &Rule) -> Self {
        let uses = rule.wildcards.iter().map(|wildcard| {
            let texts: Vec<&Text> = match &wildcard.values {
                None => Vec::new(),
                Some(Values::List(items)) => items.iter().collect(),
                Some(Values::Range { from, to, step }) => {
                    [from, to].into_iter().chain(step).collect()
                }
                Some(Values::Lines(file)) => vec![file],
                Some(Values::Sheet { file, filter, .. }) => {
                    [file].into_iter().chain(filter).collect()
                }
            };
            wildcards_in(rule, texts)
        });
        Self {
            domains: rule.wildcards.iter().map(|_| OnceLock::new()).collect(),
            uses: uses.collect(),
            inputs: rule.inputs.iter().map(|input| Usage::of(rule, &input.node.path)).collect(),
            ..Self::default()
        }
    }
}

impl Usage {
    pub fn of(rule: &Rule, text: &Text) -> Self {
        let signs = |part: &Part| matches!(part, Part::Text(text) if glob::is_glob(text));
        let glob = text.template.parts.iter().any(signs) && !is_web(&text.template);
        Self { wildcards: wildcards_in(rule, [text]), glob, may_be_own: OnceLock::new() }
    }
}

pub(super) fn is_web(template: &Template) -> bool {
    path::is_web(&template.source)
}

/// Calls `each` with what every placeholder of a template stands for, through arguments too.
fn each_name<'r>(rule: &'r Rule, template: &Template, each: &mut dyn FnMut(&'r Name)) {
    for hole in template.holes() {
        let name = &rule.names[hole.slot];
        each(name);
        if let Name::Argument(argument) = name {
            each_name(rule, &argument.value.template, each);
        }
    }
}

/// Whether a template has a placeholder that passes a test, through arguments too.
pub fn any_name(rule: &Rule, template: &Template, test: impl Fn(&Name) -> bool) -> bool {
    let mut found = false;
    each_name(rule, template, &mut |name| found |= test(name));
    found
}

/// Whether a template leads to an input, an output or the like.
pub fn has_builtin(rule: &Rule, template: &Template) -> bool {
    any_name(rule, template, |name| {
        matches!(name, Name::Input(_) | Name::Output(_) | Name::Cpus | Name::Attempt)
    })
}

/// The wildcards that some texts mention, each once, in order.
pub fn wildcards_in<'t>(rule: &Rule, texts: impl IntoIterator<Item = &'t Text>) -> Vec<usize> {
    let mut found = Vec::new();
    for text in texts {
        each_name(rule, &text.template, &mut |name| {
            if let Name::Wildcard(wildcard) | Name::Cell { wildcard, .. } = name
                && !found.contains(wildcard)
            {
                found.push(*wildcard);
            }
        });
    }
    found
}
