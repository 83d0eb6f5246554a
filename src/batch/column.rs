//! The column: one field of many rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, NullBufferBuilder, ScalarBuffer};

use super::{Bags, Batch, Decimals, LargeBag, NO_ROW, Slot, Strings, number_text};
use crate::types::{DateTime, Value};

/// A column's kind follows its values, not the schema: a `bytearray` field may be of any kind at run time.
#[derive(Clone)]
pub struct Column {
    pub data: Data,
    /// What `data` holds in a null row has no meaning.
    pub nulls: Option<NullBuffer>,
}

#[derive(Clone)]
pub enum Data {
    /// This many nulls, at no cost. It also stands in for a field that nothing reads.
    Null(usize),
    Boolean(BooleanBuffer),
    Int(ScalarBuffer<i32>),
    Long(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    DateTime(ScalarBuffer<i128>),
    /// Bigdecimals, if all of them fit.
    Decimal(Decimals),
    Bytearray(Strings),
    Chararray(Strings),
    Tuple(Batch),
    Bag(Bags),
    /// Bags of (key, value), with no key twice.
    Map(Bags),
    /// Values of mixed kinds, bigintegers, and bigdecimals of which some are large.
    Dynamic(Arc<Vec<Value>>),
    /// This many rows that all hold one bag, too large for memory. It is never nested in another column.
    LargeBag(usize, LargeBag),
}

/// A `match` on `Data` whose first arm stands for each kind of fixed width.
macro_rules! match_primitive {
    ($data:expr, $values:ident => $each:expr, $($rest:tt)*) => {
        match $data {
            Data::Int($values) => $each,
            Data::Long($values) => $each,
            Data::Float($values) => $each,
            Data::Double($values) => $each,
            Data::DateTime($values) => $each,
            $($rest)*
        }
    };
}

/// The Rust type in which a kind of fixed width is held.
pub trait Primitive: ArrowNativeType + bytemuck::Pod {
    fn wrap(values: ScalarBuffer<Self>) -> Data;
    fn values_of(data: &Data) -> Option<&ScalarBuffer<Self>>;
    fn to_value(self) -> Value;
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! primitive {
    ($native:ty, $variant:ident, $to_value:expr, $from_value:expr) => {
        impl Primitive for $native {
            fn wrap(values: ScalarBuffer<Self>) -> Data {
                Data::$variant(values)
            }
            fn values_of(data: &Data) -> Option<&ScalarBuffer<Self>> {
                if let Data::$variant(values) = data { Some(values) } else { None }
            }
            fn to_value(self) -> Value {
                Value::$variant($to_value(self))
            }
            fn from_value(value: &Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some($from_value(*inner)) } else { None }
            }
        }
    };
}

primitive!(i32, Int, i32::from, i32::from);
primitive!(i64, Long, i64::from, i64::from);
primitive!(f32, Float, f32::from, f32::from);
primitive!(f64, Double, f64::from, f64::from);
primitive!(i128, DateTime, DateTime::unpack, DateTime::pack);

impl From<Data> for Column {
    fn from(data: Data) -> Column {
        Column { data, nulls: None }
    }
}

impl<T: Primitive> From<Vec<T>> for Column {
    fn from(values: Vec<T>) -> Column {
        T::wrap(values.into()).into()
    }
}

impl<T: Primitive> FromIterator<Option<T>> for Column {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(values: I) -> Column {
        let values = values.into_iter();
        let mut nulls = NullBufferBuilder::new(values.size_hint().0);
        let values: Vec<T> =
            values.inspect(|value| nulls.append(value.is_some())).map(Option::unwrap_or_default).collect();
        Column::new(T::wrap(values.into()), nulls.finish())
    }
}

impl Column {
    pub fn new(data: Data, nulls: Option<NullBuffer>) -> Column {
        Column { data, nulls: nulls.filter(|nulls| nulls.null_count() > 0) }
    }

    pub fn null(len: usize) -> Column {
        Data::Null(len).into()
    }

    pub fn len(&self) -> usize {
        match_primitive!(&self.data, values => values.len(),
            Data::Null(len) | Data::LargeBag(len, _) => *len,
            Data::Boolean(values) => values.len(),
            Data::Decimal(numbers) => numbers.len(),
            Data::Bytearray(strings) | Data::Chararray(strings) => strings.len(),
            Data::Tuple(fields) => fields.len(),
            Data::Bag(bags) | Data::Map(bags) => bags.len(),
            Data::Dynamic(values) => values.len(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_all_null(&self) -> bool {
        matches!(self.data, Data::Null(_)) || self.nulls.as_ref().is_some_and(|nulls| nulls.null_count() == nulls.len())
    }

    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        match &self.nulls {
            Some(nulls) => nulls.is_null(row),
            None => matches!(self.data, Data::Null(_)),
        }
    }

    /// As `nulls`, but right for `Data::Null` too.
    pub fn validity(&self) -> Option<NullBuffer> {
        match self.data {
            Data::Null(len) => Some(NullBuffer::new_null(len)),
            _ => self.nulls.clone(),
        }
    }

    /// A set bit for each row that is not null.
    pub fn present(&self) -> BooleanBuffer {
        match self.validity() {
            Some(nulls) => nulls.into_inner(),
            None => BooleanBuffer::new_set(self.len()),
        }
    }

    /// The rows that are null in any of `columns`.
    pub fn nulls_of_any<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Option<NullBuffer> {
        columns.into_iter().fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.validity().as_ref()))
    }

