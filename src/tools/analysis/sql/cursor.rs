//! Tells from the tokens of an unfinished statement which FROM clauses a value at the cursor can read.

use std::ops::Range;

use crate::syntax::pig::is_one_of;

/// These end a FROM clause.
const LATER_CLAUSES: &[&str] = &[
    "where",
    "group",
    "having",
    "order",
    "sort",
    "distribute",
    "cluster",
    "limit",
    "union",
    "intersect",
    "except",
    "window",
    "qualify",
    "select",
    "insert",
];

/// The statement itself, one SELECT of a UNION, or what is within a pair of parentheses. Places count tokens.
#[derive(Default)]
struct Level {
    start: usize,
    has_select: bool,
    from: Option<Range<usize>>,
    is_in_from: bool,
    is_in_items: bool,
    /// The names after AS among its items.
    item_names: Vec<usize>,
    /// Where the name is, if this is the query of a WITH.
    name: Option<usize>,
}

/// Places count tokens.
#[derive(Default)]
pub struct Surroundings {
    /// Each `name AS (…)` that has ended before the cursor.
    pub named_queries: Vec<Range<usize>>,
    /// What follows each FROM that is in sight, innermost first.
    pub from_clauses: Vec<Range<usize>>,
    /// Those of the innermost SELECT, if the cursor is past its items.
    pub item_names: Vec<usize>,
}

struct Reader<'a> {
    words: &'a [&'a str],
    levels: Vec<Level>,
    /// The numbers of the levels that are open, outermost first. It is never empty.
    open: Vec<usize>,
    named_queries: Vec<Range<usize>>,
}

/// `words` are the statement's tokens, and the one at `cursor` is being typed.
pub fn surroundings(words: &[&str], cursor: usize) -> Surroundings {
    let mut reader = Reader { words, levels: vec![Level::default()], open: vec![0], named_queries: Vec::new() };

    (0..=cursor).for_each(|at| reader.pass(at));
    let named_queries = std::mem::take(&mut reader.named_queries);
    let around = reader.open.clone();
    let select = around.iter().map(|&number| &reader.levels[number]).rfind(|level| level.has_select);
    let item_names =
        select.filter(|level| !level.is_in_items).map(|level| level.item_names.clone()).unwrap_or_default();

    // A subquery in FROM, and the query of a WITH, cannot read the tables around them.
    let is_closed_off = |pair: &[usize; 2]| {
        let [outer, inner] = pair.map(|number| &reader.levels[number]);
        let is_source = outer.is_in_from && is_one_of(words[inner.start - 1], &["from", "join", ","]);
        inner.name.is_some() || is_source
    };
    let first_in_sight = around.array_windows().rposition(is_closed_off).map_or(0, |outer| outer + 1);

    (cursor + 1..words.len()).for_each(|at| reader.pass(at));
    let from_clauses = around[first_in_sight..].iter().rev().filter_map(|&number| reader.levels[number].from.clone());
    Surroundings { named_queries, from_clauses: from_clauses.collect(), item_names }
}

impl Reader<'_> {
    fn level(&mut self) -> &mut Level {
        &mut self.levels[self.open[self.open.len() - 1]]
    }

    fn push(&mut self, level: Level) {
        self.open.push(self.levels.len());
        self.levels.push(level);
    }

    fn pass(&mut self, at: usize) {
        let word = self.words[at];
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword);

        if is("from") {
            self.close_unfinished_calls(at);
        }
        if is_one_of(word, LATER_CLAUSES) {
            self.level().is_in_from = false;
            self.level().is_in_items = false;
        }

        match word {
            "(" => self.push(Level { start: at, name: self.name_of_query_at(at), ..Level::default() }),
            ")" if self.open.len() > 1 => {
                let name = self.level().name;
                self.named_queries.extend(name.map(|name| name..at + 1));
                self.open.pop();
            }
            // After a UNION, or a statement that lacks its semicolon.
            _ if is("select") && self.level().has_select => {
                let &mut Level { start, name, .. } = self.level();
                self.open.pop();
                self.push(Level { start, name, has_select: true, is_in_items: true, ..Level::default() });
            }
            _ if is("select") => {
                self.level().has_select = true;
                self.level().is_in_items = true;
            }
            _ if is("insert") => self.level().has_select = false,
            _ if is("from") && !self.is_in_extract() => {
                let level = self.level();
                level.from = Some(at + 1..at + 1);
                level.is_in_from = true;
                level.is_in_items = false;
                return;
            }
            _ if is("as") && self.level().is_in_items && at + 1 < self.words.len() => {
                self.level().item_names.push(at + 1)
            }
            _ => {}
        }

        if let Level { is_in_from: true, from: Some(from), .. } = self.level() {
            from.end = at + 1;
        }
    }

    fn is_in_extract(&mut self) -> bool {
        let start = self.level().start;
        self.open.len() > 1 && start > 0 && self.words[start - 1].eq_ignore_ascii_case("extract")
    }

    /// As in `SELECT count( FROM t`.
    fn close_unfinished_calls(&mut self, from: usize) {
        while self.open.len() > 1 && !self.level().has_select && self.level().start + 1 < from && !self.is_in_extract()
        {
            self.open.pop();
        }
    }

    /// Where the name is, if the parenthesis is that of `name AS (` or `name (a, b) AS (`.
    fn name_of_query_at(&self, open: usize) -> Option<usize> {
        let [before @ .., keyword] = &self.words[..open] else { return None };
        if !keyword.eq_ignore_ascii_case("as") {
            return None;
        }

        let end =
            if before.last() == Some(&")") { before.iter().rposition(|&word| word == "(")? } else { before.len() };
        let name = end.checked_sub(1)?;
        is_one_of(before[name.checked_sub(1)?], &["with", ","]).then_some(name)
    }
}
