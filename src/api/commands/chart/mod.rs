//! The `chart` command: bars, a line or a histogram, in text.
//!
//! One job gives the values, which wait on disk if they are many. A line or a histogram reads them twice: for their
//! range, and then to place them.

mod bars;
mod histogram;
mod line;

use anyhow::{Result, bail};

use super::screen::{USUAL_WIDTH, printable, rounded, row_count, wrapped};
use super::subject::split_subject;
use crate::api::{Failure, ResultSet, Session, in_script};
use crate::bind::pig::chart::{Chart, Kind};
use crate::syntax::pig::ast::{ColumnRef, Name, Quoted};
use crate::syntax::{Diagnostic, Span};
use crate::types::iso8601::write_timestamp;
use crate::types::{DateTime, Field, Type, Value, Zone};

const KINDS: [(&str, Kind); 3] = [("-bars", Kind::Bars), ("-line", Kind::Line), ("-histogram", Kind::Histogram)];
const MOST_FIELDS: usize = 2;
const MOST_BARS: usize = 40;
/// On a wider screen, a chart would only be harder to read.
const GREATEST_WIDTH: usize = 120;
/// The significant digits of a size.
const DIGITS: usize = 6;
/// A place along the axis has more, so that neighbours differ.
const DIGITS_ALONG: usize = 14;
/// Over more than this, a datetime's label is only its date.
const WEEK_IN_MILLIS: f64 = 7.0 * 24.0 * 3600.0 * 1000.0;

/// The words after the subject.
#[derive(Default)]
struct Request {
    fields: Vec<ColumnRef>,
    kind: Option<Kind>,
}

impl Request {
    fn parse(words: &[Quoted]) -> Result<Request> {
        let mut request = Request::default();

        for Quoted { text, span, .. } in words {
            if text.starts_with('-') {
                let kind = KINDS.iter().find(|(option, _)| option.eq_ignore_ascii_case(text));
                let Some(&(_, kind)) = kind.filter(|_| request.kind.is_none()) else {
                    let error = Diagnostic::new(*span, "`chart` takes one of -bars, -line and -histogram");
                    bail!(error.suggest(text, KINDS.iter().map(|(option, _)| *option).filter(|_| kind.is_none())));
                };
                request.kind = Some(kind);
                continue;
            }

            if request.fields.len() == MOST_FIELDS {
                bail!(Diagnostic::new(*span, "a chart has one field or two"));
            }
            let text = text.trim_end_matches(',');
            request.fields.push(match text.strip_prefix('$').and_then(|digits| digits.parse::<u16>().ok()) {
                Some(position) => ColumnRef::Position(position.into(), *span),
                None => ColumnRef::Name(Name { text: text.to_owned(), masked: None, span: *span }),
            });
        }
        Ok(request)
    }
}

/// The least and the greatest of some finite numbers.
#[derive(Clone, Copy)]
struct Extent {
    low: f64,
    high: f64,
}

impl Extent {
    const EMPTY: Extent = Extent { low: f64::INFINITY, high: f64::NEG_INFINITY };

    fn with(self, number: f64) -> Extent {
        Extent { low: self.low.min(number), high: self.high.max(number) }
    }

    /// How far along the number is, from 0 to 1. Halving keeps the largest doubles from overflowing.
    fn share(self, number: f64) -> f64 {
        if self.high > self.low { (number / 2.0 - self.low / 2.0) / (self.high / 2.0 - self.low / 2.0) } else { 0.0 }
    }
}

/// The values that a line or a histogram runs along.
struct Axis {
    extent: Extent,
    ty: Type,
    zone: Zone,
}

