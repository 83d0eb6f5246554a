//! The parts of Parquet and ORC files that a FILTER rules out are not read, and that changes no result.
//!
//! `SEEDS=100` tries more than the usual few.

use fastrand::Rng;

use crate::sandbox::{Run, Sandbox, files_under};

const FORMATS: [&str; 2] = ["orc", "parquet"];
const COLUMNS: &str = "id bigint, n int, x double, f float, s string, day date, at timestamp, price decimal(20,2), \
                       even boolean, items array<struct<k:int,v:string>>, counts map<string,int>";
const FIELDS: &str = "id:long, n:int, x:double, f:float, s:chararray, day:datetime, at:datetime, price:bigdecimal, \
                      even:boolean, items:{(k:int, v:chararray)}, counts:map[int]";
const ROW_COUNT: usize = 1200;
/// In order of their bytes. UTF-16 puts the last before the one before it.
const PREFIXES: [&str; 6] = ["a", "b", "z", "é", "\u{FF21}", "😀"];

/// Settings for several row groups or stripes in one file, each with many pages or groups of rows.
const SMALL_PARTS: &[&str] =
    &["-Dpig.exec.split.size=30K", "-Dorc.row.index.stride=21", "-Dparquet.page.row.count.limit=21"];
const BLOOM_FILTERS: &[&str] = &["-Dorc.bloom.filter.columns=*", "-Dparquet.bloom.filter.enabled=true"];

fn seed_count() -> u64 {
    std::env::var("SEEDS").map_or(3, |count| count.parse().unwrap())
}

fn day_of(row: usize) -> String {
    format!("2020-{:02}-{:02}", 1 + row / 280, 1 + row / 10 % 28)
}

/// From midnight to four on the day when Oslo's clocks skip from two to three.
fn time_of(row: usize) -> String {
    format!("2020-03-29T{:02}:{:02}:00", row / 300, row / 5 % 60)
}

fn text_of(row: usize) -> String {
    format!("{}{:03}", PREFIXES[row / 200 % PREFIXES.len()], row % 200)
}

/// Each field mostly rises with the row's number, so that bounds are narrow, and has its awkward values.
fn line(row: usize, random: &mut Rng) -> String {
    let real = match random.usize(..60) {
        0 => "NaN".to_owned(),
        _ if (570..600).contains(&row) => "-0.0".to_owned(),
        _ if (600..630).contains(&row) => "0.0".to_owned(),
        _ => format!("{}", (row as f64 - 600.0) / 4.0),
    };
    let mut fields = [
        format!("{}", row as i64 / 3 - 200),
        real.clone(),
        real,
        text_of(row) + &"x".repeat(if row.is_multiple_of(97) { 1100 } else { 0 }),
        day_of(row),
        time_of(row),
        format!("{}.25", row as i64 - 600),
        format!("{}", (row / 100).is_multiple_of(2)),
        format!("{{{}}}", vec![format!("({row},v{row})"); row % 3].join(",")),
        format!("[a#{row},b#]"),
    ];

    for (at, field) in fields.iter_mut().enumerate() {
        if random.usize(..9) == 0 || row / 50 == at {
            field.clear();
        }
    }
    format!("{}\t{}\n", row * 2, fields.join("\t"))
}

/// Stores the rows in `table`, and returns the call that loads them.
fn stored(format: &str, options: &[&str]) -> (Sandbox, String) {
    let mut random = Rng::with_seed(1);
    let sandbox = Sandbox::with("in", (0..ROW_COUNT).map(|row| line(row, &mut random)).collect::<String>());

    let call = format!("HiveFiles('{format}', '{COLUMNS}')");
    sandbox.run_with(options, &format!("A = LOAD 'in' AS ({FIELDS}); STORE A INTO 'table' USING {call};")).output();
    (sandbox, call)
}

