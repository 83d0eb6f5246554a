//! The report as it is printed.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::{Needed, Report};
use crate::syntax::NeedKind;

/// A longer name does not widen its column.
const WIDEST_NAME: usize = 48;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{}\n", finding.rendered)?;
        }

        let files = counted(self.files.len(), "file");
        writeln!(f, "checked {files}: {}, {}", counted(self.errors, "error"), counted(self.warnings, "warning"))?;

        for needs in self.needs.chunk_by(|first, second| first.kind == second.kind) {
            writeln!(f, "\n{}", heading(needs[0].kind))?;

            let widths = needs.iter().map(|need| need.name.chars().count());
            let width = widths.filter(|&width| width <= WIDEST_NAME).max().unwrap_or_default();
            needs.iter().try_for_each(|need| write_need(f, need, width))?;
        }
        Ok(())
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn heading(kind: NeedKind) -> &'static str {
    match kind {
        NeedKind::Parameter => "Parameters that need a value:",
        NeedKind::Class => "Classes that are needed:",
        NeedKind::Jar => "Jars that are registered, and not here:",
        NeedKind::File => "Files that are needed:",
        NeedKind::Macro => "Macros that are needed:",
        NeedKind::Table => "Tables that are needed:",
        NeedKind::Input => "Inputs that are needed:",
    }
}

fn write_need(f: &mut Formatter, need: &Needed, width: usize) -> fmt::Result {
    // A name comes from the script, and must not work the terminal.
    let name = need.name.replace(char::is_control, "\u{FFFD}");
    write!(f, "  {name:width$}")?;

    if let Some(first) = need.places.first() {
        write!(f, "  {}:{}", first.file, first.line)?;
    }
    match need.places.iter().map(|place| &place.file).collect::<BTreeSet<_>>().len() {
        0 | 1 => writeln!(f)?,
        files => writeln!(f, " and {}", counted(files - 1, "other file"))?,
    }

    let jars = need.usual_jars.map(|jars| format!("usually in {jars}"));
    let makers = (!need.made_by.is_empty()).then(|| format!("made by {}", need.made_by.join(", ")));
    [jars, makers, need.remark.clone()].into_iter().flatten().try_for_each(|line| writeln!(f, "      {line}"))
}
