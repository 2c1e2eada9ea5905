//! The position in a script that is being read, and the steps that all its grammar shares.

use std::collections::HashSet;
use std::mem;
use std::ops::Range;

use indexmap::IndexSet;

use super::document::Document;
use super::syntax::{Edit, Fault, HOLE, Quote, Scan, Spot, Syntax, When};

/// Reading is recursive, so its depth is bounded.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Scanner<'a> {
    /// The script, cut short while backticks or a here-document are read.
    pub source: &'a str,
    pub at: usize,
    /// Where the last word or closing token ended.
    pub last_end: usize,
    pub syntax: Syntax,
    /// What holds for any placeholder here.
    pub around: Spot,
    pub in_backticks: bool,
    /// Here-documents whose text starts after the next line end.
    pub pending: Vec<Document>,
    pub folder: String,
    /// The variables that are surely set by now, in order.
    pub assigned: IndexSet<String>,
    /// Arrays whose subscripts are text and not arithmetic.
    pub maps: HashSet<String>,
    /// Each variable that is set, with the text that gives its value.
    pub bindings: Vec<(String, Range<usize>)>,
    /// The names that occur in arithmetic.
    evaluated: HashSet<&'a str>,
    holes: Vec<usize>,
    depth: usize,
}

/// Reads a script in which each placeholder is one [`HOLE`].
pub fn scan(source: &str) -> Scan<Syntax> {
    let holes: Vec<usize> = source.match_indices(HOLE).map(|(at, _)| at).collect();
    let syntax = Syntax { spots: vec![Spot::default(); holes.len()], ..Syntax::default() };
    let mut scanner = Scanner { source, holes, syntax, ..Scanner::default() };
    scanner.syntax.statements = scanner.list()?;
    scanner.expect_end()?;
    for (variable, value) in mem::take(&mut scanner.bindings) {
        if scanner.evaluated.contains(variable.as_str()) {
            for spot in scanner.spots_in(&value) {
                spot.reread = true;
            }
        }
    }
    Ok(scanner.syntax)
}

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Scanner<'a> {
    pub fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn bump(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.at += c.len_utf8())
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn sees_keyword(&self, keyword: &str) -> bool {
        let after = self.rest().strip_prefix(keyword);
        after.is_some_and(|after| {
            after.starts_with("\\\n") || after.chars().next().is_none_or(ends_word)
        })
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.sees_keyword(keyword) && self.eat(keyword)
    }

    /// Whether a placeholder comes next, once continued lines are joined.
    pub fn sees_hole(&self) -> bool {
        self.rest().trim_start_matches("\\\n").starts_with(HOLE)
    }

    /// Skips blanks and a comment.
    pub fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    /// Skips line ends too, and reads the here-documents that follow them.
    pub fn gaps(&mut self) -> Scan {
        self.blanks();
        while self.eat("\n") {
            self.documents()?;
            self.blanks();
        }
        Ok(())
    }

    pub fn fault<T>(&self, at: usize, message: impl Into<String>, advice: &'static str) -> Scan<T> {
        Err(Fault { at, message: message.into(), advice })
    }

    pub fn unclosed<T>(&self, at: usize, closer: &str) -> Scan<T> {
        let message = format!("the recipe lacks a closing `{closer}`");
        self.fault(at, message, "add it, or quote the text that opens it")
    }

    pub fn unexpected<T>(&self) -> Scan<T> {
        let found = self.rest().split([' ', '\n', HOLE]).next().unwrap_or_default();
        let message = match found {
            "" => "a command in the recipe is incomplete".to_owned(),
            _ => format!("bash does not expect `{found}` at that point of the recipe"),
        };
        let advice = if self.source.contains("$<") {
            "for Make's `$<` and `$@`, write `{input}` and `{output}`"
        } else {
            "put quotes around text that is not shell syntax"
        };
        self.fault(self.at, message, advice)
    }

    pub fn expect_end(&self) -> Scan {
        if self.peek().is_some() { self.unexpected() } else { Ok(()) }
    }

    /// Takes the token that closes what began at `start`.
    pub fn close(&mut self, start: usize, closer: &str) -> Scan {
        let found = if closer == ")" { self.eat(closer) } else { self.eat_keyword(closer) };
        self.last_end = self.at;
        if found { Ok(()) } else { self.unclosed(start, closer) }
    }

    /// Reads something nested, after which the surroundings are as before.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Scan<T>) -> Scan<T> {
        if self.depth == DEEPEST {
            let message = format!("the recipe is nested more than {DEEPEST} deep");
            return self.fault(self.at, message, "move the code into a script file");
        }
        let before = (self.source, self.around.clone(), self.in_backticks);
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        (self.source, self.around, self.in_backticks) = before;
        result
    }

    /// Takes one character or placeholder as text.
    pub fn literal(&mut self, quote: Quote, text: &mut String) {
        let at = self.at;
        match self.bump() {
            Some(HOLE) => {
                let index = self.holes.partition_point(|&hole| hole < at);
                self.syntax.spots[index] = Spot { quote, ..self.around.clone() };
                text.push_str(&format!("{HOLE}{index}{HOLE}"));
            }
            other => text.extend(other),
        }
    }

    /// Changes the spots in a stretch, except those inside a command substitution of their own.
    pub fn mark(&mut self, span: &Range<usize>, change: impl Fn(&mut Spot)) {
        let level = self.around.level;
        self.spots_in(span).filter(|spot| spot.level == level).for_each(change);
    }

    fn spots_in(&mut self, span: &Range<usize>) -> impl Iterator<Item = &mut Spot> {
        let index = |at: usize| self.holes.partition_point(|&hole| hole < at);
        self.syntax.spots[index(span.start)..index(span.end)].iter_mut()
    }

    /// Notes that bash takes a stretch for arithmetic, and so the values of its variables too.
    pub fn evaluate(&mut self, span: &Range<usize>) {
        self.mark(span, |spot| spot.number = true);
        let names = self.source[span.clone()].split(|c: char| !c.is_alphanumeric() && c != '_');
        self.evaluated.extend(names);
    }

    pub fn edit(&mut self, span: Range<usize>, text: &str, when: When) {
        self.syntax.edits.push(Edit { span, text: text.to_owned(), when });
    }

    /// Notes that the script reads a variable.
    pub fn expand(&mut self, name: &str) {
        if name == "PIPESTATUS" {
            self.syntax.status_reads.push(self.at);
        } else if !name.is_empty() && !self.assigned.contains(name) {
            self.syntax.variables.push(name.to_owned());
        }
    }
}
