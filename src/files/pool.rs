//! The two thread pools: rayon's global one for stat and hash, and one whose threads block.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use std::{mem, panic, thread};

use rayon::prelude::{IntoParallelRefIterator, ParallelExtend, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::text::problem::{Context, Result};

/// Fewer quick items than this do not pay for waking the pool.
const ENOUGH: usize = 64;

thread_local! {
    static BLOCKS: Cell<bool> = const { Cell::new(false) };
}

/// A pool for work that waits on recipes or the network.
pub fn blocking(threads: usize) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(threads.max(1));
    let pool = builder.start_handler(|_| BLOCKS.set(true)).build();
    pool.context(|| format!("cannot start {threads} threads"))
}

type Errand = Box<dyn FnOnce() + Send>;

/// A blocking pool whose idle threads sleep at once. Rayon's own would spin after each recipe,
/// which takes the processor from the next.
pub struct Crew {
    /// None once the crew is dismissed.
    errands: Arc<(Mutex<Option<VecDeque<Errand>>>, Condvar)>,
    _threads: ThreadPool,
}

impl Crew {
    pub fn new(threads: usize) -> Result<Self> {
        let errands = Arc::new((Mutex::new(Some(VecDeque::<Errand>::new())), Condvar::new()));
        let (shared, threads) = (errands.clone(), blocking(threads)?);
        threads.spawn_broadcast(move |_| {
            let (queue, bell) = &*shared;
            let next = || {
                let waited = bell.wait_while(lock(queue), |queue| {
                    queue.as_ref().is_some_and(VecDeque::is_empty)
                });
                waited.ok()?.as_mut()?.pop_front()
            };
            while let Some(errand) = next() {
                errand();
            }
        });
        Ok(Self { errands, _threads: threads })
    }

    pub fn spawn(&self, errand: impl FnOnce() + Send + 'static) {
        if let Some(queue) = &mut *lock(&self.errands.0) {
            queue.push_back(Box::new(errand));
        }
        self.errands.1.notify_one();
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        lock(&self.errands.0).take();
        self.errands.1.notify_all();
    }
}

/// Runs parallel work on the global pool. A blocking pool's thread must not wait in rayon itself:
/// it would pick up another recipe meanwhile, and not come back until that one ends.
pub fn compute<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if !BLOCKS.get() {
        return work();
    }
    let result = thread::scope(|scope| scope.spawn(work).join());
    result.unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// Maps in order, in parallel if there is enough to pay for waking the pool.
pub fn map<T: Sync, U: Send>(items: &[T], each: impl Fn(&T) -> U + Send + Sync) -> Vec<U> {
    if items.len() < ENOUGH {
        return items.iter().map(each).collect();
    }
    compute(|| items.par_iter().map(each).collect())
}

/// The same for items of which even two may be worth sharing out, once the first has shown it.
pub fn map_heavy<T: Sync, U: Send>(items: &[T], each: impl Fn(&T) -> U + Send + Sync) -> Vec<U> {
    let (began, mut done) = (Instant::now(), Vec::new());
    while done.len() < items.len() {
        let rest = &items[done.len()..];
        if rest.len() >= ENOUGH || rest.len() > 1 && began.elapsed().as_micros() > 500 {
            compute(|| done.par_extend(rest.par_iter().map(&each)));
        } else {
            done.push(each(&rest[0]));
        }
    }
    done
}

/// Maps in order on threads of its own, for items that wait on the network. The first error ends it.
pub fn try_waiting<T: Sync, U: Send, E: Send>(
    items: &[T],
    at_once: usize,
    each: impl Fn(&T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    let (left, done) = (Mutex::new(items.iter().enumerate()), Mutex::new(Vec::new()));
    let take = || lock(&left).next();
    let work = || {
        while let Some((index, item)) = take() {
            let result = each(item);
            if result.is_err() {
                // What has not begun is given up.
                *lock(&left) = [].iter().enumerate();
            }
            lock(&done).push((index, result));
        }
    };
    thread::scope(|scope| {
        // If the system has no more threads, fewer do the work.
        for _ in 1..at_once.min(items.len()) {
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let mut done = mem::take(&mut *lock(&done));
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Locks a mutex. A panic ends the program, so poison carries no news.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
