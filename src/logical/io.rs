//! The operators by which rows come into a plan and leave it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::catalog::{Table, TableWrite};
use crate::storage::{Codec, InputFile, Location, Places, Request, Split, is_standard_output};
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::Schema;
use crate::udf::{Frame, JavaStorage, StreamCommand};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Load {
    pub location: Location,
    pub loader: FunctionSpec,
    /// Set where the loader is a Java class.
    pub java: Option<JavaStorage>,
    /// Set where the rows are those of a Python program's DataFrame.
    pub frame: Option<Frame>,
    /// Set for a Hive table, until its partitions' files take its place.
    pub table: Option<Box<Table>>,
    pub request: Request,
    /// Filled in just before the plan runs.
    pub splits: Vec<Split>,
    /// Filled in with them, if the plan has a join and the files give a hint.
    pub likely_rows: Option<u64>,
}

impl Load {
    /// The pipes among its splits, each as often as it is read.
    pub fn pipes(&self) -> impl Iterator<Item = &InputFile> {
        self.splits.iter().flat_map(Split::ranges).map(|(file, _)| file).filter(|file| file.is_pipe())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Store {
    pub path: PathBuf,
    /// `path` with its links resolved, to tell which LOADs it affects.
    pub real_path: PathBuf,
    pub places: Places,
    pub storer: FunctionSpec,
    /// Set where the storer is a Java class.
    pub java: Option<JavaStorage>,
    pub schema: Option<Schema>,
    pub codec: Codec,
    /// What is at `path` is replaced once the new result is whole.
    pub overwrites: bool,
    /// Set where `path` is only where a Hive table's new files are staged.
    pub table: Option<Box<TableWrite>>,
    pub layout: Layout,
}

impl Store {
    /// Whether it makes a folder or a file at its path. A Java storer may make none, and take any word for its
    /// location, as DBStorage does.
    pub fn makes_folder(&self) -> bool {
        !is_standard_output(&self.path) && self.java.as_ref().is_none_or(JavaStorage::makes_folder)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    pub command: StreamCommand,
    /// After a shuffle, one run of the command sees all the rows, so that no group is cut in two.
    pub is_one_task: bool,
}

/// How Hadoop would have cut a result into files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    #[default]
    Mapped,
    /// After a shuffle, with the number of files if the script sets it.
    Reduced(Option<usize>),
}
