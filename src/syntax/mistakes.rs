//! Several errors, for parsers and binders that go on after the first.

use std::collections::HashSet;
use std::fmt;

use super::{Diagnostic, Span};

/// A list may be of any length, and each mistake in it costs a search for a like name.
const MOST_GATHERED: usize = 20;

/// In the order in which they were found. As an error, it holds at least one.
#[derive(Clone, Debug, Default)]
pub struct Mistakes(Vec<Diagnostic>);

impl Mistakes {
    /// All that an error holds, at `span` where they have no place.
    pub fn from_error(error: anyhow::Error, span: Span) -> Mistakes {
        let mut mistakes = Mistakes::default();
        mistakes.add(error, span);
        mistakes
    }

    pub fn add(&mut self, error: impl Into<anyhow::Error>, span: Span) {
        match error.into().downcast::<Mistakes>() {
            Ok(several) => several.0.into_iter().for_each(|mistake| self.add(mistake, span)),
            Err(one) => self.0.push(Diagnostic::from_error(one, span)),
        }
    }

    /// The value, or `None` once its error has been added.
    pub fn check<T>(&mut self, outcome: anyhow::Result<T>) -> Option<T> {
        outcome.map_err(|error| self.add(error, Span::default())).ok()
    }

    /// Every value, or the errors of all that failed.
    pub fn gather<T>(outcomes: impl IntoIterator<Item = anyhow::Result<T>>) -> anyhow::Result<Vec<T>> {
        let mut mistakes = Mistakes::default();
        let mut values = Vec::new();

        for outcome in outcomes {
            values.extend(mistakes.check(outcome));
            if mistakes.0.len() >= MOST_GATHERED {
                break;
            }
        }
        mistakes.into_result().map(|()| values)
    }

    /// Both values, or the errors of either.
    pub fn both<A, B>(first: anyhow::Result<A>, second: anyhow::Result<B>) -> anyhow::Result<(A, B)> {
        let mut mistakes = Mistakes::default();
        let values = (mistakes.check(first), mistakes.check(second));
        match values {
            (Some(first), Some(second)) => Ok((first, second)),
            _ => Err(mistakes.into_error()),
        }
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Diagnostic) -> bool) {
        self.0.retain(is_kept);
    }

    /// Drops the echoes of earlier mistakes. The first can be none.
    pub fn retain_after_first(&mut self, mut is_kept: impl FnMut(&Diagnostic) -> bool) {
        let mut is_first = true;
        self.0.retain(|mistake| std::mem::take(&mut is_first) || is_kept(mistake));
    }

    /// Those that have no place come last.
    pub fn in_order_of_text(mut self) -> Mistakes {
        self.0.sort_by_key(|mistake| (mistake.span == Span::default(), mistake.span));
        self
    }

    /// Keeps only the first of those that say the same of one place.
    pub fn drop_repeats(&mut self) {
        let mut seen = HashSet::new();
        self.0.retain(|mistake| seen.insert((mistake.span, mistake.message.clone())));
    }

    pub fn into_result(self) -> anyhow::Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(self.into_error()) }
    }

    /// A mistake that stands alone is a plain `Diagnostic`.
    pub fn into_error(mut self) -> anyhow::Error {
        if self.0.len() == 1 { self.0.remove(0).into() } else { self.into() }
    }
}

impl IntoIterator for Mistakes {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.first().map_or(Ok(()), |first| first.fmt(f))
    }
}

impl std::error::Error for Mistakes {}
