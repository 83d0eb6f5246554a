//! Decides, once for a LOAD, which key of the objects each field takes.
//!
//! At each depth, a field takes the key of its name, or else the one that differs only in case and punctuation. Failing
//! both, it takes the key at its position, if all the objects have as many keys as there are fields, in one order.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::documents::JsonRecords;
use super::shape::Shape;
use crate::storage::text::delimited::header;
use crate::storage::text::scan::sample::Sampler;
use crate::storage::{InputFile, Request};
use crate::types::{Field, Schema, Type};

/// An input up to this size is read through, where a sample leaves a field without a key of its name.
const MOST_SURVEYED_BYTES: u64 = 64 << 20;
const MOST_DEPTH: usize = 32;

/// How a field finds its key.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    /// The key has the field's name.
    Named,
    /// The key differs from the name only in case and punctuation.
    Alike(Vec<u8>),
    /// The key is at the field's position.
    Placed(Vec<u8>),
    /// Any key that differs from the name only in case.
    AnyCase,
    /// No key was seen for it.
    #[default]
    Missing,
}

/// The choices for one tuple's fields. A bag or a map has those of the tuples in it.
#[derive(Default, Serialize, Deserialize)]
pub struct Matching {
    fields: Vec<(Choice, Matching)>,
    /// The keys that the objects have, written out for a warning.
    pub keys_seen: String,
    /// Whether the values are not objects, as with an array of strings, so that no field looks for a key.
    is_keyless: bool,
    /// Whether the schema is meant to hold all that the objects have.
    pub is_complete: bool,
}

static UNDECIDED: (Choice, Matching) =
    (Choice::Missing, Matching { fields: Vec::new(), keys_seen: String::new(), is_keyless: false, is_complete: false });

impl Matching {
    pub fn decide(schema: &Schema, files: &[InputFile], request: &Request) -> Result<Matching> {
        let sampler = Sampler { request, records: &JsonRecords, seekable: &JsonRecords };
        let mut shape = Shape::default();
        let mut matching = Matching::of_tuple(schema, &shape);

        // No later object can change the choice of a key that has the field's name.
        sampler.spread(files, &mut |stretch| {
            shape.add_lines(&stretch.text, depth_of(schema));
            matching = Matching::of_tuple(schema, &shape);
            matching.has(&|choice| *choice != Choice::Named)
        })?;

        let is_in_doubt =
            |matching: &Matching| matching.has(&|choice| matches!(choice, Choice::Placed(_) | Choice::Missing));
        if is_in_doubt(&matching) && files.iter().map(|file| file.size).sum::<u64>() <= MOST_SURVEYED_BYTES {
            let mut bytes_read = 0;
            sampler.all(files, &mut |stretch| {
                bytes_read += stretch.text.len() as u64;
                shape.add_lines(&stretch.text, depth_of(schema));
                matching = Matching::of_tuple(schema, &shape);
                is_in_doubt(&matching) && bytes_read < MOST_SURVEYED_BYTES
            })?;
        }
        Ok(matching)
    }

    /// For a schema that was made from this shape. Whatever else the objects turn out to have is worth a warning.
    pub fn of_own_shape(schema: &Schema, shape: &Shape) -> Matching {
        let mut matching = Matching::of_tuple(schema, shape);
        matching.mark_complete();
        matching
    }

    /// Each field takes the key of its name in any case, and no other. Nothing is read for that.
    pub fn by_names(schema: &Schema) -> Matching {
        let field = |field: &Field| (Choice::AnyCase, Matching::by_names_within(&field.ty));
        Matching { fields: schema.iter().map(field).collect(), ..Matching::default() }
    }

    fn by_names_within(ty: &Type) -> Matching {
        match ty {
            Type::Map(Some(values)) => Matching::by_names_within(values),
            _ => ty.inner_schema().map(Matching::by_names).unwrap_or_default(),
        }
    }

    fn mark_complete(&mut self) {
        self.is_complete = true;
        self.fields.iter_mut().for_each(|(_, inner)| inner.mark_complete());
    }

