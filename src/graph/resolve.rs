//! Turns one input, need or written goal into the files that it stands for.

use smallvec::SmallVec;

use super::Graph;
use super::node::Origin;
use super::rules::{RuleId, Usage};
use super::scope::Scope;
use super::shape::{Open, Shape};
use super::variant::Globs;
use crate::datafile::rule::{Condition, Text};
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::problem::{Problem, Result};

/// An input, a need or a `default` goal.
pub(super) struct Request<'a> {
    pub text: &'a Text,
    pub usage: &'a Usage,
    pub conditions: &'a [Condition],
    pub exclude: &'a [Text],
    pub optional: bool,
    /// `TASK` for a need.
    pub prefix: &'static str,
}

pub(super) type Files = SmallVec<[FileId; 4]>;

impl Graph<'_> {
    /// The files that a request stands for, in order.
    pub(super) fn resolve(&mut self, scope: Scope, request: &Request) -> Result<Files> {
        let wildcards = &request.usage.wildcards;
        let (mut files, gates) = (Files::new(), self.search.gates.len());
        for &wildcard in wildcards.iter().filter(|wildcard| scope.value_of(**wildcard).is_none()) {
            if !self.table_ready(scope, wildcard)? {
                return Ok(files);
            }
        }
        if wildcards.len() > 1 {
            scope.check_product(wildcards.iter().copied())?;
        }
        scope
            .bindings(wildcards, |scope| {
                if !scope.holds(request.conditions)? {
                    return Ok(());
                }
                let start = files.len();
                match request.usage.glob {
                    true => self.add_matches(scope, request, &mut files)?,
                    false => self.add_paths(scope, request, &mut files)?,
                }
                if !request.exclude.is_empty() {
                    let (excluded, added) = (
                        self.exclusions(scope, request.exclude)?,
                        files.drain(start..).collect::<Files>(),
                    );
                    files.extend(
                        added.into_iter().filter(|file| !excluded.matches(self.paths.get(*file))),
                    );
                }
                let unmatched =
                    request.usage.glob && files.len() == start && self.search.gates.len() == gates;
                match unmatched && !request.optional {
                    true => Err(self.no_match(scope, request)),
                    false => Ok(()),
                }
            })
            .map_err(|problem| problem.or_at(&request.text.place, "here"))?;
        Ok(files)
    }

    fn add_matches(&mut self, scope: Scope, request: &Request, files: &mut Files) -> Result<()> {
        let shapes = Shape::of(scope, request.text, true, Open::Wildcards, request.prefix)?;
        let mut matches = Vec::new();
        for shape in &shapes {
            if let Some(unset) = &shape.unset {
                return Err(unset.clone());
            }
            matches.extend(self.glob(&shape.pattern, request.text.template.source.ends_with('/'))?);
        }
        if shapes.len() > 1 {
            self.sort(&mut matches, "");
        }
        files.extend(matches);
        Ok(())
    }

    fn add_paths(&mut self, scope: Scope, request: &Request, files: &mut Files) -> Result<()> {
        let paths = scope.paths(request.text)?;
        if paths.is_empty()
            && !request.optional
            && !scope.product(&request.text.template)?.is_empty()
        {
            return Err(Problem::new("this input's path is empty")
                .advise("give its cell or parameter a value, or add `optional=#true`"));
        }
        for path in paths {
            if path::is_web(&path) {
                self.look_ahead(scope, request, &path)?;
            }
            let file = if request.prefix.is_empty() {
                self.intern(&path)
            } else {
                self.intern(&[request.prefix, &path].concat())
            };
            let gates = self.search.gates.len();
            let present = match self.origin(file)? {
                Origin::Unknown => false,
                Origin::Inside(owner) if request.optional => {
                    self.passes(owner) && self.listings.has(&path)?
                }
                Origin::Missing | Origin::Leftover
                    if request.prefix.is_empty() && self.search.making.is_empty()
                        || request.text.template.source.ends_with('/') =>
                {
                    !self.writers(&path)?.is_empty() && self.as_folder(file).is_ok()
                }
                Origin::Missing | Origin::Leftover | Origin::Beside(_) => false,
                _ => true,
            };
            if present {
                files.push(file);
            } else if !request.optional && self.search.gates.len() == gates {
                return Err(self.missing_input(file, scope, request.text));
            }
        }
        Ok(())
    }

    pub(super) fn exclusions(&self, scope: Scope, texts: &[Text]) -> Result<Globs> {
        Globs::of(scope, texts.iter())
    }

    /// Whether a wildcard's file, if it has one, is there to be read.
    pub(super) fn table_ready(&mut self, scope: Scope, wildcard: usize) -> Result<bool> {
        if self.rules.of(scope.id).domains[wildcard].get().is_some_and(Result::is_ok) {
            return Ok(true);
        }
        let Some((path, text)) = scope.table(wildcard)? else { return Ok(true) };
        let file = self.intern(&path);
        self.tables.insert(file);
        match self.origin(file)? {
            Origin::Unknown => Ok(false),
            Origin::Source => Ok(true),
            Origin::Made(job) | Origin::Inside(job) => Ok(self.passes(job)),
            _ => Err(self.unavailable(file, None).at(&text.place, "read for this wildcard")),
        }
    }

    /// The same for those keys of a rule whose file is the same for every job.
    pub(super) fn fixed_tables_ready(&mut self, id: RuleId) -> Result<bool> {
        let (rules, mut ready) = (self.rules, true);
        // A rule whose pattern fits its own sheet's name cannot be the one that makes it.
        if self.search.reading.contains(&id) {
            return Ok(false);
        }
        self.search.reading.push(id);
        let fixed = (0..rules.rule(id).wildcards.len())
            .filter(|wildcard| rules.of(id).uses[*wildcard].is_empty());
        let checked = fixed.filter(|w| *w < rules.rule(id).keys).try_for_each(|wildcard| {
            ready &= self.table_ready(rules.scope(id, &[]), wildcard)?;
            Ok(())
        });
        self.search.reading.pop();
        checked.map(|()| ready)
    }
}
