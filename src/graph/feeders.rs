//! What the rules' patterns alone tell: which can feed which, and which input lists a wildcard.

use super::rules::{Lister, RuleId, Rules, Usage, is_web, wildcards_in};
use super::shape::{Open, Shape};
use super::{TASK, prefix_of};
use crate::datafile::rule::{Name, Text};
use crate::text::pattern::{Pattern, Token};
use crate::text::template::Form;

impl Rules {
    /// The rules whose outputs may be among a rule's inputs and needs.
    pub fn feeders(&self, id: RuleId) -> Vec<RuleId> {
        let rule = self.rule(id);
        let inputs = rule.inputs.iter().flat_map(|input| self.patterns(id, &input.node.path, ""));
        let wanted: Vec<_> = inputs
            .chain(rule.needs.iter().flat_map(|need| self.patterns(id, &need.node, TASK)))
            .collect();
        let feeds = |other: &RuleId| {
            *other != id && wanted.iter().any(|pattern| self.may_make(*other, pattern))
        };
        self.ids().filter(feeds).collect()
    }

    /// Whether one of a rule's inputs is this very path, with no wildcard or glob.
    pub fn spells_input(&self, id: RuleId, file: &str) -> bool {
        let inputs = self.rule(id).inputs.iter();
        let mut patterns = inputs.flat_map(|input| self.patterns(id, &input.node.path, ""));
        patterns.any(|pattern| pattern.as_text() == Some(file))
    }

    /// Whether an output of a rule, or something in it, may match a pattern.
    pub fn may_make(&self, id: RuleId, pattern: &Pattern) -> bool {
        let (scope, shapes) = (self.scope(id, &[]), &self.of(id).shapes);
        scope.products().enumerate().any(|(index, text)| {
            let made = shapes.get(index).map(|shape| shape.pattern.clone()).or_else(|| {
                let prefix = prefix_of(scope.rule);
                Some(Pattern::of([Token::Text(
                    [prefix, scope.paths(text).ok()?.first()?].concat(),
                )]))
            });
            let folder = scope.rule.outputs.get(index).is_some_and(|output| output.node.folder);
            made.is_some_and(|made| {
                made.overlaps(pattern) || folder && made.below().overlaps(pattern)
            })
        })
    }

    /// Every path that one of a rule's texts may stand for.
    pub fn patterns(&self, id: RuleId, text: &Text, prefix: &str) -> Vec<Pattern> {
        let glob = Usage::of(self.rule(id), text).glob;
        let shapes = Shape::of(self.scope(id, &[]), text, glob, Open::Wildcards, prefix);
        shapes.unwrap_or_default().into_iter().map(|shape| shape.pattern).collect()
    }

    /// The first key of a rule that is not declared and that no input can list.
    pub fn unlistable(&self, id: RuleId) -> Option<usize> {
        first_unlisted(self, id, self.listers(id))
    }

    /// The first input that gives a wildcard of a rule its values.
    pub fn listing_input(&self, id: RuleId) -> Option<&Text> {
        let lister = self.listers(id).iter().flatten().next()?;
        Some(&self.rule(id).inputs[lister.input].node.path)
    }

    pub(super) fn listers(&self, id: RuleId) -> &[Option<Lister>] {
        self.of(id).listers.get_or_init(|| self.find_listers(&mut vec![id]))
    }

    /// The listers of the last rule of a chain, in which no rule feeds itself.
    fn find_listers(&self, chain: &mut Vec<RuleId>) -> Vec<Option<Lister>> {
        let id = chain[chain.len() - 1];
        let (rule, scope) = (self.rule(id), self.scope(id, &[]));
        let mut lister = |key: usize| {
            let mentions = |input: &usize| {
                let when = &rule.inputs[*input];
                let fixed =
                    wildcards_in(rule, when.conditions.iter().map(|condition| &condition.text))
                        .is_empty();
                self.of(id).inputs[*input].wildcards.contains(&key)
                    && fixed
                    && scope.holds(&when.conditions).unwrap_or(true)
                    && !is_web(&when.node.path.template)
                    && when.node.wait.is_none()
            };
            let mut inputs: Vec<usize> = (0..rule.inputs.len()).filter(mentions).collect();
            inputs.sort_by_key(|input| rule.inputs[*input].node.optional);
            let first =
                inputs.iter().find(|input| self.can_list(chain, &rule.inputs[**input].node.path));
            let lists = first.is_some();
            first.or(inputs.first()).map(|&input| Lister { input, lists })
        };
        (0..rule.keys)
            .map(|key| rule.wildcards[key].values.is_none().then(|| lister(key)).flatten())
            .collect()
    }

    fn can_list(&self, chain: &mut Vec<RuleId>, text: &Text) -> bool {
        let id = chain[chain.len() - 1];
        let rule = self.rule(id);
        let reversible = text.template.holes().all(|hole| match rule.names[hole.slot] {
            Name::Wildcard(wildcard) if rule.wildcards[wildcard].values.is_none() => {
                hole.offsets.is_empty() && matches!(hole.form, Form::Plain | Form::Date(_))
            }
            _ => true,
        });
        let patterns = self.patterns(id, text, "");
        let mut can_be_listed = |other: RuleId| {
            if chain.contains(&other)
                || !patterns.iter().any(|pattern| self.may_make(other, pattern))
            {
                return true;
            }
            if let Some(listers) = self.of(other).listers.get() {
                return first_unlisted(self, other, listers).is_none();
            }
            chain.push(other);
            let listers = self.find_listers(chain);
            chain.pop();
            first_unlisted(self, other, self.of(other).listers.get_or_init(|| listers)).is_none()
        };
        reversible && self.patterned.iter().all(|other| can_be_listed(*other))
    }
}

fn first_unlisted(rules: &Rules, id: RuleId, listers: &[Option<Lister>]) -> Option<usize> {
    let wildcards = &rules.rule(id).wildcards;
    (0..listers.len()).find(|key| {
        wildcards[*key].values.is_none() && !listers[*key].is_some_and(|lister| lister.lists)
    })
}
