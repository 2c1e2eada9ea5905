//! Runs the schedules continuously. Each that is due gets a `schedule tick` of its own, and
//! everything that matters is on disk, so this loop can be killed at any moment.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::calendar::Slot;
use super::{Agenda, children};
use crate::build::hooks::{self, Call, News};
use crate::datafile::rule::HookEvent;
use crate::files::layout::SCHEDULES;
use crate::files::stamp::Status;
use crate::state::{Access, State};
use crate::survey::project::{Edges, Project};
use crate::survey::request::Request;
use crate::text::mask::printable;
use crate::text::problem::{Context, Problem, Result};

const NAP: Duration = Duration::from_millis(250);
/// For what no stamp shows, such as a new file that an `include` matches; and the time between
/// two tries of what could not even start.
const LOOK_AGAIN: Duration = Duration::from_secs(60);
/// An editor may leave a file broken for a moment while it saves.
const SAVING: Duration = Duration::from_secs(2);

/// The failure hooks of the last Datafile that loaded, for `schedule alert` to call.
#[derive(Default, Serialize, Deserialize)]
pub struct Alert {
    pub calls: Vec<Call>,
    pub secrets: Vec<String>,
    pub news: News,
}

struct Service {
    request: Request,
    program: PathBuf,
    /// The files whose change calls for another look, and their stamps at the last one.
    files: Vec<String>,
    stamps: Vec<u8>,
    /// When the next slot is due by the wall clock, which may jump, and the latest next look.
    due: Option<Timestamp>,
    look_by: Instant,
    ticks: HashMap<String, Child>,
    /// The slot for which each schedule was last started, and when.
    started: HashMap<String, (Slot, Instant)>,
    alert: Alert,
    alerts: Vec<Child>,
    /// What is wrong, and whether that has been reported.
    fault: Option<(String, bool)>,
}

