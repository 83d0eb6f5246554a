//! Reading: splits, compression, line ends, and what is said of values that do not fit.

mod pipes;

use fastrand::Rng;

use crate::sandbox::{Sandbox, bzip2, gzip};

const COPY: &str = "A = LOAD '$IN' AS (n:int, s:chararray); STORE A INTO 'out/$IN.copy';";

fn numbered_lines(count: usize) -> String {
    let mut random = Rng::with_seed(3);
    (0..count)
        .map(|number| {
            format!("{number}\t{}\n", (0..random.usize(1..40)).map(|_| random.alphanumeric()).collect::<String>())
        })
        .collect()
}

#[test]
fn every_line_is_read_once_wherever_splits_fall() {
    let mut random = Rng::with_seed(1);
    for _ in 0..40 {
        let lines: Vec<String> =
            (0..random.usize(1..30)).map(|number| format!("{number}\t{}", "x".repeat(random.usize(1..50)))).collect();
        let text: String = lines.iter().map(|line| line.clone() + ["\n", "\r\n", "\r"][random.usize(..3)]).collect();
        let sandbox = Sandbox::with("in", &text[..text.len() - usize::from(random.bool())]);
        sandbox.run_with(&["-p", "IN=in", &format!("-Dpig.exec.split.size={}", random.usize(1..90))], COPY).output();
        assert_eq!(sandbox.stored("out/in.copy"), lines.join("\n") + "\n");
    }
}

#[test]
fn large_files_of_each_encoding_read_the_same() {
    let text = numbered_lines(40_000);
    let sandbox = Sandbox::with("crlf", text.replace('\n', "\r\n"));
    sandbox.write("a.gz", gzip(text.as_bytes()));
    sandbox.write("a.bz2", bzip2(text.as_bytes()));
    sandbox.write("streams.bz2", [&text[..500_001], "", &text[500_001..]].map(|part| bzip2(part.as_bytes())).concat());
    sandbox.write("utf16", format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
    for name in ["crlf", "a.gz", "a.bz2", "streams.bz2", "utf16"] {
        sandbox
            .run_with(&["-p", &format!("IN={name}"), "-Dpig.exec.split.size=600K", "-Dpig.exec.threads=3"], COPY)
            .output();
        assert!(sandbox.stored(&format!("out/{name}.copy")) == text, "{name} differs");
    }
}

#[test]
fn bzip2_of_every_shape_is_decoded() {
    let mut random = Rng::with_seed(5);
    let runs: String = (0..3000)
        .map(|_| random.lowercase().to_string().repeat([1, 3, 4, 5, 255, 259, 260, 700][random.usize(..8)]))
        .collect();
    for text in
        ["a".to_owned(), "ab".repeat(90_000), "z".repeat(3_000_000), runs, numbered_lines(9000).replace('\t', " ")]
    {
        let sandbox = Sandbox::with("in.bz2", bzip2(text.as_bytes()));
        assert!(sandbox.run("fs -text in.bz2").output() == text);
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_fewer_rows() {
    let (text, mut random) = (numbered_lines(12_000), Rng::with_seed(2));
    for (name, packed) in [("in.gz", gzip(text.as_bytes())), ("in.bz2", bzip2(text.as_bytes()))] {
        for attempt in 0..12 {
            let (mut damaged, at) = (
                packed.clone(),
                if attempt < 4 { packed.len() - 2 - attempt } else { random.usize(12..packed.len() - 2) },
            );
            if attempt % 2 == 0 {
                damaged.truncate(at)
            } else {
                damaged[at] ^= 16
            }
            let sandbox = Sandbox::with(name, damaged);
            sandbox.run_with(&["-p", &format!("IN={name}")], COPY).fails_with(&[name]);
            assert_eq!(sandbox.list(""), ["data", name, "script.pig"]);
        }
    }
}

#[test]
fn a_value_that_does_not_cast_is_reported_with_its_file_line_and_field() {
    let text = numbered_lines(30_000) + "a\tb\tbad\n" + "a\tb\t5\na\tb\tworse\n";
    let sandbox = Sandbox::with("plain.txt", text.replace('\n', "\r\n"));
    sandbox.write("packed.gz", gzip(text.as_bytes()));
    for name in ["plain.txt", "packed.gz"] {
        for script in [
            "A = LOAD '$IN' AS (a, b, c:int); B = FOREACH A GENERATE c;",
            "A = LOAD '$IN'; B = FOREACH (FILTER A BY $0 == 'a') GENERATE $2 + 1;",
        ] {
            let run = sandbox.run_with(
                &["-p", &format!("IN={name}"), "-Dpig.exec.split.size=100K"],
                &format!("{script} C = DISTINCT B; DUMP C;"),
            );
            assert!(
                run.stderr.contains("2 rows gave null")
                    && run.stderr.contains(&format!("'bad', at {name}:30001, field $2")),
                "{}",
                run.stderr
            );
            assert_eq!(run.output().lines().count(), 2);
        }
    }
}

#[test]
fn numbers_are_read_as_the_standard_library_reads_them() {
    let mut random = Rng::with_seed(4);
    let mut number = |_| {
        let digits: String = (0..random.usize(1..19)).map(|_| random.digit(10)).collect();
        let (whole, fraction) = digits.split_at(random.usize(..=digits.len()));
        let sign = ["", "", "-"][random.usize(..3)];
        (format!("{sign}{digits}"), format!("{sign}{whole}.{fraction}"))
    };
    let numbers: Vec<(String, String)> = (0..5000).map(&mut number).collect();
    let sandbox =
        Sandbox::with("in", numbers.iter().map(|(long, double)| format!("{long}\t{double}\n")).collect::<String>());
    sandbox.run("A = LOAD 'in' AS (l:long, d:double); STORE A INTO 'out';").output();
    let stored = sandbox.stored("out");
    assert_eq!(stored.lines().count(), numbers.len());
    for (line, (long, double)) in stored.lines().zip(&numbers) {
        let (stored_long, stored_double) = line.split_once('\t').unwrap();
        assert_eq!(
            (stored_long, stored_double.parse::<f64>()),
            (long.parse::<i64>().unwrap().to_string().as_str(), double.parse())
        );
    }
}

#[test]
fn one_very_wide_line_does_not_pad_the_others() {
    let text = format!("{}{}x\n{}", "a\n".repeat(50_000), "x\t".repeat(50_000), "b\n".repeat(50_000));
    let sandbox = Sandbox::with("in", &text);
    sandbox.run("A = LOAD 'in'; STORE A INTO 'out';").output();
    assert!(sandbox.stored("out") == text);
}

#[test]
fn json_lines_that_are_not_objects_are_reported() {
    let run =
        Sandbox::with("in.json", "{\"n\":1}\n{\"n\":2\n").run("A = LOAD 'in.json' USING JsonLoader('n:int'); DUMP A;");
    assert!(run.stderr.contains("in.json:2"), "{}", run.stderr);
    assert_eq!(run.output(), "(1)\n()\n");
}

#[test]
fn a_title_or_an_empty_line_is_named_in_a_warning() {
    for (text, place) in [("Report\n1\ta\n", "in:1"), ("1\ta\n\n2\t\n", "in:2")] {
        let run = Sandbox::with("in", text).run("A = LOAD 'in' AS (n, s); DUMP A;");
        assert!(run.stderr.contains("1 row gave nulls because the line has no delimiter"), "{}", run.stderr);
        assert!(run.stderr.contains(place), "{}", run.stderr);
    }
}
