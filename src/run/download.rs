//! Takes a result out of the shared cache, and checks it before it is published.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Runner;
use super::action::{End, Found, Work, staged};
use super::cache::{self, Cache, Kind, Query};
use super::entry::{Blob, Content, Entry, Packed};
use crate::files::digest::Digest;
use crate::files::disk::{Disk, Role, Seen};
use crate::files::stamp::date_back;
use crate::files::{layout, moves, pool};
use crate::text::problem::Result;
use crate::text::units::show_size;

/// One job's files that are fetched at once.
const AT_ONCE: usize = 8;
/// Progress is shown once for this many bytes.
const STEP: u64 = 1 << 20;

/// One job's download.
struct Download<'a> {
    cache: &'a dyn Cache,
    entry: &'a Entry,
    total: u64,
    done: AtomicU64,
    show: &'a (dyn Fn(String) + Sync),
}

/// A file being written, which counts towards the download's progress.
struct Counting<'a> {
    file: File,
    download: &'a Download<'a>,
}

impl Runner {
    /// The steps of taking a result from the cache. `show` gets a line of progress now and then.
    pub fn download(
        &self,
        work: &mut Work,
        cache: &dyn Cache,
        query: &Query,
        show: &(dyn Fn(String) + Sync),
    ) {
        let Some(hit) = query.ask(cache).filter(|hit| self.has_room(work, &hit.entry)) else {
            work.end = Some(End::Missed);
            return;
        };
        let total = hit.entry.files().fold(0, |sum, (_, blob)| blob.size.saturating_add(sum));
        let download = Download { cache, entry: &hit.entry, total, done: AtomicU64::new(0), show };
        self.step(work, |runner, work| runner.unpack(work, &download, query));
        work.members = query.members(&hit.entry);
        work.hit = Some(hit);
        self.publish_if_plain(work);
    }

    /// A file beside an output may replace only what the job itself left there, or its equal.
    fn has_room(&self, work: &Work, entry: &Entry) -> bool {
        entry.outputs.iter().filter(|output| output.side).all(|side| {
            work.action.previous.iter().any(|previous| previous.path == side.path)
                || self
                    .disk
                    .look(&side.path, Role::Output)
                    .is_ok_and(|old| old.is_none_or(|old| old.digest == side.digest))
        })
    }

    fn unpack(&self, work: &mut Work, download: &Download, query: &Query) -> Result<()> {
        let outputs = &download.entry.outputs;
        let places: Vec<_> =
            outputs.iter().map(|output| staged(&work.action.job, &output.path)).collect();
        self.begin(work, &places)?;
        for (index, (output, place)) in outputs.iter().zip(&places).enumerate() {
            let declared = query.outputs.iter().map(|wanted| (wanted.path.as_str(), wanted.temp));
            let is_spare = match query.outputs.get(index) {
                Some(wanted) => wanted.spare,
                None => layout::temp_behind(&output.path, declared)
                    .is_some_and(|at| work.found[at].at.is_none()),
            };
            let (at, seen) = if is_spare && !output.has_links() && !moves::exists(&output.path) {
                (None, Some(Seen::only(output.digest)))
            } else {
                (Some(place.clone()), download.output(&self.disk, output, place))
            };
            let Some(seen) = seen.filter(|seen| seen.digest == output.digest) else {
                // Half a download is nothing that anyone would inspect.
                for place in &places {
                    let _ = moves::remove(place);
                }
                work.end = Some(End::Missed);
                return Ok(());
            };
            work.found.push(Found { path: output.path.clone(), at, seen, side: output.side });
        }
        Ok(())
    }
}

impl Download<'_> {
    fn output(&self, disk: &Disk, output: &Packed, place: &str) -> Option<Seen> {
        if let Content::File(blob) = output.items.first()?.content {
            return vouch(&self.file(place, blob)?, place, blob.digest).ok();
        }
        let (mut files, mut links) = (Vec::new(), Vec::new());
        for item in &output.items {
            match &item.content {
                Content::Folder => fs::create_dir(item.below(place)).ok()?,
                Content::File(blob) => files.push((item.below(place), *blob)),
                Content::Link { target } => links.push((target, item.below(place))),
            }
        }
        pool::try_waiting(&files, AT_ONCE, |(file, blob)| {
            self.file(file, *blob).map(drop).ok_or(())
        })
        .ok()?;
        // Last, so that nothing is written through one, even where names ignore letter case.
        links.into_iter().try_for_each(|(target, link)| symlink(target, link)).ok()?;
        disk.look_as(place.as_ref(), &output.path, Role::Output).ok()?
    }

    fn file(&self, place: &str, blob: Blob) -> Option<File> {
        let mut to = Counting { file: cache::create(place, blob).ok()?, download: self };
        let is_whole = match self.entry.inline.get(&blob.digest) {
            Some(bytes) => to.write_all(bytes).is_ok(),
            None => self.cache.download(blob, Kind::Output, &mut to),
        };
        is_whole.then_some(to.file)
    }
}

/// A download was hashed as it came. Dated back, any edit must change its stamp, so it need not
/// be read again.
fn vouch(file: &File, place: &str, digest: Digest) -> io::Result<Seen> {
    let stamp = date_back(file)?;
    let (_, starts_as_script) = Digest::of_file(&File::open(place)?, stamp.size.min(2))?;
    Ok(Disk::vouch(digest, stamp, starts_as_script))
}

impl Write for Counting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (written, Download { done, total, show, .. }) =
            (self.file.write(bytes)?, self.download);
        let before = done.fetch_add(written as u64, Relaxed);
        let after = before + written as u64;
        if before / STEP != after / STEP {
            show(format!("downloaded {} of {}", show_size(after), show_size(*total)));
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
