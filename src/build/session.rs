//! A build from start to end: recover, survey, wait for a turn, drive, and tidy up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::attendant::{self, Attendant};
use super::driver::{Driver, Stop};
use super::turn;
use crate::files::witness::Witness;
use crate::state::live::{self, Build, Gate, Seat};
use crate::state::{Access, State};
use crate::survey::board::Phase;
use crate::survey::event::{Ending, Event, Observer, Summary};
use crate::survey::lock::sources;
use crate::survey::planner::Planner;
use crate::survey::project::{Edges, Project};
use crate::survey::request::{Manner, Request};
use crate::survey::seal::{self, Basis, Checked};
use crate::text::problem::{Problem, Result};
use crate::{datafile, files};

/// After so many plans in vain, a build keeps others from starting while it plans.
const PATIENT_PLANS: u32 = 2;
/// The head start that a series of session times gives to a build that has waited for one.
const HEAD_START: Duration = Duration::from_millis(200);

/// What the plans of one build share.
#[derive(Clone, Copy)]
struct Session<'a> {
    /// The request before anything was filled in.
    asked: &'a Request,
    manner: &'a Manner,
    began: Instant,
    /// The lowest id that a run of this build can have.
    first_run: Option<i64>,
}

/// How one plan ended.
enum Round {
    Over(Ending),
    /// What it was made from is out of date, or will be once this build has ended.
    Again(Option<Build>),
}

/// Builds what is asked for. A problem means that the build could not start or go on.
pub fn build(
    request: &Request,
    manner: &Manner,
    edges: &Edges,
    observer: &mut dyn Observer,
) -> Result<Ending> {
    let mut attendant = Attendant::new(observer);
    let ended = plan_until_over(request, manner, edges, &mut attendant);
    let (ending, project) = match ended {
        Ok((ending, project)) => (Ok(ending), project),
        Err(problem) => (Err(problem), None),
    };
    let recorded = attendant.conclude(project.as_ref().map(|project| &*project.state), &ending);
    project.filter(|_| !request.is_scheduled()).into_iter().for_each(Project::close);
    ending.and_then(|ending| recorded.map(|()| ending))
}

fn plan_until_over(
    request: &Request,
    manner: &Manner,
    edges: &Edges,
    observer: &mut Attendant,
) -> Result<(Ending, Option<Project>)> {
    let mut session = Session { asked: request, manner, began: observer.began, first_run: None };
    let (mut request, mut damaged, mut setbacks) = (request.clone(), false, 0);
    turn::refuse_nesting()?;
    let mut basis = match seal::check(&request) {
        Checked::Idle(summary) => {
            let seconds = session.began.elapsed().as_secs_f64();
            observer.see(&Event::Finished(Summary { seconds, ..summary }));
            return Ok((Ending::Succeeded, None));
        }
        Checked::Usable(basis) => Some(basis),
        Checked::Useless => None,
    };
    loop {
        let witness = (!request.is_scheduled()).then(|| Arc::new(Witness::begin()));
        let file = datafile::load(&request.file, &request.settings)?;
        let state = match basis.as_mut().and_then(|basis| basis.state.take()) {
            Some(state) if state.is_writable() => state,
            _ if damaged => State::replace_damaged()?,
            _ => State::open(Access::Write)?,
        };
        if let Some(text) = &state.notice {
            observer.see(&Event::Notice { text: text.clone() });
        }
        if !live::builds().1.is_empty() {
            turn::bury(&live::gate()?, &state, observer)?;
        }
        let gate = (setbacks >= PATIENT_PLANS).then(live::gate).transpose()?;
        let project = Project::with(file, state, edges, witness)?;
        request.settings.session = project.rules.file.session.clone().or(request.settings.session);
        observer.meet(&project, &request, &manner.who)?;
        sources::fetch(&project, &request, observer)?;
        match round(&project, &mut request, &mut session, basis.take(), gate, observer) {
            Err(_) if project.state.is_damaged() && !damaged => damaged = true,
            Err(problem) => return Err(problem.masked(project.mask())),
            Ok(Round::Over(ending)) => return Ok((ending, Some(project))),
            Ok(Round::Again(Some(other))) if manner.no_wait => {
                let Build { run, pid, .. } = other;
                return Err(Problem::new(format!(
                    "another build is using these files: run {run}, process {pid}"
                ))
                .advise("without `--no-wait` this build waits for it"));
            }
            Ok(Round::Again(other)) => {
                (damaged, setbacks) = (false, setbacks + 1);
                drop(project);
                if let Some(other) = &other {
                    turn::wait_for(other, observer);
                }
            }
        }
    }
}

