//! The cases whose peer is no build tool: `xargs`, `b3sum`, a copy, and the best order of jobs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::Command;

use datamake::text::units::show_size;
use datamake::text::words::count;

use crate::measure::{Contender, Sample, race, time};
use crate::project::{Project, check_same, names};
use crate::results::{Must, Row};
use crate::tools::is_installed;
use crate::{Bench, Result};

pub const LARGE_FILE: usize = 2 << 30;

/// Races datamake, if it is among the tools, against one peer.
pub struct Duel {
    pub case: &'static str,
    pub size: String,
    pub peer: &'static str,
    pub at_least: f64,
    pub rounds: usize,
}

impl Duel {
    pub fn run(
        self,
        bench: &Bench,
        ours: impl FnMut(usize) -> Result<Sample>,
        theirs: impl FnMut(usize) -> Result<Sample>,
    ) -> Result<Vec<Row>> {
        let ours = bench.times_datamake().then(|| Contender::new("datamake", ours));
        let contenders = ours.into_iter().chain([Contender::new(self.peer, theirs)]).collect();
        let must = Must::Speed { peer: self.peer, at_least: Some(self.at_least) };
        Ok(vec![Row::new(self.case, self.size, race(self.rounds, contenders)?, must)])
    }
}

fn shell(project: &Project, script: &str) -> Command {
    project.command("sh", &["-c", script])
}

/// An untimed build, where datamake takes part.
fn warm_up(bench: &Bench, project: &Project, args: &[&str]) -> Result<()> {
    if bench.times_datamake() {
        time(bench.datamake(project, args))?;
    }
    Ok(())
}

pub fn bash_recipes(bench: &Bench) -> Result<Vec<Row>> {
    let jobs = bench.scaled(2_000);
    let recipe =
        |from: &str, to: &str| format!("if [[ -s {from} ]]; then tr a-z A-Z < {from}; fi > {to}");
    let (ours, theirs) = (bench.project("bash/datamake"), bench.project("bash/xargs"));
    let run = recipe("{input}", "{output}");
    ours.write(
        "Datafile.kdl",
        &format!(r#"target "out/{{s}}" {{ input "raw/{{s}}"; run "{run}"; }}"#),
    )?;
    theirs.write_lines("names", names(jobs))?;
    let xargs = format!("xargs -P2 -n1 bash -c '{}' < names", recipe("raw/$0", "out/$0"));
    for project in [&ours, &theirs] {
        project.write_each("raw/%", jobs)?;
    }
    let from_nothing = |project: &Project, command| {
        project.remove(&["out", ".datamake"])?;
        fs::create_dir(project.folder.join("out"))?;
        time(command)
    };
    let (size, rounds) = (count(jobs, "job"), bench.slow_runs());
    let rows =
        Duel { case: "Recipes that need bash", size, peer: "xargs", at_least: 1.0 / 1.15, rounds }
            .run(
                bench,
                |_| from_nothing(&ours, bench.datamake(&ours, &["-j2"])),
                |_| from_nothing(&theirs, shell(&theirs, &xargs)),
            )?;
    if bench.times_datamake() {
        check_same(&[&ours, &theirs], names(jobs).map(|name| format!("out/{name}")))?;
    }
    Ok(rows)
}

pub fn hash_file(bench: &Bench) -> Result<Vec<Row>> {
    let (project, bytes) = (bench.project("hash-file"), bench.scaled(LARGE_FILE) as u64);
    let mut file = project.create("data/s0000000")?;
    io::copy(&mut blake3::Hasher::new().finalize_xof().take(bytes), &mut file)?;
    file.flush()?;
    file.get_ref().sync_all()?;
    hash(bench, &project, ("Hashing a file", show_size(bytes)), 1, "b3sum data/*")
}

pub fn hash_folder(bench: &Bench) -> Result<Vec<Row>> {
    let (project, files) = (bench.project("hash-folder"), bench.scaled(100_000));
    project.write_each("data/%", files)?;
    let b3sum = "find data -type f | xargs -P2 b3sum > /dev/null";
    hash(bench, &project, ("Hashing a folder", count(files, "file")), files, b3sum)
}

/// Touching the files in `data/` makes a build hash them again and run nothing.
fn hash(
    bench: &Bench,
    project: &Project,
    (case, size): (&'static str, String),
    files: usize,
    b3sum: &str,
) -> Result<Vec<Row>> {
    if !is_installed("b3sum") {
        return Ok(Vec::new());
    }
    project.write("Datafile.kdl", r#"target "seen" { input "data/"; run "touch {output}"; }"#)?;
    warm_up(bench, project, &[])?;
    Duel { case, size, peer: "b3sum", at_least: 1.0 / 1.15, rounds: bench.runs }.run(
        bench,
        |_| {
            project.touch_each("data/%", files)?;
            time(bench.datamake(project, &[]))
        },
        |_| time(shell(project, b3sum)),
    )
}

pub fn go_back(bench: &Bench) -> Result<Vec<Row>> {
    let (project, bytes) = (bench.project("go-back"), bench.scaled(LARGE_FILE));
    let run = format!("yes {{letter}} | head -c {bytes} > {{output}}");
    project
        .write("Datafile.kdl", &format!("param \"letter\"\ntarget \"big\" {{ run \"{run}\"; }}"))?;
    time(shell(&project, &format!("yes | head -c {bytes} > original")))?;
    let settings = ["letter=a", "letter=b"];
    for setting in settings {
        warm_up(bench, &project, &["-p", setting])?;
    }
    let (size, rounds) = (show_size(bytes as u64), bench.slow_runs());
    Duel { case: "Going back to a parameter", size, peer: "copy", at_least: 10.0, rounds }.run(
        bench,
        |round| {
            let setting = settings[round % 2];
            let sample = time(bench.datamake(&project, &["-p", setting]))?;
            let mut first = [0];
            File::open(project.folder.join("big"))?.read_exact(&mut first)?;
            if !setting.as_bytes().ends_with(&first) {
                return Err(format!("{setting} gave the other parameter's output").into());
            }
            Ok(sample)
        },
        |_| {
            project.remove(&["copy"])?;
            // Not `cp`, which on some file systems clones and copies nothing.
            time(project.command("dd", &["if=original", "of=copy", "bs=1048576"]))
        },
    )
}

/// The chain takes as long as all the short jobs, and comes last by name and in the Datafile.
const UNEVEN: &str = r#"wildcard "n" from=1 to=8
target "a/{n}" { run "sleep 0.25; touch {output}"; }
target "y" { run "sleep 0.2; touch {output}"; }
target "z" { input "y"; run "sleep 1.8; touch {output}"; }"#;

pub fn uneven(bench: &Bench) -> Result<Vec<Row>> {
    let project = bench.project("uneven");
    project.write("Datafile.kdl", UNEVEN)?;
    warm_up(bench, &project, &["-j2"])?;
    let best = "(sleep 0.2; sleep 1.8) & for n in 1 2 3 4 5 6 7 8; do sleep 0.25; done; wait";
    let (size, rounds) = (count(10, "job"), bench.slow_runs());
    Duel {
        case: "Uneven jobs, second build",
        size,
        peer: "best order",
        at_least: 1.0 / 1.1,
        rounds,
    }
    .run(
        bench,
        |_| time(bench.datamake(&project, &["-j2", "--force-all"])),
        |_| time(shell(&project, best)),
    )
}
