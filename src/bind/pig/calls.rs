//! Finds the function that a call names, and the overload that fits its arguments.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::{cast_to, shared_type};
use super::{Named, Planner};
use crate::bind::calls;
use crate::expr::{Expr, Function, Op};
use crate::functions::{self, Bound, Effect, Kernel, Signature};
use crate::syntax::pig::ast::{self, ExprKind, FunctionSpec, Quoted};
use crate::syntax::{Diagnostic, Located, Span};
use crate::types::{Field, Type, Value};

fn without_options(name: &str) -> FunctionSpec {
    FunctionSpec { name: name.to_owned(), arguments: Vec::new() }
}

/// Whether the argument is a range of unknown width, whose fields are each an argument.
fn is_spread(argument: &Named) -> bool {
    matches!(argument.expr.op, Op::FieldsFrom(_))
}

impl Planner<'_> {
    pub(super) fn written_call(
        &mut self,
        name: &Quoted,
        written: &[ast::Expr],
        span: Span,
        scope: &Scope,
    ) -> Result<Named> {
        let spec = self.defined(without_options(&name.text), name.span);
        if self.is_unknown_function(&spec, name.span) {
            self.expression_list(written, scope)?;
            return Ok(self.unknown_value(None, span));
        }

        let native = self.registry.unhidden_native_name(&spec.name);
        let definition = self.registry.definition(&spec.name, native.as_deref()).at(name.span)?;
        let is_aggregate = definition.overloads.iter().all(|overload| matches!(overload.kernel, Kernel::Aggregate(_)));

        if is_aggregate && let [star @ ast::Expr { kind: ExprKind::Range(None, None), .. }] = written {
            bail!(aggregate_of_star(&name.text, star.span, scope));
        }
        let mut arguments = self.expression_list(written, scope)?;

        if native == functions::native_name("COALESCE") && !arguments.iter().any(is_spread) {
            let ty = shared_type(&arguments, "arguments", span)?;
            arguments = arguments.into_iter().map(|argument| cast_to(argument, &ty)).collect();
        }

        if is_aggregate && let [argument] = &arguments[..] {
            let may_be_bag = definition.overloads.len() == 1 && argument.ty().is_untyped();
            if !matches!(argument.ty(), Type::Bag(_)) && !may_be_bag {
                bail!(self.aggregate_without_group(&name.text, argument, written[0].span, scope));
            }
        }
        self.call(spec, native, arguments, span)
    }

    fn aggregate_without_group(&self, function: &str, argument: &Named, span: Span, scope: &Scope) -> Diagnostic {
        let relation = scope.owner.unwrap_or("rows");
        let field = match &argument.name {
            Some(name) => name,
            None if argument.expr.as_field().is_some() => self.sources.text_of(span),
            None => "field",
        };

        let message = format!("{function} takes a bag of values, and this is one {}", argument.ty().name());
        Diagnostic::new(span, message).help(grouping_advice(relation, &format!("{function}({relation}.{field})")))
    }

    /// `(a, b)`, `{a, b}` or `[a, b]`.
    pub(super) fn constructor(
        &mut self,
        function: &str,
        members: &[ast::Expr],
        span: Span,
        scope: &Scope,
    ) -> Result<Named> {
        let members = self.expression_list(members, scope)?;
        self.builtin_call(function, members, span)
    }

    pub(super) fn builtin_call(&mut self, function: &str, arguments: Vec<Named>, span: Span) -> Result<Named> {
        self.call(without_options(function), functions::native_name(function), arguments, span)
    }

    pub(super) fn matches(&mut self, operands: &[ast::Expr; 2], span: Span, scope: &Scope) -> Result<Named> {
        let [text, pattern] = self.operands(operands, scope)?;
        let constant = pattern.expr.as_constant().and_then(Value::as_bytes);
        let is_checked = constant.map(functions::check_pattern).transpose().at(pattern.expr.span)?.is_some();

        // Only a bad pattern fails, so with one that has been checked the test may be moved.
        let mut call = self.builtin_call("MATCHES", vec![text, pattern], span)?;
        if is_checked && let Op::Call(function) = &mut call.expr.op {
            function.effect = Effect::Pure;
        }
        Ok(call)
    }

    /// `native` is the full name of our own function that `spec` stands for, if it does.
    fn call(&mut self, spec: FunctionSpec, native: Option<String>, arguments: Vec<Named>, span: Span) -> Result<Named> {
        let field =
            |argument: &Named| if is_spread(argument) { Field::unnamed(Type::Bytearray) } else { argument.field() };
        let fields = arguments.iter().map(field).collect();
        let signature = Signature { name: spec.name, native, options: spec.arguments, arguments: fields };

        self.consulted.get_mut().may_have_read_files |= signature.native.is_none();
        let bound = self.registry.bind(&signature).at(span);
        if self.has_guessed() {
            return Ok(self.unknown_value(None, span));
        }

        let bound = bound?;
        let name = bound.result.name.clone();

        *self.call_sites += 1;
        let expr = if arguments.iter().any(is_spread) {
            spread_call(signature, bound, arguments, *self.call_sites, span)?
        } else {
            let arguments = arguments.into_iter().map(|argument| argument.expr).collect();
            calls::call(signature, bound, arguments, *self.call_sites, span)
        };
        Ok(Named { expr, name })
    }
}

