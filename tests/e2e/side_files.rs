//! What a tool leaves beside its outputs, where that meets other files.

use crate::support::recipe;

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
