//! A Hive metastore, version 2.3 or later. The numbers are those of the fields in its Thrift interface.

use anyhow::{Context, Result, bail};

use super::thrift::{Client, Fields, Thrift};
use super::{Buckets, Catalog, Column, Database, Files, Format, Partition, Table, TableName};

const USER: i32 = 1;
const ROLE: i32 = 2;

pub struct Metastore(Client);

/// Arguments are numbered from one.
macro_rules! arguments {
    ($($value:expr),*) => {
        Fields((1..).zip::<Vec<Thrift>>(vec![$($value.into()),*]).collect())
    };
}

impl Metastore {
    /// Takes the first of the `thrift://host:port` addresses that answers.
    pub fn connect(uris: &str) -> Result<Metastore> {
        let connect = |uri: &str| {
            let address = uri.trim().strip_prefix("thrift://").context("its address must start with thrift://");
            let client = address.and_then(|address| Client::connect(address.trim_end_matches('/')));
            client.with_context(|| format!("cannot reach the Hive metastore at {uri}"))
        };
        let (first, others) = uris.split_once(',').unwrap_or((uris, ""));
        connect(first).map(Metastore).or_else(|error| match others {
            "" => Err(error),
            _ => Metastore::connect(others),
        })
    }

    /// `None` if the reply is the exception numbered `missing`.
    fn find(&self, method: &str, arguments: Fields, missing: i16) -> Result<Option<Fields>> {
        let reply = self.0.call(method, arguments).with_context(|| format!("the Hive metastore failed in {method}"))?;
        match reply.0.keys().find(|&&number| number != 0) {
            None => Ok(Some(reply)),
            Some(&number) if number == missing => Ok(None),
            Some(&number) => bail!("the Hive metastore refused {method}: {}", reply.inner(number).text(1)),
        }
    }

    fn call(&self, method: &str, arguments: Fields) -> Result<Fields> {
        Ok(self.find(method, arguments, 0)?.unwrap_or_default())
    }

    fn raw_table(&self, name: &TableName) -> Result<Option<Fields>> {
        let reply = self.find("get_table_req", arguments![arguments![&name.database, &name.table]], 2)?;
        Ok(reply.map(|reply| reply.inner(0).inner(1)))
    }
}

fn read_columns(columns: Vec<Fields>) -> Vec<Column> {
    columns.iter().map(|own| Column { name: own.text(1), ty: own.text(2), comment: own.optional(3) }).collect()
}

fn write_columns(columns: &[Column]) -> Vec<Fields> {
    columns.iter().map(|own| arguments![&own.name, &own.ty].with_optional(3, &own.comment)).collect()
}

fn read_files(descriptor: Fields) -> Files {
    let (serde, count) = (descriptor.inner(7), descriptor.int(6));
    let sorted_by = descriptor.structs(9).iter().map(|order| (order.text(1), order.int(2) == 0)).collect();
    Files {
        location: descriptor.text(2),
        columns: read_columns(descriptor.structs(1)),
        format: Format {
            input: descriptor.text(3),
            output: descriptor.text(4),
            serde: serde.text(2),
            properties: serde.map(3),
        },
        buckets: (count > 0).then(|| Buckets { count: count as u32, columns: descriptor.texts(8), sorted_by }),
    }
}

fn write_files(Files { location, columns, format, buckets }: &Files, old: Fields) -> Fields {
    let (serde, others) = (old.inner(7).with(2, &format.serde).with(3, &format.properties), old.map(10));
    let sorted_by = buckets.iter().flat_map(|buckets| &buckets.sorted_by);
    old.with(1, write_columns(columns))
        .with(2, location)
        .with(3, &format.input)
        .with(4, &format.output)
        .with(6, buckets.as_ref().map_or(-1, |buckets| buckets.count as i32))
        .with(7, serde)
        .with(8, buckets.as_ref().map_or(&[][..], |buckets| &buckets.columns))
        .with(9, Vec::from_iter(sorted_by.map(|(name, descends)| arguments![name, i32::from(!descends)])))
        .with(10, &others)
}

fn write_database(database: &Database, old: Fields) -> Fields {
    old.with(1, &database.name)
        .with_optional(2, &database.comment)
        .with(3, &database.location)
        .with(4, &database.properties)
        .with_optional(6, &database.owner)
        .with(7, if database.is_owned_by_role { ROLE } else { USER })
}

