//! Values as text: names, types, and the syntax of lists.

use super::model::Kind;
use super::rule::Argument;
use super::session;
use super::syntax::Value;
use crate::text::problem::{Problem, Result};
use crate::text::{date, units};

const KINDS: [(&str, Kind); 6] = [
    ("string", Kind::String),
    ("int", Kind::Int),
    ("float", Kind::Float),
    ("bool", Kind::Bool),
    ("date", Kind::Date),
    ("list", Kind::List),
];

/// The built-in placeholders, apart from the session values.
pub(super) const BUILT_INS: [&str; 4] = ["input", "output", "cpus", "attempt"];

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn not_a_name(text: &str) -> Problem {
    Problem::new(format!("`{text}` is not a valid name"))
        .advise("a name has letters, digits and `_`, and does not start with a digit")
}

/// Checks a name that the user gives to a placeholder.
pub(super) fn check_name(name: &Value, dots: bool) -> Result<()> {
    name.read(|text| {
        if !(is_name(text) || dots && text.split('.').all(is_name)) {
            return Err(not_a_name(text));
        }
        check_free(text)
    })
}

pub(super) fn check_free(name: &str) -> Result<()> {
    if BUILT_INS.contains(&name) || session::NAMES.contains(&name) {
        Err(Problem::new(format!("`{name}` is the name of a built-in placeholder"))
            .advise("choose another name"))
    } else {
        Ok(())
    }
}

pub(super) fn kind_named(name: &str) -> Result<Kind> {
    KINDS.iter().find(|(other, _)| *other == name).map(|pair| pair.1).ok_or_else(|| {
        Problem::new(format!("unknown type `{name}`"))
            .advise("the types are string, int, float, bool, date and list")
            .suggest(name, KINDS.map(|pair| pair.0))
    })
}

fn is_int(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let based = |(prefix, radix)| unsigned.strip_prefix(prefix).map(|digits| (digits, radix));
    let found = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(based);
    let (digits, radix) = found.unwrap_or((unsigned, 10));
    digits.starts_with(|c: char| c.is_digit(radix))
        && digits.chars().all(|c| c.is_digit(radix) || c == '_')
}

pub(super) fn is_number(text: &str) -> bool {
    let numeric =
        text.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit());
    is_int(text) || numeric && text.replace('_', "").parse::<f64>().is_ok()
}

/// The type of a value that a params file writes without quotes.
pub(super) fn kind_of(text: &str) -> Kind {
    match text {
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Kind::Bool,
        _ if is_int(text) => Kind::Int,
        _ if is_number(text) => Kind::Float,
        _ => Kind::String,
    }
}

/// The items that `text` gives a parameter of this type and these choices.
pub fn read(name: &str, kind: Kind, choices: &[String], text: &str) -> Result<Vec<String>> {
    let wrong = |wanted: &str| Problem::new(format!("`{name}` takes {wanted}, not `{text}`"));
    let explained = |problem: Problem| {
        let advice = problem.advice().unwrap_or_default();
        Problem::new(format!("`{name}`: {problem}")).advise(advice)
    };
    let items = match kind {
        Kind::Int if !is_int(text) => {
            let advice = "if other values are meant too, give its `param` another type=";
            return Err(wrong("a whole number").advise(advice));
        }
        Kind::Float if !is_number(text) && text.parse::<f64>().is_err() => {
            return Err(wrong("a number").advise("write it like 0.5 or 1e-3"));
        }
        Kind::Bool => {
            let truth = units::boolean(text).ok_or_else(|| wrong("true or false"))?;
            vec![truth.to_string()]
        }
        Kind::Date => vec![date::normalize(text).map_err(explained)?],
        Kind::List => split(text).map_err(explained)?,
        Kind::String | Kind::Int | Kind::Float => vec![text.to_owned()],
    };
    match items.iter().find(|item| !choices.is_empty() && !choices.contains(item)) {
        Some(item) => {
            let all = choices.join(", ");
            Err(Problem::new(format!("`{name}` cannot be `{item}`: its choices are {all}"))
                .suggest(item, choices))
        }
        None => Ok(items),
    }
}

impl Argument {
    /// Applies the type and choices to the items that its `value` gives a job.
    pub fn checked(&self, items: Vec<String>) -> Result<Vec<String>> {
        let kind = match self.kind {
            // A list that is passed on whole is split already.
            Some(Kind::List) if self.value.template.lone_hole().is_some() => Kind::String,
            kind => kind.unwrap_or(Kind::String),
        };
        let each = items.iter().map(|item| read(&self.name, kind, &self.choices, item));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }
}

/// The text from which [`read`] gets these items back.
pub fn spell(kind: Kind, items: &[String]) -> String {
    let quote = |item: &String| {
        let plain = !item.is_empty() && item.trim() == item && !item.contains([',', '"']);
        if plain { item.clone() } else { format!("\"{}\"", item.replace('"', "\"\"")) }
    };
    match kind {
        Kind::List => items.iter().map(quote).collect::<Vec<_>>().join(","),
        _ => items.concat(),
    }
}

/// A list's items. They are trimmed and empty ones are dropped, unless they are quoted as in CSV.
pub(super) fn split(text: &str) -> Result<Vec<String>> {
    let misquoted = || {
        Problem::new(format!("the quotes in the list `{text}` do not enclose one item"))
            .advise("quote an item whole, and write a quote inside it twice: a,\"b,c\"")
    };
    let (mut items, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        if rest.starts_with('"') {
            let mut pieces = Vec::new();
            while let Some(inner) = rest.strip_prefix('"') {
                let (piece, after) = inner.split_once('"').ok_or_else(misquoted)?;
                pieces.push(piece);
                rest = after;
            }
            items.push(pieces.join("\""));
            rest = rest.trim_start();
            if !rest.is_empty() && !rest.starts_with(',') {
                return Err(misquoted());
            }
        }
        let (item, after) = rest.split_once(',').unwrap_or((rest, ""));
        if !item.trim().is_empty() {
            items.push(item.trim().to_owned());
        }
        rest = after.trim_start();
    }
    Ok(items)
}
