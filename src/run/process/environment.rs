//! The environment that jobs inherit, prepared once, and the programs on its `PATH`.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rustix::fs::{Access, access};

use crate::files::pool::lock;

pub struct Environment {
    /// `NAME=value`, with the length of the name.
    entries: Vec<(usize, CString)>,
    /// The project's folder.
    pub folder: PathBuf,
    path: OsString,
    /// Absent if a job could put a program on the `PATH`, since part of that is in the project.
    found: Option<Mutex<HashMap<String, PathBuf>>>,
    /// Whether bash would start with functions or options that change what a command means.
    pub customizes_bash: bool,
}

/// Whether a variable changes how bash runs even a plain command.
pub fn customizes_bash(name: &str) -> bool {
    matches!(name, "BASH_ENV" | "SHELLOPTS" | "BASHOPTS")
}

impl Environment {
    pub fn inherit() -> Self {
        let mut variables: BTreeMap<OsString, OsString> = env::vars_os().collect();
        if let Some(locale) = variables.remove(OsStr::new("LC_ALL")).filter(|all| !all.is_empty()) {
            variables.insert("LC_CTYPE".into(), locale);
        }
        variables.extend(["LC_COLLATE", "LC_NUMERIC"].map(|name| (name.into(), "C".into())));
        let folder = env::current_dir().unwrap_or_default();
        variables.insert("PWD".into(), folder.clone().into());
        let path =
            variables.get(OsStr::new("PATH")).cloned().unwrap_or_else(|| "/usr/bin:/bin".into());
        let fixed =
            env::split_paths(&path).all(|place| place.is_absolute() && !place.starts_with(&folder));
        let customizes_bash =
            variables.keys().filter_map(|name| name.to_str()).any(customizes_bash);
        let entry = |(name, value): (OsString, OsString)| {
            let text = [name.as_bytes(), b"=", &value.into_vec()].concat();
            Some((name.len(), CString::new(text).ok()?))
        };
        let entries = variables.into_iter().filter_map(entry).collect();
        Self { entries, folder, path, found: fixed.then(Mutex::default), customizes_bash }
    }

    /// The inherited entries whose names are not among these.
    pub fn without<'a>(&'a self, names: &[&str]) -> impl Iterator<Item = &'a CString> {
        let kept = self.entries.iter().filter(|(length, entry)| {
            !names.iter().any(|name| name.as_bytes() == &entry.as_bytes()[..*length])
        });
        kept.map(|(_, entry)| entry)
    }

    /// The file that a command's first word starts, under the job's own `PATH` if it has one.
    /// There is none if bash would take the word for an exported function.
    pub fn find(&self, name: &str, own_path: Option<&str>) -> Option<PathBuf> {
        if name.contains('/') {
            return Some(name.into());
        }
        let (Some(found), None) = (&self.found, own_path) else {
            return self.search(name, own_path.map_or(&self.path, OsStr::new));
        };
        let mut found = lock(found);
        if !found.contains_key(name) {
            found.insert(name.to_owned(), self.search(name, &self.path)?);
        }
        found.get(name).cloned()
    }

    fn search(&self, name: &str, path: &OsStr) -> Option<PathBuf> {
        let function = format!("BASH_FUNC_{name}%%=");
        if self.entries.iter().any(|(_, entry)| entry.as_bytes().starts_with(function.as_bytes())) {
            return None;
        }
        let runnable = |file: &Path| access(file, Access::EXEC_OK).is_ok() && file.is_file();
        env::split_paths(path).map(|place| place.join(name)).find(|file| runnable(file))
    }
}
