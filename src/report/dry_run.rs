//! The `--dry-run` report: what would run, why and how, and what each cause would cost.

use std::fmt::{self, Display};
use std::io::{self, Write};

use console::style;
use foldhash::HashMap;

use super::states::{self, is_own, state_style};
use crate::inspect::view::{JobView, State, Status};
use crate::plan::reason::Reason;
use crate::text::mask::printable;
use crate::text::words::{self, count, number, one_line, seconds};

const MOST_CAUSES: usize = 10;

pub fn write(out: &mut dyn Write, status: &Status) -> io::Result<()> {
    let jobs: Vec<&JobView> = status.jobs.iter().filter(|job| job.state != State::Fresh).collect();
    let late: Vec<&str> = status.rules.iter().filter(|r| r.late).map(|r| r.rule.as_str()).collect();
    if jobs.is_empty() && late.is_empty() {
        return writeln!(out, "Nothing to do: everything is fresh.");
    }
    for job in &jobs {
        write_job(out, job)?;
    }
    writeln!(out)?;

    let mut causes = causes(&jobs);
    causes.sort_by(|(_, a), (_, b)| b.seconds.total_cmp(&a.seconds).then(b.jobs.cmp(&a.jobs)));
    let total = Cost::sum(&causes);
    let (shown, rest) = causes.split_at(causes.len().min(MOST_CAUSES));
    for (cause, cost) in shown {
        let cause = cause.map_or("other".into(), |cause| one_line(&cause.to_string()));
        writeln!(out, "{}: {cost}", style(cause).bold())?;
    }
    if !rest.is_empty() {
        writeln!(out, "{}: {}", count(rest.len(), "more cause"), Cost::sum(rest))?;
    }
    if causes.len() > 1 {
        writeln!(out, "In all: {total}")?;
    }
    if !late.is_empty() {
        let rules = words::some_of(late.iter(), 5);
        writeln!(out, "Not counted: jobs of {rules}, which wait for a list that is not made yet.")?;
    }
    if total.timed > 0 && total.jobs > 1 {
        let note = "Times are from past runs, added up as if one job ran at a time.";
        writeln!(out, "{}", style(note).dim())?;
    }
    Ok(())
}

fn write_job(out: &mut dyn Write, job: &JobView) -> io::Result<()> {
    let verb = match job.state {
        State::Restorable => "would restore",
        // It stays fresh if what it waits for comes out the same.
        State::Waiting => "may run",
        State::Running => "already running",
        State::Fresh | State::Stale | State::Failed => "would run",
    };
    write!(out, "{} {}", state_style(job.state).apply_to(verb), style(one_line(&job.job)).bold())?;
    if !job.reasons.is_empty() {
        write!(out, ": {}", states::reasons(&job.reasons))?;
    }
    writeln!(out)?;
    if job.state != State::Restorable {
        for line in job.command.iter().flat_map(|command| command.lines()) {
            writeln!(out, "    {}", printable(line))?;
        }
    }
    Ok(())
}

/// Charges each job once: to its own first reason, or else to that of the job that it waits for.
fn causes<'a>(jobs: &[&'a JobView]) -> Vec<(Option<&'a Reason>, Cost)> {
    let mut causes: Vec<(Option<&Reason>, Cost)> = Vec::new();
    let mut by_reason = HashMap::default();
    let awaited = |job: &'a JobView| {
        job.reasons.iter().filter_map(|reason| match reason {
            Reason::WaitsFor { job } => Some(job.as_str()),
            _ => None,
        })
    };
    let mut by_job: HashMap<&str, Option<usize>> =
        jobs.iter().flat_map(|job| awaited(job)).map(|job| (job, None)).collect();
    for job in jobs {
        let own = job.reasons.iter().find(|reason| is_own(reason));
        let inherited = awaited(job).filter(|_| own.is_none()).find_map(|job| by_job[job]);
        let reason = own.or(job.reasons.first());
        let index = inherited.unwrap_or_else(|| {
            *by_reason.entry(reason).or_insert_with(|| {
                causes.push((reason, Cost::default()));
                causes.len() - 1
            })
        });
        by_job.entry(&job.job).and_modify(|cause| *cause = Some(index));
        causes[index].1.add(job);
    }
    causes
}

#[derive(Clone, Copy, Default)]
struct Cost {
    jobs: usize,
    restored: usize,
    /// How many of the jobs that would run have a past duration.
    timed: usize,
    seconds: f64,
}

impl Cost {
    fn add(&mut self, job: &JobView) {
        self.jobs += 1;
        if job.state == State::Restorable {
            self.restored += 1;
        } else if let Some(seconds) = job.seconds {
            self.timed += 1;
            self.seconds += seconds;
        }
    }

    fn sum(causes: &[(Option<&Reason>, Self)]) -> Self {
        causes.iter().fold(Self::default(), |sum, (_, cost)| Self {
            jobs: sum.jobs + cost.jobs,
            restored: sum.restored + cost.restored,
            timed: sum.timed + cost.timed,
            seconds: sum.seconds + cost.seconds,
        })
    }
}

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", count(self.jobs, "job"))?;
        if self.restored > 0 {
            write!(f, " ({} restored)", number(self.restored))?;
        }
        if self.timed > 0 {
            write!(f, ", about {}", seconds(self.seconds))?;
            match self.jobs - self.restored - self.timed {
                0 => {}
                untimed => write!(f, " plus {} never timed", number(untimed))?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::write;
    use crate::inspect::view::State;
    use crate::plan::reason::Reason;
    use crate::report::samples::{edited_script, written};
    use crate::text::words::seconds;

    #[test]
    fn a_waiting_job_is_charged_to_the_root_cause() {
        let expected = format!(
            "\
would run clean/a.csv: clean.py changed
    clean.py raw/a.csv
would run clean/b.csv: clean.py changed
    clean.py raw/b.csv
may run all.csv: waits for clean/a.csv
    cat clean/*

clean.py changed: 3 jobs, about {}
Times are from past runs, added up as if one job ran at a time.
",
            seconds(180.0)
        );
        assert_eq!(written(|out| write(out, &edited_script())), expected);
    }

    #[test]
    fn restoring_costs_nothing_and_unknown_times_are_owned_up_to() {
        let mut status = edited_script();
        status.jobs[1].state = State::Restorable;
        status.jobs[1].reasons = vec![Reason::RecipeChanged];
        status.jobs[2].seconds = None;
        let text = written(|out| write(out, &status));
        let total =
            format!("In all: 3 jobs (1 restored), about {} plus 1 never timed", seconds(60.0));
        assert!(text.contains(&total) && !text.contains("raw/b.csv"), "{text}");
    }
}
