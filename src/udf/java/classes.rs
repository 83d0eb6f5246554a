//! Finds Apache Pig's API, and finds classes in jars without starting a JVM.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::install;

/// The jars and folders that hold Pig's API and what it needs.
pub fn api_path() -> Vec<PathBuf> {
    let listed = |key: &str| std::env::var_os(key).map_or(Vec::new(), |path| std::env::split_paths(&path).collect());

    let mut entries: Vec<PathBuf> = listed("PIG_CLASSPATH");
    for home in listed("PIG_HOME") {
        // A release has a core jar for each Hadoop that it runs on.
        entries.extend(jars_in(&home).pop());
        entries.extend(["lib/*", "lib/hadoop3-runtime/*", "lib/hadoop2-runtime/*"].map(|folder| home.join(folder)));
    }
    entries.extend(listed("HADOOP_CLASSPATH"));
    entries.extend(install::folder().map(|folder| folder.join("*")));

    let absolute = entries.into_iter().flat_map(expanded).filter_map(|entry| std::path::absolute(entry).ok());
    let mut path: Vec<PathBuf> = absolute.filter(|entry| entry.exists()).collect();

    // These two hold old copies of other libraries.
    path.sort_by_key(|jar| is_named(jar, "hive-exec") || is_named(jar, "jython"));
    path
}

pub fn is_piggybank(jar: &Path) -> bool {
    is_named(jar, "piggybank")
}

/// Whether a REGISTER names piggybank, and a copy of it came with the API.
pub fn is_installed_piggybank(written: &str) -> bool {
    is_piggybank(written.as_ref()) && api_path().iter().any(|jar| is_piggybank(jar))
}

/// As on Java's class path, `folder/*` stands for the jars in the folder.
fn expanded(entry: PathBuf) -> Vec<PathBuf> {
    let Some(folder) = entry.parent().filter(|_| entry.ends_with("*")) else { return vec![entry] };

    // Most classes that are looked for are Pig's, and finding one early saves opening a hundred other jars.
    let mut jars = jars_in(folder);
    jars.sort_by_key(|jar| !is_named(jar, "pig-"));
    jars
}

fn is_named(jar: &Path, start: &str) -> bool {
    jar.file_name().is_some_and(|file| file.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn jars_in(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut jars: Vec<PathBuf> = files.filter(|file| file.extension() == Some("jar".as_ref())).collect();
    jars.sort();
    jars
}

/// The central directory of each jar that has been searched.
#[derive(Default)]
pub struct Directories(HashMap<PathBuf, Vec<u8>>);

impl Directories {
    pub fn has_class(&mut self, path: &[PathBuf], class: &str) -> bool {
        let file = class.replace('.', "/") + ".class";

        path.iter().any(|entry| {
            let directory = self.0.entry(entry.clone()).or_insert_with(|| central_directory(entry).unwrap_or_default());
            // What is no jar may be a folder of classes.
            if directory.is_empty() { entry.join(&file).is_file() } else { lists_file(directory, &file) }
        })
    }
}

/// A match counts only if it is the whole of the name that follows a file's header.
fn lists_file(directory: &[u8], name: &str) -> bool {
    const HEADER_BYTES: usize = 46;
    const NAME_LENGTH_AT: usize = 28;

    memchr::memmem::find_iter(directory, name).any(|at| {
        let header = &directory[at.saturating_sub(HEADER_BYTES)..];
        header.starts_with(b"PK\x01\x02") && header[NAME_LENGTH_AT..].starts_with(&(name.len() as u16).to_le_bytes())
    })
}

/// The end of a zip file, from its central directory on.
fn central_directory(path: &Path) -> Option<Vec<u8>> {
    /// The end record with its longest comment, and Zip64's records before it.
    const TAIL_BYTES: u64 = 22 + 65_535 + 76;
    const DIRECTORY_SIZE_AT: usize = 12;

    // To open a pipe is to wait for its writer.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let size = file.metadata().ok()?.len();
    let last = |count: u64| {
        let mut bytes = vec![0; count.min(size) as usize];
        file.read_exact_at(&mut bytes, size.saturating_sub(count)).ok().map(|()| bytes)
    };

    let tail = last(TAIL_BYTES)?;
    let record = &tail[memchr::memmem::rfind(&tail, b"PK\x05\x06")?..];
    let directory_bytes = u32::from_le_bytes(*record.get(DIRECTORY_SIZE_AT..)?.first_chunk()?);
    last(u64::from(directory_bytes) + TAIL_BYTES)
}
