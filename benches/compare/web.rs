//! The status page's answers on a large project with a long history.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use datamake::text::words::count;

use crate::measure::{Contender, Sample, race, time};
use crate::project::{Project, name};
use crate::results::{Must, Row};
use crate::tools::Tool;
use crate::{Bench, Result};

const PAGE_SECONDS: f64 = 0.2;
/// The first answer waits for every job to be judged.
const FIRST_SECONDS: f64 = 2.0;
const PAGES: [&str; 14] = [
    "/",
    "/runs",
    "/runs/1",
    "/runs/1?outcome=failed",
    "/runs/2/attempts/1",
    "/jobs",
    "/jobs?find=s00000",
    "/job?name=total.txt",
    "/job?name=count/s0000000.txt",
    "/versions?name=count/s0000000.txt",
    "/versions?name=total.txt",
    "/schedules",
    "/trends",
    "/api/status",
];

/// Ends the server however the case ends.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// The first run makes every job, and each later one the two of an edited sample.
fn prepare(bench: &Bench, project: &Project, samples: usize, runs: usize) -> Result<()> {
    Tool::Datamake.generate(project, samples)?;
    time(Tool::Datamake.build(bench, project))?;
    for run in 1..runs {
        project.write(&format!("raw/{}.txt", name(0)), &"x".repeat(run))?;
        time(bench.datamake(project, &[&format!("count/{}.txt", name(0))]))?;
    }
    Ok(())
}

pub fn pages(bench: &Bench) -> Result<Vec<Row>> {
    if !bench.times_datamake() {
        return Ok(Vec::new());
    }
    let (samples, runs) = (bench.scaled(50_000), bench.scaled(1_000).max(2));
    let project = bench.project("web");
    prepare(bench, &project, samples, runs)?;
    let mut command = bench.datamake(&project, &["serve", "--listen", "127.0.0.1:0"]);
    command.env_remove("DATAMAKE_VIEWER_TOKEN").env_remove("DATAMAKE_OPERATOR_TOKEN");
    let mut server = Server(command.stderr(Stdio::piped()).spawn()?);
    let mut said =
        BufReader::new(server.0.stderr.take().ok_or("the server has no output")?).lines();
    let line = said.next().ok_or("the server printed nothing")??;
    let site = line.find("http://").map(|at| line[at..].trim_end_matches('/')).ok_or(&*line)?;
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let get = |page: &str| agent.get(format!("{site}{page}")).call()?.body_mut().read_to_string();

    let size = format!("{}, {}", count(2 * samples + 1, "job"), count(runs, "run"));
    let row = |case: &str, rounds, seconds, work: &dyn Fn() -> Result<()>| {
        let sample = |_| {
            let start = Instant::now();
            work().map(|()| Sample { seconds: start.elapsed().as_secs_f64(), peak_bytes: None })
        };
        let timings = race(rounds, vec![Contender::new("datamake", sample)])?;
        Ok(Row::new(&format!("web: {case}"), size.clone(), timings, Must::Within { seconds }))
    };
    let mut rows = vec![row("the first look", 1, FIRST_SECONDS, &|| {
        while get("/api/status")?.contains(r#""state":"checking""#) {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    })];
    rows.extend(
        PAGES.map(|page| row(page, bench.runs, PAGE_SECONDS, &|| Ok(get(page).map(drop)?))),
    );
    rows.into_iter().collect()
}
