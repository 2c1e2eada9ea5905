//! What is told afterwards of many builds, and of those that ran nothing.

use super::{nightly, tick, wait_for_file};
use crate::support::{Project, rule};

#[test]
fn a_backfill_sums_up_and_its_reports_cover_every_day() {
    let p = nightly("").with("../fail-2024-06-02", "");
    let backfill =
        p.run("schedule backfill nightly 2024-06-01..2024-06-03 --junit r.xml --report r.html");
    backfill.exits(1).says(["2 of 3 session times succeeded", "Not done: nightly for 2024-06-02"]);
    p.file("r.xml").has(r#"<testsuites name="datamake" tests="3" failures="1""#);
    for part in ["2 of 3 session times succeeded", "What went wrong", "nightly for 2024-06-01"] {
        p.file("r.html").has(part);
    }
}

#[test]
fn a_ticks_report_covers_every_schedule_and_outlasts_an_idle_tick() {
    let p = nightly(r#"start "2024-06-01""#);
    p.add(r#"target "late" { input "never"; run "touch {output}"; }"#);
    p.add(r#"schedule "other" { daily "01:00"; start "2024-06-01"; build "late"; }"#);
    for status in [2, 0] {
        p.run("schedule tick --now 2024-06-01T12:00 --junit r.xml").exits(status);
        p.file("r.xml").has("nightly for 2024-06-01: day/");
        p.file("r.xml").has(r#"<error message="never is missing"#);
    }
    p.run("runs 2 --stats").ok().says(["no figures", "datamake runs 2"]);
}

#[test]
fn a_session_time_with_nothing_to_do_is_accounted_for() {
    let p = rule(r#"run "touch {output}""#);
    p.add(r#"schedule "nightly" { daily "01:00"; start "2024-06-01"; }"#);
    tick(&p, "2024-06-03T12:00").ran(["out.txt"]);
    assert_eq!(p.run("schedule list nightly").ok().stdout.matches("nothing to do").count(), 2);
    p.run("runs").ok().says(["2 session times of nightly had nothing to do"]);
}

#[test]
fn a_report_in_a_watched_folder_sets_off_no_build() {
    let p = Project::new(r#"task "look" { input "data/"; run "cat data/a >> ../builds"; }"#);
    let options = "--report data/r.html --junit ./data/r.xml";
    let mut watch = p.write("data/a", "one\n").call(&format!("watch look {options}")).start();
    watch.wait_for_text("Watching");
    p.sh("sleep 0.5; echo two > next; mv next data/a");
    wait_for_file(&p, "../builds", "one\ntwo\n");
}

#[test]
fn a_dry_run_with_no_jobs_says_why() {
    let p = Project::new(r#"target "o/{n}" { input "raw/{n}"; run "touch {output}"; }"#);
    p.run("-n").ok().says(["no file fits raw/{n}"]);
}
