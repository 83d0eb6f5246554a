//! Functions that join up, rank or compare the tuples of bags.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::{BAG, TUPLE};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data, Strings, StringsBuilder, text};
use crate::functions::bag_sets::Membership;
use crate::functions::large_bags::{as_field, as_result};
use crate::functions::registry::Builtins;
use crate::functions::{ANY, BagStore, Call, Ordered, Overload};
use crate::types::{Type, Value};

const DEFAULT_DELIMITER: &[u8] = b"_";

pub fn register(builtins: &mut Builtins) {
    builtins.add(
        "BagToString",
        "Every field of every tuple, with `_` or the delimiter between them.",
        [
            Overload::scalar(vec![("bag", BAG)], Type::Chararray, bag_to_string),
            Overload::scalar(vec![("bag", BAG), ("delimiter", Type::Chararray)], Type::Chararray, bag_to_string),
        ]
        .map(|overload| overload.or_in_pieces(pieces_to_string)),
    );
    builtins.add(
        "BagToTuple",
        "One tuple of every field of every tuple.",
        [Overload::scalar(vec![("bag", BAG)], TUPLE, bag_to_tuple)],
    );

    let distinct = Overload::scalar(vec![("bag", BAG)], BAG, distinct);
    builtins.add(
        "Distinct",
        "The bag without repeated tuples.",
        [distinct.or_in_pieces(|call, store| Membership::Any.tuples_in_pieces(call.arguments, store))],
    );

    let top = Overload::scalar(vec![("n", Type::Int), ("column", Type::Int), ("bag", BAG)], BAG, top);
    builtins.add(
        "TOP",
        "The `n` tuples that are greatest in a column, counted from 0; with the option `'ASC'`, least.",
        [top.or_in_pieces(top_of_pieces).can_fail().described_by(|signature| Ok(signature.arguments[2].clone()))],
    );

    builtins.add(
        "DIFF",
        "The distinct tuples that are in only one of two bags; for other values, both if they differ.",
        [Overload::scalar(vec![("left", ANY), ("right", ANY)], BAG, diff).or_in_pieces(diff_in_pieces)],
    );
    builtins.add(
        "SUBTRACT",
        "The distinct tuples of the first bag that are not in the second. A null counts as empty.",
        [Membership::OnlyFirst.overload(vec![("left", BAG), ("right", BAG)])],
    );
}

fn bag_to_string(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags();
    let tuples = bags.rows();
    let delimiters = call.arguments.get(1).map(Column::strings);

    let joined = Strings::build(call.len, |bag, out| {
        let delimiter = delimiters.as_ref().map_or(DEFAULT_DELIMITER, |delimiters| delimiters.get(bag));
        Joiner { delimiter, separator: b"" }.write(tuples, bags.slots()[bag].range(), out);
    });
    Ok(Column::new(Data::Chararray(joined), Column::nulls_of_any(call.arguments)))
}

fn pieces_to_string(call: &mut Call, _store: &dyn BagStore) -> Result<Column> {
    let delimiters = call.arguments.get(1).map(Column::strings);
    let delimiter = delimiters.as_ref().map_or(DEFAULT_DELIMITER, |delimiters| delimiters.get(0));

    let mut joiner = Joiner { delimiter, separator: b"" };
    let mut joined = StringsBuilder::default();
    for piece in call.arguments[0].first_bag().pieces() {
        let piece = piece?;
        joiner.write(&piece, 0..piece.len(), &mut joined.data);
    }

    joined.end_value();
    Ok(Column::new(Data::Chararray(joined.finish()), Column::nulls_of_any(call.arguments)))
}

/// Writes the fields of one bag's tuples.
struct Joiner<'a> {
    delimiter: &'a [u8],
    /// What comes before the next field.
    separator: &'a [u8],
}

impl Joiner<'_> {
    #[inline]
    fn write(&mut self, tuples: &Batch, rows: Range<usize>, out: &mut Vec<u8>) {
        for tuple in rows {
            for field in &tuples.columns()[..tuples.width_of(tuple)] {
                out.extend_from_slice(self.separator);
                self.separator = self.delimiter;

                if field.is_null(tuple) {
                    out.extend_from_slice(b"null");
                } else {
                    text::write_cell(field, tuple, out);
                }
            }
        }
    }
}

fn bag_to_tuple(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags().dense();
    let tuples = bags.rows();

    let (cells, places) = Batch::cells_by_row(tuples.len(), std::slice::from_ref(tuples));
    let field_counts = bags.slots().iter().map(|bag| bag.range().map(|tuple| tuples.width_of(tuple)).sum());
    let lists = Bags::from_sizes(field_counts, Batch::of_column(cells.take(&places)));

    Ok(Column::tuples_from_lists(&lists).with_nulls(call.arguments[0].validity().as_ref()))
}

fn distinct(call: &mut Call) -> Result<Column> {
    Ok(Data::Bag(call.arguments[0].bags().distinct()).into())
}

