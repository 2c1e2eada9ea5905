//! Reads a `target` or `task` node into a rule: first its names, then its paths, then the rest.

use super::grammar::{self, Level};
use super::recipe::{Frame, Item};
use super::rule::{Input, Name, Output, Rule, Text, When};
use super::scope::{Scope, Usage};
use super::syntax::{Node, Value};
use super::top::Top;
use super::{session, value, wildcard};
use crate::text::problem::{Problem, Result};
use crate::text::template::Part;
use crate::text::{path, units};

/// Nodes that would add up, but of which a rule's own replace those of `common`.
const REPLACED: [&str; 3] = ["run", "needs", "slurm"];

/// The rule, unless a fault in its first line leaves nothing to check the rest against.
pub fn read<'d>(top: &mut Top<'d>, node: &'d Node, index: usize) -> Option<Rule> {
    let faults = top.faults.count();
    let mut scope = Scope::new(top, Some(index), &node.args[0].text, &node.place);
    let mut items = scope.items(node);
    scope.declare(&items);
    let head = match node.name.as_str() {
        "task" => scope.task(&node.args[0]),
        _ => scope.outputs(&items.remove(0)),
    };
    scope.top.faults.keep(head)?;
    for item in &items {
        let added = scope.add(item);
        scope.top.faults.keep(added);
    }
    // After a fault, a node may seem to be missing only because it was mistyped.
    if scope.top.faults.count() == faults {
        let whole = scope.check_whole(&items);
        scope.top.faults.keep(whole);
    }
    Some(scope.finish())
}

