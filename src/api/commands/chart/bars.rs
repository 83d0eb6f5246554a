//! A bar for each label, from zero to its size.

use unicode_width::UnicodeWidthStr;

use super::{DIGITS, Extent};
use crate::api::commands::screen::{padding, printable, rounded};

/// The end of a bar, by the eighths of a column that it takes.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const FULL: &str = "█";
/// Labels are cut to leave the bars one part in this many of the width.
const PARTS: usize = 3;
/// The spaces after a label, and after a size.
const GAPS: usize = 3;

pub struct Bar {
    pub label: String,
    pub size: Option<f64>,
}

pub fn draw(bars: &[Bar], width: usize) -> Vec<String> {
    let widest = |texts: &[String]| texts.iter().map(|text| text.width()).max().unwrap_or(0);

    let sizes = Vec::from_iter(bars.iter().map(|bar| bar.size.map_or("null".into(), |size| rounded(size, DIGITS))));
    let size_width = widest(&sizes);
    let room = width - size_width - GAPS;
    let labels = Vec::from_iter(bars.iter().map(|bar| printable(&bar.label, room - room / PARTS)));
    let label_width = widest(&labels);

    let finite = |bar: &Bar| bar.size.filter(|size| size.is_finite());
    let extent = bars.iter().filter_map(finite).fold(Extent::EMPTY.with(0.0), Extent::with);

    let mut lines = Vec::new();
    for ((bar, label), size) in bars.iter().zip(labels).zip(sizes) {
        let drawn = finite(bar).map_or(String::new(), |size| blocks(size, extent, room - label_width));
        let line = format!("{label}{}  {size:>size_width$} {drawn}", padding(&label, label_width));
        lines.push(line.trim_end().to_owned());
    }
    lines
}

/// A bar of a size other than zero always shows.
fn blocks(size: f64, extent: Extent, width: usize) -> String {
    let columns_to = |number: f64| extent.share(number) * width as f64;

    // Each side that has a bar has a column.
    let zero =
        (columns_to(0.0).round() as usize).clamp(usize::from(extent.low < 0.0), width - usize::from(extent.high > 0.0));
    let length = (columns_to(size) - columns_to(0.0)).abs();

    if size < 0.0 {
        // No characters fill a column from the right in eighths.
        let length = (length.round() as usize).clamp(1, zero);
        " ".repeat(zero - length) + &FULL.repeat(length)
    } else if size > 0.0 {
        let eighths = ((length * EIGHTHS.len() as f64).round() as usize).clamp(1, (width - zero) * EIGHTHS.len());
        " ".repeat(zero) + &FULL.repeat(eighths / EIGHTHS.len()) + EIGHTHS[eighths % EIGHTHS.len()]
    } else {
        String::new()
    }
}
