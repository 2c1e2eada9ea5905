//! `if=` and `unless=`, and `common` blocks.

use crate::support::{Project, recipe, rule};

const QUICK: &str = r#"param "quick" default=#false"#;

#[test]
fn a_target_whose_every_run_is_dropped_is_refused() {
    let p = rule(r#"run "touch {output}" if="{quick}""#);
    p.add(QUICK).build().refused(["has no `run` left"]);
    p.build_with("-p quick=true").ran(["out.txt"]);
    p.run("status --check").refused(["has no `run` left"]);
}

#[test]
fn operators_are_refused() {
    for condition in ["{quick} && {quick}", "{quick} or {quick}", "not {quick}", "{quick} == true"]
    {
        for node in ["cpus 2", r#"wildcard "n" 1"#] {
            let p = rule(&format!(r#"{node} unless="{condition}"; run "touch {{output}}""#));
            p.add(QUICK).build().refused(["always true"]);
        }
    }
}

#[test]
fn a_declaration_holds_only_under_its_condition() {
    let p = rule(
        r#"param "n" default=1 if="{quick}"
           wildcard "s" "a" if="{quick}"
           run "echo {n} {s} > {output}""#,
    );
    p.add(QUICK).add(r#"param "n" default=100; wildcard "s" "a" "b""#).makes("100 a b\n");
    p.build_with("-p quick=true").ok();
    p.file("out.txt").is("1 a\n");
    p.edit(r#""a" if="{quick}""#, r#""a" if="{n}""#).build().refused(["only top-level parameters"]);
}

#[test]
fn common_nodes_do_not_make_a_bare_task_fresh() {
    for node in [r#"probe "echo 1""#, r#"needs "setup""#, r#"input "Datafile.kdl""#] {
        let p = Project::new(r#"task "deploy" { run "true"; }"#);
        p.add(r#"task "setup" { probe "true"; run "true"; }"#)
            .add(&format!("common {{ {node}; }}"));
        p.build_with("deploy").ok();
        p.build_with("deploy").ran(["deploy"]);
    }
}

#[test]
fn the_order_of_common_blocks_decides_nothing() {
    let (a, b) =
        (r#"common { input "a"; probe "echo a"; }"#, r#"common { input "b"; probe "echo b"; }"#);
    let p = recipe("touch {output}").with("a", "").with("b", "");
    p.add(a).add(b).build().ok();
    p.edit(a, "").add(a).build().did_nothing();
    p.add(r#"common { env A="1"; }; common { env A="2"; }"#)
        .build()
        .refused(["two `common` blocks"]);
}

#[test]
fn a_conditional_parameter_with_no_other_serves_the_nodes_of_its_condition() {
    let p = rule(
        r#"param "n" default=1 if="{quick}"; run "echo {n}" if="{quick}"; run "touch {output}""#,
    );
    p.add(QUICK).makes("");
}

#[test]
fn the_inputs_of_one_common_block_keep_their_order() {
    let p = recipe("echo {conf} > {output}").with("a", "").with("z", "");
    p.add(r#"common { input "z" as="conf"; input "a" as="conf"; }"#).makes("z a\n");
}
