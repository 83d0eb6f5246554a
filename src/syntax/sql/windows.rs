//! From the parse tree to windows.

use anyhow::{Result, ensure};

use super::ast::{Frame, Name, SortKey, Window};
use super::expressions::expressions;
use super::parser::Rule;
use super::queries::sort_key;
use super::tree::Node;

/// The WINDOW clause of a SELECT.
pub(super) fn named_windows(select: &Node) -> Result<Vec<(Name, Window)>> {
    let Some(clause) = select.find(Rule::named_windows) else { return Ok(Vec::new()) };
    clause.each(Rule::named_window, |named| Ok((named.first().name(), window(&named.last())?)))
}

pub(super) fn window(node: &Node) -> Result<Window> {
    let mut order = node.optional(Rule::window_order, |own| own.each(Rule::sort_key, sort_key))?.unwrap_or_default();

    // CLUSTER BY also sorts by its keys.
    if let Some(clause) = node.find(Rule::partition_by).filter(|clause| order.is_empty() && clause.has(Rule::CLUSTER)) {
        let ascending = |value| SortKey { value, is_descending: false, is_null_greatest: None };
        order.extend(expressions(&clause)?.into_iter().map(ascending));
    }

    Ok(Window {
        base: node.optional_name(),
        partition_by: node.optional(Rule::partition_by, expressions)?.unwrap_or_default(),
        order,
        frame: node.optional(Rule::frame, frame)?,
    })
}

fn frame(node: &Node) -> Result<Frame> {
    let written: Vec<Node> = node.all(Rule::frame_edge).collect();
    let start = edge(&written[0])?;
    let end = written.get(1).map_or(Ok(Some(0)), edge)?;

    let starts_past_all = start.is_none() && written[0].has(Rule::FOLLOWING);
    let ends_before_all = end.is_none() && written[1].has(Rule::PRECEDING);
    let is_reversed = start.zip(end).is_some_and(|(start, end)| start > end);
    ensure!(!(starts_past_all || ends_before_all || is_reversed), node.error("this frame ends before it starts"));

    Ok(Frame { is_range: node.has(Rule::RANGE), edges: [start, end] })
}

fn edge(node: &Node) -> Result<Option<i64>> {
    if node.has(Rule::UNBOUNDED) {
        return Ok(None);
    }

    let distance = i64::from(node.optional(Rule::count, Node::count)?.unwrap_or(0));
    Ok(Some(if node.has(Rule::PRECEDING) { -distance } else { distance }))
}
