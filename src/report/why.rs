//! The `why` report: the root cause of a goal that is not fresh, or how a fresh one was made.

use std::io::{self, Write};

use console::{Style, style, truncate_str};
use foldhash::{HashMap, HashSet};
use jiff::tz::TimeZone;

use super::states::{is_own, painted};
use super::table::{Cell, Table};
use crate::inspect::view::{Account, FileView, Provenance, State, Why};
use crate::plan::reason::Reason;
use crate::survey::jobless::OF_ANOTHER_BUILD;
use crate::text::mask::printable;
use crate::text::words::{count, number, one_line, seconds, some_of};

/// Of goals, causes, files and lines, in any one list.
const MOST_ITEMS: usize = 8;
const MOST_JOBS: usize = 20;
const MOST_JOBS_OF_A_RULE: usize = 2;

type Accounts<'a> = HashMap<&'a str, &'a Account>;

pub fn write(out: &mut dyn Write, why: &Why) -> io::Result<()> {
    for source in why.sources.iter().take(MOST_ITEMS) {
        let path = style(one_line(&source.path)).bold();
        let origin = if source.made_by.is_some() {
            OF_ANOTHER_BUILD
        } else {
            "is a source: no job makes it"
        };
        writeln!(out, "{path} {origin}. Its digest is {}.", source.digest)?;
    }
    more(out, 0, why.sources.len(), "source")?;

    let accounts: Accounts = why.jobs.iter().map(|job| (job.job.as_str(), job)).collect();
    let goals = why.goals.iter().filter_map(|goal| accounts.get(goal.as_str()).copied());
    let (fresh, others): (Vec<_>, Vec<_>) = goals.partition(|goal| goal.state == State::Fresh);
    for (index, goal) in others.iter().take(MOST_ITEMS).enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write_causes(out, goal, &accounts)?;
    }
    more(out, 0, others.len(), "goal")?;
    if !fresh.is_empty() {
        if !others.is_empty() {
            writeln!(out)?;
        }
        write_history(out, fresh, &accounts)?;
    }
    Ok(())
}

/// Says how many of `all` items a list left out.
fn more(out: &mut dyn Write, indent: usize, all: usize, noun: &str) -> io::Result<()> {
    match all.saturating_sub(MOST_ITEMS) {
        0 => Ok(()),
        n => writeln!(out, "{:indent$}… and {}", "", count(n, &format!("more {noun}"))),
    }
}

fn files_read(job: &Account) -> impl Iterator<Item = &FileView> {
    job.made.iter().flat_map(|made| made.inputs.iter().chain(&made.implied))
}

/// The goals and the jobs upstream that `follow` admits, nearest first, each with the index of
/// the job through which it was reached.
fn upstream<'a>(
    goals: Vec<&'a Account>,
    accounts: &Accounts<'a>,
    follow: impl Fn(&Account) -> bool,
) -> Vec<(&'a Account, Option<usize>)> {
    let mut seen: HashSet<&str> = goals.iter().map(|goal| goal.job.as_str()).collect();
    let mut found: Vec<_> = goals.into_iter().map(|goal| (goal, None)).collect();
    let mut next = 0;
    while let Some(&(job, _)) = found.get(next) {
        let awaited = job.reasons.iter().filter_map(|reason| match reason {
            Reason::WaitsFor { job } => Some(job),
            _ => None,
        });
        for name in awaited.chain(files_read(job).filter_map(|file| file.made_by.as_ref())) {
            if let Some(&account) = accounts.get(name.as_str())
                && follow(account)
                && seen.insert(name)
            {
                found.push((account, Some(next)));
            }
        }
        next += 1;
    }
    found
}

