//! LOAD DATA and TRUNCATE, which change a table's files without reading their rows.

use anyhow::{Context, Result, ensure};

use super::Scene;
use super::alter::{partition_spec, whole_partition};
use super::parser::{Node, Rule};
use crate::catalog::{PartitionSpec, Table, TableWrite};
use crate::storage::{self, InputFile, Request, shown};
use crate::syntax::Located;

/// Reads the start of the file as the table would.
fn check_format(table: &Table, file: &InputFile, places: &storage::Places) -> Result<()> {
    let loader = storage::loader(&table.files.format.function(table, &[])?)?;
    let location = storage::Location::of_paths("", vec![file.path.to_path_buf()], places);
    let data_schema = loader.schema(&location)?;
    let mut request =
        Request { width: Some(table.files.columns.len()), data_schema, split_bytes: 1 << 20, ..Request::default() };
    request.config = places.config.clone();
    loader.prepare(&location, &mut request)?;
    let Some(split) = loader.splits(vec![file.clone()], &request)?.into_iter().next() else { return Ok(()) };
    loader.open(&split, &request)?.next().map_or(Ok(()), |part| part?(&mut |_, _| Ok(false)))
}

impl Scene<'_> {
    /// The files are copied, and unless they are LOCAL, deleted once the table has them.
    pub fn load_data(&self, node: &Node) -> Result<()> {
        let (table, written) = (self.table(node)?, node.one(Rule::string));
        ensure!(
            table.files.buckets.is_none(),
            "LOAD DATA cannot put rows in their buckets; load another table, and INSERT from it"
        );
        let (values, places) =
            (whole_partition(&table, node)?, if node.has(Rule::LOCAL) { &self.places.local() } else { self.places });
        let files = places.location(&written.string()).and_then(|location| location.files()).at(written.span())?;
        let mut write = TableWrite::new(table.clone(), partition_spec(&table, node)?, self.places)?;
        (write.overwrites, write.keeps_names) = (node.has(Rule::OVERWRITE), true);
        let folder = write.staged().join(table.partition_name(&values));
        let stage = |(file, number): (&InputFile, usize)| {
            check_format(&table, file, places)
                .with_context(|| format!("{} does not fit the table's format", shown(&file.path)))?;
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            // Files from different folders may have one name, and one that starts as hidden files do would not be read.
            let target = folder.join(number.to_string()).join(name.trim_start_matches(['.', '_']));
            self.places.file_system(&target)?.put(&mut file.read_all()?, &target)
        };
        let outcome = files.iter().zip(0..).try_for_each(stage).and_then(|()| self.warehouse.commit(&write));
        write.abandon(self.places).and(outcome)?;
        for file in files.iter().filter(|_| !node.has(Rule::LOCAL)) {
            let system = places.file_system(&file.path)?;
            system.status(&file.path)?.map(|_| system.delete(&file.path)).transpose()?;
        }
        Ok(())
    }

    pub fn truncate(&self, node: &Node) -> Result<()> {
        let table = self.table(node)?;
        ensure!(!table.is_external, "`{}` is external, so its files are not pig's to delete", table.name);
        let wanted = partition_spec(&table, node)?;
        for partition in self.warehouse.partitions(&table)?.into_iter().filter(|own| wanted.matches(&own.values)) {
            let mut write = TableWrite::new(
                table.clone(),
                PartitionSpec(partition.values.into_iter().map(Some).collect()),
                self.places,
            )?;
            write.overwrites = true;
            let outcome = self.warehouse.commit(&write);
            write.abandon(self.places).and(outcome)?;
        }
        Ok(())
    }
}
