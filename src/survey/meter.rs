//! Counts the bytes of the transfers that are under way, on whatever thread, for a build's progress.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};

use super::event::{Direction, Transfer};
use crate::files::pool::lock;

/// Oldest first.
static OPEN: Mutex<Vec<Arc<Mutex<Transfer>>>> = Mutex::new(Vec::new());

/// A reader or a writer that is listed for as long as it lives.
pub struct Metered<T> {
    inner: T,
    transfer: Arc<Mutex<Transfer>>,
}

pub fn under_way(most: usize) -> Vec<Transfer> {
    lock(&OPEN).iter().take(most).map(|transfer| lock(transfer).clone()).collect()
}

impl<T> Metered<T> {
    pub fn new(inner: T, direction: Direction, file: &str, size: Option<u64>) -> Self {
        let transfer = Transfer { direction, file: file.into(), bytes: 0, size };
        let transfer = Arc::new(Mutex::new(transfer));
        lock(&OPEN).push(transfer.clone());
        Self { inner, transfer }
    }
}

impl<T> Drop for Metered<T> {
    fn drop(&mut self) {
        lock(&OPEN).retain(|other| !Arc::ptr_eq(other, &self.transfer));
    }
}

impl<T: Read> Read for Metered<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|length| lock(&self.transfer).bytes += *length as u64)
    }
}

impl<T: Write> Write for Metered<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|length| lock(&self.transfer).bytes += *length as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
