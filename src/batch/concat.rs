//! Joining columns end to end, and cutting them loose from the larger buffers that they share.

use std::mem::discriminant;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, NullBufferBuilder, ScalarBuffer};

use super::{Bags, Batch, Column, Data, Decimals, Primitive, Slot, Strings};

impl Column {
    /// Parts of different kinds give a dynamic column.
    pub fn concat(parts: &[&Column]) -> Column {
        if let [only] = parts {
            return (*only).clone();
        }
        let len = parts.iter().map(|part| part.len()).sum();

        // A part without values fits any kind.
        let mut filled = parts.iter().filter(|part| !part.is_empty() && !part.is_all_null());
        let Some(first) = filled.next() else { return Column::null(len) };
        if filled.any(|part| discriminant(&part.data) != discriminant(&first.data)) {
            return concat_dynamic(parts);
        }

        let data = match_primitive!(&first.data, values => concat_primitives(values, parts, len),
            Data::Boolean(_) => Data::Boolean(concat_booleans(parts, len)),
            Data::Decimal(_) => Data::Decimal(Decimals::concat(parts, len)),
            Data::Bytearray(_) => Data::Bytearray(concat_strings(parts)),
            Data::Chararray(_) => Data::Chararray(concat_strings(parts)),
            Data::Tuple(fields) => Data::Tuple(concat_tuples(parts, fields.columns().len())),
            Data::Bag(_) => Data::Bag(concat_bags(parts)),
            Data::Map(_) => Data::Map(concat_bags(parts)),
            Data::Null(_) | Data::Dynamic(_) | Data::LargeBag(..) => return concat_dynamic(parts),
        );
        Column::new(data, concat_nulls(parts, len))
    }

    /// The same values, no longer holding on to the input that they were cut from.
    pub fn compact(&self) -> Column {
        let compact_bags = || {
            let bags = self.bags().trimmed();
            bags.with_rows(bags.rows().compact())
        };

        let data = match_primitive!(&self.data, values => compact_primitives(values),
            Data::Decimal(_) => Data::Decimal(Decimals::concat(&[self], self.len())),
            Data::Bytearray(strings) => Data::Bytearray(strings.compact()),
            Data::Chararray(strings) => Data::Chararray(strings.compact()),
            Data::Tuple(fields) => Data::Tuple(fields.compact()),
            Data::Bag(_) => Data::Bag(compact_bags()),
            Data::Map(_) => Data::Map(compact_bags()),
            other => other.clone(),
        );
        Column { data, nulls: self.nulls.clone() }
    }
}

impl Batch {
    /// Each row keeps its width, so parts of different widths give a ragged batch.
    pub fn concat(parts: &[Batch]) -> Batch {
        if let [only] = parts {
            return only.clone();
        }
        let parts: Vec<&Batch> = parts.iter().filter(|part| !part.is_empty()).collect();
        let widest = parts.iter().map(|part| part.columns().len()).max().unwrap_or(0);

        let padding: Vec<Column> = parts.iter().map(|part| Column::null(part.len())).collect();
        let column = |index: usize| {
            let of_parts = parts.iter().zip(&padding).map(|(part, nulls)| part.columns().get(index).unwrap_or(nulls));
            Column::concat(&of_parts.collect::<Vec<_>>())
        };
        let columns = (0..widest).map(column).collect();

        let is_ragged = parts.iter().any(|part| part.is_ragged() || part.columns().len() != widest);
        if is_ragged {
            Batch::ragged(columns, parts.iter().flat_map(|part| part.widths()).collect())
        } else {
            Batch::new(parts.iter().map(|part| part.len()).sum(), columns)
        }
    }

    pub fn compact(&self) -> Batch {
        self.map_columns(Column::compact)
    }
}

fn concat_nulls(parts: &[&Column], len: usize) -> Option<NullBuffer> {
    let mut nulls = NullBufferBuilder::new(len);
    for part in parts {
        match part.validity() {
            Some(part_nulls) => nulls.append_buffer(&part_nulls),
            None => nulls.append_n_non_nulls(part.len()),
        }
    }
    nulls.finish()
}

fn concat_booleans(parts: &[&Column], len: usize) -> BooleanBuffer {
    let mut bits = BooleanBufferBuilder::new(len);
    for part in parts {
        bits.append_buffer(&part.rows_that_are(true));
    }
    bits.finish()
}

fn concat_strings(parts: &[&Column]) -> Strings {
    let parts: Vec<Strings> = parts.iter().map(|part| part.strings()).collect();
    Strings::concat(&parts.iter().collect::<Vec<_>>())
}

/// A part that has only nulls is given `width` fields, so that it does not make the tuples ragged.
fn concat_tuples(parts: &[&Column], width: usize) -> Batch {
    let fields = |part: &&Column| match &part.data {
        Data::Tuple(fields) => fields.clone(),
        _ => Batch::new(part.len(), Vec::new()).resized(width),
    };
    Batch::concat(&parts.iter().map(fields).collect::<Vec<_>>())
}

fn concat_dynamic(parts: &[&Column]) -> Column {
    Column::dynamic(parts.iter().flat_map(|part| part.values()).collect())
}

/// `_kind` serves only to choose `T`. A part that has only nulls is filled with zeros.
fn concat_primitives<T: Primitive>(_kind: &ScalarBuffer<T>, parts: &[&Column], len: usize) -> Data {
    let mut all = Vec::with_capacity(len);
    for part in parts {
        match T::values_of(&part.data) {
            Some(values) => all.extend_from_slice(values),
            None => all.resize(all.len() + part.len(), T::default()),
        }
    }
    T::wrap(all.into())
}

fn compact_primitives<T: Primitive>(values: &ScalarBuffer<T>) -> Data {
    // Up to an eighth of waste is not worth a copy.
    let is_tight = values.inner().capacity() <= size_of_val(&values[..]) * 9 / 8;
    T::wrap(if is_tight { values.clone() } else { values.to_vec().into() })
}

fn concat_bags(parts: &[&Column]) -> Bags {
    let mut slots = Vec::new();
    let mut rows = Vec::new();
    let mut row_count = 0;

    for bags in parts.iter().map(|part| part.bags().trimmed()) {
        slots.extend(bags.slots().iter().map(|slot| Slot::new(row_count + slot.start(), slot.len())));
        row_count += bags.rows().len();
        rows.push(bags.rows().clone());
    }

    let bags = Bags::new(slots, Batch::concat(&rows));
    if bags.may_repeat() { bags.without_copies() } else { bags }
}
