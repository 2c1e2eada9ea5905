//! The files of `--report` and `--junit`, which cover every build of one command.

use crate::report::html::page::Page;
use crate::report::html::standalone::Report;
use crate::report::junit::Junit;
use crate::survey::event::{Event, Observer};
use crate::survey::project::Edges;
use crate::survey::request::Request;
use crate::text::problem::Problem;

pub struct Reports {
    junit: Option<Junit>,
    /// With what is gathered of the present build.
    page: Option<(Page, Report)>,
    title: String,
    has_build: bool,
}

impl Reports {
    pub fn new([page, junit]: [Option<String>; 2]) -> Self {
        Self {
            junit: junit.map(|file| Junit::new(file.into())),
            page: page.map(|file| (Page::new(file.into()), Report::default())),
            title: String::new(),
            has_build: false,
        }
    }

    pub fn are_wanted(&self) -> bool {
        self.junit.is_some() || self.page.is_some()
    }

    /// Names the next build of a series.
    pub fn begin(&mut self, title: &str) {
        self.title = title.into();
        if let Some(junit) = &mut self.junit {
            junit.begin(title);
        }
    }

    /// `problem` is why the build could not start or go on.
    pub fn end(&mut self, request: &Request, edges: &Edges, problem: Option<&Problem>) {
        self.has_build = true;
        if let Some((junit, problem)) = self.junit.as_mut().zip(problem) {
            junit.refuse(problem);
        }
        if let Some((page, report)) = &mut self.page {
            page.add(&self.title, std::mem::take(report).account(request, edges, problem));
        }
    }

    /// A tick at which nothing is due leaves the last reports as they are.
    pub fn save(&self) {
        if self.has_build {
            self.junit.iter().for_each(Junit::save);
            if let Some((page, _)) = &self.page {
                page.save();
            }
        }
    }
}

impl Observer for Reports {
    fn see(&mut self, event: &Event) {
        if let Some(junit) = &mut self.junit {
            junit.see(event);
        }
        if let Some((_, report)) = &mut self.page {
            report.see(event);
        }
    }
}
