//! Patterns over paths: plain text, wildcards that capture, and the shell's glob signs.

use std::ops::Range;

use foldhash::HashSet;
use regex::Regex;
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub enum Token {
    Text(String),
    /// One or more characters, in one segment unless `limit` admits a slash.
    Capture {
        limit: Option<Regex>,
        slashes: bool,
    },
    /// `*`
    Star,
    /// `**/`: any number of whole folders.
    Folders,
    /// `?` or a class such as `[a-z]`: one character that is, or is not, in these ranges.
    One {
        ranges: Vec<(char, char)>,
        inside: bool,
    },
}

/// Where each capture of a pattern lies in a text.
pub type Split = SmallVec<[Range<usize>; 4]>;

/// Only plain text matches a dot at the start of a name.
#[derive(Clone, Debug, Default)]
pub struct Pattern {
    pub(super) tokens: Vec<Token>,
}

impl Pattern {
    pub fn push(&mut self, token: Token) {
        match (self.tokens.last_mut(), token) {
            (_, Token::Text(text)) if text.is_empty() => {}
            (Some(Token::Text(last)), Token::Text(text)) => last.push_str(&text),
            (Some(Token::Star), Token::Star) | (Some(Token::Folders), Token::Folders) => {}
            (_, token) => self.tokens.push(token),
        }
    }

    pub fn of(tokens: impl IntoIterator<Item = Token>) -> Self {
        let mut pattern = Self::default();
        for token in tokens {
            pattern.push(token);
        }
        pattern
    }

