//! Inputs on the web.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Signal;

use super::servers::{Web, aim, answer, hang};
use crate::support::{Project, rule, wait_until};

/// A server that gives every request the answer that is set.
fn site(first: String) -> (Web, impl Fn(String)) {
    let page = Arc::new(Mutex::new(first));
    let shown = page.clone();
    (Web::new(move |_| shown.lock().unwrap().clone()), move |next| *page.lock().unwrap() = next)
}

fn reader(web: &Web, file: &str, nodes: &str) -> Project {
    let input = format!("input \"{}/{file}\"", web.url);
    aim(rule(&format!("{input}\nrun \"cat {{input}} > {{output}}\"\n{nodes}")), &web.url)
}

#[test]
fn a_validator_decides_freshness_without_a_download() {
    for (old, new) in [
        ("ETag: \"1\"", "ETag: \"2\""),
        (
            "Last-Modified: Mon, 01 Jan 2024 00:00:00 GMT",
            "Last-Modified: Tue, 02 Jan 2024 00:00:00 GMT",
        ),
    ] {
        let (web, set) = site(answer(200, old, "one"));
        let p = reader(&web, "a.csv", "run \"echo spoiled > {input}\"");
        p.run("-n").ok();
        assert_eq!(web.take("GET"), 0);
        p.makes("one").build().did_nothing();
        assert_eq!(web.take("GET"), 1);
        p.remove("out.txt").makes("one");
        set(answer(200, new, "two"));
        p.makes("two");
    }
}

#[test]
fn with_no_validator_it_is_fetched_once_and_obeys_refresh() {
    let (web, set) = site(answer(200, "", "one"));
    let p = reader(&web, "data?format=csv", "refresh \"1h\"");
    p.makes("one");
    set(answer(200, "", "two"));
    p.build().did_nothing();
    assert_eq!(web.take("GET"), 1);
    p.edit("1h", "1ms").build().ok();
    p.file("out.txt").is("two");
    p.edit("1ms", "1h").build().did_nothing();
    set(answer(200, "", "three"));
    p.build_with("--force").ok();
    p.file("out.txt").is("three");
}

#[test]
fn an_unreachable_source_is_never_fresh_or_absent() {
    let (web, set) = site(answer(200, "ETag: \"1\"", "one"));
    let p = reader(&web, "a.csv", "").built();
    p.edit("a.csv\"", "a.csv\" optional=#true");
    for broken in [answer(503, "", ""), answer(403, "", ""), String::new()] {
        set(broken);
        p.build().refused(["cannot reach", "a.csv"]);
        p.run("status --check").exits(2);
    }
    set(answer(404, "", ""));
    p.makes("").edit(" optional=#true", "").build().refused(["a.csv is missing"]);
}

#[test]
fn a_body_that_breaks_off_or_changes_is_never_used() {
    let (web, _) = site(answer(200, "ETag: \"1\"", "one two").replace("one two", "one"));
    let p = reader(&web, "a.csv", "");
    p.build().errs(["cannot download"]);
    p.file("out.txt").is_absent();
    assert!(p.tree(".datamake/remote").is_empty());
    let gets = AtomicUsize::new(0);
    let rewritten =
        Web::new(move |head| match gets.fetch_add(head.starts_with("GET").into(), SeqCst) {
            0 => answer(200, "ETag: \"1\"", "old new"),
            _ => answer(200, "ETag: \"2\"", "new new"),
        });
    let p = reader(&rewritten, "a.csv", "").built();
    p.file("out.txt").is("new new");
    p.build().did_nothing();
}

#[test]
fn logins_and_signatures_are_used_and_never_kept_or_shown() {
    let web = Web::new(|head| match head {
        _ if head.starts_with("HEAD") => answer(405, "", ""),
        _ if head.contains("?sig=hush") && head.contains("Basic bWU6aHVzaA==") => {
            answer(200, "ETag: \"1\"", "one")
        }
        _ => answer(401, "", ""),
    });
    let datafile = r#"wildcard "s" sheet="links.csv"
target "{s}.txt" { input "{s.url}"; run "cp {input} {output}"; }"#;
    let p = aim(Project::new(datafile), &web.url);
    let links = format!("s,url\nout,{}/a.csv?sig=hush\n", web.url);
    p.write("links.csv", &links).build().refused(["401", ".netrc"]).never_says("hush");
    p.write(
        "../netrc",
        "machine other login a password b\nmachine 127.0.0.1\n login me\n password hush\n",
    );
    p.build().ran(["out.txt"]).never_says("hush");
    for command in ["why out.txt --json", "status --json", "graph --files", "graph", "lock"] {
        p.run(command).ok().never_says("hush");
    }
    let keeps = |(name, bytes): (String, Vec<u8>)| {
        name != "links.csv" && bytes.windows(4).any(|four| four == b"hush")
    };
    assert!(!p.tree(".").into_iter().any(keeps));
    p.write("links.csv", links.replace("http://", "http://me:hush@"))
        .build()
        .refused(["login", ".netrc"])
        .never_says("hush");
}

#[test]
fn a_remote_sheet_lists_addresses_that_are_asked_about_together() {
    let (open, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let web = Web::new(move |head| {
        if head.starts_with("HEAD") {
            seen.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(30));
            open.fetch_sub(1, SeqCst);
        }
        let ids: String = (1..=30).map(|id| format!("{id}\n")).collect();
        answer(200, "ETag: \"1\"", &format!("id\n{ids}"))
    });
    let datafile = r#"wildcard "id" sheet="URL/ids.csv"
target "o/{id}" { input "URL/{id}.txt"; run "cp {input} {output}"; }"#;
    let p = aim(Project::new(&datafile.replace("URL", &web.url)), &web.url);
    assert_eq!(p.build().ok().started().len(), 30);
    web.take("");
    most.store(0, SeqCst);
    p.build().did_nothing();
    assert!(web.take("") == 31 && most.load(SeqCst) > 1);
}

#[test]
fn a_signal_stops_a_download_and_fails_no_job() {
    let web =
        Web::new(
            |head| if head.starts_with("GET") { hang() } else { answer(200, "ETag: \"1\"", "one") },
        );
    let p = reader(&web, "a.csv", "");
    let mut build = p.build_call("").start();
    wait_until("the download begins", || web.take("GET") > 0);
    build.stop(Signal::TERM).exits(143).never_says("job_failed");
    assert!(p.tree(".datamake/remote").is_empty());
}

#[test]
fn progress_names_a_download_and_an_upload_with_their_sizes() {
    let web = Web::new(|head| match head.starts_with("GET") {
        true => hang(),
        false => answer(200, "ETag: \"1\"", "12345"),
    });
    let p = reader(&web, "a.csv", "");
    let mut build = p.build_call("").start();
    let download = format!(r#""download","file":"{}/a.csv","bytes":0,"size":5"#, web.url);
    build.wait_for_text(&download);
    build.stop(Signal::TERM);

    let store = Web::new(|head| if head.starts_with("PUT") { hang() } else { answer(404, "", "") });
    let p = aim(rule(r#"run "head -c 2000000 /dev/zero > {output}""#), &store.url);
    let mut build = p.build_call("--cache s3://bucket/cache").start();
    build.wait_for_text(r#""upload","file":"out.txt","bytes":2000000,"size":2000000"#);
    build.stop(Signal::TERM);
}
