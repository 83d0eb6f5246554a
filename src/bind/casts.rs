//! Makes a cast, once a binder has decided that its language allows it.

use crate::expr::{CastCause, CastNote, Expr, Op};
use crate::types::{Type, Zone, cast};

/// The result has the type `to`. A warning about a value that does not convert calls it `field`.
pub fn cast(value: Expr, to: &Type, cause: CastCause, field: Option<&str>) -> Expr {
    let span = value.span;

    if value.ty.is_numeric()
        && to.is_numeric()
        && let Some(number) = value.as_constant().filter(|number| !number.is_null())
        && let Some(converted) = cast::to_scalar(number, to, Zone::UTC)
    {
        return Expr::constant(converted).at(span);
    }
    if cast::is_identity(&value.ty, to) {
        return value.retyped(to.clone());
    }

    let note = CastNote { field: field.map(str::to_owned), cause, is_copy: false, column_type: None };
    Expr::new(Op::Cast(to.clone(), note), [value], to.clone()).at(span)
}

/// The value as something takes it that needs `to`. If it is that already, it keeps what more is known of its type.
pub fn coerce(value: Expr, to: &Type, field: Option<&str>) -> Expr {
    if value.ty != Type::Null && cast::is_identity(&value.ty, to) {
        return value;
    }
    cast(value, to, CastCause::Implicit, field)
}
