//! Values as the page's JSON has them.

use serde_json::{Value as Json, json};

use crate::types::Value;

/// The page has this many members of a tuple, a bag or a map, and counts the rest.
const MOST_MEMBERS: usize = 30;
/// Any other value is cut after this many characters.
const LONGEST_TEXT: usize = 2000;

pub fn row_to_json(fields: &[Value]) -> Json {
    fields.iter().map(value_to_json).collect()
}

/// A null stays null, a tuple, a bag or a map becomes an object, and any other value becomes its text.
pub fn value_to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Tuple(fields) => tuple_to_json(fields),
        Value::Bag(tuples) => container_to_json("bag", tuples.iter().map(|tuple| tuple_to_json(tuple))),
        Value::Map(entries) => {
            let pairs = entries.iter().map(|(key, value)| json!([String::from_utf8_lossy(key), value_to_json(value)]));
            container_to_json("map", pairs)
        }
        _ => Json::String(cut_short(value.to_string())),
    }
}

fn tuple_to_json(fields: &[Value]) -> Json {
    container_to_json("tuple", fields.iter().map(value_to_json))
}

/// An object with the kind of container, its first members, and the number that are left out.
fn container_to_json(kind: &str, members: impl ExactSizeIterator<Item = Json>) -> Json {
    let left_out = members.len().saturating_sub(MOST_MEMBERS);
    let shown: Vec<Json> = members.take(MOST_MEMBERS).collect();
    json!({ "kind": kind, "members": shown, "more": left_out })
}

/// Puts an ellipsis in place of all that is past `LONGEST_TEXT`.
fn cut_short(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.truncate(end);
        text.push('…');
    }
    text
}
