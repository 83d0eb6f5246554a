//! Gathers JSON values into columns, with a collector for each place in the schema.

use anyhow::Result;
use arrow_buffer::Buffer;

use super::fields::{FieldKeys, Found, note_unsampled};
use super::keys::Matching;
use super::scanner::Scanner;
use crate::batch::{Bags, Batch, Column, Data, Need, Slot, SourceChunk, Strings, nulls_at};
use crate::storage::Emit;
use crate::types::{Schema, Type};

/// Gathers the values at one place in the schema.
pub struct Collector {
    kind: Kind,
    len: usize,
    /// In ascending order.
    null_rows: Vec<usize>,
    /// Where the chunk has values of another kind than the schema's. `None` if they are no surprise.
    misfits: Option<Vec<usize>>,
}

enum Kind {
    /// The job does not read these values, so they are only counted.
    Unused,
    /// The text of simple values, and of anything where the schema expects one.
    Text(Vec<Slot>),
    Tuple {
        keys: FieldKeys,
        fields: Vec<Collector>,
    },
    /// Bags and maps. Each value ends at a row of `members`, which are tuples. A map's have a key and a value.
    List {
        is_map: bool,
        ends: Vec<usize>,
        members: Box<Collector>,
    },
}

impl Collector {
    pub fn new(ty: &Type, need: &Need, matching: &Matching) -> Collector {
        if need.is_nothing() {
            return Collector::of_kind(Kind::Unused);
        }

        let collector = match ty {
            Type::Tuple(Some(schema)) => Collector::named_tuple(schema, need, matching),
            Type::Bag(_) => {
                let tuples = match ty.inner_schema() {
                    Some(schema) => Collector::named_tuple(schema, need, matching),
                    None => Collector::unnamed_tuple(vec![Collector::text()]),
                };
                Collector::of_kind(Kind::List { is_map: false, ends: Vec::new(), members: Box::new(tuples) })
            }
            Type::Map(_) => {
                let values = Collector::new(&ty.map_values(), &Need::All, matching);
                let entries = Collector::unnamed_tuple(vec![Collector::text(), values]);
                Collector::of_kind(Kind::List { is_map: true, ends: Vec::new(), members: Box::new(entries) })
            }
            _ => Collector::text(),
        };
        Collector { misfits: matching.is_complete.then(Vec::new), ..collector }
    }

    fn of_kind(kind: Kind) -> Collector {
        Collector { kind, len: 0, null_rows: Vec::new(), misfits: None }
    }

    fn text() -> Collector {
        Collector::of_kind(Kind::Text(Vec::new()))
    }

    fn named_tuple(schema: &Schema, need: &Need, matching: &Matching) -> Collector {
        let field = |index: usize| {
            let (_, inner) = matching.field(index);
            Collector::new(&schema[index].ty, need.field(index), inner)
        };
        let fields = (0..schema.len()).map(field).collect();
        Collector::of_kind(Kind::Tuple { keys: FieldKeys::new(schema, matching, need), fields })
    }

    fn unnamed_tuple(fields: Vec<Collector>) -> Collector {
        Collector::of_kind(Kind::Tuple { keys: FieldKeys::unnamed(fields.len()), fields })
    }

    pub fn push_null(&mut self) {
        match &mut self.kind {
            Kind::Unused => {}
            Kind::Text(slots) => slots.push(Slot::default()),
            Kind::Tuple { fields, .. } => fields.iter_mut().for_each(Collector::push_null),
            Kind::List { ends, members, .. } => ends.push(members.len),
        }

        self.null_rows.push(self.len);
        self.len += 1;
    }

    /// Keeps the first `len` values, and drops what has been read of any after them.
    pub fn truncate(&mut self, len: usize) {
        match &mut self.kind {
            Kind::Unused => {}
            Kind::Text(slots) => slots.truncate(len),
            Kind::Tuple { fields, .. } => fields.iter_mut().for_each(|field| field.truncate(len)),
            Kind::List { ends, members, .. } => {
                ends.truncate(len);
                members.truncate(ends.last().copied().unwrap_or(0));
            }
        }

        self.len = self.len.min(len);
        self.null_rows.truncate(self.null_rows.partition_point(|&row| row < len));
    }

    /// Adds one value. `None` means that the text is not JSON.
    #[inline(always)]
    pub fn read(&mut self, scanner: &mut Scanner) -> Option<()> {
        match (&mut self.kind, scanner.peek()) {
            (Kind::Unused, _) => scanner.skip_value()?,
            (_, b'n') => return self.read_as_null(scanner),
            (Kind::Text(slots), _) => slots.push(scanner.value_text()?),
            _ => return self.read_nested(scanner),
        }
        self.len += 1;
        Some(())
    }

    #[inline(always)]
    fn read_as_null(&mut self, scanner: &mut Scanner) -> Option<()> {
        scanner.skip_value()?;
        self.push_null();
        Some(())
    }

