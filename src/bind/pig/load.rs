//! LOAD, and the rows that a test puts in a relation's place.

use anyhow::{Result, bail};

use super::generate::declared_type;
use super::scope::Scope;
use super::tables::is_hcatalog;
use super::typing::cast_because;
use super::{Planner, Relation};
use crate::batch::{Batch, Need};
use crate::bind::tables::{LOADER, location_of, obey_column_types, untyped};
use crate::catalog::Table;
use crate::expr::CastCause;
use crate::logical::{Load, Operator};
use crate::storage::{self, Location, Request};
use crate::syntax::pig::ast::{Declared, FunctionSpec, Quoted, Using};
use crate::syntax::{Diagnostic, Located, Span};
use crate::types::{Field, Schema, Type, Value};
use crate::udf::JavaStorage;

/// The loader that `--to-pig` prints for a SELECT without FROM.
pub const ONE_ROW: &str = "hive.OneRow";

/// Why a relation has no schema.
pub(super) const NO_AS: &str = "LOAD has no AS";

/// Raw fields, which are cast as a LOAD's are.
#[derive(Clone)]
pub struct StandIn {
    pub rows: Vec<(Span, Vec<Value>)>,
    /// `None` keeps the alias's own.
    pub schema: Option<Schema>,
    pub span: Span,
}

impl Planner<'_> {
    pub(super) fn load(
        &mut self,
        written: &Quoted,
        using: Option<&Using>,
        declared: Option<&Declared>,
        span: Span,
    ) -> Result<Relation> {
        let (mut loader, loader_span) = self.storage_function(using, written.span);
        if loader.name == ONE_ROW {
            return Ok(self.one_row(span));
        }

        self.warn_of_windows_path(written);
        let table = if is_hcatalog(&loader, LOADER) { Some(self.table(written)?) } else { None };
        let location = self.location(written, &loader, table.as_ref())?;
        if location.may_include(&self.pending_outputs) {
            self.waits_for_output = true;
            bail!("`{}` has not been stored yet", written.text);
        }

        let declared_schema = declared.map(|declared| &declared.schema);
        let is_automatic = storage::is_auto_storage(&loader);
        let found = match &table {
            Some(table) => table.schema_as(declared_schema).map(|schema| (None, Some(schema))),
            None if is_automatic => self.examine(&mut loader, &location, declared_schema, loader_span),
            None => self.open_loader(&loader, &location, declared_schema),
        };
        let (java, data_schema) = found.inspect_err(|_| self.aliases.has_failed_load = true).at(loader_span)?;

        let schema = match declared_schema {
            Some(declared) => Some(with_types_of_data(declared, data_schema.as_ref())),
            None => data_schema.clone(),
        };
        let request = Request {
            width: schema.as_ref().map(|schema| schema.len()),
            data_schema,
            declared: declared_schema.cloned(),
            need: Need::All,
            ..Request::default()
        };

        let as_found = is_automatic.then(|| storage::load_statement(&written.text, &loader, schema.as_ref()).into());
        let columns = table.as_ref().map(Table::typed_columns).transpose()?;
        let load = Load {
            location,
            loader,
            java,
            frame: None,
            table: table.map(Box::new),
            request,
            splits: Vec::new(),
            likely_rows: None,
        };
        let raw = self.derive(Operator::Load(load.into()), &[], schema.as_ref().map(untyped), written.span);
        let typed = self.cast_raw_fields(raw.losing_schema(span, NO_AS), schema.as_ref(), declared, span);
        if let Some(columns) = columns {
            obey_column_types(self.plan, typed.node, columns);
        }
        Ok(Relation { load_as_found: as_found, ..typed })
    }

    /// Has AutoStorage look at the input, and replaces `loader` with one that leaves nothing to be guessed.
    fn examine(
        &mut self,
        loader: &mut FunctionSpec,
        location: &Location,
        declared: Option<&Schema>,
        span: Span,
    ) -> Result<(Option<JavaStorage>, Option<Schema>)> {
        let found = storage::examine(&loader.arguments, location, declared)?;
        *loader = found.loader;
        self.warnings.extend(found.notes.into_iter().map(|note| Diagnostic { span, ..note }));
        Ok((None, found.schema))
    }

    fn location(&self, written: &Quoted, loader: &FunctionSpec, table: Option<&Table>) -> Result<Location> {
        if let Some(table) = table {
            return location_of(table, &written.text, self.places);
        }

        match self.places.location(&written.text) {
            // What a Java loader is given need not be a path.
            Err(_) if !storage::has_loader(&loader.name) => {
                Ok(Location::of_paths(&written.text, Vec::new(), self.places))
            }
            location => location.at(written.span),
        }
    }

    /// The Java class, if the loader is one, and the schema that the data itself has.
    fn open_loader(
        &self,
        loader: &FunctionSpec,
        location: &Location,
        declared: Option<&Schema>,
    ) -> Result<(Option<JavaStorage>, Option<Schema>)> {
        match storage::loader(loader) {
            Err(unknown) if !storage::has_loader(&loader.name) => {
                let (java, schema) = self.java_loader(loader, &location.written, declared.cloned(), unknown)?;
                Ok((Some(java), schema))
            }
            native => Ok((None, native?.schema(location)?)),
        }
    }

    fn one_row(&mut self, span: Span) -> Relation {
        let (operator, schema) = Operator::one_row();
        Relation { has_one_row_at_most: true, ..self.derive(operator, &[], Some(schema), span) }
    }

    pub fn stand_in(&mut self, stand_in: StandIn, own_schema: Option<Schema>) -> Result<Relation> {
        let schema = stand_in.schema.or(own_schema);
        if let Some(schema) = &schema
            && let Some((span, row)) = stand_in.rows.iter().find(|(_, row)| row.len() != schema.len())
        {
            let error = Diagnostic::new(*span, format!("this row has {} fields, not {}", row.len(), schema.len()));
            bail!(error.note(format!("the schema is {{{schema}}}")));
        }

        let rows = Batch::from_rows(stand_in.rows.into_iter().map(|(_, row)| row).collect());
        let raw = self.derive(Operator::Values(rows), &[], schema.as_ref().map(untyped), stand_in.span);
        Ok(self.cast_raw_fields(raw, schema.as_ref(), None, stand_in.span))
    }

    /// Gives the untyped fields of `raw` the types of `schema`. A warning points at the field in `declared`.
    pub(super) fn cast_raw_fields(
        &mut self,
        raw: Relation,
        schema: Option<&Schema>,
        declared: Option<&Declared>,
        span: Span,
    ) -> Relation {
        let Some(schema) = schema else { return raw };

        let typed = |(at, field): (usize, &Field)| {
            let field_span = declared.map_or(span, |declared| declared.field_spans[at]);
            cast_because(CastCause::Declared, Scope::of(&raw).value(at, field_span), &field.ty)
        };
        self.project(&raw, schema.iter().enumerate().map(typed).collect(), span)
    }
}

/// Where AS gives a field no type, it has the one that the data has.
fn with_types_of_data(declared: &Schema, data: Option<&Schema>) -> Schema {
    let retyped = |(at, field): (usize, &Field)| {
        let own = data.and_then(|data| data.get(at)).map_or(&Type::Bytearray, |own| &own.ty);
        field.retyped(declared_type(&field.ty, own))
    };
    declared.iter().enumerate().map(retyped).collect()
}
