//! A folder's digest: names, contents and executable bits.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::digest::Digest;
use super::disk::{Disk, Role, Seen};
use super::stamp::Stamp;
use super::{layout, pool};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

/// What desktops and interpreters drop into folders unasked.
const LITTER: [&str; 5] = [".DS_Store", "Thumbs.db", "__pycache__", ".ipynb_checkpoints", ".git"];

/// Whether a file of this name is part of the folder that it lies in.
pub fn counts(name: &str) -> bool {
    !(LITTER.contains(&name) || layout::is_own(name))
}

fn hasher() -> blake3::Hasher {
    blake3::Hasher::new_derive_key("datamake folder")
}

/// The files of the folder at `at`, by the names that they have when it is `name`.
pub fn members(disk: &Disk, at: &str, name: &str) -> Result<Vec<(String, Digest)>> {
    let mut members = Vec::new();
    for entry in WalkDir::new(at).min_depth(1) {
        let entry = entry.context(|| format!("cannot read {name}"))?;
        let below = entry.path().to_str().and_then(|file| file.strip_prefix(at));
        if let Some(below) = below.filter(|_| !entry.file_type().is_dir()) {
            let name = [name, below].concat();
            let seen = disk.look_as(entry.path(), &name, Role::Input).ok().flatten();
            members.extend(seen.map(|seen| (name, seen.digest)));
        }
    }
    Ok(members)
}

/// Whether a result's members tell what one of its folders held. They do not if the folder had a
/// link, or was not `temp` then.
pub fn is_listed(members: &[(String, Digest)], folder: &str, digest: Digest) -> bool {
    members.iter().any(|(member, _)| path::is_below(member, folder))
        || digest == hasher().finalize().into()
}

pub(super) fn look(
    disk: &Disk,
    folder: &Path,
    name: &str,
    stamp: Stamp,
    role: Role,
) -> Result<Seen> {
    let skip = folder.as_os_str().len() + 1;
    let (mut entries, mut holds_git) = (Vec::new(), false);
    let counts = |entry: &DirEntry| {
        let name = entry.file_name().to_str().unwrap_or_default();
        holds_git |= name == ".git";
        entry.depth() == 0 || self::counts(name)
    };
    for entry in
        WalkDir::new(folder).follow_links(role == Role::Input).into_iter().filter_entry(counts)
    {
        let entry = entry.context(|| format!("cannot read the folder {name}"))?;
        if entry.depth() > 0 {
            entries.push((entry.file_type().is_dir(), entry.into_path().into_os_string()));
        }
        if entries.len() % 1024 == 1023 {
            disk.expect_files(entries.len());
        }
    }
    entries.sort_unstable_by(|a, b| a.1.as_bytes().cmp(b.1.as_bytes()));
    let mut hasher = hasher();
    let (mut size, mut linked, mut written, mut lines) = (0, false, 0, Vec::new());
    for batch in entries.chunks(8192) {
        // A build may have stored its digests since the last hint.
        disk.expect_files(entries.len());
        let members = pool::map(batch, |(is_folder, member)| {
            if *is_folder {
                // For the witness: its stamp moves when its names change.
                let _ = disk.status(Path::new(member), true);
                return Ok((b'd', Seen::default()));
            }
            let name = path::join(name, &String::from_utf8_lossy(&member.as_bytes()[skip..]));
            let seen = disk.look_as(Path::new(member), &name, role)?;
            let seen =
                seen.ok_or_else(|| Problem::new(format!("{name} vanished while it was read")))?;
            let kind = if !seen.linked && seen.stamp.mode & 0o100 != 0 { b'x' } else { b'f' };
            Ok((kind, seen))
        });
        lines.clear();
        for ((_, member), seen) in batch.iter().zip(members) {
            let seen: Result<_> = seen;
            let (kind, seen) = seen?;
            for piece in [&member.as_bytes()[skip..], &[0, kind], &seen.digest.0] {
                lines.extend_from_slice(piece);
            }
            size += seen.size;
            linked |= seen.linked;
            written = written.max(seen.written);
        }
        hasher.update(&lines);
    }
    let mut seen = Seen::new(hasher.finalize().into(), stamp, size, linked);
    (seen.holds_git, seen.written) = (holds_git, written);
    Ok(seen)
}
