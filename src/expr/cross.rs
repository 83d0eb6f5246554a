//! The CROSS of a FOREACH block. One that is too large for memory is never held: its pieces are made as they are read.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::footprint::TUPLE_BYTES;
use super::{Evaluator, Expr, Item, Shape};
use crate::batch::{Bags, Batch, Column, Data, LargeBag, Pieces};

type Batches<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

impl Evaluator<'_> {
    pub(super) fn cross(&mut self, args: Vec<Column>) -> Result<Column> {
        let len = args[0].len();
        if len == 1 {
            let bags: Vec<LargeBag> = args.iter().map(Column::first_bag).collect();
            let tuple_count = bags.iter().try_fold(1_i64, |count, bag| count.checked_mul(bag.row_count() as i64));
            let tuple_count = tuple_count.context("this CROSS has more tuples than a long can count")? as usize;

            let has_large_bag = args.iter().any(|bags| bags.large_bag().is_some());
            if has_large_bag || tuple_count > self.host.batch_bytes() / TUPLE_BYTES {
                return Ok(Data::LargeBag(1, self.product(bags)?).into());
            }
        }

        // It is FLATTEN of each bag, in a bag that holds one tuple of them all. A null must count as empty, since
        // FLATTEN would give a row for it.
        let flattened = |at: usize| Item { value: Expr::field_of(None, at), shape: Shape::Rows(None) };
        let items: Vec<Item> = (0..args.len()).map(flattened).collect();
        let bags = args.into_iter().map(|bags| Ok(Data::Bag(bags.in_memory()?.bags()).into()));

        let one_tuple_each = Bags::from_sizes(vec![1; len], Batch::new(len, bags.collect::<Result<_>>()?));
        Ok(Data::Bag(self.generate_in_bags(&items, &one_tuple_each)?).into())
    }

    fn product(&self, bags: Vec<LargeBag>) -> Result<LargeBag> {
        let size = PieceSize { rows: self.host.batch_rows(), bytes: self.host.batch_bytes() };
        let mut product = bags[0].clone();

        for right in &bags[1..] {
            let held_right = Batch::concat_within(right.pieces(), size.bytes)?;
            product = Arc::new(Product { left: product, right: right.clone(), held_right, size });
        }
        Ok(product)
    }
}

/// The most that a piece holds.
#[derive(Clone, Copy)]
struct PieceSize {
    rows: usize,
    bytes: usize,
}

/// Each tuple of `left` in turn, beside each of `right`.
struct Product {
    left: LargeBag,
    right: LargeBag,
    /// Without this, `right` is read again for each tuple of `left`.
    held_right: Option<Batch>,
    size: PieceSize,
}

impl Pieces for Product {
    fn row_count(&self) -> usize {
        self.left.row_count().saturating_mul(self.right.row_count())
    }

    fn pieces(&self) -> Batches<'_> {
        if self.row_count() == 0 {
            return Box::new(std::iter::empty());
        }

        expand_each(self.left.pieces(), move |left| match &self.held_right {
            Some(right) => pairs(left, right.clone(), self.size),
            None => Box::new((0..left.len()).flat_map(move |row| {
                let tuple = left.slice(row..row + 1);
                expand_each(self.right.pieces(), move |right| pairs(tuple.clone(), right, self.size))
            })),
        })
    }
}

/// The batches that `expand` makes of each piece. An error is passed on in its piece's place.
fn expand_each<'a>(pieces: Batches<'a>, expand: impl Fn(Batch) -> Batches<'a> + 'a) -> Batches<'a> {
    Box::new(pieces.flat_map(move |piece| match piece {
        Ok(piece) => expand(piece),
        Err(error) => Box::new(std::iter::once(Err(error))),
    }))
}

/// Each row of `left` beside each of `right`, in pieces.
fn pairs<'a>(left: Batch, right: Batch, size: PieceSize) -> Batches<'a> {
    let row_bytes = |rows: &Batch| rows.memory_size() / rows.len().max(1);
    let piece_rows = (size.bytes / (row_bytes(&left) + row_bytes(&right) + 1)).clamp(1, size.rows);
    let count = left.len() * right.len();

    Box::new((0..count).step_by(piece_rows).map(move |start| {
        let len = piece_rows.min(count - start);
        let mut left_rows = Vec::with_capacity(len);
        let mut right_rows = Vec::with_capacity(len);

        while left_rows.len() < len {
            let pair = start + left_rows.len();
            let first = pair % right.len();
            let run = (right.len() - first).min(len - left_rows.len());
            left_rows.extend(std::iter::repeat_n((pair / right.len()) as u32, run));
            right_rows.extend(first as u32..(first + run) as u32);
        }
        Ok(Batch::side_by_side(len, vec![left.take(&left_rows), right.take(&right_rows)]))
    }))
}
