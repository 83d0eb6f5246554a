//! `chart`.

use super::{MODES, assert_fits};
use crate::sandbox::{Run, Sandbox};

fn chart(rows: &str, schema: &str, words: &str) -> Run {
    Sandbox::with("in", rows).run(&format!("SET pig.display.width 30\na = LOAD 'in' AS ({schema});\nchart a {words}"))
}

#[test]
fn bars_are_in_proportion_on_both_sides_of_zero() {
    let drawn = chart("up\t18\nhalf\t2.5\ndown\t-2\nnone\t\n", "way:chararray, by_much:double", "").output();
    let expected = "by_much by way\n\
                    up      18   █████████████████\n\
                    half   2.5   ██▍\n\
                    down    -2 ██\n\
                    none  null\n";
    assert_eq!(drawn, expected);
}

#[test]
fn text_alone_is_counted_with_the_commonest_first() {
    for mode in MODES {
        let script = "SET pig.display.width 30\na = LOAD 'in'; chart a $0";
        let drawn = Sandbox::with("in", "b\nc\nc\na\nc\nc\n").run_with(mode, script).output();
        let bars = ["█".repeat(25), "██████▎".to_owned()];
        assert_eq!(drawn, format!("rows by $0\nc  4 {}\na  1 {1}\nb  1 {1}\n", bars[0], bars[1]));
    }
}

#[test]
fn a_line_rises_with_its_values_in_whatever_order_they_come() {
    let drawn = chart("2020-03-01\t30\n2020-01-01\t10\n\t5\n", "day:datetime, n:int", "").output();
    let lines: Vec<&str> = drawn.lines().collect();

    assert!(lines[1].starts_with("30 ┤") && lines[14].starts_with("10 ┤"), "{drawn}");
    let indents = lines[1..15].iter().map(|line| line.chars().skip(4).take_while(|&dot| dot == ' ').count());
    assert!(indents.rev().is_sorted() && lines[1].chars().count() > lines[14].chars().count(), "{drawn}");
    assert!(drawn.contains("left out: 1 row"), "{drawn}");
}

#[test]
fn a_histogram_counts_each_value_in_the_range_that_holds_it() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let spread = 10i64.pow(random.u32(0..7));
        let divisor = [1.0, 10.0, 1000.0][random.usize(..3)];
        let values: Vec<f64> = (0..200).map(|_| random.i64(-spread..3 * spread) as f64 / divisor).collect();

        let rows = String::from_iter(values.iter().map(|value| format!("{value}\n")));
        let drawn = chart(&rows, if divisor == 1.0 { "x:long" } else { "x:double" }, "").output();
        let bar = |line: &str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.parse::<f64>().ok()?, words.next()?.parse::<usize>().ok()?))
        };
        let bars: Vec<(f64, usize)> = drawn.lines().filter_map(bar).collect();

        assert_eq!(bars.iter().map(|(_, count)| count).sum::<usize>(), values.len(), "{drawn}");
        for (at, &(start, count)) in bars.iter().enumerate() {
            let end = bars.get(at + 1).map_or(f64::INFINITY, |next| next.0);
            assert_eq!(values.iter().filter(|value| (start..end).contains(value)).count(), count, "{drawn}");
        }
    }
}

#[test]
fn every_kind_fits_the_screen_at_the_edges_of_the_numbers() {
    let inputs = [
        "",
        "\t\n",
        "5\t5\n",
        "0\t0\n0\t0\n",
        "NaN\tInfinity\n1\t-Infinity\n",
        "-1.7976931348623157E308\t1.7976931348623157E308\n1.7976931348623157E308\t-1.7976931348623157E308\n",
        "4.9E-324\t-4.9E-324\n0\t0\n",
        "1E18\t-999999999999999\n1.0000000000000002E18\t1E-9\n",
    ];
    for rows in inputs {
        let drawn =
            chart(rows, "x:double, y:double", "\nchart a -bars\nchart a x\nchart -histogram a\nchart a x -bars");
        assert_fits(&drawn.output(), 30);
    }
}

#[test]
fn what_cannot_be_drawn_is_refused_with_its_cause() {
    let refused = |words: &str, message: &str| chart("a\t1\n", "s:chararray, n:int", words).fails_with(&[message]);

    refused("n s", "needs a number here, and `s` is a chararray");
    refused("n -line", "a line needs two fields");
    refused("n n -histogram", "a histogram takes one field");
    refused("-bar", "did you mean `-bars`?");
    refused("s n n", "one field or two");
    refused("m", "there is no field named `m`");
}
