//! Renames one definition and its uses, or refuses.
//!
//! The index says which places to change. The script is then analysed again with the new name, and must have every name
//! standing for the same thing, the same problems, and the same plan.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::completion::is_in_word;
use super::index::{Kind, Occurrence, Subject};
use super::{Analysis, Dialect, Script};
use crate::expr::{Expr, Op};
use crate::logical::{Node, Plan};
use crate::syntax::pig::{Token, identifier_for, tokens};
use crate::syntax::{Span, sql};

const LONGEST_NAME: usize = 200;

/// What a rename changes.
struct Target<'a> {
    name: &'a str,
    kind: Kind,
    /// The one under the cursor.
    range: Range<usize>,
    places: Vec<Span>,
}

impl Analysis {
    /// The name at this place, if nothing stands in the way of giving it another.
    pub fn name_to_rename(&self, offset: usize) -> Result<Range<usize>> {
        self.target(offset).map(|target| target.range)
    }

    /// The ranges to replace with `new_name`, in order.
    pub fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<Range<usize>>> {
        let target = self.target(offset)?;
        self.check_new_name(new_name, target.kind)?;
        let ranges: Vec<Range<usize>> = target.places.iter().map(|place| place.range()).collect();

        let mut text = String::new();
        let mut copied = 0;
        for range in &ranges {
            text += &self.script.text[copied..range.start];
            text += new_name;
            copied = range.end;
        }
        text += &self.script.text[copied..];

        let renamed = Analysis::new(Script { text, ..self.script.clone() }, self.setup.clone());
        if let Some(difference) = self.first_difference(&renamed) {
            let line = self.line_of(difference).map(|line| format!(" at line {line}")).unwrap_or_default();
            bail!(
                "`{}` cannot be renamed `{new_name}`, because the script would then mean something else{line}",
                target.name
            );
        }
        Ok(ranges)
    }

    fn target(&self, offset: usize) -> Result<Target<'_>> {
        let index = &self.survey.index;
        let &Occurrence { span, kind, definition, .. } = self.occurrence_at(offset).context("there is no name here")?;
        let name = self.survey.session.sources.text_of(span);
        let refusal = |reason: &str| anyhow::anyhow!("`{name}` cannot be renamed, because {reason}");

        let definition = definition.ok_or_else(|| refusal("this script does not define it"))?;
        if let Some(reason) = index.obstacle_to_renaming(definition) {
            return Err(refusal(reason));
        }

        let places = index.places_of(definition);
        if let Some(&elsewhere) = places.iter().find(|&&place| !self.survey.file.contains(place)) {
            let place = self.survey.session.sources.file_and_line(elsewhere).unwrap_or_default();
            return Err(refusal(&format!("it is also at {place}, and other scripts may use that file")));
        }

