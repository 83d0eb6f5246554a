//! Puts rows in the order of their partitions.
//!
//! A run of rows is larger than the cache, so gathering them would fetch each line of memory many times. They are read
//! in order instead, and each is written to the end of its partition, which stays in the cache.

use super::{Batch, COPY_BYTES, Column, Data, Primitive, Slot, Strings, copy_bytes, rows_by_group};

pub struct Partitioning<'a> {
    /// Each row's partition.
    partitions: &'a [u32],
    /// The first place of each partition, and then the number of rows.
    pub starts: Vec<u32>,
    /// The row that each place gets.
    order: Vec<u32>,
}

impl<'a> Partitioning<'a> {
    pub fn new(partitions: &'a [u32], count: usize) -> Partitioning<'a> {
        let (starts, order) = rows_by_group(partitions, count);
        Partitioning { partitions, starts, order }
    }

    /// The result is compact.
    pub fn apply(&self, rows: &Batch) -> Batch {
        if rows.is_ragged() {
            return rows.take(&self.order).compact();
        }
        rows.map_columns(|column| self.column(column))
    }

    fn column(&self, column: &Column) -> Column {
        let gathered = || column.take(&self.order).compact();

        let data = match_primitive!(&column.data, values => self.primitives(values),
            // Strings that many rows share are not copied at all.
            Data::Bytearray(strings) | Data::Chararray(strings) if strings.data().len() < strings.byte_count() => {
                return gathered();
            }
            Data::Bytearray(strings) => Data::Bytearray(self.strings(strings)),
            Data::Chararray(strings) => Data::Chararray(self.strings(strings)),
            Data::Tuple(fields) => Data::Tuple(self.apply(fields)),
            _ => return gathered(),
        );

        let nulls =
            column.nulls.as_ref().map(|nulls| self.order.iter().map(|&row| nulls.is_valid(row as usize)).collect());
        Column::new(data, nulls)
    }

    fn primitives<T: Primitive>(&self, values: &[T]) -> Data {
        let mut placed = vec![T::default(); values.len()];
        let mut next_places = self.starts.clone();

        for (&value, &partition) in values.iter().zip(self.partitions) {
            let place = &mut next_places[partition as usize];
            placed[*place as usize] = value;
            *place += 1;
        }
        T::wrap(placed.into())
    }

    fn strings(&self, strings: &Strings) -> Strings {
        let data = strings.data();
        let rows = || strings.slots().iter().zip(self.partitions);

        // Where each partition's next slot goes, and its next byte.
        let mut ends: Vec<(usize, usize)> = self.starts.iter().map(|&start| (start as usize, 0)).collect();
        rows().for_each(|(slot, &partition)| ends[partition as usize].1 += slot.len());
        let mut total = 0;
        for (_, end) in &mut ends {
            total += std::mem::replace(end, total);
        }

        let mut bytes = vec![0; total + COPY_BYTES];
        let mut slots = vec![Slot::default(); strings.len()];
        for (&slot, &partition) in rows() {
            let (place, end) = &mut ends[partition as usize];
            slots[*place] = Slot::new(*end, slot.len());
            copy_bytes(data, slot, &mut bytes, *end);
            *place += 1;
            *end += slot.len();
        }

        // Strings are copied at a fixed size, so the last ones of a partition have run over the start of the next.
        for bounds in self.starts.windows(2) {
            let places = bounds[0] as usize..bounds[1] as usize;
            let is_near_start = |&place: &usize| slots[place].start() < slots[places.start].start() + COPY_BYTES;
            for place in places.clone().take_while(is_near_start) {
                bytes[slots[place].range()].copy_from_slice(strings.get(self.order[place] as usize));
            }
        }
        Strings::end_to_end(bytes, slots)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Value;

    #[test]
    fn rows_keep_their_values_and_their_order_within_a_partition() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let longest = rng.choice([1, 4, 40, 90]).unwrap();
            let count = rng.usize(1..20);
            let mut row = |number: i32| {
                let text: Vec<u8> = (0..rng.usize(..longest)).map(|_| rng.u8(..)).collect();
                let text = if rng.u32(..9) == 0 { Value::Null } else { Value::text(text) };
                vec![Value::Int(number), text.clone(), Value::Tuple(vec![text, Value::Boolean(rng.bool())])]
            };
            let rows: Vec<Vec<Value>> = (0..150).map(&mut row).collect();
            let partitions: Vec<u32> = rows.iter().map(|_| rng.u32(..count as u32)).collect();

            let placed = Partitioning::new(&partitions, count).apply(&Batch::from_rows(rows.clone()));
            let mut wanted: Vec<_> = partitions.iter().zip(rows).collect();
            wanted.sort();
            assert!(wanted.into_iter().enumerate().all(|(place, (_, row))| placed.row(place) == row));
        }
    }
}
