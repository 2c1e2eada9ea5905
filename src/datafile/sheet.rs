//! Sample sheets and lists of values, as people and spreadsheets save them.

use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use super::source::{self, Limit};
use super::value;
use crate::text::problem::{Context, Problem, Result};
use crate::text::template::{as_name, as_words};

const LIMIT: Limit = Limit(1 << 30, "1 GiB");
/// Read after the file. No text holds a NUL, so a cell that has one swallowed the file's end.
const END: &str = "\n\0";

/// A table of trimmed text. All its cells lie in one string.
#[derive(Debug)]
pub struct Sheet {
    path: String,
    header: Vec<String>,
    text: String,
    /// Where each cell starts in `text`, and then where the last one ends.
    bounds: Vec<u32>,
    /// Each row's first cell, and then the number of cells.
    starts: Vec<u32>,
    lines: Vec<u32>,
}

impl Sheet {
    /// Reads the table whose header is the first row that has `column`.
    pub fn read(path: &str, column: &str) -> Result<Self> {
        let text = source::read(path, LIMIT)?;
        let mut rows = find_header(path, &text, column)?;
        let mut sheet = Self {
            path: path.to_owned(),
            header: rows.cells().map(str::to_owned).collect(),
            text: String::with_capacity(text.len()),
            bounds: vec![0],
            starts: vec![0],
            lines: Vec::new(),
        };
        let key = sheet.column(column)?;
        let alone = sheet.header.iter().filter(|name| !name.is_empty()).count() == 1;
        while rows.advance()? {
            if rows.cells().nth(key).is_some_and(|cell| same(cell, column)) {
                // Sheets that were joined end to end repeat their header.
                if rows.cells().zip(&sheet.header).all(|(cell, name)| same(cell, name)) {
                    continue;
                } else if alone {
                    let advice = format!("reword the title above it, which is just `{column}`");
                    return Err(rows.problem("this looks like a second header").advise(advice));
                }
            }
            sheet.push(&rows)?;
        }
        Ok(sheet)
    }

    fn push(&mut self, rows: &Rows<'_>) -> Result<()> {
        let (width, first, before) = (self.header.len(), self.bounds.len(), self.text.len());
        for (index, cell) in rows.cells().enumerate() {
            if index < width {
                self.text.push_str(cell);
                self.bounds.push(self.text.len() as u32);
            } else if !cell.is_empty() {
                let cause =
                    format!("`{cell}` is in cell {}, but the header has {width}", index + 1);
                let advice = "put a cell that holds the separator in double quotes, with no space \
                              before them; or name the column in the header";
                return Err(rows.problem(&cause).advise(advice));
            }
        }
        if self.text.len() == before {
            self.bounds.truncate(first);
        } else {
            self.starts.push(self.bounds.len() as u32 - 1);
            self.lines.push(rows.line() as u32);
        }
        Ok(())
    }