    /// Also makes null the rows that `more` marks.
    pub fn with_nulls(self, more: Option<&NullBuffer>) -> Column {
        match self.data {
            Data::Null(_) => self,
            data => Column::new(data, NullBuffer::union(self.nulls.as_ref(), more)),
        }
    }

    /// The values of a column that is of type `T` or all null.
    pub fn primitives<T: Primitive>(&self) -> ScalarBuffer<T> {
        if let Some(values) = T::values_of(&self.data) {
            return values.clone();
        }

        let values: Vec<T> = self.values().map(|value| T::from_value(&value).unwrap_or_default()).collect();
        values.into()
    }

    /// The rows that hold `wanted`.
    pub fn rows_that_are(&self, wanted: bool) -> BooleanBuffer {
        let Data::Boolean(values) = &self.data else {
            return BooleanBuffer::collect_bool(self.len(), |row| self.value(row) == Value::Boolean(wanted));
        };

        let matching = if wanted { values.clone() } else { !values };
        match &self.nulls {
            Some(nulls) => &matching & nulls.inner(),
            None => matching,
        }
    }

    /// Each row's text form.
    pub fn strings(&self) -> Strings {
        match &self.data {
            Data::Bytearray(strings) | Data::Chararray(strings) => strings.clone(),
            Data::Null(len) => Strings::build(*len, |_, _| ()),
            Data::Int(numbers) if self.nulls.is_none() => number_text::of_whole(numbers),
            Data::Long(numbers) if self.nulls.is_none() => number_text::of_whole(numbers),
            Data::Double(numbers) if self.nulls.is_none() => number_text::of_doubles(numbers),
            _ => {
                let cells = super::text::Cells::of(self);
                Strings::build(self.len(), |row, out| _ = cells.write(row, out))
            }
        }
    }

    /// Gathers `rows`. Strings and bags are shared, not copied.
    pub fn take(&self, rows: &[u32]) -> Column {
        let take_bits =
            |bits: &BooleanBuffer| BooleanBuffer::collect_bool(rows.len(), |at| bits.value(rows[at] as usize));

        let data = match_primitive!(&self.data, values => Primitive::wrap(gather(values, rows).into()),
            Data::Null(_) => Data::Null(rows.len()),
            Data::Boolean(values) => Data::Boolean(take_bits(values)),
            Data::Decimal(numbers) => Data::Decimal(numbers.take(rows)),
            Data::Bytearray(strings) => Data::Bytearray(strings.take(rows)),
            Data::Chararray(strings) => Data::Chararray(strings.take(rows)),
            Data::Tuple(fields) => Data::Tuple(fields.take(rows)),
            Data::Bag(bags) => Data::Bag(bags.take(rows)),
            Data::Map(bags) => Data::Map(bags.take(rows)),
            Data::Dynamic(values) => {
                Data::Dynamic(Arc::new(rows.iter().map(|&row| values[row as usize].clone()).collect()))
            }
            Data::LargeBag(_, bag) => Data::LargeBag(rows.len(), bag.clone()),
        );

        let nulls = self.nulls.as_ref().map(|nulls| NullBuffer::new(take_bits(nulls.inner())));
        Column::new(data, nulls)
    }

    /// As `take`, where `NO_ROW` gives a null.
    pub fn take_or_null(&self, rows: &[u32]) -> Column {
        if self.is_empty() || matches!(self.data, Data::Null(_)) {
            return Column::null(rows.len());
        }
        if !rows.contains(&NO_ROW) {
            return self.take(rows);
        }

        // Row 0 is taken in place of each missing row, and then made null.
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NO_ROW));
        let rows: Vec<u32> = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row }).collect();
        self.take(&rows).with_nulls(Some(&nulls))
    }

    /// One row's value, `count` times.
    pub fn repeat(&self, row: usize, count: usize) -> Column {
        self.take(&vec![row as u32; count])
    }

    pub fn slice(&self, rows: Range<usize>) -> Column {
        let start = rows.start;
        let len = rows.len();

        let data = match_primitive!(&self.data, values => Primitive::wrap(values.slice(start, len)),
            Data::Null(_) => Data::Null(len),
            Data::Boolean(values) => Data::Boolean(values.slice(start, len)),
            Data::Decimal(numbers) => Data::Decimal(numbers.slice(rows)),
            Data::Bytearray(strings) => Data::Bytearray(strings.slice(rows)),
            Data::Chararray(strings) => Data::Chararray(strings.slice(rows)),
            Data::Tuple(fields) => Data::Tuple(fields.slice(rows)),
            Data::Bag(bags) => Data::Bag(bags.slice(rows)),
            Data::Map(bags) => Data::Map(bags.slice(rows)),
            Data::Dynamic(values) => Data::Dynamic(Arc::new(values[rows].to_vec())),
            Data::LargeBag(_, bag) => Data::LargeBag(len, bag.clone()),
        );
        Column::new(data, self.nulls.as_ref().map(|nulls| nulls.slice(start, len)))
    }

    /// The bytes that the column would take once compacted.
    pub fn memory_size(&self) -> usize {
        match_primitive!(&self.data, values => size_of_val(&values[..]),
            Data::Null(_) | Data::LargeBag(..) => 0,
            Data::Boolean(values) => values.len() / 8,
            Data::Decimal(numbers) => numbers.memory_size(),
            Data::Bytearray(strings) | Data::Chararray(strings) => {
                strings.len() * size_of::<Slot>() + strings.byte_count()
            }
            Data::Tuple(fields) => fields.memory_size(),
            Data::Bag(bags) | Data::Map(bags) => bags.memory_size(),
            Data::Dynamic(values) => values.iter().map(super::values::memory_size).sum(),
        )
    }
}

#[inline]
pub(super) fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}
