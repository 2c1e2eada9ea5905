//! The paths on disk that match a pattern.

use super::Graph;
use crate::files::listing::Kind;
use crate::files::paths::FileId;
use crate::text::path;
use crate::text::pattern::{Pattern, Token};
use crate::text::problem::{Problem, Result};

/// The folder in which every match of a pattern lies, and the pattern of what follows it.
pub(super) fn base(pattern: &Pattern) -> (&str, Pattern) {
    let prefix = pattern.prefix();
    let (folder, rest) = match prefix.rfind('/') {
        Some(0) => ("/", &prefix[1..]),
        Some(slash) => (&prefix[..slash], &prefix[slash + 1..]),
        None => (".", prefix),
    };
    let later = pattern.tokens().iter().skip(usize::from(!prefix.is_empty())).cloned();
    (folder, Pattern::of([Token::Text(rest.into())].into_iter().chain(later)))
}

impl Graph<'_> {
    pub(super) fn walk(&mut self, pattern: &Pattern) -> Result<Vec<(FileId, Kind)>> {
        let (folder, rest) = base(pattern);
        let (segments, deep) = (rest.segments(), rest.is_deep());
        // Only a pattern that spells out a dot can match below a hidden folder.
        let dotted = rest
            .texts()
            .any(|text| text.starts_with('.') && text.contains('/') || text.contains("/."));
        let (mut folders, mut found, mut child) =
            (vec![folder.to_owned()], Vec::new(), String::new());
        for depth in 0.. {
            let (segment, last) = (segments.get(depth), !deep && depth + 1 == segments.len());
            if let Some(name) = segment.and_then(Pattern::as_text).filter(|_| !last) {
                folders = folders.iter().map(|folder| path::join(folder, name)).collect();
                continue;
            }
            self.listings.read_ahead(folders.iter().map(String::as_str));
            let mut next = Vec::new();
            for folder in &folders {
                let listing = self.listings.list(folder)?;
                child.clear();
                child.push_str(&path::join(folder, ""));
                let stem = child.len();
                for (name, kind) in listing.search(segment.into_iter().flat_map(Pattern::texts)) {
                    if segment.is_some_and(|segment| !segment.matches(name)) {
                        continue;
                    }
                    child.truncate(stem);
                    child.push_str(name);
                    let matches = last || segment.is_none() && pattern.matches(&child);
                    if matches && kind == Kind::Unusable {
                        let message = format!("the name {child:?} is not UTF-8 or holds a newline");
                        return Err(Problem::new(message).advise("rename the file"));
                    }
                    if matches {
                        found.push((self.intern(&child), kind));
                    }
                    let enters = match segment {
                        Some(_) => !last && matches!(kind, Kind::Folder | Kind::LinkedFolder),
                        None => kind == Kind::Folder && (dotted || !name.starts_with('.')),
                    };
                    if enters {
                        next.push(child.clone());
                    }
                }
            }
            folders = next;
            if folders.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    /// Sorts files by the bytes of their paths, and drops repeats.
    pub(super) fn sort(&self, files: &mut Vec<FileId>, prefix: &str) {
        // Comparing the first bytes that differ as a number spares most of the reads of paths.
        let key = |file: FileId| {
            let rest = self.paths.get(file).as_bytes().get(prefix.len()..).unwrap_or_default();
            let mut bytes = [0; 16];
            let length = rest.len().min(16);
            bytes[..length].copy_from_slice(&rest[..length]);
            u128::from_be_bytes(bytes)
        };
        if files.len() > 64 {
            let words =
                if files.len() * 64 > self.paths.len() { self.paths.len() / 64 + 1 } else { 0 };
            let mut seen = vec![0u64; words];
            files.retain(|file| match seen.get_mut(file.index() / 64) {
                Some(word) => {
                    let bit = 1 << (file.0 % 64);
                    let is_new = *word & bit == 0;
                    *word |= bit;
                    is_new
                }
                None => true,
            });
        }
        let mut keyed: Vec<_> = files.iter().map(|file| (key(*file), *file)).collect();
        keyed.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| self.paths.get(a.1).cmp(self.paths.get(b.1)))
        });
        files.clear();
        files.extend(keyed.into_iter().map(|(_, file)| file));
        files.dedup();
    }
}
