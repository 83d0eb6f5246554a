//! The bounds that an ORC file's statistics give, and its Bloom filters' answers, where they can be trusted.

use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, ColumnStatistics, StringStatistics};

use crate::storage::binary::from_arrow::NANOS_PER_MILLI;
use crate::storage::binary::orc::footer::Footer;
use crate::storage::binary::orc::{UNLISTED_WRITER, bloom_filter};
use crate::storage::binary::pruner::{Bounds, Stored};
use crate::storage::conform;
use crate::types::calendar::MILLIS_PER_DAY;
use crate::types::number::parse_big_decimal;

const JAVA_WRITER: u32 = 0;
const CPP_WRITER: u32 = 1;
/// Before this version, the Java writer had wrong maximums, and ordered strings by UTF-16.
const FIRST_WITH_SOUND_BOUNDS: u32 = 1;
/// Before this version, it could give short decimals wrong bounds.
const FIRST_WITH_SOUND_DECIMALS: u32 = 7;
/// The C++ writer hashed numbers in a way of its own in some earlier releases.
const FIRST_CPP_WITH_SOUND_FILTERS: [u32; 2] = [1, 8];

/// Writers and readers differ by up to a second on times before 1970.
const ROUNDING_MILLIS: i64 = 1000;

/// What is known of the zone in which a stripe's timestamps were written.
#[derive(Clone, Copy, PartialEq)]
pub enum Clocks {
    Utc,
    /// The writer may have had other rules for the zone than ours.
    Unknown,
}

/// `statistics` are those of a field's column in a stripe or in a group of rows.
pub fn bounds(footer: &Footer, field: usize, statistics: Option<&ColumnStatistics>, clocks: Clocks) -> Bounds {
    let Some(statistics) = statistics.filter(|_| !is_java_before(footer, FIRST_WITH_SOUND_BOUNDS)) else {
        return Bounds::Unknown;
    };
    if statistics.number_of_values == Some(0) && statistics.has_null() {
        return Bounds::OnlyNulls;
    }

    match min_and_max(footer, type_of(footer, field), statistics, clocks) {
        Some([min, max]) => Bounds::Between { min, max, may_have_nan: false },
        None => Bounds::Unknown,
    }
}

fn type_of(footer: &Footer, field: usize) -> &proto::Type {
    &footer.contents.types[footer.column_of(field) as usize]
}

fn is_java_before(footer: &Footer, version: u32) -> bool {
    footer.contents.writer() == JAVA_WRITER && footer.postscript.writer_version() < version
}

fn min_and_max(
    footer: &Footer,
    ty: &proto::Type,
    statistics: &ColumnStatistics,
    clocks: Clocks,
) -> Option<[Stored; 2]> {
    let whole = |number: i64| Stored::Whole(number.into());

    Some(match ty.kind() {
        Kind::Boolean => {
            let true_count = *statistics.bucket_statistics.as_ref()?.count.first()?;
            [true_count == statistics.number_of_values?, true_count > 0].map(|truth| whole(truth.into()))
        }
        Kind::Byte | Kind::Short | Kind::Int | Kind::Long => {
            let own = statistics.int_statistics.as_ref()?;
            [own.minimum?, own.maximum?].map(whole)
        }
        Kind::Float | Kind::Double => {
            // A NaN spoils the bounds, and only the sum shows that there is none.
            let own = statistics.double_statistics.as_ref().filter(|own| own.sum.is_some_and(f64::is_finite))?;
            [own.minimum?, own.maximum?].map(Stored::Real)
        }
        Kind::String | Kind::Varchar | Kind::Char => string_bounds(statistics.string_statistics.as_ref()?)?,
        Kind::Decimal if !is_java_before(footer, FIRST_WITH_SOUND_DECIMALS) => {
            let own = statistics.decimal_statistics.as_ref()?;
            let digits = |text: Option<&str>| conform::exact_digits(&parse_big_decimal(text?.as_bytes())?, ty.scale());
            [digits(own.minimum.as_deref())?, digits(own.maximum.as_deref())?].map(Stored::Whole)
        }
        Kind::Date => {
            let own = statistics.date_statistics.as_ref()?;
            [own.minimum?, own.maximum?].map(|days| whole(days.into()))
        }
        Kind::Timestamp | Kind::TimestampInstant => {
            // The older pair of bounds is in a zone that the file does not name.
            let own = statistics.timestamp_statistics.as_ref()?;
            let margin = if clocks == Clocks::Utc { ROUNDING_MILLIS } else { MILLIS_PER_DAY };
            let millis = [own.minimum_utc?.checked_sub(margin)?, own.maximum_utc?.checked_add(margin)?];
            millis.map(|millis| Stored::Whole(i128::from(millis) * i128::from(NANOS_PER_MILLI)))
        }
        _ => return None,
    })
}

/// A long string has a shorter bound in its place.
fn string_bounds(own: &StringStatistics) -> Option<[Stored; 2]> {
    let min = own.minimum.as_ref().or(own.lower_bound.as_ref())?;
    let max = own.maximum.as_ref().or(own.upper_bound.as_ref())?;

    // Java replaces what is not UTF-8 in a bound, but not in the values.
    let is_altered = [min, max].iter().any(|bound| bound.contains(char::REPLACEMENT_CHARACTER));
    (!is_altered).then(|| [min, max].map(|bound| Stored::Bytes(bound.as_bytes().to_vec())))
}

/// Whether the file's writer hashes this field's values as we do.
pub fn has_sound_filters(footer: &Footer, field: usize) -> bool {
    match footer.contents.writer() {
        JAVA_WRITER | UNLISTED_WRITER => true,
        CPP_WRITER => {
            let release = footer.contents.software_version().split('.').map(|part| part.parse().unwrap_or(0));
            release.ge(FIRST_CPP_WITH_SOUND_FILTERS) && type_of(footer, field).kind() != Kind::Byte
        }
        _ => false,
    }
}

pub fn may_contain(footer: &Footer, field: usize, filter: &proto::BloomFilter, value: &Stored) -> bool {
    let hash = match value {
        // Decimals are hashed as text, which writers spell differently.
        Stored::Whole(_) if type_of(footer, field).kind() == Kind::Decimal => return true,
        &Stored::Whole(number) => bloom_filter::hash_whole(number as i64),
        &Stored::Real(number) => bloom_filter::hash_real(number),
        Stored::Bytes(bytes) => bloom_filter::hash_bytes(bytes),
    };
    bloom_filter::may_contain(filter, hash)
}
