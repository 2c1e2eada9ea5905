//! The node's side: carries out one ticket and leaves a report.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

use crate::files::disk::{Disk, Forgetful};
use crate::run::away::inputs::{Expected, Match};
use crate::run::away::report::{self, Report};
use crate::run::away::ticket::{Ticket, TicketId};
use crate::run::process::{End, Exit, Processes, Unwatched};
use crate::state;
use crate::text::problem::{Context, Problem, Result};

/// Followed by a ticket's id, it makes the binary do this instead of reading a command line.
pub const FLAG: &str = "--cluster-job";
/// How often the node looks for an order to stop.
const LOOK: Duration = Duration::from_secs(2);

/// The status is for Slurm's accounting. The build goes by the report.
pub fn main(ticket: &str) -> ExitCode {
    let id = TicketId(ticket.into());
    if !id.take() {
        return ExitCode::FAILURE;
    }
    let report =
        carry_out(&id).unwrap_or_else(|problem| Report::new(Exit::failed(problem.with_advice())));
    match report.write(&id) {
        Ok(()) if report.exit.end == End::Success => return ExitCode::SUCCESS,
        Ok(()) => {}
        Err(error) => eprintln!("cannot write the job's report: {error}"),
    }
    ExitCode::FAILURE
}

fn carry_out(id: &TicketId) -> Result<Report> {
    let ticket = Ticket::read(id)?;
    let (launch, disk) = (ticket.launch(id)?, Disk::new(Arc::new(Forgetful), None));
    let processes = Arc::new(Processes::new(ticket.secrets.mask()));
    let (warned, stopped) = obey(id, &processes)?;

    let mut report = Report::new(Exit::stopped());
    let mut behind = None;
    report::in_time(|| {
        behind = ticket.expected.iter().find(|input| input.compare(&disk) == Match::Behind);
        behind.inspect(|input| report::refresh(&input.path)).is_none() || stopped.load(SeqCst)
    });
    if let Some(Expected { path, .. }) = behind.filter(|_| !stopped.load(SeqCst)) {
        return Err(Problem::new(format!("the node does not see {path} as the build did"))
            .advise("inputs must lie on a file system that both share"));
    }
    note_changes(&ticket.expected, &disk, &mut report);
    if !report.altered.is_empty() {
        return Ok(report);
    }

    let began = Instant::now();
    report.started = Some(state::now());
    report.exit = processes.execute(&launch, &mut Unwatched);
    report.millis = began.elapsed().as_millis() as u64;
    if warned.load(SeqCst) {
        // Slurm sends CONT and then TERM to every process in turn, so the recipe can have ended
        // on its TERM, even with status 0, before this process gets its own.
        thread::sleep(Duration::from_millis(500));
    }
    if stopped.load(SeqCst) {
        report.exit.end = End::Stopped;
        return Ok(report);
    }
    note_changes(&ticket.expected, &disk, &mut report);
    if report.exit.end == End::Success
        && let Err(problem) = report.gather(&ticket.action, &disk)
    {
        report.exit.end = End::Failed(problem.with_advice());
    }
    Ok(report)
}

fn note_changes(expected: &[Expected], disk: &Disk, report: &mut Report) {
    for input in expected.iter().filter(|input| input.compare(disk) != Match::Same) {
        if input.declared { &mut report.altered } else { &mut report.changed }
            .push(input.path.clone());
    }
}

/// Stops the recipe when Slurm or the build says so. Gives the flags for CONT and for a stop.
fn obey(id: &TicketId, processes: &Arc<Processes>) -> Result<(Arc<AtomicBool>, Arc<AtomicBool>)> {
    let (warned, stopped) = (Arc::<AtomicBool>::default(), Arc::<AtomicBool>::default());
    let stop = {
        let (processes, stopped) = (processes.clone(), stopped.clone());
        move || {
            stopped.store(true, SeqCst);
            processes.stop();
        }
    };
    let doing = || "cannot listen for signals";
    signal_hook::flag::register(SIGCONT, warned.clone()).context(doing)?;
    // The last two are for a recipe that has asked for a warning with `--signal`.
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2]).context(doing)?;
    let (id, on_signal) = (id.clone(), stop.clone());
    thread::spawn(move || {
        let ending = signals.forever().filter(|signal| ![SIGUSR1, SIGUSR2].contains(signal));
        for _ in ending {
            on_signal();
        }
    });
    thread::spawn(move || {
        while !id.is_stopped() {
            thread::sleep(LOOK);
        }
        stop();
    });
    Ok((warned, stopped))
}
