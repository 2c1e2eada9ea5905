//! Tells a mistyped placeholder from the braces of awk, jq or JSON.

use std::ops::Range;

use super::{FORMS, Hole, Offset, Template, as_name, as_words, braces, is_letter, split_name};
use crate::text::problem::nearest;

impl Template {
    /// The braces that were probably meant as a placeholder for a known name, each with advice.
    pub fn slips(&self, known: &dyn Fn(&str) -> bool) -> Vec<(Range<usize>, String)> {
        let slip = |(span, inside): (Range<usize>, &str)| {
            if Hole::parse(inside, span.clone()).is_some() {
                return None;
            }
            if let Some(advice) = misspaced(inside, known) {
                return Some((span, advice));
            }
            let Some((name, rest)) = split_name(inside) else {
                let is_key = inside.contains(char::is_alphabetic) && known(inside);
                return is_key
                    .then(|| (span, "a name starts with a letter: rename this key".into()));
            };
            let joined = as_name(inside);
            let is_move = rest.strip_prefix('-').is_some_and(|rest| {
                rest.starts_with(|c: char| c.is_ascii_digit()) && rest.contains(char::is_alphabetic)
            });
            if split_name(&joined).is_some_and(|(_, rest)| rest.is_empty())
                && !is_move
                && known(&joined)
            {
                return Some((
                    span,
                    format!("write `_` for a space or `-` in a name: `{{{joined}}}`"),
                ));
            }
            let advice = known(name).then(|| advise(name, rest).or_else(|| respell(inside)))?;
            advice.map(|advice| (span, advice))
        };
        let nested = self.holes().filter_map(|hole| {
            let before = self.source[..hole.span.start].strip_suffix(['+', '-'])?;
            let (start, name) = before.rsplit_once('{')?;
            let is_move = self.source[hole.span.end..]
                .split_once('}')
                .is_some_and(|(unit, _)| Offset::parse(&format!("1{unit}")).is_some());
            let advice = "placeholders do not nest: compute the date in the recipe".to_owned();
            (is_move && known(name)).then_some((start.len()..hole.span.end, advice))
        });
        braces(&self.source).filter_map(slip).chain(nested).collect()
    }
}

/// How to mend what would be a placeholder without its spaces, and is no likely code.
fn misspaced(inside: &str, known: &dyn Fn(&str) -> bool) -> Option<String> {
    let joined = inside.replace(' ', "");
    let hole = Hole::parse(&joined, 0..0).filter(|hole| known(&hole.name))?;
    (!hole.offsets.is_empty()).then(|| format!("leave out the spaces: `{{{joined}}}`"))
}

/// How to spell a column whose title has other signs, unless it looks like code.
fn respell(inside: &str) -> Option<String> {
    let (row, title) =
        inside.split_once('.').filter(|(row, _)| row.chars().all(|c| is_letter(c) || c == '_'))?;
    let is_code = title.contains([',', ':', ';', '=', '"', '$', '|']);
    (!is_code).then(|| {
        format!("leave out the signs, and join the words with `_`: `{{{row}.{}}}`", as_words(title))
    })
}

/// How to mend what follows a known name, unless it looks like awk, jq or JSON.
fn advise(name: &str, rest: &str) -> Option<String> {
    let digit_first = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let (moves, form) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
    if let Some(index) = rest.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        let advice = "placeholders take no index: give the item a name of its own with `as=`";
        return index.parse::<i64>().is_ok().then(|| advice.to_owned());
    }
    if !moves.is_empty() {
        let mut moves = moves.strip_prefix(['+', '-'])?.split(['+', '-']).map(|one| {
            (digit_first(one) && one.chars().all(char::is_alphanumeric)).then(|| Offset::parse(one))
        });
        if moves.try_fold(false, |bad, one| Some(bad || one?.is_none()))? {
            return Some(format!("a date moves by h, d, w, mo or y, as in `{{{name}-7d}}`"));
        }
    }
    let form = form?;
    let wordlike = form.chars().all(char::is_alphanumeric) && form.parse::<u64>().is_err();
    let numeric =
        form.starts_with('0') && form.len() > 1 && form.chars().all(char::is_alphanumeric)
            || form.strip_prefix('.').is_some_and(digit_first);
    if form.contains(':') && form.split(':').all(|word| FORMS.iter().any(|(name, _)| *name == word))
    {
        Some("a placeholder takes one form".to_owned())
    } else if form.to_ascii_uppercase().contains("YYYY")
        && form.chars().all(|c| "YMD-/_".contains(c.to_ascii_uppercase()))
    {
        Some(format!("a date format follows strftime: `{{{name}:%Y-%m-%d}}`"))
    } else if numeric {
        Some("placeholders do not format numbers: use `printf`".to_owned())
    } else if form.contains('%') && !form.starts_with([' ', '.', '$', '"', '(']) {
        Some(format!("a date format starts with `%` and follows strftime: `{{{name}:%Y%m%d}}`"))
    } else if !wordlike {
        None
    } else if let Some(near) = nearest(form, FORMS.map(|(name, _)| name)) {
        Some(format!("did you mean `{{{name}:{near}}}`?"))
    } else {
        Some(format!(
            "the forms are list, dir, name, stem, sql, words and date formats, and values are \
             always quoted; for plain braces add a space: `{{{name}: {form}}}`"
        ))
    }
}
