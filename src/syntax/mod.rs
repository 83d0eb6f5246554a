//! From the text of either language to an AST whose spans point into the file that the user wrote.

mod bound_value;
mod diagnostic;
mod empty_parameter;
mod expansions;
mod mistakes;
mod need;
mod pieces;
pub mod pig;
mod placeholders;
mod secrets;
mod source;
pub mod sql;
mod text;

pub use bound_value::{BoundValue, Surroundings};
pub use diagnostic::{Diagnostic, Located, closest_name};
pub use empty_parameter::EmptyParameter;
pub use expansions::{CallSite, ExpandedStatement};
pub use mistakes::Mistakes;
pub use need::{Need, NeedKind, has_stand_in, stand_in_for, without_stand_ins};
pub use pieces::{Piece, Role, WordClass};
pub use secrets::without_secrets;
pub use source::{MAX_SCRIPT_BYTES, Sources, Span, read_text, read_text_file, shortened};
pub use text::Text;
