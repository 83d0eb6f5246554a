//! How wide the terminal is, and text that is safe and short enough for it.

use std::io;

use anyhow::{Context, Result};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::api::Session;

pub const WIDTH_SETTING: &str = "pig.display.width";
/// For charts and help, when the output is no terminal.
pub const USUAL_WIDTH: usize = 80;
const LEAST_WIDTH: usize = 30;
const GREATEST_WIDTH: usize = 2000;
/// Accents and the like take no room, so a text may have more characters than columns. It may not have any number.
const MOST_CHARACTERS_PER_COLUMN: usize = 8;
const ELLIPSIS: char = '…';

pub fn parse_width(value: &str) -> Result<usize> {
    let width = value.trim().parse().ok().filter(|width| (LEAST_WIDTH..=GREATEST_WIDTH).contains(width));
    width.with_context(|| format!("`{WIDTH_SETTING}` must be from {LEAST_WIDTH} to {GREATEST_WIDTH}, not '{value}'"))
}

impl Session {
    /// The columns that a line may take. `None` if standard output is no terminal, and no width is set.
    pub(in crate::api) fn screen_width(&self) -> Option<usize> {
        if let Some(value) = self.properties.get(WIDTH_SETTING) {
            return parse_width(value).ok();
        }

        match rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col {
            0 => Some(USUAL_WIDTH),
            columns => Some(usize::from(columns).clamp(LEAST_WIDTH, GREATEST_WIDTH)),
        }
    }
}

/// Whether a terminal would act on the character, or let it reorder or break the line around it.
fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Any text on one line of at most `width` columns. Control characters are written as a script would write them.
pub fn printable(text: &str, width: usize) -> String {
    let mut letters = text.chars();
    let mut escaped = String::new();

    for letter in letters.by_ref().take(width * MOST_CHARACTERS_PER_COLUMN) {
        match letter {
            '\t' | '\n' | '\r' => escaped.extend(letter.escape_default()),
            _ if is_unprintable(letter) => escaped += &format!("\\u{:04X}", u32::from(letter)),
            _ => escaped.push(letter),
        }
    }
    if letters.next().is_some() {
        escaped.push(ELLIPSIS);
    }
    cut(&escaped, width)
}

/// The text, or as much of its start as fits with an ellipsis.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }

    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < width
    };
    let mut start: String = text.graphemes(true).take_while(fits).collect();
    start.push(ELLIPSIS);
    start
}

/// The spaces that fill the text out to `width`.
pub fn padding(text: &str, width: usize) -> String {
    " ".repeat(width.saturating_sub(text.width()))
}

/// Breaks text at its spaces. A word that is too long for a line has one to itself.
pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();

    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.width() + " ".len() + word.width() <= width => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// A number with no more than so many significant digits. It keeps all of its whole digits, unless they are very many.
pub fn rounded(number: f64, digits: usize) -> String {
    /// Outside this range, a number is written with an exponent.
    const PLAIN: std::ops::Range<f64> = 1e-4..1e15;

    if !number.is_finite() {
        return crate::types::Value::Double(number).to_string();
    }

    let shorter: f64 = format!("{number:.decimals$e}", decimals = digits - 1).parse().unwrap_or(number);
    match shorter.abs() {
        0.0 => "0".to_owned(),
        size if !PLAIN.contains(&size) => format!("{shorter:e}"),
        size if size >= 10f64.powi(digits as i32) => format!("{number:.0}"),
        _ => shorter.to_string(),
    }
}

/// `1 row`, `2 rows`.
pub fn row_count(count: usize) -> String {
    format!("{count} {}", if count == 1 { "row" } else { "rows" })
}
