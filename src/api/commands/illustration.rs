//! Fits ILLUSTRATE's text to the terminal.

use super::screen::{printable, wrapped};
use super::show::columns_of;
use super::table::{self, Cell, Style};
use crate::teach::{self, Layout, cell_lines};
use crate::types::{Schema, Value};

pub struct Screen {
    /// `None` for a file or a pipe, where lines may have any length.
    pub width: Option<usize>,
}

impl Layout for Screen {
    fn table(&self, schema: Option<&Schema>, rows: &[Vec<Value>]) -> String {
        match self.width {
            Some(width) => table::draw(&columns_of(schema, rows, width, cell), Style::Boxed, width),
            None => teach::table(schema, rows),
        }
    }

    /// A title that is cut loses little, since the table under it has the fields again.
    fn title(&self, text: &str) -> String {
        self.width.map_or(text.to_owned(), |width| printable(text, width))
    }

    fn sentence(&self, text: &str) -> String {
        match self.width {
            Some(width) => wrapped(text, width).join("\n"),
            None => text.to_owned(),
        }
    }
}

/// A bag has a line for each of its tuples.
fn cell(value: &Value, width: usize) -> Cell {
    if !matches!(value, Value::Bag(_)) {
        return Cell::of(value, width);
    }

    let lines: Vec<String> = cell_lines(value).iter().map(|line| printable(line, width)).collect();
    Cell { text: lines.join("\n"), stays_whole: false }
}
