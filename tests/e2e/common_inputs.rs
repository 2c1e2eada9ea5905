//! Many inputs that several jobs have in common, and that change during a build.

use rustix::process::Signal;

use crate::support::Project;

/// Enough that quick jobs share their checks.
const FILES: usize = 3000;

fn with_reference(datafile: &str, files: usize) -> Project {
    let p = Project::new(datafile);
    for file in 0..files {
        p.write(&format!("ref/{file}.txt"), "one\n");
    }
    p
}

/// Thirty jobs copy `ref/0.txt` without naming it, and the twentieth then runs a script once.
fn quick_jobs(input: &str, script: &str) -> Project {
    let datafile = format!(
        r#"wildcard "n" from=11 to=40
           target "out/{{n}}" {{
               input "{input}"
               run "cat ref/$((0)).txt > {{output}}"
               run "if [ {{n}} = 30 ] && mkdir ../once 2> /dev/null; then {script}; fi"
           }}"#
    );
    with_reference(&datafile, FILES)
}

#[test]
fn no_quick_job_is_published_with_a_common_input_that_changed() {
    for input in ["ref/*.txt", "ref/"] {
        let p = quick_jobs(input, "echo two | dd of=ref/$((0)).txt 2> /dev/null");
        p.build_with("-j1").ok().says(["out/30: its input ref", "so it runs again"]);
        p.file("out/30").is("two\n");
        for text in ["two\n", "one\n"] {
            p.write("ref/0.txt", text).build().ok();
            assert!(p.tree("out").values().all(|made| made == text.as_bytes()), "{text}");
        }
    }
}

#[test]
fn a_common_input_that_changes_and_changes_back_is_noticed() {
    let script = "sleep 0.012; echo one | dd of=ref/$((0)).txt 2> /dev/null";
    let p = quick_jobs("ref/*.txt", script);
    p.build_with("-j1").ok().says(["out/30: its input ref/0.txt was touched"]);
}

#[test]
fn no_task_is_repeated_for_a_change_that_came_after_it() {
    let p = quick_jobs("ref/*.txt", "echo two | dd of=ref/$((0)).txt 2> /dev/null");
    p.edit(r#"target "out/{n}""#, r#"task "load-{n}""#).edit("> {output}", "> /dev/null");
    assert_eq!(p.build_with("-j1 load-*").ok().started().len(), 31);
}

#[test]
fn an_interrupt_loses_no_job_that_waits_for_its_check() {
    let p = quick_jobs("ref/*.txt", "hold g");
    p.build_until("g", "-j1").stop(Signal::INT).exits(130);
    assert_eq!(p.tree("out").len(), 19);
    assert_eq!(p.build().ok().started().len(), 11);
}

#[test]
fn a_change_that_one_job_meets_counts_for_every_list_with_that_file() {
    let p = with_reference(
        r#"target "a" { input "ref/*.txt"; run "hold g; echo > {output}"; }
           target "b" { input "a"; input "ref/*"; run "sort -u {input} | xargs > {output}"; }"#,
        20,
    );
    let mut build = p.write("ref/more", "").build_until("g", "");
    p.write("ref/0.txt", "two\n").open("g");
    build.wait().ok();
    p.file("b").is("one two\n");
    p.write("ref/0.txt", "one\n").build().ok();
    p.file("b").is("one\n");
}
