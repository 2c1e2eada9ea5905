//! Finds the end of one string or bare word, and the slips that people make in them.

use std::ops::Range;

use crate::datafile::value;

const FALSE_QUOTES: [char; 9] = ['“', '”', '„', '‘', '’', '«', '»', '\'', '`'];
const RAW: &str = "write a raw string, in which backslashes and quotes are plain: #\"…\"#";

pub struct Slip {
    pub span: Range<usize>,
    pub message: String,
    pub advice: String,
}

impl Slip {
    pub fn new(span: Range<usize>, message: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { span, message: message.into(), advice: advice.into() }
    }
}

/// A token's end and its slip; an error is a slip that leaves the end unknown.
type Token = Result<(usize, Option<Slip>), Slip>;

pub fn is_newline(c: char) -> bool {
    matches!(c, '\n' | '\x0B' | '\x0C' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// The length of a `\` that continues a node, up to the start of the next line.
pub fn continuation(rest: &str) -> Option<usize> {
    let after = rest.strip_prefix('\\')?.trim_start_matches([' ', '\t']);
    let continues = after.is_empty() || after.starts_with('\n') || after.starts_with("//");
    continues.then(|| rest.find('\n').map_or(rest.len(), |end| end + 1))
}

/// Whether the text starts with a `#` that opens neither a raw string nor a keyword.
pub fn is_hash_comment(rest: &str) -> bool {
    let after = rest.trim_start_matches('#');
    let keyword =
        |word: &&str| after.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    after.len() < rest.len()
        && !after.starts_with('"')
        && !["true", "false", "null", "inf", "-inf", "nan"].iter().any(keyword)
}

/// Whether the text starts with something like `{name}`, which is no block.
pub fn is_placeholder(rest: &str) -> bool {
    let inner = rest.strip_prefix('{').unwrap_or_default();
    let end = inner.find(|c: char| c.is_whitespace() || "{};\"".contains(c));
    end.is_some_and(|end| end > 0 && inner[end..].starts_with('}'))
}

pub fn read(text: &str, start: usize) -> Token {
    let rest = &text[start..];
    let opens = |rest: &str| rest.trim_start_matches('#').starts_with('"');
    if rest.starts_with('=') {
        let advice = "a node is written `name \"value\"`; quote a value that holds `=`";
        Err(Slip::new(start..start + 1, "this `=` follows no property's name", advice))
    } else if opens(rest) {
        string(text, start)
    } else if rest.strip_prefix('r').is_some_and(opens) {
        let message = "a raw string with `r` in front is KDL 1";
        Err(Slip::new(start..start + 2, message, "write #\"…\"#, or #\"\"\" for several lines"))
    } else {
        word(text, start)
    }
}

fn string(text: &str, start: usize) -> Token {
    let hashes = text[start..].bytes().take_while(|&byte| byte == b'#').count();
    let lines = text[start + hashes..].starts_with("\"\"\"");
    let quotes = if lines { "\"\"\"" } else { "\"" };
    let close = [quotes, &text[start..start + hashes]].concat();
    let body = start + close.len();
    let unclosed = || {
        let advice = format!(
            "close it with {close}; text of several lines stands between lines that hold only \"\"\""
        );
        Slip::new(start..body, "this string is never closed", advice)
    };
    let (mut at, mut slip) = (body, None);
    while !text[at..].starts_with(&close) {
        let next = text[at..].chars().next().ok_or_else(unclosed)?;
        if is_newline(next) && !lines {
            return Err(unclosed());
        } else if next == '\\' && hashes == 0 {
            let (end, wrong) = escape(text, at);
            (at, slip) = (end, slip.or(wrong));
        } else {
            at += next.len_utf8();
        }
    }
    let end = at + close.len();
    if lines {
        slip = slip.or_else(|| indentation(text, body..at));
    }
    match text[end..].chars().next() {
        Some(',') => {
            let message = "values are not separated by commas";
            Ok((end + 1, Some(Slip::new(end..end + 1, message, "use only a space"))))
        }
        Some(c) if !c.is_whitespace() && !";{}=/\\".contains(c) => {
            let message = "this quote ends the string, but more text follows it";
            let advice = format!("put a space between values; to keep the quote, {RAW}");
            Err(Slip::new(at..end, message, if hashes == 0 { advice } else { more_hashes(hashes) }))
        }
        _ => Ok((end, slip)),
    }
}

fn more_hashes(hashes: usize) -> String {
    let fence = "#".repeat(hashes + 1);
    format!("put one more `#` at each end: {fence}\"…\"{fence}")
}

fn escape(text: &str, at: usize) -> (usize, Option<Slip>) {
    let rest = &text[at + 1..];
    let Some(next) = rest.chars().next() else { return (text.len(), None) };
    let end = at + 1 + next.len_utf8();
    let message = match next {
        '"' | '\\' | 'n' | 'r' | 't' => return (end, None),
        'u' if rest.starts_with("u{") => return (end, None),
        'b' => "KDL would turn `\\b` into a backspace".to_owned(),
        'f' => "KDL would turn `\\f` into a form feed".to_owned(),
        's' => "KDL would turn `\\s` into a space".to_owned(),
        _ if rest.trim_start_matches([' ', '\t']).starts_with('\n') => {
            return (text.len() - rest.trim_start().len(), None);
        }
        _ if next.is_whitespace() => "KDL would drop this `\\` and the space after it".to_owned(),
        _ => format!("`\\{next}` is not an escape in a KDL string"),
    };
    (end, Some(Slip::new(at..end, message, RAW)))
}

/// Checks the layout of a string of several lines.
fn indentation(text: &str, body: Range<usize>) -> Option<Slip> {
    let inner = text[body.clone()].trim_start_matches([' ', '\t']);
    let indent = inner.rsplit('\n').next()?;
    if !inner.starts_with('\n') {
        let message = "the opening \"\"\" must end its line";
        return Some(Slip::new(body.start - 3..body.start, message, "start the text on the next"));
    }
    if inner.contains("\\\n") && !text[..body.start - 3].ends_with('#') {
        // Joined lines need no indentation; the parser knows which those are.
        return None;
    }
    if !indent.trim().is_empty() {
        let message = "the closing \"\"\" must stand on a line of its own";
        return Some(Slip::new(body.end..body.end + 3, message, "move it to the next line"));
    }
    let mut at = body.end - inner.len();
    for line in inner.split('\n') {
        if !line.starts_with(indent) && !line.trim().is_empty() {
            let message = "this line is not indented like the closing \"\"\"";
            let advice = "start every line with the same spaces or tabs as the closing quotes";
            return Some(Slip::new(at..at + line.len(), message, advice));
        }
        at += line.len() + 1;
    }
    None
}

fn word(text: &str, start: usize) -> Token {
    let mut end = start;
    while let Some(next) = text[end..].chars().next() {
        let rest = &text[end..];
        if is_placeholder(rest) {
            end += rest.find('}').unwrap_or_default() + 1;
            continue;
        }
        let comment = rest.starts_with("// ") || continuation(rest).is_some();
        let equals = next == '=' && !text[start..end].contains('/');
        if end > start && (next.is_whitespace() || ";{}".contains(next) || equals || comment) {
            break;
        }
        end += next.len_utf8();
    }
    let word = &text[start..end];
    let slip = |message: String, advice: String| Slip::new(start..end, message, advice);
    if word.starts_with(FALSE_QUOTES) || word.ends_with(FALSE_QUOTES) {
        let message = "KDL does not read these as quotes".to_owned();
        let closed = word.chars().count() > 1 && word.ends_with(FALSE_QUOTES);
        let text = if closed && word.starts_with(FALSE_QUOTES) {
            word.trim_matches(FALSE_QUOTES)
        } else {
            "…"
        };
        let slip = slip(message, format!("use straight double quotes: \"{text}\""));
        return if closed { Ok((end, Some(slip))) } else { Err(slip) };
    }
    if word.contains('"') {
        let advice = "put a space before an opening quote, and quote the whole value".to_owned();
        return Err(slip(format!("`{word}` has a quote inside it"), advice));
    }
    let lower = word.trim_start_matches('#').to_ascii_lowercase();
    let keyword = matches!(lower.as_str(), "true" | "false" | "null" | "inf" | "-inf" | "nan");
    let found = match word.strip_prefix('#') {
        Some(rest) if keyword && rest == lower => None,
        _ if keyword && (word == lower || word.starts_with('#')) => {
            Some(slip(format!("KDL 2 has no bare `{word}`"), format!("write #{lower}")))
        }
        _ if word.ends_with(',') => {
            Some(slip("values are not separated by commas".into(), "use only a space".into()))
        }
        _ if needs_quotes(word) => {
            let fence = if word.contains('\\') { "#" } else { "" };
            Some(slip(format!("`{word}` needs quotes"), format!("write {fence}\"{word}\"{fence}")))
        }
        _ => None,
    };
    Ok((end, found))
}

fn needs_quotes(word: &str) -> bool {
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(word);
    let digit = |c: char| c.is_ascii_digit();
    if !unsigned.trim_start_matches('.').starts_with(digit) {
        return word.contains(['/', '\\', '(', ')', '{', '}', '[', ']', '#']);
    }
    let whole = unsigned.split('.').all(|part| part.starts_with(digit));
    !(whole && value::is_number(word))
}
