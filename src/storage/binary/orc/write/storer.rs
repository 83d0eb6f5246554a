//! Writing ORC files. Each block of rows becomes a whole file of one stripe, and a part's files are then joined.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use orc_rust::proto::CompressionKind;

use super::tail::{Tail, stripe_len};
use super::{statistics, streams, stripe};
use crate::batch::{Batch, Column, Data};
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::layout::{self, BLOCK_BYTES, Settings, TableProperties};
use crate::storage::binary::orc::MAGIC;
use crate::storage::binary::orc::chunks::{Compression, DEFAULT_CHUNK_BYTES, MAX_CHUNK_BYTES};
use crate::storage::binary::orc::footer::Footer;
use crate::storage::column_type::{Columns, columns_of, plain_columns};
use crate::storage::conform::conform_rows;
use crate::storage::formats::unknown_option;
use crate::storage::{Codec, Framing, PartWriter, Storer, Target};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

const GROUP_ROWS_KEY: &str = "orc.row.index.stride";
const INDEX_KEY: &str = "orc.create.index";
const BLOOM_COLUMNS_KEY: &str = "orc.bloom.filter.columns";
const FALSE_POSITIVES_KEY: &str = "orc.bloom.filter.fpp";

const DEFAULT_GROUP_ROWS: usize = 10_000;
/// A stripe is gathered in memory, so `--stripeSize` counts only up to this.
const MAX_STRIPE_BYTES: usize = 4 * BLOCK_BYTES;

const OPTIONS: [&str; 7] = [
    "--compress",
    "--stripeSize",
    "--bufferSize",
    "--rowIndexStride",
    "--version",
    "--blockPadding",
    "--keepSingleFieldTuple",
];

pub struct OrcStorer {
    columns: Columns,
    /// What an option or a table asks for, over the session's settings.
    chosen_codec: Option<Codec>,
    /// Those of a table, or what the options stand for.
    properties: TableProperties,
    compression: Compression,
    stripe_bytes: usize,
    /// The rows for each entry of a row index, or 0 for no index.
    group_rows: usize,
    /// Set for each column that has Bloom filters.
    false_positives: Vec<Option<f64>>,
    zone: Zone,
}

impl OrcStorer {
    pub fn new(arguments: &[String], schema: Option<&Schema>) -> Result<OrcStorer> {
        let mut storer = OrcStorer::of_columns(Vec::new(), None, TableProperties::new());
        let mut keeps_tuples = false;

        let mut words = arguments.iter().flat_map(|options| options.split_whitespace());
        while let Some(option) = words.next() {
            let mut value = || words.next().with_context(|| format!("`{option}` needs a value"));
            match option.trim_start_matches('-') {
                "c" | "compress" => storer.chosen_codec = Some(Codec::named(value()?)?),
                "s" | "stripeSize" => storer.stripe_bytes = parse_size(option, value()?)?,
                "b" | "bufferSize" => {
                    storer.compression.chunk_bytes = parse_size(option, value()?)?.min(MAX_CHUNK_BYTES)
                }
                "k" | "keepSingleFieldTuple" => keeps_tuples = true,
                "r" | "rowIndexStride" => _ = storer.properties.insert(GROUP_ROWS_KEY.into(), value()?.into()),
                // The others change how a file is laid out, and not what it holds.
                "v" | "version" => _ = value()?,
                "p" | "blockPadding" => {}
                _ => bail!(unknown_option("OrcStorage", option, &OPTIONS)),
            }
        }

        storer.columns = plain_columns(columns_of(schema)?, &|_| !keeps_tuples);
        Ok(storer)
    }

    pub fn of_columns(columns: Columns, chosen_codec: Option<Codec>, properties: TableProperties) -> OrcStorer {
        let compression = Compression { kind: CompressionKind::None, chunk_bytes: DEFAULT_CHUNK_BYTES };
        OrcStorer {
            columns,
            chosen_codec,
            properties,
            compression,
            stripe_bytes: BLOCK_BYTES,
            group_rows: DEFAULT_GROUP_ROWS,
            false_positives: Vec::new(),
            zone: Zone::UTC,
        }
    }

    /// The outermost type of a file is a struct of its columns.
    fn row_type(&self) -> HiveType {
        HiveType::Struct(self.columns.clone())
    }

