//! Hadoop's SequenceFile: keys and values, plain or compressed by record or by block.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use arrow_buffer::Buffer;

use super::container::{BATCH_BYTES, Container, DAMAGED};
use super::cursor::{Cursor, write_hadoop_long, write_hadoop_text, write_size};
use super::not_in_format;
use crate::batch::{Slot, Strings};
use crate::storage::{Codec, Framing, InputFile, Target, unique_bytes};

/// Stands in place of a record's length, before a mark.
pub const MARK_ESCAPE: i64 = -1;
const VERSION: u8 = 6;

/// An RCFile has one too.
#[derive(Clone, Default)]
pub struct Header {
    /// The classes of the keys and of the values.
    pub classes: [String; 2],
    pub codec: Codec,
    pub has_blocks: bool,
    pub metadata: Vec<[Vec<u8>; 2]>,
    pub mark: [u8; 16],
}

impl Header {
    /// `format` is for the error if the file is neither kind.
    pub fn read(input: &mut Container, format: &str) -> Result<Header> {
        let head = input.head()?;
        ensure!(
            matches!(head, [b'S', b'E', b'Q', 1..=VERSION, ..] | [b'R', b'C', b'F', 1, ..]),
            not_in_format(head, format)
        );
        let ([kind, _, _, version], mut header) = (input.array()?, Header::default());
        let name = |input: &mut Container| input.text().map(|text| String::from_utf8_lossy(&text).into_owned());
        if kind == b'S' {
            ensure!(
                version == VERSION,
                "it is a SequenceFile of version {version}, and only version {VERSION} is read"
            );
            header.classes = [name(input)?, name(input)?];
        }
        let is_compressed = input.array()? != [0];
        header.has_blocks = kind == b'S' && input.array()? != [0];
        if is_compressed {
            header.codec = Codec::of_hadoop_class(&name(input)?)?;
        }
        header.metadata = (0..input.int()?).map(|_| Ok([input.text()?, input.text()?])).collect::<Result<_>>()?;
        header.mark = input.array()?;
        Ok(header)
    }

    pub fn is_columnar(&self) -> bool {
        self.classes[0].is_empty() || self.classes[0].ends_with("RCFile$KeyBuffer")
    }

    /// A file's header, from whether it is compressed on.
    pub fn write_rest(&self, out: &mut Vec<u8>) {
        out.push(u8::from(self.codec != Codec::Plain));
        out.extend((!self.is_columnar()).then_some(u8::from(self.has_blocks)));
        self.codec.hadoop_class().iter().for_each(|class| write_hadoop_text(class.as_bytes(), out));
        write_size(self.metadata.len(), out);
        self.metadata.iter().flatten().for_each(|text| write_hadoop_text(text, out));
        out.extend(self.mark);
    }

    pub fn escaped_mark(&self) -> Vec<u8> {
        [&(MARK_ESCAPE as i32).to_be_bytes()[..], &self.mark].concat()
    }

    /// For a new SequenceFile.
    pub fn start(classes: [&str; 2], target: &Target) -> (Header, Framing) {
        let keys = ["mapreduce.output.fileoutputformat.compress.type", "mapred.output.compression.type"];
        let unit = keys.iter().find_map(|key| target.places.config.get(key)).unwrap_or_default().to_uppercase();
        let codec = if unit == "NONE" { Codec::Plain } else { target.codec };
        let has_blocks = codec != Codec::Plain && unit != "RECORD";
        let header = Header {
            classes: classes.map(str::to_owned),
            codec,
            has_blocks,
            metadata: Vec::new(),
            mark: unique_bytes(),
        };
        let mut bytes = vec![b'S', b'E', b'Q', VERSION];
        classes.iter().for_each(|class| write_hadoop_text(class.as_bytes(), &mut bytes));
        header.write_rest(&mut bytes);
        (header, Framing { header: bytes, block_bytes: if has_blocks { 1 << 20 } else { 0 }, ..Framing::default() })
    }

