//! What the API says and does.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{OPERATOR, Server, VIEWER};
use crate::support::{
    AWKWARD, Project, SQUARES, gated, recipe, rule, samples, squares, wait_until,
};

fn sentence(status: &Value) -> &str {
    status["sentence"].as_str().unwrap()
}

#[test]
fn one_sentence_follows_the_pipeline() {
    let p = samples();
    let server = Server::of(&p);
    assert_eq!(sentence(&server.reaches("/api/status", "stale")), "Not built yet: 3 jobs to run.");
    assert!(!p.path(".datamake").exists(), "looking must change nothing");
    p.build().ok();
    assert!(sentence(&server.reaches("/api/status", "fresh")).starts_with("Up to date since "));
    p.write("raw/a.csv", "other\n");
    let stale = server.reaches("/api/status", "stale");
    assert_eq!(sentence(&stale), "Out of date: raw/a.csv changed. 2 jobs may have to run.");
    p.edit("cat {input}", "echo no room >&2; false; cat {input}").build().failed(["summary.csv"]);
    let failed = server.reaches("/api/status", "failed");
    assert!(sentence(&failed).starts_with("Failed at summary.csv: “no room”."), "{failed}");
    p.add("targit");
    assert!(sentence(&server.reaches("/api/status", "broken")).contains("targit"));
    server.get("/runs/2").is(200).has("no room");
}

