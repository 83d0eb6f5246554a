//! Decode, Bin and BinCond, from before Pig had CASE.

use anyhow::ensure;

use crate::functions::registry::Builtins;
use crate::functions::{ANY, Overload};
use crate::types::{Field, Type, Value, Zone, cast};

pub fn register(library: &mut Builtins) {
    // `pick` gives the place of the argument that is the result, unless that is the last.
    let choice = |pick: fn(&[Value]) -> Option<usize>| {
        let overload = Overload::by_value(vec![("values", ANY)], Type::Chararray, move |values, _| {
            let picked =
                values.first().filter(|first| !first.is_null()).map(|_| pick(&values).unwrap_or(values.len() - 1));
            Ok(picked
                .map(|at| &values[at])
                .filter(|value| !value.is_null())
                .map_or(Value::Null, |value| Value::text(value.to_text())))
        });
        overload.variadic()
    };
    let with_subject = |overload: Overload| {
        overload.described_by(|signature| {
            let count = signature.arguments.len();
            ensure!(count >= 4 && count % 2 == 0, "{} takes a value, some pairs, and a default", signature.name);
            Ok(Field::unnamed(Type::Chararray))
        })
    };
    let decode = choice(|values| (1..values.len() - 1).step_by(2).find(|&at| values[at] == values[0]).map(|at| at + 1));
    library.add(
        "Decode",
        "Of `value, key, text, …, default`, the text after the first key that equals the value.",
        [with_subject(decode)],
    );
    let bin = choice(|values| {
        let number = |at: usize| cast::to_scalar(&values[at], &Type::Double, Zone::UTC)?.as_double();
        (1..values.len() - 1)
            .step_by(2)
            .find(|&at| number(0).zip(number(at + 1)).is_some_and(|(value, limit)| value <= limit))
    });
    library.add(
        "Bin",
        "Of `value, text, limit, …, default`, the text before the first limit that the value does not pass.",
        [with_subject(bin)],
    );
    let conditions = choice(|values| {
        (0..values.len() - 1).step_by(2).find(|&at| values[at] == Value::Boolean(true)).map(|at| at + 1)
    });
    library.add(
        "BinCond",
        "Of `condition, text, …, default`, the text after the first true condition.",
        [conditions.described_by(|signature| {
            ensure!(signature.arguments.len() % 2 == 1, "BinCond takes pairs of a condition and a text, and a default");
            Ok(Field::unnamed(Type::Chararray))
        })],
    );
}
