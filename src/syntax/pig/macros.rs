//! Expands IMPORT and macro calls.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::ast::{Invalid, Macro, Name, Quoted, Statement, StatementKind};
use super::expansions::{Call, Expansions, Import};
use super::lexer::{Token, tokens};
use super::parameters::Expanded;
use super::report::Report;
use super::spelling::{AGGREGATE_RULE, AGGREGATES};
use super::tree::MacroCall;
use super::{Parameters, parser};
use crate::syntax::source::MAX_SCRIPT_BYTES;
use crate::syntax::{
    CallSite, Diagnostic, ExpandedStatement, Located, Mistakes, NeedKind, Sources, Span, Text, read_text_file,
    stand_in_for,
};

/// Of calls within calls, and of IMPORTs within imported files.
const MAX_DEPTH: usize = 100;

/// Of the bodies of all the calls in a script.
const MAX_EXPANDED_BYTES: usize = 4 << 20;

/// What a call counts for beside its body, so that calls of empty macros have a limit too.
const BYTES_PER_CALL: usize = 64;

/// The macros of a session.
#[derive(Clone, Default)]
pub struct Macros {
    defined: HashMap<String, Arc<Macro>>,
    call_counts: HashMap<String, usize>,
    imported: HashSet<PathBuf>,
}

/// All that could be read of a script.
pub struct Parsed<'a> {
    /// They hold no parameter, IMPORT or macro. One that could not be read is a `StatementKind::Invalid`.
    pub statements: Vec<Statement>,
    /// File by file, in the order of the text. It is empty only if the script is right.
    pub mistakes: Mistakes,
    /// Where parameters are assumed, the body of each of the script's macros that it does not call.
    pub trial_calls: Vec<Vec<Statement>>,
    pub expansions: Expansions,
    script: &'a Text,
}

impl Parsed<'_> {
    /// The script as it was written, with its comments and white space: each byte is in one token.
    #[cfg_attr(not(test), allow(dead_code, reason = "it is for tools that rewrite or annotate a script"))]
    pub fn tokens(&self) -> impl Iterator<Item = (Token, Span)> {
        tokens(self.script.as_str()).map(|(token, range)| (token, self.script.span(range)))
    }
}

impl Macros {
    /// Where each macro is defined.
    pub fn spans(&self) -> impl Iterator<Item = crate::syntax::Span> {
        self.defined.values().map(|definition| definition.name.span)
    }

    /// The files that have been imported, with their links resolved.
    pub fn imported(&self) -> impl Iterator<Item = &PathBuf> {
        self.imported.iter()
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Macro> {
        self.defined.values().map(Arc::as_ref)
    }

    /// Gives the statements that can be read, with no parameter, IMPORT or macro left in them, and all the mistakes.
    pub fn parse<'a>(
        &mut self,
        script: &'a Text,
        parameters: &mut Parameters,
        sources: &mut Sources,
        import_folders: Vec<PathBuf>,
    ) -> Parsed<'a> {
        let mut report = Report::default();
        let expanded = parameters.expand_reporting(script, &mut report);
        let written = parser::parse(&expanded, &mut [], &mut report);

        let mut expansion = Expansion {
            macros: self,
            parameters,
            sources,
            import_folders,
            report: &mut report,
            broken: BrokenMacros::default(),
            calls: Vec::new(),
            call_site: None,
            expanded_bytes: 0,
            import_depth: 0,
            imported_bytes: 0,
            expansions: Expansions::default(),
            earlier_statement_count: 0,
            is_on_trial: false,
        };
        let mut statements = Vec::new();
        expansion.expand(written, &mut statements);
        expansion.earlier_statement_count = statements.len();
        let trial_calls = expansion.call_the_uncalled(script.span(0..script.as_str().len()));
        let expansions = expansion.expansions;

        parameters.forget_mistakes();
        Parsed { statements, mistakes: report.into_mistakes(), trial_calls, expansions, script }
    }
}

struct Expansion<'a> {
    macros: &'a mut Macros,
    parameters: &'a mut Parameters,
    sources: &'a mut Sources,
    import_folders: Vec<PathBuf>,
    report: &'a mut Report,
    broken: BrokenMacros,
    /// The macros whose bodies are being expanded, outermost first.
    calls: Vec<MacroCall>,
    /// Where the innermost of them is called.
    call_site: Option<Arc<CallSite>>,
    expanded_bytes: usize,
    import_depth: usize,
    imported_bytes: usize,
    expansions: Expansions,
    /// In a trial call, how many statements the script and the trials before this one have given.
    earlier_statement_count: usize,
    /// The call in hand is none of the script's.
    is_on_trial: bool,
}

/// The macros whose definitions have had a mistake, so that a call of one is no new mistake.
#[derive(Default)]
struct BrokenMacros {
    names: HashSet<String>,
    /// A mistake has hidden definitions whose names are not known.
    has_nameless: bool,
}

