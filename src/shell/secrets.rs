//! Keeps secrets out of the report, which is often sent on to other systems.
//!
//! The report has no settings or parameters, but a path or an error's message may quote one.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::Session;
use crate::locking::lock;
use crate::pcre::{Limit, Program, Subject};
use crate::syntax::without_secrets;

/// A setting or a parameter is a secret if its name has one of these in it, apart from case and punctuation.
const SECRET_WORDS: [&str; 10] =
    ["password", "passwd", "pwd", "secret", "token", "credential", "accesskey", "accountkey", "apikey", "privatekey"];
/// A shorter value would be found in too many other texts.
const SHORTEST_SECRET: usize = 4;
const STARS: &str = "****";

/// What stands before the host in any URL, or the value in a query such as `?password=…`.
const IN_URL: &str =
    r"(?i)://\K[^\s/@]+(?=@)|[?&;][\w.-]*(?:password|pwd|secret|token|key|sig|signature|credential)=\K[^\s&;'`]+";

static SECRET_PARAMETERS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub struct Secrets {
    /// The longest first, since one may hold another.
    values: Vec<String>,
    in_url: Program,
}

impl Secrets {
    pub fn of(session: &Session) -> Secrets {
        let named = session.all_settings().chain(&session.hive.variables);
        let mut values: Vec<String> =
            named.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.clone()).collect();
        values.extend(lock(&SECRET_PARAMETERS).iter().cloned());

        values.retain(|value| value.len() >= SHORTEST_SECRET && value.parse::<bool>().is_err());
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Secrets { values, in_url: Program::new(IN_URL, false).expect("the pattern is constant") }
    }

    pub fn hide_in(&mut self, text: &str) -> String {
        let mut text = self.values.iter().fold(text.to_owned(), |text, secret| text.replace(secret, STARS));

        let mut searched = 0;
        while let Ok(Some(secret)) =
            self.in_url.find(Subject::Bytes(text.as_bytes()), searched, Limit::Choices(u32::MAX))
        {
            searched = secret.start + STARS.len();
            text.replace_range(secret.start..text.ceil_char_boundary(secret.end), STARS);
        }
        without_secrets(&text)
    }
}

fn is_secret(name: &str) -> bool {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let letters = letters.to_lowercase();
    SECRET_WORDS.iter().any(|word| letters.contains(word))
}

/// Watches the values that parameters are given.
pub fn note_parameter(name: &str, value: &str) {
    if is_secret(name) {
        lock(&SECRET_PARAMETERS).insert(value.to_owned());
    }
}
