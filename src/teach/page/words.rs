//! Counts and lists, as sentences have them.

use super::MOST_KEPT_ROWS;
use crate::teach::steps::Step;

/// `1 row`, `2 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// How many rows a step has, and how many of them the page has.
pub fn size(step: &Step) -> String {
    let mut size = counted(step.rows.len(), "row");
    if step.rows.len() > MOST_KEPT_ROWS {
        size = format!("the first {MOST_KEPT_ROWS} of {size}");
    }

    if step.gap.is_some() {
        size += " known";
    }
    if step.is_sampled {
        size += " in the sample";
    }
    size
}

/// Stands for things that the page has no room for. `None` if there are none.
pub fn left_out(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("{} not shown", counted(count, noun)))
}
