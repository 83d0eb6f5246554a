//! STORE.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::Planner;
use super::tables::is_hcatalog;
use crate::bind::tables::STORER;
use crate::logical::{NodeId, Operator, Store};
use crate::storage::{self, Codec, FileFormat};
use crate::syntax::pig::ast::{self, FunctionSpec, Quoted, Using};
use crate::syntax::{Diagnostic, Located, Span};
use crate::udf::Overwrite;

impl Planner<'_> {
    /// As `storage_function`, but `-overwrite` counts even beside a name that has the arguments of its DEFINE.
    fn storer(&mut self, using: Option<&Using>, otherwise: Span) -> (FunctionSpec, Span) {
        let Some(using) = using.filter(|using| self.aliases.functions.contains_key(&using.spec.name)) else {
            return self.storage_function(using, otherwise);
        };

        let mut using = using.clone();
        let overwrites = storage::take_overwrite_option(&mut using.spec);
        let (mut storer, span) = self.storage_function(Some(&using), otherwise);
        if overwrites {
            storage::take_overwrite_option(&mut storer);
            storer.arguments.push(storage::OVERWRITE_OPTION.to_owned());
        }
        (storer, span)
    }

    fn output_path(&self, location: &Quoted) -> Result<PathBuf> {
        match location.text.as_str() {
            storage::STANDARD_STREAM | "/dev/stdout" => Ok(storage::STANDARD_OUTPUT.into()),
            text => self.places.data_path(text).at(location.span),
        }
    }

    pub fn store(&mut self, input: &ast::Relation, location: &Quoted, using: Option<&Using>) -> Result<NodeId> {
        let input = self.relation(input)?;
        self.warn_of_windows_path(location);

        let (mut storer, storer_span) = self.storer(using, location.span);
        let is_hcatalog = is_hcatalog(&storer, STORER);
        // A Java class's arguments are its own business.
        let is_ours = is_hcatalog || storage::has_storer(&storer.name);
        let mut overwrites = is_ours && storage::take_overwrite_option(&mut storer);

        if is_hcatalog {
            return self.table_store(input, location, &storer, overwrites, storer_span).at(storer_span);
        }

        // A storer is not told its path, so the format that the name stands for is added to its options.
        if is_ours && storage::is_auto_storage(&storer) && !FileFormat::is_given(&storer) {
            let format = FileFormat::for_output(&self.output_path(location)?).at(location.span)?;
            storer.arguments.push(format.as_option());
        }

        let java = match storage::storer(&storer, input.schema.as_ref()) {
            Err(unknown) if !is_ours => {
                Some(self.java_storer(&storer, &location.text, input.schema.clone(), unknown).at(storer_span)?)
            }
            native => native.map(|_| None).at(storer_span)?,
        };
        overwrites |= java.as_ref().is_some_and(|class| class.overwrite() != Overwrite::No);
        if overwrites {
            location.refuse_empty_parameter("overwrite")?;
        }

        let path = match (self.output_path(location), &java) {
            (Ok(path), Some(class)) if storage::is_standard_output(&path) && class.makes_folder() => {
                bail!(Diagnostic::new(location.span, "a storer in Java cannot write to standard output"))
            }
            (Err(_), Some(_)) => location.text.clone().into(),
            (path, _) => path?,
        };

        let store = Store {
            codec: Codec::of_name(&path),
            real_path: storage::transfer::real(&path),
            path,
            places: self.places.clone(),
            storer,
            java,
            schema: input.schema.clone(),
            overwrites,
            layout: input.layout,
            table: None,
        };
        Ok(self.plan.derive(Operator::Store(store.into()), vec![input.node], location.span))
    }
}
