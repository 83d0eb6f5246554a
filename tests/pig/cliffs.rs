//! Inputs on which a job could take far more time or memory than their size warrants. No test here is timed.

use std::fmt::Write;
use std::process::Stdio;

use fastrand::Rng;

use crate::sandbox::{PIG, Sandbox, TINY_MEMORY, sorted_lines};

const LIMIT_MB: usize = 16;
/// Twice the limit, and 100 MB.
const MOST_PEAK_MB: usize = 2 * LIMIT_MB + 100;

/// Runs a script that defines `X` under the memory limit, checks its peak memory, and returns what it stored.
#[track_caller]
fn within_limit(sandbox: &Sandbox, script: &str) -> String {
    sandbox.write("script.pig", format!("{script} rmf out; STORE X INTO 'out';"));
    let limit = format!("-Dpig.memory.limit={LIMIT_MB}MB");
    let arguments = [&limit, "-Dpig.exec.threads=2", "script.pig"];
    let messages = std::fs::File::create(sandbox.path("messages")).unwrap();
    let mut child = sandbox.command_for(PIG).args(arguments).stderr(messages).spawn().unwrap();

    // The peak that `wait4` gives would count this program's memory, which the child had until it started `pig`.
    let mut peak_mb = 0;
    while child.try_wait().unwrap().is_none() {
        peak_mb = peak_mb.max(peak_mb_of(child.id()).unwrap_or(0));
        std::thread::sleep(std::time::Duration::from_millis(1));
    }

    assert!(child.wait().unwrap().success(), "{}", sandbox.read("messages"));
    assert!(peak_mb <= MOST_PEAK_MB, "it took {peak_mb} MB");
    sandbox.stored("out")
}

fn peak_mb_of(process: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.trim().strip_suffix(" kB")?.parse::<usize>().ok()? >> 10)
}

fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

/// Each of `count` rows beside the bag of those whose ids have the same remainder by three.
fn with_shared_bags(count: usize) -> (Sandbox, &'static str) {
    let sandbox = Sandbox::with("in", lines((0..count).map(|id| format!("{id}\t{}", id % 3))));
    let script = "A = LOAD 'in' AS (id:long, key:int); G = GROUP A BY key;
        J = FOREACH (JOIN A BY key, G BY group) GENERATE $0 AS id, $3 AS peers;";
    (sandbox, script)
}

#[test]
fn a_bag_that_many_rows_share_is_not_copied_for_each() {
    let (sandbox, joined) = with_shared_bags(30_000);
    let script = "S = ORDER J BY id;
        X = FOREACH S {
            even = FILTER peers BY id % 2 == 0;
            sorted = ORDER even BY id DESC;
            GENERATE id, COUNT(peers), FLATTEN(TOP(1, 0, sorted.id));
        };";

    let greatest_even = [29_994, 29_998, 29_996];
    let expected = lines((0..30_000).map(|id| format!("{id}\t10000\t{}", greatest_even[id % 3])));
    let stored = within_limit(&sandbox, &format!("{joined}{script}"));
    assert!(stored == expected);
}

#[test]
fn shared_bags_are_spilled_once_for_a_run() {
    let (sandbox, joined) = with_shared_bags(9000);
    let script = "X = FOREACH (JOIN J BY id, A BY id) GENERATE $0, SUM(peers.id); STORE X INTO 'out';";
    let options =
        ["-Dpig.memory.limit=1MB", "-Dpig.exec.split.size=4K", "-Dpig.exec.small.input=0", "-t", "EarlyAggregate"];
    sandbox.run_with(&options, &format!("{joined}{script}")).output();

    let sums = [0, 1, 2].map(|key| (key..9000).step_by(3).sum::<usize>());
    let expected = lines((0..9000).map(|id| format!("{id}\t{}", sums[id % 3])));
    assert!(sorted_lines(&sandbox.stored("out")) == sorted_lines(&expected));
}

