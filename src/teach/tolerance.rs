//! Compares rows whose numbers may be a little off.

use std::cmp::Ordering;

use anyhow::{Context, Result};

use super::rows_text::{MAX_DEPTH, TUPLE, bracketed_members};

/// The search for the best pairing of rows gives up after this many comparisons, and keeps the best so far.
const MOST_COMPARISONS: usize = 5_000_000;
/// Lets a difference of just the tolerance pass, though 1.1 - 1.0 is a little over 0.1 in binary.
const ROUNDING_ALLOWANCE: f64 = 1.0 + 1e-9;
/// What may stand between numbers outside brackets, as in a stored line, or between a map's key and its value.
const SEPARATORS: [char; 5] = ['\t', ',', ';', '|', '#'];

#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    Absolute(f64),
    /// A share of the expected number.
    Relative(f64),
}

/// A row or a part of one, in a form that sorts by its numbers' values.
#[derive(PartialEq, PartialOrd)]
enum Part<'a> {
    Text(&'a str),
    Number(f64, &'a str),
    /// With its opening bracket, if it has one.
    Sequence(Option<char>, Vec<Part<'a>>),
    /// A bag or a map. Its members are sorted.
    Set(char, Vec<Part<'a>>),
}

impl Tolerance {
    /// Reads `0.001` or `0.5%`.
    pub fn parse(text: &str) -> Result<Tolerance> {
        let percent = text.strip_suffix('%');
        let number = percent.unwrap_or(text).trim().parse::<f64>().ok();
        let number = number.filter(|number| number.is_finite() && *number >= 0.0);
        let number = number.context("write a tolerance as `0.001`, or as `0.5%`")?;

        Ok(if percent.is_some() { Tolerance::Relative(number / 100.0) } else { Tolerance::Absolute(number) })
    }

    /// Whether one row may pass for the other. The order in their bags counts.
    pub(super) fn allows(self, expected: &str, actual: &str) -> bool {
        self.are_close(&Part::of(expected, true, 0), &Part::of(actual, true, 0))
    }

    /// Pairs as many rows as can be, and returns those of each side that are left.
    pub(super) fn unmatched<'r>(self, expected: &'r [String], actual: &'r [String]) -> (Vec<&'r str>, Vec<&'r str>) {
        let sorted = |rows: &'r [String]| -> (Vec<Part<'r>>, Vec<&'r str>) {
            let mut parts: Vec<(Part, &str)> = rows.iter().map(|row| (Part::of(row, false, 0), &row[..])).collect();
            parts.sort_by(|a, b| a.0.order(&b.0));
            parts.into_iter().unzip()
        };
        let (expected_parts, expected) = sorted(expected);
        let (actual_parts, actual) = sorted(actual);

        let pairing = Pairing::best(self, &expected_parts, &actual_parts);
        let extra = actual.iter().zip(&pairing.partners).filter(|(_, partner)| partner.is_none());
        (pairing.lonely.iter().map(|&at| expected[at]).collect(), extra.map(|(row, _)| *row).collect())
    }

    fn are_close(self, expected: &Part, actual: &Part) -> bool {
        match (expected, actual) {
            (&Part::Number(wanted, wanted_text), &Part::Number(found, found_text)) => {
                // A whole number is a key or a count, for which nearly right is wrong.
                if !wanted_text.contains(['.', 'e', 'E']) {
                    return found_text.strip_suffix(".0").unwrap_or(found_text) == wanted_text;
                }
                let allowed = match self {
                    Tolerance::Absolute(distance) => distance,
                    Tolerance::Relative(share) => share * wanted.abs(),
                };
                (wanted - found).abs() <= allowed * ROUNDING_ALLOWANCE
            }
            (Part::Sequence(open, wanted), Part::Sequence(found_open, found)) => {
                let is_alike = open == found_open && wanted.len() == found.len();
                is_alike && wanted.iter().zip(found).all(|(wanted, found)| self.are_close(wanted, found))
            }
            (Part::Set(open, wanted), Part::Set(found_open, found)) => {
                open == found_open
                    && wanted.len() == found.len()
                    && Pairing::best(self, wanted, found).lonely.is_empty()
            }
            _ => expected == actual,
        }
    }
}

impl<'a> Part<'a> {
    /// `depth` is the number of brackets around the text.
    fn of(text: &'a str, keeps_order: bool, depth: usize) -> Part<'a> {
        if depth >= MAX_DEPTH {
            return Part::Text(text);
        }
        let part = |text| Part::of(text, keeps_order, depth + 1);

        if depth == 0 && text.contains('\t') {
            return Part::Sequence(None, text.split('\t').map(part).collect());
        }
        let Some((brackets, members)) = bracketed_members(text) else { return Part::of_plain(text) };

        let mut members: Vec<Part> = members.into_iter().map(part).collect();
        if brackets == TUPLE || keeps_order {
            return Part::Sequence(Some(brackets[0]), members);
        }
        members.sort_by(Part::order);
        Part::Set(brackets[0], members)
    }

    fn of_plain(text: &'a str) -> Part<'a> {
        let mut parts = Vec::new();

        for piece in text.split_inclusive(SEPARATORS) {
            let word = piece.strip_suffix(SEPARATORS).unwrap_or(piece);
            let number = word.parse::<f64>().ok().filter(|number| number.is_finite());

            parts.push(number.map_or(Part::Text(word), |number| Part::Number(number, word)));
            parts.push(Part::Text(&piece[word.len()..]));
        }
        Part::Sequence(None, parts)
    }

    fn order(&self, other: &Part<'a>) -> Ordering {
        self.partial_cmp(other).expect("no number is NaN")
    }
}

/// A matching between sorted expected parts and sorted actual ones that are close to them.
struct Pairing<'p> {
    tolerance: Tolerance,
    expected: &'p [Part<'p>],
    actual: &'p [Part<'p>],
    /// For each actual part, the number of the expected one that it is paired with.
    partners: Vec<Option<usize>>,
    /// The expected parts that have no partner.
    lonely: Vec<usize>,
    comparisons: usize,
}

