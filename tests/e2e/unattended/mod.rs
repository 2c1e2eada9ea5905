//! Builds that nobody sits in front of: schedules, hooks, waits, and builds side by side.

mod backfill;
mod hooks;
mod reports;
mod schedules;
mod serve;
mod side_by_side;
mod sinks;
mod waits;
mod watch;

use crate::support::{Outcome, Project};

/// Each session time leaves a line in `../log`, fails on `../fail-DAY` and stops on `../hold-DAY`.
fn nightly(nodes: &str) -> Project {
    Project::new(&format!(
        r#"timezone "Asia/Tokyo"
schedule "nightly" {{
    daily "11:00"
    build "day/{{session_date}}.txt"
    {nodes}
}}
target "day/{{session_date}}.txt" {{
    run "echo {{session_date}} >> ../log; test ! -e ../fail-{{session_date}}"
    run "if test -e ../hold-{{session_date}}; then hold g; fi; echo {{session_date}} > {{output}}"
}}
"#
    ))
    .with("../log", "")
}

#[track_caller]
fn tick(p: &Project, now: &str) -> Outcome {
    p.run(&format!("schedule tick --log-format json --now {now}"))
}

/// The first schedule's session times, oldest first, each with the results of its attempts.
#[track_caller]
fn attempts(p: &Project) -> Vec<String> {
    let listed = p.run("schedule list nightly --json").ok().json();
    let line = |session: &serde_json::Value| {
        let attempts = session["attempts"].as_array().unwrap().iter();
        let results: Vec<_> = attempts.map(|attempt| attempt["result"].as_str().unwrap()).collect();
        format!("{} {}", &session["session"].as_str().unwrap()[5..10], results.join(" "))
    };
    listed[0]["sessions"].as_array().unwrap().iter().rev().map(line).collect()
}

#[track_caller]
fn wait_for_file(p: &Project, path: &str, text: &str) {
    let is_there = || std::fs::read_to_string(p.path(path)).is_ok_and(|found| found == text);
    crate::support::wait_until(&format!("{path} holds {text:?}"), is_there);
}
