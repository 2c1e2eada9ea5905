//! The likely mistakes that show in a Datafile alone.

use super::model::{Datafile, Origin, Unused};
use super::rule::{Output, Rule, Values, Wildcard};
use super::session;
use crate::text::path;
use crate::text::problem::Problem;
use crate::text::template::Part;

pub fn check(datafile: &Datafile) -> Vec<Problem> {
    let mut problems: Vec<_> = datafile.unused.iter().map(unused).collect();
    for (index, rule) in datafile.rules.iter().enumerate() {
        problems.extend(near_parameters(datafile, index));
        problems.extend(rule.wildcards.iter().filter_map(unread_sheet));
        for output in &rule.outputs {
            problems.extend(unstaged(rule, &output.node));
            problems.extend(starred(&output.node));
        }
    }
    problems.sort_by_key(|problem| {
        problem.place().map(|place| (place.file.name().to_owned(), place.span.start))
    });
    // Several rules may use one declaration.
    problems.dedup_by(|a, b| a.with_place() == b.with_place());
    problems
}

fn unused(Unused { kind, name, place }: &Unused) -> Problem {
    Problem::new(format!("the {kind} `{name}` is never used"))
        .at(place, "declared here")
        .advise("use it or remove it")
}

/// A mistyped parameter in an output is no error: it becomes a wildcard.
fn near_parameters(datafile: &Datafile, index: usize) -> impl Iterator<Item = Problem> {
    let undeclared = datafile.rules[index].wildcards.iter().filter(|w| w.values.is_none());
    undeclared.filter(|w| w.limit.is_none() && w.name.len() > 2).filter_map(move |wildcard| {
        let seen = |origin| !matches!(origin, Origin::Rule(rule) if rule != index);
        let params = datafile.params.iter().filter(|param| seen(param.origin));
        let mut names = params.map(|param| param.name.as_str()).chain(session::NAMES);
        let name = &wildcard.name;
        let near = names.find(|other| strsim::osa_distance(name, other) == 1)?;
        let message = format!("the wildcard `{name}` is one letter from the parameter `{near}`");
        let advice = format!("write `{{{near}}}` if that was meant, or rename the wildcard");
        Some(Problem::new(message).at(&wildcard.place, "a wildcard").advise(advice))
    })
}

/// A lone value that is the name of a table, where the property in front of it was forgotten.
fn unread_sheet(wildcard: &Wildcard) -> Option<Problem> {
    let Some(Values::List(values)) = &wildcard.values else { return None };
    let [value] = &values[..] else { return None };
    let (name, file) = (&wildcard.name, &value.template.source);
    let property = match &*file.rsplit_once('.')?.1.to_ascii_lowercase() {
        "csv" | "tsv" => "sheet",
        "txt" | "list" => "lines",
        _ => return None,
    };
    let message = format!("the only value of the wildcard `{name}` is the text `{file}`");
    let advice = format!("to take its values from that file, write `{property}=\"{file}\"`");
    Some(Problem::new(message).at(&value.place, "a value, not a file to read").advise(advice))
}

fn unstaged(rule: &Rule, output: &Output) -> Option<Problem> {
    let written = path::normalize(&output.path.template.source);
    let joins = |c: char| c.is_alphanumeric() || "_-./{}".contains(c);
    let spells = |text: &str| {
        text.match_indices(&*written).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + written.len()..]);
            let inside = output.folder && after.starts_with('/');
            !before.strip_suffix("./").unwrap_or(before).ends_with(joins)
                && (inside || !after.starts_with(joins))
        })
    };
    let run = rule.run.iter().map(|run| &run.node).find(|run| spells(&run.template.source))?;
    let placeholder = output.name.as_deref().unwrap_or("output");
    let advice = format!("write `{{{placeholder}}}`, or mark the output in-place=#true");
    let message = format!("`{written}` is spelled out, so readers can see it half written");
    (!output.in_place)
        .then(|| Problem::new(message).at(&run.place, "in this recipe").advise(advice))
}

fn starred(output: &Output) -> Option<Problem> {
    let starred = |part: &Part| matches!(part, Part::Text(text) if text.contains('*'));
    output.path.template.parts.iter().any(starred).then(|| {
        Problem::new("an output is never a glob, so this `*` is part of the file's name")
            .at(&output.path.place, "here")
            .advise("use a wildcard such as `{name}`, or a folder output that ends in `/`")
    })
}
