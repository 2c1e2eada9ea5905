//! Moving, copying and removing files and whole folders.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags};
use walkdir::WalkDir;

use crate::text::path;

pub fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().symlink_metadata().is_ok()
}

/// Does something at a path, making its folders if it turns out that they are missing.
pub fn with_folders<T>(
    path: impl AsRef<Path>,
    act: impl Fn(&Path) -> io::Result<T>,
) -> io::Result<T> {
    let path = path.as_ref();
    match (act(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            act(path)
        }
        (result, _) => result,
    }
}

/// Removes a file, link or folder. Nothing there is no error.
pub fn remove(path: impl AsRef<Path>) -> io::Result<()> {
    let path = path.as_ref();
    match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        Ok(status) if status.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Recipes may leave read-only folders.
            let entries = WalkDir::new(path).into_iter().flatten();
            for entry in entries.filter(|entry| entry.file_type().is_dir()) {
                fs::set_permissions(entry.path(), Permissions::from_mode(0o700))?;
            }
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Copies a file, link or folder with its modes, as a clone where the file system has them.
pub fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    let (from, to) = (from.as_ref(), to.as_ref());
    let mut folders = Vec::new();
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let below = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        let copy = if entry.depth() == 0 { to.to_owned() } else { to.join(below) };
        let kind = entry.file_type();
        if kind.is_symlink() {
            let text = entry.path().read_link()?;
            with_folders(&copy, |copy| symlink(&text, copy))?;
        } else if kind.is_dir() {
            fs::create_dir_all(&copy)?;
            folders.push((copy, entry.path().metadata()?.permissions()));
        } else if kind.is_file() {
            with_folders(&copy, |copy| reflink_copy::reflink_or_copy(entry.path(), copy))?;
            fs::set_permissions(&copy, entry.path().metadata()?.permissions())?;
        }
    }
    folders.into_iter().rev().try_for_each(|(folder, mode)| fs::set_permissions(folder, mode))
}

/// Renames, making folders as needed. It fails between file systems.
pub fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    with_folders(to, |to| fs::rename(&from, to))
}

/// Renames, or between file systems copies and then removes.
pub fn relocate(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    match rename(&from, &to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            copy(&from, &to).inspect_err(|_| drop(remove(&to)))?;
            remove(from)
        }
        result => result,
    }
}

/// Puts `new` at `path` and what was there at `aside`, so that readers always find one of them
/// at `path` wherever the file system allows it.
pub fn swap_in(new: &str, path: &str, aside: &str) -> io::Result<()> {
    fs::rename(new, aside)?;
    if rustix::fs::renameat_with(CWD, aside, CWD, path, RenameFlags::EXCHANGE).is_ok() {
        return Ok(());
    }
    fs::rename(aside, new)?;
    if Path::new(new).is_dir() || fs::hard_link(path, aside).is_err() {
        fs::rename(path, aside)?;
    }
    fs::rename(new, path)
}

/// Whether a file, or any file in a folder, has another name through which it could be changed.
pub fn is_hard_linked(path: &str) -> bool {
    let mut entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    entries.any(|entry| {
        entry.file_type().is_file()
            && entry.path().metadata().is_ok_and(|status| status.nlink() > 1)
    })
}

/// The sizes of the files at and below a path.
pub fn sizes(path: &str) -> impl Iterator<Item = u64> + use<> {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    let statuses = entries.filter_map(|entry| entry.metadata().ok());
    statuses.filter(|status| !status.is_dir()).map(|status| status.len())
}

/// Where a rename to a path would land: the links above it are followed, but not its own.
pub fn real_place(file: &str) -> Option<PathBuf> {
    let (folder, name) = path::split(file);
    fs::canonicalize(folder).ok().map(|folder| folder.join(name))
}