    fn read_nested(&mut self, scanner: &mut Scanner) -> Option<()> {
        let row = self.len;
        match (&mut self.kind, scanner.peek()) {
            (Kind::Tuple { keys, fields }, b'{') if keys.are_named() => read_object(keys, fields, row, scanner)?,
            // A tuple of one field takes the whole value, as in a bag that is made of an array of strings.
            (Kind::Tuple { fields, .. }, _) if fields.len() == 1 => fields[0].read(scanner)?,
            (Kind::Tuple { fields, .. }, b'[') => read_by_position(fields, scanner)?,
            (Kind::List { is_map: false, ends, members }, b'[') => {
                scanner.each_member(b']', |scanner| members.read(scanner))?;
                ends.push(members.len);
            }
            (Kind::List { is_map: true, ends, members }, b'{') => {
                members.read_entries(scanner)?;
                ends.push(members.len);
            }
            // The value is not of the kind that the schema expects.
            _ => {
                self.misfits.iter_mut().for_each(|misfits| misfits.push(scanner.position()));
                return self.read_as_null(scanner);
            }
        }
        self.len += 1;
        Some(())
    }

    /// Adds a tuple of a key and a value for each member of an object.
    fn read_entries(&mut self, scanner: &mut Scanner) -> Option<()> {
        let Kind::Tuple { fields, .. } = &mut self.kind else { return None };
        let [keys, values] = &mut fields[..] else { return None };

        scanner.each_member(b'}', |scanner| {
            self.len += 1;
            if scanner.peek() != b'"' {
                return None;
            }
            keys.read(scanner)?;
            scanner.expect(b':')?;
            values.read(scanner)
        })
    }

    /// Tells the user, at every depth, of the keys that were not as expected.
    pub fn check_keys(&self, chunk: &SourceChunk, emit: Emit) -> Result<()> {
        let problem = "had a value of another kind than a sample had in its place, and it gave null";
        note_unsampled(chunk, problem, self.misfits.as_deref().unwrap_or_default(), emit)?;

        match &self.kind {
            Kind::Unused | Kind::Text(_) => Ok(()),
            Kind::List { members, .. } => members.check_keys(chunk, emit),
            Kind::Tuple { keys, fields } => {
                keys.refuse_conflict(chunk)?;
                keys.note_unknown(chunk, emit)?;

                let object_count = self.len - self.null_rows.len();
                keys.note_missing(chunk, object_count, |index| fields[index].is_used_but_all_null(), emit)?;

                fields.iter().try_for_each(|field| field.check_keys(chunk, emit))
            }
        }
    }

    fn is_used_but_all_null(&self) -> bool {
        !matches!(self.kind, Kind::Unused) && self.null_rows.len() == self.len
    }

    /// `text` is what the scanner's slots refer to.
    pub fn finish(self, text: &Buffer) -> Column {
        let data = match self.kind {
            Kind::Unused => return Column::null(self.len),
            Kind::Text(slots) => Data::Bytearray(Strings::new(text.clone(), slots)),
            Kind::Tuple { fields, .. } => {
                let columns = fields.into_iter().map(|field| field.finish(text)).collect();
                Data::Tuple(Batch::new(self.len, columns))
            }
            Kind::List { is_map, ends, members } => {
                let Data::Tuple(rows) = members.finish(text).data else { unreachable!("members are tuples") };
                let starts = std::iter::once(&0).chain(&ends);
                let sizes = ends.iter().zip(starts).map(|(end, start)| end - start);

                let bags = Bags::from_sizes(sizes, rows);
                if is_map { Data::Map(bags.into_maps()) } else { Data::Bag(bags) }
            }
        };
        Column::new(data, nulls_at(self.len, self.null_rows))
    }
}

/// Gives each field the array's element at its position. Further elements are dropped, and further fields are null.
fn read_by_position(fields: &mut [Collector], scanner: &mut Scanner) -> Option<()> {
    let mut unread = fields.iter_mut();
    scanner.each_member(b']', |scanner| match unread.next() {
        Some(field) => field.read(scanner),
        None => scanner.skip_value(),
    })?;

    unread.for_each(Collector::push_null);
    Some(())
}

/// Gives each field its value for `row` from an object. Of two keys for one field, the first counts.
#[inline(always)]
fn read_object(keys: &mut FieldKeys, fields: &mut [Collector], row: usize, scanner: &mut Scanner) -> Option<()> {
    keys.first_object.get_or_insert(scanner.position());
    let mut expected = 0;
    let mut filled = 0;

    scanner.each_member(b'}', |scanner| {
        // Keys mostly come in the schema's order.
        let field = if keys.keys.get(expected).is_some_and(|key| scanner.eat_key(key)) {
            expected
        } else {
            let key = scanner.key()?;
            let Some(Found { field, overrides }) = keys.find(scanner.text(key), scanner.position()) else {
                return scanner.skip_value();
            };
            if overrides && fields[field].len > row {
                fields[field].truncate(row);
                filled -= 1;
            }
            field
        };
        if fields[field].len > row {
            return scanner.skip_value();
        }

        expected = field + 1;
        filled += 1;
        fields[field].read(scanner)
    })?;

    if filled < fields.len() {
        fields.iter_mut().filter(|field| field.len == row).for_each(Collector::push_null);
    }
    Some(())
}
