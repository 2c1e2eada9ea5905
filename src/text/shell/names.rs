//! The files and environment variables that a script names.

use std::collections::HashMap;

use super::find;
use super::scanner::scan;
use super::syntax::{Command, HOLE, Lexeme, Syntax, UNKNOWN};
use crate::text::mentions::{code, python};
use crate::text::path;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];
/// Commands that make no files. The empty one stands for assignments.
const HARMLESS: [&str; 11] =
    ["", "[", "cat", "cd", "du", "echo", "find", "ls", "printf", "pushd", "test"];
/// Longer text is no file name.
const LONGEST: usize = 1024;

/// What a script does with a name. Where it does several things, the last of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Read,
    /// A command gets it or runs in it, and may fill it if it is a folder.
    Handed,
    /// If it is a glob, there is little doubt which files it is for.
    Matched,
    /// It is redirected to, or handed to `tee`.
    Written,
}

/// Candidate file names in the order of first mention.
#[derive(Default)]
pub struct Names {
    pub files: Vec<(String, Use)>,
    /// Those that follow an expansion, such as `lib.sh` in `$HERE/lib.sh`.
    pub tails: Vec<String>,
    pub variables: Vec<String>,
    index: HashMap<String, usize>,
    may_skip_cd: bool,
}

/// Whether the first line of a script asks for a shell.
pub fn has_shell_shebang(text: &str) -> bool {
    let line = text.strip_prefix("#!").and_then(|text| text.lines().next()).unwrap_or_default();
    line.split_whitespace().any(is_shell)
}

fn is_shell(program: &str) -> bool {
    SHELLS.contains(&path::split(program).1)
}

fn is_glob(word: &Lexeme) -> bool {
    word.text.contains(['*', '?', '[', '{'])
}

/// Whether the first of these commands deletes the files that it names or finds.
fn deletes(commands: &[Command]) -> bool {
    let is = |command: &Command, program: &str| path::split(command.name()).1 == program;
    let removes = |command: &Command| {
        command.words.iter().any(|word| matches!(path::split(&word.text).1, "rm" | "-delete"))
    };
    match commands {
        [first, ..] if is(first, "rm") || is(first, "find") && removes(first) => true,
        [first, next, ..] => is(first, "find") && is(next, "xargs") && removes(next),
        _ => false,
    }
}

impl Names {
    /// What a shell script with no placeholders names, if it can be read.
    pub fn of_shell(text: &str) -> Option<Self> {
        let syntax = scan(&text.replace(HOLE, " ")).ok()?;
        Some(Self::of_syntax(&syntax))
    }

    /// What a script for any interpreter names.
    pub fn of_interpreted(text: &str) -> Self {
        has_shell_shebang(text).then(|| Self::of_shell(text)).flatten().unwrap_or_else(|| {
            let mut names = Self::default();
            let python = text.lines().next().is_some_and(python::is_shebang);
            names.add_code("", &code::without_comments(text), python);
            names
        })
    }

    pub(super) fn of_syntax(syntax: &Syntax) -> Self {
        let (variables, may_skip_cd) = (syntax.variables.clone(), syntax.may_skip_cd);
        let mut names = Self { variables, may_skip_cd, ..Self::default() };
        let mut words = syntax.commands.iter().flat_map(|command| &command.words);
        let python =
            words.any(|word| python::is_program(&word.text) || word.text.starts_with(UNKNOWN));
        for (at, command) in syntax.commands.iter().enumerate() {
            names.add_command(command, deletes(&syntax.commands[at..]), python);
        }
        for (folder, text) in &syntax.documents {
            names.add_code(folder, &code::without_comments(text), python);
        }
        names
    }

    fn add_command(&mut self, command: &Command, deletes: bool, python: bool) {
        let (folder, program) = (&command.folder, path::split(command.name()).1);
        let usage = if HARMLESS.contains(&program) { Use::Read } else { Use::Handed };
        if usage == Use::Handed && !command.words.iter().any(is_glob) {
            self.add("", folder, usage);
        }
        let mut in_shell = false;
        for (index, word) in command.words.iter().enumerate() {
            let previous = index.checked_sub(1).map_or("", |index| &command.words[index].text);
            // Outputs are not to be built only to be deleted.
            if is_glob(word) && (deletes || self.add_special_glob(command, index)) {
                continue;
            }
            if program == "tee" && index > 0 {
                self.add(folder, &word.text, Use::Written);
            } else if python && let Some(module) = python::module(previous, &word.text) {
                for file in &python::program_files(module) {
                    self.add(folder, file, Use::Read);
                }
            } else if in_shell && previous.starts_with('-') && previous.ends_with('c') {
                self.add_inner_shell(folder, &word.text);
            }
            in_shell |= is_shell(&word.text);
            // A command without a slash comes from `PATH`.
            if index > 0 || word.text.contains(['/', HOLE]) {
                self.add_word(folder, word, usage, python);
            }
        }
        for word in &command.loose {
            self.add_word(folder, word, Use::Read, python);
        }
        self.add_redirects(command, python);
    }

