//! Functions of text that take no regular expression.

use std::sync::Arc;

use memchr::memmem;

use super::java::{format, utf16};
use super::registry::Builtins;
use super::typed::{BagOfSlices, Pieces, Slice, Text};
use super::{ANY, Overload, Signature};
use crate::batch::{Column, Data, Strings, append_bytes};
use crate::types::{Field, Type, Value, number};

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
    builtins.add(
        "INDEXOF",
        "The first place of `search`, from `start` on, or -1.",
        [
            typed!((text: Text, search: Text) -> i32 { Some(index_of(text, search, 0)) }),
            typed!((text: Text, search: Text, start: i32) -> i32 { Some(index_of(text, search, start)) }),
        ],
    );
    builtins.add("LAST_INDEX_OF", "The last place of `search`, or -1.", [
        typed!((text: Text, search: Text) -> i32 { Some(memmem::rfind(text, search).map_or(-1, |at| utf16::len(&text[..at]) as i32)) }),
    ]);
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
    builtins.add(
        "EqualsIgnoreCase",
        "Whether the two differ only in case.",
        [typed!((left: Text, right: Text) -> bool { Some(equals_ignoring_case(left, right)) })],
    );
    builtins.add("UPPER", "The text in upper case.", [change_case(<[u8]>::make_ascii_uppercase, str::to_uppercase)]);
    builtins.add("LOWER", "The text in lower case.", [change_case(<[u8]>::make_ascii_lowercase, str::to_lowercase)]);
    builtins.add(
        "UCFIRST",
        "The text with its first letter in upper case.",
        [typed!([call, out] (text: Text) -> Text { change_first(text, upper_letter, &mut out.data) })],
    );
    builtins.add(
        "LCFIRST",
        "The text with its first letter in lower case.",
        [typed!([call, out] (text: Text) -> Text { change_first(text, lower_letter, &mut out.data) })],
    );
    builtins.add(
        "TRIM",
        "The text without spaces and control characters at either end.",
        [typed!((text: Text) -> Slice { Some(number::trim(text)) })],
    );
    builtins.add(
        "LTRIM",
        "The text without spaces at its start.",
        [typed!((text: Text) -> Slice { Some(&text[text.iter().take_while(|&&byte| byte == b' ').count()..]) })],
    );
    builtins.add("RTRIM", "The text without spaces at its end.", [
        typed!((text: Text) -> Slice { Some(&text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]) }),
    ]);
    let tokenizers = [
        typed!([call, out; let usual = Delimiters::new(b" \",()*")] (text: Text) -> BagOfSlices { usual.split(text, &mut out) }),
        typed!([call, out; let mut last = Delimiters::new(b"")] (text: Text, delimiters: Text) -> BagOfSlices {
            if last.letters != delimiters {
                last = Delimiters::new(delimiters);
            }
            last.split(text, &mut out)
        }),
    ];
    builtins.add(
        "TOKENIZE",
        "A bag of the words between any of the `delimiters`, which are space and `\",()*` unless given.",
        tokenizers.map(|overload| overload.described_by(describe_tokens)),
    );
    let sprintf =
        Overload::by_value(vec![("format", Type::Chararray), ("values", ANY)], Type::Chararray, |values, call| {
            match values[0].as_bytes().filter(|_| !values.iter().any(Value::is_null)) {
                Some(template) => format::format(template, &values[1..], call.task.zone).map(Value::Chararray),
                None => Ok(Value::Null),
            }
        });
    builtins.add("SPRINTF", "The values laid out as by Java's `String.format`.", [sprintf.variadic().can_fail()]);
    let unique_id = typed!([call, out] () -> Text {
        let count = call.task.site_states.entry(call.site).or_default();
        number::write_long(call.task.number as i64, &mut out.data);
        out.data.push(b'-');
        number::write_long(*count as i64, &mut out.data);
        *count += 1;
        Some(())
    });
    builtins.add(
        "UniqueID",
        "A different text for each row: the task's number and the row's.",
        [unique_id.volatile().described_by(|_| Ok(Field::named("uniqueid", Type::Chararray)))],
    );
}

fn concat(ty: Type, wrap: fn(Strings) -> Data) -> Overload {
    let parameters = vec![("first", ty.clone()), ("second", ty.clone()), ("more", ty.clone())];
    Overload::scalar(parameters, ty, move |call| {
        let parts: Vec<Strings> = call.arguments.iter().map(Column::strings).collect();
        let whole = Strings::build(call.len, |row, out| {
            parts.iter().for_each(|part| append_bytes(part.data(), part.slots()[row], out))
        });
        Ok(Column::new(wrap(whole), Column::nulls_of_any(call.arguments)))
    })
    .variadic()
}

