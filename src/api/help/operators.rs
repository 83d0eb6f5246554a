//! Help on operators and statements: their forms from the docs, and an example of each.

use super::{Page, first_word, manual};

/// The examples may read `rows`, with a name and an age, and `pets`, with an owner and a kind.
const EXAMPLES: [(&str, &str); 20] = [
    ("LOAD", "rows = LOAD 'people.csv' USING PigStorage(',') AS (name:chararray, age:int);"),
    ("FILTER", "old = FILTER rows BY age > 40 AND name IS NOT NULL;"),
    (
        "FOREACH",
        "slim = FOREACH rows GENERATE UPPER(name) AS name, age + 1 AS next_age;\n\
         first_kind = FOREACH (GROUP pets BY owner) {\n    \
             sorted = ORDER pets BY kind;\n    \
             one = LIMIT sorted 1;\n    \
             GENERATE group AS owner, FLATTEN(one.kind);\n\
         };",
    ),
    ("GROUP", "by_age = GROUP rows BY age;\ncounts = FOREACH by_age GENERATE group AS age, COUNT(rows) AS people;"),
    ("COGROUP", "both = COGROUP rows BY name, pets BY owner;\ncounts = FOREACH both GENERATE group, COUNT(pets);"),
    ("JOIN", "pairs = JOIN rows BY name LEFT OUTER, pets BY owner;"),
    ("CROSS", "pairs = CROSS rows, pets;"),
    ("CUBE", "totals = FOREACH (CUBE pets BY CUBE(owner, kind)) GENERATE group, COUNT_STAR(cube);"),
    ("ORDER", "sorted = ORDER rows BY age DESC, LOWER(name);"),
    ("RANK", "ranked = RANK rows BY age DESC DENSE;"),
    ("DISTINCT", "kinds = DISTINCT (FOREACH pets GENERATE kind);"),
    ("LIMIT", "oldest = LIMIT (ORDER rows BY age DESC) 10;"),
    ("SAMPLE", "tenth = SAMPLE rows 0.1;"),
    ("UNION", "names = UNION (FOREACH rows GENERATE name), (FOREACH pets GENERATE owner);"),
    ("SPLIT", "SPLIT rows INTO old IF age > 40, young OTHERWISE;"),
    ("STREAM", "loud = STREAM pets THROUGH `tr a-z A-Z` AS (owner, kind);"),
    ("ASSERT", "ASSERT rows IS NOT EMPTY;\nASSERT rows BY age >= 0, 'an age is negative';"),
    ("STORE", "STORE rows INTO 'folder' USING PigStorage(',');"),
    ("DEFINE", "DEFINE Commas PigStorage(',');\nSTORE pets INTO 'pets' USING Commas;"),
    ("SQL", "sql SELECT max(age) FROM rows;\nkinds = sql SELECT kind, count(*) AS n FROM pets GROUP BY kind;"),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    EXAMPLES.iter().map(|(name, _)| *name)
}

pub fn list(page: &mut Page) {
    page.terms(&manual::statements());
    page.paragraph("`help NAME` adds an example.");
}

/// Writes nothing if there is no such operator.
pub fn describe(page: &mut Page, name: &str) {
    // These are parts of a FOREACH.
    let name = if matches!(name, "generate" | "flatten") { "foreach" } else { name };
    let Some((name, example)) = EXAMPLES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) else { return };

    let mut forms = manual::statements();
    forms.retain(|(form, _)| first_word(form).eq_ignore_ascii_case(name));
    page.terms(&forms);
    page.example(example);
}
