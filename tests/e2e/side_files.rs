//! What a tool leaves beside its outputs, where that meets other files.

use crate::support::{Project, recipe};

const WITH_FOLDER: &str =
    "mkdir {output:dir}/assets; date +%N > {output:dir}/assets/a; touch {output}";

#[test]
fn a_side_folder_does_not_displace_a_folder_with_other_files() {
    let p = recipe(WITH_FOLDER).with("assets/deep/mine.txt", "mine");
    p.build().failed(["out.txt"]).says(["would displace", "assets/deep", "move that folder"]);
    p.file("assets/deep/mine.txt").is("mine");
    p.remove("assets").build().ran(["out.txt"]);
    p.build_with("--force").ran(["out.txt"]).never_says("rescued");
}

#[test]
fn a_side_folder_replaces_an_earlier_version_of_itself() {
    recipe(WITH_FOLDER)
        .with("assets/a", "from a run by hand")
        .built()
        .has_rescued("from a run by hand");
}

#[test]
fn a_side_folder_does_not_displace_an_input_or_an_output() {
    let p = recipe(WITH_FOLDER).with("assets/a", "mine");
    p.edit("run", "input \"assets/a\"; run").build().failed(["out.txt"]).says(["holds assets/a"]);
    let p = recipe(WITH_FOLDER);
    p.add(r#"target "assets/a" { run "echo made > {output}"; }"#).build_with("assets/a").ok();
    p.build_with("out.txt").failed(["out.txt"]).says(["holds assets/a"]);
    p.file("assets/a").is("made\n");
}

const WITH_INDEX: &str =
    "echo new > {output}; echo index > {output}.idx; echo new > {output:dir}/notes";

#[test]
fn a_side_file_does_not_replace_a_source() {
    let p = recipe(WITH_INDEX).with("notes", "mine");
    p.add(r#"target "copy" { input "notes"; run "cp {input} {output}"; }"#);
    p.build_with("out.txt").failed(["out.txt"]).says(["notes is a source", "old copy"]);
    p.edit(r#"input "notes""#, r#"input "not*""#).build().failed(["out.txt"]);
    p.file("notes").is("mine");
    p.file("out.txt").is_absent();
}

#[test]
fn a_side_file_replaces_what_a_run_by_hand_has_left() {
    let p = recipe(WITH_INDEX).with("out.txt.idx", "old index").with("notes", "old notes");
    p.add(r#"target "sizes" { input "out.*"; run "wc -c {input} > {output}"; }"#);
    p.build().ok().says(["rescued"]).never_says("is a source");
    p.file("out.txt.idx").is("index\n");
    p.has_rescued("old index");
    p.has_rescued("old notes");
}

#[test]
fn a_linked_folder_does_not_lead_an_output_or_a_side_file_onto_the_datafile() {
    for target in [
        r#"target "o/Datafile.kdl" { run "echo x > {output}"; }"#,
        r#"target "o/Datafile.kdl" in-place=#true { run "echo x > {output}"; }"#,
        r#"target "o/a" { run "touch {output} {output:dir}/Datafile.kdl"; }"#,
    ] {
        let p = Project::new(target);
        let before = p.file("Datafile.kdl").text();
        p.sh("ln -s . o").build().exits(1).says(["would replace Datafile.kdl"]);
        p.file("Datafile.kdl").is(&before);
    }
}

#[test]
fn a_link_that_is_turned_later_does_not_either() {
    let p = Project::new(r#"target "o/Datafile.kdl" { run "echo x > {output}"; }"#).built();
    p.sh("rm -r o; ln -s . o").build().exits(1).says(["would replace Datafile.kdl"]);
    p.file("Datafile.kdl").has("target");
}

#[test]
fn an_old_index_that_was_taken_for_a_source_is_in_no_result() {
    for (glob, made) in [("bam/*", "bam/a\nbam/b\n"), ("bam/*i", "bam/wiki\n")] {
        let p = Project::new(&format!(
            r#"target "bam/{{s}}" {{ wildcard "s" "a" "b"; run "touch {{output}} {{output}}.bai"; }}
               target "listed" {{ input "{glob}"; run "ls {{input}} > {{output}}"; }}"#
        ));
        p.write("bam/a.bai", "").write("bam/b.bai", "");
        p.write(made.lines().next().unwrap(), "").build().ok();
        p.file("listed").is(made);
        p.build().did_nothing();
    }
}
