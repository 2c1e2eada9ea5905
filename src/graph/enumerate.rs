//! Lists the jobs of a rule.

use std::sync::Arc;

use super::Graph;
use super::choice::{Ability, Candidate};
use super::node::NodeId;
use super::rules::RuleId;
use super::scope::{Keys, Scope, Value, bind};
use super::shape::{Open, Shape};

use crate::files::names::Names;
use crate::files::paths::FileId;

use crate::text::pattern::Pattern;
use crate::text::problem::{Problem, Result};

pub(super) type Outputs = Arc<Names<FileId>>;

#[derive(Clone)]
pub(super) enum Listed {
    Outputs(Outputs),
    /// Not known until this node, which waits for all the gates, has finished.
    Behind(NodeId),
}

impl Graph<'_> {
    /// Sets of outputs that include all that match a pattern or may hold a match.
    /// A rule that cannot be listed is an error if `strict`, and otherwise left out.
    pub(super) fn makeable(&mut self, pattern: &Pattern, strict: bool) -> Result<Vec<Outputs>> {
        let (rules, mut sets) = (self.rules, vec![self.literals.clone()]);
        for &id in &rules.patterned {
            let (rule, scope) = (rules.rule(id), rules.scope(id, &[]));
            for (index, shape) in rules.of(id).shapes.iter().enumerate() {
                let folder = rule.outputs.get(index).is_some_and(|output| output.node.folder);
                if !(shape.pattern.overlaps(pattern)
                    || folder && shape.pattern.below().overlaps(pattern))
                {
                    continue;
                }
                if self.search.listing.contains(&id) {
                    if self.search.listing.last() != Some(&id) {
                        self.search.guarded += 1;
                    }
                    continue;
                }
                let bound = shape.narrowed_by(scope, pattern);
                match rules
                    .unlistable(id)
                    .filter(|key| rules.scope(id, &bound).value_of(*key).is_none())
                {
                    None => sets.push(self.jobs_of(id, bound)?),
                    Some(key) if strict => return Err(self.unlistable(id, key)),
                    Some(_) => {}
                }
            }
        }
        Ok(sets)
    }

    fn unlistable(&self, id: RuleId, key: usize) -> Problem {
        let rule = self.rules.rule(id);
        let name = &rule.wildcards[key].name;
        Problem::new(format!(
            "a glob cannot list {}: nothing says which values {{{name}}} takes",
            rule.name
        ))
        .at(&rule.place, "no input lists this wildcard")
        .advise(format!(
            "declare them: `wildcard \"{name}\" \"a\" \"b\"`, or with `from=`, `lines=` or `sheet=`"
        ))
    }

    /// The outputs of a rule's jobs that agree with some bound keys. None while gates are closed.
    pub(super) fn jobs_of(&mut self, id: RuleId, bound: Keys) -> Result<Outputs> {
        let question = (id, bound);
        match self.listed.get(&question).cloned() {
            Some(Listed::Outputs(outputs)) => return Ok(outputs),
            Some(Listed::Behind(gate)) if !self.passes(gate) => return Ok(Arc::default()),
            _ => {}
        }
        if let Some(unset) = self.rules.of(id).shapes.iter().find_map(|shape| shape.unset.clone()) {
            return Err(unset);
        }
        let (gates, guarded, mut outputs) =
            (self.search.gates.len(), self.search.guarded, Names::default());
        let scope = self.rules.scope(id, &question.1);
        if self.fixed_tables_ready(id)? {
            let is_fixed = |key: &usize| {
                scope.rule.wildcards[*key].values.is_some()
                    && self.rules.of(id).uses[*key].is_empty()
            };
            scope.check_product((0..scope.rule.keys).filter(is_fixed))?;
            self.search.listing.push(id);
            let listed = self.bind_keys(scope, 0, None, &mut outputs);
            self.search.listing.pop();
            listed?;
        }
        if self.search.gates.len() > gates {
            let gates = self.search.gates.split_off(gates);
            let gate = self.add_list(&[], gates);
            self.search.gates.push(gate);
            self.late_rules.insert(id);
            self.listed.insert(question, Listed::Behind(gate));
            return Ok(Arc::default());
        }
        if question.1.is_empty() {
            for job in outputs.iter().filter_map(|(_, file)| self.origins[file.index()].maker()) {
                self.nodes[job.index()].listed = true;
            }
        }
        let outputs = Arc::new(outputs);
        if self.search.guarded == guarded {
            self.listed.insert(question, Listed::Outputs(outputs.clone()));
        }
        Ok(outputs)
    }

    /// Binds the next key in every way. `sure` has a bit for each key that its own source gave.
    fn bind_keys(
        &mut self,
        scope: Scope,
        sure: u64,
        from: Option<NodeId>,
        outputs: &mut Names<FileId>,
    ) -> Result<()> {
        let (rules, id) = (self.rules, scope.id);
        let unbound = || (0..scope.rule.keys).filter(|key| scope.value_of(*key).is_none());
        let is_ready = |key: &usize| {
            scope.rule.wildcards[*key].values.is_some()
                && rules.of(id).uses[*key]
                    .iter()
                    .all(|used| *used >= scope.rule.keys || scope.value_of(*used).is_some())
        };
        if unbound().next().is_none() {
            return self.add_listed(scope, sure, from, outputs);
        }
        if let Some(key) = unbound().find(is_ready) {
            let mut keys = Keys::from(scope.bound);
            for value in if self.table_ready(scope, key)? { scope.values(key)? } else { Vec::new() }
            {
                bind(&mut keys, key, &value);
                self.bind_keys(rules.scope(id, &keys), sure | bit(key), from, outputs)?;
            }
            return Ok(());
        }
        let listers = rules.listers(id);
        let Some(input) = unbound()
            .filter_map(|key| listers[key].filter(|lister| lister.lists))
            .map(|l| l.input)
            .min()
        else {
            return Err(self.unlistable(id, unbound().next().unwrap_or_default()));
        };
        let listed = (0..scope.rule.keys)
            .filter(|key| listers[*key].is_some_and(|lister| lister.input == input));
        let sure = listed.fold(sure, |sure, key| sure | bit(key));
        for (keys, maker) in self.listed_keys(scope, input)? {
            self.bind_keys(rules.scope(id, &keys), sure, from.or(maker), outputs)?;
        }
        Ok(())
    }

    /// The keys that the matches of an input give, each with the job that makes the match.
    fn listed_keys(&mut self, scope: Scope, input: usize) -> Result<Vec<(Keys, Option<NodeId>)>> {
        let (declared, usage) =
            (&scope.rule.inputs[input].node, &self.rules.of(scope.id).inputs[input]);
        let gathered: Vec<usize> =
            usage.wildcards.iter().copied().filter(|w| *w >= scope.rule.keys).collect();
        let is_fixed = |wildcard: &&usize| self.rules.of(scope.id).uses[**wildcard].is_empty();
        let gathered: Vec<usize> = gathered.iter().filter(is_fixed).copied().collect();
        let mut found = Vec::new();
        scope.bindings(&gathered, |inner| {
            let excluded = self.exclusions(inner, &declared.exclude)?;
            for shape in Shape::of(inner, &declared.path, usage.glob, Open::Wildcards, "")? {
                if let Some(unset) = shape.unset {
                    return Err(unset);
                }
                let files = self.glob(&shape.pattern, declared.path.template.source.ends_with('/'));
                for file in files
                    .map_err(|problem| problem.or_at(&declared.path.place, "for this input"))?
                {
                    let (path, maker) = (self.paths.get(file), self.known_origin(file).maker());
                    if excluded.matches(path) || self.descends_from(maker, scope.id) {
                        continue;
                    }
                    if let Some(mut keys) = read_keys(&shape, inner, path)
                        .map_err(|p| p.at(&declared.path.place, "in this input"))?
                    {
                        keys.truncate(scope.rule.keys);
                        found.push((keys, maker));
                    }
                }
            }
            Ok(())
        })?;
        if usage.glob || usage.wildcards.iter().any(|wildcard| *wildcard >= scope.rule.keys) {
            found.sort_by(|a, b| a.0.cmp(&b.0));
            found.dedup_by(|a, b| a.0 == b.0);
        }
        Ok(found)
    }

    fn add_listed(
        &mut self,
        scope: Scope,
        sure: u64,
        from: Option<NodeId>,
        outputs: &mut Names<FileId>,
    ) -> Result<()> {
        let Ability::Able { listed_from: also_from } =
            self.can_make(scope, &|key| sure & bit(key) == 0)?
        else {
            return Ok(());
        };
        let products = self.products(scope)?;
        let path = products[0].1.clone();
        let odd = |key: &&Value| key.starts_with('.') || key.contains('/');
        if let Some(key) = scope
            .bound
            .iter()
            .find(odd)
            .filter(|_| !self.rules.of(scope.id).shapes[0].pattern.matches(&path))
        {
            return Err(Problem::new(format!(
                "the value `{key}` cannot stand for a wildcard in {}",
                scope.rule.name
            ))
            .at(&scope.rule.place, "in this rule")
            .advise(
                "a wildcard is one name that starts with no dot, unless its `match=` admits `/`",
            ));
        }
        let is_literal = |job: &NodeId| self.node(*job).keys.is_empty();
        if self.known_maker(&path).is_some_and(|job| is_literal(&job)) {
            return Ok(());
        }
        let candidate = Candidate {
            rule: scope.id,
            keys: scope.bound.into(),
            listed_from: from.or(also_from),
            products,
        };
        let job = self
            .choose(&path, Some((candidate, 0)))?
            .filter(|job| self.node(*job).rule() == Some(scope.id));
        for output in job.map_or(&[][..], |job| self.outputs(job)) {
            outputs.push(self.paths.get(output.file), output.file);
        }
        Ok(())
    }
}

