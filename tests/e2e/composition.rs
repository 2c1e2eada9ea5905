//! `common`, `recipe` and `use`, `include`, and `if=` and `unless=`.

use crate::support::{BOTH, Project, SQUARES, rule};

#[test]
fn common_inputs_and_env_add_up_and_stay_out_of_input() {
    let p = rule(r#"input "own"; env B="b"; run "echo {input} $A $B > {output}""#);
    p.add(r#"common { input "tools.lock"; env A="a"; }"#);
    p.write("own", "").write("tools.lock", "1").makes("own a b\n");
    p.write("tools.lock", "2").makes("own a b\n");
}

#[test]
fn a_rules_own_setting_beats_the_common_one() {
    let p = rule(r#"cpus 3; run "echo {cpus} > {output}""#);
    p.add(r#"common { cpus 2; }; target "other" { run "echo {cpus} > {output}"; }"#);
    p.build_with("-j 4").ok();
    p.file("out.txt").is("3\n");
    p.file("other").is("2\n");
}

#[test]
fn a_recipe_takes_values_that_the_command_line_cannot_set() {
    let p = Project::new(
        r#"
        param "word" default="top"
        param "who" default="you"
        recipe "say" {
            param "word" default="hello"
            param "to"
            run "echo {word} {to} > {output}"
        }
        target "a" { use "say" to="{who}"; }
        target "b" { use "say" word="bye" to="it's me"; }
        "#,
    );
    p.build_with("-p word=flag").ran(["a", "b"]);
    p.file("a").is("hello you\n");
    p.file("b").is("bye it's me\n");
    p.build_with("-p who=all").ran(["a"]);
    p.edit(r#"word="bye""#, r#"wrod="bye""#).build().refused(["wrod", "word"]);
}

#[test]
fn includes_are_relative_to_their_file_and_paths_to_the_root() {
    let p = Project::new(r#"include "rules/*.kdl""#)
        .with("rules/main.kdl", r#"include "more/squares.kdl""#)
        .with("rules/more/squares.kdl", SQUARES);
    p.build_with("-p max_num=1").ran(BOTH);
    p.file("squares.txt").is("1:1\n");
    p.write("rules/bad.kdl", "\ntaget \"x\"").build().refused(["bad.kdl:2"]);
}

#[test]
fn if_and_unless_drop_nodes() {
    let p = rule(
        r#"
        input "extra.txt" as="extra" if="{full}"
        run "echo start {extra} > {output}"
        run "echo quick >> {output}" unless="{full}"
        run "echo {note} >> {output}" if="{note}"
        "#,
    );
    p.add(r#"param "full" default=#false; param "note" default="""#).makes("start\nquick\n");
    p.write("extra.txt", "").build_with("-p full=yes -p note=hi").ran(["out.txt"]);
    p.file("out.txt").is("start extra.txt\nhi\n");
}

#[test]
fn an_output_that_an_include_would_read_is_refused_before_it_is_made() {
    let p =
        Project::new(r#"include "rules/*.kdl"; target "rules/b.kdl" { run "touch {output}"; }"#);
    p.write("rules/a.kdl", "").build().refused(["an `include` would read the output rules/b.kdl"]);
}
