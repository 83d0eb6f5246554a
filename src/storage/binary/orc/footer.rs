//! Reads the end of an ORC file: the stripes' statistics, the footer, the postscript that says how to read those two,
//! and one byte of that one's length.

use anyhow::{Context, Result, ensure};
use arrow_schema::Fields;
use orc_rust::ArrowReaderBuilder;
use orc_rust::proto::{self, ColumnStatistics, CompressionKind, Metadata, PostScript, StripeInformation};
use orc_rust::reader::ChunkReader;
use prost::Message;

use super::{MAGIC, chunks};

const MAX_DEPTH: usize = 100;
/// The longest postscript, and the byte of its length.
const LAST_BYTES: u64 = 256;

pub struct Footer {
    pub postscript: PostScript,
    pub contents: proto::Footer,
    metadata: Metadata,
    pub fields: Fields,
}

impl Footer {
    pub fn read(file: impl ChunkReader) -> Result<Footer> {
        let size = file.len();
        let last_bytes = file.get_bytes(size.saturating_sub(LAST_BYTES), size.min(LAST_BYTES))?;
        let postscript = postscript_in(&last_bytes).context("it does not end with a footer")?;
        let mut end = size - 1 - postscript.len() as u64;
        let postscript = PostScript::decode(postscript)?;

        let mut read_back = |len: u64| {
            end = end.checked_sub(len).context("its footer is longer than it is")?;
            chunks::decompress(&file.get_bytes(end, len)?, postscript.compression())
        };
        let contents = proto::Footer::decode(&read_back(postscript.footer_length())?[..])?;
        let metadata = Metadata::decode(&read_back(postscript.metadata_length())?[..])?;

        // orc-rust would follow a cycle among the types until the stack ran out.
        check_tree(&contents.types)?;
        let fields = ArrowReaderBuilder::try_new(file)?.schema().fields().clone();

        let row_count: u64 = contents.stripes.iter().map(StripeInformation::number_of_rows).sum();
        ensure!(row_count == contents.number_of_rows(), "its counts of rows differ");
        ensure!(contents.stripes.iter().all(|stripe| stripe.offset() < size), "a stripe is not in the file");

        Ok(Footer { postscript, contents, metadata, fields })
    }

    pub fn compression(&self) -> CompressionKind {
        self.postscript.compression()
    }

    /// Every type in the file is a column. This is the number of a field's outermost.
    pub fn column_of(&self, field: usize) -> u32 {
        self.contents.types[0].subtypes[field]
    }

    /// The statistics of each column in a stripe. They are empty if the file has none.
    pub fn stripe_statistics(&self, stripe: usize) -> &[ColumnStatistics] {
        self.metadata.stripe_stats.get(stripe).map_or(&[], |own| &own.col_stats)
    }

    /// Hive wraps each row of a transactional table in five fields that tell of the change.
    pub fn is_transactional(&self) -> bool {
        matches!(&self.fields[..], [first, _, _, _, _, last] if first.name() == "operation" && last.name() == "row")
    }
}

fn postscript_in(last_bytes: &[u8]) -> Option<&[u8]> {
    let (&len, before) = last_bytes.split_last()?;
    let start = before.len().checked_sub(len.into())?;
    let postscript = &before[start..];
    postscript.ends_with(MAGIC.as_bytes()).then_some(postscript)
}

/// In a tree, a type comes after the one that holds it, and only one does.
fn check_tree(types: &[proto::Type]) -> Result<()> {
    let mut depths = vec![0; types.len()];

    for (outer, ty) in types.iter().enumerate() {
        for &inner in &ty.subtypes {
            let inner = inner as usize;
            let is_unclaimed = depths.get(inner) == Some(&0);
            ensure!(inner > outer && is_unclaimed, "its types do not form a tree");

            depths[inner] = depths[outer] + 1;
            ensure!(depths[inner] <= MAX_DEPTH, "its types are nested more than {MAX_DEPTH} deep");
        }
    }
    Ok(())
}
