//! A graph in the languages of other tools: Graphviz's DOT and Mermaid.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::model::{EDGE_COLOUR, Edge, Graph, INK, Kind, Look, Node};
use crate::text::words::one_line;

fn label(node: &Node, escape: fn(&str) -> String, line_break: &str) -> String {
    let name = escape(&one_line(node.name));
    match node.caption() {
        caption if caption.is_empty() => name,
        caption => format!("{name}{line_break}{caption}"),
    }
}

pub fn dot(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    let direction = if graph.sideways { "LR" } else { "TB" };
    writeln!(out, "digraph datamake {{")?;
    writeln!(out, "  graph [rankdir={direction}, pad=0.2, ranksep=0.45];")?;
    writeln!(
        out,
        "  node [shape=box, style=\"filled,rounded\", margin=\"0.18,0.08\", \
         fontname=\"Helvetica\", fontsize=11, fontcolor=\"{INK}\"];"
    )?;
    writeln!(out, "  edge [color=\"{EDGE_COLOUR}\", arrowsize=0.7];")?;
    for node in &graph.nodes {
        let shape = match node.kind {
            Kind::Source => ", shape=note, style=filled, height=0.35",
            Kind::Target => "",
            Kind::Task => ", shape=octagon, style=filled, margin=0.04",
        };
        let (id, label, Look { fill, line, .. }) =
            (node.id, label(node, in_dot, "\\n"), node.look());
        writeln!(
            out,
            "  n{id} [label=\"{label}\", fillcolor=\"{fill}\", color=\"{line}\"{shape}];"
        )?;
    }
    for Edge { from, to } in &graph.edges {
        writeln!(out, "  n{from} -> n{to};")?;
    }
    writeln!(out, "}}")
}

/// Graphviz expands `\N` and HTML entities even in a quoted label.
fn in_dot(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

pub fn mermaid(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    writeln!(out, "flowchart {}", if graph.sideways { "LR" } else { "TB" })?;
    let mut looks = BTreeMap::new();
    for node in &graph.nodes {
        let (open, close) = match node.kind {
            Kind::Source => ("[/", "/]"),
            Kind::Target => ("(", ")"),
            Kind::Task => ("{{", "}}"),
        };
        let (label, look) = (label(node, in_mermaid, "<br>"), node.look());
        writeln!(out, "  n{}{open}\"{label}\"{close}:::{}", node.id, look.class)?;
        looks.insert(look.class, look);
    }
    for Edge { from, to } in &graph.edges {
        writeln!(out, "  n{from} --> n{to}")?;
    }
    for Look { class, fill, line } in looks.values() {
        writeln!(out, "  classDef {class} fill:{fill},stroke:{line},color:{INK}")?;
    }
    Ok(())
}

/// A label can hold HTML, Markdown, maths and icons, so all but plain punctuation is an entity.
fn in_mermaid(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_ascii_punctuation() && !"./{}-=,".contains(character) {
            escaped += &format!("#{};", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}
