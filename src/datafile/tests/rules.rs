//! Targets and tasks: their names, wildcards, `common` and recipes.

use super::{IN_RULE, load, refused, show, sources};
use crate::datafile::lint;
use crate::datafile::rule::{Name, Rule, Text, Values};

/// What each placeholder of a text stands for.
fn meanings(rule: &Rule, text: &Text) -> String {
    let meaning = |name: &Name| match name {
        Name::Argument(argument) if argument.value.literal().is_some() => {
            format!("{}={}", argument.name, argument.value.template.source)
        }
        Name::Argument(argument) => {
            format!("{}=({})", argument.name, meanings(rule, &argument.value))
        }
        other => format!("{other:?}"),
    };
    text.template.holes().map(|hole| meaning(&rule.names[hole.slot])).collect::<Vec<_>>().join(" ")
}

#[test]
fn keys_come_first_and_the_rest_gather() {
    let datafile = load(
        r#"param "n" default=3
        wildcard "last" from=1 to="{n}"
        wildcard "fold" from=1 to="{last}"
        wildcard "sample" sheet="s.csv" column="id" where="qc=pass" match="[a-z]+"
        target "{year}/{sample}/" {
            run "x {n} {sample.url} {ref} {input} {output} {year}"
            input "{fold}.json"
            input "ref" as="ref"
        }"#,
    );
    let rule = &datafile.rules[0];
    let names: Vec<_> = rule.wildcards.iter().map(|wildcard| &wildcard.name).collect();
    assert_eq!(names, ["year", "sample", "fold", "last"]);
    assert_eq!(rule.keys, 2);
    assert!(rule.outputs[0].node.folder && rule.wildcards[0].values.is_none());
    assert!(
        matches!(&rule.wildcards[1].values, Some(Values::Sheet { column, .. }) if column == "id")
    );
    assert!(!rule.wildcards[1].limit.as_ref().unwrap().is_match("a1"));
    assert_eq!(
        meanings(rule, &rule.run[0].node),
        r#"Param(0) Cell { wildcard: 1, column: "url" } Input(Some("ref")) Input(None) Output(None) Wildcard(0)"#
    );
}

#[test]
fn a_top_level_wildcard_does_not_see_a_rules_parameter() {
    let datafile = load(
        r#"param n default=3; wildcard k from=1 to="{n}"
        task "t-{k}" { param n default=9; run "{n}" }"#,
    );
    let rule = &datafile.rules[0];
    let Some(Values::Range { to, .. }) = &rule.wildcards[0].values else { panic!() };
    assert_eq!([meanings(rule, to), meanings(rule, &rule.run[0].node)], ["Param(0)", "Param(1)"]);
}

