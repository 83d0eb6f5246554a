//! Sorts distinct numbers by spreading them over buckets, which takes about the same time for each however many there
//! are.

/// Up to this many are each put in place by counting those below it, which takes no branch.
const MOST_RANKED: usize = 12;
/// Fewer than this are not worth their buckets.
const LEAST_SPREAD: usize = 96;
/// With more buckets, their ends would not all stay in the cache.
const MOST_BUCKET_BITS: u32 = 12;
/// Numbers that still crowd together after being spread this often are compared instead.
const MOST_SPREADS: u32 = 4;

/// No two entries may be equal. `spare` is working space.
#[inline]
pub fn sort_entries(entries: &mut [u128], spare: &mut Vec<u128>) {
    sort(entries, spare, MOST_SPREADS);
}

#[inline]
fn sort(entries: &mut [u128], spare: &mut Vec<u128>, spreads_left: u32) {
    match entries.len() {
        0 | 1 => {}
        ..=MOST_RANKED => sort_by_rank(entries),
        len if len < LEAST_SPREAD || spreads_left == 0 || entries.is_sorted() => entries.sort_unstable(),
        _ => spread(entries, spare, spreads_left - 1),
    }
}

fn sort_by_rank(entries: &mut [u128]) {
    let mut sorted = [0; MOST_RANKED];
    for &entry in &*entries {
        let rank = entries.iter().filter(|&&other| other < entry).count();
        sorted[rank] = entry;
    }
    entries.copy_from_slice(&sorted[..entries.len()]);
}

/// Cuts the span of the entries into even buckets, and sorts each by itself.
fn spread(entries: &mut [u128], spare: &mut Vec<u128>, spreads_left: u32) {
    let bounds = |(least, greatest): (u128, u128), &entry: &u128| (least.min(entry), greatest.max(entry));
    let (least, greatest) = entries.iter().fold((u128::MAX, 0), bounds);

    let bucket_bits = (entries.len().ilog2() - 1).min(MOST_BUCKET_BITS);
    let shift = ((greatest - least).ilog2() + 1).saturating_sub(bucket_bits);
    let bucket_of = |entry: u128| ((entry - least) >> shift) as usize;

    // A bucket's size is counted one place on, so that summing leaves its start in its own place.
    let mut next_places = vec![0u32; (1 << bucket_bits) + 1];
    for &entry in &*entries {
        next_places[bucket_of(entry) + 1] += 1;
    }
    for bucket in 1..next_places.len() {
        next_places[bucket] += next_places[bucket - 1];
    }

    spare.clear();
    spare.extend_from_slice(entries);
    for &entry in &*spare {
        let place = &mut next_places[bucket_of(entry)];
        entries[*place as usize] = entry;
        *place += 1;
    }

    let mut start = 0;
    for end in next_places {
        sort(&mut entries[start..end as usize], spare, spreads_left);
        start = end as usize;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_of_any_number_and_spread_are_sorted() {
        let mut random = fastrand::Rng::with_seed(1);

        for len in (0..130).chain([1000, 20_000]) {
            for spread_bits in [0, 3, 40, 96] {
                // Keys of every magnitude crowd into the first bucket again and again.
                let entry = |row: u128| {
                    let bits = random.u32(..=spread_bits);
                    random.u128(..1 << bits) << u32::BITS | row
                };
                let mut entries: Vec<u128> = (0..len).map(entry).collect();
                let mut expected = entries.clone();

                super::sort_entries(&mut entries, &mut Vec::new());
                expected.sort_unstable();
                assert!(entries == expected, "{len} entries of {spread_bits} bits");
            }
        }
    }
}
