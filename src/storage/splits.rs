//! Sharing files out among tasks.

use std::ops::Range;

use anyhow::{Context, Result};

use super::{Emit, InputFile, Part, Parts, Request, Split};

/// Opening a file costs about as much as reading this many bytes.
const FILE_COST: u64 = 32 << 10;
/// A file is small if a split has room for this many like it.
const SMALL_FILES_PER_SPLIT: u64 = 8;

/// Packs small files together, and leaves it to `split_large` to cut the others.
pub fn pack_files(
    files: Vec<InputFile>,
    request: &Request,
    split_large: impl Fn(&InputFile) -> Result<Vec<Split>>,
) -> Result<Vec<Split>> {
    let mut splits = Vec::new();
    let mut packed_bytes = 0;

    for file in files.into_iter().filter(|file| file.size > 0) {
        if file.size > request.split_bytes / SMALL_FILES_PER_SPLIT {
            splits.extend(split_large(&file).with_context(|| file.cannot_read())?);
            continue;
        }

        let cost = file.size + FILE_COST;
        packed_bytes += cost;
        match splits.last_mut() {
            Some(Split::Files(packed)) if packed_bytes <= request.split_bytes => packed.push(file),
            _ => {
                packed_bytes = cost;
                splits.push(Split::Files(vec![file]));
            }
        }
    }
    Ok(splits)
}

/// Cuts a file into the fewest ranges of one size that have at most `most_bytes` each.
pub fn even_ranges(file: &InputFile, most_bytes: u64) -> Vec<Split> {
    if !file.has_known_size() {
        return vec![Split::Range(file.clone(), 0..file.size)];
    }

    let count = file.size.div_ceil(most_bytes.max(1));
    let size = file.size.div_ceil(count);

    let range = |start: u64| Split::Range(file.clone(), start..file.size.min(start + size));
    (0..file.size).step_by(size as usize).map(range).collect()
}

/// The splits for a format whose blocks can be found from any byte.
pub fn by_ranges(files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
    pack_files(files, request, |file| Ok(even_ranges(file, request.split_bytes)))
}

impl Split {
    pub fn files_mut(&mut self) -> &mut [InputFile] {
        match self {
            Split::Files(files) => files,
            Split::Range(file, _) | Split::Stream(file) => std::slice::from_mut(file),
            Split::Opaque(_) => &mut [],
        }
    }

    /// Each file of the split, and which of its bytes the split has.
    pub fn ranges(&self) -> Vec<(&InputFile, Range<u64>)> {
        match self {
            Split::Files(files) => files.iter().map(|file| (file, 0..file.size)).collect(),
            Split::Range(file, range) => vec![(file, range.clone())],
            Split::Stream(file) => vec![(file, 0..file.size)],
            Split::Opaque(_) => Vec::new(),
        }
    }
}

/// One part, which has `read` go through each of the split's ranges until it gives false.
pub fn read_ranges<'a>(
    split: &'a Split,
    read: impl Fn(&InputFile, Range<u64>, Emit) -> Result<bool> + Send + 'a,
) -> Result<Parts<'a>> {
    let part: Part = Box::new(move |emit| {
        for (file, range) in split.ranges() {
            if !read_range(file, range, &read, emit)? {
                break;
            }
        }
        Ok(())
    });
    Ok(Box::new(std::iter::once(Ok(part))))
}

/// Runs `read`, and names the file in its error. An error from `emit` comes from further along the plan, and is not the
/// file's fault, so `read` only hears that no more is wanted.
fn read_range(
    file: &InputFile,
    range: Range<u64>,
    read: impl Fn(&InputFile, Range<u64>, Emit) -> Result<bool>,
    emit: Emit,
) -> Result<bool> {
    let mut later_failure = None;
    let outcome = read(file, range, &mut |rows, chunk| match emit(rows, chunk) {
        Ok(wants_more) => Ok(wants_more),
        Err(error) => {
            later_failure = Some(error);
            Ok(false)
        }
    });

    match later_failure {
        Some(error) => Err(error),
        None => outcome.with_context(|| file.cannot_read()),
    }
}
