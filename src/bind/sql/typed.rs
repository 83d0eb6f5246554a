//! An expression with its SQL type, which says more than Pig's does: a date is no timestamp, and a decimal has a scale.

use anyhow::Result;

use crate::bind::calls::native_call;
use crate::bind::casts;
use crate::expr::{CastCause, Expr, Op};
use crate::syntax::Span;
use crate::syntax::pig::ast::Arithmetic;
use crate::types::Value;
use crate::types::hive_type::HiveType;

const IS_TRUE: &str = "hive.is_true";

/// The expression always has the Pig type that holds `ty`.
#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub ty: HiveType,
}

impl Typed {
    /// Where the expression has another Pig type, it is cast by Pig's rules.
    pub fn new(expr: Expr, ty: HiveType) -> Typed {
        Typed { expr: casts::cast(expr, &ty.to_pig(), CastCause::Written, None), ty }
    }

    /// As `new`, for the same expression.
    pub fn with_type(self, ty: HiveType) -> Typed {
        Typed::new(self.expr, ty)
    }

    pub fn boolean(expr: Expr) -> Typed {
        Typed::new(expr, HiveType::Boolean)
    }

    pub fn null() -> Typed {
        Typed::new(Expr::null(), HiveType::Void)
    }

    pub fn string(text: &str) -> Typed {
        Typed::new(Expr::constant(Value::text(text)), HiveType::String)
    }

    pub fn int(number: i32) -> Typed {
        Typed::new(Expr::constant(Value::Int(number)), HiveType::Int)
    }

    pub fn bigint(number: i64) -> Typed {
        Typed::new(Expr::constant(Value::Long(number)), HiveType::BigInt)
    }

    pub fn empty_array(ty: HiveType) -> Result<Typed> {
        Typed::call("TOBAG", [], ty)
    }

    /// Calls one of our own functions, such as `UPPER` or `hive.substr`.
    pub fn call(function: &str, arguments: impl IntoIterator<Item = Typed>, ty: HiveType) -> Result<Typed> {
        Ok(Typed::new(call(function, arguments)?, ty))
    }

    /// Pig's arithmetic, on both operands as values of `ty`.
    pub fn calculate(left: Typed, operator: Arithmetic, right: Typed, ty: HiveType) -> Typed {
        let operands = [left, right].map(|operand| operand.with_type(ty.clone()).expr);
        Typed::new(Expr::new(Op::Arithmetic(operator), operands, ty.to_pig()), ty)
    }

    /// The value of a constant other than null.
    pub fn as_literal(&self) -> Option<&Value> {
        self.expr.as_constant().filter(|value| !value.is_null())
    }

    pub fn as_text(&self) -> Option<&str> {
        std::str::from_utf8(self.as_literal()?.as_bytes()?).ok()
    }

    pub fn is_null(&self) -> Typed {
        Typed::boolean(self.expr.clone().null_test())
    }

    pub fn is_not_null(&self) -> Typed {
        self.is_null().not()
    }

    pub fn not(self) -> Typed {
        Typed::boolean(self.expr.negated())
    }

    /// This condition, but false where it is null.
    pub fn false_if_null(self) -> Result<Typed> {
        if is_never_null(&self.expr) { Ok(self) } else { Typed::call(IS_TRUE, [self], HiveType::Boolean) }
    }

    /// `then` where this condition is true, and `otherwise` where it is false or null. `otherwise` has the type of
    /// `then`, or is null.
    pub fn choose(self, then: Typed, otherwise: Typed) -> Result<Typed> {
        let otherwise = otherwise.with_type(then.ty.clone());
        Ok(Typed::new(Expr::choice(self.false_if_null()?.expr, then.expr, otherwise.expr), then.ty))
    }

    /// Gives the parts of the expression that have no place in the statement this one.
    pub fn at(mut self, span: Span) -> Typed {
        fn fill(expr: &mut Expr, span: Span) {
            if expr.span == Span::default() {
                expr.span = span;
                expr.args.iter_mut().for_each(|arg| fill(arg, span));
                expr.inner_mut().into_iter().for_each(|inner| fill(inner, span));
            }
        }

        fill(&mut self.expr, span);
        self
    }
}

/// As `Typed::call`, for a result that has no SQL type.
pub fn call(function: &str, arguments: impl IntoIterator<Item = Typed>) -> Result<Expr> {
    native_call(function, Vec::new(), arguments.into_iter().map(|argument| argument.expr).collect())
}

fn is_never_null(condition: &Expr) -> bool {
    match &condition.op {
        Op::Constant(constant) => !constant.0.is_null(),
        Op::IsNull => true,
        Op::Not | Op::And | Op::Or => condition.args.iter().all(is_never_null),
        Op::Call(function) => function.signature.native.as_deref() == Some(IS_TRUE),
        _ => false,
    }
}
