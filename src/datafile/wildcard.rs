//! `wildcard` nodes: their checks, and their values in the rules that use them.

use regex::Regex;

use super::recipe::Frame;
use super::rule::Values;
use super::scope::{Scope, Usage};
use super::syntax::{Node, Value};
use super::top::Top;
use super::{placeholder, sheet, value};
use crate::text::problem::{Problem, Result};

/// Each property, and the one that it cannot do without.
const COMPANIONS: [(&str, &str); 5] =
    [("from", "to"), ("to", "from"), ("step", "from"), ("column", "sheet"), ("where", "sheet")];

/// Checks a declaration as far as that can be done without a rule that uses it.
pub fn check(node: &Node, top: &Top<'_>, rule: Option<usize>) -> Result<()> {
    let name = &node.args[0];
    value::check_name(name, false)?;
    check_no_param(name, top, rule)?;
    for (prop, companion) in COMPANIONS {
        if let (Some(value), None) = (node.prop(prop), node.prop(companion)) {
            let problem = Problem::new(format!("`{prop}=` needs `{companion}=` beside it"));
            return Err(problem.at(&value.place, "here"));
        }
    }
    let sources = [node.args.get(1), node.prop("from"), node.prop("sheet"), node.prop("lines")];
    let advice = "give it one of: a list of values, from= and to=, sheet=, lines=";
    match (sources.into_iter().flatten().count(), node.prop("match")) {
        (0, None) => Err(Problem::new(format!("the wildcard `{}` has no values", name.text))),
        (0 | 1, _) => Ok(()),
        _ => Err(Problem::new(format!("the wildcard `{}` has two sources of values", name.text))),
    }
    .map_err(|problem| problem.at(&node.place, "here").advise(advice))
}

/// Refuses a name that a parameter, or a group of them, has already.
pub fn check_no_param(name: &Value, top: &Top<'_>, rule: Option<usize>) -> Result<()> {
    let params = &top.params;
    match params.peek(rule, &name.text).or_else(|| params.group(&name.text).first().copied()) {
        Some(param) => {
            Err(clash(name, "a parameter").at(&params.list[param].place, "declared here"))
        }
        None => Ok(()),
    }
}

pub fn clash(name: &Value, other: &str) -> Problem {
    Problem::new(format!("`{}` is already the name of {other}", name.text))
        .at(&name.place, "here")
        .advise("rename one of them")
}

fn limit(pattern: &str) -> Result<Regex> {
    // Alone first, so that `a)(b` cannot escape the anchors.
    Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$"))).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Problem::new(format!("`{pattern}` is not a regular expression: {cause}"))
            .advise("`match=` is no glob: any text is `.*`, and digits are `[0-9]+`")
    })
}

impl Scope<'_, '_> {
    /// Reads the declarations of the rule's wildcards, and of those that they bring in.
    pub fn complete_wildcards(&mut self, usage: Usage) {
        let mut index = 0;
        while let Some(wildcard) = self.rule.wildcards.get(index) {
            if let Some((node, frame)) = self.declaration(&wildcard.name) {
                let done = self.complete(index, node, frame, usage);
                self.top.faults.keep(done);
            }
            index += 1;
        }
        let order = self.check_order();
        self.top.faults.keep(order);
    }

    fn complete(&mut self, index: usize, node: &Node, frame: Frame, usage: Usage) -> Result<()> {
        let name = &node.args[0].text;
        if frame == Frame::Top {
            self.top.wildcards.mark(name);
        }
        if let Some(pattern) = node.prop("match") {
            let known = self.top.limits.get(&pattern.text).cloned();
            let regex = known.map_or_else(|| pattern.read(limit), Ok)?;
            self.top.limits.insert(pattern.text.clone(), regex.clone());
            self.rule.wildcards[index].limit = Some(regex);
        }
        let mut text = |value: &Value| self.text(value, frame, usage);
        let values = if let (Some(from), Some(to)) = (node.prop("from"), node.prop("to")) {
            let step = node.prop("step").map(&mut text).transpose()?;
            Values::Range { from: text(from)?, to: text(to)?, step }
        } else if let Some(file) = node.prop("lines") {
            Values::Lines(text(file)?)
        } else if let Some(file) = node.prop("sheet") {
            let column = node.prop("column").map_or(name, |column| &column.text).clone();
            let filter = node.prop("where").map(&mut text).transpose()?;
            filter.as_ref().map(|filter| filter.check(sheet::tests)).transpose()?;
            Values::Sheet { file: text(file)?, column, filter }
        } else if node.args.len() > 1 {
            Values::List(node.args[1..].iter().map(text).collect::<Result<_>>()?)
        } else if index < self.rule.keys || usage == Usage::Loose || node.prop("match").is_none() {
            return Ok(());
        } else {
            return Err(Problem::new(format!("`{name}` has no values for this rule to gather"))
                .at(&self.rule.place, "it is not in this rule's outputs")
                .at(&node.place, "`match=` only limits values")
                .advise("list its values, or use a glob such as `*`"));
        };
        self.rule.wildcards[index].values = Some(values);
        Ok(())
    }

    /// Refuses declarations whose values need each other.
    fn check_order(&self) -> Result<()> {
        let wildcards = &self.rule.wildcards;
        let uses = |index: usize| {
            let texts = wildcards[index].values.iter().flat_map(Values::texts);
            texts.flat_map(|text| self.wildcards_in(text)).collect::<Vec<_>>()
        };
        let uses: Vec<_> = (0..wildcards.len()).map(uses).collect();
        let mut done = vec![false; wildcards.len()];
        for start in 0..wildcards.len() {
            let mut chain = vec![start];
            while let Some(&last) = chain.last() {
                let Some(&next) = uses[last].iter().find(|&&next| !done[next]) else {
                    done[last] = true;
                    chain.pop();
                    continue;
                };
                let again = chain.iter().position(|&open| open == next);
                chain.push(next);
                if let Some(first) = again {
                    let names = chain[first..].iter().map(|&open| wildcards[open].name.as_str());
                    let circle = placeholder::circle("wildcards", names);
                    return Err(circle.at(&wildcards[next].place, "here"));
                }
            }
        }
        Ok(())
    }
}
