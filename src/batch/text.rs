//! The text form of columns, as DUMP and PigStorage write it.

use super::{Batch, Column, Data, append_bytes};
use crate::types::{DateTime, iso8601, number, write_separated};

#[inline(always)]
pub fn write_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    if column.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
        return;
    }
    match &column.data {
        Data::Bytearray(strings) | Data::Chararray(strings) => append_bytes(strings.data(), strings.slots()[row], out),
        Data::Int(values) => number::write_long(values[row].into(), out),
        Data::Long(values) => number::write_long(values[row], out),
        _ => write_rare_cell(column, row, out),
    }
}

fn write_rare_cell(column: &Column, row: usize, out: &mut Vec<u8>) {
    match &column.data {
        Data::Double(values) => number::write_double(values[row], out),
        Data::DateTime(values) => iso8601::write(DateTime::unpack(values[row]), out),
        Data::Tuple(fields) => write_tuple(fields, row, out),
        Data::Bag(bags) => {
            write_separated(b"{}", bags.slots()[row].range(), out, |at, out| write_tuple(bags.rows(), at, out))
        }
        Data::Map(maps) => write_separated(b"[]", maps.slots()[row].range(), out, |at, out| {
            write_cell(&maps.rows().columns()[0], at, out);
            out.push(b'#');
            write_cell(&maps.rows().columns()[1], at, out);
        }),
        Data::Dynamic(values) => values[row].write_text(out),
        _ => column.value(row).write_text(out),
    }
}

pub fn write_tuple(rows: &Batch, row: usize, out: &mut Vec<u8>) {
    write_separated(b"()", &rows.columns()[..rows.width_of(row)], out, |column, out| write_cell(column, row, out));
}
