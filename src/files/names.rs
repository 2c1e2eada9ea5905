//! A set of names that many patterns can search without each reading all of it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::HashMap;

use super::paths::Strings;

/// Names, each with a value.
pub struct Names<T> {
    names: Strings,
    values: Vec<T>,
    searches: AtomicU32,
    /// The names that hold each run of three bytes. Built once searches have become frequent.
    trigrams: OnceLock<HashMap<[u8; 3], Vec<u32>>>,
}

impl<T> Default for Names<T> {
    fn default() -> Self {
        Self {
            names: Strings::default(),
            values: Vec::new(),
            searches: 0.into(),
            trigrams: OnceLock::new(),
        }
    }
}

impl<T: Copy> Names<T> {
    pub fn push(&mut self, name: &str, value: T) {
        self.names.push(name);
        self.values.push(value);
        self.trigrams.take();
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, T)> {
        self.names.iter().zip(self.values.iter().copied())
    }

    /// Every name that holds all of these pieces of text, and maybe some others.
    pub fn search<'a, 'p>(
        &'a self,
        pieces: impl Iterator<Item = &'p str>,
    ) -> Box<dyn Iterator<Item = (&'a str, T)> + 'a> {
        const FEW_NAMES: usize = 128;
        const FEW_SEARCHES: u32 = 16;
        if self.len() < FEW_NAMES || self.searches.fetch_add(1, Relaxed) < FEW_SEARCHES {
            return Box::new(self.iter());
        }
        let index = self.trigrams.get_or_init(|| self.index());
        let holders = |trigram| index.get(trigram).map_or(&[][..], Vec::as_slice);
        let trigrams = pieces.flat_map(|piece| piece.as_bytes().array_windows());
        match trigrams.map(holders).min_by_key(|holders| holders.len()) {
            Some(rarest) => Box::new(
                rarest.iter().map(|&at| (self.names.get(at as usize), self.values[at as usize])),
            ),
            None => Box::new(self.iter()),
        }
    }

    fn index(&self) -> HashMap<[u8; 3], Vec<u32>> {
        let mut index: HashMap<[u8; 3], Vec<u32>> = HashMap::default();
        for (at, name) in (0..).zip(self.names.iter()) {
            for trigram in name.as_bytes().array_windows() {
                let holders = index.entry(*trigram).or_default();
                if holders.last() != Some(&at) {
                    holders.push(at);
                }
            }
        }
        index
    }
}

#[cfg(test)]
mod tests {
    use super::Names;

    #[test]
    fn an_indexed_search_finds_what_a_plain_one_finds() {
        let mut names = Names::default();
        for number in 0..2000 {
            names.push(&format!("part{}_s{number}.csv", number % 7), number);
        }
        for number in 0..300 {
            let piece = format!("_s{number}");
            let holds = |(name, _): &(&str, i32)| name.contains(&piece);
            let indexed: Vec<_> =
                names.search([piece.as_str(), ".csv"].into_iter()).filter(holds).collect();
            assert_eq!(indexed, names.iter().filter(holds).collect::<Vec<_>>());
        }
    }
}
