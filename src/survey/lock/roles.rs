//! What the lock file says that a file is, where this checkout's own state may not know.

use foldhash::HashMap;

use super::Lock;
use crate::files::digest::Digest;
use crate::files::disk::Role;
use crate::graph::leftover::{LockedAs, Roles};
use crate::survey::project::Project;

/// By path: its role, which holds only for this content.
pub(crate) type LockedRoles = HashMap<String, (LockedAs, Digest)>;

impl Roles for Project {
    fn locked_as(&self, file: &str) -> Option<&LockedAs> {
        let disk = &self.rules.disk;
        let roles = self.locked_roles.get_or_init(|| {
            let name = super::name_beside(&self.rules.file.files[0]);
            disk.will_read(name.as_ref());
            // A damaged file is reported by whatever needs its results.
            let Lock { sources, targets } = Lock::read(&name).ok().flatten().unwrap_or_default();
            let sources = sources.into_iter().filter(|source| source.adopted);
            let sources = sources.map(|s| (s.path, (LockedAs::Adopted, s.blob.digest)));
            let sides = targets.into_iter().flat_map(|target| {
                let beside = move || LockedAs::Beside(target.job.clone());
                target.beside.into_iter().map(move |(side, digest)| (side, (beside(), digest)))
            });
            sources.chain(sides).collect()
        });
        let (role, digest) = roles.get(file)?;
        (disk.look(file, Role::Input).ok()??.digest == *digest).then_some(role)
    }
}
