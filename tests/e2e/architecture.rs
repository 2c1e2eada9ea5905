//! The source has the shape that `docs/architecture.md` describes.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

const LONGEST_FILE: usize = 400;

fn page() -> String {
    fs::read_to_string(repository().join("docs/architecture.md")).unwrap()
}

/// The folders of the page's first table, each with the files that its row names.
fn table() -> Vec<(String, Vec<String>)> {
    let page = page();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Folder |")).skip(2);
    let quoted =
        |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<Vec<_>>();
    let row = |line: &str| {
        let cells: Vec<_> = line.split('|').collect();
        (quoted(cells[1]).concat(), quoted(cells[3]))
    };
    rows.take_while(|line| line.starts_with('|')).map(row).collect()
}

fn sources(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> + use<> {
    let files = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let rust = files.filter(|file| file.extension().is_some_and(|end| end == "rs"));
    rust.map(|file| (file.clone(), fs::read_to_string(file).unwrap()))
}

#[test]
fn the_table_has_every_folder_and_names_files_that_exist() {
    let (table, src) = (table(), repository().join("src"));
    for folder in fs::read_dir(&src).unwrap().map(|entry| entry.unwrap().path()) {
        let is_listed = table.iter().any(|(name, _)| folder.ends_with(name));
        assert!(is_listed || folder.is_file(), "{} is not in the table", folder.display());
    }
    for (folder, files) in &table {
        for file in files {
            assert!(src.join(folder).join(file).exists(), "there is no src/{folder}/{file}");
        }
    }
}

#[test]
fn every_other_path_on_the_page_exists() {
    let (page, src) = (page(), repository().join("src"));
    let (_, rest) = page.split_once("\n## ").unwrap();
    let is_path = |text: &&str| text.ends_with(".rs") && text.contains('/');
    for path in rest.split('`').filter(is_path) {
        assert!(src.join(path).exists() || repository().join(path).exists(), "there is no {path}");
    }
}

#[test]
fn a_folder_imports_only_from_those_above_it() {
    let table = table();
    // A path that starts at the crate, or a group of them.
    let paths = Regex::new(r"\bcrate::(\w+|\{[^;]*)").unwrap();
    let mut faults = Vec::new();
    for (index, (folder, _)) in table.iter().enumerate() {
        for (file, text) in sources(&repository().join("src").join(folder)) {
            for path in paths.captures_iter(&text) {
                let heads =
                    path[1].split(['{', ',', '}']).filter_map(|item| item.trim().split(':').next());
                for head in heads {
                    if table[index + 1..].iter().any(|(below, _)| below == head) {
                        faults.push(format!("{} imports {head}", file.display()));
                    }
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_file_says_its_job_and_is_short() {
    for (file, text) in sources(&repository().join("src")) {
        let (name, lines) = (file.display(), text.lines().count());
        assert!(text.starts_with("//!"), "{name} does not open with a `//!` line");
        assert!(lines <= LONGEST_FILE, "{name} has {lines} lines; split it");
    }
}
