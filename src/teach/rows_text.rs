//! Rows as people write them and as DUMP prints them, and how two lists of them differ.

use std::collections::HashMap;

use crate::syntax::shortened;

const MOST_DIFFERENCES: usize = 20;
/// Brackets deeper than this are taken as text.
const MAX_DEPTH: usize = 100;

/// Cuts at the commas that are outside brackets.
fn members(text: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let is_boundary = |letter: char| {
        depth = (depth + usize::from("({[".contains(letter))).saturating_sub(usize::from(")}]".contains(letter)));
        letter == ',' && depth == 0
    };
    text.split(is_boundary).collect()
}

fn inside(text: &str, [open, close]: [char; 2]) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// The fields of `(a,b)`, or of a line with tabs between them.
pub(super) fn fields(line: &str) -> Vec<&str> {
    match inside(line.trim(), ['(', ')']).filter(|_| !line.contains('\t')) {
        Some(tuple) => members(tuple),
        None => line.split('\t').collect(),
    }
}

/// The text with the members of its bags and maps sorted, since their order means nothing.
fn canonical(text: &str, depth: usize) -> String {
    let brackets = [['(', ')'], ['{', '}'], ['[', ']']].into_iter();
    let found = brackets.filter(|_| depth < MAX_DEPTH).find_map(|pair| Some((pair, inside(text, pair)?)));
    let Some(([open, close], inner)) = found else { return text.to_owned() };
    let mut members: Vec<String> = members(inner).into_iter().map(|member| canonical(member, depth + 1)).collect();
    if open != '(' {
        members.sort();
    }
    format!("{open}{}{close}", members.join(","))
}

/// The rows that are missing or extra, or failing that and if it matters, the first that is out of place.
pub fn difference(expected: &[String], actual: &[String], is_ordered: bool) -> Option<String> {
    let mut lines = Vec::new();
    for (mark, these, those) in [("- missing ", expected, actual), ("+ extra   ", actual, expected)] {
        let mut unmatched: HashMap<String, usize> = HashMap::new();
        those.iter().for_each(|row| *unmatched.entry(canonical(row, 0)).or_default() += 1);
        let is_alone = |row: &&String| {
            unmatched.get_mut(&canonical(row, 0)).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
        };
        let alone: Vec<&String> = these.iter().filter(is_alone).collect();
        lines.extend(
            alone.iter().take(MOST_DIFFERENCES).map(|row| format!("{mark}{}", row.replace(char::is_control, " "))),
        );
        lines
            .extend((alone.len() > MOST_DIFFERENCES).then(|| format!("{mark}{} more", alone.len() - MOST_DIFFERENCES)));
    }
    if let Some(at) = (0..expected.len()).find(|&at| is_ordered && lines.is_empty() && expected[at] != actual[at]) {
        let [expected, actual] = [&expected[at], &actual[at]].map(|row| shortened(row));
        lines.push(format!(
            "the rows are right, but not their order: row {} should be {expected}, and is {actual}",
            at + 1
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}
