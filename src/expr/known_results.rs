//! Keeps what has been computed from large shared bags, since the next batches of a JOIN have the same ones again.

use anyhow::Result;

use super::{Evaluator, Expr, Op};
use crate::batch::{Bags, Batch, Column, Data, KeyTable};

/// Bags of fewer tuples than this, on average, are quick enough to go through once for each batch.
const LEAST_MEAN_TUPLES: usize = 64;

#[derive(Default)]
pub struct KnownResults {
    of_bags: Vec<BagResults>,
    /// Of expressions that read scalars, and no row.
    of_scalars: Vec<(Expr, Column)>,
}

/// One expression's results for some of the bags that lie in one batch of tuples.
struct BagResults {
    expr: Expr,
    /// Any of those bags. It keeps the tuples from being freed, and others from being taken for them.
    tuples: Bags,
    /// Numbers the bags by their `identities`.
    bags: KeyTable,
    results: Column,
}

impl Expr {
    /// The field, if the expression goes through one field's large shared bags and reads nothing else of its row.
    pub(super) fn only_shared_bag(&self, rows: &Batch) -> Option<usize> {
        let is_bag = |column: &Column| matches!(column.data, Data::Bag(_));
        if !self.reads_tuples() || !rows.columns().iter().any(is_bag) {
            return None;
        }

        let fields = self.fields();
        let field = *fields.first()?;
        let Data::Bag(bags) = &rows.columns().get(field)?.data else { return None };

        let reads_only_it =
            fields.iter().all(|&other| other == field) && !self.any(&|expr| matches!(expr.op, Op::FieldsFrom(_)));
        let are_large = bags.sizes().sum::<usize>() >= bags.len() * LEAST_MEAN_TUPLES;
        let is_worth_keeping = reads_only_it && are_large && bags.may_repeat() && self.bulky_parts().is_empty();

        (is_worth_keeping && !self.any(&|expr| !expr.is_repeatable())).then_some(field)
    }
}

impl Evaluator<'_> {
    /// The values of an expression whose `only_shared_bag` is `field`. Only bags that are new to it are gone through.
    pub(super) fn evaluate_by_bag(&mut self, expr: &Expr, field: usize, rows: &Batch) -> Result<Column> {
        let column = rows.field(field);
        let bags = column.bags();
        let mut known = self.known.take(expr, &bags);

        let (numbers, new_rows) = known.bags.insert(rows.len(), &[bags.identities().with_nulls(column.nulls.as_ref())]);
        if !new_rows.is_empty() {
            // Dense bags are not shared, so the parts of the expression keep no results of their own.
            let mut columns = rows.take(&new_rows).resized(rows.columns().len()).into_columns();
            columns[field].data = Data::Bag(bags.take(&new_rows).dense());

            let results = self.evaluate(expr, &Batch::new(new_rows.len(), columns))?.compact();
            known.results = Column::concat(&[&known.results, &results]);
        }

        let results = known.results.take(&numbers);
        if new_rows.is_empty() || known.bags.memory_size() + known.results.memory_size() <= self.host.batch_bytes() {
            self.known.of_bags.push(known);
        }
        Ok(results)
    }

    /// The one value of an expression that reads no row. A scalar may hold a large bag, so what reads one is kept.
    pub(super) fn evaluate_without_row(&mut self, expr: &Expr) -> Result<Column> {
        let no_fields = Batch::new(1, Vec::new());
        if !expr.reads_scalar() {
            return self.evaluate(expr, &no_fields);
        }
        if let Some((_, known)) = self.known.of_scalars.iter().find(|(known, _)| known == expr) {
            return Ok(known.clone());
        }

        let value = self.evaluate(expr, &no_fields)?;
        self.known.of_scalars.push((expr.clone(), value.clone()));
        Ok(value)
    }
}

impl KnownResults {
    /// Takes out what is known of these bags. The expression's results for other tuples are dropped.
    fn take(&mut self, expr: &Expr, bags: &Bags) -> BagResults {
        let known = self.of_bags.iter().position(|known| known.expr == *expr).map(|at| self.of_bags.swap_remove(at));

        known.filter(|known| known.tuples.has_same_rows(bags)).unwrap_or_else(|| BagResults {
            expr: expr.clone(),
            tuples: bags.with_slots(Vec::new()),
            bags: KeyTable::default(),
            results: Column::null(0),
        })
    }
}
