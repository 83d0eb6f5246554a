//! Finds each LOAD's files and splits before any work starts.

use anyhow::Result;

use super::settings::Settings;
use crate::logical::{Operator, Plan};
use crate::physical;
use crate::storage::{self, Codec, InputFile, Loader};
use crate::syntax::{Diagnostic, Located};

/// About what text shrinks by.
const COMPRESSION_RATIO: u64 = 4;
/// A task's rows are cut into a slice for each partition. A larger input has more partitions, so its splits grow too,
/// to about this many for each LOAD.
const USUAL_SPLIT_COUNT: u64 = 64;
const MIN_SPLIT_BYTES: u64 = 2 << 20;
const MAX_SPLIT_BYTES: u64 = 32 << 20;
/// The length of a file's lines is judged by this much of its start.
const SAMPLE_BYTES: u64 = 32 << 10;
/// The results of an input under this size are sorted by key, so a pipe is read this far to see whether it is one.
const MEASURED_PIPE_BYTES: u64 = 16 << 20;
/// A pipe that has not ended is planned for as a file of this size.
const GUESSED_PIPE_BYTES: u64 = 256 << 20;

/// Returns a warning for each LOAD that matches less than it seems to.
pub fn find_inputs(plan: &mut Plan, settings: &Settings, record_delimiter: Option<&str>) -> Result<Vec<Diagnostic>> {
    let mut warnings = Vec::new();
    let has_join = plan.nodes.iter().any(|node| matches!(node.operator, Operator::Join(_)));
    let has_group =
        plan.nodes.iter().any(|node| matches!(node.operator, Operator::Group { .. } | Operator::Aggregate { .. }));

    for node in &mut plan.nodes {
        let Operator::Load(load) = &mut node.operator else { continue };
        if load.java.is_some() {
            continue;
        }
        if let Some(frame) = load.frame {
            node.input_bytes = frame.bytes;
            load.request.zone = settings.zone;
            continue;
        }

        let mut files = load.location.files().at(node.span)?;
        if has_join || has_group {
            files.iter_mut().try_for_each(|file| file.measure(MEASURED_PIPE_BYTES)).at(node.span)?;
        }
        warnings.extend(load.location.check_matches(&files, node.span).at(node.span)?);

        let loader = storage::loader(&load.loader)?;
        node.input_bytes = files.iter().map(|file| size_as_text(file, &*loader)).sum();
        let usual_split_bytes = (node.input_bytes / USUAL_SPLIT_COUNT).clamp(MIN_SPLIT_BYTES, MAX_SPLIT_BYTES);

        load.request.record_delimiter = record_delimiter.map(Vec::from);
        load.request.zone = settings.zone;
        load.request.config = load.location.places.config.clone();
        load.request.split_bytes = settings.split_bytes.unwrap_or(usual_split_bytes);

        loader.prepare(&load.location, &mut load.request).at(node.span)?;
        load.likely_rows = if has_join { likely_rows(&files, &*loader) } else { None };
        load.splits = loader.splits(files, &load.request).at(node.span)?;
    }
    Ok(warnings)
}

fn likely_size(file: &InputFile) -> u64 {
    if file.has_known_size() { file.size } else { GUESSED_PIPE_BYTES }
}

fn size_as_text(file: &InputFile, loader: &dyn Loader) -> u64 {
    let is_plain = Codec::of_name(&file.path) == Codec::Plain && !loader.is_compact();
    if is_plain { likely_size(file) } else { likely_size(file) * COMPRESSION_RATIO }
}

/// Takes all of the files to be like the largest. One that cannot be read gives no hint, and the job will say why.
fn likely_rows(files: &[InputFile], loader: &dyn Loader) -> Option<u64> {
    let largest = files.iter().max_by_key(|file| file.size).filter(|file| file.size > 0)?;
    let total_bytes: u64 = files.iter().map(likely_size).sum();

    let rows_per_byte = match loader.row_count(largest).ok()? {
        Some(rows) => rows as f64 / largest.size as f64,
        None => lines_per_byte(largest)?,
    };
    Some((rows_per_byte * total_bytes as f64) as u64)
}

/// `None` for a file that is compressed.
fn lines_per_byte(file: &InputFile) -> Option<f64> {
    let mut start = vec![0; file.size.min(SAMPLE_BYTES) as usize];
    file.open().ok()?.read_at(&mut start, 0).ok()?;

    let is_plain = Codec::of_content(&file.path, &start).ok()? == Codec::Plain;
    is_plain.then(|| memchr::memchr_iter(b'\n', &start).count().max(1) as f64 / start.len() as f64)
}

/// Whether all of the plan's input comes to no more than one split.
pub fn is_small_job(plan: &physical::Plan, settings: &Settings) -> bool {
    let split_bytes = settings.split_bytes.unwrap_or(MIN_SPLIT_BYTES);
    plan.nodes.iter().all(|node| node.input_bytes <= split_bytes)
}
