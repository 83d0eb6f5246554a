//! Random well-typed scripts over dirty data must give the same rows however they are run.
//!
//! `SEEDS=5000` tries more than the usual few.

use fastrand::Rng;

use crate::cases::canonical;
use crate::sandbox::{Sandbox, TINY_BATCHES, TINY_MEMORY};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Int,
    /// Always a multiple of a quarter, so that sums are exact in any order.
    Double,
    Text,
    Raw,
}

const KINDS: [Kind; 4] = [Kind::Int, Kind::Double, Kind::Text, Kind::Raw];
const INPUT_ROWS: usize = 40;
const MOST_ROWS: usize = 4000;

/// Fields are read by position. Without a schema, rows may have more fields or fewer.
#[derive(Clone)]
struct Relation {
    alias: String,
    kinds: Vec<Kind>,
    has_schema: bool,
    most_rows: usize,
}

struct Script {
    random: Rng,
    text: String,
    relations: Vec<Relation>,
}

fn dirty_rows(random: &mut Rng) -> String {
    let fields: [&[&str]; 4] = [
        &["1", "2", "3", "4", "-5", "02", " 3", "2.9", "x", ""],
        &["0.25", "1.5", "-2", "1e1", "4", "n/a", ""],
        &["a", "b", "a b", "B c a", "é", "a string too long for a cell", "a string too long for a key", ""],
        &["1", "2", "a", "1.0", "b", ""],
    ];
    let mut row = |_| {
        let width = [4, 4, 4, 4, 4, 4, 1, 3, 5][random.usize(..9)];
        (0..width).map(|at| *random.choice(fields[at % 4]).unwrap()).collect::<Vec<_>>().join("\t") + "\n"
    };
    (0..INPUT_ROWS).map(&mut row).collect()
}

impl Script {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn any_relation(&mut self) -> Relation {
        let recent = self.relations.len().saturating_sub(if self.random.bool() { 1 } else { 6 });
        let choices = self.relations[recent..].to_vec();
        self.pick(&choices)
    }

    fn define(&mut self, operator: String, kinds: Vec<Kind>, has_schema: bool, most_rows: usize) -> Relation {
        let alias = format!("r{}", self.text.len());
        self.text += &format!("{alias} = {operator};\n");
        Relation { alias, kinds, has_schema, most_rows }
    }

    fn value(&mut self, kinds: &[Kind], kind: Kind, depth: usize) -> String {
        let position = self.random.usize(..kinds.len());
        if depth == 0 || kind == Kind::Raw || self.random.u8(..3) == 0 {
            let same: Vec<usize> = (0..kinds.len()).filter(|&at| kinds[at] == kind).collect();
            return match kind {
                _ if !same.is_empty() && self.random.u8(..5) > 0 => format!("${}", self.pick(&same)),
                Kind::Int => format!("(int)${position}"),
                Kind::Double => format!("((double)(int)${position} / 4)"),
                Kind::Text => format!("(chararray)${position}"),
                Kind::Raw => "(bytearray)null".to_owned(),
            };
        }
        let [a, b] = [kind; 2].map(|kind| self.value(kinds, kind, depth - 1));
        match (kind, self.random.u8(..4)) {
            (_, 0) => format!("({} ? {a} : {b})", self.condition(kinds, depth - 1)),
            (Kind::Int, 1) => format!("({a} {} {b})", self.pick(&["+", "-", "/", "%"])),
            (Kind::Int, 2) => format!("(int)SIZE({})", self.value(kinds, Kind::Text, depth - 1)),
            (Kind::Int, _) => format!("CASE {a} WHEN 1 THEN 7 WHEN 2 THEN {b} END"),
            (Kind::Double, _) => format!("({a} + {b})"),
            (_, 1) => format!("CONCAT({a}, {b})"),
            (_, 2) => format!("SUBSTRING({a}, 0, 1)"),
            _ => format!("UPPER({a})"),
        }
    }

