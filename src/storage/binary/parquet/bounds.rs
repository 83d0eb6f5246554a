//! The bounds that a Parquet file's statistics and page indexes give, where they can be trusted.

use parquet::basic::{ColumnOrder, ConvertedType, SortOrder, Type as PhysicalType};
use parquet::bloom_filter::Sbbf;
use parquet::data_type::AsBytes;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::schema::types::ColumnDescriptor;

use crate::storage::binary::pruner::{Bounds, Stored};

/// Before it was renamed, Arrow's writer compared the bytes of decimals wrongly.
const WRITER_OF_BAD_DECIMALS: &str = "parquet-cpp version";

/// A column that is a whole field of the file.
pub struct Leaf<'a> {
    file: &'a FileMetaData,
    pub number: usize,
    column: &'a ColumnDescriptor,
}

impl<'a> Leaf<'a> {
    /// `field` has a simple type.
    pub fn of_field(file: &'a FileMetaData, field: usize) -> Option<Leaf<'a>> {
        let schema = file.schema_descr();
        let number = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == field)?;
        Some(Leaf { file, number, column: &schema.columns()[number] })
    }

    pub fn chunk_bounds(&self, chunk: &ColumnChunkMetaData) -> Bounds {
        let Some(statistics) = chunk.statistics() else { return Bounds::Unknown };
        if statistics.null_count_opt() == Some(chunk.num_values() as u64) {
            return Bounds::OnlyNulls;
        }

        let is_in_order = self.is_signed_number() || self.has_own_order() && !statistics.is_min_max_deprecated();
        if is_in_order { self.between(statistics.min_bytes_opt(), statistics.max_bytes_opt()) } else { Bounds::Unknown }
    }

    pub fn page_bounds(&self, index: &ColumnIndexMetaData, page: usize, row_count: usize) -> Bounds {
        // Some writers also mark a page as null for having no bounds.
        if index.is_null_page(page) {
            return if index.null_count(page) == Some(row_count as i64) { Bounds::OnlyNulls } else { Bounds::Unknown };
        }
        if !self.is_signed_number() && !self.has_own_order() {
            return Bounds::Unknown;
        }

        match index {
            ColumnIndexMetaData::BOOLEAN(pages) => self.between(pages.min_value(page), pages.max_value(page)),
            ColumnIndexMetaData::INT32(pages) => self.between(pages.min_value(page), pages.max_value(page)),
            ColumnIndexMetaData::INT64(pages) => self.between(pages.min_value(page), pages.max_value(page)),
            ColumnIndexMetaData::FLOAT(pages) => self.between(pages.min_value(page), pages.max_value(page)),
            ColumnIndexMetaData::DOUBLE(pages) => self.between(pages.min_value(page), pages.max_value(page)),
            ColumnIndexMetaData::BYTE_ARRAY(pages) | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(pages) => {
                self.between(pages.min_value(page), pages.max_value(page))
            }
            ColumnIndexMetaData::INT96(_) | ColumnIndexMetaData::NONE => Bounds::Unknown,
        }
    }

    /// The first writers compared everything as signed, which is right only for these.
    fn is_signed_number(&self) -> bool {
        let is_bytes =
            matches!(self.column.physical_type(), PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY);
        !is_bytes && !self.is_unsigned()
    }

    fn is_unsigned(&self) -> bool {
        self.column.sort_order() == SortOrder::UNSIGNED
    }

    fn is_decimal(&self) -> bool {
        self.column.converted_type() == ConvertedType::DECIMAL
    }

    /// Whether the writer says that it compared values as their type does.
    fn has_own_order(&self) -> bool {
        let order = self.file.column_orders().and_then(|orders| orders.get(self.number));
        matches!(order, Some(ColumnOrder::TYPE_DEFINED_ORDER(SortOrder::SIGNED | SortOrder::UNSIGNED)))
    }

    fn between<T: AsBytes + ?Sized>(&self, min: Option<&T>, max: Option<&T>) -> Bounds {
        let decoded = |bound: Option<&T>| self.decode(bound?.as_bytes());

        match (decoded(min), decoded(max)) {
            // A writer may leave a bound that it does not know empty.
            (_, Some(Stored::Bytes(max))) if max.is_empty() => Bounds::Unknown,
            (Some(min), Some(max)) => Bounds::Between { min, max, may_have_nan: true },
            _ => Bounds::Unknown,
        }
    }

    /// Reads a value in the plain encoding.
    fn decode(&self, bytes: &[u8]) -> Option<Stored> {
        Some(match self.column.physical_type() {
            PhysicalType::BOOLEAN => Stored::Whole((*bytes.first()?).into()),
            PhysicalType::INT32 if self.is_unsigned() => {
                Stored::Whole(u32::from_le_bytes(*bytes.first_chunk()?).into())
            }
            PhysicalType::INT64 if self.is_unsigned() => {
                Stored::Whole(u64::from_le_bytes(*bytes.first_chunk()?).into())
            }
            PhysicalType::INT32 => Stored::Whole(i32::from_le_bytes(*bytes.first_chunk()?).into()),
            PhysicalType::INT64 => Stored::Whole(i64::from_le_bytes(*bytes.first_chunk()?).into()),
            PhysicalType::FLOAT => Stored::Real(f32::from_le_bytes(*bytes.first_chunk()?).into()),
            PhysicalType::DOUBLE => Stored::Real(f64::from_le_bytes(*bytes.first_chunk()?)),
            // Writers do not agree on the order of these timestamps.
            PhysicalType::INT96 => return None,
            _ if self.is_decimal() => Stored::Whole(self.decimal_digits(bytes)?),
            PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY => Stored::Bytes(bytes.to_vec()),
        })
    }

    /// A decimal in bytes is big-endian. Only one of a fixed length is sure not to have been cut short.
    fn decimal_digits(&self, bytes: &[u8]) -> Option<i128> {
        let is_bad = self.file.created_by().is_some_and(|writer| writer.starts_with(WRITER_OF_BAD_DECIMALS));
        if is_bad || self.decimal_width()? != bytes.len() {
            return None;
        }

        let (&highest, lower) = bytes.split_first()?;
        Some(lower.iter().fold(i128::from(highest as i8), |digits, &byte| (digits << 8) | i128::from(byte)))
    }

    /// The number of bytes in each decimal, if that is fixed and they fit in 128 bits.
    fn decimal_width(&self) -> Option<usize> {
        let is_fixed = self.column.physical_type() == PhysicalType::FIXED_LEN_BYTE_ARRAY;
        usize::try_from(self.column.type_length()).ok().filter(|&width| is_fixed && width <= size_of::<i128>())
    }

    /// A Bloom filter hashes values in the plain encoding.
    pub fn may_contain(&self, filter: &Sbbf, value: &Stored) -> bool {
        match (value, self.column.physical_type()) {
            (&Stored::Whole(number), PhysicalType::INT32) => filter.check(&(number as i32)),
            (&Stored::Whole(number), PhysicalType::INT64) => filter.check(&(number as i64)),
            (Stored::Whole(digits), _) if let Some(width) = self.decimal_width() => {
                filter.check(&digits.to_be_bytes()[size_of::<i128>() - width..])
            }
            (&Stored::Real(number), PhysicalType::FLOAT) => filter.check(&(number as f32)),
            (Stored::Real(number), PhysicalType::DOUBLE) => filter.check(number),
            (Stored::Bytes(bytes), _) => filter.check(&bytes[..]),
            _ => true,
        }
    }
}
