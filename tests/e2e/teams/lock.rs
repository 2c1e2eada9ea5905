//! The lock file: freshness in a clone, merging, and sources by digest.

use super::{clone_of, sharing};
use crate::support::{AWKWARD, Project, recipe, rule, samples};

fn locked(project: Project) -> Project {
    project.build().ok();
    project.run("lock").ok();
    project
}

#[test]
fn a_clone_with_its_outputs_is_fresh_until_anything_differs() {
    let first = locked(samples());
    let clone = || clone_of(&first, "");
    let check = clone();
    check.run("status --check").ok();
    check.file(".datamake").is_absent();
    check.run("lock").ok().says(["up to date"]);
    clone().build().did_nothing();
    clone().build_with("--force").ran(["summary.csv"]);
    for file in ["raw/a.csv", "raw/c.csv", "clean/b.csv", "summary.csv"] {
        clone().write(file, "other\n").run("status --check").exits(1);
    }
    clone().edit("a-z A-Z", "a-y A-Y").run("status --check").exits(1);
    clone().remove("clean/a.csv").build().ran(["clean/a.csv"]);
    clone().remove("Datafile.lock").run("status --check").exits(1);
}

#[test]
fn what_it_vouched_for_is_stored_and_not_rescued() {
    let clone = clone_of(&locked(samples()), "");
    clone.write("raw/c.csv", "c\n").build_with("clean").ran(["clean/c.csv"]);
    clone.remove("raw/c.csv").build().did_nothing();
    clone.remove("Datafile.lock").build().did_nothing();
    clone
        .write("raw/a.csv", "z\n")
        .build()
        .ran(["clean/a.csv", "summary.csv"])
        .never_says("rescued");
    clone.write("raw/a.csv", "a\n").build().ran([]).restored(["clean/a.csv", "summary.csv"]);
}

#[test]
fn outputs_that_a_pull_brings_are_fresh() {
    let first = locked(recipe("sh make.sh | tee run.log > {output}").with("make.sh", "date +%N"));
    let clone = clone_of(&first, "");
    clone.build().did_nothing();
    clone.build().did_nothing();
    for script in ["date +%N", "date +%s%N"] {
        first.write("make.sh", script).build_with("--force").ok();
        first.run("lock").ok();
        clone.sh(&format!("cp {}/* .", first.root().display())).build().did_nothing();
    }
    clone_of(&first, "").write("make.sh", "echo").run("status --check").exits(1);
}

#[test]
fn refresh_and_adoption_hold_in_a_clone() {
    let aging = locked(rule("refresh \"1h\"\nrun \"echo > {output}\""));
    clone_of(&aging, "").build().did_nothing();
    clone_of(&aging, "").edit("1h", "1ms").build().ran(["out.txt"]);
    let never = locked(rule("refresh \"never\"\nrun \"echo a > {output}\""));
    clone_of(&never, "").edit("echo a", "echo b").build().did_nothing();
    let adopted = recipe("echo a > {output}").with("out.txt", "by hand");
    adopted.run("adopt").ok();
    let clone = clone_of(&locked(adopted), "");
    clone.build().did_nothing();
    clone.edit("echo a", "echo b").makes("b\n").has_rescued("by hand");
}

#[test]
fn changes_to_neighbouring_records_merge() {
    let p = locked(samples());
    let git = "git -c user.name=t -c user.email=t@localhost -c commit.gpgsign=false";
    p.sh(&format!("git init -qb main; git add .; {git} commit -qm base; git branch side"));
    for (branch, sample) in [("side", "a"), ("main", "b")] {
        p.sh(&format!(
            "git checkout -q {branch}; echo new > raw/{sample}.csv; datamake build -q clean"
        ));
        p.sh(&format!("datamake lock clean; {git} commit -qam {branch}"));
    }
    p.sh(&format!("{git} merge -q --no-edit side"));
    clone_of(&p, "").build().ran(["summary.csv"]);
}

