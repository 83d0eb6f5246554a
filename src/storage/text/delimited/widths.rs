//! Finds the rows that have more or fewer fields than the others.

use std::ops::Range;

use anyhow::Result;

use crate::batch::{Batch, Column, Data, Slot, SourceChunk, Strings};
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::separators::{OddLine, Separators};
use crate::storage::{Emit, Request};

/// About this many lines, spread over a chunk, tell its usual width.
const VOTING_LINES: usize = 32;
/// The separators of this many lines are counted together, and the lines are looked at only if the sum is wrong.
const GROUP_LINES: usize = 64;
/// A wider and a narrower line can hide each other in a sum, so a file's first lines are looked at in any case.
const FIRST_LINES: usize = 1024;

/// Some lines of a chunk that has been cut into fields.
pub struct CutLines<'a> {
    pub source: &'a SourceChunk,
    pub separators: &'a Separators,
    pub lines: Range<usize>,
    pub is_file_start: bool,
    pub request: &'a Request,
    /// The number of fields that the loader puts before a line's own.
    pub tags: usize,
}

/// The width that more than half of `widths` are.
pub fn majority(widths: &[usize]) -> Option<usize> {
    let mut sorted = widths.to_vec();
    sorted.sort_unstable();

    let median = *sorted.get(sorted.len() / 2)?;
    let count = widths.iter().filter(|&&width| width == median).count();
    (count * 2 > widths.len()).then_some(median)
}

impl CutLines<'_> {
    pub fn text_of(&self, line: usize) -> Slot {
        self.separators.lines(line..line + 1).next().unwrap_or_default()
    }

    /// The source for rows that are made of these lines, and whose values need not be slices of them.
    pub fn source_of(&self, lines: impl Iterator<Item = usize>) -> SourceChunk {
        // Only rejects ask for a row's line.
        let cut_rows = self.request.config.keeps_rejects().then(|| {
            let texts = Strings::new(self.source.text.clone(), lines.map(|line| self.text_of(line)).collect());
            Batch::of_column(Data::Bytearray(texts).into())
        });
        SourceChunk { cut_rows, ..self.source.clone() }
    }

    /// The number of a line's fields that the schema has, or 0 without one.
    pub fn declared_width(&self) -> usize {
        self.request.width.unwrap_or(0).saturating_sub(self.tags)
    }

    /// Warns of the lines that are wider or narrower than most. `columns` are those that were made of the lines.
    pub fn note_widths(&self, columns: &[Column], emit: Emit) -> Result<()> {
        let usual = self.usual_width();
        if usual.is_none_or(|usual| usual == 1) && self.declared_width() > 1 {
            let lines = self.lines.clone();
            advice::note_unsplit_lines(self.source, self.separators, lines, columns, self.is_file_start, emit)?;
        }
        let Some(usual) = usual else { return Ok(()) };

        let mut odd = Vec::new();
        for start in self.lines.clone().step_by(GROUP_LINES) {
            let group = start..self.lines.end.min(start + GROUP_LINES);
            let is_early = self.is_file_start && start < FIRST_LINES;
            if is_early || self.separators.field_count(group.clone()) != group.len() * usual {
                odd.extend(self.separators.other_widths(group, usual));
            }
        }
        self.warn_of(&odd, usual, emit)
    }

    fn usual_width(&self) -> Option<usize> {
        // An odd step does not fall in with rows that come in pairs.
        let voters = self.lines.clone().step_by((self.lines.len() / VOTING_LINES) | 1);
        let mut widths: Vec<usize> = voters.map(|line| self.separators.field_count(line..line + 1)).collect();

        // The schema breaks a tie.
        majority(&widths).or_else(|| {
            widths.push(self.declared_width());
            majority(&widths)
        })
    }

    pub fn warn_of(&self, odd: &[OddLine], usual: usize, emit: Emit) -> Result<()> {
        if odd.is_empty() {
            return Ok(());
        }
        let with_width = |widths: Range<usize>| {
            odd.iter().filter(move |odd| widths.contains(&odd.width)).map(|odd| self.text_of(odd.line))
        };
        let declared = self.declared_width();
        let next_field = self.tags + usual;

        let least_narrow = if declared > 1 { 2 } else { 1 };
        advice::warn(self.source, &advice::unsplit_problem(self.tags), with_width(1..least_narrow), emit)?;

        let narrower = format!(
            "had fewer fields than the {usual} that most have{FIX_MARK}\
             the missing fields are null; to drop the rows with no last field, FILTER by `${} IS NOT NULL`{}",
            next_field - 1,
            if (1..usual).contains(&declared) { ", with that field added to AS" } else { "" },
        );
        advice::warn(self.source, &narrower, with_width(least_narrow..usual), emit)?;

        let fix = match (usual, declared) {
            (1, 1) => "the rest of the line is dropped; to keep lines whole, load it `USING TextLoader`".to_owned(),
            _ => format!(
                "if a value holds the delimiter, the fields after it have shifted; to drop such rows, FILTER by \
                 `${next_field} IS NULL`{}",
                if declared > 0 { ", with that field added to AS" } else { "" },
            ),
        };
        // Fields that only some rows have are no surprise to a schema that names them.
        let wider = with_width(usual.max(declared) + 1..usize::MAX);
        advice::warn(
            self.source,
            &format!("had more fields than the {usual} that most have{FIX_MARK}{fix}"),
            wider,
            emit,
        )
    }
}
