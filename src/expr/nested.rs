//! The operators of a FOREACH block, and aggregates. Each runs once for all the bags of a batch.
//!
//! A bag that is too large for memory is the same in every row of its column, and is read in pieces.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Evaluator, Expr, Function, Item, Nested, SortKey};
use crate::batch::{Bags, Batch, Column, Data, LargeBag, Pieces, Slot, groups_of_rows};
use crate::functions::{Accumulator, Kernel, Ordered, Reads};

/// The bags with only these fields of their tuples, as in `bag.(a, b)`.
pub fn project(bags: &Column, fields: &[usize]) -> Column {
    let data = match &bags.data {
        Data::LargeBag(len, bag) => {
            let projected = Projected { bag: bag.clone(), fields: fields.to_vec() };
            Data::LargeBag(*len, Arc::new(projected))
        }
        Data::Bag(bags) => Data::Bag(bags.with_rows(pick_fields(bags.rows(), fields))),
        _ => return Column::null(bags.len()),
    };
    Column::new(data, bags.nulls.clone())
}

fn pick_fields(tuples: &Batch, fields: &[usize]) -> Batch {
    Batch::new(tuples.len(), fields.iter().map(|&field| tuples.field(field)).collect())
}

/// A large bag whose other fields are dropped from each piece as it is read.
struct Projected {
    bag: LargeBag,
    fields: Vec<usize>,
}

impl Pieces for Projected {
    fn row_count(&self) -> usize {
        self.bag.row_count()
    }

    fn pieces(&self) -> Box<dyn Iterator<Item = Result<Batch>> + '_> {
        Box::new(self.bag.pieces().map(|piece| Ok(pick_fields(&piece?, &self.fields))))
    }
}

// Aggregates.
impl Evaluator<'_> {
    /// Runs an aggregate on each bag of `column`. It is given `value` of each tuple, and a null bag gives null.
    pub(super) fn aggregate(&mut self, function: &Function, value: &Expr, column: &Column) -> Result<Column> {
        let Kernel::Aggregate(aggregate) = &function.bound(self.host.registry())?.overload.kernel else {
            unreachable!("the planner makes `Op::Call` of other functions");
        };
        let len = column.len();
        let nulls = column.validity();
        if aggregate.fails_on_null_bag && nulls.is_some() {
            bail!("{0} was given a null; test for it first: `x IS NULL OR {0}(x)`", function.signature.name);
        }

        let mut accumulator = aggregate.accumulator(&function.signature, self.task.adds_exactly)?;
        let results = if aggregate.reads == Reads::Nothing {
            self.aggregate_sizes(&mut *accumulator, value, column)?
        } else if let Some(bag) = column.large_bag() {
            return Ok(self.aggregate_pieces(&mut *accumulator, value, bag)?.repeat(0, len));
        } else {
            self.aggregate_bags(&mut *accumulator, value, &column.bags())?
        };
        Ok(results.with_nulls(nulls.as_ref()))
    }

    /// For an aggregate that only counts tuples, each bag's size is merged in as its state.
    fn aggregate_sizes(&mut self, accumulator: &mut dyn Accumulator, value: &Expr, column: &Column) -> Result<Column> {
        let len = column.len();
        let sizes: Vec<i64> = match column.large_bag() {
            Some(bag) => vec![bag.row_count() as i64; len],
            None => column.bags().sizes().map(|size| size as i64).collect(),
        };

        let groups: Vec<u32> = (0..len as u32).collect();
        accumulator.merge(&groups, len, &sizes.into());
        self.finish_aggregate(accumulator, value, len)
    }

    /// Gives one row, with the result for a large bag.
    fn aggregate_pieces(&mut self, accumulator: &mut dyn Accumulator, value: &Expr, bag: &LargeBag) -> Result<Column> {
        for piece in bag.pieces() {
            self.host.check_cancelled()?;
            let values = self.evaluate_or_null(value, &piece?)?;
            accumulator.update(&vec![0; values.len()], 1, &values);
        }
        self.finish_aggregate(accumulator, value, 1)
    }

    fn aggregate_bags(&mut self, accumulator: &mut dyn Accumulator, value: &Expr, bags: &Bags) -> Result<Column> {
        let len = bags.len();
        let bags = bags.dense();
        let values = self.evaluate_or_null(value, bags.rows())?;
        accumulator.update(&groups_of_rows(&bags), len, &values);
        self.finish_aggregate(accumulator, value, len)
    }

    /// Takes the results of `len` groups. The accumulator's warning, if any, points at `value`.
    fn finish_aggregate(&mut self, accumulator: &mut dyn Accumulator, value: &Expr, len: usize) -> Result<Column> {
        self.task.warnings.add_from(value.span, accumulator);

        let results = accumulator.finish(len);
        accumulator.check()?;
        Ok(results)
    }
}

