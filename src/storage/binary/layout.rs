//! The settings by which the storers of ORC and Parquet lay out their files.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Result, bail};

use crate::storage::{Config, Target};

/// Rows that take this much memory make a row group or a stripe.
pub const BLOCK_BYTES: usize = 64 << 20;
/// With little memory a block is smaller, down to this.
const MIN_BLOCK_BYTES: usize = 1 << 20;
/// A block is up to this many times the input that a worker takes at once. Encoding it takes a few copies.
const SHARES_PER_BLOCK: usize = 2;
const DEFAULT_FALSE_POSITIVES: f64 = 0.01;

/// The size of a block, which is `wanted` if each worker has the memory for that.
pub fn block_bytes(wanted: usize, target: &Target) -> usize {
    wanted.min((target.working_bytes * SHARES_PER_BLOCK).max(MIN_BLOCK_BYTES))
}

pub type TableProperties = BTreeMap<String, String>;

/// A table's properties, over the session's settings.
pub struct Settings<'a> {
    pub table: &'a TableProperties,
    pub session: &'a Config,
}

impl Settings<'_> {
    pub fn text(&self, key: &str) -> Option<String> {
        self.table.get(key).filter(|text| !text.is_empty()).cloned().or_else(|| self.session.get(key))
    }

    fn parsed<T: FromStr>(&self, key: &str, expected: &str, is_valid: impl Fn(&T) -> bool) -> Result<Option<T>> {
        let Some(text) = self.text(key) else { return Ok(None) };

        match text.trim().to_lowercase().parse() {
            Ok(value) if is_valid(&value) => Ok(Some(value)),
            _ => bail!("`{key}` must be {expected}, not '{text}'"),
        }
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "true or false", |_| true)
    }

    pub fn count(&self, key: &str, least: u32) -> Result<Option<usize>> {
        let count = self.parsed(key, &format!("a whole number from {least} up"), |&count: &u32| count >= least)?;
        Ok(count.map(|count| count as usize))
    }

    /// The probability that a Bloom filter passes a value that it was not given. The first key that is set wins.
    pub fn false_positives(&self, keys: &[&str]) -> Result<f64> {
        for key in keys {
            if let Some(share) = self.parsed(key, "above 0 and below 1", |&share: &f64| share > 0.0 && share < 1.0)? {
                return Ok(share);
            }
        }
        Ok(DEFAULT_FALSE_POSITIVES)
    }
}
