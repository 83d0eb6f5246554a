//! Apache DataFu's commonest functions, under their Java names. Each file is one of its packages.

mod bags;
mod hash;
mod sessions;
mod sets;
mod statistics;
mod util;

use anyhow::Result;

use super::collections::BAG;
use super::registry::Builtins;
use super::{Call, Overload, Signature};
use crate::batch::{Bags, Column, Data};
use crate::types::{Field, Type};

pub const PACKAGE: &str = "datafu.pig";

pub fn register(library: &mut Builtins) {
    for (package, register) in [
        (".stats", statistics::register as fn(&mut Builtins)),
        (".bags", bags::register),
        (".sets", sets::register),
        (".sessions", sessions::register),
        (".hash", hash::register),
        (".util", util::register),
    ] {
        library.enter_package(PACKAGE.to_owned() + package);
        register(library);
    }
}

/// A function from a bag to a bag. `function` is given dense bags, and a null bag gives null.
fn of_bag(function: fn(&Bags, &mut Call) -> Result<Data>) -> Overload {
    Overload::scalar(vec![("bag", BAG)], BAG, move |call| {
        let bags = call.arguments[0].bags().dense();
        let results = function(&bags, call)?;
        Ok(Column::new(results, call.arguments[0].validity()))
    })
}

/// The parameters of a variadic function of bags.
fn several_bags() -> Vec<(&'static str, Type)> {
    vec![("bag", BAG), ("more", BAG)]
}

/// Describes a bag with the first argument's fields.
fn like_first_bag(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(Type::bag_of(signature.arguments[0].ty.inner_schema().cloned())))
}

/// Describes a bag with the first argument's fields and one more.
fn first_bag_with(signature: &Signature, last: Field) -> Field {
    let fields = signature.arguments[0].ty.inner_schema();
    let longer = fields.map(|fields| fields.iter().cloned().chain([last]).collect());
    Field::unnamed(Type::bag_of(longer))
}