    fn condition(&mut self, kinds: &[Kind], depth: usize) -> String {
        let [number, text] = [Kind::Int, Kind::Text].map(|kind| self.value(kinds, kind, depth.min(1)));
        match self.random.u8(..if depth == 0 { 6 } else { 10 }) {
            0 | 1 => format!("{number} {} {}", self.pick(&["<", ">=", "!=", "=="]), self.random.u8(..4)),
            2 => format!("{text} {} 'a'", self.pick(&[">", "==", "!="])),
            3 => format!("${} IS {}NULL", self.random.usize(..kinds.len()), self.pick(&["", "NOT ", "NOT "])),
            4 => format!("{number} IN (1, 2, 4)"),
            5 => format!("{text} MATCHES '.*a.*'"),
            6 => format!("NOT ({})", self.condition(kinds, depth - 1)),
            _ => format!(
                "({} {} {})",
                self.condition(kinds, depth - 1),
                self.pick(&["AND", "AND", "OR"]),
                self.condition(kinds, depth - 1)
            ),
        }
    }

    fn some_kinds(&mut self, most: usize) -> Vec<Kind> {
        (0..self.random.usize(1..=most)).map(|_| self.pick(&KINDS)).collect()
    }

    fn values(&mut self, input: &[Kind], kinds: &[Kind], depth: usize) -> Vec<String> {
        kinds.iter().map(|&kind| self.value(input, kind, depth)).collect()
    }

    fn project(&mut self, input: &Relation, kinds: Vec<Kind>) -> Relation {
        let items = named(self.values(&input.kinds, &kinds, 2));
        self.define(format!("FOREACH {} GENERATE {items}", input.alias), kinds, true, input.most_rows)
    }

    /// The relation under another alias, with a schema.
    fn copy(&mut self, input: &Relation) -> Relation {
        let items = named((0..input.kinds.len()).map(|at| format!("${at}")).collect());
        self.define(format!("FOREACH {} GENERATE {items}", input.alias), input.kinds.clone(), true, input.most_rows)
    }

    /// Adds to a FOREACH block some operators on a bag, and returns an item that reads the result.
    fn bag_item(&mut self, bag: &Relation, block: &mut String) -> (String, Kind) {
        let (mut alias, mut kinds) = (bag.alias.clone(), bag.kinds.clone());
        for _ in 0..self.random.usize(..3) {
            let operator = match self.random.u8(..4) {
                0 => format!("FILTER {alias} BY {}", self.condition(&kinds, 1)),
                1 => format!("DISTINCT {alias}"),
                2 => {
                    let input = std::mem::replace(&mut kinds, self.some_kinds(2));
                    format!("FOREACH {alias} GENERATE {}", named(self.values(&input, &kinds, 1)))
                }
                _ => {
                    let sorted = format!("n{}", block.len());
                    *block += &format!("{sorted} = ORDER {alias} BY *{}; ", self.pick(&["", " DESC"]));
                    format!("LIMIT {sorted} 2")
                }
            };
            alias = format!("n{}", block.len());
            *block += &format!("{alias} = {operator}; ");
        }
        let at = self.random.usize(..kinds.len());
        match (self.random.u8(..6), kinds[at]) {
            (0, _) => (format!("(int)COUNT({alias}.${at})"), Kind::Int),
            (1, _) => (format!("(IsEmpty({alias}) ? -1 : (int)COUNT_STAR({alias}))"), Kind::Int),
            (2, Kind::Int) => (format!("(int)SUM({alias}.${at})"), Kind::Int),
            (2, Kind::Double) => (format!("SUM({alias}.${at})"), Kind::Double),
            (3, Kind::Int | Kind::Double) => (format!("(int)AVG({alias}.${at})"), Kind::Int),
            (4, kind) => (format!("FLATTEN({alias}.${at})"), kind),
            (_, Kind::Raw) => (format!("(int)SIZE({alias})"), Kind::Int),
            (_, kind) => (format!("{}({alias}.${at})", self.pick(&["MIN", "MAX"])), kind),
        }
    }

