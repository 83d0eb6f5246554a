//! Goes through a script's statements in order, and notes what each name in them stands for.

use std::collections::HashMap;

use super::macro_calls::MacroCalls;
use super::shapes::{Member, Origin, Relation, Shape};
use crate::api::Planned;
use crate::syntax::pig::ast::{self, FunctionSpec, Name, Quoted, Statement, StatementKind, Using};
use crate::syntax::{Sources, Span};
use crate::tools::analysis::index::{Index, Kind, Subject};

/// The commands whose words may hold an alias.
const COMMANDS_ON_ALIASES: [&str; 9] =
    ["explain", "illustrate", "show", "summary", "chart", "\\d", "\\de", "\\e", "\\i"];

/// These neither write the names of fields nor look for them, unless an option has one of the `NAMING_WORDS`.
const POSITIONAL_FORMATS: [&str; 6] =
    ["PigStorage", "BinStorage", "TextLoader", "CSVLoader", "CSVExcelStorage", "MultiStorage"];
const NAMING_WORDS: [&str; 3] = ["schema", "-header", "output_header"];

const IS_STORED: &str = "a STORE writes it into its output, as the name of a field";
pub const IS_HIDDEN: &str = "a parameter stands for it somewhere, or is part of it";

/// What an alias stands for.
#[derive(Clone)]
pub struct Alias {
    pub definition: Option<Span>,
    pub relation: Relation,
}

/// What DEFINE has given a name to.
pub struct Defined {
    pub name: Span,
    pub statement: Span,
    /// `None` for a command.
    pub function: Option<FunctionSpec>,
}

pub struct Walker<'a> {
    pub sources: &'a Sources,
    pub index: &'a mut Index,
    pub macro_calls: &'a MacroCalls<'a>,
    pub aliases: HashMap<String, Alias>,
    pub defined: HashMap<String, Defined>,
    /// What `@` stands for.
    pub previous: Relation,
    /// Each alias as it was written where it was assigned, in order.
    pub assignments: Vec<(Span, Relation)>,
    /// The place of the statement in hand among the script's, and what the binder has made of it.
    pub number: usize,
    pub planned: Option<&'a Planned>,
    /// What could have been written in place of the `CURSOR`, if that has been met.
    pub in_sight: Vec<Member>,
}