#[test]
fn a_shared_bag_is_aggregated_before_it_is_shuffled_again() {
    let sandbox = Sandbox::with("in", lines((0..60).map(|id| format!("{id}\t{}", id % 7))));
    let start = "A = LOAD 'in' AS (id:long, key:int); G = GROUP (FILTER A BY key > 0) BY key;";
    let sharings = [
        ("FOREACH (JOIN A BY key, G BY group) GENERATE $0 AS id, $3 AS peers", false),
        ("FOREACH (JOIN G BY group LEFT, A BY key + 2) GENERATE $2 AS id, $1 AS peers", false),
        ("FOREACH (CROSS G, A) GENERATE $2 AS id, $1 AS peers", false),
        ("FOREACH G GENERATE FLATTEN($1.id) AS id, $1 AS peers", false),
        ("FOREACH (JOIN A BY key LEFT, G BY group) GENERATE $0 AS id, $3 AS peers", true),
    ];
    let shuffles = [
        "ORDER J BY id",
        "FILTER (ORDER J BY id DESC) BY id % 2 == 0",
        "FOREACH (JOIN J BY id LEFT, A BY id + 1) GENERATE $2 AS id, $1 AS peers",
        "FOREACH (JOIN A BY id, J BY id) GENERATE $0 AS id, $3 AS peers",
    ];

    for (sharing, is_outer_side) in sharings {
        for shuffle in shuffles {
            let script = format!(
                "{start} J = {sharing}; S = {shuffle};
                X = FOREACH S {{
                    even = FILTER peers BY id % 2 == 0;
                    GENERATE id, id - MAX(peers.id), COUNT(even), SUM(even.id), (peers IS NULL ? 1 : 0);
                }};"
            );
            let [moved, as_written] = [&[][..], &["-t", "all"]]
                .map(|options| sandbox.run_with(options, &format!("{script} DUMP X;")).output());
            assert!(!moved.is_empty() && sorted_lines(&moved) == sorted_lines(&as_written), "{script}");

            let explained = sandbox.run_with(&[], &format!("{script} EXPLAIN X;")).output();
            assert!(is_outer_side || explained.contains("EarlyAggregate"), "{explained}");
        }
    }
}

#[test]
fn rows_that_share_a_bag_keep_their_own_arguments_nulls_and_random_numbers() {
    let (sandbox, joined) = with_shared_bags(90);
    let script = "K = FOREACH J GENERATE id, (id % 5 == 0 ? null : peers) AS peers;
        X = FOREACH (ORDER K BY id) {
            drawn = FOREACH peers GENERATE RANDOM() AS number;
            GENERATE id, SUM(peers.id), SIZE(TOP((int)(id % 4), 0, peers)), SIZE(SUBTRACT(peers.id, TOBAG(id))),
                SUM(drawn.number);
        };
        rmf out; STORE X INTO 'out';";

    let line = |id: usize| match id % 5 {
        0 => format!("{id}\t\t\t0"),
        _ => format!("{id}\t{}\t{}\t29", (id % 3..90).step_by(3).sum::<usize>(), id % 4),
    };
    for options in [&[], TINY_MEMORY] {
        sandbox.run_with(options, &format!("{joined}{script}")).output();
        let stored = sandbox.stored("out");
        let (results, mut draws): (Vec<&str>, Vec<&str>) =
            stored.lines().filter_map(|line| line.rsplit_once('\t')).unzip();
        assert_eq!(results, (0..90).map(line).collect::<Vec<_>>());

        draws.retain(|draw| !draw.is_empty());
        draws.sort_unstable();
        draws.dedup();
        assert_eq!(draws.len(), 72);
    }
}

