//! Gets the places ready where a recipe writes, and clears them afterwards.

use std::fs;
use std::io::{self, ErrorKind};
use std::sync::Mutex;

use rustix::fs::FileType;

use super::action::{End, Work, hidden};
use super::database;
use super::journal::{Aside, Entry};
use super::{Runner, recover};
use crate::files::disk::{Role, Seen};
use crate::files::pool::lock;
use crate::files::stamp::{Stamp, Status};
use crate::files::{layout, moves};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

/// Emptied staging folders, each with the folder that it was made in. Making and removing one
/// costs more than a trivial recipe; renaming it costs little. It is used again only in the same
/// folder, whose group and ACL it has.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(String, String)>>);

const MOST_SPARES: usize = 32;

impl Runner {
    /// The steps before the recipe starts.
    pub fn prepare(&self, work: &mut Work) -> Result<()> {
        let outdated = match self.check_before(&work.action) {
            // A download breaks off when the build is stopped.
            Err(_) if self.processes.is_stopped() => {
                work.end = Some(End::Stopped);
                return Ok(());
            }
            outdated => outdated?,
        };
        if !outdated.is_empty() {
            work.end = Some(End::Outdated(outdated));
            return Ok(());
        }
        let staged: Vec<_> = work
            .action
            .outputs
            .iter()
            .filter(|o| o.is_staged())
            .map(|o| o.written_at.clone())
            .collect();
        self.begin(work, &staged)?;
        let sides = work.action.previous.iter().filter(|previous| previous.side);
        work.old_sides = sides.map(|side| (side.path.clone(), Stamp::of(&side.path))).collect();
        moves::remove(layout::partial(&work.action.job))
            .context(|| "cannot remove the last attempt's partial outputs")?;
        for (file, text) in &work.action.lists {
            fs::write(file, text).context(|| format!("cannot write {file}"))?;
        }
        for output in work.action.outputs.clone() {
            let doing = || format!("cannot prepare {}", output.path);
            let mut old = output.path.clone();
            if output.update {
                // The log lies beside the file that a link leads to.
                let real = fs::read_link(&old).and_then(|_| fs::canonicalize(&old));
                database::refuse_log(
                    real.as_ref().ok().and_then(|real| real.to_str()).unwrap_or(&old),
                    |_| false,
                )?;
            }
            if !output.is_staged() {
                fs::create_dir_all(path::split(&output.path).0).context(doing)?;
                let seen = self.look_at_old(work, &output.path, output.folder)?;
                old = self.announce_aside(work, &output.path, seen)?;
                seen.map(|_| fs::rename(&output.path, &old)).transpose().context(doing)?;
            }
            let base = if output.update {
                self.disk.look_as(old.as_ref(), &output.path, Role::Output)?
            } else {
                None
            };
            if let Some(base) = base {
                work.bases.push((output.path.clone(), base.digest));
                // Through a link the recipe would change the last good version itself.
                fs::canonicalize(&old)
                    .and_then(|old| moves::copy(old, &output.written_at))
                    .context(doing)?;
            } else if output.folder {
                fs::create_dir(&output.written_at).context(doing)?;
            }
        }
        Ok(())
    }

    /// Opens the attempt in the journal, and makes the folders of these staged paths.
    pub fn begin(&self, work: &mut Work, staged: &[String]) -> Result<()> {
        work.staging = staged.iter().map(|file| path::split(file).0.to_owned()).collect();
        work.staging.sort_unstable();
        work.staging.dedup();
        self.note_begin(work)?;
        for folder in &work.staging {
            self.make_staging(folder)
                .context(|| format!("cannot write in {}", path::split(folder).0))?;
        }
        Ok(())
    }

    pub(super) fn note_begin(&self, work: &Work) -> Result<()> {
        let (job, log) = (work.action.job.clone(), work.action.launch.log.clone());
        self.journal.note(
            work.action.seq,
            Entry::Begin { job, at: work.started, staging: work.staging.clone(), log },
        )
    }

