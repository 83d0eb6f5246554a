//! An illustration as one HTML page.
//!
//! All that the page says is decided here, and goes in as JSON. The scripts in `assets/trace/` only draw it, and set it
//! only as text. `types.js` there describes the JSON.

mod block;
mod columns;
mod fates;
mod names;
mod passes;
mod places;
mod values;
mod words;

use serde::Serialize;
use serde_json::{Value as Json, json};

use self::block::{Block, block};
use self::columns::{Column, Columns};
use self::fates::{Fates, Mark};
use self::names::Names;
pub use self::passes::Job;
use self::passes::{Passes, Placement};
use self::places::{Place, ScriptFiles};
use self::values::row_to_json;
use super::steps::Illustration;
use crate::syntax::without_secrets;

/// The page has this many rows of a step, and counts the rest.
const MOST_KEPT_ROWS: usize = 1000;

const HTML: &str = include_str!("../../../assets/trace/page.html");
const STYLE: &str = include_str!("../../../assets/trace/page.css");
const SCRIPTS: [&str; 7] = [
    include_str!("../../../assets/trace/elements.js"),
    include_str!("../../../assets/trace/tables.js"),
    include_str!("../../../assets/trace/passes.js"),
    include_str!("../../../assets/trace/script.js"),
    include_str!("../../../assets/trace/diagram.js"),
    include_str!("../../../assets/trace/lineage.js"),
    include_str!("../../../assets/trace/main.js"),
];

/// A step's number, and that of one of its rows.
type StepRow = (usize, usize);

fn is_kept((_, row): StepRow) -> bool {
    row < MOST_KEPT_ROWS
}

#[derive(Serialize)]
struct PageStep {
    /// `big = FILTER`.
    title: String,
    /// What sentences call it.
    name: String,
    /// Its alias, unless only a macro can see that.
    alias: Option<String>,
    /// Its path, or the macro that it is in.
    detail: Option<String>,
    /// Its statement, and then each macro call that leads there.
    places: Vec<Place>,
    notes: Vec<String>,
    inputs: Vec<Input>,
    scalars: Vec<usize>,
    columns: Vec<Column>,
    rows: Vec<Row>,
    /// How many rows it gave, with those that were not kept.
    count: usize,
    /// That number in words, for the table's caption.
    size: String,
    /// Says that its totals are of a sample, if they are.
    caveat: Option<String>,
    block: Option<Block>,
    placement: Placement,
}

/// A step that another takes rows from.
#[derive(Serialize)]
struct Input {
    step: usize,
    /// The columns that the reader tests or computes with.
    used: Vec<usize>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Row {
    values: Json,
    /// The nearest kept rows that it was made from.
    parents: Vec<StepRow>,
    origin: String,
    fates: Vec<String>,
}

/// The whole page, with its style and its script. `remarks` are about the trace as a whole.
pub fn trace_page(title: &str, illustration: &Illustration, jobs: &[Job], remarks: &[String]) -> String {
    let names = Names::new(illustration);
    let mut builder = PageBuilder {
        illustration,
        names: &names,
        columns: Columns::new(illustration, &names),
        fates: Fates::new(illustration, &names),
        passes: Passes::new(illustration, &names, jobs),
        files: ScriptFiles::new(illustration.sources),
    };
    let steps: Vec<PageStep> = (0..illustration.steps.len()).map(|number| builder.step(number)).collect();

    let remarks = std::iter::once(&illustration.summary).chain(remarks);
    let trace = json!({
        "title": title,
        "remarks": Vec::from_iter(remarks.map(|remark| without_secrets(remark))),
        "files": builder.files.into_texts(),
        "steps": steps,
        "jobs": builder.passes.listings(title),
        "drawings": builder.passes.into_drawings(),
    });

    // With no `<`, nothing in the data can end its element. It goes in last, so that none of it is taken for a
    // placeholder.
    let data = trace.to_string().replace('<', "\\u003c");
    HTML.replace("/*STYLE*/", STYLE).replace("/*SCRIPT*/", &SCRIPTS.join("\n")).replace("/*TRACE*/", &data)
}

struct PageBuilder<'a> {
    illustration: &'a Illustration<'a>,
    names: &'a Names<'a>,
    columns: Columns<'a>,
    fates: Fates<'a>,
    passes: Passes<'a>,
    files: ScriptFiles<'a>,
}

impl PageBuilder<'_> {
    fn step(&mut self, number: usize) -> PageStep {
        let step = &self.illustration.steps[number];
        let names = self.names;

        let spans = std::iter::once(step.span).chain(names.calls_of(number).map(|call| call.span));
        let input = |&input: &usize| Input {
            step: input,
            used: self.columns.used_by(number, input),
            marks: self.fates.marks(number, input),
        };
        let row = |row: usize| Row {
            values: row_to_json(&step.rows.row(row)),
            parents: self.fates.kept_parents((number, row)),
            origin: self.fates.origin((number, row)),
            fates: self.fates.fates((number, row)),
        };

        PageStep {
            title: names.title(number),
            name: names.name(number),
            alias: names.public_alias(number).map(str::to_owned),
            detail: names.detail(number),
            places: spans.filter_map(|span| self.files.place(span)).collect(),
            notes: step.notes.iter().map(|note| without_secrets(&names.as_written(note))).collect(),
            inputs: step.inputs.iter().map(input).collect(),
            scalars: step.scalars.clone(),
            columns: self.columns.of(number),
            rows: (0..step.rows.len().min(MOST_KEPT_ROWS)).map(row).collect(),
            count: step.rows.len(),
            size: words::size(step),
            caveat: self.columns.caveat(number),
            block: block(self.illustration, number),
            placement: self.passes.place(number),
        }
    }
}
