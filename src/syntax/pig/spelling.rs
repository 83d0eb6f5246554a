//! How to write in Pig Latin what other languages and systems write otherwise.

/// The characters that do not stand for themselves in a regular expression.
pub const SPECIAL_IN_PATTERNS: &str = r"\.[]{}()*+?^$|";

/// Those that SQL has too, and COUNT_STAR.
pub(super) const AGGREGATES: &[&str] = &["COUNT", "COUNT_STAR", "SUM", "AVG", "MIN", "MAX"];
pub(super) const AGGREGATE_RULE: &str =
    "GROUP the rows into a bag, and call it in a FOREACH: `n = FOREACH (GROUP r ALL) GENERATE COUNT_STAR(r);`";

/// The string, with its quotes, for the regular expression that matches just this text.
pub fn pattern_for_text(text: &str) -> String {
    format!("'{}'", text.chars().map(letter_in_pattern).collect::<String>())
}

/// The string, with its quotes, for the regular expression that matches what a pattern of SQL's LIKE does.
pub fn pattern_for_like(like: &str) -> String {
    let mut pattern = String::new();
    let mut letters = like.chars();

    while let Some(letter) = letters.next() {
        match letter {
            '%' => pattern.push_str(".*"),
            '_' => pattern.push('.'),
            '\\' => pattern.push_str(&letter_in_pattern(letters.next().unwrap_or(letter))),
            _ => pattern.push_str(&letter_in_pattern(letter)),
        }
    }
    format!("'{pattern}'")
}

/// A backslash is doubled for the string. A dollar sign is in brackets, where no parameter can start.
fn letter_in_pattern(letter: char) -> String {
    match letter {
        '\\' => r"\\\\".to_owned(),
        '\'' => r"\'".to_owned(),
        '\t' => r"\t".to_owned(),
        '\n' => r"\n".to_owned(),
        '$' => "[$]".to_owned(),
        _ if SPECIAL_IN_PATTERNS.contains(letter) => format!(r"\\{letter}"),
        _ => letter.to_string(),
    }
}

/// How to write a path that has a drive, or backslashes between its folders. `written` is what stands between its quotes.
pub fn windows_path_advice(written: &str) -> Option<String> {
    if !written.contains('\\') && !has_drive(written) {
        return None;
    }

    let steps: Vec<&str> = written.split(['\\', '/']).filter(|step| !step.is_empty()).collect();
    Some(match steps.split_first()? {
        (drive, rest @ [.., file]) if has_drive(written) => {
            let mounted = format!("/mnt/{}/{}", drive[..1].to_lowercase(), rest.join("/"));
            format!(
                "paths here have `/`, and no drive. Under WSL, write `'{mounted}'`; or copy it to the working folder, and write `'{file}'`"
            )
        }
        _ => {
            let root = if written.starts_with(['\\', '/']) { "/" } else { "" };
            format!("part folders with `/`: `'{root}{}'`", steps.join("/"))
        }
    })
}

pub fn has_drive(written: &str) -> bool {
    matches!(written.as_bytes(), [letter, b':', b'\\' | b'/', ..] if letter.is_ascii_alphabetic())
}
