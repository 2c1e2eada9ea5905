//! Chooses which ready job starts next, within what the build may occupy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::graph::node::NodeId;

/// What a job occupies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Demand {
    pub cpus: u32,
    pub memory: u64,
    pub gpus: u32,
    /// An index into the Datafile's pools.
    pub pool: Option<usize>,
    /// It runs on the cluster, so here it occupies only its pool and a place in flight.
    pub away: bool,
}

/// Higher starts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub priority: i64,
    /// The longest chain of work that starts with the job, by past durations.
    pub millis: u64,
}

/// What a build may occupy.
#[derive(Clone, Debug, Default)]
pub struct Capacity {
    pub cpus: u32,
    pub memory: u64,
    /// Their names in `CUDA_VISIBLE_DEVICES`.
    pub gpus: Vec<String>,
    pub pools: Vec<u32>,
    /// How many jobs may be on the cluster at once.
    pub away: u32,
}

/// What a started job holds until it is given back.
#[derive(Debug, Default)]
pub struct Grant {
    pub demand: Demand,
    pub gpus: Vec<String>,
}

pub struct Queue {
    whole: Demand,
    free: Capacity,
    /// Jobs that ask for the same wait in one line, so a choice looks only at the first of each.
    lines: BTreeMap<Demand, BinaryHeap<(Rank, Reverse<NodeId>)>>,
}

impl Queue {
    pub fn new(free: Capacity) -> Self {
        let whole = Demand {
            cpus: free.cpus,
            memory: free.memory,
            gpus: free.gpus.len() as u32,
            ..Demand::default()
        };
        Self { whole, free, lines: BTreeMap::new() }
    }

    /// A job that asks for more than the build has gets all of it.
    pub fn fit(&self, demand: Demand) -> Demand {
        if demand.away {
            return demand;
        }
        let Demand { cpus, memory, gpus, .. } = self.whole;
        Demand {
            cpus: demand.cpus.min(cpus),
            memory: demand.memory.min(memory),
            gpus: demand.gpus.min(gpus),
            ..demand
        }
    }

    pub fn push(&mut self, job: NodeId, demand: Demand, rank: Rank) {
        self.lines.entry(self.fit(demand)).or_default().push((rank, Reverse(job)));
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The best job that fits. What a better one is waiting for is not given away, so small jobs
    /// cannot starve a large one.
    pub fn pop(&mut self) -> Option<(NodeId, Grant)> {
        let has_room = |demand: &Demand| {
            0 < if demand.away { self.free.away } else { self.free.cpus }
                && demand.pool.is_none_or(|pool| self.free.pools[pool] > 0)
        };
        let lines = self.lines.iter().filter(|(demand, _)| has_room(demand));
        let mut firsts: Vec<_> =
            lines.filter_map(|(demand, line)| Some((*line.peek()?, *demand))).collect();
        firsts.sort_unstable_by(|a, b| b.cmp(a));
        let mut spare = Demand {
            cpus: self.free.cpus,
            memory: self.free.memory,
            gpus: self.free.gpus.len() as u32,
            ..Demand::default()
        };
        for (_, demand) in firsts {
            if demand.away {
                return self.take(demand);
            } else if demand.gpus > spare.gpus {
                // Whoever frees a GPU frees processors too, so those need not stand idle.
                spare.gpus = 0;
            } else if demand.memory > spare.memory {
                (spare.memory, spare.gpus) = (0, spare.gpus - demand.gpus);
            } else if demand.cpus > spare.cpus {
                spare.cpus = 0;
            } else {
                return self.take(demand);
            }
        }
        None
    }

    fn take(&mut self, demand: Demand) -> Option<(NodeId, Grant)> {
        let line = self.lines.get_mut(&demand)?;
        let (_, Reverse(job)) = line.pop()?;
        if line.is_empty() {
            self.lines.remove(&demand);
        }
        if let Some(pool) = demand.pool {
            self.free.pools[pool] -= 1;
        }
        if demand.away {
            self.free.away -= 1;
            return Some((job, Grant { demand, gpus: Vec::new() }));
        }
        self.free.cpus -= demand.cpus;
        self.free.memory -= demand.memory;
        Some((job, Grant { demand, gpus: self.free.gpus.drain(..demand.gpus as usize).collect() }))
    }

    pub fn release(&mut self, grant: Grant) {
        if grant.demand.away {
            self.free.away += 1;
        } else {
            self.free.cpus += grant.demand.cpus;
            self.free.memory += grant.demand.memory;
        }
        self.free.gpus.extend(grant.gpus);
        if let Some(pool) = grant.demand.pool {
            self.free.pools[pool] += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Capacity, Demand, NodeId, Queue, Rank};

    fn cpus(cpus: u32) -> Demand {
        Demand { cpus, ..Demand::default() }
    }

    #[test]
    fn small_jobs_do_not_take_what_a_large_one_waits_for() {
        let mut queue = Queue::new(Capacity { cpus: 4, ..Capacity::default() });
        queue.push(NodeId(0), cpus(1), Rank::default());
        let (_, first) = queue.pop().unwrap();
        queue.push(NodeId(1), cpus(9), Rank::default());
        queue.push(NodeId(2), cpus(1), Rank::default());
        assert!(queue.pop().is_none());
        queue.release(first);
        let (job, grant) = queue.pop().unwrap();
        assert_eq!((job, grant.demand.cpus), (NodeId(1), 4));
    }

    #[test]
    fn cluster_jobs_are_counted_and_get_what_they_ask_for() {
        let mut queue = Queue::new(Capacity { cpus: 1, away: 2, ..Capacity::default() });
        for job in 0..5 {
            queue.push(NodeId(job), Demand { away: job > 1, ..cpus(64) }, Rank::default());
        }
        let started = std::iter::from_fn(|| queue.pop()).map(|(job, got)| (job.0, got.demand.cpus));
        assert_eq!(started.collect::<Vec<_>>(), [(0, 1), (2, 64), (3, 64)]);
    }

    #[test]
    fn a_full_pool_holds_up_only_its_own_jobs() {
        let mut queue = Queue::new(Capacity { cpus: 4, pools: vec![1], ..Capacity::default() });
        for job in 0..2 {
            queue.push(NodeId(job), Demand { pool: Some(0), ..cpus(1) }, Rank::default());
        }
        queue.push(NodeId(2), cpus(1), Rank::default());
        let started: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|(job, _)| job.0).collect();
        assert_eq!(started, [0, 2]);
    }
}
