//! Hive's RCFile: groups of rows, with each column's values together and compressed apart from the others.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use arrow_buffer::Buffer;

use super::container::{Container, DAMAGED};
use super::cursor::{Cursor, write_hadoop_long, write_hadoop_text, write_size};
use super::sequence_file::{Header, MARK_ESCAPE};
use crate::batch::{Need, Slot, Strings};
use crate::storage::{Codec, Framing, InputFile, unique_bytes};

const COLUMN_COUNT_KEY: &[u8] = b"hive.io.rcfile.column.number";
/// Hive's default.
const GROUP_BYTES: usize = 4 << 20;
/// A count past this is taken for damage. A run of empty values takes a few bytes, however long it is.
const MAX_GROUP_ROWS: usize = 1 << 28;

/// Gives `visit` each group's number of rows, and the columns that are needed, until it gives false.
pub fn read(
    file: &InputFile,
    range: Range<u64>,
    need: &Need,
    mut visit: impl FnMut(usize, Vec<Option<Strings>>) -> Result<bool>,
) -> Result<bool> {
    let mut input = Container::open(file)?;
    let header = Header::read(&mut input, "an RC")?;
    ensure!(header.is_columnar(), "it is a SequenceFile; load it `USING SequenceFileLoader`");
    let Some(mut input) = input.enter(range, &header.escaped_mark(), 0)? else { return Ok(true) };
    while !input.is_at_end() {
        if input.int()? == MARK_ESCAPE {
            if input.pass_mark(&header.mark, 4)? {
                continue;
            }
            break;
        }
        let (_plain_len, packed_len) = (input.int()?, input.int()?);
        let index = header.codec.decompress(input.bytes(packed_len)?)?;
        let mut index = Cursor::new(&index);
        let rows = index.hadoop_size().filter(|&rows| rows <= MAX_GROUP_ROWS).context(DAMAGED)?;
        let mut columns = Vec::new();
        while index.remaining() > 0 {
            let mut entry = || {
                Some((index.hadoop_long()?, index.hadoop_size()?, index.hadoop_size().and_then(|len| index.take(len))?))
            };
            let (packed_len, plain_len, lengths) = entry().context(DAMAGED)?;
            if need.field(columns.len()).is_nothing() {
                input.skip(packed_len)?;
                columns.push(None);
                continue;
            }
            let bytes = header.codec.decompress(input.bytes(packed_len)?)?;
            let slots = slots_of(lengths, &bytes, rows).filter(|_| bytes.len() == plain_len).context(DAMAGED)?;
            columns.push(Some(Strings::new(Buffer::from_vec(bytes), slots)));
        }
        if !visit(rows, columns)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// In `lengths`, `!n` stands for the last length `n` more times.
fn slots_of(lengths: &[u8], bytes: &[u8], rows: usize) -> Option<Vec<Slot>> {
    let (mut lengths, mut bytes, mut slots) = (Cursor::new(lengths), Cursor::new(bytes), Vec::new());
    while lengths.remaining() > 0 {
        let (len, count) = match lengths.hadoop_long()? {
            len @ 0.. => (len as usize, 1),
            run => (slots.last().copied().map(Slot::len)?, Some(!run as usize).filter(|&count| count <= rows)?),
        };
        for _ in 0..count {
            slots.push(bytes.slot(len)?);
        }
    }
    (slots.len() == rows && bytes.remaining() == 0).then_some(slots)
}

/// For a new file.
pub fn start(width: usize, codec: Codec) -> (Header, Framing) {
    let metadata = vec![[COLUMN_COUNT_KEY.to_vec(), width.to_string().into_bytes()]];
    let header = Header { codec, metadata, mark: unique_bytes(), ..Header::default() };
    let mut bytes = b"RCF\x01".to_vec();
    header.write_rest(&mut bytes);
    (header, Framing { header: bytes, block_bytes: GROUP_BYTES, ..Framing::default() })
}

pub fn write_group(header: &Header, rows: usize, columns: &[Strings], out: &mut Vec<u8>) -> Result<()> {
    let (mut index, mut values) = (Vec::new(), Vec::new());
    write_hadoop_long(rows as i64, &mut index);
    for column in columns {
        let (plain, mut lengths) = (Strings::packed(&[column]).0, Vec::new());
        for run in column.slots().chunk_by(|a, b| a.len() == b.len()) {
            write_hadoop_long(run[0].len() as i64, &mut lengths);
            if run.len() > 1 {
                write_hadoop_long(!(run.len() as i64 - 1), &mut lengths);
            }
        }
        let packed = header.codec.compress(&plain)?;
        [packed.len(), plain.len()].into_iter().for_each(|len| write_hadoop_long(len as i64, &mut index));
        write_hadoop_text(&lengths, &mut index);
        values.extend(packed);
    }
    let packed_index = header.codec.compress(&index)?;
    out.extend(header.escaped_mark());
    [index.len() + values.len(), index.len(), packed_index.len()].into_iter().for_each(|len| write_size(len, out));
    out.extend(packed_index);
    out.extend(values);
    Ok(())
}
