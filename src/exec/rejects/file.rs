//! Writes a job's rejects as JSON lines, in the order of the input.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::line_counter::LineCounter;
use super::{ENTRY_FIELD, Entry, KEY_FIELD};
use crate::batch::LargeBag;
use crate::exec::context::Context;
use crate::expr::{Expr, Host, RejectPlace, SortKey};
use crate::logical::Operator;
use crate::physical::Plan;
use crate::storage::{Places, shown, without_secrets};

/// Where a job's rejects go, if it has any.
pub struct RejectsFile {
    pub path: PathBuf,
    pub places: Places,
    /// The share of its rows, from 0 to 1, that a call of a function may set aside.
    pub most_share: f64,
}

/// A file of rejects that has been written.
#[derive(Clone)]
pub struct KeptRejects {
    pub path: PathBuf,
    pub rows: u64,
    /// Of those rows.
    pub set_aside: u64,
}

/// One line of the file, as `docs/nightly.md` describes it.
#[derive(Serialize)]
struct Line<'a> {
    file: Option<&'a str>,
    line: Option<u64>,
    set_aside: bool,
    reason: String,
    text: Cow<'a, str>,
    /// JSON has no other way to hold bytes that are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

impl RejectsFile {
    /// A job without rejects writes no file.
    pub(in crate::exec) fn write(&self, context: &Context) -> Result<Option<KeptRejects>> {
        let Some(found) = context.rejects.clone().filter(|found| !found.runs().is_empty()) else { return Ok(None) };
        let found: LargeBag = found;
        let by_key = SortKey { value: Expr::field_of(None, KEY_FIELD), is_descending: false };
        let sorted = context.sort_bag(&found, &[by_key])?;

        let kept = self.write_sorted(&sorted, context);
        kept.map(Some).with_context(|| format!("cannot write the rejects to {}", shown(&self.path)))
    }

    fn write_sorted(&self, sorted: &LargeBag, context: &Context) -> Result<KeptRejects> {
        let mut lines = Lines {
            plan: context.plan,
            out: BufWriter::new(tempfile::tempfile_in(&context.settings.spill_folder)?),
            counter: LineCounter::new(context.plan),
            last_file: None,
            kept: KeptRejects { path: self.path.clone(), rows: 0, set_aside: 0 },
        };
        for_each_merged(sorted, context, |entry| lines.write(entry))?;

        let file = lines.out.into_inner().map_err(|error| error.into_error())?;
        let from_start = || {
            let mut file = file.try_clone()?;
            file.rewind()?;
            Ok(Box::new(file) as _)
        };
        self.places.file_system(&self.path)?.send(&from_start, &self.path)?;
        Ok(lines.kept)
    }
}

/// Gives `visit` one entry for each key, with the reasons of all that have it.
fn for_each_merged(sorted: &LargeBag, context: &Context, mut visit: impl FnMut(Entry) -> Result<()>) -> Result<()> {
    let mut open: Option<(Vec<u8>, Entry)> = None;

    for rows in sorted.pieces() {
        context.check_cancelled()?;
        let rows = rows?;
        let keys = rows.field(KEY_FIELD).strings();
        let entries = rows.field(ENTRY_FIELD).strings();

        for (key, entry) in keys.iter().zip(entries.iter()) {
            let entry: Entry = postcard::from_bytes(entry)?;
            if let Some((_, known)) = open.as_mut().filter(|(open_key, _)| open_key == key) {
                known.reject.absorb(entry.reject.reasons, entry.reject.is_set_aside);
            } else if let Some((_, finished)) = open.replace((key.to_vec(), entry)) {
                visit(finished)?;
            }
        }
    }
    open.map_or(Ok(()), |(_, last)| visit(last))
}

struct Lines<'a> {
    plan: &'a Plan,
    out: BufWriter<File>,
    counter: LineCounter<'a>,
    /// The last entry's file, and that as it is shown, which takes a while to work out.
    last_file: Option<(PathBuf, String)>,
    kept: KeptRejects,
}

impl Lines<'_> {
    fn write(&mut self, entry: Entry) -> Result<()> {
        let (file, line) = match &entry.place {
            RejectPlace::Line(place) => {
                (Some(place.origin.file.to_path_buf()), Some(self.counter.line_of(&place.origin)?))
            }
            RejectPlace::Row(_) => (self.file_of_task(&entry), None),
        };
        if self.last_file.as_ref().map(|(last, _)| last) != file.as_ref() {
            self.last_file = file.map(|file| (file.clone(), without_secrets(&shown(&file))));
        }

        let reject = entry.reject;
        let text = String::from_utf8_lossy(&reject.text);
        let line = Line {
            file: self.last_file.as_ref().map(|(_, shown)| shown.as_str()),
            line,
            set_aside: reject.is_set_aside,
            reason: Vec::from_iter(reject.reasons).join("; "),
            base64: matches!(text, Cow::Owned(_)).then(|| BASE64_STANDARD.encode(&reject.text)),
            text,
        };
        serde_json::to_writer(&mut self.out, &line)?;

        self.kept.rows += 1;
        self.kept.set_aside += u64::from(reject.is_set_aside);
        Ok(self.out.write_all(b"\n")?)
    }

    /// The file that the entry's task has read, or the LOAD's path if it has read several.
    fn file_of_task(&self, entry: &Entry) -> Option<PathBuf> {
        let Operator::Load(load) = &self.plan.nodes[entry.source].operator else { return None };

        Some(match load.splits.get(entry.task.split as usize)?.ranges()[..] {
            [(file, _)] => file.path.to_path_buf(),
            _ => load.location.written.clone().into(),
        })
    }
}
