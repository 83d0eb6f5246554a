//! An output that is one file. It is made in a hidden folder, and leaves that when it is whole.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bytes::Bytes;

use super::piece::{OutputPiece, PieceStore};
use super::sequence::{Sequence, Turn};
use super::syncer::start_writeback;
use super::{Encoding, PartWriter, Published, Staging, Subfolder};
use crate::storage::{Codec, Framing, InputFile, Places, Target, shown};
use crate::syntax::{Diagnostic, Span};

/// The file's name in the hidden folder.
const STAGED_NAME: &str = "file";
/// The disk is set to work after this much, so that little is left to wait for at the end.
const WRITEBACK_BYTES: usize = 16 << 20;
/// An attempt's file is copied this much at a time.
const COPY_BYTES: u64 = 1 << 20;

/// How much of the file one process writes.
#[derive(Clone, Copy)]
pub enum Extent {
    Whole,
    /// The rows of one task, without what comes before and after all rows.
    Stretch,
}

pub struct OutputFile {
    body: Body,
    /// Last, so that the folder is removed after its files are closed.
    pub staging: Staging,
}

enum Body {
    /// The tasks' bytes go end to end, straight into the file.
    Sequence(Sequence),
    /// Each block of rows is a file, and the storer joins them.
    Blocks(PieceStore),
}

impl OutputFile {
    pub fn new(staging: Staging, framing: &Framing, target: &Target, extent: Extent) -> Result<OutputFile> {
        let folder = staging.local_folder();
        if framing.writes_files {
            let blocks = PieceStore::new(folder, framing.codec, &framing.header, false)?;
            return Ok(OutputFile { body: Body::Blocks(blocks), staging });
        }

        let file = File::create_new(folder.join(STAGED_NAME))?;
        let out = Box::new(GrowingFile { file, is_for_disk: staging.needs_sync(), unsent_bytes: 0 });
        let framing = match extent {
            Extent::Whole => framing.clone(),
            Extent::Stretch => Framing { header: Vec::new(), footer: b"", ..framing.clone() },
        };

        let sequence = Sequence::new(out, &framing, target.working_bytes, folder)?;
        Ok(OutputFile { body: Body::Sequence(sequence), staging })
    }

    pub fn sequence(&self) -> Option<&Sequence> {
        match &self.body {
            Body::Sequence(sequence) => Some(sequence),
            Body::Blocks(_) => None,
        }
    }

    pub fn writer(&self, turn: Turn) -> Result<PartWriter<'_>> {
        match &self.body {
            Body::Sequence(sequence) => sequence.writer(turn),
            Body::Blocks(blocks) => blocks.writer(),
        }
    }

    /// Finishes the file, and gets it to the output's file system. A sequence has its rows already, and no `blocks`.
    pub fn assemble(&mut self, encoding: &Encoding, blocks: impl Iterator<Item = Result<Bytes>>) -> Result<()> {
        let path = self.staging.local_folder().join(STAGED_NAME);
        match &self.body {
            Body::Sequence(sequence) => sequence.finish()?,
            Body::Blocks(_) => drop(encoding.join_files(blocks, &path)?),
        }

        if self.staging.needs_sync() {
            File::open(&path)?.sync_data()?;
        }
        self.staging.upload()
    }

    /// Returns the names of one attempt's files. Blocks stay apart, so that the driver can take one at a time.
    pub fn assemble_attempt(
        &self,
        blocks: Vec<(Subfolder, OutputPiece)>,
        rows: u64,
    ) -> Result<Vec<(Subfolder, PathBuf)>> {
        let mut names = Vec::new();
        match &self.body {
            Body::Sequence(sequence) => {
                sequence.finish()?;
                names.extend((rows > 0).then(|| PathBuf::from(STAGED_NAME)));
            }
            Body::Blocks(store) => {
                for (number, (_, block)) in blocks.into_iter().enumerate() {
                    let name = PathBuf::from(format!("block-{number}"));
                    store.join(vec![block], &self.staging.local_folder().join(&name))?;
                    names.push(name);
                }
            }
        }
        Ok(names.into_iter().map(|name| (Subfolder::default(), name)).collect())
    }

    /// In place of `assemble`, makes the file of those that attempts have left.
    pub fn adopt(&mut self, encoding: &Encoding, paths: Vec<PathBuf>, places: &Places) -> Result<()> {
        let Body::Sequence(sequence) = &self.body else {
            let read = |path: &PathBuf| read_up_to(u64::MAX, &mut open(path, places)?).map(Bytes::from);
            return self.assemble(encoding, paths.iter().map(read));
        };

        for (number, path) in (0..).zip(&paths) {
            let mut stretch = open(path, places)?;
            loop {
                (encoding.check_cancelled)()?;
                let bytes = read_up_to(COPY_BYTES, &mut stretch)?;
                if bytes.is_empty() {
                    break;
                }
                sequence.write([0, number, 0], &bytes)?;
            }
        }
        self.assemble(encoding, std::iter::empty())
    }

    pub fn publish(self) -> Result<Published> {
        drop(self.body);
        self.staging.publish_file(STAGED_NAME)
    }
}

fn open(path: &Path, places: &Places) -> Result<Box<dyn Read + Send>> {
    let entry = places.file_system(path)?.status(path)?.with_context(|| format!("{} has gone", shown(path)))?;
    InputFile::new(&entry, &places.config).read(0..entry.size)
}

fn read_up_to(most_bytes: u64, reader: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Other programs go by a file's name, so that must tell the truth about its compression.
pub fn check_codec(path: &Path, framing: &Framing) -> Result<()> {
    let named = Codec::of_name(path);
    let refusal = |message: String| Diagnostic::new(Span::default(), message);

    if named == framing.codec {
        Ok(())
    } else if named == Codec::Plain {
        let name = shown(path);
        bail!(
            refusal(format!("the settings ask for compression, and the name `{name}` does not show it"))
                .help(format!("name it `{name}{}`, or turn the compression of outputs off", framing.codec.suffix()))
        )
    } else {
        bail!(
            refusal(format!("this format compresses its own blocks, so its name cannot end in `{}`", named.suffix()))
                .help("take that off; `parquet.compression`, `orc.compress` or `avro.output.codec` chooses the codec")
        )
    }
}

struct GrowingFile {
    file: File,
    is_for_disk: bool,
    /// What has been written since the disk was last set to work.
    unsent_bytes: usize,
}

impl Write for GrowingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.file.write(bytes)?;

        self.unsent_bytes += len;
        if self.is_for_disk && self.unsent_bytes >= WRITEBACK_BYTES {
            start_writeback(&self.file);
            self.unsent_bytes = 0;
        }
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
