//! What functions and casts may know about the task that runs them, and the warnings that they leave.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Accumulator;
use super::numbers_as_text::TextOrder;
use crate::batch::{Column, NullMarkers, Origin, SourceChunk, WarningKind};
use crate::permissions::{Action, Gate};
use crate::syntax::Span;
use crate::types::{Value, Zone};

/// Stands between a warning's words and the fix for it.
pub const FIX_MARK: &str = "\nhelp: ";
/// In bytes.
const LONGEST_EXAMPLE: usize = 60;

pub struct Task {
    /// The zone of datetimes that name none.
    pub zone: Zone,
    /// When the run started, in milliseconds since 1970.
    pub started: i64,
    /// Differs from run to run. A task that is run again draws the same random numbers.
    pub seed: u64,
    /// Differs between the tasks that feed one operator.
    pub number: u64,
    /// Relative paths start here.
    pub folder: Arc<Path>,
    /// Whether sums of doubles are exact. Otherwise they are rounded at each value, as Apache Pig's are.
    pub adds_exactly: bool,
    /// Says which files a function may read.
    pub gate: Gate,
    /// The text that is being read, by which a warning finds its example's file and line.
    pub chunk: Option<SourceChunk>,
    pub warnings: Warnings,
    pub null_markers: NullMarkers,
    /// In a job that keeps rejects, the values that the current operation has lost.
    pub losses: Option<Vec<Loss>>,
    /// Set for a call of the user's code that may go on after an exception. It gets each such row, and the exception.
    pub exceptions: Option<Vec<(usize, String)>>,
    /// The counter or the generator's state of each call site that counts rows or draws numbers.
    pub(super) site_states: BTreeMap<u32, u64>,
    /// The lines that each call site of LookupInFiles has read.
    pub(super) line_sets: BTreeMap<u32, HashSet<Vec<u8>>>,
    /// What `side_file` has read, by folder.
    side_files: BTreeMap<String, Column>,
}

