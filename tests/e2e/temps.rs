//! `temp` outputs together with what needs more of them than their digests.

use crate::support::Project;

const TEMP: &str = r#"
target "tmp/t.txt" temp=#true { input "in.txt"; run "cat {input} > {output}"; }
target "other.txt" { input "tmp/t.txt"; run "wc -l < {input} > {output}"; }
"#;

/// Builds `reader` after a build without it has deleted the `temp` file, and again after an edit.
fn keeps_the_temp_for(reader: &str) {
    let p = Project::new(TEMP).with("in.txt", "one\n");
    p.add(reader).build().ok();
    p.file("out.txt").is("one\n");
    p.build().did_nothing();
    p.build_with("other.txt").did_nothing();
    p.file("tmp/t.txt").is_absent();
    p.run("status").ok().says(["tmp/t.txt is needed again"]);
    p.build().ran(["tmp/t.txt"]);
    p.build().did_nothing();
    p.write("in.txt", "two\n").build_with("other.txt").ok();
    p.build().ok();
    p.file("out.txt").is("two\n");
}

#[test]
fn a_folder_input_has_the_temp_files_that_lie_in_it() {
    keeps_the_temp_for(r#"target "out.txt" { input "tmp/"; run "cat {input}/* > {output}"; }"#);
}

#[test]
fn a_probe_can_read_a_temp_input() {
    keeps_the_temp_for(
        r#"target "out.txt" { input "tmp/t.txt"; probe "wc -l < {input}"; run "cat {input} > {output}"; }"#,
    );
}

#[test]
fn a_link_to_a_temp_file_does_not_dangle() {
    keeps_the_temp_for(
        r#"target "link.txt" { input "tmp/t.txt"; run "ln -s {input} {output}"; }
           target "out.txt" { input "link.txt"; run "cat {input} > {output}"; }"#,
    );
}

#[test]
fn a_probe_that_reads_no_input_keeps_no_temp_file() {
    let p = Project::new(TEMP).with("in.txt", "one\n");
    p.edit(r#"input "tmp/t.txt";"#, r#"input "tmp/t.txt"; probe "echo 1";"#).build().ok();
    p.file("tmp/t.txt").is_absent();
    p.build().did_nothing();
}

#[test]
fn what_a_temp_script_names_stays_an_input() {
    let p = Project::new(
        r#"target "step.sh" temp=#true { input "step.in"; run "cat {input} > {output}"; }
           target "out.txt" { input "step.sh"; run "bash {input} > {output}"; }"#,
    );
    p.write("step.in", "cat lookup.txt\n").write("lookup.txt", "1\n").build().ok();
    p.build().did_nothing();
    p.write("lookup.txt", "2\n").makes("2\n");
}

#[test]
fn a_harmless_edit_is_adopted_though_the_temp_file_is_gone() {
    let p = Project::new(TEMP).with("in.txt", "one\n").built();
    p.edit("cat {input}", "cat -- {input}").run("adopt").ok();
    p.build().did_nothing();
    p.remove("other.txt").build().ran(["tmp/t.txt", "other.txt"]);
    p.file("tmp/t.txt").is_absent();
}

#[test]
fn why_tells_how_a_deleted_temp_file_was_made() {
    let p = Project::new(TEMP).with("in.txt", "one\n").built();
    p.run("why tmp/t.txt").ok().prints(["tmp/t.txt is fresh", "cat in.txt"]);
    p.write("in.txt", "two\n").run("why tmp/t.txt").ok().prints(["in.txt changed"]);
}

#[test]
fn a_hook_can_read_a_temp_input() {
    let p = Project::new(TEMP).with("in.txt", "one\n");
    p.edit("run \"wc", r#"on "success" { run "cp {input} ../seen"; }; run "wc"#).build().ok();
    p.file("../seen").is("one\n");
    p.file("tmp/t.txt").is_absent();
    p.build().did_nothing();
}

/// `TEMP`, whose `temp` file has an index beside it that the reader names.
fn indexed() -> Project {
    let p = Project::new(TEMP).with("in.txt", "one\n");
    p.edit("cat {input} >", "cat {input} | tee {output}.idx >")
        .edit("wc -l <", "cat {input}.idx - <");
    p
}

#[test]
fn side_files_go_and_come_back_with_their_temp_output() {
    let p = indexed().built();
    assert!(p.tree("tmp").is_empty());
    p.build().did_nothing();
    p.remove("other.txt").build().ran(["tmp/t.txt", "other.txt"]);
    p.file("other.txt").is("one\none\n");
    p.write("in.txt", "two\n").build().ran(["tmp/t.txt", "other.txt"]);
    p.write("in.txt", "one\n").build().ran([]).restored(["tmp/t.txt", "other.txt"]);
    assert!(p.tree("tmp").is_empty());
    p.build_with("tmp/t.txt").ran(["tmp/t.txt"]);
    p.file("tmp/t.txt.idx").is("one\n");
}

#[test]
fn the_side_files_of_a_temp_output_are_not_downloaded_in_vain() {
    let first = indexed();
    first.add(&format!("cache {:?}", first.path("../cache")));
    let clone = Project::copy_of(first.root());
    first.build().ok();
    clone.build().ran([]).restored(["tmp/t.txt", "other.txt"]);
    assert!(clone.tree("tmp").is_empty());
    clone.build().did_nothing();
    clone.edit("cat {input}.idx", "cat -- {input}.idx").build().ran(["other.txt"]);
    clone.file("other.txt").is("one\none\n");
}

#[test]
fn the_side_files_of_a_lasting_output_stay() {
    let p = indexed();
    p.edit(
        "run \"cat {input} |",
        "output \"tmp/log\" as=log; run \"touch {log} {log}.1 {log:dir}/x; cat {input} |",
    );
    assert_eq!(Vec::from_iter(p.built().tree("tmp").into_keys()), ["log", "log.1", "x"]);
}

#[test]
fn a_run_is_copied_out_without_its_deleted_temp_files() {
    let p = indexed().built();
    p.write("in.txt", "two\n").build().ok();
    for (run, text) in [(1, "one\none\n"), (2, "two\ntwo\n")] {
        p.run(&format!("store restore --run {run} --to ../{run}"))
            .ok()
            .says(["left out: tmp/t.txt"]);
        p.file(&format!("../{run}/other.txt")).is(text);
    }
    p.run("store restore tmp/t.txt --run 2 --to ../named").exits(1).says(["no longer kept"]);
}

#[test]
fn a_restored_link_brings_its_temp_file_back() {
    let p = Project::new(TEMP).with("in.txt", "one\n");
    p.add(
        r#"cache "../cache"
           target "link.txt" { input "tmp/t.txt"; run "ln -s {input} {output}"; }
           target "out.txt" { input "link.txt"; run "cat {input} > {output}"; }"#,
    );
    p.build().ok();
    p.build_with("other.txt").did_nothing();
    p.file("tmp/t.txt").is_absent();
    p.build().ran([]);
    p.file("link.txt").is("one\n");
    p.build().did_nothing();
}

/// `out.txt` gathers the files of a folder, which this script fills.
fn gathered_from_folder(script: &str, properties: &str) -> Project {
    let p = Project::new(&format!(
        r#"target "parts/" {properties} {{ input "in"; run "{script}"; }}
           target "out.txt" {{ input "parts/*" optional=#true; run "cat /dev/null {{input}} > {{output}}"; }}"#
    ));
    p.with("in", "one\n")
}

#[test]
fn a_folder_that_becomes_temp_does_not_count_as_empty() {
    for adopts in [false, true] {
        let p = gathered_from_folder("cp {input} {output}/", "").built();
        p.edit(r#""parts/" "#, r#""parts/" temp=#true "#);
        if adopts {
            p.remove(".datamake").run("adopt").ok();
            p.remove("parts").build().ok();
        }
        p.build().did_nothing();
        p.file("parts").is_absent();
        p.build().did_nothing();
        p.file("out.txt").is("one\n");
    }
}

#[test]
fn a_temp_folder_with_a_link_is_made_again_if_it_goes() {
    let script = "ln -s ../in {output}/a; echo two > {output}/b";
    let p = gathered_from_folder(script, "temp=#true").built();
    p.remove("parts").build().ran(["parts"]);
    p.file("out.txt").is("one\ntwo\n");
}