/// An operand, and a constant near its value in this row.
fn operand_and_constant(kind: usize, row: usize, random: &mut Rng) -> (&'static str, String) {
    let real = ["0.0", "-0.0", "(double)'NaN'", &format!("{:?}", (row as f64 - 600.0) / 4.0)][random.usize(..6).min(3)]
        .to_owned();

    match kind {
        0 => ("id", format!("{}", row * 2 + random.usize(..2))),
        1 => ("n", format!("{}", row as i64 / 3 - 200)),
        2 => ("n", format!("{}.5", row as i64 / 3 - 200)),
        3 => ("x", real),
        4 => ("f", real),
        5 => ("s", format!("'{}'", text_of(row))),
        6 => ("day", format!("ToDate('{}')", day_of(row))),
        7 => ("at", format!("ToDate('{}Z')", time_of(row))),
        8 => ("price", format!("{}.250BD", row as i64 - 600)),
        9 => ("(double)price", format!("{}.25", row as i64 - 600)),
        10 => ("(int)id", format!("{}", row * 2)),
        11 => ("(chararray)id", format!("'{}'", row * 2)),
        _ => ("(int)x", format!("{}", (row as i64 - 600) / 4)),
    }
}

fn condition(depth: usize, random: &mut Rng) -> String {
    let kind = random.usize(..13);
    let pair = |random: &mut Rng| operand_and_constant(kind, random.usize(..ROW_COUNT), random);
    let (operand, constant) = pair(random);
    let comparison = ["==", "==", "!=", "<", "<=", ">", ">="][random.usize(..7)];

    match random.usize(..if depth == 0 { 6 } else { 10 }) {
        0..3 => format!("{operand} {comparison} {constant}"),
        3 => format!("{constant} {comparison} {operand}"),
        4 => format!("{operand} IN ({constant}, {}, {})", pair(random).1, pair(random).1),
        5 => format!("even == {}", random.bool()),
        6 => format!("NOT ({})", condition(depth - 1, random)),
        7 => format!("({} OR {})", condition(depth - 1, random), condition(depth - 1, random)),
        _ => format!("({} AND {})", condition(depth - 1, random), condition(depth - 1, random)),
    }
}

