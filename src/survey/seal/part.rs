//! The files of a seal. They are only a cache: each is postcard, followed by its checksum.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files::digest::Digest;
use crate::files::layout;

/// A part that has not changed is not written again.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Main,
    Paths,
    Graph,
    Verdicts,
}

struct Summing {
    file: File,
    hasher: blake3::Hasher,
}

impl Write for Summing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).inspect(|written| _ = self.hasher.update(&bytes[..*written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Part {
    fn file(self) -> String {
        let ending = match self {
            Self::Main => "",
            Self::Paths => ".paths",
            Self::Graph => ".graph",
            Self::Verdicts => ".verdicts",
        };
        [layout::SEAL, ending].concat()
    }

    /// None if it is missing, damaged, or another one than `wanted`.
    pub fn read<T: DeserializeOwned>(self, wanted: Option<Digest>) -> Option<T> {
        let bytes = fs::read(self.file()).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        let checksum = Digest(*checksum);
        let is_it = wanted.is_none_or(|wanted| wanted == checksum) && Digest::of(body) == checksum;
        is_it.then(|| postcard::from_bytes(body).ok())?
    }

    /// Gives its checksum.
    pub fn write(self, value: &impl Serialize) -> Option<Digest> {
        // Renaming a file over another, or emptying one, makes ext4 write it out at once.
        let _ = fs::remove_file(self.file());
        let file = File::create_new(self.file()).ok()?;
        let writer =
            BufWriter::with_capacity(64 << 10, Summing { file, hasher: blake3::Hasher::new() });
        let Summing { mut file, hasher } =
            postcard::to_io(value, writer).ok()?.into_inner().ok()?;
        let checksum = Digest::from(hasher.finalize());
        file.write_all(&checksum.0).ok().map(|()| checksum)
    }
}
