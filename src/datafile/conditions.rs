//! Reads `if=` and `unless=`: for a job to weigh, or at once on a node that declares a name.

use super::recipe::{Frame, Item};
use super::rule::Condition;
use super::scope::{Scope, Usage};
use super::setting;
use super::syntax::{Node, Prop};
use crate::text::problem::{Problem, Result};
use crate::text::template::{Part, Template};

fn declares(node: &Node) -> bool {
    node.name == "wildcard" || node.name == "param" && node.settings().next().is_some()
}

/// Any text beside the placeholders, such as `==` or `&&`, makes a condition true.
fn refuse_constant(prop: &Prop, template: &Template) -> Result<()> {
    let text = prop.value.text.as_str();
    let has_text = template.parts.iter().any(|part| matches!(part, Part::Text(_)));
    if has_text && !matches!(text, "true" | "false") {
        return Err(Problem::new(format!("the condition `{text}` is always true"))
            .at(&prop.value.place, "here")
            .advise(
                "write one placeholder, as in if=\"{name}\": only `false` and empty text are false",
            ));
    }
    Ok(())
}

impl<'d> Scope<'_, 'd> {
    pub fn conditions(&mut self, item: &Item<'d>) -> Result<Vec<Condition>> {
        let conditions = item.conditions.iter().map(|&(prop, frame)| {
            let text = self.text(&prop.value, frame, Usage::Plan)?;
            refuse_constant(prop, &text.template)?;
            Ok(Condition { text, wanted: prop.name == "if" })
        });
        conditions.collect()
    }

    /// Drops the declarations whose own conditions fail. A name means the same for every job, so
    /// only top-level parameters can decide.
    pub fn drop_undeclared(&mut self, items: &mut Vec<Item<'d>>) {
        let declared = items.iter().map(|item| item.node).filter(|node| declares(node));
        let local: Vec<_> = declared.map(|node| node.args[0].text.as_str()).collect();
        items.retain(|item| {
            let mut conditions =
                item.node.props.iter().filter(|prop| prop.is_condition() && declares(item.node));
            conditions.all(|prop| {
                let holds = self.holds_now(prop, item.frame, &local);
                self.top.faults.keep(holds).unwrap_or(true) || self.is_only_param(item.node, &local)
            })
        });
    }

    /// With no other to take its place it stays, for the nodes that have the same condition.
    fn is_only_param(&self, node: &Node, local: &[&str]) -> bool {
        let name = node.args[0].text.as_str();
        node.name == "param"
            && self.top.params.peek(None, name).is_none()
            && local.iter().filter(|other| **other == name).count() == 1
    }

    fn holds_now(&mut self, prop: &Prop, frame: Frame, local: &[&str]) -> Result<bool> {
        let template = Template::parse(&prop.value.text);
        refuse_constant(prop, &template)?;
        let is_local =
            |name: &str| local.contains(&name) || self.recipe_param(name, frame).is_some();
        if template.holes().any(|hole| is_local(&hole.name)) {
            return Err(Problem::new(
                "a declaration's condition can use only top-level parameters",
            )
            .at(&prop.value.place, "here"));
        }
        let is_true = self.top.params.setting(&prop.value, setting::truth)?;
        Ok(is_true == (prop.name == "if"))
    }
}
