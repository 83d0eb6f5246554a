//! Functions that take a regular expression, and MATCHES.

use anyhow::Result;

use super::java::regex::{GaveUp, Pattern, Patterns};
use super::registry::Builtins;
use super::typed::{BagOfSlices, Pieces, Slice, Text, TupleOfSlices};
use super::{Call, Overload};
use crate::types::{Field, Type};

pub fn register(builtins: &mut Builtins) {
    builtins.add(
        "MATCHES",
        "Whether the pattern matches the whole text. It is written `text MATCHES pattern`.",
        [typed!([call, out; let mut patterns = Patterns::whole(true)] (text: Text, pattern: Text) -> bool {
            Some(patterns.get(pattern)?.is_match(text)?)
        })
        .can_fail()],
    );
    builtins.add("REGEX_EXTRACT", "A group of the first match, or null. With the option `'true'`, the match must be the whole text.", [
        typed!([call, out; let mut patterns = Patterns::whole(call.flag(0, false))] (text: Text, pattern: Text, group: i32) -> Slice {
            let pattern = patterns.get(pattern)?;
            pattern.find(text)?.and_then(|_| pattern.group(text, usize::try_from(group).ok()?))
        }).can_fail(),
    ]);
    builtins.add("REGEX_EXTRACT_ALL", "A tuple of all groups if the pattern matches the whole text, or with the option `'false'` any part.", [
        typed!([call, out; let mut patterns = Patterns::whole(call.flag(0, true))] (text: Text, pattern: Text) -> TupleOfSlices {
            let pattern = patterns.get(pattern)?;
            pattern.find(text)?.map(|_| (1..pattern.group_count()).for_each(|group| out.add_optional(pattern.group(text, group))))
        }).can_fail(),
    ]);
    let search = typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text) -> BagOfSlices {
        let mut found = None;
        patterns.get(pattern)?.for_each_match(text, |pattern, whole| {
            out.add_optional(if pattern.group_count() > 1 { pattern.group(text, 1) } else { Some(&text[whole]) });
            found = Some(());
            true
        })?;
        found
    });
    builtins.add(
        "REGEX_SEARCH",
        "A bag of the first group of every match; null if there is none.",
        [search
            .can_fail()
            .described_by(|_| Ok(Field::unnamed(Type::bag_of(Some([Field::named("match", Type::Chararray)].into())))))],
    );
    builtins.add("REPLACE", "The text with every match replaced. The replacement may hold `$1` or `${name}`.", [
        typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text, replacement: Text) -> Text {
            let replaced = patterns.get(pattern).and_then(|pattern| pattern.replace_all(text, replacement, &mut out.data));
            or_warn(replaced, call)?
        }).can_fail(),
    ]);
    macro_rules! splitters {
        ($returns:ty) => {[
            typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text) -> $returns {
                or_warn(patterns.get(br"\s").and_then(|pattern| split(text, pattern, 0, &mut out)), call)?
            }).can_fail(),
            typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text) -> $returns {
                or_warn(patterns.get(pattern).and_then(|pattern| split(text, pattern, 0, &mut out)), call)?
            }).can_fail(),
            typed!([call, out; let mut patterns = Patterns::whole(false)] (text: Text, pattern: Text, limit: i32) -> $returns {
                or_warn(patterns.get(pattern).and_then(|pattern| split(text, pattern, limit, &mut out)), call)?
            }).can_fail(),
        ]};
    }
    let summary =
        "of the text between matches, in at most `limit` parts. Without a limit, empty parts at the end are dropped.";
    let (tuples, bags): ([Overload; 3], [Overload; 3]) = (splitters!(TupleOfSlices), splitters!(BagOfSlices));
    builtins.add("STRSPLIT", &format!("A tuple {summary}"), tuples);
    builtins.add("STRSPLITTOBAG", &format!("A bag {summary}"), bags);
}

pub fn check_pattern(pattern: &[u8]) -> Result<()> {
    Patterns::whole(true).get(pattern).map(drop)
}

fn or_warn(result: Result<()>, call: &mut Call) -> Result<Option<()>> {
    match result {
        Err(error) if error.is::<GaveUp>() => Err(error),
        result => Ok(result.map_err(|error| call.warn(&error.to_string())).ok()),
    }
}

/// Java's `String.split`.
fn split(text: &[u8], pattern: &mut Pattern, limit: i32, out: &mut Pieces) -> Result<()> {
    let (mut start, mut parts) = (0, 1);
    pattern.for_each_match(text, |_, found| {
        let has_room = limit <= 0 || parts < limit;
        if has_room && found.end > 0 {
            out.add(&text[start..found.start]);
            (start, parts) = (found.end, parts + 1);
        }
        has_room
    })?;
    out.add(&text[start..]);
    if limit == 0 && parts > 1 {
        out.drop_trailing_empty();
    }
    Ok(())
}
