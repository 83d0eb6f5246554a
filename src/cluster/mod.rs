//! `pig -x spark`: each pass is a Spark stage, whose tasks run this same program on the workers.
//!
//! ```text
//! pig ─ socket ─ driver.py ─ Spark's scheduler and shuffle ─ driver.py's task ─ socket ─ pig --spark-task
//! ```

mod application;
mod frames;
mod rounds;
mod shipping;
mod stores;
mod submit;
mod worker;
mod written;

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context as _, Result};
use application::{Application, Link};
pub use worker::{TASK_OPTION, serve_task};

use crate::exec::{Outcome, Settings};
use crate::plan::Plan;
use crate::udf::Udfs;

/// A task's budget, unless `pig.memory.limit` is set.
const TASK_MEMORY_BYTES: usize = 1 << 30;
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
    pub udfs: &'a Udfs,
    pub messages: &'a mut dyn Write,
}

impl Spark {
    /// Outputs appear only if the whole plan succeeds.
    pub fn run(&mut self, plan: &Plan, context: Context) -> Result<Outcome> {
        let Context { settings, properties, udfs, messages } = context;
        let memory_limit =
            if properties.contains_key("pig.memory.limit") { settings.memory_limit } else { TASK_MEMORY_BYTES };
        let task_bytes = number(&properties, "pig.maxCombinedSplitSize")?.unwrap_or(TASK_BYTES);
        let partition_count = number(&properties, "spark.default.parallelism")?;
        let sizes = rounds::Sizes { task_bytes, partition_count, memory_limit };
        // An output that exists is refused before Spark is waited for.
        let stores = stores::Stores::start(plan, udfs)?;
        let shipment = shipping::Shipment::new(plan, &stores, &Settings { memory_limit, ..settings.clone() }, udfs)?;
        self.application.take_if(|application| application.is_lost);
        let application = match &mut self.application {
            Some(application) => application,
            none => none.insert(Application::start(&properties, memory_limit, &settings.monitor)?),
        };
        let mut link = Link { application, monitor: &settings.monitor, messages };
        link.warn_of_late_settings(&properties);
        link.start_job(&shipment)?;
        rounds::run(plan, settings, sizes, stores, link)
    }
}

fn number(properties: &BTreeMap<String, String>, key: &str) -> Result<Option<usize>> {
    let parse = |value: &String| {
        let number = value.parse().ok().filter(|&number| number > 0);
        number.with_context(|| format!("`{key}` must be a whole number from 1 up, and '{value}' is not"))
    };
    properties.get(key).map(parse).transpose()
}
