//! Follows a name in a macro's body back to the call that has given it: from `$rows` to the `bids` of `top(bids)`.

use std::collections::HashMap;

use super::parameters::MacroHeader;
use crate::syntax::pig::ast::Name;
use crate::syntax::pig::{Call, parameters_in};
use crate::syntax::{Sources, Span};

pub struct MacroCalls<'a> {
    sources: &'a Sources,
    calls: &'a [Call],
    headers: &'a HashMap<String, MacroHeader>,
    /// For each statement, the innermost call that has given it.
    givers: Vec<Option<usize>>,
    /// For each call, the one in whose macro it is.
    callers: Vec<Option<usize>>,
}

impl<'a> MacroCalls<'a> {
    pub fn new(sources: &'a Sources, calls: &'a [Call], headers: &'a HashMap<String, MacroHeader>) -> MacroCalls<'a> {
        let mut givers = vec![None; calls.iter().map(|call| call.statements.end).max().unwrap_or(0)];
        let mut callers = Vec::new();

        for (number, call) in calls.iter().enumerate() {
            let own = &mut givers[call.statements.clone()];
            callers.push(own.first().copied().flatten());
            own.fill(Some(number));
        }
        MacroCalls { sources, calls, headers, givers, callers }
    }

    fn giver(&self, statement: usize) -> Option<usize> {
        self.givers.get(statement).copied().flatten()
    }

    /// The calls that have led to a statement, innermost first.
    pub fn leading_to(&self, statement: usize) -> impl Iterator<Item = &'a Call> {
        std::iter::successors(self.giver(statement), |&call| self.callers[call]).map(|call| &self.calls[call])
    }

    /// Where each part of a name in a statement is written, from the last one back. A part has no place if it is not
    /// written out anywhere, or if its text also serves for something else.
    pub fn places_of(&self, name: &Name, statement: usize) -> Vec<Option<Span>> {
        let mut places = Vec::new();
        self.add_places(name.span, self.giver(statement), &mut places);

        let parts: Vec<&str> = name.text.split("::").collect();
        if places.len() != parts.len() {
            return vec![None; parts.len()];
        }

        let is_written = |part: &str, place: Span| {
            let written = self.sources.text_of(place);
            // A macro's own alias has its mask on, when it is passed to another.
            part == written || part.starts_with("macro_") && part.contains(&format!("_{written}_"))
        };
        let parts = parts.into_iter().zip(places).rev();
        parts.map(|(part, place)| place.filter(|&place| is_written(part, place))).collect()
    }

    fn add_places(&self, span: Span, call: Option<usize>, places: &mut Vec<Option<Span>>) {
        let mut start = 0;

        for part in self.sources.text_of(span).split("::") {
            let place = span.part(start..start + part.len());
            start += part.len() + "::".len();

            let Some((name, range)) = parameters_in(part).next() else {
                places.push(Some(place));
                continue;
            };
            match call.filter(|_| range.len() == part.len()).and_then(|call| Some((call, self.value_of(name, call)?))) {
                Some((call, value)) => self.add_places(value, self.callers[call], places),
                None => places.push(None),
            }
        }
    }

    /// What a call gives for a parameter, without any quotes.
    fn value_of(&self, parameter: &str, call: usize) -> Option<Span> {
        let call = &self.calls[call];
        let header = self.headers.get(&call.name.text)?;

        let at = header.parameters.iter().rposition(|own| own.name == parameter)?;
        let value = *call.values.get(at).filter(|_| !header.parameters[at].is_used_as_text)?;

        let is_quoted = self.sources.text_of(value).starts_with('\'');
        Some(if is_quoted { value.part(1..value.range().len() - 1) } else { value })
    }
}