/// Plans, and if there is work takes a turn for it.
fn round(
    project: &Project,
    request: &mut Request,
    session: &mut Session,
    basis: Option<Box<Basis>>,
    gate: Option<Gate>,
    observer: &mut Attendant,
) -> Result<Round> {
    let (state, Session { asked, manner, began, .. }) = (&project.state, *session);
    let first = *session.first_run.get_or_insert(state.last_run()? + 1);
    request.force.since.get_or_insert(first);
    // Another build may have been in the middle of what looks wrong.
    let mut planner = match Planner::from_seal(project, request, basis) {
        Err(_) if !state.is_damaged() && state.generation()? != project.generation => {
            return Ok(Round::Again(None));
        }
        planned => planned?,
    };
    (planner.first_run, planner.began) = (first, began);
    planner.failed_before.clone_from(&observer.failed);
    let surveyed = match planner.survey() {
        Err(problem) if state.is_damaged() => return Err(problem),
        surveyed => surveyed,
    };
    if surveyed.is_ok() && planner.is_idle() {
        if live::running().is_empty() {
            planner.announce_vouched()?;
            planner.delete_temps()?;
            planner.seal(asked, project.generation, false);
        }
        project.remember()?;
        let summary = Summary { seconds: began.elapsed().as_secs_f64(), ..planner.summary(None) };
        if let Some(notice) = &planner.left_notice() {
            observer.see(notice);
        }
        for notice in &planner.jobless_notices() {
            observer.see(notice);
        }
        observer.see(&Event::Finished(summary));
        if !request.is_scheduled() {
            std::mem::forget(planner);
        }
        return Ok(Round::Over(Ending::Succeeded));
    }
    if let Some(witness) = project.rules.disk.witness() {
        witness.pause(true);
    }
    let (surveyed_in, claim) = (began.elapsed(), planner.claim(&planner.admitted));
    let gate = gate.map_or_else(live::gate, Ok)?;
    let others = turn::bury(&gate, state, observer)?;
    let rival = gate.rival(others, &claim);
    if rival.is_some() || state.generation()? != project.generation {
        drop(gate);
        return project.remember().map(|()| Round::Again(rival));
    }
    surveyed?;
    let stored = attendant::stored(project, request)?;
    let seat = gate.join(state, &manner.who, &stored, request.goals.clone(), &claim)?;
    drop((gate, claim));
    work(planner, seat, session, surveyed_in, observer)
}

/// Runs the jobs of a plan that has its turn, and ends the run.
fn work(
    planner: Planner,
    seat: Seat,
    session: &Session,
    surveyed_in: Duration,
    observer: &mut Attendant,
) -> Result<Round> {
    let (project, request, Session { asked, manner, began, .. }) =
        (planner.project, planner.request, *session);
    let (state, run, extent) = (&project.state, seat.run, planner.graph.extent());
    let open: Vec<_> =
        planner.board.all(|phase| !matches!(phase, Phase::Fresh | Phase::Unwanted)).collect();
    observer.joined(state, run)?;
    let (mut driver, mail) = Driver::new(planner, manner, seat, observer)?;
    let driven = driver.drive(&mail);
    let replans = driven.is_ok() && matches!(driver.stop, Some(Stop::Replan(_)));
    let mut summary = driver.summary();
    summary.ending = if driven.is_err() { Ending::Refused } else { summary.ending };
    summary.seconds = began.elapsed().as_secs_f64();
    let is_wanted = request.is_scheduled() && files::moves::exists(live::file(run, "wanted"));
    let (is_long, mut sealed) = (seal::is_worth_a_survey(asked, &summary, surveyed_in), None);
    let ending = match summary.ending {
        Ending::Interrupted if replans => "replanned",
        ending => ending.word(),
    };
    // If anything here fails, the next build finds this one dead and finishes the job.
    let is_settled = driver.is_settled();
    let vacate = || if is_settled { live::vacate(run) } else { Ok(()) };
    let stored = serde_json::to_string(&summary).ok();
    let ended = state.end_run(run, ending, stored.as_deref()).and_then(|()| {
        project.rules.disk.settle();
        let generation = project.generation + 1;
        let is_alone = state.generation()? == generation;
        let is_over =
            driven.is_ok() && matches!(summary.ending, Ending::Succeeded | Ending::Failed);
        if !(is_over && is_alone && driver.planner.review(&open, extent)) {
            return vacate().and_then(|()| tidy_up(project, run));
        }
        // One waits for the disk while the other computes.
        let tidy = || tidy_up(project, run).and_then(|()| state.flush());
        let seal = || vacate().map(|()| sealed = driver.planner.seal(asked, generation, is_long));
        let (tidied, vacated) = rayon::join(tidy, seal);
        vacated.and(tidied)
    });
    let surveys_again = is_long && sealed.is_none();
    let (stop, problem) = driver.dismiss(surveys_again);
    if is_wanted {
        std::thread::sleep(HEAD_START);
    }
    match (driven.and(ended), stop) {
        (Ok(()), Some(Stop::Replan(rival)))
            if summary.ending == Ending::Interrupted || !manner.fail_fast =>
        {
            let text = format!("run {run} ends here; the build plans again and goes on");
            observer.see(&Event::Notice { text });
            Ok(Round::Again(rival))
        }
        (Err(problem), _) if state.is_damaged() => Err(problem),
        (result, _) => {
            let ending = summary.ending;
            if surveys_again {
                seal::survey_again(asked, &project.edges);
            }
            observer.see(&Event::Finished(summary));
            result.and(problem.map_or(Ok(Round::Over(ending)), Err))
        }
    }
}

fn tidy_up(project: &Project, run: i64) -> Result<()> {
    let (state, file) = (&project.state, &project.rules.file);
    state.remember(&project.rules.disk.take_learned())?;
    // Another build may be taking a version out of the store.
    let _gate = live::gate()?;
    if live::running().iter().all(|other| other.run == run) {
        state.trim(file, false)?;
    }
    let _ = std::fs::remove_dir(files::layout::FAILED);
    Ok(())
}
