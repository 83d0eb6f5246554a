//! Columns as Python and Java workers read and write them. Numbers are little-endian, and a blob is a `u32` size and
//! as many bytes. A column's length is known to its reader. It is a letter, and then:
//!
//! | letter | kind | contents |
//! | --- | --- | --- |
//! | `0` | nulls | nothing |
//! | `?` `i` `l` `f` `d` | boolean, int, long, float, double | a blob of values |
//! | `c` `b` | chararray, bytearray | a blob of `u32` ends, and a blob of values that each end with a NUL. A worker may leave out the ends, and is asked to repeat its reply if a value holds a NUL |
//! | `a` | chararray | as `c`, and all ASCII. Only pig sends it |
//! | `I` `D` | biginteger, bigdecimal | a chararray column |
//! | `@` | datetime | columns of milliseconds, offsets in seconds and zone names. With no offset, the time is local |
//! | `(` | tuples of one width | the width, and as many columns |
//! | `{` | bags | a blob of sizes, and a column of tuples |
//! | `[` | maps | a blob of sizes, a column of keys and a column of values |
//! | `n` | numbers, booleans or strings, some null | a blob of the null rows' numbers, and a column with anything in those rows |
//! | `*` | mixed | a count of parts, each a blob of row numbers and a column. Rows in no part are null |
//! | `=` | one value in every row | a column of one. Only a whole argument is sent so |

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::{BooleanBuffer, Buffer};
use bytemuck::Pod;

use crate::batch::{Bags, Batch, COPY_BYTES, Column, Data, Slot, Strings, copy_bytes, nulls_at};
use crate::expr::merge;
use crate::storage::for_each_place;
use crate::types::{DateTime, Type, Value, Zone, cast};

pub const DAMAGED: &str = "the worker's reply is damaged";

pub fn write_count(count: usize, out: &mut Vec<u8>) {
    out.extend((count as u32).to_le_bytes());
}

fn write_blob<T: Pod>(letter: Option<u8>, items: &[T], out: &mut Vec<u8>) {
    out.extend(letter);
    write_count(size_of_val(items), out);
    out.extend_from_slice(bytemuck::cast_slice(items));
}

fn write_sizes(letter: u8, slots: &[Slot], out: &mut Vec<u8>) {
    write_blob(Some(letter), &slots.iter().map(|slot| slot.len() as u32).collect::<Vec<u32>>(), out);
}

/// Whether all rows share one string, bag or map, as they do for a constant or a scalar.
pub fn is_repeated(column: &Column) -> bool {
    let slots = match &column.data {
        Data::Bytearray(strings) | Data::Chararray(strings) => strings.slots(),
        Data::Bag(bags) | Data::Map(bags) => bags.slots(),
        _ => return false,
    };
    column.nulls.is_none() && slots.len() > 1 && !slots[0].is_empty() && slots.iter().all(|slot| *slot == slots[0])
}

/// Rows of one width, with no large bag, as a column of tuples.
pub fn write_arguments(rows: &Batch, out: &mut Vec<u8>) {
    out.push(b'(');
    write_count(rows.columns().len(), out);
    for column in rows.columns() {
        if is_repeated(column) {
            out.push(b'=');
            write_column(&column.slice(0..1), out);
        } else {
            write_column(column, out);
        }
    }
}

/// For each batch, its length and a column of tuples.
pub fn rows_as_values(batches: &[Batch]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for rows in batches {
        write_count(rows.len(), &mut out);
        write_column(&Data::Tuple(rows.in_memory()?.into_owned()).into(), &mut out);
        ensure!(u32::try_from(out.len()).is_ok(), "a batch of rows is over the limit of 4 GB");
    }
    Ok(out)
}

fn write_column(column: &Column, out: &mut Vec<u8>) {
    match &column.data {
        _ if column.is_empty() || column.is_all_null() => out.push(b'0'),
        Data::Dynamic(_) | Data::Decimal(_) => write_parts(column, rows_by_kind(column), out),
        Data::Tuple(fields) if fields.is_ragged() => write_parts(column, rows_by_kind(column), out),
        Data::Tuple(_) | Data::Bag(_) | Data::Map(_) | Data::DateTime(_) if column.nulls.is_some() => {
            write_parts(column, vec![column.present().set_indices_u32().collect()], out)
        }
        _ if column.nulls.is_some() => write_with_nulls(column, out),
        Data::Boolean(bits) => write_blob(Some(b'?'), &bits.iter().map(u8::from).collect::<Vec<u8>>(), out),
        Data::Int(values) => write_blob(Some(b'i'), values, out),
        Data::Long(values) => write_blob(Some(b'l'), values, out),
        Data::Float(values) => write_blob(Some(b'f'), values, out),
        Data::Double(values) => write_blob(Some(b'd'), values, out),
        Data::Chararray(strings) => write_strings(b'c', strings, out),
        Data::Bytearray(strings) => write_strings(b'b', strings, out),
        Data::DateTime(values) => {
            let moments = || values.iter().map(|&packed| DateTime::unpack(packed));
            let names = moments().map(|moment| moment.zone.name().map_or(Value::Null, Value::text));
            out.push(b'@');
            write_blob(Some(b'l'), &moments().map(|moment| moment.millis).collect::<Vec<_>>(), out);
            write_blob(Some(b'l'), &moments().map(|moment| moment.offset_millis() / 1000).collect::<Vec<_>>(), out);
            write_column(&Column::from_values(names.collect()), out);
        }
        Data::Tuple(fields) => {
            out.push(b'(');
            write_count(fields.columns().len(), out);
            fields.columns().iter().for_each(|field| write_column(field, out));
        }
        Data::Bag(bags) => {
            write_sizes(b'{', bags.slots(), out);
            write_column(&Data::Tuple(bags.dense().rows().clone()).into(), out);
        }
        Data::Map(maps) => {
            write_sizes(b'[', maps.slots(), out);
            let maps = maps.dense();
            (0..2).for_each(|at| write_column(&maps.rows().field(at), out));
        }
        Data::Null(_) | Data::LargeBag(..) => unreachable!("nulls are handled above, and large bags by the caller"),
    }
}

