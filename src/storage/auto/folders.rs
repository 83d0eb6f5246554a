//! The `key=value` folders above the files, as further fields.

use std::path::Path;

use indexmap::IndexSet;

use super::Survey;
use crate::storage::hive::{partition_value, partitions_of};
use crate::storage::text::delimited::header::names;
use crate::storage::text::delimited::inference::{Look, is_iso_datetime};
use crate::types::{Field, Schema, Type, Value};

/// The files' own fields, and then one for each key that is not among them.
pub fn with_keys(own: &Schema, survey: &mut Survey, working_folder: &Path) -> Schema {
    if survey.options.folders.is_none() {
        let keys = keys_of(own, survey, working_folder);
        survey.options.folders = Some(keys).filter(|keys| !keys.is_empty());
    }

    let keys = survey.options.folders.as_deref().unwrap_or_default();
    let fields = names(keys).into_iter().zip(keys).map(|(name, key)| Field::named(name, type_of(key, survey)));
    own.iter().cloned().chain(fields).collect()
}

/// Folders above the working one tell where the user is, and nothing about the rows.
pub fn keys_of(own: &Schema, survey: &Survey, working_folder: &Path) -> Vec<String> {
    let paths = survey.files.iter().map(|file| file.path.strip_prefix(working_folder).unwrap_or(&file.path));
    let keys: IndexSet<&str> = paths.flat_map(partitions_of).map(|(key, _)| key).collect();

    let is_word = |key: &&str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_new = |key: &&str| own.names().all(|name| !name.eq_ignore_ascii_case(key));
    keys.into_iter().filter(is_word).filter(is_new).map(str::to_owned).collect()
}

fn type_of(key: &str, survey: &Survey) -> Type {
    let values = survey.files.iter().filter_map(|file| partition_value(&file.path, key));
    let texts: IndexSet<String> =
        values.filter(|value| !value.is_null()).map(|value: Value| value.to_string()).collect();

    if !texts.is_empty() && texts.iter().all(|text| is_iso_datetime(text.as_bytes())) {
        return Type::DateTime;
    }
    // A folder that is named `NA` is not a null.
    let look_of = |text: &String| Some(Look::of(text.as_bytes())).filter(|&look| look != Look::Missing);
    texts.iter().map(|text| look_of(text).unwrap_or(Look::Text)).fold(Look::Missing, Look::joined).to_type()
}
