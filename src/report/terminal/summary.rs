//! How a build closes: a table with a row for each rule, and a verdict.

use console::{Style, truncate_str};

use super::paint;
use crate::report::table::{Cell, Table};
use crate::survey::event::{Ending, Summary, Tally};
use crate::text::words::{count, one_line, seconds, some_of, tally, unless_zero};

const OUTCOMES: [&str; 5] = ["built", "fresh", "restored", "failed", "blocked"];
/// A longer table keeps the rules that matter most: those with failures, then the slowest.
const MOST_ROWS: usize = 40;

fn counts(rule: &Tally) -> [usize; 5] {
    [rule.built, rule.fresh, rule.restored, rule.failed, rule.blocked]
}

fn sum<'a>(rule: String, rules: impl Iterator<Item = &'a Tally>) -> Tally {
    rules.fold(Tally { rule, ..Tally::default() }, |mut sum, rule| {
        sum.built += rule.built;
        sum.fresh += rule.fresh;
        sum.restored += rule.restored;
        sum.failed += rule.failed;
        sum.blocked += rule.blocked;
        sum.seconds += rule.seconds;
        sum
    })
}

pub fn table(summary: &Summary) -> Table {
    let rules = &summary.rules;
    let mut order: Vec<usize> = (0..rules.len()).collect();
    order.sort_by(|&a, &b| {
        rules[b].failed.cmp(&rules[a].failed).then(rules[b].seconds.total_cmp(&rules[a].seconds))
    });
    let (shown, rest) = order.split_at_mut(rules.len().min(MOST_ROWS));
    shown.sort_unstable();

    let headings = ["rule"].into_iter().chain(OUTCOMES).chain(["time", "parameters"]);
    let mut table = Table::new(headings).right(1..=6).for_stderr();
    for &index in shown.iter() {
        table.row(row(&rules[index]));
    }
    if !rest.is_empty() {
        let name = format!("({})", count(rest.len(), "more rule"));
        table.row(row(&sum(name, rest.iter().map(|&index| &rules[index]))));
    }
    table
}

fn row(rule: &Tally) -> Vec<Cell> {
    let plain = Style::new;
    let styles = [plain().green(), plain(), plain().green(), plain().red(), plain().yellow()];
    let params = rule
        .params
        .iter()
        .map(|(name, value)| format!("{name}={}", truncate_str(&one_line(value), 30, "…")));
    let mut cells = vec![Cell::from(&rule.rule)];
    cells
        .extend(counts(rule).into_iter().zip(styles).map(|(n, s)| Cell::styled(unless_zero(n), s)));
    cells.push(if rule.seconds > 0.0 { seconds(rule.seconds) } else { String::new() }.into());
    cells.push(Cell::styled(some_of(params, 6), plain().dim()));
    cells
}

/// None if the build was refused before it began: the error that follows says it all.
pub fn verdict(summary: &Summary) -> Option<String> {
    let total = sum(String::new(), summary.rules.iter());
    let (word, link, style) = match (summary.ending, summary.run) {
        (Ending::Refused, None) => return None,
        (Ending::Succeeded, None) => {
            return Some(match total.fresh {
                0 => "Nothing to do.".into(),
                1 => "Nothing to do: 1 job is fresh.".into(),
                n => format!("Nothing to do: {} are fresh.", count(n, "job")),
            });
        }
        (Ending::Succeeded, _) => ("Done", "in", Style::new().green()),
        (Ending::Failed, _) => ("Failed", "after", Style::new().red()),
        (Ending::Refused, _) => ("Stopped", "after", Style::new().red()),
        (Ending::Interrupted, _) => ("Interrupted", "after", Style::new().yellow()),
    };
    let mut text = format!("{} {link} {}", paint(style.bold(), word), seconds(summary.seconds));
    let jobs = tally(OUTCOMES.into_iter().zip(counts(&total)));
    if !jobs.is_empty() {
        text += &format!(": {jobs}");
    }
    if let Some(run) = summary.run {
        text += &format!(" (run {run})");
    }
    Some(text + ".")
}
