//! A graph as SVG that stands alone or sits inside a page: no ids, style sheets or scripts.
//!
//! Each node is a `<g class="node STATE" data-name="NAME">`, for a page to hook into.

use std::io::{self, Write};

use console::measure_text_width;

use super::layout::{Layout, Link, Pair};
use super::model::{EDGE_COLOUR, Graph, INK, Kind, Look, Node};
use crate::report::xml::escape;
use crate::text::words::{count, number, one_line};

const MOST_NODES: usize = 5_000;
const MOST_EDGES: usize = 50_000;
const MOST_NAME_CHARACTERS: usize = 56;
const MARGIN: f64 = 28.0;
const ARROW: f64 = 7.0;
/// A fixed-width font is the only kind whose text can be measured without having the font.
const FONT: &str = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";
const COLUMN_PER_FONT_SIZE: f64 = 0.605;
const NAME_SIZE: f64 = 13.0;
const CAPTION_SIZE: f64 = 11.0;

pub fn write(out: &mut dyn Write, graph: &Graph) -> io::Result<()> {
    if graph.nodes.len() > MOST_NODES || graph.edges.len() > MOST_EDGES {
        let limits = format!("{} nodes and {} edges", number(MOST_NODES), number(MOST_EDGES));
        return Err(refusal(graph, &format!("SVG is limited to {limits}")));
    }
    let turn = |(width, height)| {
        if graph.sideways {
            Pair { along: width, across: height }
        } else {
            Pair { along: height, across: width }
        }
    };
    let sizes: Vec<Pair> = graph.nodes.iter().map(size).map(turn).collect();
    let layout = Layout::new(&sizes, &graph.edges)
        .ok_or_else(|| refusal(graph, "too many of its edges are long to draw it as SVG"))?;
    let canvas = Canvas { graph, layout };

    let (width, height) = canvas.xy(canvas.layout.size);
    let (width, height) = ((width + 2.0 * MARGIN).ceil(), (height + 2.0 * MARGIN).ceil());
    writeln!(
        out,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"graph\" width=\"{width}\" \
         height=\"{height}\" viewBox=\"-{MARGIN} -{MARGIN} {width} {height}\" \
         font-family=\"{FONT}\" text-anchor=\"middle\">"
    )?;
    writeln!(
        out,
        "<g class=\"edges\" fill=\"none\" stroke=\"{EDGE_COLOUR}\" stroke-width=\"1.3\">"
    )?;
    for link in &canvas.layout.links {
        canvas.link(out, link)?;
    }
    for edge in graph.edges.iter().filter(|edge| edge.from == edge.to) {
        canvas.self_loop(out, edge.from)?;
    }
    writeln!(out, "</g>")?;
    for node in &graph.nodes {
        canvas.node(out, node)?;
    }
    writeln!(out, "</svg>")
}

fn refusal(graph: &Graph, cause: &str) -> io::Error {
    let (nodes, edges) = (count(graph.nodes.len(), "node"), count(graph.edges.len(), "edge"));
    let or_rules = if graph.sideways { ", leave out --files" } else { "" };
    let text = format!(
        "this graph has {nodes} and {edges}, and {cause}; \
         name a goal to draw a part{or_rules}, or use --format dot"
    );
    io::Error::new(io::ErrorKind::InvalidInput, text)
}

/// A long name loses its middle, since both ends tell files apart. The tooltip has all of it.
fn short_name(node: &Node) -> String {
    let mut name: Vec<char> = one_line(node.name).chars().collect();
    if name.len() > MOST_NAME_CHARACTERS {
        let kept = MOST_NAME_CHARACTERS / 2;
        name.splice(kept - 1..name.len() - kept, ['…']);
    }
    name.into_iter().collect()
}

fn size(node: &Node) -> (f64, f64) {
    let width = |text: &str, size| measure_text_width(text) as f64 * size * COLUMN_PER_FONT_SIZE;
    let text = width(&short_name(node), NAME_SIZE).max(width(&node.caption(), CAPTION_SIZE)).ceil();
    match node.kind {
        Kind::Source => (text + 28.0, 30.0),
        Kind::Target => (text + 28.0, 46.0),
        Kind::Task => (text + 44.0, 46.0),
    }
}

struct Canvas<'a> {
    graph: &'a Graph<'a>,
    layout: Layout,
}