fn write_with_nulls(column: &Column, out: &mut Vec<u8>) {
    let nulls: Vec<u32> = (!&column.present()).set_indices_u32().collect();
    write_blob(Some(b'n'), &nulls, out);

    // A null may hide a long string.
    let emptied = |strings: &Strings| {
        let mut slots = strings.slots().to_vec();
        nulls.iter().for_each(|&row| slots[row as usize] = Slot::new(0, 0));
        strings.with_slots(slots)
    };
    match &column.data {
        Data::Chararray(strings) => write_strings(b'c', &emptied(strings), out),
        Data::Bytearray(strings) => write_strings(b'b', &emptied(strings), out),
        data => write_column(&data.clone().into(), out),
    }
}

fn write_strings(letter: u8, strings: &Strings, out: &mut Vec<u8>) {
    let start = out.len();
    out.push(letter);

    let ends_size = size_of::<u32>() * strings.len();
    write_count(ends_size, out);
    let ends_start = out.len();
    out.resize(ends_start + ends_size, 0);

    // Each value ends with a NUL, and copying may write a little past the last.
    let size = strings.byte_count() + strings.len();
    write_count(size, out);
    let values_start = out.len();
    out.resize(values_start + size + COPY_BYTES, 0);

    let (ends, values) = out[ends_start..].split_at_mut(values_start - ends_start);
    let data = strings.data();
    let mut end = 0;
    for (&slot, written_end) in strings.slots().iter().zip(ends.as_chunks_mut().0) {
        copy_bytes(data, slot, values, end);
        end += slot.len() + 1;
        values[end - 1] = 0;
        *written_end = (end as u32).to_le_bytes();
    }
    out.truncate(values_start + size);

    if letter == b'c' && out[values_start..].is_ascii() {
        out[start] = b'a';
    }
}

/// The rows that are not null, divided so that each part has values of one kind, and tuples of one width.
pub fn rows_by_kind(column: &Column) -> Vec<Vec<u32>> {
    let kind_of = |row: usize| match &column.data {
        Data::Tuple(fields) => (fields.width_of(row), "tuple"),
        Data::Dynamic(values) => match &values[row] {
            Value::Tuple(fields) => (fields.len(), "tuple"),
            Value::Bag(_) => (0, "bag"),
            value => (0, value.ty().name()),
        },
        _ => (0, ""),
    };

    let mut parts: BTreeMap<_, Vec<u32>> = BTreeMap::new();
    column.present().set_indices().for_each(|row| parts.entry(kind_of(row)).or_default().push(row as u32));
    parts.into_values().collect()
}

fn write_parts(column: &Column, parts: Vec<Vec<u32>>, out: &mut Vec<u8>) {
    out.push(b'*');
    write_count(parts.len(), out);

    for rows in parts {
        write_blob(None, &rows, out);
        let part = column.take(&rows).narrowed();
        let (Data::Dynamic(_) | Data::Decimal(_)) = &part.data else {
            write_column(&part, out);
            continue;
        };

        // Big numbers travel as text.
        out.push(if matches!(part.value(0), Value::BigInteger(_)) { b'I' } else { b'D' });
        write_strings(b'c', &part.strings(), out);
    }
}

/// A column of strings came without its ends, and one of them holds a NUL.
#[derive(Debug)]
pub struct NeedsEnds;

impl std::fmt::Display for NeedsEnds {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(DAMAGED)
    }
}

pub struct Reader<'a> {
    pub rest: &'a [u8],
    /// That of datetimes that name none.
    pub zone: Zone,
}

impl<'a> Reader<'a> {
    pub fn letter(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().context(DAMAGED)
    }

