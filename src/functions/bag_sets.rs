//! Bags put end to end and taken as sets, for the functions that compare their tuples.

use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data};

/// Each row's bags as one, a null counting as empty, and which of them each tuple is from.
pub fn concatenated(columns: &[Column]) -> (Bags, Vec<u32>) {
    let parts: Vec<Bags> = columns.iter().map(|column| column.bags().dense()).collect();
    let (mut places, mut sources, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..columns.first().map_or(0, Column::len) {
        let (before, mut first) = (places.len(), 0);
        for (source, part) in (0..).zip(&parts) {
            places.extend(part.slots()[row].range().map(|at| (first + at) as u32));
            sources.resize(places.len(), source);
            first += part.rows().len();
        }
        sizes.push(places.len() - before);
    }
    let rows = Batch::concat(&parts.iter().map(|part| part.rows().clone()).collect::<Vec<_>>());
    (Bags::from_sizes(sizes, rows.take(&places)), sources)
}

/// In each of some dense bags, gives `keep` each run of tuples with equal keys, in the order of the keys. Returns the
/// first tuple of each run that it keeps.
pub fn first_of_equals(bags: &Bags, keys: &[Column], mut keep: impl FnMut(&[u32]) -> bool) -> Vec<u32> {
    let keys = SortKeys::encode(bags.rows().len(), keys, &[]);
    let order = keys.sorted_within(bags.slots().iter().map(|slot| slot.range()));
    let are_equal = |&a: &u32, &b: &u32| keys.get(a as usize) == keys.get(b as usize);
    let runs = bags.slots().iter().flat_map(|slot| order[slot.range()].chunk_by(are_equal));
    runs.filter(|same| keep(same)).map(|same| same[0]).collect()
}

/// The distinct tuples of each row's bags, in sorted order, that pass `keep`. It is told which bags have the tuple.
pub fn by_membership(columns: &[Column], keep: impl Fn(&[u32]) -> bool) -> Column {
    let ((bags, sources), mut holders) = (concatenated(columns), Vec::new());
    let kept = first_of_equals(&bags, &Column::keys_of_rows(bags.rows()), |same| {
        holders.clear();
        holders.extend(same.iter().map(|&row| sources[row as usize]));
        holders.dedup();
        keep(&holders)
    });
    Data::Bag(bags.keep(&kept)).into()
}

/// The tuples of the first bag that no other has.
pub fn difference(columns: &[Column]) -> Column {
    by_membership(columns, |holders| holders == [0])
}

/// Dense bags with one more field in each tuple.
pub fn with_field(bags: &Bags, field: Column) -> Data {
    Data::Bag(bags.with_rows(Batch::side_by_side(field.len(), vec![bags.rows().clone(), Batch::of_column(field)])))
}
