//! Says why goals or sheets stand for no job at all, which is a slip more often than it is meant.

use super::event::Event;
use super::planner::Planner;
use crate::graph::goal::Goal;
use crate::graph::rules::RuleId;
use crate::text::path;

/// Said of an output that no job of this build makes, and that is no leftover.
pub const OF_ANOTHER_BUILD: &str = "was made for another session time or with other parameters; \
    give them with `--session` or `--param`";
const MOST_NOTICES: usize = 5;

impl Planner<'_> {
    pub(crate) fn jobless_notices(&self) -> Vec<Event> {
        let texts = self.project.rules.emptied_sheets().into_iter().chain(self.why_no_job());
        texts.take(MOST_NOTICES).map(|text| Event::Notice { text }).collect()
    }

    /// Nothing, if the build has any job.
    fn why_no_job(&self) -> Vec<String> {
        if self.admitted.iter().any(|node| self.graph.is_job(*node)) {
            return Vec::new();
        }
        let rules = &self.project.rules;
        let typed = self.graph.goals().iter().filter_map(|(goal, _)| match goal {
            Goal::Typed { text, .. } => Some(self.why_unmade(text)),
            _ => None,
        });
        let is_bare = self.request.goals.is_empty() && rules.file.defaults.is_empty();
        let targets = rules.ids().filter(|id| is_bare && rules.rule(*id).task.is_none());
        let mut texts: Vec<_> = typed.chain(targets.map(|id| self.why_jobless(id))).collect();
        if is_bare && texts.is_empty() {
            texts.push(match rules.ids().next() {
                Some(id) => format!(
                    "a task runs only when it is named, as in `datamake {}`, or listed in `default`",
                    rules.rule(id).name
                ),
                None => "the Datafile has no target or task".into(),
            });
        }
        texts
    }

    fn why_unmade(&self, goal: &str) -> String {
        let file = self.request.typed_path(goal);
        match self.project.state.placed_at(&path::normalize(&file)) {
            Ok(Some(_)) => format!("`{goal}` {OF_ANOTHER_BUILD}"),
            _ => format!("`{goal}` is there, and no target makes it"),
        }
    }

    fn why_jobless(&self, id: RuleId) -> String {
        let rules = &self.project.rules;
        let rule = rules.rule(id);
        let cause = match (rules.unlistable(id), rules.listing_input(id)) {
            (Some(key), _) => format!(
                "nothing says which values {{{}}} takes, so name the file to make",
                rule.wildcards[key].name
            ),
            (None, Some(input)) => format!("no file fits {}", input.template.source),
            (None, None) => "a wildcard has no values".into(),
        };
        format!("{} has no jobs: {cause}", rule.name)
    }
}
