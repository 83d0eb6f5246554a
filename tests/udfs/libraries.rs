//! What piggybank's and DataFu's own jars crash on or get wrong, and so has no recorded case.

use crate::sandbox::{Run, Sandbox, TINY_MEMORY};
use crate::{STAFF, numbers};

const IMPORTS: &str = "SET udf.import.list 'org.apache.pig.piggybank.evaluation:org.apache.pig.piggybank.evaluation.math:\
     org.apache.pig.piggybank.evaluation.xml:datafu.pig.stats:datafu.pig.sets:datafu.pig.hash:datafu.pig.sessions:datafu.pig.bags';";

fn of_all_staff(definitions: &str, items: &str) -> Run {
    Sandbox::new()
        .run(&format!("{IMPORTS} {definitions} {STAFF} b = FOREACH (GROUP staff ALL) GENERATE {items}; DUMP b;"))
}

#[test]
fn windows_agree_with_adding_up_each_one() {
    let mut random = fastrand::Rng::with_seed(8);
    let rows: Vec<(u32, Option<i64>)> =
        (0..400).map(|_| (random.u32(..3), Some(random.i64(-99..99)).filter(|n| n % 7 != 0))).collect();
    let text = |value: Option<i64>| value.map_or(String::new(), |value| value.to_string());
    let sandbox =
        Sandbox::with("in", rows.iter().map(|(key, value)| format!("{key}\t{}\n", text(*value))).collect::<String>());
    for (before, after) in [(-1, 0), (-1, -1), (0, -1), (2, 1), (40, 0), (50, 60), (0, 0), (-3, 45), (5, -2)] {
        let overs = ["sum(long)", "min(long)", "count", "first_value"]
            .map(|name| format!("Over(a.n, '{name}', {before}, {after})"));
        let script = format!(
            "{IMPORTS} a = LOAD 'in' AS (key:int, n:long);
             b = FOREACH (GROUP a BY key) GENERATE FLATTEN(Stitch({})); DUMP b;",
            overs.join(", ")
        );
        let mut expected = String::new();
        for key in 0..3 {
            let bag: Vec<Option<i64>> = rows.iter().filter(|row| row.0 == key).map(|row| row.1).collect();
            for row in 0..bag.len() as i64 {
                let is_within = |&(at, _): &(i64, &Option<i64>)| {
                    (before == -1 || at >= row - before) && (after == -1 || at <= row + after)
                };
                let frame: Vec<Option<i64>> = (0..).zip(&bag).filter(is_within).map(|(_, value)| *value).collect();
                let present = || frame.iter().flatten().copied();
                let [sum, least, first] =
                    [present().reduce(|a, b| a + b), present().min(), frame.first().copied().flatten()].map(text);
                expected += &format!("({sum},{least},{},{first})\n", present().count());
            }
        }
        assert_eq!(sandbox.run(&script).output(), expected, "{before}, {after}");
    }
}

#[test]
fn statistics_are_exact_and_take_any_order_and_nulls() {
    let sandbox = Sandbox::with("in", numbers(1000).lines().rev().map(|n| format!("{n}\n\n")).collect::<String>());
    let script = format!(
        "{IMPORTS} DEFINE Tail StreamingQuantile('0.07', '0.999'); a = FOREACH (LOAD 'in' AS (n:long)) GENERATE n, n + 1000000000000L AS far;
         b = FOREACH (GROUP a ALL) GENERATE Median(a.n), Tail(a.n); DUMP b;
         c = FOREACH (GROUP a ALL) GENERATE VAR(a.far), MaxTupleBy1stField(a); DUMP c;"
    );
    for options in [&[][..], TINY_MEMORY] {
        assert_eq!(
            sandbox.run_with(options, &script).output(),
            "((500.5),(70.0,999.0))\n(83333.25,(1000,1000000001000))\n"
        );
    }
}

#[test]
fn nulls_and_unsorted_bags_do_not_stop_a_job() {
    let items =
        "SetIntersect(staff.dept, {(50),(7),(10)}), SetUnion(null, {(1)}), MD5(null), SCALB(1.5, 4), Enumerate(null)";
    assert_eq!(of_all_staff("", items).output(), "({(10),(50)},{(1)},,24.0,)\n");
}

#[test]
fn wrong_uses_are_explained() {
    for (definition, items, words) in [
        ("", "Over(staff.age, 'median(int)')", "no function 'median(int)'"),
        ("", "Over(staff.age, 'rank')", "argument 5"),
        ("DEFINE f Over('int');", "f(staff.age, 'avg(int)')", "DEFINE one for a double"),
        ("DEFINE f Quantile('1.5', '0.5');", "f(staff.age)", "from 0 to 1"),
        ("DEFINE f SHA('3');", "f('x')", "not '3'"),
        ("DEFINE f Sessionize('soon');", "f(staff.id)", "such as '30m'"),
        ("DEFINE f Sessionize('1s');", "f({(2L),(1L)})", "sorted by time"),
        ("", "XPath('<a/>', 'a[')", "not an XPath"),
        ("", "Coalesce(1, 2)", "write `COALESCE`"),
        ("", "datafu.pig.util.Enumerate(staff)", "did you mean `datafu.pig.bags.Enumerate`"),
    ] {
        of_all_staff(definition, items).fails_with(&[words]);
    }
}

#[test]
fn xml_reads_no_other_file_and_has_a_limit_of_depth() {
    let external = r#"<!DOCTYPE a [<!ENTITY e SYSTEM "data/staff.tsv">]><a>&e;</a>"#;
    let deep = "<a>".repeat(100_000) + &"</a>".repeat(100_000);
    let sandbox = Sandbox::with("in", format!("{external}\n{deep}\n<p:a p:k='v'>x<![CDATA[y]]></p:a>\n"));
    let nested = format!("{}a{}", "(".repeat(900), ")".repeat(900));
    let script = format!(
        "{IMPORTS} b = FOREACH (LOAD 'in') GENERATE XPath($0, '{nested}'), XPath($0, 'q:a', true, false), XPathAll($0, '/p:a/@k'); DUMP b;"
    );
    let run = sandbox.run(&script);
    assert!(run.stderr.contains("not well formed"), "{}", run.stderr);
    assert_eq!(run.output(), "(,,)\n(,,)\n(xy,,(v))\n");
}
