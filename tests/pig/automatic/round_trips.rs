//! AutoStorage beside one-file output, pipes and the settings of nightly runs.

use std::process::Command;

use crate::sandbox::{PIG, Run, Sandbox};

#[test]
fn random_text_and_nulls_come_back_from_each_kind_of_file() {
    const TEXTS: [&str; 15] = [
        "null",
        "\"\"",
        "\"NA\"",
        "\"12\"",
        "\"1,5\"",
        "\"2024-01-31\"",
        "\" a \"",
        "\"a\\nb\"",
        "\"\\\"\"",
        "\"Oslo\"",
        "\"a;b\\tc\"",
        "\"#x\"",
        "\"\\\\N\"",
        "\"-\"",
        "\"'a'\"",
    ];
    let mut random = fastrand::Rng::with_seed(4);

    for turn in 0..12 {
        let kinds: Vec<&str> = (0..random.usize(1..5)).map(|_| random.choice(TEXTS).unwrap()).collect();
        let mut row = |id| {
            format!(
                "{{\"id\":{id},\"a\":{},\"b\":{}}}\n",
                random.choice(&kinds).unwrap(),
                random.choice(TEXTS).unwrap()
            )
        };
        let sandbox =
            Sandbox::with("in", (0..8).map(&mut row).collect::<String>() + "{\"id\":8,\"a\":\"\",\"b\":\"z\"}\n");

        let shown = "s = FOREACH r GENERATE id, a, SIZE(a), b, SIZE(b); DUMP s;";
        let load = "r = LOAD 'in' USING JsonLoader('id:long, a:chararray, b:chararray');";
        let written = sandbox.run(&format!("{load} {shown}")).output();

        for name in ["x.csv", "x.tsv.gz", ["x.json", "x.jsonl", "x.parquet", "x.orc", "x.avro"][turn % 5]] {
            let script = format!(
                "{load} STORE r INTO '{name}' USING AutoStorage(); r = LOAD '{name}' USING AutoStorage(); {shown}"
            );
            assert_eq!(sandbox.run(&script).output(), written, "{name} from {}", sandbox.read("in"));
        }
    }
}

#[test]
fn a_pipe_is_examined_and_then_read_whole() {
    let sandbox = Sandbox::with("in.csv", format!("Rain\n\ntown;mm\n{}", "Oslo;1,5\n".repeat(200_000)));
    sandbox.write("in.json", "{\"mm\":1.5}\n".repeat(200_000));
    let script = "r = LOAD '-' USING AutoStorage(); t = FOREACH (GROUP r ALL) GENERATE SUM(r.mm) AS mm; STORE t INTO '-' USING AutoStorage();";

    for source in ["cat in.csv", "gzip <in.csv", "cat in.json"] {
        let mut shell: Command = sandbox.command_for("bash");
        shell.args(["-c", &format!("{source} | \"$0\" -e \"$1\""), PIG, script]);
        assert_eq!(Run::from(shell.output().unwrap()).output(), "mm\n300000.0\n");
    }
}

#[test]
fn the_settings_markers_count_when_types_are_found() {
    let sandbox = Sandbox::with("in.csv", "town,km\nOslo,12\nunknown,unknown\nMo,7\n");
    for loader in ["AutoStorage()", "PigStorage(',', '-header')"] {
        let script = format!(
            "SET pig.null.markers 'unknown'; r = LOAD 'in.csv' USING {loader}; DUMP (FOREACH r GENERATE town, km + 1);"
        );
        assert_eq!(sandbox.run_with(&["--strict"], &script).output(), "(Oslo,13)\n(,)\n(Mo,8)\n");
    }
}

#[test]
fn a_reject_has_its_line_under_a_title_and_in_any_style() {
    let sandbox = Sandbox::with("in.csv", "Rain\n\nday;mm\n31.01.2024;1,5\n\nsoon;2\n29.02.2024;much\n");
    let load = "LOAD 'in.csv' USING AutoStorage('-skip 2 -header -decimal , -date day=dd.MM.yyyy') AS (day:datetime, mm:double)";
    sandbox.run(&format!("SET pig.rejects.dir 'rejects'; DUMP ({load});")).output();

    let rejects = sandbox.read(&format!("rejects/{}", sandbox.list("rejects")[0]));
    let places = ["\"line\":6", "soon;2", "\"line\":7", "29.02.2024;much"];
    assert!(places.iter().all(|place| rejects.contains(place)), "{rejects}");

    // Numbers that a loader has converted still know their line.
    sandbox.write("in.csv", "n,m\n1,1\n\n2,0\n");
    sandbox.write("in.json", "{\"n\":1,\"m\":1}\n\n\n{\"n\":2,\"m\":0}\n");
    let loads =
        ["'in.csv' USING AutoStorage()", "'in.csv' USING PigStorage(',', '-header')", "'in.json' USING AutoStorage()"];
    for (number, load) in loads.iter().enumerate() {
        let rows = format!("FOREACH (LOAD {load}) GENERATE ToDate(CONCAT('2024-01-0', (chararray)m))");
        sandbox.run(&format!("SET pig.rejects.dir 'r{number}'; SET pig.rejects.limit '90%'; DUMP ({rows});")).output();
        let rejects = sandbox.read(&format!("r{number}/{}", sandbox.list(&format!("r{number}"))[0]));
        assert!(rejects.contains("\"line\":4"), "{load}: {rejects}");
    }
}
