//! The parts of `datamake store` that work on the shared cache.

use super::options::Planning;
use super::{Exit, output, project};
use crate::datafile::rule::Keep;
use crate::remote::cache::Shared;
use crate::state::Access;
use crate::survey::planner::Planner;
use crate::survey::project::Project;
use crate::survey::share::push::Counts;
use crate::text::mask::printable;
use crate::text::problem::Result;
use crate::text::units::{self, show_size};
use crate::text::words::{count, number, some_of};

#[derive(clap::Args)]
pub struct Trim {
    /// Trim the shared cache instead, for everyone who uses it
    #[arg(long)]
    pub shared: bool,
    /// Remove its results that were uploaded longer ago [default: the Datafile's `keep`]
    #[arg(long, value_name = "DURATION", requires = "shared", value_parser = |text: &str| units::duration(text))]
    keep: Option<std::time::Duration>,
    /// Remove its oldest results beyond this size [default: the `max` of `keep`]
    #[arg(long, value_name = "SIZE", requires = "shared", value_parser = |text: &str| units::size(text))]
    max: Option<u64>,
}

pub fn push(goals: &[String], sources: bool, planning: &Planning, json: bool) -> Result<Exit> {
    let request = planning.request(goals)?;
    let (project, _gate) = project::open_alone(&request)?;
    let pushed = Planner::new(&project, &request)?.push(sources)?;
    let tell = |counts: &Counts, noun, why_skipped| {
        let (uploaded, present) = (count(counts.uploaded, noun), number(counts.present));
        output::say(&format!("Uploaded {uploaded}; the cache had {present} already."));
        tell_of(why_skipped, &counts.skipped);
    };
    tell(&pushed.results, "result", "Not of a kind that is shared");
    tell_of("Not fresh", &pushed.stale);
    if sources {
        tell(&pushed.sources, "source", "Missing, or changed since `datamake lock`");
        tell_of("Holds a secret", &pushed.withheld);
    }
    output::json_if(json, &pushed)?;
    Ok(if pushed.sources.skipped.is_empty() { Exit::Success } else { Exit::Failure })
}

fn tell_of(why: &str, names: &[String]) {
    if !names.is_empty() {
        output::say(&format!("{why}, so left out: {}.", some_of(names.iter(), 3)));
    }
}

fn open(planning: &Planning) -> Result<(Project, Shared)> {
    let request = planning.request(&[])?;
    let project = project::open(&request, Access::Read)?;
    Shared::at(&project.needed_cache_place(&request)?).map(|cache| (project, cache))
}

pub fn gc(trim: &Trim, planning: &Planning, json: bool) -> Result<Exit> {
    let (project, cache) = open(planning)?;
    let file = &project.rules.file;
    let age = trim.keep.unwrap_or(match file.keep {
        Keep::For(age) => age,
        Keep::Forever => std::time::Duration::MAX,
    });
    let trimmed = cache.trim(&project.current_keys()?, age, trim.max.unwrap_or(file.keep_max))?;
    output::say(&format!(
        "Removed {} ({}) from the shared cache, and kept {} ({}).",
        count(trimmed.removed_entries, "result"),
        show_size(trimmed.removed_bytes),
        number(trimmed.kept_entries),
        show_size(trimmed.kept_bytes),
    ));
    output::json_if(json, &trimmed).map(|()| Exit::Success)
}

pub fn verify(prune: bool, planning: &Planning, json: bool) -> Result<Exit> {
    let verified = open(planning)?.1.verify(prune)?;
    output::show(json, &verified, |out, verified| {
        verified.damaged.iter().try_for_each(|name| writeln!(out, "{}", printable(name)))
    })?;
    let verdict = match (verified.damaged.len(), prune) {
        (0, _) => "all are whole".into(),
        (damaged, true) => format!("{} damaged, and now removed", number(damaged)),
        (damaged, false) => format!("{} damaged; `--prune` removes them", number(damaged)),
    };
    output::say(&format!(
        "Checked {} in the shared cache: {verdict}.",
        count(verified.checked, "file")
    ));
    Ok(if verified.damaged.is_empty() { Exit::Success } else { Exit::Failure })
}