#[test]
fn common_adds_up_or_gives_way() {
    let datafile = load(
        r#"common { input "lock"; cpus 2; run "shared"; needs "setup"; keep "1d" }
        target "lock" { run "own"; cpus 4 }
        task "setup" { input "a" }"#,
    );
    let [lock, setup] = &datafile.rules[..] else { panic!() };
    assert_eq!([sources(&lock.run), sources(&setup.run)], [["own"], ["shared"]]);
    assert_eq!(sources(&lock.cpus), ["2", "4"]);
    assert_eq!(sources(&lock.needs), ["setup"]);
    assert!(lock.inputs.is_empty() && setup.needs.is_empty() && setup.keep.is_empty());
    assert_eq!(setup.inputs.iter().map(|i| i.node.common).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn each_use_has_its_own_arguments() {
    let datafile = load(
        r#"param "to" default="top"; param "on" default=#true
        recipe "inner" { param "what"; run "{what} {to}" unless="{what}" }
        recipe "outer" { param "to"; param "flag" type=bool default="YES"; use "inner" what="{to}{flag}" }
        target "{x}" { use "outer" to="{x}" if="{on}"; use "outer" to="{to}" flag=0 }"#,
    );
    let rule = &datafile.rules[0];
    let runs: Vec<_> = rule.run.iter().map(|run| meanings(rule, &run.node)).collect();
    assert_eq!(
        runs,
        ["what=(to=(Wildcard(0)) flag=true) Param(0)", "what=(to=(Param(0)) flag=false) Param(0)"]
    );
    let wanted = |run: usize| rule.run[run].conditions.iter().map(|c| c.wanted).collect::<Vec<_>>();
    assert_eq!((wanted(0), wanted(1)), (vec![true, false], vec![false]));
}

#[test]
fn an_argument_checks_what_a_job_gives_it() {
    let datafile = load(
        r#"recipe r { param n default=1; param own type=list default="a,b"; param passed type=list }
        wildcard x sheet=s
        target "{x.group}/{x}" { use r n="{x}" passed="{x}"; run "true" }"#,
    );
    let checked = |name: &str, item: &str| {
        let argument = datafile.rules[0].names.iter().find_map(|found| match found {
            Name::Argument(argument) if argument.name == name => Some(argument),
            _ => None,
        });
        argument.unwrap().checked(vec![item.into()]).map_err(|problem| problem.to_string())
    };
    assert_eq!(checked("n", "07").unwrap(), ["07"]);
    assert_eq!(checked("n", "x").unwrap_err(), "`n` takes a whole number, not `x`");
    assert_eq!(checked("own", "a,b").unwrap(), ["a", "b"]);
    assert_eq!(checked("passed", "a,b").unwrap(), ["a,b"]);
}

#[test]
fn a_script_keeps_its_braces() {
    let datafile = load(r##"task "t" { run "#!/usr/bin/env python3\nf'{x}{{y}}'" }"##);
    assert_eq!(
        datafile.rules[0].run[0].node.literal(),
        Some("#!/usr/bin/env python3\nf'{x}{{y}}'")
    );
}

#[test]
fn wrong_nodes_in_a_rule_are_refused() {
    refused(
        IN_RULE,
        &[
            (r#"inptu "a""#, "did you mean `input`?"),
            (r#"shell "a""#, "did you mean `run`?"),
            (r#"input "a" optinal=#true"#, "«optinal» did you mean `optional`?"),
            (r#"input "a" as=x as=y"#, "`as=` is given twice"),
            (r#"timezone "UTC""#, "it belongs at top level"),
            (r#"run "a" "b""#, "`run` takes one value"),
            ("input", "`input` lacks a value"),
            (r#"run "é {x:dir} {sampel}""#, "unknown name `x` «{x:dir}»"),
            (r#"input "{sample}.csv""#, "write `{{sample}}`"),
            (r#"run "{outptu}""#, "did you mean `{output}`?"),
            (r#"run "{output:lst}""#, "«{output:lst}» did you mean `{output:list}`?"),
            (r#"run "cat {input}""#, "`{input}` is empty"),
            (r#"input "{output}.in""#, "`{output}` cannot be used in a path"),
            (r#"cpus 1 if="{attempt}""#, "`{attempt}` cannot be used"),
            (r#"cpus 1 if="fast""#, "always true"),
            (r#"param p; cpus 1 if="{p} == 1""#, "always true"),
            (r#"output "{x}.log""#, "must have the same wildcards"),
            (r#"output "b" update=#true temp=#true"#, "both `update` and `temp`"),
            (r#"input "a" as=input"#, "built-in"),
            (r#"input "a" as="a-b""#, "not a valid name"),
            (r#"input "a" as=x; output "b" as=x"#, "already the name of an input"),
            (r#"input "a" as=x; param x default=1"#, "already the name of a parameter"),
            (r#"wildcard w match="a"; input "{w}""#, "no values for this rule to gather"),
            (r#"wildcard w a; run "{w.url}""#, "comes from no sheet"),
            (r#"wildcard a "{b}"; wildcard b "{a}"; input "{a}""#, "a → b → a"),
            (r#"timeout "ten""#, "not a duration"),
            (r#"memory 8"#, "has no unit"),
            (r#"memory "8G" grow=0.5"#, "not a factor"),
            ("cpus 0", "1 or more"),
            (r#"retry 2 delay=5"#, "not a duration «5»"),
            (r#"refresh "daily""#, r#"or "always" or "never""#),
            (r#"pool "db""#, "there is no pool `db`"),
            (r#"needs "a.csv""#, "there is no task `a.csv`"),
            (r#"executor "slurm""#, r#"can only be "local""#),
            (r#"env "A=b""#, r#"A="b""#),
            (r##"run "#!/bin/sh""##, "must be the only `run`"),
            (r#"on "late" { run "x" }"#, "a rule has no `late` event"),
            (r#"on "failure" { cpus 2 }"#, "cannot stand in an `on` block"),
        ],
    );
}

#[test]
fn wrong_rules_are_refused() {
    refused(
        "@",
        &[
            (r#"target "a" { input "b" }"#, "has no `run`"),
            (r#"target "a" { run x }; target "./b/../a" { run y }"#, "`a` is an output twice"),
            (r#"target "{a}" "b" { run x }"#, "must have the same wildcards"),
            (r#"wildcard x sheet=s; target "{x.name}" { run x }"#, "a cell alone does not tell"),
            (r#"target "./" { run x }"#, "would contain the Datafile"),
            (r#"target "$DIR/" { run x }"#, "Datafile.kdl`, which is read before"),
            (r#"target ".git/hooks/x" { run x }"#, "cannot be `.git`"),
            (r#"target ".datamake/" { run x }"#, "cannot be `.datamake`"),
            (r#"target "https://a.org/x" { run x }"#, "cannot be an output"),
            (r#"task "clean" {}"#, "`clean` is a command"),
            (r#"task "a" {}; task "a" {}"#, "two tasks named `a`"),
            (r#"task "a.csv" {}"#, "not a valid task name"),
            (r#"task "a" { output "b" }"#, "a task has no outputs"),
            (r#"task "a" { keep "1d" }"#, "no outputs to keep"),
            (r#"common { cpus "{n}" }; task a {}; task b {}"#, "unknown name `n`"),
            (r#"recipe a { use b }; recipe b { use a }; task t { use a }"#, "a → b → a"),
            (r#"recipe a { param x }; task t { use a }"#, "needs a value for `x`"),
            (r#"recipe a { param size }; task t { use a sise=1 }"#, "did you mean `size`?"),
            (r#"recipe a { param n default=1 }; task t { use a n="x" }"#, "takes a whole number"),
            (
                r#"recipe a { param p; input "{p}" }; task t { use a p="{cpus}" }"#,
                "`{cpus}` cannot",
            ),
            (r#"recipe a { param p default="{p}" }; task t { use a }"#, "p → p"),
            (r#"recipe mail { run x }; task t { use mial }"#, "did you mean `mail`?"),
        ],
    );
    let doubling = |n| format!("recipe r{n} {{ use r{0}; use r{0} }}\n", n + 1);
    let doubling: String = (0..30).map(doubling).collect();
    refused("@ recipe r30 { run x }; task t { use r0 }", &[(&doubling, "over 10,000 nodes")]);
}

#[test]
fn lint_finds_likely_mistakes() {
    let datafile = load(
        r#"param "region" default="eu"
        pool "db" 2
        recipe "idle" { run "x" }
        target "{regoin}.csv" { run "x > {output}" }
        target "a.txt" { run "x > ./a.txt" }
        target "b.txt" { run "cat ab.txt b.txt.old > {output}" }
        target "c.txt" in-place=#true { run "x > c.txt" }"#,
    );
    let found = lint::check(&datafile);
    assert_eq!(
        found.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "the parameter `region` is never used",
            "the pool `db` is never used",
            "the recipe `idle` is never used",
            "the wildcard `regoin` is one letter from the parameter `region`",
            "`a.txt` is spelled out, so readers can see it half written",
        ]
    );
    assert!(show(&found[3]).contains("«{regoin}» write `{region}`"));
}

#[test]
fn lint_finds_a_sheet_that_is_taken_as_a_value() {
    let datafile = load(
        r#"wildcard "s" "s.csv"
        wildcard "both" "a.csv" "b.csv"
        wildcard "one" "v1.2"
        target "a/{s}" { run "x > {output}" }
        target "b/{s}/{both}/{one}" { run "x > {output}" }"#,
    );
    let [found] = &lint::check(&datafile)[..] else { panic!("not one finding") };
    assert_eq!(found.to_string(), "the only value of the wildcard `s` is the text `s.csv`");
    assert!(show(found).contains(r#"sheet="s.csv""#));
}
