//! Finds what a recipe may have read although its job was not judged by it: a file that has joined
//! one of its globs since the plan was made, or a params file that has been edited since.

use super::implied::Implied;
use super::planner::Planner;
use crate::datafile::rule::Name;
use crate::files::stamp::Stamp;
use crate::graph::io::Io;
use crate::graph::leftover::History;
use crate::graph::node::NodeId;
use crate::graph::shell_glob::{patterns, read_globs};
use crate::text::path;
use crate::text::pattern::Pattern;
use crate::text::problem::Result;

impl Planner<'_> {
    /// For a job whose recipe has just ended.
    pub(crate) fn unforeseen(&self, job: NodeId, implied: &Implied) -> Result<Vec<String>> {
        let (project, graph, scope) = (self.project, &self.graph, self.graph.scope(job));
        let edited = project.params_files.iter().filter(|(file, loaded)| {
            implied.params_files.contains(file) && Stamp::of(file) != *loaded
        });
        let mut found: Vec<_> = edited.map(|(file, _)| file.clone()).collect();

        let variant = scope.variant()?;
        let mut globs = Vec::new();
        // A recipe that is not handed an input's files has to look for them.
        for input in scope.all(&scope.rule.inputs)? {
            let is_it = |name: &Name| matches!(name, Name::Input(label) if *label == input.name);
            if !input.common && !scope.rule.names.iter().any(is_it) {
                globs.extend(scope.open_input(input));
            }
        }
        if globs.is_empty() && !variant.has_glob && variant.is_uniform() {
            return Ok(found);
        }
        let open = scope.with(&Io::new(graph, job)).open_words(&variant)?;
        globs.extend(read_globs([&variant.fixed_words, &open]).into_iter().flat_map(patterns));
        let is_new = |file: &str| Stamp::of(file).filter(|stamp| stamp.ctime > project.opened);
        let may_have_grown = |glob: &&Pattern| {
            let folder = path::split(glob.prefix()).0;
            let is_flat =
                !glob.is_deep() && glob.segments().len() <= glob.prefix().split('/').count();
            path::is_inside(glob.prefix()) && (!is_flat || is_new(folder).is_some())
        };
        let ignored = scope.ignored(&variant)?;
        for file in globs.iter().filter(may_have_grown).flat_map(|glob| self.matching(glob)) {
            let is_known = || {
                path::ancestors(&file).chain([&*file]).any(|file| graph.known_maker(file).is_some())
                    || ignored.matches(&file)
                    || self.implications.is_own(&scope.rule.name, &file)
                    || variant.fixed_words.written.contains(&file)
                    || open.written.contains(&file)
                    || implied.digests.iter().any(|(known, _)| *known == file)
                    || graph.paths.find(&file).is_some_and(|file| self.is_read_source(file))
            };
            if !is_known()
                && is_new(&file).is_some_and(|stamp| stamp.kind().is_file())
                && project.state.placed(&file)?.is_none()
            {
                found.push(file);
            }
        }
        Ok(found)
    }
}
