//! Adds jobs to the graph, and refuses the outputs that none may have.

use std::sync::Arc;

use smallvec::SmallVec;

use super::choice::Candidate;
use super::node::{NodeId, Origin, Output, Role, Span};
use super::scope::{Keys, Scope, Value};
use super::{Graph, MOST_JOBS, prefix_of, too_many};
use crate::datafile::rule::Text;
use crate::files::layout;
use crate::files::names::Names;
use crate::text::path;
use crate::text::problem::{Problem, Result};
use crate::text::template::Part;

/// A job's output paths, each with its index in the rule.
pub(super) type Products = SmallVec<[(usize, Value); 1]>;

/// An empty `{dir}` in `{dir}/a.csv` would put the output at the top of the file system.
fn refuse_empty_folder(scope: Scope, output: &Text) -> Result<()> {
    match output.template.parts.first() {
        Some(Part::Hole(hole)) if scope.items(hole)?.iter().any(String::is_empty) => Err(
            Problem::new(format!("{{{}}} is empty, so this output would start at `/`", hole.name))
                .at(&output.place, "here")
                .advise("for the project's own folder, give it the value `.`"),
        ),
        _ => Ok(()),
    }
}

impl Graph<'_> {
    pub(super) fn products(&self, scope: Scope) -> Result<Products> {
        let mut products = SmallVec::new();
        for (index, text) in scope.products().enumerate() {
            if scope
                .rule
                .outputs
                .get(index)
                .map_or(Ok(true), |output| scope.holds(&output.conditions))?
            {
                let prefix = prefix_of(scope.rule);
                let paths = scope.paths(text)?;
                if paths.iter().any(|path| path.starts_with('/')) {
                    refuse_empty_folder(scope, text)?;
                }
                products.extend(paths.into_iter().map(|path| {
                    (index, if prefix.is_empty() { path } else { Value::from(prefix) + &path })
                }));
            }
        }
        match products.first() {
            Some((0, _)) => Ok(products),
            _ => {
                Err(Problem::new("the name of this job is empty")
                    .at(&scope.rule.place, "in this rule"))
            }
        }
    }

    pub(super) fn add_literal_jobs(&mut self) -> Result<()> {
        let mut literals = Names::default();
        for rule in self.rules.ids().filter(|id| self.rules.of(*id).shapes.is_empty()) {
            let products = self.products(self.rules.scope(rule, &[]))?;
            let job =
                self.add_job(Candidate { rule, keys: Keys::new(), listed_from: None, products })?;
            for output in self.outputs(job) {
                literals.push(self.paths.get(output.file), output.file);
            }
        }
        self.literals = Arc::new(literals);
        Ok(())
    }

    pub(super) fn add_job(&mut self, candidate: Candidate) -> Result<NodeId> {
        let scope = self.rules.scope(candidate.rule, &candidate.keys);
        if self.nodes.len() >= MOST_JOBS {
            return Err(too_many("this rule").at(&scope.rule.place, "here"));
        }
        let job = NodeId(self.nodes.len() as u32);
        let mut outputs = SmallVec::<[Output; 2]>::new();
        for &(index, ref path) in &candidate.products {
            let file = self.intern(path);
            if let Origin::Made(other) = self.known_origin(file) {
                let Some(rule) = self.node(other).rule() else { continue };
                let (one, two) =
                    ((rule, &self.node(other).keys), (candidate.rule, &candidate.keys));
                return if one == two { Ok(other) } else { Err(self.tie(path, one, two)) };
            }
            let declared = scope.rule.outputs.get(index).map(|output| &output.node);
            let (folder, temp) =
                declared.map_or((false, false), |output| (output.folder, output.temp));
            if let Some(output) = declared.filter(|_| self.is_precious(path)) {
                let message =
                    format!("the output {path} would replace the Datafile, `.git` or `.datamake`");
                return Err(Problem::new(message).at(&output.path.place, "this output"));
            }
            let searches = &self.rules.file.searches;
            if let Some(output) =
                declared.filter(|_| searches.iter().any(|s| s.would_include(path)))
            {
                let message = format!("an `include` would read the output {path} as rules");
                return Err(Problem::new(message).at(&output.path.place, "this output"));
            }
            if let Some(output) = declared.filter(|_| path::is_url(path))
                && (folder || temp || output.update || path::is_web(path))
            {
                return Err(Problem::new(format!(
                    "{} cannot be such an output",
                    path::public(path)
                ))
                .at(&output.path.place, "this output")
                .advise("a remote output is one object in a bucket, with no `temp` or `update`"));
            }
            if outputs.iter().all(|output| output.file != file) {
                outputs.push(Output { file, index: index as u16, folder, temp });
            }
        }
        for output in &outputs {
            self.origins[output.file.index()] = Origin::Made(job);
        }
        self.add_node(Role::Job(candidate.rule), candidate.keys);
        let node = &mut self.nodes[job.index()];
        node.outputs = Span::append(&mut self.outputs, outputs);
        node.listed_from = candidate.listed_from;
        Ok(job)
    }

    fn is_precious(&self, output: &str) -> bool {
        let holds = |file: &String| file == output || path::is_below(file, output);
        let holds_project = !path::is_inside(output)
            && path::is_below(&self.rules.root, &self.rules.absolute(output));
        holds_project || layout::is_reserved(output) || self.rules.file.files.iter().any(holds)
    }

    /// Refuses an output that lies in another job's folder output.
    pub(super) fn check_owner(&mut self, job: NodeId) -> Result<()> {
        if !self.rules.has_folders {
            return Ok(());
        }
        for index in 0..self.outputs(job).len() {
            let path = Value::from(self.paths.get(self.outputs(job)[index].file));
            if let Some(owner) = self.owner(&path)? {
                return Err(Problem::new(format!(
                    "the output {path} lies in a folder that is itself an output"
                ))
                .at(&self.scope(job).rule.place, "makes the file")
                .at(&self.scope(owner).rule.place, "owns the folder")
                .advise("a folder output is replaced whole, so put the file somewhere else"));
            }
        }
        Ok(())
    }
}
