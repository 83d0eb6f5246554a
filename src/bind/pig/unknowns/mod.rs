//! Binds a script that lacks a class, a table, an input or a parameter's value, as `pig check` must.
//!
//! What is missing is noted as a need. A value that depends on it has no type, and a relation no schema:
//!
//! ```text
//! a = LOAD 'in' AS (id:int, s:chararray);
//! b = FOREACH a GENERATE id, my.Parse(s) AS p;     needs `my.Parse`; b is vague, and is {id: int, p: bytearray}
//! c = FOREACH b GENERATE p.city, idd;              `p.city` may be right, and `idd` cannot be
//! ```
//!
//! A statement that reads a vague relation records the places at which it met something untyped. An error about such a
//! place is excused, and its expression becomes one more unknown value.

mod storage;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
pub use storage::fixed_start;

use super::load::NO_AS;
use super::scope::Scope;
use super::{Named, Planner, Relation};
use crate::batch::Batch;
use crate::bind::sql::Drafts;
use crate::expr::Expr;
use crate::logical::Operator;
use crate::syntax::pig::ast::{self, ColumnRef, ExprKind, FunctionSpec, Name, OperatorKind, Statement, StatementKind};
use crate::syntax::{Diagnostic, Mistakes, Need, Span, closest_name, has_stand_in};
use crate::types::{Field, Type};
use crate::udf::{StreamCommand, Udfs};

/// What a check has had to take on trust so far.
#[derive(Default)]
pub struct Assumptions {
    pub needs: Vec<Need>,
    pub drafts: Drafts,
    /// The paths that the script would have written.
    pub written: BTreeSet<PathBuf>,
    /// The functions whose DEFINE could not be read.
    pub broken_definitions: Vec<String>,
    /// Text that could not be read may have defined functions.
    pub has_hidden_functions: bool,
    pub has_hidden_relations: bool,
}

/// What the statement in hand has met that is not known.
#[derive(Default)]
pub struct Vagueness {
    is_vague: bool,
    places: Vec<Span>,
}

impl Vagueness {
    /// The mistakes in an error that no value of the unknowns could put right.
    pub fn sure_mistakes(&self, error: anyhow::Error, span: Span) -> Mistakes {
        let mut mistakes = Mistakes::from_error(error, span);
        mistakes.retain(|mistake| !self.is_within(mistake.span) && !has_stand_in(&mistake.message));
        mistakes
    }

    fn is_within(&self, span: Span) -> bool {
        self.places.iter().any(|&place| span.contains(place))
    }
}

