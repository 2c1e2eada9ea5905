//! KDL text to plain nodes that keep each value's spelling and place.

mod scan;
mod token;

use std::ops::Range;
use std::sync::Arc;

use kdl::{KdlEntry, KdlError, KdlNode, KdlValue};
use miette::{NamedSource, SourceSpan};
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::faults::Faults;
use super::model::Kind;
use crate::text::problem::{Place, Problem, Result};

/// Below this many bytes, starting threads costs more than it saves.
const PARALLEL_FROM: usize = 8 * 1024;

#[derive(Debug)]
pub struct Node {
    pub name: String,
    /// Its name and entries, without its block.
    pub place: Place,
    pub args: Vec<Value>,
    pub props: Vec<Prop>,
    pub block: Option<Vec<Node>>,
}

#[derive(Debug)]
pub struct Prop {
    pub name: String,
    pub place: Place,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub struct Value {
    /// A string's content, or a number as it was written.
    pub text: String,
    pub kind: Kind,
    pub place: Place,
}

impl Node {
    pub fn prop(&self, name: &str) -> Option<&Value> {
        self.props.iter().find(|prop| prop.name == name).map(|prop| &prop.value)
    }

    /// The properties other than `if=` and `unless=`.
    pub fn settings(&self) -> impl Iterator<Item = &Prop> {
        self.props.iter().filter(|prop| !prop.is_condition())
    }

    pub fn children(&self) -> &[Node] {
        self.block.as_deref().unwrap_or_default()
    }
}

impl Prop {
    pub fn is_condition(&self) -> bool {
        matches!(self.name.as_str(), "if" | "unless")
    }
}

impl Value {
    /// The value as it stands in the file, with its quotes.
    pub fn written(&self) -> &str {
        &self.place.file.inner()[self.place.span.clone()]
    }

    /// The place of a stretch of `text`. Escapes and indentation shift it in the file, so it is
    /// found again by counting equal stretches.
    pub fn narrow(&self, span: &Range<usize>) -> Place {
        let found = self.text.get(span.clone()).and_then(|piece| {
            let earlier = self.text[..span.start].matches(piece).count();
            self.written().match_indices(piece).nth(earlier)
        });
        let Some((at, piece)) = found else { return self.place.clone() };
        let start = self.place.span.start + at;
        Place { file: self.place.file.clone(), span: start..start + piece.len() }
    }

    /// Reads the text, and points at it if that fails.
    pub fn read<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        read(&self.text).map_err(|problem| problem.or_at(&self.place, "here"))
    }
}

/// The top-level nodes of a file. What is wrong with the others goes to `faults`.
pub fn parse(name: &str, text: String, faults: &mut Faults) -> Vec<Node> {
    let file = Arc::new(NamedSource::new(name, text));
    let Some((code, spans)) = scan::scan(&file, faults) else { return Vec::new() };
    let parse = |span: &Range<usize>| {
        let piece = Piece { file: &file, start: span.start };
        match KdlNode::parse(&code[span.clone()]) {
            Ok(node) => piece.node(&node),
            Err(error) => Err(piece.explain(&error)),
        }
    };
    let nodes: Vec<_> = if spans.iter().map(Range::len).sum::<usize>() < PARALLEL_FROM {
        spans.iter().map(parse).collect()
    } else {
        spans.par_iter().map(parse).collect()
    };
    nodes.into_iter().filter_map(|node| faults.keep(node)).collect()
}

/// One top-level node's stretch of a file.
struct Piece<'a> {
    file: &'a Arc<NamedSource<String>>,
    start: usize,
}

impl Piece<'_> {
    fn place(&self, span: SourceSpan) -> Place {
        let within = |at| self.file.inner().floor_char_boundary(self.start + at);
        let span = within(span.offset())..within(span.offset() + span.len());
        Place { file: self.file.clone(), span }
    }

    fn node(&self, node: &KdlNode) -> Result<Node> {
        let mut place = self.place(node.name().span());
        let (mut args, mut props) = (Vec::new(), Vec::new());
        for entry in node.entries() {
            let value = self.value(entry)?;
            place.span.end = value.place.span.end;
            match entry.name() {
                Some(key) => {
                    let (name, place) = (key.value().to_owned(), self.place(key.span()));
                    props.push(Prop { name, place, value });
                }
                None => args.push(value),
            }
        }
        let block = node.children().map(|block| block.nodes().iter().map(|n| self.node(n)));
        let block = block.map(Iterator::collect).transpose()?;
        Ok(Node { name: node.name().value().to_owned(), place, args, props, block })
    }

    fn value(&self, entry: &KdlEntry) -> Result<Value> {
        let written = entry.format().map_or("", |format| format.value_repr.as_str());
        let mut place = self.place(entry.span());
        place.span.start = place.span.end - written.len();
        let (text, kind) = match entry.value() {
            KdlValue::String(text) => (text.clone(), Kind::String),
            KdlValue::Integer(_) => (written.to_owned(), Kind::Int),
            KdlValue::Float(_) => (written.trim_start_matches('#').to_owned(), Kind::Float),
            KdlValue::Bool(truth) => (truth.to_string(), Kind::Bool),
            KdlValue::Null => {
                return Err(Problem::new("`#null` has no meaning in a Datafile")
                    .at(&place, "here")
                    .advise("leave it out, or write \"\" for empty text"));
            }
        };
        Ok(Value { text, kind, place })
    }

    fn explain(&self, error: &KdlError) -> Problem {
        let Some(first) = error.diagnostics.first() else {
            let place = self.place((0, 1).into());
            return Problem::new("this node is not valid KDL").at(&place, "from here");
        };
        let cause = first.message.as_deref().unwrap_or("unexpected text");
        let problem = Problem::new(format!("this is not valid KDL: {cause}"));
        let advice = first.help.as_deref().unwrap_or("put values in double quotes");
        problem.at(&self.place(first.span), "here").advise(advice)
    }
}
