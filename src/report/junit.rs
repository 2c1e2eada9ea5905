//! Builds as a JUnit report for CI: a suite for each rule, a case for each job.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use foldhash::HashMap;

use super::xml::escape;
use crate::survey::event::{Ending, Event, Failure, Observer, Summary};
use crate::text::problem::Problem;
use crate::text::words::{count, one_line};

#[derive(Debug)]
pub struct Junit {
    path: PathBuf,
    suites: Vec<Suite>,
    /// The suites of the present build, and what their names start with.
    by_rule: HashMap<String, usize>,
    prefix: String,
    seconds: f64,
}

#[derive(Debug, Default)]
struct Suite {
    rule: String,
    /// The cases so far, as XML.
    cases: String,
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    seconds: f64,
}

enum Outcome<'a> {
    Passed(&'a [String]),
    Skipped(&'a str),
    Failed(&'a Failure),
    Error(&'a str),
}

impl Junit {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            suites: Vec::new(),
            by_rule: HashMap::default(),
            prefix: String::new(),
            seconds: 0.0,
        }
    }

    /// Starts on another build of a series.
    pub fn begin(&mut self, title: &str) {
        self.by_rule.clear();
        self.prefix = format!("{title}: ");
    }

    /// Notes why the build could not start or go on.
    pub fn refuse(&mut self, problem: &Problem) {
        self.add("datamake", "build", 0.0, Outcome::Error(&escape(problem.message())));
    }

    /// A report that cannot be written is warned of, and does not change the build's result.
    pub fn save(&self) {
        if let Err(error) = self.write() {
            let path = one_line(&self.path.to_string_lossy());
            let _ = writeln!(io::stderr(), "warning: cannot write {path}: {error}");
        }
    }

    fn add(&mut self, rule: &str, job: &str, seconds: f64, outcome: Outcome) {
        let index = *self.by_rule.entry(rule.into()).or_insert_with(|| {
            self.suites
                .push(Suite { rule: escape(&[&self.prefix, rule].concat()), ..Suite::default() });
            self.suites.len() - 1
        });
        let suite = &mut self.suites[index];
        suite.tests += 1;
        suite.seconds += seconds;
        let body = match outcome {
            Outcome::Passed([]) => String::new(),
            Outcome::Passed(tail) => {
                format!("<system-out>{}</system-out>", escape(&tail.join("\n")))
            }
            Outcome::Skipped(message) => {
                suite.skipped += 1;
                format!("<skipped message=\"{message}\"/>")
            }
            Outcome::Error(message) => {
                suite.errors += 1;
                format!("<error message=\"{message}\"/>")
            }
            Outcome::Failed(failure) => {
                suite.failures += 1;
                let Failure { file, line, command, cause, tail, .. } = failure;
                let details = escape(&format!("{file}:{line}\n{command}\n\n{}", tail.join("\n")));
                format!("<failure message=\"{}\">{details}</failure>", escape(cause))
            }
        };
        suite.cases += &format!(
            "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.3}\">{body}</testcase>\n",
            suite.rule,
            escape(job),
        );
    }

    /// Jobs that never started have no events, so each rule gets one case for all of a kind.
    fn add_the_rest(&mut self, summary: &Summary) {
        for tally in &summary.rules {
            if tally.fresh > 0 {
                self.add(&tally.rule, &count(tally.fresh, "fresh job"), 0.0, Outcome::Passed(&[]));
            }
            if tally.blocked > 0 {
                let outcome = Outcome::Skipped("another job failed or the build stopped");
                self.add(&tally.rule, &count(tally.blocked, "blocked job"), 0.0, outcome);
            }
        }
        if summary.ending == Ending::Interrupted {
            self.add("datamake", "build", 0.0, Outcome::Error("the build was interrupted"));
        }
    }

    fn write(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let mut out = io::BufWriter::new(fs::File::create(&self.path)?);
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
        writeln!(out, "<testsuites name=\"datamake\" {}>", totals(&self.suites, self.seconds))?;
        for suite in &self.suites {
            let totals = totals(std::slice::from_ref(suite), suite.seconds);
            let Suite { rule, cases, skipped, .. } = suite;
            writeln!(out, "  <testsuite name=\"{rule}\" {totals} skipped=\"{skipped}\">")?;
            writeln!(out, "{cases}  </testsuite>")?;
        }
        writeln!(out, "</testsuites>")?;
        out.flush()
    }
}

fn totals(suites: &[Suite], seconds: f64) -> String {
    let sum = |field: fn(&Suite) -> usize| suites.iter().map(field).sum::<usize>();
    let (tests, failures, errors) = (sum(|s| s.tests), sum(|s| s.failures), sum(|s| s.errors));
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{seconds:.3}\"")
}

impl Observer for Junit {
    fn see(&mut self, event: &Event) {
        match event {
            Event::JobBuilt { job, rule, seconds, tail } => {
                self.add(rule, job, *seconds, Outcome::Passed(tail));
            }
            Event::JobRestored { job, rule, .. } => self.add(rule, job, 0.0, Outcome::Passed(&[])),
            Event::JobStopped { job, rule } => {
                self.add(rule, job, 0.0, Outcome::Skipped("stopped with the build"));
            }
            Event::JobFailed { failure } => {
                self.add(&failure.rule, &failure.job, failure.seconds, Outcome::Failed(failure));
            }
            Event::Finished(summary) => {
                self.add_the_rest(summary);
                self.seconds += summary.seconds;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Junit;
    use crate::report::samples::failed_build;
    use crate::survey::event::Observer;

    #[test]
    fn every_job_is_accounted_for() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("reports/junit.xml");
        let mut junit = Junit::new(path.clone());
        for event in &failed_build(2) {
            junit.see(event);
        }
        junit.save();
        let xml = std::fs::read_to_string(path).unwrap();
        for part in [
            r#"<testsuites name="datamake" tests="5" failures="2" errors="0" time="3.000">"#,
            r#"<failure message="exit status 1">Datafile.kdl:4"#,
            "clean.py &lt; raw/0.csv",
            r#"name="1 blocked job" time="0.000"><skipped"#,
        ] {
            assert!(xml.contains(part), "{part} is not in {xml}");
        }
    }
}
