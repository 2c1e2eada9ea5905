//! What differs between the facts of a job's last result and its facts now.

use foldhash::HashMap;

use super::reason::Reason;
use crate::files::digest::Digest;
use crate::graph::{self, TASK};
use crate::state::record::Fact;

/// The reasons, most telling first. Long lists must be spelled out as far as they differ.
pub fn of_facts(old: &[Fact], new: &[Fact]) -> Vec<Reason> {
    let recipe = |facts: &[Fact]| {
        facts
            .iter()
            .find_map(|fact| if let Fact::Recipe(digest) = fact { Some(*digest) } else { None })
    };
    let edited = recipe(old) != recipe(new);
    let mut reasons: Vec<Reason> = edited.then_some(Reason::RecipeChanged).into_iter().collect();
    for (name, old, new) in changes(&values(old), &values(new)) {
        match name.strip_prefix('$') {
            Some(name) => reasons.push(Reason::Variable { name: name.into() }),
            // A placeholder that came or went is part of the recipe's edit.
            None if edited && (old.is_none() || new.is_none()) => {}
            None => reasons.push(Reason::Value {
                name: name.into(),
                old: old.map(Into::into),
                new: new.map(Into::into),
            }),
        }
    }
    reasons.extend(of_files(&inputs(old), &inputs(new)));
    let outputs = |facts: &[Fact]| {
        facts.iter().filter(|fact| matches!(fact, Fact::Output(_))).cloned().collect::<Vec<_>>()
    };
    if outputs(old) != outputs(new) {
        reasons.push(Reason::OutputsDiffer);
    }
    reasons
}

/// The same for inputs, needed tasks, and variables with a `$` in front.
pub fn of_files(old: &[(&str, Digest)], new: &[(&str, Digest)]) -> Vec<Reason> {
    let reason = |(name, old, new): (&str, Option<Digest>, Option<Digest>)| {
        let path = graph::shown(name).to_owned();
        match (name.strip_prefix('$'), old, new) {
            (Some(name), ..) => Reason::Variable { name: name.into() },
            (_, None, _) => Reason::InputAdded { path },
            (_, _, None) => Reason::InputRemoved { path },
            (_, Some(Digest::NONE), _) => Reason::InputUnsteady { path },
            _ if name.starts_with(TASK) => Reason::TaskRan { task: path },
            _ => Reason::InputChanged { path },
        }
    };
    changes(old, new).into_iter().map(reason).collect()
}

fn values(facts: &[Fact]) -> Vec<(&str, &str)> {
    facts
        .iter()
        .filter_map(|fact| {
            if let Fact::Value(name, value) = fact { Some((&**name, &**value)) } else { None }
        })
        .collect()
}

fn inputs(facts: &[Fact]) -> Vec<(&str, Digest)> {
    facts
        .iter()
        .filter_map(|fact| {
            if let Fact::Input(path, digest) = fact { Some((&**path, *digest)) } else { None }
        })
        .collect()
}

/// Each name whose value differs, with the old one and the new.
fn changes<'a, T: Copy + PartialEq>(
    old: &[(&'a str, T)],
    new: &[(&'a str, T)],
) -> Vec<(&'a str, Option<T>, Option<T>)> {
    let mut before: HashMap<_, _> = old.iter().copied().collect();
    let mut after: HashMap<_, _> = new.iter().copied().collect();
    let pairs =
        new.iter().chain(old).map(|(name, _)| (*name, before.remove(name), after.remove(name)));
    pairs.filter(|(_, old, new)| old != new).collect()
}
