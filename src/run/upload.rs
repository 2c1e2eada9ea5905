//! Publishes the outputs that live in an object store.

use super::action::Work;
use super::{Runner, retire};
use crate::files::disk::Role;
use crate::files::layout;
use crate::text::path;
use crate::text::problem::{Context, Result};

impl Runner {
    /// From here on such an output's digest is that of its version in the store.
    pub(super) fn upload(&self, work: &mut Work) -> Result<()> {
        for found in work.found.iter_mut().filter(|found| path::is_url(&found.path)) {
            let (remote, url) = (self.disk.remote()?, &found.path);
            let is_ours = |version| {
                let mut previous = work.action.previous.iter();
                previous.any(|last| last.path == *url && last.digest == version && !last.must_keep)
            };
            if remote.look(url)?.is_some_and(|version| !is_ours(version)) {
                remote.fetch(url, false)?;
                let copy = layout::local(url);
                let old = self.disk.look_as(copy.as_ref(), &copy, Role::Output)?;
                if old.is_some_and(|old| old.digest != found.seen.digest) {
                    let to = retire::rescue(&copy, url, self.run)
                        .context(|| format!("cannot rescue {url}"))?;
                    work.rescued.push((url.clone(), to));
                }
            }
            found.seen.digest = remote.put(found.at.as_deref().unwrap_or_default(), url)?;
        }
        Ok(())
    }
}
