//! Keeps compiled patterns, so that a thread seldom compiles one twice.

use std::cell::RefCell;

use anyhow::Result;

use super::Pattern;

/// The most memory that a thread's patterns take.
const MAX_CACHED_BYTES: usize = 16 << 20;
/// A full cache drops one pattern in this many.
const EVICTED_ONE_IN: usize = 8;

/// Patterns by their source.
type Table = hashbrown::HashMap<Vec<u8>, Box<Pattern>, foldhash::fast::RandomState>;

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// The patterns that are not lent out.
#[derive(Default)]
struct Cache {
    /// Those that may match any part of a text, and those that must match the whole.
    tables: [Table; 2],
    bytes: usize,
}

impl Cache {
    fn take(&mut self, source: &[u8], is_whole: bool) -> Option<(Vec<u8>, Box<Pattern>)> {
        let (source, pattern) = self.tables[usize::from(is_whole)].remove_entry(source)?;
        self.bytes -= pattern.memory_size();
        Some((source, pattern))
    }

    fn put(&mut self, source: Vec<u8>, pattern: Box<Pattern>) {
        while self.bytes > MAX_CACHED_BYTES {
            self.evict_some();
        }

        self.bytes += pattern.memory_size();
        if let Some(twin) = self.tables[usize::from(pattern.is_whole)].insert(source, pattern) {
            self.bytes -= twin.memory_size();
        }
    }

    /// Drops patterns by their hashes, which is at random. If the least recently used went, patterns that come round
    /// in turn would each be gone just before their next use.
    fn evict_some(&mut self) {
        for table in &mut self.tables {
            let mut is_evicted = (0..EVICTED_ONE_IN).cycle().map(|place| place == 0);
            for (_, pattern) in table.extract_if(|_, _| is_evicted.next() == Some(true)) {
                self.bytes -= pattern.memory_size();
            }
        }
    }
}

/// Borrows one pattern at a time from the thread's cache. The last one used is at hand without a lookup.
pub struct Patterns {
    is_whole: bool,
    /// The borrowed pattern, after its source.
    current: Option<(Vec<u8>, Box<Pattern>)>,
}

impl Patterns {
    /// With `is_whole`, the patterns match only a whole text. Otherwise they match any part of it.
    pub fn whole(is_whole: bool) -> Patterns {
        Patterns { is_whole, current: None }
    }

    /// The compiled form of `source`, or an error if it is not a regular expression.
    #[inline]
    pub fn get(&mut self, source: &[u8]) -> Result<&mut Pattern> {
        if self.current.as_ref().is_none_or(|(current, _)| current != source) {
            self.switch_to(source)?;
        }

        let (_, pattern) = self.current.as_mut().expect("set above");
        Ok(pattern)
    }

    fn switch_to(&mut self, source: &[u8]) -> Result<()> {
        self.give_back();

        self.current = match CACHE.with_borrow_mut(|cache| cache.take(source, self.is_whole)) {
            Some(cached) => Some(cached),
            None => Some((source.to_vec(), Box::new(Pattern::compile(source, self.is_whole)?))),
        };
        Ok(())
    }

    /// Returns the borrowed pattern to the thread's cache.
    fn give_back(&mut self) {
        if let Some((source, pattern)) = self.current.take() {
            CACHE.with_borrow_mut(|cache| cache.put(source, pattern));
        }
    }
}

impl Drop for Patterns {
    fn drop(&mut self) {
        self.give_back();
    }
}
