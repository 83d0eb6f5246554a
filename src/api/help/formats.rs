//! Help on loaders and storers.

use super::Page;

struct Format {
    name: &'static str,
    purpose: &'static str,
    /// What an example has after LOAD. It is empty if the format only stores.
    load: &'static str,
    /// What an example has after `STORE rows INTO`. It is empty if the format only loads.
    store: &'static str,
}

const fn format(name: &'static str, purpose: &'static str, load: &'static str, store: &'static str) -> Format {
    Format { name, purpose, load, store }
}

#[rustfmt::skip]
const FORMATS: &[Format] = &[
    format("AutoStorage",
        "Any file. LOAD works out its format, header and types, and DESCRIBE shows what it found. STORE writes one \
         file, in the format of its suffix.",
        "'flights.csv' USING AutoStorage()", "'report.csv' USING AutoStorage()"),
    format("PigStorage",
        "Delimited text with no quoting, and with tabs unless told otherwise. It is used when there is no USING. Its \
         options include -header, -schema, -tagFile and -tagPath.",
        "'towns.txt' USING PigStorage(';', '-header')", "'out' USING PigStorage(',')"),
    format("PigStorageSchema",
        "PigStorage with -schema, which keeps the fields' names and types beside the files.",
        "'out' USING PigStorageSchema(',')", "'out' USING PigStorageSchema(',')"),
    format("CSVExcelStorage",
        "CSV with quotes. With -header, the first line has the fields' names.",
        "'towns.csv' USING CSVExcelStorage(',', '-header')", "'out' USING CSVExcelStorage(',', '-header')"),
    format("CSVLoader",
        "CSV with quotes, and no header.",
        "'towns.csv' USING CSVLoader() AS (town:chararray, km:int)", ""),
    format("JsonLoader",
        "JSON objects, one on each line or all in an array. Each field takes the key of its name.",
        "'events.json' USING JsonLoader('id:long, user:(login:chararray)')", ""),
    format("JsonStorage", "A JSON object on each line.", "", "'out' USING JsonStorage()"),
    format("TextLoader", "Each line as one field.", "'notes.txt' USING TextLoader() AS (line:chararray)", ""),
    format("MyRegExLoader",
        "The groups of a regular expression, for each line that matches it.",
        r"'app.log' USING MyRegExLoader('(\\w+)=(\\d+)') AS (key, n:int)", ""),
    format("CommonLogLoader",
        "A web server's access log, in Apache's common format.",
        "'access.log' USING CommonLogLoader()\n    AS (host, identity, user, time, method, path, protocol, status:int, bytes:long)", ""),
    format("CombinedLogLoader",
        "An access log that also has the referrer and the browser.",
        "'access.log' USING CombinedLogLoader()\n    AS (host, identity, user, time, method, path, protocol, status:int, bytes:long,\n        referrer, agent)", ""),
    format("XMLLoader",
        "The text of each element with a given name.",
        "'feed.xml' USING XMLLoader('item') AS (xml:chararray)", ""),
    format("FixedWidthLoader",
        "Fields at fixed places in each line, which count from 1.",
        "'stock.txt' USING FixedWidthLoader('-5, 7-12, 14-', 'SKIP_HEADER')", ""),
    format("FixedWidthStorer",
        "Fields at fixed places in each line, aligned right.",
        "", "'out' USING FixedWidthStorer('-10, 12-16', 'WRITE_HEADER')"),
    format("MultiStorage",
        "Delimited text, in a folder for each value of a field. It takes the output's path and the field's number.",
        "", "'out' USING MultiStorage('out', '0')"),
    format("ParquetLoader", "Parquet, with the files' own schema.", "'lake' USING ParquetLoader()", ""),
    format("ParquetStorer", "Parquet. `parquet.compression` sets its codec.", "", "'out' USING ParquetStorer()"),
    format("OrcStorage", "ORC, with the files' own schema.", "'lake' USING OrcStorage()", "'out' USING OrcStorage()"),
    format("AvroStorage",
        "Avro, with the files' own schema unless it is given one.",
        "'events.avro' USING AvroStorage()", "'out' USING AvroStorage()"),
    format("SequenceFileLoader",
        "The keys and values of Hadoop's SequenceFiles.",
        "'pairs' USING SequenceFileLoader() AS (key, value)", ""),
    format("SequenceFileStorage", "Two fields as a SequenceFile.", "", "'out' USING SequenceFileStorage()"),
    format("HiveColumnarLoader",
        "RCFiles, with their columns in Hive's types.",
        "'visits' USING HiveColumnarLoader('id bigint, page string')", ""),
    format("HiveColumnarStorage", "RCFiles.", "", "'out' USING HiveColumnarStorage()"),
    format("HiveFiles",
        "A Hive table's files, without a catalog. It takes their format and their columns.",
        "'people' USING HiveFiles('textfile', 'name string, age int')",
        "'out' USING HiveFiles('textfile', 'name string, age int')"),
    format("HCatLoader", "A Hive table, by its name.", "'default.people' USING HCatLoader()", ""),
    format("HCatStorer", "Adds rows to a Hive table.", "", "'default.people' USING HCatStorer()"),
    format("BinStorage", "Apache Pig's own binary format.", "'out' USING BinStorage()", "'out' USING BinStorage()"),
];

pub fn format_names() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|format| format.name)
}

pub fn list_loaders(page: &mut Page) {
    list(page, |format| !format.load.is_empty());
}

pub fn list_storers(page: &mut Page) {
    list(page, |format| !format.store.is_empty());
    page.paragraph("To replace an output that exists, give the storer '-overwrite' as its last argument.");
}

fn list(page: &mut Page, is_listed: fn(&&Format) -> bool) {
    page.terms(&Vec::from_iter(FORMATS.iter().filter(is_listed).map(|format| (format.name, format.purpose))));
    page.paragraph("`help NAME` adds an example.");
}

/// Writes nothing if there is no such loader or storer.
pub fn describe(page: &mut Page, name: &str) {
    let short_name = name.rsplit('.').next().unwrap_or(name);
    let Some(format) = FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(short_name)) else { return };

    let mut example = String::new();
    if !format.load.is_empty() {
        example += &format!("rows = LOAD {};\n", format.load);
    }
    if !format.store.is_empty() {
        example += &format!("STORE rows INTO {};\n", format.store);
    }

    page.terms(&[(format.name, format.purpose)]);
    page.example(&example);
}
