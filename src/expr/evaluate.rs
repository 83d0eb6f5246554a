//! Walks an expression once for a whole batch.

use anyhow::Result;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::cast::cast_in_script;
use super::known_results::KnownResults;
use super::selection::{Selection, origin_in};
use super::shared_bags::Repeats;
use super::{Cached, CastCause, Constant, Expr, Function, Op, Rejects, SortKey, arithmetic, compare};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{
    Bags, Batch, Column, Data, KeyTable, LargeBag, NO_ROW, Origin, Slot, WarningKind, rows_by_group, set_rows,
};
use crate::functions::{BagStore, Call, Kernel, Ordered, Registry, Task, Warning};
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::{Diagnostic, Located};
use crate::types::{Type, Value};

/// A trivial condition is computed for all rows, and none are picked out, while more than one in this many is open.
const TRIVIAL_TERM_SHARE: usize = 4;

/// What evaluation needs from the engine that runs it.
pub trait Host: BagStore + Sync {
    fn registry(&self) -> &Registry;
    /// The rows in a batch that an operator makes.
    fn batch_rows(&self) -> usize;
    /// About the most memory that such a batch is to take, unless it has only one row.
    fn batch_bytes(&self) -> usize;
    /// The finished node's row, as a column of one tuple.
    fn scalar(&self, node: usize) -> Result<Column>;
    fn sort_bag(&self, bag: &LargeBag, keys: &[SortKey]) -> Result<LargeBag>;
    /// Fails once the job has been told to stop.
    fn check_cancelled(&self) -> Result<()>;
    /// `file:line`.
    fn describe_origin(&self, origin: &Origin) -> String;
}

pub struct Evaluator<'a> {
    pub task: Task,
    pub host: &'a dyn Host,
    /// Set for the workers of a job that keeps rejects.
    pub rejects: Option<Rejects>,
    pub(super) known: KnownResults,
}

/// The results that are shared between expressions over one batch, by their `Expr::memo`.
type Memos = Vec<(u32, Column)>;

impl<'a> Evaluator<'a> {
    pub fn new(task: Task, host: &'a dyn Host) -> Evaluator<'a> {
        Evaluator { task, host, rejects: None, known: KnownResults::default() }
    }

    /// A result may be a large bag.
    pub fn evaluate_lazily<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        rows: &Batch,
    ) -> Result<Vec<Column>> {
        self.columns(exprs, Selection::all(rows))
    }

