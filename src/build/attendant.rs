//! Follows a build through all its plans: records it as an attempt of its session time, if it is
//! a schedule's, and calls the hooks that stand at top level or in the schedule.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashSet;

use super::hooks::{self, Call, Courier, News};
use crate::datafile::rule::HookEvent;
use crate::files::pool::lock;
use crate::run::process::Processes;
use crate::run::signals;
use crate::state::sessions::OpenAttempt;
use crate::state::{Access, State};
use crate::survey::event::{Ending, Event, Observer};
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::mask::{Mask, SecretNames};
use crate::text::problem::{Context, Problem, Result};
use crate::text::units::show_duration;

/// A hook is told of so many failed jobs.
const MOST_FAILURES: usize = 20;

pub(super) struct Attendant<'o> {
    observer: &'o mut dyn Observer,
    pub began: Instant,
    /// The jobs that have failed under any plan.
    pub failed: HashSet<String>,
    /// None until a Datafile has loaded, and for a build that has no schedule and no hook.
    duty: Option<Box<Duty>>,
}

struct Duty {
    attempt: Option<OpenAttempt>,
    /// Who asked for a session time, and the request as a run stores it, until it has a run.
    unplanned: Option<(String, String)>,
    /// Those that stand at top level, and the schedule's.
    calls: [Vec<(HookEvent, Call)>; 2],
    courier: Option<(Courier, Arc<Processes>)>,
    /// The timers of `late` read it too.
    news: Arc<Mutex<News>>,
    /// What the build is called in a hook's text.
    subject: String,
    mask: Mask,
    failed: usize,
    /// Its session time has succeeded before.
    is_repeat: bool,
}

impl Observer for Attendant<'_> {
    fn see(&mut self, event: &Event) {
        if let Event::JobFailed { failure } = event {
            self.failed.insert(failure.job.clone());
        }
        if let Some(duty) = &mut self.duty {
            let reports = duty.courier.iter().flat_map(|(courier, _)| courier.reports());
            for report in reports {
                self.observer.see(&report);
            }
            duty.note(event);
        }
        self.observer.see(event);
    }
}

impl<'o> Attendant<'o> {
    pub fn new(observer: &'o mut dyn Observer) -> Self {
        Self { observer, began: Instant::now(), failed: HashSet::default(), duty: None }
    }

    /// Takes up its duty when the first plan is about to be made.
    pub fn meet(&mut self, project: &Project, request: &Request, who: &str) -> Result<()> {
        let (file, name) = (&project.rules.file, &request.settings.schedule);
        if self.duty.is_some() || name.is_none() && file.hooks.is_empty() {
            return Ok(());
        }
        let schedule = file.schedules.iter().find(|schedule| Some(&schedule.name) == name.as_ref());
        let own = schedule.map_or(&[][..], |schedule| &schedule.hooks);
        let mut duty = Duty {
            attempt: None,
            unplanned: None,
            calls: [hooks::of_build(project, &file.hooks), hooks::of_build(project, own)],
            courier: None,
            news: Arc::new(Mutex::new(News { schedule: name.clone(), ..News::about(project) })),
            subject: "the build".into(),
            mask: project.mask().clone(),
            failed: 0,
            is_repeat: false,
        };
        if let Some((name, session)) = name.as_ref().zip(file.session.as_ref()) {
            let time = session.parse().context(|| format!("`{session}` is not a session time"))?;
            duty.is_repeat = !own.is_empty()
                && project
                    .state
                    .session_attempts(name, time)?
                    .iter()
                    .any(|attempt| attempt.result == "succeeded");
            duty.attempt = Some(project.state.begin_attempt(name, time)?);
            duty.unplanned = Some((who.into(), stored(project, request)?));
            duty.subject = format!("{name} for {session}");
        }
        if duty.calls.iter().any(|calls| !calls.is_empty()) {
            let processes = Arc::new(Processes::new(duty.mask.clone()));
            let courier = Courier::new(processes.clone(), duty.mask.clone(), project.edges.poster);
            duty.courier = Some((courier, processes));
            duty.set_timers(self.began);
        }
        self.duty = Some(Box::new(duty));
        Ok(())
    }

    pub fn joined(&mut self, state: &State, run: i64) -> Result<()> {
        let Some(duty) = &mut self.duty else { return Ok(()) };
        duty.unplanned = None;
        duty.attempt.as_ref().map_or(Ok(()), |attempt| state.link_run(attempt, run))
    }