/// Sorts each bag by its column, and keeps its first tuples.
fn top(call: &mut Call) -> Result<Column> {
    let counts = call.arguments[0].primitives::<i32>();
    let columns = call.arguments[1].primitives::<i32>();
    let bags = call.arguments[2].bags().dense();

    let keys = keys_for_top(&bags, &columns)?;
    call.task.note_sort_key(call.span, Ordered::Sorted, &keys);
    let keys = SortKeys::encode(bags.rows().len(), &[keys], &[takes_greatest(call)]);
    let order = keys.sorted_within(bags.slots().iter().map(|bag| bag.range()));

    let mut sizes = Vec::with_capacity(call.len);
    let mut kept = Vec::new();
    for (bag, &count) in bags.slots().iter().zip(&counts) {
        let size = bag.len().min(count.max(0) as usize);
        sizes.push(size);
        kept.extend_from_slice(&order[bag.range()][..size]);
    }

    let tops = Bags::from_sizes(sizes, bags.rows().take(&kept));
    Ok(Column::new(Data::Bag(tops), Column::nulls_of_any(call.arguments)))
}

/// Sorts the tuples that are among the first of their own piece, and keeps the first of those.
fn top_of_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let [counts, columns, bags] = call.arguments else { unreachable!("TOP has three parameters") };
    if counts.is_null(0) || columns.is_null(0) {
        return Ok(Column::null(1));
    }
    let count = counts.primitives::<i32>()[0].max(0) as usize;
    let column = columns.primitives::<i32>()[0];

    // The tuples of a piece may all be too short to have the column, though others have it.
    let mut widest = 0;
    let is_descending = takes_greatest(call);
    let candidates = store.rewrite_bag(&bags.first_bag(), &mut |piece| {
        widest = widest.max(piece.columns().len());
        let keys = piece.field(column as usize);
        call.task.note_sort_key(call.span, Ordered::Sorted, &keys);

        let order = SortKeys::encode(piece.len(), std::slice::from_ref(&keys), &[is_descending]).sorted_rows();
        let keyed = Batch::new(piece.len(), vec![as_field(Batch::of_column(keys)), as_field(piece)]);
        Ok(keyed.take(&order[..count.min(order.len())]))
    })?;
    if bags.first_bag().row_count() > 0 {
        check_column(column, widest)?;
    }

    let tops = store.first_tuples(&store.sort_by_first_field(&candidates, is_descending)?, count)?;
    Ok(as_result(store.rewrite_bag(&tops, &mut |piece| Ok(piece.field(1).as_rows()))?))
}

fn takes_greatest(call: &Call) -> bool {
    !call.option(0).is_some_and(|order| order.eq_ignore_ascii_case("asc"))
}

fn check_column(column: i32, width: usize) -> Result<()> {
    ensure!((0..width as i32).contains(&column), "the bag's tuples have no column {column}");
    Ok(())
}

/// For each tuple of some dense bags, its field in the column that `columns` names for its bag.
fn keys_for_top(bags: &Bags, columns: &[i32]) -> Result<Column> {
    let tuples = bags.rows();

    // Where each key is among all the columns, end to end.
    let mut places = Vec::with_capacity(tuples.len());
    for (bag, &column) in bags.slots().iter().zip(columns).filter(|(bag, _)| !bag.is_empty()) {
        check_column(column, tuples.columns().len())?;
        places.extend(bag.range().map(|tuple| (column as usize * tuples.len() + tuple) as u32));
    }

    if let [first, rest @ ..] = columns
        && rest.iter().all(|column| column == first)
    {
        return Ok(tuples.field(*first as usize));
    }
    let all_columns: Vec<&Column> = tuples.columns().iter().collect();
    Ok(Column::concat(&all_columns).take(&places))
}

fn diff(call: &mut Call) -> Result<Column> {
    let left = &call.arguments[0];
    let right = &call.arguments[1];
    let are_bags = matches!((&left.data, &right.data), (Data::Bag(_), Data::Bag(_)));
    if are_bags && left.nulls.is_none() {
        return Ok(Membership::OnlyOne.tuples_of(call.arguments));
    }

    // Each row goes by the kind of its left value.
    let of_bags = Membership::OnlyOne.tuples_of(&[only_bags(left), only_bags(right)]);
    let result = |row: usize| match (left.value(row), right.value(row)) {
        (Value::Bag(_), _) => of_bags.value(row),
        (left, right) if left == right => Value::Bag(Vec::new()),
        (left, right) => Value::Bag(vec![vec![left], vec![right]]),
    };
    Ok(Column::from_values((0..call.len).map(result).collect()))
}

fn diff_in_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let is_bag = |column: &Column| matches!(column.data, Data::Bag(_) | Data::LargeBag(..)) && !column.is_null(0);
    if call.arguments.iter().all(is_bag) {
        return Membership::OnlyOne.tuples_in_pieces(call.arguments, store);
    }

    let arguments: Vec<Column> = call.arguments.iter().cloned().map(Column::in_memory).collect::<Result<_>>()?;
    diff(&mut call.with_arguments(&arguments))
}

/// The column with a null for each value that is not a bag.
fn only_bags(column: &Column) -> Column {
    let bag_or_null = |value| if matches!(value, Value::Bag(_)) { value } else { Value::Null };
    Column::from_values(column.values().map(bag_or_null).collect())
}
