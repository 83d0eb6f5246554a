//! A plan as text, for EXPLAIN.

use std::fmt::Write;

use super::{Node, NodeId, Operator, Plan, Schedule};
use crate::batch::Need;
use crate::expr::Expr;
use crate::storage::shown;

impl Plan {
    /// The passes, in the order in which they run. Each JOIN is shown with a shuffle, which a small first input saves.
    pub fn explain(&self) -> String {
        let (mut schedule, mut text) = (Schedule::new(self), String::new());
        let passes = std::iter::from_fn(|| Some(schedule.next_wave()).filter(|wave| !wave.is_empty())).flatten();
        for (number, pass) in passes.enumerate() {
            let verb = if self.nodes[pass.source].inputs.is_empty() { "read" } else { "reduce" };
            let _ = writeln!(text, "pass {}\n  {verb:6} {}", number + 1, self.describe(pass.source));
            for edge in pass.edges {
                let verb = if edge.is_sink { "into" } else { "map" };
                let _ = writeln!(text, "  {verb:6} {} <- #{}", self.describe(edge.to), edge.from);
            }
        }
        text
    }

    fn describe(&self, id: NodeId) -> String {
        let node = &self.nodes[id];
        format!("#{id} {}{}", node.alias.as_ref().map_or(String::new(), |alias| format!("{alias}: ")), describe(node))
    }
}

fn describe(node: &Node) -> String {
    let keys = |keys: &[Expr]| format!("({})", Expr::list(keys, ", "));
    match &node.operator {
        Operator::Load(load) => {
            let fields = match &node.need {
                Need::Fields(fields) => {
                    (0..fields.len()).filter(|&at| !fields[at].is_nothing()).map(Expr::field).collect()
                }
                _ => vec![Expr::new(crate::expr::Op::FieldsFrom(0), [])],
            };
            format!("LOAD '{}' USING {}, fields {}", load.location.written, load.loader.name, keys(&fields))
        }
        Operator::Filter(condition) => format!("FILTER BY {condition}"),
        Operator::Foreach(items) => format!("GENERATE {}", Expr::list(items, ", ")),
        Operator::Stream(stream) => format!("STREAM THROUGH `{}`", stream.command.line),
        Operator::Union if node.inputs.len() == 1 => "(done earlier)".to_owned(),
        Operator::Union => "UNION".to_owned(),
        Operator::Shortlist { keys: group, order, count } => {
            format!("SHORTLIST {count} OF EACH {} BY {}", keys(group), Expr::list(order, ", "))
        }
        Operator::Group { keys: sides, .. } => {
            format!("GROUP BY {}", Expr::list(sides.iter().map(|side| keys(side)), ", "))
        }
        Operator::Aggregate { inputs, .. } => {
            let aggregates = inputs
                .iter()
                .flat_map(|input| &input.aggregates)
                .map(|(function, value)| format!(" {}({value})", function.signature.name));
            format!(
                "COMBINE{} BY {}",
                Expr::list(aggregates, ","),
                Expr::list(inputs.iter().map(|input| keys(&input.keys)), ", ")
            )
        }
        Operator::Join(join) if join.keys[0].is_empty() => "CROSS".to_owned(),
        Operator::Join(join) => {
            let kind = [["", "RIGHT "], ["LEFT ", "FULL "]][usize::from(join.keeps_unmatched[0])]
                [usize::from(join.keeps_unmatched[1])];
            let [left, right] = join.keys.each_ref().map(|side| Expr::list(side, ", $"));
            format!("{kind}JOIN BY (${left}), (${right})")
        }
        Operator::Order(order) => format!("ORDER BY {}", Expr::list(order, ", ")),
        Operator::Rank { is_dense, .. } => format!("RANK{}", if *is_dense { " DENSE" } else { "" }),
        Operator::Limit(count) => format!("LIMIT {count}"),
        Operator::Scalar => "SCALAR".to_owned(),
        Operator::Store(store) => format!("STORE INTO '{}' USING {}", shown(&store.path), store.storer.name),
        Operator::Collect => "DUMP".to_owned(),
    }
}
