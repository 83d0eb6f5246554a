//! A function that a worker runs, as the evaluator sees it.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::schemas::conform;
use super::workers::{Ask, Raised, Site, explained};
use super::{Language, Udfs, wire};
use crate::batch::{Bags, Batch, Column, Data, WarningKind, text};
use crate::functions::{ANY, Bound, Call, Definition, Overload, Signature, Task};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type, write_separated};

/// A batch whose bags hold more tuples than this goes to the worker in parts.
const MOST_TUPLES: usize = 1 << 18;
const LONGEST_EXAMPLE: usize = 300;
const UNTYPED_HELP: &str =
    "a field without a type arrives as bytes: give it one in AS, or cast it, as in `(chararray)x`";

/// One use of a function in a script.
pub struct Remote {
    pub udfs: Udfs,
    pub language: Language,
    pub site: Site,
    pub name: String,
    pub result: Field,
    /// It is a Java Accumulator, and so takes a large bag in pieces.
    pub accumulates: bool,
}

/// A function whose signature is not known until its own code has seen the arguments.
pub fn definition(name: &str, bind: impl Fn(&Signature) -> Result<Bound> + Send + Sync + 'static) -> Arc<Definition> {
    let mut overload = Overload::scalar(vec![("value", ANY)], ANY, |_| unreachable!("`bind` gives the kernel"));
    overload.bind = Some(Arc::new(bind));
    let overloads = vec![overload.variadic()];
    Arc::new(Definition { name: name.to_owned(), family: "Registered", summary: String::new(), overloads })
}

impl Remote {
    /// The user's code may count, draw numbers or write files, so no call is folded, shared or moved.
    pub fn bound(self: &Arc<Remote>, parameters: Vec<Type>) -> Bound {
        let remote = self.clone();
        let kernel = move |call: &mut Call| remote.call(call);
        let mut overload = Overload::scalar(vec![("value", ANY)], self.result.ty.clone(), kernel).variadic().volatile();
        overload.takes_large_bags = self.accumulates;
        Bound { overload, parameters, result: self.result.clone() }
    }

    fn call(&self, call: &mut Call) -> Result<Column> {
        let rows = Batch::new(call.len, call.arguments.to_vec());
        let column = if rows.has_large_bag() {
            self.accumulate(&rows, call)?
        } else {
            let ask = if call.task.exceptions.is_some() { Ask::TryEach } else { Ask::Call };
            self.send(ask, &rows, call.span, call.task, &mut call.row)?
        };

        self.conformed(&column, call.span, call.task)
    }

    pub fn conformed(&self, column: &Column, span: Span, task: &mut Task) -> Result<Column> {
        conform(column, &self.result.ty, span, task).map_err(|error| self.failure(error).into())
    }

    pub fn failure(&self, error: anyhow::Error) -> Diagnostic {
        explained(error, &format!("{} failed", self.name))
    }

    /// Gives a result for each row. On failure, sets `failed_row` if the worker knows it.
    pub fn send(&self, ask: Ask, rows: &Batch, span: Span, task: &mut Task, failed_row: &mut usize) -> Result<Column> {
        let unshared = rows.columns().iter().filter(|column| !wire::is_repeated(column));
        if rows.len() > 1 && unshared.map(tuple_count).sum::<usize>() > MOST_TUPLES {
            let mut halves = Vec::new();
            for half in [0..rows.len() / 2, rows.len() / 2..rows.len()] {
                let known = task.exceptions.as_ref().map_or(0, Vec::len);
                let result = self.send(ask, &rows.slice(half.clone()), span, task, failed_row);
                task.exceptions.iter_mut().flatten().skip(known).for_each(|(row, _)| *row += half.start);
                halves.push(result.inspect_err(|_| *failed_row = failed_row.saturating_add(half.start))?);
            }
            return Ok(Column::concat(&[&halves[0], &halves[1]]));
        }

        let reply = self.udfs.with_worker(self.language, |worker| worker.run(ask, &self.site, rows, task.zone));
        let reply = reply.map_err(|error| {
            let row = error.downcast_ref::<Raised>().and_then(|raised| raised.row).filter(|&row| row < rows.len());
            *failed_row = row.unwrap_or(usize::MAX);
            self.failure_on(error, rows, row)
        })?;
        ensure!(reply.column.len() == rows.len(), "the worker's reply has the wrong number of rows");

        if let Some(exceptions) = &mut task.exceptions {
            ensure!(reply.exceptions.iter().all(|(row, _)| *row < rows.len()), wire::DAMAGED);
            exceptions.extend(reply.exceptions);
        }
        self.pass_on_warnings(&reply.warnings.as_rows(), rows, span, task);
        Ok(reply.column)
    }

