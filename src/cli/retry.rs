//! `datamake retry`

use super::Exit;
use super::build::Options;
use super::options::Planning;
use super::runs::history;
use crate::datafile;
use crate::graph::TASK;
use crate::history::logs;
use crate::history::runs;
use crate::text::path;
use crate::text::problem::{Context, Problem, Result};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The run to resume [default: the last that did not succeed]
    id: Option<i64>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    planning: Planning,
}

pub fn run(Args { id, options, planning }: &Args) -> Result<Exit> {
    let now = planning.request(&[])?;
    let state = history()?;
    let id = id.map_or_else(|| runs::last_failed(&state), Ok)?;
    let mut request = runs::retry(&state, id, &now.settings.params)?;
    if options.force_all {
        (request.force.all, request.force.since) = (true, None);
    }
    for mut goal in options.from.iter().cloned() {
        // A request's goals are read from one folder, which here is the run's.
        let is_task = logs::known_job(&state, &goal)?.is_some_and(|job| job.starts_with(TASK));
        if request.folder != now.folder && !is_task && !path::is_url(&goal) {
            let absolute = std::path::absolute(now.typed_path(&goal));
            goal = absolute.context(|| format!("cannot find {goal}"))?.display().to_string();
        }
        request.force.added.push((goal, state.last_run()? + 1));
    }
    drop(state);
    if now.settings.session.is_some() {
        (request.settings.session, request.settings.neighbours) =
            (now.settings.session.clone(), None);
    }
    if planning.location.file.is_some() {
        request.file = now.file;
    }
    request.no_cache |= options.no_cache;
    request.cache_read_only |= options.cache_read_only;
    request.cache = now.cache.or(request.cache);
    let problem = match options.build(&request) {
        Err(problem) => problem,
        ended => return ended,
    };
    let loads = |settings| datafile::load(&request.file, settings).is_ok();
    if loads(&request.settings) || !loads(&now.settings) {
        return Err(problem);
    }
    Err(Problem::new(format!("run {id} no longer fits the Datafile: {}", problem.message()))
        .advise(format!("`datamake runs {id}` shows what it built; start a new build or backfill")))
}
