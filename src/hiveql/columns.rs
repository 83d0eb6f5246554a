//! The types of a query's columns, for an editor.

use super::{Environment, Interpreter};
use crate::logical::Plan;
use crate::syntax::Text;
use crate::types::hive_type::HiveType;

impl Interpreter {
    /// `None` if the text is no query, or has a mistake.
    pub fn column_types(&self, query: &str, environment: Environment) -> Option<Vec<HiveType>> {
        let parsed = self.parse(&Text::unplaced(query), environment.places).ok()?;
        let job = self.bind(&parsed, &mut Plan::default(), environment).ok()??;
        Some(job.columns?.into_iter().map(|(_, ty)| ty).collect())
    }
}
