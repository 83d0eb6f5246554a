//! The Java classes by which Hive names a table's format, and the loader that each stands for.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{Properties, Table};
use crate::syntax::pig::ast::FunctionSpec;

/// What all of the classes below are within.
const PACKAGE: &str = "org.apache.hadoop.";
/// The option of HiveFiles that names the fields that folders stand for.
const PARTITION_BY_KEY: &str = "partition.by";
const TEXT_INPUT: &str = "mapred.TextInputFormat";
const TEXT_OUTPUT: &str = "hive.ql.io.HiveIgnoreKeyTextOutputFormat";
const OPEN_CSV: &str = "opencsv";
/// Another name of JsonSerDe, which is the only one before Hive 3.
const HCATALOG_JSON: &str = "org.apache.hive.hcatalog.data.JsonSerDe";

/// A format that can be read and written.
struct KnownFormat {
    /// The word after STORED AS. Where two formats share it, it stands for the first.
    stored_as: &'static str,
    /// Its name in the arguments of HiveFiles.
    name: &'static str,
    input: &'static str,
    output: &'static str,
    serde: &'static str,
    /// Whether its SerDe writes values as text with delimiters.
    is_delimited: bool,
}

const FORMATS: [KnownFormat; 10] = [
    KnownFormat {
        stored_as: "textfile",
        name: "textfile",
        input: TEXT_INPUT,
        output: TEXT_OUTPUT,
        serde: "hive.serde2.lazy.LazySimpleSerDe",
        is_delimited: true,
    },
    KnownFormat {
        stored_as: "sequencefile",
        name: "sequencefile",
        input: "mapred.SequenceFileInputFormat",
        output: "hive.ql.io.HiveSequenceFileOutputFormat",
        serde: "hive.serde2.lazy.LazySimpleSerDe",
        is_delimited: true,
    },
    KnownFormat {
        stored_as: "rcfile",
        name: "rcbinary",
        input: "hive.ql.io.RCFileInputFormat",
        output: "hive.ql.io.RCFileOutputFormat",
        serde: "hive.serde2.columnar.LazyBinaryColumnarSerDe",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "rcfile",
        name: "rcfile",
        input: "hive.ql.io.RCFileInputFormat",
        output: "hive.ql.io.RCFileOutputFormat",
        serde: "hive.serde2.columnar.ColumnarSerDe",
        is_delimited: true,
    },
    KnownFormat {
        stored_as: "orc",
        name: "orc",
        input: "hive.ql.io.orc.OrcInputFormat",
        output: "hive.ql.io.orc.OrcOutputFormat",
        serde: "hive.ql.io.orc.OrcSerde",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "avro",
        name: "avro",
        input: "hive.ql.io.avro.AvroContainerInputFormat",
        output: "hive.ql.io.avro.AvroContainerOutputFormat",
        serde: "hive.serde2.avro.AvroSerDe",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "parquet",
        name: "parquet",
        input: "hive.ql.io.parquet.MapredParquetInputFormat",
        output: "hive.ql.io.parquet.MapredParquetOutputFormat",
        serde: "hive.ql.io.parquet.serde.ParquetHiveSerDe",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "jsonfile",
        name: "json",
        input: TEXT_INPUT,
        output: TEXT_OUTPUT,
        serde: "hive.serde2.JsonSerDe",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "textfile",
        name: OPEN_CSV,
        input: TEXT_INPUT,
        output: TEXT_OUTPUT,
        serde: "hive.serde2.OpenCSVSerde",
        is_delimited: false,
    },
    KnownFormat {
        stored_as: "textfile",
        name: "regex",
        input: TEXT_INPUT,
        output: TEXT_OUTPUT,
        serde: "hive.serde2.RegexSerDe",
        is_delimited: false,
    },
];

/// A format as the catalog keeps it: the full names of three classes, which we need not know.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Format {
    pub input: String,
    pub output: String,
    pub serde: String,
    /// The SerDe's properties.
    pub properties: Properties,
}

impl Format {
    /// The format that the word after STORED AS names.
    pub fn stored_as(word: &str) -> Result<Format> {
        let Some(known) = FORMATS.iter().find(|known| known.stored_as.eq_ignore_ascii_case(word)) else {
            bail!("a table is stored as TEXTFILE, SEQUENCEFILE, RCFILE, ORC, AVRO, PARQUET or JSONFILE, not as {word}");
        };

        Ok(Format {
            input: full_name(known.input),
            output: full_name(known.output),
            serde: full_name(known.serde),
            properties: Properties::new(),
        })
    }

    /// The format of INPUTFORMAT and OUTPUTFORMAT, with the usual SerDe for the former.
    pub fn of_classes(input: &str, output: &str) -> Result<Format> {
        let Some(known) = FORMATS.iter().find(|known| is_class(input, known.input)) else {
            bail!("pig cannot read {input}");
        };
        Ok(Format { output: output.to_owned(), ..Format::stored_as(known.stored_as)? })
    }

    /// Makes the rows delimited text, as ROW FORMAT DELIMITED does.
    pub fn delimit(&mut self) -> Result<()> {
        let Some(known) = FORMATS.iter().find(|known| known.is_delimited && self.input.ends_with(known.input)) else {
            bail!("only TEXTFILE, SEQUENCEFILE and RCFILE have delimiters");
        };
        self.serde = full_name(known.serde);
        Ok(())
    }

    /// Its name in the arguments of HiveFiles. Fails if it is not one that we can read.
    pub fn name(&self) -> Result<&'static str> {
        let has_serde = |known: &KnownFormat| {
            is_class(&self.serde, known.serde) || known.name == "json" && self.serde == HCATALOG_JSON
        };
        let is_this = |known: &&KnownFormat| is_class(&self.input, known.input) && has_serde(known);
        match FORMATS.iter().find(is_this) {
            Some(known) => Ok(known.name),
            None => bail!("pig cannot use the SerDe {} with {}", self.serde, self.input),
        }
    }

    /// Whether every column is a string, whatever type it is given.
    pub fn has_only_strings(&self) -> bool {
        self.name().is_ok_and(|name| name == OPEN_CSV)
    }

    /// The loader and storer for files of `table` in this format. Folders stand for the fields in `partition_by`.
    pub fn function(&self, table: &Table, partition_by: &[&str]) -> Result<FunctionSpec> {
        ensure!(!table.has_flag("transactional"), "`{}` is transactional, and pig has no transactions", table.name);

        let columns: Vec<String> = table.files.columns.iter().map(|own| format!("`{}` {}", own.name, own.ty)).collect();
        let mut arguments = vec![self.name()?.to_owned(), columns.join(", ")];

        // The SerDe's properties win over the table's.
        let mut properties = table.properties.clone();
        properties.extend(self.properties.clone());
        properties.remove(PARTITION_BY_KEY);
        arguments.extend(properties.iter().map(|(key, value)| format!("{key}={value}")));

        if !partition_by.is_empty() {
            arguments.push(format!("{PARTITION_BY_KEY}={}", partition_by.join(",")));
        }
        Ok(FunctionSpec { name: "HiveFiles".to_owned(), arguments })
    }
}

fn full_name(class: &str) -> String {
    format!("{PACKAGE}{class}")
}

fn is_class(full_name: &str, class: &str) -> bool {
    full_name.strip_prefix(PACKAGE) == Some(class)
}
