//! Sessionize.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use super::{first_bag_with, of_bag};
use crate::batch::key_cells::hash_cells;
use crate::batch::{Bags, Column, Data, Strings};
use crate::functions::bag_sets::{tuples_with_field, with_field};
use crate::functions::java::period::Period;
use crate::functions::large_bags::as_result;
use crate::functions::piggybank::from_iso;
use crate::functions::registry::Builtins;
use crate::functions::{BagStore, Call, Signature};
use crate::types::{DateTime, Field, Type, Value, Zone, cast};

pub fn register(library: &mut Builtins) {
    library.add(
        "Sessionize",
        "A bag that is sorted by a time in its first field, with a random `session_id` that changes after each gap \
         longer than the option, such as `'30m'`. The time is ISO 8601 text, milliseconds or a datetime.",
        [of_bag(sessionize).or_in_pieces(sessionize_pieces).volatile().described_by(describe)],
    );
}

fn describe(signature: &Signature) -> Result<Field> {
    longest_gap(signature)?;
    Ok(first_bag_with(signature, Field::named("session_id", Type::Chararray)))
}

/// The option, in milliseconds.
fn longest_gap(signature: &Signature) -> Result<i64> {
    let gap = signature.options.first().and_then(|option| parse_gap(option));
    gap.context("Sessionize needs the longest gap as its option, such as '30m' or '1h30m'")
}

/// A gap is written as an ISO 8601 duration without its `PT`.
fn parse_gap(written: &str) -> Option<i64> {
    let period = Period::parse(format!("PT{}", written.to_uppercase()).as_bytes()).ok()?;
    Some(period.add_to(DateTime::default(), 1)?.millis)
}

/// Goes through the times of one bag.
struct Gaps {
    longest: i64,
    zone: Zone,
    previous: Option<i64>,
}

impl Gaps {
    fn starts_session(&mut self, time: &Value) -> Result<bool> {
        let millis = to_millis(time, self.zone)?;
        let Some(previous) = self.previous.replace(millis) else { return Ok(true) };

        ensure!(
            previous <= millis,
            "Sessionize needs a bag that is sorted by time, and {time} comes after a later one"
        );
        Ok(millis.saturating_sub(previous) > self.longest)
    }
}

fn sessionize(bags: &Bags, call: &mut Call) -> Result<Data> {
    let mut gaps = Gaps { longest: longest_gap(call.signature)?, zone: call.task.zone, previous: None };
    let times = bags.rows().field(0);

    let mut starts = Vec::with_capacity(times.len());
    for (row, bag) in bags.slots().iter().enumerate() {
        call.row = row;
        gaps.previous = None;
        for tuple in bag.range() {
            starts.push(gaps.starts_session(&times.value(tuple))?);
        }
    }
    Ok(with_field(bags, session_ids(&starts, call)))
}

fn sessionize_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let mut gaps = Gaps { longest: longest_gap(call.signature)?, zone: call.task.zone, previous: None };

    let with_ids = store.rewrite_bag(&call.arguments[0].first_bag(), &mut |piece| {
        let starts: Vec<bool> =
            piece.field(0).values().map(|time| gaps.starts_session(&time)).collect::<Result<_>>()?;
        Ok(tuples_with_field(&piece, session_ids(&starts, call)))
    })?;
    Ok(as_result(with_ids))
}

fn to_millis(time: &Value, zone: Zone) -> Result<i64> {
    match time {
        Value::DateTime(moment) => Ok(moment.millis),
        Value::Bytearray(text) if let Some(millis) = cast::raw_to_long(text) => Ok(millis),
        Value::Chararray(text) | Value::Bytearray(text) => Ok(from_iso(text, zone)?.millis),
        other => other.as_long().context("Sessionize needs a time in each tuple's first field"),
    }
}

/// A random UUID for each tuple, given whether it starts a session. One that does not has the last that was drawn. A
/// task that is run again draws the same ones.
fn session_ids(starts: &[bool], call: &mut Call) -> Column {
    let seed = call.task.seed;
    let task_and_site = [call.task.number, call.site.into()];
    let drawn = call.task.site_states.entry(call.site).or_default();

    let mut session_count: u32 = 0;
    let session_of = |&starts_session: &bool| {
        session_count += u32::from(starts_session);
        session_count
    };
    let session_of_tuple: Vec<u32> = starts.iter().map(session_of).collect();

    let ids = Strings::build(session_count as usize + 1, |session, out| {
        let [high, low] = [0, 1].map(|half| hash_cells(seed, &[task_and_site, [*drawn + session as u64, half]]));
        write_uuid(high, low, out);
    });
    *drawn += u64::from(session_count);
    Data::Chararray(ids.take(&session_of_tuple)).into()
}

/// Lays out random bits as a UUID of version 4.
fn write_uuid(high: u64, low: u64, out: &mut Vec<u8>) {
    let first = high >> 32;
    let second = (high >> 16) & 0xFFFF;
    let with_version = 0x4000 | (high & 0xFFF);
    let with_variant = 0x8000 | (low >> 50);
    let last = low & 0xFFFF_FFFF_FFFF;
    let _ = write!(out, "{first:08x}-{second:04x}-{with_version:04x}-{with_variant:04x}-{last:012x}");
}