fn log(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Runs the schedules of the current project until `stop` is set, and then stops their builds.
pub fn serve(request: Request, stop: &AtomicBool) {
    let program = match children::program() {
        Ok(program) => program,
        Err(problem) => return log(&format!("The schedules cannot run: {problem}")),
    };
    let mut service = Service {
        files: vec![request.file.clone(), SCHEDULES.into()],
        request,
        program,
        stamps: Vec::new(),
        due: None,
        look_by: Instant::now(),
        ticks: HashMap::default(),
        started: HashMap::default(),
        alert: Alert::default(),
        alerts: Vec::new(),
        fault: None,
    };
    while !stop.load(Relaxed) {
        if service.has_news() {
            (service.due, service.look_by) = (None, Instant::now() + LOOK_AGAIN);
            match service.look() {
                Ok(()) => service.fault.take().iter().filter(|(_, told)| *told).for_each(|_| {
                    log("The schedules run again.");
                }),
                Err(problem) => service.suffer(&problem),
            }
        }
        std::thread::sleep(NAP);
    }
    for tick in service.ticks.values_mut() {
        children::signal(tick, libc::SIGTERM);
    }
    for mut child in service.ticks.into_values().chain(service.alerts) {
        let _ = child.wait();
    }
}

impl Service {
    fn has_news(&mut self) -> bool {
        let (running, runs) =
            (self.ticks.len(), |child: &mut Child| matches!(child.try_wait(), Ok(None)));
        self.ticks.retain(|_, tick| runs(tick));
        self.alerts.retain_mut(runs);
        let stamp = |file: &String| Some(Status::of(file, true).ok()??.stamp.to_bytes());
        let stamps: Vec<u8> = self.files.iter().filter_map(stamp).flatten().collect();
        let changed = std::mem::replace(&mut self.stamps, stamps) != self.stamps;
        if changed {
            self.started.clear();
        }
        changed
            || self.ticks.len() < running
            || Instant::now() >= self.look_by
            || self.due.is_some_and(|due| due <= Timestamp::now())
    }

    /// Reads the Datafile and the records, and starts what is due.
    fn look(&mut self) -> Result<()> {
        let project = Project::open(&self.request, Access::Read, &Edges::default())?;
        let file = &project.rules.file;
        self.files = [&file.files[..], &file.params_files, &[SCHEDULES.into()]].concat();
        let agendas = Agenda::of(file);
        self.alert = self.prepare_alert(&project, &agendas)?;
        if agendas.is_empty() {
            return Ok(());
        }
        let (state, now) = (State::open(Access::Write)?, Timestamp::now());
        for agenda in &agendas {
            if self.ticks.contains_key(agenda.name()) {
                continue;
            }
            let Some(lock) = agenda.lock()? else {
                // A tick from cron, or one that has outlived its scheduler.
                self.look_by = self.look_by.min(Instant::now() + SAVING);
                continue;
            };
            let next = agenda.advance(&state, now)?;
            drop(lock);
            match next {
                Some(slot) if slot.run <= now => self.start(agenda.name(), slot)?,
                Some(slot) => self.due = Some(self.due.map_or(slot.run, |due| due.min(slot.run))),
                None => {}
            }
        }
        Ok(())
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["schedule", name]).env("DATAMAKE_USER", "schedule");
        command
    }

    fn start(&mut self, name: &str, slot: Slot) -> Result<()> {
        let just_tried = |(last, at): &(Slot, Instant)| *last == slot && at.elapsed() < LOOK_AGAIN;
        if self.started.get(name).is_some_and(just_tried) {
            return Ok(());
        }
        let mut tick = self.command("tick");
        tick.arg(name).arg(format!("--file={}", self.request.file));
        tick.args(
            self.request
                .settings
                .params
                .iter()
                .map(|(name, value)| format!("--param={name}={value}")),
        );
        self.ticks.insert(name.into(), children::start(&mut tick, Stdio::null())?);
        self.started.insert(name.into(), (slot, Instant::now()));
        Ok(())
    }

    fn prepare_alert(&self, project: &Project, agendas: &[Agenda]) -> Result<Alert> {
        let mut calls = hooks::of_build(project, &project.rules.file.hooks);
        for agenda in agendas.iter().filter(|agenda| !agenda.schedule.hooks.is_empty()) {
            let mut request = self.request.clone();
            request.settings.schedule = Some(agenda.name().into());
            let project = Project::open(&request, Access::Read, &Edges::default())?;
            let own = project.rules.file.schedules.iter().filter(|own| own.name == agenda.name());
            calls.extend(own.flat_map(|own| hooks::of_build(&project, &own.hooks)));
        }
        let calls = calls.into_iter().filter(|(event, _)| *event == HookEvent::Failure);
        Ok(Alert {
            calls: calls.map(|(_, call)| call).collect(),
            secrets: project.secrets(),
            news: News::about(project),
        })
    }

    /// Reports a fault once, when a second look has found it too.
    fn suffer(&mut self, problem: &Problem) {
        let text = problem.with_place();
        match &mut self.fault {
            Some((known, told)) if *known == text => {
                if !std::mem::replace(told, true) {
                    let text = format!("The schedules wait until this is mended: {text}");
                    log(&text);
                    if let Err(problem) = self.raise_alert(&text, problem) {
                        log(&format!("No alert was sent: {problem}"));
                    }
                }
            }
            fault => (*fault, self.look_by) = (Some((text, false)), Instant::now() + SAVING),
        }
        // The fault may lie in a file that no Datafile has loaded with yet.
        let file = problem.place().map(|place| place.file.name().to_owned());
        self.files.extend(file.filter(|file| !self.files.contains(file)));
    }

    fn raise_alert(&mut self, text: &str, problem: &Problem) -> Result<()> {
        if self.alert.calls.is_empty() {
            return Ok(());
        }
        self.alert.news.tell("failure", text);
        self.alert.news.error = Some(problem.with_place());
        let mut child = children::start(&mut self.command("alert"), Stdio::piped())?;
        let written = child.stdin.take().map(|stdin| serde_json::to_writer(stdin, &self.alert));
        self.alerts.push(child);
        written.unwrap_or(Ok(())).context(|| "cannot pass it on")
    }
}
