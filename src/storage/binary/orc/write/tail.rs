//! The end of a file that is being written: the stripes' statistics, the footer and the postscript.

use anyhow::Result;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{
    self, CalendarKind, ColumnStatistics, Footer, Metadata, PostScript, StripeInformation, StripeStatistics,
};
use prost::Message;

use super::statistics;
use crate::storage::binary::orc::chunks::Compression;
use crate::storage::binary::orc::{MAGIC, UNLISTED_WRITER};
use crate::types::hive_type::HiveType;

const FILE_VERSION: [u32; 2] = [0, 12];

/// What the tail of a file that is being written must say of its stripes.
pub struct Tail {
    stripes: Vec<StripeInformation>,
    metadata: Metadata,
    /// Where the last stripe ends.
    content_len: u64,
}

impl Tail {
    /// For a file that so far has only its magic.
    pub fn new() -> Tail {
        Tail { stripes: Vec::new(), metadata: Metadata::default(), content_len: MAGIC.len() as u64 }
    }

    /// Notes a stripe that follows those before it, whatever its offset says.
    pub fn add_stripe(&mut self, stripe: StripeInformation, statistics: Vec<ColumnStatistics>) {
        let offset = Some(self.content_len);
        self.content_len += stripe_len(&stripe);

        self.stripes.push(StripeInformation { offset, ..stripe });
        self.metadata.stripe_stats.push(StripeStatistics { col_stats: statistics });
    }

    /// `row_type` is a struct of the file's columns. `group_rows` is 0 if the stripes have no indexes.
    pub fn encode(self, row_type: &HiveType, group_rows: usize, compression: Compression) -> Result<Vec<u8>> {
        let mut types = Vec::new();
        add_type(row_type, &mut types);

        let of_column = |column: usize| self.metadata.stripe_stats.iter().map(move |stripe| &stripe.col_stats[column]);
        let statistics = (0..types.len()).map(|column| statistics::merged(of_column(column))).collect();

        let footer = Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.content_len),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            row_index_stride: Some(group_rows as u32),
            writer: Some(UNLISTED_WRITER),
            calendar: Some(CalendarKind::ProlepticGregorian.into()),
            stripes: self.stripes,
            statistics,
            types,
            ..Footer::default()
        };
        let mut out = Vec::new();
        let metadata_len = compression.write(&self.metadata.encode_to_vec(), &mut out)?;
        let footer_len = compression.write(&footer.encode_to_vec(), &mut out)?;

        let postscript = PostScript {
            footer_length: Some(footer_len),
            compression: Some(compression.kind.into()),
            compression_block_size: Some(compression.chunk_bytes as u64),
            version: FILE_VERSION.to_vec(),
            metadata_length: Some(metadata_len),
            writer_version: Some(UNLISTED_WRITER),
            magic: Some(MAGIC.to_owned()),
            ..PostScript::default()
        };
        postscript.encode(&mut out)?;
        out.push(postscript.encoded_len() as u8);
        Ok(out)
    }
}

pub fn stripe_len(stripe: &StripeInformation) -> u64 {
    stripe.index_length() + stripe.data_length() + stripe.footer_length()
}

/// Appends the type and then those within it, and returns its number.
fn add_type(ty: &HiveType, types: &mut Vec<proto::Type>) -> u32 {
    let number = types.len();
    let mut own = proto::Type { kind: Some(kind_of(ty).into()), ..proto::Type::default() };
    // This keeps its place, ahead of the types within it.
    types.push(proto::Type::default());

    match ty {
        &HiveType::Decimal(precision, scale) => {
            own.precision = Some(precision);
            own.scale = Some(scale);
        }
        HiveType::Array(element) => own.subtypes = vec![add_type(element, types)],
        HiveType::Map(keys, values) => own.subtypes = vec![add_type(keys, types), add_type(values, types)],
        HiveType::Struct(columns) => {
            for (name, ty) in columns {
                own.field_names.push(name.clone());
                own.subtypes.push(add_type(ty, types));
            }
        }
        _ => {}
    }

    types[number] = own;
    number as u32
}

fn kind_of(ty: &HiveType) -> Kind {
    match ty {
        HiveType::Boolean => Kind::Boolean,
        HiveType::TinyInt => Kind::Byte,
        HiveType::SmallInt => Kind::Short,
        HiveType::Int => Kind::Int,
        HiveType::BigInt => Kind::Long,
        HiveType::Float => Kind::Float,
        HiveType::Double => Kind::Double,
        HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => Kind::String,
        HiveType::Binary => Kind::Binary,
        HiveType::Date => Kind::Date,
        HiveType::Timestamp => Kind::Timestamp,
        HiveType::Decimal(..) => Kind::Decimal,
        HiveType::Array(_) => Kind::List,
        HiveType::Map(..) => Kind::Map,
        HiveType::Struct(_) => Kind::Struct,
    }
}
