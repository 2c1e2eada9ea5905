//! A result as the shared cache holds it: packed from the disk, and checked before it is trusted.

use std::os::unix::fs::PermissionsExt;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::files::digest::Digest;
use crate::files::disk::{Disk, Role};
use crate::files::{folder, layout};
use crate::state::record::{Digests, Made, Produced};
use crate::text::path;

/// What a result was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub fingerprint: Digest,
    /// The digest of its implied inputs, if it has any.
    pub implied: Option<Digest>,
}

/// It holds no command, value or variable, so it can hold no secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub key: Key,
    pub made_at: i64,
    pub millis: u64,
    /// The declared ones first.
    pub outputs: Vec<Packed>,
    /// The contents that travel with the entry and are no objects of their own.
    #[serde(skip)]
    pub inline: HashMap<Digest, Vec<u8>>,
}

/// One output with all that it holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed {
    pub path: String,
    pub digest: Digest,
    pub side: bool,
    /// The output itself, with an empty name, and then each member after its folder.
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub name: String,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Content {
    File(Blob),
    Folder,
    Link { target: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
}

impl Blob {
    /// The regular file at a path, or that a link there leads to.
    pub fn at(disk: &Disk, file: &str) -> Option<Self> {
        let seen = disk.look(file, Role::Input).ok()?.filter(|seen| !seen.is_folder())?;
        Some(Self {
            digest: seen.digest,
            size: seen.size,
            executable: seen.stamp.mode & 0o100 != 0,
        })
    }
}

impl Item {
    /// Its path, given that of its output.
    pub fn below(&self, output: &str) -> String {
        if self.name.is_empty() { output.to_owned() } else { path::join(output, &self.name) }
    }
}

impl Entry {
    /// None if the outputs are no longer those of the result, or are not of a kind that is shared.
    pub fn pack(disk: &Disk, key: Key, made: &Made) -> Option<Self> {
        let outputs = made.outputs.iter().map(|output| Packed::of(disk, output));
        let (outputs, inline) = (outputs.collect::<Option<_>>()?, HashMap::default());
        Some(Self { key, made_at: made.made_at, millis: made.millis, outputs, inline })
    }

    /// Every file, with its path in the project.
    pub fn files(&self) -> impl Iterator<Item = (String, Blob)> {
        self.outputs.iter().flat_map(Packed::files)
    }

    /// Whether it would write these outputs, in this order, and otherwise only beside them.
    /// Each comes with whether it is a folder.
    pub fn fits<'a>(&self, declared: impl Iterator<Item = (&'a str, bool)>) -> bool {
        let (mut outputs, mut folders) = (self.outputs.iter(), HashSet::default());
        for (file, is_folder) in declared {
            let is_it = |output: &Packed| {
                let right_kind = output.items.first().is_some_and(|root| match root.content {
                    Content::File(_) => !is_folder,
                    Content::Folder => is_folder,
                    Content::Link { .. } => true,
                });
                output.path == file && !output.side && right_kind
            };
            if !outputs.next().is_some_and(is_it) {
                return false;
            }
            folders.insert(path::split(file).0);
        }
        let is_beside = |output: &Packed| {
            let (folder, name) = path::split(&output.path);
            let is_plain = is_name(name) && !name.contains('\n') && !layout::is_reserved(name);
            output.side
                && is_plain
                && folders.contains(folder)
                && path::join(folder, name) == output.path
        };
        let mut taken = HashSet::default();
        outputs.all(is_beside)
            && self.outputs.iter().all(|output| taken.insert(&*output.path) && output.is_confined())
            && self
                .outputs
                .iter()
                .all(|output| path::ancestors(&output.path).all(|above| !taken.contains(above)))
    }
}

fn is_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

impl Packed {
    fn of(disk: &Disk, output: &Produced) -> Option<Self> {
        let mut items = Vec::new();
        let counts = |entry: &DirEntry| {
            entry.depth() == 0 || folder::counts(entry.file_name().to_str().unwrap_or_default())
        };
        let walk = WalkDir::new(&output.path).follow_root_links(false).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(counts) {
            let entry = entry.ok()?;
            let file = entry.path().to_str()?;
            let status = entry.path().symlink_metadata().ok()?;
            let content = if status.is_symlink() {
                Content::Link { target: entry.path().read_link().ok()?.to_str()?.to_owned() }
            } else if status.is_dir() {
                Content::Folder
            } else {
                let executable = status.permissions().mode() & 0o100 != 0;
                Content::File(Blob { executable, ..Blob::at(disk, file)? })
            };
            let name = file.get(output.path.len() + 1..).unwrap_or_default().to_owned();
            items.push(Item { name, content });
        }
        let seen = disk.look(&output.path, Role::Output).ok()??;
        let packed =
            Self { path: output.path.clone(), digest: output.digest, side: output.side, items };
        (seen.digest == output.digest && !seen.holds_git && packed.is_confined()).then_some(packed)
    }

