//! The batch: many tuples, held as columns. It is both a piece of a relation and a column of tuples.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use super::column::gather;
use super::{Bags, Column, Data, NO_ROW, Slot};
use crate::types::Value;

/// Uneven rows are held as columns while that takes at most this many times their own cells.
const MOST_PADDING_FACTOR: usize = 16;
/// This many cells of padding are allowed in any case.
const FREE_PADDING_CELLS: usize = 1 << 20;

#[derive(Clone)]
pub struct Batch {
    len: usize,
    columns: Vec<Column>,
    /// Each row's number of fields, where they differ. Columns are null past a row's end.
    widths: Option<ScalarBuffer<u32>>,
    /// In a job that keeps rejects, the row of its pass's source that each row has come from. Picking rows out keeps
    /// these numbers, and making a batch of other columns does not.
    source_rows: Option<Arc<[u32]>>,
}

impl Batch {
    pub fn new(len: usize, columns: Vec<Column>) -> Batch {
        debug_assert!(columns.iter().all(|column| column.len() == len));
        Batch { len, columns, widths: None, source_rows: None }
    }

    pub fn of_column(column: Column) -> Batch {
        Batch::new(column.len(), vec![column])
    }

    /// Rows that each have their own width. Columns that no row reaches are dropped.
    pub fn ragged(mut columns: Vec<Column>, widths: Vec<u32>) -> Batch {
        if let Some(&widest) = widths.iter().max() {
            columns.truncate(widest as usize);
        }

        let is_ragged = widths.iter().any(|&width| width as usize != columns.len());
        Batch { len: widths.len(), columns, widths: is_ragged.then(|| widths.into()), source_rows: None }
    }

    /// The same rows, with other contents in as many columns.
    pub fn with_columns(&self, columns: Vec<Column>) -> Batch {
        Batch { len: self.len, columns, widths: self.widths.clone(), source_rows: None }
    }

    /// Has each row be its own source.
    pub fn numbered(self) -> Batch {
        Batch { source_rows: Some((0..self.len as u32).collect()), ..self }
    }

    /// Gives each row the source of the row of `input` that it was made from. Without `rows`, they go one to one.
    pub fn traced_to(self, input: &Batch, rows: Option<&[u32]>) -> Batch {
        let source_rows = input.source_rows.as_ref().map(|sources| match rows {
            Some(rows) => rows.iter().map(|&row| sources[row as usize]).collect(),
            None => sources.clone(),
        });
        Batch { source_rows, ..self }
    }

    pub fn has_sources(&self) -> bool {
        self.source_rows.is_some()
    }

    pub fn source_row(&self, row: usize) -> Option<usize> {
        self.source_rows.as_ref().map(|sources| sources[row] as usize)
    }

    pub fn map_columns(&self, change: impl FnMut(&Column) -> Column) -> Batch {
        self.with_columns(self.columns.iter().map(change).collect())
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub(super) fn columns_mut(&mut self) -> &mut [Column] {
        &mut self.columns
    }

    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// A field past the end of a row is null.
    pub fn field(&self, index: usize) -> Column {
        self.columns.get(index).cloned().unwrap_or_else(|| Column::null(self.len))
    }

    pub fn is_ragged(&self) -> bool {
        self.widths.is_some()
    }

    #[inline]
    pub fn width_of(&self, row: usize) -> usize {
        self.widths.as_ref().map_or(self.columns.len(), |widths| widths[row] as usize)
    }

    pub fn widths(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.len).map(|row| self.width_of(row) as u32)
    }

    /// Pads or cuts every row to `width` fields.
    pub fn resized(mut self, width: usize) -> Batch {
        self.columns.resize(width, Column::null(self.len));
        Batch::new(self.len, self.columns)
    }

    /// Every row from field `first` on.
    pub fn fields_from(&self, first: usize) -> Batch {
        let columns = self.columns.get(first..).unwrap_or_default().to_vec();
        match self.widths {
            Some(_) => Batch::ragged(columns, self.widths().map(|width| width.saturating_sub(first as u32)).collect()),
            None => Batch::new(self.len, columns),
        }
    }

    pub fn take(&self, rows: &[u32]) -> Batch {
        let columns = self.columns.iter().map(|column| column.take(rows)).collect();
        let taken = match &self.widths {
            Some(widths) => Batch::ragged(columns, gather(widths, rows)),
            None => Batch::new(rows.len(), columns),
        };
        taken.traced_to(self, Some(rows))
    }

    /// As `take`, where `NO_ROW` gives a row of `missing_width` nulls.
    pub fn take_or_null(&self, rows: &[u32], missing_width: usize) -> Batch {
        let mut columns: Vec<Column> = self.columns.iter().map(|column| column.take_or_null(rows)).collect();
        if !self.is_ragged() && columns.len() == missing_width {
            return Batch::new(rows.len(), columns);
        }

        columns.resize(columns.len().max(missing_width), Column::null(rows.len()));
        let width = |&row: &u32| if row == NO_ROW { missing_width } else { self.width_of(row as usize) } as u32;
        Batch::ragged(columns, rows.iter().map(width).collect())
    }

    pub fn filter(&self, keep: &BooleanBuffer) -> Batch {
        if keep.count_set_bits() == self.len { self.clone() } else { self.take(&super::set_rows(keep)) }
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        if rows.len() == self.len {
            return self.clone();
        }
        Batch {
            len: rows.len(),
            columns: self.columns.iter().map(|column| column.slice(rows.clone())).collect(),
            widths: self.widths.as_ref().map(|widths| widths.slice(rows.start, rows.len())),
            source_rows: self.source_rows.as_ref().map(|sources| sources[rows].into()),
        }
    }

