//! Students' marks, as a table for a spreadsheet and as each one's feedback.

use super::TestFailure;

/// Tells a spreadsheet that the file is in UTF-8.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// Of what is said about one test. A script's errors and warnings may be of any length.
const MOST_FEEDBACK_BYTES: usize = 8 << 10;

/// A test, as the students see it.
pub struct Question {
    pub title: String,
    pub points: f64,
}

/// How one student has done in one test.
#[derive(Default)]
pub struct Mark {
    pub failure: Option<TestFailure>,
    /// Those of the student's script, which may explain a failure.
    pub warnings: String,
    /// Why the script was not run to its end, if a teacher should know: it has passed a limit, or is missing.
    pub remark: Option<String>,
}

pub struct Gradebook {
    pub questions: Vec<Question>,
    /// Each name, with a mark for each question.
    pub students: Vec<(String, Vec<Mark>)>,
}

impl Mark {
    pub fn with_remark(remark: &str) -> Mark {
        let failure = Some(TestFailure::CouldNotRun(remark.to_owned()));
        Mark { failure, warnings: String::new(), remark: Some(remark.to_owned()) }
    }
}

impl Gradebook {
    pub fn to_csv(&self) -> String {
        let titles = self.questions.iter().map(|question| question.title.as_str());
        let header = ["student", "score", "out of"].into_iter().chain(titles).chain(["remarks"]);
        let mut lines = vec![Vec::from_iter(header.map(text_cell)).join(",")];

        for (name, marks) in &self.students {
            let mut cells = vec![text_cell(name), self.score(marks), self.full_score()];
            cells.extend(self.points_won(marks).map(number));
            cells.push(text_cell(&remarks(marks)));
            lines.push(cells.join(","));
        }
        format!("{BYTE_ORDER_MARK}{}\r\n", lines.join("\r\n"))
    }

    /// A line for each student, for a terminal.
    pub fn summary(&self) -> String {
        let full_score = self.full_score();
        let line = |(name, marks): &(String, Vec<Mark>)| {
            let line = format!("{:>5} of {full_score}  {name}  {}", self.score(marks), remarks(marks));
            line.replace(char::is_control, " ").trim_end().to_owned()
        };
        Vec::from_iter(self.students.iter().map(line)).join("\n")
    }

    pub fn feedback(&self, name: &str, marks: &[Mark]) -> String {
        let mut text = format!("{name}: {} of {}\n\n", self.score(marks), self.full_score());

        for (Question { title, points }, mark) in self.questions.iter().zip(marks) {
            let points = number(*points);
            let Some(failure) = &mark.failure else {
                text += &format!("ok   {title} ({points} of {points})\n");
                continue;
            };

            let report = format!("{}\n{}", failure.report(), mark.warnings);
            let kept = &report[..report.floor_char_boundary(MOST_FEEDBACK_BYTES)];
            let ellipsis = if kept.len() < report.len() { " …" } else { "" };
            text += &format!("FAIL {title} (0 of {points})\n{}{ellipsis}\n\n", kept.trim_end());
        }

        // A script could otherwise send escape codes to the terminal of whoever reads this.
        text.replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), " ")
    }

    fn points_won(&self, marks: &[Mark]) -> impl Iterator<Item = f64> {
        let won = |(question, mark): (&Question, &Mark)| if mark.failure.is_none() { question.points } else { 0.0 };
        self.questions.iter().zip(marks).map(won)
    }

    fn score(&self, marks: &[Mark]) -> String {
        number(self.points_won(marks).sum())
    }

    fn full_score(&self) -> String {
        number(self.questions.iter().map(|question| question.points).sum())
    }
}

/// Without the digits that adding tenths in binary leaves.
fn number(points: f64) -> String {
    format!("{points:.6}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn remarks(marks: &[Mark]) -> String {
    let distinct: indexmap::IndexSet<&str> = marks.iter().filter_map(|mark| mark.remark.as_deref()).collect();
    Vec::from_iter(distinct).join("; ")
}

/// A spreadsheet takes a cell that starts with an apostrophe for text. Quotes alone would not keep it from running
/// `=1+1`, or from making 7 of `007`.
fn text_cell(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('"', "\"\"");
    let apostrophe = if may_be_taken_for_value(&text) { "'" } else { "" };
    format!("\"{apostrophe}{text}\"")
}

/// Whether a spreadsheet might see a formula, a number, a truth value or a date, as it does in `March1`.
fn may_be_taken_for_value(text: &str) -> bool {
    let text = text.to_lowercase();
    let starts_with_letter = text.chars().next().is_none_or(char::is_alphabetic);
    let may_be_date = MONTHS.iter().any(|month| text.starts_with(month)) && text.ends_with(char::is_numeric);

    !starts_with_letter || may_be_date || ["true", "false"].contains(&text.trim_end())
}
