//! What a job depends on because it names it: files, modules and variables. And secrets.

use crate::support::{Project, gated, recipe, rule};

#[test]
fn a_named_file_is_an_input_however_it_is_written() {
    for word in ["lookup.csv", "--ref=lookup.csv", "'lookup.csv'", "./lookup.csv", "{name}.csv"] {
        let p = recipe(&format!(": {word}; echo x > {{output}}")).with("lookup.csv", "1");
        p.add(r#"param "name" default="lookup""#).makes("x\n").build().did_nothing();
        p.write("lookup.csv", "2").run("why out.txt").ok().prints(["lookup.csv changed"]);
        p.makes("x\n");
    }
}

#[test]
fn folders_ignored_files_outside_files_and_the_datafile_are_not() {
    let p = rule(r#"ignore "*.md"; run ": d notes.md ../far Datafile.kdl; touch {output}""#);
    for content in ["1", "2"] {
        p.write("d/x", content).write("notes.md", content).write("../far", content);
        let build = p.add("// a comment").build();
        assert_eq!(build.ok().started().len(), usize::from(content == "1"), "{build}");
    }
}

#[test]
fn a_named_output_of_another_target_is_made_first() {
    let p = recipe("cat table.csv > {output}");
    p.add(r#"target "table.csv" { run "echo 1 > {output}"; }"#);
    p.build_with("out.txt").ran(["table.csv", "out.txt"]);
    p.edit("echo 1", "echo 2").build_with("out.txt").ran(["table.csv", "out.txt"]);
    p.file("out.txt").is("2\n");
}

#[test]
fn an_implied_edge_on_a_cycle_is_dropped() {
    let p = recipe("echo see report.txt > {output}");
    p.add(r#"target "report.txt" { input "out.txt"; run "cp {input} {output}"; }"#);
    assert_eq!(p.build().ok().started(), ["out.txt", "report.txt"]);
    p.build().did_nothing();
}

#[test]
fn what_a_script_names_is_an_input_from_the_root_and_from_its_folder() {
    let p = recipe("bash bin/step > {output}")
        .with("bin/step", "#!/bin/bash\ncd bin\n. lib.sh\ncd ..\ncat table.csv\n")
        .with("bin/lib.sh", "echo 1\n")
        .with("table.csv", "a\n");
    p.makes("1\na\n").write("bin/lib.sh", "echo 2\n").makes("2\na\n");
    p.write("table.csv", "b\n").makes("2\nb\n");
}

#[test]
fn a_declared_script_is_read_and_a_data_file_is_not() {
    let p = rule(r#"input "fit.R" "list.csv"; run "touch {output}""#)
        .with("fit.R", "source(\"helpers.R\")\n")
        .with("list.csv", "other.csv\n");
    p.write("helpers.R", "1").write("other.csv", "1").makes("");
    p.write("other.csv", "2").build().did_nothing();
    p.write("helpers.R", "2").makes("");
}

#[test]
fn imported_python_modules_are_inputs() {
    for command in ["python3 -B main.py", "python3 -B -m main"] {
        let p = recipe(&format!("{command} > {{output}}"))
            .with("main.py", "import os, utils\nprint(utils.N)\n")
            .with("utils.py", "from pkg.deep import N\n")
            .with("pkg/__init__.py", "")
            .with("pkg/deep.py", "from .base import N\n");
        p.write("pkg/base.py", "N = 1\n").makes("1\n");
        p.write("unused.py", "N = 3\n").build().did_nothing();
        p.write("pkg/base.py", "N = 2\n").makes("2\n");
    }
}

#[test]
fn an_implied_input_edited_during_the_job_is_published_and_runs_again() {
    let p = gated(r#"run ": lookup.csv""#).with("lookup.csv", "1");
    let mut build = p.build_until("g", "");
    p.write("lookup.csv", "2").open("g");
    let notices = build.wait().ran(["out.txt"]).events("notice");
    assert!(notices.iter().any(|notice| notice.to_string().contains("lookup.csv")), "{notices:?}");
    p.file("out.txt").is("two\n");
    p.makes("two\n").build().did_nothing();
}

#[test]
fn a_rules_own_logs_and_scratch_files_are_not_inputs() {
    for script in ["echo $RANDOM >> job.log", "echo $RANDOM | tee -a scratch.tmp"] {
        let p = recipe(&format!("{script}; echo x > {{output}}")).built();
        p.build().did_nothing();
        p.build_with("--force").ran(["out.txt"]);
        p.build().did_nothing();
    }
}

#[test]
fn a_file_that_changes_during_two_runs_in_a_row_is_not_an_input() {
    let p = recipe("echo row | tee -a local.db; echo x > {output}").with("local.db", "");
    p.makes("x\n").build().ok();
    p.build().did_nothing();
}

#[test]
fn a_file_that_changes_during_a_task_is_not_its_input() {
    let p = Project::new(r#"task "load" { input "a"; run "echo row | tee -a local.db"; }"#);
    p.write("a", "").write("local.db", "").build_with("load").ran(["load"]);
    p.build_with("load").did_nothing();
}

#[track_caller]
fn state_never_holds(p: &Project, text: &str) {
    for (name, bytes) in p.tree(".datamake") {
        assert!(!String::from_utf8_lossy(&bytes).contains(text), "{name} holds {text}");
    }
}

#[test]
fn an_expanded_variable_is_an_input_and_only_its_digest_is_stored() {
    let p = recipe(r#"echo "$REGION" ${ZONE:-none} > {output}"#);
    p.env("REGION", "antarctica").makes("antarctica none\n").build().did_nothing();
    state_never_holds(&p, "antarctica");
    p.env("REGION", "eu").run("why out.txt").ok().prints(["$REGION changed"]);
    p.makes("eu none\n").env("ZONE", "b").makes("eu b\n");
}

#[test]
fn assigned_machine_and_secret_variables_are_not_inputs() {
    let p = recipe("OWN=1; : $OWN $HOME $DATAMAKE_X $MY_TOKEN $DB_PASSWORD $DSN; touch {output}");
    p.add(r#"secret "DSN""#);
    for value in ["first", "second"] {
        for name in ["OWN", "HOME", "DATAMAKE_X", "MY_TOKEN", "DB_PASSWORD", "DSN", "UNUSED"] {
            p.env(name, &p.path(&format!("../{value}-{name}")).to_string_lossy());
        }
        let build = p.build();
        assert_eq!(build.ok().started().len(), usize::from(value == "first"), "{build}");
    }
}

#[test]
fn env_name_makes_a_variable_an_input_even_if_it_looks_secret() {
    let p = rule(r#"env PAD_TOKEN; run "printenv PAD_TOKEN | tee {output}""#);
    p.env("PAD_TOKEN", "first").makes("first\n").env("PAD_TOKEN", "second").makes("second\n");
    p.run("log out.txt").ok().prints(["second"]);
}

#[test]
fn secrets_reach_the_recipe_and_appear_nowhere_else() {
    let p = recipe(
        "echo $DSN $MY_API_KEY pin=$PIN_SECRET >&2
         printf %s ${DSN:0:4}; sleep 0.05; echo ${DSN:4}
         test ${#DSN} = 14; touch {output}; test -e ../fine",
    );
    p.add(r#"secret "DSN""#).env("DSN", "made-up-dsn-42").env("MY_API_KEY", "made-up-key");
    p.env("PIN_SECRET", "123").build_with("-v").failed(["out.txt"]).never_says("made-up");
    p.run("--report ../r.html --junit ../r.xml").exits(1).says(["pin=123"]).never_says("made-up");
    p.write("../fine", "").build().ran(["out.txt"]).never_says("made-up");
    for command in ["log out.txt", "why out.txt", "runs 1", "-n --force"] {
        p.run(command).ok().never_says("made-up");
    }
    for report in ["../r.html", "../r.xml"] {
        assert!(!p.file(report).text().contains("made-up"));
    }
    state_never_holds(&p, "made-up");
}

#[test]
fn the_sources_behind_a_shell_glob_are_inputs() {
    let p = Project::new(
        r#"target "all.txt" { run "cat raw/*.csv *.cfg > {output}"; }
           target "by/{s}.txt" { wildcard "s" "x" "y"; run "cat deep/{s}/*.csv > {output}"; }
           target "own.txt" { run "mkdir -p tmp; seq 4 | split -l2 - tmp/p; cat tmp/p* > {output}"; }"#,
    );
    for file in ["raw/a.csv", "a.cfg", "deep/x/1.csv", "deep/y/1.csv"] {
        p.write(file, "1\n");
    }
    p.build().ok();
    p.write("raw/notes.txt", "no match").build().did_nothing();
    p.write("raw/a.csv", "2\n").build().ran(["all.txt"]);
    p.write("raw/b.csv", "3\n").build().ran(["all.txt"]);
    p.write("a.cfg", "4\n").build().ran(["all.txt"]);
    p.remove("raw/a.csv").build().ran(["all.txt"]);
    p.file("all.txt").is("3\n4\n");
    p.write("deep/y/2.csv", "2\n").build().ran(["by/y.txt"]);
}

#[test]
fn a_declared_time_zone_hides_the_inherited_one() {
    let p = recipe("echo $TZ > {output}");
    p.add(r#"timezone "Asia/Tokyo""#).env("TZ", "UTC").makes("Asia/Tokyo\n");
    p.env("TZ", "Europe/Paris").build().did_nothing();
}
