//! A line through points, in Braille's characters, each of which has two dots across and four down.

use super::{Axis, DIGITS, Drawing, Extent};
use crate::api::commands::screen::{cut, rounded};

const HEIGHT: usize = 14;
const DOTS_ACROSS: usize = 2;
const DOTS_DOWN: usize = 4;
/// The character with no dots. Each dot is a bit that is added to it.
const BLANK: u32 = 0x2800;
const DOT_BITS: [[u8; DOTS_ACROSS]; DOTS_DOWN] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
/// The room for the sizes on the left. It is fixed, since points are placed before the sizes are known.
const LABEL_WIDTH: usize = 15;
/// The space and the tick after those.
const MARGIN: usize = 2;

/// The points that fall in one column of dots.
#[derive(Clone, Copy, Default)]
struct Points {
    count: u64,
    mean: f64,
}

pub struct Line {
    axis: Axis,
    columns: Vec<Points>,
}

impl Line {
    pub fn new(axis: Axis, width: usize) -> Line {
        Line { axis, columns: vec![Points::default(); (width - LABEL_WIDTH - MARGIN - 1) * DOTS_ACROSS] }
    }

    /// Points may come in any order.
    pub fn add(&mut self, along: f64, size: f64) {
        let column = (self.axis.extent.share(along) * (self.columns.len() - 1) as f64).round() as usize;

        let points = &mut self.columns[column];
        points.count += 1;
        points.mean += size / points.count as f64 - points.mean / points.count as f64;
    }

    /// There must be a point.
    pub fn draw(&self) -> Drawing {
        let filled = || self.columns.iter().enumerate().filter(|(_, points)| points.count > 0);
        let sizes = filled().map(|(_, points)| points.mean).fold(Extent::EMPTY, Extent::with);

        let mut canvas = Canvas::new(self.columns.len() / DOTS_ACROSS);
        let mut previous = None;
        for (across, points) in filled() {
            let down = (1.0 - sizes.share(points.mean)) * (HEIGHT * DOTS_DOWN - 1) as f64;
            let dot = [across as f64, down.round()];
            canvas.join(previous.unwrap_or(dot), dot);
            previous = Some(dot);
        }

        let has_means = self.columns.iter().any(|points| points.count > 1);
        let note = has_means.then(|| "rows that fall on one point are averaged".to_owned());
        Drawing { lines: self.with_axes(&canvas, sizes), notes: Vec::from_iter(note) }
    }

    fn with_axes(&self, canvas: &Canvas, sizes: Extent) -> Vec<String> {
        let [low, high] = [sizes.low, sizes.high].map(|size| rounded(size, DIGITS));
        let label_width = low.len().max(high.len());

        let mut lines = Vec::new();
        for (row, dots) in canvas.lines().enumerate() {
            let (label, tick) = match row {
                0 if sizes.high > sizes.low => (high.as_str(), '┤'),
                _ if row == HEIGHT - 1 => (low.as_str(), '┤'),
                _ => ("", '│'),
            };
            lines.push(format!("{label:>label_width$} {tick}{}", dots.trim_end()));
        }

        let indent = " ".repeat(label_width + 1);
        lines.push(format!("{indent}└{}", "─".repeat(canvas.width)));
        lines.push(format!("{indent} {}", self.labels_along(canvas.width)));
        lines
    }

    /// The least value at the left end, and the greatest at the right.
    fn labels_along(&self, width: usize) -> String {
        let Extent { low, high } = self.axis.extent;
        if low == high {
            return cut(&self.axis.label(low), width);
        }

        let [first, last] = [low, high].map(|end| cut(&self.axis.label(end), (width - 1) / 2));
        format!("{first}{last:>rest$}", rest = width - first.chars().count())
    }
}

struct Canvas {
    /// In characters.
    width: usize,
    cells: Vec<u8>,
}

impl Canvas {
    fn new(width: usize) -> Canvas {
        Canvas { width, cells: vec![0; width * HEIGHT] }
    }

    /// Sets the dots on the way from one to another. Each is a place across and a place down.
    fn join(&mut self, from: [f64; 2], to: [f64; 2]) {
        let steps = (to[0] - from[0]).abs().max((to[1] - from[1]).abs()).max(1.0);

        for step in 0..=steps as usize {
            let [across, down] =
                [0, 1].map(|way| (from[way] + (to[way] - from[way]) * step as f64 / steps).round() as usize);
            self.cells[down / DOTS_DOWN * self.width + across / DOTS_ACROSS] |=
                DOT_BITS[down % DOTS_DOWN][across % DOTS_ACROSS];
        }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let character =
            |&dots: &u8| if dots == 0 { ' ' } else { char::from_u32(BLANK + u32::from(dots)).unwrap_or(' ') };
        self.cells.chunks(self.width).map(move |cells| cells.iter().map(character).collect())
    }
}
