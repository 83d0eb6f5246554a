//! Finds a function by name, and picks the overload that fits the arguments.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::{ANY, Overload, Signature, aggregates, bloom, collections, datetime, math, patterns, statistics, strings};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type};

const BUILTIN_PACKAGE: &str = "org.apache.pig.builtin.";

pub struct Definition {
    pub name: String,
    pub family: &'static str,
    /// One sentence, for `help` and the reference. Pig's typed variants, such as `IntSum`, have none.
    pub summary: String,
    pub overloads: Vec<Overload>,
}

/// A source of functions beyond the builtins, such as the script's own.
pub trait Resolver: Send + Sync {
    fn resolve(&self, name: &str) -> Option<Arc<Definition>>;
    /// The names to offer in completions and suggestions.
    fn names(&self) -> Vec<&str>;
}

impl Resolver for Arc<Definition> {
    fn resolve(&self, name: &str) -> Option<Arc<Definition>> {
        (self.name == name).then(|| self.clone())
    }

    fn names(&self) -> Vec<&str> {
        vec![&self.name]
    }
}

/// The builtins, in the order of the reference.
#[derive(Default)]
pub(super) struct Builtins {
    pub by_name: IndexMap<String, Arc<Definition>>,
    family: &'static str,
}

pub(super) static BUILTINS: LazyLock<Builtins> = LazyLock::new(|| {
    let mut builtins = Builtins::default();
    for (family, register) in [
        ("Aggregates", aggregates::register as fn(&mut Builtins)),
        ("Statistics", statistics::register),
        ("Strings", strings::register),
        ("Regular expressions", patterns::register),
        ("Math", math::register),
        ("Datetimes", datetime::register),
        ("Tuples, bags and maps", collections::register),
        ("Bloom filters", bloom::register),
    ] {
        builtins.family = family;
        register(&mut builtins);
    }
    builtins
});

impl Builtins {
    /// Of overloads that fit equally well, as all do for a bytearray, the first is taken.
    pub fn add(&mut self, name: &str, summary: &str, overloads: impl IntoIterator<Item = Overload>) {
        let overloads = overloads.into_iter().collect();
        let definition =
            Definition { name: name.to_owned(), family: self.family, summary: summary.to_owned(), overloads };
        self.by_name.insert(name.to_owned(), Arc::new(definition));
    }

    /// Also adds each overload under a name of its own, as Pig's `IntSum` is SUM of ints.
    pub fn add_with_variants(&mut self, name: &str, summary: &str, overloads: Vec<(String, Overload)>) {
        self.add(name, summary, overloads.iter().map(|(_, overload)| overload.clone()));
        for (variant, overload) in overloads.into_iter().filter(|(variant, _)| !variant.is_empty()) {
            self.add(&variant, "", [overload]);
        }
    }
}

/// The overload that a call uses.
#[derive(Clone)]
pub struct Bound {
    pub overload: Overload,
    /// The type to cast each argument to.
    pub parameters: Vec<Type>,
    pub result: Field,
}

#[derive(Default)]
pub struct Registry {
    resolvers: Vec<Box<dyn Resolver>>,
}

impl Registry {
    /// Its functions hide those of the same names from before.
    pub fn add(&mut self, resolver: impl Resolver + 'static) {
        self.resolvers.push(Box::new(resolver));
    }

    /// The names that users call.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let documented = BUILTINS.by_name.values().filter(|definition| !definition.summary.is_empty());
        documented
            .map(|definition| definition.name.as_str())
            .chain(self.resolvers.iter().flat_map(|resolver| resolver.names()))
    }

    pub fn find(&self, name: &str) -> Result<Arc<Definition>> {
        let short = name.strip_prefix(BUILTIN_PACKAGE).unwrap_or(name);
        let added = self.resolvers.iter().rev().find_map(|resolver| resolver.resolve(name));
        if let Some(definition) = added.or_else(|| BUILTINS.by_name.get(short).cloned()) {
            return Ok(definition);
        }
        bail!(
            Diagnostic::new(Span::default(), format!("there is no function named `{name}`"))
                .suggest(short, self.names())
        )
    }

    pub fn bind(&self, signature: &Signature) -> Result<Bound> {
        let definition = self.find(&signature.name)?;
        let fits =
            definition.overloads.iter().filter_map(|overload| Some((fit(overload, &signature.arguments)?, overload)));
        let Some(((_, parameters), overload)) = fits.min_by_key(|((cost, _), _)| *cost) else {
            bail!(mismatch(&definition, &signature.arguments));
        };
        let result = match overload.describe {
            Some(describe) => describe(signature)?,
            None => Field::unnamed(overload.returns.clone()),
        };
        Ok(Bound { overload: overload.clone(), parameters, result })
    }
}

/// How far the arguments are from the overload's parameters, and the parameter for each.
fn fit(overload: &Overload, arguments: &[Field]) -> Option<(usize, Vec<Type>)> {
    let declared = &overload.parameters;
    let is_right_count =
        if overload.is_variadic { arguments.len() + 1 >= declared.len() } else { arguments.len() == declared.len() };
    let parameters = (0..arguments.len()).map(|at| Some(declared.get(at).or(declared.last())?.1.clone()));
    let parameters: Vec<Type> = parameters.collect::<Option<_>>().filter(|_| is_right_count)?;
    let costs = arguments.iter().zip(&parameters).map(|(argument, parameter)| cost(&argument.ty, parameter));
    Some((costs.sum::<Option<usize>>()?, parameters))
}

fn cost(argument: &Type, parameter: &Type) -> Option<usize> {
    const LOOSE: usize = 10;
    match (argument, parameter) {
        (_, &ANY) => Some(LOOSE),
        (Type::Bag(_), Type::Bag(Some(_))) => {
            match (argument.inner_schema().map(|fields| &fields[..]), parameter.inner_schema()) {
                (Some([only]), Some(wanted)) => cost(&only.ty, &wanted[0].ty),
                (Some(_), _) => None,
                (None, _) => Some(LOOSE),
            }
        }
        _ if argument.same_kind(parameter) => Some(0),
        (Type::Null | Type::Bytearray, _) => Some(LOOSE),
        _ => parameter.numeric_rank()?.checked_sub(argument.numeric_rank()?),
    }
}

fn mismatch(definition: &Definition, arguments: &[Field]) -> Diagnostic {
    let given: Vec<String> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
    let mut error = Diagnostic::new(Span::default(), format!("{} cannot take ({})", definition.name, given.join(", ")));
    for overload in &definition.overloads {
        error = error.note(format!("it takes ({})", overload.parameter_list()));
    }
    error
}
