//! The names that fields have in a file: `title` for `l::m::title`, and no name twice.

use std::collections::{HashMap, HashSet};

use crate::types::{Field, Schema, Type};

/// The schema with plain names, at every depth.
pub fn plain(schema: &Schema) -> Schema {
    let names = made_unique(schema, shortest_names(schema));
    schema.iter().zip(names).map(|(field, name)| Field::named(name, plain_type(&field.ty))).collect()
}

fn plain_type(ty: &Type) -> Type {
    match (ty, ty.inner_schema()) {
        (Type::Map(Some(values)), _) => Type::map_of(plain_type(values)),
        // Left without a name, the field makes an array of plain values.
        (Type::Bag(_), Some(schema)) if matches!(schema[..], [Field { name: None, .. }]) => {
            ty.with_inner_schema(Some([Field::unnamed(plain_type(&schema[0].ty))].into()))
        }
        (_, Some(schema)) => ty.with_inner_schema(Some(plain(schema))),
        (_, None) => ty.clone(),
    }
}

/// Each field takes back as few of its prefixes as tell it from the others. SQL engines ignore case, so this does too.
fn shortest_names(schema: &Schema) -> Vec<String> {
    let mut prefixes: Vec<Vec<&str>> = Vec::new();
    let mut names = Vec::new();
    for (at, field) in schema.iter().enumerate() {
        let mut steps: Vec<&str> = field.name.iter().flat_map(|name| name.split("::")).collect();
        names.push(steps.pop().map_or_else(|| format!("val_{at}"), str::to_owned));
        prefixes.push(steps);
    }

    loop {
        let mut counts: HashMap<String, usize> = HashMap::new();
        for name in &names {
            *counts.entry(name.to_lowercase()).or_default() += 1;
        }

        let mut has_changed = false;
        for (name, prefixes) in names.iter_mut().zip(&mut prefixes) {
            if counts[&name.to_lowercase()] > 1
                && let Some(prefix) = prefixes.pop()
            {
                *name = format!("{prefix}_{name}");
                has_changed = true;
            }
        }
        if !has_changed {
            return names;
        }
    }
}

/// Numbers the names that still clash. One that the script itself gave has the first claim.
fn made_unique(schema: &Schema, mut names: Vec<String>) -> Vec<String> {
    let mut order: Vec<usize> = (0..names.len()).collect();
    order.sort_by_key(|&at| schema[at].name.as_ref() != Some(&names[at]));

    let mut taken = HashSet::new();
    let clashing: Vec<usize> = order.into_iter().filter(|&at| !taken.insert(names[at].to_lowercase())).collect();

    for at in clashing {
        let mut number = 2;
        while !taken.insert(format!("{}_{number}", names[at]).to_lowercase()) {
            number += 1;
        }
        names[at] = format!("{}_{number}", names[at]);
    }
    names
}
