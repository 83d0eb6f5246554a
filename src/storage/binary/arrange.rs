//! Finds a LOAD's fields among those of a file that has a schema of its own, which may differ from file to file.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::batch::{Batch, Column, Data, Need};
use crate::storage::Request;
use crate::storage::hive::partition_value;
use crate::types::{Field, Schema, Type, Value};

/// How fields are found.
#[derive(Clone, Copy, Default)]
pub struct Matching {
    /// Whether the script gave the schema. If the files did, a cast that could lose something is refused.
    pub is_declared: bool,
    /// Whether a field is found by its position alone, whatever its name.
    pub by_position: bool,
}

/// What an Avro schema says of a field besides its name and type.
#[derive(Clone, Default)]
pub struct Hint {
    pub aliases: Vec<String>,
    pub default: Value,
    /// The hints for the fields within this one.
    pub inner: Vec<Hint>,
}

/// For each wanted field, where it is in the file.
pub struct Arrangement(Vec<Source>);

enum Source {
    /// The file's field of this number, and how to arrange the fields within it if they are not the wanted ones.
    Field(usize, Option<Arrangement>),
    /// The value of a field that the file lacks, or that is not needed.
    Constant(Value),
}

impl Arrangement {
    /// `own` is the file's schema. A field that it lacks is taken from a folder above the file that is named
    /// `field=value`, if there is one.
    pub fn new(
        file: &Path,
        own: &Schema,
        request: &Request,
        matching: Matching,
        hints: &[Hint],
    ) -> Result<Arrangement> {
        let wanted = request.data_schema.as_ref().unwrap_or(own);
        let Arrangement(mut sources) = Arrangement::of(own, wanted, &request.need, matching, hints)?;
        let in_folder = |field: &Field| partition_value(file, field.name.as_deref()?);

        let mut has_any = false;
        let mut lacks_any = false;
        for (at, field) in wanted.iter().enumerate() {
            if find(own, wanted, at, matching, hints.get(at)).is_some() {
                has_any = true;
                continue;
            }
            match in_folder(field) {
                Some(_) if request.need.field(at).is_nothing() => {}
                Some(value) => sources[at] = Source::Constant(value),
                None => lacks_any = true,
            }
        }
        ensure!(has_any || !lacks_any, "it has none of the fields that are loaded; its fields are ({own})");

        // AS may name more fields than the loader has.
        let further = request.declared.iter().flat_map(|declared| declared.iter().skip(wanted.len()));
        sources.extend(further.map(|field| Source::Constant(in_folder(field).unwrap_or_default())));
        Ok(Arrangement(sources))
    }

    fn of(own: &[Field], wanted: &[Field], need: &Need, matching: Matching, hints: &[Hint]) -> Result<Arrangement> {
        let mut sources = Vec::with_capacity(wanted.len());

        for (at, field) in wanted.iter().enumerate() {
            let need = need.field(at);
            if need.is_nothing() {
                sources.push(Source::Constant(Value::Null));
                continue;
            }

            let hint = hints.get(at);
            let Some(index) = find(own, wanted, at, matching, hint) else {
                sources.push(Source::Constant(hint.map_or(Value::Null, |hint| hint.default.clone())));
                continue;
            };

            let inner_hints = hint.map_or(&[][..], |hint| &hint.inner);
            let inner = Arrangement::within(&own[index], &field.ty, need, matching, inner_hints)?;
            sources.push(Source::Field(index, inner));
        }
        Ok(Arrangement(sources))
    }

    /// How to arrange what the file's field `own` holds, for it to be of the wanted type. `None` leaves it as it is.
    fn within(own: &Field, wanted: &Type, need: &Need, outer: Matching, hints: &[Hint]) -> Result<Option<Arrangement>> {
        if own.ty == *wanted {
            return Ok(None);
        }

        if own.ty.same_kind(wanted)
            && let Some(own_fields) = own.ty.inner_schema()
            && let Some(wanted_fields) = wanted.inner_schema()
        {
            // The one field of an array's elements has any name, or none.
            let by_position = matches!(wanted, Type::Bag(_)) && own_fields.len() == 1 && wanted_fields.len() == 1;
            let matching = Matching { by_position, ..outer };
            return Arrangement::of(own_fields, wanted_fields, need, matching, hints).map(Some);
        }

        // A map's entries are arranged as rows of a key and a value.
        if let (Type::Map(Some(own_values)), Type::Map(Some(wanted_values))) = (&own.ty, wanted) {
            let entry = |values: &Type| [Type::Chararray, values.clone()].map(Field::unnamed);
            let hints = [Hint::default(), Hint { inner: hints.to_vec(), ..Hint::default() }];
            let matching = Matching { by_position: false, ..outer };
            return Arrangement::of(&entry(own_values), &entry(wanted_values), &Need::All, matching, &hints).map(Some);
        }

        ensure!(
            outer.is_declared || is_widening(&own.ty, wanted),
            "it has `{own}`, where the files had {} when the LOAD was checked; run the LOAD again",
            wanted.described()
        );
        Ok(None)
    }