fn bit(key: usize) -> u64 {
    1u64.checked_shl(key as u32).unwrap_or(0)
}

/// The keys in a path. Beside a `*` a wildcard takes as little as it can.
fn read_keys(shape: &Shape, scope: Scope, path: &str) -> Result<Option<Keys>> {
    let (mut best, mut rival): (Option<(usize, Keys)>, Option<Keys>) = (None, None);
    let mut budget = 0..1000;
    shape.pattern.splits(path, &mut |split| {
        let length = split.iter().map(ExactSizeIterator::len).sum();
        match (shape.bind(scope, path, split), &best) {
            (Some(keys), Some((shortest, known))) if length == *shortest && keys != *known => {
                rival = Some(keys)
            }
            (Some(keys), known)
                if known.as_ref().is_none_or(|(shortest, _)| length < *shortest) =>
            {
                (best, rival) = (Some((length, keys)), None);
            }
            _ => {}
        }
        budget.next().is_some()
    });
    let show = |keys: &Keys| {
        let pairs = scope
            .rule
            .wildcards
            .iter()
            .zip(keys)
            .map(|(wildcard, value)| format!("{}={value}", wildcard.name));
        pairs.collect::<Vec<_>>().join(", ")
    };
    match (best, rival) {
        (Some((_, one)), Some(other)) => Err(Problem::new(format!(
            "there are two ways to read {path}: with {} and with {}",
            show(&one),
            show(&other)
        ))
        .advise("limit a wildcard with `wildcard \"NAME\" match=\"[^_]+\"`")),
        (best, _) => Ok(best.map(|(_, keys)| keys)),
    }
}
