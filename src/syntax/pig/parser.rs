//! From a text whose parameters are filled in to its statements.

use anyhow::Result;

use super::ast::Statement;
use super::grammar::{self, Parts, Rule};
use super::lexer::Lexer;
use super::parameters::Expanded;
use super::recovery::{self, Obstacle, Reading};
use super::report::Report;
use super::tree::{Builder, MacroCall};
use crate::syntax::Text;
use crate::types::Schema;

/// For a macro's body, `calls` are those that led to it, outermost first.
pub(super) fn parse(script: &Expanded, calls: &mut [MacroCall], report: &mut Report) -> Vec<Statement> {
    let readings = read(script, report);
    if let Some(call) = calls.last_mut() {
        call.find_own_aliases(&readings, &script.text);
    }

    let mut statements = Vec::new();
    for reading in readings {
        let mut builder = Builder::new(script, calls, report);
        builder.add_statements(reading, &mut statements);
    }
    statements
}

/// A script with no mistake takes one run of the grammar.
fn read<'a>(script: &'a Expanded, report: &mut Report) -> Vec<Reading<'a>> {
    let text = script.text.as_str();
    if report.is_closed() || script.has_unknown_values() || Obstacle::among(Lexer::new(text)).is_some() {
        return recovery::read(script, report);
    }

    let refusal = match grammar::parse(Rule::script, text, 0..text.len()) {
        Ok(tree) => return vec![Reading::Statements(tree)],
        Err(refusal) => refusal,
    };

    // Statements that are each right may be wrong together: a bare DUMP takes the next word for its alias.
    let readings = recovery::read(script, report);
    let is_explained = recovery::comment_marker(&text[refusal.at..]).is_some();
    if !is_explained && readings.iter().all(|reading| matches!(reading, Reading::Statements(_))) {
        report.add(recovery::explain(&refusal, &script.text));
    }
    readings
}

/// Reads a schema that was given as a string: `'id:int, tags:{(tag)}'`.
pub fn parse_schema(text: &str) -> Result<Schema> {
    let schema = Expanded::from(Text::unplaced(text));

    let obstacle = Obstacle::among(Lexer::new(text).within_statement());
    if let Some(mistake) = obstacle.and_then(|obstacle| obstacle.explain(&schema.text)) {
        return Err(mistake.into());
    }

    let tree = grammar::parse(Rule::schema_text, text, 0..text.len());
    let tree = tree.map_err(|refusal| recovery::explain(&refusal, &schema.text))?;

    let mut report = Report::default();
    let fields = Builder::new(&schema, &[], &mut report).fields(&Parts::of(tree.root));
    report.into_mistakes().into_result()?;
    Ok(fields)
}
