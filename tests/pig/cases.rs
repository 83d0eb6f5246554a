//! Reads and runs the `.cases` format, which `tests/data/conformance/README.md` describes.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{PIG, Sandbox, bzip2, files_under, gzip, project_path, read_unpacked};

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub flags: Vec<String>,
    pub arguments: Vec<String>,
    /// The words after `---`, and the lines below them.
    sections: Vec<(Vec<String>, Vec<String>)>,
}

/// Those whose scripts are Pig Latin.
pub fn all_cases() -> Vec<Case> {
    cases_in("cases")
}

pub fn cases_in(folder: &str) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for file in files_under(&project_path("tests/data/conformance").join(folder)) {
        let family = file.file_stem().unwrap().to_str().unwrap();
        for line in lines_of(&std::fs::read(&file).unwrap()) {
            let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<String>>();
            if let Some(name) = line.strip_prefix("=== ") {
                cases.push(Case { name: format!("{family}/{}", name.trim()), ..Case::default() });
                continue;
            }
            // A file may start by saying where its results are from.
            let Some(case) = cases.last_mut().filter(|case| case.name.starts_with(&format!("{family}/"))) else {
                continue;
            };
            let head = line
                .strip_prefix("--- ")
                .map(words)
                .filter(|head| ["script", "file", "stdout", "stored", "error", "warning"].contains(&head[0].as_str()));
            match (head, case.sections.last_mut()) {
                (Some(head), _) => case.sections.push((head, Vec::new())),
                (None, Some((_, body))) => body.push(line),
                (None, None) if line.starts_with("flags:") => case.flags = words(&line[6..]),
                (None, None) => case.arguments = shlex::split(line.strip_prefix("args:").unwrap()).unwrap(),
            }
        }
    }
    cases
}

fn lines_of(bytes: &[u8]) -> Vec<String> {
    let escape =
        |chunk: std::str::Utf8Chunk| chunk.valid().replace('\r', "\\r") + &chunk.invalid().escape_ascii().to_string();
    bytes.utf8_chunks().map(escape).collect::<String>().lines().map(str::to_owned).collect()
}

fn unescape(text: &str) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), text.bytes());
    while let Some(byte) = rest.next() {
        bytes.push(match if byte == b'\\' { rest.next() } else { None } {
            None => byte,
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b'x') => u8::from_str_radix(&rest.by_ref().take(2).map(char::from).collect::<String>(), 16).unwrap(),
            Some(other) => other,
        });
    }
    bytes
}

/// Sums may be taken in any order, so doubles agree to 11 digits. Zeros that pad a number are part of the answer.
fn round_doubles(line: &str) -> String {
    let round = |word: &str| {
        let digits = word.split('E').next().unwrap();
        let is_padded =
            digits.starts_with('0') && !digits.starts_with("0.") || digits.ends_with('0') && !digits.ends_with(".0");
        let number = digits
            .parse::<f64>()
            .ok()
            .filter(|_| digits.contains('.') && !digits.starts_with('.') && !digits.ends_with('.') && !is_padded);
        number.map_or(word.to_owned(), |number| format!("{number:.10e}{}", &word[digits.len()..]))
    };
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '.' || letter == '_';
    let letters: Vec<char> = line.chars().collect();
    letters
        .chunk_by(|&a, &b| is_in_word(a) == is_in_word(b))
        .map(|word| round(&word.iter().collect::<String>()))
        .collect()
}

/// Sorts the members between any of the `unordered` brackets. A line whose brackets do not balance stays as it is.
fn sort_members(line: &str, unordered: &str) -> String {
    let mut open: Vec<(char, Vec<String>)> = vec![(' ', vec![String::new()])];
    for letter in line.chars() {
        let opener = open.last().unwrap().0;
        let text = match (opener, letter) {
            (_, '(' | '{' | '[') => {
                open.push((letter, vec![String::new()]));
                continue;
            }
            ('(' | '{' | '[', ',') => {
                open.last_mut().unwrap().1.push(String::new());
                continue;
            }
            ('(', ')') | ('{', '}') | ('[', ']') => {
                let (_, mut members) = open.pop().unwrap();
                if unordered.contains(opener) {
                    members.sort();
                }
                format!("{opener}{}{letter}", members.join(","))
            }
            _ => letter.to_string(),
        };
        open.last_mut().unwrap().1.last_mut().unwrap().push_str(&text);
    }
    if open.len() == 1 { open.remove(0).1.remove(0) } else { line.to_owned() }
}