#[inline(always)]
fn substring(text: &[u8], start: i32, stop: i32) -> Option<&[u8]> {
    let (start, stop) = (usize::try_from(start).ok()?, usize::try_from(stop).ok()?);
    let head = &text[..stop.min(text.len())];
    if utf16::is_ascii(head) {
        return head.get(start..);
    }
    text.get(
        utf16::byte_offset(text, start).filter(|_| start <= stop)?
            ..utf16::byte_offset(text, stop).unwrap_or(text.len()),
    )
}

fn index_of(text: &[u8], search: &[u8], start: i32) -> i32 {
    let from = utf16::byte_offset(text, start.max(0) as usize).unwrap_or(text.len());
    let found =
        if let [byte] = search { memchr::memchr(*byte, &text[from..]) } else { memmem::find(&text[from..], search) };
    found.map_or(-1, |at| utf16::len(&text[..from + at]) as i32)
}

fn change_case(ascii: fn(&mut [u8]), unicode: fn(&str) -> String) -> Overload {
    Overload::scalar(vec![("text", Type::Chararray)], Type::Chararray, move |call| {
        let texts = call.arguments[0].strings();
        let (mut bytes, slots) = Strings::packed(&[&texts]);
        let changed = if bytes.is_ascii() {
            ascii(&mut bytes);
            Strings::new(arrow_buffer::Buffer::from_vec(bytes), slots)
        } else {
            Strings::build(call.len, |row, out| {
                for chunk in texts.get(row).utf8_chunks() {
                    out.extend(unicode(chunk.valid()).as_bytes().iter().chain(chunk.invalid()));
                }
            })
        };
        Ok(Column::new(Data::Chararray(changed), Column::nulls_of_any(call.arguments)))
    })
}

/// A letter whose other case is several letters stays as it is.
fn upper_letter(letter: char) -> char {
    if letter.to_uppercase().len() == 1 { letter.to_uppercase().next().unwrap_or(letter) } else { letter }
}

fn lower_letter(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn change_first(text: &[u8], change: fn(char) -> char, out: &mut Vec<u8>) -> Option<()> {
    let first = text[..text.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    if let Some(first) = first {
        out.extend_from_slice(change(first).encode_utf8(&mut [0; 4]).as_bytes());
    }
    out.extend_from_slice(&text[first.map_or(0, char::len_utf8)..]);
    Some(())
}

fn equals_ignoring_case(left: &[u8], right: &[u8]) -> bool {
    let folded = |text| Some(str::from_utf8(text).ok()?.chars().map(|letter| lower_letter(upper_letter(letter))));
    left.eq_ignore_ascii_case(right)
        || !(left.is_ascii() && right.is_ascii()) && folded(left).zip(folded(right)).is_some_and(|(a, b)| a.eq(b))
}

fn describe_tokens(signature: &Signature) -> anyhow::Result<Field> {
    let tuple = Field::named("tuple_of_tokens", Type::Tuple(Some([Field::named("token", Type::Chararray)].into())));
    let source = signature.arguments[0].name.as_deref().unwrap_or("null");
    Ok(Field::named(format!("bag_of_tokenTuples_from_{source}"), Type::Bag(Some(Arc::new(tuple)))))
}

struct Delimiters {
    letters: Vec<u8>,
    is_ascii: bool,
    is_delimiter: [bool; 256],
}

impl Delimiters {
    fn new(letters: &[u8]) -> Delimiters {
        let mut is_delimiter = [false; 256];
        letters.iter().for_each(|&byte| is_delimiter[byte as usize] = true);
        Delimiters { letters: letters.to_vec(), is_ascii: letters.is_ascii(), is_delimiter }
    }

    fn split(&self, text: &[u8], out: &mut Pieces) -> Option<()> {
        let mut start = 0;
        let mut cut = |at: usize, len: usize| {
            if at > start {
                out.add(&text[start..at]);
            }
            start = at + len;
        };
        if self.is_ascii {
            // A mask for each block leaves one branch for each word, where a plain loop would mispredict each end.
            for (block, bytes) in text.chunks(64).enumerate() {
                let mut mask = bytes
                    .iter()
                    .rev()
                    .fold(0u64, |mask, &byte| mask << 1 | u64::from(self.is_delimiter[byte as usize]));
                while mask != 0 {
                    cut(block * 64 + mask.trailing_zeros() as usize, 1);
                    mask &= mask - 1;
                }
            }
        } else {
            let mut at = 0;
            while at < text.len() {
                let len = utf16::letter_len(&text[at..]);
                if memmem::find(&self.letters, &text[at..at + len]).is_some() {
                    cut(at, len);
                }
                at += len;
            }
        }
        cut(text.len(), 0);
        Some(())
    }
}