    /// Records how the build has ended, and tells the hooks. `state` is the one that is still open.
    pub fn conclude(&mut self, state: Option<&State>, outcome: &Result<Ending>) -> Result<()> {
        let Some(mut duty) = self.duty.take() else { return Ok(()) };
        let result = match (signals::received(), outcome) {
            (Some(_), _) if signals::is_cancelled() => "cancelled",
            (Some(_), _) => Ending::Interrupted.word(),
            (_, Ok(ending)) => ending.word(),
            (_, Err(_)) => Ending::Refused.word(),
        };
        let mut news = lock(&duty.news).clone();
        news.seconds = self.began.elapsed().as_secs_f64();
        news.error = outcome.as_ref().err().map(Problem::with_place);
        let cause = duty.cause(&news);
        let recorded = duty.attempt.take().map_or(Ok(()), |attempt| match state {
            Some(state) => duty.record(state, attempt, result, cause.as_deref()),
            None => duty.record(&State::open(Access::Write)?, attempt, result, cause.as_deref()),
        });
        for report in duty.tell(result, cause, news) {
            self.observer.see(&report);
        }
        recorded
    }
}

/// A request as a run stores it.
pub(super) fn stored(project: &Project, request: &Request) -> Result<String> {
    let text = serde_json::to_string(request).context(|| "cannot store the request")?;
    // Nothing here has been cut, and a goal must survive being spelled like a piece of a secret.
    Ok(SecretNames::new(project.secrets(), &[]).mask().text(&text).into_owned())
}

impl Duty {
    /// A session time that was refused at once gets a run too, for `runs` and `retry` to find.
    fn record(
        &self,
        state: &State,
        attempt: OpenAttempt,
        result: &str,
        cause: Option<&str>,
    ) -> Result<()> {
        if let Some((who, request)) = self.unplanned.as_ref().filter(|_| result == "refused") {
            let notice = Event::Notice { text: cause.unwrap_or_default().into() };
            let notice = serde_json::to_string(&notice).context(|| "cannot store the cause")?;
            let run = state.add_refused_run(who, request)?;
            state.add_event(run, &notice)?;
            state.link_run(&attempt, run)?;
        }
        state.end_attempt(attempt, result, cause)
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::Started { run, .. } => lock(&self.news).run = Some(*run),
            Event::JobFailed { failure } => {
                self.failed += 1;
                if self.failed <= MOST_FAILURES {
                    lock(&self.news).failures.push(failure.clone());
                }
            }
            Event::Finished(summary) => lock(&self.news).rules.clone_from(&summary.rules),
            _ => {}
        }
    }

    fn set_timers(&mut self, began: Instant) {
        for (event, call) in self.calls.iter().flatten() {
            let (HookEvent::Late(after), Some((courier, _))) = (*event, &mut self.courier) else {
                continue;
            };
            let (news, subject) = (self.news.clone(), self.subject.clone());
            let Some(time) = began.checked_add(after) else { continue };
            courier.send_at(time, call.clone(), move || {
                let mut news = News { seconds: after.as_secs_f64(), ..lock(&news).clone() };
                news.tell(
                    "late",
                    &format!("{subject} is late: it has not ended after {}", show_duration(after)),
                );
                news
            });
        }
    }

    /// What went wrong, in one line.
    fn cause(&self, news: &News) -> Option<String> {
        let jobs = news.failures.first().map(|first| {
            let more = if self.failed > 1 {
                format!(", and {} more", self.failed - 1)
            } else {
                String::new()
            };
            format!("{}: {}{more}", first.job, first.cause.lines().next().unwrap_or_default())
        });
        news.error.clone().or(jobs).map(|cause| self.mask.text(&cause).into_owned())
    }

    /// Calls the hooks of a result, and gives their reports.
    fn tell(
        self: Box<Self>,
        result: &str,
        cause: Option<String>,
        mut news: News,
    ) -> impl Iterator<Item = Event> {
        let Self { calls: [top, own], courier, subject, is_repeat, .. } = *self;
        courier.into_iter().flat_map(move |(mut courier, processes)| {
            let is_stopped = matches!(result, "interrupted" | "cancelled");
            let text = match &cause {
                _ if is_stopped => format!("{subject} was {result}"),
                Some(cause) => format!("{subject} failed: {cause}"),
                None => format!("{subject} {result}"),
            } + &news.run.map(|run| format!(" (run {run})")).unwrap_or_default();
            let (wanted, name) = match result {
                "succeeded" => (HookEvent::Success, "success"),
                _ => (HookEvent::Failure, "failure"),
            };
            news.tell(name, &text);
            // Whoever stops a build by hand needs no alert.
            let top = top.iter().filter(|_| news.run.is_some() && !is_stopped);
            // Nor is it news that a backfill has found a day fresh.
            let own = own
                .iter()
                .filter(|_| !is_repeat || news.run.is_some() || wanted == HookEvent::Failure);
            for (_, call) in top.chain(own).filter(|(event, _)| *event == wanted) {
                // From here on a signal ends the hooks and the process.
                signals::govern(processes.clone());
                signals::defer_to(None);
                courier.send(call.clone(), news.clone());
            }
            courier.finish()
        })
    }
}
