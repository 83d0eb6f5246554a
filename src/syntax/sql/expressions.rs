//! From the parse tree to expressions.

use std::iter::Peekable;

use anyhow::{Result, bail, ensure};

use super::ast::{BinaryOperator, Call, Case, Comparator, Comparison, Expr, ExprKind, Sign, TimeUnit};
use super::parser::Rule;
use super::queries::query;
use super::tree::Node;
use super::windows::window;
use crate::syntax::{Diagnostic, Span};

/// How many operators other than AND and OR may follow one another, and how deep an expression may be in all. Binding
/// and evaluating recurse that deep.
const MAX_CHAIN: usize = 500;
const MAX_DEPTH: usize = 1000;

/// Functions that are called without brackets.
const BARE_FUNCTIONS: [&str; 2] = ["current_date", "current_timestamp"];

fn new(kind: ExprKind, span: Span) -> Result<Expr> {
    let depth = 1 + kind.operands().iter().map(|operand| operand.depth).max().unwrap_or(0);
    if depth > MAX_DEPTH {
        let error = Diagnostic::new(span, format!("this expression is nested more than {MAX_DEPTH} operators deep"));
        bail!(error.help("compute a part of it in a subquery"));
    }
    Ok(Expr { kind, span, depth })
}

/// The children of `node` that are expressions.
pub(super) fn expressions(node: &Node) -> Result<Vec<Expr>> {
    node.each(Rule::expression, expression)
}

/// The child of `node` that is an expression.
pub(super) fn expression_in(node: &Node) -> Result<Expr> {
    expression(&node.one(Rule::expression))
}

pub(super) fn expression(node: &Node) -> Result<Expr> {
    // The grammar has a node for each level of precedence, even where there is no operator of that level.
    let is_chain = matches!(node.rule(), Rule::negation | Rule::predicate | Rule::arithmetic | Rule::signed);
    if is_chain || matches!(node.rule(), Rule::expression | Rule::conjunction) {
        let part_count = node.children().count();
        if part_count == 1 {
            return expression(&node.first());
        }
        ensure!(
            !is_chain || part_count < 2 * MAX_CHAIN,
            node.error(format!("at most {MAX_CHAIN} operators may follow one another"))
        );
    }

    match node.rule() {
        Rule::expression => new(ExprKind::Or(node.each(Rule::conjunction, expression)?), node.span()),
        Rule::conjunction => new(ExprKind::And(node.each(Rule::negation, expression)?), node.span()),
        Rule::negation => {
            let predicate = expression(&node.last())?;
            node.all(Rule::NOT).try_fold(predicate, |operand, _| new(ExprKind::Not(operand.into()), node.span()))
        }
        Rule::predicate => node.children().skip(1).try_fold(expression(&node.first())?, test),
        Rule::arithmetic => operations(&mut node.children().peekable(), 0),
        Rule::signed => signed(node),
        Rule::parenthesised => parenthesised(node),
        _ => new(primary(node)?, node.span()),
    }
}

fn parenthesised(node: &Node) -> Result<Expr> {
    let mut members = expressions(node)?;
    let value = if members.len() == 1 { members.remove(0) } else { new(ExprKind::Row(members), node.span())? };

    if node.has(Rule::unit) { new(interval(value, node), node.span()) } else { Ok(value) }
}

/// `node` has the units among its children.
fn interval(amount: Expr, node: &Node) -> ExprKind {
    let unit = |written: Node| match written.name().text.trim_end_matches('s') {
        "year" => TimeUnit::Year,
        "month" => TimeUnit::Month,
        "week" => TimeUnit::Week,
        "day" => TimeUnit::Day,
        "hour" => TimeUnit::Hour,
        "minute" => TimeUnit::Minute,
        _ => TimeUnit::Second,
    };
    ExprKind::Interval(amount.into(), [node.one(Rule::unit), node.last()].map(unit))
}

