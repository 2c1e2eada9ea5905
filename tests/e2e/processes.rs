//! Signals, kills, stray children and builds that meet.

use rustix::process::Signal;

use crate::support::{
    Project, Running, copy_then, gated, is_alive, process_state, recipe, wait_until,
};

#[test]
fn a_signal_stops_the_whole_job_and_keeps_the_last_good_output() {
    for (signal, code) in [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::HUP, None)]
    {
        let p = gated("");
        let build = p.build_until("g", "").stop(signal);
        assert_eq!(build.summary()["ending"], "interrupted");
        assert!(build.code != Some(0) && (code.is_none() || build.code == code), "{build}");
        wait_until("the recipe is gone", || !is_alive(p.holder("g")));
        p.file("out.txt").is("one\n");
        assert!(p.keeps(".datamake/failed", "two\n"));
        p.open("g").makes("two\n");
    }
}

#[test]
fn exiting_0_on_the_signal_is_no_success() {
    let p = recipe("trap 'exit 0' TERM; echo half > {output}; hold g & wait");
    p.build_until("g", "").stop(Signal::INT).exits(130);
    p.file("out.txt").is_absent();
    assert_ne!(p.state("out.txt"), "fresh");
}

/// A build whose recipe notes TERM and goes on.
fn stubborn() -> (Project, Running) {
    let p = recipe(
        "(trap '' TERM; exec hold g) &
         trap 'touch ../warned' TERM; touch ../armed
         until wait; do :; done",
    );
    let build = p.build_until("g", "");
    wait_until("the trap is set", || p.path("../armed").exists());
    build.signal(Signal::INT);
    wait_until("the recipe got TERM", || p.path("../warned").exists());
    (p, build)
}

#[test]
fn a_job_that_ignores_term_is_killed_after_a_while() {
    let (p, mut build) = stubborn();
    build.wait().exits(130);
    wait_until("the recipe is gone", || !is_alive(p.holder("g")));
}

#[test]
fn a_second_interrupt_kills() {
    let (p, mut build) = stubborn();
    build.stop(Signal::INT).exits(130);
    wait_until("the recipe is gone", || !is_alive(p.holder("g")));
}

#[test]
fn jobs_stop_and_go_on_with_the_build() {
    let p = recipe("echo $$ > ../shell; hold g; touch {output}");
    let mut build = p.build_until("g", "");
    build.signal(Signal::TSTP);
    for pid in [build.pid(), p.file("../shell").number()] {
        wait_until("it has stopped", || process_state(pid) == Some('T'));
    }
    p.open("g");
    build.signal(Signal::CONT);
    build.wait().ran(["out.txt"]);
}

