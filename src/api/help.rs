//! The `help` command. What the docs have in tables, it takes from there.

mod formats;
mod manual;
mod operators;

use anyhow::{Result, bail};
use formats::format_names;
use unicode_width::UnicodeWidthStr;

use super::Session;
use super::commands::screen::{USUAL_WIDTH, padding, wrapped};
use super::commands::unquoted;
use crate::functions;
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::Quoted;

/// How each command is written, and what it does.
pub const COMMANDS: [(&str, &str); 26] = [
    ("DUMP alias", "print a relation (also \\d)"),
    ("DESCRIBE alias", "print its schema (also \\de)"),
    ("ILLUSTRATE alias", "follow a few rows through each step that leads to it (also \\i)"),
    ("EXPLAIN alias", "print the passes that compute it (also \\e); takes -dot -brief -out FILE -script FILE"),
    ("EXPLAIN ANALYZE alias", "run them too, and add each operator's rows and time"),
    ("show alias [N]", "print its first rows as a table; for a file, show 'flights.csv'"),
    ("summary alias", "print each field's type, nulls, distinct values, least, greatest and mean; also of a 'file'"),
    ("chart alias [X [Y]]", "draw one field or two; -bars, -line or -histogram says how"),
    ("aliases", "list the relations defined so far"),
    ("history", "list the statements that defined them"),
    ("clear", "clear the screen"),
    ("help [NAME]", "print this, or how an operator, a function, a loader or a setting is written"),
    ("set [KEY [VALUE]]", "print or change a setting"),
    ("run [-param K=V] FILE", "run a script in this session"),
    ("exec [-param K=V] [FILE]", "run a script in a session of its own"),
    ("sql STATEMENT;", "run HiveQL, which can read aliases; alias = sql SELECT …; defines one"),
    ("sh COMMAND", "run a shell command"),
    ("fs -COMMAND", "-ls -cat -text -mkdir -rm -cp -mv -put -get -getmerge -touchz -du -tail -test"),
    ("ls [PATH]", "list a folder"),
    ("cat PATH", "print files"),
    ("cd [PATH]", "change the folder that paths start from; pwd prints it"),
    ("cp FROM TO", "copy; mv moves"),
    ("mkdir PATH", "make a folder"),
    ("rm PATH", "delete a file or a folder"),
    ("rmf PATH", "the same, if it exists"),
    ("quit", "leave (also exit, \\q or Ctrl-D)"),
];

/// The topics that list things of one kind.
const LISTS: [&str; 6] = ["operators", "functions", "loaders", "storers", "settings", "dates"];

/// Longer lines are hard to read, however wide the screen is.
const GREATEST_WIDTH: usize = 110;
const INDENT: usize = 2;
/// A longer term has a line of its own, above its meaning.
const LONGEST_TERM: usize = 30;
const TERM_GAP: usize = 2;

/// Text for a screen of some width.
struct Page {
    width: usize,
    lines: Vec<String>,
}

impl Page {
    /// What `write` puts on a page of the usual width, if anything.
    fn written(write: impl FnOnce(&mut Page)) -> Option<String> {
        let mut page = Page { width: USUAL_WIDTH, lines: Vec::new() };
        write(&mut page);
        page.lines.iter().any(|line| !line.is_empty()).then(|| page.lines.join("\n"))
    }

    fn paragraph(&mut self, text: &str) {
        self.lines.extend(wrapped(text, self.width));
    }

    /// Each line stays whole, so that it can be pasted.
    fn code(&mut self, text: &str) {
        self.lines.extend(text.lines().map(|line| format!("{:INDENT$}{line}", "")));
    }

    fn example(&mut self, text: &str) {
        self.lines.push("For example:".to_owned());
        self.code(text);
    }

    /// Terms on the left, and what each means on the right.
    fn terms(&mut self, terms: &[(impl AsRef<str>, impl AsRef<str>)]) {
        let longest = LONGEST_TERM.min(self.width / 3);
        let widths = terms.iter().map(|(term, _)| term.as_ref().width());
        let column = INDENT + widths.filter(|&width| width <= longest).max().unwrap_or(0) + TERM_GAP;

        for (term, meaning) in terms {
            let mut start = format!("{:INDENT$}{}", "", term.as_ref());
            if start.width() + TERM_GAP > column {
                self.lines.push(std::mem::take(&mut start));
            }

            for line in wrapped(meaning.as_ref(), self.width - column) {
                self.lines.push(format!("{start}{}{line}", padding(&start, column)));
                start.clear();
            }
        }
    }

    fn overview(&mut self) {
        self.paragraph("A statement ends with a semicolon:");
        self.code("rows = LOAD 'flights.csv' USING AutoStorage();");
        self.paragraph("A command ends with its line:");
        self.terms(&COMMANDS);
        self.paragraph(&format!("For a list, type `help` and one of: {}.", LISTS.join(", ")));
    }

