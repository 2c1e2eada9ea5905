//! Goes through a project's files for code and data that no job depends on, and for sources that
//! look like outputs. It works from the rules, so it also holds for jobs behind a late list.

use std::collections::BTreeSet;
use std::io::Read;

use foldhash::HashSet;
use walkdir::{DirEntry, WalkDir};

use super::lint;
use crate::datafile::DATAFILE;
use crate::datafile::rule::Text;
use crate::graph::Graph;
use crate::graph::leftover::History;
use crate::graph::node::Origin;
use crate::graph::rules::{RuleId, Rules, has_builtin};
use crate::graph::variant::Globs;
use crate::survey::implied::LARGEST_SCRIPT;
use crate::survey::project::Project;
use crate::text::pattern::Pattern;
use crate::text::problem::{Problem, Result};
use crate::text::words::some_of;
use crate::text::{mentions, path};

/// A folder that holds one of these is an environment, a cache or another project.
const FOREIGN: [&str; 4] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", DATAFILE];
const NOT_PIPELINE: [&str; 7] =
    ["node_modules", "renv", "__pycache__", "test", "tests", "setup.py", "conftest.py"];
const MOST_NAMED: usize = 10;

pub(super) fn check(project: &Project, graph: &mut Graph) -> Result<Vec<Problem>> {
    let (rules, mut sources) = (&project.rules, Vec::new());
    let entries =
        WalkDir::new(".").min_depth(1).sort_by_file_name().into_iter().filter_entry(is_ours);
    for entry in entries.flatten().filter(|entry| !entry.file_type().is_dir()) {
        if let Some(file) = entry.path().to_str().and_then(|file| file.strip_prefix("./"))
            && project.state.placed(file)?.is_none()
        {
            let id = graph.intern(file);
            if matches!(graph.origin(id), Ok(Origin::Source)) {
                sources.push(file.to_owned());
            }
        }
    }
    let mut problems = lookalikes(rules, &sources);
    problems.extend(orphans(rules, &sources));
    Ok(problems)
}

fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_foreign = || FOREIGN.iter().any(|mark| entry.path().join(mark).exists());
    !(name.starts_with('.')
        || name.starts_with("test_") && name.ends_with(".py")
        || NOT_PIPELINE.contains(&&*name)
        || entry.file_type().is_dir() && is_foreign())
}

/// A glob takes such a file in among the rule's outputs.
fn lookalikes(rules: &Rules, sources: &[String]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for id in rules.ids().filter(|id| rules.rule(*id).keys > 0) {
        let inputs =
            rules.rule(id).inputs.iter().flat_map(|input| rules.patterns(id, &input.node.path, ""));
        // The inputs of `{name}.csv` from `{name}.raw.csv` fit it by design.
        let inputs: Vec<_> = inputs.collect();
        for output in rules.rule(id).outputs.iter().map(|output| &output.node.path) {
            let patterns = rules.patterns(id, output, "");
            let fits = |file: &&str| matches_any(&patterns, file) && !matches_any(&inputs, file);
            let files: Vec<_> = sources.iter().map(String::as_str).filter(fits).collect();
            if !files.is_empty() {
                let message = format!(
                    "a source fits this target, which cannot make it: {}",
                    some_of(files.iter(), MOST_NAMED)
                );
                problems.push(Problem::new(message).at(&output.place, "this pattern").advise(
                    "a glob would take it for an output: move it, or supply the input that it is made from",
                ));
            }
        }
    }
    problems
}

fn matches_any(patterns: &[Pattern], file: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(file))
}

/// What the rules may name.
#[derive(Default)]
struct Reach {
    paths: HashSet<String>,
    patterns: Vec<Pattern>,
}

impl Reach {
    fn add(&mut self, rules: &Rules, id: RuleId, text: &Text) {
        let is_path = !has_builtin(rules.rule(id), &text.template);
        for pattern in is_path.then(|| rules.patterns(id, text, "")).into_iter().flatten() {
            match pattern.as_text() {
                Some(text) => {
                    let value = text.split_once('=').map_or(text, |(_, value)| value);
                    self.paths.extend([text, value].map(|text| path::normalize(text).into_owned()));
                }
                // A wildcard on its own is a value, or else it would name every file.
                None if text.template.lone_hole().is_some() => {}
                None => self.patterns.push(pattern),
            }
        }
    }

    fn of(rules: &Rules) -> Self {
        let mut reach = Self::default();
        for id in rules.ids().chain([rules.top()]) {
            let rule = rules.rule(id);
            let mut scripts = lint::scripts(rule);
            if id == rules.top() {
                let scheduled = rules.file.schedules.iter().flat_map(|schedule| &schedule.hooks);
                let hooks = rules.file.hooks.iter().chain(scheduled);
                scripts.extend(hooks.flat_map(|hook| lint::compiled(&hook.run)));
            }
            for (script, first) in scripts.into_iter().flatten() {
                for word in script.words() {
                    let text = Text { template: word.template.clone(), place: first.place.clone() };
                    reach.add(rules, id, &text);
                }
            }
            let texts = (rule.inputs.iter().map(|input| &input.node.path))
                .chain(rule.env.iter().filter_map(|env| env.node.1.as_ref()))
                .chain(rule.wrap.iter().flat_map(|wrap| &wrap.node))
                .chain(rule.ignore.iter().map(|ignore| &ignore.node));
            for text in texts {
                reach.add(rules, id, text);
            }
        }
        reach
    }

    /// Whether they name a file, or a folder that holds it.
    fn covers(&self, file: &str) -> bool {
        let mut names = [file].into_iter().chain(path::ancestors(file));
        names.any(|name| self.paths.contains(name) || matches_any(&self.patterns, name))
    }
}

/// The start of a file, which for a script of the size that builds read is all of it.
fn head(file: &str, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if std::fs::metadata(file).is_ok_and(|status| status.is_file()) {
        let _ = std::fs::File::open(file).and_then(|file| file.take(most).read_to_end(&mut bytes));
    }
    bytes
}

fn orphans(rules: &Rules, sources: &[String]) -> Option<Problem> {
    let is_script = |file: &&str| {
        mentions::is_script(file, b"")
            || !path::split(file).1.contains('.') && mentions::is_script(file, &head(file, 2))
    };
    let reach = Reach::of(rules);
    let scripts = sources.iter().map(String::as_str).filter(is_script);
    let (mut open, rest): (Vec<_>, Vec<_>) = scripts.partition(|file| reach.covers(file));
    let mut rest = BTreeSet::from_iter(rest);
    while let Some(script) = open.pop() {
        let text = head(script, LARGEST_SCRIPT);
        for file in mentions::mentions(script, &String::from_utf8_lossy(&text)).paths {
            open.extend(rest.take(file.as_str()));
        }
    }
    let ignored: Vec<_> = rules.ids().filter_map(|id| ignored(rules, id)).collect();
    let files: Vec<_> =
        rest.into_iter().filter(|file| !ignored.iter().any(|globs| globs.matches(file))).collect();
    (!files.is_empty()).then(|| {
        Problem::new(format!("no job depends on this code, so editing it rebuilds nothing: {}", some_of(files.iter(), MOST_NAMED)))
            .advise("declare it with `input` where it is used; `common { ignore \"GLOB\"; }` says that it is not")
    })
}

/// A rule's `ignore` globs, unless they differ from job to job.
fn ignored(rules: &Rules, id: RuleId) -> Option<Globs> {
    let scope = rules.scope(id, &[]);
    let variant = Some(scope).filter(|scope| !scope.rule.ignore.is_empty())?.variant().ok()?;
    Some(scope.ignored(&variant).ok()?.into_owned())
}
