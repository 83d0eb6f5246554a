//! LOAD DATA and TRUNCATE, which change a table's files without reading their rows.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::alter::whole_partition;
use crate::bind::sql::{Catalog, partition_spec};
use crate::catalog::{Table, TableWrite, WriteMode};
use crate::storage::{self, InputFile, Places, Request, shown};
use crate::syntax::Located;
use crate::syntax::sql::ast::{LoadData, PartitionClause};

const CHECKED_BYTES: u64 = 1 << 20;

/// Reads the start of the file as the table would.
fn check_format(table: &Table, file: &InputFile, places: &Places) -> Result<()> {
    let loader = storage::loader(&table.files.format.function(table, &[])?)?;
    let location = storage::Location::of_paths("", vec![file.path.to_path_buf()], places);
    let data_schema = loader.schema(&location)?;

    let mut request = Request {
        width: Some(table.files.columns.len()),
        data_schema,
        split_bytes: CHECKED_BYTES,
        ..Request::default()
    };
    request.config = places.config.clone();
    loader.prepare(&location, &mut request)?;

    let Some(split) = loader.splits(vec![file.clone()], &request)?.into_iter().next() else { return Ok(()) };
    loader.open(&split, &request)?.next().map_or(Ok(()), |part| part?(&mut |_, _| Ok(false)))
}

/// The files are copied, and unless they are LOCAL, deleted once the table has them on its disk.
pub fn load_data(catalog: &Catalog, load: &LoadData) -> Result<()> {
    let table = catalog.table(&load.table)?;
    let values = whole_partition(&table, &load.partition)?;

    let source = &load.source;
    let moves = !load.is_local;
    if moves {
        source.refuse_empty_parameter("move")?;
    }
    let places = if moves { catalog.places } else { &catalog.places.local() };
    places.bring_into_scratch(&source.text).at(source.span)?;
    let files = places.location(&source.text).and_then(|location| location.files()).at(source.span)?;
    ensure!(!files.iter().any(InputFile::is_pipe), "LOAD DATA takes files, and `{}` is a pipe", source.text);
    ensure!(
        table.files.buckets.as_ref().is_none_or(|buckets| files.iter().all(|file| is_a_bucket(file, buckets.count))),
        "LOAD DATA cannot put rows in their buckets; load another table, and INSERT from it"
    );

    let mode = if load.overwrites { WriteMode::Overwrite } else { WriteMode::Append };
    let mut write = TableWrite::new(table.clone(), partition_spec(&table, &load.partition)?, mode, catalog.places)?;
    write.keeps_names = true;

    let folder = write.staged().join(table.partition_name(&values));
    let staged = stage(catalog, &files, places, &table, &folder);
    commit(catalog, &write, staged)?;

    if moves { files.iter().try_for_each(|file| delete_source(file, places)) } else { Ok(()) }
}

/// Hive takes a file that is named as `000002_0` is for that bucket, without reading it.
fn is_a_bucket(file: &InputFile, count: u32) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let Some((bucket, attempt)) = name.split_once('_') else { return false };
    bucket.parse::<u32>().is_ok_and(|bucket| bucket < count)
        && attempt.starts_with(|letter: char| letter.is_ascii_digit())
}

fn stage(catalog: &Catalog, files: &[InputFile], source: &Places, table: &Table, folder: &Path) -> Result<()> {
    let system = catalog.places.file_system(folder)?;
    system.make_folder(folder)?;

    for (number, file) in files.iter().enumerate() {
        check_format(table, file, source)
            .with_context(|| format!("{} does not fit the table's format", shown(&file.path)))?;

        // A name that starts as those of hidden files do would not be read.
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let name = Some(name.trim_start_matches(['.', '_'])).filter(|name| !name.is_empty()).unwrap_or("data");
        // Files from different folders may have one name.
        let target = folder.join(number.to_string()).join(name);
        system.put(&mut file.read_all()?, &target).with_context(|| format!("cannot copy {}", shown(&file.path)))?;
    }
    Ok(())
}

pub fn truncate(catalog: &Catalog, table: Table, partition: &PartitionClause) -> Result<()> {
    ensure!(!table.is_external, "`{}` is external, so its files are not pig's to delete", table.name);

    let partitions = partition_spec(&table, partition)?;
    commit(catalog, &TableWrite::new(table, partitions, WriteMode::Truncate, catalog.places)?, Ok(()))
}

/// `staged` says whether all of the write's files are in place.
fn commit(catalog: &Catalog, write: &TableWrite, staged: Result<()>) -> Result<()> {
    let outcome = staged.and_then(|()| catalog.warehouse.commit(&[write]));
    // The first failure is the one to report.
    outcome.inspect_err(|_| drop(write.abandon(catalog.places)))
}

/// A file that has grown since it was copied holds rows that the table lacks, and so stays.
fn delete_source(file: &InputFile, places: &Places) -> Result<()> {
    let system = places.file_system(&file.path)?;
    let delete = || match system.status(&file.path)? {
        Some(now) if now.size != file.size => bail!("it has changed since it was copied"),
        Some(_) => system.delete(&file.path),
        None => Ok(()),
    };
    delete().with_context(|| format!("the table has the rows of {}, but that file is not removed", shown(&file.path)))
}
