//! Reads a script so that it can be written back in the same encoding, and replaces it in one step.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::syntax::MAX_SCRIPT_BYTES;

pub struct ScriptFile {
    /// With its byte-order mark, if it has one.
    pub text: String,
    encoding: Encoding,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16LittleEndian,
    Utf16BigEndian,
    /// Any other, such as Latin-1. Each byte is taken for the character of its number, and so comes back as it was.
    Bytes,
}

impl ScriptFile {
    pub fn read(from: impl Read) -> Result<ScriptFile> {
        let mut bytes = Vec::new();
        from.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= MAX_SCRIPT_BYTES, "it is larger than a script's limit of 32 MB");

        let (text, encoding) = match &bytes[..] {
            [0xFF, 0xFE, ..] => (from_utf16(&bytes, u16::from_le_bytes)?, Encoding::Utf16LittleEndian),
            [0xFE, 0xFF, ..] => (from_utf16(&bytes, u16::from_be_bytes)?, Encoding::Utf16BigEndian),
            _ => match str::from_utf8(&bytes) {
                Ok(text) => (text.to_owned(), Encoding::Utf8),
                Err(_) => (bytes.iter().copied().map(char::from).collect(), Encoding::Bytes),
            },
        };
        Ok(ScriptFile { text, encoding })
    }

    /// `text` in this file's encoding. It may have only ASCII beside the file's own characters.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Utf16LittleEndian => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16BigEndian => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Encoding::Bytes => text.chars().map(|letter| letter as u8).collect(),
        }
    }

    /// Gives the file at `path` this text. At every moment it has all of the old text, or all of the new.
    pub fn replace(&self, path: &Path, text: &str) -> Result<()> {
        // A link stays one.
        let path = path.canonicalize()?;
        ensure!(path.is_file(), "it is not a plain file");

        // A rename would pass over the file's own permissions.
        let metadata = File::options().append(true).open(&path)?.metadata()?;
        ensure!(!metadata.permissions().readonly(), "it is read-only");

        let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        new.write_all(&self.encode(text))?;

        // Only root may give a file away, but a member may give it to a group.
        let _ = fchown(&new, Some(metadata.uid()), None);
        let _ = fchown(&new, None, Some(metadata.gid()));
        new.as_file().set_permissions(metadata.permissions())?;
        new.as_file().sync_all()?;

        new.persist(&path)?;
        Ok(())
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let text = String::from_utf16(&Vec::from_iter(pairs.iter().copied().map(unit)));

    text.ok().filter(|_| odd_byte.is_empty()).context("it starts as UTF-16 does, but is not valid UTF-16")
}
