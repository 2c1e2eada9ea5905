//! Which words of a recipe are globs over files that it reads, as in `cat raw/*.csv`.

use std::path::Path;

use super::rules::Usage;
use super::scope::Scope;
use super::shape::{Open, Shape};
use super::variant::{Globs, Words};
use crate::datafile::rule::Input;
use crate::text::glob::{self, Piece};
use crate::text::path;
use crate::text::pattern::Pattern;

/// A star with no folder before it and no extension after it is more often arithmetic or a query.
/// The other signs are so common in code that they need more of a path around them.
pub fn is_file_glob(word: &str) -> bool {
    let Some((before, after)) = word.split_once(['*', '?', '[', '{']) else { return false };
    let is_path = after.contains('.') && !word.contains(char::is_whitespace);
    let has_star = word.split_once('*').is_some_and(|(before, after)| {
        before.contains('/') || after.len() > 1 && after.contains('.')
    });
    // As in `r[12].fq`. A query starts with a dot, or has more than a name.
    let is_name = !before.is_empty()
        && !word.starts_with('.')
        && word.chars().all(|c| c.is_alphanumeric() || "._-?[]".contains(c));
    has_star
        || is_path && (is_name || before.contains('/') || word.contains('{') && after.contains(','))
}

pub fn patterns(glob: &str) -> Vec<Pattern> {
    glob::patterns(&[Piece::Written(glob.into())], true).unwrap_or_default()
}

impl Scope<'_> {
    /// What a glob or an optional input could come to match, and what it leaves out of that.
    pub fn open_input(&self, input: &Input) -> (Vec<Pattern>, Globs) {
        let is_glob = Usage::of(self.rule, &input.path).glob;
        let shapes = (is_glob || input.optional)
            .then(|| Shape::of(*self, &input.path, is_glob, Open::Wildcards, ""));
        let patterns = shapes.into_iter().flatten().flatten().map(|shape| shape.pattern);
        // An exclusion with a wildcard that is gathered has no one meaning here.
        (patterns.collect(), Globs::of(*self, input.exclude.iter()).unwrap_or_default())
    }

    /// The globs among these words that no input accounts for.
    pub fn shell_globs<'w>(&self, words: [&'w Words; 2]) -> Vec<&'w str> {
        let is_declared = |word: &str| {
            let mut inputs =
                self.rule.inputs.iter().filter_map(|input| self.text(&input.node.path).ok());
            inputs.any(|input| {
                let input = path::normalize(&input);
                input == word || path::is_below(word, &input)
            })
        };
        read_globs(words).filter(|word| !is_declared(word)).collect()
    }
}

pub fn read_globs(words: [&Words; 2]) -> impl Iterator<Item = &str> {
    let read = words.into_iter().flat_map(|words| &words.read);
    read.map(String::as_str).filter(|word| is_file_glob(word))
}

/// Whether the recipe makes or works in a glob's folder, which may then hold its scratch files.
pub fn may_fill(words: [&Words; 2], glob: &str) -> bool {
    let folder = glob.split_once("/**").map_or(path::split(glob).0, |(above, _)| above);
    let is_inner = |handed: &str| {
        glob.contains("**") && path::is_below(handed, folder) && Path::new(handed).is_dir()
    };
    let fills = |words: &&Words| {
        words.handed.iter().any(|handed| handed == folder || is_inner(handed))
            || words.written.iter().any(|file| path::is_below(file, folder))
    };
    folder != "." && words.iter().any(fills)
}
