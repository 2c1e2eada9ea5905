//! `datamake cancel`

use super::options::Location;
use super::{Exit, output, project};
use crate::build::detached::{self, Cancelled};
use crate::build::turn;
use crate::report::terminal::{Terminal, Verbosity};
use crate::state::live;
use crate::text::problem::{Problem, Result};
use crate::text::words::count;

#[derive(clap::Args)]
pub struct Args {
    /// The run to stop [default: the one that is running]
    id: Option<i64>,
    #[command(flatten)]
    location: Location,
}

pub fn run(args: &Args) -> Result<Exit> {
    args.location.enter()?;
    let mut running = live::running();
    running.retain(|build| args.id.is_none_or(|id| id == build.run));
    if running.is_empty() {
        let mut terminal = Terminal::new(Verbosity::Normal);
        let Cancelled { jobs, spared } =
            detached::cancel(args.id, &project::edges(), &mut terminal)?;
        if jobs > 0 || !spared.is_empty() {
            output::say(&format!("Cancelled {}.", count(jobs, "cluster job")));
            for run in spared {
                output::say(&format!(
                    "The next build takes the finished jobs of run {run}; \
                     `datamake cancel {run}` discards them."
                ));
            }
            return Ok(Exit::Success);
        }
    }
    match (running.as_slice(), args.id) {
        ([], Some(id)) => Err(Problem::new(format!("run {id} is not running"))),
        ([], None) => Err(Problem::new("no build is running")),
        ([build], _) => {
            turn::cancel(build)?;
            output::say(&format!("Stopped run {}.", build.run));
            Ok(Exit::Success)
        }
        (several, _) => {
            let ids: Vec<_> = several.iter().map(|build| build.run.to_string()).collect();
            Err(Problem::new(format!("several builds are running: {}", ids.join(", ")))
                .advise("name one: `datamake cancel ID`"))
        }
    }
}