/// A value that an operation has made null, or has cut short.
pub struct Loss {
    /// Among the operation's rows. A value within a bag or a map has none.
    pub row: Option<usize>,
    /// Where the value's text is in memory, which tells its line if it is a slice of the input.
    pub address: usize,
    pub reason: String,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Warning {
    /// Completes "3 values …".
    pub problem: String,
    pub count: u64,
    pub example: String,
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Warnings {
    /// At most one for each problem at each place in the script.
    pub given: BTreeMap<(Span, String), Warning>,
    /// The warnings of expressions that the optimizer has copied, whose rows may be counted above as well.
    of_copies: BTreeMap<(Span, String), Warning>,
    /// What has been seen of text that is put in order. It may be worth a warning when the job ends.
    pub(super) text_orders: BTreeMap<Span, TextOrder>,
    /// The kind of each problem.
    kinds: BTreeMap<String, WarningKind>,
    /// The number of rows that each call has been given, of the calls that may set rows aside.
    pub called_rows: BTreeMap<Span, u64>,
}

impl Task {
    pub fn new(zone: Zone, started: i64, seed: u64, folder: Arc<Path>) -> Task {
        Task {
            zone,
            started,
            seed,
            number: 0,
            folder,
            adds_exactly: false,
            gate: Gate::default(),
            chunk: None,
            warnings: Warnings::default(),
            null_markers: NullMarkers::default(),
            losses: None,
            exceptions: None,
            site_states: BTreeMap::new(),
            line_sets: BTreeMap::new(),
            side_files: BTreeMap::new(),
        }
    }

    /// Goes on as the task of this number, whose counters and random numbers start anew.
    pub fn restart(&mut self, number: u64) {
        self.number = number;
        self.site_states.clear();
    }

    /// The path of a file that a function is about to read.
    pub(super) fn readable(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.folder.join(name);
        self.gate.check_path(&path, Action::Read).map(|()| path)
    }

    /// The bytes of the first part file in a stored folder, as one row. It is read once.
    pub(super) fn side_file(&mut self, folder: &str) -> Result<&Column> {
        if !self.side_files.contains_key(folder) {
            let bytes = self.read_first_part(folder)?;
            self.side_files.insert(folder.to_owned(), Column::constant(&Value::Bytearray(bytes), 1));
        }
        Ok(&self.side_files[folder])
    }

    fn read_first_part(&self, folder: &str) -> Result<Vec<u8>> {
        let files = std::fs::read_dir(self.readable(folder)?).with_context(|| format!("cannot read {folder}"))?;
        let parts = files.flatten().filter(|file| file.file_name().as_encoded_bytes().starts_with(b"part"));
        let first = parts.map(|file| file.path()).min().with_context(|| format!("{folder} holds no part file"))?;
        Ok(std::fs::read(self.readable(first)?)?)
    }

    /// Runs the copy of an expression, and keeps its warnings from adding to those of the original.
    pub fn counting_apart<T>(&mut self, work: impl FnOnce(&mut Task) -> T) -> T {
        std::mem::swap(&mut self.warnings.given, &mut self.warnings.of_copies);
        let result = work(self);
        std::mem::swap(&mut self.warnings.given, &mut self.warnings.of_copies);
        result
    }

    /// Where a value is in the input, if it is a slice of the text that is being read.
    pub fn origin_of(&self, value: &[u8]) -> Option<Origin> {
        self.chunk.as_ref()?.origin_of(value)
    }

    pub fn warn_of_zero_divisors(&mut self, span: Span, count: usize) {
        if count > 0 {
            let problem = "gave null because of a division by zero".to_owned();
            self.warn_of(WarningKind::DivisionByZero, span, problem, b"", count as u64);
        }
    }

    /// As `warn_of`, for a function or a storer. Only a storer's warning has no place in the script.
    pub fn warn(&mut self, span: Span, problem: impl FnOnce() -> String, example: &[u8], count: u64) {
        let kind = if span == Span::default() { WarningKind::Output } else { WarningKind::Function };
        self.warn_of(kind, span, problem(), example, count);
    }

    /// Counts `count` more rows with a problem at a place in the script. The first example is kept.
    pub fn warn_of(&mut self, kind: WarningKind, span: Span, problem: String, example: &[u8], count: u64) {
        let Warnings { given, kinds, .. } = &mut self.warnings;

        let warning = given.entry((span, problem.clone())).or_insert_with(|| {
            kinds.insert(problem.clone(), kind);
            let origin = self.chunk.as_ref().and_then(|chunk| chunk.origin_of(example));
            Warning { problem, count: 0, example: start_of(example), origin }
        });
        warning.count += count;
    }

    /// Warns of values that have been lost, and notes each for the rejects. A value comes with its `Loss::row`.
    pub fn lose<'v>(
        &mut self,
        kind: WarningKind,
        span: Span,
        problem: impl FnOnce() -> String,
        values: impl IntoIterator<Item = (Option<usize>, &'v [u8])>,
    ) {
        let mut values = values.into_iter().peekable();
        let Some(&(_, example)) = values.peek() else { return };
        let problem = problem();

        let mut count = 0;
        for (row, value) in values {
            count += 1;
            if let Some(losses) = &mut self.losses {
                let reason = format!("{}: '{}'", Warning::without_fix(&problem), start_of(value));
                losses.push(Loss { row, address: value.as_ptr() as usize, reason });
            }
        }
        self.warn_of(kind, span, problem, example, count);
    }
}

fn start_of(example: &[u8]) -> String {
    String::from_utf8_lossy(&example[..example.len().min(LONGEST_EXAMPLE)]).into_owned()
}

impl Warning {
    /// A problem's own words.
    pub fn without_fix(problem: &str) -> &str {
        problem.split_once(FIX_MARK).map_or(problem, |(words, _)| words)
    }
}

impl Warnings {
    pub fn add(&mut self, kind: WarningKind, span: Span, warning: Warning) {
        self.kinds.insert(warning.problem.clone(), kind);
        merge(&mut self.given, span, warning, u64::saturating_add);
    }

    /// Those that have been given, in the order of the script.
    pub fn iter(&self) -> impl Iterator<Item = (WarningKind, Span, &Warning)> {
        self.given.iter().map(|((span, problem), warning)| (self.kinds[problem], *span, warning))
    }

    /// Takes the accumulator's warning, if it has one.
    pub fn add_from(&mut self, span: Span, accumulator: &mut dyn Accumulator) {
        if let Some(warning) = accumulator.take_warning() {
            self.add(WarningKind::Overflow, span, warning);
        }
    }

    /// Takes in other warnings. Where both have the same problem, `total` joins their counts.
    pub fn absorb(&mut self, others: Warnings, total: fn(u64, u64) -> u64) {
        for ((span, _), other) in others.given {
            merge(&mut self.given, span, other, total);
        }
        for ((span, _), other) in others.of_copies {
            merge(&mut self.of_copies, span, other, total);
        }
        for (span, other) in others.text_orders {
            self.text_orders.entry(span).or_default().absorb(other, total);
        }
        for (span, other) in others.called_rows {
            let known = self.called_rows.entry(span).or_default();
            *known = total(*known, other);
        }
        self.kinds.extend(others.kinds);
    }

    /// Adds the warnings that only a whole job can tell.
    pub fn conclude(&mut self) {
        for ((span, _), copy) in std::mem::take(&mut self.of_copies) {
            merge(&mut self.given, span, copy, u64::max);
        }
        for (span, order) in std::mem::take(&mut self.text_orders) {
            if let Some(warning) = order.warning() {
                self.add(WarningKind::TextOrder, span, warning);
            }
        }
    }
}

/// Adds a warning to `all`. If its problem is known, `total` joins the counts, and the earlier example is kept.
fn merge(all: &mut BTreeMap<(Span, String), Warning>, span: Span, other: Warning, total: fn(u64, u64) -> u64) {
    let known = all.entry((span, other.problem.clone())).or_insert_with(|| Warning { count: 0, ..other.clone() });
    let count = total(known.count, other.count);

    let is_earlier = other.origin.is_some() && (known.origin.is_none() || other.origin < known.origin);
    if is_earlier {
        *known = other;
    }
    known.count = count;
}
