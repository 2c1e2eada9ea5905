//! What can be wrong with a placeholder, wherever it stands.

use super::syntax::Value;
use crate::text::problem::{Problem, Result, nearest};
use crate::text::template::Template;

/// A value's template, unless it has a slip on a known name.
pub fn parse(value: &Value, known: &dyn Fn(&str) -> bool) -> Result<Template> {
    let template = Template::parse(&value.text);
    match template.slips(known).into_iter().next() {
        Some((span, advice)) => {
            let message = format!("`{}` is not a valid placeholder", &value.text[span.clone()]);
            Err(Problem::new(message).at(&value.narrow(&span), "here").advise(advice))
        }
        None => Ok(template),
    }
}

/// `row` is a wildcard from a sheet, of which the name may be a column.
pub fn unknown<'a>(name: &str, known: impl Iterator<Item = &'a str>, row: Option<&str>) -> Problem {
    let known: Vec<&str> = known.collect();
    let member = |other: &&&str| other.strip_prefix(name).is_some_and(|key| key.starts_with('.'));
    let near = habit(name).or_else(|| nearest(name, &known).copied());
    let mend = match (known.iter().find(member), near) {
        (Some(member), _) => format!("it is a group: use one of its keys, such as `{{{member}}}`."),
        (None, Some(near)) => format!("did you mean `{{{near}}}`?"),
        (None, None) if let Some(row) = row.filter(|_| !name.contains('.')) => {
            format!(
                "for a column of the sheet, write `{{{row}.{name}}}`; else declare it with `param`."
            )
        }
        (None, None) => {
            "declare it with `param` or `wildcard`, or use it in the output.".to_owned()
        }
    };
    Problem::new(format!("unknown name `{name}`"))
        .advise(format!("{mend} For plain braces, write `{{{{{name}}}}}`"))
}

/// What a name from another tool is called here.
fn habit(name: &str) -> Option<&str> {
    match name.split_once('.') {
        Some(("wildcards" | "input" | "output" | "params" | "config", own)) => Some(own),
        _ => match name {
            "today" | "date" | "ds" => Some("session_date"),
            "threads" => Some("cpus"),
            _ => None,
        },
    }
}

/// Refuses definitions that need each other. `names` ends with the one that it starts with.
pub fn circle<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Problem {
    let names = names.collect::<Vec<_>>().join(" → ");
    Problem::new(format!("these {what} use each other in a circle: {names}"))
        .advise("remove one of the uses")
}
