//! A loader or a storer that pig lacks, and that a Java class is found for.

use anyhow::Result;

use super::Planner;
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::Schema;
use crate::udf::{JavaStorage, Udfs};

impl Planner<'_> {
    /// Also returns the schema that it finds in its data. `unknown` is the error if there is no such class.
    pub(super) fn java_loader(
        &self,
        spec: &FunctionSpec,
        location: &str,
        declared: Option<Schema>,
        unknown: anyhow::Error,
    ) -> Result<(JavaStorage, Option<Schema>)> {
        let (udfs, class) = self.java_class(spec, unknown)?;
        JavaStorage::loader(udfs, class, self.java_location(location)?, declared)
    }

    pub(super) fn java_storer(
        &self,
        spec: &FunctionSpec,
        location: &str,
        schema: Option<Schema>,
        unknown: anyhow::Error,
    ) -> Result<JavaStorage> {
        let (udfs, class) = self.java_class(spec, unknown)?;
        JavaStorage::storer(udfs, class, self.java_location(location)?, schema)
    }

    /// `spec` under the full name of its class.
    pub(super) fn java_class(&self, spec: &FunctionSpec, unknown: anyhow::Error) -> Result<(&Udfs, FunctionSpec)> {
        let Some(udfs) = self.registry.resolver::<Udfs>() else { return Err(unknown) };
        let name = udfs.find_class(&spec.name, Diagnostic::from_error(unknown, Span::default()))?;

        self.consulted.borrow_mut().may_have_read_files = true;
        Ok((udfs, FunctionSpec { name, ..spec.clone() }))
    }

    /// The class reads the location, which need not be a path. It knows nothing of --map-path or of `cd` to HDFS.
    fn java_location(&self, written: &str) -> Result<String> {
        if let Some(path) = self.places.held_in_scratch(written) {
            return Ok(path.display().to_string());
        }
        let is_moved = !self.places.mapped.is_empty() || self.places.working_folder()? != self.places.folder;

        Ok(match self.places.real().data_path(written) {
            Ok(path) if is_moved => path.display().to_string(),
            _ => written.to_owned(),
        })
    }

    /// A name for a loader or a storer that we have natively, after `udf.import.list`.
    pub(super) fn imported(&self, spec: FunctionSpec) -> FunctionSpec {
        let is_native = |name: &String| crate::storage::has_loader(name) || crate::storage::has_storer(name);
        let classes = self.registry.resolver::<Udfs>().map(|udfs| udfs.candidates(&spec.name)).unwrap_or_default();
        FunctionSpec { name: classes.into_iter().find(is_native).unwrap_or(spec.name), arguments: spec.arguments }
    }
}
