//! Works out which rows of each node can reach an output, so that a table's other partitions need not be read.

use super::{NodeId, Operator, Plan};
use crate::expr::{Expr, Item, Op};
use crate::functions::Effect;

/// Keeps the work linear in the length of the script.
const MAX_SIZE: usize = 5000;

/// A condition that holds wherever `condition` does, from those of its terms that `rewrite` can take. `None` is true.
pub fn weakened(condition: &Expr, rewrite: &impl Fn(&Expr) -> Option<Expr>) -> Option<Expr> {
    let terms = || condition.args.iter().map(|term| weakened(term, rewrite));
    match condition.op {
        Op::And => Some(terms().flatten().collect::<Vec<Expr>>()).filter(|terms| !terms.is_empty()).map(Expr::all),
        Op::Or => Some(Expr::new(Op::Or, terms().collect::<Option<Vec<Expr>>>()?)),
        _ => rewrite(condition).filter(|term| term.effect() != Effect::Volatile),
    }
}

impl Plan {
    /// For each node, a condition that is true for all of its rows that matter.
    pub fn relevant_rows(&self) -> Vec<Option<Expr>> {
        // What each reader of a node asks of it.
        let mut asked: Vec<Vec<Option<Expr>>> = vec![Vec::new(); self.nodes.len()];
        let mut relevant = vec![None; self.nodes.len()];
        for id in (0..self.nodes.len()).rev() {
            let choices = std::mem::take(&mut asked[id]).into_iter().collect::<Option<Vec<Expr>>>();
            let any = choices.and_then(|mut all| if all.len() > 1 { Some(Expr::new(Op::Or, all)) } else { all.pop() });
            relevant[id] = any.filter(|condition| condition.size() <= MAX_SIZE);
            for (input, &from) in self.nodes[id].inputs.iter().enumerate() {
                asked[from].push(self.asked_of_input(id, input, relevant[id].as_ref()));
            }
        }
        relevant
    }

    fn asked_of_input(&self, id: NodeId, input: usize, wanted: Option<&Expr>) -> Option<Expr> {
        let over = |source: &dyn Fn(usize) -> Option<Expr>| weakened(wanted?, &|term| term.over(&source));
        match &self.nodes[id].operator {
            // An ASSERT must see every row.
            Operator::Filter(own)
                if own.any(&|expr| matches!(&expr.op, Op::Call(call) if call.signature.name == "Assert")) =>
            {
                None
            }
            Operator::Filter(own) => Some(Expr::all(wanted.into_iter().chain([own]).cloned().collect())),
            Operator::Order(_) | Operator::Union => wanted.cloned(),
            Operator::Foreach(items) => over(&|index| Item::source_of(items, index)),
            Operator::Aggregate { inputs, .. } => over(&|index| inputs[input].keys.get(index).cloned()),
            Operator::Group { keys, .. } => {
                let key =
                    if let [only] = &keys[input][..] { only.clone() } else { Expr::new(Op::Tuple, &keys[input][..]) };
                over(&|index| (index == 0).then(|| key.clone()))
            }
            // Without this input's rows, those of the other would be kept with nulls.
            Operator::Join(join) if join.keeps_unmatched[1 - input] => None,
            Operator::Join(join) => over(&|index| {
                let (side, field) = index.checked_sub(join.widths[0]).map_or((0, index), |field| (1, field));
                let key = join.keys[side].iter().position(|&key| key == field).filter(|_| !join.keeps_unmatched[input]);
                if side == input { Some(field) } else { key.map(|key| join.keys[input][key]) }.map(Expr::field)
            }),
            _ => None,
        }
    }
}
