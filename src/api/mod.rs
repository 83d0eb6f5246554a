//! The library's public face: an [`Engine`] has threads and memory, and its [`Session`]s run statements.
//!
//! A call goes through `calls` to `scripts`, which parses it, and to `statements`, which gives each statement its turn.
//! `execute` runs a job, and `output` prints or collects its result. `rehearsal` checks statements ahead of their turn,
//! and `housekeeping` frees what a call has left behind.

mod calls;
mod canceller;
mod commands;
mod doubts;
mod earlier_loads;
mod engine;
mod error;
mod execute;
mod explain;
mod file_command;
mod file_commands;
mod folder_note;
mod help;
mod history;
mod hive;
mod hosted;
mod housekeeping;
mod options;
mod output;
mod properties;
mod record;
#[cfg(feature = "arrow")]
mod record_batches;
mod register;
mod rehearsal;
mod report;
mod results;
mod scripts;
mod setting_names;
mod standards;
mod statements;
mod survey;
mod tables;
mod test_mode;
mod test_run;
mod trace;
mod trial;
mod unnamed_result;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use canceller::Canceller;
use doubts::Checks;
use earlier_loads::EarlierLoads;
pub use engine::Engine;
pub use error::{Error, ErrorKind, Mistake, Position};
use error::{Failure, in_script};
pub use help::COMMANDS;
use history::History;
pub(crate) use hosted::{NamedOutput, OutputRows, Pipeline};
use housekeeping::Housekeeping;
pub(crate) use options::Mode;
use options::Options;
use output::Output;
use properties::Properties;
pub(crate) use properties::parse_size;
pub(crate) use record::{Record, Sums};
#[cfg(feature = "arrow")]
pub use record_batches::RecordBatches;
pub(crate) use report::watching_progress;
pub use report::{Totals, describe_store};
pub use results::{ResultKind, ResultSet, Rows};
use scripts::Scripts;
pub(crate) use survey::{Found, MOST_SHOWN, Planned, Step, SurveyedScript};
pub(crate) use test_run::TestSetup;

use crate::bind::pig::Aliases;
use crate::exec::Monitor;
use crate::functions::Registry;
use crate::logical::{NodeId, Plan};
use crate::permissions::{Gate, Permissions, Policy};
use crate::storage::Places;
use crate::syntax::{Sources, Span};
use crate::udf::Udfs;

/// Runs Pig Latin and HiveQL, and keeps aliases and settings from one call to the next.
///
/// ```
/// use tamworth::{Session, Type, Value};
///
/// let mut session = Session::new();
/// session.register_function("DOUBLED", &[Type::Long], Type::Long, |arguments| {
///     Ok(arguments[0].as_long().map_or(Value::Null, |number| Value::Long(2 * number)))
/// });
/// session.run(
///     "bids = LOAD 'examples/bids' AS (time, id, user, bidder:chararray, bid:int);
///      totals = FOREACH (GROUP bids BY bidder) GENERATE group AS bidder, DOUBLED(SUM(bids.bid)) AS twice;",
/// )?;
///
/// assert_eq!(session.schema("totals")?.unwrap().to_string(), "bidder: chararray,twice: long");
/// let rows = session.rows("totals")?.collect::<Result<Vec<_>, _>>()?;
/// assert_eq!(rows[0], [Value::text("DSP-1"), Value::Long(1060)]);
/// # Ok::<(), tamworth::Error>(())
/// ```
pub struct Session {
    // What statements have defined.
    pub(crate) sources: Sources,
    pub(crate) scripts: Scripts,
    plan: Plan,
    pub(crate) aliases: Aliases,
    /// Those of the scripts that wait while `exec` or a query runs with aliases of its own.
    outer_aliases: Vec<Aliases>,
    /// The number of function calls that have been planned.
    call_sites: u32,
    pub(crate) registry: Registry,
    udfs: Udfs,
    pub(crate) hive: crate::hiveql::Interpreter,
    history: History,
    pub(crate) earlier_loads: EarlierLoads,
    housekeeping: Housekeeping,

    // Where and how they run.
    /// Without one, each job has threads and memory of its own.
    engine: Option<Engine>,
    pub(crate) spark: Option<crate::cluster::Spark>,
    pub(crate) places: Places,
    /// Where `cd` goes back to.
    home: PathBuf,
    properties: Properties,
    pub(crate) options: Options,

    // The call that is under way.
    /// The STOREs that wait to run together.
    pending: Vec<NodeId>,
    checks: Checks,
    pub(crate) monitor: Arc<Monitor>,
    pub(crate) has_quit: bool,

