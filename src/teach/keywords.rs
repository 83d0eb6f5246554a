//! The keyword that the user wrote for a step, which its operators may not tell.

use crate::logical::{NodeId, Plan};
use crate::syntax::Sources;

/// Statements that are planned as other operators.
const REWRITTEN_KEYWORDS: [&str; 4] = ["CUBE", "SAMPLE", "SPLIT", "ASSERT"];

pub fn written_keyword(plan: &Plan, sources: &Sources, step: NodeId) -> &'static str {
    let node = &plan.nodes[step];
    let text = sources.text_of(node.result_of.unwrap_or(node.span));
    let first_word = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default();

    let rewritten = REWRITTEN_KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(first_word));
    rewritten.unwrap_or_else(|| plan.keyword(step))
}
