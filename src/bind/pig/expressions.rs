//! Walks an expression, and resolves its names.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::{self, cast_to, checked_cast, unwrapped};
use super::{Named, Planner, Relation};
use crate::bind::limits;
use crate::expr::{Expr, Op};
use crate::logical::{Node, NodeId, Operator};
use crate::syntax::pig::ast::{self, ColumnRef, Comparison, ExprKind, Name};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Lookup, Type};

impl Planner<'_> {
    pub(super) fn condition(&mut self, written: &ast::Expr, scope: &Scope) -> Result<Expr> {
        let condition = unwrapped(self.expression(written, scope)?, &Type::Boolean).expr;

        let is_unknown = condition.ty.is_untyped() && self.is_vague_within(written.span);
        if !matches!(condition.ty, Type::Boolean | Type::Null) && !is_unknown {
            let message = format!("a condition must be true or false, and this is {}", condition.ty.described());
            let help = "compare it with something, as in `x > 0` or `x IS NOT NULL`";
            bail!(Diagnostic::new(written.span, message).help(help));
        }
        Ok(condition.retyped(Type::Boolean))
    }

    fn conditions(&mut self, written: &[ast::Expr], scope: &Scope) -> Result<Vec<Expr>> {
        scope.gather(written.iter().map(|condition| self.condition(condition, scope)))
    }

    /// An expression, or the several that `*` or a range stands for.
    pub(super) fn values(&mut self, written: &ast::Expr, scope: &Scope) -> Result<Vec<Named>> {
        match &written.kind {
            ExprKind::Range(first, last) => self.range(first.as_ref(), last.as_ref(), written.span, scope),
            _ => Ok(vec![self.expression(written, scope)?]),
        }
    }

    pub(super) fn expression_list(&mut self, written: &[ast::Expr], scope: &Scope) -> Result<Vec<Named>> {
        let values = scope.gather(written.iter().map(|expr| self.values(expr, scope)))?;
        Ok(values.into_iter().flatten().collect())
    }

    pub(super) fn expression(&mut self, written: &ast::Expr, scope: &Scope) -> Result<Named> {
        let outcome = self.bind_expression(written, scope);
        let value = self.allowing_for_unknowns(written, outcome)?;

        self.warn_of_slips(written, scope);
        self.warn_of_unlikely_name(written, scope);
        Ok(value)
    }

    fn bind_expression(&mut self, written: &ast::Expr, scope: &Scope) -> Result<Named> {
        let span = written.span;
        let unnamed = |expr: Expr| Named::unnamed(expr.at(span));

        Ok(match &written.kind {
            ExprKind::Constant(value) => unnamed(Expr::constant(value.clone())),
            ExprKind::Column(column) => self.column(column, scope)?,
            ExprKind::Range(..) => {
                bail!(Diagnostic::new(span, "this stands for several fields, and only one value fits here"))
            }
            ExprKind::Project(value, columns) => self.projection(value, columns, span, scope)?,
            ExprKind::Lookup(map, key) => unnamed(typing::look_up(self.expression(map, scope)?, key.as_deref(), span)?),
            ExprKind::Cast(to, value) => checked_cast(unwrapped(self.expression(value, scope)?, to), to, span)?,
            ExprKind::Negate(value) => {
                unnamed(typing::negation(unwrapped(self.expression(value, scope)?, &Type::Int), span)?)
            }
            ExprKind::Arithmetic(operator, operands) => {
                unnamed(typing::arithmetic(*operator, self.operands(operands, scope)?, span)?)
            }
            ExprKind::Compare(operator, operands) => unnamed(self.comparison(*operator, operands, span, scope)?),
            ExprKind::Matches(operands) => self.matches(operands, span, scope)?,
            ExprKind::And(terms) => unnamed(Expr::and(self.conditions(terms, scope)?)),
            ExprKind::Or(terms) => unnamed(Expr::or(self.conditions(terms, scope)?)),
            ExprKind::Not(term) => unnamed(self.condition(term, scope)?.negated()),
            ExprKind::IsNull(value) => unnamed(self.expression(value, scope)?.expr.null_test()),
            ExprKind::In(value, choices) => unnamed(typing::membership(
                self.expression(value, scope)?,
                self.expression_list(choices, scope)?,
                span,
            )?),
            ExprKind::Case { subject, branches, otherwise } => {
                self.case(subject.as_deref(), branches, otherwise.as_deref(), span, scope)?
            }
            ExprKind::Call(name, arguments) => self.written_call(name, arguments, span, scope)?,
            ExprKind::Tuple(members) => self.constructor("TOTUPLE", members, span, scope)?,
            ExprKind::Bag(members) => self.constructor("TOBAG", members, span, scope)?,
            ExprKind::Map(members) => self.constructor("TOMAP", members, span, scope)?,
        })
    }

    pub(super) fn operands(&mut self, written: &[ast::Expr; 2], scope: &Scope) -> Result<[Named; 2]> {
        let mut operands = scope.gather(written.iter().map(|operand| self.expression(operand, scope)))?;

        let right = operands.remove(1);
        let left = unwrapped(operands.remove(0), right.ty());
        let right = unwrapped(right, left.ty());
        Ok([left, right])
    }

    fn comparison(
        &mut self,
        operator: Comparison,
        written: &[ast::Expr; 2],
        span: Span,
        scope: &Scope,
    ) -> Result<Expr> {
        let operands = self.operands(written, scope)?;
        let advice = self.comparison_advice(written, &operands, span, scope);

        typing::comparison(operator, operands, span).map_err(|error| match advice {
            Some(advice) => Diagnostic::from_error(error, span).help(advice).into(),
            None => error,
        })
    }

    fn column(&self, column: &ColumnRef, scope: &Scope) -> Result<Named> {
        if let ColumnRef::Name(name) = column
            && let Some(local) = scope.local(name)
        {
            limits::check_alias(&local.expr, name.span)?;
            return Ok(local.clone());
        }
        Ok(scope.value(self.index_of(column, scope)?, column.span()))
    }

    /// `value.field`, or `value.(a, b)`.
    fn projection(&mut self, value: &ast::Expr, columns: &[ColumnRef], span: Span, scope: &Scope) -> Result<Named> {
        let mut value = match &value.kind {
            ExprKind::Column(ColumnRef::Name(name)) if self.is_scalar(name, scope) => {
                self.scalar(name, columns, span, scope)?
            }
            _ => self.expression(value, scope)?,
        };
        if value.ty().is_untyped() {
            value = cast_to(value, &Type::Tuple(None));
        }
        check_has_fields(value.ty(), span)?;

        let inner = Scope::inside(&value);
        let indexes = inner.gather(columns.iter().map(|column| self.index_of(column, &inner)))?;
        limits::check_copies(&value.expr, indexes.len(), span)?;

        if let Type::Bag(_) = value.ty() {
            return Ok(Named::unnamed(value.expr.project(indexes).at(span)));
        }
        Ok(members(&value, &indexes, span))
    }

    /// Whether the name is no field, and so stands for a relation.
    fn is_scalar(&self, name: &Name, scope: &Scope) -> bool {
        scope.local(name).is_none() && !scope.has_field(name) && self.find_relation(name).is_some()
    }

    /// The one row of a relation, as a tuple, of which `columns` are to be read.
    fn scalar(&mut self, name: &Name, columns: &[ColumnRef], span: Span, scope: &Scope) -> Result<Named> {
        let relation = self.named(name)?;

        // After a JOIN, `a.x` is a common slip for `a::x`.
        if let ([ColumnRef::Name(field)], Some(schema)) = (columns, scope.schema)
            && !relation.has_one_row_at_most
            && !matches!(schema.find(&format!("{}::{}", name.alias(), field.text)), Lookup::Missing)
        {
            let (alias, field) = (&name.text, &field.text);
            let message =
                format!("`{alias}.{field}` reads `{alias}` as a relation of one row, not as a field of this one");
            bail!(Diagnostic::new(span, message).help(format!("write `{alias}::{field}`")));
        }

        let node = self.scalar_node(&relation, name, span);
        let expr = Expr::new(Op::Scalar(node), [], Type::Tuple(relation.schema)).at(span);
        Ok(Named { expr, name: Some(name.text.clone()) })
    }

    /// The node that holds the relation's row. All expressions that read it share one.
    fn scalar_node(&mut self, relation: &Relation, name: &Name, span: Span) -> NodeId {
        let holds_it = |node: &Node| matches!(node.operator, Operator::Scalar { .. }) && node.inputs == [relation.node];
        if let Some(offset) = self.plan.nodes[relation.node..].iter().position(holds_it) {
            return relation.node + offset;
        }

        let node = self.plan.derive(Operator::Scalar { is_subquery: false }, vec![relation.node], span);
        self.plan.nodes[node].alias = Some(name.text.clone());
        node
    }

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        span: Span,
        scope: &Scope,
    ) -> Result<Named> {
        let subject = subject.map(|subject| self.expression(subject, scope)).transpose()?;
        if let Some(subject) = &subject {
            limits::check_copies(&subject.expr, branches.len(), span)?;
        }

        let branches = branches.iter().map(|(test, value)| {
            let condition = self.case_condition(subject.as_ref(), test, scope)?;
            Ok((condition, self.expression(value, scope)?))
        });
        let (conditions, mut values): (Vec<Expr>, Vec<Named>) = scope.gather(branches)?.into_iter().unzip();

        values.push(match otherwise {
            Some(value) => self.expression(value, scope)?,
            None => Named::unnamed(Expr::null()),
        });
        typing::case(conditions, values, span)
    }

    fn case_condition(&mut self, subject: Option<&Named>, test: &ast::Expr, scope: &Scope) -> Result<Expr> {
        match subject {
            Some(subject) => {
                typing::comparison(Comparison::Equal, [subject.clone(), self.expression(test, scope)?], test.span)
            }
            None => self.condition(test, scope),
        }
    }
}

