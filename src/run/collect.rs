//! Checks what a recipe has left, and hashes it.

use std::fs;

use super::action::{Action, End, Found, Work, hidden};
use super::{Runner, links, process};
use crate::files::disk::{Disk, Role, Seen};
use crate::files::{folder, layout, moves};
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

impl Runner {
    pub(super) fn collect(&self, work: &mut Work) -> Result<()> {
        // A changed input may be why a recipe has failed.
        let may_wait = work.action.shares_checks
            && work.exit.as_ref().is_some_and(|exit| matches!(exit.end, process::End::Success));
        let disturbed = self.check_after(work, may_wait);
        work.end = match work.exit.as_ref().map(|exit| &exit.end) {
            // What a recipe has made of an input that it removed is the only copy, even in part.
            Some(process::End::Stopped) if disturbed.iter().all(moves::exists) => {
                Some(End::Stopped)
            }
            _ if !disturbed.is_empty() => Some(End::Disturbed(disturbed)),
            Some(process::End::Failed(cause)) => Some(End::Failed(cause.clone())),
            _ => None,
        };
        if work.end.is_some() {
            return Ok(());
        }
        // On a cluster the node has done this already.
        if work.found.is_empty() {
            work.found = work.action.gather(&self.disk)?;
        }
        for output in work.action.outputs.iter().filter(|output| output.temp && output.folder) {
            work.members.extend(folder::members(&self.disk, &output.written_at, &output.path)?);
        }
        for probe in &work.action.probes {
            let (exit, value) = self.processes.capture(probe, &[]);
            match exit.end {
                process::End::Success => work.probed.push(value),
                process::End::Failed(cause) => {
                    return Err(Problem::new(format!("its probe failed after it: {cause}")));
                }
                process::End::Stopped => work.end = Some(End::Stopped),
            }
        }
        Ok(())
    }
}

impl Action {
    /// The outputs where the recipe wrote them: the declared ones, and then what lies beside them.
    pub fn gather(&self, disk: &Disk) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for output in &self.outputs {
            let Some(seen) = self.look(disk, &output.written_at, &output.path)? else {
                let problem = Problem::new(format!(
                    "the recipe exited with status 0 but did not make {}",
                    output.path
                ));
                return Err(if output.is_staged() {
                    problem.advise("it must write to the path that the placeholder gives")
                } else {
                    problem.advise("write it to `{output}`, or make a rule with no file a `task`")
                });
            };
            match (
                output.folder,
                seen.is_folder()
                    || seen.linked && std::path::Path::new(&output.written_at).is_dir(),
            ) {
                (true, false) => {
                    return Err(Problem::new(format!(
                        "the recipe made a file where the folder {}/ was declared",
                        output.path
                    )));
                }
                (false, true) if seen.is_folder() => {
                    let message = format!(
                        "the recipe made a folder where the file {} was declared",
                        output.path
                    );
                    return Err(Problem::new(message).advise("end its path in `/`"));
                }
                _ => found.push(Found {
                    path: output.path.clone(),
                    at: Some(output.written_at.clone()),
                    seen,
                    side: false,
                }),
            }
        }
        let staged =
            self.outputs.iter().filter(|output| output.is_staged() && !path::is_url(&output.path));
        let mut folders: Vec<_> = staged
            .map(|output| (path::split(&output.written_at).0, path::split(&output.path).0))
            .collect();
        folders.sort_unstable();
        folders.dedup();
        for (staging, folder) in folders {
            let doing = || format!("cannot list what the recipe left in {folder}");
            let names: std::io::Result<Vec<_>> =
                fs::read_dir(staging).context(doing)?.map(|entry| Ok(entry?.file_name())).collect();
            let mut names = names.context(doing)?;
            names.sort_unstable();
            for name in names {
                let Some(name) =
                    name.to_str().filter(|name| !name.contains('\n') && !layout::is_reserved(name))
                else {
                    return Err(Problem::new(format!(
                        "the recipe left {name:?} beside its output, a name that cannot be used"
                    )));
                };
                let (at, file) = (path::join(staging, name), path::join(folder, name));
                if self.outputs.iter().all(|output| output.written_at != at) {
                    found.extend(self.look(disk, &at, &file)?.map(|seen| Found {
                        path: file,
                        at: Some(at),
                        seen,
                        side: true,
                    }));
                }
            }
        }
        Ok(found)
    }

    fn look(&self, disk: &Disk, at: &str, name: &str) -> Result<Option<Seen>> {
        let seen = disk.look_as(at.as_ref(), name, Role::Output)?;
        if !seen.is_some_and(|seen| seen.linked) {
            return Ok(seen);
        }
        links::repoint(at, name, &hidden(&self.job))
            .context(|| format!("cannot move the links of {name}"))?;
        disk.look_as(at.as_ref(), name, Role::Output)
    }
}