    pub(super) fn columns<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        selection: Selection,
    ) -> Result<Vec<Column>> {
        let mut memos = Memos::new();
        exprs.into_iter().map(|expr| self.column(expr, selection, &mut memos)).collect()
    }

    pub fn evaluate_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>, rows: &Batch) -> Result<Vec<Column>> {
        self.evaluate_lazily(exprs, rows)?.into_iter().map(Column::in_memory).collect()
    }

    pub fn evaluate(&mut self, expr: &Expr, rows: &Batch) -> Result<Column> {
        self.column(expr, Selection::all(rows), &mut Memos::new())?.in_memory()
    }

    /// The value of an expression that reads no row.
    pub fn evaluate_once(&mut self, expr: &Expr) -> Result<Value> {
        Ok(self.evaluate(expr, &Batch::new(1, Vec::new()))?.value(0))
    }

    /// The rows for which `condition` is true. One that is set aside is not among them.
    pub fn matching(&mut self, condition: &Expr, rows: &Batch) -> Result<BooleanBuffer> {
        Ok(self.evaluate_or_null(condition, rows)?.rows_that_are(true))
    }

    pub fn sort_keys(&mut self, keys: &[SortKey], rows: &Batch) -> Result<SortKeys> {
        let columns = self.evaluate_all(keys.iter().map(|key| &key.value), rows)?;
        let descending: Vec<bool> = keys.iter().map(|key| key.is_descending).collect();
        Ok(SortKeys::encode(rows.len(), &columns, &descending))
    }

    /// For an operator that is about to put all of `rows` in order.
    pub fn note_sort(&mut self, keys: &[SortKey], rows: &Batch, how: Ordered) {
        for key in keys {
            if let Some(field) = key.value.as_field() {
                self.task.note_sort_key(key.value.span, how, &rows.field(field));
            }
        }
    }

    fn column(&mut self, expr: &Expr, selection: Selection, memos: &mut Memos) -> Result<Column> {
        if let Some((_, known)) = memos.iter().find(|(memo, _)| Some(*memo) == expr.memo) {
            return Ok(selection.take(known.clone()));
        }

        let column = self.compute(expr, selection, memos)?;
        if let (Some(memo), None) = (expr.memo, selection.rows) {
            memos.push((memo, column.clone()));
        }
        Ok(column)
    }

    /// The values for only these places of the selection. If that is all of them, they may be a large bag.
    fn column_at(&mut self, expr: &Expr, places: &[u32], selection: Selection, memos: &mut Memos) -> Result<Column> {
        if places.len() == selection.len() {
            return self.column(expr, selection, memos);
        }

        let rows = selection.rows_at(places);
        self.column(expr, Selection { rows: Some(&rows), ..selection }, memos)?.in_memory()
    }

    fn compute(&mut self, expr: &Expr, selection: Selection, memos: &mut Memos) -> Result<Column> {
        let len = selection.len();
        if len == 0 {
            return Ok(Column::null(0));
        }

        // These have no arguments, or need them for only some of the rows.
        match &expr.op {
            Op::Field(index) => Ok(selection.take(selection.batch.field(*index))),
            Op::FieldsFrom(first) => {
                let fields = selection.batch.in_memory()?.fields_from(*first);
                Ok(selection.take(Data::Tuple(fields).into()))
            }
            Op::Constant(constant) => Ok(Column::constant(&constant.0, len)),
            Op::Scalar(node) => Ok(self.host.scalar(*node).at(expr.span)?.repeat(0, len)),
            Op::Once => Ok(self.evaluate_without_row(&expr.args[0])?.repeat(0, len)),
            Op::And => self.connect(false, &expr.args, selection, memos),
            Op::Or => self.connect(true, &expr.args, selection, memos),
            Op::Case => self.choose(&expr.args, selection, memos),
            _ if let Some(field) = expr.only_shared_bag(selection.batch) => match selection.rows {
                Some(rows) => self.evaluate_by_bag(expr, field, &selection.batch.take(rows)),
                None => self.evaluate_by_bag(expr, field, selection.batch),
            },
            _ => self.operate(expr, selection, memos),
        }
    }

    /// Evaluates the arguments, and does the operation once for each set of rows that share their bags.
    fn operate(&mut self, expr: &Expr, selection: Selection, memos: &mut Memos) -> Result<Column> {
        let mut args = Vec::with_capacity(expr.args.len());
        for arg in &expr.args {
            args.push(self.column(arg, selection, memos)?);
        }

        let Some(Repeats { first_rows, set_of_row }) = Repeats::of(expr, &args) else {
            let results = self.apply(expr, self.made_readable(expr, args)?, selection)?;
            self.reject_losses(selection);
            return Ok(results);
        };

        let args = self.made_readable(expr, args.iter().map(|arg| arg.take(&first_rows)).collect())?;
        let rows = selection.rows_at(&first_rows);

        // Each of these rows stands for others, so it cannot be set aside by itself.
        let firsts = Selection { rows: Some(&rows), failed: None, ..selection };
        let results = self.apply(expr, args, firsts)?;
        self.reject_losses(firsts);
        Ok(results.take(&set_of_row))
    }

    /// Reads the large bags among the arguments whole, unless the operation can take them in pieces.
    fn made_readable(&self, expr: &Expr, args: Vec<Column>) -> Result<Vec<Column>> {
        let is_one_bag = |arg: &Column| arg.len() == 1 && arg.nulls.is_none();
        if args.iter().all(|arg| arg.large_bag().is_none()) {
            return Ok(args);
        }

        let takes_large_bags = match &expr.op {
            Op::Call(function) => {
                let overload = &function.bound(self.host.registry())?.overload;
                let mut large_bags = args.iter().filter(|arg| arg.large_bag().is_some());
                overload.takes_large_bags || overload.in_pieces.is_some() && large_bags.all(is_one_bag)
            }
            Op::Cast(Type::Bag(_), _) => is_one_bag(&args[0]),
            op => matches!(op, Op::Project(_) | Op::Aggregate(..) | Op::Nested(_) | Op::IsNull | Op::Presence),
        };
        if takes_large_bags { Ok(args) } else { args.into_iter().map(Column::in_memory).collect() }
    }

    /// Does an operation on the values of its arguments.
    fn apply(&mut self, expr: &Expr, args: Vec<Column>, selection: Selection) -> Result<Column> {
        let len = selection.len();

        Ok(match &expr.op {
            Op::Let(body) => self.evaluate_for(selection, body, Batch::new(len, args))?,
            Op::Tuple => Data::Tuple(Batch::new(len, args)).into(),
            Op::Member(index) => args[0].member(*index),
            Op::Project(fields) => super::nested::project(&args[0], fields),
            Op::Lookup(key) => look_up(&args[0], key),
            Op::Cast(ty, note) if let Some(bag) = args[0].large_bag() => {
                let cast = self.host.rewrite_bag(bag, &mut |piece| {
                    let piece = Data::Bag(Bags::of_one(piece)).into();
                    Ok(cast_in_script(&piece, ty, note, expr.span, &mut self.task).bags().dense().rows().clone())
                });
                Data::LargeBag(len, cast?).into()
            }
            Op::Cast(ty, note) => cast_in_script(&args[0], ty, note, expr.span, &mut self.task),
            // The lowest int and long have no opposite, and subtracting says so.
            Op::Negate if let Some(zero) = arithmetic::whole_zero(&args[0]) => {
                self.calculate(Arithmetic::Subtract, expr, &[zero, args[0].clone()], selection)
            }
            Op::Negate => arithmetic::negate(&args[0]),
            Op::Arithmetic(operator) => self.calculate(*operator, expr, &args, selection),
            Op::Compare(operator) => {
                if !operator.is_equality() {
                    self.note_comparison(expr, &args);
                }
                booleans(compare::apply(*operator, &args[0], &args[1]), Column::nulls_of_any(&args))
            }
            Op::IsAmong(constants, table) => is_among(&args, constants, table),
            Op::Not => booleans(args[0].rows_that_are(false), args[0].validity()),
            Op::IsNull => booleans(!&args[0].present(), None),
            Op::Presence => booleans(args[0].present(), args[0].validity()),
            Op::Call(function) => self.call_or_set_aside(function, expr, &args, selection)?,
            Op::SpreadCall(function) => self.spread_call(function, expr, &args, selection)?,
            Op::Aggregate(function, value) => self.aggregate(function, value, &args[0]).at(expr.span)?,
            Op::Nested(operator) => self.nested(operator, args)?,
            Op::Field(_)
            | Op::FieldsFrom(_)
            | Op::Constant(_)
            | Op::Scalar(_)
            | Op::Once
            | Op::And
            | Op::Or
            | Op::Case => unreachable!("`compute` does these itself"),
        })
    }

    fn calculate(&mut self, operator: Arithmetic, expr: &Expr, args: &[Column], selection: Selection) -> Column {
        let computed = arithmetic::apply(operator, &args[0], &args[1], expr.span, &mut self.task);

        if let Some(&first) = computed.wrapped.first() {
            let (left, right) = (args[0].value(first), args[1].value(first));
            let warning = Warning {
                problem: arithmetic::overflow_problem(&computed.values),
                count: computed.wrapped.len() as u64,
                example: format!("{left} {} {right}, which gave {}", operator.symbol(), computed.values.value(first)),
                origin: selection.origin(first, &self.task).map(|origin| Origin { field: None, ..origin }),
            };
            self.task.warnings.add(WarningKind::Overflow, expr.span, warning);
        }
        computed.values
    }

    /// Untyped fields are compared as text with one another, and with a chararray.
    fn note_comparison(&mut self, comparison: &Expr, operands: &[Column]) {
        let is_untyped = |(operand, values): (&Expr, &Column)| match &operand.op {
            Op::Cast(Type::Chararray, note) => note.cause == CastCause::Implicit,
            _ => matches!(values.data, Data::Bytearray(_)),
        };

        if comparison.args.iter().zip(operands).any(is_untyped) {
            self.task.note_text_order(comparison.span, Ordered::Compared, operands);
        }
    }

    /// AND, which a false term decides, or OR, which a true one does. A term is evaluated only for the rows that
    /// those before it leave open.
    fn connect(&mut self, decisive: bool, terms: &[Expr], selection: Selection, memos: &mut Memos) -> Result<Column> {
        let len = selection.len();
        let mut decided = BooleanBuffer::new_unset(len);
        let mut has_no_null = BooleanBuffer::new_set(len);

        for term in terms {
            let open = len - decided.count_set_bits();
            let value = if open == len || open > len / TRIVIAL_TERM_SHARE && is_trivial(term) {
                self.column(term, selection, memos)?
            } else {
                let places = set_rows(&!&decided);
                let value = self.column_at(term, &places, selection, memos)?;
                merge(len, vec![(places, value)])
            };

            decided = &decided | &value.rows_that_are(decisive);
            has_no_null = &has_no_null & &value.present();
        }

        let nulls = NullBuffer::new(&decided | &has_no_null);
        Ok(booleans(if decisive { decided } else { !&decided }, Some(nulls)))
    }

    /// CASE. Each condition and each value is evaluated only for the rows that reach it.
    fn choose(&mut self, args: &[Expr], selection: Selection, memos: &mut Memos) -> Result<Column> {
        let (branches, otherwise) = args.as_chunks();
        let mut open: Vec<u32> = (0..selection.len() as u32).collect();
        let mut parts = Vec::new();

        for [condition, value] in branches {
            let truths = self.column_at(condition, &open, selection, memos)?;
            let places_that_are =
                |truth: bool| set_rows(&truths.rows_that_are(truth)).into_iter().map(|at| open[at as usize]).collect();
            let taken: Vec<u32> = places_that_are(true);
            open = places_that_are(false);

            let values = self.column_at(value, &taken, selection, memos)?;
            parts.push((taken, values));
        }

        if let [value] = otherwise {
            let values = self.column_at(value, &open, selection, memos)?;
            parts.push((open, values));
        }
        Ok(merge(selection.len(), parts))
    }

    /// `selection` has the rows that the arguments were computed from. A failure on any of them is an error.
    pub(super) fn call(
        &mut self,
        function: &Function,
        expr: &Expr,
        arguments: &[Column],
        selection: Selection,
    ) -> Result<Column> {
        self.try_call(function, expr, arguments, selection).map_err(|CallFailure { error, place }| {
            let mut error = Diagnostic::from_error(error, expr.span);
            let origin =
                |place| origin_in(arguments, place, &self.task).or_else(|| selection.origin(place, &self.task));
            if let Some(origin) = place.and_then(origin) {
                error = error.note(format!("the row is from {}", self.host.describe_origin(&origin)));
            }
            error.into()
        })
    }

    pub(super) fn try_call(
        &mut self,
        function: &Function,
        expr: &Expr,
        arguments: &[Column],
        selection: Selection,
    ) -> Result<Column, CallFailure> {
        let bound = function.bound(self.host.registry());
        let overload = &bound.map_err(|error| CallFailure { error, place: None })?.overload;
        let Kernel::Scalar(kernel) = &overload.kernel else {
            unreachable!("a binder makes `Op::Aggregate` of aggregates");
        };

        let len = selection.len();
        let (signature, site) = (&*function.signature, function.site);
        let mut call = Call { len, arguments, signature, task: &mut self.task, span: expr.span, site, row: usize::MAX };
        let results = match &overload.in_pieces {
            Some(in_pieces) if arguments.iter().any(|arg| arg.large_bag().is_some()) => in_pieces(&mut call, self.host),
            _ => kernel(&mut call),
        };

        results.map_err(|error| CallFailure { error, place: (call.row < len).then_some(call.row) })
    }

    /// Calls the function once for each width that rows have.
    fn spread_call(
        &mut self,
        function: &Function,
        expr: &Expr,
        tuples: &[Column],
        selection: Selection,
    ) -> Result<Column> {
        let rows = Batch::side_by_side(tuples[0].len(), tuples.iter().map(Column::as_rows).collect());
        if !rows.is_ragged() {
            return self.call_or_set_aside(function, expr, rows.columns(), selection);
        }

        let widths: Vec<u32> = rows.widths().collect();
        let (starts, order) = rows_by_group(&widths, rows.columns().len() + 1);

        let mut parts = Vec::new();
        for bounds in starts.windows(2).filter(|bounds| bounds[0] < bounds[1]) {
            let places = &order[bounds[0] as usize..bounds[1] as usize];
            let own_rows = selection.rows_at(places);
            let own = Selection { rows: Some(&own_rows), ..selection };

            parts.push((places.to_vec(), self.call_or_set_aside(function, expr, rows.take(places).columns(), own)?));
            self.reject_losses(own);
        }
        Ok(merge(rows.len(), parts))
    }
}