#[test]
fn results_for_shared_bags_hold_from_batch_to_batch_and_from_table_to_table() {
    let (sandbox, joined) = with_shared_bags(600);
    let script = "K = FOREACH (FILTER J BY id != 7) GENERATE id, (id == 9 ? null : peers) AS peers;
        L = FOREACH J GENERATE id, SUM(peers.id), (id % 2 == 0 ? MAX(peers.id) : 0);
        M = FOREACH K GENERATE id, MIN(peers.id);
        rmf l; rmf m; STORE L INTO 'l'; STORE M INTO 'm';";

    let sum = |id: usize| (id % 3..600).step_by(3).sum::<usize>();
    let sums = lines((0..600).map(|id| format!("{id}\t{}\t{}", sum(id), if id % 2 == 0 { 597 + id % 3 } else { 0 })));
    let least = |id: usize| if id == 9 { "9\t".to_owned() } else { format!("{id}\t{}", id % 3) };
    let leasts = lines((0..600).filter(|&id| id != 7).map(least));

    for options in [&["-Dpig.exec.batch.rows=2"], &["-Dpig.exec.batch.rows=50"], TINY_MEMORY] {
        sandbox.run_with(options, &format!("{joined}{script}")).output();
        assert_eq!(sorted_lines(&sandbox.stored("l")), sorted_lines(&sums));
        assert_eq!(sorted_lines(&sandbox.stored("m")), sorted_lines(&leasts));
    }
}

#[test]
fn a_long_string_that_flatten_or_cross_repeats_is_copied_a_few_rows_at_a_time() {
    let line = format!("{} ", "x".repeat(199)).repeat(1500);
    let sandbox = Sandbox::with("in", format!("{line}\n"));
    let load = "A = LOAD 'in' AS (line:chararray); W = FOREACH A GENERATE FLATTEN(TOKENIZE(line)) AS word;";
    let total = "S = FILTER T BY STARTSWITH(text, 'x'); X = FOREACH (GROUP S ALL) GENERATE COUNT(S);";

    for texts in [
        "P = FOREACH A GENERATE line, FLATTEN(TOKENIZE(line)) AS word; T = FOREACH P GENERATE CONCAT(word, line) AS text;",
        "T = FOREACH (CROSS W, A) GENERATE CONCAT(word, line) AS text;",
        "T = FOREACH W GENERATE CONCAT(word, A.line) AS text;",
    ] {
        assert_eq!(within_limit(&sandbox, &format!("{load}{texts}{total}")), "1500\n");
    }
}

#[test]
fn a_nested_cross_is_not_held() {
    let (sandbox, _) = with_shared_bags(6000);
    let script = "A = LOAD 'in' AS (id:long, key:int);
        X = FOREACH (COGROUP A BY key, (FOREACH A GENERATE id AS other, key) BY key) {
            pairs = CROSS $1, $2;
            first = LIMIT pairs 2;
            GENERATE group, SIZE(pairs), MAX(pairs.other), first.(id, other);
        };";

    let line = |key: usize| format!("{key}\t4000000\t{}\t{{({key},{key}),({key},{})}}", 5997 + key, key + 3);
    assert_eq!(sorted_lines(&within_limit(&sandbox, script)), sorted_lines(&lines((0..3).map(line))));
}

#[test]
fn long_strings_are_sorted_and_compared_within_the_limit() {
    const COUNT: usize = 300;
    let filler = "x".repeat(400_000);
    let rows = (0..COUNT).map(|at| at * 7 % COUNT).map(|id| format!("{id}\t{id:03}{filler}"));
    let sandbox = Sandbox::with("in", lines(rows));
    let load = "A = LOAD 'in' AS (id:int, text:chararray);";

    let ranked = within_limit(&sandbox, &format!("{load} X = FOREACH (RANK A BY text) GENERATE $0, id;"));
    assert_eq!(ranked, lines((0..COUNT).map(|id| format!("{}\t{id}", id + 1))));

    let script = "X = FOREACH (GROUP A BY id) GENERATE SUBSTRING(MAX(A.text), 0, 3);";
    let greatest = within_limit(&sandbox, &format!("{load}{script}"));
    assert_eq!(sorted_lines(&greatest), (0..COUNT).map(|id| format!("{id:03}")).collect::<Vec<_>>());
}

