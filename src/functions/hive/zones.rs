//! The names that Java has for time zones, beside those of the zone database.

use crate::types::Zone;
use crate::types::iso8601::Cursor;

/// The three-letter names of `java.util.TimeZone`.
const SHORT_NAMES: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// What the letter `z` of a pattern reads. The names for winter and summer both stand for the place, whatever the date.
const ABBREVIATIONS: [(&[&str], &str); 12] = [
    (&["PST", "PDT"], "America/Los_Angeles"),
    (&["MST", "MDT"], "America/Denver"),
    (&["CST", "CDT"], "America/Chicago"),
    (&["EST", "EDT"], "America/New_York"),
    (&["AKST", "AKDT"], "America/Anchorage"),
    (&["WET", "WEST"], "Europe/Lisbon"),
    (&["CET", "CEST"], "Europe/Paris"),
    (&["EET", "EEST"], "Europe/Bucharest"),
    (&["AEST", "AEDT"], "Australia/Sydney"),
    (&["NZST", "NZDT"], "Pacific/Auckland"),
    (&["JST"], "Asia/Tokyo"),
    (&["KST"], "Asia/Seoul"),
];

/// `Europe/Oslo`, `Z`, `+05:30`, or an offset after `GMT` or `UTC`, as in `GMT+8`.
pub fn by_id(id: &[u8]) -> Option<Zone> {
    match id {
        b"Z" => Some(Zone::UTC),
        [b'G', b'M', b'T', offset @ ..] | [b'U', b'T', b'C', offset @ ..] => match offset {
            [] => Some(Zone::UTC),
            [sign @ (b'+' | b'-'), hour, minutes @ ..] if matches!(minutes, [] | [b':', ..] | [_, _]) => {
                Zone::parse(&[&[*sign, b'0', *hour], minutes].concat())
            }
            _ => Zone::parse(offset),
        },
        _ => Zone::parse(id),
    }
}

/// As `from_utc_timestamp` takes it.
pub fn by_name(name: &[u8]) -> Option<Zone> {
    let known = SHORT_NAMES.iter().find(|(short, _)| short.as_bytes() == name);
    by_id(known.map_or(name, |(_, id)| id.as_bytes()))
}

/// Reads a zone's id or its abbreviation.
pub fn read(cursor: &mut Cursor) -> Option<Zone> {
    let len = cursor.0.iter().take_while(|&byte| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte)).count();
    let name = cursor.0.split_off(..len)?;

    let known =
        ABBREVIATIONS.iter().find(|(names, _)| names.iter().any(|own| own.as_bytes().eq_ignore_ascii_case(name)));
    by_id(known.map_or(name, |(_, id)| id.as_bytes()))
}