    fn count(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.rest.split_off(..4).context(DAMAGED)?.try_into()?) as usize)
    }

    fn blob<T: Pod>(&mut self) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(self.bytes()?))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        let size = self.count()?;
        self.rest.split_off(..size).context(DAMAGED)
    }

    fn rows(&mut self, len: usize) -> Result<Vec<u32>> {
        let rows: Vec<u32> = self.blob()?;
        ensure!(rows.iter().all(|&row| (row as usize) < len), DAMAGED);
        Ok(rows)
    }

    fn sizes(&mut self) -> Result<impl ExactSizeIterator<Item = usize> + Clone + use<>> {
        Ok(self.blob::<u32>()?.into_iter().map(|size| size as usize))
    }

    /// A length, and a column of it.
    pub fn counted_column(&mut self) -> Result<Column> {
        let len = self.count()?;
        self.column(len)
    }

    fn column(&mut self, len: usize) -> Result<Column> {
        let column: Column = match self.letter()? {
            b'0' => Column::null(len),
            b'?' => Data::Boolean(BooleanBuffer::from_iter(self.blob::<u8>()?.iter().map(|&byte| byte != 0))).into(),
            b'i' => self.blob::<i32>()?.into(),
            b'l' => self.blob::<i64>()?.into(),
            b'f' => self.blob::<f32>()?.into(),
            b'd' => self.blob::<f64>()?.into(),
            b'c' => Data::Chararray(self.strings(len)?).into(),
            b'b' => Data::Bytearray(self.strings(len)?).into(),
            b'I' => self.big_numbers(len, &Type::BigInteger)?,
            b'D' => self.big_numbers(len, &Type::BigDecimal)?,
            b'@' => self.datetimes(len)?,
            b'(' => {
                let fields = (0..self.count()?).map(|_| self.column(len)).collect::<Result<_>>()?;
                Data::Tuple(Batch::new(len, fields)).into()
            }
            b'{' => {
                let sizes = self.sizes()?;
                let tuples = self.column(sizes.clone().sum())?;
                Data::Bag(Bags::from_sizes(sizes, tuples.as_rows())).into()
            }
            b'[' => {
                let sizes = self.sizes()?;
                let entry_count = sizes.clone().sum();
                let keys_and_values = vec![self.column(entry_count)?, self.column(entry_count)?];
                Data::Map(Bags::from_sizes(sizes, Batch::new(entry_count, keys_and_values)).into_maps()).into()
            }
            b'n' => {
                let nulls = nulls_at(len, self.rows(len)?.into_iter().map(|row| row as usize));
                self.column(len)?.with_nulls(nulls.as_ref())
            }
            b'*' => {
                let mut parts = Vec::new();
                for _ in 0..self.count()? {
                    let rows = self.rows(len)?;
                    let part = self.column(rows.len())?;
                    parts.push((rows, part));
                }
                merge(len, parts)
            }
            _ => bail!(DAMAGED),
        };

        ensure!(column.len() == len, DAMAGED);
        Ok(column)
    }

    fn strings(&mut self, len: usize) -> Result<Strings> {
        let ends: Vec<u32> = self.blob()?;
        let data = self.bytes()?;

        // With no early exit, the comparisons can be made several at a time.
        let rises = ends.iter().zip(ends.iter().skip(1)).fold(true, |rises, (end, next)| rises & (end < next));
        ensure!(rises && ends.first() != Some(&0), DAMAGED);

        let mut slots = Vec::with_capacity(len.min(data.len()));
        let mut end = 0;
        let mut slot_to = |nul: usize| {
            let start = std::mem::replace(&mut end, nul + 1);
            Slot::new(start, nul - start)
        };
        if ends.is_empty() {
            for_each_place(data, 0, |nul| slots.push(slot_to(nul)));
            ensure!(slots.len() <= len, NeedsEnds);
        } else {
            slots.extend(ends.iter().map(|&end| slot_to(end as usize - 1)));
        }

        ensure!(end == data.len(), DAMAGED);
        Ok(Strings::new(Buffer::from_vec([data, &[0; COPY_BYTES]].concat()), slots))
    }

    fn big_numbers(&mut self, len: usize, ty: &Type) -> Result<Column> {
        let number = |text: &[u8]| {
            cast::from_text(text, ty, Zone::UTC).with_context(|| {
                format!("the function gave {:.60}, which is not {}", String::from_utf8_lossy(text), ty.described())
            })
        };
        Ok(Column::from_values(self.column(len)?.strings().iter().map(number).collect::<Result<_>>()?))
    }

    fn datetimes(&mut self, len: usize) -> Result<Column> {
        let millis = self.column(len)?;
        let offsets = self.column(len)?;
        let names = self.column(len)?.strings();

        let moment = |row: usize, millis: i64| match offsets.value(row).as_long() {
            Some(offset) => DateTime::new(millis, Zone::parse(names.get(row)).or(Zone::from_offset_seconds(offset))?),
            None => DateTime::from_local(millis, self.zone),
        };
        Ok((0..len).map(|row| moment(row, millis.value(row).as_long()?).map(DateTime::pack)).collect())
    }
}
