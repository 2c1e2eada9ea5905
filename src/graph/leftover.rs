//! Tells sources from files that datamake made and that no job makes now.

use foldhash::HashMap;

use super::Graph;
use super::choice::Ability;
use super::node::Origin;
use super::rules::{RuleId, Rules, any_name};
use super::scope::Scope;
use super::shape::{Open, Shape};
use crate::datafile::rule::{Name, Output, Values};
use crate::files::digest::Digest;
use crate::files::disk::Role;
use crate::files::listing::{self, Kind};
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::Result;
use crate::text::template::{Part, Template};
use crate::text::{date, path};

/// What datamake last put at a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Placed {
    pub path: String,
    pub job: String,
    pub rule: String,
    pub digest: Digest,
    /// It was found beside the job's declared outputs.
    pub side: bool,
    /// It was there before datamake, so it is rescued when it is replaced.
    pub adopted: bool,
    /// It cannot be made again, so it is never cleaned.
    pub precious: bool,
}

/// What earlier builds made.
pub trait History: Sync {
    /// The output that a path is, or lies in.
    fn placed(&self, path: &str) -> Result<Option<Placed>>;

    /// The outputs anywhere below a folder.
    fn placed_below(&self, folder: &str) -> Result<Vec<Placed>>;

    /// The Datafile that had a rule when a build last ran with it.
    fn datafile_of(&self, rule: &str) -> Result<String>;
}

pub enum LockedAs {
    /// A leftover that has been made a source.
    Adopted,
    /// A side file of this job.
    Beside(String),
}

/// What other checkouts have found.
pub trait Roles: Sync {
    /// The first call reads the lock file.
    fn locked_as(&self, path: &str) -> Option<&LockedAs>;
}

