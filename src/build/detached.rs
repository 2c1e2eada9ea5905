//! Cluster jobs that no build follows, because theirs was killed or lost its terminal.

use std::collections::BTreeSet;
use std::sync::mpsc;

use super::turn;
use crate::graph;
use crate::run::away::News;
use crate::run::away::ticket::{self, Ticket};
use crate::state::{Access, State, live};
use crate::survey::event::{Event, Observer};
use crate::survey::project::Edges;
use crate::text::problem::{Problem, Result};

/// What came of cancelling.
#[derive(Default)]
pub struct Cancelled {
    pub jobs: usize,
    /// The runs whose finished jobs were spared.
    pub spared: BTreeSet<i64>,
}

/// Cancels those of one run, or all that have not ended, and puts the last good outputs back.
pub fn cancel(run: Option<i64>, edges: &Edges, observer: &mut dyn Observer) -> Result<Cancelled> {
    if ticket::all().next().is_none() {
        return Ok(Cancelled::default());
    }
    let (gate, state) = (live::gate()?, State::open(Access::Write)?);
    // A build that runs may be about to pick them up.
    if !turn::bury(&gate, &state, observer)?.is_empty() {
        return Ok(Cancelled::default());
    }
    let (post, mail) = mpsc::channel();
    let executor = edges.executor()?(Box::new(move |id, news| drop(post.send((id, news)))));
    let chosen = ticket::all().filter(|id| run.is_none_or(|run| id.number().0 == run));
    let (spared, ids): (Vec<_>, Vec<_>) = chosen.partition(|id| run.is_none() && id.has_ended());
    for id in &ids {
        state.cancel_session_of(id.number().0)?;
        id.stop();
        executor.attach(id.clone(), None);
        executor.cancel(id.clone());
    }
    let is_end = |(_, news): &(_, News)| matches!(news, News::Ended(_) | News::Unreachable(_));
    for (id, news) in mail.iter().filter(is_end).take(ids.len()) {
        if let News::Unreachable(cause) = news {
            return Err(Problem::new(format!("a cluster job may still be running: {cause}")));
        }
        for (path, to) in id.undo()? {
            observer.see(&Event::Rescued { path, to });
        }
    }
    Ok(Cancelled { jobs: ids.len(), spared: spared.iter().map(|id| id.number().0).collect() })
}

/// For a command that moves or records outputs while no build runs.
pub(super) fn refuse_writers() -> Result<()> {
    let mut tickets = ticket::all().filter_map(|id| Some((id.number().0, Ticket::read(&id).ok()?)));
    tickets.find(|(_, ticket)| ticket.writes_in_place()).map_or(Ok(()), |(run, ticket)| {
        let job = graph::shown(&ticket.action.job);
        Err(Problem::new(format!("a job on the cluster may be writing {job}"))
            .advise(format!("a build picks it up, and `datamake cancel {run}` cancels it")))
    })
}