impl<'p> Pairing<'p> {
    fn best(tolerance: Tolerance, expected: &'p [Part<'p>], actual: &'p [Part<'p>]) -> Pairing<'p> {
        let partners = vec![None; actual.len()];
        let mut pairing = Pairing { tolerance, expected, actual, partners, lonely: Vec::new(), comparisons: 0 };

        for wanted in pairing.pair_in_order() {
            if pairing.comparisons >= MOST_COMPARISONS || !pairing.find_partner(wanted, &mut vec![false; actual.len()])
            {
                pairing.lonely.push(wanted);
            }
        }
        pairing
    }

    /// Walks both lists side by side, which usually pairs all that can be. Returns the expected parts that are left.
    fn pair_in_order(&mut self) -> Vec<usize> {
        let mut left = Vec::new();
        let mut next = 0;

        for (wanted, part) in self.expected.iter().enumerate() {
            let is_close = |found: usize| self.actual.get(found).is_some_and(|own| self.tolerance.are_close(part, own));
            while next < self.actual.len() && !is_close(next) && self.actual[next] < *part {
                next += 1;
            }

            if is_close(next) {
                self.partners[next] = Some(wanted);
                next += 1;
            } else {
                left.push(wanted);
            }
        }
        left
    }

    /// Looks for an augmenting path: a close part that is free, or whose partner can find another.
    fn find_partner(&mut self, wanted: usize, is_tried: &mut [bool]) -> bool {
        self.comparisons += self.actual.len();
        if self.comparisons > MOST_COMPARISONS {
            return false;
        }

        for found in 0..self.actual.len() {
            if is_tried[found] || !self.tolerance.are_close(&self.expected[wanted], &self.actual[found]) {
                continue;
            }

            is_tried[found] = true;
            if self.partners[found].is_none_or(|rival| self.find_partner(rival, is_tried)) {
                self.partners[found] = Some(wanted);
                return true;
            }
        }
        false
    }
}
