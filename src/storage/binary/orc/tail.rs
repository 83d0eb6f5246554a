//! Checks the end of an ORC file for what orc-rust takes on trust: that it has the format's mark, and that its types
//! form a tree. The library would follow a cycle among them until the stack ran out.

use anyhow::{Context, Result, ensure};
use orc_rust::proto::{CompressionKind, Footer, PostScript};
use prost::Message;

use crate::storage::binary::arrow_files::RandomAccess;
use crate::storage::codec::read_block;

const MAX_DEPTH: usize = 100;
/// A chunk's length has 23 bits.
pub const MAX_CHUNK_BYTES: usize = (1 << 23) - 1;

pub fn check(file: &RandomAccess) -> Result<()> {
    let last = file.bytes(file.size.saturating_sub(256), file.size.min(256))?;
    let postscript = last.split_last().and_then(|(&len, rest)| rest.get(rest.len().checked_sub(len.into())?..));
    let postscript = postscript.filter(|bytes| bytes.ends_with(b"ORC")).context("it does not end with a footer")?;
    let (end, postscript) = (file.size - 1 - postscript.len() as u64, PostScript::decode(postscript)?);
    let start = end.checked_sub(postscript.footer_length()).context("its footer is longer than it is")?;
    let Some(footer) = unpacked(&file.bytes(start, end - start)?, &postscript)? else { return Ok(()) };
    let types = Footer::decode(&footer[..])?.types;
    let mut depths = vec![0; types.len()];
    for (outer, inner) in
        types.iter().enumerate().flat_map(|(at, ty)| ty.subtypes.iter().map(move |&inner| (at, inner as usize)))
    {
        ensure!(inner > outer && depths.get(inner) == Some(&0), "its types do not form a tree");
        depths[inner] = depths[outer] + 1;
        ensure!(depths[inner] <= MAX_DEPTH, "its types are nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

/// `None` for LZO, which only the library reads.
fn unpacked(mut packed: &[u8], postscript: &PostScript) -> Result<Option<Vec<u8>>> {
    if postscript.compression() == CompressionKind::None {
        return Ok(Some(packed.to_vec()));
    }
    let mut bytes = Vec::new();
    while let Some((&[a, b, c], rest)) = packed.split_first_chunk() {
        let chunk;
        (chunk, packed) =
            rest.split_at_checked(u32::from_le_bytes([a, b, c, 0]) as usize >> 1).context("a chunk is cut short")?;
        bytes.extend(match postscript.compression() {
            _ if a & 1 == 1 => chunk.to_vec(),
            CompressionKind::Zlib => read_block(flate2::bufread::DeflateDecoder::new(chunk), chunk.len())?,
            CompressionKind::Zstd => read_block(zstd::Decoder::with_buffer(chunk)?, chunk.len())?,
            CompressionKind::Snappy => snap::raw::Decoder::new().decompress_vec(chunk)?,
            // No byte of lz4 stands for more than 255.
            CompressionKind::Lz4 => lz4_flex::block::decompress(chunk, (chunk.len() * 255).min(MAX_CHUNK_BYTES))?,
            _ => return Ok(None),
        });
    }
    Ok(Some(bytes))
}
