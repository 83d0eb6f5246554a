//! Java's regular expressions, run on PCRE2.
//!
//! `syntax` translates a pattern, and `literals` serves the patterns that need only a search for plain text. The work
//! on each text is limited: a match runs at full speed for as long as it is sure to stay within the limit, and then
//! again with a meter.

mod cache;
mod literals;
mod properties;
mod replace;
mod syntax;

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
pub use cache::Patterns;

use self::literals::{Literal, Wildcards};
use self::syntax::Variant;
use super::utf16;
use crate::pcre::{self, Exhausted, Limit, Meter, Program, Subject};

/// The work that a pattern may do on any text.
const WORK: u64 = 4_000_000_000;
/// The further work that it may do for each byte of the text.
const WORK_PER_BYTE: u64 = 250;

/// The limit on work was reached. Java would go on, so no result would be Pig's.
#[derive(Debug)]
pub struct GaveUp;

impl std::fmt::Display for GaveUp {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the regular expression backtracks too much on this text")
    }
}

/// A compiled regular expression, which remembers the groups of its last match.
pub struct Pattern {
    source: String,
    /// A match must be the whole text.
    is_whole: bool,
    unicode: Programs,
    /// The same pattern without decoding, for ASCII text.
    ascii: Option<Programs>,
    /// The latest search runs the `ascii` programs.
    uses_ascii: bool,
    /// Set if the pattern is only text to look for.
    literal: Option<Literal>,
    /// Set if the pattern is for the whole text, and is only texts with `.*` between them.
    wildcards: Option<Wildcards>,
}

/// A pattern's programs for one kind of text.
struct Programs {
    plain: Program,
    /// Counts its work. It is compiled when a text first needs it.
    metered: Option<Program>,
}

/// One text, and the work that is left for all the matches that are looked for in it.
struct Search<'t> {
    subject: Subject<'t>,
    wants_groups: bool,
    /// The choices that may be tried from each place without a meter. It is zero once they have not been enough.
    unmetered_choices: u32,
    meter: Meter,
}

fn compile(source: &str, variant: Variant) -> Result<Program> {
    let invalid = |cause: &str| anyhow!("'{source}' is not a regular expression: {cause}");

    let translated = syntax::translate(source, variant).map_err(invalid)?;
    Program::new(&translated, variant.is_unicode).map_err(|cause| invalid(&cause))
}

impl Pattern {
    fn compile(source: &[u8], is_whole: bool) -> Result<Pattern> {
        let source = String::from_utf8_lossy(source).into_owned();

        let programs = |is_unicode| -> Result<Programs> {
            let plain = compile(&source, Variant { is_whole, is_unicode, is_metered: false })?;
            Ok(Programs { plain, metered: None })
        };
        let unicode = programs(true)?;
        let ascii = if source.is_ascii() { programs(false).ok() } else { None };

        let literal = if is_whole { None } else { Literal::of(&source) };
        let wildcards = if is_whole { Wildcards::of(&source) } else { None };
        Ok(Pattern { source, is_whole, unicode, ascii, uses_ascii: false, literal, wildcards })
    }

    /// About what it takes in a cache, where its source is also its key.
    fn memory_size(&self) -> usize {
        let of_programs = |programs: &Programs| {
            programs.plain.memory_size() + programs.metered.as_ref().map_or(0, Program::memory_size)
        };
        let programs = of_programs(&self.unicode) + self.ascii.as_ref().map_or(0, of_programs);
        let wildcards = self.wildcards.as_ref().map_or(0, Wildcards::memory_size);

        size_of::<Pattern>() + 3 * self.source.len() + programs + wildcards
    }

    /// The program that holds the groups of the last match.
    #[inline]
    fn last_program(&self) -> &Program {
        match &self.ascii {
            Some(ascii) if self.uses_ascii => &ascii.plain,
            _ => &self.unicode.plain,
        }
    }

    /// The programs for the text that is being searched.
    #[inline]
    fn programs(&mut self) -> &mut Programs {
        match &mut self.ascii {
            Some(ascii) if self.uses_ascii => ascii,
            _ => &mut self.unicode,
        }
    }

    /// As `find`, but it may answer without running a program, and so sets no groups.
    #[inline]
    pub fn is_match(&mut self, text: &[u8]) -> Result<bool> {
        match self.wildcards.as_ref().and_then(|wildcards| wildcards.matches(text)) {
            Some(is_match) => Ok(is_match),
            None => Ok(self.find(text)?.is_some()),
        }
    }

    /// The first match. `group` then gives its groups.
    #[inline]
    pub fn find(&mut self, text: &[u8]) -> Result<Option<Range<usize>>> {
        let mut search = self.start_search(text, true)?;
        self.find_from(&mut search, 0)
    }