fn write_table(table: &Table, old: Fields) -> Fields {
    let files = write_files(&table.files, old.inner(7));
    old.with(1, &table.name.table)
        .with(2, &table.name.database)
        .with_optional(3, &table.owner)
        .with(4, table.created as i32)
        .with(7, files)
        .with(8, write_columns(&table.partition_columns))
        .with(9, &table.properties)
        .with(12, if table.is_external { "EXTERNAL_TABLE" } else { "MANAGED_TABLE" })
}

fn write_partition(table: &TableName, partition: &Partition, old: Fields) -> Fields {
    let files = write_files(&partition.files, old.inner(6));
    old.with(1, &partition.values[..])
        .with(2, &table.database)
        .with(3, &table.table)
        .with(6, files)
        .with(7, &partition.properties)
}

impl Catalog for Metastore {
    fn databases(&self) -> Result<Vec<String>> {
        Ok(self.call("get_all_databases", Fields::default())?.texts(0))
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        Ok(self.find("get_database", arguments![name], 1)?.map(|reply| reply.inner(0)).map(|own| Database {
            name: own.text(1),
            comment: own.optional(2),
            location: own.text(3),
            properties: own.map(4),
            owner: own.optional(6),
            is_owned_by_role: own.int(7) == ROLE,
        }))
    }

    fn add_database(&self, database: &Database) -> Result<()> {
        self.call("create_database", arguments![write_database(database, Fields::default())]).map(drop)
    }

    fn alter_database(&self, database: &Database) -> Result<()> {
        let old = self.call("get_database", arguments![&database.name])?.inner(0);
        self.call("alter_database", arguments![&database.name, write_database(database, old)]).map(drop)
    }

    fn drop_database(&self, name: &str) -> Result<()> {
        self.call("drop_database", arguments![name, false, false]).map(drop)
    }

    fn tables(&self, database: &str) -> Result<Vec<String>> {
        Ok(self.call("get_all_tables", arguments![database])?.texts(0))
    }

    fn table(&self, name: &TableName) -> Result<Option<Table>> {
        let Some(own) = self.raw_table(name)? else { return Ok(None) };
        if !matches!(&*own.text(12), "MANAGED_TABLE" | "EXTERNAL_TABLE") {
            bail!("`{name}` is a {}, and pig has no views or indexes", own.text(12).to_lowercase().replace('_', " "));
        }
        Ok(Some(Table {
            name: name.clone(),
            files: read_files(own.inner(7)),
            partition_columns: read_columns(own.structs(8)),
            is_external: own.text(12) == "EXTERNAL_TABLE",
            owner: own.optional(3),
            created: own.int(4).into(),
            properties: own.map(9),
        }))
    }

    fn add_table(&self, table: &Table) -> Result<()> {
        self.call("create_table", arguments![write_table(table, Fields::default())]).map(drop)
    }

    fn alter_table(&self, name: &TableName, table: &Table) -> Result<()> {
        let new = write_table(table, self.raw_table(name)?.unwrap_or_default());
        self.call("alter_table", arguments![&name.database, &name.table, new]).map(drop)
    }

    fn drop_table(&self, name: &TableName) -> Result<()> {
        self.call("drop_table", arguments![&name.database, &name.table, false]).map(drop)
    }

    fn moves_renamed_tables(&self) -> bool {
        true
    }

    fn partitions(&self, table: &TableName) -> Result<Vec<Partition>> {
        let reply = self.call("get_partitions", arguments![&table.database, &table.table, Thrift::Short(-1)])?;
        let read =
            |own: &Fields| Partition { values: own.texts(1), files: read_files(own.inner(6)), properties: own.map(7) };
        Ok(reply.structs(0).iter().map(read).collect())
    }

    fn add_partitions(&self, table: &TableName, partitions: &[Partition]) -> Result<()> {
        let all =
            Vec::from_iter(partitions.iter().map(|partition| write_partition(table, partition, Fields::default())));
        // Those that are there already are let be, and no result is wanted.
        self.call("add_partitions_req", arguments![arguments![&table.database, &table.table, all, true, false]])
            .map(drop)
    }

    fn alter_partition(&self, table: &TableName, partition: &Partition) -> Result<()> {
        let old =
            self.call("get_partition", arguments![&table.database, &table.table, &partition.values[..]])?.inner(0);
        self.call("alter_partition", arguments![&table.database, &table.table, write_partition(table, partition, old)])
            .map(drop)
    }

    fn drop_partition(&self, table: &TableName, values: &[String]) -> Result<()> {
        self.call("drop_partition", arguments![&table.database, &table.table, values, false]).map(drop)
    }
}
