//! Sorts a join's conditions into keys, filters of one side, and the residual.

use anyhow::Result;

use super::Binder;
use super::casts::comparable_pair;
use super::operators::compare;
use super::relation::Rows;
use super::scope::Scope;
use super::typed::Typed;
use crate::expr::{Expr, Op};
use crate::logical::{Join, JoinKind, KeyEquality, LEFT, Operator, RIGHT};
use crate::syntax::Located;
use crate::syntax::sql::ast::{self, Comparator, Comparison, ExprKind};

/// One of the conditions that AND joins in an ON or a WHERE.
#[derive(Clone)]
pub struct Condition {
    pub expr: Expr,
    /// Set for `=` and `<=>`.
    equality: Option<Equality>,
}

#[derive(Clone)]
struct Equality {
    operands: [Typed; 2],
    nulls: KeyEquality,
}

impl Condition {
    pub fn plain(expr: Expr) -> Condition {
        Condition { expr, equality: None }
    }

    /// `comparator` is `=` or `<=>`.
    pub fn equality(left: Typed, comparator: Comparator, right: Typed) -> Result<Condition> {
        let nulls = if comparator == Comparator::NullSafeEqual { KeyEquality::NullSafe } else { KeyEquality::Sql };
        let equality = Equality { operands: comparable_pair(left.clone(), right.clone())?, nulls };
        Ok(Condition { expr: compare(left, comparator, right)?.expr, equality: Some(equality) })
    }

    pub fn is_key_of(&self, sides: [&Rows; 2]) -> bool {
        self.as_key_of(sides).is_some()
    }

    /// If it is a key of these sides, the operand of each, and how they are compared.
    pub fn operands_for(&self, sides: [&Rows; 2]) -> Option<([Typed; 2], Comparator)> {
        let Equality { operands, nulls } = self.as_key_of(sides)?;
        let is_null_safe = nulls == KeyEquality::NullSafe;
        Some((operands, if is_null_safe { Comparator::NullSafeEqual } else { Comparator::Plain(Comparison::Equal) }))
    }

    /// Has it read other columns.
    pub fn renumber(&mut self, column: &mut impl FnMut(usize) -> usize) {
        self.expr.renumber(column);
        for operand in self.equality.iter_mut().flat_map(|equality| &mut equality.operands) {
            operand.expr.renumber(column);
        }
    }

    /// The equality with the left side's operand first, if each operand reads one of the sides and nothing else.
    fn as_key_of(&self, sides: [&Rows; 2]) -> Option<Equality> {
        let equality = self.equality.as_ref().filter(|_| !self.expr.is_volatile())?;
        let is_of = |operand: &Typed, side: usize| operand.expr.reads_row() && reads_only(&operand.expr, sides[side]);

        let [first, second] = &equality.operands;
        let (left, right) =
            [(first, second), (second, first)].into_iter().find(|(a, b)| is_of(a, LEFT) && is_of(b, RIGHT))?;
        Some(Equality { operands: [left.clone(), right.clone()], nulls: equality.nulls })
    }

    /// Whether it is sure not to be true where its columns are null.
    pub fn rejects_nulls(&self) -> bool {
        !self.expr.any(&|expr| !matches!(expr.op, Op::Compare(_) | Op::Cast(..) | Op::Field(_)))
    }
}

pub fn reads_only(expr: &Expr, rows: &Rows) -> bool {
    expr.fields().into_iter().all(|column| rows.has(column))
}

