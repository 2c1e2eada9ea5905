//! Outputs that a recipe reads without declaring them: by a shell glob, or behind a late list.

use crate::support::{Project, recipe, run_node, samples};

/// `samples`, whose summary has a shell glob in place of its input.
fn undeclared() -> Project {
    let p = samples();
    p.edit("input \"clean/*.csv\"", "").edit("cat {input}", "cat clean/*.csv");
    p
}

/// Each line of `ids.in` becomes a file in `by`, by way of a list that a job makes.
fn listed_late(more: &str) -> Project {
    let p = Project::new(
        r#"param "mark" default="-"
           target "ids.txt" { input "ids.in"; run "cat {input} > {output}"; }
           target "by/{id}.txt" { wildcard "id" lines="ids.txt"; run "echo {id}{mark} > {output}"; }"#,
    );
    p.write("ids.in", "a\nb\n").add(more);
    p
}

#[test]
fn the_outputs_behind_a_shell_glob_are_built_first_and_are_inputs() {
    let p = undeclared();
    p.build_with("summary.csv").ran(["clean/a.csv", "clean/b.csv", "summary.csv"]);
    p.build().did_nothing();
    p.write("raw/a.csv", "z\n").build_with("summary.csv").ran(["clean/a.csv", "summary.csv"]);
    p.write("raw/c.csv", "c\n").build().ran(["clean/c.csv", "summary.csv"]);
    p.file("summary.csv").is("Z\nB\nC\n");
}

#[test]
fn a_shell_glob_finds_no_leftover_whether_or_not_it_is_declared() {
    let declared = samples();
    declared.edit("cat {input}", "cat clean/*.csv");
    for p in [undeclared().built(), declared.built()] {
        assert_eq!(p.remove("raw/b.csv").state("summary.csv"), "stale");
        p.run("why summary.csv").ok().says(["clean/b.csv"]);
        p.file("clean/b.csv").is("B\n");
        p.build()
            .ran(["summary.csv"])
            .says(["moved 1 leftover behind clean/*.csv to the store: clean/b.csv"]);
        p.file("summary.csv").is("A\n");
        p.build().did_nothing();
        p.write("raw/b.csv", "b\n").build().restored(["clean/b.csv", "summary.csv"]);
    }
}

