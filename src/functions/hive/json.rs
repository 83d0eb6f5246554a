//! `get_json_object`, whose paths have `$`, `.name`, `['name']`, `[0]` and `[*]`, and the members that `json_tuple` takes.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::functions::registry::Builtins;
use crate::functions::typed::Text;
use crate::types::{number, write_separated};

pub fn register(functions: &mut Builtins) {
    let get = typed!([call, out] (json: Text, path: Text) -> Text {
        follow_path(&made_strict(json), path).and_then(|found| found.write(&mut out.data))
    });
    functions.add_hive("get_json_object", [get]);

    let get_member = typed!([call, out] (json: Text, name: Text) -> Text {
        let json = made_strict(json);
        let found = first_value(&json).and_then(|root| member(root, &String::from_utf8_lossy(name)));
        found.and_then(|value| Found::One(value).write(&mut out.data))
    });
    functions.add_hive("json_member", [get_member]);
}

/// Hive lets a string hold control characters, and a backslash stand before any letter. This rewrites those as JSON.
fn made_strict(json: &[u8]) -> Cow<'_, [u8]> {
    if !json.iter().fold(false, |found, &byte| found | (byte < b' ') | (byte == b'\\')) {
        return json.into();
    }

    let mut strict = Vec::with_capacity(json.len());
    let mut is_in_string = false;
    let mut bytes = json.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if is_in_string => {
                if let Some(escape) = bytes.next_if(|next| b"\"\\/bfnrtu".contains(next)) {
                    strict.extend([byte, escape]);
                }
            }
            ..b' ' if is_in_string => strict.extend(format!("\\u{byte:04x}").bytes()),
            _ => {
                is_in_string ^= byte == b'"';
                strict.push(byte);
            }
        }
    }
    strict.into()
}

/// What follows the value is not read.
fn first_value(json: &[u8]) -> Option<&RawValue> {
    serde_json::Deserializer::from_slice(json).into_iter().next()?.ok()
}

/// Where a path has led so far.
enum Found<'t> {
    One(&'t RawValue),
    /// An array that the path has put together.
    Gathered(Vec<&'t RawValue>),
}

/// `None` if nothing is there, or if the JSON or the path is malformed.
fn follow_path<'t>(json: &'t [u8], path: &[u8]) -> Option<Found<'t>> {
    let root = first_value(json)?;
    let path = str::from_utf8(path).ok()?.strip_prefix('$')?;
    let mut path = if path.starts_with(".[") { &path[1..] } else { path };

    let openings: &[char] = match path.as_bytes() {
        [] => &['{', '['],
        [b'.', ..] | [b'[', b'\'', ..] => &['{'],
        _ => &['['],
    };
    if !root.get().starts_with(openings) {
        return None;
    }

    let mut found = Found::One(root);
    while !path.is_empty() {
        found = match take_name(&mut path) {
            Some(name) => found.member(name)?,
            None => found.indexed(&mut path)?,
        };
    }
    Some(found)
}

/// Takes `.name` or `['name']` off the path's start.
fn take_name<'p>(path: &mut &'p str) -> Option<&'p str> {
    let (name, rest) = match path.strip_prefix('.') {
        Some(after_dot) => after_dot.split_at(after_dot.find(['.', '[']).unwrap_or(after_dot.len())),
        None => path.strip_prefix("['")?.split_once("']")?,
    };
    *path = rest;
    Some(name)
}

/// Takes `[0]` or `[*]` off the path's start, and gives what is in the brackets.
fn take_index<'p>(path: &mut &'p str) -> Option<&'p str> {
    let (index, rest) = path.strip_prefix('[').filter(|rest| !rest.starts_with('\''))?.split_once(']')?;
    *path = rest;
    Some(index)
}

impl<'t> Found<'t> {
    fn elements(self) -> Vec<&'t RawValue> {
        match self {
            Found::One(value) => elements(value),
            Found::Gathered(values) => values,
        }
    }

    /// Of an array, it gathers that member of each object, or its elements if the member is an array.
    fn member(self, name: &str) -> Option<Found<'t>> {
        if let Found::One(value) = self
            && !is_array(value)
        {
            return member(value, name).map(Found::One);
        }

        let members = self.elements().into_iter().filter_map(|element| member(element, name));
        let present = members.filter(|value| value.get() != "null");
        let gathered =
            Vec::from_iter(present.flat_map(|value| if is_array(value) { elements(value) } else { vec![value] }));
        (!gathered.is_empty()).then_some(Found::Gathered(gathered))
    }

    /// Follows all the indexes at the path's start. Several results make an array, and one stands alone.
    fn indexed(self, path: &mut &str) -> Option<Found<'t>> {
        let mut values = picked(self.elements(), take_index(path)?);
        while let Some(index) = take_index(path) {
            values = values.into_iter().flat_map(|value| picked(elements(value), index)).collect();
        }

        match values[..] {
            [] => None,
            [only] => Some(Found::One(only)),
            _ => Some(Found::Gathered(values)),
        }
    }

    /// Appends a string without its quotes, and any other value as JSON. `None` stands for null.
    fn write(&self, out: &mut Vec<u8>) -> Option<()> {
        match self {
            Found::One(value) if value.get() == "null" => return None,
            Found::One(value) if value.get().starts_with('"') => {
                out.extend(serde_json::from_str::<String>(value.get()).ok()?.bytes());
            }
            Found::One(value) => write_json(value, out),
            Found::Gathered(values) => write_separated(b"[]", values, out, |value, out| write_json(value, out)),
        }
        Some(())
    }
}

fn picked<'t>(elements: Vec<&'t RawValue>, index: &str) -> Vec<&'t RawValue> {
    if index == "*" {
        return elements;
    }
    Vec::from_iter(index.parse().ok().and_then(|index: usize| elements.get(index).copied()))
}

/// `None` unless the value is an object with such a member.
fn member<'t>(value: &'t RawValue, name: &str) -> Option<&'t RawValue> {
    let members: IndexMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
    members.get(name).copied()
}

fn is_array(value: &RawValue) -> bool {
    value.get().starts_with('[')
}

/// What is not an array has no elements.
fn elements(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// Writes JSON as Hive does once it has read it: with no blanks, only the escapes that it needs, and doubles as Java's.
fn write_json(value: &RawValue, out: &mut Vec<u8>) {
    let mut rest = value.get().as_bytes();

    while let Some(&first) = rest.first() {
        let len = match first {
            b'"' => first_value(rest).map_or(rest.len(), |string| string.get().len()),
            b'-' | b'0'..=b'9' => rest.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count(),
            _ => 1,
        };
        let (token, after) = rest.split_at(len);
        rest = after;

        match first {
            b'"' if token.contains(&b'\\')
                && let Ok(text) = serde_json::from_slice::<serde_json::Value>(token) =>
            {
                out.extend(text.to_string().bytes());
            }
            b'-' | b'0'..=b'9' if token.iter().any(|byte| b".eE".contains(byte)) => {
                number::write_double(number::parse_double(token).unwrap_or_default(), out);
            }
            _ if first.is_ascii_whitespace() => {}
            _ => out.extend(token),
        }
    }
}
