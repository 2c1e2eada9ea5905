//! Finds what a recipe may have read although its job was not judged by it: a file that has joined
//! one of its globs since the plan was made, or a params file that has been edited since.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::implied::Implied;
use super::planner::Planner;
use crate::datafile::rule::Name;
use crate::files::disk::Role;
use crate::files::pool::lock;
use crate::files::stamp::{Stamp, Status};
use crate::graph::io::Io;
use crate::graph::leftover::History;
use crate::graph::node::NodeId;
use crate::graph::shell_glob::{may_fill, patterns, read_globs};
use crate::graph::variant::Globs;
use crate::text::path;
use crate::text::pattern::Pattern;
use crate::text::problem::Result;

/// The costly searches for new files: each glob, until when its answer will do, and that answer.
#[derive(Default)]
pub(crate) struct Searches(Mutex<Vec<(String, Instant, Vec<String>)>>);

/// A search that takes longer is not repeated before so many times as long has passed.
const QUICK_SEARCH: Duration = Duration::from_micros(500);
const REST: u32 = 20;

impl Planner<'_> {
    /// For a job whose recipe has just ended. With each file, whether the recipe may have made it.
    pub(crate) fn unforeseen(
        &self,
        job: NodeId,
        implied: &Implied,
    ) -> Result<BTreeMap<String, bool>> {
        let (project, scope, mut found) = (self.project, self.graph.scope(job), BTreeMap::new());
        for (file, loaded) in &project.params_files {
            let now = || Some(project.rules.disk.look(file, Role::Input).ok()??.digest);
            found.extend(
                (implied.params_files.contains(file) && now() != *loaded)
                    .then(|| (file.clone(), false)),
            );
        }
        let (variant, mut globs) = (scope.variant()?, Vec::new());
        // A recipe that is not handed an input's files has to look for them.
        for input in scope.all(&scope.rule.inputs)? {
            let is_it = |name: &Name| matches!(name, Name::Input(label) if *label == input.name);
            if !input.common && !scope.rule.names.iter().any(is_it) {
                let (patterns, excluded) = scope.open_input(input);
                globs.push((patterns, excluded, false));
            }
        }
        if globs.is_empty() && !variant.has_glob && variant.is_uniform() {
            return Ok(found);
        }
        let open = scope.with(&Io::new(&self.graph, job)).open_words(&variant)?;
        let words = [&variant.fixed_words, &open];
        let spelled = |glob| (patterns(glob), Globs::default(), may_fill(words, glob));
        globs.extend(read_globs(words).map(spelled));
        let ignored = scope.ignored(&variant)?;
        for (patterns, excluded, may_fill) in &globs {
            for file in patterns.iter().flat_map(|pattern| self.new_matches(pattern)) {
                let is_known = excluded.matches(&file)
                    || ignored.matches(&file)
                    || self.is_own(scope.rule, &file)
                    || variant.fixed_words.written.contains(&file)
                    || open.written.contains(&file)
                    || implied.has_seen(&file)
                    || project.state.placed(&file)?.is_some();
                if !is_known {
                    *found.entry(file).or_insert(true) &= may_fill;
                }
            }
        }
        Ok(found)
    }

    /// The files behind a glob that the graph does not know, and that may have come since the plan.
    fn new_matches(&self, glob: &Pattern) -> Vec<String> {
        let is_new = |file: &str| matches!(Status::of(file, false), Ok(Some(status)) if status.stamp.ctime > self.project.opened);
        let base = path::split(glob.prefix()).0;
        let is_flat = !glob.is_deep() && glob.segments().len() <= glob.prefix().split('/').count();
        if !path::is_inside(glob.prefix()) || is_flat && !is_new(&format!("{base}/.")) {
            return Vec::new();
        }
        let (began, mut searches) = (Instant::now(), lock(&self.searches.0));
        let key = format!("{glob:?}");
        searches.retain(|(_, until, _)| *until > began);
        if let Some((.., found)) = searches.iter().find(|(known, ..)| *known == key) {
            return found.clone();
        }
        let (graph, mut found) = (&self.graph, self.matching(glob));
        found.retain(|file| {
            let way = || path::ancestors(file).chain([file.as_str()]);
            !graph.paths.find(file).is_some_and(|file| self.is_read_source(file))
                && way().all(|file| graph.known_maker(file).is_none())
                // A folder that is moved in brings files with old stamps.
                && way().any(|file| path::is_below(file, base) && is_new(file))
                && Stamp::of(file).is_some_and(|stamp| stamp.kind().is_file())
        });
        if began.elapsed() > QUICK_SEARCH {
            searches.push((key, Instant::now() + began.elapsed() * REST, found.clone()));
        }
        found
    }

    /// Whether a job's recipe names a file itself, and not only through a script.
    pub(crate) fn recipe_names(&self, job: NodeId, file: &String) -> Result<bool> {
        let (scope, io) = (self.graph.scope(job), Io::new(&self.graph, job));
        let variant = scope.variant()?;
        Ok(variant.fixed_words.read.contains(file)
            || scope.with(&io).open_words(&variant)?.read.contains(file))
    }
}
