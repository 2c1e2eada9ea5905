//! Past days, and the files that they must not take back in time.

use super::{attempts, nightly, tick};
use crate::support::Project;

fn with_latest() -> Project {
    let p = nightly("start \"2024-06-14\"");
    p.edit("build \"day/{session_date}.txt\"", "build \"latest.csv\"");
    p.add(r#"target "latest.csv" { input "day/{session_date}.txt"; run "cp {input} {output}"; }"#);
    tick(&p, "2024-06-14T12:00").ran(["day/2024-06-14.txt", "latest.csv"]);
    p
}

const FIRST: &str = "schedule backfill nightly 2024-06-01..2024-06-01 --log-format json";

#[test]
fn a_backfill_builds_both_ends_and_then_finds_them_fresh() {
    let p = nightly("");
    let backfill = "schedule backfill nightly 2024-02-28..2024-03-01 --log-format json";
    p.run(backfill).ok();
    p.file("../log").is("2024-02-28\n2024-02-29\n2024-03-01\n");
    p.run(backfill).did_nothing();
    p.run("schedule backfill nightly 2024-02-29 --force --log-format json")
        .ran(["day/2024-02-29.txt"]);
    assert_eq!(attempts(&p)[1], "02-29 succeeded succeeded succeeded");
}

#[test]
fn a_failed_day_stops_a_backfill_only_with_fail_fast() {
    let p = nightly("").with("../fail-2024-06-01", "");
    p.run("schedule backfill nightly 2024-06-01..2024-06-02 --fail-fast")
        .exits(1)
        .says(["0 of 2 session times", "Backfill 2024-06-02..2024-06-02"]);
    assert_eq!(attempts(&p), ["06-01 failed"]);
    p.run("schedule backfill nightly 2024-06-01..2024-06-02").exits(1);
    assert_eq!(attempts(&p), ["06-01 failed failed", "06-02 succeeded"]);
}

#[test]
fn a_range_that_makes_no_sense_is_refused() {
    let p = nightly("");
    p.run("schedule backfill nightly 2024-06-02..2024-06-01").refused(["ends before it starts"]);
    p.run("schedule backfill nightly 2024-06-02..9024-06-01").refused(["is in the future"]);
    p.run("schedule backfill nightly 06/07/2024..06/08/2024").refused(["ambiguous"]);
    p.edit("daily", "weekly \"Mon\"");
    p.run("schedule backfill nightly 2024-06-04..2024-06-05")
        .refused(["no session time", "Monday"]);
    p.edit("weekly \"Mon\" \"11:00\"", "every \"1m\"");
    p.run("schedule backfill nightly 1990-01-01..2024-01-01").refused(["100,000"]);
}

#[test]
fn latest_never_goes_back_in_time() {
    let p = with_latest();
    p.run(FIRST).ran(["day/2024-06-01.txt"]).says(["left alone", "latest.csv"]);
    p.run(FIRST).did_nothing().says(["left alone", "latest.csv"]);
    p.run(&format!("{FIRST} --force-all")).ran(["day/2024-06-01.txt"]);
    p.file("latest.csv").is("2024-06-14\n");
    tick(&p, "2024-06-15T12:00").ran(["day/2024-06-15.txt", "latest.csv"]);
    // Whoever asks for a session time by hand gets it.
    p.build_with("latest.csv --session 2024-06-01").ran(["latest.csv"]);
}

#[test]
fn a_task_that_only_groups_is_no_reader() {
    let p = with_latest();
    p.edit("build \"latest.csv\"", "build \"all\"").add("task \"all\" { input \"latest.csv\"; }");
    p.run(FIRST).ran(["day/2024-06-01.txt"]);
    p.file("latest.csv").is("2024-06-14\n");
}

#[test]
fn a_file_that_another_job_reads_is_made_for_the_earlier_day() {
    let p = with_latest();
    p.edit("build \"latest.csv\"", "build \"copy/{session_date}\"");
    p.add(r#"target "copy/{session_date}" { input "latest.csv"; run "cp {input} {output}"; }"#);
    p.run(FIRST).ok();
    p.file("copy/2024-06-01").is("2024-06-01\n");
}

#[test]
fn a_days_own_file_is_mended_whichever_build_made_it() {
    let p = Project::new(
        r#"schedule "nightly" { daily "07:00"; build "day/{session_date}"; }
wildcard "day" from="2024-06-01" to="{session_date}"
target "day/{day}" { run "echo old > {output}"; }"#,
    );
    p.build_with("--session 2024-06-03").ok();
    p.edit("old", "new").run(FIRST).ran(["day/2024-06-01"]);
}

#[test]
fn a_day_that_lacks_its_input_is_a_run_that_can_be_retried() {
    let p = nightly("start \"2024-06-14\"").with("in/2024-06-15.csv", "");
    p.edit("run \"echo", "input \"in/{session_date}.csv\"; run \"echo");
    tick(&p, "2024-06-15T12:00").exits(2).never_says("did you mean");
    p.run("runs").ok().prints(["refused", "2024-06-14"]);
    p.run("runs 1").ok().prints(["in/2024-06-14.csv is missing"]);
    p.write("in/2024-06-14.csv", "").run("retry --log-format json").ran(["day/2024-06-14.txt"]);
    assert_eq!(attempts(&p), ["06-14 refused succeeded", "06-15 succeeded"]);
}

#[test]
fn retries_work_through_the_failed_days() {
    let p = nightly("").with("../fail-2024-06-01", "").with("../fail-2024-06-02", "");
    p.run("schedule backfill nightly 2024-06-01..2024-06-02").exits(1);
    p.remove("../fail-2024-06-01").remove("../fail-2024-06-02");
    p.run("retry --log-format json").ran(["day/2024-06-02.txt"]);
    p.run("retry --log-format json").ran(["day/2024-06-01.txt"]);
    p.run("retry --log-format json").did_nothing();
    p.run("backfill nightly 2024-06-01").refused(["datamake schedule backfill"]);
}

#[test]
fn a_retry_keeps_its_day_and_says_when_the_datafile_has_moved_on() {
    let p = nightly("").with("../fail-2024-06-01", "");
    p.write("../fail-2024-06-02", "")
        .run("schedule backfill nightly 2024-06-01..2024-06-02")
        .exits(1);
    p.remove("../fail-2024-06-01").remove("../fail-2024-06-02").edit("nightly", "renamed");
    p.run("retry 1").refused(["run 1 no longer fits the Datafile"]);
    p.edit("renamed", "nightly").edit("Asia/Tokyo", "America/New_York");
    p.run("retry --log-format json").ran(["day/2024-06-02.txt"]);
    p.run("retry --log-format json").ran(["day/2024-06-01.txt"]);
}
