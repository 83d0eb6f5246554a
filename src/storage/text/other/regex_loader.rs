//! MyRegExLoader and the loaders for Apache's logs: the groups of a pattern are a line's fields.

use anyhow::{Context, Result, bail};
use arrow_buffer::NullBufferBuilder;

use crate::batch::{Batch, Column, Data, Slot, Strings};
use crate::functions::Patterns;
use crate::storage::text::advice;
use crate::storage::text::scan::lines::{self, Chunk, ChunkParser, Lines};
use crate::storage::{Emit, InputFile, Loader, Parts, Request, Split};

/// The host, the identity, the user and the time.
const LOG_START: &str = r"^(\S+)\s+(\S+)\s+(\S+)\s+\[([^\]]+)\]\s+";

pub struct RegexLoader {
    pattern: String,
}

impl RegexLoader {
    pub fn new(arguments: &[String]) -> Result<RegexLoader> {
        let [pattern] = arguments else { bail!("MyRegExLoader takes one pattern") };

        // Piggybank halves backslashes once more, and scripts count on it.
        let pattern = pattern.replace(r"\\", r"\");
        // A bad pattern is reported before any job runs.
        Patterns::whole(false).get(pattern.as_bytes())?;
        Ok(RegexLoader { pattern })
    }

    pub fn count_matching(&self, lines: &[&[u8]]) -> usize {
        let mut patterns = Patterns::whole(false);
        let Ok(pattern) = patterns.get(self.pattern.as_bytes()) else { return 0 };
        lines.iter().filter(|line| pattern.find(line).is_ok_and(|found| found.is_some())).count()
    }

    pub fn common_log() -> RegexLoader {
        RegexLoader { pattern: format!(r#"{LOG_START}"(\S+)\s+(\S+)\s+(\S+(?:\s\S+)?)"\s+(\S+)\s+(\S+)\s*$"#) }
    }

    pub fn combined_log() -> RegexLoader {
        let request = r#""(\S+)\s+(\S++(?:\s+\S+)*?)\s+(HTTP[^"]+)""#;
        RegexLoader { pattern: format!(r#"{LOG_START}{request}\s+(\S+)\s+(\S+)\s+"([^"]*)"\s+"(.*)"\s*$"#) }
    }
}

impl Loader for RegexLoader {
    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &Lines)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, &Lines, move || GroupParser { pattern: &self.pattern, request })
    }
}

struct GroupParser<'a> {
    pattern: &'a str,
    request: &'a Request,
}

/// What one of the pattern's groups has matched in each line so far.
struct Captures {
    field: usize,
    slots: Vec<Slot>,
    nulls: NullBufferBuilder,
}

impl ChunkParser for GroupParser<'_> {
    fn parse(&mut self, Chunk { source, .. }: Chunk, emit: Emit) -> Result<bool> {
        let mut patterns = Patterns::whole(false);
        let pattern = patterns.get(self.pattern.as_bytes())?;

        // Group 0 is the whole match, and is not a field.
        let width = pattern.group_count() - 1;
        let mut captures: Vec<Captures> = (0..width)
            .filter(|&field| !self.request.need.field(field).is_nothing())
            .map(|field| Captures { field, slots: Vec::new(), nulls: NullBufferBuilder::new(0) })
            .collect();

        let mut row_count = 0;
        let mut unmatched = Vec::new();
        for line in lines::records_of(&source.text, self.request) {
            let found = pattern.find(line).with_context(|| advice::place_of(&source, line))?;
            if found.is_none() {
                if !line.is_empty() {
                    unmatched.push(Slot::within(&source.text, line));
                }
                continue;
            }

            for Captures { field, slots, nulls } in &mut captures {
                let group = pattern.group(line, *field + 1);
                slots.push(group.map_or(Slot::default(), |group| Slot::within(&source.text, group)));
                nulls.append(group.is_some());
            }
            row_count += 1;
        }
        advice::warn(&source, "went unread because the line does not match the loader's pattern", unmatched, emit)?;

        let mut columns = vec![Column::null(row_count); width];
        for Captures { field, slots, mut nulls } in captures {
            columns[field] = Column::new(Data::Bytearray(Strings::new(source.text.clone(), slots)), nulls.finish());
        }
        emit(Batch::new(row_count, columns), Some(&source))
    }
}