    pub fn field(&self, index: usize) -> &(Choice, Matching) {
        self.fields.get(index).unwrap_or(&UNDECIDED)
    }

    fn has(&self, test: &dyn Fn(&Choice) -> bool) -> bool {
        !self.is_keyless && self.fields.iter().any(|(choice, inner)| test(choice) || inner.has(test))
    }

    fn of(ty: &Type, shape: &Shape) -> Matching {
        match (ty, ty.inner_schema()) {
            (Type::Map(Some(values)), _) => Matching::of(values, &shape.of_all_members()),
            (_, Some(schema)) => Matching::of_tuple(schema, shape),
            _ => Matching::default(),
        }
    }

    fn of_tuple(schema: &Schema, shape: &Shape) -> Matching {
        let names: Vec<&[u8]> =
            schema.iter().map(|field| field.name.as_deref().unwrap_or_default().as_bytes()).collect();
        let key_names = header::names(&Vec::from_iter(shape.keys.keys()));
        let places = key_places(&names, &key_names, shape);
        let unseen = Shape::default();

        let field = |index: usize| {
            let name = names[index];
            let ty = &schema[index].ty;
            let Some((key, member)) = places[index].and_then(|place| shape.keys.get_index(place)) else {
                // A field without a name takes the whole value.
                return match name {
                    [] => (Choice::Named, Matching::of(ty, shape)),
                    _ => (Choice::Missing, Matching::of(ty, &unseen)),
                };
            };
            let choice = match key {
                _ if key == name => Choice::Named,
                _ if are_alike(key, name) || key_names.iter().any(|own| own.as_bytes() == name) => {
                    Choice::Alike(key.clone())
                }
                _ => Choice::Placed(key.clone()),
            };
            (choice, Matching::of(ty, &member.shape))
        };
        Matching {
            fields: (0..schema.len()).map(field).collect(),
            keys_seen: shape.written_keys(),
            is_keyless: shape.has_simple_values && shape.object_count == 0,
            is_complete: false,
        }
    }
}

/// For each name, the place of its key among the shape's. `key_names` are the names that `-header` would give those.
fn key_places(names: &[&[u8]], key_names: &[String], shape: &Shape) -> Vec<Option<usize>> {
    let mut places: Vec<Option<usize>> = names.iter().map(|&name| shape.keys.get_index_of(name)).collect();

    // AutoStorage names the fields so, and there `a_b` may stand for "a b", where "a_b" comes later.
    let own_place = |name: &&[u8]| key_names.iter().position(|own| own.as_bytes() == *name);
    if places.contains(&None) && names.iter().all(|name| own_place(name).is_some()) {
        return names.iter().map(own_place).collect();
    }

    for (index, name) in names.iter().enumerate() {
        if places[index].is_none() {
            let is_free_and_alike =
                |(place, key): (usize, &Vec<u8>)| are_alike(key, name) && !places.contains(&Some(place));
            places[index] = shape.keys.keys().enumerate().position(is_free_and_alike);
        }
    }

    if !shape.varies && shape.keys.len() == names.len() {
        for (index, name) in names.iter().enumerate() {
            if places[index].is_none() && !name.is_empty() && !places.contains(&Some(index)) {
                places[index] = Some(index);
            }
        }
    }
    places
}

/// Whether two names differ only in case and punctuation.
pub fn are_alike(key: &[u8], name: &[u8]) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).map(u8::to_ascii_lowercase)
    }
    !name.is_empty() && letters(key).eq(letters(name))
}

/// How many objects and arrays can lie within each other in a value that the schema looks into.
fn depth_of(schema: &Schema) -> usize {
    fn of_type(ty: &Type) -> usize {
        match (ty, ty.inner_schema()) {
            (Type::Map(Some(values)), _) => 1 + of_type(values),
            (_, Some(schema)) => 1 + depth_of(schema),
            _ => 0,
        }
    }
    (1 + schema.iter().map(|field| of_type(&field.ty)).max().unwrap_or(0)).min(MOST_DEPTH)
}
