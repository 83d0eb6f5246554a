//! UNION, INTERSECT and EXCEPT. As in Hive, they apply from left to right.

use anyhow::{Context, Result, bail};

use super::Binder;
use super::casts::{as_key, cast};
use super::joins::Condition;
use super::relation::{Column, Output, Relation};
use super::typed::Typed;
use super::types::common_type;
use super::windows::{Arrangement, Framed, Windows};
use crate::logical::{JoinKind, Operator};
use crate::syntax::sql::ast::{Comparator, Frame, Query, SetOperation, SetOperator};
use crate::syntax::{Diagnostic, Located, Mistakes};
use crate::types::hive_type::HiveType;

impl Binder<'_> {
    pub(super) fn set_operations(&mut self, query: &Query) -> Result<Relation> {
        let written = std::iter::once(&query.first).chain(query.set_operations.iter().map(|operation| &operation.term));
        let mut terms = Mistakes::gather(written.map(|term| self.term(term)))?;
        check_widths(&query.set_operations, &terms)?;

        // Neighbouring UNIONs become one, and all of its terms up to the last UNION without ALL lose their repeats together.
        let later_terms = terms.split_off(1);
        self.span = query.span;

        for (number, (operation, term)) in query.set_operations.iter().zip(later_terms).enumerate() {
            if operation.operator != SetOperator::Union {
                let left = self.union_all(terms).at(query.span)?;
                terms = vec![self.matching_rows([left, term], operation).at(operation.span)?];
                continue;
            }

            terms.push(term);
            let mut later_unions =
                query.set_operations[number + 1..].iter().take_while(|own| own.operator == SetOperator::Union);
            if !operation.keeps_repeats && later_unions.all(|later| later.keeps_repeats) {
                let all = self.union_all(terms).at(operation.span)?;
                terms = vec![self.distinct(&all.rows, all.outputs())?];
            }
        }
        self.union_all(terms).at(query.span)
    }

    fn union_all(&mut self, mut terms: Vec<Relation>) -> Result<Relation> {
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }

        let columns = self.common_columns(&terms, SetOperator::Union)?;
        let mut parts = Vec::new();
        for term in &terms {
            parts.push(self.generate("part", &term.rows, converted(term, &columns)?).rows.node);
        }
        Ok(Relation::new(self.add("united", Operator::Union, parts), columns))
    }

    /// They have the names of the first term's columns, and the types that those of all terms have in common.
    fn common_columns(&mut self, terms: &[Relation], operator: SetOperator) -> Result<Vec<Column>> {
        let mut columns = Vec::new();

        for (index, first) in terms[0].columns.iter().enumerate() {
            let ty = common_type(terms.iter().map(|term| &term.columns[index].ty));
            let ty = ty.with_context(|| format!("in column {} of the {}", index + 1, operator.word()))?;
            columns.push(self.new_column(&first.name, ty));
        }
        Ok(columns)
    }

    /// INTERSECT or EXCEPT, as a semi or an anti join. With ALL, each repeat of a row is matched by itself.
    fn matching_rows(&mut self, terms: [Relation; 2], operation: &SetOperation) -> Result<Relation> {
        let columns = self.common_columns(&terms, operation.operator)?;
        let mut side = |term: &Relation| {
            let outputs = converted(term, &columns)?;
            if operation.keeps_repeats {
                let rows = self.generate("part", &term.rows, outputs);
                self.with_repeats_numbered(rows)
            } else {
                self.distinct(&term.rows, outputs)
            }
        };
        let [left, right] = [side(&terms[0])?, side(&terms[1])?];

        let equality = |(ours, theirs): (&Column, &Column)| {
            Condition::equality(ours.value(), Comparator::NullSafeEqual, theirs.value())
        };
        let keys = left.columns.iter().zip(&right.columns).map(equality).collect::<Result<_>>()?;
        let kind = if operation.operator == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };

        let rows = self.join([left.rows, right.rows], kind, keys)?;
        Ok(self.project("matched", &rows, left.columns[..columns.len()].iter().map(Column::output).collect()))
    }

    /// Adds a column that counts the rows that are equal.
    fn with_repeats_numbered(&mut self, mut input: Relation) -> Result<Relation> {
        let partition = input.columns.iter().map(|column| Ok(as_key(column.value())?.expr)).collect::<Result<_>>()?;
        let frame = Frame { is_range: false, edges: [None, None] };
        let call =
            Framed { function: "row_number", value: Typed::int(1).expr, frame, limits: Vec::new(), tile_count: 1 };

        let mut windows = Windows::default();
        let number = self.framed(&mut windows, &Arrangement { partition, order: Vec::new() }, call, HiveType::Int);
        let rows = self.add_windows(input.rows.clone(), windows, &input.rows.fields.iter().copied().collect())?;

        let id = number.expr.as_field().expect("a result is a column");
        input.columns.push(self.columns[id].clone());
        Ok(Relation { rows, ..input })
    }
}

fn check_widths(operations: &[SetOperation], terms: &[Relation]) -> Result<()> {
    let width = terms[0].columns.len();

    for (operation, term) in operations.iter().zip(&terms[1..]) {
        if term.columns.len() != width {
            let (word, other_width) = (operation.operator.word(), term.columns.len());
            let message = format!("the query before {word} has {width} columns, and this one has {other_width}");
            bail!(Diagnostic::new(operation.span, message));
        }
    }
    Ok(())
}

/// The term's columns, with the names and the types of `columns`.
fn converted(term: &Relation, columns: &[Column]) -> Result<Vec<Output>> {
    let output = |(own, common): (&Column, &Column)| Ok((common.name.clone(), cast(own.value(), &common.ty)?));
    term.columns.iter().zip(columns).map(output).collect()
}
