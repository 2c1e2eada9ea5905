//! What a build reports of a job's memory and of why its shell stopped.

use crate::support::{Project, recipe};

fn peak(p: Project) -> u64 {
    p.built().run("runs 1 --json").json()["attempts"][0]["memory"].as_u64().unwrap()
}

#[test]
fn peak_memory_is_the_jobs_and_not_datamakes() {
    // A long Datafile makes datamake larger than any shell.
    let small = recipe("sleep 1; touch {output}");
    small.add(&format!("// {}\n", "x".repeat(12 << 20)));
    assert!((1..8 << 20).contains(&peak(small)));
    let large = recipe("python3 -c 'b\"x\" * (300 << 20)'; touch {output}");
    assert!((300 << 20..400 << 20).contains(&peak(large)));
}

#[test]
fn an_unset_variable_is_not_called_a_missing_command() {
    recipe("echo costs $5 > {output}").build().failed(["out.txt"]).never_says("not found");
    recipe("no-such-tool > {output}").build().failed(["out.txt"]).says(["(command not found)"]);
}
