//! Each rule's own logs, scratch files and databases, which are no inputs although it names them.

use foldhash::{HashMap, HashSet};

use super::planner::Planner;
use crate::datafile::rule::Rule;
use crate::files::digest::Digest;
use crate::graph::node::NodeId;
use crate::graph::{TASK, prefix_of};
use crate::text::problem::Result;

pub(crate) struct OwnFiles {
    by_rule: HashMap<String, HashSet<String>>,
    /// Those of any target's recipe, past ones too. A task takes a file for its own too readily.
    pub of_targets: HashSet<String>,
}

/// The name under which a rule's own files are stored. Another recipe may only read them, so it
/// has to show again which are its own.
pub(crate) fn owner(rule: &Rule) -> String {
    let parts: Vec<_> = rule.run.iter().map(|part| part.node.template.source.as_str()).collect();
    let recipe = Digest::of(parts.join("\0").as_bytes()).hex();
    format!("{}{} {}", prefix_of(rule), rule.name, &recipe[..16])
}

impl OwnFiles {
    /// `stored` has the files by [`owner`].
    pub fn new(mut stored: HashMap<String, HashSet<String>>, rules: &[Rule]) -> Self {
        let targets = stored.iter().filter(|(owner, _)| !owner.starts_with(TASK));
        let of_targets = targets.flat_map(|(_, files)| files).cloned().collect();
        let owners = if stored.is_empty() { &[] } else { rules }.iter();
        let by_rule =
            owners.filter_map(|rule| Some((rule.name.clone(), stored.remove(&owner(rule))?)));
        Self { by_rule: by_rule.collect(), of_targets }
    }

    pub fn any_of(&self, rule: &Rule) -> bool {
        self.by_rule.contains_key(&rule.name)
    }
}

impl Planner<'_> {
    pub(crate) fn is_own(&self, rule: &Rule, file: &str) -> bool {
        self.own.by_rule.get(&rule.name).is_some_and(|own| own.contains(file))
            && self.may_be_own(file)
    }

    /// What a target makes is an input to all that name it, unless it is state that they update.
    pub(crate) fn may_be_own(&self, file: &str) -> bool {
        self.graph.known_maker(file).is_none_or(|maker| {
            self.graph.scope(maker).rule.outputs.iter().any(|output| output.node.update)
        })
    }

    /// Those of its rule's own files that a job names.
    pub(crate) fn own_files(&self, job: NodeId) -> Result<Vec<String>> {
        let scope = self.graph.scope(job);
        if !self.own.any_of(scope.rule) {
            return Ok(Vec::new());
        }
        let mut own = self.implied(job, scope.variant()?.as_ref())?.own.clone();
        own.sort_unstable();
        Ok(own)
    }

    /// Notes that these files are no inputs of a job's rule.
    pub(crate) fn learn_own<'f>(
        &mut self,
        job: NodeId,
        files: impl IntoIterator<Item = &'f String>,
    ) -> Result<()> {
        let rule = self.graph.scope(job).rule;
        for file in files {
            self.project.state.add_own(&owner(rule), file)?;
            self.own.of_targets.extend(rule.task.is_none().then(|| file.clone()));
            self.own.by_rule.entry(rule.name.clone()).or_default().insert(file.clone());
            self.implications.outdate();
        }
        Ok(())
    }

    /// Notes that a file is an input of a job's rule after all.
    pub(crate) fn disown(&mut self, job: NodeId, file: &str) -> Result<()> {
        let rule = self.graph.scope(job).rule;
        if let Some(own) = self.own.by_rule.get_mut(&rule.name) {
            own.remove(file);
        }
        self.implications.outdate();
        // Other jobs of the rule may have been found fresh without it.
        self.project.rules.disk.rule_out_seal();
        self.project.state.drop_own(&owner(rule), file)
    }
}
