//! Functions of text that take no regular expression. Places are counted as in Java: in UTF-16 units, from 0.

mod case;
mod tokenize;

use anyhow::Result;
use arrow_buffer::NullBuffer;
use memchr::memmem;

use super::java::format::Template;
use super::java::utf16;
use super::registry::Builtins;
use super::typed::{Slice, Text};
use super::{ANY, Call, Overload};
use crate::batch::{Column, Data, Slot, Strings, StringsBuilder, append_bytes};
use crate::types::{Field, Type, number};

/// The place of a text that is not found.
const NOT_FOUND: i32 = -1;

pub fn register(builtins: &mut Builtins) {
    builtins.add_with_variants(
        "CONCAT",
        "The arguments end to end.",
        vec![
            ("StringConcat".into(), concat(Type::Chararray, Data::Chararray)),
            (String::new(), concat(Type::Bytearray, Data::Bytearray)),
        ],
    );
    builtins.add(
        "SUBSTRING",
        "The text from `start` up to `stop`, counting from 0; null if they are out of order.",
        [typed!((text: Text, start: i32, stop: i32) -> Slice { substring(text, start, stop) })],
    );

    register_searches(builtins);
    case::register(builtins);
    register_trims(builtins);
    tokenize::register(builtins);

    let sprintf = Overload::scalar(vec![("format", Type::Chararray), ("values", ANY)], Type::Chararray, sprintf);
    builtins.add("SPRINTF", "The values laid out as by Java's `String.format`.", [sprintf.variadic().can_fail()]);

    let unique_id = typed!([call, out] () -> Text {
        write_unique_id(call, &mut out.data);
        Some(())
    });
    builtins.add(
        "UniqueID",
        "A different text for each row: the task's number and the row's.",
        [unique_id.volatile().described_by(|_| Ok(Field::named("uniqueid", Type::Chararray)))],
    );
}

fn register_searches(builtins: &mut Builtins) {
    builtins.add(
        "INDEXOF",
        "The first place of `search`, from `start` on, or -1.",
        [
            typed!((text: Text, search: Text) -> i32 { Some(index_of(text, search, 0)) }),
            typed!((text: Text, search: Text, start: i32) -> i32 { Some(index_of(text, search, start)) }),
        ],
    );
    builtins.add(
        "LAST_INDEX_OF",
        "The last place of `search`, or -1.",
        [typed!((text: Text, search: Text) -> i32 { Some(last_index_of(text, search)) })],
    );
    builtins.add(
        "STARTSWITH",
        "Whether the text starts with `prefix`.",
        [typed!((text: Text, prefix: Text) -> bool { Some(text.starts_with(prefix)) })],
    );
    builtins.add(
        "ENDSWITH",
        "Whether the text ends with `suffix`.",
        [typed!((text: Text, suffix: Text) -> bool { Some(text.ends_with(suffix)) })],
    );
}

fn register_trims(builtins: &mut Builtins) {
    builtins.add(
        "TRIM",
        "The text without spaces and control characters at either end.",
        [typed!((text: Text) -> Slice { Some(number::trim(text)) })],
    );
    builtins.add(
        "LTRIM",
        "The text without spaces at its start.",
        [typed!((text: Text) -> Slice { Some(without_leading_spaces(text)) })],
    );
    builtins.add(
        "RTRIM",
        "The text without spaces at its end.",
        [typed!((text: Text) -> Slice { Some(without_trailing_spaces(text)) })],
    );
}

/// CONCAT for chararrays or for bytearrays. `wrap` makes a column of the type `ty`.
fn concat(ty: Type, wrap: fn(Strings) -> Data) -> Overload {
    let parameters = vec![("first", ty.clone()), ("second", ty.clone()), ("more", ty.clone())];
    let kernel = move |call: &mut Call| Ok(Column::new(wrap(end_to_end(call)), Column::nulls_of_any(call.arguments)));
    Overload::scalar(parameters, ty, kernel).variadic()
}

/// Joins the arguments of each row.
fn end_to_end(call: &Call) -> Strings {
    let parts: Vec<Strings> = call.arguments.iter().map(Column::strings).collect();

    Strings::build(call.len, |row, out| {
        for part in &parts {
            append_bytes(part.data(), part.slots()[row], out);
        }
    })
}

/// A `stop` past the end is the end. `None` if a place is negative, or `start` is past `stop` or the end.
#[inline(always)]
fn substring(text: &[u8], start: i32, stop: i32) -> Option<&[u8]> {
    let start = usize::try_from(start).ok()?;
    let stop = usize::try_from(stop).ok()?;

    // In ASCII, a unit is a byte.
    let head = &text[..stop.min(text.len())];
    if utf16::is_ascii(head) {
        return head.get(start..);
    }

    if start > stop {
        return None;
    }
    let start = utf16::byte_offset(text, start)?;
    let stop = utf16::byte_offset(text, stop).unwrap_or(text.len());
    text.get(start..stop)
}

fn index_of(text: &[u8], search: &[u8], start: i32) -> i32 {
    let from = utf16::byte_offset(text, start.max(0) as usize).unwrap_or(text.len());
    let found = match search {
        [byte] => memchr::memchr(*byte, &text[from..]),
        _ => memmem::find(&text[from..], search),
    };
    found.map_or(NOT_FOUND, |at| utf16::len(&text[..from + at]) as i32)
}

#[inline]
fn last_index_of(text: &[u8], search: &[u8]) -> i32 {
    memmem::rfind(text, search).map_or(NOT_FOUND, |at| utf16::len(&text[..at]) as i32)
}

#[inline]
fn without_leading_spaces(text: &[u8]) -> &[u8] {
    let space_count = text.iter().take_while(|&&byte| byte == b' ').count();
    &text[space_count..]
}

#[inline]
fn without_trailing_spaces(text: &[u8]) -> &[u8] {
    let len = text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
    &text[..len]
}

fn sprintf(call: &mut Call) -> Result<Column> {
    let nulls = Column::nulls_of_any(call.arguments);
    formatted(call, nulls)
}

/// Lays out the values by the format in each row but those that `nulls` makes null.
pub(super) fn formatted(call: &mut Call, nulls: Option<NullBuffer>) -> Result<Column> {
    let formats = call.arguments[0].strings();
    let values = &call.arguments[1..];

    let mut texts = StringsBuilder::with_capacity(call.len, 0);
    let mut last_read: Option<(Slot, Template)> = None;
    for (row, &slot) in formats.slots().iter().enumerate() {
        call.row = row;
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            let (_, template) = match &mut last_read {
                Some(same) if same.0 == slot => same,
                other => other.insert((slot, Template::parse(formats.get(row), values.len())?)),
            };
            template.write(values, row, call.task.zone, &mut texts.data)?;
        }
        texts.end_value();
    }
    Ok(Column::new(Data::Chararray(texts.finish()), nulls))
}

/// Appends a text such as `3-17`: the task's number, and how many IDs this call site has given in it before.
#[inline]
fn write_unique_id(call: &mut Call, out: &mut Vec<u8>) {
    let count = call.task.site_states.entry(call.site).or_default();

    number::write_long(call.task.number as i64, out);
    out.push(b'-');
    number::write_long(*count as i64, out);
    *count += 1;
}
