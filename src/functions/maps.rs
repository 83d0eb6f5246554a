//! Functions that take a map apart.

use anyhow::{Result, bail};

use super::collections::{BAG, MAP};
use super::registry::Builtins;
use super::{Call, Overload, Signature};
use crate::batch::{Bags, Batch, Column, Data, KeyTable, Strings, groups_of_rows, rows_by_group, text};
use crate::types::{Field, Type};

pub fn register(builtins: &mut Builtins) {
    fn bag_of(ty: Type) -> Result<Field> {
        Ok(Field::unnamed(Type::bag_of(Some([Field::unnamed(ty)].into()))))
    }
    let part = |field: usize, finish: fn(Bags) -> Bags| {
        Overload::scalar(vec![("map", MAP)], BAG, move |call| {
            let maps = call.arguments[0].bags();
            let bags = maps.with_rows(Batch::of_column(maps.rows().field(field)));
            Ok(Column::new(Data::Bag(finish(bags)), call.arguments[0].validity()))
        })
    };
    let of_values = |signature: &Signature| bag_of(signature.arguments[0].ty.map_values());
    builtins.add("KEYSET", "A bag of the keys.", [part(0, |bags| bags).described_by(|_| bag_of(Type::Chararray))]);
    builtins.add("VALUELIST", "A bag of the values.", [part(1, |bags| bags).described_by(of_values)]);
    builtins.add(
        "VALUESET",
        "A bag of the distinct values.",
        [part(1, |bags| bags.distinct()).described_by(of_values)],
    );
    let inverse = Overload::scalar(vec![("map", MAP)], MAP, inverse);
    builtins.add("INVERSEMAP", "A map from each value's text to a bag of its keys.", [inverse.can_fail()]);
}

fn inverse(call: &mut Call) -> Result<Column> {
    let maps = call.arguments[0].bags().dense();
    let (values, map_of_entry) = (maps.rows().field(1), groups_of_rows(&maps));
    if matches!(values.data, Data::Tuple(_) | Data::Bag(_) | Data::Map(_) | Data::Dynamic(_))
        && let Some((entry, value)) = values.values().enumerate().find(|(_, value)| value.ty().is_complex())
    {
        call.row = map_of_entry[entry] as usize;
        bail!("INVERSEMAP cannot make a key of {}", value.ty().described());
    }
    let texts: Column =
        Data::Chararray(Strings::build(values.len(), |at, out| text::write_cell(&values, at, out))).into();
    let numbers: Column = map_of_entry.iter().map(|&map| i64::from(map)).collect::<Vec<_>>().into();
    let (groups, firsts) = KeyTable::with_capacity(values.len()).insert(values.len(), &[numbers, texts.clone()]);
    let (starts, order) = rows_by_group(&groups, firsts.len());
    let sizes = starts.windows(2).map(|bag| (bag[1] - bag[0]) as usize);
    let keys = Bags::from_sizes(sizes, Batch::of_column(maps.rows().field(0).take(&order)));
    let entries = Batch::new(firsts.len(), vec![texts.take(&firsts), Data::Bag(keys).into()]);
    Ok(Column::new(Data::Map(maps.keep(&firsts).with_rows(entries)), call.arguments[0].validity()))
}