    fn read_index_settings(&mut self, target: &Target) -> Result<()> {
        let settings = Settings { table: &self.properties, session: &target.places.config };

        self.group_rows = settings.count(GROUP_ROWS_KEY, 0)?.unwrap_or(DEFAULT_GROUP_ROWS);
        if settings.flag(INDEX_KEY)? == Some(false) {
            self.group_rows = 0;
        }

        let names = settings.text(BLOOM_COLUMNS_KEY).unwrap_or_default();
        let names: Vec<&str> = names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
        let is_called = |column: &str, name: &str| name == "*" || name.eq_ignore_ascii_case(column);

        // The session's setting is for all of a script's outputs, so only a table must have each of its columns.
        if self.properties.contains_key(BLOOM_COLUMNS_KEY)
            && let Some(name) =
                names.iter().find(|name| !self.columns.iter().any(|(column, _)| is_called(column, name)))
        {
            bail!("`{BLOOM_COLUMNS_KEY}` names `{name}`, which is not a column");
        }

        let share = settings.false_positives(&[FALSE_POSITIVES_KEY])?;
        let share_for = |column: &str| names.iter().any(|name| is_called(column, name)).then_some(share);
        self.false_positives = self.columns.iter().map(|(column, _)| share_for(column)).collect();

        let has_filters = self.false_positives.iter().any(Option::is_some);
        ensure!(self.group_rows > 0 || !has_filters, "`{BLOOM_COLUMNS_KEY}` needs a row index, which is turned off");
        Ok(())
    }
}

fn parse_size(option: &str, value: &str) -> Result<usize> {
    match value.parse() {
        Ok(size) if size > 0 => Ok(size),
        _ => bail!("`{option}` needs a number of bytes"),
    }
}

impl Storer for OrcStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.compression.kind = match target.codec_of_blocks(self.chosen_codec, "orc.compress", Codec::Deflate)? {
            Codec::Plain => CompressionKind::None,
            Codec::Gzip | Codec::Deflate => CompressionKind::Zlib,
            Codec::Zstd => CompressionKind::Zstd,
            Codec::Snappy => CompressionKind::Snappy,
            Codec::Lz4 => CompressionKind::Lz4,
            Codec::Bzip2 => bail!("ORC has no bzip2; it has zlib, snappy, zstd and lz4"),
        };
        self.zone = target.zone;
        self.read_index_settings(target)?;

        let block_bytes = layout::block_bytes(self.stripe_bytes.min(MAX_STRIPE_BYTES), target);
        Ok(Framing { block_bytes, writes_files: true, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = conform_rows(rows, &HiveType::schema_of(&self.columns), self.zone)?;
        let rows = Column::from(Data::Tuple(rows));

        let has_indexes = self.group_rows > 0;
        let group_rows = if has_indexes { self.group_rows } else { rows.len().max(1) };
        let columns = stripe::encode(&rows, &self.columns, group_rows, &self.false_positives, self.zone)?;
        let statistics = columns.iter().map(|column| statistics::merged(&column.statistics)).collect();

        let out = &mut out.buffer;
        out.extend(MAGIC.bytes());
        let mut stripe = streams::write_stripe(columns, has_indexes, self.compression, out)?;
        stripe.number_of_rows = Some(rows.len() as u64);

        let mut tail = Tail::new();
        tail.add_stripe(stripe, statistics);
        out.extend(tail.encode(&self.row_type(), self.group_rows, self.compression)?);
        Ok(())
    }

    /// Stripes are copied as they are.
    fn join(&self, files: &mut dyn Iterator<Item = Result<Bytes>>, out: &mut (dyn Write + Send)) -> Result<()> {
        let mut tail = Tail::new();
        out.write_all(MAGIC.as_bytes())?;

        for file in files {
            let file = file?;
            let footer = Footer::read(file.clone()).context(DAMAGED)?;

            for (number, stripe) in footer.contents.stripes.iter().enumerate() {
                out.write_all(&file[stripe.offset() as usize..][..stripe_len(stripe) as usize])?;
                tail.add_stripe(stripe.clone(), footer.stripe_statistics(number).to_vec());
            }
        }

        out.write_all(&tail.encode(&self.row_type(), self.group_rows, self.compression)?)?;
        Ok(())
    }
}
