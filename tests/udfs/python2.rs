//! A file for Jython gives Python 2's answers in CPython. `java` checks the same answers against real Jython.

use crate::sandbox::{Run, Sandbox};
use crate::{STAFF, pig_command};

const PRELUDE: &str = "import base64, hashlib, itertools, math, re, string, sys, urllib, urlparse
from helper import half
def shrunk(x):
    box = [x]
    box[0] /= 2
    x /= 2
    return box[0] + x
def in_place(items):
    items.sort(lambda a, b: cmp(b, a))
    return items
";

/// `n` is 7, `text` is `Zoë`, `raw` is the bytearray `Zoë`, and `nothing` is null.
const ANSWERS: &[(&str, &str)] = &[
    ("n / 2, -n / 2, n / 2.0, (n + 1) / len(text), float(n) / 2", "(3,-4,3.5,2,3.5)"),
    ("shrunk(n), shrunk(7.0), half(n)", "(6,7.0,3)"),
    ("nothing > 3, nothing < 0, 1 < n < 9, [nothing][0] <= n, max(nothing, n)", "(false,true,true,true,7)"),
    ("sorted([2, nothing, 1])[1], sorted([(1, 2), (1, nothing)])[1][1], in_place([1, 3, 2])[0]", "(1,2,3)"),
    (
        "round(2.5), round(-0.5), round(0.125, 2), round(2.675, 2), round(n), math.floor(n) / 2",
        "(3.0,-1.0,0.13,2.67,7.0,3.5)",
    ),
    ("tuple([str(x) for x in (0.1 + 0.2, n, None)])", "(0.3,7,None)"),
    ("str(0.1 + 0.2), str(1 / 3.0), str(2.0), unicode(n) + unichr(33)", "(0.3,0.333333333333,2.0,7!)"),
    ("'%s %.1f %r' % (1 / 3.0, 0.26, 0.5), '{0} {1:.2f}'.format(0.1 + 0.2, 0.5)", "(0.333333333333 0.3 0.5,0.3 0.50)"),
    ("map(abs, [-1])[0], len(zip([1], [2])), range(2) + [5], filter(None, 'ab')", "(1,1,{(0),(1),(5)},ab)"),
    ("{1: 2}.keys()[0], {1: 2}.has_key(1), list({1: 2}.iteritems()), iter([4]).next()", "(1,true,{(1,2)},4)"),
    (
        "isinstance(text, basestring), long(n), len(xrange(n)), reduce(max, [1, 2]), sys.maxint",
        "(true,7,7,2,2147483647)",
    ),
    (
        "text.encode('ascii', 'ignore').upper() + '!', len(text.encode('utf-8')), '-'.join(['a b'.encode('ascii').split(' ')[1]])",
        "(ZO!,4,b)",
    ),
    ("raw.tostring().decode('utf-8') == text, len(raw), 'abc'.decode('utf-8')", "(true,4,abc)"),
    ("hashlib.md5('pig').hexdigest()[:8], '%s' % base64.b64encode('pig')", "(f74c6af4,cGln)"),
    (
        r"re.sub(r'\W', '_', text), re.findall(r'\w+', text, re.UNICODE)[0], re.compile('z', re.I).match(text).end()",
        "(Zo_,Zoë,1)",
    ),
    (
        "urllib.unquote('a%20b'), urlparse.urlparse('http://h/p').path, string.lowercase[:2], 'a,b'.translate(None, ',')",
        "(a b,/p,ab,ab)",
    ),
];

pub fn check_answers(first_line: &str, run: impl Fn(&Sandbox, &str) -> Run) {
    let functions =
        ANSWERS.iter().enumerate().map(|(at, (code, _))| format!("def f{at}(n, text, raw, nothing): return {code}\n"));
    let sandbox = Sandbox::with("lib/u.py", format!("{first_line}\n{PRELUDE}{}", functions.collect::<String>()));
    sandbox.write("lib/helper.py", "def half(n): return n / 2\n");
    sandbox.write("in", "7\tZoë\tZoë\t\n");
    let dump = |at| format!("b = FOREACH a GENERATE FLATTEN(f{at}(*)); DUMP b;\n");
    let script =
        "REGISTER 'lib/u.py' USING jython; a = LOAD 'in' AS (n:int, text:chararray, raw, nothing:int);".to_owned();
    let output = run(&sandbox, &(script + &(0..ANSWERS.len()).map(dump).collect::<String>())).output();
    assert_eq!(output.lines().collect::<Vec<_>>(), ANSWERS.iter().map(|(_, answer)| *answer).collect::<Vec<_>>());
}

fn without_java(sandbox: &Sandbox, script: &str) -> Run {
    pig_command(sandbox, script).output().unwrap().into()
}

#[test]
fn the_answers_are_python_2s() {
    check_answers("", without_java);
}

#[test]
fn division_is_true_where_the_file_or_its_language_says_so() {
    for (engine, first_line) in [("jython", "from __future__ import division"), ("streaming_python", "")] {
        let source = format!("{first_line}\ndef f(n): return n / 2\n");
        assert_eq!(
            crate::python::run(engine, &source, "b = FOREACH (LIMIT staff 1) GENERATE u.f(id); DUMP b;").output(),
            "(0.5)\n"
        );
    }
}

#[test]
fn a_module_is_read_in_the_language_of_the_file_that_imports_it() {
    let sandbox = Sandbox::with("u.py", "from helper import half");
    sandbox.write("helper.py", "def half(n): return n / 2");
    let script = format!(
        "REGISTER 'u.py' USING jython AS old; REGISTER 'u.py' USING streaming_python AS new; {STAFF}
         b = FOREACH (LIMIT staff 1) GENERATE old.half(id), new.half(id); DUMP b;"
    );
    assert_eq!(sandbox.run(&script).output(), "(0,0.5)\n");
}

#[test]
fn a_file_that_only_jython_can_run_says_why_and_how_to_get_it() {
    for (source, reason) in [
        ("x = 1\nprint 'x'", "line 2 of u.py is not Python 3"),
        ("from java.util import Date", "No module named 'java'"),
        ("def f():\n    import java.util", "imports java.util"),
        ("def f(t): return t.getMillis()", "getMillis"),
    ] {
        let script = format!("REGISTER 'u.py' USING jython; {STAFF}");
        without_java(&Sandbox::with("u.py", source), &script).fails_with(&[reason, "pig -install-java"]);
    }
}

#[test]
fn java_is_not_needed_until_a_class_is() {
    let call = |function: &str| {
        let script =
            format!("REGISTER 'lib/*.jar'; {STAFF} b = FOREACH (LIMIT staff 1) GENERATE {function}(name); DUMP b;");
        without_java(&Sandbox::new(), &script)
    };
    assert_eq!(call("org.apache.pig.piggybank.evaluation.string.Reverse").output(), "(adA)\n");
    call("com.example.Mine").fails_with(&["no function named `com.example.Mine`", "no file at lib/*.jar"]);
    call("InvokeForString").fails_with(&["pig -install-java"]);
}
