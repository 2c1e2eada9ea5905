//! Replaced outputs: restoring them, keeping them, copying them out, and damage to the state.

use std::fs;

use crate::support::{BOTH, Project, copy_then, rule, squares};

/// `out.txt` held `one` in run 1 and holds `two` since run 2.
fn replaced(p: Project) -> Project {
    p.makes("one\n").write("in.txt", "two\n").makes("two\n");
    p
}

/// The path of the kept version that holds `one`.
fn kept(p: &Project) -> String {
    let found = p.tree(".datamake/store").into_iter().find(|(_, bytes)| bytes == b"one\n");
    format!(".datamake/store/{}", found.expect("the replaced version is kept").0)
}

#[test]
fn going_back_to_an_earlier_parameter_restores_without_a_copy() {
    let p = squares();
    let (text, inode) = (p.file("squares.txt").text(), p.file("squares.txt").inode());
    assert!(!p.keeps(".datamake/store", &text));
    p.build_with("-p max_num=2").ran(BOTH);
    assert_eq!(p.state("numbers.txt"), "restorable");
    p.build().ran([]).restored(BOTH);
    p.file("squares.txt").is(&text);
    assert_eq!(p.file("squares.txt").inode(), inode);
    p.build().did_nothing();
    p.build_with("-p max_num=2").ran([]).restored(BOTH);
}

