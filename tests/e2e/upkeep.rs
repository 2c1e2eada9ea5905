//! `clean` and `adopt`.

use crate::support::{BOTH, Project, SQUARES, copy_then, samples, squares};

#[test]
fn clean_moves_outputs_to_the_store_and_forgets_them() {
    let p = samples().built();
    p.run("clean clean/a.csv").ok();
    p.file("clean/a.csv").is_absent();
    assert!(p.keeps(".datamake/store", "A\n"));
    p.build().ran(["clean/a.csv"]).restored([]);
    p.run("clean --all").ok();
    assert_eq!(Vec::from_iter(p.files().into_keys()), ["Datafile.kdl", "raw/a.csv", "raw/b.csv"]);
}

#[test]
fn a_bare_clean_asks_what_and_a_dry_one_changes_nothing() {
    let p = squares();
    p.run("clean").refused(["--all"]);
    p.run("clean --all -n").ok().says(BOTH);
    p.build().did_nothing();
}

#[test]
fn clean_spares_what_cannot_be_made_again() {
    let edited = copy_then("").built().with("out.txt", "by hand");
    let adopted = copy_then("").with("out.txt", "from make");
    adopted.run("adopt").ok();
    for p in [edited, adopted, copy_then(r#"refresh "never""#).built()] {
        let before = p.files();
        assert!(before.contains_key("out.txt"));
        p.run("clean --all").ok();
        p.run("clean in.txt out.txt");
        assert_eq!(p.files(), before);
    }
}

#[test]
fn adopt_records_what_is_there_marks_it_and_rescues_it_when_replaced() {
    let p = Project::new(SQUARES).with("numbers.txt", "old\n").with("squares.txt", "older\n");
    p.run("adopt").ok();
    p.build().did_nothing();
    p.file("squares.txt").is("older\n");
    assert_eq!(p.run("why squares.txt --json").json()["jobs"][0]["made"]["adopted"], true);
    p.run("why squares.txt").ok().prints(["adopted"]);
    p.build_with("-p max_num=1").ran(BOTH);
    p.has_rescued("old\n");
    p.has_rescued("older\n");
}

#[test]
fn adopt_accepts_a_harmless_edit_and_makes_nothing() {
    let p = squares();
    p.edit("seq 1", "seq  1").remove("squares.txt").run("adopt numbers.txt").ok();
    p.file("squares.txt").is_absent();
    p.build().ran(["squares.txt"]);
}

#[test]
fn goals_are_cleaned_though_their_generated_list_is_gone() {
    let p = Project::new(
        r#"wildcard "id" lines="ids.txt"
           target "ids.txt" { run "seq 3 > {output}"; }
           target "out/{id}.txt" { run "echo {id} > {output}"; }"#,
    );
    p.run("clean out/1.txt").ok().says(["Moved 0 files"]);
    p.build().ok();
    p.remove("ids.txt").run("clean out/1.txt").ok().says(["Moved 1 file"]);
    p.run("clean out/2.*").ok().says(["Moved 1 file"]);
    p.run("clean out/").ok().says(["Moved 1 file"]);
    p.file("out").is_absent();
}

#[test]
fn logs_count_towards_max_and_the_oldest_go_first() {
    let p = crate::support::recipe("head -c 30000 /dev/zero | tr '\\0' x; touch {output}");
    p.add(r#"keep "14d" max="100K""#);
    for _ in 0..6 {
        p.build_with("--force").ran(["out.txt"]);
    }
    let runs: Vec<_> =
        p.tree(".datamake/logs").into_keys().map(|log| log[..1].to_owned()).collect();
    assert_eq!(runs, ["3", "4", "5", "6"]);
    p.run("log out.txt --run 1").says(["no longer kept"]);
}

#[test]
fn refresh_never_protects_an_output_that_was_made_before_it() {
    let p = copy_then("").built();
    p.edit("input ", "refresh \"never\"; input ").run("clean --all").says(["cannot be made again"]);
    p.file("out.txt").is("one\n");
}

#[test]
fn a_locked_result_that_only_refresh_never_lets_stand_is_stale_without_it() {
    let p = copy_then("refresh \"never\"").built();
    p.run("lock").ok();
    p.write("in.txt", "two\n").remove(".datamake").build().did_nothing();
    p.edit("refresh \"never\"", "").makes("two\n");
}