impl Canvas<'_> {
    fn xy(&self, Pair { along, across }: Pair) -> (f64, f64) {
        if self.graph.sideways { (along, across) } else { (across, along) }
    }

    fn point(&self, along: f64, across: f64) -> String {
        let (x, y) = self.xy(Pair { along, across });
        format!("{x:.1},{y:.1}")
    }

    /// Straight within a layer and curved only between layers, so it crosses no node.
    fn link(&self, out: &mut dyn Write, link: &Link) -> io::Result<()> {
        let (upper, lower) = (&self.layout.spots[link.upper], &self.layout.spots[link.lower]);
        // An edge against the flow runs beside the one that it would otherwise hide.
        let aside = if link.backward { 12.0 } else { 0.0 };
        let (from, to) = (upper.centre.across + aside, lower.centre.across + aside);
        let start = upper.centre.along + upper.size.along / 2.0;
        let end = lower.centre.along - lower.size.along / 2.0;
        let (leave, enter) =
            (upper.centre.along + upper.reach, lower.centre.along - lower.reach - ARROW);
        let middle = f64::midpoint(leave, enter);
        let [a, b, c, d, e, f] =
            [(start, from), (leave, from), (middle, from), (middle, to), (enter, to), (end, to)]
                .map(|(along, across)| self.point(along, across));
        writeln!(out, "<path d=\"M{a} L{b} C{c} {d} {e} L{f}\"/>")?;
        let is_node = |spot| spot < self.graph.nodes.len();
        match link.backward {
            false if is_node(link.lower) => self.arrow(out, end, to, -ARROW),
            true if is_node(link.upper) => self.arrow(out, start, from, ARROW),
            _ => Ok(()),
        }
    }

    fn arrow(&self, out: &mut dyn Write, along: f64, across: f64, back: f64) -> io::Result<()> {
        let tip = self.point(along, across);
        let [left, right] = [-0.5, 0.5].map(|side| self.point(along + back, across + side * ARROW));
        writeln!(
            out,
            "<path d=\"M{tip} L{left} L{right} Z\" fill=\"{EDGE_COLOUR}\" stroke=\"none\"/>"
        )
    }

    /// Round the node's corner, from its side to its top.
    fn self_loop(&self, out: &mut dyn Write, node: usize) -> io::Result<()> {
        let spot = &self.layout.spots[node];
        let (top, side) = (
            spot.centre.along - spot.size.along / 2.0,
            spot.centre.across + spot.size.across / 2.0,
        );
        let [a, b, c, d] = [(16.0, -8.0), (16.0, 26.0), (-34.0, -16.0), (-ARROW, -16.0)]
            .map(|(along, across)| self.point(top + along, side + across));
        writeln!(out, "<path d=\"M{a} C{b} {c} {d}\"/>")?;
        self.arrow(out, top, side - 16.0, -ARROW)
    }

    fn node(&self, out: &mut dyn Write, node: &Node) -> io::Result<()> {
        let spot = &self.layout.spots[node.id];
        let ((x, y), (width, height)) = (self.xy(spot.centre), self.xy(spot.size));
        let (w, h) = (width / 2.0, height / 2.0);
        let Look { class, fill, line } = node.look();
        let name = escape(node.name);
        let help = node.help.map(|help| format!("\n{}", escape(help))).unwrap_or_default();
        write!(
            out,
            "<g class=\"node {class}\" data-name=\"{name}\" transform=\"translate({x:.1},{y:.1})\">\
             <title>{name}{help}</title>"
        )?;
        let shape = match node.kind {
            Kind::Source => {
                format!(
                    "path d=\"M-{w},-{h} H{} l9,9 V{h} H-{w} Z m{},0 v9 h9\"",
                    w - 9.0,
                    width - 9.0
                )
            }
            Kind::Target => {
                format!("rect x=\"-{w}\" y=\"-{h}\" width=\"{width}\" height=\"{height}\" rx=\"8\"")
            }
            Kind::Task => {
                format!("path d=\"M-{w},0 l12,-{h} H{0} L{w},0 l-12,{h} H-{0} Z\"", w - 12.0)
            }
        };
        write!(out, "<{shape} fill=\"{fill}\" stroke=\"{line}\" stroke-width=\"1.3\"/>")?;
        let (name, caption) = (escape(&short_name(node)), node.caption());
        let (baseline, weight) = if caption.is_empty() { (4.5, 400) } else { (-3.0, 600) };
        write!(
            out,
            "<text y=\"{baseline}\" font-size=\"{NAME_SIZE}\" font-weight=\"{weight}\" \
             fill=\"{INK}\">{name}</text>"
        )?;
        if !caption.is_empty() {
            write!(
                out,
                "<text y=\"14\" font-size=\"{CAPTION_SIZE}\" fill=\"#4b5563\">{caption}</text>"
            )?;
        }
        writeln!(out, "</g>")
    }
}
