//! Rows as people write them and as DUMP prints them, and how two lists of them differ.

use std::collections::HashMap;

use super::tolerance::Tolerance;
use crate::syntax::shortened;

/// A report lists this many missing rows and as many extra ones, and counts the rest.
const MOST_DIFFERENCES: usize = 20;
/// Brackets deeper than this are taken as text.
pub(super) const MAX_DEPTH: usize = 100;

/// An opening bracket and the one that closes it.
type Brackets = [char; 2];

pub(super) const TUPLE: Brackets = ['(', ')'];
const BAG: Brackets = ['{', '}'];
const MAP: Brackets = ['[', ']'];

/// The fields of `(a,b)`, or of a line with tabs between them.
pub(super) fn fields(line: &str) -> Vec<&str> {
    match inside(line.trim(), TUPLE) {
        Some(tuple) if !line.contains('\t') => members(tuple),
        _ => line.split('\t').collect(),
    }
}

/// The text between the brackets, if it starts and ends with them.
fn inside(text: &str, [open, close]: Brackets) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

/// Cuts the text at the commas that are outside brackets.
fn members(text: &str) -> Vec<&str> {
    let mut members = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;

    for (at, letter) in text.char_indices() {
        match letter {
            '(' | '{' | '[' => depth += 1,
            ')' | '}' | ']' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                members.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }

    members.push(&text[start..]);
    members
}

/// The brackets and the members of a tuple, a bag or a map, if the text is one.
pub(super) fn bracketed_members(text: &str) -> Option<(Brackets, Vec<&str>)> {
    [TUPLE, BAG, MAP].into_iter().find_map(|brackets| Some((brackets, members(inside(text, brackets)?))))
}

/// The text with the members of its bags and maps sorted, since their order means nothing. `depth` is the number of
/// brackets around it.
fn canonical(text: &str, depth: usize) -> String {
    if depth >= MAX_DEPTH {
        return text.to_owned();
    }
    let canonical_parts = |parts: Vec<&str>| Vec::from_iter(parts.into_iter().map(|part| canonical(part, depth + 1)));

    // A stored line has tabs between its fields.
    if depth == 0 && text.contains('\t') {
        return canonical_parts(text.split('\t').collect()).join("\t");
    }
    let Some((brackets, members)) = bracketed_members(text) else { return text.to_owned() };

    let mut members = canonical_parts(members);
    if brackets != TUPLE {
        members.sort();
    }

    let [open, close] = brackets;
    format!("{open}{}{close}", members.join(","))
}

/// How some rows differ from those that were expected.
pub(super) struct Comparison<'r> {
    pub missing: Vec<&'r str>,
    pub extra: Vec<&'r str>,
    /// Where the order counts, the first row that is out of place: its number, what it should be, and what it is.
    misplaced: Option<(usize, &'r str, &'r str)>,
}

impl<'r> Comparison<'r> {
    pub fn of(expected: &'r [String], actual: &'r [String], is_ordered: bool, tolerance: Option<Tolerance>) -> Self {
        let (missing, extra) = match tolerance {
            Some(tolerance) => tolerance.unmatched(expected, actual),
            None => (unmatched_rows(expected, actual), unmatched_rows(actual, expected)),
        };

        let mut misplaced = None;
        if is_ordered {
            let are_same =
                |wanted: &str, found: &str| tolerance.map_or(wanted == found, |own| own.allows(wanted, found));
            let at = expected.iter().zip(actual).position(|(wanted, found)| !are_same(wanted, found));
            misplaced = at.map(|at| (at + 1, expected[at].as_str(), actual[at].as_str()));
        }
        Comparison { missing, extra, misplaced }
    }

    /// Lists the rows that are missing or extra, or else names the first that is out of place. `None` if all is well.
    pub fn report(&self) -> Option<String> {
        let mut lines = listed("- missing ", &self.missing);
        lines.extend(listed("+ extra   ", &self.extra));
        if !lines.is_empty() {
            return Some(lines.join("\n"));
        }

        let (number, wanted, found) = self.misplaced?;
        let [wanted, found] = [wanted, found].map(shortened);
        Some(format!("the rows are right, but not their order: row {number} should be {wanted}, and is {found}"))
    }
}

/// A report of how `actual` differs from `expected`, if it does.
pub fn difference(expected: &[String], actual: &[String], is_ordered: bool) -> Option<String> {
    Comparison::of(expected, actual, is_ordered, None).report()
}

/// Those of `rows` that are left when each of `others` has cancelled one row that is equal to it.
fn unmatched_rows<'r>(rows: &'r [String], others: &[String]) -> Vec<&'r str> {
    let mut unused_counts: HashMap<String, usize> = HashMap::new();
    for other in others {
        *unused_counts.entry(canonical(other, 0)).or_default() += 1;
    }

    let mut unmatched = Vec::new();
    for row in rows {
        match unused_counts.get_mut(&canonical(row, 0)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => unmatched.push(row.as_str()),
        }
    }
    unmatched
}

/// A line for each of the first rows, and one that counts the rest. Each starts with `label`.
fn listed(label: &str, rows: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for row in rows.iter().take(MOST_DIFFERENCES) {
        lines.push(format!("{label}{}", row.replace(|letter: char| letter.is_control() && letter != '\t', " ")));
    }
    if rows.len() > MOST_DIFFERENCES {
        lines.push(format!("{label}{} more", rows.len() - MOST_DIFFERENCES));
    }
    lines
}
