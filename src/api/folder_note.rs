//! Tells the user when a STORE into a name such as `totals.csv` has made a folder, as Apache Pig does.

use super::Session;
use crate::logical::NodeId;
use crate::storage::{FileFormat, is_auto_storage, shown};

impl Session {
    /// It is no warning, since the data is as the script asked.
    pub(super) fn note_folders_named_as_files(&mut self, outputs: &[NodeId]) {
        let stores = outputs.iter().filter_map(|&id| self.plan.store(id));
        let folders = stores.filter(|store| store.makes_folder() && !is_auto_storage(&store.storer));
        let named_as_files = folders.filter(|store| FileFormat::of_name(&store.path).is_some());

        for name in named_as_files.map(|store| shown(&store.path)).collect::<Vec<_>>() {
            self.say(&format!("note: `{name}` is a folder of part files; `USING AutoStorage()` writes one file"));
        }
    }
}
