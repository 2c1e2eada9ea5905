//! Which words of a recipe are globs over files that it reads, as in `cat raw/*.csv`.

use super::scope::Scope;
use super::variant::Words;
use crate::text::glob::{self, Piece};
use crate::text::path;
use crate::text::pattern::Pattern;

/// A star with no folder before it and no extension after it is more often arithmetic or a query.
pub fn is_file_glob(word: &str) -> bool {
    word.split_once('*').is_some_and(|(before, after)| {
        before.contains('/') || after.len() > 1 && after.contains('.')
    })
}

impl Scope<'_> {
    /// The globs among these words that no input accounts for, each with its patterns.
    pub fn shell_globs<'w>(&self, words: [&'w Words; 2]) -> Vec<(&'w str, Vec<Pattern>)> {
        let read = || words.into_iter().flat_map(|words| &words.read);
        let is_declared = |word: &str| {
            let mut inputs =
                self.rule.inputs.iter().filter_map(|input| self.text(&input.node.path).ok());
            inputs.any(|input| {
                let input = path::normalize(&input);
                input == word || path::is_below(word, &input)
            })
        };
        // A folder that the recipe makes or writes in holds its scratch files.
        let is_scratch = |word: &str| {
            let folder = word.split_once("/**").map_or(path::split(word).0, |(above, _)| above);
            let mut written = words.iter().flat_map(|words| &words.written);
            folder != "."
                && (read().any(|other| other == folder)
                    || written.any(|file| path::is_below(file, folder)))
        };
        let patterns =
            |word: &str| glob::patterns(&[Piece::Written(word.into())], true).unwrap_or_default();
        read()
            .filter(|word| is_file_glob(word) && !is_declared(word) && !is_scratch(word))
            .map(|word| (word.as_str(), patterns(word)))
            .collect()
    }
}
