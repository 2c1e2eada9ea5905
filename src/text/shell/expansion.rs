//! Reads what `$` and backticks begin: variables, arithmetic and substitutions.

use std::mem;

use super::scanner::Scanner;
use super::syntax::{Arity, HOLE, Operand, Quote, Scan, Substitution, UNKNOWN, When, name_length};

/// Ways to write the current folder in front of a path.
const HERE: [&str; 4] = ["$PWD", "${PWD}", "$(pwd)", "`pwd`"];

impl Scanner<'_> {
    /// Takes an expansion, if one comes next.
    pub fn expansion(&mut self, quoted: bool, text: &mut String) -> Scan<bool> {
        let start = self.at;
        if self.eat("`") {
            self.nested(|scanner| scanner.backticks(start))?;
        } else if !self.eat("$") {
            return Ok(false);
        } else if !self.nested(|scanner| scanner.dollar(start, quoted))? {
            if self.sees_hole() {
                self.edit(start..start, "\\", When::Always);
            }
            text.push('$');
            return Ok(true);
        }
        if HERE.contains(&&self.source[start..self.at]) {
            // Twice, to tell it from other expansions.
            text.push(UNKNOWN);
            text.push('.');
        }
        text.push(UNKNOWN);
        Ok(true)
    }

    /// Reads what follows a dollar sign, unless that is only text.
    fn dollar(&mut self, start: usize, quoted: bool) -> Scan<bool> {
        while self.eat("\\\n") {}
        let name = &self.rest()[..name_length(self.rest())];
        if self.sees_arithmetic() {
            self.double_parentheses()?;
        } else if self.eat("(") {
            self.substitution(b'$')?;
        } else if self.eat("[") {
            self.arithmetic(start, "]")?;
        } else if self.eat("{") {
            self.parameter(start, quoted)?;
        } else if !name.is_empty() {
            self.expand(name);
            self.at += name.len();
            // Or the value would lengthen the name.
            if self.sees_hole() {
                self.edit(start..self.at, &format!("${{{name}}}"), When::Always);
            }
        } else if self.peek().is_some_and(|c| c.is_ascii_digit() || "@*#?-$!".contains(c)) {
            self.bump();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Reads commands up to the closing parenthesis.
    pub fn substitution(&mut self, kind: u8) -> Scan {
        let start = self.at;
        self.nested(|scanner| scanner.commands_within(kind))?;
        self.close(start, ")")
    }

    fn commands_within(&mut self, kind: u8) -> Scan {
        let (start, folder, pending) = (self.at, self.folder.clone(), mem::take(&mut self.pending));
        self.around.level += 1;
        let statements = self.list_apart()?;
        self.folder = folder;
        self.pending.splice(..0, pending);
        // `$(< file)` reads the file only while it is all there is.
        let reads_file =
            self.source[start..].trim_start().starts_with('<') && statements.len() == 1;
        if let Some(last) = statements.last().filter(|_| !reads_file).cloned() {
            let (tested, chained, decides) = (false, false, false);
            self.syntax.substitutions.push(Substitution {
                kind,
                start,
                last,
                tested,
                chained,
                decides,
            });
        }
        self.syntax.compound = true;
        Ok(())
    }

    fn backticks(&mut self, start: usize) -> Scan {
        let (inside, mut escapes) = (self.at, false);
        while self.peek() != Some('`') {
            self.more(start, "`")?;
            if self.bump() == Some('\\') {
                escapes |= self.bump().is_some_and(|c| "\\`$\"\0".contains(c));
            }
        }
        let end = self.at;
        if !escapes {
            (self.source, self.at) = (&self.source[..end], inside);
            (self.around.indirect, self.in_backticks) = (true, true);
            self.commands_within(b'$')?;
            self.expect_end()?;
        } else if self.source[inside..end].contains(HOLE) {
            let message = "a placeholder cannot be quoted between backticks that hold backslashes";
            return self.fault(start, message, "write `$( )` in place of the backticks");
        }
        (self.at, self.syntax.compound) = (end + 1, true);
        Ok(())
    }

    /// Whether `((` comes next and ends in `))`, unlike a subshell within a subshell.
    pub fn sees_arithmetic(&self) -> bool {
        let Some(inside) = self.rest().strip_prefix("((") else { return false };
        let (mut chars, mut open) = (inside.chars(), 0);
        while let Some(c) = chars.next() {
            match c {
                '\\' => drop(chars.next()),
                '\'' | '"' => drop(chars.find(|&end| end == c)),
                '(' => open += 1,
                ')' if open == 0 => return chars.next() == Some(')'),
                ')' => open -= 1,
                _ => {}
            }
        }
        true
    }

    pub fn double_parentheses(&mut self) -> Scan {
        self.at += 2;
        self.arithmetic(self.at, "))")?;
        self.last_end = self.at;
        Ok(())
    }

    fn arithmetic(&mut self, start: usize, closer: &str) -> Scan {
        let (inside, mut open, mut text) = (self.at, 0, String::new());
        while open > 0 || !self.eat(closer) {
            self.more(start, closer)?;
            let (name, after) = self.rest().split_at(name_length(self.rest()));
            if !name.is_empty() {
                let after = after.trim_start();
                if after.starts_with('=') && !after.starts_with("==") {
                    self.assigned.insert(name.to_owned());
                }
                self.expand(name);
                self.at += name.len();
            } else if !self.quoting(&mut text)? {
                open += i32::from(matches!(self.peek(), Some('(' | '[')));
                open -= i32::from(matches!(self.peek(), Some(')' | ']')));
                self.literal(Quote::Bare, &mut text);
            }
        }
        self.evaluate(&(inside..self.at));
        Ok(())
    }

    /// Takes an array's `[index]`, if that comes next.
    pub fn subscript(&mut self, array: &str) -> Scan {
        let start = self.at;
        if !self.eat("[") {
            return Ok(());
        } else if !self.maps.contains(array) {
            return self.arithmetic(start, "]");
        }
        while !self.eat("]") {
            self.more(start, "]")?;
            if !self.quoting(&mut String::new())? {
                self.literal(Quote::Operand(Operand::Text), &mut String::new());
            }
        }
        self.mark(&(start..self.at), |spot| spot.indirect = true);
        Ok(())
    }

    /// Reads the inside of `${ }`.
    fn parameter(&mut self, start: usize, quoted: bool) -> Scan {
        self.around.indirect = true;
        if !self.rest().get(1..).is_some_and(|after| after.starts_with('}')) {
            let _ = self.eat("#") || self.eat("!");
        }
        let name = &self.rest()[..name_length(self.rest())];
        self.expand(name);
        let digits = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        let special = self.rest().starts_with(['@', '*', '#', '?', '-', '$', '!']);
        self.at += name.len().max(digits).max(usize::from(special));
        self.subscript(name)?;
        let colon = self.eat(":");
        let mut operand = match self.peek() {
            Some('-' | '=' | '+' | '?') => Operand::Text,
            _ if colon => return self.arithmetic(start, "}"),
            Some('#' | '%' | '/' | '^' | ',') => Operand::Pattern,
            _ if self.rest().split('}').next().is_some_and(|inside| inside.contains(HOLE)) => {
                let advice = "set a variable to the value first, and use that";
                return self.fault(
                    start,
                    "a placeholder cannot be part of a variable's name",
                    advice,
                );
            }
            _ => Operand::Text,
        };
        let replaces = self.eat("//") || self.eat("/");
        self.at += usize::from(self.rest().starts_with(['-', '=']) && operand == Operand::Text);
        let (inside, mut text, mut in_apostrophes) = (self.at, String::new(), false);
        while in_apostrophes || !self.eat("}") {
            self.more(start, "}")?;
            let quote = if quoted { Quote::Operand(operand) } else { Quote::Bare };
            match self.peek() {
                Some('/') if replaces => (operand, self.at) = (Operand::Replacement, self.at + 1),
                // In `"${x:-'a'}"` they stay in the text, yet hide a brace.
                Some('\'') if quoted && operand == Operand::Text => {
                    (in_apostrophes, self.at) = (!in_apostrophes, self.at + 1);
                }
                Some('"') if in_apostrophes => self.at += 1,
                Some('\'' | '"') => drop(self.quoting(&mut text)?),
                _ if quoted && !self.rest().starts_with("$'") => {
                    self.interpolated(quote, &mut text)?
                }
                _ if self.quoting(&mut text)? => {}
                _ => self.literal(quote, &mut text),
            }
        }
        self.mark(&(inside..self.at), |spot| (spot.arity, spot.touchy) = (Arity::Joined, true));
        self.syntax.documents.push((self.folder.clone(), text));
        Ok(())
    }
}
