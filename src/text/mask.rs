//! Makes text safe to show and to store: no secrets, and nothing that commands a terminal.

use std::borrow::Cow;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::shell::{in_double_quotes, in_single_quotes, quote};
use super::template::Form;

const STARS: &[u8] = b"***";
/// Shorter values turn up by chance, so hiding them would only garble the text.
const SHORTEST: usize = 4;
const ENDINGS: [&str; 7] =
    ["TOKEN", "PASSWORD", "SECRET", "API_KEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY"];

/// Whether an environment variable is a secret by its name alone.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What a value can become in a command or a record: itself, an SQL string, or the items of a
/// list or of `:words`; each also as it stands in single and in double quotes. Some may be equal.
pub fn spellings(value: &str) -> impl Iterator<Item = String> + use<> {
    let mut forms = vec![value.to_owned(), value.replace('\'', "''")];
    let listed = value.split(',').map(|item| item.trim().to_owned()).collect();
    for items in [listed, shlex::split(value).unwrap_or_default()] {
        let words: Vec<_> = items.iter().map(|item| quote(item)).collect();
        forms.extend([items.join("\n"), items.join(" "), words.join(" ")]);
    }
    let is_telling = |form: &String| form == value || form.trim().chars().count() >= SHORTEST;
    forms.retain(is_telling);
    forms.into_iter().flat_map(|text| {
        let (single, double) = (in_single_quotes(&text), in_double_quotes(&text));
        [text, single, double]
    })
}

/// The parts into which a list and the forms of placeholders can cut a value.
fn pieces(value: &str) -> Vec<String> {
    let mut pieces: Vec<_> = value.split(',').map(|item| item.trim().to_owned()).collect();
    pieces.extend(shlex::split(value).into_iter().flatten().chain([value.to_owned()]));
    let cut = |item: &String| [Form::Dir, Form::Name, Form::Stem].map(|form| form.cut(item).into());
    // A default or a recipe's argument can cut what has been cut before.
    for _ in 0..2 {
        pieces.extend(pieces.iter().flat_map(cut).collect::<Vec<_>>());
    }
    pieces.retain(|piece| piece.chars().count() >= SHORTEST && piece != value);
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}

/// Secret environment variables by name, so that another process can hide them too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SecretNames {
    all: Vec<String>,
    /// Those that a parameter holds. Only these can be cut, and their pieces are often plain words.
    passed: Vec<String>,
}

fn variable(name: &str) -> String {
    std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned()
}

impl SecretNames {
    /// `params` has the values of the parameters.
    pub fn new(all: Vec<String>, params: &[String]) -> Self {
        let is_passed = |name: &&String| {
            let is_held = |text: String| params.iter().any(|param| param.contains(&text));
            !params.is_empty() && spellings(variable(name).trim()).any(is_held)
        };
        Self { passed: all.iter().filter(is_passed).cloned().collect(), all }
    }

    pub fn is_any_passed(&self) -> bool {
        !self.passed.is_empty()
    }

    /// The texts to hide. Their order is the same in every process that has these variables.
    pub fn values(&self) -> impl Iterator<Item = String> {
        let cut = self.passed.iter().flat_map(|name| pieces(&variable(name)));
        self.all.iter().map(|name| variable(name)).chain(cut)
    }

    pub fn mask(&self) -> Mask {
        Mask::new(self.values())
    }
}

/// A text as it stands between JSON's quotes.
pub fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Replaces secret values by `***`.
#[derive(Clone, Default)]
pub struct Mask(Option<Arc<Secrets>>);

struct Secrets {
    values: Vec<String>,
    finder: AhoCorasick,
}

