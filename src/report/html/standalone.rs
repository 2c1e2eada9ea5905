//! `--report`: all that is told of one build.

use foldhash::{HashMap, HashSet};
use maud::{Markup, html};

use super::page::Account;
use super::parts::{self, card, table};
use super::run;
use crate::inspect::status::Detail;
use crate::inspect::view::{State, Status};
use crate::report::timeline::Timeline;
use crate::state::record::{Fact, Produced};
use crate::state::{self, Access};
use crate::survey::event::{Event, Failure, Observer, Summary};
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::{Force, Request};
use crate::text::mask::printable;
use crate::text::problem::{Problem, Result};
use crate::text::units::show_size;

/// Of outputs, and of sources.
const MOST_FILES: usize = 1_000;

/// Gathers a build's events, to be written once the build has let go of the project.
#[derive(Default)]
pub struct Report {
    failures: Vec<Failure>,
    summary: Summary,
}

/// What the project says after the build.
#[derive(Default)]
struct Aftermath {
    status: Status,
    timeline: Timeline,
    params: Vec<(String, String)>,
    /// Those furthest downstream come first.
    outputs: Vec<Produced>,
    sources: Vec<(String, String)>,
    jobs_left_out: usize,
}

impl Observer for Report {
    fn see(&mut self, event: &Event) {
        match event {
            Event::JobFailed { failure } if self.failures.len() < run::MOST_FAILURES => {
                self.failures.push(failure.clone());
            }
            Event::Finished(summary) => self.summary = summary.clone(),
            _ => {}
        }
    }
}

impl Report {
    /// `problem` is why the build could not start or go on.
    pub fn account(&self, request: &Request, edges: &Edges, problem: Option<&Problem>) -> Account {
        let mut after = Aftermath::default();
        let looked = self.look(request, edges, &mut after);
        self.tell(request, &after, problem, looked.err().as_ref())
    }

    fn look(&self, request: &Request, edges: &Edges, after: &mut Aftermath) -> Result<()> {
        let request = Request { force: Force::default(), ..request.clone() };
        let project = Project::open(&request, Access::Read, edges)?;
        let state = &project.state;
        if let Some(run) = self.summary.run.map(|id| state.run(id)).transpose()?.flatten() {
            let span = (run.started, run.ended.unwrap_or(run.started));
            after.timeline = Timeline::of(state, run.id, span, &[])?;
        }
        for param in &project.rules.file.params {
            let Some(value) = param.shown() else { continue };
            let pair = (param.name.clone(), project.masked(&value));
            if !after.params.contains(&pair) {
                after.params.push(pair);
            }
        }
        let mut planner = Planner::new(&project, &request)?;
        planner.survey()?;
        after.status = planner.status(Detail { fresh: true, ..Detail::default() })?;
        self.colour(&mut after.status);
        let (mut seen, jobs) = (HashSet::default(), std::mem::take(&mut after.status.jobs));
        for (index, job) in jobs.iter().rev().enumerate() {
            if after.outputs.len() >= MOST_FILES {
                after.jobs_left_out = jobs.len() - index;
                break;
            }
            // An older result of a job that failed or was blocked is not this build's.
            let good = state.head(&job.job)?.good.filter(|good| {
                job.state == State::Fresh || self.summary.run.is_some_and(|run| run == good.run)
            });
            let Some(kept) = good.map(|good| state.result(good.result)).transpose()?.flatten()
            else {
                continue;
            };
            after.outputs.extend(kept.made.outputs);
            let declared = kept.made.facts.into_iter().filter_map(|fact| match fact {
                Fact::Input(path, digest) => Some((path, digest)),
                _ => None,
            });
            for (path, digest) in declared.chain(kept.made.implied) {
                let is_source =
                    !path.starts_with('$') && planner.graph.known_maker(&path).is_none();
                if is_source && after.sources.len() < MOST_FILES && seen.insert(path.clone()) {
                    after.sources.push((path, digest.hex()));
                }
            }
        }
        after.sources.sort();
        Ok(())
    }

    /// The graph shows how the build left each rule, although a task may be due again already.
    fn colour(&self, status: &mut Status) {
        let tallies: HashMap<_, _> =
            self.summary.rules.iter().map(|tally| (&tally.rule, tally)).collect();
        for rule in &mut status.rules {
            let Some(tally) = tallies.get(&rule.rule) else { continue };
            let fresh = tally.fresh + tally.built + tally.restored;
            let counts = [
                (State::Fresh, fresh),
                (State::Failed, tally.failed),
                (State::Waiting, tally.blocked),
            ];
            rule.counts = counts.into_iter().filter(|(_, n)| *n > 0).collect();
        }
    }

    fn tell(
        &self,
        request: &Request,
        after: &Aftermath,
        problem: Option<&Problem>,
        unseen: Option<&Problem>,
    ) -> Account {
        let Summary { run, seconds, rules, ending, .. } = &self.summary;

        let ending = if problem.is_some() { "refused" } else { ending.word() };
        let sentence = match (problem, run) {
            (Some(problem), _) => format!("Could not build: {}.", problem.message()),
            (None, None) => "Everything was up to date, so nothing ran.".into(),
            (None, Some(_)) => run::sentence(ending, *seconds, rules, &self.failures),
        };
        let about = html! {
            p.note {
                @if let Some(run) = run { "Run " (run) " · " }
                (parts::clock(state::now()))
                @if !request.goals.is_empty() { " · " (printable(&request.goals.join(", "))) }
                @if !rules.is_empty() { " · " (run::totals(rules)) }
            }
            @if let Some(advice) = problem.and_then(Problem::advice) { (parts::note(advice)) }
        };
        let params = html! {
            @for (name, value) in &after.params {
                tr { td { code { (name) } } td { code { (printable(value)) } } }
            }
        };
        let body = html! {
            (parts::headline(ending, &sentence, &about))
            (run::failures(&self.failures, run::failed(rules), |_| html! {}))
            @if !after.status.rules.is_empty() {
                div.columns { (card("Pipeline", &parts::graph(&after.status))) (run::rule_table(rules)) }
            }
            (run::timeline(&after.timeline))
            @if !after.params.is_empty() { (card("Parameters", &table(&["Name", "Value"], &params))) }
            (digests(after))
            @if let (Some(unseen), None) = (unseen, problem) {
                (parts::note(&format!("The graph and the digests are left out: {unseen}.")))
            }
        };
        Account { ending: ending.into(), sentence, body: Some(body) }
    }
}

fn digests(after: &Aftermath) -> Markup {
    let outputs = html! {
        @for output in &after.outputs {
            tr {
                td { code { (printable(&output.path)) } }
                td.number { (show_size(output.size)) }
                td { code.digest { (output.digest.hex()) } }
            }
        }
    };
    let sources = html! {
        @for (path, digest) in &after.sources {
            tr { td { code { (printable(path)) } } td { code.digest { (digest) } } }
        }
    };
    html! {
        @if !after.outputs.is_empty() {
            (card("Outputs", &html! {
                (table(&["File", "#Size", "BLAKE3 digest"], &outputs))
                (parts::more(after.jobs_left_out, "job"))
            }))
        }
        @if !after.sources.is_empty() {
            (card("Sources", &table(&["File", "BLAKE3 digest"], &sources)))
        }
    }
}
