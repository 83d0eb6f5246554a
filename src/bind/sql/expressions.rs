//! Walks an expression, and resolves its names.

use anyhow::{Result, bail};

use super::casts::{cast, unified};
use super::functions::new_struct;
use super::operators::{self, equal};
use super::scope::Scope;
use super::sharing::share_beside;
use super::typed::Typed;
use super::types::is_complex;
use super::{Binder, intervals, literals};
use crate::expr::Expr;
use crate::syntax::sql::ast::{self, BinaryOperator, Case, Comparator, Comparison, ExprKind, Name, Sign};
use crate::syntax::{Diagnostic, Located, Mistakes};
use crate::types::Value;
use crate::types::hive_type::HiveType;

const EQUAL: Comparator = Comparator::Plain(Comparison::Equal);

impl Binder<'_> {
    pub(super) fn condition(&mut self, written: &ast::Expr, scope: Scope) -> Result<Typed> {
        let value = self.expression(written, scope)?;

        if !matches!(value.ty, HiveType::Boolean | HiveType::Void) {
            let error =
                Diagnostic::new(written.span, format!("a condition must be true or false, and this is {}", value.ty));
            bail!(error.help("compare it with something"));
        }
        cast(value, &HiveType::Boolean)
    }

    fn conditions(&mut self, written: &[ast::Expr], scope: Scope) -> Result<Vec<Expr>> {
        Mistakes::gather(written.iter().map(|term| Ok(self.condition(term, scope)?.expr)))
    }

    pub(super) fn expressions(&mut self, written: &[ast::Expr], scope: Scope) -> Result<Vec<Typed>> {
        Mistakes::gather(written.iter().map(|expr| self.expression(expr, scope)))
    }

    pub(super) fn operands(&mut self, [left, right]: &[ast::Expr; 2], scope: Scope) -> Result<(Typed, Typed)> {
        Mistakes::both(self.expression(left, scope), self.expression(right, scope))
    }

    pub(super) fn expression(&mut self, written: &ast::Expr, scope: Scope) -> Result<Typed> {
        let value = self.operation(written, scope).at(written.span)?;
        Ok(scope.grouped(value).at(written.span))
    }

    fn operation(&mut self, written: &ast::Expr, scope: Scope) -> Result<Typed> {
        match &written.kind {
            ExprKind::Null => Ok(Typed::null()),
            ExprKind::Boolean(truth) => Ok(Typed::boolean(Expr::constant(Value::Boolean(*truth)))),
            ExprKind::Number(digits) => literals::number(digits),
            ExprKind::Text(text) => Ok(Typed::string(text)),
            ExprKind::Name(name) => scope.resolve(None, name),
            ExprKind::Member(holder, name) => self.member(holder, name, scope),
            ExprKind::Index(operands) => {
                let (holder, key) = self.operands(operands, scope)?;
                operators::subscript(holder, key)
            }
            ExprKind::Signed(sign, operand) => signed(*sign, self.expression(operand, scope)?),
            ExprKind::Binary(operator, span, operands) => {
                if let Some(moved) = self.moved_by_interval(*operator, operands, scope)? {
                    return Ok(moved);
                }
                let (left, right) = self.operands(operands, scope)?;
                operators::binary(left, *operator, right).at(*span)
            }
            &ExprKind::Compare(comparator, ref operands) if are_rows(&operands[..]) => match comparator {
                Comparator::Plain(Comparison::NotEqual) => Ok(self.among_rows(&operands[..], EQUAL, scope)?.not()),
                EQUAL | Comparator::NullSafeEqual => self.among_rows(&operands[..], comparator, scope),
                _ => bail!("rows in brackets can only be tested for equality"),
            },
            ExprKind::Compare(comparator, operands) => {
                let (left, right) = self.operands(operands, scope)?;
                operators::compare(left, *comparator, right)
            }
            ExprKind::And(terms) => Ok(Typed::boolean(Expr::and(self.conditions(terms, scope)?))),
            ExprKind::Or(terms) => Ok(Typed::boolean(Expr::or(self.conditions(terms, scope)?))),
            ExprKind::Not(term) => Ok(self.condition(term, scope)?.not()),
            ExprKind::IsNull(operand) => self.expression(operand, scope).and_then(|value| self.null_test(value)),
            ExprKind::Is(truth, operand) => {
                let condition = cast(self.expression(operand, scope)?, &HiveType::Boolean)?;
                if *truth { condition.false_if_null() } else { condition.not().false_if_null() }
            }
            ExprKind::InList(operands) if are_rows(operands) => self.among_rows(operands, EQUAL, scope),
            ExprKind::InList(operands) => operators::membership(self.expressions(operands, scope)?),
            ExprKind::Like(operands) => self.pattern_test("hive.like", operands, scope),
            ExprKind::LikeAny(operands) => self.like_several(operands, Expr::or, scope),
            ExprKind::LikeAll(operands) => self.like_several(operands, Expr::and, scope),
            ExprKind::RegexLike(operands) => self.pattern_test("hive.rlike", operands, scope),
            ExprKind::Between(operands) => {
                let mut operands = self.expressions(&operands[..], scope)?;
                operators::between(operands.remove(0), operands)
            }
            ExprKind::Case(case) => self.case(case, scope),
            ExprKind::Cast(operand, ty) => cast(self.expression(operand, scope)?, ty),
            ExprKind::Call(call) => self.call(call, scope),
            ExprKind::Row(members) => Ok(new_struct(self.expressions(members, scope)?)),
            ExprKind::Interval(..) => {
                let error = Diagnostic::new(written.span, intervals::ONLY_BESIDE_DATES);
                bail!(error.help("to give a value a name such as `days`, put AS before that"))
            }
            ExprKind::Subquery(query) => self.scalar_subquery(query, written.span, scope),
            ExprKind::AnyOfQuery(..) | ExprKind::Exists(_) => self.subquery_truth(written, scope),
        }
    }

    /// `holder.name`. If `holder` is both a table and a struct, a column of the table comes first.
    fn member(&mut self, holder: &ast::Expr, name: &Name, scope: Scope) -> Result<Typed> {
        if let Some(first) = holder.as_name() {
            let is_table = scope.all_columns().any(|column| column.table == first);
            let is_struct = scope.all_columns().any(|column| column.name == first && is_complex(&column.ty));

            if is_table && (!is_struct || scope.find(Some(first), &name.text)?.is_some()) {
                return scope.resolve(Some(first), name);
            }
            if !is_struct && scope.item(first).is_none() {
                let error = Diagnostic::new(holder.span, format!("there is no table or struct named `{first}` here"));
                bail!(error.suggest(first, scope.all_columns().map(|column| column.table.as_str())));
            }
        }
        operators::member(self.expression(holder, scope)?, name)
    }

    fn pattern_test(&mut self, function: &str, operands: &[ast::Expr; 2], scope: Scope) -> Result<Typed> {
        let (text, pattern) = self.operands(operands, scope)?;
        pattern_test(function, text, pattern)
    }

    /// `operands` are the text and the patterns.
    fn like_several(&mut self, operands: &[ast::Expr], join: fn(Vec<Expr>) -> Expr, scope: Scope) -> Result<Typed> {
        let mut text = self.expressions(operands, scope)?;
        let patterns = text.split_off(1);

        share_beside(text, patterns, |text, patterns| {
            let test = |pattern: Typed| Ok(pattern_test("hive.like", text[0].clone(), pattern)?.expr);
            Ok(Typed::boolean(join(patterns.into_iter().map(test).collect::<Result<_>>()?)))
        })
    }

    /// Whether the first of these rows equals any of the others, member by member.
    fn among_rows(&mut self, rows: &[ast::Expr], comparator: Comparator, scope: Scope) -> Result<Typed> {
        let width = rows[0].kind.operands().len();
        if let Some(other) = rows.iter().find(|row| row.kind.operands().len() != width) {
            bail!(Diagnostic::new(other.span, format!("the first row has {width} values, and this one does not")));
        }

        let members = rows.iter().flat_map(|row| row.kind.operands());
        let mut first = Mistakes::gather(members.map(|member| self.expression(member, scope)))?;
        let others = first.split_off(width);

        share_beside(first, others, |first, others| {
            let test = |(ours, theirs): (&Typed, &Typed)| {
                Ok(operators::compare(ours.clone(), comparator, theirs.clone())?.expr)
            };
            let equals = |row: &[Typed]| Ok(Expr::and(first.iter().zip(row).map(test).collect::<Result<_>>()?));
            Ok(Typed::boolean(Expr::or(others.chunks(width).map(equals).collect::<Result<_>>()?)))
        })
    }

    /// `None` unless this adds an interval to something, or takes one from it.
    fn moved_by_interval(
        &mut self,
        operator: BinaryOperator,
        [left, right]: &[ast::Expr; 2],
        scope: Scope,
    ) -> Result<Option<Typed>> {
        let (moment, amount, units) = match (&left.kind, operator, &right.kind) {
            (_, BinaryOperator::Add | BinaryOperator::Subtract, ExprKind::Interval(amount, units)) => {
                (left, amount, units)
            }
            (ExprKind::Interval(amount, units), BinaryOperator::Add, _) => (right, amount, units),
            _ => return Ok(None),
        };

        let (moment, amount) = Mistakes::both(self.expression(moment, scope), self.expression(amount, scope))?;
        intervals::moved(moment, operator == BinaryOperator::Subtract, amount, *units).map(Some)
    }

    fn case(&mut self, case: &Case, scope: Scope) -> Result<Typed> {
        let subject = case.subject.as_ref().map(|subject| self.expression(subject, scope)).transpose()?;

        let tests = Mistakes::gather(case.branches.iter().map(|[test, _]| match subject {
            Some(_) => self.expression(test, scope),
            None => self.condition(test, scope),
        }));
        let written_values = case.branches.iter().map(|[_, value]| value).chain(&case.otherwise);
        let values = Mistakes::gather(written_values.map(|value| self.expression(value, scope)));
        let (mut parts, values) = Mistakes::both(tests, values)?;
        parts.extend(unified(values)?);

        share_beside(Vec::from_iter(subject), parts, |subject, mut tests| {
            let values = tests.split_off(case.branches.len());

            let mut conditions = Vec::new();
            for (test, [written, _]) in tests.into_iter().zip(&case.branches) {
                let condition = match subject.first() {
                    Some(subject) => equal(subject.clone(), test).at(written.span)?,
                    None => test,
                };
                // In Pig, a null condition would make all of the CASE null.
                conditions.push(condition.false_if_null()?.expr);
            }

            let ty = values[0].ty.clone();
            Ok(Typed::new(Expr::case(conditions, values.into_iter().map(|value| value.expr), ty.to_pig()), ty))
        })
    }
}

fn are_rows(operands: &[ast::Expr]) -> bool {
    operands.iter().all(|operand| matches!(operand.kind, ExprKind::Row(_)))
}

fn pattern_test(function: &str, text: Typed, pattern: Typed) -> Result<Typed> {
    Typed::call(function, [cast(text, &HiveType::String)?, cast(pattern, &HiveType::String)?], HiveType::Boolean)
}

fn signed(sign: Sign, value: Typed) -> Result<Typed> {
    match sign {
        Sign::Plus => operators::number(value),
        Sign::Minus => operators::negated(value),
        Sign::Complement => operators::binary(value, BinaryOperator::BitXor, Typed::int(-1)),
    }
}
