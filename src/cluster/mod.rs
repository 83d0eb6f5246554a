//! `pig -x spark`: each pass is a Spark stage, whose tasks run this same program on the workers.
//!
//! ```text
//! pig ─ socket ─ driver.py ─ Spark's scheduler and shuffle ─ driver.py's task ─ socket ─ pig --spark-task
//! ```

mod application;
mod dispatch;
mod frames;
mod link;
mod rounds;
mod shipping;
mod sizing;
mod source;
mod stores;
mod submit;
mod worker;
mod written;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Result, bail};
use application::Application;
use link::Link;
use shipping::Shipment;
use sizing::Sizes;
use stores::Stores;
pub use worker::{TASK_OPTION, serve_task};

use crate::exec::{Outcome, Settings, Standards};
use crate::physical::Plan;
use crate::udf::Udfs;

/// A task's budget, unless `pig.memory.limit` is set.
const TASK_MEMORY_BYTES: usize = 1 << 30;
/// A task's input, unless `pig.maxCombinedSplitSize` is set.
const TASK_BYTES: usize = 128 << 20;

/// A session's Spark application, which starts with its first job.
#[derive(Default)]
pub struct Spark {
    application: Option<Application>,
}

/// What a job on Spark depends on besides its plan.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub properties: BTreeMap<String, String>,
    pub standards: &'a Standards,
    pub udfs: &'a Udfs,
    pub messages: &'a mut dyn Write,
}

impl Spark {
    /// The settings for Spark that have changed since it started, each once.
    pub fn take_late_settings(&mut self, properties: &BTreeMap<String, String>) -> Vec<String> {
        let Some(application) = self.application.as_mut().filter(|running| !running.is_lost) else { return Vec::new() };

        let mut late = Vec::new();
        for (key, value) in submit::conf_of(properties) {
            if application.conf.insert(key.clone(), value.clone()) != Some(value) {
                late.push(key);
            }
        }
        late
    }

    /// Outputs appear only if the whole plan succeeds. `outcome` is filled in as far as it gets.
    pub fn run(&mut self, plan: &Plan, context: Context, outcome: &mut Outcome) -> Result<()> {
        let Context { settings, properties, standards, udfs, messages } = context;
        let sizes = sizes(&properties, settings)?;

        // An output that exists is refused before Spark is waited for.
        let stores = Stores::start(plan, udfs)?;
        let task_settings = Settings { memory_limit: sizes.memory_limit, ..settings.clone() };
        let shipment = Shipment::new(plan, &stores, &task_settings, udfs)?;

        if self.application.as_ref().is_some_and(|application| application.is_lost) {
            self.application = None;
        }
        let application = match &mut self.application {
            Some(application) => application,
            none => none.insert(Application::start(&properties, sizes.memory_limit, &settings.monitor)?),
        };

        let mut link = Link { application, monitor: &settings.monitor, messages };
        link.start_job(&shipment)?;
        rounds::run(plan, settings, sizes, stores, link, standards, outcome)
    }
}

fn sizes(properties: &BTreeMap<String, String>, settings: &Settings) -> Result<Sizes> {
    let has_memory_limit = properties.contains_key("pig.memory.limit");

    Ok(Sizes {
        task_bytes: positive_number(properties, "pig.maxCombinedSplitSize")?.unwrap_or(TASK_BYTES),
        partition_count: positive_number(properties, "spark.default.parallelism")?,
        memory_limit: if has_memory_limit { settings.memory_limit } else { TASK_MEMORY_BYTES },
    })
}

fn positive_number(properties: &BTreeMap<String, String>, key: &str) -> Result<Option<usize>> {
    let Some(value) = properties.get(key) else { return Ok(None) };

    match value.parse() {
        Ok(number) if number > 0 => Ok(Some(number)),
        _ => bail!("`{key}` must be a whole number from 1 up, and '{value}' is not"),
    }
}
