//! The calls that run Pig Latin, or ask for a relation.

use std::path::Path;

use super::output::Output;
use super::{Error, Failure, Mode, ResultSet, Rows, Session, on_deep_stack};
use crate::bind::pig::Relation;
use crate::permissions::Policy;
use crate::syntax::Span;
use crate::syntax::pig::ast::{self, Name};
use crate::types::{Schema, Value};

impl Session {
    /// Runs statements, and writes their results to the [output](Session::set_output). Their STOREs run together, and
    /// have finished when this returns. `quit` ends only these statements.
    ///
    /// Nothing runs after a mistake. The rest is still checked, so the error has [every mistake](Error::mistakes).
    pub fn run(&mut self, statements: &str) -> Result<(), Error> {
        self.run_named("<script>", statements)
    }

    /// As [`run`](Session::run), for a file. The session needs no permission to read it.
    pub fn run_file(&mut self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        self.finishing(|session| session.run_script_file(path, &path.display().to_string()))
    }

    /// As [`run`](Session::run), but it prints nothing, and returns a result for each statement that has one.
    ///
    /// ```
    /// use tamworth::{ResultKind, Session, Value};
    ///
    /// let results = Session::new().query(
    ///     "bids = LOAD 'examples/bids' AS (time, id, user, bidder:chararray, bid:int);
    ///      DUMP (FOREACH (GROUP bids ALL) GENERATE COUNT(bids) AS bids);",
    /// )?;
    ///
    /// assert_eq!(results[0].kind(), ResultKind::Rows);
    /// assert_eq!(results[0].schema().unwrap().to_string(), "bids: long");
    /// assert_eq!(results[0].rows().next().unwrap()?, [Value::Long(18)]);
    /// # Ok::<(), tamworth::Error>(())
    /// ```
    pub fn query(&mut self, statements: &str) -> Result<Vec<ResultSet>, Error> {
        self.collecting(|session| session.run(statements))
    }

    /// As [`query`](Session::query), for HiveQL.
    pub fn query_hive(&mut self, statements: &str) -> Result<Vec<ResultSet>, Error> {
        self.collecting(|session| session.run_hive(statements))
    }

    /// Plans statements, and runs nothing: no job, no command, and no code that the session has not loaded already.
    /// Their aliases are defined, up to the first mistake.
    pub fn check(&mut self, statements: &str) -> Result<(), Error> {
        let policy = self.gate().policy();
        let has_code = policy.permissions.loads_code() && self.udfs.has_loaded_code();
        let permissions = policy.permissions.clone().for_checking().allow_code(has_code);

        self.gate().set_policy(Policy::for_planning(permissions));
        let mode = std::mem::replace(&mut self.options.mode, Mode::Check);
        let database = self.hive.database.clone();

        let outcome = self.run(statements);

        self.hive.database = database;
        self.places.planned_catalog = None;
        self.options.mode = mode;
        self.gate().set_policy(policy);
        outcome
    }

    /// `None` for a relation without a schema.
    pub fn schema(&mut self, alias: &str) -> Result<Option<Schema>, Error> {
        self.relation(alias).map(|relation| relation.schema).map_err(|failure| self.error(failure))
    }

    /// Computes a relation. Rows past the memory limit wait on disk.
    pub fn result(&mut self, alias: &str) -> Result<ResultSet, Error> {
        self.call(|session| {
            let relation = session.relation(alias)?;
            Ok(session.result_of(&relation, Span::default())?)
        })
    }

    /// The rows of [`result`](Session::result).
    pub fn rows(&mut self, alias: &str) -> Result<Rows, Error> {
        Ok(self.result(alias)?.rows())
    }

    /// The relation's first rows, as DUMP prints them.
    pub(crate) fn lines(&mut self, alias: &str, most: usize) -> Result<Vec<String>, Error> {
        let first_rows = self.call(|session| {
            let relation = session.relation(alias)?;
            Ok(session.first_rows(&relation, most, Span::default())?)
        })?;
        first_rows.rows().map(|row| Ok(Value::Tuple(row?).to_string())).collect()
    }

    /// `name` stands for the statements in messages.
    pub(crate) fn run_named(&mut self, name: &str, statements: &str) -> Result<(), Error> {
        self.finishing(|session| session.run_text(name, statements))
    }

    pub(super) fn relation(&mut self, alias: &str) -> Result<Relation, Failure> {
        let alias = ast::Relation::Alias(Name { text: alias.to_owned(), masked: None, span: Span::default() });
        self.planned(|planner| planner.relation(&alias))
    }

    pub(crate) fn collecting(
        &mut self,
        run: impl FnOnce(&mut Session) -> Result<(), Error>,
    ) -> Result<Vec<ResultSet>, Error> {
        let printed = std::mem::replace(&mut self.output, Output::collected());
        let outcome = run(self);
        let collected = std::mem::replace(&mut self.output, printed);

        outcome.map(|()| collected.into_results())
    }

    /// A call that runs statements, and then the STOREs that they leave waiting.
    pub(super) fn finishing(&mut self, run: impl FnOnce(&mut Session) -> Result<(), Failure>) -> Result<(), Error> {
        self.has_quit = false;
        self.call(|session| {
            run(session)?;
            Ok(session.run_pending()?)
        })
    }

    /// Everything that plans or runs goes through here.
    pub(super) fn call<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T, Failure>) -> Result<T, Error> {
        self.totals.forget_old_stores();

        on_deep_stack(|| {
            let outcome = work(self).map_err(|failure| self.error(failure));

            self.pending.clear();
            self.checks.doubts = Default::default();
            self.free_unused();
            outcome
        })
    }
}