impl<'a> Walker<'a> {
    pub fn new(sources: &'a Sources, index: &'a mut Index, macro_calls: &'a MacroCalls<'a>) -> Walker<'a> {
        Walker {
            sources,
            index,
            macro_calls,
            aliases: HashMap::new(),
            defined: HashMap::new(),
            previous: Relation::default(),
            assignments: Vec::new(),
            number: 0,
            planned: None,
            in_sight: Vec::new(),
        }
    }

    pub fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Assign { alias, relation } => {
                let relation = self.relation(relation);
                self.assign(alias.as_ref(), relation);
            }
            StatementKind::AssignQuery { alias, query } => {
                self.query(&query.text, &query.words);
                let shape = self.planned.and_then(|planned| planned.result.clone()).map(Shape::untraced);
                self.assign(alias.as_ref(), Relation { shape, is_checked: self.is_checked(), ..Relation::default() });
            }
            StatementKind::Split { input, branches, .. } => {
                let input = self.relation(input);
                branches.iter().for_each(|(_, condition)| self.value_over(&input, condition));

                for alias in statement.assigned() {
                    self.assign(Some(alias), Relation { name: None, origin: None, ..input.clone() });
                }
            }
            StatementKind::Assert { input, condition, .. } => {
                self.previous = self.relation(input);
                self.value_over(&self.previous.clone(), condition);
            }
            StatementKind::Store { input, using, .. } => self.store(input, using.as_ref()),
            StatementKind::AssertRows { input, .. } | StatementKind::Dump(input) | StatementKind::Describe(input) => {
                self.relation(input);
            }
            StatementKind::DefineFunction { name, function } => self.define(name, statement.span, Some(function)),
            StatementKind::DefineCommand { name, command } => {
                for channel in command.inputs.iter().chain(&command.outputs) {
                    self.format(channel.using.as_ref());
                }
                self.define(name, statement.span, None);
            }
            StatementKind::Command { name, words } => self.command(name, words),
            StatementKind::Invalid(invalid) => {
                invalid.aliases.iter().for_each(|alias| self.assign(Some(alias), Relation::default()));
            }
            StatementKind::Import(_) | StatementKind::DefineMacro(_) | StatementKind::CallMacro { .. } => {}
        }
    }

    pub fn is_checked(&self) -> bool {
        self.planned.is_some_and(|planned| planned.is_sure)
    }

    /// Where the user has written each part of a name, from the last one back. In a macro, that may be in its call.
    fn places(&mut self, name: &Name) -> Vec<Option<Span>> {
        self.macro_calls.places_of(name, self.number)
    }

    /// Notes a use of a name, whose parts have these origins, from the last one back.
    pub fn note_use(&mut self, name: &Name, origins: impl Iterator<Item = Option<Origin>>, subject: &Subject) {
        for (place, origin) in self.places(name).into_iter().zip(origins) {
            match (place, origin) {
                (Some(place), Some(Origin { span, kind, prefix })) => {
                    let own_name = place.part(prefix.len()..place.range().len());
                    self.index.add(own_name, kind, Some(span), subject.clone());
                }
                (Some(place), None) => self.index.add(place, Kind::Field, None, subject.clone()),
                (None, Some(origin)) => self.index.forbid_renaming(origin.span, IS_HIDDEN),
                (None, None) => {}
            }
        }
    }

    /// The origin of a name that is given here. The caller notes it, once it knows the subject.
    pub fn origin_of(&mut self, name: &Name, kind: Kind) -> Origin {
        if let [Some(place)] = self.places(name)[..] {
            return Origin::new(place, kind);
        }

        self.index.forbid_renaming(name.span, IS_HIDDEN);
        Origin::new(name.span, kind)
    }

    fn assign(&mut self, alias: Option<&Name>, mut relation: Relation) {
        if let Some(alias) = alias {
            let origin = self.origin_of(alias, Kind::Alias);
            if relation.name.is_none() {
                relation.name = Some(alias.alias().into());
                relation.origin = Some(origin);
            }

            self.note_use(alias, [Some(origin)].into_iter(), &Subject::Relation(relation.clone()));
            self.assignments.push((alias.span, relation.clone()));
            if origin.span != alias.span {
                self.assignments.push((origin.span, relation.clone()));
            }
            let known = Alias { definition: Some(origin.span), relation: relation.clone() };
            self.aliases.insert(alias.alias().to_owned(), known);
        }
        self.previous = relation;
    }

    /// The relation that an alias stands for.
    pub fn named(&mut self, name: &Name) -> Relation {
        let Some(Alias { definition, relation }) = self.aliases.get(name.alias()).cloned() else {
            for place in self.places(name).into_iter().flatten() {
                self.index.add(place, Kind::Alias, None, Subject::Unknown);
            }
            return Relation::default();
        };

        let origin = definition.map(|span| Origin::new(span, Kind::Alias));
        self.note_use(name, [origin].into_iter(), &Subject::Relation(relation.clone()));
        relation
    }

    /// Forbids the renaming of whatever the names in a relation's schema come from.
    pub fn keep_names_of(&mut self, relation: &Relation, reason: &'static str) {
        for origin in relation.shape.iter().flat_map(Shape::origins) {
            self.index.forbid_renaming(origin.span, reason);
        }
    }

    fn store(&mut self, input: &ast::Relation, using: Option<&Using>) {
        let input = self.relation(input);
        if !self.format(using) {
            return;
        }

        self.keep_names_of(&input, IS_STORED);
        if input.shape.is_none() && !input.is_checked {
            self.index.forbid_all_renaming("a STORE writes the names of fields, and pig cannot tell which");
        }
    }

    /// Notes the loader or the storer after USING. Returns whether the names of fields may matter to it.
    pub fn format(&mut self, using: Option<&Using>) -> bool {
        let Some(Using { spec, span }) = using else { return false };
        self.function(&spec.name, *span, Kind::Format);

        let defined = self.defined.get(&spec.name);
        if let Some(defined) = defined.filter(|_| !spec.arguments.is_empty()) {
            self.index.forbid_renaming(defined.name, "a USING gives it arguments, which count only under this name");
        }

        let real = defined.and_then(|defined| defined.function.as_ref()).unwrap_or(spec);
        let class = real.name.rsplit('.').next().unwrap_or_default();
        let asks_for_names = |option: &String| NAMING_WORDS.iter().any(|word| option.to_lowercase().contains(word));
        !POSITIONAL_FORMATS.contains(&class) || real.arguments.iter().chain(&spec.arguments).any(asks_for_names)
    }

    /// Notes a use of a function, a format or a command, whose name is at the start of `span`.
    pub fn function(&mut self, name: &str, span: Span, kind: Kind) {
        let defined = self.defined.get(name);
        let real_name = defined.and_then(|defined| defined.function.as_ref()).map_or(name, |spec| &spec.name);
        let subject = Subject::Function(real_name.to_owned(), defined.map(|defined| defined.statement));
        let definition = defined.map(|defined| defined.name);

        if self.sources.text_of(span).starts_with(name) {
            self.index.add(span.part(0..name.len()), kind, definition, subject);
        } else if let Some(definition) = definition {
            self.index.forbid_renaming(definition, IS_HIDDEN);
        }
    }

    fn define(&mut self, name: &Name, statement: Span, function: Option<&Using>) {
        if let Some(Using { spec, span }) =
            function.filter(|using| self.sources.text_of(using.span).starts_with(&using.spec.name))
        {
            let subject = Subject::Function(spec.name.clone(), None);
            self.index.add(span.part(0..spec.name.len()), Kind::Function, None, subject);
        }

        let defined = Defined { name: name.span, statement, function: function.map(|using| using.spec.clone()) };
        self.defined.insert(name.text.clone(), defined);
        self.function(&name.text, name.span, Kind::Function);
    }

    fn command(&mut self, name: &str, words: &[Quoted]) {
        let runs_script = name == "run" || words.iter().any(|word| word.text == "-script");
        if runs_script || name == "exec" && !words.is_empty() {
            self.index.forbid_all_renaming("this script runs another, which may use the name");
        }

        if let ("sql", [statement]) = (name, words) {
            return self.query(statement, &[]);
        }
        if !COMMANDS_ON_ALIASES.contains(&name) {
            return;
        }

        let mut subject = None;
        for (at, word) in words.iter().enumerate() {
            let is_option_value = at > 0 && ["-out", "-param", "-param_file"].contains(&words[at - 1].text.as_str());
            let name = Name { text: word.text.clone(), masked: None, span: word.span };

            match &subject {
                _ if is_option_value || word.text.starts_with(['-', '\'']) => {}
                None if self.aliases.contains_key(&word.text) => subject = Some(self.named(&name)),
                // The words after a chart's alias are its fields.
                _ => self.note_if_field(subject.as_ref().unwrap_or(&self.previous).shape.clone(), &name),
            }
        }
    }
}
