//! Reads lists, pipelines and compound commands.

use super::scanner::{Scanner, ends_word};
use super::syntax::{Arity, Command, Lexeme, Pipeline, Scan, Statement, Substitution};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const OPENERS: [&str; 8] = ["{", "if", "while", "until", "for", "select", "case", "[["];
const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Scanner<'_> {
    /// Reads statements up to whatever closes them.
    pub fn list(&mut self) -> Scan<Vec<Statement>> {
        let (mut statements, mut was_chained_cd) = (Vec::new(), false);
        loop {
            self.gaps()?;
            let closed = CLOSERS.iter().any(|closer| self.sees_keyword(closer));
            if closed || matches!(self.peek(), None | Some(')' | ';')) {
                return Ok(statements);
            }
            let (start, folder) = (self.at, self.folder.clone());
            self.syntax.may_skip_cd |= was_chained_cd;
            let chained = self.chain()?;
            was_chained_cd = chained && self.folder != folder;
            let span = start..self.last_end;
            let background = self.eat("&");
            if background {
                self.syntax.backgrounds.push(self.at);
                self.folder = folder;
                // Enclosing it would change which process `$!` names.
                self.syntax.pipelines.pop_if(|pipeline| pipeline.span == span);
            } else if !self.rest().starts_with(";;") && !self.rest().starts_with(";&") {
                let ended = self.eat(";") || matches!(self.peek(), None | Some('\n' | ')'));
                if !ended && !CLOSERS.iter().any(|closer| self.sees_keyword(closer)) {
                    return self.unexpected();
                }
            }
            statements.push(Statement { span, background, chained });
        }
    }

    /// The same for a branch or a substitution, whose assignments do not surely hold after it.
    pub fn list_apart(&mut self) -> Scan<Vec<Statement>> {
        let assigned = self.assigned.len();
        let statements = self.list()?;
        self.assigned.truncate(assigned);
        Ok(statements)
    }

    /// The substitutions that have been read since there were `count`.
    pub fn substitutions_since(&mut self, count: usize) -> impl Iterator<Item = &mut Substitution> {
        self.syntax.substitutions[count..].iter_mut()
    }

    /// Reads pipelines joined by `&&` and `||`, and says whether there were several.
    fn chain(&mut self) -> Scan<bool> {
        let (mut untested, mut chained) = (self.syntax.substitutions.len(), false);
        let (folder, mut after_first) = (self.folder.clone(), None);
        loop {
            let latest = self.syntax.substitutions.len();
            self.pipeline()?;
            let assigned = *after_first.get_or_insert(self.assigned.len());
            if self.eat("||") {
                for inner in self.substitutions_since(untested) {
                    inner.tested = true;
                }
                untested = self.syntax.substitutions.len();
                self.syntax.may_skip_cd |= self.folder != folder;
                self.assigned.truncate(assigned);
            } else if self.eat("&&") {
                for inner in self.substitutions_since(latest) {
                    inner.chained = true;
                }
            } else {
                self.assigned.truncate(assigned);
                return Ok(chained);
            }
            (chained, self.syntax.compound) = (true, true);
            self.gaps()?;
        }
    }

    fn pipeline(&mut self) -> Scan {
        let (before, mut negated) = (self.syntax.substitutions.len(), false);
        loop {
            if self.eat_keyword("!") {
                negated = true;
            } else if self.eat_keyword("time") {
                self.blanks();
                self.eat_keyword("-p");
            } else {
                break;
            }
            self.syntax.compound = true;
            self.blanks();
        }
        let (start, folder, mut stages) = (self.at, self.folder.clone(), Vec::new());
        loop {
            let stage = self.at;
            self.nested(Self::command)?;
            stages.push(stage..self.last_end);
            if self.rest().starts_with("||") || !self.eat("|") {
                break;
            }
            self.syntax.compound |= self.eat("&");
            self.gaps()?;
        }
        if stages.len() > 1 {
            self.folder = folder;
            self.syntax.pipelines.push(Pipeline { span: start..self.last_end, stages });
        }
        for inner in self.substitutions_since(before) {
            inner.tested |= negated;
        }
        Ok(())
    }

    fn command(&mut self) -> Scan {
        let (start, folder, assigned) = (self.at, self.folder.clone(), self.assigned.len());
        if self.eat_keyword("coproc") {
            self.syntax.compound = true;
            self.blanks();
            let after_name = self.rest().trim_start_matches(|c| !ends_word(c)).trim_start();
            if after_name.starts_with("{ ") || after_name.starts_with("{\n") {
                self.word()?;
                self.blanks();
            }
        }
        if self.function_header()? {
            self.gaps()?;
            self.nested(Self::command)?;
            self.syntax.functions.push(start..self.last_end);
            self.assigned.truncate(assigned);
            return Ok(());
        }
        if self.sees_arithmetic() {
            self.double_parentheses()?;
        } else if self.eat("(") {
            self.list()?;
            self.close(start, ")")?;
            self.folder.clone_from(&folder);
        } else {
            match OPENERS.into_iter().find(|opener| self.eat_keyword(opener)) {
                None => return self.simple_command(),
                Some("{") => self.list().and_then(|_| self.close(start, "}"))?,
                Some("if") => self.branches(start)?,
                Some("while" | "until") => self.condition().and_then(|()| self.body(start))?,
                Some("case") => self.case(start)?,
                Some("[[") => self.test(start)?,
                Some(_) => self.for_loop(start)?,
            }
        }
        self.syntax.compound = true;
        self.syntax.may_skip_cd |= self.folder != folder;
        self.assigned.truncate(assigned);
        let mut command = Command::default();
        self.blanks();
        while self.redirect(&mut command)? {
            self.blanks();
        }
        self.record(command);
        Ok(())
    }

    /// Takes `name()` or `function name`, if that comes next.
    fn function_header(&mut self) -> Scan<bool> {
        let keyword = self.eat_keyword("function");
        self.blanks();
        let is_name = |c: char| !ends_word(c) && !"=$'\"`\\".contains(c);
        let after_name = self.rest().trim_start_matches(is_name);
        let parentheses = after_name.trim_start_matches([' ', '\t']).strip_prefix('(');
        let after = parentheses.and_then(|inside| inside.trim_start_matches(' ').strip_prefix(')'));
        if !keyword && (after.is_none() || after_name.len() == self.rest().len()) {
            return Ok(false);
        }
        self.word()?;
        self.at = after.map_or(self.at, |after| self.at.max(self.source.len() - after.len()));
        Ok(true)
    }

    fn condition(&mut self) -> Scan {
        let before = self.syntax.substitutions.len();
        self.list()?;
        for inner in self.substitutions_since(before) {
            inner.tested = true;
        }
        Ok(())
    }

    fn branches(&mut self, start: usize) -> Scan {
        loop {
            self.condition()?;
            self.close(start, "then")?;
            self.list_apart()?;
            if !self.eat_keyword("elif") {
                break;
            }
        }
        if self.eat_keyword("else") {
            self.list()?;
        }
        self.close(start, "fi")
    }

    fn body(&mut self, start: usize) -> Scan {
        let braces = self.eat_keyword("{");
        if !braces {
            self.close(start, "do")?;
        }
        self.list()?;
        self.close(start, if braces { "}" } else { "done" })
    }

    fn for_loop(&mut self, start: usize) -> Scan {
        self.blanks();
        if self.sees_arithmetic() {
            self.double_parentheses()?;
        } else {
            let variable = self.word()?;
            self.gaps()?;
            let mut loose = Vec::new();
            if self.eat_keyword("in") {
                self.blanks();
                while self.sees_word() {
                    loose.push(self.word()?);
                    self.blanks();
                }
            }
            self.bindings.push((variable.text.clone(), start..self.at));
            self.assigned.insert(variable.text);
            self.record(Command { loose, ..Command::default() });
        }
        self.blanks();
        self.eat(";");
        self.gaps()?;
        self.body(start)
    }

    /// Reads a word that must stay one word and must not turn into syntax.
    fn operand(&mut self, read: fn(&mut Self) -> Scan<Lexeme>) -> Scan<Lexeme> {
        self.gaps()?;
        let word = read(self)?;
        self.mark(&word.span, |spot| (spot.arity, spot.touchy) = (Arity::Joined, true));
        self.gaps()?;
        Ok(word)
    }

    fn case(&mut self, start: usize) -> Scan {
        self.operand(Self::word)?;
        self.close(start, "in")?;
        loop {
            self.gaps()?;
            if self.sees_keyword("esac") || self.peek().is_none() {
                return self.close(start, "esac");
            }
            self.eat("(");
            self.operand(Self::word)?;
            while self.eat("|") {
                self.operand(Self::word)?;
            }
            self.close(start, ")")?;
            self.list_apart()?;
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&")) {
                return self.close(start, "esac");
            }
        }
    }

    /// Reads the inside of `[[ ]]`.
    fn test(&mut self, start: usize) -> Scan {
        let (before, mut loose) = (self.syntax.substitutions.len(), Vec::<Lexeme>::new());
        loop {
            self.gaps()?;
            if self.sees_keyword("]]") || self.peek().is_none() {
                break;
            } else if loose.last().is_some_and(|last| last.text == "=~") {
                loose.push(self.operand(Self::regex)?);
            } else if self.sees_word() {
                loose.push(self.operand(Self::word)?);
            } else {
                self.bump();
            }
        }
        for pair in loose.windows(2) {
            let compares = |word: &Lexeme| COMPARISONS.contains(&word.text.as_str());
            if compares(&pair[0]) {
                self.evaluate(&pair[1].span);
            } else if compares(&pair[1]) {
                self.evaluate(&pair[0].span);
            } else if pair[0].text == "-v" {
                self.mark(&pair[1].span, |spot| spot.reread = true);
            }
        }
        for inner in self.substitutions_since(before) {
            inner.decides = true;
        }
        // Here a pattern is matched against text, not against files.
        let loose = loose.into_iter().map(|word| Lexeme { expands: false, ..word }).collect();
        self.record(Command { loose, ..Command::default() });
        self.close(start, "]]")
    }
}