#[test]
fn keys_that_start_alike_for_longer_than_their_samples_are_sorted_stably_and_ranked() {
    let mut random = Rng::with_seed(5);
    let mut text = || {
        "x".repeat([250, 253, 254, 255, 256, 600, random.usize(..2000)][random.usize(..7)])
            + ["", "a", "z"][random.usize(..3)]
    };
    let mut rows: Vec<(usize, String)> = (0..600).map(|id| (id, text())).collect();
    let sandbox = Sandbox::with("in", lines(rows.iter().map(|(id, text)| format!("{id}\t{text}"))));

    rows.sort_by(|a, b| b.1.cmp(&a.1));
    let line = |(id, text): &(usize, String)| format!("({},{id})", rows.partition_point(|row| row.1 > *text) + 1);
    let script = "X = FOREACH (RANK (LOAD 'in' AS (id:int, text:chararray)) BY text DESC) GENERATE $0, id; DUMP X;";
    for limit in ["0", "200K", "1GB"] {
        let run = sandbox.run_with(&[&format!("-Dpig.memory.limit={limit}")], script);
        assert_eq!(run.output(), lines(rows.iter().map(line)));
    }
}

/// Each call gives the same for bags that are in memory as for those that are read in many pieces.
#[test]
fn functions_of_whole_bags_take_them_in_pieces() {
    let mut random = Rng::with_seed(6);
    let mut input = String::new();
    for id in 0..300 {
        let number = if random.usize(..9) == 0 { String::new() } else { random.usize(..40).to_string() };
        writeln!(input, "{id}\t{number}\t{}\t{}", random.usize(20..70), random.alphabetic()).unwrap();
    }
    let sandbox = Sandbox::with("in", input);

    let calls = [
        "Enumerate(A)",
        "Median(A.n)",
        "quartiles(A.n)",
        "StreamingMedian(A.m)",
        "Median(none.n)",
        "TOP(45, 1, A)",
        "least(7, 3, A)",
        "TOP(3, 1, none)",
        "BagToString(A.(n, letter), '+')",
        "Distinct(A.(n, letter))",
        "DIFF(A.n, A.m)",
        "SUBTRACT(A.n, A.m)",
        "SUBTRACT(A.n, {(3), (4)})",
        "SetUnion(A.n, none.n, A.m)",
        "SetIntersect(A.n, A.m)",
        "CountEach(A.n)",
        "by_letter(A)",
        "BagConcat(A.n, A.m)",
        "FirstTupleFromBag(A, null)",
        "FirstTupleFromBag(none, null)",
        "(bag{tuple(double)})A.n",
        "(IsEmpty(A) ? null : A.n)",
        "COV(A.n, A.m, A.id)",
        "COR(A.n, A.m)",
        "Stitch(A, some.letter, none.m, Over(A.n, 'row_number'))",
        "Stitch(some, A)",
        "Over(A.n, 'ntile', 0, 0, 7)",
        "Over(A.n, 'cume_dist')",
        "Over(by_n.n, 'rank', 0, 0, 0)",
        "Over(by_n.n, 'dense_rank', 0, 0, 0)",
        "Over(by_n.n, 'percent_rank', 0, 0, 0)",
        "Over(A.letter, 'first_value', 40, 0)",
        "Over(A.letter, 'last_value', -1, -1)",
        "Over(A.n, 'lead', 0, 0, 70, -1)",
        "Over(A.letter, 'lag')",
        "Over(A.n, 'count', 5, 50)",
        "Over(A.n, 'sum(int)')",
        "Over(A.n, 'sum(int)', -1, -1)",
        "Over(A.n, 'avg(double)', 3, 3)",
        "Over(A.letter, 'max(chararray)', 40, 1)",
        "Over(A.n, 'min(int)', 0, -1)",
        "Over(none.n, 'sum(int)')",
        "SIZE(Distinct(sessions.session_id))",
    ];
    let imports = "SET udf.import.list 'datafu.pig.bags:datafu.pig.sets:datafu.pig.stats:\
        org.apache.pig.piggybank.evaluation';";
    let script = format!(
        "{imports} DEFINE quartiles Quantile('5'); DEFINE least TOP('ASC'); DEFINE by_letter DistinctBy('3');
        DEFINE sessionize datafu.pig.sessions.Sessionize('0.001s');
        A = LOAD 'in' AS (id:long, n:int, m:int, letter:chararray);
        X = FOREACH (GROUP A ALL) {{
            none = FILTER A BY id < 0;
            some = FILTER A BY id % 10 != 5;
            sessions = sessionize(some);
            by_n = ORDER A BY n;
            GENERATE {};
        }};
        rmf out; STORE X INTO 'out';",
        calls.join(", ")
    );

    let [in_memory, in_pieces] = [&[], TINY_MEMORY].map(|options| {
        sandbox.run_with(options, &script).output();
        sandbox.stored("out")
    });
    assert!(in_memory.ends_with("\t31\n"), "{in_memory}");
    for ((call, whole), pieces) in calls.iter().zip(in_memory.split('\t')).zip(in_pieces.split('\t')) {
        assert_eq!(whole, pieces, "{call}");
    }
}

