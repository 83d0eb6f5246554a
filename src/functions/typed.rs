//! What kernels are written with: `typed!`, which lifts a plain typed function over columns, and a few helpers for
//! functions whose arguments may have any type.

use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use crate::batch::{Bags, Batch, Column, Data, NO_ROW, Slot, Strings, StringsBuilder, nulls_at};
use crate::types::{DateTime, Type, Value, Zone, cast};

/// Makes an `Overload` from a signature and a body, which gives an `Option` of the result. A null argument gives null
/// without running the body. The body may use `?` on a `Result`.
///
/// ```text
/// typed!((x: f64) -> f64 { Some(x.abs()) })
/// ```
///
/// `writes(out)` stands for a chararray that is never null. The body appends its bytes to `out`, and gives nothing:
///
/// ```text
/// typed!((moment: DateTime) -> writes(out) { iso8601::write(moment, out) })
/// ```
///
/// A body that needs the `Call` or the result's builder names them first, in brackets. After them may come `let`
/// statements, which run once for each batch:
///
/// ```text
/// typed!([call, out; let mut patterns = DatePatterns::default()] (moment: DateTime, pattern: Text) -> Text {
///     patterns.get(pattern)?.write(moment, &mut out.data);
///     Some(())
/// })
/// ```
macro_rules! typed {
    (($($arg:ident: $kind:ty),*) -> writes($bytes:ident) $body:block) => {
        typed!([call, builder] ($($arg: $kind),*) -> $crate::functions::typed::Text {
            let $bytes = &mut builder.data;
            let () = $body;
            Some(())
        })
    };
    (($($arg:ident: $kind:ty),*) -> $returns:ty $body:block) => {
        typed!([call, out] ($($arg: $kind),*) -> $returns $body)
    };
    ([$call:ident, $out:ident $(; $($setup:stmt);+)?] ($($arg:ident: $kind:ty),*) -> $returns:ty $body:block) => {{
        use $crate::functions::typed;
        let parameters = vec![$((stringify!($arg), <$kind as typed::Argument>::TYPE)),*];

        $crate::functions::Overload::scalar(parameters, <$returns as typed::Output>::TYPE, move |$call| {
            // Each argument's name stands for its column, then for its reader, and in the loop for one row's item.
            let [$($arg),*] = $call.arguments else { unreachable!("the registry checks the number of arguments") };
            $(let $arg = <$kind as typed::Argument>::read($arg);)*
            $($($setup)+)?

            let nulls = $crate::batch::Column::nulls_of_any($call.arguments);
            let mut present = arrow_buffer::NullBufferBuilder::new_with_len($call.len);
            let mut $out = <$returns as typed::Output>::start($call.len, $call.arguments);

            for row in 0..$call.len {
                $call.row = row;
                let result = if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                    None
                } else {
                    $(let $arg = <$kind as typed::Argument>::get(&$arg, row);)*
                    $body
                };

                if result.is_none() {
                    present.set_bit(row, false);
                }
                <$returns as typed::Output>::push(&mut $out, result);
            }

            Ok(<$returns as typed::Output>::finish($out).with_nulls(present.finish().as_ref()))
        })
    }};
}

/// A type that a parameter may have in `typed!`.
pub trait Argument {
    const TYPE: Type;
    /// A column, in the form from which items are quickest to get.
    type Reader;
    /// What the body is given for one row.
    type Item<'a>;

    fn read(column: &Column) -> Self::Reader;
    fn get(reader: &Self::Reader, row: usize) -> Self::Item<'_>;
}

/// A type that a result may have in `typed!`.
pub trait Output {
    const TYPE: Type;
    /// The results so far, which the body knows as `out`.
    type Builder;
    /// What the body gives for one row.
    type Item<'a>;