#[test]
fn a_result_comes_back_only_with_its_implied_inputs() {
    let p = rule(r#"run "bash step.sh > {output}""#);
    p.write("step.sh", "echo 1").makes("1\n").write("step.sh", "echo 2").makes("2\n");
    p.write("step.sh", "echo 1").build().ran([]).restored(["out.txt"]);
    p.file("out.txt").is("1\n");
}

#[test]
fn forced_builds_and_no_cache_restore_nothing() {
    for option in ["--force", "--no-cache"] {
        let p = replaced(copy_then(""));
        p.write("in.txt", "one\n").build_with(option).ran(["out.txt"]).restored([]);
    }
}

#[test]
fn a_folder_comes_back_with_its_modes_links_and_empty_folders() {
    let p = Project::new(
        r#"
        param "v" default="a"
        target "d/" {
            run "cd {output}; mkdir empty; echo {v} > {v}; chmod 750 {v}; ln -s {v} link"
        }
        "#,
    );
    p.build().ran(["d"]);
    p.build_with("-p v=b").ran(["d"]);
    p.build().ran([]).restored(["d"]);
    assert_eq!(p.file("d/a").mode(), 0o750);
    assert!(p.path("d/empty").is_dir() && p.path("d/link").is_symlink());
    p.file("d/link").is("a\n");
    p.file("d/b").is_absent();
}

#[test]
fn two_outputs_with_the_same_bytes_both_come_back_and_stay_apart() {
    let p = copy_then("");
    p.add(r#"target "twin" { input "in.txt"; run "cp {input} {output}; chmod 700 {output}"; }"#);
    p.build().ok();
    p.write("in.txt", "two\n").build().ok();
    p.write("in.txt", "one\n").build().ran([]).restored(["out.txt", "twin"]);
    assert_eq!((p.file("twin").mode(), p.file("out.txt").mode() & 0o100), (0o700, 0));
    p.file("twin").is("one\n");
    p.write("twin", "edited").file("out.txt").is("one\n");
}

#[test]
fn a_hard_link_to_a_source_is_kept_as_it_was() {
    let p = rule(r#"param "v" default="a"; input "{v}"; run "ln {input} {output}""#);
    p.write("a", "first").write("b", "second").makes("first");
    p.build_with("-p v=b").ran(["out.txt"]);
    p.write("a", "edited").run("store restore out.txt --run 1 --to ../then").ok();
    p.file("../then/out.txt").is("first");
    p.makes("edited").file("b").is("second");
}

#[test]
fn a_damaged_or_missing_version_is_a_miss() {
    for damage in ["chmod u+w $f; echo owe > $f", "rm -f $f"] {
        let p = replaced(copy_then(""));
        p.sh(&format!("f='{}'; {damage}", kept(&p))).write("in.txt", "one\n").makes("one\n");
    }
}

#[test]
fn verify_finds_damage() {
    let p = replaced(copy_then(""));
    p.run("store verify").ok();
    p.sh(&format!("f='{}'; chmod u+w $f; echo owe > $f", kept(&p))).run("store verify").exits(1);
}

#[test]
fn gc_trims_to_the_age_and_size_but_spares_forever() {
    for (own, top, stays) in [
        ("", "", true),
        ("", r#"keep "1ms""#, false),
        ("", r#"keep "14d" max="1K""#, false),
        (r#"keep "forever""#, r#"keep "1ms" max="1K""#, true),
    ] {
        let large = "x".repeat(100_000);
        let p = copy_then(own).with("in.txt", &large).built();
        p.write("in.txt", "small").makes("small").add(top).run("store gc").ok();
        assert_eq!(p.keeps(".datamake/store", &large), stays, "{own} {top}");
        p.build().did_nothing();
    }
}

#[test]
fn builds_enforce_keep_by_themselves() {
    let p = copy_then("");
    p.add(r#"keep "14d" max="150K""#);
    for letter in ["a", "b", "c", "d", "e"] {
        p.write("in.txt", letter.repeat(100_000)).build().ran(["out.txt"]);
    }
    assert!(!p.keeps(".datamake/store", &"a".repeat(100_000)));
}

#[test]
fn versions_are_listed_and_any_run_can_be_copied_out() {
    let p = squares();
    for max in [2, 731] {
        p.build_with(&format!("-p max_num={max}")).ran(BOTH);
    }
    p.run("store versions squares.txt").ok().prints(["max_num", "731"]);
    p.run("store restore --run 2 --to ../all").ok();
    p.file("../all/numbers.txt").is("1\n2\n");
    p.file("../all/squares.txt").is("1:1\n2:4\n");
    p.run("store restore numbers.txt --run 2 --to ../one").ok();
    assert_eq!(Vec::from_iter(p.tree("../one").into_keys()), ["numbers.txt"]);
    p.write("../all/numbers.txt", "edited").build_with("-p max_num=2").ran([]).restored(BOTH);
    p.file("numbers.txt").is("1\n2\n");
    p.run("store restore --run 99 --to ../none").refused(["99"]);
}

#[test]
fn versions_of_a_small_json_file_show_its_numbers() {
    let p = copy_then("");
    p.edit("out.txt", "metrics.json").write("in.txt", r#"{"auc": 0.81}"#).build().ok();
    p.write("in.txt", r#"{"auc": 0.93}"#).build().ok();
    p.run("store versions metrics.json").ok().prints(["auc", "0.81", "0.93"]);
}

#[test]
fn a_damaged_manifest_is_reported_kept_and_rebuilt() {
    let p = squares();
    let garbage = "not a database ".repeat(500);
    p.sh("rm -f .datamake/state.db*").write(".datamake/state.db", &garbage);
    assert!(!p.build().ran(BOTH).events("notice").is_empty());
    assert!(p.keeps(".datamake", &garbage));
    p.build().did_nothing();
}

#[test]
fn a_manifest_cut_short_or_deleted_is_reported_and_rebuilt() {
    let p = squares();
    let bytes = fs::read(p.path(".datamake/state.db")).unwrap();
    p.sh("rm -f .datamake/state.db*").write(".datamake/state.db", &bytes[..bytes.len().min(1500)]);
    assert!(!p.build().ran(BOTH).events("notice").is_empty());
    assert!(!p.sh("rm -f .datamake/state.db*").build().ran(BOTH).events("notice").is_empty());
    p.build().did_nothing();
}

#[test]
fn state_of_a_newer_format_is_refused_untouched() {
    let p = squares();
    let database = rusqlite::Connection::open(p.path(".datamake/state.db")).unwrap();
    database.pragma_update(None, "user_version", 9999).unwrap();
    database.close().unwrap();
    let snapshot = || (fs::read(p.path(".datamake/state.db")).unwrap(), p.files());
    let before = snapshot();
    for command in ["-p max_num=2", "status", "clean --all", "store gc"] {
        p.run(command).refused(["newer"]);
    }
    assert!(snapshot() == before);
}

#[test]
fn a_version_that_could_never_fit_goes_before_older_ones() {
    let p = copy_then("");
    p.add(r#"keep "14d" max="50K""#).makes("one\n");
    p.write("in.txt", "x".repeat(100_000)).build().ok();
    p.write("in.txt", "one\n").build().restored(["out.txt"]);
    p.write("in.txt", "y".repeat(100_000)).build().ok();
    p.write("in.txt", "three").makes("three");
    p.write("in.txt", "one\n").build().ran([]).restored(["out.txt"]);
}

#[test]
fn a_rules_keep_outlives_it_and_another_datafile_trims_no_sooner() {
    let p = copy_then(r#"keep "forever""#).built();
    p.edit("out.txt", "new.txt").add(r#"keep "1ms""#).run("clean --leftovers").ok();
    p.sh("sleep 0.01").run("store gc").ok();
    assert!(p.keeps(".datamake/store", "one\n"));

    let p = copy_then(r#"keep "1ms""#).built();
    p.edit(r#"keep "1ms""#, "").edit("out.txt", "new.txt").run("clean --leftovers").ok();
    p.sh("sleep 0.01").run("store gc").ok();
    assert!(p.keeps(".datamake/store", "one\n"));

    let p = copy_then("").built();
    p.write("in.txt", "two").makes("two");
    p.write("other.kdl", r#"keep "1ms"; target "b" { run "touch {output}"; }"#);
    p.build_with("-f other.kdl").ran(["b"]);
    assert!(p.keeps(".datamake/store", "one\n"));
}
