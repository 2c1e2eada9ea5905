//! What is asked of Slurm, and what comes back.

use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;

use super::{assert_tidy, field, first_id, gated, on_slurm, shared, stand_in, submissions};
use crate::support::{Project, recipe, repository, rule, samples, wait_until};

#[test]
fn cluster_nodes_have_no_effect_on_a_local_build() {
    rule("queue \"long\"\nslurm \"--qos=none\"\nrun \"echo a > {output}\"").makes("a\n");
}

#[test]
fn a_host_without_slurm_says_so() {
    let p = recipe("echo a > {output}");
    p.env("PATH", "/nonexistent");
    p.build_with("--executor slurm").failed(["out.txt"]).says(["`sbatch` is not on the PATH"]);
    assert!(p.tree(".datamake/cluster").is_empty());
    p.edit("run ", "slurm \"-o\" \"log\"\nrun ");
    p.build_with("--executor slurm").refused(["`--output` cannot be given"]);
}

#[test]
#[ignore = "needs Slurm"]
fn like_jobs_go_as_one_array_and_results_are_fresh_anywhere() {
    let _cluster = shared();
    let p = Project::copy_of(samples().root());
    // A name that means something to the shell and to sbatch.
    p.sh("mkdir \"../it's 100%j\"; mv * \"../it's 100%j\"; rmdir ../project; ln -s \"it's 100%j\" ../project");
    let p = on_slurm(p);
    p.build().ran(["clean/a.csv", "clean/b.csv", "summary.csv"]);
    p.file("summary.csv").is("A\nB\n");
    let calls = submissions(&p);
    assert!(calls.len() == 2 && calls[0].contains("--array=0-1"), "{calls:?}");
    assert_tidy(&p);
    p.build_with("--executor local").did_nothing();
    p.write("raw/a.csv", "c\n").build_with("--executor local").ran(["clean/a.csv", "summary.csv"]);
    p.build().did_nothing();
}

#[test]
#[ignore = "needs Slurm"]
fn resources_reach_slurm_and_memory_grows() {
    let _cluster = shared();
    let p = on_slurm(rule(
        r#"cpus 3; memory "100M" grow=2; gpus 1; timeout "90s"; retry 1 delay="1ms"
        queue "short"; slurm "--comment=two words"
        run "test {attempt} = 2; echo {cpus} $SLURM_MEM_PER_NODE $CUDA_VISIBLE_DEVICES > {output}""#,
    ));
    let build = p.env("SBATCH_JOB_NAME", "mine").build_with("-j1 --memory 1M");
    build.ran(["out.txt", "out.txt"]);
    p.file("out.txt").is("3 200 0\n");
    let asked = field(&p, &first_id(&build), "%c,%m,%l,%P,%k,%j");
    assert_eq!(asked, "3,100M,2:00,short,two words,mine");
}

#[test]
#[ignore = "needs Slurm"]
fn jobs_in_flight_are_limited_and_local_rules_stay_here() {
    let _cluster = shared();
    let p = on_slurm(Project::new(
        r#"wildcard "n" 1 2 3
        target "part/{n}" { run "echo ${SLURM_JOB_ID:+there} > {output}"; }
        target "all" { executor "local"; input "part/*"
            run "(cat {input}; echo ${SLURM_JOB_ID:-here}) > {output}"; }"#,
    ));
    p.build_with("-j2").ok();
    p.file("all").is("there\nthere\nthere\nhere\n");
    assert!(submissions(&p)[0].contains("--array=0-1"));
}

