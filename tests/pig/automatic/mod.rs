//! LOAD with AutoStorage.

mod formats;
mod json;
mod layouts;
mod round_trips;
mod types;

use crate::sandbox::{Run, Sandbox, TINY_BATCHES};

/// What AutoStorage made of a file.
struct Loaded {
    /// As DESCRIBE gives it, without its braces.
    schema: String,
    rows: String,
    /// The LOAD that DESCRIBE shows.
    statement: String,
    messages: String,
}

impl Loaded {
    #[track_caller]
    fn is(&self, schema: &str, rows: &str) -> &Loaded {
        assert_eq!((self.schema.as_str(), self.rows.as_str()), (schema, rows), "{}\n{}", self.statement, self.messages);
        self
    }

    #[track_caller]
    fn says(&self, words: &[&str]) -> &Loaded {
        assert!(words.iter().all(|word| self.messages.contains(word)), "{words:?} are not all in: {}", self.messages);
        self
    }

    #[track_caller]
    fn is_silent(&self) {
        assert!(!self.messages.contains("warning:"), "{}", self.messages);
    }
}

/// Also checks that the LOAD which DESCRIBE shows gives the same rows.
#[track_caller]
fn load_from(sandbox: &Sandbox, path: &str, options: &str) -> Loaded {
    let script = format!("r = LOAD '{path}' USING AutoStorage({options}); DESCRIBE r; DUMP r;");
    let Run { code, stdout, stderr } = sandbox.run(&script);
    assert_eq!(code, Some(0), "{stderr}");

    let (schema, rest) = stdout.split_once('\n').unwrap();
    let (statement, rows) = rest.split_once(");\n").unwrap();
    let statement = format!("{statement});");
    assert_eq!(sandbox.run_with(TINY_BATCHES, &format!("{statement} DUMP r;")).output(), rows, "{statement}");

    let schema = schema.strip_prefix("r: {").and_then(|rest| rest.strip_suffix('}')).unwrap_or(schema);
    Loaded { schema: schema.replace(": ", ":"), rows: rows.to_owned(), statement, messages: stderr }
}

#[track_caller]
fn load_with(name: &str, contents: impl AsRef<[u8]>, options: &str) -> Loaded {
    load_from(&Sandbox::with(name, contents), name, options)
}

#[track_caller]
fn load(contents: impl AsRef<[u8]>) -> Loaded {
    load_with("in.csv", contents, "")
}

/// Enough rows of `row` that a sample does not see `odd`, which lies a third of the way through them.
fn with_unsampled(start: &str, row: &str, odd: &str) -> String {
    let count = 1_000_000 / row.len();
    [start, &row.repeat(count), odd, &row.repeat(2 * count + count / 7)].concat()
}
