//! What a warning is about, for a program that reads a run's report.

use serde::{Deserialize, Serialize};

/// The names are part of the report's format, which `docs/nightly.md` describes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    /// A LOAD, or a part of its path, matches no file or partition.
    MissingInput,
    /// A loader has found lines that do not fit it.
    Input,
    /// A value did not convert, and became null.
    Cast,
    Fraction,
    Overflow,
    DivisionByZero,
    /// Numbers were put in the order of text.
    TextOrder,
    Function,
    /// A function failed on some rows, which went to the rejects.
    SetAside,
    /// The error handler of a Java loader or storer passed over some rows.
    Skipped,
    /// A storer could not write a value so that it reads back the same.
    Output,
    /// The only kind that is not about data.
    Script,
}
