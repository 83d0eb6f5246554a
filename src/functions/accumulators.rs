//! The running state of the builtin aggregates.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::mem::take;

use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{Accumulator, Warning};
use crate::batch::{Batch, Column, Data, Primitive, SHORT_BYTES, Strings, head};
use crate::types::Value;

/// Calls `visit` with the group and the item of each row in which `column` is not null.
#[inline(always)]
pub fn for_each_present<T>(
    groups: &[u32],
    column: &Column,
    items: impl Iterator<Item = T>,
    mut visit: impl FnMut(usize, T),
) {
    let rows = groups.iter().zip(items);
    match column.validity() {
        None => rows.for_each(|(&group, item)| visit(group as usize, item)),
        Some(validity) => rows.zip(&validity).for_each(|((&group, item), is_present)| {
            if is_present {
                visit(group as usize, item);
            }
        }),
    }
}

/// Which groups have had a value.
#[derive(Default)]
pub struct Presence {
    seen: Vec<bool>,
    /// All groups below this one have had a value.
    first_unseen: usize,
}

impl Presence {
    /// Notes the group of each row in which `column` is not null.
    pub fn note(&mut self, groups: &[u32], group_count: usize, column: &Column) {
        if self.first_unseen == group_count {
            return;
        }

        self.seen.resize(group_count, false);
        let seen = &mut self.seen[..];
        for_each_present(groups, column, std::iter::repeat(()), |group, ()| seen[group] = true);
        self.first_unseen += seen[self.first_unseen..].iter().take_while(|&&is_seen| is_seen).count();
    }

    /// A null for each group that has had no value.
    pub fn nulls(&mut self, group_count: usize) -> Option<NullBuffer> {
        self.seen.resize(group_count, false);
        Some(NullBuffer::new(BooleanBuffer::collect_bool(group_count, |group| self.seen[group])))
    }
}

/// Counts the values that are not null.
#[derive(Default)]
pub struct Count {
    counts: Vec<i64>,
}

impl Accumulator for Count {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.counts.resize(group_count, 0);
        let counts = &mut self.counts[..];
        for_each_present(groups, values, std::iter::repeat(()), |group, ()| counts[group] += 1);
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.counts.resize(group_count, 0);
        for_each_present(groups, states, states.primitives::<i64>().iter(), |group, count| self.counts[group] += count);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.counts.resize(group_count, 0);
        take(&mut self.counts).into()
    }

    /// A count is exact as it is. It says so, since `Derived` is exact only if each of its parts is.
    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        Some(Box::<Count>::default())
    }
}

/// Folds numbers of type `In`, widened to `Total`, with `combine`.
pub struct Fold<In, Total, Combine> {
    totals: Vec<Total>,
    presence: Presence,
    /// The total of no numbers, such as zero for a sum.
    neutral: Total,
    combine: Combine,
    /// If `combine` rounds, this makes an accumulator that does not.
    pub exact: Option<fn() -> Box<dyn Accumulator>>,
    input: PhantomData<In>,
}

impl<In: Primitive + Into<Total>, Total: Primitive, Combine: Fn(Total, Total) -> Total + Send>
    Fold<In, Total, Combine>
{
    pub fn boxed(neutral: Total, combine: Combine) -> Box<Self> {
        let presence = Presence::default();
        Box::new(Fold { totals: Vec::new(), presence, neutral, combine, exact: None, input: PhantomData })
    }

    /// Takes in a column of values or of other totals.
    fn fold<T: Primitive + Into<Total>>(&mut self, groups: &[u32], group_count: usize, column: &Column) {
        self.totals.resize(group_count, self.neutral);
        self.presence.note(groups, group_count, column);

        let totals = &mut self.totals[..];
        // With one group, the total can stay in a register.
        if let ([total], None) = (&mut *totals, column.validity()) {
            *total = column.primitives::<T>().iter().fold(*total, |total, &value| (self.combine)(total, value.into()));
            return;
        }

        for_each_present(groups, column, column.primitives::<T>().iter(), |group, &value| {
            totals[group] = (self.combine)(totals[group], value.into());
        });
    }
}

impl<In: Primitive + Into<Total>, Total: Primitive, Combine: Fn(Total, Total) -> Total + Send> Accumulator
    for Fold<In, Total, Combine>
{
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.fold::<In>(groups, group_count, values);
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.fold::<Total>(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.totals.resize(group_count, self.neutral);
        let totals = Total::wrap(take(&mut self.totals).into());
        Column::new(totals, self.presence.nulls(group_count))
    }

    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        self.exact.map(|start| start())
    }
}

/// Folds whole values, for the types that have no column of their own.
pub struct ValueFold {
    totals: Vec<Value>,
    combine: fn(Value, Value) -> Value,
}

