//! What is a placeholder, what is a slip, and what each form gives.

use proptest::prelude::{ProptestConfig, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;

use super::{Part, Template};

fn applied(hole: &str, items: &[&str]) -> Vec<String> {
    let items = items.iter().map(|&item| item.to_owned()).collect();
    Template::parse(hole).lone_hole().unwrap().apply(items).unwrap()
}

#[test]
fn other_languages_braces_pass_through() {
    for text in [
        "${a}",
        "{print $1}",
        "{a,b}",
        "{}",
        "{1..3}",
        "{a..z}",
        "{a: .b}",
        "{a:.b}",
        "{\"k\":1}",
        "{a++}",
        "{a+=1}",
        "{a[$1]}",
        "{a:1}",
        "{a:.b%2}",
        "{a:b,c:d}",
        "{a-b}",
        "{ a }",
        "{a - 1}",
    ] {
        let template = Template::parse(text);
        assert_eq!(template, Template::literal(text));
        assert_eq!(template.slips(&|name| name.len() == 1), [], "{text}");
    }
}

#[test]
fn doubled_braces_are_literal() {
    assert_eq!(Template::parse("a{{b}}{{c:dir}}").parts, [Part::Text("a{b}{c:dir}".into())]);
    assert_eq!(Template::parse("{\"k\":{n}} ${x:-{y}}").holes().count(), 2);
}

#[test]
fn slips_need_a_known_name() {
    for text in [
        "{a:lst}",
        "{a-7x}",
        "{a-7}",
        "{a:}",
        "{a[0]}",
        "{a:03d}",
        "{a:%!}",
        "{a-1d:nam}",
        "{a - 1d}",
        "{a -1d}",
        "{a:YYYY-MM-DD}",
        "{a:name:stem}",
        "{a-{n}d}",
    ] {
        let template = Template::parse(text);
        assert_eq!(template.slips(&|name| name == "a").len(), 1, "{text}");
        assert_eq!(template.slips(&|_| false), []);
    }
}

#[test]
fn forms() {
    assert_eq!(applied("{a:dir}", &["x", "a/b/c", "a/b/"]), [".", "a/b", "a"]);
    assert_eq!(applied("{a:name}", &["a/b.c"]), ["b.c"]);
    assert_eq!(applied("{a:stem}", &["a/b.tar.gz", ".env", "a.d/b"]), ["b.tar", ".env", "b"]);
    assert_eq!(applied("{a:sql}", &["it's", "b"]), ["'it''s','b'"]);
    assert_eq!(applied("{a:words}", &["-x 'a b' $c", ""]), ["-x", "a b", "$c"]);
    assert_eq!(applied("{a+1mo-1d:%d.%m}", &["2024-02-01"]), ["29.02"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..ProptestConfig::default() })]

    #[test]
    fn any_text_parses_and_spans_hold_their_placeholder(text in "([{}$:%+é\n.-]|\\{a|a|7d|dir|%Y){0,12}") {
        let template = Template::parse(&text);
        template.slips(&|_| true);
        for hole in template.holes() {
            let alone = Template::parse(&text[hole.span.clone()]);
            prop_assert_eq!(alone.lone_hole().map(|alone| &alone.form), Some(&hole.form));
        }
    }
}
