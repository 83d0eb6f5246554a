//! Constants for keys, as SQL has them in `GROUP BY 1`.

use crate::bind::pig::keys::KeyedInput;
use crate::bind::pig::scope::Scope;
use crate::bind::pig::{Planner, Relation};
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{self, Keyed};
use crate::types::{Lookup, Value};

impl Planner<'_> {
    /// For a GROUP or a COGROUP. `GROUP r BY 'all'` spells out what ALL does, and is left alone.
    pub(in crate::bind::pig) fn warn_of_group_keys(&mut self, written: &[Keyed], inputs: &[KeyedInput]) {
        let spells_all = |keyed: &Keyed| match &keyed.keys[..] {
            [only] => self.literal_text(only).is_some_and(|text| text.eq_ignore_ascii_case("all")),
            _ => false,
        };
        if !written.iter().any(spells_all) {
            let other_way = "to put all rows in one group, write `ALL` in place of BY and its key";
            self.warn_of_constant_keys(written, inputs, "all rows fall in one group", other_way);
        }
    }

    /// A JOIN by one constant is the usual way to give each row the rows of a small relation, and is then left alone.
    pub(in crate::bind::pig) fn warn_of_join_keys(&mut self, written: &[Keyed], inputs: &[KeyedInput], has_hint: bool) {
        let has_small_input = has_hint || inputs.iter().any(|input| input.relation.has_one_row_at_most);
        let keys: Vec<Option<&Value>> =
            written.iter().flat_map(|keyed| &keyed.keys).map(|key| self.literal(key)).collect();
        let is_one_number = keys.iter().all(|key| *key == keys[0] && key.is_some_and(|key| key.ty().is_numeric()));

        if !(has_small_input && is_one_number) {
            let other_way = "to pair every row with every other, use CROSS";
            self.warn_of_constant_keys(written, inputs, "it is the same for all rows", other_way);
        }
    }

    fn warn_of_constant_keys(&mut self, written: &[Keyed], inputs: &[KeyedInput], effect: &str, other_way: &str) {
        for (keyed, input) in written.iter().zip(inputs) {
            let scope = Scope::of(&input.relation);

            let is_constant = |key: &ast::Expr| self.literal(key).is_some_and(|value| !value.is_null());
            let warnings = match &keyed.keys[..] {
                keys @ [first, ..] if keys.iter().all(is_constant) => {
                    let warning = Diagnostic::new(first.span, format!("this key is a constant, so {effect}"));
                    vec![warning.note(other_way).help(self.constant_key_advice(keys, &scope))]
                }
                // A constant beside other keys is a label, unless it names a field.
                keys => keys.iter().filter_map(|key| self.quoted_field(key, &scope)).collect(),
            };
            self.warnings.extend(warnings);
        }
    }

    /// For the error that keys' types do not meet. If one is a constant, a cast is not what is wanted.
    pub(in crate::bind::pig) fn with_constant_key_advice(
        &self,
        error: anyhow::Error,
        written: &[Keyed],
        inputs: &[Relation],
    ) -> anyhow::Error {
        let has_constants = |(keyed, _): &(&Keyed, &Relation)| {
            !keyed.keys.is_empty() && keyed.keys.iter().all(|key| self.literal(key).is_some())
        };
        let Some((keyed, input)) = written.iter().zip(inputs).find(has_constants) else { return error };

        let mistake = Diagnostic::from_error(error, keyed.span);
        let mistake = mistake.note(format!("the key in `{}` is a constant", self.sources.excerpt(keyed.span)));
        mistake.help(self.constant_key_advice(&keyed.keys, &Scope::of(input))).into()
    }

    /// How to write the fields that constant keys seem to stand for.
    pub(in crate::bind::pig) fn constant_key_advice(&self, keys: &[ast::Expr], scope: &Scope) -> String {
        let fields: Option<Vec<String>> = keys.iter().map(|key| field_meant_by(self.literal(key)?, scope)).collect();
        let rule = "write a field's name without quotes, or its position: the first field is $0";

        match fields.as_deref() {
            Some([only]) => format!("{rule}. Here, write `{only}`"),
            Some(several) => format!("{rule}. Here, write `({})`", several.join(", ")),
            None => rule.to_owned(),
        }
    }
}

/// A text is taken for a field's name, and a number for its place as SQL counts, from one.
fn field_meant_by(constant: &Value, scope: &Scope) -> Option<String> {
    if let Value::Int(number) = constant {
        let index = usize::try_from(*number).ok()?.saturating_sub(1);
        let is_there = scope.schema.is_none_or(|schema| index < schema.len());
        return is_there.then(|| scope.field(index).name.unwrap_or_else(|| format!("${index}")));
    }

    let name = constant.to_string();
    match scope.schema?.find(&name) {
        Lookup::Missing => crate::syntax::closest_name(&name, scope.schema?.names()).map(str::to_owned),
        _ => Some(name),
    }
}
