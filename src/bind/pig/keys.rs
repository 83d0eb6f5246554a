//! What GROUP and JOIN share: their inputs' keys, and their hints.

use anyhow::{Result, bail};

use super::scope::Scope;
use super::typing::{cast_to, meeting_type};
use super::{Named, Planner, Relation};
use crate::expr::Expr;
use crate::syntax::pig::ast::{Keyed, Quoted};
use crate::syntax::{Diagnostic, Mistakes, Span, has_stand_in};
use crate::types::{Type, Value};

pub(super) struct KeyedInput {
    pub relation: Relation,
    pub keys: Vec<Named>,
}

/// The one of the `known` hints that is written after USING, if any is.
pub(super) fn known_hint(hint: Option<&Quoted>, known: &[&'static str]) -> Result<Option<&'static str>> {
    let Some(hint) = hint.filter(|hint| !has_stand_in(&hint.text)) else { return Ok(None) };
    if let Some(found) = known.iter().find(|known| known.eq_ignore_ascii_case(&hint.text)) {
        return Ok(Some(found));
    }

    let error = Diagnostic::new(hint.span, format!("'{}' is not one of the hints '{}'", hint.text, known.join("', '")));
    bail!(error.suggest(&hint.text, known.iter().copied()))
}

impl Planner<'_> {
    /// The inputs, with their keys cast to the types in which they meet.
    pub(super) fn keyed_inputs(&mut self, written: &[Keyed], span: Span) -> Result<Vec<KeyedInput>> {
        let relations = self.distinct_inputs(&Vec::from_iter(written.iter().map(|keyed| &keyed.input)))?;
        let keys = Mistakes::gather(written.iter().zip(&relations).map(|(keyed, input)| self.keys(keyed, input)))?;

        if let Some(odd) = keys.iter().position(|own| own.len() != keys[0].len()) {
            let message = format!("this input has {} keys, but the first has {}", keys[odd].len(), keys[0].len());
            bail!(Diagnostic::new(written[odd].span, message));
        }

        let types =
            meeting_types(&keys, span).map_err(|error| self.with_constant_key_advice(error, written, &relations))?;
        let keyed_input = |(relation, keys): (Relation, Vec<Named>)| {
            let keys = keys.into_iter().zip(&types).map(|(key, ty)| cast_to(key, ty)).collect();
            KeyedInput { relation, keys }
        };
        Ok(relations.into_iter().zip(keys).map(keyed_input).collect())
    }

    fn keys(&mut self, keyed: &Keyed, input: &Relation) -> Result<Vec<Named>> {
        if keyed.keys.is_empty() {
            return Ok(vec![Named::unnamed(Expr::constant(Value::text("all")))]);
        }
        self.expression_list(&keyed.keys, &Scope::of(input))
    }
}

/// For each key, the type in which those of all inputs meet.
fn meeting_types(keys_by_input: &[Vec<Named>], span: Span) -> Result<Vec<Type>> {
    let mut types = vec![Type::Null; keys_by_input[0].len()];

    for keys in keys_by_input {
        for (key, ty) in keys.iter().zip(&mut types) {
            let Some(met) = meeting_type(ty, key.ty()) else {
                let place = if key.expr.span == Span::default() { span } else { key.expr.span };
                let message = format!("this key is {}, and cannot match {}", key.ty().described(), ty.described());
                bail!(Diagnostic::new(place, message).help("cast one of the keys, so that both have the same type"));
            };
            *ty = met;
        }
    }
    Ok(types)
}
