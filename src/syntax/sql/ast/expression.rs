//! Expressions. `x NOT IN …`, `x IS NOT NULL` and the like are NOT of the plain test.

use super::{Name, Query, Window};
use crate::syntax::Span;
pub use crate::syntax::pig::ast::Comparison;
use crate::types::hive_type::HiveType;

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The number of expressions on the longest way down from this one.
    pub depth: usize,
}

#[derive(Debug)]
pub enum ExprKind {
    Null,
    Boolean(bool),
    /// With its sign and its suffix, as in `-5L`.
    Number(String),
    Text(String),
    Name(Name),
    /// `a.b`, which is a table's column or a struct's field.
    Member(Box<Expr>, Name),
    /// `a[b]`.
    Index(Box<[Expr; 2]>),
    Signed(Sign, Box<Expr>),
    /// The span is the operator's own.
    Binary(BinaryOperator, Span, Box<[Expr; 2]>),
    Compare(Comparator, Box<[Expr; 2]>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    /// `IS TRUE` or `IS FALSE`.
    Is(bool, Box<Expr>),
    /// The value, and then the choices.
    InList(Vec<Expr>),
    /// `x < ANY (…)`. IN is `= ANY`, and ALL is NOT of ANY with the opposite comparison.
    AnyOfQuery(Box<Expr>, Comparison, Box<Query>),
    Like(Box<[Expr; 2]>),
    /// `LIKE ANY`: the text, and then the patterns.
    LikeAny(Vec<Expr>),
    LikeAll(Vec<Expr>),
    RegexLike(Box<[Expr; 2]>),
    Between(Box<[Expr; 3]>),
    Case(Box<Case>),
    /// `DATE '…'` and `TIMESTAMP '…'` are casts too.
    Cast(Box<Expr>, HiveType),
    /// `INTERVAL '3' DAY` has one unit twice, and `INTERVAL '1-6' YEAR TO MONTH` its first and its last.
    Interval(Box<Expr>, [TimeUnit; 2]),
    /// `(a, b)`.
    Row(Vec<Expr>),
    Call(Call),
    Subquery(Box<Query>),
    Exists(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Plus,
    Minus,
    /// `~`, which turns every bit over.
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// DIV.
    WholeDivide,
    Remainder,
    Concat,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Plain(Comparison),
    /// `<=>`, which is never null, and is true of two nulls.
    NullSafeEqual,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeUnit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
}

#[derive(Debug)]
pub struct Case {
    pub subject: Option<Expr>,
    /// What follows each WHEN, and its THEN.
    pub branches: Vec<[Expr; 2]>,
    pub otherwise: Option<Expr>,
}

#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub is_distinct: bool,
    /// As in `count(*)`.
    pub is_of_star: bool,
    /// IGNORE NULLS.
    pub ignores_nulls: bool,
    /// What follows OVER.
    pub window: Option<Box<Window>>,
    pub span: Span,
}

impl BinaryOperator {
    /// Each with its symbol and its precedence, which is higher for those that hold more tightly.
    const ALL: [(BinaryOperator, &str, usize); 10] = [
        (BinaryOperator::BitOr, "|", 0),
        (BinaryOperator::BitAnd, "&", 1),
        (BinaryOperator::Concat, "||", 2),
        (BinaryOperator::Add, "+", 3),
        (BinaryOperator::Subtract, "-", 3),
        (BinaryOperator::Multiply, "*", 4),
        (BinaryOperator::Divide, "/", 4),
        (BinaryOperator::Remainder, "%", 4),
        (BinaryOperator::WholeDivide, "div", 4),
        (BinaryOperator::BitXor, "^", 5),
    ];

    /// The operator that is written so, and its precedence.
    pub fn parse(written: &str) -> Option<(BinaryOperator, usize)> {
        let (operator, _, precedence) = Self::ALL.iter().find(|(_, symbol, _)| symbol.eq_ignore_ascii_case(written))?;
        Some((*operator, *precedence))
    }

    pub fn symbol(self) -> &'static str {
        Self::ALL.iter().find(|(operator, ..)| *operator == self).map_or("", |(_, symbol, _)| symbol)
    }
}

impl Call {
    /// Its arguments, and the keys of its window.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(self.window.iter().flat_map(|window| window.keys()))
    }
}

impl ExprKind {
    /// The expressions directly within it, leaving aside those of a subquery.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            ExprKind::Null
            | ExprKind::Boolean(_)
            | ExprKind::Number(_)
            | ExprKind::Text(_)
            | ExprKind::Name(_)
            | ExprKind::Subquery(_)
            | ExprKind::Exists(_) => Vec::new(),
            ExprKind::Member(only, _)
            | ExprKind::Signed(_, only)
            | ExprKind::Not(only)
            | ExprKind::IsNull(only)
            | ExprKind::Is(_, only)
            | ExprKind::AnyOfQuery(only, ..)
            | ExprKind::Interval(only, _)
            | ExprKind::Cast(only, _) => vec![only],
            ExprKind::Index(both)
            | ExprKind::Binary(_, _, both)
            | ExprKind::Compare(_, both)
            | ExprKind::Like(both)
            | ExprKind::RegexLike(both) => both.iter().collect(),
            ExprKind::Between(all) => all.iter().collect(),
            ExprKind::And(all)
            | ExprKind::Or(all)
            | ExprKind::InList(all)
            | ExprKind::LikeAny(all)
            | ExprKind::LikeAll(all)
            | ExprKind::Row(all) => all.iter().collect(),
            ExprKind::Call(call) => call.operands().collect(),
            ExprKind::Case(case) => {
                case.subject.iter().chain(case.branches.iter().flatten()).chain(&case.otherwise).collect()
            }
        }
    }
}

impl Expr {
    /// The conditions that AND joins.
    pub fn terms(&self) -> Vec<&Expr> {
        if let ExprKind::And(terms) = &self.kind { terms.iter().flat_map(Expr::terms).collect() } else { vec![self] }
    }

    /// Whether it calls a function for whose name `test` holds, without OVER and outside its subqueries.
    pub fn calls(&self, test: &impl Fn(&str) -> bool) -> bool {
        let is_such_a_call =
            matches!(&self.kind, ExprKind::Call(call) if call.window.is_none() && test(&call.name.text));
        is_such_a_call || self.kind.operands().into_iter().any(|operand| operand.calls(test))
    }

    pub fn as_name(&self) -> Option<&str> {
        if let ExprKind::Name(name) = &self.kind { Some(&name.text) } else { None }
    }
}
