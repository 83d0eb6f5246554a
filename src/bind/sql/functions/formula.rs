//! How one of SQL's functions is computed from our own.

use anyhow::Result;

use crate::bind::calls::native_call;
use crate::expr::{Expr, Op};
use crate::syntax::pig::ast::Arithmetic;
use crate::types::Value;

pub enum Formula {
    /// Our own function of this name, with the same arguments.
    Same(&'static str),
    /// An argument, counted from zero.
    Arg(usize),
    Int(i32),
    Long(i64),
    Double(f64),
    Text(&'static str),
    Call(&'static str, &'static [Formula]),
    /// Both operands have one type.
    Calculate(&'static Formula, Arithmetic, &'static Formula),
}

impl Formula {
    pub fn build(&self, arguments: &[Expr]) -> Result<Expr> {
        Ok(match *self {
            Formula::Same(function) => native_call(function, Vec::new(), arguments.to_vec())?,
            Formula::Arg(index) => arguments[index].clone(),
            Formula::Int(number) => Expr::constant(Value::Int(number)),
            Formula::Long(number) => Expr::constant(Value::Long(number)),
            Formula::Double(number) => Expr::constant(Value::Double(number)),
            Formula::Text(text) => Expr::constant(Value::text(text)),
            Formula::Call(function, parts) => native_call(
                function,
                Vec::new(),
                parts.iter().map(|part| part.build(arguments)).collect::<Result<_>>()?,
            )?,
            Formula::Calculate(left, operator, right) => {
                let operands = [left.build(arguments)?, right.build(arguments)?];
                let ty = operands[0].ty.clone();
                Expr::new(Op::Arithmetic(operator), operands, ty)
            }
        })
    }

    /// How many times it reads an argument.
    pub fn uses_of(&self, argument: usize) -> usize {
        match *self {
            Formula::Same(_) => 1,
            Formula::Arg(index) => usize::from(index == argument),
            Formula::Int(_) | Formula::Long(_) | Formula::Double(_) | Formula::Text(_) => 0,
            Formula::Call(_, parts) => parts.iter().map(|part| part.uses_of(argument)).sum(),
            Formula::Calculate(left, _, right) => left.uses_of(argument) + right.uses_of(argument),
        }
    }
}
