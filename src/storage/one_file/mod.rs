//! AutoStorage as a storer: one file that other programs can read, in the format that its name says.

mod csv;
mod json;
mod names;
mod options;

use std::io::Write;

use anyhow::Result;
use bytes::Bytes;
use csv::CsvStorer;
use json::JsonStorer;
pub use options::FileFormat;
use options::Options;

use super::binary::avro::{AvroOptions, AvroStorer};
use super::{Framing, PartWriter, Storer, Target};
use crate::batch::Batch;
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::Schema;

/// With or without a package.
pub fn is_auto_storage(spec: &FunctionSpec) -> bool {
    spec.name.rsplit('.').next() == Some(super::AUTO_STORAGE)
}

/// The arguments must name the format.
pub fn storer(arguments: &[String], schema: Option<&Schema>) -> Result<Box<dyn Storer>> {
    let options = Options::parse(arguments)?;
    let schema = schema.map(names::plain);
    let schema = schema.as_ref();

    let format: Box<dyn Storer> = match options.format {
        FileFormat::Csv | FileFormat::Tsv => Box::new(CsvStorer::new(&options, schema)?),
        FileFormat::Json => Box::new(JsonStorer::array(schema)),
        FileFormat::JsonLines => Box::new(JsonStorer::lines(schema)),
        FileFormat::Avro => Box::new(AvroStorer::new(AvroOptions::default(), schema)?),
        #[cfg(feature = "parquet")]
        FileFormat::Parquet => Box::new(super::binary::parquet::ParquetStorer::new(&[], schema)?),
        #[cfg(feature = "orc")]
        FileFormat::Orc => Box::new(super::binary::orc::OrcStorer::new(&[], schema)?),
        #[cfg(not(all(feature = "parquet", feature = "orc")))]
        other => anyhow::bail!("this build of pig has no support for {}", other.name()),
    };
    Ok(Box::new(OneFile(format)))
}

/// Has a format's storer make one file.
struct OneFile(Box<dyn Storer>);

impl Storer for OneFile {
    fn makes_one_file(&self) -> bool {
        true
    }

    fn share_sync_mark(&mut self, mark: [u8; 16]) {
        self.0.share_sync_mark(mark);
    }

    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.0.start(target)
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        self.0.write(rows, out)
    }

    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        self.0.join(files, out)
    }
}
