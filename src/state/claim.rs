//! The files that a build reads and writes, so that builds which do not meet can run at once.

use foldhash::HashSet;

use crate::text::path;

/// Hashes of paths, each with its use in the low bits. A collision only makes a build wait.
#[derive(Default)]
pub struct Claim {
    marks: Vec<u64>,
    last_folder: String,
}

const READ: u64 = 0;
const WRITE: u64 = 1;
/// Something below this folder is written.
const BELOW: u64 = 2;
const USE: u64 = 3;

/// The same in every version, since builds of different ones may meet. It takes a word at a time.
fn hash(file: &str) -> u64 {
    let (words, rest) = file.as_bytes().as_chunks();
    let rest = rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte));
    let words = words.iter().map(|word| u64::from_le_bytes(*word)).chain([rest, 0]);
    let mix =
        |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    words.fold(file.len() as u64, mix) << 2
}

impl Claim {
    pub fn read(&mut self, file: &str) {
        self.marks.push(hash(file) | READ);
    }

    pub fn write(&mut self, file: &str) {
        self.marks.push(hash(file) | WRITE);
        let folder = path::split(file).0;
        if folder != self.last_folder {
            self.marks
                .extend(path::ancestors(file).chain(["."]).map(|folder| hash(folder) | BELOW));
            folder.clone_into(&mut self.last_folder);
        }
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        self.marks.iter().map(|mark| mark.to_le_bytes()).collect::<Vec<_>>().into_flattened()
    }

    /// Whether either claim writes what the other reads or writes.
    pub(super) fn meets(&self, other: &[u8]) -> bool {
        let mine: HashSet<u64> = self.marks.iter().copied().collect();
        other.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)).any(|mark| {
            let rivals: &[u64] = match mark & USE {
                READ => &[WRITE, BELOW],
                WRITE => &[READ, WRITE, BELOW],
                _ => &[READ, WRITE],
            };
            rivals.iter().any(|rival| mine.contains(&(mark & !USE | rival)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Claim;

    fn meet(a: (&[&str], &[&str]), b: (&[&str], &[&str])) -> bool {
        let claim = |(reads, writes): (&[&str], &[&str])| {
            let mut claim = Claim::default();
            for file in reads {
                claim.read(file);
            }
            for file in writes {
                claim.write(file);
            }
            claim
        };
        let (a, b) = (claim(a), claim(b));
        assert_eq!(a.meets(&b.to_bytes()), b.meets(&a.to_bytes()));
        a.meets(&b.to_bytes())
    }

    #[test]
    fn only_a_write_makes_claims_meet() {
        assert!(!meet((&["raw"], &["out/a"]), (&["raw"], &["out/b"])));
        assert!(meet((&[], &["out/a"]), (&["out/a"], &["b"])));
        assert!(meet((&[], &["out/deep/a"]), (&["out"], &["b"])));
        assert!(meet((&[], &["a"]), (&[], &["a"])));
    }
}
