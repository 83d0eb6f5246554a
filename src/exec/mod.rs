//! Runs a plan. Each layer imports only from those below it.
//!
//! ```text
//! remote/         one task of a cluster
//! scheduler/      waves and passes; the only layer that knows every operator
//! operators/      a file for each operator
//! stage.rs        the `Stage` and `Step` traits, which operators implement
//! context.rs      what operators may use: the plan, settings, memory, workers and an evaluator
//! shuffle/        rows that wait for a later pass, divided by hash or by ranges of keys
//! coordination/   what the tasks of a LIMIT, ORDER, RANK or JOIN must agree on, here and on a cluster
//! the other files
//! ```

mod context;
pub mod coordination;
mod emit;
mod inputs;
mod memory;
mod operators;
mod outcome;
mod position;
mod rejects;
pub mod remote;
mod scheduler;
mod settings;
mod shared;
mod shuffle;
mod stage;
mod standards;
mod workers;

pub use context::RunSeed;
pub use inputs::find_inputs;
pub use memory::default_memory_limit;
pub use operators::java_storage::JavaOutput;
pub use operators::store::StoreStage;
pub use outcome::{Outcome, Tally};
pub use rejects::{KeptRejects, RejectsFile};
pub use scheduler::local::{run, run_to_standards};
pub use scheduler::waves::{Backend, run_waves};
pub use settings::{Monitor, Settings};
pub use shared::Shared;
pub use standards::{SHARE_KEY, Standards, strict_failure};