fn primary(node: &Node) -> Result<ExprKind> {
    let plain_call = |name: &Node, arguments: Vec<Expr>| {
        ExprKind::Call(Call {
            name: name.name(),
            arguments,
            is_distinct: false,
            is_of_star: false,
            ignores_nulls: false,
            window: None,
            span: node.span(),
        })
    };

    Ok(match node.rule() {
        Rule::NULL => ExprKind::Null,
        Rule::TRUE => ExprKind::Boolean(true),
        Rule::FALSE => ExprKind::Boolean(false),
        Rule::number | Rule::signed_number => ExprKind::Number(node.as_str().to_owned()),
        Rule::string => ExprKind::Text(node.string()),
        Rule::interval => {
            let amount = node.children().find(|part| !matches!(part.rule(), Rule::INTERVAL | Rule::open));
            interval(expression(&amount.expect("the grammar requires an amount"))?, node)
        }
        Rule::text => ExprKind::Text(node.children().map(|part| part.string()).collect()),
        Rule::typed_text => {
            let text = new(ExprKind::Text(node.string()), node.span())?;
            ExprKind::Cast(text.into(), node.first().data_type()?)
        }
        Rule::case => ExprKind::Case(case(node)?.into()),
        Rule::cast => ExprKind::Cast(expression_in(node)?.into(), node.one(Rule::data_type).data_type()?),
        Rule::extract => plain_call(&node.one(Rule::word), expressions(node)?),
        Rule::call => ExprKind::Call(call(node)?),
        Rule::subquery => ExprKind::Subquery(query(&node.one(Rule::query))?.into()),
        Rule::exists => ExprKind::Exists(query(&node.one(Rule::subquery).one(Rule::query))?.into()),
        _ if BARE_FUNCTIONS.iter().any(|name| name.eq_ignore_ascii_case(node.as_str())) => plain_call(node, Vec::new()),
        _ => ExprKind::Name(node.name()),
    })
}

pub(super) fn call(node: &Node) -> Result<Call> {
    if let Some(from) = node.find(Rule::FROM) {
        let is_substring = ["substring", "substr"].contains(&node.first().name().text.as_str());
        ensure!(is_substring, from.error("FROM does not fit here; is a `)` missing before it?"));
    }

    Ok(Call {
        name: node.first().name(),
        arguments: expressions(node)?,
        is_distinct: node.has(Rule::DISTINCT),
        is_of_star: node.has(Rule::asterisk),
        ignores_nulls: node.all(Rule::null_treatment).any(|treatment| treatment.has(Rule::IGNORE)),
        window: node.optional(Rule::window, window)?.map(Box::new),
        span: node.span(),
    })
}

fn case(node: &Node) -> Result<Case> {
    let branch = |branch: &Node| Ok([expression_in(branch)?, expression(&branch.last())?]);

    Ok(Case {
        subject: node.optional(Rule::expression, expression)?,
        branches: node.each(Rule::when, branch)?,
        otherwise: node.optional(Rule::otherwise, expression_in)?,
    })
}

pub(super) fn comparator(node: &Node) -> Comparator {
    Comparator::Plain(match node.as_str() {
        "<=>" => return Comparator::NullSafeEqual,
        "=" | "==" => Comparison::Equal,
        "<" => Comparison::Less,
        "<=" => Comparison::LessOrEqual,
        ">" => Comparison::Greater,
        ">=" => Comparison::GreaterOrEqual,
        _ => Comparison::NotEqual,
    })
}

