//! Copies outputs, as some run saw them, to a folder.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde::Serialize;

use super::runs;
use super::upkeep::rehash;
use super::versions;
use crate::files::{layout, moves, pool};
use crate::state::State;
use crate::state::live::Gate;
use crate::state::record::Produced;
use crate::survey::project::Project;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

#[derive(Debug, Default, Serialize)]
pub struct CopyOut {
    /// Paths below the folder.
    pub copied: Vec<String>,
    /// What could not be copied, and why.
    pub missed: Vec<(String, String)>,
    /// The `temp` outputs that have been deleted, and were not asked for by name.
    pub temps: Vec<String>,
}

/// An output, or a part of a folder output.
struct Wanted {
    path: String,
    output: Produced,
}

/// `files` are canonical paths of outputs, of folders that hold some, or of files in a folder
/// output; none stands for every output. Nothing that is in `folder` already is replaced.
pub fn copy_out(
    project: &Project,
    run: i64,
    files: &[String],
    folder: &str,
    _alone: &Gate,
) -> Result<CopyOut> {
    let state = &*project.state;
    // Versions can be kept for longer than the record of their run.
    if !(1..=state.last_run()?).contains(&run) {
        runs::find(state, run)?;
    }
    let wanted = wanted(state, run, files)?;
    let mut report = CopyOut::default();
    let copies = pool::map_heavy(&wanted, |wanted| copy(state, wanted, folder));
    for (wanted, copied) in wanted.into_iter().zip(copies) {
        match copied {
            Ok(()) => report.copied.push(layout::confined(&wanted.path)),
            Err(_) if !files.contains(&wanted.path) && is_deleted_temp(project, run, &wanted)? => {
                report.temps.push(wanted.path);
            }
            Err(problem) => report.missed.push((wanted.path, problem.to_string())),
        }
    }
    Ok(report)
}

/// Whether a whole output is one that is not meant to outlast its build, and is not kept.
fn is_deleted_temp(
    project: &Project,
    run: i64,
    Wanted { path: file, output }: &Wanted,
) -> Result<bool> {
    let state = &project.state;
    let placed = state
        .placed_at(file)?
        .filter(|placed| placed.digest != output.digest || !moves::exists(file));
    let Some(placed) = placed.filter(|_| *file == output.path) else { return Ok(false) };
    let made = state.result_as_of(&placed.job, run)?.map(|kept| kept.made.outputs);
    let declared = made.iter().flatten().filter(|output| !output.side);
    let is_temp = |file: &str| project.rules.is_temp(&placed.rule, file);
    let declared = declared.map(|output| (output.path.as_str(), is_temp(&output.path)));
    Ok(state.version(file, output.digest)?.is_none()
        && layout::temp_behind(file, declared).is_some())
}

/// What these jobs had made when a run ended, by path.
fn outputs_as_of(
    state: &State,
    run: i64,
    jobs: impl IntoIterator<Item = String>,
) -> Result<BTreeMap<String, Produced>> {
    let mut results = Vec::new();
    for job in jobs {
        results.extend(state.result_as_of(&job, run)?.map(|kept| (kept.id, kept.made.outputs)));
    }
    // Where two jobs have written one path, the later one's file was there.
    results.sort_by_key(|(id, _)| *id);
    let outputs = results.into_iter().flat_map(|(_, outputs)| outputs);
    Ok(outputs.map(|output| (output.path.clone(), output)).collect())
}

fn wanted(state: &State, run: i64, files: &[String]) -> Result<Vec<Wanted>> {
    let whole = |output: &Produced| Wanted { path: output.path.clone(), output: output.clone() };
    let (mut wanted, mut all) = (Vec::new(), None);
    for file in files.iter().map(Some).chain(files.is_empty().then_some(None)) {
        if let Some(file) = file
            && let Some(output) =
                outputs_as_of(state, run, versions::makers(state, file)?)?.get(file)
        {
            wanted.push(whole(output));
            continue;
        }
        let all = match &all {
            Some(all) => all,
            None => &*all.insert(outputs_as_of(state, run, state.jobs_with_results()?)?),
        };
        let before = wanted.len();
        for output in all.values() {
            match file {
                Some(file) if path::is_below(file, &output.path) => {
                    wanted.push(Wanted { path: file.clone(), output: output.clone() });
                }
                Some(file) if *file != output.path && !path::is_below(&output.path, file) => {}
                None if path::is_url(&output.path) => {}
                _ => wanted.push(whole(output)),
            }
        }
        if wanted.len() == before {
            return Err(match file {
                Some(file) => {
                    Problem::new(format!("no record shows {file} as an output in run {run}"))
                        .advise(format!("`datamake store versions {file}` shows what is kept"))
                        .suggest(file, all.keys())
                }
                None => Problem::new(format!("no record shows any output in run {run}")),
            });
        }
    }
    wanted.sort_by(|a, b| a.path.cmp(&b.path));
    wanted.dedup_by(|a, b| a.path == b.path);
    Ok(wanted)
}

fn copy(state: &State, Wanted { path: file, output }: &Wanted, folder: &str) -> Result<()> {
    if path::is_url(file) {
        return Err(Problem::new("it is remote, so no version of it is kept"));
    }
    let kept = state.version(&output.path, output.digest)?.map(|version| version.location);
    let is_right = |place: &&String| rehash(place).is_ok_and(|found| found == Some(output.digest));
    let source = kept.iter().chain([&output.path]).find(is_right).ok_or_else(|| match kept {
        Some(_) => Problem::new("the kept version is damaged or missing"),
        None => Problem::new("that version is no longer kept"),
    })?;
    let from = [source, &file[output.path.len()..]].concat();
    let digest = if *file == output.path {
        output.digest
    } else {
        rehash(&from)?
            .ok_or_else(|| Problem::new(format!("{} did not hold it then", output.path)))?
    };
    let to = path::join(folder, &layout::confined(file));
    match rehash(&to)? {
        Some(there) if there == digest => return Ok(()),
        Some(_) => return Err(Problem::new(format!("{to} exists, with other content"))),
        None => {}
    }
    let draft = path::join(path::split(&to).0, &format!("{}-{}", layout::HOME, layout::tag(file)));
    let doing = || format!("cannot write {to}");
    let place = || {
        moves::remove(&draft).and_then(|()| moves::copy(&from, &draft)).context(doing)?;
        if rehash(&draft)? != Some(digest) {
            return Err(Problem::new("it changed while it was copied"));
        }
        if *file == output.path && !std::path::Path::new(&draft).is_symlink() {
            fs::set_permissions(&draft, Permissions::from_mode(output.mode & 0o7777))
                .context(doing)?;
        }
        fs::rename(&draft, &to).context(doing)
    };
    place().inspect_err(|_| drop(moves::remove(&draft)))
}