        if let Some(line) = self.first_doubtful_use(name, kind).and_then(|place| self.line_of(place)) {
            return Err(refusal(&format!("pig cannot tell what the name stands for at line {line}")));
        }
        Ok(Target { name, kind, range: span.range(), places })
    }

    fn check_new_name(&self, name: &str, kind: Kind) -> Result<()> {
        let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic()) && name.chars().all(is_in_word);
        ensure!(is_plain, "a name starts with a letter, and has only letters, digits and underscores");
        ensure!(name.len() <= LONGEST_NAME, "a new name may have at most {LONGEST_NAME} letters");

        let is_keyword = match self.dialect {
            Dialect::PigLatin(_) => identifier_for(name) != name,
            Dialect::HiveQl(_) => sql::is_keyword(name),
        };
        ensure!(!is_keyword || kind == Kind::Parameter, "`{name}` is a keyword");
        Ok(())
    }

    fn line_of(&self, place: Span) -> Option<usize> {
        self.survey.file.contains(place).then(|| self.text()[..place.range().start].matches('\n').count() + 1)
    }

    /// A place that has the name, and may or may not be a use of it: one in a statement that could not be read, say.
    fn first_doubtful_use(&self, name: &str, kind: Kind) -> Option<Span> {
        // Parameters are found among the tokens, so none is missed.
        if kind == Kind::Parameter {
            return None;
        }

        let occurrences = &self.survey.index.occurrences;
        let is_doubtful = |&place: &Span| {
            let next = occurrences.partition_point(|known| known.span.part(0..0) <= place.part(0..0));
            let mut around = occurrences[..next].iter().rev().take_while(|known| known.span.contains(place)).peekable();

            let is_unknown = |known: &Occurrence| {
                // In HiveQL a column is never taken for a table, unless a dot follows.
                let may_be_it = matches!(self.dialect, Dialect::PigLatin(_)) || known.kind != Kind::Field;
                may_be_it && matches!(known.subject, Subject::Unknown)
            };
            around.peek().is_none() || around.any(is_unknown)
        };

        let file = self.survey.file;
        let mut places = self.words_like(name).into_iter().map(|word| file.part(word));
        places.find(is_doubtful)
    }

    /// The tokens that are the name. Those strings count too in which a function may be told of a field.
    fn words_like(&self, name: &str) -> Vec<Range<usize>> {
        let text = self.text();
        let Dialect::PigLatin(definitions) = &self.dialect else {
            let is_it =
                |word: &Range<usize>| text[word.clone()].trim_matches('`').eq_ignore_ascii_case(name.trim_matches('`'));
            return sql::significant_tokens(text).filter(is_it).collect();
        };

        let qualified = format!("{name}::");
        let is_it = |(token, range): &(Token, Range<usize>)| match (token, &text[range.clone()]) {
            (Token::Word, word) if definitions.is_in_query(self.survey.file.part(range.clone())) => {
                word.eq_ignore_ascii_case(name)
            }
            (Token::Word, word) => word == name,
            (Token::Quoted, string) if string.contains(name) => {
                let is_argument = definitions.is_in_function_definition(self.survey.file.part(range.clone()));
                string.contains(&qualified)
                    || is_argument && string.split(|letter| !is_in_word(letter)).any(|word| word == name)
            }
            _ => false,
        };
        tokens(text).filter(is_it).map(|(_, range)| range).collect()
    }

    /// A place in this script at which the other one means something else.
    fn first_difference(&self, other: &Analysis) -> Option<Span> {
        let [ours, theirs] = [self, other].map(|analysis| &analysis.survey);

        let names = &ours.index.occurrences;
        let [our_meanings, their_meanings] = [names, &theirs.index.occurrences].map(|names| meanings(names));
        if our_meanings != their_meanings {
            let same_count =
                our_meanings.iter().zip(&their_meanings).take_while(|(ours, theirs)| ours == theirs).count();
            return Some(names.get(same_count).map_or(Span::default(), |name| name.span));
        }

        if !ours.findings.severities().eq(theirs.findings.severities()) {
            return Some(Span::default());
        }
        first_different_node(ours.session.surveyed_plan(), theirs.session.surveyed_plan())
    }
}

/// For each name, its kind, whether it is known, and the number of the name that defines it.
fn meanings(names: &[Occurrence]) -> Vec<(Kind, bool, Option<usize>)> {
    let meaning = |name: &Occurrence| {
        let definition = name.definition.map(|definition| names.partition_point(|other| other.span < definition));
        (name.kind, matches!(name.subject, Subject::Unknown), definition)
    };
    names.iter().map(meaning).collect()
}

fn first_different_node(ours: &Plan, theirs: &Plan) -> Option<Span> {
    let different = ours.nodes.iter().zip(&theirs.nodes).find(|(ours, theirs)| !is_same_work(ours, theirs));
    let has_other_length = ours.nodes.len() != theirs.nodes.len();
    different.map(|(node, _)| node.span).or(has_other_length.then(Span::default))
}

/// For nodes that are from texts which differ only in names.
fn is_same_work(ours: &Node, theirs: &Node) -> bool {
    ours.inputs == theirs.inputs
        && ours.operator.keyword() == theirs.operator.keyword()
        && ours.width() == theirs.width()
        && steps(ours) == steps(theirs)
}

/// One operation of an expression, without the names of fields.
#[derive(PartialEq)]
enum Step {
    /// One that holds no name.
    Whole(Op),
    Call(String, Vec<String>),
    Other(Discriminant<Op>),
}

fn steps(node: &Node) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut add = |expr: &Expr| {
        steps.push(match (&expr.op, expr.function()) {
            (_, Some(function)) => Step::Call(function.signature.name.clone(), function.signature.options.clone()),
            (Op::Cast(..) | Op::Let(_) | Op::Nested(_), _) => Step::Other(discriminant(&expr.op)),
            (plain, _) => Step::Whole(plain.clone()),
        });
    };

    node.operator.exprs().into_iter().for_each(|expr| expr.walk(&mut add));
    steps
}