/// A comparison, IS, IN, LIKE or BETWEEN that follows `value`.
fn test(value: Expr, node: Node) -> Result<Expr> {
    let span = value.span.to(node.span());
    let last_operand = || expression(&node.last());

    let subquery = node.optional(Rule::subquery, |subquery| Ok(query(&subquery.one(Rule::query))?.into()))?;
    let with_list = |value: Expr| anyhow::Ok(std::iter::once(value).chain(expressions(&node)?).collect());
    let mut is_negated = node.has(Rule::NOT);

    let kind = match node.rule() {
        Rule::comparison if let Some(subquery) = subquery => {
            let Comparator::Plain(comparison) = comparator(&node.first()) else {
                bail!(node.error("ANY and ALL cannot follow `<=>`"));
            };
            is_negated = node.has(Rule::ALL);
            ExprKind::AnyOfQuery(value.into(), if is_negated { comparison.opposite() } else { comparison }, subquery)
        }
        Rule::comparison => ExprKind::Compare(comparator(&node.first()), [value, last_operand()?].into()),
        Rule::is_test if node.has(Rule::DISTINCT) => {
            is_negated = !is_negated;
            ExprKind::Compare(Comparator::NullSafeEqual, [value, last_operand()?].into())
        }
        Rule::is_test if node.has(Rule::NULL) || node.has(Rule::UNKNOWN) => ExprKind::IsNull(value.into()),
        Rule::is_test => ExprKind::Is(node.has(Rule::TRUE), value.into()),
        Rule::in_test if let Some(subquery) = subquery => {
            ExprKind::AnyOfQuery(value.into(), Comparison::Equal, subquery)
        }
        Rule::in_test => ExprKind::InList(with_list(value)?),
        Rule::like_test if node.has(Rule::ANY_WORD) => ExprKind::LikeAny(with_list(value)?),
        Rule::like_test if node.has(Rule::ALL) => ExprKind::LikeAll(with_list(value)?),
        Rule::like_test if node.has(Rule::LIKE) => ExprKind::Like([value, last_operand()?].into()),
        Rule::like_test => ExprKind::RegexLike([value, last_operand()?].into()),
        _ => ExprKind::Between([value, expression(&node.one(Rule::arithmetic))?, last_operand()?].into()),
    };

    let tested = new(kind, span)?;
    if is_negated { new(ExprKind::Not(tested.into()), span) } else { Ok(tested) }
}

/// Takes operands and the operators between them, while those have at least this precedence.
fn operations<'n>(parts: &mut Peekable<impl Iterator<Item = Node<'n>>>, least_precedence: usize) -> Result<Expr> {
    let mut left = expression(&parts.next().expect("an operand follows each operator"))?;

    while let Some(next) = parts.peek()
        && let Some((operator, precedence)) = BinaryOperator::parse(next.as_str())
        && precedence >= least_precedence
    {
        let operator_span = next.span();
        parts.next();

        let right = operations(parts, precedence + 1)?;
        let span = left.span.to(right.span);
        left = new(ExprKind::Binary(operator, operator_span, [left, right].into()), span)?;
    }
    Ok(left)
}

/// A value with signs before it, and subscripts and members after it.
fn signed(node: &Node) -> Result<Expr> {
    let (mut signs, parts): (Vec<Node>, Vec<Node>) = node.children().partition(|part| part.rule() == Rule::sign);
    let mut value = expression(&parts[0])?;

    // The lowest int and bigint can only be written with their sign.
    if parts[0].rule() == Rule::number
        && let Some(minus) = signs.pop_if(|sign| sign.as_str() == "-")
    {
        value = new(ExprKind::Number(format!("-{}", parts[0].as_str())), minus.span().to(value.span))?;
    }

    for part in &parts[1..] {
        let span = value.span.to(part.span());
        let kind = match part.find(Rule::word) {
            Some(name) => ExprKind::Member(value.into(), name.name()),
            None => ExprKind::Index([value, expression_in(part)?].into()),
        };
        value = new(kind, span)?;
    }

    for written in signs.iter().rev() {
        let sign = match written.as_str() {
            "+" => Sign::Plus,
            "-" => Sign::Minus,
            _ => Sign::Complement,
        };
        value = new(ExprKind::Signed(sign, value.into()), written.span().to(node.span()))?;
    }
    Ok(value)
}
