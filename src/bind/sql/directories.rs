//! INSERT OVERWRITE DIRECTORY, which is a STORE with `-overwrite` in a table's format.

use anyhow::{Result, bail};

use super::Binder;
use super::casts::cast;
use super::formats::set_format;
use super::typed::Typed;
use crate::catalog::{Column, Format, Table};
use crate::logical::{NodeId, Operator, Store};
use crate::storage::{self, Codec, overlap, shown};
use crate::syntax::sql::ast::{Query, TargetDirectory};
use crate::syntax::{Diagnostic, Located};
use crate::types::hive_type::HiveType;

impl Binder<'_> {
    pub(super) fn overwrite_directory(&mut self, target: &TargetDirectory, query: &Query) -> Result<NodeId> {
        let span = target.path.span;
        target.path.refuse_empty_parameter("overwrite")?;
        let places = if target.is_local { self.catalog.places.local() } else { self.catalog.places.clone() };
        let path = places.data_path(&target.path.text).at(span)?;

        // The files are those of a table that is in no catalog.
        let mut table = Table::default();
        table.files.format = Format::stored_as("textfile")?;
        set_format(&mut table.files.format, target.stored_as.as_ref(), target.row_format.as_ref())?;

        let result = self.query(query)?;
        let mut outputs = Vec::new();
        for (index, column) in result.columns.iter().enumerate() {
            let is_string =
                matches!(column.ty, HiveType::Void | HiveType::Char(_)) || table.files.format.has_only_strings();
            let ty = if is_string { HiveType::String } else { column.ty.clone() };
            let name = format!("_col{index}");

            outputs.push((name.clone(), cast(padded(column.value())?, &ty).at(span)?));
            table.files.columns.push(Column { name, ty: ty.to_string(), comment: None });
        }

        self.span = span;
        let node = self.project("new_rows", &result.rows, outputs).rows.node;
        let schema = self.plan.nodes[node].schema.clone();
        let storer = table.files.format.function(&table, &[])?;
        storage::storer(&storer, schema.as_ref()).at(span)?;

        let store = Store {
            real_path: storage::transfer::real(&path),
            path,
            places,
            storer,
            java: None,
            schema,
            codec: Codec::Plain,
            overwrites: true,
            layout: self.layout_of(node),
            table: None,
        };
        Ok(self.plan.derive(Operator::Store(store.into()), vec![node], span))
    }

    /// Replacing a directory would take along what another of the statement's `stores` has put there.
    pub(super) fn refuse_shared_directories(&self, stores: &[NodeId]) -> Result<()> {
        let folder_of = |store: &Store| match &store.table {
            Some(write) => storage::transfer::real(write.table_folder()),
            None => store.real_path.clone(),
        };

        for &id in stores {
            let Some(directory) = self.plan.store(id).filter(|store| store.table.is_none()) else { continue };
            let mut others = stores.iter().filter(|&&other| other != id).filter_map(|&other| self.plan.store(other));

            if others.any(|other| overlap(&folder_of(other), &directory.real_path)) {
                let message = format!("another INSERT of this statement also writes to `{}`", shown(&directory.path));
                bail!(Diagnostic::new(self.plan.nodes[id].span, message));
            }
        }
        Ok(())
    }
}

/// A char is written with its padding, since no table will tell a reader its length.
fn padded(value: Typed) -> Result<Typed> {
    let HiveType::Char(len) = value.ty else { return Ok(value) };
    Typed::call("hive.rpad", [value, Typed::int(len as i32), Typed::string(" ")], HiveType::String)
}