    /// Makes a builder with room for `len` rows.
    fn start(len: usize, arguments: &[Column]) -> Self::Builder;
    /// Ends a row. For `None` any value will do, since the row is made null afterwards.
    fn push(builder: &mut Self::Builder, item: Option<Self::Item<'_>>);
    fn finish(builder: Self::Builder) -> Column;
}

/// Makes `$item` an argument and an output of the type `$ty`. A column holds it as a `$native`, by way of `$pack` and
/// `$unpack`.
macro_rules! fixed_width {
    ($item:ty, $native:ty, $ty:expr, $unpack:expr, $pack:expr) => {
        impl Argument for $item {
            const TYPE: Type = $ty;
            type Reader = ScalarBuffer<$native>;
            type Item<'a> = $item;

            fn read(column: &Column) -> Self::Reader {
                column.primitives()
            }

            #[inline(always)]
            fn get(reader: &Self::Reader, row: usize) -> $item {
                $unpack(reader[row])
            }
        }

        impl Output for $item {
            const TYPE: Type = $ty;
            type Builder = Vec<$native>;
            type Item<'a> = $item;

            fn start(len: usize, _: &[Column]) -> Self::Builder {
                Vec::with_capacity(len)
            }

            #[inline(always)]
            fn push(builder: &mut Self::Builder, item: Option<$item>) {
                builder.push($pack(item.unwrap_or_default()));
            }

            fn finish(builder: Self::Builder) -> Column {
                builder.into()
            }
        }
    };
}

fixed_width!(i32, i32, Type::Int, i32::from, i32::from);
fixed_width!(i64, i64, Type::Long, i64::from, i64::from);
fixed_width!(f32, f32, Type::Float, f32::from, f32::from);
fixed_width!(f64, f64, Type::Double, f64::from, f64::from);
fixed_width!(DateTime, i128, Type::DateTime, DateTime::unpack, DateTime::pack);

impl Output for bool {
    const TYPE: Type = Type::Boolean;
    type Builder = Vec<bool>;
    type Item<'a> = bool;

    fn start(len: usize, _: &[Column]) -> Vec<bool> {
        Vec::with_capacity(len)
    }

    #[inline(always)]
    fn push(builder: &mut Vec<bool>, item: Option<bool>) {
        builder.push(item == Some(true));
    }

    fn finish(builder: Vec<bool>) -> Column {
        Data::Boolean(BooleanBuffer::collect_bool(builder.len(), |row| builder[row])).into()
    }
}

/// A chararray. As a result, the body appends it to `out.data` and gives `Some(())`.
pub struct Text;

impl Argument for Text {
    const TYPE: Type = Type::Chararray;
    type Reader = Strings;
    type Item<'a> = &'a [u8];

    fn read(column: &Column) -> Strings {
        column.strings()
    }

    #[inline(always)]
    fn get(reader: &Strings, row: usize) -> &[u8] {
        reader.get(row)
    }
}

impl Output for Text {
    const TYPE: Type = Type::Chararray;
    type Builder = StringsBuilder;
    type Item<'a> = ();

    fn start(len: usize, _: &[Column]) -> StringsBuilder {
        const LIKELY_BYTES_PER_ROW: usize = 24;
        StringsBuilder::with_capacity(len, len * LIKELY_BYTES_PER_ROW)
    }

    #[inline(always)]
    fn push(builder: &mut StringsBuilder, _: Option<()>) {
        builder.end_value();
    }

    fn finish(builder: StringsBuilder) -> Column {
        Data::Chararray(builder.finish()).into()
    }
}

/// Slices of the first argument, which are not copied.
pub struct Pieces {
    source: Strings,
    slots: Vec<Slot>,
    /// For results that hold several pieces, how many each row has.
    sizes: Vec<usize>,
    /// Where the current row's pieces start in `slots`.
    row_start: usize,
    /// The places in `slots` of the pieces that are null.
    missing: Vec<usize>,
}

impl Pieces {
    fn new(capacity: usize, arguments: &[Column]) -> Pieces {
        let source = arguments[0].strings();
        Pieces { source, slots: Vec::with_capacity(capacity), sizes: Vec::new(), row_start: 0, missing: Vec::new() }
    }

    /// Adds a piece to the current row. It must lie within the first argument.
    #[inline(always)]
    pub fn add(&mut self, piece: &[u8]) {
        self.slots.push(Slot::within(self.source.data(), piece));
    }

    /// As `add`, where `None` adds a null.
    pub fn add_optional(&mut self, piece: Option<&[u8]>) {
        match piece {
            Some(piece) => self.add(piece),
            None => {
                self.missing.push(self.slots.len());
                self.slots.push(Slot::default());
            }
        }
    }