impl Axis {
    fn label(&self, number: f64) -> String {
        let moment = DateTime::new(number as i64, self.zone).filter(|_| self.ty == Type::DateTime);
        let Some(moment) = moment else { return rounded(number, DIGITS_ALONG) };

        let mut text = Vec::new();
        write_timestamp(moment, self.extent.high - self.extent.low < WEEK_IN_MILLIS, &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// A chart's lines, and what the reader should know of them.
#[derive(Default)]
struct Drawing {
    lines: Vec<String>,
    notes: Vec<String>,
}

impl Session {
    /// `words` are an alias or a file, fields, and perhaps the kind of chart.
    pub(super) fn chart(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        // An option may come before the subject too.
        let (options, others): (Vec<Quoted>, Vec<Quoted>) =
            words.iter().cloned().partition(|word| word.text.starts_with('-'));
        let (subject, fields) = split_subject(&others);
        let request = Request::parse(&[fields, &options].concat()).map_err(in_script)?;

        let relation = self.subject(subject, span)?;
        let chart = self.planned(|planner| planner.chart(&relation, &request.fields, request.kind, span))?;

        let width = self.screen_width().unwrap_or(USUAL_WIDTH).min(GREATEST_WIDTH);
        let drawing = match chart.kind {
            Kind::Bars => self.draw_bars(&chart, width, span)?,
            Kind::Line | Kind::Histogram => self.draw_along_axis(&chart, width, span)?,
        };

        let mut lines = vec![printable(&title(&chart), width)];
        lines.extend(drawing.lines);
        lines.extend(wrapped(&drawing.notes.join("; "), width));
        Ok(self.print(lines.join("\n"))?)
    }

    fn draw_bars(&mut self, chart: &Chart, width: usize, span: Span) -> Result<Drawing> {
        let result = self.first_rows(&chart.rows, MOST_BARS + 1, span)?;
        let bar = |row: &Vec<Value>| bars::Bar {
            label: if row[0].is_null() { "null".to_owned() } else { row[0].to_string() },
            size: row[1].as_double(),
        };
        let bars: Vec<bars::Bar> = result.first_values(MOST_BARS)?.iter().map(bar).collect();

        let note = match (result.row_count(), &chart.measured) {
            (0, _) => Some("no rows".to_owned()),
            (..=MOST_BARS, _) => None,
            (_, Some(_)) => Some(format!("the first {MOST_BARS} rows")),
            (_, None) => Some(format!("the {MOST_BARS} commonest values")),
        };
        Ok(Drawing { lines: bars::draw(&bars, width), notes: Vec::from_iter(note) })
    }

    fn draw_along_axis(&mut self, chart: &Chart, width: usize, span: Span) -> Result<Drawing> {
        let result = self.result_of(&chart.rows, span)?;

        let mut extent = Extent::EMPTY;
        let mut count = 0;
        self.for_each_point(&result, |along, _| {
            extent = extent.with(along);
            count += 1;
        })?;

        let axis = Axis { extent, ty: chart.along.ty.clone(), zone: self.places.config.zone() };
        let mut drawing = if count == 0 {
            Drawing { lines: Vec::new(), notes: vec!["nothing to draw".to_owned()] }
        } else if chart.kind == Kind::Line {
            let mut line = line::Line::new(axis, width);
            self.for_each_point(&result, |along, size| line.add(along, size))?;
            line.draw()
        } else {
            let mut histogram = histogram::Histogram::new(axis);
            self.for_each_point(&result, |along, _| histogram.add(along))?;
            histogram.draw(width)
        };

        if count < result.row_count() {
            drawing
                .notes
                .push(format!("left out: {} with a null, NaN or infinity", row_count(result.row_count() - count)));
        }
        Ok(drawing)
    }

    /// Visits the first and the last field of each row, if both are finite numbers.
    fn for_each_point(&self, result: &ResultSet, mut visit: impl FnMut(f64, f64)) -> Result<()> {
        let last = result.schema().map_or(0, |schema| schema.len() - 1);

        for batch in result.batches() {
            self.check_cancelled()?;
            let batch = batch?;
            let columns = [batch.field(0), batch.field(last)];
            let [along, sizes] = columns.each_ref().map(|column| column.primitives::<f64>());

            for row in (&columns[0].present() & &columns[1].present()).set_indices() {
                if along[row].is_finite() && sizes[row].is_finite() {
                    visit(along[row], sizes[row]);
                }
            }
        }
        Ok(())
    }
}

fn title(chart: &Chart) -> String {
    let name = |field: &Field| field.name.clone().unwrap_or_default();
    format!("{} by {}", chart.measured.as_ref().map_or("rows".to_owned(), name), name(&chart.along))
}
