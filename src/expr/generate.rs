//! GENERATE, with FLATTEN. Each input row gives a row for every way to take one tuple from each of its flattened bags.

use anyhow::Result;

use super::{Evaluator, Item, Shape};
use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Slot, set_rows};
use crate::types::Value;

/// Takes a batch and, if rows were multiplied or set aside, the input row of each. It gives false when it wants no more.
type Emit<'a> = &'a mut dyn FnMut(&mut Evaluator, Batch, Option<&[u32]>) -> Result<bool>;

impl Evaluator<'_> {
    /// Gives `emit` the output in batches of bounded size. Returns false if `emit` stopped it.
    pub fn generate(&mut self, items: &[Item], rows: &Batch, emit: Emit) -> Result<bool> {
        let (values, survivors) = self.evaluate_leniently(items.iter().map(|item| &item.value), rows)?;
        let Some(survivors) = survivors else { return self.shape(items, values, emit) };

        let survivors = set_rows(&survivors);
        if survivors.is_empty() {
            return Ok(true);
        }
        self.shape(items, values.take(&survivors), &mut |evaluator, rows, inputs| match inputs {
            Some(inputs) => {
                let inputs: Vec<u32> = inputs.iter().map(|&input| survivors[input as usize]).collect();
                emit(evaluator, rows, Some(&inputs))
            }
            None => emit(evaluator, rows, Some(&survivors)),
        })
    }

    /// Makes rows of the items' values.
    fn shape(&mut self, items: &[Item], values: Batch, emit: Emit) -> Result<bool> {
        if items.iter().all(|item| item.shape == Shape::Single) {
            return emit(self, values, None);
        }
        self.flatten(items, &mut values.into_columns(), emit)
    }

    /// `columns` has the value of each item, before it is flattened.
    fn flatten(&mut self, items: &[Item], columns: &mut [Column], emit: Emit) -> Result<bool> {
        let is_large = |&at: &usize| items[at].shape != Shape::Single && columns[at].large_bag().is_some();
        if let Some(at) = (0..items.len()).find(is_large) {
            return self.flatten_in_pieces(items, columns, at, emit);
        }

        let parts: Vec<Part> = items.iter().zip(columns.iter()).map(|(item, column)| Part::of(item, column)).collect();
        let factors: Vec<&[Slot]> = parts.iter().filter_map(Part::slots).collect();
        if factors.is_empty() {
            return emit(self, assemble(&parts, columns[0].len(), None, &[]), None);
        }

        product_rows(&factors, self.host.batch_rows(), |inputs, tuples| {
            emit(self, assemble(&parts, inputs.len(), Some(inputs), tuples), Some(inputs))
        })
    }

    /// Column `at` is a bag that is too large for memory. Each of its pieces takes its place in turn.
    fn flatten_in_pieces(&mut self, items: &[Item], columns: &mut [Column], at: usize, emit: Emit) -> Result<bool> {
        let len = columns[0].len();
        let whole = columns[at].clone();
        let bag = whole.large_bag().expect("the caller has checked");

        for piece in bag.pieces() {
            let piece = piece?;
            let same_in_each_row = vec![Slot::new(0, piece.len()); len];
            columns[at] = Data::Bag(Bags::new(same_in_each_row, piece)).into();

            if !self.flatten(items, columns, emit)? {
                return Ok(false);
            }
        }

        // Another large bag may need this one again for its next piece.
        columns[at] = whole;
        Ok(true)
    }
}

/// What an item adds to the output.
enum Part {
    /// Some fields for each input row.
    Fields(Batch),
    /// Some rows for each input row. A null bag gives one row of `null_width` nulls.
    Rows { bags: Bags, null_width: usize },
}

impl Part {
    fn of(item: &Item, column: &Column) -> Part {
        if item.shape == Shape::Single {
            return Part::Fields(Batch::of_column(column.clone()));
        }

        match &column.data {
            Data::Bag(bags) | Data::Map(bags) => Part::of_bags(item, column, bags),
            Data::Dynamic(values) if values.iter().any(|value| matches!(value, Value::Bag(_) | Value::Map(_))) => {
                let bags = Column::from_values(column.values().map(as_bag).collect()).bags();
                Part::of_bags(item, column, &bags)
            }
            // A null tuple gives a null for each field that the schema declares.
            Data::Tuple(fields) if item.width().is_some() => {
                let fields = fields.map_columns(|field| field.clone().with_nulls(column.nulls.as_ref()));
                Part::Fields(in_declared_width(item, fields))
            }
            _ => Part::Fields(in_declared_width(item, column.as_rows())),
        }
    }

    /// `bags` are the values of `column`, as bags.
    fn of_bags(item: &Item, column: &Column, bags: &Bags) -> Part {
        let undeclared_width = if matches!(column.data, Data::Map(_)) { 2 } else { 1 };
        let null_width = item.width().unwrap_or(undeclared_width);

        let one_null_row = Slot::new(NO_ROW as usize, 1);
        let slot_of = |(row, &slot): (usize, &Slot)| if column.is_null(row) { one_null_row } else { slot };
        let slots = bags.slots().iter().enumerate().map(slot_of).collect();

        Part::Rows { bags: Bags::new(slots, in_declared_width(item, bags.rows().clone())), null_width }
    }

