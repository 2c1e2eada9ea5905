//! How many jobs run at once, and which first.

use crate::support::{Project, rule};

/// The most of six jobs with these nodes that ran at once.
fn most_at_once(nodes: &str, options: &str) -> usize {
    let p = Project::new(r#"pool "db" 2; wildcard "n" from=1 to=6"#);
    p.add(&format!(r#"target "o/{{n}}" {{ {nodes}; run "touch {{output}}"; }}"#));
    let (mut now, mut most) = (0, 0);
    for line in p.build_with(options).ok().stdout.lines() {
        now += usize::from(line.contains("\"job_started\""));
        now -= usize::from(line.contains("\"job_built\""));
        most = most.max(now);
    }
    most
}

#[test]
fn cpus_memory_gpus_and_pools_limit_what_runs_at_once() {
    assert_eq!(most_at_once("cpus 1", "-j 3"), 3);
    assert_eq!(most_at_once("cpus 2", "-j 5"), 2);
    assert_eq!(most_at_once(r#"memory "400M""#, "-j 6 --memory 1G"), 2);
    assert_eq!(most_at_once("gpus 1", "-j 6 --gpus 2"), 2);
    assert_eq!(most_at_once(r#"pool "db""#, "-j 6"), 2);
    assert_eq!(most_at_once(r#"memory "8G""#, "-j 6 --memory 1G"), 1);
}

#[test]
fn two_hundred_recipes_run_at_once() {
    let p = Project::new(
        r#"
        wildcard "n" from=1 to=200
        target "o/{n}" {
            run ": > ../here/{n}"
            run "until set -- ../here/*; [ $# = 200 ]; do [ -d ../here ]; sleep 0.5; done"
            run ": > {output}"
        }
        "#,
    );
    assert_eq!(p.sh("mkdir ../here").build_with("-j 200").ok().events("job_built").len(), 200);
}

#[test]
fn a_job_that_asks_for_more_than_there_is_gets_all_of_it() {
    let p = rule(r#"cpus "{threads}"; run "echo {cpus} $DATAMAKE_CPUS > {output}""#);
    p.add(r#"param "threads" default=64"#).build_with("-j 3").ran(["out.txt"]);
    p.file("out.txt").is("3 3\n");
    p.build_with("-j 3 -p threads=2").did_nothing();
}

#[test]
fn a_setting_from_a_parameter_is_read_as_one_that_is_written_out() {
    for (node, value, cause) in [
        (r#"memory "{x}""#, "8", "has no unit"),
        (r#"memory "1M" grow="{x}""#, "0.5", "not a factor of 1 or more"),
        (r#"cpus "{x}""#, "0", "not a whole number of 1 or more"),
        (r#"timeout "{x}""#, "0", "longer than zero"),
        (r#"priority "{x}""#, "high", "not a whole number"),
    ] {
        let p = rule(&format!(r#"{node}; run "touch {{output}}""#));
        let outcome = p.add(r#"param "x""#).build_with(&format!("-p x={value}"));
        assert_ne!(outcome.code, Some(0), "{outcome}");
        outcome.says([cause]).tried([]);
    }
}

#[test]
fn each_job_sees_its_own_gpu() {
    let p = Project::new(
        r#"
        wildcard "n" 1 2
        target "o/{n}" { gpus 1; run "echo $CUDA_VISIBLE_DEVICES > {output}; hold g{n}"; }
        "#,
    );
    let mut build = p.open("g2").build_until("g1", "-j 2 --gpus 2");
    build.wait_for_text("job_built");
    p.open("g1");
    build.wait().ok();
    let mut seen = ["o/1", "o/2"].map(|path| p.file(path).number());
    seen.sort_unstable();
    assert_eq!(seen, [0, 1]);
    p.build_with("--gpus 1").did_nothing();
}

#[test]
fn priority_orders_jobs_and_passes_to_what_they_wait_for() {
    let p = Project::new(
        r#"
        target "low" { run "touch {output}"; }
        target "middle" { priority 5; run "touch {output}"; }
        target "base" { run "touch {output}"; }
        target "high" { priority 9; input "base"; run "touch {output}"; }
        "#,
    );
    assert_eq!(p.build_with("-j 1").ok().started(), ["base", "high", "middle", "low"]);
}

#[test]
fn small_jobs_do_not_starve_a_large_one() {
    let p = Project::new(
        r#"
        wildcard "n" from=1 to=40
        target "small/{n}" { run "sleep 0.03; touch {output}"; }
        target "first" { run "touch {output}"; }
        target "large" { input "first"; cpus 2; priority 1; run "touch {output}"; }
        "#,
    );
    let order = p.build_with("-j 2").ok().started();
    assert_ne!(order.last().unwrap(), "large");
}

#[test]
fn memory_grows_with_each_attempt() {
    let p = rule(
        r#"
        priority 1
        memory "400M" grow=2
        retry 1 delay="1ms"
        run "test {attempt} = 2; touch {output}"
        "#,
    );
    p.add(r#"target "other" { memory "400M"; run "hold g; echo x > {output}"; }"#);
    let mut build = p.build_until("g", "-j 2 --memory 1G");
    build.wait_for_text("job_retrying");
    // The second attempt needs 800M, which is not free until the other job ends.
    assert_eq!(p.state("other"), "running");
    p.open("g");
    let events = build.wait().ok().stdout.clone();
    assert!(events.find("job_built") < events.rfind("job_started"), "{events}");
}
