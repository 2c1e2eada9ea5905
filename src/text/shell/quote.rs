//! Writes a value so that bash reads it as exactly its text.

use std::borrow::Cow;

use super::syntax::{Arity, Operand, Quote, Spot};
use crate::text::problem::{Problem, Result};

const KEYWORDS: [&str; 17] = [
    "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in",
    "select", "then", "time", "until", "while",
];

const SUBSTITUTES: [&str; 5] = ["$(", "${", "`", "<(", ">("];

/// The text as one bash word, in quotes only if it needs them.
pub fn quote(text: &str) -> Cow<'_, str> {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_./:@%+,-".contains(&byte);
    if !text.is_empty() && text.bytes().all(plain) && !KEYWORDS.contains(&text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(always_quote(text))
}

fn always_quote(text: &str) -> String {
    ["'", &in_single_quotes(text), "'"].concat()
}

pub fn in_single_quotes(text: &str) -> String {
    text.replace('\'', r"'\''")
}

pub fn in_double_quotes(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if matches!(c, '\\' | '$' | '`' | '"') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Refuses a value that has no safe reading at its spot.
pub fn check(name: &str, spot: &Spot, items: &[String]) -> Result<()> {
    let is_number = |item: &String| item.parse::<i64>().is_ok();
    if items.iter().any(|item| item.contains('\0')) {
        Err(Problem::new(format!("`{{{name}}}` holds a NUL character, which no command can take")))
    } else if spot.number && !matches!(items, [item] if is_number(item)) {
        // Never a part of an item, which the mask would not know for a secret.
        let value = match items {
            [item] => format!("`{item}`"),
            _ => format!("a list of {}", items.len()),
        };
        Err(Problem::new(format!("`{{{name}}}` is {value}, but bash needs a whole number there"))
            .advise("bash would run other text as code; for fractions, use awk"))
    } else if spot.reread
        && items.iter().any(|item| SUBSTITUTES.iter().any(|sign| item.contains(sign)))
    {
        Err(Problem::new(format!("`{{{name}}}` holds shell code, and bash would run it there"))
            .advise("keep such text out of arithmetic, the names of variables and `>&`"))
    } else if spot.quote == Quote::Bare && spot.arity == Arity::One && items.len() != 1 {
        let count = items.len();
        Err(Problem::new(format!(
            "`{{{name}}}` has {count} items, but a redirection takes one file"
        ))
        .advise("name the one file with `as=`, or read several with `cat`"))
    } else {
        Ok(())
    }
}

/// Whether the value has to reach its spot through a variable.
pub fn needs_variable(spot: &Spot, items: &[String]) -> bool {
    if !spot.indirect || spot.number || spot.quote == Quote::Comment {
        return false;
    }
    let first = items.first().and_then(|item| item.chars().next());
    let (harmless, starts_well) = match spot.quote {
        Quote::Operand(_) => ("_.-", items.len() == 1 && first.is_some_and(char::is_alphanumeric)),
        _ => ("_./:=@%+,- ", true),
    };
    let tame = |item: &String| item.chars().all(|c| c.is_alphanumeric() || harmless.contains(c));
    let might_close = !spot.fence.is_empty() && first.is_none_or(|c| spot.fence.contains(c));
    let no_words = items.is_empty() && spot.quote == Quote::Bare && spot.arity == Arity::Words;
    !no_words && (might_close || !starts_well || !items.iter().all(tame))
}

/// The assignment of a value to a variable, and what stands for it at its spot.
pub fn by_variable(variable: &str, spot: &Spot, items: &[String]) -> (String, String) {
    if spot.quote == Quote::Bare && spot.arity == Arity::Words && items.len() > 1 {
        let words: Vec<_> = items.iter().map(|item| quote(item)).collect();
        return (format!("{variable}=({})", words.join(" ")), format!("\"${{{variable}[@]}}\""));
    }
    let value = items.join(" ");
    let (before, after) = match spot.quote {
        Quote::Bare | Quote::Operand(Operand::Pattern) => ("\"", "\""),
        // Bash 5.2 gives these a meaning unless quoted, and bash 3.2 would keep the quotes.
        Quote::Operand(Operand::Replacement) if value.contains(['&', '\\']) => ("\"", "\""),
        Quote::Single => ("'\"", "\"'"),
        Quote::Ansi => ("'\"", "\"$'"),
        _ => ("", ""),
    };
    (format!("{variable}={}", quote(&value)), format!("{before}${{{variable}}}{after}"))
}

/// What stands for a value that needs no variable. `before` is the script so far.
pub fn inline(spot: &Spot, items: &[String], before: &str) -> String {
    if let (true, [item]) = (spot.number, items) {
        return number(item, before);
    }
    let word = |item: &'_ str| {
        let bound = spot.bound && item.parse::<i64>().is_ok();
        let forced = spot.touchy && !bound || spot.leading && item.starts_with('-');
        if forced { always_quote(item) } else { quote(item).into_owned() }
    };
    match spot.quote {
        Quote::Bare if spot.arity == Arity::Joined => word(&items.join(" ")),
        Quote::Bare if items.is_empty() => spot.filler.to_owned(),
        Quote::Bare => items.iter().map(|item| word(item)).collect::<Vec<_>>().join(" "),
        Quote::Single => in_single_quotes(&items.join(" ")),
        Quote::Ansi => format!("'{}$'", always_quote(&items.join(" "))),
        Quote::Double => in_double_quotes(&items.join(" ")),
        Quote::Comment | Quote::Document(_) | Quote::Operand(_) => items.join(" "),
    }
}

/// Bash would read `010` as eight, and `${x:-1}` is no substring.
fn number(text: &str, before: &str) -> String {
    match text.parse::<i64>() {
        Ok(number @ ..0) if before.ends_with(['-', ':']) => format!(" {number}"),
        Ok(number) if !before.ends_with(|c: char| c.is_ascii_alphanumeric()) => number.to_string(),
        _ => text.to_owned(),
    }
}
