//! Hashes bytes on their way to or from the cache, so that none is read twice.

use std::io::{self, Read, Write};

use crate::files::digest::Digest;
use crate::run::signals;

/// A reader or a writer through which only a known number of bytes may pass.
pub struct Checked<T> {
    pub inner: T,
    hasher: blake3::Hasher,
    left: u64,
    /// What a reader's bytes must hash to.
    promised: Option<Digest>,
    /// The failure was in the bytes, not in the cache.
    pub is_wrong: bool,
    /// The failure was on this machine.
    pub local_error: Option<String>,
}

impl<T> Checked<T> {
    pub fn new(inner: T, size: u64, promised: Option<Digest>) -> Self {
        Self {
            inner,
            hasher: blake3::Hasher::new(),
            left: size,
            promised,
            is_wrong: false,
            local_error: None,
        }
    }

    pub fn digest(&self) -> Digest {
        self.hasher.finalize().into()
    }

    fn wrong(&mut self) -> io::Error {
        self.is_wrong = true;
        io::Error::other("the content is not what its digest says")
    }

    fn locally<R>(&mut self, act: impl FnOnce(&mut T) -> io::Result<R>) -> io::Result<R> {
        if signals::received().is_some() {
            return Err(io::Error::other("interrupted"));
        }
        act(&mut self.inner).inspect_err(|error| self.local_error = Some(error.to_string()))
    }
}

/// The last bytes are held back if the content is wrong, so that no upload of it can complete.
impl<T: Read> Read for Checked<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let room = self.left.min(buffer.len() as u64) as usize;
        let length = self.locally(|from| from.read(&mut buffer[..room]))?;
        self.hasher.update(&buffer[..length]);
        self.left -= length as u64;
        if length == 0 && room > 0 || self.left == 0 && Some(self.digest()) != self.promised {
            return Err(self.wrong());
        }
        Ok(length)
    }
}

impl<T: Write> Write for Checked<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.left = self.left.checked_sub(bytes.len() as u64).ok_or_else(|| self.wrong())?;
        self.hasher.update(bytes);
        self.locally(|to| to.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
