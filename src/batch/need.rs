//! Which parts of a value the rest of the plan reads.
//!
//! A field that is not read becomes `Data::Null` in its place, so dropping one never renumbers the others.

use serde::{Deserialize, Serialize};

use super::{Batch, Column, Data};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Need {
    #[default]
    Nothing,
    /// Whether the value is null, how many tuples it has if it is a bag, and these parts of its fields.
    Fields(Vec<Need>),
    All,
}

impl Need {
    /// What `Fields` says of the value itself, and nothing of its fields.
    pub const SHAPE: Need = Need::Fields(Vec::new());

    pub fn field(&self, index: usize) -> &Need {
        match self {
            Need::Fields(fields) => fields.get(index).unwrap_or(&Need::Nothing),
            whole => whole,
        }
    }

    pub fn is_nothing(&self) -> bool {
        *self == Need::Nothing
    }

    /// The need for `width` fields from `first` on, as a tuple of their own.
    pub fn fields(&self, first: usize, width: usize) -> Need {
        Need::Fields((first..first + width).map(|index| self.field(index).clone()).collect())
    }

    /// Also needs what `other` does.
    pub fn add(&mut self, other: &Need) {
        match other {
            Need::Nothing => {}
            Need::All => *self = Need::All,
            Need::Fields(fields) => {
                self.add_shape();
                for (index, field) in fields.iter().enumerate() {
                    self.add_field(index, field);
                }
            }
        }
    }

    /// Also needs this much of one field, and in any case the value's shape.
    pub fn add_field(&mut self, index: usize, need: &Need) {
        self.add_shape();

        if let Need::Fields(fields) = self
            && !need.is_nothing()
        {
            fields.resize(fields.len().max(index + 1), Need::Nothing);
            fields[index].add(need);
        }
    }

    fn add_shape(&mut self) {
        if self.is_nothing() {
            *self = Need::SHAPE;
        }
    }

    /// `rows` without the parts that are not needed.
    pub fn prune(&self, rows: &Batch) -> Batch {
        let columns = rows.columns().iter().enumerate().map(|(index, column)| self.field(index).prune_column(column));
        rows.with_columns(columns.collect())
    }

    fn drops_any(&self, rows: &Batch) -> bool {
        let is_dropped = |(index, column): (usize, &Column)| match (self.field(index), &column.data) {
            (_, Data::Null(_)) => false,
            (Need::Nothing, _) => true,
            (need @ Need::Fields(_), Data::Tuple(fields)) => need.drops_any(fields),
            (need @ Need::Fields(_), Data::Bag(bags)) => need.drops_any(bags.rows()),
            _ => false,
        };
        rows.columns().iter().enumerate().any(is_dropped)
    }

    fn prune_column(&self, column: &Column) -> Column {
        let data = match (self, &column.data) {
            (Need::Nothing, _) => return Column::null(column.len()),
            (Need::Fields(_), Data::Tuple(fields)) => Data::Tuple(self.prune(fields)),
            // Bags that lose nothing stay as they are, so that what is known of them still holds.
            (Need::Fields(_), Data::Bag(bags)) if self.drops_any(bags.rows()) => {
                Data::Bag(bags.with_rows(self.prune(bags.rows())))
            }
            _ => return column.clone(),
        };
        Column::new(data, column.nulls.clone())
    }
}