fn write_causes(out: &mut dyn Write, goal: &Account, accounts: &Accounts) -> io::Result<()> {
    let found = upstream(vec![goal], accounts, |job| job.state != State::Fresh);
    let own = |index: usize| found[index].0.reasons.iter().filter(|reason| is_own(reason));
    let roots: Vec<usize> = (0..found.len())
        .filter(|&index| found[index].0.state != State::Waiting || own(index).next().is_some())
        .collect();

    let mut seen = HashSet::default();
    let mut causes: Vec<&Reason> =
        roots.iter().flat_map(|&index| own(index)).filter(|reason| seen.insert(*reason)).collect();
    if causes.is_empty() {
        causes.extend(&goal.reasons);
    }
    write!(out, "{} {}", style(one_line(&goal.job)).bold(), is_in_state(goal.state))?;
    if !causes.is_empty() {
        write!(out, ": {}", style(some_of(causes.iter(), 3)).bold())?;
    }
    writeln!(out)?;

    for &index in roots.iter().take(MOST_ITEMS) {
        let job = found[index].0;
        if index == 0 && roots.len() == 1 && causes.len() <= 3 {
            writeln!(out, "  {}", style(format!("rule at {}", one_line(&job.place))).dim())?;
            break;
        }
        let place = style(one_line(&job.place)).dim();
        writeln!(out, "\n  {} {} ({place})", one_line(&job.job), is_in_state(job.state))?;
        for reason in own(index).take(MOST_ITEMS) {
            writeln!(out, "    {}", one_line(&reason.to_string()))?;
        }
        more(out, 4, own(index).count(), "reason")?;
        let way = std::iter::successors(found[index].1, |&step| found[step].1);
        let mut way: Vec<String> = way.map(|step| one_line(&found[step].0.job)).collect();
        if way.len() > 5 {
            let gap = format!("({})", count(way.len() - 4, "job"));
            way.splice(2..way.len() - 2, [gap]);
        }
        if !way.is_empty() {
            writeln!(out, "    {}", style(format!("→ {}", way.join(" → "))).dim())?;
        }
    }
    more(out, 2, roots.len(), "job")
}

fn is_in_state(state: State) -> String {
    format!("{} {}", if state == State::Failed { "has" } else { "is" }, painted(state))
}

fn write_history(out: &mut dyn Write, goals: Vec<&Account>, accounts: &Accounts) -> io::Result<()> {
    let found = upstream(goals, accounts, |_| true);
    let mut of_rule: HashMap<&str, usize> = HashMap::default();
    let mut shown = 0;
    for (job, _) in &found {
        let siblings = of_rule.entry(&job.rule).or_default();
        *siblings += 1;
        if *siblings > MOST_JOBS_OF_A_RULE || shown == MOST_JOBS {
            continue;
        }
        if shown > 0 {
            writeln!(out)?;
        }
        shown += 1;
        let (name, place) = (style(one_line(&job.job)).bold(), style(one_line(&job.place)).dim());
        writeln!(out, "{name} {} ({place})", is_in_state(job.state))?;
        if let Some(made) = &job.made {
            write_provenance(out, made)?;
        }
    }
    if shown < found.len() {
        writeln!(out, "\n… and {}; --json has all.", count(found.len() - shown, "more job"))?;
    }
    if found.len() > 1 {
        let mut seen = HashSet::default();
        let sources: Vec<&FileView> = found
            .iter()
            .flat_map(|(job, _)| files_read(job))
            .filter(|file| file.made_by.is_none() && seen.insert(&file.path))
            .collect();
        if !sources.is_empty() {
            writeln!(
                out,
                "\n{}",
                style(format!("From {}", count(sources.len(), "source"))).bold()
            )?;
            write!(out, "{}", files(sources.into_iter()).indent(2))?;
        }
    }
    Ok(())
}

