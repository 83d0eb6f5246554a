//! What a run tells the user besides its results.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::batch::{Origin, WarningKind};
use crate::exec::{KeptRejects, Monitor};
use crate::functions::Warning;
use crate::storage::{FIX_MARK, fix_for_cast, line_number, shown};
use crate::syntax::{Diagnostic, Span};

const KEPT_STORES: usize = 100;
/// A job that ends sooner needs no progress bar.
const BAR_DELAY: Duration = Duration::from_millis(400);
const BAR_INTERVAL: Duration = Duration::from_millis(100);

/// What a session has done so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Totals {
    /// The number of jobs.
    pub runs: u64,
    /// The rows that LOADs have read.
    pub rows_read: u64,
    /// The folder and the number of rows of each STORE in the latest call, and of the hundred before those.
    pub stored: Vec<(PathBuf, u64)>,
    /// The number of STOREs, with those that `stored` no longer lists.
    pub stores: u64,
    /// The rows of all of those.
    pub rows_stored: u64,
    /// The rows of DUMPs and SELECTs.
    pub rows_dumped: u64,
    /// What has gone to disk for want of memory.
    pub spilled_bytes: u64,
    /// The number of values that warnings were about.
    pub warnings: u64,
    /// The number of warnings themselves, each of which may be about many values.
    pub printed_warnings: u64,
}

impl Totals {
    pub(super) fn add_store(&mut self, folder: PathBuf, rows: u64) {
        self.stored.push((folder, rows));
        self.stores += 1;
        self.rows_stored += rows;
    }

    pub(super) fn forget_old_stores(&mut self) {
        self.stored.drain(..self.stored.len().saturating_sub(KEPT_STORES));
    }

    /// What `pig` ends with. Unlike `Display`, it counts the warnings that the user has seen, and not their values.
    pub(crate) fn closing_lines(&self) -> String {
        self.lines(self.printed_warnings)
    }

    fn lines(&self, warnings: u64) -> String {
        let mut lines: String = self.stored.iter().map(|(path, rows)| describe_store(path, *rows) + "\n").collect();

        let written = self.rows_stored + self.rows_dumped;
        lines += &format!("read {}, wrote {written}, {}", counted(self.rows_read, "row"), counted(warnings, "warning"));
        if self.spilled_bytes > 0 {
            lines += &format!(", spilled {} MB", self.spilled_bytes.div_ceil(1 << 20));
        }
        lines
    }
}

/// A line for each STORE, and one for the rest.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.lines(self.warnings))
    }
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn describe_store(path: &Path, rows: u64) -> String {
    format!("stored {} in {}", counted(rows, "row"), shown(path))
}

pub fn describe_rejects(rejects: &KeptRejects) -> String {
    let KeptRejects { path, rows, set_aside } = rejects;
    format!(
        "kept {} in {}: {set_aside} set aside, and {} that lost a value",
        counted(*rows, "reject"),
        shown(path),
        rows - set_aside
    )
}

/// Where in the input a warning's first row is.
pub struct Case {
    pub file: String,
    /// `None` if the lines before it could not be counted.
    pub line: Option<u64>,
    origin: Origin,
}

impl Case {
    pub fn of(warning: &Warning) -> Option<Case> {
        let origin = warning.origin.clone()?;
        Some(Case { file: shown(&origin.file), line: line_number(&origin).ok(), origin })
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => write!(f, "{}, after byte {}", self.file, self.origin.offset),
        }
    }
}

pub fn describe(kind: WarningKind, span: Span, warning: &Warning, first: Option<&Case>) -> Diagnostic {
    let line = first.and_then(|first| first.line);
    let (problem, help) = match warning.problem.split_once(FIX_MARK) {
        Some((problem, fix)) => (problem, Some(fix.to_owned())),
        None => (&*warning.problem, fix_for_cast(&warning.problem, warning.example.trim(), line)),
    };

    let mut diagnostic = Diagnostic::new(span, format!("{} {problem}", counted(warning.count, "row")));
    diagnostic.notes.extend(match kind {
        WarningKind::SetAside | WarningKind::Skipped => Some(first_failure(warning, first)),
        _ => first_value(warning, first),
    });
    diagnostic.help = help;
    diagnostic
}

/// For a warning whose example is an error's message.
fn first_failure(warning: &Warning, first: Option<&Case>) -> String {
    match first {
        Some(first) => format!("at {first}: {}", warning.example),
        None => warning.example.clone(),
    }
}

/// The first value that a warning is about, and where it is, as far as either is known.
fn first_value(warning: &Warning, first: Option<&Case>) -> Option<String> {
    if warning.example.is_empty() {
        return Some(format!("the first is at {}", first?));
    }

    let subject = if warning.count == 1 { "text" } else { "first" };
    let mut note = format!("the {subject} is '{}'", warning.example.escape_debug());
    if let Some(first) = first {
        note += &format!(", at {first}");
        note.extend(first.origin.field.map(|field| format!(", field ${field}")));
    }
    Some(note)
}

/// Shows a bar while `run` runs, if it takes long enough to need one.
pub fn with_progress_bar<T>(monitor: &Monitor, run: impl FnOnce() -> T) -> T {
    let mut bar = None;
    let show = |done, total| {
        let bar = bar.get_or_insert_with(new_bar);
        bar.set_length(total);
        bar.set_position(done);
    };

    let outcome = watching_progress(monitor, show, run);
    bar.inspect(ProgressBar::finish_and_clear);
    outcome
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} [{bar:40}] {pos}/{len} tasks");
    ProgressBar::no_length().with_style(style.expect("the template is constant").progress_chars("=> "))
}

/// Once `run` has run for a while, tells `show` now and then how many tasks are done, and how many are known.
pub fn watching_progress<T>(monitor: &Monitor, mut show: impl FnMut(u64, u64) + Send, run: impl FnOnce() -> T) -> T {
    monitor.task_count.store(0, Ordering::Relaxed);
    monitor.tasks_done.store(0, Ordering::Relaxed);

    std::thread::scope(|scope| {
        // The channel closes when `run` ends, even by a panic.
        let (_running, finished) = channel::<()>();

        scope.spawn(move || {
            let mut wait = BAR_DELAY;
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                show(monitor.tasks_done.load(Ordering::Relaxed), monitor.task_count.load(Ordering::Relaxed));
                wait = BAR_INTERVAL;
            }
        });
        run()
    })
}