#[test]
fn a_shell_glob_finds_no_leftover_folder() {
    let (folder, file) = (("out/{s}/", "{output}/n"), ("out/{s}/n", "{output}"));
    for (output, written) in [folder, file] {
        for script in ["cat out/*/n > {output}", "for s in out/*; do cat $s/n; done > {output}"] {
            let p = recipe(script).with("raw/a", "a\n").with("raw/b", "b\n");
            let rule = format!(r#"input "raw/{{s}}"; run "cp {{input}} {written}""#);
            p.add(&format!("target \"{output}\" {{ {rule}; }}")).build().ok();
            p.build().did_nothing();
            p.remove("raw/b").build().ok();
            p.file("out.txt").is("a\n");
            p.file("out/b").is_absent();
        }
    }
}

#[test]
fn a_glob_finds_no_leftover_after_cd_in_quotes_or_in_a_folder_that_it_matches() {
    for script in [
        "(cd clean && cat *.csv) > {output}",
        "for file in clean/*.csv; do cat $file; done > {output}",
        "sh -c 'cat clean/*.csv' > {output}",
        "cd $(pwd); cat clean/*.csv > {output}",
        "(cd $(echo raw)); (cd clean; cat *.csv) > {output}",
    ] {
        let p = samples();
        p.add(&format!("target \"out.txt\" {{\n{}\n}}", run_node(script)));
        p.build_with("out.txt").ok();
        p.write("raw/a.csv", "z\n").remove("raw/b.csv").build_with("out.txt").ok();
        p.file("out.txt").is("Z\n");
    }
    let p = recipe("grep -rh . out/* > {output}").with("raw/a", "a\n").with("raw/b", "b\n");
    p.add(r#"target "out/all/{s}" { input "raw/{s}"; run "cp {input} {output}"; }"#).build().ok();
    p.remove("raw/b").makes("a\n");
}

#[test]
fn no_leftover_is_moved_for_a_glob_that_is_matched_elsewhere() {
    for script in [
        "cd raw && cat *.csv",
        "cd $(echo raw) && cat *.csv",
        "find raw -name '*.csv'",
        "[[ a.csv == *.csv ]]",
    ] {
        let p = Project::new(r#"target "old.csv" { run "echo old > {output}"; }"#).built();
        p.write("raw/a.csv", "")
            .write("Datafile.kdl", format!("task \"t\" {{\n{}\n}}", run_node(script)));
        p.build_with("t").ran(["t"]);
        p.file("old.csv").is("old\n");
    }
}

#[test]
fn the_outputs_of_another_datafile_are_sources() {
    for nodes in ["run \"cat clean/*.csv", "input \"clean/*.csv\"; run \"cat {input}"] {
        let p = samples().built();
        p.write("report.kdl", format!("target \"report\" {{ {nodes} > {{output}}\"; }}"));
        p.build_with("-f report.kdl").ran(["report"]);
        p.file("report").is("A\nB\n");
        p.build().did_nothing();
        assert_eq!(p.run("status --json").json()["leftovers"], serde_json::json!([]));
        p.remove("report.kdl").run("clean --leftovers").ok();
        p.file("report").is_absent();
    }
}

#[test]
fn a_file_that_was_built_by_name_is_an_input_behind_a_shell_glob() {
    let p = recipe("cat got/* > {output}").with("seed", "one\n");
    p.add(r#"target "got/{name}" { input "seed"; run "cp {input} {output}"; }"#);
    p.build_with("got/a").ok();
    p.makes("one\n").write("seed", "two\n").build().ran(["got/a", "out.txt"]);
    p.file("out.txt").is("two\n");
}

#[test]
fn a_shell_glob_moves_no_file_that_is_ignored_or_edited() {
    let p = undeclared().built();
    p.write("clean/b.csv", "mine\n").remove("raw/b.csv").build().ok();
    p.file("summary.csv").is("A\nmine\n");
    let p = undeclared();
    p.edit("run \"cat clean", "ignore \"clean/b.*\"; run \"cat clean").build().ok();
    p.build_with("clean/b.csv").ok();
    p.remove("raw/b.csv").build().ok();
    p.file("clean/b.csv").is("B\n");
}

#[test]
fn temp_outputs_behind_a_shell_glob_come_back_for_it() {
    let p = undeclared();
    p.edit("{sample}.csv\" {", "{sample}.csv\" temp=#true {").build().ok();
    p.file("clean/b.csv").is_absent();
    p.build().did_nothing();
    p.write("raw/a.csv", "z\n").build().ok();
    p.file("summary.csv").is("Z\nB\n");
}

#[test]
fn a_shell_glob_into_a_folder_output_depends_on_that_folder() {
    for temp in ["", "temp=#true"] {
        let p = recipe("cat parts/*.txt > {output}").with("in.txt", "one\n");
        p.add(&format!(
            r#"target "parts/" {temp} {{ input "in.txt"; run "cp {{input}} {{output}}"; }}"#
        ));
        for content in ["one\n", "two\n"] {
            p.write("in.txt", content).build_with("out.txt").ran(["parts", "out.txt"]);
            p.file("out.txt").is(content);
            p.build().did_nothing();
        }
    }
}

#[test]
fn a_shell_glob_leaves_out_the_job_itself_and_what_follows_it() {
    let p = Project::new(
        r#"target "first.txt" { run "echo 1 > {output}"; }
           target "out.txt" { run "ls *.txt > /dev/null; cat first.txt > {output}"; }
           target "last.txt" { input "out.txt"; run "cp {input} {output}"; }
           target "a/{n}.n" { wildcard "n" 1 2; run "echo a/*.n b/*.n > {output}"; }
           target "b/{n}.n" { input "a/{n}.n"; run "cp {input} {output}"; }"#,
    );
    p.build_with("out.txt").ran(["first.txt", "out.txt"]);
    p.build_with("a/1.n").ran(["a/1.n"]);
    p.build().ran(["last.txt", "a/2.n", "b/1.n", "b/2.n"]);
    p.build().did_nothing();
}

#[test]
fn nothing_is_built_for_a_glob_that_is_only_removed_or_is_ignored() {
    let p = samples();
    p.add(
        r#"task "purge" { run "rm -f clean/*.csv"; }
             task "look" { ignore "clean"; run "echo clean/*.csv"; }"#,
    );
    p.build_with("purge look").ran(["purge", "look"]);
}

#[test]
fn the_sources_behind_a_deep_glob_are_inputs() {
    let p =
        recipe("shopt -s globstar || true; cat raw/**/*.csv > {output}").with("raw/x/a.csv", "1\n");
    p.makes("1\n").write("raw/x/a.csv", "2\n").makes("2\n");
    p.write("raw/x/y/z/b.csv", "").makes("2\n");
    p.write("raw/x/notes.txt", "").write("raw/.hidden/c.csv", "").build().did_nothing();
}

#[test]
fn a_named_output_behind_a_late_list_is_built_first() {
    for word in ["by/a.txt", "by/a*.txt"] {
        let p = listed_late(&format!(r#"target "out.txt" {{ run "cat {word} > {{output}}"; }}"#));
        p.build_with("out.txt").ran(["ids.txt", "by/a.txt", "out.txt"]);
        p.build_with("out.txt").did_nothing();
        p.build_with("out.txt -p mark=+").ran(["by/a.txt", "out.txt"]);
        p.file("out.txt").is("a+\n");
    }
}

#[test]
fn a_late_output_that_waits_for_the_job_which_names_it_is_no_input() {
    let mention = ": by/a.txt by/*.txt;";
    let seed = format!(r#"target "seed" {{ run "{mention} touch {{output}}"; }}"#);
    let edits = [
        ("run \"cat", format!("run \"{mention} cat")),
        ("run \"cat", "input \"seed\" as=s; run \"cat".into()),
        ("run \"echo", "input \"seed\"; run \"echo".into()),
    ];
    for (old, new) in edits {
        let p = listed_late(&seed);
        p.edit(old, &new).build().ok();
        p.build().did_nothing();
        p.run("status --check").ok();
    }
}

#[test]
fn the_outputs_behind_a_shell_glob_count_in_a_project_large_enough_for_a_seal() {
    let p = undeclared();
    p.sh("for n in $(seq 120); do touch raw/x$n.csv; done").build().ok();
    for text in ["y\n", "z\n"] {
        p.sh("sleep 0.05").build().did_nothing();
        p.write("raw/a.csv", text).build().ran(["clean/a.csv", "summary.csv"]);
        p.file("summary.csv").is(&format!("{}B\n", text.to_uppercase()));
    }
}

#[test]
fn every_kind_of_shell_glob_names_files() {
    for glob in ["clean/?.csv", "clean/[a-b].csv", "clean/{a,b}.csv", "{clean,clean}/a.csv"] {
        let p = undeclared();
        p.edit("clean/*.csv", glob).build_with("summary.csv").ok();
        p.write("raw/a.csv", "z\n").build_with("summary.csv").ran(["clean/a.csv", "summary.csv"]);
    }
    let p = recipe("cat r{1,2}.fq > {output}").with("r1.fq", "").with("r2.fq", "a");
    p.makes("a").write("r2.fq", "b").makes("b");
}