#[test]
fn the_file_is_read_as_people_save_it_or_refused_by_name() {
    let first = samples();
    AWKWARD.iter().for_each(|name| _ = first.write(&format!("raw/{name}.csv"), name));
    let first = locked(first);
    let text = first.file("Datafile.lock").text();
    let with = |text: String| clone_of(&first, "").with("Datafile.lock", text);
    with(format!("\u{feff}{}", text.replace('\n', "\r\n"))).run("status --check").ok();
    let other = text
        .lines()
        .last()
        .unwrap()
        .replace('a', "b")
        .replace("tbrget", "target")
        .replace("summbry", "summary");
    with(format!("{text}<<<<<<< ours\n{other}\n=======\n>>>>>>> theirs\n"))
        .run("status --check")
        .ok();
    let garbled = with(format!("{text}oops\n"));
    garbled.build().refused(["of Datafile.lock cannot be read"]);
    garbled.run("lock").ok();
    garbled.file("Datafile.lock").is(&text);
    with(text.replacen("raw/a.csv", "../a.csv", 1)).build().refused(["cannot be read"]);
    with(text.replace("\"lock\":1", "\"lock\":2")).run("lock").refused(["format 2"]);
}

#[test]
fn a_stale_job_is_left_out_and_named() {
    let p = locked(samples());
    p.write("raw/a.csv", "z\n").run("lock").ok().says(["Not fresh", "clean/a.csv", "1 result"]);
}

