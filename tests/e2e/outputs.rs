//! Staged, in-place, folder, `update` and `temp` outputs, side files and rescues.

use std::path::Path;

use crate::support::{Project, copy_then, gated, recipe, rule};

#[test]
fn a_staged_path_is_hidden_keeps_its_name_and_is_equal_on_every_build() {
    let p = Project::new(r#"target "a/b/c.txt" { run "echo {output} > {output}"; }"#).built();
    let staged = p.file("a/b/c.txt").text();
    assert!(staged.contains(".datamake") && staged.ends_with("/c.txt\n"), "{staged}");
    p.build_with("--force").ran(["a/b/c.txt"]);
    p.file("a/b/c.txt").is(&staged);
    assert_eq!(Vec::from_iter(p.files().into_keys()), ["Datafile.kdl", "a/b/c.txt"]);
}

#[test]
fn readers_see_the_old_file_until_the_job_succeeds() {
    let p = gated("");
    let mut build = p.build_until("g", "");
    p.file("out.txt").is("one\n");
    p.open("g");
    build.wait().ran(["out.txt"]);
    p.file("out.txt").is("two\n");
}

#[test]
fn an_in_place_or_spelled_out_output_is_written_at_its_path_and_rolled_back() {
    for (property, path) in [("in-place=#true", "{output}"), ("", "out.txt")] {
        let p = Project::new(&format!(
            r#"target "out.txt" {property} {{
                input "in.txt"
                run "echo {{output}} >> {path}; cat {{input}} >> {path}; grep -q good {{input}}"
            }}"#
        ));
        p.write("in.txt", "bad\n").build().failed(["out.txt"]);
        p.file("out.txt").is_absent();
        p.write("in.txt", "good\n").makes("out.txt\ngood\n");
        p.write("in.txt", "bad\n").build().failed(["out.txt"]);
        p.file("out.txt").is("out.txt\ngood\n");
        p.write("in.txt", "good 2\n").makes("out.txt\ngood 2\n");
    }
}