impl<'d> Scope<'_, 'd> {
    /// A target's own line, then the nodes of `common` that apply, then the rule's own.
    fn items(&mut self, node: &'d Node) -> Vec<Item<'d>> {
        let mut own = self.unfold(node, Level::Rule, Frame::Own);
        self.drop_undeclared(&mut own);
        // The last `help` wins, and a rule's own says more than that of a recipe.
        own.sort_by_key(|item| item.node.name != "help" || item.frame == Frame::Own);
        let replaces = |common: &Node| {
            let named = matches!(common.name.as_str(), "param" | "wildcard");
            let same = |own: &Node| !named || own.args[0].text == common.args[0].text;
            (named || REPLACED.contains(&common.name.as_str()))
                && own.iter().any(|item| item.node.name == common.name && same(item.node))
        };
        let mut items = Vec::new();
        if node.name == "target" {
            items.push(Item { node, frame: Frame::Own, conditions: Vec::new(), common: false });
        }
        // The order of the blocks means nothing, and that of their inputs and probes would.
        let mut blocks = self.top.common.clone();
        blocks.sort_by_cached_key(|block| {
            let ordered = block.children().iter();
            let ordered = ordered.filter(|node| matches!(&*node.name, "input" | "probe" | "use"));
            ordered.flat_map(|node| &node.args).map(|arg| &arg.text).collect::<Vec<_>>()
        });
        for block in blocks {
            let mut common = self.unfold(block, Level::Rule, Frame::Common);
            self.drop_undeclared(&mut common);
            items.extend(common.into_iter().filter(|item| !replaces(item.node)));
        }
        items.extend(own);
        items
    }

    /// Makes the rule's names known, so that the order of its nodes does not matter.
    fn declare(&mut self, items: &[Item<'d>]) {
        let first = self.top.params.list.len();
        for kinds in [&["param"][..], &["wildcard"], &["target", "input", "output"]] {
            for item in items.iter().filter(|item| kinds.contains(&item.node.name.as_str())) {
                let declared = match kinds[0] {
                    "param" => self.declare_param(item.node),
                    "wildcard" => self.declare_wildcard(item),
                    _ => self.declare_label(item.node),
                };
                self.top.faults.keep(declared);
            }
        }
        for index in first..self.top.params.list.len() {
            self.top.faults.keep(self.top.params.settle(index));
        }
    }

    fn declare_param(&mut self, node: &'d Node) -> Result<()> {
        let (name, params) = (&node.args[0], &mut self.top.params);
        let known = params.peek(self.index, &name.text).is_some()
            || !params.group(&name.text).is_empty()
            || session::NAMES.contains(&name.text.as_str());
        if known && node.settings().next().is_none() {
            return Ok(());
        }
        params.declare(node, self.index)?;
        match self.top.wildcards.get(&name.text) {
            Some(other) => {
                Err(wildcard::clash(name, "a wildcard").at(&other.place, "declared here"))
            }
            None => Ok(()),
        }
    }

    fn declare_wildcard(&mut self, item: &Item<'d>) -> Result<()> {
        let name = item.node.args[0].text.as_str();
        match self.declared.insert(name, (item.node, item.frame)) {
            Some((first, _)) => {
                Err(grammar::twice(&format!("the wildcard `{name}`"), &first.place, item.node))
            }
            None => wildcard::check(item.node, self.top, self.index),
        }
    }

    fn declare_label(&mut self, node: &'d Node) -> Result<()> {
        let Some(name) = node.prop("as") else { return Ok(()) };
        value::check_name(name, false)?;
        wildcard::check_no_param(name, self.top, self.index)?;
        if let Some((other, _)) = self.declaration(&name.text) {
            return Err(wildcard::clash(name, "a wildcard").at(&other.place, "declared here"));
        }
        let (text, input) = (Some(name.text.clone()), node.name == "input");
        let meaning = if input { Name::Input(text) } else { Name::Output(text) };
        match self.labels.insert(&name.text, meaning) {
            Some(Name::Input(_)) if !input => Err(wildcard::clash(name, "an input")),
            Some(Name::Output(_)) if input => Err(wildcard::clash(name, "an output")),
            _ => Ok(()),
        }
    }

    fn task(&mut self, name: &Value) -> Result<()> {
        let text = self.text(name, Frame::Own, Usage::Key)?;
        let plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
        let odd = |part: &Part| matches!(part, Part::Text(text) if !text.chars().all(plain));
        if name.text.is_empty() || name.text.starts_with('-') || text.template.parts.iter().any(odd)
        {
            return Err(Problem::new(format!("`{}` is not a valid task name", name.text))
                .at(&name.place, "here")
                .advise(
                    "use letters, digits, `_` and `-`; a rule that makes a file is a `target`",
                ));
        }
        self.rule.keys = self.rule.wildcards.len();
        self.check_keys(&text)?;
        self.rule.task = Some(text);
        Ok(())
    }

    fn path(&mut self, value: &Value, frame: Frame, usage: Usage) -> Result<Text> {
        let problem = match value.text.as_str() {
            "" => Problem::new("a path cannot be empty"),
            text if text.contains(['\n', '\r', '\t', '\0']) => {
                Problem::new("a path cannot hold a line break or a tab")
                    .advise("separate folders with `/`, and give each path its own quotes")
            }
            text if text.starts_with("~/") => Problem::new("`~` is not expanded in a path")
                .advise("write the full path, or take the folder from a parameter"),
            _ => return self.text(value, frame, usage),
        };
        Err(problem.at(&value.place, "here"))
    }

    pub fn outputs(&mut self, item: &Item<'d>) -> Result<()> {
        let node = item.node;
        let refuse =
            |message, advice| Err(Problem::new(message).at(&node.place, "here").advise(advice));
        if item.common {
            return refuse("`common` cannot give every rule an output", "put it in a `recipe`");
        } else if self.rule.task.is_some() {
            return refuse("a task has no outputs", "make it a `target`");
        }
        let (in_place, update) = (flag(node, "in-place")?, flag(node, "update")?);
        let temp = flag(node, "temp")?;
        if update && temp {
            return refuse(
                "an output cannot be both `update` and `temp`",
                "state is never deleted",
            );
        }
        for value in &node.args {
            let path = self.path(value, item.frame, Usage::Key)?;
            if self.rule.outputs.is_empty() {
                self.rule.keys = self.rule.wildcards.len();
            }
            self.check_keys(&path)?;
            let name = node.prop("as").map(|name| name.text.clone());
            let folder = value.text.ends_with('/');
            let conditions = self.conditions(item)?;
            let node = Output { path, name, folder, in_place, update, temp };
            self.rule.outputs.push(When { conditions, node });
        }
        Ok(())
    }

    fn check_keys(&self, path: &Text) -> Result<()> {
        let own = self.wildcards_in(path);
        let names: Vec<_> = self.reach(path.template.holes().map(|hole| hole.slot)).collect();
        let spelled = |key| names.iter().any(|name| matches!(name, Name::Wildcard(w) if *w == key));
        if let Some(&key) = own.iter().find(|&&key| !spelled(key)) {
            let name = &self.rule.wildcards[key].name;
            return Err(Problem::new(format!(
                "a cell alone does not tell which `{name}` is meant"
            ))
            .at(&path.place, "here")
            .advise(format!("add `{{{name}}}`, or declare the column as a wildcard of its own")));
        }
        let extra = own.iter().copied().find(|&wildcard| wildcard >= self.rule.keys);
        let (wildcard, label) = match (extra, (0..self.rule.keys).find(|key| !own.contains(key))) {
            (Some(wildcard), _) => (wildcard, "is here, but not in the first output"),
            (None, Some(wildcard)) => (wildcard, "is missing here"),
            (None, None) => return Ok(()),
        };
        Err(Problem::new("every output of a target must have the same wildcards")
            .at(&path.place, format!("`{{{}}}` {label}", self.rule.wildcards[wildcard].name))
            .advise("otherwise several jobs would write one file; split the target in two"))
    }

    pub fn inputs(&mut self, item: &Item<'d>) -> Result<()> {
        let (node, frame, common) = (item.node, item.frame, item.common);
        let excluded = node.props.iter().filter(|prop| prop.name == "exclude");
        let exclude = excluded.map(|prop| self.path(&prop.value, frame, Usage::Plan));
        let exclude = exclude.collect::<Result<Vec<_>>>()?;
        let wait = self.option(item, "wait", units::duration)?;
        let (optional, conditions) = (flag(node, "optional")?, self.conditions(item)?);
        for value in &node.args {
            let path = self.path(value, frame, Usage::Plan)?;
            // The rule that makes what all others read must not wait for itself.
            let own = |output: &When<Output>| {
                path::normalize(&output.node.path.template.source) == path::normalize(&value.text)
            };
            if common && self.rule.outputs.iter().any(own) {
                continue;
            }
            let mut outputs = self.rule.outputs.iter().map(|output| &output.node.path);
            if let Some(output) = outputs.find(|output| output.template.source.contains('*'))
                && value.text.contains('*')
                && !common
            {
                return Err(Problem::new("an output is never a glob")
                    .at(&output.place, "this would be one file with a `*` in its name")
                    .advise("for one job a file, write `{name}` in place of each `*`"));
            }
            if let Some(first) = exclude.first()
                && node
                    .args
                    .iter()
                    .all(|arg| arg.text.ends_with('/') && !arg.text.contains(['*', '?', '{']))
            {
                return Err(Problem::new("`exclude` does not look into a folder input")
                    .at(&first.place, "here")
                    .advise(format!("name its files with a glob: \"{}**\"", value.text)));
            }
            let name = node.prop("as").map(|name| name.text.clone());
            let (exclude, wait) = (exclude.clone(), wait.clone());
            let node = Input { path, name, optional, exclude, wait, common };
            self.rule.inputs.push(When { conditions: conditions.clone(), node });
        }
        Ok(())
    }

    /// The checks that look at several nodes.
    fn check_whole(&self, items: &[Item<'d>]) -> Result<()> {
        let named = |name| items.iter().filter(move |item| item.node.name == name);
        if self.rule.task.is_none() && named("run").next().is_none() {
            return Err(Problem::new(format!("the target `{}` has no `run`", self.rule.name))
                .at(&self.rule.place, "nothing makes this")
                .advise("add a `run` node; to group files under a name, use a `task`"));
        }
        check_script(&self.rule.run)?;
        let inputs = named("input").any(|item| !item.common && item.node.prop("as").is_none());
        let outputs = self.rule.outputs.iter().any(|output| output.node.name.is_none());
        let own = |item: &&Item<'_>| item.frame == Frame::Own;
        for value in named("run").filter(own).map(|item| &item.node.args[0]) {
            let run = self.rule.run.iter().find(|run| run.node.place.span == value.place.span);
            for hole in run.iter().flat_map(|run| run.node.template.holes()) {
                let what = match self.rule.names[hole.slot] {
                    Name::Input(None) if !inputs => "input",
                    Name::Output(None) if !outputs => "output",
                    _ => continue,
                };
                let message =
                    format!("`{{{what}}}` is empty: this rule has no {what} without `as=`");
                let advice = format!("add an {what}, or use the name that `as=` gives one");
                return Err(Problem::new(message)
                    .at(&value.narrow(&hole.span), "here")
                    .advise(advice));
            }
        }
        Ok(())
    }
}

/// Refuses a `#!` script that always runs together with other `run` nodes.
pub fn check_script(run: &[When<Text>]) -> Result<()> {
    let always = || run.iter().filter(|part| part.conditions.is_empty());
    match always().find(|part| part.node.template.source.starts_with("#!")) {
        Some(script) if run.len() > 1 => Err(Problem::new("a `#!` script must be the only `run`")
            .at(&script.node.place, "here")
            .advise("move the other steps into the script, or into a rule of their own")),
        _ => Ok(()),
    }
}

fn flag(node: &Node, name: &str) -> Result<bool> {
    let Some(value) = node.prop(name) else { return Ok(false) };
    units::boolean(&value.text).ok_or_else(|| {
        Problem::new(format!("`{name}=` takes #true or #false")).at(&value.place, "here")
    })
}
