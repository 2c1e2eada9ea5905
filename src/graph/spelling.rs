//! Gives each file one name, however its path is written.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Mutex;

use foldhash::HashMap;

use super::rules::Rules;
use super::shape::Shape;
use crate::files::pool::lock;
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::template::Part;

#[derive(Default)]
pub(super) struct Spellings {
    /// The folders outside the project that hold outputs, outermost first: each one's absolute
    /// path, and how its target writes it. Neither way is right for all, since a project can move
    /// with such a folder or without it.
    pub homes: Vec<(String, String)>,
    /// By absolute folder: whether it is the project's, reached through a link.
    is_root: Mutex<HashMap<String, bool>>,
}

fn may_be_outside(written: &str) -> bool {
    written.starts_with('/') || written.starts_with("..")
}

/// A path with one of its folders under another name.
fn rebased(file: &str, folder: &str, name: &str) -> Option<String> {
    match file.strip_prefix(folder)? {
        "" => Some(name.into()),
        rest => Some(path::join(name, rest.strip_prefix('/')?)),
    }
}

impl Rules {
    /// The one spelling of a path: normalized, and relative if it lies in the project.
    pub fn canonical<'p>(&self, written: &'p str) -> Cow<'p, str> {
        let normal = path::normalize(written);
        if !may_be_outside(&normal) {
            return normal;
        }
        let absolute = self.absolute(&normal);
        let mut homes = self.spellings.homes.iter();
        let respelled = rebased(&absolute, &self.root, ".")
            .or_else(|| rebased(&absolute, self.linked_root(&absolute)?, "."))
            .or_else(|| homes.find_map(|(home, name)| rebased(&absolute, home, name)));
        respelled.filter(|new| *new != normal).map_or(normal, Cow::Owned)
    }

    /// A pattern in that spelling, behind `prefix`.
    pub(super) fn anchored(&self, pattern: Pattern, prefix: &str) -> Pattern {
        let outer = pattern.prefix().rsplit_once('/').filter(|(folder, _)| may_be_outside(folder));
        let start = outer.map(|(folder, rest)| path::join(&self.canonical(folder), rest));
        if prefix.is_empty() && start.is_none() {
            return pattern;
        }
        let later = pattern.tokens().iter().skip(start.iter().len()).cloned();
        let head = Token::Text([prefix, &start.unwrap_or_default()].concat());
        Pattern::of([head].into_iter().chain(later))
    }

    pub(super) fn absolute(&self, file: &str) -> String {
        match file.starts_with('/') {
            true => file.into(),
            false => path::normalize(&path::join(&self.root, file)).into_owned(),
        }
    }

    /// The folder above a path that is the project's by another name, as `$PWD` can be.
    fn linked_root<'p>(&self, absolute: &'p str) -> Option<&'p str> {
        let mut known = lock(&self.spellings.is_root);
        path::ancestors(absolute).find(|folder| {
            known.get(*folder).copied().unwrap_or_else(|| {
                let is_it = Path::new(folder).canonicalize().is_ok_and(|real| real == *self.root);
                if is_it {
                    self.disk.will_read(folder.as_ref());
                }
                *known.entry((*folder).into()).or_insert(is_it)
            })
        })
    }

    pub(super) fn homes(&self) -> Vec<(String, String)> {
        let mut homes = Vec::new();
        for id in self.ids() {
            for text in self.rule(id).outputs.iter().map(|output| &output.node.path) {
                let is_inner = matches!(text.template.parts.first(), Some(Part::Text(start)) if !start.starts_with(['/', '.']));
                // What is wrong with a path shows when its jobs are made.
                if !is_inner
                    && let Ok(shape) = Shape::of_output(self.scope(id, &[]), text, "")
                    && let Some((folder, _)) = shape.pattern.prefix().rsplit_once('/')
                    && may_be_outside(folder)
                {
                    homes.push((self.absolute(folder), folder.to_owned()));
                }
            }
        }
        homes.sort_unstable();
        homes.dedup_by(|later, first| later.0 == first.0);
        homes
    }
}