impl Graph<'_> {
    /// The origin of a file that is there and that no job can make.
    pub(super) fn source_or_leftover(&mut self, path: &str, kind: Kind) -> Result<Origin> {
        let source = if kind == Kind::File { Origin::Source } else { Origin::SourceFolder };
        let Some(placed) = self.history.placed(path)? else {
            return if kind == Kind::Folder {
                self.folder_origin(path)
            } else {
                self.unrecorded(path)
            };
        };
        if placed.side && placed.job != placed.path {
            let job = self.intern(&placed.job);
            match self.origin(job)? {
                Origin::Made(job) => return Ok(Origin::Beside(job)),
                Origin::Unknown => return Ok(Origin::Unknown),
                Origin::Source => return Ok(source),
                _ => {}
            }
        }
        if self.is_anothers(&placed.rule)? {
            return Ok(source);
        }
        let gates = self.search.gates.len();
        let is_partition = self.is_partition(&placed)?;
        if self.search.gates.len() > gates {
            return Ok(Origin::Unknown);
        }
        // Once other content stands there, the file is the user's.
        let is_ours = || {
            Ok(self
                .rules
                .disk
                .look(&placed.path, Role::Output)?
                .is_some_and(|seen| seen.digest == placed.digest))
        };
        let is_ours: Result<bool> = if is_partition { Ok(false) } else { is_ours() };
        // Another checkout may have adopted it.
        let is_adopted = || matches!(self.roles.locked_as(path), Some(LockedAs::Adopted));
        Ok(if is_ours? && !is_adopted() { Origin::Leftover } else { source })
    }

    /// The origin of a file that this checkout has not made: a source, or a side file from another.
    fn unrecorded(&mut self, file: &str) -> Result<Origin> {
        let (rules, roles) = (self.rules, self.roles);
        let folders = self.output_folders.get_or_insert_with(|| rules.output_folders());
        let is_open = |above: &str| folders.get(above) == Some(&true);
        let may_be_beside = folders.contains_key(path::split(file).0)
            || path::ancestors(file).chain(["."]).any(is_open);
        if may_be_beside && let Some(LockedAs::Beside(job)) = roles.locked_as(file) {
            let job = self.intern(job);
            match self.origin(job)? {
                Origin::Made(job) => return Ok(Origin::Beside(job)),
                Origin::Unknown => return Ok(Origin::Unknown),
                _ => {}
            }
        }
        Ok(Origin::Source)
    }

    /// Whether a rule belongs to another Datafile in the same folder, whose outputs are sources here.
    fn is_anothers(&mut self, rule: &str) -> Result<bool> {
        if let Some(known) = self.others.get(rule) {
            return Ok(*known);
        }
        let (rules, datafile) = (self.rules, self.history.datafile_of(rule)?);
        let is_anothers = datafile != rules.file.files[0]
            && rules.named(rule).next().is_none()
            && listing::kind(&rules.disk, &datafile)?.is_some();
        Ok(*self.others.entry(rule.into()).or_insert(is_anothers))
    }

    /// A folder that is there only for the sake of leftovers is one too.
    fn folder_origin(&mut self, folder: &str) -> Result<Origin> {
        if folder == "." {
            return Ok(Origin::SourceFolder);
        }
        let (gates, placed) = (self.search.gates.len(), self.history.placed_below(folder)?);
        let mut any = false;
        for output in &placed {
            let file = self.intern(&output.path);
            match self.origin(file)? {
                Origin::Leftover => any = true,
                Origin::Missing => {}
                Origin::Unknown => return Ok(Origin::Unknown),
                _ => return Ok(Origin::SourceFolder),
            }
        }
        if !any || !self.writers(folder)?.is_empty() {
            return Ok(Origin::SourceFolder);
        }
        for (file, kind) in self.walk(&Pattern::of([Token::Text(folder.into())]).below())? {
            if kind != Kind::Folder && self.origin_of_listed(file, Some(kind))? != Origin::Leftover
            {
                return Ok(Origin::SourceFolder);
            }
        }
        Ok(if self.search.gates.len() > gates { Origin::Unknown } else { Origin::Leftover })
    }

    /// Whether its rule would make a file under another parameter, session time or date range.
    fn is_partition(&mut self, placed: &Placed) -> Result<bool> {
        let rules = self.rules;
        for (id, shapes) in rules.loose_shapes(&outline(&placed.rule)) {
            let scope = rules.scope(id, &[]);
            for shape in if self.fixed_tables_ready(id)? { shapes } else { &[] } {
                let mut fits = Vec::new();
                shape.pattern.splits(&placed.path, &mut |split| {
                    let varies = shape.varies_a_param(scope, &placed.path, split);
                    fits.extend(shape.bind(scope, &placed.path, split).map(|keys| (keys, varies)));
                    fits.len() < 100
                });
                for (keys, varies) in fits {
                    if self.would_make(rules.scope(id, &keys), varies)? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    fn would_make(&mut self, scope: Scope, varies_a_param: bool) -> Result<bool> {
        let is_day = |key: usize| {
            matches!(scope.rule.wildcards[key].values, Some(Values::Range { .. }))
                && scope.value_of(key).is_some_and(date::is_date)
        };
        let dated = (0..scope.rule.keys).any(is_day);
        // An input that lists a key is asked only if it is the same for that partition.
        let rules = self.rules;
        let doubted = |key: usize| match rules.listers(scope.id)[key] {
            Some(lister) => !(varies_a_param && has_param(scope, lister.input)),
            None => !is_day(key),
        };
        Ok((varies_a_param || dated) && self.can_make(scope, &doubted)? != Ability::Unable)
    }
}

fn has_param(scope: Scope, input: usize) -> bool {
    let path = &scope.rule.inputs[input].node.path.template;
    any_name(scope.rule, path, |name| matches!(name, Name::Param(_)))
}

/// A rule's name without the names of its placeholders, which may change freely.
fn outline(rule: &str) -> String {
    let text = |part| if let Part::Text(text) = part { text } else { "{}".to_owned() };
    Template::parse(rule).parts.into_iter().map(text).collect()
}

impl Rules {
    /// The rules of this name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = RuleId> {
        self.ids().filter(move |id| self.rule(*id).name == name)
    }

    /// The folders that outputs lie in, each with whether they may lie further down.
    fn output_folders(&self) -> HashMap<String, bool> {
        let mut folders = HashMap::default();
        for output in self.ids().flat_map(|id| &self.rule(id).outputs) {
            let written = path::normalize(&output.node.path.template.source);
            let folder = path::split(&written).0;
            let fixed = folder.split_once('{').map(|(fixed, _)| path::split(fixed).0);
            *folders.entry(fixed.unwrap_or(folder).to_owned()).or_default() |= fixed.is_some();
        }
        folders
    }

    /// Whether an output cannot be made again, by its rule as it was or as it is now.
    pub fn is_precious(&self, placed: &Placed) -> bool {
        let is_never = |id: RuleId| {
            let scope = self.scope(id, &[]);
            let refresh = scope.last(&scope.rule.refresh).ok().flatten();
            refresh.is_some_and(|refresh| {
                scope.text(&refresh.after).is_ok_and(|after| after == "never")
            })
        };
        placed.precious
            || self.named(&placed.rule).any(is_never)
            || self.makes(&placed.rule, &placed.path, |output| output.update)
    }

    /// Whether the rule of this name makes a path as a `temp` output, under any parameters.
    pub fn is_temp(&self, rule: &str, file: &str) -> bool {
        self.makes(rule, file, |output| output.temp)
    }

    fn makes(&self, rule: &str, file: &str, counts: fn(&Output) -> bool) -> bool {
        self.named(rule).any(|id| {
            let outputs = self.rule(id).outputs.iter().filter(|output| counts(&output.node));
            let shapes = outputs.flat_map(|output| {
                Shape::of(self.scope(id, &[]), &output.node.path, false, Open::All, "")
            });
            shapes.flatten().any(|shape| shape.pattern.matches(file))
        })
    }

    /// The rules with this outline, and their outputs with every placeholder left open.
    fn loose_shapes(&self, wanted: &str) -> impl Iterator<Item = (RuleId, &[Shape])> {
        let all = self.loose.get_or_init(|| {
            let targets = self
                .ids()
                .filter(|id| self.rule(*id).task.is_none() && self.rule(*id).name.contains('{'));
            let shapes = |id| {
                let scope = self.scope(id, &[]);
                scope
                    .products()
                    .flat_map(|text| {
                        Shape::of(scope, text, false, Open::All, "").unwrap_or_default()
                    })
                    .collect()
            };
            targets.map(|id| (outline(&self.rule(id).name), id, shapes(id))).collect()
        });
        let wanted = wanted.to_owned();
        all.iter()
            .filter(move |(outline, ..)| *outline == wanted)
            .map(|(_, id, shapes)| (*id, shapes.as_slice()))
    }
}