    fn make_staging(&self, folder: &str) -> io::Result<()> {
        let spare = {
            let mut spares = lock(&self.spares.0);
            spares
                .iter()
                .rposition(|(parent, _)| parent == path::split(folder).0)
                .map(|at| spares.remove(at).1)
        };
        if spare.is_some_and(|spare| fs::rename(spare, folder).is_ok()) {
            return Ok(());
        }
        match moves::with_folders(folder, |folder| fs::create_dir(folder)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                moves::remove(folder).and_then(|()| fs::create_dir(folder))
            }
            made => made,
        }
    }

    /// What is at a path that is about to be replaced.
    pub(super) fn look_at_old(
        &self,
        work: &Work,
        file: &str,
        folder: bool,
    ) -> Result<Option<Seen>> {
        let doing = || format!("cannot read {file}");
        let Some(status) = Status::of(file, false).context(doing)? else { return Ok(None) };
        let mut ours = work.action.previous.iter().filter(|previous| previous.path == file);
        if !folder && status.stamp.kind() == FileType::Directory && ours.clone().next().is_none() {
            return Err(Problem::new(format!(
                "the output {file} is a file, but a folder is there"
            ))
            .advise("end its path in `/` if it is a folder output"));
        }
        let old = self.disk.look(file, Role::Output)?;
        // A link may have been turned elsewhere since the last version was put there.
        if old.is_some_and(|old| !ours.any(|previous| previous.digest == old.digest)) {
            let inputs = work.action.inputs.iter().map(|(input, _)| input);
            refuse_alias(file, self.datafiles.iter().map(String::as_str).chain(inputs))?;
        }
        Ok(old)
    }

    /// Notes that a path is about to be written, and gives the place for its old version.
    pub(super) fn announce_aside(
        &self,
        work: &mut Work,
        file: &str,
        old: Option<Seen>,
    ) -> Result<String> {
        let name = format!("{}-{}-{}", hidden(&work.action.job), self.run, work.asides.len());
        let place = path::join(path::split(file).0, &name);
        let aside = Aside {
            path: file.into(),
            aside: place.clone(),
            inode: old.map(|old| old.stamp.inode),
            had_log: database::live_logs(file).next().is_some(),
        };
        self.journal.note(work.action.seq, Entry::Aside(aside.clone()))?;
        work.asides.push((aside, old));
        Ok(place)
    }

    /// Puts the last good outputs back and keeps the partial ones. False if that failed.
    pub(super) fn abandon(&self, work: &mut Work) -> bool {
        let partial = layout::partial(&work.action.job);
        let keep = &mut |from: &str, name: &str| recover::keep_partial(from, &partial, name);
        let undone =
            work.asides.iter().rev().try_for_each(|(aside, _)| recover::roll_back(aside, keep));
        let cleared =
            work.staging.drain(..).try_for_each(|folder| recover::clear_staging(&folder, &partial));
        work.partial = moves::exists(&partial).then_some(partial);
        undone.and(cleared).is_ok()
    }

    /// Removes what the job no longer needs. The build's end removes whatever this cannot.
    pub(super) fn tidy(&self, work: &mut Work) {
        for (file, _) in &work.action.lists {
            let _ = fs::remove_file(file);
        }
        for (index, folder) in work.staging.drain(..).enumerate() {
            let spare = format!("{}/spare-{}-{index}", layout::scratch(self.run), work.action.seq);
            let remote = folder.starts_with(".datamake/");
            if remote || fs::rename(&folder, &spare).is_err() {
                let _ = moves::remove(&folder);
                continue;
            }
            let mut spares = lock(&self.spares.0);
            spares.push((path::split(&folder).0.to_owned(), spare));
            if spares.len() > MOST_SPARES {
                let _ = fs::remove_dir(spares.remove(0).1);
            }
        }
    }
}

/// Refuses an output that a linked folder turns into what its path does not show.
fn refuse_alias<'a>(output: &str, mut needed: impl Iterator<Item = &'a str>) -> Result<()> {
    let (Some(place), Ok(root)) = (moves::real_place(output), fs::canonicalize(".")) else {
        return Ok(());
    };
    let inner = place.strip_prefix(root).ok().and_then(|inner| inner.to_str());
    let is_there = |file: &&str| {
        let places = [moves::real_place(file), fs::canonicalize(file).ok()];
        places.iter().flatten().any(|real| real.starts_with(&place))
    };
    let victim = match inner.filter(|inner| layout::is_reserved(inner)) {
        Some(reserved) => Some(reserved),
        None => needed.find(is_there),
    };
    victim.map_or(Ok(()), |victim| {
        Err(Problem::new(format!("the output {output} would replace {victim}"))
            .advise("a link makes them one, so give the output another path"))
    })
}
