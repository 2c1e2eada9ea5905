//! Parameters from a YAML, JSON or TOML file, with each value's spelling kept.

mod json;
mod toml;
mod yaml;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use miette::NamedSource;

use super::model::Kind;
use super::source::{self, Limit};
use super::value;
use crate::text::problem::{Place, Problem, Result, line_at};
use crate::text::template::as_name;
use crate::text::units;

const LIMIT: Limit = Limit(16 << 20, "16 MiB");
const DEEPEST: usize = 32;
/// Aliases let a small file stand for a huge one, so what it unfolds to is limited too.
const MOST_UNFOLDED: usize = 64 << 20;

/// One parameter of a file.
#[derive(Debug)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
    /// A null has none.
    pub items: Option<Vec<String>>,
    pub place: Place,
}

impl Entry {
    /// Its value with its type, unless that is how these items read when written bare.
    pub fn unless_told_by(&self, told: Option<&[String]>) -> Option<String> {
        let looks_typed = |text: &str| {
            text.parse::<f64>().is_ok() || text == "null" || units::boolean(text).is_some()
        };
        match (self.kind, self.items.as_deref()) {
            (_, None) => Some("null".into()),
            (Kind::String, Some([text])) if looks_typed(text) => Some(format!("{text:?}")),
            (Kind::List, Some([only])) => Some(format!("[{only}]")),
            (_, Some(items)) => (Some(items) != told).then(|| items.join(",")),
        }
    }
}

/// What the three formats have in common. Clones are cheap, for YAML's aliases.
#[derive(Clone)]
enum Tree {
    Null,
    Scalar(Rc<str>, Kind),
    List(Rc<[Tree]>),
    Map(Rc<[Pair]>),
}

#[derive(Clone)]
struct Pair {
    key: Rc<str>,
    span: Range<usize>,
    value: Tree,
}

/// Why a file could not be parsed, and at which byte.
struct Flaw(String, usize);

impl Flaw {
    fn too_deep(at: usize) -> Self {
        Self(format!("values are nested more than {DEEPEST} deep"), at)
    }
}

/// A file's names and values as `--param` would give them. Nulls set nothing.
pub fn read(path: &str) -> Result<Vec<(String, String)>> {
    let pair = |entry: Entry| Some((entry.name, value::spell(entry.kind, &entry.items?)));
    Ok(entries(path)?.into_iter().filter_map(pair).collect())
}

/// A file's parameters in the order written, with dots in the names of nested keys.
pub fn entries(path: &str) -> Result<Vec<Entry>> {
    let extension = path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let parse = match extension.as_str() {
        "yaml" | "yml" => yaml::parse,
        "json" => json::parse,
        "toml" => toml::parse,
        _ => {
            return Err(Problem::new(format!("cannot tell the format of `{path}`"))
                .advise("a params file's name ends in .yaml, .yml, .json or .toml"));
        }
    };
    let file = Arc::new(NamedSource::new(path, source::read(path, LIMIT)?));
    let mut flat = Flat { file: &file, entries: Vec::new(), names: HashSet::default(), size: 0 };
    let flattened = parse(file.inner()).and_then(|tree| match tree {
        Tree::Null => Ok(()),
        Tree::Map(_) => flat.add(String::new(), &tree, &(0..0), 0),
        _ => Err(Flaw("it must hold names with values, such as `trees: 100`".into(), 0)),
    });
    flattened.map(|()| flat.entries).map_err(|Flaw(cause, at)| {
        let at = file.inner().floor_char_boundary(at);
        let place = Place { file: file.clone(), span: at..at };
        let problem = Problem::new(format!("{place}: {cause}")).at(&place, "here");
        match file.inner().find('\u{A0}').map(|at| line_at(file.inner(), at)) {
            Some(line) => problem.advise(format!("line {line} has a no-break space: retype it")),
            None => problem,
        }
    })
}

struct Flat<'a> {
    file: &'a Arc<NamedSource<String>>,
    entries: Vec<Entry>,
    names: HashSet<String>,
    size: usize,
}

impl Flat<'_> {
    fn add(
        &mut self,
        name: String,
        tree: &Tree,
        span: &Range<usize>,
        depth: usize,
    ) -> Result<(), Flaw> {
        if depth > DEEPEST {
            return Err(Flaw::too_deep(span.start));
        }
        self.grow(name.len(), span)?;
        if !self.names.insert(name.clone()) {
            return Err(Flaw(format!("`{name}` is given twice"), span.start));
        }
        let below = |key: &str| if depth == 0 { key.to_owned() } else { format!("{name}.{key}") };
        let (kind, items) = match tree {
            Tree::Null => (Kind::String, None),
            Tree::Scalar(text, kind) => (*kind, Some(vec![self.copy(text, span)?])),
            Tree::Map(pairs) => {
                let add = |pair: &Pair| {
                    self.add(below(&as_name(&pair.key)), &pair.value, &pair.span, depth + 1)
                };
                return pairs.iter().try_for_each(add);
            }
            Tree::List(items)
                if items.iter().any(|i| matches!(i, Tree::Map(_) | Tree::List(_))) =>
            {
                let add =
                    |(n, item): (usize, _)| self.add(below(&n.to_string()), item, span, depth + 1);
                return items.iter().enumerate().try_for_each(add);
            }
            Tree::List(items) => {
                let texts = items.iter().map(|item| match item {
                    Tree::Scalar(text, _) => self.copy(text, span),
                    _ => self.copy("null", span),
                });
                (Kind::List, Some(texts.collect::<Result<_, _>>()?))
            }
        };
        let place = Place { file: self.file.clone(), span: span.clone() };
        self.entries.push(Entry { name, kind, items, place });
        Ok(())
    }

    fn copy(&mut self, text: &str, span: &Range<usize>) -> Result<String, Flaw> {
        self.grow(text.len(), span).map(|()| text.to_owned())
    }

    fn grow(&mut self, bytes: usize, span: &Range<usize>) -> Result<(), Flaw> {
        self.size += bytes + 64;
        if self.size > MOST_UNFOLDED {
            Err(Flaw("its values take more than 64 MiB".into(), span.start))
        } else {
            Ok(())
        }
    }
}
