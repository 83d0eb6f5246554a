//! Keeps keys and passwords out of what is printed.

use std::sync::LazyLock;

use pcre2::bytes::Regex;

/// `text` with stars for the value after a key such as `fs.s3a.secret.key`, and for the password in a URL.
/// Each byte keeps its place.
pub fn without_secrets(text: &str) -> String {
    const SECRET: &str = concat!(
        r#"(?i)(?:\bfs\.[\w.-]*(?:secret|password|session\.token|encryption\.key)[\w.-]*|AWS_SECRET\w*|AWS_SESSION_TOKEN)"#,
        r#"(?:['"]?[ \t]*=[ \t]*|['"]?[ \t]+(?!is not defined))['"]?\K[^\s'";]+|\bs3[an]?://[^\s/:@'"]+:\K[^\s@'"]+(?=@)"#
    );
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(SECRET).expect("the pattern is constant"));
    let mut bytes = text.as_bytes().to_vec();
    for found in PATTERN.find_iter(text.as_bytes()).flatten() {
        bytes[found.start()..found.end()].fill(b'*');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
