//! Tells equal keys apart by where their strings lie, without reading them.
//!
//! The strings of a constant, of a Parquet dictionary or of a small side of a JOIN are few, and many rows point at each.

use super::{Column, Data, Slot};

/// Fewer rows than this are not worth a table.
const LEAST_ROWS: usize = 64;

/// Rows whose keys are sure to be equal. Rows in two classes may be equal too.
pub struct Repeats {
    /// The class of each row.
    pub classes: Vec<u32>,
    /// The first row of each class, in order.
    pub first_rows: Vec<u32>,
}

impl Repeats {
    /// `None` unless the columns are strings in small buffers, in few combinations.
    pub fn find(len: usize, columns: &[Column]) -> Option<Repeats> {
        let small_strings = |column: &'_ Column| match &column.data {
            Data::Bytearray(strings) | Data::Chararray(strings) if strings.data().len() <= len / 2 => {
                Some(strings.clone())
            }
            _ => None,
        };
        let all: Vec<_> = columns.iter().map(small_strings).collect::<Option<_>>().filter(|_| len >= LEAST_ROWS)?;
        let (mut classes, mut combinations) = (vec![0; len], 1);
        for (strings, column) in all.iter().zip(columns) {
            let count = add_places(strings.slots(), strings.data().len(), combinations, &mut classes)?;
            for row in column.nulls.iter().flat_map(|nulls| (!nulls.inner()).set_indices().collect::<Vec<_>>()) {
                classes[row] = classes[row] % combinations + count * combinations;
            }
            let count = count + u32::from(column.nulls.is_some());
            combinations = combinations.checked_mul(count).filter(|&all| all as usize <= len.min(1 << 15))?;
        }
        let (mut known, mut first_rows) = (vec![u32::MAX; combinations as usize], Vec::new());
        for (row, class) in classes.iter_mut().enumerate() {
            let known = &mut known[*class as usize];
            if *known == u32::MAX {
                *known = first_rows.len() as u32;
                first_rows.push(row as u32);
            }
            *class = *known;
        }
        Some(Repeats { classes, first_rows })
    }
}

/// Numbers the distinct slots, adds each row's number times `unit` to its class, and returns how many there are.
fn add_places(slots: &[Slot], data_len: usize, unit: u32, classes: &mut [u32]) -> Option<u32> {
    const UNSEEN: u32 = u32::MAX;
    // Slots that do not overlap have different middles.
    let (mut by_middle, mut count) = (vec![(UNSEEN, 0); 2 * data_len + 1], 0);
    for (slot, class) in slots.iter().zip(classes) {
        let (len, share) = by_middle.get_mut(2 * slot.start() + slot.len())?;
        if *len != slot.len() as u32 {
            if *len != UNSEEN || count == u32::from(u16::MAX) {
                return None;
            }
            (*len, *share, count) = (slot.len() as u32, count * unit, count + 1);
        }
        *class += *share;
    }
    Some(count)
}

#[cfg(test)]
mod tests {
    use arrow_buffer::{Buffer, NullBuffer};

    use super::super::{KeyTable, Strings};
    use super::*;

    #[test]
    fn shared_strings_get_the_numbers_that_copies_of_them_get() {
        let (mut random, mut shortcuts) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let (len, mut shared, mut copied) = (random.usize(60..400), KeyTable::default(), KeyTable::default());
            let width = random.usize(1..4);
            for _ in 0..2 {
                let mut column = || {
                    let data: Vec<u8> = (0..12).map(|_| random.u8(b'a'..b'c')).collect();
                    let places: Vec<Slot> =
                        (0..random.usize(1..6)).map(|_| Slot::new(random.usize(..9), random.usize(..4))).collect();
                    let slots = (0..len).map(|_| places[random.usize(..places.len())]).collect();
                    let nulls = random.bool().then(|| (0..len).map(|_| random.bool()).collect::<NullBuffer>());
                    Column::new(Data::Chararray(Strings::new(Buffer::from_vec(data), slots)), nulls)
                };
                let columns: Vec<Column> = (0..width).map(|_| column()).collect();
                let copy = |column: &Column| Column::dynamic(column.values().collect());
                let copies: Vec<Column> = columns.iter().map(copy).collect();
                shortcuts += usize::from(Repeats::find(len, &columns).is_some());
                assert_eq!(shared.find(len, &columns), copied.find(len, &copies));
                assert_eq!(shared.insert(len, &columns), copied.insert(len, &copies));
            }
        }
        assert!(shortcuts > 200);
    }
}
