//! Columns of text without borders, which read well and survive `grep` and `awk`.

use std::fmt::{self, Display};

use console::{Style, measure_text_width};

use crate::text::words::one_line;

/// A wider cell pushes the rest of its own row along, and does not widen every other row.
const WIDEST_COLUMN: usize = 72;

/// Text of any origin, made harmless, and its colour.
#[derive(Clone, Debug)]
pub struct Cell {
    text: String,
    width: usize,
    style: Style,
}

impl Cell {
    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        let text = one_line(text.as_ref());
        Self { width: measure_text_width(&text), text, style }
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}

/// Prints with `Display`. A column with nothing below its heading is left out.
#[derive(Clone, Debug, Default)]
pub struct Table {
    headings: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
    right: Vec<usize>,
    indent: usize,
    stderr: bool,
}

impl Table {
    /// For a table with no headings, use `Table::default()`.
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let heading = |text| Cell::styled(text, Style::new().bold());
        Self { headings: headings.into_iter().map(heading).collect(), ..Self::default() }
    }

    /// Aligns these columns, counted from 0, to the right.
    pub fn right(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { right: columns.into_iter().collect(), ..self }
    }

    pub fn indent(self, indent: usize) -> Self {
        Self { indent, ..self }
    }

    /// Colours it if standard error, rather than standard output, is a terminal.
    pub fn for_stderr(self) -> Self {
        Self { stderr: true, ..self }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// Zero for a column that is left out.
    fn widths(&self) -> Vec<usize> {
        let mut widths = Vec::new();
        for row in &self.rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width.min(WIDEST_COLUMN).max(*width);
            }
        }
        for (width, heading) in widths.iter_mut().zip(&self.headings).filter(|(w, _)| **w > 0) {
            *width = heading.width.max(*width);
        }
        widths
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths = self.widths();
        let headings = Some(&self.headings).filter(|h| !h.is_empty() && !self.rows.is_empty());
        for row in headings.into_iter().chain(&self.rows) {
            // Spaces are owed until text follows, so that no line ends in them.
            let mut owed = self.indent;
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                if width == 0 {
                    continue;
                }
                let slack = width.saturating_sub(cell.width);
                let before = if self.right.contains(&column) { slack } else { 0 };
                owed += before;
                if !cell.text.is_empty() {
                    let text = cell.style.apply_to(&cell.text);
                    let text = if self.stderr { text.for_stderr() } else { text };
                    write!(f, "{:owed$}{text}", "")?;
                    owed = 0;
                }
                owed += slack - before + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use console::strip_ansi_codes;

    use super::Table;

    #[test]
    fn columns_line_up_by_width_and_empty_ones_go() {
        let mut table = Table::new(["name", "unused", "n", "note"]).right([2]);
        table.row(["日本語", "", "7", ""]);
        table.row(["a\nb", "", "120", "x"]);
        let expected = "name      n  note\n日本語    7\na b     120  x\n";
        assert_eq!(strip_ansi_codes(&table.to_string()), expected);
    }
}
