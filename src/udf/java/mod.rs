//! Java functions, which run unchanged in a JVM against Apache Pig's own API. Their worker is in `runtimes/java/`.

mod algebraic;
mod classes;
mod install;
mod launch;
mod libraries;
mod storage;
mod worker_jar;

use std::sync::Arc;

use anyhow::{Result, bail};
pub use classes::is_installed_piggybank;
pub use install::install_java;
pub use launch::Jvm;
pub use libraries::usual_jars;
pub use storage::{JavaStorage, Overwrite, StoreStep};

use super::function::{self, Remote};
use super::schemas::{fields_value, result_field, rows_of, schema_of, texts_of, texts_value};
use super::wire::DAMAGED;
use super::workers::{Ask, explained};
use super::{Language, Udfs};
use crate::functions::{ANY, Bound, Definition, Kernel, Overload, Signature};
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::{Field, Type, Value, cast};

/// From a class's name and a bag of its constructor's arguments.
pub fn spec_of(row: &[Value]) -> FunctionSpec {
    FunctionSpec { name: row[0].to_string(), arguments: texts_of(&row[1]) }
}

fn spec_row(spec: &FunctionSpec) -> Vec<Value> {
    vec![Value::text(&*spec.name), texts_value(&spec.arguments)]
}

pub fn definition(udfs: &Udfs, name: &str, spec: FunctionSpec) -> Arc<Definition> {
    let udfs = udfs.clone();
    function::definition(name, move |signature| {
        let arguments = [&spec.arguments[..], &signature.options].concat();
        bind(&udfs, FunctionSpec { name: spec.name.clone(), arguments }, signature)
    })
}

fn ask(udfs: &Udfs, ask: Ask, request: Vec<Value>, name: &str) -> Result<Vec<Value>> {
    let reply = udfs.with_worker(Language::Java, |worker| worker.ask(ask, 0, request));
    reply.map_err(|error| explained(error, &format!("cannot use {name}")).into())
}

fn bind(udfs: &Udfs, spec: FunctionSpec, signature: &Signature) -> Result<Bound> {
    let (spec, parameters) = choose_class(udfs, spec, signature)?;
    let given = || signature.arguments.iter().zip(&parameters);
    let is_uncast = |(field, to): (&Field, &Type)| cast::is_identity(&field.ty, to);
    let as_received = |(field, to): (&Field, &Type)| {
        if is_uncast((field, to)) { field.clone() } else { field.retyped(to.clone()) }
    };
    let arguments: Vec<Field> = given().map(as_received).collect();

    let mut request = spec_row(&spec);
    request.extend([Value::text(udfs.next_number().to_string()), fields_value(&arguments)]);
    let reply = ask(udfs, Ask::Bind, request.clone(), &signature.name)?;
    let [declared, context, is_algebraic, accumulates, cache_files] = &reply[..] else { bail!(DAMAGED) };
    udfs.0.jvm.link_files(&udfs.registered().folder, texts_of(cache_files))?;

    // Each instance starts from what the class has left in its UDFContext.
    request.push(context.clone());
    let remote = Arc::new(Remote {
        udfs: udfs.clone(),
        language: Language::Java,
        site: udfs.new_site(request),
        name: signature.name.clone(),
        result: result_field(schema_of(declared)),
        accumulates: *accumulates == Value::Boolean(true),
    });

    let takes_one_bag = matches!(&arguments[..], [Field { ty: Type::Bag(_), .. }]) && given().all(is_uncast);
    let mut bound = remote.bound(parameters);
    if *is_algebraic == Value::Boolean(true) && takes_one_bag {
        bound.overload.kernel = Kernel::Aggregate(algebraic::aggregate(remote));
    }
    Ok(bound)
}

/// Follows `getArgToFuncMapping` to the class for these arguments, and the types that it wants them in.
fn choose_class(udfs: &Udfs, spec: FunctionSpec, signature: &Signature) -> Result<(FunctionSpec, Vec<Type>)> {
    let reply = ask(udfs, Ask::Overloads, spec_row(&spec), &signature.name)?;
    let choices = reply.first().map(rows_of).unwrap_or_default();
    if choices.is_empty() {
        return Ok((spec, vec![ANY; signature.arguments.len()]));
    }

    let overload = |choice: &Vec<Value>| {
        let fields = schema_of(&choice[2]).unwrap_or([].into());
        let overload =
            Overload::scalar(fields.iter().map(|field| ("value", field.ty.clone())).collect(), ANY, |_| unreachable!());
        if choice[3] == Value::Boolean(true) { overload.variadic() } else { overload }
    };
    let overloads = choices.iter().map(overload).collect();
    let definition = Definition { name: signature.name.clone(), family: "", summary: String::new(), overloads };
    let (at, parameters) = definition.choose(&signature.arguments)?;

    let chosen = spec_of(&choices[at]);
    let arguments = if spec.arguments.is_empty() { chosen.arguments } else { spec.arguments };
    Ok((FunctionSpec { name: chosen.name, arguments }, parameters))
}
