//! The two thread pools: rayon's global one for stat and hash, and one whose threads block.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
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

/// Work for threads that sleep at once when there is none. Rayon's own would spin first, which
/// takes the processor from a recipe.
pub struct Line<T> {
    /// None once it is closed.
    items: Mutex<Option<VecDeque<T>>>,
    bell: Condvar,
}

impl<T> Default for Line<T> {
    fn default() -> Self {
        Self { items: Mutex::new(Some(VecDeque::new())), bell: Condvar::new() }
    }
}

impl<T> Line<T> {
    pub fn push(&self, item: T) {
        if let Some(items) = &mut *lock(&self.items) {
            items.push_back(item);
        }
        self.bell.notify_one();
    }

    /// Waits for an item, or until the line is closed.
    pub fn pop(&self) -> Option<T> {
        let is_empty =
            |items: &mut Option<VecDeque<T>>| items.as_ref().is_some_and(VecDeque::is_empty);
        self.bell.wait_while(lock(&self.items), is_empty).ok()?.as_mut()?.pop_front()
    }

    pub fn close(&self) {
        lock(&self.items).take();
        self.bell.notify_all();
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
