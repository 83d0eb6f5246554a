//! Pig Latin: turns each statement into nodes of the plan, and keeps what its aliases stand for.

mod aliases;
mod assertions;
mod calls;
pub mod chart;
mod expressions;
mod foreach;
mod frame;
mod generate;
mod group;
mod java_storage;
mod join;
mod keys;
mod load;
mod operators;
mod order;
mod relation;
mod scope;
mod slips;
mod split;
mod store;
mod stream;
pub mod summary;
mod tables;
mod typing;
mod union;
mod unknowns;

use std::cell::RefCell;

pub use aliases::Aliases;
use anyhow::{Result, bail};
pub use load::{ONE_ROW, StandIn};
pub use operators::MAX_PARALLEL;
pub use relation::Relation;
use unknowns::Vagueness;
pub use unknowns::{Assumptions, fixed_start};

use super::limits;
use crate::expr::Expr;
use crate::functions::Registry;
use crate::logical::Plan;
use crate::storage::Places;
use crate::syntax::pig::ast::{self, FunctionSpec, Name, Using};
use crate::syntax::{Diagnostic, Located, Mistakes, Sources, Span};
use crate::types::{Field, Type};

/// How many of the latest aliases the error about an unknown one lists.
const LISTED_ALIASES: usize = 12;

pub struct Planner<'a> {
    pub plan: &'a mut Plan,
    pub aliases: &'a mut Aliases,
    pub registry: &'a Registry,
    pub places: &'a Places,
    pub sources: &'a Sources,
    /// The number of function calls planned so far.
    pub call_sites: &'a mut u32,
    /// Where STOREs that have not run yet will write.
    pub pending_outputs: Vec<std::path::PathBuf>,
    /// Set, with an error, by a LOAD of one of those. The statement can be planned again once they have run.
    pub waits_for_output: bool,
    /// As `pig.store.schema.disambiguate` asks, a field is `name` and not `alias::name` wherever that is clear.
    pub drops_prefixes: bool,
    pub consulted: RefCell<Consulted>,
    /// What is valid as it is written, and hardly what was meant.
    pub warnings: Vec<Diagnostic>,
    /// Set where a missing class, table or input is noted, and is no error.
    pub assumptions: Option<&'a mut Assumptions>,
}

/// What the planning of a statement has depended on, whether or not it succeeded.
#[derive(Default)]
pub struct Consulted {
    /// The relations that it looked for. `@` is the previous one.
    pub aliases: Vec<String>,
    pub has_read_catalog: bool,
    /// The user's code may read any file when it is asked for its schema, and a command's files are fetched.
    pub may_have_read_files: bool,
    pub vagueness: Vagueness,
}

/// An expression, and the name of the field that it would give.
#[derive(Clone)]
struct Named {
    expr: Expr,
    name: Option<String>,
}

impl Named {
    fn unnamed(expr: Expr) -> Named {
        Named { expr, name: None }
    }

    fn ty(&self) -> &Type {
        &self.expr.ty
    }

    fn field(&self) -> Field {
        Field { name: self.name.clone(), ty: self.ty().clone() }
    }
}

