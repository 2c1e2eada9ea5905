//! What datamake last put at each path.

use foldhash::{HashMap, HashSet};
use rusqlite::Row;

use super::State;
use crate::datafile::DATAFILE;
use crate::files::pool::lock;
use crate::graph::leftover::{History, Placed};
use crate::text::path;
use crate::text::problem::Result;

const COLUMNS: &str =
    "SELECT folder, name, job, rule, digest, side, adopted, precious FROM outputs";
/// After this many questions about one folder, all of it is read.
const OFTEN: u32 = 32;

/// What is known of the folders that sources have been asked about.
pub(super) type Folders = HashMap<Box<str>, Folder>;

#[derive(Default)]
pub(super) struct Folder {
    /// The folder output that it is, or lies in.
    within: Option<Placed>,
    asked: u32,
    outputs: Option<HashMap<String, Placed>>,
}

/// With a rule's name, the key of the setting that names its Datafile.
const DATAFILE_OF: &str = "datafile of ";

fn placed(row: &Row) -> rusqlite::Result<Placed> {
    Ok(Placed {
        path: path::join(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?),
        job: row.get(2)?,
        rule: row.get(3)?,
        digest: row.get(4)?,
        side: row.get(5)?,
        adopted: row.get(6)?,
        precious: row.get(7)?,
    })
}

impl History for State {
    fn placed(&self, file: &str) -> Result<Option<Placed>> {
        let (name, mut folders) = (path::split(file).0, lock(&self.folders));
        let folder = match folders.get_mut(name) {
            Some(folder) => folder,
            None => {
                let within = path::ancestors(file)
                    .find_map(|above| self.placed_at(above).transpose())
                    .transpose()?;
                folders.entry(name.into()).or_insert(Folder { within, ..Folder::default() })
            }
        };
        folder.asked += 1;
        if folder.asked == OFTEN {
            let outputs = self.rows(&format!("{COLUMNS} WHERE folder = ?"), [name], placed)?;
            folder.outputs =
                Some(outputs.into_iter().map(|output| (output.path.clone(), output)).collect());
        }
        let exact = match &folder.outputs {
            Some(outputs) => outputs.get(file).cloned(),
            None => self.placed_at(file)?,
        };
        Ok(exact.or_else(|| folder.within.clone()))
    }

    fn placed_below(&self, folder: &str) -> Result<Vec<Placed>> {
        if folder == "." {
            return Ok(self
                .all_placed()?
                .into_iter()
                .filter(|output| path::is_inside(&output.path))
                .collect());
        }
        // `0` follows `/`.
        let sql =
            format!("{COLUMNS} WHERE folder = ?1 OR (folder > ?1 || '/' AND folder < ?1 || '0')");
        self.rows(&sql, [folder], placed)
    }

    fn datafile_of(&self, rule: &str) -> Result<String> {
        Ok(self.setting(&[DATAFILE_OF, rule].concat())?.unwrap_or_else(|| DATAFILE.into()))
    }
}

impl State {
    /// Notes that these rules are a Datafile's. Nothing is stored while all are the usual one's.
    pub fn note_rules<'r>(&self, file: &str, rules: impl Iterator<Item = &'r str>) -> Result<()> {
        let sql = "SELECT 1 FROM meta WHERE key > ?1 AND key < ?1 || char(1114111)";
        if file != DATAFILE || self.row(sql, [DATAFILE_OF], |_| Ok(()))?.is_some() {
            for rule in rules {
                if self.datafile_of(rule)? != file {
                    self.set(&[DATAFILE_OF, rule].concat(), file)?;
                }
            }
        }
        Ok(())
    }

    pub fn placed_at(&self, file: &str) -> Result<Option<Placed>> {
        let sql = "SELECT folder, name, job, rule, digest, side, adopted, precious FROM outputs WHERE folder = ? AND name = ?";
        self.row(sql, path::split(file), placed)
    }

    pub fn all_placed(&self) -> Result<Vec<Placed>> {
        self.rows(COLUMNS, [], placed)
    }

    /// The paths of the outputs that `keep` picks, without reading the rest of their rows.
    pub fn placed_paths(&self, keep: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let read = |row: &Row| {
            Ok(Some(path::join(row.get_ref(0)?.as_str()?, row.get_ref(1)?.as_str()?))
                .filter(|file| keep(file)))
        };
        Ok(self.rows("SELECT folder, name FROM outputs", [], read)?.into_iter().flatten().collect())
    }

    pub fn place(&self, output: &Placed) -> Result<()> {
        let Placed { path: file, job, rule, digest, side, adopted, precious } = output;
        let (folder, name) = path::split(file);
        self.forget_placed();
        let sql = "REPLACE INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
        self.execute(sql, (folder, name, job, rule, digest, side, adopted, precious))
    }

    pub fn unplace(&self, file: &str) -> Result<()> {
        self.forget_placed();
        self.execute("DELETE FROM outputs WHERE folder = ? AND name = ?", path::split(file))
    }

    /// Makes a source of a leftover.
    pub fn adopt_source(&self, file: &str) -> Result<()> {
        self.unplace(file)?;
        self.set(&format!("adopted {file}"), "")
    }

    pub fn adopted_sources(&self) -> Result<HashSet<String>> {
        let sql = "SELECT substr(key, 9) FROM meta WHERE key GLOB 'adopted *'";
        Ok(self.rows(sql, [], |row| row.get(0))?.into_iter().collect())
    }

    pub(super) fn forget_placed(&self) {
        let mut folders = lock(&self.folders);
        if !folders.is_empty() {
            *folders = Folders::default();
        }
    }
}