    /// Picks the programs for a text, and sets its allowance of work.
    #[inline(always)]
    fn start_search<'t>(&mut self, text: &'t [u8], wants_groups: bool) -> Result<Search<'t>> {
        self.uses_ascii = self.ascii.is_some() && utf16::is_ascii(text);
        let subject = if self.uses_ascii {
            Subject::Bytes(text)
        } else {
            Subject::Unicode(simdutf8::basic::from_utf8(text).context("the text is not UTF-8")?)
        };

        let work = WORK + WORK_PER_BYTE * text.len() as u64;
        let starting_places = if self.is_whole { 1 } else { text.len() + 1 };
        let unmetered_choices = pcre::safe_choices(work, text.len(), starting_places);
        Ok(Search { subject, wants_groups, unmetered_choices, meter: Meter::new(work) })
    }

    /// The first match from `start` on. Metering is slower, so it begins only when a match needs more choices than are
    /// sure to fit the limit.
    #[inline(always)]
    fn find_from(&mut self, search: &mut Search, start: usize) -> Result<Option<Range<usize>>> {
        if search.unmetered_choices > 0 {
            match self.programs().plain.find(search.subject, start, Limit::Choices(search.unmetered_choices)) {
                Ok(found) => return Ok(found),
                Err(Exhausted) => search.unmetered_choices = 0,
            }
        }
        self.find_metered(search, start)
    }

    /// As `find_from`, charging the work to the search's meter. It fails with `GaveUp` if that runs out.
    fn find_metered(&mut self, search: &mut Search, start: usize) -> Result<Option<Range<usize>>> {
        if self.programs().metered.is_none() {
            let variant = Variant { is_whole: self.is_whole, is_unicode: !self.uses_ascii, is_metered: true };
            self.programs().metered = Some(compile(&self.source, variant)?);
        }
        let Programs { plain, metered } = self.programs();
        let metered = metered.as_mut().expect("set above");

        let mut found = metered.find(search.subject, start, Limit::Work(&mut search.meter));
        // The metered program keeps no groups. Since it has matched within the limit, the plain one is safe to run.
        if search.wants_groups && matches!(found, Ok(Some(_))) {
            found = plain.find(search.subject, start, Limit::Choices(u32::MAX));
        }
        found.map_err(|Exhausted| anyhow!(GaveUp))
    }

    /// The number of groups, counting the whole match, which is group 0.
    pub fn group_count(&self) -> usize {
        self.last_program().group_count()
    }

    /// A group of the last match, which was in `text`.
    #[inline]
    pub fn group<'t>(&self, text: &'t [u8], group: usize) -> Option<&'t [u8]> {
        text.get(self.last_program().group(group)?)
    }

    /// Calls `visit` with each match, until it gives false. A pattern with no groups of its own does not set group 0.
    #[inline]
    pub fn for_each_match(&mut self, text: &[u8], mut visit: impl FnMut(&Pattern, Range<usize>) -> bool) -> Result<()> {
        let mut search = match self.literal {
            Some(_) => None,
            None => Some(self.start_search(text, self.group_count() > 1)?),
        };

        let mut start = 0;
        while start <= text.len() {
            let found = match &mut search {
                Some(search) => self.find_from(search, start)?,
                None => self.literal.as_ref().and_then(|literal| literal.find_from(text, start)),
            };
            let Some(found) = found else { break };
            if !visit(self, found.clone()) {
                break;
            }
            start = next_start(text, found);
        }
        Ok(())
    }
}

/// Where to look for the match after `found`. An empty match moves on by a letter, so that it does not repeat.
#[inline(always)]
fn next_start(text: &[u8], found: Range<usize>) -> usize {
    if !found.is_empty() {
        return found.end;
    }

    let rest = &text[found.end..];
    let step = if rest.is_empty() { 1 } else { utf16::letter_len(rest) };
    found.end + step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_metering_nor_machine_code_changes_a_match() {
        const PIECES: &str =
            r"a|b|.|é|[ab]|\s|^|$|\b|\X|(|(|(?:|(?<n>|(?=|(?<!|(?>|(?i)|)|)|)|*|+|?|{2}|{1,3}|}|\1|\k<n>|1| |#*|\Q*\E";
        const LETTERS: [char; 7] = ['a', 'a', 'b', 'é', ' ', '1', '\n'];
        let pieces: Vec<&str> = PIECES.split('|').chain(["|", "\n"]).collect();
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared = 0;

        for _ in 0..30_000 {
            let body: String = (0..random.usize(1..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let source = ["", "(?x)"][random.usize(..2)].to_owned() + &body;
            let is_whole = random.bool();

            let program = |is_metered| compile(&source, Variant { is_whole, is_unicode: true, is_metered });
            let Ok(plain) = program(false) else { continue };
            let mut programs = [plain, program(true).unwrap()];
            // With a limit on choices, a program's first matches are interpreted.
            let mut cold = program(false).unwrap();

            for _ in 0..8 {
                let text: String = (0..random.usize(..7)).filter_map(|_| random.choice(LETTERS)).collect();
                let [plain, metered] = programs.each_mut().map(|program| {
                    program.find(Subject::Unicode(&text), 0, Limit::Work(&mut Meter::new(WORK))).ok().unwrap()
                });
                assert_eq!(plain, metered, "{source:?} on {text:?}");

                let interpreted = cold.find(Subject::Unicode(&text), 0, Limit::Choices(u32::MAX)).ok().unwrap();
                assert_eq!(plain, interpreted, "{source:?} on {text:?}");
                if plain.is_some() {
                    for group in 0..cold.group_count() {
                        assert_eq!(programs[0].group(group), cold.group(group), "{source:?} on {text:?}");
                    }
                }
                compared += usize::from(plain.is_some());
            }
        }
        assert!(compared > 2000, "only {compared} matches");
    }
}
