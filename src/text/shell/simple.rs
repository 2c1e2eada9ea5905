//! Reads a simple command: its assignments, words and redirections.

use super::scanner::Scanner;
use super::syntax::{Arity, Command, HOLE, Lexeme, Scan, UNKNOWN, name_length};

const DECLARERS: [&str; 5] = ["declare", "typeset", "local", "export", "readonly"];
/// Longer ones first, so that the first that fits is the right one.
const OPERATORS: [&str; 12] =
    ["&>>", "<<<", "<<-", "&>", "<<", ">>", "<&", ">&", "<>", ">|", "<", ">"];

impl Scanner<'_> {
    pub fn simple_command(&mut self) -> Scan {
        let (start, before) = (self.at, self.syntax.substitutions.len());
        let mut command = Command::default();
        loop {
            if self.redirect(&mut command)? {
            } else if !self.sees_word() {
                break;
            } else if command.words.is_empty() && self.sees_assignment() {
                command.loose.push(self.assignment()?);
            } else if DECLARERS.contains(&command.name()) && self.sees_assignment() {
                command.words.push(self.assignment()?);
            } else {
                command.words.push(self.word()?);
            }
            self.blanks();
        }
        if self.at == start {
            return self.unexpected();
        }
        command.span = start..self.last_end;
        // An empty list in front can make the second word the command, and so on.
        for word in &command.words {
            let raw = &self.source[word.span.clone()];
            let touchy = raw.len() > 1 && (raw.contains('=') || !raw.contains(['/', '.']));
            self.mark(&word.span, |spot| {
                (spot.leading, spot.touchy) = (true, spot.touchy | touchy);
            });
            if raw.contains(|c| c != HOLE) {
                break;
            }
        }
        if self.source[command.span.clone()].chars().all(|c| c == HOLE || c == ' ') {
            self.mark(&command.span, |spot| spot.filler = "$()");
        }
        let decides = matches!(command.name(), "" | "[" | "test");
        for inner in self.substitutions_since(before) {
            inner.decides |= decides;
        }
        self.follow(&command);
        self.record(command);
        Ok(())
    }

    pub fn record(&mut self, command: Command) {
        let folder = self.folder.clone();
        if let ("cd" | "pushd" | "popd", words) = (command.name(), &command.words) {
            self.folder = match words.last().filter(|_| words.len() > 1).map(|word| &word.text) {
                Some(to) if to.contains(UNKNOWN) || to.starts_with('~') => UNKNOWN.into(),
                Some(to) if to.starts_with('-') => String::new(),
                Some(to) if folder.is_empty() || to.starts_with('/') => to.clone(),
                Some(to) if folder.len() < 1024 => format!("{folder}/{to}"),
                _ => String::new(),
            };
        }
        self.syntax.commands.push(Command { folder, ..command });
    }

    /// Notes what a builtin does to variables.
    fn follow(&mut self, command: &Command) {
        let (name, arguments) = (command.name(), command.words.get(1..).unwrap_or_default());
        let has_option = |letter: char| {
            arguments.iter().any(|word| word.text.starts_with('-') && word.text.contains(letter))
        };
        let declares = DECLARERS.contains(&name);
        let (integers, maps) = (declares && has_option('i'), declares && has_option('A'));
        let arrays = maps || declares && has_option('a');
        let assigned = match name {
            "" => &command.loose[..],
            "read" | "mapfile" | "readarray" | "getopts" | "let" | "unset" => arguments,
            "printf" if arguments.len() > 1 && arguments[0].text == "-v" => &arguments[1..2],
            _ if declares => arguments,
            _ => &[],
        };
        for word in assigned {
            let variable = &word.text[..name_length(&word.text)];
            if maps {
                self.maps.insert(variable.to_owned());
            }
            let raw = &self.source[word.span.clone()];
            let value = raw[name_length(raw)..].trim_start_matches('+').strip_prefix('=');
            if name == "let" || integers {
                self.evaluate(&word.span);
            } else if !name.is_empty()
                && value.is_none_or(|value| arrays && !value.starts_with('('))
            {
                self.mark(&word.span, |spot| spot.reread = true);
            }
            if raw[name_length(raw)..].starts_with("+=") {
                self.expand(variable);
            }
            if !matches!(name, "export" | "readonly") || word.text.contains('=') {
                self.assigned.insert(variable.to_owned());
            }
        }
    }

    fn sees_assignment(&self) -> bool {
        let (name, after) = self.rest().split_at(name_length(self.rest()));
        let after = match after.strip_prefix('[') {
            Some(inside) => inside
                .split('\n')
                .next()
                .and_then(|line| line.split_once(']'))
                .map(|(_, after)| after.trim_start_matches([']', '}', '"'])),
            None => Some(after),
        };
        !name.is_empty()
            && after.is_some_and(|after| after.starts_with('=') || after.starts_with("+="))
    }

    fn assignment(&mut self) -> Scan<Lexeme> {
        let start = self.at;
        let name = &self.rest()[..name_length(self.rest())];
        self.at += name.len();
        self.subscript(name)?;
        self.eat("+");
        self.eat("=");
        let mut text = format!("{name}=");
        if self.eat("(") {
            let mut loose = Vec::new();
            self.gaps()?;
            while self.sees_word() {
                let keyed =
                    self.rest().split([' ', '\n']).next().is_some_and(|word| word.contains("]="));
                if keyed && !self.source[..start].contains(" -A") {
                    self.subscript(name)?;
                }
                loose.push(self.word()?);
                self.gaps()?;
            }
            self.close(start, ")")?;
            self.record(Command { loose, ..Command::default() });
        } else if self.sees_word() {
            let value = self.word()?;
            self.mark(&value.span, |spot| spot.arity = Arity::Joined);
            text.push_str(&value.text);
        }
        self.last_end = self.at;
        self.bindings.push((name.to_owned(), start..self.at));
        Ok(Lexeme { span: start..self.at, text, expands: true })
    }

    /// Takes a redirection, if one comes next.
    pub fn redirect(&mut self, command: &mut Command) -> Scan<bool> {
        let start = self.at;
        let after = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = OPERATORS.into_iter().find(|operator| after.starts_with(operator));
        let numbered = after.len() < self.rest().len();
        let Some(operator) = operator.filter(|operator| !(numbered && operator.starts_with('&')))
        else {
            return Ok(false);
        };
        if after.starts_with("<(") || after.starts_with(">(") {
            return Ok(false);
        }
        self.at = self.source.len() - after.len() + operator.len();
        let written = self.source[start..self.at].to_owned();
        self.blanks();
        let target = self.word()?;
        match operator {
            "<<" | "<<-" => self.announce_document(&target, operator == "<<-")?,
            "<<<" => self.mark(&target.span, |spot| spot.arity = Arity::Joined),
            _ => self.mark(&target.span, |spot| (spot.arity, spot.leading) = (Arity::One, true)),
        }
        if operator == ">&" {
            self.mark(&target.span, |spot| spot.reread = true);
        }
        command.redirects.push((written, target));
        Ok(true)
    }
}
