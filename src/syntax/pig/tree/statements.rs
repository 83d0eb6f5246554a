//! Builds statements.

use std::ops::Range;

use super::Builder;
use super::operators::{RELATION, command_line};
use crate::syntax::pig::ast::{Channel, Command, Macro, Otherwise, Query, Quoted, Relation, Statement, StatementKind};
use crate::syntax::pig::grammar::{Pair, Parts, Rule};
use crate::syntax::{Text, sql};

impl Builder<'_> {
    pub(super) fn statement(&mut self, pair: Pair) -> Statement {
        let span = self.span(&pair);
        let rule = pair.as_rule();
        let parts = &Parts::of(pair);

        let kind = match rule {
            Rule::assignment => self.assignment(parts),
            Rule::store => self.store(parts),
            Rule::split => self.split(parts),
            Rule::assert => self.assert(parts),
            Rule::dump => StatementKind::Dump(self.optional_input(parts).unwrap_or(Relation::Previous(span))),
            Rule::describe => StatementKind::Describe(self.optional_input(parts).unwrap_or(Relation::Previous(span))),
            Rule::define => self.define(parts),
            Rule::import => StatementKind::Import(self.string(&parts.one(Rule::string))),
            Rule::macro_definition => self.macro_definition(parts, self.range(&parts.one(Rule::macro_body))),
            Rule::macro_call => self.macro_call(parts),
            _ => self.grunt_command(parts),
        };
        Statement { kind, span }
    }

    fn optional_input(&mut self, parts: &Parts) -> Option<Relation> {
        parts.all(RELATION).next().map(|input| self.relation(input))
    }

    fn assignment(&mut self, parts: &Parts) -> StatementKind {
        if let Some(store) = parts.find(Rule::store) {
            return self.store(&Parts::of(store));
        }

        let alias = parts.find(Rule::alias).map(|alias| self.alias(&alias));
        match parts.find(Rule::sql) {
            Some(sql) => StatementKind::AssignQuery { alias, query: self.query(&Parts::of(sql).one(Rule::sql_text)) },
            None => StatementKind::Assign { alias, relation: self.input(parts) },
        }
    }

    fn query(&self, text: &Pair) -> Query {
        let start = self.range(text).start;
        let words =
            sql::significant_tokens(text.as_str()).map(|word| self.name_at(start + word.start..start + word.end));
        Query { text: self.quoted(text.as_str(), text), words: words.collect() }
    }

    fn store(&mut self, parts: &Parts) -> StatementKind {
        StatementKind::Store {
            input: self.input(parts),
            location: self.string(&parts.one(Rule::string)),
            using: self.using(parts),
        }
    }

    fn split(&mut self, parts: &Parts) -> StatementKind {
        let input = self.input(parts);

        let mut branches = Vec::new();
        for branch in parts.all(&[Rule::split_if]).map(Parts::of) {
            branches.push((self.alias(&branch.first()), self.value(&branch)));
        }

        let last = parts.find(Rule::split_otherwise).map(Parts::of);
        let otherwise =
            last.map(|last| Otherwise { alias: self.alias(&last.first()), takes_nulls: last.has(Rule::ALL) });
        StatementKind::Split { input, branches, otherwise }
    }

    fn assert(&mut self, parts: &Parts) -> StatementKind {
        let input = self.input(parts);
        let condition = parts.find(Rule::expression).map(|condition| self.expression(condition));
        let message = self.optional_string(parts).map(|message| message.text);

        match condition {
            Some(condition) => StatementKind::Assert { input, condition, message },
            None => StatementKind::AssertRows { input, message },
        }
    }

    fn define(&mut self, parts: &Parts) -> StatementKind {
        let name = self.name(&parts.one(Rule::name));

        match self.using(parts) {
            Some(function) => StatementKind::DefineFunction { name, function },
            None => StatementKind::DefineCommand { name, command: self.stream_command(parts) },
        }
    }

    fn stream_command(&mut self, parts: &Parts) -> Command {
        let mut command = Command { line: command_line(parts), ..Command::default() };

        for option in parts.all(&[Rule::stream_option]).map(Parts::of) {
            match option.first().as_rule() {
                Rule::INPUT => command.inputs.extend(self.channels(&option)),
                Rule::OUTPUT => command.outputs.extend(self.channels(&option)),
                Rule::STDERR => {
                    let limit = option.find(Rule::count).and_then(|count| count.as_str().parse().ok());
                    command.log = self.optional_string(&option).map(|folder| (folder, limit));
                }
                _ => command.files.extend(option.all(&[Rule::string]).map(|file| self.string(&file))),
            }
        }
        command
    }

    fn channels(&mut self, option: &Parts) -> Vec<Channel> {
        let channels = option.all(&[Rule::stream_channel]).map(Parts::of);
        channels.map(|channel| Channel { file: self.optional_string(&channel), using: self.using(&channel) }).collect()
    }

    /// `braced` is the body with its braces.
    pub(super) fn macro_definition(&mut self, header: &Parts, braced: Range<usize>) -> StatementKind {
        let names = |list: Pair| Parts::of(list).all(&[Rule::name]).map(|name| name.as_str().to_owned()).collect();
        let mut lists: Vec<Vec<String>> = header.all(&[Rule::names]).map(names).collect();

        // The grammar demands results or VOID, but no parameters, so the lists are taken from the end.
        let results = if header.has(Rule::VOID) { Vec::new() } else { lists.pop().unwrap_or_default() };
        let parameters = lists.pop().unwrap_or_default();

        let mut body = Text::default();
        body.push_copy(&self.script.text, braced.start + 1..braced.end - 1);
        StatementKind::DefineMacro(Macro { name: self.name(&header.one(Rule::name)), parameters, results, body })
    }

    fn macro_call(&mut self, parts: &Parts) -> StatementKind {
        StatementKind::CallMacro {
            results: parts.all(&[Rule::alias]).map(|alias| self.alias(&alias)).collect(),
            name: self.name(&parts.one(Rule::name)),
            arguments: parts.all(&[Rule::macro_argument]).map(|argument| self.macro_argument(argument)).collect(),
        }
    }

    /// The text that takes the parameter's place. A string loses its quotes, and a name may be a reserved word.
    fn macro_argument(&self, pair: Pair) -> Quoted {
        let argument = Parts::of(pair).first();
        let written = argument.as_str();

        let value = match argument.as_rule() {
            Rule::string => written[1..written.len() - 1].replace("\\'", "'"),
            Rule::name => self.name_at(self.range(&argument)).alias().to_owned(),
            _ => written.to_owned(),
        };
        self.quoted(value, &argument)
    }

    fn grunt_command(&self, parts: &Parts) -> StatementKind {
        let words = parts.all(&[Rule::command_word, Rule::sql_text]).map(|word| self.quoted(word.as_str(), &word));
        StatementKind::Command { name: parts.first().as_str().to_lowercase(), words: words.collect() }
    }
}