impl Binder<'_> {
    pub(super) fn join_condition(&mut self, written: &ast::Expr, scope: Scope) -> Result<Condition> {
        match &written.kind {
            ExprKind::Compare(
                comparator @ (Comparator::Plain(Comparison::Equal) | Comparator::NullSafeEqual),
                operands,
            ) if !matches!(operands[0].kind, ExprKind::Row(_)) => {
                let (left, right) = self.operands(operands, scope)?;
                let mut condition = Condition::equality(left, *comparator, right).at(written.span)?;
                condition.expr = Typed::boolean(condition.expr).at(written.span).expr;
                Ok(condition)
            }
            _ => Ok(Condition::plain(self.condition(written, scope)?.expr)),
        }
    }

    pub(super) fn join(&mut self, mut sides: [Rows; 2], kind: JoinKind, conditions: Vec<Condition>) -> Result<Rows> {
        let mut keys = Vec::new();
        let mut others = Vec::new();
        for condition in conditions {
            match condition.as_key_of(sides.each_ref()) {
                Some(key) => keys.push(key),
                None => others.push(condition.expr),
            }
        }

        // The optimizer moves a filter's conditions, so that is the place for those of an inner join.
        if kind == JoinKind::Inner {
            let pairs = self.add_join_node(sides, kind, keys, Vec::new());
            return Ok(self.filter(pairs, others));
        }

        for side in [RIGHT, LEFT] {
            let is_own = |other: &mut Expr| reads_only(other, &sides[side]) && !other.is_volatile();
            let own: Vec<Expr> = others.extract_if(.., is_own).collect();

            if !kind.keeps_unmatched(side) {
                sides[side] = self.filter(sides[side].clone(), own);
            } else if !own.is_empty() {
                keys.push(guard(side, own)?);
            }
        }

        // If all right rows are alike to the join, one is as good as any number.
        let tells_right_rows_apart = !others.is_empty() || keys.iter().any(|key| key.operands[RIGHT].expr.reads_row());
        if !kind.gives_pairs() && !tells_right_rows_apart {
            sides[RIGHT] = self.limit(sides[RIGHT].clone(), 1);
        }
        Ok(self.add_join_node(sides, kind, keys, others))
    }

    fn add_join_node(
        &mut self,
        [left, right]: [Rows; 2],
        kind: JoinKind,
        keys: Vec<Equality>,
        residual: Vec<Expr>,
    ) -> Rows {
        let (left, left_keys) = self.with_key_fields(left, keys.iter().map(|key| &key.operands[LEFT]));
        let (right, right_keys) = self.with_key_fields(right, keys.iter().map(|key| &key.operands[RIGHT]));
        let pair = Rows { node: left.node, fields: left.fields.iter().chain(&right.fields).copied().collect() };

        let join = Join {
            equalities: keys.iter().map(|key| key.nulls).collect(),
            residual: (!residual.is_empty()).then(|| pair.place(Expr::and(residual))),
            ..Join::on_keys(kind, [left_keys, right_keys], [left.fields.len(), right.fields.len()])
        };
        let node = self.add("joined", Operator::Join(join.into()), vec![left.node, right.node]);
        Rows { node, fields: if kind.gives_pairs() { pair.fields } else { left.fields } }
    }

    /// A join's keys are fields, so those that are computed are added to the rows. Also returns where each key is.
    fn with_key_fields<'k>(&mut self, rows: Rows, keys: impl Iterator<Item = &'k Typed>) -> (Rows, Vec<usize>) {
        let mut computed = Vec::new();
        let mut places = Vec::new();

        for key in keys {
            if let Some(column) = key.expr.as_field() {
                places.push(rows.position_of(column));
            } else {
                places.push(rows.fields.len() + computed.len());
                computed.push(("key".to_owned(), key.clone()));
            }
        }

        if computed.is_empty() {
            return (rows, places);
        }
        let extension = self.extension("keyed", computed);
        (self.extend(rows, extension), places)
    }
}

/// A key that stands for conditions on a side whose rows are kept in any case. It is null for a row that fails them, and
/// so matches nothing, without a test of each pair.
fn guard(side: usize, conditions: Vec<Expr>) -> Result<Equality> {
    let mut operands = [Typed::int(1), Typed::int(1)];
    operands[side] = Typed::boolean(Expr::and(conditions)).choose(Typed::int(1), Typed::null())?;
    Ok(Equality { operands, nulls: KeyEquality::Sql })
}
