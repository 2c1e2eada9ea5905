//! Mistakes of the first day, which must cost no data and get a message that names the mend.

use crate::support::{Project, SAMPLES, recipe, rule, samples};

#[test]
fn a_source_that_a_recipe_moves_to_its_output_is_never_lost() {
    let p = rule(r#"input "in.txt"; run "mv {input} {output}""#).with("in.txt", "only copy\n");
    p.build().failed(["out.txt"]).says(["in.txt was removed", ".datamake/rescued/"]);
    p.write("in.txt", "next\n").edit("mv ", "cp ").makes("next\n");
    p.has_rescued("only copy\n");
}

#[test]
fn a_build_with_no_jobs_says_why() {
    let p = Project::new(SAMPLES.split("target \"summary").next().unwrap()).with("raw/a.CSV", "");
    p.run("").ok().says(["clean/{sample}.csv has no jobs", "no file fits raw/{sample}.csv"]);
    p.run("raw/a.CSV").ok().says(["no target makes it"]);
    let p = Project::new(r#"target "{day}.txt" { run "date > {output}"; }"#);
    p.run("").ok().says(["which values {day} takes"]);
}

#[test]
fn the_projects_own_folder_is_a_goal() {
    let all = ["clean/a.csv", "clean/b.csv", "summary.csv"];
    samples().build_with(".").ran(all);
    samples().build_call("..").inside("raw").run().ran(all);
}

#[test]
fn forcing_a_task_that_only_groups_forces_what_it_groups() {
    let p = samples().built();
    p.add(r#"task "all" { input "summary.csv"; }"#).build_with("all --force").ran(["summary.csv"]);
}

#[test]
fn habits_from_make_and_the_shell_get_their_mend() {
    let reading =
        |input: &str| rule(&format!("input \"{input}\"; run \"cat {{input}} > {{output}}\""));
    reading("$HOME/a.csv").build().refused(["not expanded"]);
    reading("a.csv b.csv").with("a.csv", "").with("b.csv", "").build().refused(["own quotes"]);
    reading("load").add(r#"task "load" { run "true"; }"#).build().refused([r#"needs "load""#]);
    recipe("cat $< > $@").build().refused(["{input}", "{output}"]);
    samples().build_with("year=2024").refused(["--param year=2024"]);
}

#[test]
fn a_failure_over_the_staged_path_is_explained() {
    recipe("cd ..; echo 1 > {output}").build().failed(["out.txt"]).says(["$PWD"]);
    let p = Project::new(r#"target "made/" { run "mkdir {output}"; }"#);
    p.build().failed(["made"]).says(["exists already"]);
}

#[test]
fn a_cell_that_fails_a_filter_by_letter_case_alone_is_refused() {
    let p = Project::new(
        r#"wildcard "id" sheet="s.csv" where="qc=pass"
           target "{id}.txt" { run "touch {output}"; }"#,
    );
    p.write("s.csv", "id,qc\na,pass\nb,Pass\n").build().refused(["row 3", "Pass", "letter case"]);
}

#[test]
fn one_fault_in_a_late_sheet_is_told_once() {
    let p = Project::new(
        r#"target "s.csv" { run "echo other > {output}"; }
           wildcard "id" sheet="s.csv"
           target "{id}.txt" { run "touch {output}"; }
           target "all" { input "{id}.txt"; run "cat {input} > {output}"; }"#,
    );
    assert_eq!(p.run("").exits(2).stderr.matches("has no column").count(), 1);
}

#[test]
fn an_empty_folder_parameter_does_not_lead_to_the_root() {
    let p = Project::new(r#"param "dir"; target "{dir}/a.txt" { run "touch {output}"; }"#);
    p.run("--dry-run --param dir=").refused(["{dir} is empty"]);
}

#[test]
fn more_slips_are_named() {
    let p = crate::support::rule(r#"input "s.csv"; run "cat ${input}""#)
        .with("s.csv", "id,qc\na,passed\n");
    p.build().exits(1).says(["the placeholder is `{input}`"]);
    p.add(r#"task "load-{session_date}" { run "true"; }"#);
    p.build_with("load-2024-01-02").refused(["--session 2024-01-02"]);
    p.add(r#"wildcard "id" sheet="s.csv" where="qc=pass"; target "ids" { run "echo {id} > {output}"; }"#);
    p.build_with("ids").ok().says(["`qc=pass` keeps no row of s.csv"]);
}
