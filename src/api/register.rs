//! Functions that the user brings: REGISTER, the caller's own in Rust, and the settings that Python and Java depend on.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::commands::unquoted;
use super::{Mode, Session};
use crate::functions::{Definition, Overload};
use crate::logical::{Operator, Plan};
use crate::permissions::Purpose;
use crate::storage::{Split, is_remote};
use crate::syntax::pig::ast::Quoted;
use crate::syntax::{Diagnostic, Located, Need, NeedKind, Span};
use crate::types::{Type, Value, Zone, cast};
use crate::udf::is_installed_piggybank;

/// The settings that list jars, each with what may stand between two.
const JAR_LISTS: [(&str, &[char]); 2] = [("pig.additional.jars", &[',', ':']), ("pig.additional.jars.uris", &[','])];

/// What a REGISTER names.
enum Registration<'w> {
    Jar(&'w str),
    Script { file: &'w Quoted, language: &'w str, namespace: Option<&'w str> },
}

impl<'w> Registration<'w> {
    fn parse(words: &'w [Quoted]) -> Result<Registration<'w>> {
        let is = |word: &Quoted, keyword: &str| word.text.eq_ignore_ascii_case(keyword);

        Ok(match words {
            [jar] => Registration::Jar(unquoted(jar)),
            [file, using, language] if is(using, "using") => {
                Registration::Script { file, language: unquoted(language), namespace: None }
            }
            [file, using, language, named, namespace] if is(using, "using") && is(named, "as") => {
                Registration::Script { file, language: unquoted(language), namespace: Some(unquoted(namespace)) }
            }
            _ => bail!(
                Diagnostic::new(Span::default(), "REGISTER takes a jar, or a script and its language")
                    .help("write `REGISTER 'my.jar';` or `REGISTER 'my.py' USING jython AS my;`")
            ),
        })
    }
}

/// What a function in Rust gave, as the type that it declares.
fn as_declared(result: Value, declared: &Type) -> Result<Value> {
    if result.is_null() || declared.is_untyped() || result.ty().same_kind(declared) {
        return Ok(result);
    }

    cast::to_scalar(&result, declared, Zone::UTC)
        .with_context(|| format!("the function gave {result}, which is not {}", declared.described()))
}

impl Session {
    /// Lets scripts call `function`. Its arguments are cast to `parameters`, and may be null. It is taken to give the
    /// same result for the same arguments.
    pub fn register_function(
        &mut self,
        name: &str,
        parameters: &[Type],
        returns: Type,
        function: impl Fn(&[Value]) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> + Send + Sync + 'static,
    ) {
        let parameters = parameters.iter().map(|ty| ("value", ty.clone())).collect();
        let overload = Overload::by_value(parameters, returns.clone(), move |arguments, _| {
            let result = function(&arguments).map_err(anyhow::Error::from_boxed)?;
            as_declared(result, &returns)
        });

        self.registry.add(Arc::new(Definition {
            name: name.to_owned(),
            family: "Registered",
            summary: String::new(),
            overloads: vec![overload.can_fail()],
        }));
    }

    pub(super) fn register(&mut self, words: &[Quoted]) -> Result<()> {
        self.configure_udfs();

        match Registration::parse(words)? {
            Registration::Jar(jar) => {
                self.register_jars(jar);
                Ok(())
            }
            Registration::Script { file, language, namespace } => {
                let path = self.find_script(unquoted(file)).at(file.span)?;
                self.udfs.register_script(&path, language, namespace, self.options.mode != Mode::Check)
            }
        }
    }

    /// As `register`, but a file that is not on the local disk is a need. Returns it, if so.
    pub(super) fn register_or_assume(&mut self, words: &[Quoted]) -> Result<Option<Need>> {
        match Registration::parse(words)? {
            Registration::Jar(jar) => {
                let found = self.local_jars(jar);
                let is_missing = found.is_empty() && !is_installed_piggybank(jar);
                self.udfs.register_jars(jar, found);
                Ok(is_missing.then(|| Need::new(NeedKind::Jar, jar, words[0].span)))
            }
            Registration::Script { file, .. } if !self.find_script(unquoted(file)).is_ok_and(|path| path.exists()) => {
                self.assume_registered(words);
                Ok(Some(Need::new(NeedKind::File, unquoted(file), file.span)))
            }
            Registration::Script { .. } => {
                self.register(words).inspect_err(|_| self.assume_registered(words)).map(|()| None)
            }
        }
    }

    /// After a REGISTER that failed, any unknown function may be one that it would have brought.
    pub(super) fn assume_registered(&self, words: &[Quoted]) {
        let prefix = match Registration::parse(words) {
            Ok(Registration::Script { namespace: Some(namespace), .. }) => format!("{namespace}."),
            _ => String::new(),
        };
        self.udfs.assume_functions(Path::new(words.first().map_or("", unquoted)), &prefix);
    }

    /// A file of functions is in the working folder, or else beside the script.
    fn find_script(&self, written: &str) -> Result<PathBuf> {
        let found = self.udfs.local_copy(&self.places, written);
        if found.as_ref().is_ok_and(|path| path.exists()) {
            return found;
        }

        let beside_script = self.scripts.folder().map(|folder| folder.join(written));
        match self.gate().find_file(beside_script) {
            Ok(Some(path)) => Ok(path),
            _ => found,
        }
    }

    /// Old scripts register jars whose functions pig has natively, so one that is not there matters only if a class
    /// is then not found.
    fn register_jars(&self, written: &str) {
        let places = self.places.real().local();
        if places.data_path(written).is_ok_and(|path| is_remote(&path)) {
            return self.udfs.register_remote_jar(&self.places, written);
        }

        self.udfs.register_jars(written, self.local_jars(written));
    }

    fn local_jars(&self, written: &str) -> Vec<PathBuf> {
        self.places.local().pattern(written).and_then(|pattern| pattern.matches(true)).unwrap_or_default()
    }

    /// A Java loader finds and splits its own input.
    pub(super) fn find_java_inputs(&self, plan: &mut Plan) -> Result<()> {
        for node in &mut plan.nodes {
            if let Operator::Load(load) = &mut node.operator
                && let Some(storage) = &mut load.java
            {
                let (splits, size) = storage.splits(&self.udfs).at(node.span)?;
                load.splits = splits.into_iter().map(Split::Opaque).collect();
                node.input_bytes = size;
            }
        }
        Ok(())
    }

    /// The command that runs one of pig's own Python modules, in the Python that the settings name.
    pub(crate) fn python_command(&self, module: &str, purpose: Purpose) -> Result<Command> {
        self.configure_udfs();
        self.udfs.python_command(module, purpose)
    }

    pub(super) fn configure_udfs(&self) {
        let properties = self.properties.all().map(|(key, value)| (key.clone(), value.clone())).collect();
        let threads = self.places.config.threads();
        self.udfs.configure(&self.places.folder, properties, threads);

        for (key, separators) in JAR_LISTS {
            let jars = self.properties.get(key).unwrap_or_default().split(separators);
            jars.filter(|jar| !jar.is_empty()).for_each(|jar| self.register_jars(jar));
        }
    }
}
