//! GENERATE, with FLATTEN.

use anyhow::Result;

use super::{Evaluator, Item, Shape};
use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Slot};
use crate::types::Value;

/// Takes a batch and, if rows were multiplied, the input row of each. It gives false when it wants no more.
type Emit<'a> = &'a mut dyn FnMut(&mut Evaluator, Batch, Option<&[u32]>) -> Result<bool>;

/// What an item adds to the output.
enum Part {
    /// Some fields for each input row.
    Fields(Batch),
    /// Some rows for each input row. A null bag gives one row of this many nulls.
    Rows { bags: Bags, null_width: usize },
}

impl Evaluator<'_> {
    /// Gives `emit` the output in batches of bounded size. Returns false if `emit` stopped it.
    pub fn generate(&mut self, items: &[Item], rows: &Batch, emit: Emit) -> Result<bool> {
        let mut columns = self.evaluate_lazily(items.iter().map(|item| &item.value), rows)?;
        if items.iter().all(|item| item.shape == Shape::Single) {
            return emit(self, Batch::new(rows.len(), columns), None);
        }
        self.flatten(items, &mut columns, emit)
    }

    fn flatten(&mut self, items: &[Item], columns: &mut [Column], emit: Emit) -> Result<bool> {
        let len = columns[0].len();
        let is_large = |at: &usize| items[*at].shape != Shape::Single && columns[*at].large_bag().is_some();
        if let Some(at) = (0..items.len()).find(is_large) {
            let whole = columns[at].clone();
            for piece in whole.large_bag().into_iter().flat_map(|bag| bag.pieces()) {
                let piece = piece?;
                columns[at] = Data::Bag(Bags::new(vec![Slot::new(0, piece.len()); len], piece)).into();
                if !self.flatten(items, columns, emit)? {
                    return Ok(false);
                }
            }
            columns[at] = whole;
            return Ok(true);
        }
        let parts: Vec<Part> = items.iter().zip(columns.iter()).map(|(item, column)| part_of(item, column)).collect();
        let factors: Vec<&[Slot]> = parts
            .iter()
            .filter_map(|part| if let Part::Rows { bags, .. } = part { Some(bags.slots()) } else { None })
            .collect();
        let assemble = |len: usize, inputs: Option<&[u32]>, mut tuples: &[Vec<u32>]| {
            let batches = parts.iter().map(|part| match part {
                Part::Fields(fields) => inputs.map_or_else(|| fields.clone(), |inputs| fields.take(inputs)),
                Part::Rows { bags, null_width } => {
                    gather(bags.rows(), tuples.split_off_first().map_or(&[], Vec::as_slice), *null_width)
                }
            });
            Batch::side_by_side(len, batches.collect())
        };
        if factors.is_empty() {
            return emit(self, assemble(len, None, &[]), None);
        }
        product_rows(&factors, self.host.batch_rows(), |inputs, tuples| {
            emit(self, assemble(inputs.len(), Some(inputs), tuples), Some(inputs))
        })
    }
}

fn gather(rows: &Batch, numbers: &[u32], null_width: usize) -> Batch {
    let first = numbers[0];
    let is_run = first != NO_ROW
        && numbers.iter().zip(first..).fold(true, |is_run, (&number, expected)| is_run & (number == expected));
    if is_run {
        rows.slice(first as usize..first as usize + numbers.len())
    } else {
        rows.take_or_null(numbers, null_width)
    }
}

fn part_of(item: &Item, column: &Column) -> Part {
    let fit = |rows: Batch| if let Some(width) = item.width() { rows.resized(width) } else { rows };
    let null_width = item.width().unwrap_or(if matches!(column.data, Data::Map(_)) { 2 } else { 1 });
    let bags = match &column.data {
        _ if item.shape == Shape::Single => return Part::Fields(Batch::of_column(column.clone())),
        Data::Bag(bags) | Data::Map(bags) => bags.clone(),
        Data::Dynamic(values) if values.iter().any(|value| matches!(value, Value::Bag(_) | Value::Map(_))) => {
            Column::from_values(column.values().map(as_bag).collect()).bags()
        }
        Data::Tuple(fields) if item.width().is_some() => {
            return Part::Fields(fit(fields.map_columns(|field| field.clone().with_nulls(column.nulls.as_ref()))));
        }
        _ => return Part::Fields(fit(column.as_rows())),
    };
    let slots = bags
        .slots()
        .iter()
        .enumerate()
        .map(|(row, &slot)| if column.is_null(row) { Slot::new(NO_ROW as usize, 1) } else { slot });
    Part::Rows { bags: Bags::new(slots.collect(), fit(bags.rows().clone())), null_width }
}

fn as_bag(value: Value) -> Value {
    Value::Bag(match value {
        Value::Bag(rows) => rows,
        Value::Map(entries) => entries.into_iter().map(|(key, value)| vec![Value::Chararray(key), value]).collect(),
        Value::Tuple(fields) => vec![fields],
        other => vec![vec![other]],
    })
}

/// A short run is written at a fixed size and cut back, so that its length takes no branch.
#[inline(always)]
fn append_numbers(numbers: &mut Vec<u32>, len: usize, number: impl Fn(u32) -> u32) {
    const SHORT: usize = 16;
    if len > SHORT {
        return numbers.extend((0..len as u32).map(number));
    }
    numbers.extend_from_slice(&std::array::from_fn::<u32, SHORT, _>(|at| number(at as u32)));
    numbers.truncate(numbers.len() - SHORT + len);
}

/// For each input row, goes through every way to take one number from its range in each factor. `emit` gets up to
/// `most` of them at a time: the input rows, and the numbers for each factor. Returns false if `emit` does.
pub fn product_rows(
    factors: &[&[Slot]],
    most: usize,
    mut emit: impl FnMut(&[u32], &[Vec<u32>]) -> Result<bool>,
) -> Result<bool> {
    let Some((last, outer)) = factors.split_last() else { return Ok(true) };
    let (mut inputs, mut numbers) = (Vec::new(), vec![Vec::new(); factors.len()]);
    let mut counters = vec![0; outer.len()];
    for (row, slot) in last.iter().enumerate() {
        let mut has_more = !slot.is_empty() && outer.iter().all(|slots| !slots[row].is_empty());
        while has_more {
            let mut run = slot.range();
            while !run.is_empty() {
                let len = run.len().min(most - inputs.len());
                append_numbers(&mut inputs, len, |_| row as u32);
                append_numbers(&mut numbers[outer.len()], len, |at| (run.start as u32).wrapping_add(at));
                for (at, slots) in outer.iter().enumerate() {
                    numbers[at].extend(std::iter::repeat_n((slots[row].start() + counters[at]) as u32, len));
                }
                run.start += len;
                if inputs.len() == most {
                    if !emit(&inputs, &numbers)? {
                        return Ok(false);
                    }
                    inputs.clear();
                    numbers.iter_mut().for_each(Vec::clear);
                }
            }
            has_more = counters.iter_mut().zip(outer).rev().any(|(counter, slots)| {
                *counter = (*counter + 1) % slots[row].len();
                *counter != 0
            });
        }
    }
    if inputs.is_empty() { Ok(true) } else { emit(&inputs, &numbers) }
}
