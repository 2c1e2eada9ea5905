//! A build as a person follows it: on a terminal, in a plain log or under GitHub Actions.

mod actions;
mod bar;
mod failures;
mod screen;
mod summary;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use console::Style;

use self::failures::Failures;
use self::screen::Screen;
use crate::report::states;
use crate::survey::event::{Event, Failure, Observer, Progress, Shelf, Summary};
use crate::text::mask::printable;
use crate::text::words::{self, count, one_line, seconds};

/// With more jobs than this, a terminal names only the slow ones and those that printed.
const FEW_JOBS: usize = 40;
const SLOW_SECONDS: f64 = 10.0;
/// How often a plain log says how far the build is.
const PLAIN_PROGRESS_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

pub struct Terminal {
    verbosity: Verbosity,
    screen: Screen,
    failures: Failures,
    stdout_clear: bool,
    name_every_job: bool,
    last_plain_progress: Instant,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        Self::on(Screen::detect(), verbosity)
    }

    /// Leaves standard output to another observer: tasks' lines go to standard error.
    #[must_use]
    pub fn keep_stdout_clear(mut self) -> Self {
        self.stdout_clear = true;
        self
    }

    fn on(screen: Screen, verbosity: Verbosity) -> Self {
        Self {
            verbosity,
            screen,
            failures: Failures::default(),
            stdout_clear: false,
            name_every_job: true,
            last_plain_progress: Instant::now(),
        }
    }

    fn say(&mut self, verb: &str, style: Style, text: &str) {
        self.screen.line(&headed(verb, style, text));
    }

    /// What even a quiet build shows.
    fn see_essential(&mut self, event: &Event) {
        match event {
            Event::JobOutput { job, line } => match (self.verbosity, self.stdout_clear) {
                (Verbosity::Quiet | Verbosity::Normal, false) => self.screen.task_line(line),
                (Verbosity::Quiet, true) => {}
                _ => {
                    let mark = paint(Style::new().dim(), &format!("{} │", one_line(job)));
                    self.screen.line(&format!("{mark} {}", printable(line)));
                }
            },
            Event::JobFailed { failure } => self.failed(failure),
            Event::HookFailed { hook, cause } => {
                let mut lines = cause.lines();
                let text = format!("the hook {hook}: {}", lines.next().unwrap_or_default());
                self.say("failed", Style::new().yellow(), &text);
                for line in lines {
                    self.say("", Style::new(), line);
                }
            }
            Event::Rescued { path, to } => {
                let text =
                    format!("{path} held what datamake cannot make again, and is kept as {to}");
                self.say("rescued", Style::new().yellow(), &text);
            }
            Event::Finished(_) => {
                self.screen.remove_bar();
                self.failures.report(&mut self.screen);
            }
            _ => {}
        }
    }

    fn see_routine(&mut self, event: &Event) {
        let verbose = self.verbosity == Verbosity::Verbose;
        let (cyan, yellow) = (Style::new().cyan(), Style::new().yellow());
        match event {
            Event::Waiting { run, pid, goals } => {
                let goals = match goals.as_slice() {
                    [] => "the default goals".into(),
                    goals => words::some_of(goals.iter(), 3),
                };
                let text = format!("for run {run} (process {pid}), which is building {goals}");
                self.say("waiting", yellow, &text);
            }
            Event::Started { jobs, fresh, .. } => {
                let few = jobs.saturating_sub(*fresh) <= FEW_JOBS;
                self.name_every_job = few || verbose || !self.screen.is_live();
            }
            Event::Progress(progress) => self.progress(progress),
            Event::JobStarted { job, reasons, .. } if verbose && !reasons.is_empty() => {
                self.say("running", cyan, &format!("{job}: {}", states::reasons(reasons)));
            }
            Event::JobStarted { job, task, .. } if verbose || (*task && self.name_every_job) => {
                self.say("running", cyan, job);
            }
            Event::JobQueued { job, id, state } if self.name_every_job => {
                self.say("cluster", cyan, &format!("{job}: {state} as {id}"));
            }
            Event::JobBuilt { job, seconds: took, tail, .. }
                if self.name_every_job || !tail.is_empty() || *took >= SLOW_SECONDS =>
            {
                let text = format!("{job} ({})", seconds(*took));
                self.screen.group(&headed("built", Style::new().green(), &text), tail);
            }
            Event::JobRestored { job, from, .. } if self.name_every_job => {
                let shelf = match from {
                    Shelf::Store => "the store",
                    Shelf::Cache => "the shared cache",
                };
                self.say("restored", Style::new().green(), &format!("{job} from {shelf}"));
            }
            Event::JobRetrying { failure: Failure { job, attempt, cause, .. }, delay } => {
                let text = format!("{job} in {} (attempt {attempt}: {cause})", seconds(*delay));
                self.say("retrying", yellow, &text);
            }
            Event::JobStopped { job, .. } if self.name_every_job => {
                self.say("stopped", yellow, job);
            }
            Event::Notice { text } => {
                for (index, line) in text.lines().enumerate() {
                    self.say(if index == 0 { "note" } else { "" }, yellow.clone(), line);
                }
            }
            Event::Finished(summary) => self.finished(summary),
            _ => {}
        }
    }

    /// The full message waits for the end, where it has its count and does not scroll away.
    fn failed(&mut self, failure: &Failure) {
        if self.failures.add(failure) && self.verbosity != Verbosity::Quiet {
            let log = failure.log.as_ref().map(|log| format!(" (log: {log})")).unwrap_or_default();
            let cause = failure.cause.lines().next().unwrap_or_default();
            self.say("failed", Style::new().red(), &format!("{}: {cause}{log}", failure.job));
        }
    }

    fn progress(&mut self, progress: &Progress) {
        if self.screen.is_live() {
            self.screen.draw_bar(progress);
        } else if self.last_plain_progress.elapsed() >= PLAIN_PROGRESS_INTERVAL {
            self.last_plain_progress = Instant::now();
            let mut text = bar::headline(progress);
            if let Some(longest) = progress.running.first() {
                text += &format!("; {} has run for {}", longest.job, seconds(longest.seconds));
            }
            if let Some(oldest) = progress.transfers.first() {
                text += &format!("; {}", bar::transfer(oldest));
            }
            self.say("progress", Style::new().cyan(), &text);
        }
    }

    fn finished(&mut self, summary: &Summary) {
        if summary.run.is_some() {
            self.screen.line("");
            for line in summary::table(summary).to_string().lines() {
                self.screen.line(line);
            }
        }
        let Some(mut verdict) = summary::verdict(summary) else { return };
        if summary.leftovers > 0 {
            let them = if summary.leftovers == 1 { "it" } else { "them" };
            let leftovers = count(summary.leftovers, "leftover");
            verdict += &format!(" Skipped {leftovers}; `datamake status` lists {them}.");
        }
        self.screen.line(&verdict);
    }
}

impl Observer for Terminal {
    fn see(&mut self, event: &Event) {
        self.see_essential(event);
        if self.verbosity != Verbosity::Quiet {
            self.see_routine(event);
        }
        // Progress does not come before a build starts, nor after it ends.
        if matches!(
            event,
            Event::Progress(_)
                | Event::Waiting { .. }
                | Event::Notice { .. }
                | Event::Rescued { .. }
                | Event::HookFailed { .. }
                | Event::Finished(_)
        ) {
            self.screen.flush();
        }
    }
}

/// A build that ends in an error may never send `Finished`.
impl Drop for Terminal {
    fn drop(&mut self) {
        self.screen.remove_bar();
        self.failures.report(&mut self.screen);
        self.screen.flush();
    }
}

fn paint(style: Style, text: &str) -> String {
    style.for_stderr().apply_to(text).to_string()
}

/// The verbs end in one column, so that the eye can run down the names.
fn headed(verb: &str, style: Style, text: &str) -> String {
    format!("{} {}", paint(style.bold(), &format!("{verb:>8}")), one_line(text))
}
