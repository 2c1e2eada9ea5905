//! A build that starts from a seal must do what one that surveys everything does.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use proptest::prelude::{any, prop};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::Project;

const DATAFILE: &str = r#"
include "rules/*.kdl"
params "params.yaml"
wildcard "id" sheet="sheet.csv"
target "pad/{n}" { wildcard "n" from=1 to=120; run "touch {output}"; }
target "clean/{s}.txt" { input "raw/{s}.txt"; run "cp {input} {output}"; }
target "all.txt" { input "clean/*.txt"; input "maybe.txt" optional=#true; run "cat {input} > {output}"; }
target "row/{id}.txt" { run "echo {id.cell} {size} > {output}"; }
target "tree.txt" { input "tree/" "link"; run "ls -R {input} > {output}"; }
target "checked.txt" { input "one" "script.sh"; run "grep -v bad one > {output}"; }
target "box/{s}" { input "raw/{s}.txt"; run "cut -c1 {input} > {output}"; }
target "boxed.txt" { input "box/"; run "grep -r . {input} | sort > {output}"; }
target "alias" { input "all.txt"; run "ln -s $PWD/all.txt {output}"; }
target "aliased.txt" { input "alias" "checked.txt"; run "cat {input} > {output}"; }
target "named.txt" { run "cat checked.txt loose/*.txt > {output}"; }
task "load" { input "clean/a.txt"; run "cat {input} >> loads"; }
target "loaded.txt" { needs "load"; run "wc -l < loads > {output}"; ignore "loads"; }
target "script.txt" { run "bash tool.sh later.cfg $REGION > {output}"; }
"#;

const PROBED: &str = r#"
target "probed.txt" { probe "cat version"; input "two"; run "cat {input} > {output}"; }
task "always" { run "echo x >> ticks"; }
target "ticked.txt" { needs "always"; input "raw/b.txt"; run "wc -l < ticks > {output}"; ignore "ticks"; }
"#;

/// Each takes a small number as `$1`, so that earlier states come back.
const EDITS: [&str; 12] = [
    "echo $1 > raw/a.txt",
    "echo b$1 > raw/b.txt",
    "cp -p raw/b.txt .old; echo b$1 > raw/b.txt; touch -r .old raw/b.txt",
    "echo b$1 > raw/.new; mv raw/.new raw/b.txt",
    "touch raw/a.txt clean/b.txt",
    "echo edited $1 > clean/b.txt",
    "rm -f pad/7",
    "echo edited $1 > pad/8",
    "echo $1 > two",
    "echo $1 > version",
    "case $1 in 0) echo bad;; *) echo $1;; esac > one",
    ":",
];

/// These change more than the content of sources and outputs.
const UPHEAVALS: [&str; 24] = [
    "echo $1 > raw/c.txt",
    "rm -f raw/c.txt",
    "echo extra > clean/source.txt",
    "echo $1 > maybe.txt",
    "rm -f maybe.txt",
    "rm -f clean/a.txt",
    "echo edited > all.txt",
    "echo z > tree/deep/er/new$1",
    "echo $1 > tree/deep/er/file",
    "chmod +x tree/deep/er/file",
    "ln -sf two link",
    "rm -rf two; mkdir two; echo $1 > two/file",
    "rm -rf two; echo $1 > two",
    "echo \": $1\" > lib.sh",
    "echo \". part$1.sh\" > script.sh",
    "echo \": $1\" | tee part0.sh part1.sh > part2.sh",
    "echo $1 > later.cfg",
    "echo $1 > loose/$1.txt",
    "echo \"size: $1\" > params.yaml",
    "echo b$1,2 >> sheet.csv",
    r#"echo 'target "new" { run "touch {output}"; }' > rules/new.kdl"#,
    "sed -i.old 's/cat {input}/tac {input}/' Datafile.kdl",
    "datamake clean row/a.txt",
    "echo $1 > raw/a.txt; datamake clean/a.txt",
];

/// Two copies of a project, of which only the first may keep its seal.
struct Twins([Project; 2]);

impl Twins {
    fn new(datafile: &str) -> Self {
        let twins = Self([Project::new(datafile), Project::new(datafile)]);
        for p in &twins.0 {
            p.sh(
                "mkdir -p raw rules loose tree/deep/er; touch rules/none.kdl loose/a.txt script.sh",
            );
            p.sh("echo a > raw/a.txt; echo b > raw/b.txt; echo x > tree/deep/er/file; echo 1 > version");
            p.sh("echo 1 > one; echo 2 > two; ln -s one link; echo '. lib.sh' > tool.sh; echo : > lib.sh");
            p.write("params.yaml", "size: 1\n")
                .write("sheet.csv", "id,cell\na,1\n")
                .env("REGION", "eu");
        }
        twins.build("", "the first build");
        twins
    }

    fn change(&self, script: &str, number: u8) {
        for p in &self.0 {
            p.sh(&format!("set -- {number}; {{ {script}; }} || :"));
        }
    }

    /// Gives the jobs that ran, once both have done the same.
    fn build(&self, words: &str, after: &str) -> Vec<String> {
        // A seal vouches only for what is older than a tick of the clock.
        sleep(Duration::from_millis(25));
        let _ = fs::remove_file(self.0[1].path(".datamake/seal"));
        let [sealed, plain] = self.0.each_ref().map(|p| {
            let status = serde_json::from_str::<Value>(&p.run("status --json").stdout).ok();
            let jobs = status.iter().flat_map(|status| status["jobs"].as_array().unwrap());
            let foreseen: Vec<_> =
                jobs.map(|job| json!([job["job"], job["state"], job["reasons"]])).collect();
            let built = p.build_with(words);
            let mut ran = built.started();
            ran.sort();
            let tally = |rule: &Value| {
                json!(
                    ["rule", "built", "fresh", "restored", "failed", "blocked"]
                        .map(|key| &rule[key])
                )
            };
            let ended = built.events("finished").pop().map(|summary| {
                let rules: Vec<_> =
                    summary["rules"].as_array().unwrap().iter().map(tally).collect();
                json!([summary["ending"], summary["leftovers"], rules])
            });
            let mut files = p.files();
            files.remove("alias");
            (ran, ended, files, foreseen)
        });
        assert_eq!(sealed.3, plain.3, "the status after `{after}`");
        assert_eq!((&sealed.0, &sealed.1), (&plain.0, &plain.1), "after `{after}`");
        assert!(sealed.2 == plain.2, "the files differ after `{after}`");
        sealed.0
    }

    /// When a part of the seal was written.
    fn written(&self, part: &str) -> Option<SystemTime> {
        fs::metadata(self.0[0].path(&format!(".datamake/{part}"))).ok()?.modified().ok()
    }

    /// Builds until a seal is there and has been used, which leaves it as it is.
    fn seal(&self) {
        for _ in 0..50 {
            let before = self.written("seal");
            self.build("", "sealing");
            if before.is_some() && before == self.written("seal") {
                return;
            }
        }
        panic!("no seal held");
    }
}

/// Enough files for a seal, and these rules.
fn padded(rules: &str) -> String {
    format!(
        r#"target "pad/{{n}}" {{ wildcard "n" from=1 to=120; run "touch {{output}}"; }}; {rules}"#
    )
}

#[test]
fn a_seal_hides_no_kind_of_change() {
    let twins = Twins::new(DATAFILE);
    for change in EDITS.iter().chain(&UPHEAVALS) {
        twins.change(change, 1);
        twins.build("", change);
        twins.change("rm -rf two; echo 2 > two", 0);
        twins.seal();
    }
    for p in &twins.0 {
        p.env("REGION", "us");
    }
    assert_eq!(twins.build("", "a variable"), ["script.txt"]);
    twins.seal();
    assert_eq!(twins.build("-p size=9", "a parameter"), ["row/a.txt", "row/b1.txt"]);
    twins.seal();
    assert_eq!(twins.build("--force tree.txt", "forcing"), ["tree.txt"]);
}

#[test]
fn edits_are_built_from_the_sealed_graph_and_leave_a_seal() {
    let twins = Twins::new(&format!("{}{PROBED}", DATAFILE.split("target \"tree").next().unwrap()));
    twins.build("", "nothing");
    let graph = twins.written("seal.graph").expect("a graph is sealed");
    for number in 0..3 {
        twins.change(EDITS[0], number);
        let ran = twins.build("", EDITS[0]);
        assert_eq!(ran, ["all.txt", "always", "clean/a.txt", "ticked.txt"]);
        twins.change("echo 1$1 > version", number);
        assert_eq!(twins.build("", "a probe's value"), ["always", "probed.txt", "ticked.txt"]);
        assert_eq!(twins.written("seal.graph"), Some(graph));
    }
}

#[test]
fn a_damaged_seal_is_passed_over() {
    let twins = Twins::new(DATAFILE);
    for (number, part) in (0..).zip(["seal", "seal.paths", "seal.graph", "seal.verdicts"]) {
        twins.seal();
        let file = twins.0[0].path(&format!(".datamake/{part}"));
        let mut bytes = fs::read(&file).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(file, bytes).unwrap();
        twins.change(EDITS[1], number);
        assert!(twins.build("", part).contains(&"clean/b.txt".into()));
    }
}

#[test]
fn any_series_of_changes_is_built_as_without_a_seal() {
    let setting = |name: &str| std::env::var(name).ok()?.parse::<u32>().ok();
    let config = Config {
        cases: setting("DATAMAKE_TEST_CASES").unwrap_or(3),
        rng_seed: RngSeed::Fixed(setting("DATAMAKE_TEST_SEED").unwrap_or(1).into()),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    };
    let change = prop::sample::select([&EDITS[..], &EDITS, &EDITS, &UPHEAVALS].concat());
    let step = prop::collection::vec((change, 0..3u8), 1..3);
    let cases = (any::<bool>(), prop::collection::vec(step, 10..20));
    let tried = TestRunner::new(config).run(&cases, |(is_probed, steps)| {
        let twins = Twins::new(&[DATAFILE, if is_probed { PROBED } else { "" }].concat());
        for step in steps {
            for (change, number) in &step {
                twins.change(change, *number);
            }
            twins.build("", &format!("{step:?}"));
        }
        Ok(())
    });
    tried.unwrap();
}

#[test]
fn a_secret_that_a_recipe_is_given_is_not_sealed() {
    let p = Project::new(
        r#"param "key"
        target "pad/{n}" { wildcard "n" from=1 to=120; run "test {key}; touch {output}"; }"#,
    );
    p.env("DB_PASSWORD", "hunter2");
    for _ in 0..3 {
        sleep(Duration::from_millis(25));
        p.build_with("-p key=hunter2").ok();
    }
    p.sh("! grep -r hunter2 .datamake");
}

#[test]
fn a_build_that_adds_outputs_leaves_a_seal() {
    let twins = Twins::new(DATAFILE.split("target \"tree").next().unwrap());
    twins.change(UPHEAVALS[0], 1);
    assert_eq!(twins.build("", "a new sample"), ["all.txt", "clean/c.txt"]);
    let graph = twins.written("seal.graph").expect("a graph is sealed");
    twins.change(UPHEAVALS[0], 2);
    assert_eq!(twins.build("", "an edit of it"), ["all.txt", "clean/c.txt"]);
    assert_eq!(twins.written("seal.graph"), Some(graph));
}

#[test]
fn an_output_that_is_only_asked_for_by_name_joins_a_glob_once_it_is_there() {
    let twins = Twins::new(&padded(
        r#"target "by/{part}.txt" { input "loose/{part}*.txt"; run "cat {input} > {output}"; }
        target "named" { input "by/{word}.txt"; wildcard "word" lines="one"; run "touch {output}"; }
        target "gathered" { input "by/*.txt"; run "ls {input} > {output}"; }"#,
    ));
    twins.change("touch loose/abc.txt; echo a > one", 0);
    twins.seal();
    twins.change("echo ab > one", 0);
    assert_eq!(twins.build("", "a new name"), ["by/ab.txt", "named"]);
    assert_eq!(twins.build("", "nothing"), ["gathered"]);
}

#[test]
fn a_source_that_turns_out_to_be_a_side_file_leaves_a_glob() {
    let twins = Twins::new(&padded(
        r#"target "bam/a" { run "touch {output} {output}.bai"; }
        target "listed" { input "bam/*"; run "ls {input} > {output}"; }"#,
    ));
    twins.change("datamake lock; rm -r .datamake listed", 0);
    assert_eq!(twins.build("", "losing the state"), ["listed"]);
    twins.0[0].file("listed").is("bam/a\n");
    assert!(twins.build("", "nothing").is_empty());
}

#[test]
fn what_another_command_takes_from_the_lock_file_ends_a_seal() {
    let twins = Twins::new(&padded(
        r#"target "loose/{name}.got" { input "seed"; run "cp {input} {output}"; }
        target "all" { run "cat loose/* > {output}"; }"#,
    ));
    twins.change("touch seed; datamake loose/a.got; datamake lock loose/a.got; rm -r .datamake", 0);
    twins.seal();
    twins.change("datamake loose/a.got; echo new > seed", 0);
    assert_eq!(twins.build("", "a file that is no source any more"), ["all", "loose/a.got"]);
}

#[test]
fn a_params_file_that_is_linked_elsewhere_during_a_build_is_read_again() {
    let twins = Twins::new(&padded(
        r#"params "params.yaml"
        target "sized" { run "echo {size} > {output}"; }
        target "switch" { input "two"; run "sh -c \"$(cat two)\" || true; touch {output}"; }"#,
    ));
    twins.change("mv params.yaml a.yaml; echo 'size: 2' > b.yaml; ln -s a.yaml params.yaml", 0);
    twins.seal();
    twins.change("echo ln -sf b.yaml params.yaml > two", 0);
    assert_eq!(twins.build("", "an edit"), ["switch"]);
    assert_eq!(twins.build("", "the switch"), ["sized"]);
}

#[test]
fn a_session_time_follows_the_zone_of_the_machine() {
    let twins =
        Twins::new(&padded(r#"target "eve" { run "echo {last_session_time} > {output}"; }"#));
    // At that midnight both are two hours ahead, and a day earlier only one is.
    for zone in ["Africa/Johannesburg", "Europe/Berlin"] {
        for p in &twins.0 {
            p.env("TZ", zone);
        }
        assert_eq!(twins.build("--session 2024-04-01", zone), ["eve"]);
        twins.build("--session 2024-04-01", "sealing");
    }
}

#[test]
fn a_goal_without_jobs_is_pointed_out_every_time() {
    let target = |number| format!("target \"t{number}\" {{ run \"touch {{output}}\"; }}\n");
    let p = Project::new(&(0..120).map(target).collect::<String>()).with("source", "");
    for _ in 0..3 {
        sleep(Duration::from_millis(25));
        p.run("source").ok().says(["no target makes it"]);
    }
}
