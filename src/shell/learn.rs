//! `pig learn`: shows lessons at the grunt prompt, and marks each answer by its rows.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;

use super::say;
use crate::api::Mode;
use crate::logical::NodeId;
use crate::syntax::closest_name;
use crate::teach::{ANSWER, Course, Lesson, LikelyMistake, Progress, Section, difference};
use crate::{Schema, Session};

const COMMANDS: [&str; 6] = ["next", "back", "hint", "solution", "lesson", "lessons"];
/// A mistake such as a CROSS can give far more rows than are worth comparing.
const MOST_ANSWER_ROWS: usize = 100_000;

pub struct Tutor {
    course: Course,
    current: usize,
    solved: Vec<bool>,
    /// The last answer that was marked.
    marked: Option<NodeId>,
    progress: Progress,
    /// The aliases like `answer` that need no further word, each with what it stood for.
    seen_near_misses: HashSet<(String, NodeId)>,
}

fn words(line: &str) -> Vec<String> {
    line.trim().trim_end_matches(';').split_whitespace().map(str::to_lowercase).collect()
}

pub fn is_command(line: &str) -> bool {
    match &words(line)[..] {
        [command] => COMMANDS.contains(&command.as_str()),
        [command, number] => command == "lesson" && number.parse::<usize>().is_ok(),
        _ => false,
    }
}

/// The relation that a student, or a block of a lesson, has named as the answer.
struct Answer {
    schema: Option<Schema>,
    rows: Vec<String>,
}

impl Answer {
    fn of(session: &mut Session) -> Result<Answer> {
        Ok(Answer { schema: session.schema(ANSWER)?, rows: session.lines(ANSWER, MOST_ANSWER_ROWS)? })
    }

    fn schema_text(&self) -> String {
        self.schema.as_ref().map_or("unknown".to_owned(), |schema| format!("{{{schema}}}"))
    }

    /// How it differs from `expected`, in what matters to the lesson.
    fn fault(&self, expected: &Answer, lesson: &Lesson) -> Option<String> {
        if let Some(found) = difference(&expected.rows, &self.rows, lesson.is_ordered) {
            return Some(found);
        }

        let wanted = expected.schema_text();
        let given = self.schema_text();
        (lesson.is_typed && wanted != given)
            .then(|| format!("the rows are right, but the schema should be {wanted}, and is {given}"))
    }
}

fn answer_node(session: &Session) -> Option<NodeId> {
    session.aliases.relations.get(ANSWER).map(|relation| relation.node)
}

/// The aliases that may have been meant for `answer`, such as `Answer`, `anser`, `ans` and `my_answer`.
fn near_misses(session: &Session) -> impl Iterator<Item = (String, NodeId)> {
    let is_near = |alias: &str| {
        let small = alias.to_lowercase();
        let is_alike = small == "ans" || small.contains(ANSWER) || closest_name(alias, [ANSWER]).is_some();
        is_alike && alias != ANSWER && !alias.starts_with("macro_")
    };

    let near = session.aliases.relations.iter().filter(move |(alias, _)| is_near(alias));
    near.map(|(alias, relation)| (alias.clone(), relation.node))
}

/// The number of the lesson after the furthest that is solved, or else of the first that is not.
fn lesson_to_resume(solved: &[bool]) -> usize {
    let after_furthest = solved.iter().rposition(|&is_solved| is_solved).map(|furthest| furthest + 1);
    let first_unsolved = solved.iter().position(|&is_solved| !is_solved);

    1 + after_furthest.filter(|&next| next < solved.len()).or(first_unsolved).unwrap_or(0)
}

impl Tutor {
    pub fn new(arguments: &ArgMatches) -> Result<Tutor> {
        let folder = arguments.get_one::<String>("folder").map(Path::new);
        let course = folder.map_or_else(Course::built_in, Course::in_folder)?;

        let progress = Progress::of_course(folder)?;
        let solved: Vec<bool> = course.lessons.iter().map(|lesson| progress.is_solved(lesson)).collect();
        let mut tutor = Tutor { course, current: 0, solved, marked: None, progress, seen_near_misses: HashSet::new() };

        // A wrong number must be refused before anything is forgotten.
        let asked_for: Option<usize> = arguments.get_one("lesson").copied();
        tutor.go_to(asked_for.unwrap_or(1))?;

        if arguments.get_flag("reset") {
            tutor.progress.forget()?;
            tutor.solved.fill(false);
        }

        let count = tutor.solved.iter().filter(|&&is_solved| is_solved).count();
        if count > 0 && asked_for.is_none() {
            say(format!("You have solved {count} of {} lessons. `--reset` starts them again.", tutor.solved.len()));
            tutor.go_to(lesson_to_resume(&tutor.solved))?;
        }
        Ok(tutor)
    }

    fn lesson(&self) -> &Lesson {
        &self.course.lessons[self.current]
    }

