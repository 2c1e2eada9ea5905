//! Builds that are killed, stopped or lose their terminal while jobs are on the cluster.

use rustix::process::Signal;

use super::{assert_tidy, field, gated, shared, stand_in, starts, submissions, wait_for_state};
use crate::support::{Project, is_alive, wait_until};

#[test]
#[ignore = "needs Slurm"]
fn a_running_job_is_picked_up_after_a_kill_or_a_hangup() {
    let _cluster = shared();
    let p = gated("");
    p.build_until("g", "").stop(Signal::KILL);
    assert_eq!(p.state("out.txt"), "running");
    let mut second = p.build_call("").start();
    second.wait_for_text("RUNNING");
    second.stop(Signal::HUP).exits(129).says(["left on the cluster"]);
    assert!(is_alive(p.holder("g")));
    p.open("g");
    wait_for_state(&p, &starts(&p)[0], "COMPLETED");
    p.build_with("--executor local").ran(["out.txt"]);
    p.file("out.txt").is("one\n");
    assert_eq!((starts(&p).len(), submissions(&p).len()), (1, 1));
    assert_tidy(&p);
}

#[test]
#[ignore = "needs Slurm"]
fn a_kill_around_sbatch_never_leads_to_a_second_submission() {
    let _cluster = shared();
    // The build dies while sbatch is on its way, after sbatch has succeeded, and before it failed.
    let send = r#"echo >> ../sbatch.calls; "$real" "$@" > /dev/null"#;
    let kill = "kill -9 $PPID";
    for script in [format!("{kill}; sleep 3; {send}"), format!("{send}; {kill}"), kill.into()] {
        let p = gated("");
        stand_in(p.open("g"), "sbatch", &script);
        assert_eq!(p.build().code, None);
        // The first script may still be read.
        p.remove("../bin/sbatch");
        let p = super::on_slurm(p);
        p.build().ok();
        p.file("out.txt").is("one\n");
        assert_eq!((starts(&p).len(), submissions(&p).len()), (1, 1), "{script}");
        assert_tidy(&p);
    }
}

/// A built project whose job has been left running, and writing at its output's real path.
fn left_writing() -> Project {
    let p = gated("");
    p.edit("\"out.txt\"", "\"out.txt\" in-place=#true").open("g").build().ok();
    p.close("g").write("in.txt", "two\n").build_until("g", "").stop(Signal::KILL);
    p.file("out.txt").is("two\n");
    p
}

#[test]
#[ignore = "needs Slurm"]
fn an_outdated_job_is_cancelled_before_its_successor_starts() {
    let _cluster = shared();
    let p = left_writing();
    let check = super::fails_beside(p.holder("g"));
    p.edit("hold g", &check).write("in.txt", "three\n");
    p.build().ran(["out.txt"]).says(["cancelling"]);
    p.file("out.txt").is("three\n");
    wait_for_state(&p, &starts(&p)[1], "CANCELLED");
    assert!(p.keeps(".datamake/store", "one\n"));
    assert_tidy(&p);
}

#[test]
#[ignore = "needs Slurm"]
fn cancel_ends_jobs_that_no_build_follows() {
    let _cluster = shared();
    let p = left_writing();
    p.run("clean --all").refused(["on the cluster may be writing out.txt"]);
    p.run("cancel").ok().says(["Cancelled 1 cluster job"]);
    assert!(!is_alive(p.holder("g")));
    p.file("out.txt").is("one\n");
    p.write("in.txt", "one\n").build().did_nothing();
    assert_tidy(&p);
}

#[test]
#[ignore = "needs Slurm"]
fn ctrl_c_cancels_running_and_waiting_jobs() {
    let _cluster = shared();
    let p = gated("");
    p.add(r#"target "later" { slurm "--hold"; run "touch {output}"; }"#);
    let mut build = p.build_until("g", "");
    build.wait_for_text("JobHeldUser");
    let stopped = build.stop(Signal::INT);
    assert_eq!(stopped.exits(130).events("job_stopped").len(), 2);
    assert!(!is_alive(p.holder("g")));
    for queued in stopped.events("job_queued") {
        wait_for_state(&p, queued["id"].as_str().unwrap(), "CANCELLED");
    }
    p.file("out.txt").is_absent();
    assert_tidy(&p);
}

#[test]
#[ignore = "needs Slurm"]
fn a_job_does_not_run_on_an_input_that_changed_in_the_queue() {
    let _cluster = shared();
    let p = gated("slurm \"--hold\"");
    let mut build = p.open("g").build_call("").start();
    build.wait_for_text("PENDING");
    let id = super::first_id(&build.stop(Signal::HUP));
    p.write("in.txt", "two\n").sh(&format!("scontrol release {id}"));
    wait_until("the job has ended", || field(&p, &id, "%T") == "FAILED");
    p.write("in.txt", "one\n").edit("slurm \"--hold\"", "").build().ok();
    p.file("out.txt").is("one\n");
}

#[test]
#[ignore = "needs Slurm"]
fn a_tasks_own_effects_do_not_make_it_run_twice() {
    let _cluster = shared();
    let run = r#"run "sed -i 's/$/x/' db; hold g""#;
    let p = super::on_slurm(Project::new(&format!(r#"task "load" {{ probe "cat db"; {run}; }}"#)));
    p.write("db", "\n").build_until("g", "load").stop(Signal::KILL);
    let mut second = p.build_call("load").start();
    second.wait_for_text("RUNNING");
    p.open("g");
    second.wait().ok();
    p.build_with("load").did_nothing();
    p.file("db").is("x\n");
}

#[test]
#[ignore = "needs Slurm"]
fn what_changes_while_a_job_is_queued_is_not_its_own() {
    let _cluster = shared();
    for before in ["echo one > data", "true"] {
        let p = super::on_slurm(Project::new(
            r#"task "load" { input "in"; slurm "--begin=now+6"; run "cat data > ../loaded"; }"#,
        ));
        let mut build = p.write("in", "").sh(before).build_call("load").start();
        build.wait_for_text("PENDING");
        p.write("data", "two");
        build.wait().ok();
        p.write("data", "three").build_with("load --executor local").ran(["load"]);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn cancel_spares_a_finished_job_unless_its_run_is_named() {
    let _cluster = shared();
    for (words, runs) in [("cancel", 1), ("cancel 1", 2)] {
        let p = gated("");
        p.build_until("g", "").stop(Signal::KILL);
        wait_for_state(p.open("g"), &starts(&p)[0], "COMPLETED");
        p.run(words).ok();
        assert_eq!(starts(p.makes("one\n")).len(), runs);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn a_session_time_whose_jobs_were_cancelled_is_not_resumed() {
    let _cluster = shared();
    let p = gated("");
    let days = r#"start "2024-01-04"; end "2024-01-04""#;
    p.add(&format!(r#"schedule "s" {{ daily "07:00"; {days}; build "out.txt"; }}"#));
    let mut tick = p.call("schedule tick").start();
    wait_until("the job has started", || p.path("../starts").exists());
    tick.stop(Signal::KILL);
    p.run("cancel").ok();
    p.run("schedule tick").ok().says(["Nothing is due"]);
}
