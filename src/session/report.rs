//! What a run tells the user besides its results.

use std::fmt;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::Totals;
use crate::exec::Monitor;
use crate::functions::Warning;
use crate::storage::{line_number, shown};
use crate::syntax::{Diagnostic, Span};

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn describe(span: Span, warning: &Warning) -> Diagnostic {
    let mut diagnostic = Diagnostic::new(span, format!("{} {}", counted(warning.count, "row"), warning.problem));
    let line = warning.origin.as_ref().and_then(|origin| line_number(origin).ok());
    if !warning.example.is_empty() {
        let place = warning.origin.as_ref().zip(line).map_or(String::new(), |(origin, line)| {
            format!(
                ", at {}:{line}{}",
                shown(&origin.file),
                origin.field.map_or(String::new(), |field| format!(", field ${field}"))
            )
        });
        diagnostic = diagnostic.note(format!(
            "the {} '{}'{place}",
            if warning.count == 1 { "text is" } else { "first is" },
            warning.example.escape_debug()
        ));
    } else if let Some((origin, line)) = warning.origin.as_ref().zip(line) {
        diagnostic = diagnostic.note(format!("the first is at {}:{line}", shown(&origin.file)));
    }
    let example = warning.example.trim();
    if example.contains(',') && example.bytes().all(|byte| byte.is_ascii_digit() || b",.-".contains(&byte)) {
        diagnostic.help("numbers take a decimal point and no commas: load the field as a chararray, and REPLACE them before the cast")
    } else if example.starts_with('"') || example.ends_with('"') {
        diagnostic.help("PigStorage keeps quotes as text, and splits at every delimiter, also between quotes")
    } else if line == Some(1) && example.starts_with(char::is_alphabetic) {
        diagnostic.help("if that line is a header or a title, FILTER it out: Pig loads every line as data")
    } else {
        diagnostic
    }
}

/// Shows a bar while `run` runs, if it takes long enough to need one.
pub fn with_progress_bar<T>(monitor: &Monitor, run: impl FnOnce() -> T) -> T {
    let (running, finished) = channel::<()>();
    [&monitor.task_count, &monitor.tasks_done].into_iter().for_each(|count| count.store(0, Ordering::Relaxed));
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut bar = None;
            while finished.recv_timeout(Duration::from_millis(if bar.is_some() { 100 } else { 400 }))
                == Err(RecvTimeoutError::Timeout)
            {
                let style = || {
                    ProgressStyle::with_template("{elapsed:>4} [{bar:40}] {pos}/{len} tasks")
                        .unwrap_or(ProgressStyle::default_bar())
                };
                let bar = bar.get_or_insert_with(|| ProgressBar::no_length().with_style(style().progress_chars("=> ")));
                bar.set_length(monitor.task_count.load(Ordering::Relaxed));
                bar.set_position(monitor.tasks_done.load(Ordering::Relaxed));
            }
            bar.inspect(|bar| bar.finish_and_clear());
        });
        let _running = running;
        run()
    })
}

pub fn describe_store(path: &std::path::Path, rows: u64) -> String {
    format!("stored {} in {}", counted(rows, "row"), shown(path))
}

/// A line for each STORE, and one for the rest.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (path, rows) in &self.stored {
            writeln!(f, "{}", describe_store(path, *rows))?;
        }
        let written = self.stored.iter().map(|(_, rows)| rows).sum::<u64>() + self.rows_dumped;
        write!(f, "read {}, wrote {written}, {}", counted(self.rows_read, "row"), counted(self.warnings, "warning"))?;
        if self.spilled_bytes > 0 { write!(f, ", spilled {} MB", self.spilled_bytes.div_ceil(1 << 20)) } else { Ok(()) }
    }
}
