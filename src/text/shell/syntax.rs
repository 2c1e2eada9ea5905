//! What reading a bash script finds out about it.

use std::ops::Range;

/// Stands for a placeholder in a script, which can hold no such character of its own.
/// In unquoted text, a pair of them surrounds the placeholder's index.
pub const HOLE: char = '\0';
/// Stands in unquoted text for what only running the script can tell.
pub const UNKNOWN: char = '\x01';

#[derive(Debug, Default)]
pub struct Syntax {
    /// One for each placeholder.
    pub spots: Vec<Spot>,
    pub edits: Vec<Edit>,
    pub commands: Vec<Command>,
    /// The stages of each pipeline that has more than one.
    pub pipelines: Vec<Pipeline>,
    /// The statements that nothing encloses.
    pub statements: Vec<Statement>,
    pub substitutions: Vec<Substitution>,
    pub functions: Vec<Range<usize>>,
    /// The place after each `&`.
    pub backgrounds: Vec<usize>,
    /// Each here-document's folder and unquoted text.
    pub documents: Vec<(String, String)>,
    /// The variables that are expanded before anything assigns them.
    pub variables: Vec<String>,
    /// Where `PIPESTATUS` is read.
    pub status_reads: Vec<usize>,
    /// Whether there is more to it than simple commands and pipes.
    pub compound: bool,
    /// A `cd` stands in a branch, a loop or a chain, so that a later command may run without it.
    pub may_skip_cd: bool,
}

/// Where a placeholder stands.
#[derive(Clone, Debug, Default)]
pub struct Spot {
    pub quote: Quote,
    pub arity: Arity,
    /// How many command substitutions enclose it.
    pub level: usize,
    /// Bash reads this text twice, or differently by version, so odd values go by variable.
    pub indirect: bool,
    /// The delimiters of the here-documents around it.
    pub fence: String,
    /// Bash evaluates it as arithmetic, which can run commands.
    pub number: bool,
    /// Bash may expand it a second time, as it does with the name of a variable.
    pub reread: bool,
    /// Next to this text even letters and digits mean something, unless they are quoted.
    pub touchy: bool,
    /// It may be a bound of `{1..9}`, which works only without quotes.
    pub bound: bool,
    /// It stands where bash looks for options of its own.
    pub leading: bool,
    /// What to write for an empty list, so that the text around it keeps its meaning.
    pub filler: &'static str,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Quote {
    #[default]
    Comment,
    Bare,
    Single,
    Double,
    /// `$'…'`
    Ansi,
    /// In a here-document. One with a quoted delimiter is known by where its text starts.
    Document(Option<usize>),
    /// After the operator of a `${x…}` that is itself quoted.
    Operand(Operand),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Text,
    Pattern,
    Replacement,
}

/// What a bare list gives.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Arity {
    #[default]
    Words,
    /// One word, where a second would be taken for a command.
    Joined,
    /// A redirection's file.
    One,
}

/// A change to the script's text.
#[derive(Debug)]
pub struct Edit {
    pub span: Range<usize>,
    pub text: String,
    pub when: When,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Always,
    /// In what runs, but not in what is shown.
    Strict,
    /// When this quoted here-document has to expand a variable.
    Expanding(usize),
}

/// One word of the script.
#[derive(Clone, Debug, Default)]
pub struct Lexeme {
    pub span: Range<usize>,
    /// Without its quotes.
    pub text: String,
    /// Whether bash does more to it than remove quotes.
    pub expands: bool,
}

/// A simple command, or the loose words of a compound one.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub span: Range<usize>,
    /// Assignments in front, and words that are no arguments.
    pub loose: Vec<Lexeme>,
    pub words: Vec<Lexeme>,
    /// Each operator with its descriptor, and its target.
    pub redirects: Vec<(String, Lexeme)>,
    /// Where `cd` has led, as unquoted text. Empty for the project's folder, and it starts with
    /// [`UNKNOWN`] if that is a mere guess.
    pub folder: String,
}

impl Command {
    pub fn name(&self) -> &str {
        self.words.first().map_or("", |word| &word.text)
    }
}

#[derive(Debug)]
pub struct Pipeline {
    pub span: Range<usize>,
    pub stages: Vec<Range<usize>>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub span: Range<usize>,
    pub background: bool,
    /// Whether it has `&&` or `||`.
    pub chained: bool,
}

/// `$( )`, backticks, `<( )` or `>( )`.
#[derive(Debug)]
pub struct Substitution {
    /// `$`, `<` or `>`.
    pub kind: u8,
    pub start: usize,
    pub last: Statement,
    /// It is part of a condition.
    pub tested: bool,
    /// It stands before `&&`, where bash looks away from failures.
    pub chained: bool,
    /// Its command is a test or an assignment, which turns it into a condition before `&&`.
    pub decides: bool,
}

/// Why a script cannot be read, and where.
#[derive(Debug)]
pub struct Fault {
    pub at: usize,
    pub message: String,
    pub advice: &'static str,
}

pub type Scan<T = ()> = Result<T, Fault>;

/// The length of the variable name at the front.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// The text and the placeholder indexes that unquoted text consists of.
pub fn pieces(text: &str) -> impl Iterator<Item = Result<&str, usize>> {
    text.split(HOLE).enumerate().map(|(index, piece)| match piece.parse() {
        Ok(hole) if index % 2 == 1 => Err(hole),
        _ => Ok(piece),
    })
}