fn write_provenance(out: &mut dyn Write, made: &Provenance) -> io::Result<()> {
    let at = made.at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z");
    if made.adopted {
        field(out, "adopted", [format!("{at}, as found: the recipe did not run")])?;
    } else {
        field(out, "made", [format!("{at} by run {}, in {}", made.run, seconds(made.seconds))])?;
    }
    let cut = |line: &str| truncate_str(&printable(line), 300, "…").into_owned();
    field(out, "command", cut_short(made.command.lines().map(cut).collect()))?;
    let values = made.values.iter().map(|(name, value)| cut(&one_line(&format!("{name}={value}"))));
    field(out, "values", cut_short(values.collect()))?;
    for (label, list) in
        [("inputs", &made.inputs), ("implied", &made.implied), ("outputs", &made.outputs)]
    {
        field(out, label, files(list.iter()).to_string().lines())?;
    }
    Ok(())
}

fn cut_short(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > 2 * MOST_ITEMS {
        let rest = lines.drain(2 * MOST_ITEMS..).count();
        lines.push(format!("… {} more", number(rest)));
    }
    lines
}

fn field(
    out: &mut dyn Write,
    mut label: &str,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    for line in lines {
        writeln!(out, "  {:7}  {}", style(label).dim(), line.as_ref())?;
        label = "";
    }
    Ok(())
}

fn files<'a>(files: impl ExactSizeIterator<Item = &'a FileView>) -> Table {
    let rest = files.len().saturating_sub(MOST_ITEMS);
    let mut table = Table::default();
    for file in files.take(MOST_ITEMS) {
        let digest = file.digest.get(..12).unwrap_or(&file.digest);
        table.row([Cell::from(&file.path), Cell::styled(digest, Style::new().dim())]);
    }
    if rest > 0 {
        table.row([format!("… {} more", number(rest))]);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::write;
    use crate::inspect::view::{Account, FileView, Provenance, State, Why};
    use crate::plan::reason::Reason;
    use crate::report::samples::written;

    /// Job `0` is the goal; each job reads the next, and the last reads `raw.csv`.
    fn chain(length: usize) -> Why {
        let account = |n: usize| {
            let made_by = (n + 1 < length).then(|| (n + 1).to_string());
            let path = made_by.clone().unwrap_or("raw.csv".into());
            let made = Provenance {
                run: 3,
                at: jiff::Timestamp::UNIX_EPOCH,
                seconds: 1.0,
                adopted: n == 1,
                command: format!("cat {path}"),
                values: vec![("limit".into(), "5".into())],
                inputs: vec![FileView { path, digest: "ab".repeat(32), made_by }],
                implied: Vec::new(),
                outputs: Vec::new(),
            };
            let (job, place) = (n.to_string(), "Datafile.kdl:1".into());
            let (state, reasons) = (State::Fresh, Vec::new());
            Account { rule: job.clone(), job, place, state, reasons, made: Some(made) }
        };
        Why { goals: vec!["0".into()], jobs: (0..length).map(account).collect(), sources: vec![] }
    }

    #[test]
    fn the_root_cause_comes_first_however_far_away() {
        let mut why = chain(20_000);
        for (n, job) in why.jobs.iter_mut().enumerate() {
            job.state = State::Waiting;
            job.reasons = vec![Reason::WaitsFor { job: (n + 1).to_string() }];
        }
        why.jobs[19_999].state = State::Stale;
        why.jobs[19_999].reasons = vec![Reason::InputChanged { path: "raw.csv".into() }];
        let expected = "\
0 is waiting: raw.csv changed

  19999 is stale (Datafile.kdl:1)
    raw.csv changed
    → 19998 → 19997 → (19,995 jobs) → 1 → 0
";
        assert_eq!(written(|out| write(out, &why)), expected);
    }

    #[test]
    fn a_fresh_goal_is_traced_to_its_sources() {
        let text = written(|out| write(out, &chain(1000)));
        assert!(text.starts_with("0 is fresh (Datafile.kdl:1)\n  made     19"), "{text}");
        assert!(
            text.contains("  command  cat 1\n  values   limit=5\n  inputs   1  abababababab\n")
        );
        assert_eq!(text.matches("adopted").count(), 1);
        let end =
            "… and 980 more jobs; --json has all.\n\nFrom 1 source\n  raw.csv  abababababab\n";
        assert!(text.ends_with(end), "{text}");
    }
}