#[test]
fn a_link_still_points_to_the_same_file_after_publishing() {
    let p = recipe(r#"ln -s "$PWD/data" {output}"#).with("data", "x");
    p.makes("x").build().did_nothing();
    assert!(p.path("out.txt").is_symlink());
    let p = recipe(
        r#"python3 -c 'import os, sys; os.symlink(os.path.relpath("data", os.path.dirname(sys.argv[1])), sys.argv[1])' {output}"#,
    );
    p.write("data", "y").makes("y").build().did_nothing();
    assert_eq!(p.path("out.txt").read_link().unwrap(), Path::new("data"));
}

#[test]
fn a_folder_output_starts_empty_and_is_replaced_whole() {
    let p = Project::new(
        r#"
        param "name" default="a"
        target "d/" { run "test -z \"$(ls -A {output})\"; echo {output} > {output}/{name}"; }
        "#,
    );
    p.build().ran(["d"]);
    p.build_with("-p name=b").ran(["d"]);
    assert_eq!(Vec::from_iter(p.tree("d").into_keys()), ["b"]);
    assert!(p.file("d/b").text().ends_with("/d\n"));
    p.write("d/notes", "mine").build_with("-p name=b").ran(["d"]);
    p.has_rescued("mine");
    p.add(r#"target "d/other" { run "touch {output}"; }"#).build().refused(["d/other"]);
}

#[test]
fn a_side_file_is_published_checked_restored_and_cleaned() {
    let p = copy_then(r#"run "tr a-z A-Z < {input} > {output}.idx""#).built();
    p.remove("out.txt.idx").makes("one\n").file("out.txt.idx").is("ONE\n");
    p.write("in.txt", "two\n").makes("two\n");
    p.write("in.txt", "one\n").build().ran([]).restored(["out.txt"]);
    p.file("out.txt.idx").is("ONE\n");
    p.run("clean out.txt").ok();
    p.file("out.txt.idx").is_absent();
}

#[test]
fn a_side_file_that_is_another_jobs_output_fails_the_job() {
    let p = copy_then(r#"run "echo side > {output}.idx""#);
    p.add(r#"target "out.txt.idx" { run "echo own > {output}"; }"#);
    p.build().failed(["out.txt"]).says(["out.txt.idx"]);
    p.file("out.txt.idx").is("own\n");
}

#[test]
fn a_file_that_datamake_did_not_make_is_rescued_for_good() {
    let p = copy_then("").with("out.txt", "there before");
    let rescues = p.build().ran(["out.txt"]).events("rescued");
    assert_eq!(rescues[0]["path"], "out.txt");
    p.file(rescues[0]["to"].as_str().unwrap()).is("there before");
    p.write("out.txt", "by hand").run("").ok().says([".datamake/rescued"]);
    p.add(r#"keep "1ms" max="1K""#);
    for command in ["clean --all", "store gc", "build"] {
        p.run(command).ok();
    }
    p.has_rescued("there before");
    p.has_rescued("by hand");
}

#[test]
fn a_file_that_equals_the_new_result_is_not_rescued() {
    let p = copy_then("").with("out.txt", "one\n");
    p.makes("one\n");
    assert!(p.tree(".datamake/rescued").is_empty());
}

#[test]
fn an_edit_made_while_the_job_runs_or_before_a_restore_is_rescued() {
    let p = gated("");
    let mut build = p.build_until("g", "");
    p.write("out.txt", "meanwhile").open("g");
    build.wait().ok();
    p.has_rescued("meanwhile");
    p.write("out.txt", "later").write("in.txt", "one\n").build().ok();
    p.file("out.txt").is("one\n");
    p.has_rescued("later");
}

#[test]
fn an_output_may_not_swallow_the_project_or_its_own_input() {
    for output in ["./", "../", "Datafile.kdl", ".git/", ".datamake/", "d/", "d/in.txt"] {
        let nodes = r#"{ input "d/in.txt"; run "touch {output}"; }"#;
        let p = Project::new(&format!("target {output:?} {nodes}\ndefault {output:?}"));
        let before = p.write("d/in.txt", "x").write(".git/HEAD", "x").files();
        p.build().refused([]);
        assert_eq!(p.files(), before, "{output}");
    }
}

#[test]
fn an_update_output_starts_from_what_is_there_and_is_never_restored_or_cleaned() {
    let p = Project::new(
        r#"target "out.txt" update=#true { input "row"; run "cat {input} >> {output}; grep -qv x {input}"; }"#,
    );
    p.write("row", "a").makes("a").write("row", "b").makes("ab");
    p.write("out.txt", "AB").build().did_nothing();
    p.write("row", "x").build().failed(["out.txt"]);
    p.file("out.txt").is("AB");
    p.write("row", "a").makes("ABa").run("clean --all");
    p.file("out.txt").is("ABa");
    p.remove("out.txt").makes("a");
}

fn with_temp(script: &str) -> Project {
    let p = rule(r#"input "mid"; run "cat {input} > {output}""#);
    p.add(r#"target "other" { input "mid"; run "cp {input} {output}"; }"#);
    p.add(&format!(r#"target "mid" temp=#true {{ run "{script} > {{output}}"; }}"#));
    p
}

#[test]
fn a_temp_output_is_deleted_counts_as_present_and_comes_back_when_needed() {
    let p = with_temp("echo x");
    p.build().ran(["mid", "out.txt", "other"]);
    p.file("mid").is_absent();
    p.build().did_nothing();
    p.edit("cat {input}", "cat {input} {input}").build().ran(["mid", "out.txt"]);
    p.file("mid").is_absent();
    p.build_with("mid").ran(["mid"]);
    p.file("mid").is("x\n");
}

#[test]
fn a_temp_output_that_comes_back_different_has_all_its_readers_judged_again() {
    let p = with_temp("cat ../outside").with("../outside", "1").built();
    p.write("../outside", "2").remove("out.txt").build().ran(["mid", "out.txt", "other"]);
    p.file("other").is("2");
}

#[test]
fn a_temp_output_stays_while_a_reader_has_failed() {
    let p = with_temp("echo x");
    p.edit("cp {input}", "false; cp {input}").build().failed(["other"]);
    p.edit("false; ", "").build().ran(["other"]);
    p.file("mid").is_absent();
}

#[test]
fn a_folder_of_leftovers_makes_way_for_a_file() {
    let p = Project::new(r#"target "o/deep/a" { run "echo a > {output}; touch {output}.idx"; }"#)
        .built();
    p.write("o/mine", "mine")
        .edit("o/deep/a", "o")
        .build()
        .failed(["o"])
        .says(["a folder is there"]);
    p.file("o/deep/a").is("a\n");
    p.remove("o/mine").build().ran(["o"]).says(["moved 2 leftovers from o/"]);
    p.file("o").is("a\n");
    p.edit(r#""o""#, r#""o/deep/a""#).build().restored(["o/deep/a"]);
}

#[test]
fn a_database_with_changes_in_its_log_is_neither_copied_nor_replaced() {
    let write = r#"import os, sqlite3
db = sqlite3.connect("out.txt", isolation_level=None)
db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
os._exit(0)"#;
    let mend = "python3 -c \"import sqlite3; db = sqlite3.connect('out.txt'); db.execute('SELECT * FROM t'); db.close()\"";
    for property in ["", "update=#true"] {
        let p =
            Project::new(&format!(r#"target "out.txt" {property} {{ run "touch {{output}}"; }}"#));
        p.write("../write.py", write).sh("python3 ../write.py");
        p.build().exits(1).says(["out.txt has changes in out.txt-wal"]);
        p.sh(mend).build().ran(["out.txt"]);
    }
    // A file that is only named like a log is none.
    let p =
        crate::support::recipe("touch out.txt; test -e ../fine").with("out.txt-journal", "text");
    p.build().failed(["out.txt"]);
    p.write("../fine", "").makes("").file("out.txt-journal").is("text");
    // What a failed attempt has left in a log goes with it.
    let p = Project::new(r#"target "out.txt" update=#true { run "touch out.txt"; }"#).built();
    p.write("../write.py", write).edit("touch out.txt", "python3 ../write.py; false out.txt");
    p.build().failed(["out.txt"]);
    p.edit("python3 ../write.py; false", "touch -a").makes("");
}
