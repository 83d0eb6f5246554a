//! What the page says of particular scripts.

use super::page::{Band, Cell, Page, joined, text};
use super::{against_explain, against_rows};
use crate::sandbox::Sandbox;
use crate::teach::{PIGS, with_pigs};

const WORD_COUNT: &str = "lines = LOAD 'lines' AS (line:chararray);
words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
grouped = GROUP words BY word;
counts = FOREACH grouped GENERATE group, COUNT(words);
STORE counts INTO 'out';";

/// The page of a script, once it has passed the checks that hold for every page.
fn checked(sandbox: &Sandbox, script: &str, options: &[&str]) -> Page {
    sandbox.write("script.pig", script);
    let page = Page::of(sandbox, options);

    against_explain::check(&page, sandbox, options).unwrap();
    if page.is_whole() {
        against_rows::check(&page).unwrap();
    }
    page
}

fn of_pigs(statements: &str) -> Page {
    checked(&with_pigs(), &format!("{PIGS}{statements}"), &[])
}

/// A step's drawing, with a line for each heading and each box, and `|` between lanes.
fn sketch(page: &Page, name: &str) -> Vec<String> {
    let drawing = page.drawing(page.step(name)).unwrap();
    let cell = |cell: &Cell| {
        let items = cell.items.iter().map(|item| {
            let key = item.key.map(|key| format!("{}:", text(&drawing.keys[key])));
            let row = item.row.map(|row| format!("({})", joined(&page.row(row).values, ",")));
            let totals = item.totals.iter().map(|total| format!("{}={}", total.name, text(&total.value)));
            key.into_iter().chain(row).chain(totals).collect::<String>()
        });
        items.chain(cell.remark.clone()).collect::<Vec<_>>().join(" ")
    };

    let lines_of = |band: &Band| {
        let names = |steps: &[usize]| steps.iter().map(|&step| &*page.steps[step].name).collect::<Vec<_>>().join(",");
        let lanes = band.lanes.iter().map(|lane| format!("{} {}", lane.phase, names(&lane.steps)));
        let boxes = band.groups.iter().map(|group| {
            let cells = group.flows.iter().flatten().chain(&group.combined);
            cells.map(cell).collect::<Vec<_>>().join(" | ")
        });
        [lanes.collect::<Vec<_>>().join(" | ")].into_iter().chain(boxes).chain(band.remark.clone()).collect::<Vec<_>>()
    };
    drawing.bands().flat_map(lines_of).collect()
}

fn placement(page: &Page, name: &str) -> String {
    page.step(name).placement.sentences.join(" ")
}

#[test]
fn a_word_count_shows_its_lines_split_combined_and_counted() {
    let page = checked(&Sandbox::with("lines", "a b a\nb a\n"), WORD_COUNT, &[]);

    for name in ["lines", "words", "grouped", "counts", "STORE"] {
        let expected = [
            "read lines | map words | combine grouped",
            "(a b a) | a:(a) b:(b) a:(a) | a:COUNT=2 b:COUNT=1",
            "(b a) | b:(b) a:(a) | b:COUNT=1 a:COUNT=1",
            "shuffle grouped | reduce grouped,counts",
            "COUNT=2 COUNT=1 | (a,3)",
            "COUNT=1 COUNT=1 | (b,2)",
        ];
        assert_eq!(sketch(&page, name), expected, "at {name}");
    }
}

#[test]
fn without_the_combiner_rows_are_shuffled_and_bags_are_built() {
    let options = ["-Dpig.optimizer.rules.disabled=Combiner"];
    let page = checked(&Sandbox::with("lines", "a b a\n"), WORD_COUNT, &options);

    let expected = [
        "read lines | map words",
        "(a b a) | a:(a) b:(b) a:(a)",
        "shuffle grouped | reduce grouped",
        "(a) (a) | (a,{(a),(a)})",
    ];
    assert_eq!(sketch(&page, "grouped")[..4], expected);
    assert_eq!(sketch(&page, "counts")[3..], ["(a) (a) | (a,2)", "(b) | (b,1)"]);
}

#[test]
fn a_worker_keeps_a_sum_and_a_count_for_an_average() {
    let page = of_pigs("mean = FOREACH (GROUP pigs ALL) GENERATE AVG(pigs.kg);");
    assert_eq!(sketch(&page, "mean").last().unwrap(), "SUM=357COUNT=3 SUM=508COUNT=4 | (123.57142857142857)");
}

#[test]
fn the_bids_example_shows_several_bidders_and_sums_in_the_reduce() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");
    let page = checked(&sandbox, &sandbox.read("examples/bids.pig"), &["-Dpig.illustrate.seconds=600"]);

    let totals = page.step("totals");
    assert_eq!(totals.texts(","), ["DSP-1,2014.02.14,174", "DSP-1,2014.02.16,201", "DSP-2,2014.02.15,28"]);
    assert_eq!(totals.caveat.as_deref(), Some("Of a sample: the page follows 6 of the input's 18 rows."));
    assert_eq!(Vec::from_iter(totals.columns.iter().map(|column| column.is_of_sample)), [false, false, true]);
    assert_eq!(page.step("dated").caveat, None);

    assert!(
        placement(&page, "totals")
            .starts_with("`totals` runs in the reduce of pass 2, after the shuffle for `by_day`.")
    );
    let drawn = sketch(&page, "totals");
    assert_eq!(drawn[3..5], ["shuffle by_day | reduce by_day,totals", "SUM=84 SUM=90 | (DSP-1,2014.02.14,174)"]);
    assert_eq!(sketch(&page, "groups")[0], "read bids | map dated");
}

