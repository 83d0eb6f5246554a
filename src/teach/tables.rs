//! Rows as tables for a terminal, for `show` and ILLUSTRATE.

use std::fmt;

use super::Illustration;
use crate::syntax::shortened;
use crate::types::{Schema, Value};

const MOST_ROWS: usize = 40;
const MOST_TUPLES: usize = 6;

/// A bag has a line for each tuple.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Bag(tuples) if !tuples.is_empty() => {
            let shown =
                tuples.iter().take(MOST_TUPLES).map(|tuple| shortened(&Value::Tuple(tuple.clone()).to_string()));
            let more = (tuples.len() > MOST_TUPLES).then(|| format!("… {} more", tuples.len() - MOST_TUPLES));
            format!("{{{}}}", shown.chain(more).collect::<Vec<_>>().join(",\n "))
        }
        _ => shortened(&value.to_string()),
    }
}

pub fn table(schema: Option<&Schema>, rows: &[Vec<Value>]) -> String {
    let heading = |at: usize| match schema.map(|schema| &schema[at]) {
        Some(field) => format!("{}\n{}", field.name.clone().unwrap_or(format!("${at}")), field.ty.name()),
        None => format!("${at}"),
    };
    let width = schema.map_or(rows.iter().map(Vec::len).max().unwrap_or(0), |schema| schema.len());
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::UTF8_FULL_CONDENSED).set_header((0..width).map(heading));
    table.add_rows(rows.iter().map(|row| row.iter().map(cell)));
    table.to_string()
}

impl fmt::Display for Illustration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for step in &self.steps {
            let name = step.alias.as_ref().map_or(String::new(), |alias| format!("{alias} = "));
            let schema = step.schema.as_ref().map_or("no schema".to_owned(), |schema| format!("{{{schema}}}"));
            writeln!(f, "{name}{}: {schema}", step.keyword)?;
            let rows: Vec<Vec<Value>> = (0..step.rows.len().min(MOST_ROWS)).map(|row| step.rows.row(row)).collect();
            match step.row_count - rows.len() {
                _ if rows.is_empty() => writeln!(f, "no rows")?,
                0 => writeln!(f, "{}", table(step.schema.as_ref(), &rows))?,
                more => writeln!(f, "{}\nand {more} more", table(step.schema.as_ref(), &rows))?,
            }
            step.notes.iter().try_for_each(|note| writeln!(f, "• {note}"))?;
            writeln!(f)?;
        }
        f.write_str(&self.summary)
    }
}
