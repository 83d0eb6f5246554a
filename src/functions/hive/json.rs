//! `get_json_object`, whose paths have `$`, `.name`, `['name']`, `[0]` and `[*]`.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::functions::registry::Builtins;
use crate::functions::typed::Text;

/// What the path leads to, and whether it has a `[*]`.
fn find<'t>(text: &'t [u8], path: &[u8]) -> Option<(Vec<&'t RawValue>, bool)> {
    let (mut found, mut is_many) = (vec![serde_json::from_slice::<&RawValue>(text).ok()?], false);
    let mut path = str::from_utf8(path).ok()?.strip_prefix('$')?;
    let member = |value: &'t RawValue, name: &str| {
        serde_json::from_str::<IndexMap<String, &RawValue>>(value.get()).ok()?.get(name).copied()
    };
    let elements = |value: &'t RawValue| serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_default();
    while !path.is_empty() {
        let named = path.strip_prefix('.').map(|rest| rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())));
        if let Some((name, rest)) = named.or_else(|| path.strip_prefix("['")?.split_once("']")) {
            (found, path) = (found.into_iter().filter_map(|value| member(value, name)).collect(), rest);
            continue;
        }
        let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
        let (skipped, taken) = if index == "*" { (0, usize::MAX) } else { (index.parse().ok()?, 1) };
        found = found.into_iter().flat_map(|value| elements(value).into_iter().skip(skipped).take(taken)).collect();
        (path, is_many) = (rest, is_many || index == "*");
    }
    Some((found, is_many))
}

/// Copies JSON without its blanks.
fn write_compact(value: &RawValue, out: &mut Vec<u8>) {
    let (mut is_in_string, mut is_escaped) = (false, false);
    for byte in value.get().bytes() {
        is_in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        out.extend((is_in_string || !byte.is_ascii_whitespace()).then_some(byte));
    }
}

fn write_found(text: &[u8], path: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (found, is_many) = find(text, path)?;
    match &found[..] {
        [] => return None,
        [only] if !is_many && only.get() == "null" => return None,
        [only] if !is_many && only.get().starts_with('"') => {
            out.extend(serde_json::from_str::<String>(only.get()).ok()?.bytes())
        }
        [only] => write_compact(only, out),
        several => crate::types::write_separated(b"[]", several, out, |value, out| write_compact(value, out)),
    }
    Some(())
}

pub fn register(functions: &mut Builtins) {
    functions.add_hive(
        "get_json_object",
        [typed!([call, out] (json: Text, path: Text) -> Text { write_found(json, path, &mut out.data) })],
    );
}
