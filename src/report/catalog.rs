//! The `list` report: rules, parameters and schedules, with their help.

use std::io::{self, Write};

use console::{Style, style, truncate_str};

use super::table::{Cell, Table};
use crate::inspect::catalog::{Catalog, ParamEntry};
use crate::text::words::{one_line, some_of};

pub fn write(out: &mut dyn Write, catalog: &Catalog) -> io::Result<()> {
    let help = |help: &Option<String>| Cell::from(help.as_deref().unwrap_or_default());
    let rules = |task: bool| {
        let rules = catalog.rules.iter().filter(move |rule| rule.task == task);
        rules.map(move |rule| {
            let name = if task { rule.rule.clone() } else { some_of(rule.outputs.iter(), 3) };
            vec![name.into(), help(&rule.help)]
        })
    };
    let params = catalog.params.iter().map(|param| {
        let value = match &param.value {
            Some(value) if value.is_empty() => "\"\"".into(),
            Some(value) => truncate_str(&one_line(value), 40, "…").into(),
            None => Cell::styled("(required)", Style::new().yellow()),
        };
        vec![
            (&param.name).into(),
            value,
            Cell::styled(domain(param), Style::new().dim()),
            help(&param.help),
        ]
    });
    let schedules = catalog.schedules.iter().map(|schedule| {
        let goals = some_of(schedule.goals.iter(), 3);
        vec![(&schedule.name).into(), (&schedule.when).into(), goals.into(), help(&schedule.help)]
    });
    let sections: [(&str, Vec<Vec<Cell>>); 5] = [
        ("Targets", rules(false).collect()),
        ("Tasks", rules(true).collect()),
        ("Parameters", params.collect()),
        ("Schedules", schedules.collect()),
        ("Default goals", catalog.defaults.iter().map(|goal| vec![goal.into()]).collect()),
    ];
    for (index, (title, rows)) in
        sections.into_iter().filter(|(_, rows)| !rows.is_empty()).enumerate()
    {
        let mut table = Table::default().indent(2);
        for row in rows {
            table.row(row);
        }
        write!(out, "{}{}\n{table}", if index > 0 { "\n" } else { "" }, style(title).bold())?;
    }
    Ok(())
}

/// The values that a parameter takes, and where it is seen.
fn domain(param: &ParamEntry) -> String {
    let values = if param.choices.is_empty() {
        format!("{:?}", param.kind).to_lowercase()
    } else {
        param.choices.join("|")
    };
    match &param.rule {
        Some(rule) => format!("{values}, in {rule}"),
        None => values,
    }
}
