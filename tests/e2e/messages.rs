//! What people are told when they guess at the language or the command line.

use crate::support::{Project, recipe, repository, rule, samples, squares};

fn by_row(nodes: &str, sheet: &str) -> Project {
    let datafile = format!(r#"wildcard "id" sheet="s.csv"; target "{{id}}.txt" {{ {nodes} }}"#);
    Project::new(&datafile).with("s.csv", sheet)
}

fn reading(input: &str) -> Project {
    rule(&format!("input {input}; run \"cat {{input}} > {{output}}\""))
}

#[test]
fn each_problem_is_told_once_with_no_stray_heading() {
    rule("inputs \"a\"; rnu \"b\"").build().refused(["`inputs`", "`rnu`"]).never_says("Error:");
    let late = reading(r#""in.txt" wait="1ms""#).run("");
    late.exits(2).says(["did not appear", "Datafile.kdl:"]).never_says("is missing");
    let vague = recipe("echo {session_date} > {output}").run("--session yesterday");
    assert_eq!(vague.exits(2).stderr.matches("is not a session time").count(), 1);
}

#[test]
fn a_missing_input_is_not_taken_for_the_output_or_for_another_samples_file() {
    reading(r#""out.tx""#).build().refused(["out.tx is missing"]).never_says("did you mean");
    let p = reading(r#""fq/A_R3.fq""#).with("fq/A_R2.fq", "").with("fq/B_R2.fq", "");
    p.build().refused(["is missing"]).never_says("did you mean");
    reading(r#""Raw.csv""#).with("raws.csv", "").build().refused(["did you mean `raws.csv`"]);
}

#[test]
fn a_file_of_another_day_points_to_the_session_time() {
    let p = Project::new(
        r#"target "day/{session_date}.csv" { input "in/{session_date}.csv"; run "cp {input} {output}"; }"#,
    );
    p.write("in/2024-06-14.csv", "").build().refused(["--session DATE"]);
    p.build_with("--session 2024-06-14").ran(["day/2024-06-14.csv"]);
    for command in ["day/2024-06-14.csv", "why day/2024-06-14.csv"] {
        p.run(command).ok().says(["another session time"]);
    }
}

#[test]
fn patterns_of_other_tools_get_their_mend() {
    reading(r#""raw/%.csv""#).build().refused(["Make's `%`"]);
    reading(r#""a_R{1,2}.fq""#).build().refused(["only in a glob"]);
    reading(r##"#"raw\a.csv"#"##).build().refused(["with `/`"]);
    let p = Project::new(r#"target "o/*.csv" { input "*.csv"; run "cat {input} > {output}"; }"#);
    p.write("a.csv", "").build().refused(["never a glob", "{name}"]);
}

#[test]
fn names_of_other_tools_get_their_mend() {
    for (typed, meant) in
        [("group", "{id.group}"), ("wildcards.id", "`{id}`"), ("today", "{session_date}")]
    {
        by_row(&format!("run \"echo {{{typed}}}\""), "id\na\n").build().refused([meant]);
    }
}

#[test]
fn guessed_commands_get_their_mend() {
    samples().run("run").errs(["`datamake` alone"]);
    squares().run("--max_num 5").errs(["--param max_num=VALUE"]);
    squares().run("--forse").errs(["--force"]).never_says("--param forse");
    let p = samples();
    p.add(r#"schedule "nightly" { daily "07:00"; }"#).run("nightly").errs(["backfill nightly"]);
}

#[test]
fn a_space_or_hyphen_in_a_column_or_key_is_an_underscore() {
    let p =
        by_row(r#"run "echo {id.read 1} {id.Lane_no} > {output}""#, "id,Read 1,lane-no\na,x,y\n");
    p.build().refused(["{id.read_1}"]);
    p.edit("read 1", "read_1").build().ran(["a.txt"]);
    p.file("a.txt").is("x y\n");
    p.write("s.csv", "id,Read 1,read_1,lane-no\na,x,exact,y\n").build().ran(["a.txt"]);
    p.file("a.txt").is("exact y\n");

    let p = recipe("echo {min-len} > {output}").with("p.yaml", "min-len: 20\n");
    p.add(r#"params "p.yaml""#).build().refused(["{min_len}"]);
    p.edit("{min-len}", "{min_len}").makes("20\n");
}

#[test]
fn a_column_may_be_in_any_script_and_its_signs_are_left_out() {
    let run = r#"run "echo {id.größe} {id.年齢} {id.Weight (kg)} > {output}""#;
    let p = by_row(run, "id,Größe,年齢,Weight (kg)\na,1,2,3\n");
    p.build().refused(["{id.Weight_kg}"]);
    p.edit("Weight (kg)", "Weight_kg").build().ran(["a.txt"]);
    p.file("a.txt").is("1 2 3\n");
    p.edit("größe", "grüße").build().refused(["no column `grüße`"]);
}

#[test]
fn no_key_of_a_params_file_stays_in_a_command_as_text() {
    let p = recipe("echo {größe} {ชื่อ} {2d} > {output}").with("p.yaml", "größe: 3\nชื่อ: 5\n2d: 4\n");
    p.add(r#"params "p.yaml""#).build().refused(["`{2d}`", "rename"]);
    p.edit(" {2d}", "").makes("3 5\n");
}

#[test]
fn exclude_on_a_folder_input_is_refused() {
    let p = rule(r#"input "raw/" exclude="*.bak"; run "ls {input} > {output}""#);
    p.write("raw/a", "").write("raw/a.bak", "").build().refused(["\"raw/**\""]);
    p.edit("raw/", "raw/**").makes("raw/a\n");
}

#[test]
fn a_spreadsheets_false_is_false_and_its_no_is_never_true() {
    let nodes = r#"run "touch {output}"; run "echo trimmed > {output}" if="{id.trim}""#;
    let p = by_row(nodes, "id,trim\na,TRUE\nb,FALSE\nc,False\nd,\n").built();
    p.file("a.txt").is("trimmed\n");
    ["b.txt", "c.txt", "d.txt"].iter().for_each(|file| p.file(file).is(""));
    for cell in ["no", "No", "0"] {
        p.write("s.csv", format!("id,trim\na,{cell}\n")).build().refused([cell, "write FALSE"]);
    }
    let p = rule(&nodes.replace("id.trim", "trim")).with("p.yaml", "trim: no\n");
    p.add(r#"params "p.yaml""#).build().refused(["type=bool"]);
    p.add(r#"param "trim" type=bool"#).makes("");
}

#[test]
fn a_dry_run_refuses_what_the_build_would() {
    let p = by_row(r#"cpus "{id.cores}"; run "touch {output}""#, "id,cores\na,2\nb,many\n");
    p.run("-n").errs(["many", "for b.txt"]);
}

#[test]
fn a_build_that_makes_nothing_says_what_would() {
    Project::new("").run("").ok().says(["no target or task"]);
    Project::new(r#"task "load" { run "true"; }"#).run("").ok().says(["`datamake load`"]);
    recipe("echo 1").build().failed(["out.txt"]).says(["write it to `{output}`"]);
}

#[test]
fn this_projects_own_datafile_is_free_of_lint() {
    Project::empty().call("lint -C").arg(repository()).run().ok();
}
