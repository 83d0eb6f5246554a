//! What a function is told when it is called: how the script uses it, and the arguments for a batch of rows.

use super::{BUILTIN_PACKAGE, Task};
use crate::batch::{Column, Data, WarningKind};
use crate::syntax::Span;
use crate::types::Field;

/// How a function is used at one place in a script.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Signature {
    /// The function's name, as the script spells it.
    pub name: String,
    /// The full name of our own function that it stands for. The user's code never has one, whatever it is called.
    pub native: Option<String>,
    /// The constructor's arguments, from DEFINE.
    pub options: Vec<String>,
    pub arguments: Vec<Field>,
}

impl Signature {
    /// The short name of the builtin that is called, such as `TOP`. Any other function has none.
    pub fn builtin(&self) -> Option<&str> {
        self.native.as_deref()?.strip_prefix(BUILTIN_PACKAGE)
    }
}

/// A function's arguments for a batch of rows, cast to its parameters' types.
pub struct Call<'a> {
    /// The number of rows.
    pub len: usize,
    pub arguments: &'a [Column],
    pub signature: &'a Signature,
    pub task: &'a mut Task,
    /// Where the call is in the script.
    pub span: Span,
    /// Tells this use of the function from others in the script.
    pub site: u32,
    /// The row being worked on, which an error or a warning is about.
    pub row: usize,
}

impl<'a> Call<'a> {
    /// The same call, with other arguments for as many rows.
    pub fn with_arguments<'b>(&'b mut self, arguments: &'b [Column]) -> Call<'b> {
        Call { arguments, task: self.task, ..*self }
    }

    /// The first text among the current row's arguments.
    pub fn text_in_row(&self) -> Option<&'a [u8]> {
        if self.row >= self.len {
            return None;
        }

        self.arguments.iter().find_map(|column| match &column.data {
            Data::Chararray(strings) | Data::Bytearray(strings) => Some(strings.get(self.row)),
            _ => None,
        })
    }

    /// Notes that the current row gave null because of `problem`.
    pub fn warn(&mut self, problem: &str) {
        let example = self.text_in_row().unwrap_or_default();
        let problem = || format!("gave null because {problem}");
        self.task.lose(WarningKind::Function, self.span, problem, [(Some(self.row), example)]);
    }

    /// One of the constructor's arguments, if DEFINE gave that many.
    pub fn option(&self, index: usize) -> Option<&'a str> {
        self.signature.options.get(index).map(String::as_str)
    }

    /// A constructor argument that Java reads as a boolean.
    pub fn flag(&self, index: usize, default: bool) -> bool {
        self.option(index).map_or(default, |option| option.eq_ignore_ascii_case("true"))
    }
}