    fn group(&mut self, inputs: &[Relation]) -> Relation {
        let mut kinds = self.some_kinds(2);
        let is_all = self.random.u8(..6) == 0;
        let mut keyed = |input: &Relation| match is_all {
            true => format!("{} ALL", input.alias),
            false => format!("{} BY ({})", input.alias, self.values(&input.kinds, &kinds, 1).join(", ")),
        };
        let mut grouped = format!("(COGROUP {})", inputs.iter().map(&mut keyed).collect::<Vec<_>>().join(", "));
        if self.random.u8(..3) == 0 {
            grouped = format!("(FILTER {grouped} BY COUNT_STAR({}) != 1 AND group IS NOT NULL)", inputs[0].alias);
        }
        kinds = if is_all { vec![Kind::Text] } else { kinds };
        let mut items = if kinds.len() == 1 {
            vec!["group".to_owned()]
        } else {
            vec!["group.$0".to_owned(), "group.$1".to_owned()]
        };
        let (mut block, most_rows) = (String::new(), inputs.iter().map(|input| input.most_rows).sum());
        for _ in 0..self.random.usize(1..4) {
            let bag = self.pick(inputs);
            let (item, kind) = self.bag_item(&bag, &mut block);
            if !(item.starts_with("FLATTEN") && items.iter().any(|item| item.starts_with("FLATTEN"))) {
                items.push(item);
                kinds.push(kind);
            }
        }
        self.define(format!("FOREACH {grouped} {{ {block}GENERATE {}; }}", named(items)), kinds, true, most_rows)
    }

    fn join(&mut self, left: &Relation, right: &Relation) -> Relation {
        let right = self.copy(right);
        let kinds = self.some_kinds(2);
        let [left_keys, right_keys] = [left, &right].map(|input| self.values(&input.kinds, &kinds, 1).join(", "));
        let outer = self.pick(if left.has_schema { &["", "", "LEFT", "RIGHT", "FULL"] } else { &["", "LEFT"] });
        let hint = if outer.len() < 5 && outer != "FULL" && self.random.bool() { " USING 'replicated'" } else { "" };
        let operator = match self.random.u8(..8) {
            0 => format!("CROSS {}, {}", left.alias, right.alias),
            _ => format!("JOIN {} BY ({left_keys}) {outer}, {} BY ({right_keys}){hint}", left.alias, right.alias),
        };
        let kinds = if left.has_schema { [&left.kinds[..], &right.kinds].concat() } else { vec![Kind::Raw; 6] };
        self.define(operator, kinds, left.has_schema, left.most_rows * right.most_rows)
    }

    fn add_statement(&mut self) {
        let (input, other) = (self.any_relation(), self.any_relation());
        let Relation { alias, kinds, has_schema, most_rows } = input.clone();
        let relation = match self.random.u8(..14) {
            0 | 1 => {
                let condition = self.condition(&kinds, 2);
                self.define(format!("FILTER {alias} BY {condition}"), kinds, has_schema, most_rows)
            }
            2 | 3 => self.group(&[input]),
            4 if other.alias != alias => self.group(&[input, other]),
            5 | 6 if most_rows * other.most_rows <= MOST_ROWS => self.join(&input, &other),
            7 => self.define(format!("DISTINCT {alias}"), kinds, has_schema, most_rows),
            8 => {
                let limit =
                    format!("LIMIT (ORDER {alias} BY *{}) {}", self.pick(&["", " DESC"]), self.random.usize(1..20));
                self.define(limit, kinds, has_schema, 20)
            }
            9 if has_schema => {
                let other = self.project(&other, kinds.clone());
                self.define(format!("UNION {alias}, {}", other.alias), kinds, true, most_rows + other.most_rows)
            }
            10 => {
                let rank = format!(
                    "RANK {alias} BY ${}{}",
                    self.random.usize(..kinds.len()),
                    self.pick(&["", " DESC", " DENSE"])
                );
                let ranked = self.define(rank, [vec![Kind::Raw], kinds.clone()].concat(), has_schema, most_rows);
                let items = named(
                    std::iter::once("(int)$0".to_owned()).chain((1..=kinds.len()).map(|at| format!("${at}"))).collect(),
                );
                self.define(
                    format!("FOREACH {} GENERATE {items}", ranked.alias),
                    [vec![Kind::Int], kinds].concat(),
                    true,
                    most_rows,
                )
            }
            11 => {
                let items = named(vec![
                    format!("FLATTEN(TOKENIZE({}))", self.value(&kinds, Kind::Text, 1)),
                    self.value(&kinds, Kind::Int, 1),
                ]);
                self.define(
                    format!("FOREACH {alias} GENERATE {items}"),
                    vec![Kind::Text, Kind::Int],
                    true,
                    most_rows * 3,
                )
            }
            12 => {
                let count = self.define(
                    format!("FOREACH (GROUP {0} ALL) GENERATE COUNT({0}) AS n", other.alias),
                    Vec::new(),
                    true,
                    1,
                );
                let number = self.value(&kinds, Kind::Int, 1);
                self.define(
                    format!("FILTER {alias} BY {number} <= {}.n % 5", count.alias),
                    kinds,
                    has_schema,
                    most_rows,
                )
            }
            _ => {
                let kinds = self.some_kinds(4);
                self.project(&input, kinds)
            }
        };
        self.relations.push(relation);
    }

