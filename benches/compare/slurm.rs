//! Trivial jobs on Slurm, beside one job array of the same commands.

use std::env;

use datamake::text::words::count;

use crate::measure::{Contender, race, time};
use crate::project::check_same;
use crate::results::{Must, Row};
use crate::{Bench, Result};

const PEER: &str = "sbatch --array";

/// `sbatch --wait` looks ever less often, so the peer's end is taken from its outputs.
const ARRAY: &str = r#"sbatch --quiet --array=1-"$0" --output=/dev/null \
    --wrap 'echo $SLURM_ARRAY_TASK_ID > out/$SLURM_ARRAY_TASK_ID' || exit
for n in $(seq "$0"); do until [ -s "out/$n" ]; do sleep 0.05; done; done"#;

pub fn array(bench: &Bench) -> Result<Vec<Row>> {
    // `all` must not fill the queue of a cluster that happens to be there.
    if env::var_os("SLURM_TEST_HOME").is_none() || !bench.times_datamake() {
        eprintln!("this case runs only under .ci/with-slurm, so it is left out");
        return Ok(Vec::new());
    }
    let jobs = bench.scaled(200);
    let (ours, theirs) = (bench.project("slurm/datamake"), bench.project("slurm/sbatch"));
    let rule = r#"target "out/{n}" { run "echo {n} > {output}"; }"#;
    ours.write("Datafile.kdl", &format!("wildcard \"n\" from=1 to={jobs}\n{rule}"))?;
    let contenders = vec![
        Contender::new("datamake", |_| {
            ours.remove(&["out", ".datamake"])?;
            time(bench.datamake(&ours, &["--executor", "slurm"]))
        }),
        Contender::new(PEER, |_| {
            theirs.remove(&["out"])?;
            std::fs::create_dir_all(theirs.folder.join("out"))?;
            time(theirs.command("sh", &["-c", ARRAY, &jobs.to_string()]))
        }),
    ];
    let timings = race(bench.slow_runs(), contenders)?;
    check_same(&[&ours, &theirs], (1..=jobs).map(|n| format!("out/{n}")))?;
    let must = Must::Speed { peer: PEER, at_least: Some(0.8) };
    Ok(vec![Row::new("Trivial jobs on Slurm", count(jobs, "job"), timings, must)])
}
