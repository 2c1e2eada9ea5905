//! Globs that only the recipe's shell or tools expand.

use crate::support::recipe;

#[test]
fn a_glob_counts_whatever_else_the_recipe_does_with_its_folder() {
    for script in [
        "echo 'merging data files'; cat data/*.csv",
        "mkdir -p data; cat data/*.csv",
        "cat data/*.csv 2> data/log",
        "cd data; x=1; date > /dev/null; cat *.csv",
        "find data -mindepth 1 -maxdepth 2 -iname '*.CSV' | sort | xargs cat",
        r#"bash -c "find data -name '[ab]*.csv' | sort | xargs cat""#,
        "for d in data; do cd $d; cd ..; done; cat data/*.csv",
        "if false; then cd sub; else cat data/*.csv; fi",
        "cd data & wait; cat data/*.csv",
        "test -d sub && cd sub; cat data/*.csv",
        "cd sub 2> /dev/null || true; cat data/*.csv",
        "cat data/**/*.csv",
    ] {
        let p = recipe(&format!("({script}) | tail -1 > {{output}}")).with("data/a.csv", "a\n");
        p.makes("a\n").write("notes.csv", "").build().did_nothing();
        p.write("data/b.csv", "b\n").makes("b\n").write("data/b.csv", "c\n").makes("c\n");
    }
}

#[test]
fn scratch_files_behind_a_glob_are_no_inputs() {
    for script in [
        "mkdir -p tmp/in; cp in tmp/in/$$.csv; find tmp -name '*.csv' | xargs ls -t | head -1 | xargs cat",
        "mkdir -p tmp/; split in tmp/x; cat tmp/*",
        "mkdir -p tmp; cd tmp; split --additional-suffix=.txt ../in; cat *.txt",
        "mkdir -p tmp; cp in tmp/$(date +%s)$RANDOM; ls -t tmp/* | head -1 | xargs cat",
    ] {
        let p = recipe(&format!("({script}) > {{output}}"));
        for text in ["one", "two"] {
            p.sh("sleep 0.02").write("in", text).makes(text).build().did_nothing();
        }
    }
}

#[test]
fn scratch_files_in_a_folder_that_only_a_script_makes_cost_one_more_run() {
    let p =
        recipe("sh cut.sh; cat tmp/* > {output}").with("cut.sh", "mkdir -p tmp; split in tmp/x");
    p.write("in", "one").build().ok().says(["tmp/xaa appeared"]);
    p.sh("sleep 0.02").makes("one").write("in", "two").makes("two").build().did_nothing();
}

#[test]
fn a_glob_for_files_to_leave_out_or_delete_sets_no_order() {
    for script in [
        "find . -name '*.csv' -delete",
        "find . -name '*.csv' -exec rm {} +",
        "find . -name '*.csv' | xargs rm -f",
        "find . -maxdepth 1 -not -name '*.csv'",
        "tar --exclude='*.csv' -cf /dev/null in",
    ] {
        let p = recipe(&format!("{script}; touch {{output}}")).with("in", "");
        p.add(r#"target "a.csv" { run "false"; }"#).build_with("out.txt").ran(["out.txt"]);
    }
}

#[test]
fn scratch_files_and_scripts_are_known_again_after_one_run_of_an_edited_recipe() {
    let p = recipe("mkdir -p tmp; sh make.sh; cat tmp/* > /dev/null; echo one > {output}");
    p.write("make.sh", "cd $(echo tmp); echo $$ > $(echo job).sh; echo same > $(echo part)");
    p.makes("one\n").sh("sleep 0.02").edit("echo one", "echo two").makes("two\n");
    p.build().did_nothing();
    p.remove("tmp").build().did_nothing();
}

#[test]
fn a_class_in_a_bare_name_is_a_glob() {
    let p = recipe("cat r[12].fq > {output}").with("r1.fq", "one");
    p.makes("one").write("r1.fq", "two").makes("two");
}

#[test]
fn two_stars_match_any_depth() {
    for script in ["cat raw/**/*.csv > {output}", "true; cat raw/**/*.csv > {output}"] {
        recipe(script).with("raw/a.csv", "a").with("raw/x/y/b.csv", "b").makes("ab");
    }
}
