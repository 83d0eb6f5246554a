//! Cuts the text of tuples, bags and maps into slices of their parts, one level at a time.
//!
//! The text has no escapes. A field of a simple type runs to the next comma, or to the parenthesis if it is the last,
//! so it may hold any other bracket. Without a schema, brackets must balance.

use arrow_buffer::{NullBuffer, NullBufferBuilder};

use crate::batch::{Bags, Batch, Column, Data, Slot, Strings};
use crate::types::{Schema, Type};

/// A column of `ty`'s kind whose parts are still bytearrays. Malformed text gives null.
pub fn split(text: &Strings, ty: &Type) -> Column {
    let (mut parts, mut sizes) = (Vec::with_capacity(text.len() * 2), Vec::with_capacity(text.len()));
    let mut present = NullBufferBuilder::new(text.len());
    let fixed_width = if let Type::Tuple(Some(schema)) = ty { schema.len() } else { 0 };
    for mut rest in text.iter() {
        let before = parts.len();
        let is_read = read(&mut rest, ty, &mut |part| parts.push(Slot::within(text.data(), part))).is_some();
        if !is_read {
            parts.truncate(before);
            parts.resize(before + fixed_width, Slot::default());
        }
        sizes.push(parts.len() - before);
        present.append(is_read);
    }
    let every = |first: usize, step: usize| text.with_slots(parts.iter().skip(first).step_by(step).copied().collect());
    let bytes = |strings| Column::from(Data::Bytearray(strings));
    let column = match ty {
        Type::Tuple(Some(_)) => Data::Tuple(Batch::new(
            text.len(),
            (0..fixed_width).map(|field| bytes(every(field, fixed_width))).collect(),
        ))
        .into(),
        Type::Tuple(None) => Column::tuples_from_lists(&Bags::from_sizes(sizes, Batch::of_column(bytes(every(0, 1))))),
        Type::Bag(_) => {
            Data::Bag(Bags::from_sizes(sizes, split(&every(0, 1), &Type::Tuple(ty.inner_schema().cloned())).as_rows()))
                .into()
        }
        _ => {
            let values = every(1, 2);
            let filled = NullBuffer::from_iter(values.slots().iter().map(|slot| !slot.is_empty()));
            let entries = Batch::new(values.len(), vec![bytes(every(0, 2)), bytes(values).with_nulls(Some(&filled))]);
            Column::from(Data::Map(Bags::from_sizes(sizes.into_iter().map(|size| size / 2), entries).into_maps()))
        }
    };
    column.with_nulls(present.finish().as_ref())
}

/// Moves past the next byte that is one of `any_of`. Returns that byte and the text before it.
#[inline(always)]
fn until<'a, const N: usize>(rest: &mut &'a [u8], any_of: [u8; N]) -> Option<(u8, &'a [u8])> {
    let before = rest.split_off(..rest.iter().position(|byte| any_of.contains(byte))?)?;
    Some((*rest.split_off_first()?, before))
}

/// As `until` a comma or `closer`, outside brackets.
#[inline(always)]
fn until_balanced<'a>(rest: &mut &'a [u8], closer: u8) -> Option<(u8, &'a [u8])> {
    let mut depth = 0usize;
    let len = rest.iter().position(|&byte| {
        let is_end = depth == 0 && (byte == b',' || byte == closer);
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_end
    });
    let before = rest.split_off(..len?)?;
    Some((*rest.split_off_first()?, before))
}

/// Moves past one value of `ty`, giving `part` its fields, its tuples, or its keys and values in turn.
#[inline(always)]
fn read<'a>(rest: &mut &'a [u8], ty: &Type, part: &mut impl FnMut(&'a [u8])) -> Option<()> {
    match ty {
        Type::Tuple(schema) => {
            until(rest, [b'('])?;
            read_fields(rest, schema.as_ref(), part)
        }
        Type::Bag(_) => {
            until(rest, [b'{'])?;
            loop {
                *rest = &rest[rest.iter().position(|byte| matches!(byte, b'(' | b'}'))?..];
                let start = *rest;
                if *rest.split_off_first()? == b'}' {
                    return Some(());
                }
                read_fields(rest, ty.inner_schema(), &mut |_| {})?;
                part(&start[..start.len() - rest.len()]);
            }
        }
        _ => {
            until(rest, [b'['])?;
            let mut end = if rest.first() == Some(&b']') { *rest.split_off_first()? } else { b',' };
            while end == b',' {
                part(until(rest, [b'#']).filter(|(_, key)| !key.is_empty())?.1);
                let value;
                (end, value) = until_balanced(rest, b']')?;
                part(value);
            }
            Some(())
        }
    }
}

fn skip(rest: &mut &[u8], ty: &Type) -> Option<()> {
    read(rest, ty, &mut |_| {})
}

/// Reads a tuple after its opening parenthesis.
#[inline(always)]
fn read_fields<'a>(rest: &mut &'a [u8], schema: Option<&Schema>, part: &mut impl FnMut(&'a [u8])) -> Option<()> {
    let Some(schema) = schema else {
        loop {
            let (end, field) = until_balanced(rest, b')')?;
            part(field);
            if end == b')' {
                return Some(());
            }
        }
    };
    for (index, field) in schema.iter().enumerate() {
        let (start, end) = (*rest, if index + 1 == schema.len() { b')' } else { b',' });
        if field.ty.is_complex() && rest.first() != Some(&end) {
            skip(rest, &field.ty)?;
        }
        until(rest, [end])?;
        part(&start[..start.len() - rest.len() - 1]);
    }
    Some(())
}