// Nested operators.
impl Evaluator<'_> {
    /// Runs an operator on the bags of its first argument, or for a CROSS, of all its arguments.
    pub(super) fn nested(&mut self, operator: &Nested, args: Vec<Column>) -> Result<Column> {
        let bags = &args[0];
        let result = match (operator, bags.large_bag()) {
            (Nested::Cross, _) => return self.cross(args),
            (_, Some(large)) => {
                let result = self.nested_in_pieces(operator, large, &args)?;
                return Ok(Data::LargeBag(bags.len(), result).into());
            }
            (Nested::Filter(condition), None) => self.filter_bags(condition, &bags.bags().dense())?,
            (Nested::Generate(items), None) => self.generate_in_bags(items, &bags.bags().dense())?,
            (Nested::Order(keys), None) => self.sort_bags(keys, &bags.bags().dense())?,
            (Nested::Distinct, None) => bags.bags().dense().distinct(),
            (Nested::Limit, None) => limit_bags(&bags.bags(), &args),
        };
        Ok(Data::Bag(result).into())
    }

    /// The bags must be dense, as they must for `sort_bags` and `generate_in_bags`.
    fn filter_bags(&mut self, condition: &Expr, bags: &Bags) -> Result<Bags> {
        let kept: Vec<u32> = self.matching(condition, bags.rows())?.set_indices_u32().collect();
        Ok(bags.keep(&kept))
    }

    fn sort_bags(&mut self, keys: &[SortKey], bags: &Bags) -> Result<Bags> {
        self.note_sort(keys, bags.rows(), Ordered::Sorted);

        let keys = self.sort_keys(keys, bags.rows())?;
        let order = keys.sorted_within(bags.slots().iter().map(|bag| bag.range()));
        Ok(bags.with_rows(bags.rows().take(&order)))
    }

    /// Runs GENERATE on the tuples of all the bags at once, and puts each output row in its input's bag.
    pub(super) fn generate_in_bags(&mut self, items: &[Item], bags: &Bags) -> Result<Bags> {
        let bag_of_tuple = groups_of_rows(bags);
        let mut sizes = vec![0; bags.len()];
        let mut outputs = Vec::new();

        self.generate(items, bags.rows(), &mut |_, rows, inputs| {
            match inputs {
                Some(inputs) => {
                    for &input in inputs {
                        sizes[bag_of_tuple[input as usize] as usize] += 1;
                    }
                }
                None => sizes = bags.sizes().collect(),
            }
            outputs.push(rows.in_memory()?.into_owned());
            Ok(true)
        })?;
        Ok(Bags::from_sizes(sizes, Batch::concat(&outputs)))
    }

    fn nested_in_pieces(&mut self, operator: &Nested, bag: &LargeBag, args: &[Column]) -> Result<LargeBag> {
        match operator {
            Nested::Filter(condition) => self.filter_pieces(condition, bag),
            Nested::Generate(items) => self.generate_in_pieces(items, bag),
            Nested::Order(keys) => self.host.sort_bag(bag, keys),
            Nested::Distinct => self.distinct_pieces(bag),
            Nested::Limit => self.host.first_tuples(bag, limit_of(args)),
            Nested::Cross => unreachable!("`cross` deals with large bags itself"),
        }
    }

    fn filter_pieces(&mut self, condition: &Expr, bag: &LargeBag) -> Result<LargeBag> {
        self.host.rewrite_bag(bag, &mut |piece| Ok(piece.filter(&self.matching(condition, &piece)?)))
    }

    fn generate_in_pieces(&mut self, items: &[Item], bag: &LargeBag) -> Result<LargeBag> {
        let mut out = self.host.new_bag();
        for piece in bag.pieces() {
            self.generate(items, &piece?, &mut |_, rows, _| out.push(rows).map(|()| true))?;
        }
        out.finish()
    }

    /// Sorts the bag, and keeps each tuple that differs from the one before it.
    fn distinct_pieces(&mut self, bag: &LargeBag) -> Result<LargeBag> {
        let whole_tuple = [SortKey { value: Expr::whole_row(), is_descending: false }];
        let sorted = self.host.sort_bag(bag, &whole_tuple)?;

        let mut out = self.host.new_bag();
        let mut last_key = Vec::new();
        for piece in sorted.pieces() {
            let piece = piece?;
            let keys = self.sort_keys(&whole_tuple, &piece)?;

            let key_before = |row: usize| if row == 0 { &last_key[..] } else { keys.get(row - 1) };
            let is_first = (0..piece.len()).map(|row| keys.get(row) != key_before(row)).collect();
            out.push(piece.filter(&is_first))?;

            if !piece.is_empty() {
                last_key = keys.get(piece.len() - 1).to_vec();
            }
        }
        out.finish()
    }
}

/// Shortens each bag's slot, and copies no tuple.
fn limit_bags(bags: &Bags, args: &[Column]) -> Bags {
    let limit = if bags.slots().is_empty() { 0 } else { limit_of(args) };
    bags.with_slots(bags.slots().iter().map(|bag| Slot::new(bag.start(), bag.len().min(limit))).collect())
}

/// The second argument of a LIMIT. It reads no field, so it is the same in every row.
fn limit_of(args: &[Column]) -> usize {
    args[1].value(0).as_long().unwrap_or(0).max(0) as usize
}
