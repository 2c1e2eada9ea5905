//! Parameters: their types, their spelling, where they come from and what depends on them.

use crate::support::{BOTH, Project, SQUARES, recipe, rule};

/// A project that writes the parameter `v`, declared by these nodes.
fn echo(nodes: &str) -> Project {
    let p = recipe(r#"echo "{v}" > {output}"#);
    p.add(nodes);
    p
}

#[track_caller]
fn gives(p: &Project, words: &str, value: &str) {
    p.build_with(words).ok();
    p.file("out.txt").is(&format!("{value}\n"));
}

#[test]
fn a_value_is_its_text_as_written_wherever_it_comes_from() {
    for text in ["007", "1.10", "1e3", "NO"] {
        gives(&echo(&format!(r#"param "v" default={text}"#)), "", text);
        gives(&echo(r#"params "p.yaml""#).with("p.yaml", format!("v: {text}\n")), "", text);
        gives(&echo(r#"param "v" type=string"#), &format!("-p v={text}"), text);
    }
    gives(&echo(r#"params "p.json""#).with("p.json", r#"{"v": 1.10}"#), "", "1.10");
    gives(&echo(r#"params "p.toml""#).with("p.toml", "v = 1e3\n"), "", "1e3");
    gives(&echo(r#"param "v" type=int"#), "-p v=007", "007");
}

#[test]
fn bools_and_dates_get_one_spelling() {
    let p = echo(r#"param "v" type=bool"#);
    for (text, value) in [("YES", "true"), ("0", "false"), ("True", "true"), ("no", "false")] {
        gives(&p, &format!("-p v={text}"), value);
    }
    let p = echo(r#"param "v" type=date"#);
    for text in ["2024-06-14", "2024/6/14", "20240614"] {
        gives(&p, &format!("-p v={text}"), "2024-06-14");
    }
    p.build_with("-p v=06/07/2024").refused(["06/07/2024", "ambiguous"]);
}

#[test]
fn types_and_choices_validate() {
    for (properties, bad) in [
        ("type=int", "1.5"),
        ("default=3", "three"),
        ("type=float", "fast"),
        ("default=#true", "maybe"),
        ("type=date", "2024-02-30"),
        (r#"choices="dev,prod""#, "staging"),
    ] {
        let p = echo(&format!(r#"param "v" {properties}"#));
        p.build_with(&format!("-p v={bad}")).refused([bad]);
    }
    gives(&echo(r#"param "v" choices="dev,prod""#), "-p v=prod", "prod");
}

#[test]
fn an_unknown_parameter_gets_a_suggestion() {
    Project::new(SQUARES).build_with("-p max_nun=3").refused(["max_nun", "max_num"]);
}

#[test]
fn a_default_can_use_other_parameters_and_session_values() {
    let p = echo(r#"param "v" default="{base}-{session_date}"; param "base" default="x""#);
    gives(&p, "-p base=y --session 2024-06-14", "y-2024-06-14");
    echo(r#"param "v" default="{other}"; param "other" default="{v}""#).build().refused(["other"]);
}

#[test]
fn a_parameter_is_required_only_by_a_job_of_this_build() {
    let p = echo(r#"param "v""#);
    p.edit("{v}", "{region}").edit(r#""v""#, r#""region""#).add(SQUARES);
    p.build_with("squares.txt").ran(BOTH);
    p.build_with("out.txt").refused(["region"]);
}

#[test]
fn the_command_line_beats_files_and_files_beat_defaults() {
    let p = echo(r#"param "v" default="default"; params "p.yaml""#)
        .with("p.yaml", "v: project\n")
        .with("mine.toml", "v = 'mine'\n");
    gives(&p, "-p v=flag --params mine.toml", "flag");
    gives(&p, "--params mine.toml", "mine");
    gives(&p, "", "project");
}

#[test]
fn a_params_file_is_tracked_key_by_key() {
    let p = Project::new(
        r#"
        params "p.yaml"
        target "trees" { run "echo {train.trees} > {output}"; }
        target "seed" { run "echo {seed} > {output}"; }
        target "group" { param "train"; run "cat p.yaml > {output}"; }
        "#,
    );
    let set = |seed: u32, trees: u32, depth: u32| {
        p.write("p.yaml", format!("seed: {seed}\ntrain:\n  trees: {trees}\n  depth: {depth}\n"))
    };
    set(1, 10, 3).build().ran(["trees", "seed", "group"]);
    set(2, 10, 3).build().ran(["seed"]);
    set(2, 10, 4).build().ran(["group"]);
    set(2, 20, 4).build().ran(["trees", "group"]);
    p.build_with("-p train.trees=30").ran(["trees", "group"]);
    p.file("trees").is("30\n");
}

#[test]
fn params_files_are_read_as_people_save_them() {
    for (name, text) in [
        ("p.yaml", "\u{feff}---\r\n# note\r\n\r\nv: x # why\r\n"),
        ("p.yml", "v: \"x\""),
        ("p.json", "\u{feff}{\r\n\t\"v\": \"x\"\r\n}\r\n"),
        ("p.toml", "\u{feff}# note\r\nv = \"x\"\r\n"),
    ] {
        gives(&echo(&format!(r#"params "{name}""#)).with(name, text), "", "x");
    }
    gives(&echo(r#"params "p.yaml""#).with("p.yaml", "v:\n  - 01\n  - b\n"), "", "01 b");
    echo(r#"params "p.json""#).with("p.json", "{\"v\": ").build().refused(["p.json"]);
}

#[test]
fn a_rule_depends_on_its_own_parameter_without_naming_it() {
    let p = rule(r#"param "seed" default=1; run "echo x > {output}""#);
    p.add(r#"target "b" { param "seed" default=5; run "echo {seed} > {output}"; }"#);
    p.build().ran(["out.txt", "b"]);
    p.file("b").is("5\n");
    p.build_with("-p seed=2").ran(["out.txt", "b"]);
    p.file("b").is("2\n");
    p.add(r#"target "c" { run "echo {seed} > {output}"; }"#).build().refused(["seed"]);
}

#[test]
fn only_jobs_that_use_the_session_time_rerun_for_another() {
    let p = recipe("echo {session_time} {last_session_date} {next_session_date} $TZ > {output}");
    p.add(r#"timezone "Asia/Tokyo""#).add(SQUARES).build().ok();
    p.build_with("--session 2024-06-14").ran(["out.txt"]);
    p.file("out.txt").is("2024-06-14T00:00:00+09:00 2024-06-13 2024-06-15 Asia/Tokyo\n");
}

#[test]
fn a_secret_given_as_a_parameter_is_hidden_however_it_is_quoted() {
    let secret = r#"hunter2'$x"\y"#;
    let p = recipe(r#"echo {v} '{v}' "{v}" {v:sql} > {output}"#);
    p.add(r#"param "v" default=""; param "n" default=1; secret "KEY""#).env("KEY", secret);
    p.add(r#"param "file" default="Datafile.kdl"; task "read" { input "{file}"; run "true"; }"#);
    let given = |words: &str, name: &str| {
        let outcome = p.call(words).arg("-p").arg(format!("{name}={secret}")).run();
        outcome.never_says("hunter2");
        outcome
    };
    for words in ["list", "list --json", "-n", "build", "why out.txt"] {
        given(words, "v").ok();
    }
    p.file("out.txt").has(secret);
    p.sh("! grep -r hunter2 .datamake");
    given("list", "n").refused(["***"]);
    given("status read", "file").refused(["***"]);
    given("read", "file").refused(["***"]);
}

#[test]
fn a_secret_that_is_split_into_items_is_not_stored() {
    for (kind, hole, secret) in [("string", "v:words", "hunter2 a$b"), ("list", "v", "hunter2,a$b")]
    {
        let p = recipe(&format!("echo {{{hole}}} > {{output}}"));
        p.add(&format!("param \"v\" type={kind}")).env("MY_TOKEN", secret);
        p.call("-p").arg(format!("v={secret}")).run().ok().never_says("hunter2");
        p.sh("! grep -r hunter2 .datamake").file("out.txt").is("hunter2 a$b\n");
    }
}

#[test]
fn a_script_that_reads_the_params_file_follows_what_the_file_says() {
    let p = crate::support::rule(r#"param "t"; run "head -1 p.yaml > {output}""#);
    p.add(r#"params "p.yaml""#).write("p.yaml", "t: 1\n").build_with("-p t=5").ok();
    for line in ["t: 5\n", "t: '5'\n", "t: [5]\n"] {
        p.write("p.yaml", line).makes(line);
    }
    p.write("p.yaml", "t: [5]\nother: 1\n").build().did_nothing();
}

#[test]
fn a_params_file_is_an_input_unless_the_rule_itself_lists_one_of_its_keys() {
    for (own, top) in [
        (r#"param "seed" default=1"#, ""),
        (r#"param "t" if="{off}""#, r#"param "off" default=#false"#),
        ("", r#"common { param "t"; }"#),
    ] {
        let p = crate::support::rule(&format!("{own}\nrun \"tail -1 p.yaml > {{output}}\""));
        p.add(top).add(r#"params "p.yaml""#).write("p.yaml", "t: 1\nu: 1").makes("u: 1");
        p.write("p.yaml", "t: 1\nu: 2").makes("u: 2");
    }
}
