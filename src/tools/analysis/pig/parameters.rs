//! Parameters and macros, which are gone by the time that a script is statements, and so are found among its tokens.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::walker::IS_HIDDEN;
use crate::syntax::pig::ast::Macro;
use crate::syntax::pig::{Call, Token, parameters_in, tokens};
use crate::syntax::{Sources, Span};
use crate::tools::analysis::completion::is_in_word;
use crate::tools::analysis::index::{Index, Kind, Subject};

const DIRECTIVE_LENGTH: usize = "%declare".len();

pub struct MacroHeader {
    pub name: Span,
    /// From its name to its body.
    pub span: Span,
    pub body: Span,
    /// With its results after the others.
    pub parameters: Vec<MacroParameter>,
}

pub struct MacroParameter {
    pub name: String,
    pub span: Span,
    /// The body has it in a string or within a longer word, so its value is more than a name.
    pub is_used_as_text: bool,
}

impl MacroHeader {
    /// `file` is the span of all the file that holds the macro.
    pub fn of(definition: &Macro, file: Span, sources: &Sources) -> MacroHeader {
        let name = definition.name.span;
        let body = definition.body.span(0..definition.body.as_str().len());
        let rest = file.part(name.range().start..file.range().end);
        let length = sources.text_of(rest).find('{').unwrap_or(0);

        let span = rest.part(0..length);
        let mut words = tokens(sources.text_of(span)).skip(1).map(|(_, word)| span.part(word));
        let parameter = |name: &String| {
            let span = words.find(|&word| sources.text_of(word) == name).unwrap_or_default();
            MacroParameter { name: name.clone(), span, is_used_as_text: false }
        };

        let parameters = definition.parameters.iter().chain(&definition.results).map(parameter).collect();
        MacroHeader { name, span, body, parameters }
    }
}

/// A `%declare` or a `%default`.
#[derive(Clone, Copy)]
pub struct Directive {
    name: Span,
    whole: Span,
}

pub struct ParameterScan<'a> {
    pub sources: &'a Sources,
    pub index: &'a mut Index,
    /// The values that the session had before the script.
    pub given: &'a HashMap<String, String>,
    pub directives: HashMap<String, Directive>,
}

impl<'a> ParameterScan<'a> {
    /// Goes through the files in the order in which they are expanded. Macros' bodies are expanded after all of them.
    pub fn scan(&mut self, files: &[Span], headers: &mut HashMap<String, MacroHeader>, calls: &[Call]) {
        let mut bodies: Vec<Span> = headers.values().map(|header| header.body).collect();
        bodies.sort();

        for &file in files {
            let mut start = 0;
            for body in bodies.iter().filter(|&&body| file.contains(body)) {
                self.scan_text(file.part(start..body.range().start), &mut []);
                start = body.range().end;
            }
            self.scan_text(file.part(start..file.range().end), &mut []);
        }

        let called: HashSet<&str> = calls.iter().map(|call| call.name.text.as_str()).collect();
        for (name, header) in headers.iter_mut() {
            self.note_macro(header);
            if !called.contains(name.as_str()) {
                self.index.forbid_renaming(header.name, "only other scripts can be calling it");
            }
        }

        for Call { name, .. } in calls {
            match headers.get(&name.text) {
                None => self.index.add(name.span, Kind::Macro, None, Subject::Unknown),
                Some(header) if self.sources.text_of(name.span) == name.text => {
                    self.index.add(name.span, Kind::Macro, Some(header.name), Subject::Written(header.span));
                }
                Some(header) => self.index.forbid_renaming(header.name, IS_HIDDEN),
            }
        }
    }

    fn note_macro(&mut self, header: &mut MacroHeader) {
        self.index.add(header.name, Kind::Macro, Some(header.name), Subject::Written(header.span));
        for MacroParameter { span, .. } in &header.parameters {
            self.index.add(*span, Kind::Parameter, Some(*span), Subject::Written(header.span));
        }

        // What a body declares ends with it.
        let may_declare = self.sources.text_of(header.body).contains('%');
        let outer_directives = may_declare.then(|| self.directives.clone());
        self.scan_text(header.body, &mut header.parameters);
        if let Some(outer_directives) = outer_directives {
            self.directives = outer_directives;
        }
    }

    fn scan_text(&mut self, span: Span, own_parameters: &mut [MacroParameter]) {
        let text = self.sources.text_of(span);
        if !text.contains(['$', '%']) {
            return;
        }

        for (token, range) in tokens(text).filter(|(token, _)| !matches!(token, Token::Blank | Token::Comment)) {
            let token_span = span.part(range.clone());

            for (name, place) in parameters_in(&text[range.clone()]) {
                let has_braces = place.len() > "$".len() + name.len();
                let end = place.end - usize::from(has_braces);

                let is_whole_word = token == Token::Word && !is_joined_to_word(text, &range);
                self.note_use(token_span.part(end - name.len()..end), is_whole_word, own_parameters);
            }

            if token == Token::Directive {
                self.note_directive(token_span);
            }
        }
    }

    /// `span` is that of the parameter's name.
    fn note_use(&mut self, span: Span, is_whole_word: bool, own_parameters: &mut [MacroParameter]) {
        let name = self.sources.text_of(span);

        if let Some(own) = own_parameters.iter_mut().rfind(|own| own.name == name) {
            own.is_used_as_text |= !is_whole_word;
            let subject = Subject::Said(format!("${name} is a parameter of this macro."));
            return self.index.add(span, Kind::Parameter, Some(own.span), subject);
        }

        let directive = self.directives.get(name);
        let subject = match (directive, self.given.get(name)) {
            (Some(directive), _) => Subject::Written(directive.whole),
            (None, Some(value)) => Subject::Said(format!("{name} = {value}")),
            (None, None) => Subject::Said(format!("${name} has no value here.")),
        };
        self.index.add(span, Kind::Parameter, directive.map(|directive| directive.name), subject);
    }

    fn note_directive(&mut self, whole: Span) {
        let text = self.sources.text_of(whole);
        let rest = text[DIRECTIVE_LENGTH..].trim_start();
        let value = rest.trim_start_matches(is_in_word);

        let name = whole.part(text.len() - rest.len()..text.len() - value.len());
        let written = self.sources.text_of(name);
        if written.is_empty() {
            return;
        }

        let is_default = text[..DIRECTIVE_LENGTH].eq_ignore_ascii_case("%default");
        let has_value = self.directives.contains_key(written) || self.given.contains_key(written);
        if !(is_default && has_value) {
            self.directives.insert(written.to_owned(), Directive { name, whole });
        }

        let definition = self.directives.get(written).map_or(name, |directive| directive.name);
        self.index.add(name, Kind::Parameter, Some(definition), Subject::Written(whole));
        if is_default {
            self.index.forbid_renaming(definition, "those who run the script may set it by this name");
        }
    }
}

/// As in `${name}_2` or `day_$N`.
fn is_joined_to_word(text: &str, token: &Range<usize>) -> bool {
    let is_joining = |letter: char| is_in_word(letter) || letter == '$';
    text[..token.start].ends_with(is_joining) || text[token.end..].starts_with(is_joining)
}