    fn list(&mut self, topic: &str) {
        match topic {
            "operators" => operators::list(self),
            "functions" => {
                let families = functions::families().into_iter().map(|(family, names)| (family, names.join(", ")));
                self.terms(&Vec::from_iter(families));
                self.paragraph("`help NAME` gives a function's arguments.");
            }
            "loaders" => formats::list_loaders(self),
            "storers" => formats::list_storers(self),
            "settings" => {
                self.paragraph("Change one with `SET key 'value';`, or with -Dkey=value when pig starts.");
                self.terms(&manual::settings());
            }
            "dates" | "date" | "patterns" => {
                self.terms(&manual::date_letters());
                self.paragraph("Other letters go in quotes, which need a backslash: \\'T\\'.");
                self.example(
                    "ToDate('31/01/2020 17:45', 'dd/MM/yyyy HH:mm')\nToString(CurrentTime(), 'EEE d MMM yyyy')",
                );
            }
            _ => {}
        }
    }

    fn command(&mut self, name: &str) {
        let is_it = |(usage, _): &&(&str, &str)| first_word(usage).eq_ignore_ascii_case(name);
        self.terms(&Vec::from_iter(COMMANDS.iter().filter(is_it).copied()));
    }

    fn function(&mut self, definition: &functions::Definition) {
        self.lines.extend(definition.signatures());
        self.paragraph(&definition.summary);
    }

    /// A part of a key finds all the settings that have it.
    fn settings_like(&mut self, part: &str) {
        let mut settings = manual::settings();
        settings.retain(|(keys, _)| keys.to_lowercase().contains(&part.to_lowercase()));
        self.terms(&settings);
    }
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or(text)
}

impl Session {
    /// The loaders and the storers.
    pub(crate) fn format_names(&self) -> impl Iterator<Item = String> {
        format_names().map(str::to_owned)
    }

    /// All that `help` takes.
    pub(crate) fn help_topics(&self) -> Vec<String> {
        let commands = COMMANDS.iter().map(|(usage, _)| first_word(usage));
        let fixed = commands.chain(LISTS).chain(operators::names()).chain(format_names());

        let mut topics: Vec<String> = fixed.map(str::to_owned).chain(self.registry.names()).collect();
        for (keys, _) in manual::settings() {
            topics.extend(keys.split(", ").map(str::to_owned));
        }
        topics
    }

    pub(super) fn help(&mut self, topic: Option<&Quoted>) -> Result<()> {
        let width = self.screen_width().unwrap_or(USUAL_WIDTH).min(GREATEST_WIDTH);
        let mut page = Page { width, lines: Vec::new() };

        match topic {
            Some(topic) => self.write_topic(&mut page, topic)?,
            None => page.overview(),
        }
        self.print(page.lines.join("\n"))
    }

    /// What `help` says of an operator or a command.
    pub(crate) fn help_on_keyword(word: &str) -> Option<String> {
        let word = word.to_lowercase();
        Page::written(|page| operators::describe(page, &word)).or_else(|| Page::written(|page| page.command(&word)))
    }

    /// What `help` says of a loader or a storer.
    pub(crate) fn help_on_format(name: &str) -> Option<String> {
        Page::written(|page| formats::describe(page, name))
    }

    /// What `help` says of a function.
    pub(crate) fn help_on_function(&self, name: &str) -> Option<String> {
        let definition = self.registry.find(name).ok()?;
        Page::written(|page| page.function(&definition))
    }

    fn write_topic(&self, page: &mut Page, written: &Quoted) -> Result<()> {
        let topic = unquoted(written).trim_end_matches("()");
        let in_any_case = self.registry.names().find(|known| known.eq_ignore_ascii_case(topic));

        // `Distinct` is the function, and `distinct` the operator.
        if !self.registry.names().any(|known| known == topic) {
            for write in [Page::list, operators::describe, Page::command, formats::describe] {
                write(page, &topic.to_lowercase());
                if !page.lines.is_empty() {
                    return Ok(());
                }
            }
        }

        if let Ok(definition) = self.registry.find(in_any_case.as_deref().unwrap_or(topic)) {
            page.function(&definition);
            if matches!(definition.name.as_str(), "ToDate" | "ToString") {
                page.paragraph("`help dates` lists the letters of a pattern.");
            }
            return Ok(());
        }

        page.settings_like(topic);
        if page.lines.is_empty() {
            bail!(self.unknown_topic(topic, written));
        }
        Ok(())
    }

    fn unknown_topic(&self, topic: &str, written: &Quoted) -> Diagnostic {
        Diagnostic::new(written.span, format!("there is no help on `{topic}`"))
            .help(format!("type `help` and one of: {}", LISTS.join(", ")))
            .suggest(topic, self.help_topics().iter().map(String::as_str))
    }
}