    /// What is needed of the file's fields, given what is of the wanted ones.
    pub fn need_of_file(&self, need: &Need) -> Need {
        let mut own = Need::SHAPE;
        for (at, source) in self.0.iter().enumerate() {
            match source {
                Source::Field(index, None) => own.add_field(*index, need.field(at)),
                Source::Field(index, Some(_)) => own.add_field(*index, &Need::All),
                Source::Constant(_) => {}
            }
        }
        own
    }

    /// For each wanted field, the one of the file's that it comes from.
    #[cfg(feature = "arrow")]
    pub fn sources(&self) -> impl Iterator<Item = Option<usize>> {
        self.0.iter().map(|source| if let Source::Field(index, _) = source { Some(*index) } else { None })
    }

    /// Turns rows of the file's fields into rows of the wanted ones.
    pub fn apply(&self, rows: &Batch) -> Batch {
        let column = |source: &Source| match source {
            Source::Constant(value) => Column::constant(value, rows.len()),
            Source::Field(index, None) => rows.field(*index),
            Source::Field(index, Some(inner)) => inner.apply_within(rows.field(*index)),
        };
        Batch::new(rows.len(), self.0.iter().map(column).collect())
    }

    /// Arranges what a column of tuples, bags or maps holds.
    fn apply_within(&self, column: Column) -> Column {
        let data = match column.data {
            Data::Tuple(fields) => Data::Tuple(self.apply(&fields)),
            Data::Bag(bags) => Data::Bag(bags.with_rows(self.apply(bags.rows()))),
            Data::Map(maps) => Data::Map(maps.with_rows(self.apply(maps.rows()))),
            other => other,
        };
        Column::new(data, column.nulls)
    }
}

/// Whether the field at this place can only be found by it. Hive once named ORC's columns `_col0` and so on.
pub fn has_no_name(field: &Field, at: usize) -> bool {
    field.name.as_ref().is_none_or(|name| name.strip_prefix("_col").is_some_and(|number| number.parse() == Ok(at)))
}

/// Where `wanted[at]` is among `own`. An exact name wins over one in other letters, since Hive writes all names small.
pub fn find(own: &[Field], wanted: &[Field], at: usize, matching: Matching, hint: Option<&Hint>) -> Option<usize> {
    let sought = &wanted[at];
    let is_in_place = |field: &Field| field.name == sought.name || has_no_name(field, at) || sought.name.is_none();
    if matching.by_position || own.get(at).is_some_and(is_in_place) {
        return (at < own.len()).then_some(at);
    }

    let name = sought.name.as_deref()?;
    let position_of =
        |test: &dyn Fn(&str) -> bool| own.iter().position(|field| field.name.as_deref().is_some_and(test));
    let is_alias = |own: &str| hint.is_some_and(|hint| hint.aliases.iter().any(|alias| alias == own));
    let is_wanted_exactly = |own: &str| wanted.iter().any(|field| field.name.as_deref() == Some(own));
    let is_in_other_case = |own: &str| own.eq_ignore_ascii_case(name) && !is_wanted_exactly(own);

    let by_name =
        position_of(&|own| own == name).or_else(|| position_of(&is_alias)).or_else(|| position_of(&is_in_other_case));
    if by_name.is_none() && has_no_name(sought, at) && at < own.len() {
        return Some(at);
    }
    by_name
}

/// Whether values of the type `from` may be read as `to` without the script's asking for a cast.
pub fn is_widening(from: &Type, to: &Type) -> bool {
    if from.same_kind(to) || from.is_untyped() || to.is_untyped() {
        return true;
    }

    match (from, to) {
        (_, Type::Chararray) => !from.is_complex(),
        // These rank higher, but lose digits.
        (Type::Int | Type::Long, Type::Float) | (Type::Float | Type::Double, Type::BigInteger) => false,
        _ => from.numeric_rank().zip(to.numeric_rank()).is_some_and(|(from, to)| from <= to),
    }
}
