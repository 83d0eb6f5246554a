//! What the caller decides about a run, and how it watches one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::shared::Shared;
use crate::batch::NullMarkers;
use crate::permissions::Gate;
use crate::types::Zone;

/// What a run depends on besides its plan.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settings {
    pub threads: usize,
    pub memory_limit: usize,
    pub batch_rows: usize,
    /// `None` leaves the size of splits to the size of the input.
    pub split_bytes: Option<u64>,
    pub spill_folder: PathBuf,
    /// The working folder of functions and commands.
    pub folder: Arc<Path>,
    pub zone: Zone,
    pub null_markers: NullMarkers,
    pub gate: Gate,
    #[serde(skip)]
    pub monitor: Arc<Monitor>,
    /// `None` gives the run threads and memory of its own.
    #[serde(skip)]
    pub shared: Option<Arc<Shared>>,
}

/// How another thread watches a run, and stops it.
#[derive(Default)]
pub struct Monitor {
    pub is_cancelled: Arc<AtomicBool>,
    pub tasks_done: AtomicU64,
    pub task_count: AtomicU64,
}

impl Monitor {
    pub fn check_cancelled(&self) -> Result<()> {
        ensure!(!self.is_cancelled.load(Ordering::Relaxed), "the job was interrupted, and stored nothing");
        Ok(())
    }
}
