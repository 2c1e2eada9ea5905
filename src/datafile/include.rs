//! Reads the root Datafile and all that it includes into one list of top-level nodes.

use std::path::PathBuf;

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use super::faults::Faults;
use super::grammar::Level;
use super::source::{self, Limit};
use super::syntax::{self, Node, Value};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

const MOST_BYTES: u64 = 16 << 20;
const DEEPEST: usize = 32;

#[derive(Default)]
pub struct Document {
    pub nodes: Vec<Node>,
    pub files: Vec<String>,
    pub searches: Vec<Search>,
    bytes: u64,
    /// The real paths of the files being read, outermost first.
    open: Vec<PathBuf>,
    done: HashSet<PathBuf>,
}

/// An `include` with a glob.
#[derive(Clone, Debug)]
pub struct Search {
    /// Those that it has listed, starting with the one that the glob is relative to.
    pub folders: Vec<String>,
    glob: GlobMatcher,
}

impl Search {
    pub fn would_include(&self, file: &str) -> bool {
        let below = match &*self.folders[0] {
            "." => Some(file).filter(|file| path::is_inside(file)),
            folder => file.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/')),
        };
        below.is_some_and(|below| {
            self.glob.is_match(below) && !below.split('/').any(|name| name.starts_with('.'))
        })
    }
}

impl Document {
    pub fn read(root: &str) -> Result<Self> {
        let (mut document, mut faults) = (Self::default(), Faults::default());
        document.add(root, &mut faults)?;
        faults.check().map(|()| document)
    }

    /// The nodes of one name.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.nodes.iter().filter(move |node| node.name == name)
    }

    fn add(&mut self, file: &str, faults: &mut Faults) -> Result<()> {
        let real = real_path(file)?;
        if self.open.contains(&real) {
            return Err(Problem::new(format!("`{file}` includes itself"))
                .advise("remove this `include`: all files see each other's nodes anyway"));
        }
        if self.open.len() > DEEPEST {
            return Err(Problem::new("includes are nested more than 32 deep"));
        }
        if !self.done.insert(real.clone()) {
            return Ok(());
        }
        let left = MOST_BYTES.saturating_sub(self.bytes);
        let text = source::read(file, Limit(left, "16 MiB for a Datafile with its includes"))?;
        self.bytes += text.len() as u64;
        self.files.push(file.to_owned());
        self.open.push(real);
        for node in syntax::parse(file, text, faults) {
            if node.name != "include" {
                self.nodes.push(node);
            } else if let Err(problem) = self.include(&node, faults) {
                faults.add(problem.or_at(&node.place, "included here"));
            }
        }
        self.open.pop();
        Ok(())
    }

    fn include(&mut self, node: &Node, faults: &mut Faults) -> Result<()> {
        Level::Top.check(node)?;
        let written = &node.args[0];
        let Some(star) = written.text.find(['*', '?']) else {
            return self.add(&beside(written, &written.text), faults);
        };
        let special = written.text[..star].find(['[', '{']).unwrap_or(star);
        let folder_end = written.text[..special].rfind('/').map_or(0, |slash| slash + 1);
        let (folder, pattern) = written.text.split_at(folder_end);
        let (files, search) = search(&beside(written, folder), pattern)?;
        self.searches.push(search);
        if files.is_empty() {
            return Err(Problem::new(format!("`{}` matches no file", written.text))
                .advise("the path is relative to the file that holds the `include`"));
        }
        for file in files {
            // A glob may well match the file that holds it.
            if !self.open.contains(&real_path(&file)?) {
                self.add(&file, faults)?;
            }
        }
        Ok(())
    }
}

fn real_path(file: &str) -> Result<PathBuf> {
    std::fs::canonicalize(file).context(|| format!("cannot read `{file}`"))
}

/// A path that is relative to the file in which `value` stands.
fn beside(value: &Value, relative: &str) -> String {
    let (folder, _) = path::split(value.place.file.name());
    if relative.starts_with('/') {
        path::normalize(relative).into_owned()
    } else {
        path::normalize(&path::join(folder, relative)).into_owned()
    }
}

fn search(folder: &str, pattern: &str) -> Result<(Vec<String>, Search)> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    let glob = glob.context(|| "this is not a glob")?.compile_matcher();
    let depth = if pattern.contains("**") { usize::MAX } else { pattern.split('/').count() };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).into_iter();
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
        let entry = match entry {
            Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => continue,
            Err(error) => {
                let file = error.path().unwrap_or(folder.as_ref()).display().to_string();
                return Err(std::io::Error::from(error))
                    .context(|| format!("cannot read `{file}`"));
            }
            Ok(entry) => entry,
        };
        let below = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let file = path::join(folder, &below.to_string_lossy());
        if entry.file_type().is_file() && glob.is_match(below) {
            files.push(file);
        } else if entry.file_type().is_dir() && entry.depth() < depth {
            folders.push(file);
        }
    }
    files.sort();
    Ok((files, Search { folders, glob }))
}

fn is_hidden(path: &std::path::Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
