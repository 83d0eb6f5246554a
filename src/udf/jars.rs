//! REGISTER of a jar, and the search for a class.

use std::path::PathBuf;

use anyhow::Result;

use super::{Language, Udfs, is_installed_piggybank};
use crate::locking::lock;
use crate::storage::Places;
use crate::syntax::Diagnostic;

impl Udfs {
    /// `found` has the files that `written` stands for, which may be none.
    pub fn register_jars(&self, written: &str, mut found: Vec<PathBuf>) {
        let mut registered = lock(&self.0.registered);
        let is_missing = found.is_empty() && !is_installed_piggybank(written);
        if is_missing && !registered.missing_jars.iter().any(|missing| missing == written) {
            registered.missing_jars.push(written.to_owned());
        }

        found.retain(|jar| !registered.jars.contains(jar));
        if !found.is_empty() {
            self.pool(Language::Java).clear();
            registered.jars.extend(found);
        }
    }

    /// The full name of the class in a registered jar, or else in Pig's API, that `name` stands for.
    pub fn find_class(&self, name: &str, unknown: Diagnostic) -> Result<String> {
        let found = self.0.jvm.find_class(&self.registered(), name, unknown.clone());
        // A misspelt builtin is no reason to fetch anything.
        if found.is_ok() || !self.candidates(name).iter().any(|class| class.contains('.')) {
            return found;
        }

        for (places, jar) in std::mem::take(&mut *lock(&self.0.remote_jars)) {
            match self.local_copy(&places, &jar) {
                Ok(copy) => self.register_jars(&jar, vec![copy]),
                Err(error) => self.register_jars(&format!("{jar}: {error:#}"), Vec::new()),
            }
        }
        self.0.jvm.find_class(&self.registered(), name, unknown)
    }

    /// The classes that a name may stand for.
    pub fn candidates(&self, name: &str) -> Vec<String> {
        lock(&self.0.registered).candidates(name)
    }

    pub fn register_remote_jar(&self, places: &Places, written: &str) {
        let mut jars = lock(&self.0.remote_jars);
        if jars.iter().all(|(_, known)| known != written) {
            jars.push((places.clone(), written.to_owned()));
        }
    }
}
