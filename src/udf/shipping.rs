//! What another machine needs in order to run a session's functions.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Registered, Scripted, Udfs};

impl Udfs {
    /// What has been registered, and every local file that it needs.
    pub fn for_shipping(&self) -> Result<(Registered, Vec<PathBuf>)> {
        let mut registered = self.registered();
        let mut files = Vec::new();

        if self.0.jvm.has_started() {
            registered.class_path = self.0.jvm.class_path(&registered)?;
            for entry in &registered.class_path {
                add_files(entry, &|_| true, &mut files);
            }
        }

        // A script may import what is beside it, or in the working folder.
        let scripts: Vec<PathBuf> = registered.script_paths().map(|path| path.clone().into()).collect();
        let mut folders: Vec<PathBuf> = scripts.iter().filter_map(|script| Some(script.parent()?.to_owned())).collect();
        if !scripts.is_empty() {
            folders.push(registered.folder.clone());
        }
        folders.dedup();

        for folder in &folders {
            add_files(folder, &is_python_module, &mut files);
        }
        registered.script_folders = folders;

        files.extend(scripts);
        files.sort();
        files.dedup();
        Ok((registered, files))
    }
}

fn is_python_module(path: &Path) -> bool {
    path.extension() == Some("py".as_ref()) || path.join("__init__.py").is_file()
}

fn add_files(path: &Path, is_wanted: &dyn Fn(&Path) -> bool, files: &mut Vec<PathBuf>) {
    if path.is_file() {
        files.push(path.to_owned());
    }

    let Ok(children) = std::fs::read_dir(path) else { return };
    for child in children.flatten().map(|entry| entry.path()).filter(|child| is_wanted(child)) {
        add_files(&child, is_wanted, files);
    }
}

impl Registered {
    /// For a machine that has each shipped file at `root` and then its path, and works in `folder`.
    pub fn move_under(&mut self, root: &Path, folder: &Path) {
        let moved = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));

        for path in self.jars.iter_mut().chain(&mut self.class_path).chain(&mut self.script_folders) {
            *path = moved(path);
        }
        for path in self.script_paths() {
            *path = moved(Path::new(path)).to_string_lossy().into_owned();
        }
        folder.clone_into(&mut self.folder);
    }

    fn script_paths(&mut self) -> impl Iterator<Item = &mut String> {
        self.functions.values_mut().filter_map(|function| match function {
            Scripted::Python(script, _) if script.hosted.is_some() => None,
            Scripted::Python(script, _) | Scripted::Declared(script, ..) => Some(&mut script.path),
            Scripted::Unread(_) => None,
            Scripted::Java(spec) => spec.arguments.iter_mut().find(|argument| argument.starts_with('/')),
        })
    }
}
