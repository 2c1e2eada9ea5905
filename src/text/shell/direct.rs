//! Recipes so plain that their programs can be started without a shell.

use std::sync::LazyLock;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::quote::quote;
use super::syntax::{HOLE, Lexeme, Quote, Spot, Syntax, pieces};

/// Bash runs these itself, and a program of the same name may behave differently.
const BUILTINS: &str = ". : [ alias bg bind break builtin caller cd command compgen complete \
    compopt continue declare dirs disown echo enable eval exec exit export false fc fg getopts \
    hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray \
    readonly return set shift shopt source suspend test times trap true type typeset ulimit umask \
    unalias unset wait";

/// One program of a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// The program and its arguments; never empty.
    pub words: Vec<String>,
    /// In the order in which they are opened.
    pub redirects: Vec<(Redirect, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Redirect {
    Read,
    Write,
    Append,
}

const REDIRECTS: [(&str, Redirect); 3] =
    [("<", Redirect::Read), (">", Redirect::Write), (">>", Redirect::Append)];

impl Stage {
    /// The same command for bash.
    pub fn text(&self) -> String {
        let mut words: Vec<_> = self.words.iter().map(|word| quote(word)).collect();
        for (redirect, path) in &self.redirects {
            let operator = REDIRECTS.iter().filter(|(_, known)| known == redirect);
            words.extend(operator.map(|(operator, _)| (*operator).into()));
            words.push(quote(path));
        }
        words.join(" ")
    }
}

/// A pipeline of plain words, with its placeholders still open.
#[derive(Debug)]
pub struct Direct(Vec<OpenStage>);

#[derive(Debug)]
struct OpenStage {
    words: Vec<OpenWord>,
    redirects: Vec<(Redirect, OpenWord)>,
}

#[derive(Debug)]
struct OpenWord {
    text: String,
    /// It is only bare placeholders, so empty lists leave no word.
    may_vanish: bool,
}

impl Direct {
    pub fn new(source: &str, syntax: &Syntax) -> Option<Self> {
        if syntax.compound || syntax.statements.len() != 1 || !syntax.backgrounds.is_empty() {
            return None;
        }
        let open = |word: &Lexeme| {
            let may_vanish =
                source[word.span.clone()].replace("\\\n", "").chars().all(|c| c == HOLE);
            (!word.expands).then(|| OpenWord { text: word.text.clone(), may_vanish })
        };
        let redirect = |(operator, target): &(String, Lexeme)| {
            Some((REDIRECTS.iter().find(|(known, _)| known == operator)?.1, open(target)?))
        };
        let stages = syntax.commands.iter().map(|command| {
            let words = command.words.iter().map(open).collect::<Option<_>>()?;
            let redirects = command.redirects.iter().map(redirect).collect::<Option<_>>()?;
            (command.loose.is_empty() && !is_builtin(command.name()))
                .then_some(OpenStage { words, redirects })
        });
        stages.collect::<Option<_>>().map(Self)
    }

    /// The stages with these values, unless that makes one a job for bash after all.
    pub fn fill(&self, spots: &[Spot], values: &[Vec<String>]) -> Option<Vec<Stage>> {
        let fill = |open: &OpenStage| {
            let mut stage = Stage::default();
            for word in &open.words {
                word.fill(spots, values, &mut stage.words);
            }
            for (redirect, target) in &open.redirects {
                let mut paths = Vec::new();
                target.fill(spots, values, &mut paths);
                // Bash has its own idea of `/dev/stdout` and the like.
                let path =
                    paths.pop().filter(|path| path == "/dev/null" || !path.starts_with("/dev/"))?;
                stage.redirects.push((*redirect, path));
            }
            (!is_builtin(stage.words.first()?)).then_some(stage)
        };
        self.0.iter().map(fill).collect()
    }
}

fn is_builtin(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| BUILTINS.split(' ').collect());
    name.starts_with('%') || NAMES.contains(name)
}

impl OpenWord {
    fn fill(&self, spots: &[Spot], values: &[Vec<String>], words: &mut Vec<String>) {
        let mut current = (!self.may_vanish).then(String::new);
        for piece in pieces(&self.text) {
            match piece {
                Ok("") => {}
                Ok(text) => current.get_or_insert_default().push_str(text),
                Err(hole) => {
                    for (index, item) in values[hole].iter().enumerate() {
                        match (index, spots[hole].quote) {
                            (0, _) => {}
                            (_, Quote::Bare) => words.extend(current.take()),
                            _ => current.get_or_insert_default().push(' '),
                        }
                        current.get_or_insert_default().push_str(item);
                    }
                }
            }
        }
        words.extend(current);
    }
}
