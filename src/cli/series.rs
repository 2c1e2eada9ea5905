//! The builds of one tick or backfill, which share their reports and their exit status.

use std::ops::ControlFlow;

use super::build::Options;
use super::reports::Reports;
use super::{Exit, output};
use crate::survey::request::Request;
use crate::text::words::{count, number, some_of};

pub struct Series<'a> {
    options: &'a Options,
    reports: Reports,
    worst: Exit,
    succeeded: usize,
    /// The titles of the others.
    unsuccessful: Vec<String>,
}

impl<'a> Series<'a> {
    pub fn new(options: &'a Options, request: &Request) -> Self {
        let reports = Reports::new(options.report_files(request));
        Self { options, reports, worst: Exit::Success, succeeded: 0, unsuccessful: Vec::new() }
    }

    /// Whether several processes would mix their output, or replace each other's reports.
    pub fn needs_one_process(&self) -> bool {
        self.options.dry_run || self.reports.are_wanted()
    }

    /// Builds one session time. Only a signal or `--fail-fast` holds back the later ones.
    pub fn build(&mut self, request: &Request, title: &str) -> ControlFlow<()> {
        if !self.options.quiet {
            output::say(&format!("Schedule {title}"));
        }
        self.reports.begin(title);
        let exit = self.options.build_into(request, &mut self.reports).unwrap_or_else(|problem| {
            output::complain(&problem);
            Exit::Refused
        });
        match exit {
            Exit::Success => self.succeeded += 1,
            _ => self.unsuccessful.push(title.into()),
        }
        self.worst = self.worst.max(exit);
        match self.worst {
            Exit::Signal(_) => ControlFlow::Break(()),
            Exit::Failure | Exit::Refused if self.options.fail_fast => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    }

    /// Sums up, since a failure among many builds has scrolled away by now.
    pub fn finish(self, unreached: usize) -> Exit {
        self.reports.save();
        let all = self.succeeded + self.unsuccessful.len() + unreached;
        if all > 1 && !self.options.dry_run && !self.options.quiet {
            let (good, all) = (number(self.succeeded), count(all, "session time"));
            output::say("");
            output::say(&format!("{good} of {all} succeeded."));
            if !self.unsuccessful.is_empty() {
                let rest = some_of(self.unsuccessful.iter(), 10);
                output::say(&format!("Not done: {rest}. `datamake retry` takes them one by one."));
            }
        }
        self.worst
    }
}