impl ValueFold {
    pub fn boxed(combine: fn(Value, Value) -> Value) -> Box<ValueFold> {
        Box::new(ValueFold { totals: Vec::new(), combine })
    }
}

impl Accumulator for ValueFold {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.totals.resize(group_count, Value::Null);
        for_each_present(groups, values, values.values(), |group, value| {
            let total = take(&mut self.totals[group]);
            self.totals[group] = if total.is_null() { value } else { (self.combine)(total, value) };
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.update(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.totals.resize(group_count, Value::Null);
        Column::from_values(take(&mut self.totals))
    }
}

/// The least or the greatest chararray.
pub struct ExtremeText {
    best: Vec<Option<BestText>>,
    /// How a better text compares with a worse.
    wanted: Ordering,
    /// The memory that all the best texts take.
    text_bytes: usize,
}

/// The best text of a group so far.
#[derive(Clone, Default)]
struct BestText {
    text: Vec<u8>,
    /// The text's `head`, with its bits inverted for MIN so that higher is always better. Zero if it is not known.
    rank: u128,
}

impl ExtremeText {
    pub fn boxed(wanted: Ordering) -> Box<ExtremeText> {
        Box::new(ExtremeText { best: Vec::new(), wanted, text_bytes: 0 })
    }
}

/// Compares the whole text with the best. It is out of line, since few rows get this far.
#[inline(never)]
fn keep_better(best: &mut Option<BestText>, text: &[u8], rank: u128, wanted: Ordering, text_bytes: &mut usize) {
    if best.as_ref().is_none_or(|best| text.cmp(&best.text) == wanted) {
        let best = best.get_or_insert_default();
        *text_bytes -= best.text.capacity();
        text.clone_into(&mut best.text);
        *text_bytes += best.text.capacity();
        best.rank = rank;
    }
}

impl Accumulator for ExtremeText {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.best.resize(group_count, None);
        let strings = values.strings();
        let data = strings.data();
        let wanted = self.wanted;
        let inverted_bits = if wanted.is_lt() { u128::MAX } else { 0 };

        for_each_present(groups, values, strings.slots().iter(), |group, &slot| {
            let best = &mut self.best[group];
            let rank = head(data, slot).map(|head| head ^ inverted_bits);

            // Most rows lose by their ranks, or tie, at the cost of one branch that is easy to predict.
            if let (Some(best), Some(rank)) = (&*best, rank) {
                let is_longer_than_head = slot.len() > SHORT_BYTES;
                let may_win = (rank > best.rank) | ((rank == best.rank) & is_longer_than_head);
                if !may_win {
                    return;
                }
            }
            keep_better(best, &data[slot.range()], rank.unwrap_or(0), wanted, &mut self.text_bytes);
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.update(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.best.resize(group_count, None);

        let texts = Strings::build(group_count, |group, out| {
            if let Some(best) = &self.best[group] {
                out.extend(&best.text);
            }
        });
        let present = BooleanBuffer::collect_bool(group_count, |group| self.best[group].is_some());
        Column::new(Data::Chararray(texts), Some(NullBuffer::new(present)))
    }

    fn heap_bytes(&self) -> usize {
        self.text_bytes
    }
}

/// Several accumulators over the same values, and a formula over their results, as AVG is a sum over a count.
///
/// Its state is a tuple of its parts' states, or if it has one part, just that part's.
pub struct Derived {
    parts: Vec<Box<dyn Accumulator>>,
    formula: fn(&[Column]) -> Column,
}

impl Derived {
    pub fn boxed(parts: Vec<Box<dyn Accumulator>>, formula: fn(&[Column]) -> Column) -> Box<Derived> {
        Box::new(Derived { parts, formula })
    }
}

impl Accumulator for Derived {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        for part in &mut self.parts {
            part.update(groups, group_count, values);
        }
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        if let [only] = &mut self.parts[..] {
            return only.merge(groups, group_count, states);
        }

        for (at, part) in self.parts.iter_mut().enumerate() {
            part.merge(groups, group_count, &states.member(at));
        }
    }

    fn state(&mut self, group_count: usize) -> Column {
        if let [only] = &mut self.parts[..] {
            return only.state(group_count);
        }

        let states = self.parts.iter_mut().map(|part| part.state(group_count)).collect();
        Data::Tuple(Batch::new(group_count, states)).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        let results: Vec<Column> = self.parts.iter_mut().map(|part| part.finish(group_count)).collect();
        (self.formula)(&results)
    }

    fn take_warning(&mut self) -> Option<Warning> {
        self.parts.iter_mut().find_map(|part| part.take_warning())
    }

    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        let parts = self.parts.iter().map(|part| part.exact()).collect::<Option<_>>()?;
        Some(Derived::boxed(parts, self.formula))
    }
}