    fn random(random: Rng) -> String {
        let mut script = Script { random, text: String::new(), relations: Vec::new() };
        for (load, kinds, has_schema) in [
            ("LOAD 'b.txt'", [Kind::Raw; 4], false),
            ("LOAD 'b.txt' AS (i, d, s, r)", [Kind::Raw; 4], true),
            ("LOAD 'a.txt' AS (i:int, d:double, s:chararray, r)", KINDS, true),
        ] {
            let relation = script.define(load.to_owned(), kinds.to_vec(), has_schema, INPUT_ROWS);
            script.relations.push(relation);
        }
        (0..script.random.usize(2..9)).for_each(|_| script.add_statement());
        let (last, other) = (script.relations[script.relations.len() - 1].clone(), script.any_relation());
        script.text + &format!("STORE {} INTO '$OUT/last';\nSTORE {} INTO '$OUT/other';\n", last.alias, other.alias)
    }
}

fn named(items: Vec<String>) -> String {
    items.iter().enumerate().map(|(at, item)| format!("{item} AS f{at}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_way_of_running_gives_the_same_rows() {
    let modes: [&[&str]; 5] = [
        &["-t", "all", "-Dpig.exec.threads=1"],
        &["-Dpig.exec.threads=1"],
        TINY_BATCHES,
        &[TINY_BATCHES, &["-t", "all"]].concat(),
        &[TINY_MEMORY, &["-Dpig.memory.limit=20K"]].concat(),
    ];
    let (seeds, mut scripts_with_rows) = (std::env::var("SEEDS").map_or(150, |seeds| seeds.parse().unwrap()), 0);
    for seed in 0..seeds {
        let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(seed));
        sandbox.write("a.txt", dirty_rows(&mut random));
        sandbox.write("b.txt", dirty_rows(&mut random));
        let script = Script::random(random);
        let results = modes.iter().enumerate().map(|(mode, options)| {
            let run = sandbox.run_with(&[options, &["-p", &format!("OUT={mode}")][..]].concat(), &script);
            assert_eq!(run.code, Some(0), "seed {seed} with {options:?}:\n{script}\n{}", run.stderr);
            ["last", "other"].map(|name| {
                canonical(
                    &sandbox.stored(&format!("{mode}/{name}")).lines().map(str::to_owned).collect::<Vec<_>>(),
                    &[],
                )
            })
        });
        let results: Vec<_> = results.collect();
        for (options, result) in modes.iter().zip(&results) {
            assert_eq!(*result, results[0], "seed {seed} with {options:?}:\n{script}");
        }
        scripts_with_rows += u64::from(!results[0][0].is_empty());
    }
    assert!(scripts_with_rows * 2 > seeds, "most scripts should give rows to compare");
}
