//! Tables that fit the terminal.
//!
//! Long text is cut first. If the columns still do not fit side by side, they go on in further tables below.

use comfy_table::{CellAlignment, presets};
use unicode_width::UnicodeWidthStr;

use super::screen::{cut, printable, wrapped};
use crate::types::Value;

/// The columns past this many tables are only named.
const MOST_PARTS: usize = 6;
/// The lines in which they are.
const MOST_LINES_OF_NAMES: usize = 3;

#[derive(Clone, Copy)]
pub enum Style {
    Boxed,
    /// Only spaces part the columns, which leaves more room for them.
    Plain,
}

pub struct Cell {
    /// It may have several lines.
    pub text: String,
    /// It is cut only if it is wider than the screen. The start of a number alone would mislead.
    pub stays_whole: bool,
}

pub struct Column {
    /// A name, and perhaps a type below it.
    pub heading: Vec<String>,
    pub cells: Vec<Cell>,
    pub is_right_aligned: bool,
}

impl Style {
    /// The columns that the line or the space beside each field takes.
    fn gap(self) -> usize {
        match self {
            Style::Boxed => " ┆ ".width(),
            Style::Plain => "  ".len(),
        }
    }

    /// The room for fields and their gaps. A box has one line more than it has fields, and the last field needs no space.
    fn room_within(self, width: usize) -> usize {
        match self {
            Style::Boxed => width - 1,
            Style::Plain => width + self.gap(),
        }
    }

    /// Text is not cut shorter than this to make room for other columns.
    fn shortest_text(self) -> usize {
        match self {
            Style::Boxed => 20,
            Style::Plain => 11,
        }
    }
}

impl Cell {
    /// `width` is that of the whole screen.
    pub fn text(text: &str, width: usize) -> Cell {
        Cell { text: printable(text, width), stays_whole: false }
    }

    pub fn number(text: String) -> Cell {
        Cell { text, stays_whole: true }
    }

    pub fn of(value: &Value, width: usize) -> Cell {
        let text = if value.is_null() { "null".to_owned() } else { value.to_string() };
        let is_number = value.ty().is_numeric();
        Cell { stays_whole: is_number, ..Cell::text(&text, width) }
    }
}

/// A column, and the widths between which it can be drawn.
struct Measured<'c> {
    column: &'c Column,
    least: usize,
    whole: usize,
}

impl<'c> Measured<'c> {
    fn new(column: &'c Column, style: Style, room: usize) -> Measured<'c> {
        let texts = column.heading.iter().chain(column.cells.iter().map(|cell| &cell.text));
        let whole = texts
            .flat_map(|text| text.lines())
            .map(|text| text.width())
            .max()
            .unwrap_or(0)
            .clamp(1, room - style.gap());

        let uncut = column.cells.iter().filter(|cell| cell.stays_whole).map(|cell| cell.text.width());
        let least = uncut.fold(style.shortest_text(), usize::max).min(whole);
        Measured { column, least, whole }
    }

    fn width_when_cut_at(&self, limit: usize) -> usize {
        limit.clamp(self.least, self.whole)
    }
}

/// No line is wider than `width`.
pub fn draw(columns: &[Column], style: Style, width: usize) -> String {
    let room = style.room_within(width);
    let measured: Vec<Measured> = columns.iter().map(|column| Measured::new(column, style, room)).collect();

    let mut parts = Vec::new();
    let mut rest = &measured[..];
    while !rest.is_empty() && parts.len() < MOST_PARTS {
        let mut used = 0;
        let fits = |column: &&Measured| {
            used += column.least + style.gap();
            used <= room
        };

        let (part, later) = rest.split_at(rest.iter().take_while(fits).count());
        parts.push(draw_part(part, style, room));
        rest = later;
    }

    if !rest.is_empty() {
        parts.push(names_of_unseen(rest, width));
    }
    parts.join("\n")
}

/// The columns must fit when each has its least width.
fn draw_part(columns: &[Measured], style: Style, room: usize) -> String {
    let used = |limit: usize| columns.iter().map(|column| column.width_when_cut_at(limit) + style.gap()).sum::<usize>();
    let limit = (1..=room).take_while(|&limit| used(limit) <= room).last().unwrap_or(0);

    let mut table = comfy_table::Table::new();
    table.load_style(match style {
        Style::Boxed => presets::UTF8_FULL_CONDENSED,
        Style::Plain => presets::NOTHING,
    });

    let cut_lines = |own: &Measured, text: &str| {
        Vec::from_iter(text.split('\n').map(|line| cut(line, own.width_when_cut_at(limit)))).join("\n")
    };
    table.set_header(columns.iter().map(|own| cut_lines(own, &own.column.heading.join("\n"))));
    for row in 0..columns[0].column.cells.len() {
        table.add_row(columns.iter().map(|own| cut_lines(own, &own.column.cells[row].text)));
    }

    for (drawn, own) in table.column_iter_mut().zip(columns) {
        if own.column.is_right_aligned {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
        if let Style::Plain = style {
            drawn.set_padding((0, style.gap() as u16));
        }
    }
    table.trim_fmt()
}

fn names_of_unseen(columns: &[Measured], width: usize) -> String {
    let names: Vec<&str> = columns.iter().map(|own| own.column.heading[0].as_str()).collect();
    let mut lines = wrapped(&format!("and {} more: {}", names.len(), names.join(", ")), width);

    if lines.len() > MOST_LINES_OF_NAMES {
        lines.truncate(MOST_LINES_OF_NAMES);
        lines[MOST_LINES_OF_NAMES - 1] += " …";
    }
    Vec::from_iter(lines.iter().map(|line| cut(line, width))).join("\n")
}
