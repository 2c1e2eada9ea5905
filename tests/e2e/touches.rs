//! Inputs that are written while their job runs, and end up with the content that they had.

use crate::support::{Project, copy_then, gated, rule};

/// Long enough for the file system's clock to move on.
const TICK: &str = "sleep 0.03";

#[test]
fn an_input_that_changes_and_changes_back_gives_no_stale_result() {
    for input in ["in/a.txt", "in/"] {
        let p =
            rule(&format!(r#"input "{input}"; run "hold g; cat in/a.txt > {{output}}; hold h""#));
        let mut build = p.write("in/a.txt", "one\n").build_until("g", "");
        p.write("in/a.txt", "two\n").open("g");
        crate::support::wait_until("the input has been read", || p.is_held("h"));
        p.sh(TICK).write("in/a.txt", "one\n").open("h");
        build.wait().ran(["out.txt", "out.txt"]).says(["changed and changed back"]);
        p.file("out.txt").is("one\n");
        p.build().did_nothing();
    }
}

#[test]
fn a_new_mode_or_link_costs_nothing() {
    let p = gated("");
    let mut build = p.build_until("g", "");
    p.sh(TICK).sh("chmod +x in.txt; ln in.txt ../link").open("g");
    build.wait().ran(["out.txt"]);
}

#[test]
fn a_recipe_that_touches_its_input_runs_twice_only_once() {
    let p = copy_then(&format!(r#"run "{TICK}; touch {{input}}""#));
    p.build().ran(["out.txt", "out.txt"]);
    p.build().did_nothing();
    p.write("in.txt", "two\n").makes("two\n");
}

#[test]
fn a_task_is_not_repeated_for_a_touch() {
    let p = Project::new(&format!(r#"task "t" {{ input "a"; run "{TICK}; touch {{input}}"; }}"#));
    p.write("a", "").build_with("t").ran(["t"]).says(["was touched", "--force"]);
    p.build_with("t").did_nothing();
}
