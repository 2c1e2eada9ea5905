//! The cases of a pipeline that runs unattended: a backfill with nothing to do, and an idle `serve`.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use datamake::text::words::count;
use jiff::ToSpan;
use rustix::process::{Pid, Signal, kill_process};

use crate::measure::{Contender, Sample, race, time};
use crate::project::Project;
use crate::results::{Must, Row};
use crate::{Bench, Result};

const NIGHTLY: &str = r#"timezone "Europe/Berlin"
schedule "nightly" { daily "07:00"; build "latest.txt"; }
target "raw/{day}.txt" { run "basename {day} > {output}"; }
target "clean/{day}.txt" { input "raw/{day}.txt"; run "cp {input} {output}"; }
target "latest.txt" { input "clean/{session_date}.txt"; run "cp {input} {output}"; }"#;

fn nightly(bench: &Bench, name: &str) -> Result<Option<Project>> {
    let project = bench.project(name);
    project.write("Datafile.kdl", NIGHTLY)?;
    Ok(bench.times_datamake().then_some(project))
}

pub fn backfill(bench: &Bench) -> Result<Vec<Row>> {
    let Some(project) = nightly(bench, "backfill")? else { return Ok(Vec::new()) };
    let (days, last) = (bench.scaled(365), jiff::civil::date(2023, 12, 31));
    let range = format!("{}..{last}", last.checked_sub((days as i64 - 1).days())?);
    let backfill = |_| time(bench.datamake(&project, &["schedule", "backfill", "nightly", &range]));
    backfill(0)?;
    if std::fs::read_dir(project.folder.join("clean"))?.count() != days {
        return Err("the backfill has not made every day".into());
    }
    let timings = race(bench.runs, vec![Contender::new("datamake", backfill)])?;
    let must = Must::Within { seconds: days as f64 / 365.0 };
    Ok(vec![Row::new("Backfill, all fresh", count(days, "day"), timings, must)])
}

/// The processor time of all children that have been waited for.
fn children_seconds() -> f64 {
    // SAFETY: `rusage` is plain data, for which zeroes are valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
        .sum()
}

pub fn idle_serve(bench: &Bench) -> Result<Vec<Row>> {
    let Some(project) = nightly(bench, "idle-serve")? else { return Ok(Vec::new()) };
    let serve_for = |seconds: usize| -> Result<f64> {
        let before = children_seconds();
        let mut serve = bench.datamake(&project, &["serve", "--listen", "127.0.0.1:0"]);
        let mut child = serve.stderr(Stdio::null()).spawn()?;
        sleep(Duration::from_secs(seconds as u64));
        if let Some(status) = child.try_wait()? {
            return Err(format!("serve ended by itself: {status}").into());
        }
        kill_process(Pid::from_child(&child), Signal::TERM)?;
        child.wait()?;
        Ok(children_seconds() - before)
    };
    // The first run makes the state, and the second tells what starting and stopping cost.
    let (idle, overhead) = (bench.scaled(120), serve_for(1).and_then(|_| serve_for(1))?);
    let sample =
        |_| Ok(Sample { seconds: (serve_for(1 + idle)? - overhead).max(0.0), peak_bytes: None });
    let timings = race(1, vec![Contender::new("datamake", sample)])?;
    let must = Must::Within { seconds: idle as f64 / 1000.0 };
    Ok(vec![Row::new("Idle serve, processor time", count(idle, "second"), timings, must)])
}
