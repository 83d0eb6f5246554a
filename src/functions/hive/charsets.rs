//! The character sets of `encode` and `decode`, which are those that every Java has.

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const BYTE_ORDER_MARK: u16 = 0xFEFF;

#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// It starts with a mark of its byte order.
    Utf16,
    Utf16BigEndian,
    Utf16LittleEndian,
}

impl Charset {
    pub fn named(name: &[u8]) -> Result<Charset> {
        Ok(match &name.to_ascii_uppercase()[..] {
            b"US-ASCII" | b"ASCII" => Charset::Ascii,
            b"ISO-8859-1" | b"LATIN1" => Charset::Latin1,
            b"UTF-8" | b"UTF8" => Charset::Utf8,
            b"UTF-16" => Charset::Utf16,
            b"UTF-16BE" => Charset::Utf16BigEndian,
            b"UTF-16LE" => Charset::Utf16LittleEndian,
            _ => bail!("the character sets are US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE and UTF-16LE"),
        })
    }

    pub fn encode(self, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let text = String::from_utf8_lossy(text);
        let mark = (self == Charset::Utf16 && !text.is_empty()).then_some(BYTE_ORDER_MARK);
        let units = mark.into_iter().chain(text.encode_utf16());

        match self {
            Charset::Utf8 => out.extend(text.bytes()),
            Charset::Utf16 | Charset::Utf16BigEndian => out.extend(units.flat_map(u16::to_be_bytes)),
            Charset::Utf16LittleEndian => out.extend(units.flat_map(u16::to_le_bytes)),
            Charset::Ascii | Charset::Latin1 => {
                for letter in text.chars() {
                    let byte = u8::try_from(letter).ok().filter(|byte| self == Charset::Latin1 || byte.is_ascii());
                    out.push(byte.with_context(|| format!("the character set has no `{letter}`"))?);
                }
            }
        }
        Ok(())
    }

    pub fn decode(self, bytes: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let strictly =
            |encoding: &'static Encoding, bytes| encoding.decode_without_bom_handling_and_without_replacement(bytes);

        let text = match (self, bytes) {
            (Charset::Latin1, _) => Some(encoding_rs::mem::decode_latin1(bytes)),
            (Charset::Ascii, _) if !bytes.is_ascii() => None,
            (Charset::Ascii | Charset::Utf8, _) => strictly(UTF_8, bytes),
            (Charset::Utf16, [0xFF, 0xFE, rest @ ..]) | (Charset::Utf16LittleEndian, rest) => strictly(UTF_16LE, rest),
            (Charset::Utf16, [0xFE, 0xFF, rest @ ..]) | (_, rest) => strictly(UTF_16BE, rest),
        };
        out.extend(text.context("the bytes are not text in this character set")?.bytes());
        Ok(())
    }
}
