//! The name by which SQL sees the partition of the rows that have no value.

use crate::batch::{Column, Data, Strings};
use crate::functions::registry::Builtins;
use crate::functions::{Call, Overload};
use crate::types::Type;
use crate::types::hive_text::NULL_PARTITION;

pub fn register(functions: &mut Builtins) {
    let kernel = |call: &mut Call| Ok(named(&call.arguments[0]));
    functions.add_hive("partition_name", [Overload::scalar(vec![("value", Type::Chararray)], Type::Chararray, kernel)]);
}

fn named(values: &Column) -> Column {
    if values.validity().is_none_or(|nulls| nulls.null_count() == 0) {
        return values.clone();
    }

    let texts = values.strings();
    let name_of = |row| if values.is_null(row) { NULL_PARTITION.as_bytes() } else { texts.get(row) };
    Data::Chararray(Strings::build(values.len(), |row, out| out.extend(name_of(row)))).into()
}