impl Expansion<'_> {
    fn expand(&mut self, statements: Vec<Statement>, out: &mut Vec<Statement>) {
        // A call may come before its definition.
        let mut rest = Vec::with_capacity(statements.len());
        self.take_definitions(statements, &mut rest);

        for statement in rest {
            let StatementKind::CallMacro { results, name, arguments } = statement.kind else {
                self.note_origin(&statement);
                out.push(statement);
                continue;
            };

            let number = self.expansions.calls.len();
            let values = arguments.iter().map(|argument| argument.span).chain(results.iter().map(|alias| alias.span));
            let first = self.earlier_statement_count + out.len();
            self.expansions.calls.push(Call { name: name.clone(), values: values.collect(), statements: first..first });

            let outer = self.call_site.take();
            let site = CallSite {
                name: name.text.clone(),
                span: statement.span,
                results: results.clone(),
                outer: outer.clone(),
            };
            self.call_site = Some(Arc::new(site));
            let unassigned = self.call(&name, &arguments, results, out);
            self.call_site = outer;
            self.expansions.calls[number].statements.end = self.earlier_statement_count + out.len();

            if let Some(aliases) = unassigned {
                let kind = StatementKind::Invalid(Invalid { aliases, ..Invalid::default() });
                out.push(Statement { kind, span: statement.span });
            }
        }
    }

    /// Calls each macro in `file` that has had no call, with stand-ins for its arguments.
    fn call_the_uncalled(&mut self, file: Span) -> Vec<Vec<Statement>> {
        if !self.parameters.assumes_values {
            return Vec::new();
        }

        let is_uncalled =
            |own: &&Arc<Macro>| file.contains(own.name.span) && !self.macros.call_counts.contains_key(&own.name.text);
        let mut uncalled: Vec<Arc<Macro>> = self.macros.defined.values().filter(is_uncalled).cloned().collect();
        uncalled.sort_by_key(|definition| definition.name.span);

        self.is_on_trial = true;
        uncalled.iter().map(|definition| self.call_on_trial(definition)).collect()
    }

    fn call_on_trial(&mut self, definition: &Macro) -> Vec<Statement> {
        let span = definition.name.span;

        let arguments: Vec<Quoted> =
            definition.parameters.iter().map(|name| Quoted::new(stand_in_for(name), span)).collect();
        let results = definition.results.iter().map(|name| Name { text: stand_in_for(name), masked: None, span });

        let mut statements = Vec::new();
        self.call(&definition.name, &arguments, results.collect(), &mut statements);
        self.earlier_statement_count += statements.len();
        statements
    }

    /// Records the call that a statement comes from, if it is of a macro's body.
    fn note_origin(&mut self, statement: &Statement) {
        if let Some(call) = self.call_site.clone() {
            let aliases = statement.assigned().into_iter().cloned().collect();
            self.sources.expanded.push(ExpandedStatement { span: statement.span, aliases, call });
        }
    }

    /// Defines the macros among `statements` and in the files that they import, and adds all else to `rest`.
    fn take_definitions(&mut self, statements: Vec<Statement>, rest: &mut Vec<Statement>) {
        for mut statement in statements {
            match statement.kind {
                StatementKind::DefineMacro(definition) => {
                    self.define(definition);
                    continue;
                }
                StatementKind::Import(ref file) => match self.import(file, rest) {
                    Ok(()) => continue,
                    Err(error) => {
                        self.report.add(Diagnostic::from_error(error, file.span));
                        statement = statement.into_invalid();
                    }
                },
                StatementKind::Command { ref name, ref words } if name == "set" => self.note_setting(words),
                _ => {}
            }

            if let StatementKind::Invalid(invalid) = &statement.kind {
                self.broken.names.extend(invalid.defined.iter().map(|name| name.text.clone()));
                self.broken.has_nameless |= invalid.hides_definitions;
            }
            rest.push(statement);
        }
    }

    fn define(&mut self, definition: Macro) {
        let name = definition.name.clone();

        if self.macros.defined.insert(name.text.clone(), Arc::new(definition)).is_some() {
            self.report.add(about_macro(&name, "is already defined"));
            self.broken.names.insert(name.text);
        }
    }

    /// The IMPORTs that follow a SET are expanded before it runs.
    fn note_setting(&mut self, words: &[Quoted]) {
        if let [key, value] = words
            && key.text == "pig.import.search.path"
        {
            self.import_folders.extend(value.text.trim_matches('\'').split(',').map(PathBuf::from));
        }
    }

    fn import(&mut self, file: &Quoted, rest: &mut Vec<Statement>) -> Result<()> {
        let candidates = self.import_folders.iter().map(|folder| folder.join(&file.text));
        let Some(path) = self.parameters.gate.find_file(candidates).at(file.span)? else {
            let error = Diagnostic::new(file.span, format!("there is no file `{}` to import", file.text));
            let error = error.lacking(NeedKind::File, &file.text);
            bail!(error.help("IMPORT looks in the working folder, beside the script, and in `pig.import.search.path`"));
        };

        let is_new = self.macros.imported.insert(path.canonicalize().at(file.span)?);
        if !is_new || self.report.is_closed() {
            return Ok(());
        }

        // A check of many scripts must know a file by one name, however each of them reaches it.
        let name = if self.parameters.assumes_values { from_working_folder(&path) } else { file.text.clone() };
        let text = self.sources.add(&name, &read_text_file(&path)?);
        self.expansions.imports.push(Import { written: file.span, path, file: text.span(0..text.as_str().len()) });
        let expanded = self.parameters.expand_reporting(&text, self.report);

        self.imported_bytes += expanded.text.as_str().len();
        if self.import_depth >= MAX_DEPTH || self.imported_bytes > MAX_SCRIPT_BYTES {
            let message = format!("IMPORT goes past the limit of {MAX_DEPTH} nested files or 32 MB");
            self.report.close(Diagnostic::new(file.span, message));
        }

        let statements = parser::parse(&expanded, &mut [], self.report);
        self.import_depth += 1;
        self.take_definitions(statements, rest);
        self.import_depth -= 1;
        Ok(())
    }

    /// Adds the statements of a call to `out`. If it fails, it returns the results that it has left unassigned.
    fn call(
        &mut self,
        name: &Name,
        arguments: &[Quoted],
        results: Vec<Name>,
        out: &mut Vec<Statement>,
    ) -> Option<Vec<Name>> {
        let Some(definition) = self.callable(name, arguments.len(), results.len()) else { return Some(results) };

        let body = self.body_for(&definition, arguments, &results);
        self.expanded_bytes += body.text.as_str().len() + BYTES_PER_CALL;
        if self.calls.len() >= MAX_DEPTH || self.expanded_bytes > MAX_EXPANDED_BYTES {
            self.report
                .close(about_macro(name, &format!("expands past the limit of {MAX_DEPTH} nested calls or 4 MB")));
            return Some(results);
        }

        let count = self.macros.call_counts.entry(name.text.clone()).or_default();
        self.calls.push(MacroCall::new(&name.text, *count));
        *count += 1;

        let first = out.len();
        let statements = parser::parse(&body, &mut self.calls, self.report);
        self.expand(statements, out);
        self.calls.pop();

        let unassigned = self.unassigned(name, &definition, results, &out[first..]);
        (!unassigned.is_empty()).then_some(unassigned)
    }

    /// The macro, if it can be called with so many arguments and results.
    fn callable(&mut self, name: &Name, arguments: usize, results: usize) -> Option<Arc<Macro>> {
        if self.report.is_closed() || self.broken.names.contains(&name.text) {
            return None;
        }

        let Some(definition) = self.macros.defined.get(&name.text) else {
            if !self.broken.has_nameless {
                let known = self.macros.defined.keys().map(String::as_str);
                let mut mistake = about_macro(name, "is not defined").suggest(&name.text, known);
                if AGGREGATES.contains(&name.text.as_str()) {
                    mistake = mistake.note(format!("{} is a function", name.text)).help(AGGREGATE_RULE);
                }

                // Whoever imports a file of macros may import others before it.
                let is_need = self.is_on_trial && mistake.help.is_none();
                self.report.add(if is_need { mistake.lacking(NeedKind::Macro, &name.text) } else { mistake });
            }
            return None;
        };

        let problem = if self.calls.iter().any(|call| call.name == name.text) {
            "calls itself, which macros cannot do".to_owned()
        } else if arguments != definition.parameters.len() {
            format!("takes ({}), but is given {arguments}", definition.parameters.join(", "))
        } else if results != definition.results.len() {
            format!("returns {} relations, but {results} are assigned", definition.results.len())
        } else {
            return Some(definition.clone());
        };
        self.report.add(about_macro(name, &problem));
        None
    }

    fn body_for(&mut self, definition: &Macro, arguments: &[Quoted], results: &[Name]) -> Expanded {
        let mut parameters = self.parameters.clone();

        for (name, argument) in definition.parameters.iter().zip(arguments) {
            parameters.set_with_hole(name, &argument.text, argument.empty_parameter.as_ref());
        }
        for (name, result) in definition.results.iter().zip(results) {
            parameters.set(name, result.alias());
        }
        parameters.expand_reporting(&definition.body, self.report)
    }

    /// The results that no statement of the body assigns. That is a mistake, unless one of them could not be read.
    fn unassigned(&mut self, name: &Name, definition: &Macro, results: Vec<Name>, body: &[Statement]) -> Vec<Name> {
        let is_invalid = |statement: &Statement| matches!(statement.kind, StatementKind::Invalid(_));
        let mut unassigned = Vec::new();

        for (declared, result) in definition.results.iter().zip(results) {
            if body.iter().any(|statement| assigns(statement, &result)) {
                continue;
            }
            if !body.iter().any(is_invalid) {
                self.report.add(about_macro(name, &format!("never assigns `${declared}`, which it returns")));
            }
            unassigned.push(result);
        }
        unassigned
    }
}

fn from_working_folder(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(folder).unwrap_or(&path).display().to_string()
}

fn about_macro(name: &Name, problem: &str) -> Diagnostic {
    Diagnostic::new(name.span, format!("the macro `{}` {problem}", name.text))
}

fn assigns(statement: &Statement, wanted: &Name) -> bool {
    statement.assigned().iter().any(|name| name.alias() == wanted.alias())
}
