//! Moves outputs to the store and forgets them.

use foldhash::HashSet;

use crate::datafile::rule::Keep;
use crate::files::digest::Digest;
use crate::files::disk::{Role, Seen};
use crate::files::{moves, pool};
use crate::graph::goal::Goal;
use crate::graph::leftover::{History, Placed};
use crate::graph::node::Origin;
use crate::graph::rules::wildcards_in;
use crate::graph::scope;
use crate::run::retire;
use crate::survey::launch;
use crate::survey::planner::Planner;
use crate::survey::project::Project;
use crate::survey::request::Request;
use crate::text::glob::{self, Piece};
use crate::text::path;
use crate::text::problem::{Context, Result};

pub enum Scope {
    Goals,
    All,
    Leftovers,
}

#[derive(Default, serde::Serialize)]
pub struct Cleaning {
    pub cleaned: Vec<String>,
    /// What was left alone, and why.
    pub spared: Vec<(String, &'static str)>,
}

/// Unless this is a dry run, no build may be running.
pub fn clean(
    project: &Project,
    request: &Request,
    scope: &Scope,
    dry_run: bool,
) -> Result<Cleaning> {
    let (state, mut cleaning) = (&project.state, Cleaning::default());
    let mut planner = match scope {
        // Only its job's record tells what a deleted `temp` folder held.
        Scope::Goals if project.rules.has_temps => Planner::with_late_lists(project, request)?,
        Scope::Leftovers => Planner::with_late_lists(project, request)?,
        _ => Planner::without_goals(project, request)?,
    };
    let mut outputs = Vec::new();
    match scope {
        Scope::All => outputs = state.all_placed()?,
        Scope::Leftovers => planner
            .leftovers(true)?
            .iter()
            .try_for_each(|file| state.placed_at(file).map(|placed| outputs.extend(placed)))?,
        Scope::Goals => {
            for file in named(&mut planner, request)? {
                match state.placed_at(&file)? {
                    Some(placed) => outputs.push(placed),
                    None if moves::exists(&file) => {
                        cleaning.spared.push((file, "datamake did not make it"));
                    }
                    None => {}
                }
            }
        }
    }
    let verdicts = pool::map(&outputs, |placed| removable(project, placed));
    let mut spared_jobs = HashSet::default();
    for (placed, verdict) in outputs.iter().zip(verdicts) {
        match verdict? {
            Err(why) => {
                spared_jobs.insert(&placed.job);
                cleaning.spared.push((placed.path.clone(), why));
            }
            Ok(seen) => {
                cleaning.cleaned.extend(seen.map(|_| placed.path.clone()));
                if !dry_run {
                    shelve(project, placed, seen)?;
                }
            }
        }
    }
    if !dry_run {
        // A job that keeps an output keeps its record, by which that output is still known.
        for placed in outputs.iter().filter(|placed| !spared_jobs.contains(&placed.job)) {
            state.forget_job(&placed.job)?;
        }
        let folders: HashSet<_> = cleaning
            .cleaned
            .iter()
            .flat_map(|file| path::ancestors(file))
            .filter(|folder| path::is_inside(folder))
            .collect();
        let mut folders: Vec<_> = folders.into_iter().collect();
        folders.sort_unstable_by(|a, b| b.cmp(a));
        for folder in folders {
            let _ = std::fs::remove_dir(folder);
        }
        state.announce()?;
        project.remember()?;
    }
    Ok(cleaning)
}

/// The outputs of the jobs that the goals name, with their side files.
fn named(planner: &mut Planner, request: &Request) -> Result<Vec<String>> {
    let (project, graph, mut files) = (planner.project, &mut planner.graph, Vec::new());
    // Late lists are read as they stand, since nothing is going to be built.
    graph.open_all_gates();
    for text in &request.goals {
        let typed = request.typed_path(text);
        let typed = graph.intern(&project.rules.canonical(&typed));
        let goal = Goal::Typed { text: text.clone(), folder: request.folder.clone() };
        if matches!(graph.origin(typed), Ok(Origin::Leftover)) {
            let leftover = graph.paths.get(typed);
            match project.state.placed_below(leftover)? {
                below if below.is_empty() => files.push(leftover.to_owned()),
                below => files.extend(below.into_iter().map(|placed| placed.path)),
            }
            continue;
        }
        let found = graph.files_of(&goal);
        // What fails only with the gates open lacks a late list.
        if found.is_err() && project.graph()?.files_of(&goal).is_ok() {
            files.extend(recorded(project, graph.paths.get(typed))?);
            continue;
        }
        for file in found? {
            let Some(job) = graph.known_origin(file).maker() else {
                files.push(graph.paths.get(file).to_owned());
                continue;
            };
            files.extend(
                graph.outputs(job).iter().map(|output| graph.paths.get(output.file).to_owned()),
            );
            files.extend(
                project
                    .state
                    .head(graph.key(job))?
                    .good
                    .into_iter()
                    .flat_map(|good| good.sides)
                    .map(|(side, _)| side),
            );
        }
    }
    files.sort_unstable();
    files.dedup();
    Ok(files)
}

/// The outputs of the jobs that are on record for a file, folder or glob.
fn recorded(project: &Project, goal: &str) -> Result<Vec<String>> {
    let patterns = glob::patterns(&[Piece::Written(goal.into())], glob::is_glob(goal))?;
    let is_named = |file: &str| {
        path::is_below(file, goal) || patterns.iter().any(|pattern| pattern.matches(file))
    };
    let all = project.state.all_placed()?;
    let jobs: HashSet<_> =
        all.iter().filter(|placed| is_named(&placed.path)).map(|placed| &placed.job).collect();
    let outputs = all.iter().filter(|placed| jobs.contains(&placed.job));
    Ok(outputs.map(|placed| placed.path.clone()).collect())
}

/// What is at an output's path, if datamake may take it away; or else why not.
pub(super) fn removable(
    project: &Project,
    placed: &Placed,
) -> Result<Result<Option<Seen>, &'static str>> {
    if path::is_url(&placed.path) {
        return Ok(Err("it is remote"));
    }
    Ok(match project.rules.disk.look(&placed.path, Role::Output)? {
        None => Ok(None),
        Some(_) if project.rules.is_precious(placed) => Err("it cannot be made again"),
        Some(_) if placed.adopted => Err("it was adopted"),
        Some(seen) if seen.digest != placed.digest || seen.holds_git => Err("it was edited"),
        seen => Ok(seen),
    })
}