    // What the user is told.
    output: Output,
    messages: Box<dyn Write + Send>,
    totals: Totals,
    /// About the statements of a tested script that were not run, or that failed without ending the test.
    test_notes: Vec<String>,
    /// Kept only for a report or a log, since it grows with every job.
    pub(crate) record: Option<Record>,
    /// Takes the warnings, in place of `messages`.
    pub(crate) warning_handler: Option<hosted::WarningHandler>,
    /// Kept only while a driver's pipeline runs.
    named_outputs: Option<Vec<NamedOutput>>,
}

/// Parsing, planning and evaluating recurse as deep as the limits on nesting allow, which a caller's thread may not have
/// room for. Only the part of the stack that is used takes memory.
pub(crate) fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    const NEEDED_BYTES: usize = 128 << 20;
    stacker::maybe_grow(NEEDED_BYTES, 2 * NEEDED_BYTES, work)
}

impl Default for Session {
    fn default() -> Session {
        Session::new()
    }
}

impl Session {
    /// A session that shares nothing with others, and may do anything. Results go to standard output, and warnings to
    /// standard error.
    pub fn new() -> Session {
        Session::on(None)
    }

    fn on(engine: Option<Engine>) -> Session {
        let properties = Properties::on(engine.as_ref());
        let monitor = Arc::<Monitor>::default();
        let mut config = properties.config();
        config.pipes.is_cancelled = monitor.is_cancelled.clone();
        let home = std::env::current_dir().unwrap_or_default();

        let udfs = Udfs::behind(config.gate.clone(), monitor.is_cancelled.clone());
        let mut registry = Registry::default();
        registry.add(udfs.clone());

        Session {
            sources: Sources::default(),
            scripts: Scripts::behind(config.gate.clone()),
            plan: Plan::default(),
            aliases: Aliases::default(),
            outer_aliases: Vec::new(),
            call_sites: 0,
            registry,
            udfs,
            hive: Default::default(),
            history: History::default(),
            earlier_loads: EarlierLoads::default(),
            housekeeping: Housekeeping::default(),

            engine,
            spark: None,
            places: Places::new(home.clone(), config),
            home,
            properties,
            options: Options::default(),

            pending: Vec::new(),
            checks: Checks::default(),
            monitor,
            has_quit: false,

            output: Output::to(io::stdout()),
            messages: Box::new(io::stderr()),
            totals: Totals::default(),
            test_notes: Vec::new(),
            record: None,
            warning_handler: None,
            named_outputs: None,
        }
    }

    /// Sets where [`run`](Session::run) writes the results of DUMP, DESCRIBE and commands.
    pub fn set_output(&mut self, writer: impl Write + Send + 'static) {
        self.output = Output::to(writer);
    }

    /// Sets where warnings go.
    pub fn set_messages(&mut self, writer: impl Write + Send + 'static) {
        self.messages = Box::new(writer);
    }

    /// As `--strict`: a job that has any warning about data fails, and stores nothing.
    pub fn set_strict(&mut self, is_strict: bool) {
        self.options.is_strict = is_strict;
    }

    /// Sets the folder that relative paths start from, and that a bare `cd` goes back to.
    pub fn set_folder(&mut self, folder: impl AsRef<Path>) {
        self.places.folder.push(folder);
        self.home.clone_from(&self.places.folder);
    }

    /// As `SET key 'value'`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Error> {
        self.change_setting(key, value, Span::default()).map_err(|error| self.error(in_script(error)))
    }

    /// `None` for a key that is not set, or is empty.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.properties.get(key)
    }

    pub(crate) fn all_settings(&self) -> impl Iterator<Item = (&String, &String)> {
        self.properties.all()
    }

    /// Gives `$name` a value.
    pub fn set_parameter(&mut self, name: &str, value: &str) {
        self.scripts.parameters.set(name, value);
    }

    /// Sets what scripts may do from now on, also through the aliases that they have defined already.
    pub fn set_permissions(&mut self, permissions: Permissions) {
        self.gate().set_policy(Policy { permissions, ..self.gate().policy() });
        self.udfs.end_workers();
    }

    /// What scripts may do.
    pub fn permissions(&self) -> Permissions {
        self.gate().permissions()
    }

    /// What the session has done so far.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    fn gate(&self) -> &Gate {
        &self.places.config.gate
    }

    /// Runs `work` with these aliases in place of the session's.
    fn with_aliases<T>(&mut self, aliases: Aliases, work: impl FnOnce(&mut Session) -> T) -> T {
        self.outer_aliases.push(std::mem::replace(&mut self.aliases, aliases));
        let doubts = std::mem::take(&mut self.checks.doubts);

        let outcome = work(self);

        self.aliases = self.outer_aliases.pop().unwrap_or_default();
        self.checks.doubts = doubts;
        outcome
    }

    /// Forgets all aliases and macros, and starts paths from `folder`.
    pub(crate) fn start_afresh(&mut self, folder: &Path) -> io::Result<()> {
        self.aliases = Aliases::default();
        self.scripts.macros = Default::default();
        self.places.folder = std::path::absolute(folder)?;
        Ok(())
    }
}
