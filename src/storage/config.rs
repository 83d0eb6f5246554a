//! The session's properties, as file systems and formats read them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

/// Clones share their contents, so a SET after a LOAD still applies to it, as in Apache Pig.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Config(Arc<RwLock<BTreeMap<String, String>>>);

impl Config {
    pub fn set(&self, key: &str, value: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned(), value.to_owned());
    }
}

/// `text` with stars for the value after a key such as `fs.s3a.secret.key`, and for the password in a URL.
#[allow(dead_code)]
pub fn without_secrets(text: &str) -> String {
    const SECRET: &str = concat!(
        r#"(?i)(?:\bfs\.[\w.-]*(?:secret|password|session\.token|encryption\.key)[\w.-]*|AWS_SECRET\w*|AWS_SESSION_TOKEN)"#,
        r#"(?:['"]?[ \t]*=[ \t]*|['"]?[ \t]+(?!is not defined))['"]?\K[^\s'";]+|\bs3[an]?://[^\s/:@'"]+:\K[^\s@'"]+(?=@)"#
    );
    let mut bytes = text.as_bytes().to_vec();
    let pattern = pcre2::bytes::Regex::new(SECRET).expect("the pattern is constant");
    for found in pattern.find_iter(text.as_bytes()).flatten() {
        bytes[found.start()..found.end()].fill(b'*');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The values may be secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Config")
    }
}
