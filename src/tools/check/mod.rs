//! `pig check`: puts together what was found in each file of a code base, and lists what the whole of it needs.
//!
//! The files themselves are gone through by `api/survey/`.

mod file;
mod text;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

pub use file::{FileReport, Language, Outcome};
use file::{Finding, Place, Severity, Use};
use serde::Serialize;

use crate::syntax::NeedKind;
use crate::udf::usual_jars;

/// Of the JSON. It goes up when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    version: u32,
    files: Vec<FileReport>,
    errors: usize,
    warnings: usize,
    findings: Vec<Finding>,
    needs: Vec<Needed>,
}

/// Something that is missing, with all of its uses.
#[derive(Serialize)]
struct Needed {
    kind: NeedKind,
    name: String,
    /// For a class of a well-known library.
    usual_jars: Option<&'static str>,
    /// For a table or an input, the other scripts that make it.
    made_by: Vec<String>,
    remark: Option<String>,
    places: BTreeSet<Place>,
}

impl Report {
    pub fn of(mut files: Vec<FileReport>) -> Report {
        forget_what_callers_supply(&mut files);

        let findings = findings_of(&mut files);
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        Report { version: VERSION, errors, warnings: findings.len() - errors, findings, needs: needs_of(&files), files }
    }

    pub fn has_mistakes(&self) -> bool {
        self.errors > 0
    }
}

/// A script that another runs has been checked there, with that one's aliases and parameters. An imported file gets
/// its parameters and macros likewise, but its macros that nobody calls have been checked only by themselves.
fn forget_what_callers_supply(files: &mut [FileReport]) {
    let run: HashSet<PathBuf> = files.iter().flat_map(|file| file.details.scripts_run.clone()).collect();
    let imported: HashSet<PathBuf> = files.iter().flat_map(|file| file.details.imported.clone()).collect();

    for FileReport { details, .. } in files {
        // Of scripts that run one another, none is the caller.
        if run.contains(&details.path) && !details.scripts_run.contains(&details.path) {
            details.findings.clear();
            details.uses.clear();
        } else if imported.contains(&details.path) {
            details.uses.retain(|own| !matches!(own.kind, NeedKind::Parameter | NeedKind::Macro));
        }
    }
}

/// Each once, however many scripts import it or call its macro, in the order of the text.
fn findings_of(files: &mut [FileReport]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = files.iter_mut().flat_map(|file| file.details.findings.drain(..)).collect();
    let key = |finding: &Finding| {
        let file = finding.place.as_ref().map_or(&finding.script, |place| &place.file);
        (file.clone(), finding.place.clone(), finding.severity, finding.message.clone())
    };

    findings.sort_by_cached_key(key);
    findings.dedup_by_key(|finding| key(finding));
    findings
}

fn needs_of(files: &[FileReport]) -> Vec<Needed> {
    let mut needs: BTreeMap<(NeedKind, &str), Needed> = BTreeMap::new();
    let mut wanted_jars = HashSet::new();

    for file in files {
        let uses = &file.details.uses;
        // A statement that could not be read may name any class.
        let lacks_a_class = uses.iter().any(|own| own.kind == NeedKind::Class) || file.details.has_mistakes;

        for own in uses {
            let needed = needs.entry((own.kind, &own.name)).or_insert_with(|| Needed::first(own, file, files));
            needed.places.extend(own.place.clone());
            if own.kind == NeedKind::Jar && lacks_a_class {
                wanted_jars.insert(&own.name);
            }
        }
    }

    let mut needs: Vec<Needed> = needs.into_values().collect();
    for jar in needs.iter_mut().filter(|need| need.kind == NeedKind::Jar && !wanted_jars.contains(&need.name)) {
        jar.remark = Some("its scripts lack no class, so they may run without it".to_owned());
    }
    needs
}

impl Needed {
    fn first(own: &Use, user: &FileReport, files: &[FileReport]) -> Needed {
        let makes_it = |file: &&FileReport| match (&own.path, own.kind) {
            // What a parameter stands for differs from one script to the next.
            _ if own.name.contains('$') || file.name == user.name => false,
            (Some(path), _) => file.details.paths_written.iter().any(|written| path.starts_with(written)),
            (_, kind) => kind == NeedKind::Table && file.details.tables_made.contains(&own.name),
        };

        Needed {
            kind: own.kind,
            name: own.name.clone(),
            usual_jars: usual_jars(&own.name).filter(|_| own.kind == NeedKind::Class),
            made_by: files.iter().filter(makes_it).map(|file| file.name.clone()).collect(),
            remark: own.remark.clone(),
            places: BTreeSet::new(),
        }
    }
}
