//! `${name}`, and the SETs that give such variables their values.

use std::collections::HashMap;

use crate::hiveql::Interpreter;
use crate::syntax::sql::{significant_tokens, variable_at};
use crate::syntax::{Sources, Span, has_stand_in};
use crate::tools::analysis::index::{Index, Kind, Subject};

const OWN_PREFIX: &str = "hivevar:";
const SETTING_PREFIX: &str = "hiveconf:";

/// The latest SET of each variable, by the shortest way to refer to it: its name in that SET, and the whole statement.
#[derive(Default)]
pub struct Variables(HashMap<String, (Span, Span)>);

impl Variables {
    pub fn references(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// `state` is that before the statement.
    pub fn note(&mut self, statement: Span, state: &Interpreter, sources: &Sources, index: &mut Index) {
        let text = sources.text_of(statement);
        if text.contains('$') {
            self.note_uses(text, statement, state, index);
        }

        let Some((keyword, setting)) = text.split_once(char::is_whitespace) else { return };
        let Some((key, _)) = setting.split_once('=').filter(|_| keyword.eq_ignore_ascii_case("set")) else { return };

        let name = key.trim().trim_start_matches(OWN_PREFIX).trim_start_matches(SETTING_PREFIX);
        let end = text.len() - setting.len() + key.trim_end().len();
        let span = statement.part(end - name.len()..end);
        index.add(span, Kind::Parameter, Some(span), Subject::Written(statement));

        if key.trim().starts_with(OWN_PREFIX) {
            self.0.insert(name.to_owned(), (span, statement));
        } else {
            index.forbid_renaming(span, "it is a setting");
            self.0.insert(format!("{SETTING_PREFIX}{name}"), (span, statement));
        }
    }

    fn note_uses(&self, text: &str, statement: Span, state: &Interpreter, index: &mut Index) {
        let dollars = significant_tokens(text)
            .flat_map(|token| text[token.clone()].match_indices('$').map(move |(at, _)| token.start + at));

        for (start, reference) in dollars.filter_map(|start| Some((start, variable_at(&text[start..])?))) {
            let short = reference.trim_start_matches(OWN_PREFIX);
            let end = start + "${".len() + reference.len();
            let span = statement.part(end - short.trim_start_matches(SETTING_PREFIX).len()..end);

            let set = self.0.get(short);
            let subject = match (set, state.variables.get(short).filter(|value| !has_stand_in(value))) {
                (Some(&(_, statement)), _) => Subject::Written(statement),
                (None, Some(value)) => Subject::Said(format!("{short} = {value}")),
                (None, None) => Subject::Said(format!("The script does not set ${{{reference}}}.")),
            };
            index.add(span, Kind::Parameter, set.map(|&(name, _)| name), subject);
        }
    }
}
