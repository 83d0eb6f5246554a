//! Pig's types for Arrow's, in which the ORC and Parquet libraries describe a file's fields.

use arrow_schema::{DataType, Fields, TimeUnit};

use crate::types::{Field, Schema, Type};

pub const NANOS_PER_MILLI: i64 = 1_000_000;
/// A map's entries are structs of a key and a value.
const MAP_VALUE: usize = 1;

pub fn pig_schema(fields: &Fields) -> Schema {
    fields.iter().map(|field| Field::named(field.name(), pig_type(field.data_type()))).collect()
}

pub fn pig_type(ty: &DataType) -> Type {
    use DataType::*;
    match ty {
        Null => Type::Null,
        Boolean => Type::Boolean,
        Int8 | Int16 | Int32 | UInt8 | UInt16 | Time32(_) => Type::Int,
        Int64 | UInt32 | Time64(_) => Type::Long,
        UInt64 => Type::BigInteger,
        Float16 | Float32 => Type::Float,
        Float64 => Type::Double,
        Decimal128(..) | Decimal256(..) => Type::BigDecimal,
        Date32 | Timestamp(..) => Type::DateTime,
        Utf8 | LargeUtf8 => Type::Chararray,
        Struct(fields) => Type::Tuple(Some(pig_schema(fields))),
        List(element) => match pig_type(element.data_type()) {
            Type::Tuple(fields) => Type::bag_of(fields),
            other => Type::bag_of(Some([Field::unnamed(other)].into())),
        },
        Map(entries, _) => Type::map_of(pig_type(member_type(entries.data_type(), MAP_VALUE))),
        _ => Type::Bytearray,
    }
}

/// The type of a struct's field.
pub fn member_type(ty: &DataType, index: usize) -> &DataType {
    match ty {
        DataType::Struct(fields) => fields.get(index).map_or(&DataType::Null, |field| field.data_type()),
        _ => ty,
    }
}

pub fn to_millis(count: i64, unit: TimeUnit) -> Option<i64> {
    match unit {
        TimeUnit::Second => count.checked_mul(1000),
        TimeUnit::Millisecond => Some(count),
        TimeUnit::Microsecond => Some(count.div_euclid(1000)),
        TimeUnit::Nanosecond => Some(count.div_euclid(NANOS_PER_MILLI)),
    }
}
