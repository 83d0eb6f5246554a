//! Converts a file's column whose type its table no longer has, where Hive does that otherwise than the plan's cast.

use arrow_schema::DataType;

use crate::batch::{Column, Data, Strings};
use crate::storage::column_type::Columns;
use crate::types::hive_type::HiveType;
use crate::types::{Value, iso8601};

/// The types that a table declares. The default has none, and is for a file that is in no table.
#[derive(Default)]
pub struct TableTypes {
    pub columns: Columns,
    /// Hive's reader of ORC makes `TRUE` of a boolean, and that of Parquet `true`.
    pub has_capital_booleans: bool,
}

impl TableTypes {
    /// `index` is the column's place in the table. `None` leaves it to the cast.
    pub fn convert(&self, index: usize, column: &Column, stored: &DataType) -> Option<Column> {
        let (_, declared) = self.columns.get(index)?;
        let is_text = matches!(declared, HiveType::String | HiveType::Varchar(_) | HiveType::Char(_));

        let has_time = match stored {
            // The cast reads the date from its text.
            DataType::Timestamp(..) if matches!(declared, HiveType::Date) => false,
            DataType::Timestamp(..) if is_text => true,
            DataType::Date32 | DataType::Decimal128(..) if is_text => false,
            DataType::Boolean if is_text && self.has_capital_booleans => false,
            _ => return None,
        };

        let texts = Strings::build(column.len(), |row, out| match column.value(row) {
            Value::DateTime(moment) => iso8601::write_timestamp(moment, has_time, out),
            Value::Boolean(truth) => out.extend(if truth { "TRUE" } else { "FALSE" }.bytes()),
            Value::BigDecimal(number) => out.extend(number.normalized().to_plain_string().bytes()),
            _ => {}
        });
        Some(Column::new(Data::Chararray(texts), column.validity()))
    }
}
