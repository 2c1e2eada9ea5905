//! Cluster jobs that no build follows, because theirs was killed or lost its terminal.

use std::sync::mpsc;

use super::turn;
use crate::graph;
use crate::run::away::News;
use crate::run::away::ticket::{self, Ticket};
use crate::state::{Access, State, live};
use crate::survey::event::{Event, Observer};
use crate::survey::project::Edges;
use crate::text::problem::{Problem, Result};

/// Cancels those of one run, or all, and puts the last good outputs back. Gives their number.
pub fn cancel(run: Option<i64>, edges: &Edges, observer: &mut dyn Observer) -> Result<usize> {
    if ticket::all().next().is_none() {
        return Ok(0);
    }
    let gate = live::gate()?;
    // A build that runs may be about to pick them up.
    if !turn::bury(&gate, &State::open(Access::Write)?, observer)?.is_empty() {
        return Ok(0);
    }
    let (post, mail) = mpsc::channel();
    let executor = edges.executor()?(Box::new(move |id, news| drop(post.send((id, news)))));
    let ids: Vec<_> =
        ticket::all().filter(|id| run.is_none_or(|run| id.number().0 == run)).collect();
    for id in &ids {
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
    Ok(ids.len())
}

/// For a command that moves or records outputs while no build runs.
pub(super) fn refuse_writers() -> Result<()> {
    let mut tickets = ticket::all().filter_map(|id| Ticket::read(&id).ok());
    tickets.find(Ticket::writes_in_place).map_or(Ok(()), |ticket| {
        let job = graph::shown(&ticket.action.job);
        Err(Problem::new(format!("a job on the cluster may be writing {job}"))
            .advise("a build picks it up, and `datamake cancel` cancels it"))
    })
}