    /// Keys and values are as their classes write them.
    pub fn write_records(&self, keys: &Strings, values: &Strings, out: &mut Vec<u8>) -> Result<()> {
        out.extend(self.escaped_mark());
        if self.has_blocks {
            write_hadoop_long(keys.len() as i64, out);
            for strings in [keys, values] {
                let mut lengths = Vec::new();
                strings.iter().for_each(|bytes| write_hadoop_long(bytes.len() as i64, &mut lengths));
                write_hadoop_text(&self.codec.compress(&lengths)?, out);
                write_hadoop_text(&self.codec.compress(&Strings::packed(&[strings]).0)?, out);
            }
            return Ok(());
        }
        for (key, value) in keys.iter().zip(values.iter()) {
            let packed = (self.codec != Codec::Plain).then(|| self.codec.compress(value)).transpose()?;
            let value = packed.as_deref().unwrap_or(value);
            write_size(key.len() + value.len(), out);
            write_size(key.len(), out);
            out.extend_from_slice(key);
            out.extend_from_slice(value);
        }
        Ok(())
    }
}

/// Gives `visit` the keys and values in the range, some at a time, until it gives false.
pub fn read(
    file: &InputFile,
    range: Range<u64>,
    mut visit: impl FnMut(&Header, [Strings; 2]) -> Result<bool>,
) -> Result<bool> {
    let mut input = Container::open(file)?;
    let header = Header::read(&mut input, "a Hadoop sequence")?;
    ensure!(!header.is_columnar(), "it is an RCFile; load it `USING HiveColumnarLoader`");
    let mut is_after_mark = range.start > input.position();
    let Some(mut input) = input.enter(range, &header.escaped_mark(), 0)? else { return Ok(true) };
    let mut is_ours = true;
    while is_ours && !input.is_at_end() {
        let records = if header.has_blocks {
            if !std::mem::take(&mut is_after_mark) {
                ensure!(input.int()? == MARK_ESCAPE, DAMAGED);
                if !input.pass_mark(&header.mark, 4)? {
                    break;
                }
            }
            let count = input.hadoop_long()?;
            [read_block(&mut input, header.codec, count)?, read_block(&mut input, header.codec, count)?]
        } else {
            read_records(&mut input, &header, &mut is_ours)?
        };
        if !visit(&header, records)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn read_block(input: &mut Container, codec: Codec, count: i64) -> Result<Strings> {
    let (lengths, bytes) = (codec.decompress(input.text()?)?, codec.decompress(input.text()?)?);
    let (mut lengths, mut cursor) = (Cursor::new(&lengths), Cursor::new(&bytes));
    let slots: Option<Vec<Slot>> = (0..count).map(|_| cursor.slot(lengths.hadoop_size()?)).collect();
    let slots = slots.filter(|_| lengths.remaining() + cursor.remaining() == 0).context(DAMAGED)?;
    Ok(Strings::new(Buffer::from_vec(bytes), slots))
}

fn read_records(input: &mut Container, header: &Header, is_ours: &mut bool) -> Result<[Strings; 2]> {
    let (mut bytes, mut keys, mut values) = (Vec::with_capacity(BATCH_BYTES + 4096), Vec::new(), Vec::new());
    while *is_ours && !input.is_at_end() && bytes.len() + keys.len() < BATCH_BYTES {
        let len = input.int()?;
        if len == MARK_ESCAPE {
            *is_ours = input.pass_mark(&header.mark, 4)?;
            continue;
        }
        let (key_len, start) = (input.int()?, bytes.len());
        ensure!((0..=len).contains(&key_len), DAMAGED);
        if header.codec == Codec::Plain {
            input.append(len, &mut bytes)?;
        } else {
            input.append(key_len, &mut bytes)?;
            bytes.extend(header.codec.decompress(input.bytes(len - key_len)?)?);
        }
        keys.push(Slot::new(start, key_len as usize));
        values.push(Slot::new(start + key_len as usize, bytes.len() - start - key_len as usize));
    }
    let bytes = Buffer::from_vec(bytes);
    Ok([keys, values].map(|slots| Strings::new(bytes.clone(), slots)))
}