#[test]
fn a_function_of_a_whole_bag_keeps_within_the_limit() {
    const COUNT: usize = 3000;
    let filler = "x".repeat(40_000);
    let sandbox = Sandbox::with("in", lines((0..COUNT).map(|id| format!("{id}\t{filler}"))));
    let script = "A = LOAD 'in' AS (id:int, text:chararray);
        N = FOREACH (GROUP A ALL) GENERATE FLATTEN(datafu.pig.bags.Enumerate(A)), FLATTEN(datafu.pig.stats.Median(A.id));
        X = FOREACH N GENERATE $2, $3, STARTSWITH($1, 'x');";

    assert!(within_limit(&sandbox, script) == lines((0..COUNT).map(|id| format!("{id}\t1499.5\ttrue"))));
}

#[test]
fn a_window_over_a_whole_relation_keeps_within_the_limit() {
    const COUNT: usize = 3000;
    let filler = "x".repeat(40_000);
    let sandbox = Sandbox::with("in", lines((0..COUNT).map(|id| format!("{id}\t{filler}"))));
    let script = "SET udf.import.list 'org.apache.pig.piggybank.evaluation';
        A = LOAD 'in' AS (id:int, text:chararray);
        N = FOREACH (GROUP A ALL) GENERATE FLATTEN(Stitch(A, Over(A.text, 'lead', 0, 0, 1, 'y'), Over(A, 'sum(int)')));
        X = FOREACH N GENERATE $0, STARTSWITH((chararray)$2, 'x'), $3;";

    let expected = (0..COUNT).map(|id| format!("{id}\t{}\t{}", id + 1 < COUNT, id * (id + 1) / 2));
    assert!(within_limit(&sandbox, script) == lines(expected));
}

#[test]
fn more_patterns_than_are_cached_each_match_their_own_text() {
    const COUNT: usize = 15_000;
    let row = |at: usize| format!("item{}-{at}\t[a-z]+{}-(\\d+)", at % COUNT + at % 2, at % COUNT);
    let sandbox = Sandbox::with("in", lines((0..2 * COUNT).map(row)));
    let script = "A = LOAD 'in' AS (text:chararray, pattern:chararray);
        X = FOREACH A GENERATE REGEX_EXTRACT(text, pattern, 1);";

    let expected = (0..2 * COUNT).map(|at| if at % 2 == 0 { at.to_string() } else { String::new() });
    assert!(within_limit(&sandbox, script) == lines(expected));
}

