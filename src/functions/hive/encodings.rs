//! SQL's encodings, checksums and digests of text.

use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::charsets::Charset;
use crate::functions::registry::Builtins;
use crate::functions::typed::Text;
use crate::functions::{Call, Overload};
use crate::types::{Type, Value};

const LOWER_HEX_DIGITS: &[u8; 16] = b"0123456789abcdef";
const UPPER_HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

pub fn register(functions: &mut Builtins) {
    functions.add_hive("hex", [typed!((text: Text) -> writes(out) { write_hex(text, UPPER_HEX_DIGITS, out) })]);
    functions.add_hive("base64", [typed!((text: Text) -> writes(out) { write_base64(text, out) })]);

    let unbase64 = typed!([call, out] (text: Text) -> Text { read_base64(text, &mut out.data) });
    functions.add_hive("unbase64", [unbase64]);
    functions.add_hive("unhex", [typed!([call, out] (text: Text) -> Text { read_hex(text, &mut out.data) })]);

    let encode = typed!((text: Text, charset: Text) -> writes(out) { Charset::named(charset)?.encode(text, out)? });
    let decode = typed!((bytes: Text, charset: Text) -> writes(out) { Charset::named(charset)?.decode(bytes, out)? });
    functions.add_hive("encode", [encode.can_fail()]);
    functions.add_hive("decode", [decode.can_fail()]);

    let binary = Overload::by_value(vec![("text", Type::Chararray)], Type::Bytearray, |values, _| {
        Ok(values[0].as_bytes().map_or(Value::Null, |bytes| Value::Bytearray(bytes.to_vec())))
    });
    functions.add_hive("binary", [binary]);

    functions
        .add_hive("uuid", [typed!([call, out] () -> Text { write_uuid(call, &mut out.data); Some(()) }).volatile()]);

    functions.add_hive("crc32", [typed!((text: Text) -> i64 { Some(crc32(text).into()) })]);
    functions.add_hive("md5", [typed!((text: Text) -> writes(out) { write_digest::<Md5>(text, out) })]);
    functions.add_hive("sha1", [typed!((text: Text) -> writes(out) { write_digest::<Sha1>(text, out) })]);

    let sha2 = typed!([call, out] (text: Text, bits: i32) -> Text { write_sha2(text, bits, &mut out.data) });
    functions.add_hive("sha2", [sha2]);
}

fn write_hex(bytes: &[u8], digits: &[u8; 16], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|byte| [digits[usize::from(byte >> 4)], digits[usize::from(byte & 0xF)]]));
}

/// An odd number of digits has a zero in front.
fn read_hex(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let digits: Vec<u32> = text.iter().map(|&digit| char::from(digit).to_digit(16)).collect::<Option<_>>()?;
    out.extend(digits.rchunks(2).rev().map(|pair| pair.iter().fold(0, |byte, &digit| byte << 4 | digit as u8)));
    Some(())
}

/// Passes over line breaks and other strange signs, and needs no padding. It takes the alphabet for URLs too.
fn read_base64(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

    let digit = |&sign: &u8| match sign {
        b'+' | b'-' => Some(b'+'),
        b'/' | b'_' => Some(b'/'),
        _ => sign.is_ascii_alphanumeric().then_some(sign),
    };
    let mut digits: Vec<u8> = text.iter().take_while(|&&sign| sign != b'=').filter_map(digit).collect();

    // One digit by itself is less than a byte.
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    LENIENT.decode_vec(digits, out).ok()
}

pub fn write_base64(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(BASE64_STANDARD.encode(bytes).bytes());
}

/// A UUID of version 4. It follows from the run's seed, so that a task which is run again gives the same ones.
fn write_uuid(call: &mut Call, out: &mut Vec<u8>) {
    let count = call.task.site_states.entry(call.site).or_default();
    *count += 1;
    let source = [call.task.seed, call.task.started as u64, call.task.number, call.site.into(), *count];

    let mut bytes = Sha256::digest(source.map(u64::to_le_bytes).as_flattened());
    bytes[6] = bytes[6] & 0x0F | 0x40;
    bytes[8] = bytes[8] & 0x3F | 0x80;

    for group in [0..4, 4..6, 6..8, 8..10, 10..16] {
        if group.start > 0 {
            out.push(b'-');
        }
        write_hex(&bytes[group], LOWER_HEX_DIGITS, out);
    }
}

fn crc32(text: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(text);
    crc.sum()
}

/// Appends the text's digest, in lower-case hexadecimal.
pub fn write_digest<D: Digest>(text: &[u8], out: &mut Vec<u8>) {
    write_hex(&D::digest(text), LOWER_HEX_DIGITS, out);
}

/// `None` if SHA-2 has no digest of that many bits.
fn write_sha2(text: &[u8], bits: i32, out: &mut Vec<u8>) -> Option<()> {
    match bits {
        224 => write_digest::<Sha224>(text, out),
        0 | 256 => write_digest::<Sha256>(text, out),
        384 => write_digest::<Sha384>(text, out),
        512 => write_digest::<Sha512>(text, out),
        _ => return None,
    }
    Some(())
}
