//! The finer points of `runs`, `log`, `retry` and `store`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Project, copy_then, gated, rule, samples, squares, wait_until};

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn a_run_shows_as_running_and_once_its_build_is_dead_as_killed() {
    let p = gated("");
    let mut build = p.edit("hold g", "echo BEGUN; hold g").build_until("g", "");
    let run = p.run("runs 2 --json").ok().json();
    assert_eq!(
        (&run["state"], &run["attempts"][0]["outcome"]),
        (&json!("running"), &json!("running"))
    );
    p.run("retry 2").refused(["still running"]);
    wait_until("the log has begun", || p.run("log out.txt").mentions("BEGUN"));
    build.stop(Signal::KILL);
    assert_eq!(column(&p.run("runs --json").json(), "state"), json!(["killed", "succeeded"]));
    p.run("log out.txt").ok().prints(["BEGUN"]);
    p.open("g").run("retry").ok();
    p.file("out.txt").is("two\n");
}

#[test]
fn the_history_is_read_without_a_datafile_that_loads() {
    let p = copy_then(r#"run "echo SAID""#);
    p.build_with("--session 2024-06-14T07:00Z").ok();
    p.write("Datafile.kdl", "{").run("runs 1").ok().prints(["session", "2024-06-1"]);
    p.run("log out.txt").ok().prints(["SAID"]);
}

#[test]
fn the_critical_path_follows_the_job_that_was_waited_for() {
    let p = Project::new(
        r#"
        target "quick" { run "touch {output} ../g.open"; }
        target "slow" { run "hold g; sleep 0.5; touch {output}"; }
        target "last" { input "quick" "slow"; run "touch {output}"; }
        "#,
    );
    p.build_with("-j2").ok();
    let stats = p.run("runs --stats --json").ok().json();
    assert_eq!(column(&stats["critical_path"], "job"), json!(["slow", "last"]));
    assert_eq!(stats["rules"][0]["rule"], "slow");
}

#[test]
fn stats_count_attempts_and_failures_by_run() {
    let p =
        copy_then(r#"retry 1 delay="1ms"; run "echo TRY{attempt}; test {attempt} = 2""#).built();
    p.write("in.txt", "two\n").build().ok();
    let rule = &p.run("runs --stats --json").json()["rules"][0];
    assert_eq!((&rule["attempts"], &rule["failures"]), (&json!(4), &json!(2)));
    assert_eq!(column(&rule["runs"], "run"), json!([1, 2]));
    p.run("log out.txt").ok().prints(["TRY2"]).never_says("TRY1");
    p.run("log out.txt --run 1").ok().prints(["TRY1", "TRY2"]);
    assert_eq!(
        column(&p.run("log out.txt --run 1 --json").json(), "text"),
        json!(["TRY1\n", "TRY2\n"])
    );
}

#[test]
fn log_takes_globs_other_outputs_tasks_and_cleaned_jobs() {
    let p = samples();
    p.edit("tr a-z", "echo OF-{sample}; tr a-z").add(
        r#"task "say" { run "echo TASK"; }
        target "one" "two" { run "echo BOTH; false"; }"#,
    );
    p.build_with("summary.csv say one").failed(["one"]);
    p.run("log 'clean/*.csv'").ok().prints(["OF-a", "OF-b"]);
    p.run("log two").ok().prints(["BOTH"]);
    p.call("log say").inside("clean").run().ok().prints(["TASK"]);
    p.call("log b.csv").inside("clean").run().ok().prints(["OF-b"]);
    p.run("log raw/a.csv").refused(["no job makes"]);
    p.run("clean clean/a.csv").ok();
    p.run("log clean/a.csv").ok().prints(["OF-a"]);
}

#[test]
fn follow_waits_for_a_job_to_start_and_goes_through_its_retries() {
    let p = gated("");
    p.add(r#"target "next" { input "out.txt"; retry 1 delay="1ms"; run "echo TRY{attempt}; hold h; false"; }"#);
    let mut build = p.build_until("g", "");
    let mut follower = p.call("log next --follow").start();
    p.open("g");
    follower.wait_for_text("TRY1");
    p.open("h");
    assert_eq!(follower.wait().ok().stdout, "TRY1\nTRY2\n");
    build.wait().failed(["next"]);
}

#[test]
fn a_retry_of_a_retry_keeps_the_first_runs_results_and_what_it_forced() {
    let p = Project::new(
        r#"
        target "a" { refresh "always"; run "touch {output}"; }
        target "b" { input "a"; run "test ! -e ../broken; touch {output}"; }
        target "c" { input "b"; run "touch {output}"; }
        "#,
    );
    p.build().ok();
    p.write("../broken", "").build_with("--force-all").failed(["b"]).tried(["a", "b"]);
    p.run("retry --log-format json").failed(["b"]).tried(["b"]);
    p.remove("../broken").run("retry --log-format json").ran(["b", "c"]);
    assert_eq!(column(&p.run("runs --json").json(), "retry_of"), json!([2, 2, null, null]));
}

#[test]
fn a_retrys_forcing_adds_to_the_runs_own() {
    let p = Project::new(
        r#"
        target "a" { priority 2; run "touch {output}"; }
        target "b" { priority 1; run "touch {output}"; }
        target "c" { input "a" "b"; run "test ! -e ../broken; touch {output}"; }
        target "d" { priority -1; run "touch {output}"; }
        "#,
    );
    p.build().ok();
    let in_turn = "--fail-fast -j1 --log-format json";
    p.write("../broken", "").run(&format!("--force-all {in_turn}")).tried(["a", "b", "c"]);
    p.run(&format!("retry --from b {in_turn}")).tried(["b", "c"]);
    p.remove("../broken").run(&format!("retry {in_turn}")).ran(["c", "d"]);
}

#[test]
fn retry_reads_its_own_goals_where_they_are_typed() {
    let p = samples().built();
    let retry = p.call("retry 1 --from a.csv --log-format json").inside("clean").run();
    retry.ran(["clean/a.csv", "summary.csv"]);
    p.run("retry").refused(["no run has failed"]);
}

#[test]
fn retry_asks_for_a_parameter_that_was_stored_masked() {
    let p = rule(r#"param "key"; run "test -e ../fixed; echo {key} > {output}""#);
    p.env("MY_TOKEN", "swordfish").build_with("-p key=swordfish").exits(1);
    p.write("../fixed", "").run("retry").refused(["--param key="]);
    p.run("retry -p key=swordfish").ok();
    p.file("out.txt").is("swordfish\n");
}

#[test]
fn versions_show_only_the_parameters_that_differ_also_those_in_paths() {
    let p = Project::new(
        r#"
        param "from" default="a"; param "same" default=1
        target "middle" { input "{from}.txt"; run "cat {input} > {output}; : {same}"; }
        target "end" { input "middle"; run "cat {input} > {output}"; }
        "#,
    );
    p.write("a.txt", "1").write("b.txt", "2");
    for from in ["a", "b", "a"] {
        p.build_with(&format!("-p from={from}")).ok();
    }
    let versions = &p.run("store versions end --json").ok().json()["versions"];
    assert_eq!(column(versions, "params"), json!([{"from": "a"}, {"from": "b"}]));
    assert_eq!(column(versions, "current"), json!([true, false]));
    p.run("store versions ennd").refused(["`end`"]);
}

#[test]
fn restore_replaces_nothing_and_copies_nothing_damaged() {
    let p = squares();
    p.build_with("-p max_num=2").ok();
    p.run("store restore --run 1 --to .").exits(1).says(["other content"]);
    p.build_with("-p max_num=2").did_nothing();
    p.sh("for f in .datamake/store/*; do if grep -q : $f; then echo x > $f; fi; done");
    p.run("store restore --run 1 --to ../then").exits(1).says(["squares.txt", "damaged"]);
    assert_eq!(Vec::from_iter(p.tree("../then").into_keys()), ["numbers.txt"]);
    p.run("store verify --prune").exits(1).prints(["squares.txt"]);
    p.run("store verify").ok();
}

#[test]
fn restore_takes_a_folder_output_or_one_of_its_files() {
    let p = Project::new(
        r#"param "v" default="a"; target "out/d/" { run "cd {output}; echo {v} > x; echo {v} > y"; }"#,
    );
    p.build().ok();
    p.build_with("-p v=b").ok();
    p.run("store restore out/d/x --run 1 --to ../one").ok();
    assert_eq!(Vec::from_iter(p.tree("../one")), [("out/d/x".into(), b"a\n".to_vec())]);
    p.run("store restore out --run 1 --to ../all").ok();
    p.file("../all/out/d/y").is("a\n");
    p.run("store restore out/d/z --run 1 --to ../one").exits(1).says(["did not hold it"]);
}

#[test]
fn gc_and_restore_wait_for_a_running_build() {
    let p = gated("");
    let mut build = p.build_until("g", "");
    let mut others =
        ["store gc", "store restore --run 1 --to ../then"].map(|words| p.call(words).start());
    others.iter_mut().for_each(|other| other.wait_for_text("run 2"));
    p.run("store info").ok();
    p.open("g");
    build.wait().ok();
    for other in &mut others {
        other.wait().ok();
    }
    p.file("../then/out.txt").is("one\n");
}
