//! A function that a worker runs, as the evaluator sees it.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::schemas::conform;
use super::workers::{Ask, Raised, Site, explained};
use super::{Language, Udfs, wire};
use crate::batch::{Batch, Column, Data, text};
use crate::functions::{ANY, Bound, Call, Definition, Overload, Signature, Task};
use crate::syntax::Span;
use crate::types::{Field, Type};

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
            self.accumulate(&rows, call)
        } else {
            self.send(Ask::Call, &rows, call.span, call.task, &mut call.row)
        }?;
        self.conformed(&column, call.span, call.task)
    }

    pub fn conformed(&self, column: &Column, span: Span, task: &mut Task) -> Result<Column> {
        conform(column, &self.result.ty, span, task).map_err(|error| self.failure(error).into())
    }

    fn failure(&self, error: anyhow::Error) -> crate::syntax::Diagnostic {
        explained(error, &format!("{} failed", self.name))
    }

    /// Gives a result for each row. On failure, sets `failed_row` if the worker knows it.
    pub fn send(&self, ask: Ask, rows: &Batch, span: Span, task: &mut Task, failed_row: &mut usize) -> Result<Column> {
        let unshared = rows.columns().iter().filter(|column| !wire::is_repeated(column));
        if rows.len() > 1 && unshared.map(tuple_count).sum::<usize>() > MOST_TUPLES {
            let mut halves = Vec::new();
            for half in [0..rows.len() / 2, rows.len() / 2..rows.len()] {
                let result = self.send(ask, &rows.slice(half.clone()), span, task, failed_row);
                halves.push(result.inspect_err(|_| *failed_row = failed_row.saturating_add(half.start))?);
            }
            return Ok(Column::concat(&[&halves[0], &halves[1]]));
        }
        let reply = self.udfs.with_worker(self.language, |worker| worker.run(ask, &self.site, rows, task.zone));
        let reply = reply.map_err(|error| {
            let row = error.downcast_ref::<Raised>().and_then(|raised| raised.row).filter(|&row| row < rows.len());
            *failed_row = row.unwrap_or(usize::MAX);
            let error = self.failure(error);
            let has_bytes = rows.columns().iter().any(|column| matches!(column.data, Data::Bytearray(_)));
            let is_about_bytes =
                has_bytes && ["bytes", "bytearray"].iter().any(|word| error.message.to_lowercase().contains(word));
            let error = if is_about_bytes { error.help(UNTYPED_HELP) } else { error };
            row.map_or(error.clone(), |row| error.note(format!("its input was {}", example(rows, row))))
        })?;
        ensure!(reply.column.len() == rows.len(), "the worker's reply has the wrong number of rows");
        let warnings = reply.warnings.as_rows();
        for warning in (0..warnings.len()).map(|at| warnings.row(at)) {
            let [count, row] = [1, 2].map(|at| warning[at].as_long().unwrap_or(0) as usize);
            task.warn(
                span,
                || format!("made {} warn: {}", self.name, warning[0]),
                example(rows, row).as_bytes(),
                count as u64,
            );
        }
        Ok(reply.column)
    }

    /// As in Apache Pig, each piece of a bag goes with the other arguments, and with empty bags once those run out.
    fn accumulate(&self, rows: &Batch, call: &mut Call) -> Result<Column> {
        let mut results = Vec::new();
        for row in rows.chunks(1) {
            let mut send = |ask, rows: &Batch| self.send(ask, rows, call.span, call.task, &mut 0);
            let mut pieces: Vec<_> = row.columns().iter().map(pieces_of).collect();
            loop {
                let next = pieces.iter_mut().map(|pieces| pieces.as_mut().and_then(Iterator::next).transpose());
                let next = next.collect::<Result<Vec<Option<Batch>>>>()?;
                if next.iter().all(Option::is_none) {
                    break;
                }
                let argument = |((piece, is_bag), column): ((Option<Batch>, bool), &Column)| match is_bag {
                    true => {
                        let piece = piece.unwrap_or(Batch::new(0, Vec::new()));
                        Data::Bag(crate::batch::Bags::from_sizes([piece.len()], piece)).into()
                    }
                    false => column.clone(),
                };
                let arguments = next.into_iter().zip(pieces.iter().map(Option::is_some)).zip(row.columns());
                send(Ask::Accumulate, &Batch::new(1, arguments.map(argument).collect()))?;
            }
            results.push(send(Ask::Value, &Batch::new(1, Vec::new()))?.value(0));
        }
        Ok(Column::from_values(results))
    }
}

/// `None` for a column of one row that is no bag.
fn pieces_of(column: &Column) -> Option<Box<dyn Iterator<Item = Result<Batch>> + '_>> {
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
    crate::types::write_separated(b"()", rows.columns(), &mut line, |column, line| match column.is_null(row) {
        true => line.extend(b"null"),
        false => text::write_cell(column, row, line),
    });
    let line = String::from_utf8_lossy(&line);
    line.char_indices().nth(LONGEST_EXAMPLE).map_or(line.to_string(), |(end, _)| format!("{}…", &line[..end]))
}