#[test]
fn what_runs_every_time_counts_as_up_to_date() {
    let p = rule(r#"refresh "always"; run "date > {output}""#).built();
    Server::of(&p).reaches("/api/status", "fresh");
}

#[test]
fn a_build_takes_goals_and_parameters_and_records_who_asked() {
    let p = Project::new(SQUARES);
    let server = Server::of(&p);
    let token = format!("Bearer {OPERATOR}");
    let body = r#"{"goals": ["numbers.txt"], "params": {"max_num": 2}}"#;
    let answer = server.send(
        "POST",
        "/api/runs",
        &[("authorization", &token), ("datamake-user", "Ada")],
        body,
    );
    assert_eq!(answer.is(202).json(), json!({"status": "started", "run": 1}));
    let run = server.reaches("/api/runs/1", "succeeded");
    assert_eq!((&run["who"], &run["params"]), (&json!("Ada (API)"), &json!([["max_num", "2"]])));
    p.file("numbers.txt").is("1\n2\n");
    p.file("squares.txt").is_absent();
    // The page judges with that run's parameters, and shows the default goals too.
    assert!(
        sentence(&server.reaches("/api/status", "stale"))
            .contains("squares.txt has not been built")
    );
    assert_eq!(
        server.with_token(OPERATOR, "POST", "/api/runs", body).is(200).json()["status"],
        "done"
    );
    server.with_token(OPERATOR, "POST", "/api/runs", "").is(202);
    server.reaches("/api/runs/2", "succeeded");
    p.file("squares.txt").has("10:100");
}

#[test]
fn wrong_requests_are_refused_as_on_the_command_line() {
    let p = Project::new(SQUARES);
    let server = Server::of(&p);
    for (body, says) in [
        (json!({"params": {"max_nun": 1}}), "max_num"),
        (json!({"params": {"max_num": "many"}}), "many"),
        (json!({"params": {"max_num": null}}), "max_num"),
        (json!({"goals": ["square.txt"]}), "squares.txt"),
        (json!({"goals": ["--force-all"]}), "no target or task matches `--force-all`"),
        (json!({"goals": ["clean"]}), "no target or task matches `clean`"),
        (json!({"goals": ["a\0"]}), "NUL"),
        (json!({"goal": []}), "unknown field"),
    ] {
        server.post("/api/runs", &body).is(400).has(says);
    }
    assert_eq!(server.get("/api/runs").json()["runs"], json!([]));
    server.get("/api/runs/7").is(404).has("there is no run 7");
    assert!(server.get("/api/runs/x").is(400).json()["error"].is_string());
}

#[test]
fn values_and_names_stay_text() {
    let p = Project::new(
        r#"param "v" default="x"; target "out.txt" { run "printf %s {v} | tee {output}"; }"#,
    );
    let server = Server::of(&p);
    for (value, id) in AWKWARD.into_iter().zip(1..) {
        server.post("/api/runs", &json!({"params": {"v": value}})).is(202);
        server.reaches(&format!("/api/runs/{id}"), "succeeded");
        p.file("out.txt").is(value);
    }
    for page in ["/runs", "/runs/11", "/runs/11/attempts/1", "/versions?name=out.txt"] {
        server.get(page).is(200).has("slash &lt;b&gt;&amp;").lacks("<b>");
    }
}

#[test]
fn a_build_from_a_terminal_shows_live_and_can_be_cancelled() {
    let p = gated("");
    p.edit("hold g", "echo half way; hold g");
    let server = Server::of(&p);
    let mut events = TcpStream::connect(&server.site["http://".len()..]).unwrap();
    events.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    write!(
        events,
        "GET /api/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {VIEWER}\r\n\r\n"
    )
    .unwrap();
    let mut lines = BufReader::new(events).lines().map(Result::unwrap).take(400);
    assert!(lines.any(|line| line.starts_with(r#"data: {"state":"stale""#)));
    let mut build = p.build_until("g", "");
    assert!(lines.any(|line| line.contains("Running: 0% done") && line.contains("half way")));
    assert_eq!(server.get("/api/runs/2").json()["under_way"][0]["job"], "out.txt");
    assert_eq!(server.get("/api/runs/2/attempts/1?from=5").json()["text"], "way\n");
    server.post("/api/runs/2/retry", &json!({})).is(409);
    server.post("/api/runs/2/cancel", &json!({})).is(200);
    build.wait().exits(143);
    assert!(lines.any(|line| line.contains("Stopped before it had finished")));
    server.post("/api/runs/2/cancel", &json!({})).is(409);
    assert!(p.tree(".datamake/live").is_empty());
}

#[test]
fn what_a_forced_build_has_yet_to_run_is_not_fresh() {
    let p = samples();
    p.edit("tr a-z", "hold g; tr a-z").open("g").build().ok();
    let _build = p.close("g").build_until("g", "--force-all -j1");
    let server = Server::of(&p);
    let states = |json: &Value| [0, 1, 2].map(|index| json["jobs"][index]["state"].clone());
    server.until("/api/jobs", |json| states(json) == ["running", "stale", "waiting"]);
}

#[test]
fn a_run_can_be_retried_whole_or_from_a_job() {
    let p = samples();
    p.edit("cat {input}", "test -e ../fine; cat {input}").build().failed(["summary.csv"]);
    let server = Server::of(&p);
    p.write("../fine", "");
    server.post("/api/runs/1/retry", &json!({})).is(202);
    let second = server.reaches("/api/runs/2", "succeeded");
    assert_eq!((&second["built"], &second["retry_of"]), (&json!(1), &json!(1)));
    server.post("/api/runs/2/retry", &json!({"from": "clean/a.csv"})).is(202);
    assert_eq!(server.reaches("/api/runs/3", "succeeded")["built"], 2);
    let trends = server.get("/api/trends").json();
    assert_eq!(
        (&trends["rules"][1]["attempts"], &trends["rules"][1]["failures"]),
        (&json!(3), &json!(1))
    );
}

#[test]
fn a_build_outlives_the_server() {
    let p = recipe("hold g; seq 100000; echo done > {output}");
    let mut server = Server::of(&p);
    server.post("/api/runs", &json!({})).is(202);
    wait_until("the job runs", || p.is_held("g"));
    server.process.stop(Signal::TERM).exits(143);
    p.open("g");
    Server::of(&p).reaches("/api/runs/1", "succeeded");
}

#[test]
fn long_lists_come_in_pages() {
    let p = Project::new(r#"wildcard "n" from=1 to=120; target "o/{n}" { run "touch {output}"; }"#)
        .built();
    let server = Server::of(&p);
    let (first, last) = (server.get("/api/jobs").json(), server.get("/api/jobs?skip=100").json());
    assert_eq!(
        (&first["total"], &first["next"], &last["next"]),
        (&json!(120), &json!(50), &Value::Null)
    );
    assert_eq!(server.get("/api/jobs?find=O/11&state=fresh").json()["total"], 11);
    let run = server.get("/api/runs/1?skip=100").json();
    assert_eq!(run["attempts"].as_array().unwrap().len(), 20);
    assert_eq!(
        (&run["timeline"]["lanes"][0]["name"], &run["timeline"]["attempts"]),
        (&json!("o/{n}"), &json!(120))
    );
}

#[test]
fn the_description_is_whole_and_true() {
    let p = squares();
    let server = Server::of(&p);
    let answer = server.get("/api/openapi.json");
    let description = answer.is(200).json();
    for reference in answer.text.split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(description.pointer(pointer).is_some(), "{pointer} is not described");
    }
    let paths = description["paths"].as_object().unwrap();
    assert!(paths["/api/runs"]["post"].is_object());
    for (path, operations) in paths.iter().filter(|(path, _)| *path != "/api/events") {
        let path = path.replace("{id}", "1").replace("{seq}", "1") + "?name=numbers.txt";
        for method in operations.as_object().unwrap().keys() {
            let answer = server.with_token(OPERATOR, &method.to_uppercase(), &path, "");
            assert!(answer.lacks("nothing at this address").status != 405, "{method} {path}");
        }
    }
}

#[test]
fn a_parameter_with_a_secret_is_taken_from_the_server_and_never_as_its_mask() {
    let p = crate::support::rule(r#"probe "echo {url} >> ../probed"; run "echo {url} > {output}""#);
    p.add(r#"param "url" default="none""#).env("DB_TOKEN", "made-up");
    p.build_with("-p url=db:made-up").ran(["out.txt"]);
    Server::of(&p).reaches("/api/status", "stale");
    let server = Server::start(&p, "-p url=db:made-up");
    server.reaches("/api/status", "fresh");
    server.get("/api/status").lacks("made-up");
    assert!(!p.file("../probed").text().contains("***"));
}
