//! The `status` report: counts for each rule, then the jobs that are not fresh and why.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::{Style, style};
use foldhash::HashMap;

use super::states::{self, state_style, state_word};
use super::table::{Cell, Table};
use crate::inspect::view::{JobView, State, Status};
use crate::text::words::{count, number, one_line, tally, unless_zero};

/// For each rule and state.
pub const MOST_JOBS: usize = 10;

pub fn write(out: &mut dyn Write, status: &Status) -> io::Result<()> {
    let mut totals: BTreeMap<State, usize> = BTreeMap::new();
    for (&state, n) in status.rules.iter().flat_map(|rule| &rule.counts) {
        *totals.entry(state).or_default() += n;
    }
    if !status.rules.is_empty() {
        writeln!(out, "{}", rules(status, &totals))?;
    }
    let jobs = jobs(status).to_string();
    if !jobs.is_empty() {
        writeln!(out, "{jobs}")?;
    }
    if !status.leftovers.is_empty() {
        let heading =
            format!("{}, which no job makes now:", count(status.leftovers.len(), "leftover"));
        writeln!(out, "{}", style(heading).bold())?;
        for path in &status.leftovers {
            writeln!(out, "  {}", one_line(path))?;
        }
        writeln!(
            out,
            "`datamake clean --leftovers` removes leftovers; `datamake adopt FILE` keeps one.\n"
        )?;
    }
    let all: usize = totals.values().sum();
    if all == totals.get(&State::Fresh).copied().unwrap_or(0) {
        return writeln!(out, "Everything is fresh ({}).", count(all, "job"));
    }
    let states = tally(totals.iter().map(|(&state, &n)| (state_word(state), n)));
    writeln!(out, "{}: {states}.", count(all, "job"))
}

fn rules(status: &Status, totals: &BTreeMap<State, usize>) -> Table {
    let headings = ["rule"].into_iter().chain(totals.keys().map(|&state| state_word(state)));
    let mut table = Table::new(headings).right(1..=totals.len());
    for rule in &status.rules {
        let mut cells = vec![Cell::from(&rule.rule)];
        cells.extend(totals.keys().map(|state| {
            let n = rule.counts.get(state).copied().unwrap_or(0);
            Cell::styled(unless_zero(n), state_style(*state))
        }));
        if rule.late {
            cells.push(Cell::styled("not all of its jobs are known yet", Style::new().dim()));
        }
        table.row(cells);
    }
    table
}

/// The most pressing states come first.
fn jobs(status: &Status) -> Table {
    let mut groups: Vec<Vec<&JobView>> = Vec::new();
    let mut places = HashMap::default();
    for job in status.jobs.iter().filter(|job| job.state != State::Fresh) {
        let place = *places.entry((&job.rule, job.state)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(job);
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group[0].state));

    let mut table = Table::default();
    for group in groups {
        let state = Cell::styled(state_word(group[0].state), state_style(group[0].state));
        for job in group.iter().take(MOST_JOBS) {
            let detail = match &job.cluster {
                Some(cluster) => format!("on the cluster: {cluster}"),
                None => states::reasons(&job.reasons),
            };
            table.row([state.clone(), Cell::from(&job.job), Cell::from(detail)]);
        }
        let rules = status.rules.iter().filter(|_| group.len() >= MOST_JOBS);
        let rules = rules.filter(|rule| rule.rule == group[0].rule);
        let all: usize = rules.filter_map(|rule| rule.counts.get(&group[0].state)).sum();
        if all > MOST_JOBS {
            let more = format!("… {} more", number(all - MOST_JOBS));
            let hint = format!("of {}; --json lists all", group[0].rule);
            table.row([state, Cell::from(more), Cell::styled(hint, Style::new().dim())]);
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::write;
    use crate::report::samples::{edited_script, written};

    #[test]
    fn shows_counts_reasons_and_leftovers() {
        let expected = "\
rule           fresh  waiting  stale
clean/{s}.csv      1               2
all.csv                     1

stale    clean/a.csv  clean.py changed
stale    clean/b.csv  clean.py changed
waiting  all.csv      waits for clean/a.csv

1 leftover, which no job makes now:
  clean/old.csv
`datamake clean --leftovers` removes leftovers; `datamake adopt FILE` keeps one.

4 jobs: 1 fresh, 1 waiting, 2 stale.
";
        assert_eq!(written(|out| write(out, &edited_script())), expected);
    }

    #[test]
    fn a_long_list_is_cut_short() {
        let mut status = edited_script();
        status.jobs = vec![status.jobs[0].clone(); 20];
        status.rules[0].counts.insert(status.jobs[0].state, 5000);
        let text = written(|out| write(out, &status));
        assert!(text.lines().count() < 30 && text.contains("… 4,990 more"), "{text}");
    }
}
