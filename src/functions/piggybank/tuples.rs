//! The tuple of a bag that is greatest or least in one field.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use crate::batch::Column;
use crate::functions::accumulators::for_each_present;
use crate::functions::aggregates::over_bag;
use crate::functions::registry::Builtins;
use crate::functions::{Accumulator, Reads, Signature};
use crate::types::{Type, Value, Zone, cast};

pub fn register(library: &mut Builtins) {
    // The first of equal tuples wins, so an ORDER before it counts, as it does for the user's own functions.
    let of_bag = |start| {
        over_bag(Reads::WholeTuple, Type::Tuple(None), start).volatile().described_by(|signature| {
            Extreme::from_options(signature)?;
            let bag = &signature.arguments[0];
            Ok(bag.retyped(Type::Tuple(bag.ty.inner_schema().cloned())))
        })
    };
    library.add(
        "ExtremalTupleByNthField",
        "The tuple that is greatest in a field that is not null. Options: the field, counted from 1, and `'max'` or `'min'`.",
        [of_bag(|signature| Ok(Box::new(Extreme::from_options(signature)?)))],
    );
    library.add(
        "MaxTupleBy1stField",
        "The tuple whose first field is the greatest number.",
        [of_bag(|_| Ok(Box::new(Extreme { field: 0, wanted: Ordering::Greater, is_numeric: true, best: Vec::new() })))],
    );
}

struct Extreme {
    field: usize,
    wanted: Ordering,
    /// Untyped text is read as a number.
    is_numeric: bool,
    /// Each group's key and tuple.
    best: Vec<(Value, Value)>,
}

impl Extreme {
    fn from_options(signature: &Signature) -> Result<Extreme> {
        let field =
            signature.options.first().map_or(Some(0), |field| field.trim().parse::<usize>().ok()?.checked_sub(1));
        let order = signature.options.get(1).map_or(String::new(), |order| order.trim().to_lowercase());
        let wants_least = ["min", "desc", "-", "small", "least"].iter().any(|start| order.starts_with(start));
        let wanted = if wants_least { Ordering::Less } else { Ordering::Greater };
        Ok(Extreme {
            field: field.context("the field's number must be 1 or more")?,
            wanted,
            is_numeric: false,
            best: Vec::new(),
        })
    }
}

impl Accumulator for Extreme {
    fn update(&mut self, groups: &[u32], group_count: usize, tuples: &Column) {
        self.best.resize(group_count, Default::default());
        let (keys, mut winners) = (tuples.member(self.field), Vec::new());
        for_each_present(groups, &keys, keys.values().enumerate(), |group, (row, mut key)| {
            if self.is_numeric && matches!(key, Value::Bytearray(_)) {
                key = cast::to_scalar(&key, &Type::Long, Zone::UTC).unwrap_or_default();
            }
            let best = &mut self.best[group];
            if !key.is_null() && (best.0.is_null() || key.cmp(&best.0) == self.wanted) {
                *best = (key, Value::Null);
                winners.push((group, row));
            }
        });
        // Only each group's last winner is copied.
        for (group, row) in winners.into_iter().rev() {
            if self.best[group].1.is_null() {
                self.best[group].1 = tuples.value(row);
            }
        }
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.update(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.best.resize(group_count, Default::default());
        Column::from_values(self.best.drain(..).map(|(_, tuple)| tuple).collect())
    }
}