/// A call whose number of arguments is known only from each row.
fn spread_call(signature: Signature, mut bound: Bound, arguments: Vec<Named>, site: u32, span: Span) -> Result<Expr> {
    let takes_anything = bound.overload.is_variadic && bound.overload.parameters.iter().all(|(_, ty)| ty.is_untyped());
    if !takes_anything {
        let message = format!("without a schema, it is not known how many arguments {} is given", signature.name);
        let help = "list the fields, as in `$0, $1`, or close the range, as in `$0 .. $3`";
        bail!(Diagnostic::new(span, message).help(help));
    }

    if signature.builtin() == Some("TOTUPLE") {
        bound.result.ty = Type::Tuple(None);
    }
    let returns = bound.result.ty.clone();

    let as_tuple =
        |argument: Named| if is_spread(&argument) { argument.expr } else { Expr::tuple(vec![argument.expr]) };
    let tuples: Vec<Expr> = arguments.into_iter().map(as_tuple).collect();
    Ok(Expr::new(Op::SpreadCall(Function::new(signature, bound, site)), tuples, returns).at(span))
}

fn aggregate_of_star(function: &str, star: Span, scope: &Scope) -> Diagnostic {
    let mut fields = scope.schema.into_iter().flat_map(|schema| schema.iter());
    let bag = fields.find(|field| matches!(field.ty, Type::Bag(_))).and_then(|field| field.name.as_deref());

    // COUNT passes over a row whose first field is null, which SQL's `COUNT(*)` does not.
    let call = |bag: &str| match function {
        "COUNT" | "COUNT_STAR" => format!("COUNT_STAR({bag})"),
        _ => format!("{function}({bag}.field)"),
    };

    let error = Diagnostic::new(star, format!("{function} takes a bag, not `*`"));
    let is_grouped = scope.field(0).name.as_deref() == Some("group");
    match bag {
        Some(bag) if is_grouped => error.help(format!("after GROUP, name the bag: `{}`", call(bag))),
        _ => {
            let relation = scope.owner.unwrap_or("rows");
            let error =
                error.note("for a result for each key, write `BY key` in place of ALL, and GENERATE `group` too");
            error.help(grouping_advice(relation, &call(relation)))
        }
    }
}

fn grouping_advice(relation: &str, call: &str) -> String {
    format!(
        "GROUP the rows into a bag first:\n  everything = GROUP {relation} ALL;\n  result = FOREACH everything GENERATE {call};"
    )
}