#[test]
fn a_cross_a_rank_and_an_empty_group_are_not_said_to_need_no_shuffle() {
    let page = of_pigs(
        "pairs = CROSS pigs, farms; placed = RANK pigs BY kg; numbered = RANK pigs;
         none = FILTER pigs BY age > 99; empty = GROUP none BY farm; names = FOREACH farms GENERATE title;",
    );

    for name in ["pairs", "placed", "empty"] {
        assert!(placement(&page, name).starts_with(&format!("`{name}` needs a shuffle")), "{}", placement(&page, name));
    }
    assert!(placement(&page, "numbered").starts_with("A row's rank depends on the rows before it"));
    assert!(placement(&page, "names").ends_with("Pass 1 has no shuffle: each row goes to the end by itself."));

    assert_eq!(page.drawing(page.step("pairs")).unwrap().keys, ["all rows"]);
    assert_eq!(sketch(&page, "empty").last().unwrap(), "no keys");
}

#[test]
fn a_step_is_placed_where_its_work_is_done_when_the_optimizer_adds_or_moves_some() {
    let page = of_pigs(
        "grown = FILTER pigs BY age > 1; homes = JOIN grown BY farm, farms BY id USING 'replicated';
         north = FILTER homes BY region == 'north'; sorted = ORDER north BY kg; top = LIMIT sorted 2;",
    );

    assert!(placement(&page, "grown").starts_with("`grown` runs in the map of pass 2"));
    assert!(placement(&page, "homes").contains("only if the replicated input does not fit in memory"));
    assert!(placement(&page, "north").starts_with("The optimizer tests the condition of `north` earlier"));
    assert!(placement(&page, "sorted").ends_with("They are sent in pass 3, and reduced in pass 4."));
}

#[test]
fn only_a_join_that_can_stream_is_said_to() {
    for (kind, can_stream) in [("", true), ("FULL OUTER", false)] {
        let script = format!("{PIGS}homes = JOIN pigs BY farm {kind}, farms BY id;");
        let page = checked(&with_pigs(), &script, &[]);
        assert_eq!(placement(&page, "homes").contains("streams past"), can_stream);

        let measured = with_pigs().run(&format!("{script} EXPLAIN ANALYZE -brief homes;")).output();
        assert_eq!(measured.lines().any(|line| line.contains("  map ") && line.contains("homes: JOIN")), can_stream);
    }
}

#[test]
fn totals_that_went_through_a_bag_are_still_said_to_be_of_a_sample() {
    let script = format!(
        "{PIGS}sums = FOREACH (GROUP pigs BY farm) GENERATE group, SUM(pigs.kg) AS kg;
         again = FOREACH (GROUP sums ALL) GENERATE FLATTEN(sums);"
    );
    let page = checked(&with_pigs(), &script, &["-Dpig.illustrate.rows=1"]);

    assert!(page.step("again").caveat.as_ref().unwrap().starts_with("Of a sample"));
    assert_eq!(page.step("pigs").caveat, None);
}

#[test]
fn rows_past_those_that_the_page_has_are_counted_and_not_forgotten() {
    let lines_of = |words: usize| -> String {
        let line = |line: usize| (0..words).map(|word| format!("w{} ", line * words + word)).collect::<String>();
        (0..8).map(|number| line(number) + "\n").collect()
    };

    let page = checked(&Sandbox::with("lines", lines_of(45)), WORD_COUNT, &[]);
    assert!(page.is_whole());
    assert_eq!(page.drawing(page.step("counts")).unwrap().reducers.as_ref().unwrap().groups.len(), 360);

    let page = checked(&Sandbox::with("lines", lines_of(150)), WORD_COUNT, &[]);
    assert_eq!(page.step("words").size, "the first 1000 of 1200 rows");
    assert!(page.step("words").inputs[0].marks.is_empty());
    assert_eq!(page.step("lines").rows[7].fates, ["It goes into 150 rows of `words`."]);
    assert_eq!(sketch(&page, "counts").last().unwrap(), "200 keys not shown");

    // This word is the last line's, so the page lacks its row of `words`. The group still leads back to the line.
    let grouped = page.step("grouped");
    let group = grouped.rows.iter().find(|row| row.values[0] == "w1100").unwrap();
    assert_eq!((&*group.origin, &group.parents[..]), ("It was made from 1 row of `words`.", &[(0, 7)][..]));
}