#[test]
fn after_a_kill_the_old_recipe_is_stopped_first_and_only_unfinished_jobs_run() {
    let p = gated("");
    p.add(r#"target "early" { priority 9; run "touch {output}"; }"#);
    p.build_until("g", "-j 1").stop(Signal::KILL);
    p.file("out.txt").is("one\n");
    let orphan = p.holder("g");
    let mut build = p.build_call("").start();
    wait_until("the job runs again", || p.holder("g") != orphan || build.has_ended());
    assert!(!is_alive(orphan), "two recipes write the same output");
    p.open("g");
    build.wait().ran(["out.txt"]);
    p.file("out.txt").is("two\n");
    assert!(p.files().keys().all(|name| !name.contains(".datamake-")));
}

#[test]
fn after_a_kill_an_in_place_output_is_not_trusted_and_what_is_found_there_is_kept() {
    let p = gated("");
    p.edit(r#""out.txt" {"#, r#""out.txt" in-place=#true {"#);
    p.build_until("g", "").stop(Signal::KILL);
    p.write("out.txt", "mended by hand").write("in.txt", "one\n").open("g").build().ok();
    p.file("out.txt").is("one\n");
    assert!(p.keeps(".datamake", "mended by hand"));
}

#[test]
fn a_background_child_that_holds_the_pipe_does_not_hang_the_build() {
    recipe("hold g &\necho x > {output}").makes("x\n");
}

#[test]
fn bytes_that_are_not_text_do_not_reach_the_terminal() {
    let p = recipe(
        r"printf 'before\377\376\033]0;title\007\033[2Jafter\n' | tr abefort ABEFORT; false",
    );
    for options in ["", "-v"] {
        p.run(options).exits(1).says(["BEFORE", "AFTER"]).never_says("\x1b").never_says("\x07");
    }
    p.build_with("-v").failed(["out.txt"]);
    p.sh("datamake 2> ../said || true").file("../said").has("BEFORE");
}

#[test]
fn a_second_build_says_for_whom_it_waits_and_each_job_runs_once() {
    let p = gated("");
    let mut first = p.build_until("g", "");
    let refused = p.build_with("--no-wait");
    assert_ne!(refused.tried([]).code, Some(0), "{refused}");
    let mut second = p.build_call("").start();
    second.wait_for_text("\"waiting\"");
    p.open("g");
    first.wait().ran(["out.txt"]);
    assert_eq!(second.wait().did_nothing().events("waiting")[0]["pid"], first.pid());
}

#[test]
fn a_build_whose_inputs_another_replaces_while_it_plans_waits_and_plans_again() {
    let p = Project::new(
        r#"param "name" default="a"
        target "parts/" { run "echo {name} > {output}/{name}"; }
        target "out/{x}" { input "parts/{x}"; probe "hold plan"; run "cp {input} {output}"; }
        task "slow" { input "parts/"; run "hold work"; }"#,
    );
    p.build_with("parts").ran(["parts"]);
    let mut planning = p.build_until("plan", "out");
    let mut other = p.build_until("work", "-p name=b slow");
    p.open("plan");
    planning.wait_for_text("\"waiting\"");
    p.open("work");
    other.wait().ok();
    planning.wait().ran(["out/a"]);
    p.file("out/a").is("a\n");
}

#[test]
fn builds_that_start_together_on_a_new_project_run_each_job_once() {
    let p = copy_then("");
    let mut builds = [(); 4].map(|()| p.build_call("").start());
    let started = builds.iter_mut().flat_map(|build| build.wait().ok().started());
    assert_eq!(Vec::from_iter(started), ["out.txt"]);
}

#[test]
fn a_build_started_by_a_recipe_of_the_same_project_is_refused() {
    let p = recipe("datamake other || echo $? > {output}");
    p.add(r#"task "other" { run "true"; }"#).makes("2\n");
}

#[test]
fn a_recipe_may_build_another_project() {
    let other = copy_then("");
    let p = recipe(&format!("datamake -C '{}'; touch {{output}}", other.root().display()));
    p.makes("");
    other.file("out.txt").is("one\n");
}

#[test]
fn cancel_stops_a_build_from_outside() {
    let p = gated("");
    let mut build = p.build_until("g", "");
    p.run("cancel").ok();
    assert_eq!(build.wait().summary()["ending"], "interrupted");
    p.file("out.txt").is("one\n");
}

#[test]
fn probes_and_hooks_keep_their_files_in_a_private_folder_that_goes() {
    let look = "ls -ld $(dirname $DATAMAKE_HEARTBEAT) | cut -c1-10 >> ../modes";
    let p = Project::new(&format!(
        r#"on "success" {{ run "{look}"; }}
        target "a" {{
            input "in"; probe "cat {{input:list}}; {look}"; run "touch {{output}}"
            on "success" {{ run "cat {{input:list}} && {look}"; }}
        }}"#
    ));
    p.write("in", "")
        .sh("mkdir ../temporary")
        .env("TMPDIR", p.path("../temporary").to_str().unwrap());
    p.build().ran(["a"]);
    p.file("../modes").is(&"drwx------\n".repeat(3));
    p.edit("cat {input:list};", "touch ../probing; sleep 60;");
    let mut status = p.call("status").start();
    wait_until("the probe", || p.path("../probing").exists());
    status.stop(Signal::TERM);
    assert_eq!(p.path("../temporary").read_dir().unwrap().count(), 0);
}

#[test]
fn a_probe_that_needs_no_file_needs_no_temp_folder() {
    let p = Project::new(r#"target "a" { probe "echo 1"; run "touch {output}"; }"#);
    p.env("TMPDIR", "/no/such/folder").build().ran(["a"]);
}

#[test]
fn a_run_is_by_the_account_when_no_variable_names_the_user() {
    let p = Project::new(r#"target "a" { run "touch {output}"; }"#);
    p.env("USER", "").env("LOGNAME", "").build().ok();
    p.sh("(id -un || echo user $(id -u)) | tail -1 > ../account");
    assert_eq!(p.run("runs --json").json()[0]["who"], p.file("../account").text().trim());
}
