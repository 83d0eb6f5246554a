//! Bags as ranges of a batch of tuples, and bags too large for memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use arrow_buffer::ScalarBuffer;

use super::column::gather;
use super::sort_keys::SortKeys;
use super::{Batch, Column, Data, Slot, Strings, text};

/// The keys of a map with up to this many entries are compared with each other, which is quicker than hashing them.
const COMPARED_IN_PAIRS: usize = 8;

/// Each bag is a range of `rows`. Ranges may overlap or leave gaps, so a gather copies no tuples.
#[derive(Clone)]
pub struct Bags {
    slots: ScalarBuffer<u64>,
    rows: Arc<Batch>,
}

impl Bags {
    pub fn new(slots: Vec<Slot>, rows: Batch) -> Bags {
        Bags { slots: Slot::share(slots), rows: Arc::new(rows) }
    }

    /// Bags that lie end to end in `rows`.
    pub fn from_sizes(sizes: impl IntoIterator<Item = usize>, rows: Batch) -> Bags {
        let mut start = 0;
        let slots = sizes.into_iter().map(|size| {
            let slot = Slot::new(start, size);
            start += size;
            slot
        });
        Bags::new(slots.collect(), rows)
    }

    /// One bag of all the tuples.
    pub fn of_one(rows: Batch) -> Bags {
        Bags::from_sizes([rows.len()], rows)
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn slots(&self) -> &[Slot] {
        bytemuck::cast_slice(&self.slots)
    }

    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> {
        self.slots().iter().map(|slot| slot.len())
    }

    #[inline]
    pub fn rows(&self) -> &Batch {
        &self.rows
    }

    /// Whether equal slots of the two stand for the same bag.
    pub fn has_same_rows(&self, other: &Bags) -> bool {
        Arc::ptr_eq(&self.rows, &other.rows)
    }

    /// The same ranges over as many other tuples.
    pub fn with_rows(&self, rows: Batch) -> Bags {
        Bags { slots: self.slots.clone(), rows: Arc::new(rows) }
    }

    /// Other ranges over the same tuples.
    pub fn with_slots(&self, slots: Vec<Slot>) -> Bags {
        Bags { slots: Slot::share(slots), rows: self.rows.clone() }
    }

    pub fn take(&self, bags: &[u32]) -> Bags {
        Bags { slots: gather(&self.slots, bags).into(), rows: self.rows.clone() }
    }

    pub fn slice(&self, bags: Range<usize>) -> Bags {
        Bags { slots: self.slots.slice(bags.start, bags.len()), rows: self.rows.clone() }
    }

    /// The same bags, lying end to end over just their own tuples.
    pub fn dense(&self) -> Bags {
        let rows = match self.contiguous_rows() {
            Some(range) => self.rows.slice(range),
            None => self.rows.take(&self.row_numbers()),
        };
        Bags::from_sizes(self.sizes(), rows)
    }

    /// The tuples of all the bags, if each bag that has any starts where the last one ended.
    fn contiguous_rows(&self) -> Option<Range<usize>> {
        let mut filled = self.slots().iter().filter(|slot| !slot.is_empty()).peekable();
        let start = filled.peek().map_or(0, |slot| slot.start());
        let end = filled.try_fold(start, |end, slot| (slot.start() == end).then_some(end + slot.len()))?;
        Some(start..end)
    }

    /// The place in `rows` of each bag's tuples, bag after bag.
    pub(super) fn row_numbers(&self) -> Vec<u32> {
        self.slots().iter().flat_map(|slot| slot.range()).map(|row| row as u32).collect()
    }

    /// Of dense bags, keeps the tuples numbered in `kept`, which must go through the bags in order.
    pub fn keep(&self, kept: &[u32]) -> Bags {
        let mut rest = kept;
        let sizes = self.slots().iter().map(|slot| {
            let size = rest.iter().take_while(|&&row| (row as usize) < slot.range().end).count();
            rest = &rest[size..];
            size
        });
        Bags::from_sizes(sizes, self.rows.take(kept))
    }

    /// Each bag without repeated tuples, in sorted order.
    pub fn distinct(&self) -> Bags {
        let bags = self.dense();
        let keys = SortKeys::encode(bags.rows.len(), &Column::keys_of_rows(&bags.rows), &[]);
        let order = keys.sorted_within(bags.slots().iter().map(|slot| slot.range()));

        let are_equal = |&a: &u32, &b: &u32| keys.are_equal(a, b);
        let first_of_each = |bag: &Slot| order[bag.range()].chunk_by(are_equal).map(|equal_rows| equal_rows[0]);
        let kept: Vec<u32> = bags.slots().iter().flat_map(first_of_each).collect();
        bags.keep(&kept)
    }

    /// As `into_maps`, but an entry whose key is null is left out, as in Hive.
    pub fn into_maps_without_null_keys(self) -> Bags {
        let Some(present) = self.rows.field(0).validity().filter(|nulls| nulls.null_count() > 0) else {
            return self.into_maps();
        };
        self.keep(&Vec::from_iter(present.valid_indices().map(|row| row as u32))).into_maps()
    }

    /// Turns dense bags of (key, value) into maps. Of a repeated key, the last entry stays.
    pub fn into_maps(self) -> Bags {
        let keys = map_keys(&self.rows.field(0));
        let kept = self.last_rows_of_keys(&keys);

        let entry_count = keys.len();
        let maps = self.with_rows(Batch::new(entry_count, vec![Data::Chararray(keys).into(), self.rows.field(1)]));
        if kept.len() == entry_count { maps } else { maps.keep(&kept) }
    }

    /// In order, the tuples whose key does not come again later in their bag.
    fn last_rows_of_keys(&self, keys: &Strings) -> Vec<u32> {
        let mut kept = Vec::with_capacity(keys.len());
        let mut seen = hashbrown::HashSet::with_hasher(foldhash::fast::RandomState::default());

        for slot in self.slots() {
            if slot.len() <= COMPARED_IN_PAIRS {
                let is_last = |&row: &usize| (row + 1..slot.range().end).all(|later| keys.get(later) != keys.get(row));
                kept.extend(slot.range().filter(is_last).map(|row| row as u32));
            } else {
                let first = kept.len();
                seen.clear();
                kept.extend(slot.range().rev().filter(|&row| seen.insert(keys.get(row))).map(|row| row as u32));
                kept[first..].reverse();
            }
        }
        kept
    }

    /// A bag that many rows share counts once.
    pub fn memory_size(&self) -> usize {
        let used: usize = self.sizes().sum();
        let rows = if used == self.rows.len() { self.rows.memory_size() } else { self.trimmed().rows.memory_size() };
        self.len() * size_of::<Slot>() + rows
    }
}

/// A map's keys are text, and a null key is the word `null`.
fn map_keys(keys: &Column) -> Strings {
    if keys.validity().is_none() {
        return keys.strings();
    }

    Strings::build(keys.len(), |row, out| {
        if keys.is_null(row) {
            out.extend(b"null");
        } else {
            text::write_cell(keys, row, out);
        }
    })
}

/// For dense bags, the bag that each tuple is in.
pub fn groups_of_rows(bags: &Bags) -> Vec<u32> {
    let mut groups = Vec::with_capacity(bags.rows.len());
    for (group, size) in bags.sizes().enumerate() {
        groups.extend(std::iter::repeat_n(group as u32, size));
    }
    groups
}

/// Tuples that are read a piece at a time, as often as needed.
pub trait Pieces: Send + Sync {
    fn row_count(&self) -> usize;
    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_>;