    /// Drops the empty pieces at the end of the current row.
    pub fn drop_trailing_empty(&mut self) {
        while self.slots.len() > self.row_start && self.slots.last().is_some_and(|slot| slot.is_empty()) {
            self.slots.pop();
        }
    }

    fn into_column(self) -> Column {
        let nulls = nulls_at(self.slots.len(), self.missing);
        Column::new(Data::Chararray(self.source.with_slots(self.slots)), nulls)
    }
}

/// A chararray that is a slice of the first argument.
pub struct Slice;

impl Output for Slice {
    const TYPE: Type = Type::Chararray;
    type Builder = Pieces;
    type Item<'a> = &'a [u8];

    fn start(len: usize, arguments: &[Column]) -> Pieces {
        Pieces::new(len, arguments)
    }

    #[inline(always)]
    fn push(builder: &mut Pieces, item: Option<&[u8]>) {
        let slot = item.map_or(Slot::default(), |piece| Slot::within(builder.source.data(), piece));
        builder.slots.push(slot);
    }

    fn finish(builder: Pieces) -> Column {
        builder.into_column()
    }
}

/// A bag or a tuple of slices of the first argument. The body adds them to `out` and gives `Some(())`.
pub struct Slices<const IS_BAG: bool>;
pub type BagOfSlices = Slices<true>;
pub type TupleOfSlices = Slices<false>;

impl<const IS_BAG: bool> Output for Slices<IS_BAG> {
    const TYPE: Type = if IS_BAG { Type::Bag(None) } else { Type::Tuple(None) };
    type Builder = Pieces;
    type Item<'a> = ();

    fn start(len: usize, arguments: &[Column]) -> Pieces {
        const LIKELY_PIECES_PER_ROW: usize = 8;
        Pieces::new(len * LIKELY_PIECES_PER_ROW, arguments)
    }

    #[inline(always)]
    fn push(builder: &mut Pieces, _: Option<()>) {
        builder.sizes.push(builder.slots.len() - builder.row_start);
        builder.row_start = builder.slots.len();
    }

    fn finish(mut builder: Pieces) -> Column {
        let sizes = std::mem::take(&mut builder.sizes);
        let lists = Bags::from_sizes(sizes, Batch::of_column(builder.into_column()));
        if IS_BAG { Data::Bag(lists).into() } else { Column::tuples_from_lists(&lists) }
    }
}

/// Any value, as it is.
impl Argument for Value {
    const TYPE: Type = super::ANY;
    type Reader = Column;
    type Item<'a> = Value;

    fn read(column: &Column) -> Column {
        column.clone()
    }

    fn get(reader: &Column, row: usize) -> Value {
        reader.value(row)
    }
}

/// Casts an argument that was taken as it is. A null stays null, and a value that does not convert becomes one.
pub fn cast_or_null(value: &Value, to: &Type) -> Value {
    if value.is_null() {
        return Value::Null;
    }
    cast::to_scalar(value, to, Zone::UTC).unwrap_or_default()
}

/// An argument that was taken as it is, as a double, if it converts to one.
pub fn cast_to_double(value: &Value) -> Option<f64> {
    cast::to_scalar(value, &Type::Double, Zone::UTC)?.as_double()
}

/// The values as doubles, with a null for each that is no number.
pub fn as_doubles(values: Column) -> Column {
    match values.data {
        Data::Double(_) => values,
        _ => values.values().map(|value| cast_to_double(&value)).collect(),
    }
}

/// Takes the value of each of `len` rows from the column whose place `choose` gives. Where it gives none, that is null.
pub fn choose_in_each_row(len: usize, columns: &[Column], choose: impl Fn(usize) -> Option<usize>) -> Column {
    let columns: Vec<&Column> = columns.iter().collect();
    let end_to_end = Column::concat(&columns);

    let place = |row: usize| choose(row).map_or(NO_ROW, |column| (column * len + row) as u32);
    let places: Vec<u32> = (0..len).map(place).collect();
    end_to_end.take_or_null(&places)
}
