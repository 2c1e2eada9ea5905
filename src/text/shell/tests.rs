//! What a recipe names, and which recipes are refused.

use proptest::proptest;
use proptest::test_runner::{Config, RngSeed};

use super::Script;
use crate::text::template::Template;

fn compile(text: &str) -> Script {
    let template =
        if text.starts_with("#!") { Template::literal(text) } else { Template::parse(text) };
    Script::compile(&[&template]).unwrap()
}

fn words(text: &str, written: bool) -> Vec<String> {
    let script = compile(text);
    let words = script.words().iter().filter(|word| (word.usage == super::Use::Written) == written);
    words.map(|word| word.template.source.clone()).collect()
}

#[test]
fn files_are_found_wherever_they_are_named() {
    for (text, file) in [
        ("python clean.py", "clean.py"),
        ("python -um pk.m", "pk/m.py"),
        ("python -mpk.m", "pk/m.py"),
        ("bash -c 'python3 -m pk.m'", "pk/m.py"),
        ("sqlite3 'file:a.db?mode=ro'", "a.db"),
        ("./run", "run"),
        ("tool --ref=lookup.csv", "lookup.csv"),
        ("tool --ref='my table.csv'", "my table.csv"),
        ("awk -fprogram.awk", "program.awk"),
        ("curl -d @body.json", "body.json"),
        ("cat < \"ref/{sample}.txt\"", "ref/{sample}.txt"),
        ("python -c \"open('my x.csv')\"", "my x.csv"),
        ("sqlite3 db \".read q.sql\"", "q.sql"),
        ("psql <<'E'\n\\i q.sql\nE", "q.sql"),
        ("cat $PWD/x \"$(pwd)/y\"", "x"),
        ("docker run -v \"${PWD}/x.csv:/x.csv\"", "x.csv"),
        ("cd sub && ./tool", "sub/tool"),
        ("(cd a; cd b; cat ../x)", "a/x"),
        ("x=$(cat list); for f in a.txt; do :; done", "a.txt"),
        ("cat ${FILE:-default.csv}", "default.csv"),
        ("python3 -m a.b", "a/b.py"),
        ("python3 -m a", "src/a/__main__.py"),
        ("python -c 'import os, utils; utils.go()'", "utils.py"),
        ("python - <<E\nfrom a import b\nE", "a/b.py"),
        ("#!/usr/bin/env python3\nimport utils", "utils.py"),
        ("#!/usr/bin/env Rscript\nsource('helpers.R')", "helpers.R"),
        ("#!/bin/sh\n. lib", "lib"),
    ] {
        assert!(
            words(text, false).iter().any(|word| word == file),
            "{text}: {:?}",
            words(text, false)
        );
    }
    assert_eq!(words("sort -r a ./a $TMP/b # see c", false), ["a"]);
    assert_eq!(words("x a >a 2>>b &>c 2>&1 | tee -a d >/dev/null", true), ["a", "b", "c", "d"]);
}

#[test]
fn variables_count_until_they_are_assigned() {
    let text =
        "A=1; for B in $C; do read -r D; echo $A $B $D '$E' \"${F:-$G}\" $((H + 1)) $HOME; done
        I=${I:-x}; J=1 true; echo $J $DATAMAKE_CPUS $1 # $K
        sh -c 'echo $L'; python -c 'os.environ[\"M\"]'; cat <<'E'\n$N\nE";
    assert_eq!(compile(text).variables(), ["C", "F", "G", "H", "I", "J", "L", "M"]);
    for before in [
        "if false; then V=1; fi",
        "if true; then V=1; else echo $V; fi; V=2",
        "true || V=1",
        "V+=x",
        "false && V=1 || echo $V; V=2",
        "case x in y) V=1;; x) echo $V;; esac; V=2",
        "(V=1)",
        ": $(V=1)",
        "f() { local V=1; }",
    ] {
        assert_eq!(compile(&format!("{before}; echo $V")).variables(), ["V"], "{before}");
    }
}

#[test]
fn a_plain_value_is_shown_plainly() {
    let mut value = |_: &_| Ok(vec!["a/b.csv".to_owned(), "c d".to_owned()]);
    let shown = compile("cat {input} | sort # {input}").render(&mut value).unwrap().shown;
    assert_eq!(shown, "cat a/b.csv 'c d' | sort # {input}");
}

#[test]
fn what_cannot_be_read_safely_is_refused_with_its_part() {
    for (text, reason) in [
        ("echo 'a", "closing `'`"),
        ("echo $(a", "closing `)`"),
        ("if a; then b", "closing `fi`"),
        ("echo a (b)", "does not expect"),
        ("a |", "incomplete"),
        ("cat <<E\na\n  E", "never ends"),
        ("cat <<{v}\na", "delimiter"),
        ("echo \\{v}", "backslash"),
        ("echo ${a{v}}", "variable's name"),
        ("echo `echo \\`a {v}\\``", "backticks"),
        ("#!/bin/sh", "very start"),
        (&"$(".repeat(5000), "nested"),
    ] {
        let (part, problem) =
            Script::compile(&[&Template::parse("true"), &Template::parse(text)]).unwrap_err();
        assert!(part == 1 && problem.message().contains(reason), "{text}: {problem}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(3), cases: 10_000, ..Config::default() })]

    #[test]
    fn no_text_makes_it_panic(
        text in r#"([ \n'"`\\$(){}\[\]<>|&;#=/:é1-]|\{v\}|\{v\}|a| a |\$\(|\$\{|\(\(|<<E|<<'E'|\nE\n|case a in |esac|if |\[\[ | \]\]|function |for |cd ){0,14}"#,
    ) {
        if let Ok(script) = Script::compile(&[&Template::parse(&text)]) {
            for value in ["1", "'\n"] {
                let _ = script.render(&mut |_| Ok(vec![value.to_owned()]));
            }
        }
        crate::text::mentions::mentions("a/b.py", &text);
    }
}