    fn piece(&self, index: usize) -> Option<Result<Batch>> {
        self.pieces().nth(index)
    }
}

pub type LargeBag = Arc<dyn Pieces>;

/// Tuples that are in memory are one piece.
impl Pieces for Batch {
    fn row_count(&self) -> usize {
        self.len()
    }

    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_> {
        Box::new(std::iter::once(Ok(self.clone())))
    }
}

impl Column {
    /// The bags or maps of a column that holds nothing else, with each null as an empty one.
    pub fn bags(&self) -> Bags {
        let (Data::Bag(bags) | Data::Map(bags)) = &self.data else {
            return Bags::new(vec![Slot::default(); self.len()], Batch::new(0, Vec::new()));
        };
        let Some(nulls) = &self.nulls else { return bags.clone() };

        let empty_if_null = |(&slot, is_present): (&Slot, bool)| if is_present { slot } else { Slot::default() };
        bags.with_slots(bags.slots().iter().zip(nulls).map(empty_if_null).collect())
    }

    pub fn large_bag(&self) -> Option<&LargeBag> {
        if let Data::LargeBag(_, bag) = &self.data { Some(bag) } else { None }
    }

    /// The bag in the first row, whatever its size, as one that is read in pieces. A null counts as empty.
    pub fn first_bag(&self) -> LargeBag {
        match self.large_bag() {
            Some(bag) => bag.clone(),
            None => Arc::new(self.bags().slice(0..1).dense().rows().clone()),
        }
    }

    /// Reads a large bag whole, for an operation that cannot take it in pieces.
    pub fn in_memory(self) -> Result<Column> {
        let Data::LargeBag(len, bag) = &self.data else { return Ok(self) };
        let tuples = Batch::concat(&bag.pieces().collect::<Result<Vec<_>>>()?);

        // Every row holds the same bag.
        let slots = vec![Slot::new(0, tuples.len()); *len];
        Ok(Column::new(Data::Bag(Bags::new(slots, tuples)), self.nulls))
    }
}

impl Batch {
    /// The pieces as one batch, unless those before the last come to more than `limit` bytes.
    pub fn concat_within(pieces: impl Iterator<Item = Result<Batch>>, limit: usize) -> Result<Option<Batch>> {
        let size_of = |rows: &Batch| rows.memory_size() + rows.len();
        let mut gathered = Vec::new();
        let mut bytes = 0;

        for piece in pieces {
            if bytes > limit {
                // Pieces that each have a copy of the same bags are far smaller together.
                let joined = Batch::concat(&std::mem::take(&mut gathered));
                bytes = size_of(&joined);
                if bytes > limit / 2 {
                    return Ok(None);
                }
                gathered.push(joined);
            }

            let piece = piece?;
            bytes += size_of(&piece);
            gathered.push(piece);
        }
        Ok(Some(Batch::concat(&gathered)))
    }

    pub fn has_large_bag(&self) -> bool {
        self.columns().iter().any(|column| column.large_bag().is_some())
    }

    pub fn in_memory(&self) -> Result<Cow<'_, Batch>> {
        if !self.has_large_bag() {
            return Ok(Cow::Borrowed(self));
        }
        let columns = self.columns().iter().map(|column| column.clone().in_memory());
        Ok(Cow::Owned(self.with_columns(columns.collect::<Result<_>>()?)))
    }
}
