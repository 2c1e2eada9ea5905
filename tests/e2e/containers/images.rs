//! How an image's digest is found and when it is pulled, with a script in place of the engine.

use super::in_image;
use crate::support::Project;

/// It has the image whose id is in `../here`, pulls `../registry`, and runs commands on the host.
const DOCKER: &str = r#"#!/bin/sh
echo "$1" >> ../calls
case $1 in
    image) cat ../here ;;
    pull) if [ -e ../slow ]; then hold g; fi; cp ../registry ../here ;;
    run) while [ "$1" != -c ]; do shift; done; exec bash "$@" ;;
esac
"#;

fn with_docker(image: &str) -> Project {
    let p = in_image(image, "echo a > {output}").with("../bin/docker", DOCKER);
    p.sh("chmod +x ../bin/docker").env("DATAMAKE_CONTAINER", "../bin/docker");
    p
}

#[test]
fn an_image_is_pulled_only_for_a_job_that_runs() {
    let p = with_docker("tool:1");
    p.edit("run ", "probe \"echo 1\"\nrun ");
    assert_eq!(p.state("out.txt"), "stale");
    p.file("../calls").is("image\n");
    p.build().failed(["out.txt"]).says(["cannot pull the image tool:1", "registry"]);
    p.write("../registry", "sha256:aa").makes("a\n");
    p.write("../here", "sha256:bb").build().ran(["out.txt"]).says(["sha256:bb"]);
}

#[test]
fn a_no_op_asks_once_and_results_stay_fresh_without_the_engine() {
    let p = with_docker("tool:1").with("../here", "sha256:aa");
    p.add(r#"target "other" { container "tool:1"; run "touch {output}"; }"#).build().ok();
    p.remove("../calls").build().did_nothing();
    p.file("../calls").is("image\n");
    p.remove("../bin/docker").build().did_nothing();
    p.remove("other").build().failed(["other"]).says(["not installed"]);
}

#[test]
fn a_tag_that_has_moved_when_it_is_pulled_makes_all_its_jobs_stale() {
    let p = with_docker("tool:1").with("../here", "sha256:aa").built();
    p.remove("../here").write("../registry", "sha256:bb");
    p.add(r#"target "other" { container "tool:1"; run "touch {output}"; }"#);
    p.build().ran(["out.txt", "other"]);
}

#[test]
fn a_pinned_image_is_judged_with_no_engine() {
    let p = with_docker("tool@sha256:0123").with("../here", "sha256:aa").built();
    p.remove("../calls").write("../here", "sha256:bb").build().did_nothing();
    p.file("../calls").is_absent();
}

#[test]
fn slips_are_named() {
    let p = with_docker("tool.sif");
    p.build().failed(["out.txt"]).says(["the image tool.sif does not exist"]);
    p.write("tool.sif", "")
        .build()
        .failed(["out.txt"])
        .says(["set DATAMAKE_CONTAINER to apptainer"]);
    p.env("DATAMAKE_CONTAINER", "dokcer").build().failed(["out.txt"]).says(["no engine"]);
}

#[test]
fn other_jobs_start_during_a_pull_and_one_pull_serves_all() {
    let p = with_docker("tool:1").with("../registry", "sha256:aa").with("../slow", "");
    p.add(r#"target "same" { container "tool:1"; run "touch {output}"; }"#);
    p.add(r#"target "plain" { priority -1; run "touch {output}"; }"#);
    let mut build = p.build_until("g", "-j1");
    build.wait_for_text("job_built");
    p.open("g");
    assert_eq!(build.wait().ran(["plain", "out.txt", "same"]).started()[0], "plain");
    assert_eq!(p.file("../calls").text().matches("pull").count(), 1);
}
