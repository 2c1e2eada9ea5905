//! What `find … -name GLOB` searches.

use super::syntax::{Command, UNKNOWN};

/// The globs over all that a test of names can match. None for a search of the whole project or of
/// an unknown folder, which would make an input of too much.
pub fn globs(command: &Command, test: &str, glob: &str) -> Option<Vec<String>> {
    let words: Vec<_> = command.words[1..].iter().map(|word| word.text.as_str()).collect();
    let starts = words.iter().skip_while(|word| matches!(**word, "-H" | "-L" | "-P"));
    let starts = starts.take_while(|word| !word.starts_with(['-', '(', '!']));
    let mut starts: Vec<_> = starts.map(|start| start.trim_end_matches('/')).collect();
    if starts.is_empty() {
        starts.push(".");
    }
    let is_unknown =
        starts.iter().any(|start| start.contains(UNKNOWN)) || command.folder.starts_with(UNKNOWN);
    if is_unknown || command.folder.is_empty() && starts.contains(&".") {
        return None;
    }
    let between = if words.windows(2).any(|pair| pair == ["-maxdepth", "1"]) { "" } else { "**/" };
    let either_case = |c: char| match c.is_ascii_alphabetic() {
        true => format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase()),
        false => c.to_string(),
    };
    let glob = match test {
        "-iname" if !glob.contains('[') => glob.chars().map(either_case).collect(),
        _ => glob.to_owned(),
    };
    Some(starts.iter().map(|start| format!("{start}/{between}{glob}")).collect())
}