    /// The range of tuples for each input row, if this part multiplies rows.
    fn slots(&self) -> Option<&[Slot]> {
        match self {
            Part::Fields(_) => None,
            Part::Rows { bags, .. } => Some(bags.slots()),
        }
    }
}

/// Cuts or pads tuples to the number of fields that the item declares, if it declares any.
fn in_declared_width(item: &Item, tuples: Batch) -> Batch {
    match item.width() {
        Some(width) => tuples.resized(width),
        None => tuples,
    }
}

/// The rows that FLATTEN makes of any value.
fn as_bag(value: Value) -> Value {
    Value::Bag(match value {
        Value::Bag(rows) => rows,
        Value::Map(entries) => entries.into_iter().map(|(key, value)| vec![Value::Chararray(key), value]).collect(),
        Value::Tuple(fields) => vec![fields],
        other => vec![vec![other]],
    })
}

/// Makes `len` output rows. `inputs` has the input row of each, unless they are the input rows themselves. `tuples`
/// has, for each `Part::Rows` in turn, the tuple that each row takes from it.
fn assemble(parts: &[Part], len: usize, inputs: Option<&[u32]>, tuples: &[Vec<u32>]) -> Batch {
    let mut tuples = tuples.iter();
    let batches = parts.iter().map(|part| match (part, inputs) {
        (Part::Fields(fields), None) => fields.clone(),
        (Part::Fields(fields), Some(inputs)) => fields.take(inputs),
        (Part::Rows { bags, null_width }, _) => {
            gather(bags.rows(), tuples.next().expect("each bag is a factor"), *null_width)
        }
    });
    Batch::side_by_side(len, batches.collect())
}

/// Takes the rows with these numbers, without copying them if they follow one another.
fn gather(rows: &Batch, numbers: &[u32], null_width: usize) -> Batch {
    let first = numbers[0];
    // A fold, unlike `all`, has no branch, so many numbers are compared at once.
    let is_run = first != NO_ROW
        && numbers.iter().zip(first..).fold(true, |is_run, (&number, expected)| is_run & (number == expected));

    if is_run {
        rows.slice(first as usize..first as usize + numbers.len())
    } else {
        rows.take_or_null(numbers, null_width)
    }
}

/// For each input row, goes through every way to take one number from its range in each factor. `emit` gets up to
/// `most` of them at a time: the input rows, and the numbers for each factor. Returns false if `emit` does.
///
/// The last factor varies fastest, so its range is written as a run, beside one number from each of the outer factors.
pub fn product_rows(
    factors: &[&[Slot]],
    most: usize,
    mut emit: impl FnMut(&[u32], &[Vec<u32>]) -> Result<bool>,
) -> Result<bool> {
    let Some((last, outer)) = factors.split_last() else { return Ok(true) };
    let mut inputs = Vec::new();
    let mut numbers = vec![Vec::new(); factors.len()];
    // The place within each outer factor's range. They are all zero again after each row.
    let mut places = vec![0; outer.len()];

    for (row, last_range) in last.iter().enumerate() {
        let mut has_more = !last_range.is_empty() && outer.iter().all(|factor| !factor[row].is_empty());
        while has_more {
            let mut run = last_range.range();
            while !run.is_empty() {
                let len = run.len().min(most - inputs.len());
                append_numbers(&mut inputs, len, |_| row as u32);
                append_numbers(&mut numbers[outer.len()], len, |at| (run.start as u32).wrapping_add(at));
                for (at, factor) in outer.iter().enumerate() {
                    let number = (factor[row].start() + places[at]) as u32;
                    numbers[at].extend(std::iter::repeat_n(number, len));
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
            has_more = advance(&mut places, outer, row);
        }
    }

    if inputs.is_empty() { Ok(true) } else { emit(&inputs, &numbers) }
}

/// Moves to the next combination of places in a row's ranges, as an odometer does. Returns false after the last one.
#[inline(always)]
fn advance(places: &mut [usize], factors: &[&[Slot]], row: usize) -> bool {
    for (place, factor) in places.iter_mut().zip(factors).rev() {
        *place += 1;
        if *place < factor[row].len() {
            return true;
        }
        *place = 0;
    }
    false
}

/// Appends `number(0)`, `number(1)` and so on, `len` in all.
#[inline(always)]
fn append_numbers(numbers: &mut Vec<u32>, len: usize, number: impl Fn(u32) -> u32) {
    const SHORT: usize = 16;
    if len > SHORT {
        return numbers.extend((0..len as u32).map(number));
    }

    // A short run is written at a fixed size and cut back, so that its length takes no branch.
    let run: [u32; SHORT] = std::array::from_fn(|at| number(at as u32));
    numbers.extend_from_slice(&run);
    numbers.truncate(numbers.len() - SHORT + len);
}
