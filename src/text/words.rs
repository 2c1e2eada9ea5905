//! Counts and lists in words, so that all messages read alike.

use std::time::Duration;

use super::mask::printable;
use super::units::show_duration;

/// `12,345`.
pub fn number(n: usize) -> String {
    let digits = n.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Empty for none, which keeps a table of counts sparse.
pub fn unless_zero(n: usize) -> String {
    if n == 0 { String::new() } else { number(n) }
}

/// `1 job` or `2 jobs`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

/// A duration that an event or a view gives in seconds.
pub fn seconds(seconds: f64) -> String {
    show_duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

/// Users' text on one line, harmless to a terminal and to the columns around it.
pub fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\t'], " ")).into_owned()
}

/// The first `most` items, and how many more there are.
pub fn some_of(items: impl ExactSizeIterator<Item = impl ToString>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown: Vec<String> = items.take(most).map(|item| one_line(&item.to_string())).collect();
    shown.join(", ") + &and_more(more)
}

/// ` and 3 more`, or nothing.
pub fn and_more(more: usize) -> String {
    if more == 0 { String::new() } else { format!(" and {} more", number(more)) }
}

/// `4 fresh, 1 failed`, without the kinds that have none.
pub fn tally<'a>(counts: impl IntoIterator<Item = (&'a str, usize)>) -> String {
    let parts: Vec<String> = counts
        .into_iter()
        .filter(|(_, n)| *n > 0)
        .map(|(word, n)| format!("{} {word}", number(n)))
        .collect();
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::{count, number, some_of};

    #[test]
    fn numbers_are_grouped_and_nouns_agree() {
        assert_eq!([0, 999, 1000, 1234567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([1, 2].map(|n| count(n, "job")), ["1 job", "2 jobs"]);
    }

    #[test]
    fn long_lists_are_cut_short() {
        assert_eq!(some_of(["a", "b\nc"].iter(), 2), "a, b c");
        assert_eq!(some_of(0..1003, 2), "0, 1 and 1,001 more");
    }
}
