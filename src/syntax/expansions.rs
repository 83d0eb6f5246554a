//! Which macro call each expanded statement came from. A statement's own span is in the macro's body.

use std::sync::Arc;

use super::Span;
use super::pig::ast::Name;

/// One call of a macro.
pub struct CallSite {
    pub name: String,
    /// The whole statement of the call.
    pub span: Span,
    /// The aliases before its `=`.
    pub results: Vec<Name>,
    /// The call in whose macro this one is written.
    pub outer: Option<Arc<CallSite>>,
}

impl CallSite {
    /// This call, and then those around it.
    pub fn chain(&self) -> impl Iterator<Item = &CallSite> {
        std::iter::successors(Some(self), |call| call.outer.as_deref())
    }
}

/// A statement of a macro's body, as one call gave it.
pub struct ExpandedStatement {
    pub span: Span,
    /// The aliases that it assigns.
    pub aliases: Vec<Name>,
    pub call: Arc<CallSite>,
}
