//! Rows as tables for a terminal, for `show` and ILLUSTRATE.

use super::steps::{Illustration, Step};
use crate::syntax::shortened;
use crate::types::{Schema, Value};

/// ILLUSTRATE prints this many rows of a step, and counts the rest.
const MOST_ROWS: usize = 40;
/// A cell shows this many tuples of a bag, and counts the rest.
const MOST_TUPLES: usize = 6;

/// Draws rows in a box, under the names and types of their fields. With no schema, the widest row sets the width.
pub fn table(schema: Option<&Schema>, rows: &[Vec<Value>]) -> String {
    let width = match schema {
        Some(schema) => schema.len(),
        None => rows.iter().map(Vec::len).max().unwrap_or(0),
    };

    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::UTF8_FULL_CONDENSED);
    table.set_header((0..width).map(|index| heading(schema, index)));
    table.add_rows(rows.iter().map(|row| row.iter().map(|value| cell_lines(value).join("\n"))));
    table.to_string()
}

/// A field's name, or its position if it has none, above its type if that is known.
fn heading(schema: Option<&Schema>, index: usize) -> String {
    let position = format!("${index}");
    let Some(schema) = schema else { return position };

    let field = &schema[index];
    let name = field.name.as_ref().unwrap_or(&position);
    format!("{name}\n{}", field.ty.name())
}

/// A value as a cell shows it. Only a bag has several lines.
pub fn cell_lines(value: &Value) -> Vec<String> {
    match value {
        Value::Null => vec!["null".to_owned()],
        Value::Bag(tuples) if !tuples.is_empty() => bag_text(tuples).lines().map(str::to_owned).collect(),
        _ => vec![shortened(&value.to_string())],
    }
}

/// A bag in braces, with a line for each of its first tuples.
fn bag_text(tuples: &[Vec<Value>]) -> String {
    let mut lines = Vec::new();
    for tuple in tuples.iter().take(MOST_TUPLES) {
        lines.push(shortened(&Value::Tuple(tuple.clone()).to_string()));
    }
    if tuples.len() > MOST_TUPLES {
        lines.push(format!("… {} more", tuples.len() - MOST_TUPLES));
    }

    format!("{{{}}}", lines.join(",\n "))
}

/// How ILLUSTRATE's text is set out.
pub trait Layout {
    fn table(&self, schema: Option<&Schema>, rows: &[Vec<Value>]) -> String;
    fn title(&self, text: &str) -> String;
    fn sentence(&self, text: &str) -> String;
}

impl Illustration<'_> {
    /// What ILLUSTRATE prints.
    pub fn to_text(&self, layout: &impl Layout) -> String {
        let mut lines = Vec::new();

        for step in &self.steps {
            lines.push(layout.title(&title(step)));
            lines.extend(first_rows(step, layout));
            lines.extend(step.notes.iter().map(|note| layout.sentence(&format!("• {note}"))));
            lines.push(String::new());
        }

        lines.push(layout.sentence(&self.summary));
        lines.join("\n") + "\n"
    }
}

/// A line such as `heavy = FILTER: {name: chararray}`.
fn title(step: &Step) -> String {
    let assignment = step.alias.as_ref().map_or(String::new(), |alias| format!("{alias} = "));
    match &step.schema {
        Some(schema) => format!("{assignment}{}: {{{schema}}}", step.keyword),
        None => format!("{assignment}{}: no schema", step.keyword),
    }
}

/// A table of the step's first rows, and how many more it has.
fn first_rows(step: &Step, layout: &impl Layout) -> Vec<String> {
    if step.rows.is_empty() {
        return vec!["no rows".to_owned()];
    }

    let shown_count = step.rows.len().min(MOST_ROWS);
    let rows: Vec<Vec<Value>> = (0..shown_count).map(|row| step.rows.row(row)).collect();

    let mut parts = vec![layout.table(step.schema.as_ref(), &rows)];
    if step.rows.len() > shown_count {
        parts.push(format!("and {} more", step.rows.len() - shown_count));
    }
    parts
}
