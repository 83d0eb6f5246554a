//! ASSERT: of a condition for each row, or that there are any rows.

use anyhow::Result;

use super::scope::Scope;
use super::{Named, Planner, Relation};
use crate::expr::{Expr, Item, Op};
use crate::logical::{Node, NodeId, Operator, Plan};
use crate::syntax::pig::ast::{self, Comparison, Name};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Type, Value, Zone, cast};

/// The functions of a bag that an ASSERT tests to see that it has tuples.
const COUNTS: [&str; 3] = ["COUNT", "COUNT_STAR", "SIZE"];

impl Planner<'_> {
    /// From here on, the alias stands for the checked rows.
    pub fn assert(
        &mut self,
        written: &ast::Relation,
        condition: &ast::Expr,
        message: Option<&str>,
        span: Span,
    ) -> Result<()> {
        let input = self.relation(written)?;
        let condition = self.condition(condition, &Scope::of(&input))?;
        if !input.is_asserted_not_empty && demands_rows(self.plan, input.node, &condition) {
            self.warnings.push(passes_when_empty(written, span));
        }

        let check = self.assertion(condition, message, span)?;
        let checked = self.filter(&input, check, span);

        let alias = match written {
            ast::Relation::Alias(alias) => Some(alias.clone()),
            _ => input.name.map(|text| Name { text, masked: None, span }),
        };
        self.assign(alias.as_ref(), Relation { is_asserted_not_empty: input.is_asserted_not_empty, ..checked })
    }

    /// Returns an output that fails its job if the relation has no rows.
    pub fn assert_rows(&mut self, written: &ast::Relation, message: Option<&str>, span: Span) -> Result<NodeId> {
        let input = self.relation(written)?;
        let first_row = self.plan.add_limit(input.node, 1);

        // No rows would make no group, so they are grouped with a row that is always there.
        let (one_row, schema) = Operator::one_row();
        let sides = vec![first_row, self.plan.add(Node::new(one_row, Vec::new(), Some(schema), span))];
        let keys = vec![vec![Expr::constant(Value::text("all"))]; sides.len()];
        let grouped = self.plan.derive(Operator::Group { keys, is_sorted: false }, sides, span);

        let bag = Named::unnamed(self.plan.nodes[grouped].field(1));
        let count = self.builtin_call("COUNT_STAR", vec![bag], span)?.expr;
        let has_rows = Expr::compare(count, Comparison::Greater, Expr::constant(Value::Long(0)));

        let usual_message = match written {
            ast::Relation::Alias(alias) => format!("`{}` has no rows", alias.text),
            _ => "the relation has no rows".to_owned(),
        };
        let check = self.assertion(has_rows, Some(message.unwrap_or(&usual_message)), span)?;
        let checked = self.plan.derive(Operator::project([check]), vec![grouped], span);

        for same in self.aliases.relations.values_mut().filter(|relation| relation.node == input.node) {
            same.is_asserted_not_empty = true;
        }
        Ok(self.plan.derive(Operator::Collect, vec![checked], span))
    }

    /// A call that is true, or fails.
    fn assertion(&mut self, condition: Expr, message: Option<&str>, span: Span) -> Result<Expr> {
        let mut arguments = vec![Named::unnamed(condition)];
        arguments.extend(message.map(|message| Named::unnamed(Expr::constant(Value::text(message)))));
        Ok(self.builtin_call("Assert", arguments, span)?.expr)
    }
}

fn passes_when_empty(written: &ast::Relation, span: Span) -> Diagnostic {
    let alias = match written {
        ast::Relation::Alias(alias) => &alias.text,
        _ => "alias",
    };

    Diagnostic::new(span, "this ASSERT passes when the input is empty")
        .note("ASSERT … BY tests each row, and an empty input gives no row to test, not even one with a count of 0")
        .help(format!("write `ASSERT {alias} IS NOT EMPTY;` before it"))
}

/// Whether a condition on the rows of `node` is meant to fail when there is nothing to count.
fn demands_rows(plan: &Plan, node: NodeId, condition: &Expr) -> bool {
    match (&condition.op, &condition.args[..]) {
        (Op::And, terms) => terms.iter().any(|term| demands_rows(plan, node, term)),
        (Op::Not, [test]) => calls_one_of(test, &["IsEmpty"]) && input_of_group_all(plan, node).is_some(),
        (&Op::Compare(comparison), [left, right]) => {
            let number = |side: &Expr| match cast::to_scalar(side.as_constant()?, &Type::Double, Zone::UTC)? {
                Value::Double(number) => Some(number),
                _ => None,
            };
            let at_zero = |side: &Expr| if counts_all(plan, node, side) { Some(0.0) } else { number(side) };

            let has_count = counts_all(plan, node, left) || counts_all(plan, node, right);
            has_count && at_zero(left).zip(at_zero(right)).is_some_and(|(left, right)| !holds(left, comparison, right))
        }
        _ => false,
    }
}

fn holds(left: f64, comparison: Comparison, right: f64) -> bool {
    match comparison {
        Comparison::Equal => left == right,
        Comparison::NotEqual => left != right,
        Comparison::Less => left < right,
        Comparison::LessOrEqual => left <= right,
        Comparison::Greater => left > right,
        Comparison::GreaterOrEqual => left >= right,
    }
}

/// Whether the value, over the rows of `node`, is a count that could be 0 only if `node` had no rows.
fn counts_all(plan: &Plan, node: NodeId, value: &Expr) -> bool {
    match (&value.op, &value.args[..]) {
        (Op::Member(field), [Expr { op: Op::Scalar(scalar), .. }]) => {
            let totals = plan.nodes[*scalar].inputs[0];
            counted_by(plan, totals, &plan.nodes[totals].field(*field)) == Some(node)
        }
        _ => counted_by(plan, node, value).is_some(),
    }
}

/// The node whose rows a GROUP ALL has counted, if the value is such a count.
fn counted_by(plan: &Plan, mut node: NodeId, value: &Expr) -> Option<NodeId> {
    let mut value = value.clone();

    loop {
        match (&value.op, &plan.nodes[node].operator) {
            _ if calls_one_of(&value, &COUNTS) => return input_of_group_all(plan, node),
            (Op::Cast(..), _) => value = value.args.remove(0),
            (&Op::Field(field), Operator::Foreach(items)) => {
                value = Item::source_of(items, field)?;
                node = plan.nodes[node].inputs[0];
            }
            (Op::Field(_), Operator::Filter(_)) => node = plan.nodes[node].inputs[0],
            _ => return None,
        }
    }
}

fn calls_one_of(value: &Expr, names: &[&str]) -> bool {
    matches!(&value.op, Op::Aggregate(function, _) if names.iter().any(|name| function.is_builtin(name)))
}

fn input_of_group_all(plan: &Plan, node: NodeId) -> Option<NodeId> {
    let Operator::Group { keys, .. } = &plan.nodes[node].operator else { return None };
    let is_all = keys.iter().flatten().all(|key| key.as_constant().is_some());
    (is_all && keys.len() == 1).then(|| plan.nodes[node].inputs[0])
}
