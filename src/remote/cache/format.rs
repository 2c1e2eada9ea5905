//! The names and the bytes in a shared cache. `docs/cache.md` describes them for other programs.

use serde::{Deserialize, Serialize};

use crate::files::digest::Digest;
use crate::run::cache::Kind;
use crate::run::entry::{Entry, Key};

// Each version of the format has folders of its own, so that several can share a cache.
pub const ENTRIES: &str = "v1/entries";
pub const OBJECTS: &str = "v1/objects";
pub const SOURCES: &str = "v1/sources";
pub const OWN_FILES: &str = "v1/own";
const HEADING: &str = "datamake-entry 1 ";

/// A request costs more than this many bytes do, so smaller files travel in their entry.
pub const LARGEST_INLINE: u64 = 32 << 10;
pub const MOST_INLINE: u64 = 4 << 20;
/// Room for a folder of a million files.
pub const LARGEST_ENTRY: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Index<E> {
    #[serde(flatten)]
    entry: E,
    /// The sizes of the contents that follow.
    inline: Vec<usize>,
}

fn named(folder: &str, digest: Digest) -> String {
    let hex = digest.hex();
    format!("{folder}/{}/{hex}", &hex[..2])
}

pub fn entry_name(key: Key) -> String {
    let name = named(ENTRIES, key.fingerprint);
    key.implied.map_or_else(|| name.clone(), |implied| format!("{name}-{}", implied.hex()))
}

pub fn own_files_name(fingerprint: Digest) -> String {
    named(OWN_FILES, fingerprint)
}

pub fn object_name(digest: Digest, kind: Kind) -> String {
    named(if kind == Kind::Source { SOURCES } else { OBJECTS }, digest)
}

/// The digest that an object's name promises.
pub fn digest_in(name: &str) -> Option<Digest> {
    Digest::from_hex(name.rsplit('/').next()?)
}

pub fn encode(entry: &Entry) -> Option<Vec<u8>> {
    let mut contents: Vec<_> = entry.inline.values().collect();
    contents.sort_unstable();
    let inline = contents.iter().map(|bytes| bytes.len()).collect();
    let mut body = serde_json::to_vec(&Index { entry, inline }).ok()?;
    body.push(b'\n');
    for bytes in contents {
        body.extend_from_slice(bytes);
    }
    let heading = format!("{HEADING}{}\n", Digest::of(&body).hex());
    Some([heading.as_bytes(), &body].concat()).filter(|bytes| bytes.len() as u64 <= LARGEST_ENTRY)
}

/// None if it is damaged, or is not the entry that belongs under this name.
pub fn decode(name: &str, bytes: &[u8]) -> Option<Entry> {
    let (heading, body) = line(bytes)?;
    let digest = Digest::from_hex(str::from_utf8(heading).ok()?.strip_prefix(HEADING)?)?;
    let (json, mut rest) = line(body).filter(|_| Digest::of(body) == digest)?;
    let Index::<Entry> { mut entry, inline } = serde_json::from_slice(json).ok()?;
    for size in inline {
        let content = rest.split_off(..size)?;
        entry.inline.insert(Digest::of(content), content.to_vec());
    }
    (entry_name(entry.key) == name).then_some(entry)
}

fn line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b'\n', bytes).map(|end| (&bytes[..end], &bytes[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::{Digest, Entry, Key, decode, encode, entry_name};

    #[test]
    fn any_changed_or_missing_byte_is_noticed() {
        let key = Key { fingerprint: Digest::of(b"f"), implied: Some(Digest::of(b"i")) };
        let inline =
            [&b""[..], b"one\n", b"\0two"].map(|bytes| (Digest::of(bytes), bytes.to_vec()));
        let entry = Entry {
            key,
            made_at: 7,
            millis: 1,
            outputs: Vec::new(),
            inline: inline.into_iter().collect(),
        };
        let (name, bytes) = (entry_name(key), encode(&entry).unwrap());
        assert_eq!(decode(&name, &bytes).unwrap().inline, entry.inline);
        assert!(decode(&entry_name(Key { implied: None, ..key }), &bytes).is_none());
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(
                decode(&name, &changed).is_none() && decode(&name, &bytes[..at]).is_none(),
                "{at}"
            );
        }
    }
}