/// What the summary of a run that must succeed says.
#[track_caller]
fn rows_read(run: &Run) -> usize {
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    let (_, summary) = run.stderr.rsplit_once("read ").unwrap_or_else(|| panic!("no summary in: {}", run.stderr));
    summary.split(' ').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn random_conditions_give_the_same_rows_with_and_without_skipping() {
    for (seed, format) in (0..seed_count()).flat_map(|seed| FORMATS.map(|format| (seed, format))) {
        let codec = ["-Dorc.compress=none", "-Dorc.compress=zlib", "-Dorc.compress=snappy"][seed as usize % 3];
        let filters = if seed % 2 == 0 { BLOOM_FILTERS } else { &[] };
        let (sandbox, call) = stored(format, &[SMALL_PARTS, filters, &[codec]].concat());

        let mut random = Rng::with_seed(seed);
        let zone = ["Europe/Oslo", "UTC"][seed as usize % 2];
        let mut script = format!("SET pig.datetime.default.tz '{zone}'; A = LOAD 'table' USING {call};\n");
        for _ in 0..30 {
            script += &format!("B = FILTER A BY {}; DUMP B; DESCRIBE B;\n", condition(2, &mut random));
        }

        let [skipping, whole] = [&[][..], &["-optimizer_off", "all"]].map(|options| sandbox.run_with(options, &script));
        assert!(rows_read(&skipping) < rows_read(&whole));

        let results = skipping.stdout.split("B: {").zip(whole.stdout.split("B: {"));
        for ((some, all), statement) in results.zip(script.lines().skip(1)) {
            assert!(some == all, "{format}, seed {seed}: {statement}");
        }
    }
}

#[test]
fn only_the_parts_that_may_match_are_read() {
    let conditions = [
        ("id == 1000", 1),
        ("id IN (10, 2000)", 2),
        ("id >= 1000 AND NOT id > 1004L", 3),
        ("(int)id == 500 + 500", 1),
        ("id == 1000 AND s MATCHES '.*'", 1),
        ("id < 0 OR id == (long)null", 0),
        ("s >= 'zz' AND s < 'é'", 0),
        ("day > ToDate('2021-01-01')", 0),
        ("price > 599.25BD", 0),
        ("at < ToDate('2020-03-28T23:00Z')", 0),
    ];

    for format in FORMATS {
        let (sandbox, call) = stored(format, SMALL_PARTS);
        for (condition, count) in conditions {
            let run = sandbox.run(&format!("A = LOAD 'table' USING {call}; B = FILTER A BY {condition}; DUMP B;"));
            assert!(rows_read(&run) <= 42, "{format}, {condition}: {}", run.stderr);
            assert_eq!(run.stdout.lines().count(), count, "{format}, {condition}");
        }
    }
}

#[test]
fn a_scalar_rules_parts_out() {
    for format in FORMATS {
        let (sandbox, call) = stored(format, SMALL_PARTS);
        sandbox.write("one", "1000\n");

        let run = sandbox.run(&format!(
            "A = LOAD 'table' USING {call}; S = LOAD 'one' AS (id:long);
            B = FOREACH (FILTER A BY id >= S.id AND id <= S.id + 2) GENERATE id; DUMP B;"
        ));
        assert!(rows_read(&run) <= 43, "{format}: {}", run.stderr);
        assert_eq!(run.stdout, "(1000)\n(1002)\n");
    }
}

#[test]
fn bloom_filters_rule_out_values_within_the_bounds() {
    let script = |call: &str| {
        format!("A = LOAD 'table' USING {call}; B = FILTER A BY id IN (1001, 2001) OR s == 'b1000'; DUMP B;")
    };
    let filters = [
        "-Dorc.bloom.filter.columns=id,S",
        "-Dorc.bloom.filter.fpp=0.0001",
        "-Dparquet.bloom.filter.enabled#id=true",
        "-Dparquet.bloom.filter.expected.ndv#s=1000",
        "-Dparquet.bloom.filter.fpp=0.0001",
    ];

    for format in FORMATS {
        let (sandbox, call) = stored(format, SMALL_PARTS);
        assert!(rows_read(&sandbox.run(&script(&call))) > 0);

        let (sandbox, call) = stored(format, &[SMALL_PARTS, &filters].concat());
        assert_eq!(rows_read(&sandbox.run(&script(&call))), 0, "{format}");
    }
}

#[test]
fn a_table_has_indexes_by_its_properties_and_a_query_uses_them() {
    let properties = "'orc.row.index.stride'='10', 'orc.bloom.filter.columns'='id', \
                      'parquet.page.row.count.limit'='10', 'parquet.bloom.filter.enabled#id'='true'";
    let queries = [
        ("id BETWEEN 100 AND 104", "100\n102\n104\n", 10),
        ("id = 101", "", 0),
        ("day IN ('2020-01-02', DATE '2020-01-03') AND id > 54", "56\n58\n", 10),
        ("price BETWEEN 7 AND 8.5", "14\n16\n", 10),
    ];

    for format in FORMATS {
        let text: String = (0..500).map(|row| format!("{}\u{1}{}\u{1}{row}.25\n", row * 2, day_of(row))).collect();
        let sandbox = Sandbox::with("in", text);
        let hive = |statements: &str| sandbox.pig(&["hive", "-e", statements]);
        hive(&format!(
            "CREATE TABLE raw (id int, day date, price decimal(9,2)); LOAD DATA LOCAL INPATH 'in' INTO TABLE raw;
            CREATE TABLE t STORED AS {format} TBLPROPERTIES ({properties}) AS SELECT * FROM raw;"
        ))
        .output();

        for (condition, rows, read) in queries {
            let query = format!("SELECT id FROM t WHERE {condition}");
            assert_eq!(hive(&query).output(), rows);

            let plan = hive(&format!("EXPLAIN ANALYZE {query}")).output();
            let load = plan.lines().find(|line| line.trim_start().starts_with("read")).unwrap();
            assert!(load.contains(&format!("[{read} rows")), "{format}: {plan}");
        }
    }
}

#[test]
fn a_condition_is_tested_on_the_column_that_its_field_comes_from() {
    let sandbox = Sandbox::with("in", "1\t100\n2\t3000000000\n");
    let script = "A = LOAD 'in' AS (a:long, b:long); STORE A INTO 'p/b=7' USING ParquetStorer;
        B = LOAD 'p' USING ParquetLoader('b:long, a:long'); C = FILTER B BY b == 100; DUMP C;
        B = LOAD 'p' USING ParquetLoader('b:long, a:long', 'true'); C = FILTER B BY b == 1; DUMP C;
        B = LOAD 'p' USING ParquetLoader; C = FILTER B BY (int)b < 0; DUMP C;
        B = LOAD 'p' USING HiveFiles('parquet', 'a bigint', 'partition.by=b'); C = FILTER B BY (long)b == 7; DUMP C;";
    assert_eq!(sandbox.run(script).output(), "(100,1)\n(1,100)\n(2,3000000000)\n(1,7)\n(2,7)\n");
}

#[test]
fn rows_that_a_volatile_function_sees_are_all_read() {
    let (sandbox, call) = stored("orc", SMALL_PARTS);
    let script = format!(
        "A = LOAD 'table' USING {call}; B = FOREACH A GENERATE id, UniqueID(); C = FILTER B BY id == 1000; DUMP C;"
    );
    assert_eq!(sandbox.run(&script).output(), sandbox.run_with(&["-optimizer_off", "all"], &script).output());
}

#[test]
fn orc_is_read_from_within_a_chunk_and_without_an_index() {
    let (sandbox, call) = stored("parquet", &[]);

    for (options, expected_rows) in [("-r 10 -b 50", 20), ("-r 0", ROW_COUNT)] {
        let store =
            format!("A = LOAD 'table' USING {call}; STORE A INTO 'orc' USING OrcStorage('-overwrite {options}');");
        sandbox.run(&store).output();

        let script = "A = LOAD 'orc' USING OrcStorage; B = FILTER A BY id IN (700, 2398); DUMP B;";
        let run = sandbox.run(script);
        assert_eq!(rows_read(&run), expected_rows);
        assert_eq!(run.stdout, sandbox.run_with(&["-optimizer_off", "all"], script).output());
    }
}

#[test]
fn damaged_indexes_and_streams_never_crash() {
    let mut random = Rng::with_seed(2);

    for format in FORMATS {
        let plain = ["-Dorc.compress=none", "-Dparquet.compression=none", "-Dorc.bloom.filter.columns=id"];
        let (sandbox, call) = stored(format, &[SMALL_PARTS, &plain].concat());
        let whole = std::fs::read(&files_under(&sandbox.path("table"))[1]).unwrap();

        for _ in 0..seed_count() * 8 {
            let mut bytes = whole.clone();
            for _ in 0..random.usize(1..30) {
                bytes[random.usize(..whole.len())] = random.u8(..);
            }
            sandbox.write("damaged", bytes);

            let run =
                sandbox.run(&format!("A = LOAD 'damaged' USING {call}; B = FILTER A BY id == 8 OR n > 9; DUMP B;"));
            assert!(matches!(run.code, Some(0 | 2..=7)) && !run.stderr.contains("panicked"), "{}", run.stderr);
        }
    }
}

#[test]
fn settings_for_indexes_that_cannot_be_honoured_are_refused() {
    for (format, properties, cause) in [
        ("orc", "orc.bloom.filter.columns=idd", "`idd`, which is not a column"),
        ("orc", "orc.bloom.filter.columns=id', 'orc.create.index=false", "needs a row index"),
        ("orc", "orc.bloom.filter.fpp=1", "above 0 and below 1"),
        ("orc", "orc.row.index.stride=-1", "a whole number"),
        ("parquet", "parquet.bloom.filter.enabled#id=yes", "true or false"),
    ] {
        let script =
            format!("A = LOAD 'in'; STORE A INTO 'out' USING HiveFiles('{format}', 'id int', '{properties}');");
        Sandbox::with("in", "1\n").run(&script).fails_with(&[cause]);
    }
}