    /// Takes a glob that does not stand for files to read in the command's folder. False if it does.
    fn add_special_glob(&mut self, command: &Command, index: usize) -> bool {
        let before = |by: usize| index.checked_sub(by).map_or("", |at| &command.words[at].text);
        let (glob, option) = (before(0), before(1));
        if path::split(command.name()).1 != "find" || !matches!(option, "-name" | "-iname") {
            return option == "--exclude" || glob.starts_with("--exclude=");
        }
        if matches!(before(2), "!" | "-not") {
            return true;
        }
        let Some(globs) = find::globs(command, option, glob) else { return false };
        for glob in globs {
            self.add(&command.folder, &glob, Use::Matched);
        }
        true
    }

    /// Another shell expands what this one only quotes.
    fn add_inner_shell(&mut self, folder: &str, script: &str) {
        let inner = Self::of_syntax(&scan(&script.replace(HOLE, "_")).unwrap_or_default());
        self.variables.extend(inner.variables);
        for (file, usage) in inner.files.iter().filter(|(_, usage)| *usage != Use::Written) {
            self.add(folder, file, *usage);
        }
    }

    fn add_redirects(&mut self, command: &Command, python: bool) {
        let folder = &command.folder;
        for (operator, target) in &command.redirects {
            let descriptor = operator.ends_with('&') && target.text.parse::<u8>().is_ok();
            if operator.ends_with("<<<") {
                self.add_code(folder, &target.text, python);
            } else if !operator.contains("<<") && !descriptor {
                let usage = if operator.contains('>') { Use::Written } else { Use::Read };
                self.add(folder, &target.text, usage);
            }
        }
    }

    fn add_word(&mut self, folder: &str, word: &Lexeme, usage: Use, python: bool) {
        let is_matched = word.expands && is_glob(word);
        let word = &word.text;
        self.add(folder, word, if is_matched { Use::Matched } else { usage });
        if let Some((_, value)) = word.split_once('=') {
            self.add(folder, value, usage);
        }
        // A file name that sticks to its option, as in `-fprogram.awk`.
        if let Some(name) = word.strip_prefix('-').and_then(|option| option.get(1..))
            && name.contains('.')
            && !word.starts_with("--")
        {
            self.add(folder, name, Use::Read);
        }
        self.add_code(folder, word, python);
    }

    fn add_code(&mut self, folder: &str, text: &str, python: bool) {
        for name in code::words(text).chain(code::strings(text)) {
            self.add(folder, name, Use::Read);
        }
        for name in &code::joined_strings(text) {
            self.add(folder, name, Use::Read);
        }
        if python {
            for file in &python::imported_files(text) {
                self.add(folder, file, Use::Read);
            }
        }
        self.variables.extend(code::variables(text).map(str::to_owned));
    }

    fn add(&mut self, folder: &str, name: &str, usage: Use) {
        let written = usage == Use::Written;
        let here = name
            .strip_prefix(UNKNOWN)
            .and_then(|rest| rest.strip_prefix('.')?.strip_prefix(UNKNOWN)?.strip_prefix('/'));
        let name = here.unwrap_or(name);
        // SQLite takes a file with its options in this form.
        let url = name.strip_prefix("file:").filter(|rest| !rest.starts_with("//"));
        let name = url.and_then(|url| url.split('?').next()).unwrap_or(name);
        let name = if usage == Use::Handed { name.trim_end_matches('/') } else { name };
        if let Some((_, tail)) = name.rsplit_once(UNKNOWN) {
            self.tails.extend(tail.strip_prefix('/').filter(|_| !written).map(str::to_owned));
            return;
        }
        let odd = name.len() > LONGEST || name.contains('\n') || name.contains("://");
        if odd
            || name.is_empty()
            || name.starts_with('-')
            || name.starts_with("/dev/")
            || name.ends_with('/')
        {
            return;
        }
        // A quoted glob is for a tool, which may apply it anywhere unless it names a folder.
        let has_folder = name.split_once('*').is_some_and(|(start, _)| start.contains('/'));
        let (is_lost, folder) = match folder.strip_prefix(UNKNOWN) {
            Some(guess) => (true, guess.trim_start_matches('/')),
            None => (false, folder),
        };
        let usage = match usage {
            Use::Read | Use::Handed if has_folder => Use::Matched,
            Use::Matched if is_lost && !has_folder => Use::Read,
            usage => usage,
        };
        if folder.is_empty() || name.starts_with('/') {
            return self.insert(name, usage);
        }
        self.insert(&format!("{folder}/{name}"), usage);
        // The `cd` may not have been taken. A glob would bring in much, so it needs a cause for doubt.
        if !written && (is_lost || self.may_skip_cd || !name.contains('*')) {
            self.insert(name, Use::Read);
        }
    }

    fn insert(&mut self, name: &str, usage: Use) {
        // A placeholder can hold slashes, so only the caller can tidy a path around one.
        let name = if name.contains(HOLE) { name.into() } else { path::normalize(name) };
        if let Some(&index) = self.index.get(&*name) {
            self.files[index].1 = usage.max(self.files[index].1);
        } else if !matches!(&*name, "." | "..") {
            self.index.insert(name.to_string(), self.files.len());
            self.files.push((name.into_owned(), usage));
        }
    }
}