    /// Matches everything below what this pattern matches.
    pub fn below(&self) -> Self {
        let tail = [Token::Text("/".into()), Token::Folders, Token::Star];
        match self.as_text() {
            Some(".") => Self::of(tail.into_iter().skip(1)),
            _ => Self::of(self.tokens.iter().cloned().chain(tail)),
        }
    }

    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The text, if the pattern is nothing else.
    pub fn as_text(&self) -> Option<&str> {
        match self.tokens.as_slice() {
            [] => Some(""),
            [Token::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The pieces of plain text that every match holds.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Text(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// The plain text with which every match starts.
    pub fn prefix(&self) -> &str {
        match self.tokens.first() {
            Some(Token::Text(text)) => text,
            _ => "",
        }
    }

    /// Whether matches may differ in their number of segments.
    pub fn is_deep(&self) -> bool {
        self.tokens.iter().any(Token::spans_folders)
    }

    /// The patterns of the segments, as far as each is sure to be one segment.
    pub fn segments(&self) -> Vec<Pattern> {
        let (mut segments, mut current) = (Vec::new(), Self::default());
        for token in &self.tokens {
            match token {
                Token::Text(text) => {
                    for (index, piece) in text.split('/').enumerate() {
                        if index > 0 {
                            segments.push(std::mem::take(&mut current));
                        }
                        current.push(Token::Text(piece.into()));
                    }
                }
                token if token.spans_folders() => return segments,
                token => current.push(token.clone()),
            }
        }
        segments.push(current);
        segments
    }

    pub fn captures(&self) -> usize {
        self.tokens.iter().filter(|token| matches!(token, Token::Capture { .. })).count()
    }

    pub fn matches(&self, text: &str) -> bool {
        let mut found = false;
        self.splits(text, &mut |_| {
            found = true;
            false
        });
        found
    }

    /// Calls `each` with every way in which the pattern matches, for as long as it returns true.
    pub fn splits(&self, text: &str, each: &mut dyn FnMut(&Split) -> bool) {
        if let Some(Token::Text(last)) = self.tokens.last()
            && !text.ends_with(last.as_str())
        {
            return;
        }
        if let Some((free, start, end)) = self.lone_gap() {
            let (from, to) = (start.len(), text.len() - end.len());
            let hidden = (start.is_empty() || start.ends_with('/'))
                && matches!(text.as_bytes().get(from), Some(b'.' | b'/'));
            let is_star = matches!(free, Token::Star);
            if text.starts_with(start)
                && from + usize::from(!is_star) <= to
                && !hidden
                && !text.as_bytes()[from..to].contains(&b'/')
            {
                each(&(!is_star).then_some(from..to).into_iter().collect());
            }
            return;
        }
        let dead_ends = (self.tokens.len() - self.texts().count() > 3).then(HashSet::default);
        Search { tokens: &self.tokens, text, split: Split::new(), each, found: 0, dead_ends }
            .from(0, 0);
    }

    /// Most patterns are one free stretch between two texts, which takes no search.
    fn lone_gap(&self) -> Option<(&Token, &str, &str)> {
        let (free, start, end) = match self.tokens.as_slice() {
            [Token::Text(start), free, Token::Text(end)] => (free, start.as_str(), end.as_str()),
            [Token::Text(start), free] => (free, start.as_str(), ""),
            [free, Token::Text(end)] => (free, "", end.as_str()),
            _ => return None,
        };
        matches!(free, Token::Star | Token::Capture { limit: None, .. })
            .then_some((free, start, end))
    }
}

impl Token {
    fn spans_folders(&self) -> bool {
        matches!(self, Self::Folders | Self::Capture { slashes: true, .. })
    }

    pub(super) fn admits(&self, letter: char) -> bool {
        match self {
            Self::One { ranges, inside } => {
                letter != '/'
                    && ranges.iter().any(|(low, high)| (*low..=*high).contains(&letter)) == *inside
            }
            _ => letter != '/' || self.spans_folders(),
        }
    }
}

struct Search<'a> {
    tokens: &'a [Token],
    text: &'a str,
    split: Split,
    each: &'a mut dyn FnMut(&Split) -> bool,
    found: usize,
    /// Keeps a pattern with many stars from taking exponential time.
    dead_ends: Option<HashSet<(usize, usize)>>,
}

impl Search<'_> {
    /// Matches the tokens from `index` against the text from `at`. False ends the search.
    fn from(&mut self, index: usize, at: usize) -> bool {
        let Some(token) = self.tokens.get(index) else {
            if at < self.text.len() {
                return true;
            }
            self.found += 1;
            return (self.each)(&self.split);
        };
        if let Token::Text(text) = token {
            return !self.text[at..].starts_with(text.as_str())
                || self.from(index + 1, at + text.len());
        }
        if self.dead_ends.as_ref().is_some_and(|ends| ends.contains(&(index, at))) {
            return true;
        }
        let found = self.found;
        let go_on = self.stretch(token, index, at);
        if let Some(ends) = self.dead_ends.as_mut().filter(|_| found == self.found) {
            ends.insert((index, at));
        }
        go_on
    }

    /// Tries each length that a token other than text can have.
    fn stretch(&mut self, token: &Token, index: usize, at: usize) -> bool {
        let (text, bytes) = (self.text, self.text.as_bytes());
        let starts_name = |at: usize| at == 0 || bytes[at - 1] == b'/';
        let hidden = |at: usize| matches!(bytes.get(at), Some(b'.' | b'/')) && starts_name(at);
        if matches!(token, Token::Folders) && !self.from(index + 1, at) {
            return false;
        }
        if hidden(at) {
            return true;
        }
        if matches!(token, Token::Star) && !self.from(index + 1, at) {
            return false;
        }
        let next = match self.tokens.get(index + 1) {
            Some(Token::Text(next)) => next.as_bytes().first().copied(),
            _ => None,
        };
        for (offset, letter) in text[at..].char_indices() {
            if !token.admits(letter) || hidden(at + offset) {
                break;
            }
            let end = at + offset + letter.len_utf8();
            let go_on = match token {
                Token::One { .. } => return self.from(index + 1, end),
                _ if next.is_some() && next != bytes.get(end).copied() => true,
                Token::Folders if letter != '/' => true,
                Token::Capture { limit: Some(limit), .. } if !limit.is_match(&text[at..end]) => {
                    true
                }
                Token::Capture { .. } => {
                    self.split.push(at..end);
                    let go_on = self.from(index + 1, end);
                    self.split.pop();
                    go_on
                }
                _ => self.from(index + 1, end),
            };
            if !go_on {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::{ProptestConfig, prop_assert_eq, proptest};
    use proptest::test_runner::RngSeed;

    use super::{Pattern, Search, Split, Token};

    #[test]
    fn many_wildcards_in_a_row_fail_to_match_quickly() {
        let pattern =
            Pattern::of(std::iter::repeat_n(Token::Capture { limit: None, slashes: false }, 6));
        assert!(!pattern.matches(&format!("{}/b", "a".repeat(250))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4096, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_lone_gap_splits_as_the_search_does(start in "[a/.]{0,2}", end in "[a/.]{0,2}", middle in "[aé/.]{0,3}", star: bool, cut in 0..2usize) {
            let free = if star { Token::Star } else { Token::Capture { limit: None, slashes: false } };
            let text: String = [&*start, &middle, &end].concat().chars().skip(cut).collect();
            let pattern = Pattern::of([Token::Text(start), free, Token::Text(end)]);
            let (mut quick, mut searched) = (Vec::new(), Vec::new());
            pattern.splits(&text, &mut |split| { quick.push(split.clone()); true });
            let each = &mut |split: &Split| { searched.push(split.clone()); true };
            Search { tokens: &pattern.tokens, text: &text, split: Split::new(), each, found: 0, dead_ends: None }.from(0, 0);
            prop_assert_eq!(quick, searched);
        }
    }
}
