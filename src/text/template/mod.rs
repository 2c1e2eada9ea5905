//! Text with placeholders.

mod slips;

use std::ops::Range;

use super::problem::{Problem, Result};
use super::{date, path};

const FORMS: [(&str, Form); 6] = [
    ("list", Form::List),
    ("dir", Form::Dir),
    ("name", Form::Name),
    ("stem", Form::Stem),
    ("sql", Form::Sql),
    ("words", Form::Words),
];

/// Text as a user wrote it, split at its placeholders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    /// The text as written.
    pub source: String,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Plain text, with `{{name}}` already turned into `{name}`.
    Text(String),
    Hole(Hole),
}

/// One placeholder.
#[derive(Clone, Debug, PartialEq)]
pub struct Hole {
    /// The name with its dots: `input`, `train.trees`, `sample.url`.
    pub name: String,
    /// What the name stands for: an index that whoever checks the names assigns.
    pub slot: usize,
    /// Calendar moves, such as `-7d`, in order.
    pub offsets: Vec<Offset>,
    pub form: Form,
    /// Where it stands in the template's source, braces included.
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offset {
    pub amount: i64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

/// What follows the colon.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Plain,
    List,
    Dir,
    Name,
    Stem,
    Sql,
    Words,
    /// A `strftime` format.
    Date(String),
}

impl Template {
    /// Splits text at its placeholders. Braces that hold anything else stay as they are.
    pub fn parse(source: &str) -> Self {
        let mut template = Self { source: source.to_owned(), parts: Vec::new() };
        let mut done = 0;
        for (span, inside) in braces(source) {
            let Some(hole) = Hole::parse(inside, span.clone()) else { continue };
            let (before, after) = (&source[done..span.start], &source[span.end..]);
            if let Some(before) = before.strip_suffix('{').filter(|_| after.starts_with('}')) {
                template.push_text(before);
                template.push_text(&source[span.clone()]);
                done = span.end + 1;
            } else {
                template.push_text(before);
                template.parts.push(Part::Hole(hole));
                done = span.end;
            }
        }
        template.push_text(&source[done..]);
        template
    }

    /// Text in which nothing is a placeholder.
    pub fn literal(source: &str) -> Self {
        let mut template = Self { source: source.to_owned(), parts: Vec::new() };
        template.push_text(source);
        template
    }

    /// Adds text to the parts, so that no two texts are neighbours and none is empty.
    pub fn push_text(&mut self, text: &str) {
        match self.parts.last_mut() {
            Some(Part::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.parts.push(Part::Text(text.to_owned())),
        }
    }

    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.parts.iter().filter_map(|part| match part {
            Part::Hole(hole) => Some(hole),
            Part::Text(_) => None,
        })
    }

    /// The placeholder, if the template is one and nothing else.
    pub fn lone_hole(&self) -> Option<&Hole> {
        match self.parts.as_slice() {
            [Part::Hole(hole)] => Some(hole),
            _ => None,
        }
    }
}

impl Hole {
    fn parse(inside: &str, span: Range<usize>) -> Option<Self> {
        let (name, mut rest) = split_name(inside)?;
        let mut offsets = Vec::new();
        while rest.starts_with(['+', '-']) {
            let end = rest[1..].find(['+', '-', ':']).map_or(rest.len(), |at| at + 1);
            offsets.push(Offset::parse(&rest[..end])?);
            rest = &rest[end..];
        }
        let form = match rest.strip_prefix(':') {
            None if rest.is_empty() => Form::Plain,
            None => return None,
            Some(format) if format.starts_with('%') && date::is_format(format) => {
                Form::Date(format.to_owned())
            }
            Some(word) => FORMS.into_iter().find(|(name, _)| *name == word)?.1,
        };
        Some(Self { name: name.to_owned(), slot: 0, offsets, form, span })
    }

    /// Whether the value arrives as it is.
    pub fn is_plain(&self) -> bool {
        self.offsets.is_empty() && self.form == Form::Plain
    }

    /// Moves the items and puts them in the hole's form. Writing a `:list` file is the caller's job.
    pub fn apply(&self, mut items: Vec<String>) -> Result<Vec<String>> {
        let format = match &self.form {
            Form::Date(format) => Some(format.as_str()),
            _ => None,
        };
        if format.is_some() || !self.offsets.is_empty() {
            for item in &mut items {
                *item = date::shift(item, &self.offsets, format)?;
            }
        }
        Ok(match self.form {
            Form::Plain | Form::List | Form::Date(_) => items,
            Form::Dir | Form::Name | Form::Stem => {
                items.iter().map(|item| self.form.cut(item).to_owned()).collect()
            }
            Form::Sql => {
                let quote = |item: &String| format!("'{}'", date::plain(item).replace('\'', "''"));
                vec![items.iter().map(quote).collect::<Vec<_>>().join(",")]
            }
            Form::Words => {
                let mut words = Vec::new();
                for item in &items {
                    words.extend(shlex::split(item).ok_or_else(|| {
                        Problem::new(format!("`{}` cannot be split into words: {item}", self.name))
                            .advise("close the quote, or put a backslash before it")
                    })?);
                }
                words
            }
        })
    }
}

impl Offset {
    /// Reads `-7d`, `+1mo` or `2w`.
    pub fn parse(text: &str) -> Option<Self> {
        let (amount, unit) = text.split_at(text.find(char::is_alphabetic)?);
        let unit = match unit {
            "h" => Unit::Hour,
            "d" => Unit::Day,
            "w" => Unit::Week,
            "mo" => Unit::Month,
            "y" => Unit::Year,
            _ => return None,
        };
        Some(Self { amount: amount.parse().ok()?, unit })
    }
}

impl Form {
    /// The part of a path that the form gives.
    pub fn cut<'a>(&self, item: &'a str) -> &'a str {
        let trimmed = item.trim_end_matches('/');
        let (folder, name) = path::split(if trimmed.is_empty() { item } else { trimmed });
        match (self, name.rsplit_once('.')) {
            (Self::Dir, _) => folder,
            (Self::Stem, Some((stem, _))) if !stem.is_empty() && name != ".." => stem,
            (Self::Name | Self::Stem, _) => name,
            _ => item,
        }
    }
}

/// A column's title or a params file's key, as a placeholder spells it.
pub fn as_name(title: &str) -> String {
    title.replace([' ', '-'], "_")
}

/// A column's title with one `_` for all that parts its words: `Weight (kg)` is `Weight_kg`.
pub fn as_words(title: &str) -> String {
    title.split(|c| !is_letter(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Columns and keys may be in any script, whose marks are not all letters to Unicode.
fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || !c.is_ascii() && !c.is_whitespace()
}

/// Each innermost pair of braces on one line that does not follow `$`, and what it holds.
fn braces(source: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    source.match_indices('{').filter_map(|(open, _)| {
        let close = open + 1 + source[open + 1..].find(['{', '}', '\n'])?;
        (source[close..].starts_with('}') && !source[..open].ends_with('$'))
            .then(|| (open..close + 1, &source[open + 1..close]))
    })
}

/// The dotted name at the front, and the rest.
fn split_name(inside: &str) -> Option<(&str, &str)> {
    let end = inside.find(|c| !(is_letter(c) || c == '_' || c == '.'));
    let (name, rest) = inside.split_at(end.unwrap_or(inside.len()));
    let valid = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !name.split('.').any(str::is_empty);
    valid.then_some((name, rest))
}

#[cfg(test)]
mod tests;
