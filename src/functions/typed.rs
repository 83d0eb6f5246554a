//! Lifts a plain typed function over columns.

use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use crate::batch::{Column, Data, Slot, Strings, StringsBuilder, nulls_at};
use crate::types::{DateTime, Type, Value};

/// Makes an `Overload` from a signature and a body, which gives an `Option` of the result. A null argument gives null
/// without running the body. The body may use `?` on a `Result`.
///
/// `[call, out]` first names the `Call` and the result's builder, and may go on with `; let` statements that run once
/// for each batch.
macro_rules! typed {
    (($($arg:ident: $kind:ty),*) -> $returns:ty $body:block) => {
        typed!([call, out] ($($arg: $kind),*) -> $returns $body)
    };
    ([$call:ident, $out:ident $(; $($setup:stmt);+)?] ($($arg:ident: $kind:ty),*) -> $returns:ty $body:block) => {{
        use $crate::functions::typed;
        let parameters = vec![$((stringify!($arg), <$kind as typed::Argument>::TYPE)),*];
        $crate::functions::Overload::scalar(parameters, <$returns as typed::Output>::TYPE, move |$call| {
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

pub trait Argument {
    const TYPE: Type;
    type Reader;
    type Item<'a>;
    fn read(column: &Column) -> Self::Reader;
    fn get(reader: &Self::Reader, row: usize) -> Self::Item<'_>;
}

pub trait Output {
    const TYPE: Type;
    type Builder;
    type Item<'a>;
    fn start(len: usize, arguments: &[Column]) -> Self::Builder;
    fn push(builder: &mut Self::Builder, item: Option<Self::Item<'_>>);
    fn finish(builder: Self::Builder) -> Column;
}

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
        StringsBuilder::with_capacity(len, len * 24)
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
    /// For results that hold several pieces: how many each row has, and where the current row's start.
    sizes: Vec<usize>,
    row_start: usize,
    missing: Vec<usize>,
}

impl Pieces {
    fn new(len: usize, arguments: &[Column]) -> Pieces {
        let (source, slots) = (arguments[0].strings(), Vec::with_capacity(len));
        Pieces { source, slots, sizes: Vec::new(), row_start: 0, missing: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, piece: &[u8]) {
        self.slots.push(Slot::within(self.source.data(), piece));
    }

    pub fn add_optional(&mut self, piece: Option<&[u8]>) {
        match piece {
            Some(piece) => self.add(piece),
            None => {
                self.missing.push(self.slots.len());
                self.slots.push(Slot::default());
            }
        }
    }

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
        builder.slots.push(item.map_or(Slot::default(), |piece| Slot::within(builder.source.data(), piece)));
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
        Pieces::new(len * 8, arguments)
    }
    #[inline(always)]
    fn push(builder: &mut Pieces, _: Option<()>) {
        builder.sizes.push(builder.slots.len() - builder.row_start);
        builder.row_start = builder.slots.len();
    }
    fn finish(mut builder: Pieces) -> Column {
        let sizes = std::mem::take(&mut builder.sizes);
        let lists = crate::batch::Bags::from_sizes(sizes, crate::batch::Batch::of_column(builder.into_column()));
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