    fn go_to(&mut self, number: usize) -> Result<()> {
        ensure!((1..=self.solved.len()).contains(&number), "the lessons are numbered 1 to {}", self.solved.len());
        self.current = number - 1;
        Ok(())
    }

    /// Each lesson starts with no aliases but those of its examples.
    pub fn start_lesson(&mut self, session: &mut Session) -> Result<()> {
        let lesson = self.lesson();
        session.start_afresh(&self.course.folder)?;
        session.options.keeps_whole_plan = true;

        let title = format!("Lesson {} of {}: {}", self.current + 1, self.solved.len(), lesson.title);
        session.print(format!("\n{title}\n{}", "─".repeat(title.chars().count())))?;
        for Section { prose, example } in &lesson.sections {
            session.print(format!("\n{}\n", prose.trim_matches('\n')))?;
            example.lines().try_for_each(|line| session.print(format!("    {line}")))?;
            session.run_named(&lesson.file, example)?;
        }

        self.marked = answer_node(session);
        self.seen_near_misses = near_misses(session).collect();
        session.print(format!("Define `{ANSWER}` to have it marked. Also: hint, solution, next, back, lessons, quit."))
    }

    pub fn obey(&mut self, session: &mut Session, line: &str) -> Result<()> {
        let words = words(line);
        match words[0].as_str() {
            "hint" if self.lesson().hint.is_empty() => return session.print("This lesson has no hint."),
            "hint" => return session.print(&self.lesson().hint),
            "solution" => return session.print(&self.lesson().solution),
            "lessons" => return self.list_lessons(session),
            "next" => self.go_to(self.current + 2)?,
            "back" => self.go_to(self.current)?,
            // With no number, the present lesson starts again.
            _ => {
                if let Some(number) = words.get(1) {
                    self.go_to(number.parse()?)?;
                }
            }
        }
        self.start_lesson(session)
    }

    fn list_lessons(&self, session: &mut Session) -> Result<()> {
        for (at, lesson) in self.course.lessons.iter().enumerate() {
            let mark = if self.solved[at] { "✓" } else { " " };
            session.print(format!("{:3} {mark} {}", at + 1, lesson.title))?;
        }
        Ok(())
    }

    /// What `statements` give after the lesson's examples, in a session that the student does not see.
    fn answer_from(&self, statements: &str) -> Result<Answer> {
        let mut session = Session::new();
        session.start_afresh(&self.course.folder)?;
        session.set_messages(std::io::sink());
        session.set_mode(Mode::Plan);

        let lesson = self.lesson();
        for Section { example, .. } in &lesson.sections {
            session.run_named(&lesson.file, example)?;
        }
        session.run_named(&lesson.file, statements)?;

        Answer::of(&mut session).with_context(|| format!("a block of {} gives no answer", lesson.file))
    }

    pub fn mark_new_answer(&mut self, session: &mut Session) -> Result<()> {
        let node = answer_node(session);
        let is_new = node.is_some() && node != self.marked;
        self.marked = node;

        let near_miss = near_misses(session).filter(|near| self.seen_near_misses.insert(near.clone())).last();
        if !is_new {
            return near_miss.map_or(Ok(()), |(alias, _)| self.point_out(&alias, session));
        }

        let lesson = self.lesson();
        let answer = Answer::of(session)?;
        let Some(fault) = answer.fault(&self.answer_from(&lesson.solution)?, lesson) else {
            return self.mark_solved(session);
        };
        session.print(format!("Not yet:\n{fault}"))?;

        // The lesson has advice for the mistake that gives the same answer.
        for LikelyMistake { statements, advice } in &lesson.mistakes {
            if answer.fault(&self.answer_from(statements)?, lesson).is_none() {
                return session.print(advice);
            }
        }
        Ok(())
    }

    fn point_out(&self, near_miss: &str, session: &mut Session) -> Result<()> {
        // A copy of the answer has been marked already.
        if session.aliases.relations.get(near_miss).map(|relation| relation.node) == self.marked {
            return Ok(());
        }

        let case = if near_miss.eq_ignore_ascii_case(ANSWER) { ", and names are case-sensitive" } else { "" };
        session.print(format!("Only `{ANSWER}` is marked{case}. To have this marked, type `{ANSWER} = {near_miss};`"))
    }

    fn mark_solved(&mut self, session: &mut Session) -> Result<()> {
        self.solved[self.current] = true;
        if let Err(cause) = self.progress.note_solved(self.lesson()) {
            say(format!("warning: your progress is not saved: {cause:#}"));
        }

        let onward = if !self.solved.contains(&false) {
            "That was the last lesson."
        } else if self.current + 1 == self.solved.len() {
            "`lessons` shows those that are left."
        } else {
            "Type `next` to go on."
        };
        session.print(format!("Right. {onward}"))
    }
}
