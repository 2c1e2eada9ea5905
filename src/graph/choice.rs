//! Chooses the rule for a path: which can make it, and which of them wins.

use std::iter;

use smallvec::SmallVec;

use super::jobs::Products;
use super::node::NodeId;
use super::rules::RuleId;
use super::scope::{Keys, Scope};
use super::{Graph, shown};
use crate::files::listing;
use crate::text::problem::{Problem, Result};

/// A job that could make a path.
pub(super) struct Candidate {
    pub rule: RuleId,
    pub keys: Keys,
    pub listed_from: Option<NodeId>,
    pub products: Products,
}

#[derive(PartialEq)]
pub(super) enum Ability {
    Unable,
    Able {
        /// The job whose output gives the undeclared wildcards their values.
        listed_from: Option<NodeId>,
    },
}

impl Graph<'_> {
    /// The job of the pattern that wins a path. `known` is one that is known to be able to make it.
    pub(super) fn choose(
        &mut self,
        path: &str,
        known: Option<(Candidate, usize)>,
    ) -> Result<Option<NodeId>> {
        let (rules, gates) = (self.rules, self.search.gates.len());
        let skip = known.as_ref().map(|(candidate, _)| candidate.rule);
        let mut able: SmallVec<[(Candidate, usize); 1]> = known.into_iter().collect();
        for &id in rules.patterned.iter().filter(|id| Some(**id) != skip) {
            for (index, shape) in rules.of(id).shapes.iter().enumerate() {
                if !path.starts_with(shape.pattern.prefix()) {
                    continue;
                }
                let mut fits = SmallVec::<[Keys; 1]>::new();
                let mut splits = SmallVec::<[_; 1]>::new();
                shape.pattern.splits(path, &mut |split| {
                    splits.push(split.clone());
                    splits.len() < 1000
                });
                if splits.is_empty() || !self.fixed_tables_ready(id)? {
                    continue;
                }
                fits.extend(
                    splits.iter().filter_map(|split| shape.bind(rules.scope(id, &[]), path, split)),
                );
                for keys in fits {
                    if let Some(unset) = &shape.unset {
                        // It cannot be asked, so a file that is there stays a source.
                        listing::kind(&rules.disk, path)?.ok_or_else(|| unset.clone())?;
                        continue;
                    }
                    let scope = rules.scope(id, &keys);
                    let seen = able.iter().any(|(other, _)| other.rule == id && other.keys == keys);
                    if !seen
                        && let Ability::Able { listed_from } = self.can_make(scope, &|_| true)?
                        && let products = self.products(scope)?
                        && products.iter().any(|(at, made)| *at == index && made == path)
                    {
                        able.push((Candidate { rule: id, keys, listed_from, products }, index));
                    }
                }
            }
        }
        let weight = |(candidate, index): &(Candidate, usize)| {
            rules.of(candidate.rule).shapes[*index]
                .pattern
                .texts()
                .map(|text| text.chars().count())
                .sum::<usize>()
        };
        if able.len() > 1 {
            able.sort_by_key(weight);
        }
        match (able.pop(), able.last()) {
            _ if self.search.gates.len() > gates => Ok(None),
            (Some(best), Some(next)) if weight(&best) == weight(next) => {
                Err(self.tie(path, (next.0.rule, &next.0.keys), (best.0.rule, &best.0.keys)))
            }
            (best, _) => best.map(|(best, _)| self.add_job(best)).transpose(),
        }
    }

    /// Whether a rule can make the job with these keys. Only those that `doubted` picks are checked.
    pub(super) fn can_make(
        &mut self,
        scope: Scope,
        doubted: &dyn Fn(usize) -> bool,
    ) -> Result<Ability> {
        let keys = || (0..scope.rule.keys).filter(|key| doubted(*key));
        for key in keys().filter(|key| scope.rule.wildcards[*key].values.is_some()) {
            if !self.table_ready(scope, key)? || !scope.declares(key)? {
                return Ok(Ability::Unable);
            }
        }
        let mut listed_from = None;
        let mut inputs: SmallVec<[usize; 2]> =
            keys().filter_map(|key| Some(self.rules.listers(scope.id)[key]?.input)).collect();
        inputs.dedup();
        for input in inputs.into_iter().filter(|input| !scope.rule.inputs[*input].node.optional) {
            // Twice is enough to tell that a file is the rule's own output.
            if self.search.making.iter().filter(|id| **id == scope.id).count() >= 2 {
                self.search.guarded += 1;
                return Ok(Ability::Unable);
            }
            self.search.making.push(scope.id);
            let supply = self.supply(scope, input);
            self.search.making.pop();
            let makers = supply?.into_iter().map(|file| self.known_origin(file).maker());
            match makers.into_iter().find(|maker| !self.descends_from(*maker, scope.id)) {
                Some(maker) => listed_from = listed_from.or(maker),
                None => return Ok(Ability::Unable),
            }
        }
        Ok(Ability::Able { listed_from })
    }

    /// Whether a rule is among those from which a job was listed, that job's own included.
    pub(super) fn descends_from(&self, job: Option<NodeId>, rule: RuleId) -> bool {
        iter::successors(job, |job| self.node(*job).listed_from)
            .any(|job| self.node(job).rule() == Some(rule))
    }

    pub(super) fn tie(&self, path: &str, one: (RuleId, &Keys), other: (RuleId, &Keys)) -> Problem {
        let label = |(rule, keys): (RuleId, &Keys)| {
            let names = self.rules.rule(rule).wildcards.iter().map(|wildcard| &wildcard.name);
            let values: Vec<_> =
                names.zip(keys).map(|(name, value)| format!("{name}={value}")).collect();
            if values.is_empty() {
                "this rule".to_owned()
            } else {
                format!("with {}", values.join(", "))
            }
        };
        Problem::new(format!(
            "there are two ways to make {}: {} and {}",
            shown(path),
            label(one),
            label(other)
        ))
        .at(&self.rules.rule(one.0).place, label(one))
        .at(&self.rules.rule(other.0).place, label(other))
        .advise(
            "make one path more specific, or limit a wildcard with `wildcard \"NAME\" match=\"…\"`",
        )
    }
}
