//! Inputs with `wait=`.

use rustix::process::Signal;

use super::wait_for_file;
use crate::support::{Project, Running, rule};

fn awaiting(input: &str) -> Project {
    rule(&format!("input {input}\nrun \"cat /dev/null {{input}} > {{output}}\""))
}

fn start(p: &Project, words: &str) -> Running {
    let mut build = p.build_call(words).start();
    build.wait_for_text("waiting up to");
    build
}

#[test]
fn a_job_runs_when_its_source_appears() {
    for input in ["in/a.txt", "in/*.txt", "in/"] {
        let p = awaiting(&format!("\"{input}\" wait=\"1h\""));
        p.edit("cat /dev/null {input}", "find {input} -type f");
        assert_eq!(p.state("out.txt"), "waiting");
        p.run("why out.txt").ok().says(["to appear"]);
        let mut build = start(&p, "");
        p.write("in/a.txt", "a\n");
        build.wait().ran(["out.txt"]);
        p.file("out.txt").is("in/a.txt\n");
        p.build().did_nothing();
    }
}

#[test]
fn a_source_that_never_comes_is_a_missing_input_unless_it_is_optional() {
    let p = awaiting("\"in.txt\" wait=\"100ms\"");
    p.add(r#"target "other" { run "touch {output}"; }"#);
    p.build().exits(2).tried(["other"]).says(["in.txt did not appear within 100ms"]);
    p.edit("wait=", "optional=#true wait=").makes("");
}

#[test]
fn other_jobs_go_on_and_the_source_is_taken_while_they_run() {
    let p = awaiting("\"in.txt\" wait=\"1h\"");
    p.add(r#"target "slow" { run "hold g; touch {output}"; }"#);
    let mut build = p.build_until("g", "-j2");
    wait_for_file(p.write("in.txt", "in\n"), "out.txt", "in\n");
    p.open("g");
    build.wait().ran(["out.txt", "slow"]);
}

#[test]
fn a_waiting_build_holds_up_no_other_and_sees_what_that_did() {
    let p = awaiting("\"shared\" \"in.txt\" wait=\"1h\"").with("source", "one\n");
    p.add(r#"target "shared" { input "source"; run "hold g; cp {input} {output}"; }"#);
    let mut waiting = p.build_until("g", "-j1");
    // This one needs a file that the first is still making.
    let mut second = p.build_call("shared").start();
    second.wait_for_text("\"waiting\"");
    p.open("g");
    second.wait().did_nothing();
    p.write("source", "two\n").build_with("shared --no-wait").ran(["shared"]);
    p.write("in.txt", "in\n");
    waiting.wait().ran(["shared", "out.txt"]);
    p.file("out.txt").is("two\nin\n");
    assert_eq!(p.run("runs 1 --json").json()["state"], "replanned");
    p.run("retry").refused(["no run has failed"]);
}

#[test]
fn a_failure_before_a_new_plan_is_neither_repeated_nor_forgotten() {
    let p = awaiting("\"in.txt\" wait=\"1h\"");
    p.add(r#"target "bad" { run "false"; }; task "other" { run "true"; }"#);
    let mut waiting = start(&p, "");
    waiting.wait_for_text("job_failed");
    p.build_with("other").ran(["other"]);
    p.write("in.txt", "in\n");
    waiting.wait().failed(["bad"]).tried(["bad", "out.txt"]);
}

#[test]
fn two_builds_that_wait_for_one_source_run_the_job_once() {
    let p = awaiting("\"in.txt\" wait=\"1h\"");
    let builds = [start(&p, ""), start(&p, "--no-cache")];
    p.write("in.txt", "in\n");
    assert_eq!(builds.map(|mut build| build.wait().ok().started()).concat(), ["out.txt"]);
}

#[test]
fn a_wait_can_be_stopped() {
    let p = awaiting("\"in.txt\" wait=\"1h\"");
    start(&p, "").stop(Signal::INT).exits(130);
    let mut build = start(&p, "");
    p.run("cancel").ok();
    build.wait().exits(143);
}
