//! What a script names: the files and environment variables that a job depends on unawares.

use std::collections::BTreeSet;

use super::path;
use super::shell::{Names, Use, has_shell_shebang};

pub(super) mod code;
pub mod python;

const SHELL_EXTENSIONS: [&str; 4] = ["sh", "bash", "ksh", "zsh"];
const OTHER_EXTENSIONS: [&str; 26] = [
    "awk", "cjs", "do", "fish", "gnuplot", "gp", "ipynb", "jl", "jq", "js", "lua", "m", "mjs",
    "php", "pl", "pm", "py", "qmd", "r", "rb", "rmd", "sas", "sed", "sql", "tcl", "ts",
];
/// The longest name that a file system takes.
const LONGEST_NAME: usize = 255;

/// Candidates, of which the caller keeps those that exist. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mentions {
    /// Normalized paths in the project that the script may read.
    pub paths: Vec<String>,
    /// Those that a shell script redirects to. They are not among `paths`.
    pub written: Vec<String>,
    pub variables: Vec<String>,
}

fn extension(path: &str) -> &str {
    let end =
        path.bytes().rposition(|byte| matches!(byte, b'.' | b'/')).map_or("", |at| &path[at..]);
    end.strip_prefix('.').unwrap_or_default()
}

/// Whether a file is a script, by its first bytes or its extension.
pub fn is_script(path: &str, head: &[u8]) -> bool {
    let extension = extension(path).as_bytes();
    // This is asked of every input, so the first letter decides most cases.
    let first = extension.first().map(u8::to_ascii_lowercase);
    let is_it = |known: &&str| {
        known.bytes().next() == first && known.as_bytes().eq_ignore_ascii_case(extension)
    };
    head.starts_with(b"#!") || SHELL_EXTENSIONS.iter().chain(&OTHER_EXTENSIONS).any(is_it)
}

/// What the script at this normalized path names.
pub fn mentions(path: &str, text: &str) -> Mentions {
    let (extension, folder) = (extension(path).to_ascii_lowercase(), path::split(path).0);
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\0', " ");
    let text = if extension == "ipynb" { notebook_code(&text).unwrap_or(text) } else { text };
    let (mut paths, mut written) = (BTreeSet::new(), BTreeSet::new());
    let mut add = |name: &str| {
        paths.extend([".", folder].into_iter().filter_map(|base| candidate(base, name)));
    };

    let is_shell = SHELL_EXTENSIONS.contains(&extension.as_str()) || has_shell_shebang(&text);
    let variables = if let Some(names) = is_shell.then(|| Names::of_shell(&text)).flatten() {
        for (name, usage) in &names.files {
            if *usage == Use::Written { written.extend(candidate(".", name)) } else { add(name) }
        }
        for name in &names.tails {
            add(name);
        }
        names.variables
    } else {
        let text = code::without_comments(&text);
        // In most languages a bare word is a variable, and a file's name has a dot or a slash.
        let words = code::words(&text).filter(|word| is_shell || word.contains(['.', '/']));
        // A leading slash often follows a folder, as in `HERE + "/lookup.csv"`.
        for name in words.chain(code::strings(&text)) {
            add(name.trim_start_matches('/'));
        }
        for name in &code::joined_strings(&text) {
            add(name);
        }
        code::variables(&text).map(str::to_owned).collect()
    };

    if matches!(extension.as_str(), "py" | "ipynb" | "qmd")
        || text.lines().next().is_some_and(python::is_shebang)
    {
        // Any folder above a module may be the one that its program was started from.
        let roots: Vec<&str> = path::ancestors(path).chain([".", "src"]).collect();
        for module in python::imports(&text) {
            let roots = if module.starts_with('.') { &[folder] } else { &roots[..] };
            for file in python::module_files(&module) {
                paths.extend(roots.iter().filter_map(|root| candidate(root, &file)));
            }
        }
    }
    paths.retain(|name| name != path && !written.contains(name));
    let (paths, written) = (Vec::from_iter(paths), Vec::from_iter(written));
    Mentions { paths, written, variables: code::telling(variables) }
}

/// The path that a name has when read from a folder, if that can be a file in the project.
fn candidate(folder: &str, name: &str) -> Option<String> {
    let possible = !name.starts_with('/')
        && !name.contains("://")
        && !name.contains(char::is_control)
        && name.contains(char::is_alphanumeric)
        && name.split('/').all(|segment| segment.len() <= LONGEST_NAME);
    let path = possible.then(|| path::normalize(&path::join(folder, name)).into_owned())?;
    (path != "." && path::is_inside(&path)).then_some(path)
}

/// The code cells of a notebook, without their outputs.
fn notebook_code(text: &str) -> Option<String> {
    let notebook: serde_json::Value = serde_json::from_str(text).ok()?;
    let mut code = String::new();
    for cell in notebook["cells"].as_array()?.iter().filter(|cell| cell["cell_type"] == "code") {
        let lines =
            cell["source"].as_array().map_or(std::slice::from_ref(&cell["source"]), Vec::as_slice);
        code.extend(lines.iter().filter_map(|line| line.as_str()).chain(["\n"]));
    }
    Some(code)
}

#[cfg(test)]
mod tests;
