//! `datamake runs`

use jiff::Timestamp;

use super::options::Location;
use super::{Exit, output};
use crate::history::runs;
use crate::history::stats;
use crate::report;
use crate::state::{Access, State};
use crate::text::problem::Result;
use crate::text::words::count;

const SHOWN: usize = 30;

#[derive(clap::Args)]
pub struct Args {
    /// Show this run's attempts and events
    id: Option<i64>,
    /// Show each rule's time, CPU, memory and failures, and the critical path
    #[arg(long)]
    stats: bool,
    /// Show at most this many runs or attempts [default: 30, and all in JSON]
    #[arg(long, value_name = "N", conflicts_with = "stats")]
    limit: Option<u32>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    location: Location,
}

/// The history of the current project, which needs no Datafile that loads.
pub fn history() -> Result<State> {
    let state = State::open(Access::Read)?;
    if let Some(text) = &state.notice {
        output::say(text);
    }
    Ok(state)
}

pub fn run(args: &Args) -> Result<Exit> {
    args.location.enter()?;
    let state = history()?;
    let most =
        args.limit.map_or(if args.json { i32::MAX as usize } else { SHOWN }, |most| most as usize);
    match args.id {
        id if args.stats => {
            output::show(args.json, &stats::of(&state, id)?, report::runs::write_stats)
        }
        Some(id) => {
            output::show(args.json, &runs::detail(&state, id, most)?, report::runs::write_detail)
        }
        None => list(&state, args.json, most),
    }?;
    if state.last_run()? == 0 {
        output::say("No build has run yet.");
    }
    Ok(Exit::Success)
}

fn list(state: &State, json: bool, most: usize) -> Result<()> {
    let runs = runs::list(state, i64::MAX, most)?;
    output::show(json, &runs, |out, runs| report::runs::write_list(out, runs))?;
    let oldest = runs.last().filter(|_| runs.len() == most);
    for (name, idle) in state.idle_sessions(oldest.map_or(Timestamp::MIN, |run| run.started))? {
        let idle = count(idle as usize, "session time");
        output::say(&format!(
            "{idle} of {name} had nothing to do, and so no run; see `datamake schedule list {name}`."
        ));
    }
    Ok(())
}