impl Planner<'_> {
    pub fn relation(&mut self, relation: &ast::Relation) -> Result<Relation> {
        match relation {
            ast::Relation::Alias(name) => self.assumed_relation(name).map_or_else(|| self.named(name), Ok),
            ast::Relation::Previous(span) => {
                self.consulted.get_mut().aliases.push("@".to_owned());
                let previous = self.aliases.previous.clone().inspect(|found| self.note_relation_read(found, *span));
                Ok(previous.ok_or_else(|| Diagnostic::new(*span, "no relation has been defined yet"))?)
            }
            ast::Relation::Operator(operator) => {
                let mut result = self.operator(operator).at(operator.span)?;
                if self.drops_prefixes {
                    result.schema = result.schema.map(|schema| schema.without_prefixes());
                }

                limits::check_schema(result.schema.as_deref().unwrap_or_default(), operator.span)?;
                self.make_step(&result, operator.span);
                Ok(result)
            }
        }
    }

    /// Records that a relation's node is the result of what is written at `span`, unless it is that of something else.
    fn make_step(&mut self, result: &Relation, span: Span) {
        let node = &mut self.plan.nodes[result.node];
        if node.result_of.is_none() {
            node.result_of = Some(span);
            node.schema = result.schema.clone();
        }
    }

    fn find_relation(&self, name: &Name) -> Option<&Relation> {
        self.consulted.borrow_mut().aliases.push(name.alias().to_owned());
        self.aliases.relations.get(name.alias()).inspect(|found| self.note_relation_read(found, name.span))
    }

    fn named(&self, name: &Name) -> Result<Relation> {
        if let Some(relation) = self.find_relation(name) {
            return Ok(relation.clone());
        }

        let error = Diagnostic::new(name.span, format!("there is no relation named `{}`", name.text));
        if name.masked.is_some() {
            bail!(error.help("a macro sees only the relations that it defines or is given as arguments"));
        }
        if self.aliases.relations.is_empty() {
            bail!(error.help(format!("define it first: `{} = LOAD '…';`", name.text)));
        }

        let known: Vec<&str> = self.aliases.relations.keys().map(String::as_str).collect();
        let latest = &known[known.len().saturating_sub(LISTED_ALIASES)..];
        bail!(error.note(format!("relations defined so far: {}", latest.join(", "))).suggest(&name.text, known))
    }

    /// Several inputs of one operator, each of which must be a different alias.
    fn distinct_inputs(&mut self, inputs: &[&ast::Relation]) -> Result<Vec<Relation>> {
        let relations = Mistakes::gather(inputs.iter().map(|input| self.relation(input)))?;

        for (at, input) in inputs.iter().enumerate() {
            if let ast::Relation::Alias(name) = input
                && relations[..at].iter().any(|other| other.name == relations[at].name)
            {
                let message = format!("`{}` is given twice, and each input needs an alias of its own", name.text);
                let help = format!("copy it first: `{0}2 = FOREACH {0} GENERATE *;`", name.text);
                bail!(Diagnostic::new(name.span, message).help(help));
            }
        }
        Ok(relations)
    }

    pub fn assign(&mut self, alias: Option<&Name>, mut relation: Relation) -> Result<()> {
        self.make_step(&relation, self.plan.nodes[relation.node].span);
        relation.is_vague = self.is_vague_result(&relation);

        if let Some(alias) = alias.map(|name| name.alias().to_owned()) {
            if let Some(stand_in) = self.aliases.stand_ins.shift_remove(&alias) {
                relation = self.stand_in(stand_in, relation.schema)?;
            }

            self.plan.nodes[relation.node].alias.get_or_insert_with(|| alias.clone());
            // After `b = a;`, GROUP and JOIN still name their fields after `a`, as in Apache Pig.
            relation.name.get_or_insert_with(|| alias.clone());
            self.aliases.relations.insert(alias, relation.clone());
        }

        self.aliases.previous = Some(relation);
        Ok(())
    }

    pub fn define(&mut self, name: &Name, function: &Using) {
        self.aliases.functions.insert(name.text.clone(), function.spec.clone());
    }

    /// What a name in USING or in a call stands for, after DEFINE.
    fn defined(&mut self, written: FunctionSpec, span: Span) -> FunctionSpec {
        let Some(defined) = self.aliases.functions.get(&written.name).cloned() else { return written };
        if written.arguments.is_empty() || written.arguments == defined.arguments {
            return defined;
        }

        // `DEFINE CSVExcelStorage org.apache.pig.piggybank.storage.CSVExcelStorage;` only shortens a name.
        if defined.arguments.is_empty() && defined.name.rsplit('.').next() == Some(&written.name) {
            return FunctionSpec { name: defined.name, arguments: written.arguments };
        }

        let message = format!("these arguments are not used, since `{}` has those of its DEFINE", written.name);
        let help = if defined.name == written.name {
            "to use these, give the DEFINE another name".to_owned()
        } else {
            format!("to use these, write `{}` in place of `{}`", defined.name, written.name)
        };
        self.warnings.push(Diagnostic::new(span, message).help(help));
        defined
    }

    /// The loader or the storer after USING, and its place. Without USING, it is PigStorage, at `otherwise`.
    fn storage_function(&mut self, using: Option<&Using>, otherwise: Span) -> (FunctionSpec, Span) {
        let Some(using) = using else {
            return (FunctionSpec { name: "PigStorage".to_owned(), arguments: Vec::new() }, otherwise);
        };
        let spec = self.defined(using.spec.clone(), using.span);
        (self.imported(spec), using.span)
    }
}
