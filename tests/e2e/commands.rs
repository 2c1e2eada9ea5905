//! `init`, `list`, `lint`, `completions` and reports.

use crate::support::{Project, SQUARES, recipe, samples, squares};

#[test]
fn init_writes_a_datafile_that_builds_and_overwrites_none() {
    let p = Project::empty();
    p.run("init").ok();
    assert!(!p.build().ok().started().is_empty());
    p.run("lint").ok();
    p.write("Datafile.kdl", SQUARES).run("init").errs(["Datafile.kdl"]);
    p.file("Datafile.kdl").is(SQUARES);
}

#[test]
fn list_shows_rules_and_parameters_with_their_help() {
    let p = Project::new(SQUARES);
    p.add(r#"task "publish" { help "Sends it off"; run "true"; }"#);
    let words = ["squares.txt", "max_num", "How many numbers", "publish", "Sends it off"];
    p.run("list").ok().prints(words);
    p.run("list --json").ok().prints(words).json();
}

#[test]
fn lint_passes_a_good_project_and_gives_every_error_at_once() {
    let p = Project::new(SQUARES);
    p.run("lint").ok();
    p.add("taget \"a\"\n\n\n\n\n\ntarget \"b\" { run \"echo {nothing} > {output}\"; }");
    p.run("lint").errs(["taget", "{{nothing}}"]);
}

#[test]
fn lint_finds_likely_mistakes() {
    samples().add(r#"param "forgotten" default=1"#).run("lint").exits(1).says(["forgotten"]);
    samples().with("helper.py", "").run("lint").exits(1).says(["helper.py"]);
    samples().with("clean/stray.csv", "").run("lint").exits(1).says(["clean/stray.csv"]);
    recipe("echo x > {output}; cat out.txt").run("lint").exits(1).says(["out.txt"]);
    let p = Project::new(SQUARES);
    p.add(r#"target "n/{max_nun}" { run "touch {output}"; }"#);
    p.run("lint").exits(1).says(["max_nun", "max_num"]);
}

#[test]
fn completions_exist_for_the_usual_shells() {
    let p = Project::empty();
    for shell in ["bash", "zsh", "fish"] {
        p.run(&format!("completions {shell}")).ok().prints(["datamake"]);
    }
    p.sh("datamake completions bash > script; bash -n script");
    p.run("completions cobol").refused(["cobol"]);
}

#[test]
fn history_and_store_commands_have_json() {
    let p = squares();
    p.build_with("-p max_num=2").ok();
    for command in ["runs", "runs 1", "runs --stats", "store versions numbers.txt", "store info"] {
        let json = p.run(&format!("{command} --json")).ok().json();
        assert!(json.is_object() || json.is_array(), "{command}: {json}");
    }
}

#[test]
fn reports_are_written_for_a_failed_build_too() {
    let p = recipe("echo no luck | tr a-z A-Z; false");
    p.run("--report r.html --junit r.xml").exits(1);
    p.file("r.xml").has("<failure");
    for report in ["r.html", "r.xml"] {
        p.file(report).has("out.txt");
        p.file(report).has("NO LUCK");
    }
}

#[test]
fn from_a_source_is_refused() {
    crate::support::samples().build_with("--from raw/a.csv").refused(["which no job makes"]);
}
