//! One file under several spellings of its path.

use crate::support::Project;

/// A target writes `made`, and another reads `read`. `UP` is the folder above the project.
fn is_one_file(made: &str, read: &str) {
    let p = Project::empty().with("in/a", "one\n");
    let text = format!(
        r#"target "{made}" {{ input "in/a"; run "cat {{input}} > {{output}}"; }}
           target "out.txt" {{ input "{read}"; run "cat {{input}} > {{output}}"; }}"#
    );
    let up = p.root().parent().unwrap().to_str().unwrap();
    p.write("Datafile.kdl", text.replace("UP", up)).sh("ln -s project ../link");
    for content in ["one\n", "two\n"] {
        p.write("in/a", content).build_with("out.txt").ok();
        p.file("out.txt").is(content);
    }
    p.build().did_nothing();
}

#[test]
fn a_file_outside_the_project_is_one_file_by_either_path() {
    is_one_file("../far/a", "UP/far/a");
    is_one_file("UP/far/a", "../far/a");
    is_one_file("../far/a", "UP/far/*");
    is_one_file("UP/far/a", "../far/*");
}

#[test]
fn a_file_in_the_project_is_one_file_by_any_way_in() {
    for read in
        ["UP/project/b/a", "../project/b/*", "UP/link/b/a", "../link/b/*", "in/../../project/b/a"]
    {
        is_one_file("b/a", read);
        is_one_file(&read.replace('*', "a"), "b/a");
    }
}

#[test]
fn two_spellings_of_one_output_are_refused() {
    let p = Project::empty();
    let target = |file: &str| format!("target \"{file}\" {{ run \"touch {{output}}\"; }}\n");
    let absolute = p.root().with_file_name("far/a");
    p.write("Datafile.kdl", target("../far/a") + &target(absolute.to_str().unwrap()));
    p.build().refused(["two ways to make ../far/a"]);
}

#[test]
fn a_linked_folder_does_not_let_an_output_replace_an_input_or_git() {
    for real in ["data", ".git"] {
        let p = Project::new(r#"target "link/a" { input "data/a"; run "echo > {output}"; }"#);
        p.write("data/a", "mine").write(".git/a", "mine").sh(&format!("ln -s {real} link"));
        p.build().failed(["link/a"]).says([&*format!("would replace {real}/a")]);
        p.file("link/a").is("mine");
    }
}
