//! A picture of rows in a pass, as the page's script reads it.
//!
//! ```text
//!  a band of senders, for each input          the band of reducers
//!  lanes:  read     map      combine          shuffle        reduce
//!         ┌────────────────────────┐         ┌─────────────────────┐
//!  group  │ a b a   a b a    a 2   │  group  │ a: 2, 1       (a,3) │
//!         │                  b 1   │         └─────────────────────┘
//!         └────────────────────────┘
//! ```

use serde::Serialize;
use serde_json::Value as Json;

use crate::physical::PassPhase;
use crate::teach::page::words::left_out;
use crate::teach::page::{StepRow, is_kept};
use crate::teach::steps::Step;

#[derive(Default, Serialize)]
pub struct Drawing {
    pub keys: Vec<Json>,
    pub senders: Vec<Band>,
    /// `None` if no shuffle is drawn.
    pub reducers: Option<Band>,
}

/// Lanes side by side, and the rows in them.
#[derive(Serialize)]
pub struct Band {
    pub lanes: Vec<Lane>,
    pub groups: Vec<Group>,
    /// Says what is missing.
    pub remark: Option<String>,
}

/// One phase of a pass.
#[derive(Serialize)]
pub struct Lane {
    pub phase: &'static str,
    pub title: &'static str,
    pub passes: Vec<usize>,
    /// The steps that run in it.
    pub steps: Vec<usize>,
    pub caption: String,
}

impl Lane {
    pub fn new(phase: PassPhase, pass: usize, steps: impl IntoIterator<Item = usize>, caption: &str) -> Lane {
        Lane {
            phase: phase.word(),
            title: phase.word(),
            passes: vec![pass],
            steps: steps.into_iter().collect(),
            caption: caption.to_owned(),
        }
    }
}

/// A box across a band: a worker, or a key.
#[derive(Default, Serialize)]
pub struct Group {
    pub name: Option<String>,
    /// A place among the drawing's keys.
    pub key: Option<usize>,
    /// Each has a cell for each lane but that of combining, and goes from left to right.
    pub flows: Vec<Vec<Cell>>,
    pub combined: Option<Cell>,
}

#[derive(Default, Serialize)]
pub struct Cell {
    pub items: Vec<Item>,
    /// Says that there is nothing, or what is not shown.
    pub remark: Option<String>,
}

impl Cell {
    /// The items that are `None` are only counted, as so many of `noun`.
    pub fn of(items: impl IntoIterator<Item = Option<Item>>, noun: &str) -> Cell {
        let all = Vec::from_iter(items);
        let count = all.len();
        let items: Vec<Item> = all.into_iter().flatten().collect();

        let remark = if count == 0 { Some(format!("no {noun}s")) } else { left_out(count - items.len(), noun) };
        Cell { items, remark }
    }

    /// Rows that `step` has made. If it lacks some, to have made none here does not mean that it would make none.
    pub fn of_made_rows(rows: Vec<StepRow>, step: &Step) -> Cell {
        if rows.is_empty() && step.gap.is_some() {
            return Cell { items: Vec::new(), remark: Some("not known here".to_owned()) };
        }
        Cell::of_rows(rows)
    }

    pub fn of_rows(rows: impl IntoIterator<Item = StepRow>) -> Cell {
        Cell::of(rows.into_iter().map(Item::of_row), "row")
    }
}

/// A row, or a result that is combined from some.
#[derive(Clone, Default, Serialize)]
pub struct Item {
    pub key: Option<usize>,
    /// Which worker or which input it is from.
    pub label: Option<String>,
    pub row: Option<StepRow>,
    /// The row has nothing but its key, which need not be drawn twice.
    pub is_key_only: bool,
    pub totals: Vec<Total>,
    /// The kept rows that a combined result stands for.
    pub sources: Vec<StepRow>,
}

impl Item {
    /// `None` if the page does not have the row.
    pub fn of_row(row: StepRow) -> Option<Item> {
        is_kept(row).then(|| Item { row: Some(row), ..Item::default() })
    }
}

/// What an aggregate has so far.
#[derive(Clone, Serialize)]
pub struct Total {
    pub name: String,
    pub value: Json,
}
