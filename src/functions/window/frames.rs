//! Each tuple's frame: the tuples around it, within its bag, that its result is made from.

use std::ops::Range;

use anyhow::Result;

use super::Window;
use super::cursor::KeyCursor;

/// Neither end of a frame is ever before that of the frame before it.
pub type Frames<'a> = Box<dyn Iterator<Item = Result<Range<usize>>> + 'a>;

/// Each kind has its first edge and its last. `None` reaches to the bag's own.
#[derive(Clone)]
pub enum Frame {
    /// How many tuples after the current one each edge is.
    Rows([Option<i64>; 2]),
    /// The tuples are sorted by the fields `keys`. Each edge names other fields, which hold the least or the greatest
    /// key of the current tuple's frame.
    Range { keys: Vec<usize>, descending: Vec<bool>, edges: [Option<Vec<usize>>; 2] },
}

impl Frame {
    pub(super) fn starts_with_bag(&self) -> bool {
        matches!(self, Frame::Rows([None, _]) | Frame::Range { edges: [None, _], .. })
    }
}

impl<'a> Window<'a> {
    pub(super) fn frames(self, frame: &Frame) -> Frames<'a> {
        match frame {
            &Frame::Rows([first, last]) => Box::new(self.rows().map(move |(row, bag)| {
                let within_bag = |from: usize, distance: i64| {
                    (from as i64).saturating_add(distance).clamp(bag.start as i64, bag.end as i64) as usize
                };

                let start = first.map_or(bag.start, |distance| within_bag(row, distance));
                let end = last.map_or(bag.end, |distance| within_bag(row + 1, distance));
                Ok(start..end.max(start))
            })),
            Frame::Range { keys, descending, edges } => {
                let cursor = |fields: &[usize]| KeyCursor::new(self.tuples, fields.to_vec(), descending.clone());
                let edge = |limits: &Vec<usize>| RangeEdge { keys: cursor(keys), limits: cursor(limits), next: 0 };
                let [mut first, mut last] = edges.each_ref().map(|limits| limits.as_ref().map(edge));

                Box::new(self.rows().map(move |(row, bag)| {
                    let start = first.as_mut().map_or(Ok(bag.start), |edge| edge.pass(row, &bag, <[u8]>::lt))?;
                    let end = last.as_mut().map_or(Ok(bag.end), |edge| edge.pass(row, &bag, <[u8]>::le))?;
                    Ok(start..end.max(start))
                }))
            }
        }
    }
}

/// One edge of the frames of a RANGE, as it moves along the bags.
struct RangeEdge<'a> {
    keys: KeyCursor<'a>,
    limits: KeyCursor<'a>,
    /// The first tuple that it has not passed.
    next: usize,
}

impl RangeEdge<'_> {
    /// Moves past the tuples for whose key and the limit of `row` the test holds, and returns the next tuple's number.
    fn pass(&mut self, row: usize, bag: &Range<usize>, test: fn(&[u8], &[u8]) -> bool) -> Result<usize> {
        let limit = self.limits.key(row)?;
        self.next = self.next.max(bag.start);

        while self.next < bag.end && test(self.keys.key(self.next)?, limit) {
            self.next += 1;
        }
        Ok(self.next)
    }
}
