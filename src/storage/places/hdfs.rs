//! HDFS, spoken directly, with no JVM.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use hdfs_native::client::FileStatus;
use hdfs_native::sync::{Client, ClientBuilder, FileReader};
use hdfs_native::{HdfsError, WriteOptions};

use super::config::Settings;
use super::file_system::Busy;
use super::version::{Version, replaced};
use super::{Entry, FileSystem, OpenFile, url_parts};
use crate::storage::unique_name;

const DEFAULT_PORT: u16 = 8020;
const BUSY_EXCEPTION: &str = ".NotReplicatedYetException";
const WRITE_BYTES: usize = 1 << 20;

pub struct Hdfs {
    root: String,
    client: Client,
}

/// The server sends a Java stack trace after its message.
fn brief(error: HdfsError) -> anyhow::Error {
    let is_busy = matches!(&error, HdfsError::RPCError(class, _) if class.ends_with(BUSY_EXCEPTION));
    let text = match &error {
        HdfsError::RPCError(_, message) | HdfsError::FatalRPCError(_, message) => message.clone(),
        _ => format!("{:#}", anyhow::Error::from(error)),
    };

    let message = text.lines().next().unwrap_or_default().to_owned();
    if is_busy { Busy(message).into() } else { anyhow!(message) }
}

fn inner(path: &Path) -> &str {
    url_parts(path).map(|(_, rest)| rest).filter(|rest| !rest.is_empty()).unwrap_or("/")
}

impl Hdfs {
    pub fn connect(root: &str, settings: &Settings) -> Result<Hdfs> {
        let connect = |url: &str| ClientBuilder::new().with_config(settings.clone()).with_url(url).build();
        let has_port = root.split_once("://").is_some_and(|(_, host)| host.contains(':'));

        // A name with no port is first taken to stand for several name nodes.
        let client = match connect(root) {
            Err(_) if !has_port => connect(&format!("{root}:{DEFAULT_PORT}")),
            outcome => outcome,
        };
        Ok(Hdfs { root: root.to_owned(), client: client.map_err(brief)? })
    }

    fn entry(&self, status: FileStatus) -> Entry {
        Entry {
            path: format!("{}{}", self.root, status.path).into(),
            size: status.length as u64,
            is_folder: status.isdir,
            modified: status.modification_time as i64,
            version: Version::Modified(status.modification_time),
            ..Entry::default()
        }
    }

    fn move_to(&self, from: &Path, to: &Path, replaces_file: bool) -> Result<()> {
        to.parent().map_or(Ok(()), |parent| self.make_folder(parent))?;
        self.client.rename(inner(from), inner(to), replaces_file).map_err(brief)
    }

    fn write(&self, contents: &mut dyn Read, path: &Path) -> Result<()> {
        let mut writer = self.client.create(inner(path), WriteOptions::default()).map_err(brief)?;
        io::copy(&mut io::BufReader::with_capacity(WRITE_BYTES, contents), &mut writer)
            .map_err(|error| error.downcast::<HdfsError>().map_or_else(anyhow::Error::from, brief))?;
        writer.hsync().and_then(|()| writer.close()).map_err(brief)
    }
}

impl OpenFile for FileReader {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset as usize + buffer.len() > self.file_length() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.read_range_buf(buffer, offset as usize).map_err(|error| io::Error::other(brief(error)))
    }
}

impl FileSystem for Hdfs {
    fn status(&self, path: &Path) -> Result<Option<Entry>> {
        match self.client.get_file_info(inner(path)) {
            Ok(status) => Ok(Some(Entry { path: path.to_owned(), ..self.entry(status) })),
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            // HDFS allows no colon in a name, so nothing can be there.
            Err(_) if inner(path).contains(':') => Ok(None),
            Err(error) => Err(brief(error)),
        }
    }

    fn entries(&self, folder: &Path) -> Result<Vec<Entry>> {
        let listed = self.client.list_status(inner(folder), false).map_err(brief)?;
        Ok(listed.into_iter().map(|status| self.entry(status)).collect())
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn OpenFile>> {
        Ok(Arc::new(self.client.read(inner(path)).map_err(brief)?))
    }

    /// An open file holds on to its own blocks, so it is enough that the path has not changed by the time it is open.
    fn open_version(&self, path: &Path, version: &Version) -> Result<Arc<dyn OpenFile>> {
        let file = self.open(path)?;
        if *version != Version::Unknown {
            ensure!(self.status(path)?.is_some_and(|now| now.version == *version), replaced());
        }
        Ok(file)
    }

    fn put(&self, contents: &mut dyn Read, path: &Path) -> Result<()> {
        let partial = path.with_file_name(unique_name());
        let outcome = self.write(contents, &partial);
        let outcome = outcome.and_then(|()| self.client.rename(inner(&partial), inner(path), true).map_err(brief));
        outcome.inspect_err(|_| drop(self.delete(&partial)))
    }

    fn make_folder(&self, path: &Path) -> Result<()> {
        self.client.mkdirs(inner(path), 0o777, true).map_err(brief)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        self.move_to(from, to, true)
    }

    fn rename_to_new(&self, from: &Path, to: &Path) -> Result<()> {
        self.move_to(from, to, false)
    }

    fn delete(&self, path: &Path) -> Result<()> {
        self.client.delete(inner(path), true).map(drop).map_err(brief)
    }

    fn set_permissions(&self, path: &Path, mode: u32) -> Result<()> {
        self.client.set_permission(inner(path), mode).map_err(brief)
    }
}