/// A `keep` that depends on the job cannot be told from its rule, and may be the longest.
fn keep_of(scope: scope::Scope) -> Option<Keep> {
    let texts = scope.rule.keep.iter().flat_map(|keep| {
        keep.conditions.iter().map(|condition| &condition.text).chain([&keep.node])
    });
    let varies = !wildcards_in(scope.rule, texts).is_empty();
    launch::keep(scope).ok().filter(|_| !varies).unwrap_or(Some(Keep::Forever))
}

/// Lets each rule's `keep` hold for its leftovers, once it has been renamed or removed.
pub(super) fn note_keeps(project: &Project) -> Result<()> {
    let rules = &project.rules;
    for scope in rules.ids().map(|id| rules.scope(id, &[])) {
        if let Some(keep) = keep_of(scope) {
            project.state.note_keep(&scope.rule.name, keep)?;
        }
    }
    Ok(())
}

fn shelve(project: &Project, placed: &Placed, seen: Option<Seen>) -> Result<()> {
    if let Some(seen) = seen {
        let rules = &project.rules;
        let keep = match rules.named(&placed.rule).next() {
            Some(id) => keep_of(rules.scope(id, &[])),
            None => project.state.noted_keep(&placed.rule)?.filter(|keep| *keep > rules.file.keep),
        };
        let version =
            retire::store(&rules.disk, &placed.path, &placed.path, &seen, &placed.job, keep);
        project.state.add_version(
            &version.context(|| format!("cannot move {} to the store", placed.path))?,
        )?;
    }
    project.state.unplace(&placed.path)
}

/// Moves a leftover to the store, from where it comes back if its job does. False if it must stay.
pub(super) fn put_away(project: &Project, placed: &Placed) -> Result<bool> {
    let Ok(seen) = removable(project, placed)? else { return Ok(false) };
    shelve(project, placed, seen)?;
    let mut head = project.state.head(&placed.job)?;
    if let Some(good) = &mut head.good {
        good.fingerprint = Digest::NONE;
    }
    project.state.set_head(&placed.job, &head).map(|()| true)
}