#[test]
fn a_scalar_another_branch_and_a_command_that_is_not_run_drop_no_row() {
    let page = of_pigs(
        "mean = FOREACH (GROUP pigs ALL) GENERATE AVG(pigs.kg) AS kg; above = FILTER pigs BY kg > mean.kg;
         SPLIT pigs INTO big IF kg > 100, small IF kg <= 100;
         piped = STREAM farms THROUGH `cat` AS (id:int); homes = JOIN pigs BY farm, piped BY id;",
    );
    assert_eq!(page.step("mean").rows[0].fates, ["`above` reads it as a scalar."]);

    let marks = page.step("big").inputs[0].marks.iter().map(|mark| (mark.is_dropped, mark.text.as_str()));
    let diverted = (false, "goes to small");
    assert_eq!(Vec::from_iter(marks), [diverted, (true, "left out"), diverted, diverted]);

    assert!(page.step("piped").inputs[0].marks.is_empty());
    assert!(page.step("homes").inputs[0].marks.is_empty());
    assert_eq!(page.step("homes").notes, ["Rows of `piped` are missing here, so a real run may give other rows."]);
}

#[test]
fn a_macros_steps_have_their_own_names_and_know_their_calls() {
    let sandbox = with_pigs();
    let script = format!(
        "{PIGS}DEFINE count_by(rows, key) RETURNS counts {{
           $counts = FOREACH (GROUP $rows BY $key) GENERATE group, COUNT($rows) AS n;
         }};
         DEFINE top_by(rows, key) RETURNS top {{
           counted = count_by($rows, $key);
           g = GROUP counted ALL;
           $top = FOREACH g GENERATE MAX(counted.n);
           STORE counted INTO 'out/$key';
         }};
         by_farm = top_by(pigs, farm);
         by_name = count_by(pigs, name);
         by_age = top_by(pigs, age);"
    );
    let page = checked(&sandbox, &script, &[]);
    assert!(!sandbox.read("page.html").contains("macro_"));

    let described = page.steps[2..].iter().map(|step| {
        let lines: Vec<usize> = step.places.iter().map(|place| place.first + 1).collect();
        format!("{} {lines:?}", step.title)
    });
    let expected = [
        "GROUP [4, 7, 12]",
        "counted = FOREACH [4, 7, 12]",
        "g = GROUP [8, 12]",
        "by_farm = FOREACH [9, 12]",
        "STORE counted [10, 12]",
        "GROUP [4, 13]",
        "by_name = FOREACH [4, 13]",
        "GROUP [4, 7, 14]",
    ];
    assert_eq!(Vec::from_iter(described.take(expected.len())), expected);
    assert_eq!(page.step("STORE").detail.as_deref(), Some("into 'out/age', in top_by, called on line 14"));
}

#[test]
fn a_block_shows_its_aliases_and_a_foreach_marks_its_columns() {
    let page = of_pigs(
        "g = GROUP pigs BY farm;
         report = FOREACH g {
           old = FILTER pigs BY age > 3; -- unused = 1;
           names = old.name;
           n = COUNT(old);
           GENERATE group AS farm, names, n * 1.5 AS share, SIZE(pigs) AS pigs;
         };",
    );
    let report = page.step("report");
    let block = report.block.as_ref().unwrap();

    assert_eq!(Vec::from_iter(block.aliases.iter().map(|alias| alias.name.as_str())), ["old", "names", "n"]);
    assert_eq!(joined(&block.rows[1], " "), "{(Hazel,1,6,203)} {(Hazel)} 1");

    let changes = report.columns.iter().map(|column| column.change.as_deref().unwrap());
    assert_eq!(Vec::from_iter(changes), ["renamed", "new", "new", "changed"]);
}

/// Some rules apply only to large inputs. The page must still agree with EXPLAIN, or say that it cannot draw the step.
#[test]
fn it_agrees_with_explain_where_the_optimizer_rearranges_the_script() {
    for statements in [
        "g = COGROUP pigs BY farm, farms BY id; f = FILTER g BY IsEmpty(farms); x = FOREACH f GENERATE FLATTEN(pigs);",
        "g = GROUP pigs ALL; x = FOREACH g { o = ORDER pigs BY kg; GENERATE FLATTEN(o); };",
        "j = JOIN pigs BY farm, farms BY id; f = FILTER j BY region == 'north'; o = ORDER f BY kg; x = LIMIT o 2;",
        "c = CUBE farms BY CUBE(title, region); x = FOREACH c GENERATE group, SUM(cube.id);",
        "g = GROUP pigs BY farm; o = ORDER g BY group; x = FOREACH o GENERATE group, COUNT(pigs);",
        "x = sql SELECT region, count(*) AS n FROM pigs JOIN farms ON farm = id GROUP BY region ORDER BY n;",
        "ASSERT pigs IS NOT EMPTY; ASSERT pigs BY age > 0; x = DISTINCT pigs;",
    ] {
        for options in [&[][..], &["-Dpig.exec.small.input=0"]] {
            let page = checked(&with_pigs(), &format!("{PIGS}{statements}"), options);
            assert!(page.step("x").count > 0, "{statements}");
        }
    }
}