    fn failure_on(&self, error: anyhow::Error, rows: &Batch, row: Option<usize>) -> Diagnostic {
        let mut error = self.failure(error);

        // The exception is the user's code's own, so its words are all that there is to go by.
        let has_bytes = rows.columns().iter().any(|column| matches!(column.data, Data::Bytearray(_)));
        let message = error.message.to_lowercase();
        if has_bytes && (message.contains("bytes") || message.contains("bytearray")) {
            error = error.help(UNTYPED_HELP);
        }

        match row {
            Some(row) => error.note(format!("its input was {}", example(rows, row))),
            None => error,
        }
    }

    fn pass_on_warnings(&self, warnings: &Batch, rows: &Batch, span: Span, task: &mut Task) {
        for warning in (0..warnings.len()).map(|at| warnings.row(at)) {
            let count = warning[1].as_long().unwrap_or(0) as u64;
            let first_row = warning[2].as_long().unwrap_or(0) as usize;

            let problem = format!("made {} warn: {}", self.name, warning[0]);
            task.warn_of(WarningKind::Function, span, problem, example(rows, first_row).as_bytes(), count);
        }
    }

    fn accumulate(&self, rows: &Batch, call: &mut Call) -> Result<Column> {
        let mut send = |ask, rows: &Batch| self.send(ask, rows, call.span, call.task, &mut 0);
        let mut results = Vec::new();

        for row in rows.chunks(1) {
            let mut pieces: Vec<Option<BagPieces>> = row.columns().iter().map(pieces_of).collect();
            while let Some(arguments) = next_arguments(&row, &mut pieces)? {
                send(Ask::Accumulate, &arguments)?;
            }
            results.push(send(Ask::Value, &Batch::new(1, Vec::new()))?.value(0));
        }
        Ok(Column::from_values(results))
    }
}

type BagPieces<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

/// As in Apache Pig, each piece of a bag goes with the other arguments, and with empty bags once those run out.
/// `None` when every bag has.
fn next_arguments(row: &Batch, pieces: &mut [Option<BagPieces>]) -> Result<Option<Batch>> {
    let mut arguments = row.columns().to_vec();
    let mut has_piece = false;

    for (argument, pieces) in arguments.iter_mut().zip(pieces) {
        let Some(pieces) = pieces else { continue };
        let piece = pieces.next().transpose()?;
        has_piece |= piece.is_some();

        let tuples = piece.unwrap_or_else(|| Batch::new(0, Vec::new()));
        *argument = Data::Bag(Bags::from_sizes([tuples.len()], tuples)).into();
    }
    Ok(has_piece.then(|| Batch::new(1, arguments)))
}

/// `None` for a column of one row that is no bag.
fn pieces_of(column: &Column) -> Option<BagPieces<'_>> {
    match &column.data {
        Data::LargeBag(_, bag) => Some(bag.pieces()),
        Data::Bag(_) => Some(Box::new(std::iter::once(Ok(column.bags().dense().rows().clone())))),
        _ => None,
    }
}

/// Rows may share a bag, but it is sent for each.
fn tuple_count(column: &Column) -> usize {
    match &column.data {
        Data::Bag(bags) | Data::Map(bags) => bags.sizes().sum(),
        Data::Tuple(fields) => fields.columns().iter().map(tuple_count).sum(),
        _ => 0,
    }
}

/// A row as DUMP prints it, but with nulls that can be seen.
fn example(rows: &Batch, row: usize) -> String {
    let mut line = Vec::new();
    write_separated(b"()", rows.columns(), &mut line, |column, line| {
        if column.is_null(row) { line.extend(b"null") } else { text::write_cell(column, row, line) }
    });

    let line = String::from_utf8_lossy(&line);
    match line.char_indices().nth(LONGEST_EXAMPLE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.into_owned(),
    }
}