impl Planner<'_> {
    /// Whether the statement depends on something unknown. Outside a check, none does.
    pub(super) fn is_vague(&self) -> bool {
        self.consulted.borrow().vagueness.is_vague
    }

    pub(super) fn is_vague_within(&self, span: Span) -> bool {
        self.consulted.borrow().vagueness.is_within(span)
    }

    fn make_vague(&self) {
        self.consulted.borrow_mut().vagueness.is_vague = true;
    }

    fn note_vague_place(&self, span: Span) {
        self.make_vague();
        self.consulted.borrow_mut().vagueness.places.push(span);
    }

    pub(super) fn note_relation_read(&self, relation: &Relation, span: Span) {
        match relation.schema {
            _ if !relation.is_vague => {}
            Some(_) => self.make_vague(),
            None => self.note_vague_place(span),
        }
    }

    /// Whether what the statement has made is vague. A parameter in AS may stand for any fields.
    pub(super) fn is_vague_result(&self, relation: &Relation) -> bool {
        let has_unknown_name = || relation.schema.iter().flat_map(|schema| schema.names()).any(has_stand_in);
        self.assumptions.is_some() && (self.is_vague() || has_unknown_name())
    }

    pub(super) fn unknown_value(&self, name: Option<String>, span: Span) -> Named {
        self.note_vague_place(span);
        Named { expr: Expr::field(0, Type::Bytearray).at(span), name }
    }

    fn unknown_relation(&mut self, span: Span) -> Relation {
        self.note_vague_place(span);
        self.derive(no_rows(), &[], None, span)
    }

    /// For an alias that is not defined, but that a parameter or unread text may define.
    pub(super) fn assumed_relation(&mut self, name: &Name) -> Option<Relation> {
        let assumptions = self.assumptions.as_ref()?;
        if self.aliases.relations.contains_key(name.alias()) {
            return None;
        }

        let may_be_parameters = name.masked.is_none() && self.aliases.relations.keys().any(|alias| has_stand_in(alias));
        if !(assumptions.has_hidden_relations || has_stand_in(&name.text) || may_be_parameters) {
            return None;
        }
        Some(Relation { name: Some(name.text.clone()), ..self.unknown_relation(name.span) })
    }

    /// Defines a command for STREAM whose DEFINE has a mistake.
    pub fn assume_command(&mut self, name: &Name) {
        self.aliases.commands.insert(name.text.clone(), StreamCommand::default());
    }

    /// Defines the aliases of a statement that could not be bound, so that the statements after it can be.
    pub fn assume_results(&mut self, statement: &Statement) -> Result<()> {
        if let StatementKind::Assign { alias, relation: ast::Relation::Operator(operator) } = &statement.kind
            && let OperatorKind::Filter(input, _) | OperatorKind::Limit(input, _) | OperatorKind::Order { input, .. } =
                &operator.kind
            && let Ok(input) = self.relation(input)
        {
            return self.assign(alias.as_ref(), Relation { name: None, ..input });
        }

        let unknown = self.unknown_relation(statement.span);
        self.assign(None, unknown.clone())?;
        statement.assigned().into_iter().try_for_each(|alias| self.assign(Some(alias), unknown.clone()))
    }

    /// What is to be made of the outcome of binding an expression.
    pub(super) fn allowing_for_unknowns(&self, written: &ast::Expr, outcome: Result<Named>) -> Result<Named> {
        let span = written.span;
        if self.assumptions.is_some() && is_parameter(written) {
            return Ok(self.unknown_value(None, span));
        }
        if !self.is_vague() {
            return outcome;
        }

        let value = match outcome {
            Ok(value) => value,
            Err(error) => {
                self.consulted.borrow().vagueness.sure_mistakes(error, span).into_result()?;
                return Ok(self.unknown_value(own_name(written), span));
            }
        };

        // Pig takes an untyped operand for a double, so such a result's type is a guess too.
        let is_computed = matches!(written.kind, ExprKind::Arithmetic(..) | ExprKind::Negate(_) | ExprKind::Call(..));
        if is_computed && value.ty().is_numeric() && self.is_vague_within(span) {
            return Ok(self.unknown_value(value.name, span));
        }

        if says_little(value.ty()) && value.expr.as_constant().is_none() {
            self.note_vague_place(span);
        }
        Ok(value)
    }

    /// A column that the scope lacks may be one of those whose names or number are not known.
    pub(super) fn note_missing_column(&self, column: &ColumnRef, scope: &Scope) {
        let may_be_it = |field: &Field| match (&field.name, column) {
            (Some(own), _) if has_stand_in(own) => true,
            (None, ColumnRef::Name(_)) => field.ty.is_untyped(),
            (Some(own), ColumnRef::Name(name)) => field.ty.is_untyped() && name.text.rsplit("::").next() == Some(own),
            (_, ColumnRef::Position(..)) => false,
        };

        if self.is_vague() && scope.schema.is_none_or(|schema| schema.iter().any(may_be_it)) {
            self.note_vague_place(column.span());
        }
    }

    /// Without AS, PigStorage's fields have names only if its input has a `.pig_schema`, which few inputs have.
    pub(super) fn warn_of_unlikely_name(&mut self, written: &ast::Expr, scope: &Scope) {
        if let (ExprKind::Column(ColumnRef::Name(name)), Some((load, NO_AS))) = (&written.kind, scope.schema_loss)
            && self.is_vague()
            && !is_parameter(written)
            && scope.local(name).is_none()
        {
            let warning = Diagnostic::new(load, "this LOAD has no AS, and its fields are read by name")
                .note("that works only if the input has a `.pig_schema`, and the input is not here")
                .help("name the fields with AS, or use positions such as $0");
            self.warnings.push(warning);
        }
    }

    /// Whether an item of GENERATE gives fields whose number is not known.
    pub(super) fn gives_unknown_fields(&self, item: &ast::Item, values: &[Named]) -> bool {
        let is_untyped = values.iter().all(|value| value.ty().is_untyped());
        self.is_vague() && item.schema.is_none() && is_untyped && (item.is_flattened || is_parameter(&item.value))
    }

    /// Whether a check must go on without the function. Its class is then noted as a need.
    pub(super) fn is_unknown_function(&mut self, function: &FunctionSpec, span: Span) -> bool {
        if self.assumptions.is_none() {
            return false;
        }

        match self.registry.find(&function.name) {
            Ok(_) => function.arguments.iter().any(|argument| has_stand_in(argument)),
            Err(error) => self.excuses_missing_class(&function.name, Diagnostic::from_error(error, span)).is_ok(),
        }
    }

    /// Whether the function that has just been bound would have to run to tell what it gives.
    pub(super) fn has_guessed(&self) -> bool {
        self.assumptions.is_some() && self.registry.resolver::<Udfs>().is_some_and(|udfs| udfs.take_guess().is_some())
    }

    /// Fails with `missing` if the name seems to be a slip, and no class.
    fn excuses_missing_class(&mut self, name: &str, missing: Diagnostic) -> Result<()> {
        let Some(assumptions) = self.assumptions.as_mut() else { return Err(missing.into()) };
        if has_stand_in(name) || assumptions.broken_definitions.iter().any(|broken| broken == name) {
            return Ok(());
        }

        let known: Vec<String> = self.registry.names().collect();
        let is_misspelt = closest_name(name, known.iter().map(String::as_str)).is_some();
        let may_be_defined = assumptions.has_hidden_functions && !is_misspelt;

        match missing.need() {
            _ if may_be_defined && !name.contains('.') => {}
            Some(need) => assumptions.needs.push(need),
            None => return Err(missing.into()),
        }
        Ok(())
    }
}

fn no_rows() -> Operator {
    Operator::Values(Batch::from_rows(Vec::new()))
}

fn is_parameter(written: &ast::Expr) -> bool {
    matches!(&written.kind, ExprKind::Column(ColumnRef::Name(name)) if has_stand_in(&name.text))
}

/// The name that the expression's field would have, as far as its text tells.
fn own_name(written: &ast::Expr) -> Option<String> {
    let column = match &written.kind {
        ExprKind::Column(column) => column,
        ExprKind::Project(_, columns) if columns.len() == 1 => &columns[0],
        _ => return None,
    };

    match column {
        ColumnRef::Name(name) => Some(name.text.clone()),
        ColumnRef::Position(..) => None,
    }
}

/// Whether the type leaves open what the value is, or what an aggregate would be given.
fn says_little(ty: &Type) -> bool {
    match (ty, ty.inner_schema()) {
        (Type::Bag(_) | Type::Tuple(_), None) => true,
        (Type::Bag(_), Some(fields)) => matches!(&fields[..], [only] if only.ty.is_untyped()),
        _ => ty.is_untyped(),
    }
}