    pub fn files(&self) -> impl Iterator<Item = (String, Blob)> {
        self.items.iter().filter_map(|item| match item.content {
            Content::File(blob) => Some((item.below(&self.path), blob)),
            _ => None,
        })
    }

    /// The files of a folder, as a result records them for a `temp` one.
    pub fn members(&self) -> Digests {
        let members = self.files().filter(|(file, _)| *file != self.path);
        members.map(|(file, blob)| (file, blob.digest)).collect()
    }

    pub fn has_links(&self) -> bool {
        self.items.iter().any(|item| matches!(item.content, Content::Link { .. }))
    }

    /// Whether every member lies in a real folder of this output, and every link stays in the
    /// project. A link beside an output could stand where another job is about to write.
    fn is_confined(&self) -> bool {
        let (mut folders, mut names) = (HashSet::default(), HashSet::default());
        let is_confined = |(index, item): (usize, &Item)| {
            let (above, name) = item.name.rsplit_once('/').unwrap_or(("", &item.name));
            let is_placed = match index {
                0 => item.name.is_empty(),
                _ => {
                    let is_plain =
                        is_name(name) && folder::counts(name) && !item.name.starts_with('/');
                    is_plain && folders.contains(above)
                }
            };
            let is_harmless = match &item.content {
                Content::File(blob) => index > 0 || blob.digest == self.digest,
                Content::Folder => folders.insert(item.name.clone()),
                Content::Link { target } => {
                    !self.side && stays_inside(&item.below(&self.path), target)
                }
            };
            is_placed && is_harmless && names.insert(item.name.clone())
        };
        !self.items.is_empty() && self.items.iter().enumerate().all(is_confined)
    }
}

/// A `..` after a name is refused, since that name may be a link itself.
fn stays_inside(link: &str, target: &str) -> bool {
    let mut rest = target.split('/').skip_while(|name| matches!(*name, ".." | "."));
    let end = path::normalize(&path::join(path::split(link).0, target)).into_owned();
    !target.starts_with('/')
        && rest.all(|name| name != "..")
        && path::is_inside(&end)
        && !layout::is_reserved(&end)
}

#[cfg(test)]
mod tests {
    use super::{Blob, Content, Digest, Entry, Item, Key, Packed};

    /// `name/` is a folder, `name>target` a link, and anything else a file.
    fn packed(path: &str, side: bool, items: &[&str]) -> Packed {
        let item = |text: &&str| {
            let (name, content) = match (text.split_once('>'), text.strip_suffix('/')) {
                (Some((name, target)), _) => (name, Content::Link { target: target.into() }),
                (_, Some(name)) => (name, Content::Folder),
                _ => (
                    *text,
                    Content::File(Blob { digest: Digest::NONE, size: 0, executable: false }),
                ),
            };
            Item { name: name.into(), content }
        };
        Packed {
            path: path.into(),
            digest: Digest::NONE,
            side,
            items: items.iter().map(item).collect(),
        }
    }

    fn fits(outputs: Vec<Packed>) -> bool {
        let key = Key { fingerprint: Digest::NONE, implied: None };
        let entry = Entry { key, made_at: 0, millis: 0, outputs, inline: Default::default() };
        entry.fits([("out/d", true)].into_iter())
    }

    #[test]
    fn members_cannot_leave_their_folder() {
        let holds = |items: &[&str]| fits(vec![packed("out/d", false, &[&["/"], items].concat())]);
        assert!(holds(&["a", "s/", "s/b", "s/l>../../../raw/a", "m>s/b"]));
        let bad: [&[&str]; 13] = [
            &["../a"],
            &["/a"],
            &["s/", "s/../../a"],
            &["s/", "s//a"],
            &["s/a"],
            &["l>../../raw", "l/a"],
            &["l>../../raw/a", "l"],
            &["l>/etc"],
            &["l>../../.."],
            &["l>../../.git/config"],
            &["l>../..", "m>l/.."],
            &[".git/"],
            &["__pycache__/"],
        ];
        for items in &bad {
            assert!(!holds(items), "{items:?}");
        }
    }

    #[test]
    fn other_files_can_only_lie_beside_an_output() {
        let with = |other| fits(vec![packed("out/d", false, &["/"]), other]);
        assert!(with(packed("out/d.idx", true, &[""])));
        for path in
            ["raw/a", "a", "out/d", "out/d/a", "out/..", "out/../a", "out/", "out/.git", "/out/a"]
        {
            assert!(!with(packed(path, true, &[""])), "{path}");
        }
        assert!(!with(packed("out/e", false, &[""])));
        assert!(!with(packed("out/e", true, &[">../raw"])));
        assert!(!fits(vec![packed("out/d", false, &[""])]));
        assert!(!fits(vec![packed("out/e", false, &["/"])]));
        assert!(!fits(Vec::new()));
    }
}