#[test]
#[ignore = "needs Slurm"]
fn an_array_that_is_too_long_is_split() {
    let _cluster = shared();
    let p = on_slurm(Project::new(
        "wildcard \"n\" 1 2 3 4\ntarget \"{n}.txt\" { run \"echo {n} > {output}\"; }",
    ));
    stand_in(&p, "sbatch", r#"exec "$real" $(echo "$*" | sed 's/array=0-3/array=0-9999/')"#);
    p.build().ran(["1.txt", "2.txt", "3.txt", "4.txt"]);
}

#[test]
#[ignore = "needs Slurm"]
fn the_build_reads_no_large_output() {
    let _cluster = shared();
    let p = on_slurm(Project::new(
        r#"target "big" "parts/" { run """
            set -- {output}
            head -c 30M /dev/zero | tee $1 $1.index > $2/member
            """; }
        target "size" { input "big" "parts/"; run "du -sb {input} > {output}"; }"#,
    ));
    let script = "\"$0\" && \"$0\" && grep rchar /proc/$$/io";
    let build = p.program("sh").arg("-c").arg(script).arg(env!("CARGO_BIN_EXE_datamake")).run();
    let read: u64 = build.ok().stdout.split_whitespace().last().unwrap().parse().unwrap();
    assert!(read < 10 << 20, "it read {read} bytes");
    assert_eq!(p.path("big.index").metadata().unwrap().size(), 30 << 20);
}

#[test]
#[ignore = "needs Slurm"]
fn a_running_job_shows_its_id_and_its_log_and_no_secret() {
    let _cluster = shared();
    let p = gated("");
    p.add("param \"key\"")
        .edit("hold g", "echo key {key} $MY_TOKEN; test {key} = $MY_TOKEN; hold g");
    let mut build =
        p.env("MY_TOKEN", "s3cr3t'$value").build_until("g", "-v -p key=s3cr3t\\'$value");
    build.wait_for_text("RUNNING");
    build.wait_for_text(r#""line":"key *** ***""#);
    let id = &super::starts(&p)[0];
    p.run("status -p key=s3cr3t\\'$value").ok().says([&*format!("{id} RUNNING")]);
    p.run("log out.txt").ok().prints(["key *** ***"]);
    p.sh("! grep -r s3cr3t .datamake/cluster .datamake/logs");
    p.open("g");
    build.wait().ran(["out.txt"]);
}

#[test]
#[ignore = "needs Slurm"]
fn the_example_builds_on_the_cluster() {
    let _cluster = shared();
    let p = on_slurm(Project::copy_of(&repository().join("examples/cluster")));
    p.sh("rm -rf .datamake draws pi.txt").build_with("-p seeds=3 -p partition=short").ok();
    p.file("pi.txt").has("3.1");
}

#[test]
#[ignore = "needs Slurm"]
fn five_thousand_queued_jobs_need_no_threads() {
    let _cluster = super::exclusive();
    let p = on_slurm(Project::new(
        r#"wildcard "n" from=1 to=5000
        target "out/{n}" { slurm "--hold"; run "touch {output}"; }"#,
    ));
    let mut build = p.build_call("-j 5000").deadline(180).start();
    let queued = || p.program("squeue").words("-h -r -o %i").run().stdout.lines().count();
    wait_until("all are queued", || queued() >= 5000);
    let threads = std::fs::read_dir(format!("/proc/{}/task", build.pid())).unwrap().count();
    assert!(threads < 20 + std::thread::available_parallelism().unwrap().get(), "{threads}");
    assert!(submissions(&p).len() < 100);
    build.stop(Signal::INT).exits(130);
    wait_until("none is queued", || queued() == 0);
    assert_tidy(&p);
}

#[test]
#[ignore = "needs Slurm"]
fn a_secret_that_is_split_into_arguments_arrives_whole_and_is_stored_nowhere() {
    let _cluster = shared();
    let p = super::on_slurm(crate::support::recipe("sh show.sh {output} {keys} {keys:stem}"));
    p.write("show.sh", "out=$1; shift; printf '<%s>' \"$@\" | tee $out; hold g");
    p.add("param \"keys\" type=list").env("MY_TOKEN", "s3cr3t-a.x,s3cr3t-b.y");
    let mut build = p.build_until("g", "-p keys=s3cr3t-a.x,s3cr3t-b.y");
    p.sh("! grep -r s3cr3t .datamake/cluster .datamake/logs");
    p.open("g");
    build.wait().ran(["out.txt"]).never_says("s3cr3t");
    p.file("out.txt").is("<s3cr3t-a.x><s3cr3t-b.y><s3cr3t-a><s3cr3t-b>");
}