    /// Slices of up to `rows` rows each.
    pub fn chunks(&self, rows: usize) -> impl Iterator<Item = Batch> {
        (0..self.len).step_by(rows).map(move |start| {
            let end = self.len.min(start.saturating_add(rows));
            self.slice(start..end)
        })
    }

    pub fn memory_size(&self) -> usize {
        let width_bytes = if self.is_ragged() { self.len * size_of::<u32>() } else { 0 };
        self.columns.iter().map(Column::memory_size).sum::<usize>() + width_bytes
    }

    /// Puts the parts' rows side by side: each part's fields start where those before it end, row by row.
    pub fn side_by_side(len: usize, parts: Vec<Batch>) -> Batch {
        let all_columns = |parts: Vec<Batch>| parts.into_iter().flat_map(Batch::into_columns).collect();
        let Some(first_ragged) = parts.iter().position(Batch::is_ragged) else {
            return Batch::new(len, all_columns(parts));
        };

        let widths = (0..len).map(|row| parts.iter().map(|part| part.width_of(row) as u32).sum()).collect();
        if first_ragged == parts.len() - 1 {
            return Batch::ragged(all_columns(parts), widths);
        }

        // The fields after a ragged part land in different columns from row to row.
        let (cells, places) = Batch::cells_by_row(len, &parts);
        Batch::from_cells(&cells, &places, widths)
    }

    /// All the parts' values as one column, and the places in it of each row's fields, row after row.
    pub fn cells_by_row(len: usize, parts: &[Batch]) -> (Column, Vec<u32>) {
        let columns: Vec<&Column> = parts.iter().flat_map(Batch::columns).collect();
        let mut places = Vec::with_capacity(len * columns.len());

        for row in 0..len {
            let mut first = 0;
            for part in parts {
                places.extend((first..first + part.width_of(row)).map(|column| (column * len + row) as u32));
                first += part.columns.len();
            }
        }
        (Column::concat(&columns), places)
    }

    /// Rows of the given widths, whose fields are the cells at `places`, row after row.
    fn from_cells(cells: &Column, places: &[u32], widths: Vec<u32>) -> Batch {
        let column = |field: u32| {
            let mut row_start = 0;
            let field_places = widths.iter().map(|&width| {
                let place = if field < width { places[(row_start + field) as usize] } else { NO_ROW };
                row_start += width;
                place
            });
            cells.take_or_null(&field_places.collect::<Vec<u32>>()).narrowed()
        };

        let widest = widths.iter().copied().max().unwrap_or(0);
        Batch::ragged((0..widest).map(column).collect(), widths)
    }
}

/// Whether rows this uneven would be mostly padding as columns.
pub(super) fn is_too_ragged(rows: usize, widest: usize, cells: usize) -> bool {
    rows * widest > MOST_PADDING_FACTOR * cells + FREE_PADDING_CELLS
}

impl Column {
    /// Turns each bag of single values into one tuple.
    pub fn tuples_from_lists(lists: &Bags) -> Column {
        let cells = lists.rows().field(0);

        let longest = lists.sizes().max().unwrap_or(0);
        if is_too_ragged(lists.len(), longest, lists.sizes().sum()) {
            let tuple = |list: &Slot| Value::Tuple(list.range().map(|at| cells.value(at)).collect());
            return Column::dynamic(lists.slots().iter().map(tuple).collect());
        }

        let widths = lists.sizes().map(|size| size as u32).collect();
        Data::Tuple(Batch::from_cells(&cells, &lists.row_numbers(), widths)).into()
    }

    /// A tuple as its fields, and any other value, null included, as a row of one field.
    pub fn as_rows(&self) -> Batch {
        match (&self.data, &self.nulls) {
            (Data::Tuple(fields), None) => fields.clone(),
            (Data::Tuple(fields), Some(nulls)) => {
                let rows = nulls.iter().enumerate().map(|(row, present)| if present { row as u32 } else { NO_ROW });
                fields.take_or_null(&rows.collect::<Vec<u32>>(), 1)
            }
            (Data::Dynamic(values), _) if values.iter().any(|value| matches!(value, Value::Tuple(_))) => {
                let row = |value| if let Value::Tuple(fields) = value { fields } else { vec![value] };
                Batch::from_rows(self.values().map(row).collect())
            }
            _ => Batch::of_column(self.clone()),
        }
    }

    /// The columns that tell these rows apart, as keys.
    pub fn keys_of_rows(rows: &Batch) -> Vec<Column> {
        if !rows.is_ragged() {
            return rows.columns().to_vec();
        }

        // Without their widths, a row that ends with a null would equal one that is shorter.
        let widths: Vec<i32> = rows.widths().map(|width| width as i32).collect();
        std::iter::once(Column::from(widths)).chain(rows.columns().iter().cloned()).collect()
    }

    /// Field `index` of each tuple.
    pub fn member(&self, index: usize) -> Column {
        if let Data::Tuple(fields) = &self.data {
            return fields.field(index).with_nulls(self.nulls.as_ref());
        }

        let member = |value| match value {
            Value::Tuple(mut fields) if index < fields.len() => fields.swap_remove(index),
            _ => Value::Null,
        };
        Column::from_values(self.values().map(member).collect())
    }
}
