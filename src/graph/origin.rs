//! Where a path comes from: which target can make it, and which of them wins.

use std::sync::Arc;

use smallvec::SmallVec;

use super::node::{NodeId, Origin, Output, Role, Span};
use super::rules::RuleId;
use super::scope::{Keys, Scope, Value};
use super::{Graph, MOST_JOBS, TASK, shown, too_many};
use crate::datafile::rule::Text;
use crate::files::layout;
use crate::files::listing::{self, Kind};
use crate::files::names::Names;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::problem::{Problem, Result};
use crate::text::template::Part;

/// A job that could make a path.
pub(super) struct Candidate {
    pub rule: RuleId,
    pub keys: Keys,
    pub listed_from: Option<NodeId>,
    pub products: Products,
}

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
    /// Where a file comes from. `Unknown` means that the answer waits for a gate.
    pub fn origin(&mut self, file: FileId) -> Result<Origin> {
        self.origin_of_listed(file, None)
    }

    /// The same, for a file that a listing may have shown already.
    pub(super) fn origin_of_listed(&mut self, file: FileId, kind: Option<Kind>) -> Result<Origin> {
        if self.known_origin(file) != Origin::Unknown {
            return Ok(self.known_origin(file));
        }
        let (gates, guarded) = (self.search.gates.len(), self.search.guarded);
        let path = Value::from(self.paths.get(file));
        let origin = match (self.choose(&path, None)?, self.owner(&path)?) {
            _ if self.search.gates.len() > gates => return Ok(Origin::Unknown),
            (Some(job), _) => return Ok(Origin::Made(job)),
            (None, Some(owner)) => Origin::Inside(owner),
            (None, None) if path.starts_with(TASK) => Origin::Missing,
            (None, None) => match kind
                .map_or_else(|| listing::kind(&self.rules.disk, &path), |kind| Ok(Some(kind)))?
            {
                None => Origin::Missing,
                Some(kind) => self.source_or_leftover(&path, kind)?,
            },
        };
        if self.search.guarded == guarded || self.search.making.is_empty() {
            self.origins[file.index()] = origin;
        }
        Ok(origin)
    }

    /// The job whose folder output holds a path.
    fn owner(&mut self, file: &str) -> Result<Option<NodeId>> {
        for folder in path::ancestors(file).filter(|_| self.rules.has_folders) {
            let known = self.paths.find(folder).map(|folder| self.known_origin(folder));
            let job = match known {
                Some(Origin::Made(job)) => Some(job),
                None | Some(Origin::Unknown) if self.fits_a_folder(folder) => {
                    self.choose(folder, None)?
                }
                _ => None,
            };
            let is_it = |output: &Output| output.folder && self.paths.get(output.file) == folder;
            if job.is_some_and(|job| self.outputs(job).iter().any(is_it)) {
                return Ok(job);
            }
        }
        Ok(None)
    }

    fn fits_a_folder(&self, folder: &str) -> bool {
        self.rules.patterned.iter().any(|&id| {
            let mut outputs = self.rules.rule(id).outputs.iter().zip(&self.rules.of(id).shapes);
            outputs.any(|(output, shape)| output.node.folder && shape.pattern.matches(folder))
        })
    }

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
                        && let Some(listed_from) = self.can_make(scope, &|_| true)?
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

    /// Whether a rule can make the job with these keys, and if so from which job it is listed.
    /// Only the keys that `doubted` picks are checked.
    pub(super) fn can_make(
        &mut self,
        scope: Scope,
        doubted: &dyn Fn(usize) -> bool,
    ) -> Result<Option<Option<NodeId>>> {
        let keys = || (0..scope.rule.keys).filter(|key| doubted(*key));
        for key in keys().filter(|key| scope.rule.wildcards[*key].values.is_some()) {
            if !self.table_ready(scope, key)? || !scope.declares(key)? {
                return Ok(None);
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
                return Ok(None);
            }
            self.search.making.push(scope.id);
            let supply = self.supply(scope, input);
            self.search.making.pop();
            let makers = supply?.into_iter().map(|file| self.known_origin(file).maker());
            match makers.into_iter().find(|maker| !self.descends_from(*maker, scope.id)) {
                Some(maker) => listed_from = listed_from.or(maker),
                None => return Ok(None),
            }
        }
        Ok(Some(listed_from))
    }

    /// Whether a rule is among those from which a job was listed, that job's own included.
    pub(super) fn descends_from(&self, job: Option<NodeId>, rule: RuleId) -> bool {
        std::iter::successors(job, |job| self.node(*job).listed_from)
            .any(|job| self.node(job).rule() == Some(rule))
    }

    pub(super) fn products(&self, scope: Scope) -> Result<Products> {
        let mut products = SmallVec::new();
        for (index, text) in scope.products().enumerate() {
            if scope
                .rule
                .outputs
                .get(index)
                .map_or(Ok(true), |output| scope.holds(&output.conditions))?
            {
                let prefix = if scope.rule.task.is_some() { TASK } else { "" };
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
            self.outputs(job)
                .iter()
                .for_each(|output| literals.push(self.paths.get(output.file), output.file));
        }
        self.literals = Arc::new(literals);
        Ok(())
    }

    fn add_job(&mut self, candidate: Candidate) -> Result<NodeId> {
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
        outputs.iter().for_each(|output| self.origins[output.file.index()] = Origin::Made(job));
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
        for index in 0..self.outputs(job).len() * usize::from(self.rules.has_folders) {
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

    fn tie(&self, path: &str, one: (RuleId, &Keys), other: (RuleId, &Keys)) -> Problem {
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
