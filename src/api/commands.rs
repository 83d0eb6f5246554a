//! Grunt's commands, other than those on files.

mod chart;
pub(super) mod illustration;
pub(super) mod screen;
mod show;
mod subject;
mod summary;
mod table;

use std::io::{self, Write};
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};

use super::file_command::FileCommand;
use super::{Failure, Mode, Session, in_script, setting_names};
use crate::syntax::pig::ast::{self, Name, Quoted};
use crate::syntax::pig::unescape;
use crate::syntax::{Diagnostic, Span};

const CLEAR_SCREEN: &[u8] = b"\x1b[2J\x1b[H";

/// A word without the quotes around it.
pub(super) fn unquoted(word: &Quoted) -> &str {
    ['\'', '"'].iter().find_map(|&quote| word.text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(&word.text)
}

/// The relation that a command names, or else the last one.
pub(super) fn named(word: Option<&Quoted>, span: Span) -> ast::Relation {
    match word.filter(|word| word.text != "@") {
        Some(word) => ast::Relation::Alias(Name { text: word.text.clone(), masked: None, span: word.span }),
        None => ast::Relation::Previous(span),
    }
}

/// The shell's own ways to delete and move are guarded as grunt's are.
pub(super) fn check_shell_command(words: &[Quoted]) -> Result<()> {
    let mut action = None;
    for word in words {
        match word.text.as_str() {
            "rm" | "-rm" | "-rmr" => action = Some("delete"),
            "mv" | "-mv" => action = Some("move with the path"),
            "&&" | "||" | "|" => action = None,
            _ => action.map_or(Ok(()), |action| word.refuse_empty_parameter(action))?,
        }
    }
    Ok(())
}

/// The text that a word stands for. Only single quotes have escapes.
fn word_text(word: &Quoted) -> String {
    let text = unquoted(word);
    if word.text.starts_with('\'') { unescape(text).unwrap_or_else(|_| text.to_owned()) } else { text.to_owned() }
}

/// As in Apache Pig, words lose their single quotes before the shell sees them.
fn shell_word(word: &Quoted) -> &str {
    if word.text.starts_with('\'') { unquoted(word) } else { &word.text }
}

impl Session {
    pub(super) fn run_command(&mut self, name: &str, words: &[Quoted], span: Span) -> Result<(), Failure> {
        match name {
            // These bear on the planning of later statements, so they are never passed over.
            "set" => self.set_command(words, span).map_err(in_script)?,
            "run" => self.run_script(words)?,
            "exec" => self.exec_script(words)?,
            "quit" | "exit" | "\\q" => self.has_quit = true,
            "\\de" => self.describe(&named(words.first(), span))?,
            "register" => self.register(words).map_err(in_script)?,
            "kill" => return Err(in_script(anyhow!("this version of pig has no `{name}` command"))),

            _ if let Mode::Test(mode) = self.options.mode => self.command_in_test(name, words, span, mode)?,
            "sql" if self.options.mode == Mode::Check => self.follow_sql_command(&words[0]).map_err(in_script)?,
            _ if self.only_plans() => self.pass_over(name, words)?,

            "\\d" => {
                let relation = self.planned(|planner| planner.relation(&named(words.first(), span)))?;
                self.dump(&relation, span)?;
            }
            "show" => self.show(words, span)?,
            "summary" => self.summary(words, span)?,
            "chart" => self.chart(words, span)?,
            "explain" | "\\e" => self.explain(words, span)?,
            "illustrate" | "\\i" => self.illustrate(words, span)?,
            "sql" => self.sql_command(&words[0])?,
            "aliases" => self.list_aliases()?,
            "history" => self.print(self.history.to_string())?,
            "clear" => self.clear_screen()?,
            "help" => self.help(words.first())?,
            "sh" => {
                self.run_pending()?;
                self.shell(words)?;
            }
            _ => {
                self.run_pending()?;
                self.command_on_files(name, words)?;
            }
        }
        Ok(())
    }

    fn pass_over(&mut self, name: &str, words: &[Quoted]) -> Result<()> {
        if name == "cd" {
            // Later paths start from its folder. If that is missing, a command that was passed over may be to make it.
            let _ = self.command_on_files(name, words);
            return Ok(());
        }

        if self.options.mode == Mode::Check
            && let Some(command) = FileCommand::parse(name, words)
        {
            command?.refuse_empty_parameters()?;
        }

        self.checks.has_skipped = true;
        self.pending.clear();
        Ok(())
    }

    fn command_on_files(&mut self, name: &str, words: &[Quoted]) -> Result<()> {
        let command = FileCommand::parse(name, words).with_context(|| format!("there is no command named `{name}`"))?;
        self.file_command(&command?)
    }

    fn list_aliases(&mut self) -> Result<()> {
        let aliases: Vec<&str> = self.aliases.relations.keys().map(String::as_str).collect();
        self.print(aliases.join("\n"))
    }

    fn clear_screen(&mut self) -> Result<()> {
        self.output.write_all(CLEAR_SCREEN)?;
        Ok(self.output.flush()?)
    }

    /// With no key, all of them.
    pub(super) fn show_setting(&mut self, key: &str) -> Result<()> {
        if key.is_empty() {
            let lines: Vec<String> = self.properties.all().map(|(key, value)| format!("{key}={value}")).collect();
            return self.print(lines.join("\n"));
        }

        self.print(match self.properties.get(key) {
            Some(value) => format!("{key}={value}"),
            None => format!("{key} is not defined"),
        })
    }

    fn set_command(&mut self, words: &[Quoted], span: Span) -> Result<()> {
        let Some((key, values)) = words.split_first() else { return self.show_setting("") };
        let key = unquoted(key);

        if !values.is_empty() {
            let values: Vec<String> = values.iter().map(word_text).collect();
            return self.change_setting(key, &values.join(" "), span);
        }
        match key.split_once('=') {
            Some((key, value)) => self.change_setting(key, value.trim_matches('\''), span),
            None => self.show_setting(key),
        }
    }

    pub(super) fn change_setting(&mut self, key: &str, value: &str, span: Span) -> Result<()> {
        if key == screen::WIDTH_SETTING && !value.is_empty() {
            screen::parse_width(value)?;
        }
        self.properties.set(key, value)?;

        if let Some(meant) = setting_names::misspelt_for(key) {
            let warning = Diagnostic::new(span, format!("pig has no setting `{key}`, so it has no effect"));
            self.warn(&warning.help(format!("did you mean `{meant}`?")), 1);
        }
        Ok(())
    }

    fn shell(&mut self, words: &[Quoted]) -> Result<()> {
        check_shell_command(words)?;
        let words: Vec<&str> = words.iter().map(shell_word).collect();

        let mut command = self.gate().shell_command(&words.join(" "))?;
        command.current_dir(&self.places.folder).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot start bash")?;

        // The child is waited for even if its output cannot be written.
        let copied = child.stdout.take().map(|mut output| io::copy(&mut output, &mut self.output));
        let status = child.wait()?;
        copied.transpose()?;

        ensure!(status.success(), "the command failed ({status})");
        Ok(self.output.flush()?)
    }
}