#[test]
fn a_clone_fetches_the_sources_that_it_has_never_had() {
    let first = sharing(samples()).with("ref/deep/genome", "acgt").with("lookup.csv", "k");
    first.add(r#"target "n" { input "ref/"; run "cat lookup.csv {input}/deep/* > {output}"; }"#);
    let first = locked(first);
    let made = "raw ref lookup.csv clean summary.csv n";
    clone_of(&first, made)
        .build()
        .exits(2)
        .says(["lacks the locked source", "store push --sources"]);
    first.run("store push --sources").ok().says(["Uploaded 4 sources"]);
    let clone = clone_of(&first, made);
    clone.build().ran([]);
    assert_eq!(clone.files(), first.files());
    clone.remove("raw/b.csv").write("raw/a.csv", "mine\n").build().ok();
    first.write("raw/c.csv", "c\n").sh("datamake -q; datamake lock; datamake store push --sources");
    clone.write("Datafile.lock", first.file("Datafile.lock").text()).build().ok();
    clone.file("summary.csv").is("MINE\nC\n");
    first.write("raw/d.csv", "d\n").run("lock").ok();
    first.write("raw/d.csv", "edited\n").run("store push --sources").exits(1).says(["raw/d.csv"]);
    let cut_off = clone_of(&first, "raw/a.csv").with("../file", "");
    cut_off.build_with("--cache ../file").refused(["shared cache", "raw/a.csv"]);
}

#[test]
fn a_clone_is_told_what_differs_from_the_lock_file() {
    let first = locked(sharing(samples()));
    let edited = clone_of(&first, "raw/a.csv").with("raw/a.csv", "other\n");
    edited.run("status --check").exits(1).says(["not as locked"]).never_says("never built");
    clone_of(&first, "raw").run("status").says(["raw/a.csv; a build fetches them"]);
}

#[test]
fn a_glob_is_not_built_without_a_locked_source() {
    let first = locked(sharing(samples()));
    let clone = clone_of(&first, "raw/b.csv clean summary.csv");
    clone.build().refused(["lacks the locked source raw/b.csv", "store push --sources"]);
    clone.file("summary.csv").is_absent();
    first.run("store push --sources").ok();
    clone.build().ok();
    clone.file("summary.csv").is("A\nB\n");
    let gone = clone_of(&first, "raw/b.csv clean summary.csv");
    first.remove("../cache");
    gone.sh("grep -v '\"raw/b.csv' Datafile.lock > rest; mv rest Datafile.lock").build().ok();
    gone.file("summary.csv").is("A\n");
}

#[test]
fn a_clone_rescues_only_what_the_lock_file_does_not_know() {
    let first = samples();
    first.edit("cat {input} > {output}", "cat {input} | tee {output}.copy > {output}");
    let first = locked(first);
    let clone = clone_of(&first, "").with("raw/a.csv", "z\n");
    clone.build().ran(["clean/a.csv", "summary.csv"]).never_says("rescued");
    assert!(clone.keeps(".datamake/store", "A\nB\n"));
    let edited = clone_of(&first, "").with("raw/a.csv", "z\n").with("clean/a.csv", "by hand");
    edited.built().has_rescued("by hand");
}

#[test]
fn state_is_vouched_for_only_with_its_locked_content() {
    let text = r#"target "all" update=#true { input "day"; run "cat {input} >> {output}"; }"#;
    let first = locked(Project::new(text).with("day", "1\n"));
    let second = clone_of(&first, "").built();
    first.write("day", "2\n").build().ok();
    first.sh("echo by hand >> all; datamake lock");
    clone_of(&first, "").build().did_nothing();
    second.sh(&format!("cp {}/{{day,Datafile.lock}} .", first.root().display()));
    second.build().ran(["all"]);
    second.file("all").is("1\n2\n");
}

#[test]
fn a_clone_agrees_on_the_outputs_that_a_recipe_only_names() {
    let first = recipe("cat t.idx t parts/*.txt > {output}");
    first.add(
        r#"target "parts/" { run "echo > {output}/a.txt"; }
           target "t" temp=#true { run "echo | tee {output}.idx > {output}"; }"#,
    );
    clone_of(&locked(first), "").run("status --check").ok();
}

#[test]
fn a_clone_knows_side_files_behind_a_glob() {
    let p = samples();
    p.edit("> {output}\"\n}\ntarget", "> {output}; touch {output}.idx\"\n}\ntarget");
    p.edit("clean/*.csv", "clean/*");
    let clone = clone_of(&locked(p), "");
    clone.run("status --check").ok();
    clone.edit("; touch {output}.idx", "").build().ok();
    clone.file("clean/a.csv.idx").is_absent();
}

#[test]
fn a_locked_source_that_a_rule_has_come_to_make_can_be_a_leftover() {
    let p = rule(r#"input "data/*"; run "cat {input} > {output}""#);
    let p = locked(p.with("data/a", "a\n").with("data/b", "b\n"));
    p.add(r#"wildcard "s" "a" "b"; target "data/{s}" { run "echo {s} > {output}"; }"#).build().ok();
    p.edit(r#""a" "b""#, r#""a""#).makes("a\n");
}

#[test]
fn what_another_checkout_has_adopted_is_no_leftover() {
    let first = locked(samples());
    let second = clone_of(&first, "").built();
    first.remove("raw/b.csv").run("adopt clean/b.csv").ok();
    let lock = locked(first).file("Datafile.lock").text();
    second.remove("raw/b.csv").write("Datafile.lock", &lock).build().did_nothing();
    second.run("clean --leftovers").ok();
    second.run("lock").ok();
    second.file("Datafile.lock").is(&lock);
}

#[test]
fn sources_behind_a_stale_list_stay_locked() {
    let p = samples().with("list", "a\n");
    p.add(r#"target "ids" { input "list"; run "cp {input} {output}"; }; wildcard "sample" lines="ids""#);
    let p = locked(p);
    p.write("list", "a\nb\n").run("lock").ok();
    p.file("Datafile.lock").has(r#""source":"raw/a.csv""#);
}

#[test]
fn a_source_that_holds_a_secret_is_not_uploaded() {
    let p = recipe("cat .env login data > /dev/null; touch {output}");
    p.write(".env", "A=unset").write("login", b"\xe9 made-up").write("data", "plain");
    let p = locked(p);
    p.env("API_TOKEN", "made-up")
        .run("store push --sources --cache ../cache")
        .ok()
        .says(["Uploaded 1 source", "Holds a secret, so left out: login"]);
}