fn check_has_fields(ty: &Type, span: Span) -> Result<()> {
    let error =
        || Diagnostic::new(span, format!("`.` takes a field of a tuple or a bag, and this is {}", ty.described()));

    match ty {
        Type::Tuple(_) | Type::Bag(_) => Ok(()),
        Type::Map(_) => bail!(error().help("look a key up with `#`, as in `m#'key'`")),
        _ => bail!(error()),
    }
}

/// One field of a tuple, or a tuple of several.
fn members(tuple: &Named, indexes: &[usize], span: Span) -> Named {
    let member = |&index: &usize| Named {
        expr: tuple.expr.clone().member(index).at(span),
        name: Scope::inside(tuple).field(index).name,
    };
    let mut members: Vec<Named> = indexes.iter().map(member).collect();
    if members.len() == 1 {
        return members.remove(0);
    }

    // Apache Pig names `t.(a, b)` `t_a_b`.
    let names: Option<Vec<&str>> = std::iter::once(tuple).chain(&members).map(|own| own.name.as_deref()).collect();
    let name = names.map(|names| names.join("_"));

    let ty = Type::Tuple(Some(members.iter().map(Named::field).collect()));
    let values: Vec<Expr> = members.into_iter().map(|member| member.expr).collect();
    Named { expr: Expr::new(Op::Tuple, values, ty).at(span), name }
}
