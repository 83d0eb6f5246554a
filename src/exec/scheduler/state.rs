//! Makes the stage or the step for each of the plan's operators.

use anyhow::Result;

use crate::exec::context::Context;
use crate::exec::operators::aggregate::AggregateStage;
use crate::exec::operators::group::GroupStage;
use crate::exec::operators::java_storage::JavaStoreStage;
use crate::exec::operators::join::JoinStage;
use crate::exec::operators::limit::LimitStage;
use crate::exec::operators::order::OrderStage;
use crate::exec::operators::rank::RankStage;
use crate::exec::operators::rows::{Filter, Foreach, Given, Union};
use crate::exec::operators::store::StoreStage;
use crate::exec::operators::stream::StreamStage;
use crate::exec::operators::top_n::TopN;
use crate::exec::stage::{Stage, Step};
use crate::logical::{NodeId, Operator};
use crate::physical::Edge;
use crate::syntax::Located;

/// What a node holds between passes. A stage has a case of its own if it is asked for more than `Stage` offers.
pub enum State<'a> {
    /// The node holds nothing, or nothing reads it any more.
    Empty,
    Stage(Box<dyn Stage + 'a>),
    Join(Box<JoinStage<'a>>),
    Rank(RankStage<'a>),
    Store(Box<StoreStage<'a>>),
    /// A LIMIT, or the rows of a scalar or a `Collect`.
    Limit(LimitStage<'a>),
}

impl<'a> State<'a> {
    /// Only a node that shuffles by key reads `partition_count`.
    pub fn start(context: &'a Context<'a>, id: NodeId, partition_count: usize) -> Result<State<'a>> {
        let node = &context.plan.nodes[id];

        Ok(match &node.operator {
            Operator::Load(_)
            | Operator::Filter(_)
            | Operator::Foreach(_)
            | Operator::Union
            | Operator::Identity
            | Operator::TopN { .. } => State::Empty,
            Operator::Values(rows) => State::of(Given(rows)),
            Operator::Stream(stream) => State::of(StreamStage::new(node, stream, context)),
            Operator::Group { keys, is_sorted } => {
                State::of(GroupStage::new(node, keys, *is_sorted, partition_count, context))
            }
            Operator::Aggregate { inputs, is_sorted } => {
                State::of(AggregateStage::new(node, inputs, *is_sorted, partition_count, context))
            }
            Operator::Join(join) => State::Join(Box::new(JoinStage::new(node, join, partition_count, context))),
            Operator::Order(keys) => State::of(OrderStage::new(node, keys, context)),
            Operator::Rank { keys, is_dense } => State::Rank(RankStage::new(node, keys, *is_dense, context)),
            Operator::Store(store) => match &store.java {
                Some(storage) => State::of(JavaStoreStage::new(store, storage, context)?),
                None => {
                    let stage = StoreStage::new(store, context.memory.working_bytes)?;
                    State::Store(Box::new(stage.watching(&context.settings.monitor)))
                }
            },
            Operator::Limit(_) | Operator::Materialize | Operator::Scalar { .. } | Operator::Collect => {
                State::Limit(LimitStage::new(node, context))
            }
        })
    }

    fn of(stage: impl Stage + 'a) -> State<'a> {
        State::Stage(Box::new(stage))
    }

    pub fn stage(&self) -> &dyn Stage {
        match self {
            State::Stage(stage) => &**stage,
            State::Join(stage) => &**stage,
            State::Rank(stage) => stage,
            State::Store(stage) => &**stage,
            State::Limit(stage) => stage,
            State::Empty => unreachable!("the schedule reads and fills only stages"),
        }
    }

    /// Runs once all of the node's inputs are in, and returns the number of tasks that give its rows.
    pub fn prepare(&mut self, context: &Context) -> Result<usize> {
        match self {
            State::Stage(stage) => stage.prepare(context),
            State::Join(stage) => stage.prepare(context),
            State::Rank(stage) => stage.prepare(context),
            State::Store(stage) => stage.prepare(context),
            State::Limit(stage) => stage.prepare(context),
            State::Empty => Ok(0),
        }
    }
}

/// Makes one worker's step for the node that `edge` leads to.
pub fn step_for<'a>(context: &'a Context, states: &'a [State], edge: &Edge) -> Result<Box<dyn Step + 'a>> {
    let node = &context.plan.nodes[edge.to];
    let state = &states[edge.to];

    if edge.is_sink {
        return state.stage().sink(edge.input).at(node.span);
    }
    if let State::Join(join) = state {
        return Ok(join.probe_step());
    }

    Ok(match &node.operator {
        Operator::Filter(condition) => Box::new(Filter::new(condition, &node.need)),
        Operator::Foreach(items) => Box::new(Foreach::new(items)),
        Operator::TopN { keys, order, count } => Box::new(TopN::new(keys, order, *count, &context.memory)),
        Operator::Union | Operator::Identity => Box::new(Union),
        _ => unreachable!("no other operator streams"),
    })
}