/// Rows in a form that does not show the differences that `flags` allow.
pub fn canonical(rows: &[String], flags: &[String]) -> Vec<String> {
    let has = |flag: &str| flags.iter().any(|known| known == flag);
    let canonical_row = |row: &String| {
        let is_schema = row
            .split_once(": {")
            .is_some_and(|(alias, _)| alias.chars().all(|letter| letter.is_alphanumeric() || "_:".contains(letter)));
        let row = if has("digits") { row.clone() } else { round_doubles(row) };
        if is_schema { row } else { sort_members(&row, if has("bag-order") { "[" } else { "[{" }) }
    };
    let mut rows: Vec<String> = rows.iter().map(canonical_row).collect();
    if !has("ordered") {
        rows.sort();
    }
    rows
}

/// The bytes of a `script` or a `file` section.
fn contents_of(head: &[String], body: &[String]) -> Vec<u8> {
    if head.last().is_some_and(|word| word == "escaped") {
        unescape(&body.concat())
    } else {
        body.iter().flat_map(|line| [line, "\n"]).collect::<String>().into()
    }
}

impl Case {
    pub fn script(&self) -> Vec<u8> {
        let (head, body) = self.sections.iter().find(|(head, _)| head[0] == "script").unwrap();
        contents_of(head, body)
    }

    pub fn succeeds(&self) -> bool {
        self.sections.iter().all(|(head, _)| head[0] != "error")
    }

    /// Puts a line before the script, unless that is given byte by byte.
    pub fn start_with(&mut self, line: &str) {
        for (_, body) in self.sections.iter_mut().filter(|(head, _)| *head == ["script"]) {
            body.insert(0, line.to_owned());
        }
    }

    pub fn lay_out(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        for (head, body) in &self.sections {
            let name = match head[0].as_str() {
                "script" => "script.pig",
                "file" => &head[1],
                _ => continue,
            };
            let contents = contents_of(head, body);
            match Path::new(name).extension().and_then(|extension| extension.to_str()) {
                Some("gz") => sandbox.write(name, gzip(&contents)),
                Some("bz2") => sandbox.write(name, bzip2(&contents)),
                _ => sandbox.write(name, contents),
            }
            std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
        }
        sandbox
    }

    /// Only what a warning says counts, and not the line of the script that it quotes.
    fn check_warnings(&self, stderr: &str) -> Result<(), String> {
        let is_said = |line: &&str| line.starts_with("warning:") || line.trim_start().starts_with("= ");
        let said: String = stderr.lines().filter(is_said).collect();

        let mut words = self.sections.iter().filter(|(head, _)| head[0] == "warning").flat_map(|(head, _)| &head[1..]);
        match words.find(|word| !said.contains(&word.to_lowercase())) {
            Some(word) => Err(format!("a warning should mention {word}: {stderr}")),
            None => Ok(()),
        }
    }

    /// Says what went wrong, if anything did.
    pub fn run(&self, options: &[&str]) -> Result<(), String> {
        let sandbox = self.lay_out();
        let output = sandbox
            .command_for(PIG)
            .args(["-x", "local"])
            .args(options)
            .args(&self.arguments)
            .args(["-f", "script.pig"])
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).to_lowercase();
        if let Some((head, _)) = self.sections.iter().find(|(head, _)| head[0] == "error") {
            // A class that we lack is not the script's own fault.
            let is_unbuilt =
                ["there is no loader", "there is no storer", "named `org."].iter().any(|words| stderr.contains(words));
            let is_refused = matches!(output.status.code(), Some(2..=7))
                && head.len() > 1
                && head[1..].iter().all(|word| stderr.contains(&word.to_lowercase()));
            return if is_refused && !is_unbuilt {
                Ok(())
            } else {
                Err(format!("should have failed with {:?}: {stderr}", &head[1..]))
            };
        }
        if !output.status.success() {
            return Err(stderr);
        }
        self.check_warnings(&stderr)?;

        let mut actual = BTreeMap::from([("stdout".to_owned(), lines_of(&output.stdout))]);
        for file in files_under(&sandbox.path("out"))
            .iter()
            .filter(|file| !file.file_name().unwrap().to_str().unwrap().starts_with(['.', '_']))
        {
            let folder = file.parent().unwrap().strip_prefix(sandbox.path("")).unwrap();
            actual.entry(folder.display().to_string()).or_default().extend(lines_of(&read_unpacked(file)));
        }
        let expected = self.sections.iter().filter(|(head, _)| head[0] == "stdout" || head[0] == "stored");
        let expected = expected.map(|(head, body)| (head[head.len() - 1].clone(), body.clone())).collect();
        let [actual, expected] = [actual, expected].map(|outputs: BTreeMap<String, Vec<String>>| -> BTreeMap<_, _> {
            outputs
                .into_iter()
                .filter(|(_, rows)| !rows.is_empty())
                .map(|(name, rows)| (name, canonical(&rows, &self.flags)))
                .collect()
        });
        if actual == expected { Ok(()) } else { Err(format!("expected {expected:?}\n     got {actual:?}")) }
    }
}
