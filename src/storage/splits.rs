//! Sharing files out among tasks.

use std::ops::Range;

use anyhow::{Context, Result};

use super::{Emit, InputFile, Part, Parts, Request, Split};

/// Opening a file costs about as much as reading this many bytes.
const FILE_COST: u64 = 32 << 10;

/// Packs small files together, and leaves it to `split_large` to cut the others.
pub fn pack_files(
    files: Vec<InputFile>,
    request: &Request,
    split_large: impl Fn(&InputFile) -> Result<Vec<Split>>,
) -> Result<Vec<Split>> {
    let (mut splits, mut packed_bytes) = (Vec::new(), 0);
    for file in files.into_iter().filter(|file| file.size > 0) {
        if file.size > request.split_bytes / 8 {
            splits.extend(split_large(&file).with_context(|| file.cannot_read())?);
            continue;
        }
        packed_bytes += file.size + FILE_COST;
        match splits.last_mut() {
            Some(Split::Files(packed)) if packed_bytes <= request.split_bytes => packed.push(file),
            _ => {
                packed_bytes = file.size + FILE_COST;
                splits.push(Split::Files(vec![file]));
            }
        }
    }
    Ok(splits)
}

pub fn even_ranges(file: &InputFile, most_bytes: u64) -> Vec<Split> {
    let size = file.size.div_ceil(file.size.div_ceil(most_bytes.max(1)));
    let range = |start: u64| Split::Range(file.clone(), start..file.size.min(start + size));
    (0..file.size).step_by(size as usize).map(range).collect()
}

/// For a format whose blocks can be found from any byte.
pub fn by_ranges(files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
    pack_files(files, request, |file| Ok(even_ranges(file, request.split_bytes)))
}

impl Split {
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
            // What goes wrong further along the plan is not the file's fault.
            let mut later_failure = None;
            let outcome = read(file, range, &mut |rows, chunk| {
                Ok(emit(rows, chunk).map_err(|error| later_failure = Some(error)).unwrap_or(false))
            });
            later_failure.map_or(Ok(()), Err)?;
            if !outcome.with_context(|| file.cannot_read())? {
                break;
            }
        }
        Ok(())
    });
    Ok(Box::new(std::iter::once(Ok(part))))
}