#[test]
fn a_sorted_bag_of_all_rows_is_flattened_into_one_part_with_or_without_its_group() {
    let sandbox = Sandbox::with("in", lines((0..500).map(|id| format!("{id}\t{}", id * 7 % 10))));
    let mut ids: Vec<usize> = (1..500).collect();
    ids.sort_by_key(|id| std::cmp::Reverse(id * 7 % 10));

    for schema in ["", "AS (id:int, key:int)"] {
        let script = |flattened: &str| {
            format!(
                "A = LOAD 'in' {schema};
                X = FOREACH (GROUP A ALL) {{ some = FILTER A BY $0 > 0; sorted = ORDER some BY $1 DESC; GENERATE FLATTEN({flattened}); }};
                rmf out; STORE X INTO 'out';"
            )
        };
        for options in [&[], TINY_MEMORY, &["-t", "UnnestOrder"]] {
            sandbox.run_with(options, &script("sorted.$0")).output();
            assert_eq!(sandbox.read("out/part-r-00000"), lines(ids.iter().map(usize::to_string)));

            sandbox.run_with(options, &script("sorted")).output();
            assert_eq!(sandbox.read("out/part-r-00000"), lines(ids.iter().map(|id| format!("{id}\t{}", id * 7 % 10))));
        }
    }
}

#[test]
fn the_rows_of_one_sorted_bag_are_numbered_by_one_task() {
    let sandbox = Sandbox::with("in", lines((0..100_000).map(|id| format!("{id}\tsome more text"))));
    let script = "A = LOAD 'in' AS (id:int, text:chararray);
        S = FOREACH (GROUP A ALL) { sorted = ORDER A BY id DESC; GENERATE FLATTEN(sorted); };
        N = FOREACH S GENERATE *, UniqueID(); STORE N INTO 'out';";

    sandbox.run(script).output();
    assert!(sandbox.stored("out").ends_with("\n0\tsome more text\t0-99999\n"));
}

#[test]
fn multistorage_stops_between_its_folders() {
    const KEYS: usize = 10_000;
    let sandbox = Sandbox::with("in", lines((0..KEYS).map(|key| format!("{key:05}\tx"))));
    sandbox.write(
        "script.pig",
        "STORE (LOAD 'in') INTO 'out' USING org.apache.pig.piggybank.storage.MultiStorage('out', '0');",
    );
    let mut child = sandbox.command_for(PIG).arg("script.pig").stderr(Stdio::null()).spawn().unwrap();

    // The folders are made in the order of their keys, within a hidden one.
    let has_folder =
        |key: usize| sandbox.list("").iter().any(|name| sandbox.path(name).join(format!("{key:05}")).exists());
    while !has_folder(0) {
        assert!(child.try_wait().unwrap().is_none());
    }
    // SAFETY: the call takes no pointers, and the child has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };

    while child.try_wait().unwrap().is_none() {
        assert!(!has_folder(KEYS - 1), "it went on to the last key");
    }
    assert!(!child.wait().unwrap().success());
    assert_eq!(sandbox.list(""), ["data", "in", "script.pig"]);
}

#[test]
fn sprintf_follows_a_format_that_changes_from_row_to_row() {
    let rows = [
        ("%1$s|%2$,d|%3$.2f", "a|-1,234,567|-0.05"),
        ("%-3s|%(012d|%+09.3f", "a  |(0001234567)|-0000.050"),
        ("%3s|%<S|%2$x%%", "  a|A|ffed2979%"),
        ("", ""),
        ("%3$,10.1f|%2$10d", "      -0.1|  -1234567"),
    ];
    let sandbox = Sandbox::with("in", lines(rows.map(|(format, _)| format!("{format}\ta\t-1234567\t-0.05"))));
    let script = "A = LOAD 'in' AS (format:chararray, s:chararray, n:int, x:double);
        X = FOREACH A GENERATE SPRINTF(format, s, n, x); DUMP X;";

    assert_eq!(sandbox.run(script).output(), lines(rows.map(|(_, text)| format!("({text})"))));
}
