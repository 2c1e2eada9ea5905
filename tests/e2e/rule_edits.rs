//! Rules that are edited after they have been built.

use crate::support::{Project, recipe, rule};

#[test]
fn a_file_that_a_script_names_is_an_input_once_no_rule_makes_it() {
    let maker = r#"target "t.csv" { run "echo one > {output}"; }"#;
    let p = recipe("sh read.sh > {output}").with("read.sh", "cat t.csv");
    p.add(maker).build_with("t.csv").ok();
    p.makes("one\n").edit(maker, "").write("t.csv", "two\n").makes("two\n");
    p.write("other.kdl", maker.replace("one", "three")).build_with("-f other.kdl").ok();
    p.makes("three\n");
}

#[test]
fn what_cannot_be_fetched_again_is_rescued_if_its_job_has_to_run() {
    let p = Project::new(r#"target "a" "b" { refresh "never"; run "tee a < ../remote > b"; }"#);
    p.write("../remote", "first").build().ok();
    p.write("../remote", "second").edit(r#""a" "b""#, r#""b" "a""#).build().ok();
    p.has_rescued("first");
}

#[test]
fn a_side_file_stays_when_the_recipe_comes_to_write_it_in_place() {
    let p = recipe("echo a > {output}; echo index > {output}.idx").built();
    p.edit("{output}; echo index > {output}", "out.txt; echo index > out.txt").makes("a\n");
    p.file("out.txt.idx").is("index\n");
}

#[test]
fn the_time_zone_and_in_place_reach_the_recipe_so_they_rebuild() {
    let p = recipe("echo $(printenv TZ) {output} > {output}");
    p.add(r#"timezone "UTC""#).build().ok();
    p.edit(r#""out.txt""#, r#""out.txt" in-place=#true"#).makes("UTC out.txt\n");
    p.edit("UTC", "Asia/Tokyo").makes("Asia/Tokyo out.txt\n");
}

#[test]
fn a_folder_or_file_output_can_become_a_folder_of_outputs() {
    for old in [r#""x/" { run "echo old > {output}/b"; }"#, r#""x" { run "echo > {output}"; }"#] {
        let p = Project::new(r#"target "out.txt" { input "x/"; run "ls {input} > {output}"; }"#);
        p.add(&format!("target {old}")).build_with("x").ok();
        p.edit(old, r#""x/a" { run "echo new > {output}"; }"#).build().ran(["x/a", "out.txt"]);
        p.file("out.txt").is("a\n");
    }
}

#[test]
fn update_protects_an_output_that_was_made_before_it() {
    let p = recipe("echo a >> {output}").built();
    p.edit(r#""out.txt""#, r#""out.txt" update=#true"#).run("clean --all").ok();
    p.file("out.txt").is("a\n");
}

#[test]
fn a_backfill_mends_a_day_whose_files_have_changed_or_grown() {
    for (files, input) in [(3, "raw"), (20, "raw"), (20, "{from}")] {
        let p = Project::new(&format!(
            r#"param "from" default="raw"
               schedule "s" {{ daily "07:00"; build "days/{{session_date}}"; }}
               target "days/{{day}}" {{ input "{input}/{{day}}/*"; run "sort -u {{input}} > {{output}}"; }}"#
        ));
        for file in 0..files {
            p.write(&format!("raw/2024-01-01/{file}"), "a\n");
        }
        p.build_with("days/2024-01-01").ok();
        let changed = if input == "raw" { "late" } else { "0" };
        p.write(&format!("raw/2024-01-01/{changed}"), "b\n");
        p.run("schedule backfill s 2024-01-01").ok().never_says("left alone");
        p.file("days/2024-01-01").is("a\nb\n");
    }
}

#[test]
fn a_backfill_does_not_shorten_a_month() {
    let p = Project::new(
        r#"schedule "s" { daily "07:00"; build "m/{session_date:%Y-%m}"; }
           wildcard "day" from="2024-01-01" to="{session_date}"
           target "d/{day}" temp=#true { run "echo -n x > {output}"; }
           target "m/{month}" { input "d/{month}-*"; run "cat {input} > {output}"; }"#,
    );
    p.build_with("--session 2024-01-05 m/2024-01").ok();
    p.run("schedule backfill s 2024-01-02").ok().says(["left alone"]);
    p.file("m/2024-01").is("xxxxx");
}

#[test]
fn each_use_of_a_recipe_counts_with_its_own_values() {
    let p = rule(r#"use "line" text="a"; use "line" text="b"; use "line" text="{last}""#);
    p.add(r#"param "last" default="a"; recipe "line" { param "text"; run "echo {text} >> {output}"; }"#);
    p.makes("a\nb\na\n").edit(r#"default="a""#, r#"default="b""#).makes("a\nb\nb\n");
}

#[test]
fn what_wrap_and_env_name_is_an_input() {
    let p = rule(
        r#"wrap "sh" "-c" ". ./set.sh; Y=$REGION exec \"$@\"" "--"; env TOOL="sh tool.sh"
           run "(printenv X Y; $TOOL) > {output}""#,
    );
    p.write("set.sh", "export X=1")
        .write("tool.sh", "echo 1")
        .env("REGION", "1")
        .makes("1\n1\n1\n");
    p.write("set.sh", "export X=2").makes("2\n1\n1\n");
    p.env("REGION", "2").makes("2\n2\n1\n").write("tool.sh", "echo 2").makes("2\n2\n2\n");
}

#[test]
fn clean_honours_a_keep_that_depends_on_the_job() {
    let p = Project::new(
        r#"keep "1ms"; target "m/{x}" { keep "forever" if="{x}"; run "echo dear > {output}"; }"#,
    );
    p.build_with("m/a").ok();
    p.run("clean m/a").ok();
    p.run("store gc").ok();
    assert!(p.keeps(".datamake/store", "dear\n"));
}

#[test]
fn an_own_file_is_an_input_once_a_target_makes_it() {
    let p = recipe("sh train.sh words > {output}");
    p.write("train.sh", "test -e $1 || echo none > $1; cat $1").makes("none\n");
    p.add(r#"target "words" { input "corpus"; run "cp {input} {output}"; }"#);
    for text in ["one", "two"] {
        p.write("corpus", text).build().ran(["words", "out.txt"]);
        p.file("out.txt").is(text);
    }
}

#[test]
fn an_own_file_is_an_input_once_an_edited_script_only_reads_it() {
    let p = recipe("python3 t.py > {output}");
    let read = "open('log', 'a').write('x'); print(open('stop').read())";
    p.write("t.py", format!("open('stop', 'w').write('the'); {read}")).makes("the\n");
    p.sh("sleep 0.05").write("t.py", read).build_with("--force").ran(["out.txt"]);
    p.build().did_nothing();
    p.write("log", "").build().did_nothing();
    p.write("stop", "edited").makes("edited\n");
}

#[test]
fn a_renamed_target_knows_its_log_after_one_run() {
    let p = recipe("python3 t.py > {output}").with("t.py", "open('log', 'a').write('x')").built();
    p.edit("out.txt", "new.txt").build().ran(["new.txt"]);
    p.build().did_nothing();
}

#[test]
fn a_result_that_was_written_in_place_is_not_restored_without_its_index() {
    let staged = "echo a > {output}; echo index > {output}.idx";
    let spelled = "echo a > out.txt; echo index > out.txt.idx";
    let p = recipe(spelled).built();
    p.edit(spelled, staged).build().ok();
    p.edit(staged, spelled).makes("a\n").file("out.txt.idx").is("index\n");
}

#[test]
fn outputs_that_pass_to_another_rule_are_not_rescued() {
    let folder = r#"target "x/" { run "echo a > {output}/a"; }"#;
    let file = r#"target "x/a" { run "echo b > {output}"; }"#;
    let side = r#"target "o" { run "touch {output}; echo a > {output}.idx"; }"#;
    let apart = r#"target "o" { run "touch {output}"; }
                   target "o.idx" { input "o"; run "echo b > {output}"; }"#;
    for (old, new) in [(file, folder), (side, apart)] {
        let p = Project::new(old).built();
        p.edit(old, new).build().ok().never_says("rescued");
        p.edit(new, old).build().ok().never_says("rescued");
    }
}
