//! LOAD and STORE in a check, where the class, the table or the input may be missing.

use std::path::PathBuf;

use anyhow::Result;

use super::Assumptions;
use crate::bind::pig::load::NO_AS;
use crate::bind::pig::tables::is_hcatalog;
use crate::bind::pig::{ONE_ROW, Planner, Relation};
use crate::bind::sql::Draft;
use crate::bind::tables::{LOADER, STORER, untyped};
use crate::catalog::{Access, DEFAULT_DATABASE, TableName, Warehouse};
use crate::logical::NodeId;
use crate::storage::{self, Places, is_remote, overlapping};
use crate::syntax::pig::ast::{self, Declared, FunctionSpec, Quoted, Using};
use crate::syntax::{Diagnostic, Located, Need, NeedKind, Span, has_stand_in};

/// The loaders whose fields have no types but those of AS, unless an option says otherwise.
const TEXT_LOADERS: [&str; 4] = ["PigStorage", "TextLoader", "CSVExcelStorage", "CSVLoader"];

impl Assumptions {
    /// Notes an input, unless it is on the local disk or the script makes it. Returns whether it can be read now.
    pub fn note_input(&mut self, written: &str, span: Span, places: &Places) -> bool {
        if self.has_written(written, places) || written == storage::STANDARD_STREAM {
            return false;
        }

        let is_missing = places.location(written).and_then(|location| location.is_missing());
        let is_there = is_missing.is_ok_and(|is_missing| !is_missing);
        if !is_there {
            let is_elsewhere =
                is_remote(&fixed_start(written, places)) || written.contains(":/") && !written.starts_with("file:");
            let remark = is_elsewhere.then(|| "on another host, so it was not looked for".to_owned());
            self.needs.push(Need { remark, ..Need::new(NeedKind::Input, written, span) });
        }
        is_there
    }

    fn has_written(&self, written: &str, places: &Places) -> bool {
        match places.location(written) {
            Ok(location) => !self.written.is_empty() && location.may_include_one_of(&self.written),
            Err(_) => overlapping(&self.written, written.as_ref()).next().is_some(),
        }
    }

    pub fn note_output(&mut self, written: &str, places: &Places) {
        self.written.insert(fixed_start(written, places));
    }
}

/// The path as far as its first wildcard. One that cannot be resolved stays as it is written.
pub fn fixed_start(written: &str, places: &Places) -> PathBuf {
    places.pattern(written).map_or_else(|_| written.into(), |pattern| storage::transfer::real(&pattern.fixed_start().0))
}

fn has_unknown_arguments(spec: &FunctionSpec) -> bool {
    spec.arguments.iter().any(|argument| has_stand_in(argument))
}

fn is_plain_text(loader: &FunctionSpec) -> bool {
    let has_typing_option =
        |option: &String| option.contains("schema") || option.contains("-header") || option.contains("tag");
    let name = loader.name.rsplit('.').next().unwrap_or_default();
    TEXT_LOADERS.contains(&name) && !loader.arguments.iter().any(has_typing_option)
}

impl Planner<'_> {
    pub(in crate::bind::pig) fn surveyed_load(
        &mut self,
        written: &Quoted,
        using: Option<&Using>,
        declared: Option<&Declared>,
        span: Span,
    ) -> Result<Relation> {
        let (loader, loader_span) = self.storage_function(using, written.span);
        if is_hcatalog(&loader, LOADER) && !self.knows_table(written)? {
            return Ok(self.assumed_load(declared, false, span));
        }
        if is_hcatalog(&loader, LOADER) || loader.name == ONE_ROW {
            return self.load(written, using, declared, span);
        }

        let places = self.places;
        let is_there = self.assumptions.as_mut().is_some_and(|own| own.note_input(&written.text, written.span, places));

        if !storage::has_loader(&loader.name) {
            self.note_storage_class(&loader, storage::loader(&loader).err(), loader_span)?;
        } else if !has_unknown_arguments(&loader) {
            // AutoStorage is no loader until it has seen its input.
            if !storage::is_auto_storage(&loader) {
                storage::loader(&loader).at(loader_span)?;
            }

            // Without its input, a loader may still have a schema among its arguments.
            match self.load(written, using, declared, span) {
                outcome if is_there => return outcome,
                Ok(relation) if relation.schema.is_some() && declared.is_none() => return Ok(relation),
                _ => {}
            }
        }

        // What the script itself stores may well come with its schema.
        let is_own = self.assumptions.as_ref().is_some_and(|own| own.has_written(&written.text, places));
        Ok(self.assumed_load(declared, is_plain_text(&loader) && (declared.is_some() || !is_own), span))
    }

    /// The relation as AS declares it. Only in plain text is an untyped field known to have no type.
    fn assumed_load(&mut self, declared: Option<&Declared>, is_plain_text: bool, span: Span) -> Relation {
        let Some(Declared { schema, .. }) = declared else {
            let unknown = self.unknown_relation(span);
            return if is_plain_text { unknown.losing_schema(span, NO_AS) } else { unknown };
        };

        if !is_plain_text && schema.iter().any(|field| field.ty.is_untyped() || field.ty.is_complex()) {
            self.make_vague();
        }
        let raw = self.derive(super::no_rows(), &[], Some(untyped(schema)), span);
        self.cast_raw_fields(raw, Some(schema), declared, span)
    }

    /// Gives the STORE's node, unless something that it needs is missing.
    pub fn surveyed_store(
        &mut self,
        input: &ast::Relation,
        location: &Quoted,
        using: Option<&Using>,
    ) -> Result<Option<NodeId>> {
        let (storer, storer_span) = self.storage_function(using, location.span);
        let places = self.places;

        let can_be_bound = if is_hcatalog(&storer, STORER) {
            self.knows_table(location)?
        } else {
            self.assumptions.iter_mut().for_each(|own| own.note_output(&location.text, places));
            if !storage::has_storer(&storer.name) {
                self.note_storage_class(&storer, storage::storer(&storer, None).err(), storer_span)?;
            }
            storage::has_storer(&storer.name) && places.data_path(&location.text).is_ok()
        };

        if !can_be_bound || has_unknown_arguments(&storer) {
            return self.relation(input).map(|_| None);
        }

        // A storer may refuse a field that has no name or no type.
        let outcome = self.store(input, location, using).map(Some);
        if self.is_vague() {
            self.note_vague_place(storer_span);
        }
        outcome
    }

    fn note_storage_class(&mut self, spec: &FunctionSpec, unknown: Option<anyhow::Error>, span: Span) -> Result<()> {
        match unknown.map(|unknown| self.java_class(spec, unknown).map(drop)) {
            Some(Err(error)) => self.excuses_missing_class(&spec.name, Diagnostic::from_error(error, span)),
            _ => Ok(()),
        }
    }

    /// Whether the table's columns are known. If it is not there at all, it is noted as a need.
    fn knows_table(&mut self, written: &Quoted) -> Result<bool> {
        let name = TableName::parse(written.text.trim(), DEFAULT_DATABASE).at(written.span)?;
        let warehouse = Warehouse::open(self.places, Access::Read).ok();
        let Some(assumptions) = self.assumptions.as_mut() else { return Ok(true) };

        let draft = assumptions.drafts.look_up(&name, warehouse.as_ref());
        if let Draft::Absent = draft {
            let need = assumptions.drafts.need_of(&name, written.span);
            let name = if has_stand_in(&written.text) { written.text.clone() } else { need.name };
            assumptions.needs.push(Need { name, ..need });
        }
        Ok(matches!(draft, Draft::Table(_)))
    }
}
