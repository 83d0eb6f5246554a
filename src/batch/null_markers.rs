//! `pig.null.markers`: the texts that stand for null in a typed field.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, NullBuffer};
use serde::{Deserialize, Serialize};

use super::Strings;

/// How the setting names the empty text, which is what CSV has in an empty chararray.
const EMPTY: &str = "\"\"";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct NullMarkers(Arc<[Vec<u8>]>);

impl NullMarkers {
    pub const KEY: &str = "pig.null.markers";

    /// Reads the setting's value, which has commas between the markers, as in `NA, n/a, -999`.
    pub fn parse(setting: Option<&str>) -> NullMarkers {
        let markers = setting.unwrap_or_default().split(',').map(str::trim_ascii);
        let text_of = |marker: &str| if marker == EMPTY { Vec::new() } else { Vec::from(marker) };
        NullMarkers(markers.filter(|marker| !marker.is_empty()).map(text_of).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the whole text is a marker. Case counts, and spaces around the text do not.
    pub fn contains(&self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        self.0.iter().any(|marker| marker == text)
    }

    /// A null for each text that is a marker.
    pub fn nulls_in(&self, texts: &Strings) -> NullBuffer {
        NullBuffer::new(BooleanBuffer::collect_bool(texts.len(), |row| !self.contains(texts.get(row))))
    }
}