impl Mask {
    /// Each line of a value is hidden by itself too, since tools indent and re-end lines.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut all = Vec::new();
        for value in values {
            all.extend(value.lines().map(|line| line.trim().to_owned()));
            all.push(value.trim().to_owned());
        }
        all.retain(|value| value.chars().count() >= SHORTEST);
        let spelled = |value: &String| spellings(value).chain([in_json(value)]);
        all = all.iter().flat_map(spelled).collect();
        all.sort();
        all.dedup();
        Self((!all.is_empty()).then(|| {
            let finder =
                AhoCorasick::new(&all).expect("an environment is far below the size limit");
            Arc::new(Secrets { values: all, finder })
        }))
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if !self.0.as_ref().is_some_and(|secrets| secrets.finder.is_match(text)) {
            return Cow::Borrowed(text);
        }
        let mut stream = self.stream();
        stream.held.extend_from_slice(text.as_bytes());
        Cow::Owned(String::from_utf8_lossy(&stream.finish()).into_owned())
    }

    /// For bytes that arrive in pieces.
    pub fn stream(&self) -> Stream {
        Stream { mask: self.clone(), held: Vec::new(), hidden: 0 }
    }
}

/// Masks a stream, holding back only what may turn out to be the start of a secret.
pub struct Stream {
    mask: Mask,
    held: Vec<u8>,
    /// How much of `held` belongs to a secret whose stars are out already.
    hidden: usize,
}

impl Stream {
    /// The masked bytes that are now certain.
    pub fn push<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(secrets) = &self.mask.0 else { return Cow::Borrowed(bytes) };
        self.held.extend_from_slice(bytes);
        let begun = |value: &String| {
            let longest = self.held.len().min(value.len() - 1);
            (1..=longest).rev().find(|&length| self.held.ends_with(&value.as_bytes()[..length]))
        };
        let doubtful = secrets.values.iter().filter_map(begun).max().unwrap_or(0);
        Cow::Owned(self.release(self.held.len() - doubtful))
    }

    /// What was still held back when the stream ended.
    pub fn finish(&mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let Some(secrets) = &self.mask.0 else { return Vec::new() };
        let found = secrets.finder.find_overlapping_iter(&self.held).map(|found| found.range());
        let mut found: Vec<_> = found.filter(|range| range.start < end).collect();
        found.sort_unstable_by_key(|range| range.start);
        let (mut masked, mut done) = (Vec::with_capacity(end), self.hidden);
        for range in found {
            if range.start >= done {
                masked.extend_from_slice(&self.held[done..range.start]);
                masked.extend_from_slice(STARS);
            }
            done = done.max(range.end);
        }
        masked.extend_from_slice(&self.held[done.min(end)..end]);
        self.hidden = done.saturating_sub(end);
        self.held.drain(..end);
        masked
    }
}

/// Drops escape sequences and shows other control characters, but tab and newline, as symbols.
pub fn printable(text: &str) -> Cow<'_, str> {
    let harmful = |c: char| {
        c.is_control() && c != '\t' && c != '\n'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(harmful) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                chars.next_if(|c| matches!(c, '@'..='~'));
            }
            '\r' if matches!(chars.peek(), None | Some('\n')) => {}
            // Unicode has a picture for each ASCII control character, in the same order.
            '\0'..' ' if harmful(c) => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if harmful(c) => shown.push(char::REPLACEMENT_CHARACTER),
            _ => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

#[cfg(test)]
mod tests {
    use super::{Mask, printable};

    #[test]
    fn secrets_are_hidden_however_the_stream_is_cut() {
        let mask =
            Mask::new(["hunter2", "er2000", "first\nsecond", "abc", "aaaa"].map(String::from));
        let text = "hunter2000 abc hunt first\nsecond, second aaaaaaa hunte";
        let expected = "*** abc hunt ***, *** *** hunte";
        assert_eq!(mask.text(text), expected);
        for size in 1..text.len() {
            let (mut stream, mut masked) = (mask.stream(), Vec::new());
            for piece in text.as_bytes().chunks(size) {
                masked.extend_from_slice(&stream.push(piece));
            }
            masked.extend(stream.finish());
            assert_eq!(String::from_utf8(masked).unwrap(), expected, "pieces of {size}");
        }
    }

    #[test]
    fn control_characters_never_reach_the_terminal() {
        assert_eq!(printable("\x1b[1;31mred\x1b[0m\ta\r\n"), "red\ta\n");
        assert_eq!(printable("\x1b]0;x\x07\u{9b}a\rb"), "␛]0;x␇\u{fffd}a␍b");
    }
}
