//! An output whose rows other processes write. Any task may run more than once, and only one attempt of it counts.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use md5::{Digest, Md5};
use serde::{Deserialize, Serialize};

use super::{Destination, Encoding, Extent, Output, Piece, Staging, Subfolder};
use crate::storage::{Places, Storer, Target, unique_name};

const ONE_PROCESS: &str = "only the process that has standard output can write to it";

/// The whole files that one attempt has left.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub(super) files: Vec<(Subfolder, PathBuf)>,
    pub rows: u64,
}

/// Random bytes on which the driver and its tasks agree, since all of them know the folder's random name.
pub(super) fn sync_mark(attempts_folder: &Path) -> [u8; 16] {
    Md5::digest(attempts_folder.as_os_str().as_encoded_bytes()).into()
}

impl Output {
    /// Where attempts are to leave their files. It is removed with whatever is not adopted.
    pub fn attempts_folder(&mut self) -> Result<PathBuf> {
        match &mut self.destination {
            Destination::Folder(folder) => folder.staging.make_attempts_folder(),
            Destination::File(file) => file.staging.make_attempts_folder(),
            Destination::StandardOutput(_) => bail!(ONE_PROCESS),
        }
    }

    pub fn for_attempt(attempts_folder: &Path, mut storer: Box<dyn Storer>, target: &Target) -> Result<Output> {
        let staging = Staging::create(&attempts_folder.join(unique_name()), false, target.places)?;
        if storer.makes_one_file() {
            storer.share_sync_mark(sync_mark(attempts_folder));
        }
        Output::staged(staging, Encoding::start(storer, target)?, target, Extent::Stretch)
    }

    /// An attempt calls this in place of `assemble` and `publish`.
    pub fn finish_attempt(self, pieces: Vec<(Subfolder, Piece)>, part_count: usize, rows: u64) -> Result<Attempt> {
        let (files, mut staging) = match self.destination {
            Destination::Folder(folder) => {
                (folder.assemble_attempt(&self.encoding, pieces, part_count)?, folder.staging)
            }
            Destination::File(file) => (file.assemble_attempt(pieces, rows)?, file.staging),
            Destination::StandardOutput(_) => bail!(ONE_PROCESS),
        };
        staging.upload()?;

        let folder = staging.keep();
        let files = files.into_iter().map(|(subfolder, path)| (subfolder, folder.join(path))).collect();
        Ok(Attempt { files, rows })
    }

    /// In place of `assemble`, makes the output of the attempts' files, in order.
    pub fn adopt(&mut self, attempts: Vec<Attempt>, prefix: &str, places: &Places) -> Result<()> {
        match &mut self.destination {
            Destination::Folder(folder) => folder.adopt(&self.encoding, attempts, prefix),
            Destination::File(file) => {
                let paths = attempts.into_iter().flat_map(|attempt| attempt.files).map(|(_, path)| path);
                file.adopt(&self.encoding, paths.collect(), places)
            }
            Destination::StandardOutput(_) => bail!(ONE_PROCESS),
        }
    }
}
