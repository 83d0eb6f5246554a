//! ROLLUP, CUBE and GROUPING SETS: the rows are grouped by each set of keys, in one scan, and the groups are united.

use anyhow::{Result, bail, ensure};

use super::Binder;
use super::grouping::Grouping;
use super::operators::binary;
use super::relation::{Column, Relation, Rows};
use super::scope::Scope;
use super::typed::Typed;
use crate::logical::Operator;
use crate::syntax::Diagnostic;
use crate::syntax::sql::ast::{BinaryOperator, Call};
use crate::types::hive_type::HiveType;

/// The column that tells a row's set. It has a bit for each key, with the last key's lowest, which is set if the set
/// leaves that key out.
pub const ID_NAME: &str = "grouping__id";
pub const MAX_KEYS: usize = 62;

#[derive(Clone)]
pub struct GroupingSets {
    /// The places of each set's keys.
    pub sets: Vec<Vec<usize>>,
    pub id: Column,
}

impl Grouping {
    pub fn set_id(&self) -> Typed {
        self.sets.as_ref().map_or_else(|| Typed::bigint(0), |sets| sets.id.value())
    }
}

impl Binder<'_> {
    pub(super) fn group_by_sets(&mut self, input: &Relation, grouping: &Grouping, sets: GroupingSets) -> Result<Rows> {
        let totals = grouping.totals.iter().map(|(_, column)| column);
        let mut parts = Vec::new();

        for set in &sets.sets {
            let mut of_set = Grouping { totals: grouping.totals.clone(), ..Grouping::default() };
            let mut outputs = Vec::new();
            let mut id = 0;

            for (place, key) in grouping.keys.iter().enumerate() {
                id = id << 1 | i64::from(!set.contains(&place));
                if set.contains(&place) {
                    of_set.keys.push(key.clone());
                    outputs.push(key.column.output());
                } else {
                    outputs.push((key.column.name.clone(), Typed::null().with_type(key.column.ty.clone())));
                }
            }
            outputs.extend(totals.clone().map(Column::output));
            outputs.push((ID_NAME.to_owned(), Typed::bigint(id)));

            let groups = self.group(input.clone(), of_set)?;
            parts.push(self.generate("part", &groups, outputs).rows.node);
        }

        let node = if parts.len() == 1 { parts[0] } else { self.add("united", Operator::Union, parts) };
        let columns = grouping.keys.iter().map(|key| &key.column).chain(totals).chain([&sets.id]);
        Ok(Relation::new(node, columns.cloned().collect()).rows)
    }

    /// `grouping(a, b)`, which has those keys' bits of the set's id.
    pub(super) fn grouping_bits(&mut self, call: &Call, scope: Scope) -> Result<Typed> {
        let Some(grouping) = scope.grouping else { bail!("`grouping` needs a GROUP BY") };
        ensure!((1..=MAX_KEYS).contains(&call.arguments.len()), "`grouping` takes 1 to {MAX_KEYS} keys of GROUP BY");
        let mut bits = Typed::bigint(0);

        for written in &call.arguments {
            let value = self.expression(written, scope)?;
            let grouping = grouping.borrow();
            let is_it = |column: &Column| value.expr.fields() == [column.id];
            let Some(from_end) = grouping.keys.iter().rev().position(|key| is_it(&key.column)) else {
                bail!(Diagnostic::new(written.span, "this is not a key of GROUP BY"));
            };

            let shifted =
                binary(grouping.set_id(), BinaryOperator::WholeDivide, Typed::bigint(1 << from_end.min(MAX_KEYS)))?;
            let bit = binary(shifted, BinaryOperator::BitAnd, Typed::bigint(1))?;
            bits = binary(binary(bits, BinaryOperator::Multiply, Typed::bigint(2))?, BinaryOperator::Add, bit)?;
        }
        Ok(bits.with_type(HiveType::BigInt))
    }
}