    /// The index of a column, whatever its letter case and outer spaces. Failing that, `_` stands
    /// for what a placeholder cannot hold.
    pub fn column(&self, name: &str) -> Result<usize> {
        let ways: [fn(&str, &str) -> bool; 3] = [
            same,
            |title, name| same(&as_name(title), name),
            |title, name| same(&as_words(title), name),
        ];
        let fits = ways.into_iter().find(|fits| self.header.iter().any(|title| fits(title, name)));
        let mut found = (0..self.header.len())
            .filter(|at| fits.is_some_and(|fits| fits(&self.header[*at], name)));
        match (found.next(), found.next()) {
            (Some(index), None) => Ok(index),
            (None, _) => Err(no_column(&self.path, name, &self.header)),
            _ => Err(Problem::new(format!("`{}` has two columns named `{name}`", self.path))
                .advise("rename one")),
        }
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// A cell's text, which is empty past the end of a short row.
    pub fn cell(&self, row: usize, column: usize) -> &str {
        let index = self.starts[row] as usize + column;
        if index < self.starts[row + 1] as usize {
            &self.text[self.bounds[index] as usize..self.bounds[index + 1] as usize]
        } else {
            ""
        }
    }

    /// The line of the file, from 1, on which a row starts.
    pub fn line(&self, row: usize) -> usize {
        self.lines[row] as usize
    }

    /// The rows that pass every test of a `where=`.
    pub fn filter(&self, text: &str) -> Result<Vec<u32>> {
        let tests = tests(text)?;
        let columns = tests.iter().map(|test| self.column(&test.column));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        for (&column, test) in columns.iter().zip(&tests) {
            let is_near = |cell: &str| cell != test.value && same(cell, &test.value);
            if let Some(row) = (0..self.rows()).find(|row| is_near(self.cell(*row, column))) {
                return Err(Problem::new(format!(
                    "row {} has `{}`, which differs from the `{}` in `where=` only in letter case",
                    self.line(row),
                    self.cell(row, column),
                    test.value
                ))
                .advise("spell them alike"));
            }
        }
        let passes = |row: &u32| {
            let cells = columns.iter().map(|&column| self.cell(*row as usize, column));
            cells.zip(&tests).all(|(cell, test)| (cell == test.value) == test.equal)
        };
        Ok((0..self.rows() as u32).filter(passes).collect())
    }
}

/// One comparison of a `where=`.
pub(super) struct Test {
    column: String,
    value: String,
    equal: bool,
}

pub(super) fn tests(text: &str) -> Result<Vec<Test>> {
    let test = |item: &String| match item.split_once('=') {
        Some((left, value)) if !value.starts_with('=') && !left.ends_with(['<', '>']) => {
            let column = left.strip_suffix('!').unwrap_or(left).to_owned();
            Ok(Test { column, value: value.trim().to_owned(), equal: !left.ends_with('!') })
        }
        _ => Err(Problem::new(format!("`{item}` is not a test that `where=` knows"))
            .advise("write column=value or column!=value, and join several with commas")),
    };
    value::split(text)?.iter().map(test).collect()
}

/// The values of a `lines=` file: each line that is not blank, trimmed.
pub fn lines(path: &str) -> Result<Vec<String>> {
    let text = source::read(path, LIMIT)?;
    Ok(text.lines().map(trim).filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

/// Also drops what cannot be seen: a zero-width space, a joined file's byte-order mark.
fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200B}' | '\u{FEFF}'))
}

fn same(cell: &str, name: &str) -> bool {
    cell.chars().flat_map(char::to_lowercase).eq(name.trim().chars().flat_map(char::to_lowercase))
}

fn no_column(path: &str, name: &str, header: &[String]) -> Problem {
    let advice = match header {
        [] => "the file is empty; it needs at least a header".to_owned(),
        _ => format!("its columns are {}", header[..header.len().min(30)].join(", ")),
    };
    Problem::new(format!("`{path}` has no column `{name}`")).advise(advice).suggest(name, header)
}

/// A reader that stands on the header, under the separator that finds it first.
fn find_header<'a>(path: &'a str, text: &'a str, column: &str) -> Result<Rows<'a>> {
    // A header of one cell fits every separator, and then the first of these counts.
    let separators = if path.to_ascii_lowercase().ends_with(".tsv") { b"\t,;" } else { b",;\t" };
    let rank = |rows: &Rows<'_>| (rows.line(), usize::MAX - rows.record.len());
    let (mut best, mut broken) = (None, None);
    let mut widest = Vec::new();
    for &separator in separators {
        let mut rows = Rows::new(path, text, separator);
        while rows.advance().map_err(|problem| broken = Some(problem)).unwrap_or(false) {
            if best.as_ref().is_some_and(|best| rank(best) <= rank(&rows)) {
                break;
            } else if rows.cells().any(|cell| same(cell, column)) {
                best = Some(rows);
                break;
            } else if rows.line() <= 20
                && rows.cells().filter(|c| !c.is_empty()).count() > widest.len()
            {
                widest = rows.cells().filter(|c| !c.is_empty()).map(str::to_owned).collect();
            }
        }
    }
    best.ok_or_else(|| broken.unwrap_or_else(|| no_column(path, column, &widest)))
}

/// A file's rows under one separator.
struct Rows<'a> {
    path: &'a str,
    text: &'a str,
    reader: csv::Reader<std::io::Chain<&'a [u8], &'static [u8]>>,
    record: StringRecord,
}

impl<'a> Rows<'a> {
    fn new(path: &'a str, text: &'a str, separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.as_bytes().chain(END.as_bytes()));
        Self { path, text, reader, record: StringRecord::new() }
    }

    fn advance(&mut self) -> Result<bool> {
        let more = self.reader.read_record(&mut self.record);
        let more = more.context(|| format!("cannot read `{}`", self.path))?;
        if self.record.as_slice().ends_with(END) {
            let advice = "close it; inside a quoted cell, a quote is written twice";
            return Err(self.problem("a quote in this row is never closed").advise(advice));
        }
        Ok(more && self.record.as_slice() != "\0")
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(|cell| {
            // In `a, "b"` the space hides the quotes from the reader.
            let quoted = || trim(cell).strip_prefix('"')?.strip_suffix('"');
            trim(cell.starts_with(' ').then(quoted).flatten().unwrap_or(cell))
        })
    }

    fn line(&self) -> usize {
        let Some(position) = self.record.position() else { return 1 };
        // The reader's position lies before the empty lines that it skipped.
        let from = self.text.as_bytes().get(position.byte() as usize..).unwrap_or_default();
        position.line() as usize + from.iter().take_while(|&&byte| byte == b'\n').count()
    }

    fn problem(&self, cause: &str) -> Problem {
        Problem::new(format!("{}:{}: {cause}", self.path, self.line()))
    }
}
