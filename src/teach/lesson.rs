//! Lessons: Markdown files in which fenced blocks are the examples, the solution, hints and likely mistakes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::syntax::read_text_file;

/// The alias that an exercise asks for.
pub const ANSWER: &str = "answer";

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../lessons/", $name)))),*]
    };
}

const BUILT_IN: [(&str, &str); 17] = built_in![
    "01-load.md",
    "02-filter.md",
    "03-foreach.md",
    "04-order.md",
    "05-group.md",
    "06-aggregates.md",
    "07-flatten.md",
    "08-join.md",
    "09-nulls.md",
    "10-cogroup.md",
    "11-nested-foreach.md",
    "12-scalars.md",
    "13-split-union.md",
    "pigs.tsv",
    "farms.csv",
    "feeds.tsv",
    "rhyme.txt",
];

pub struct Course {
    pub lessons: Vec<Lesson>,
    /// Where the lessons' data is.
    pub folder: PathBuf,
    _unpacked: Option<TempDir>,
}

#[derive(Default)]
pub struct Lesson {
    pub file: String,
    pub title: String,
    /// Stretches of text, each with the statements that are run after it.
    pub parts: Vec<(String, String)>,
    pub solution: String,
    pub is_ordered: bool,
    /// The answer's field names and types count too.
    pub is_typed: bool,
    pub hint: String,
    /// Statements that give a wrong answer, each with the advice for anyone who gets the same rows.
    pub mistakes: Vec<(String, String)>,
}

impl Course {
    pub fn built_in() -> Result<Course> {
        let unpacked = tempfile::Builder::new().prefix("pig-lessons").tempdir()?;
        BUILT_IN.iter().try_for_each(|(name, text)| std::fs::write(unpacked.path().join(name), text))?;
        let course = Course::in_folder(unpacked.path())?;
        Ok(Course { _unpacked: Some(unpacked), ..course })
    }

    /// The folder's `.md` files other than a README, in the order of their names.
    pub fn in_folder(folder: &Path) -> Result<Course> {
        let entries = std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
        files.retain(|file| file.extension().is_some_and(|ending| ending == "md") && !file.ends_with("README.md"));
        files.sort();
        ensure!(!files.is_empty(), "{} holds no lesson; each is a file that ends in .md", folder.display());
        let lesson = |file: &PathBuf| Lesson::parse(&file.display().to_string(), &read_text_file(file)?);
        Ok(Course { lessons: files.iter().map(lesson).collect::<Result<_>>()?, folder: folder.into(), _unpacked: None })
    }
}

impl Lesson {
    fn parse(file: &str, text: &str) -> Result<Lesson> {
        let (mut lesson, mut prose) = (Lesson { file: file.to_owned(), ..Lesson::default() }, String::new());
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(kind) = line.strip_prefix("```") else {
                match line.strip_prefix("# ").filter(|_| lesson.title.is_empty()) {
                    Some(title) => lesson.title = title.to_owned(),
                    None => prose.extend([line.trim_start_matches("## "), "\n"]),
                }
                continue;
            };
            let body: Vec<&str> =
                lines.by_ref().map(|(line, _)| line).take_while(|line| line.trim() != "```").collect();
            let (body, words) = (body.join("\n"), kind.split_whitespace().collect::<Vec<&str>>());
            match words[..] {
                ["pig"] => lesson.parts.push((std::mem::take(&mut prose), body)),
                ["hint"] => lesson.hint = body,
                ["mistake"] => {
                    let advice: Vec<&str> = body.lines().filter_map(|line| line.strip_prefix("-- ")).collect();
                    lesson.mistakes.push((body.clone(), advice.join(" ")));
                }
                ["solution", ref options @ ..] => {
                    if let Some(option) = options.iter().find(|option| !matches!(**option, "ordered" | "typed")) {
                        bail!("{file}:{number}: a solution may be `ordered` and `typed`, not `{option}`");
                    }
                    (lesson.is_ordered, lesson.is_typed) = (options.contains(&"ordered"), options.contains(&"typed"));
                    lesson.solution = body;
                }
                _ => body.lines().for_each(|line| prose.extend(["    ", line, "\n"])),
            }
        }
        lesson.parts.push((prose, String::new()));
        ensure!(!lesson.title.is_empty(), "{file} has no title, which is a line that starts with `# `");
        ensure!(!lesson.solution.is_empty(), "{file} has no ```solution block");
        Ok(lesson)
    }
}
