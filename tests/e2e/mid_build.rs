//! Files that a recipe reads, and that are edited or created after its build has begun.

use rustix::process::Signal;

use crate::support::{Outcome, Project, rule, wait_until};

/// Long enough for the file system's clock to move on.
const TICK: &str = "sleep 0.03";

/// Builds, and runs a script while a recipe stands at the gate `g`.
#[track_caller]
fn disturb(p: &Project, goals: &str, script: &str) -> Outcome {
    let mut build = p.build_until("g", goals);
    p.sh(TICK).sh(script).open("g");
    build.wait()
}

#[test]
fn a_params_file_that_is_edited_gives_no_result_for_the_old_values() {
    let p = rule(r#"param "n"; run "hold g; cat p.yaml > {output}""#).with("p.yaml", "n: 1\n");
    p.add(r#"params "p.yaml""#);
    disturb(&p, "", "echo 'n: 2' > p.yaml").ok().says(["p.yaml changed while"]);
    p.write("p.yaml", "n: 1\n").makes("n: 1\n");
    p.write("p.yaml", "n: 1\nother: 2\n").build().did_nothing();
    disturb(p.close("g").write("p.yaml", "n: 3\n"), "", "touch p.yaml").ok();
    p.build().did_nothing();
}

#[test]
fn a_file_that_joins_a_glob_gives_no_result_for_the_old_list() {
    for nodes in [
        r#"run "hold g; cat raw/*.csv > {output}""#,
        r#"input "raw/*.csv"; run "hold g; cat raw/*.csv > {output}""#,
        r#"input "raw/*.csv"; run "hold g; sh all.sh > {output}""#,
        r#"input "raw/b.csv" optional=#true; run "hold g; sh all.sh > {output}""#,
    ] {
        let p = rule(nodes).with("raw/a.csv", "a\n").with("all.sh", "cat $(echo raw)/*");
        disturb(&p, "", "echo b > raw/b.csv").ok().says(["raw/b.csv appeared while"]);
        p.remove("raw/b.csv").makes("a\n").build().did_nothing();
    }
}

#[test]
fn a_script_that_appears_is_an_input() {
    let p = rule(r#"run "hold g; sh main.sh > {output}""#);
    p.write("main.sh", "if [ -f local.sh ]; then . ./local.sh; fi; echo ${V:-0}");
    disturb(&p, "", "echo V=1 > local.sh").ok();
    p.makes("1\n").write("local.sh", "V=2").makes("2\n");
}

#[test]
fn a_script_that_a_recipe_writes_is_its_own() {
    let script = "echo : | dd of=made.sh 2> /dev/null; sh made.sh";
    rule(&format!(r#"run "{script} > {{output}}""#)).makes("").build().did_nothing();
    let p = rule(r#"input "in"; run "sh main.sh > {output}""#).with("in", "");
    p.write("main.sh", format!("{TICK}; {script}")).makes("").makes("");
    p.remove("made.sh").build().did_nothing();
    p.write("in", "new").makes("").build().did_nothing();
}

#[test]
fn what_a_recipe_leaves_behind_its_own_glob_costs_no_second_run() {
    for nodes in [
        r#"run "(cd raw && split -l1 a && cat x*) > {output}""#,
        r#"param "in" default="raw"; run "(cd {in} && split -l1 a && cat x*) > {output}""#,
        r#"input "raw/*" exclude="x*"; run "sh -c 'split -l1 $0/a $0/x; cat $0/a' raw > {output}""#,
    ] {
        let p = rule(&format!(r#"run "{TICK}"; {nodes}"#)).with("raw/a", "a\nb\n");
        p.makes("a\nb\n").build().did_nothing();
    }
}

#[test]
fn a_link_or_folder_that_joins_a_glob_is_noticed_too() {
    for script in ["mv spare in/b", "mkdir in/b; ln -s ../../spare/x in/b/x"] {
        let p = rule(r#"run "hold g; cat in/*/x > {output}""#).with("in/a/x", "a\n");
        disturb(p.write("spare/x", "b\n"), "", script).ok().says(["in/b/x appeared while"]);
        p.remove("in/b").makes("a\n");
    }
}

#[test]
fn a_file_that_a_task_takes_for_its_own_stays_a_targets_input() {
    let p = rule(r#"run "cat rates > {output}; hold h""#).with("rates", "1\n").with("in", "");
    p.add(r#"task "load" { input "in"; run "hold g; cat rates"; }"#);
    let mut build = p.build_until("g", "-j2 load out.txt");
    wait_until("the target has read it", || p.is_held("h"));
    p.write("rates", "2\n").open("g");
    build.wait_for_text("counts as its own file");
    p.open("h");
    build.wait().ok();
    p.makes("2\n").write("rates", "3\n").makes("3\n");
}

#[test]
fn an_input_that_a_recipe_has_moved_survives_an_interrupt_and_a_kill() {
    for signal in [Signal::INT, Signal::KILL] {
        let p = rule(r#"input "inbox/*"; run "mv {input} {output}; hold g""#);
        p.write("inbox/a", "the only copy").sh(TICK).sh(TICK);
        p.build_until("g", "").stop(signal);
        p.write("inbox/b", "").open("g").build();
        p.has_rescued("the only copy");
    }
}
