//! Reads here-documents.

use std::mem;
use std::ops::Range;

use super::scanner::Scanner;
use super::syntax::{HOLE, Lexeme, Quote, Scan, UNKNOWN, When};

/// A here-document whose text is still to come.
pub struct Document {
    delimiter: String,
    /// Where the delimiter is written after `<<`.
    span: Range<usize>,
    quoted: bool,
    strips_tabs: bool,
}

impl Scanner<'_> {
    pub fn announce_document(&mut self, word: &Lexeme, strips_tabs: bool) -> Scan {
        let raw = &self.source[word.span.clone()];
        if raw.contains(HOLE) {
            let message = "a placeholder cannot be the delimiter of a here-document";
            return self.fault(word.span.start, message, "use a fixed word, such as `EOF`");
        }
        let delimiter = if word.text.contains(UNKNOWN) {
            raw.replace(['\'', '"'], "")
        } else {
            word.text.clone()
        };
        let quoted = raw.contains(['\'', '"', '\\']);
        self.pending.push(Document { delimiter, span: word.span.clone(), quoted, strips_tabs });
        Ok(())
    }

    /// Reads the text of the here-documents that the last line announced.
    pub fn documents(&mut self) -> Scan {
        let last_end = self.last_end;
        for document in mem::take(&mut self.pending) {
            let closer = self.find_closer(&document)?;
            self.nested(|scanner| scanner.document(&document, &closer))?;
            self.at = closer.end;
            self.eat("\n");
        }
        self.last_end = last_end;
        Ok(())
    }

    fn find_closer(&self, document: &Document) -> Scan<Range<usize>> {
        let (mut start, mut continued) = (self.at, false);
        for line in self.rest().split('\n') {
            let text = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            let closes =
                |after: &str| after.is_empty() || self.around.level > 0 && after.starts_with(')');
            if !continued && text.strip_prefix(&document.delimiter).is_some_and(closes) {
                start += line.len() - text.len();
                return Ok(start..start + document.delimiter.len());
            }
            continued =
                !document.quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            start += line.len() + 1;
        }
        let message = format!("the here-document never ends in `{}`", document.delimiter);
        self.fault(document.span.start, message, "put that word on a line of its own, not indented")
    }

    fn document(&mut self, document: &Document, closer: &Range<usize>) -> Scan {
        let (start, mut text) = (self.at, String::new());
        self.source = &self.source[..closer.start];
        self.around.indirect = true;
        self.around.fence.push_str(&document.delimiter);
        self.around.fence.push('\n');
        if document.quoted && self.rest().contains(HOLE) {
            self.prepare_to_expand(document, closer)?;
        }
        while self.peek().is_some() {
            if document.quoted {
                self.literal(Quote::Document(Some(start)), &mut text);
            } else {
                self.interpolated(Quote::Document(None), &mut text)?;
            }
        }
        self.syntax.documents.push((self.folder.clone(), text));
        Ok(())
    }

    /// A quoted here-document has no escapes, so a value that might end it needs the other kind.
    fn prepare_to_expand(&mut self, document: &Document, closer: &Range<usize>) -> Scan {
        if self.in_backticks {
            let message = "a placeholder cannot be quoted in a here-document between backticks";
            return self.fault(self.at, message, "write `$( )` in place of the backticks");
        }
        let when = When::Expanding(self.at);
        let mut delimiter = "__END".to_owned();
        while self.rest().contains(&delimiter) {
            delimiter.push('_');
        }
        self.around.fence.push_str(&delimiter);
        self.edit(document.span.clone(), &delimiter, when);
        self.edit(closer.clone(), &delimiter, when);
        for (offset, _) in self.rest().match_indices(['\\', '$', '`']) {
            self.edit(self.at + offset..self.at + offset, "\\", when);
        }
        Ok(())
    }
}