/// An error from a function.
pub(super) struct CallFailure {
    pub error: anyhow::Error,
    /// The row that it was at, if it tells.
    pub place: Option<usize>,
}

fn booleans(values: BooleanBuffer, nulls: Option<NullBuffer>) -> Column {
    Column::new(Data::Boolean(values), nulls)
}

/// Whether computing a condition for rows that do not need it is harmless, and cheaper than picking rows out.
fn is_trivial(condition: &Expr) -> bool {
    let is_costly = |expr: &Expr| {
        let is_operand = matches!(expr.op, Op::Field(_) | Op::Constant(_) | Op::Cast(Type::Chararray, _));
        let is_test = matches!(expr.op, Op::Compare(_) | Op::IsNull | Op::Not | Op::And | Op::Or);
        !is_operand && !is_test
    };
    !condition.any(&is_costly)
}

/// One column from parts that each hold the values for some places. Other places are null.
pub fn merge(len: usize, parts: Vec<(Vec<u32>, Column)>) -> Column {
    if let Some((_, whole)) = parts.iter().find(|(places, _)| places.len() == len) {
        return whole.clone();
    }

    let mut sources = vec![NO_ROW; len];
    for (&place, source) in parts.iter().flat_map(|(places, _)| places).zip(0..) {
        sources[place as usize] = source;
    }

    let columns: Vec<&Column> = parts.iter().map(|(_, column)| column).collect();
    Column::concat(&columns).take_or_null(&sources)
}

/// `values` is one column.
fn is_among(values: &[Column], constants: &[Constant], table: &Cached<KeyTable>) -> Column {
    let table = table.get_or_init(|| {
        let column = Column::from_values(constants.iter().map(|constant| constant.0.clone()).collect());
        let mut table = KeyTable::default();
        table.insert(constants.len(), &[column]);
        table
    });

    let len = values[0].len();
    let found = table.find(len, values);
    booleans(BooleanBuffer::collect_bool(len, |row| found[row] != NO_ROW), values[0].validity())
}

fn look_up(maps: &Column, key: &[u8]) -> Column {
    let maps = maps.bags();
    let keys = maps.rows().field(0).strings();

    let entry_of = |slot: &Slot| slot.range().find(|&at| keys.get(at) == key).map_or(NO_ROW, |at| at as u32);
    let entries: Vec<u32> = maps.slots().iter().map(entry_of).collect();
    maps.rows().field(1).take_or_null(&entries).narrowed()
}
