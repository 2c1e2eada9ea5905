//! A secret that reaches a recipe as a parameter, and is cut up on its way.

use crate::support::{Project, recipe, rule};

/// Builds with the secret as the parameter `key`, and looks for `hush` wherever it could show.
fn never_shows(p: &Project, secret: &str, status: i32) {
    p.env("API_TOKEN", secret);
    let key = format!("-p 'key={secret}'");
    p.run(&format!("-n {key}")).never_says("hush");
    p.build_with(&format!("-v {key} --report ../r.html")).exits(status).never_says("hush");
    p.run(&format!("why out.txt {key}")).never_says("hush");
    for (name, bytes) in p.tree("..") {
        let shows = String::from_utf8_lossy(&bytes).contains("hush");
        assert!(!shows || name.ends_with("/out.txt"), "{name} holds the secret");
    }
}

#[test]
fn the_pieces_of_a_secret_are_hidden() {
    let p = recipe("printf '%s\\n' {key:dir} {key:name} {key:stem} {inner} | tee {output}");
    p.add(
        r#"param "key"; param "outer" default="{key:dir}"; param "inner" default="{outer:name}""#,
    );
    never_shows(&p, "hush-a/hush-b/hush-c.hush-d", 0);
    p.file("out.txt").is("hush-a/hush-b\nhush-c.hush-d\nhush-c\nhush-b\n");
    for (param, hole, secret) in
        [("type=list", "key", "hush-a,hush-b"), ("", "key:words", "hush-a hush-b")]
    {
        let p = recipe(&format!("printf '<%s>' {{{hole}}} | tee {{output}}"));
        never_shows(p.add(&format!("param \"key\" {param}")), secret, 0);
        p.file("out.txt").is("<hush-a><hush-b>");
    }
}

#[test]
fn the_pieces_of_a_secret_that_no_parameter_holds_are_plain_words() {
    let p = recipe("echo sales | tee {output}");
    p.env("DB_SECRET", "postgres://db/sales").makes("sales\n");
    p.run("log out.txt").ok().prints(["sales"]);
}

#[test]
fn a_secret_is_never_shortened_before_it_is_hidden() {
    let long = "hush-".repeat(60);
    never_shows(recipe("echo $(( {key} + 1 )) > {output}").add("param \"key\""), &long, 1);
    never_shows(recipe("test -z {key}").add("param \"key\""), &long, 1);
    never_shows(recipe("true; test -z {key}").add("param \"key\""), &long, 1);
    let probed = rule(r#"probe "echo {key}"; run "touch {output}""#);
    never_shows(probed.add("param \"key\""), &long, 0);
    for kind in ["type=int", "type=date", "type=list choices=\"a,b\""] {
        let p = recipe("echo {key} > {output}");
        never_shows(p.add(&format!("param \"key\" {kind}")), &format!("{long},hush-b"), 2);
    }
}

#[test]
fn no_command_shows_a_secret_in_an_error() {
    let p = rule(r#"input "in/{key}"; run "touch {output}""#);
    p.add("param \"key\"").env("API_TOKEN", "hush-hush");
    for command in
        ["build", "status", "lint", "lint --json", "adopt", "lock", "store push --cache ../c"]
    {
        p.run(&format!("{command} -p key=hush-hush")).errs(["in/***"]).never_says("hush");
    }
}

#[test]
fn a_secret_cannot_be_set_from_a_parameter() {
    for name in ["KEY", "DB_PASSWORD"] {
        let p = crate::support::rule(&format!(r#"env {name}="{{word}}"; run "touch {{output}}""#));
        p.add(r#"secret "KEY"; param "word""#);
        p.build_with("-p word=hunter2").refused(["is a secret"]).never_says("hunter2");
    }
}
