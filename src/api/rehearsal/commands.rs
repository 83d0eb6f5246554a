//! Checks commands ahead of their turn, and notes what they would do.

use anyhow::Result;

use crate::api::commands::{check_shell_command, named, unquoted};
use crate::api::file_command::FileCommand;
use crate::api::{Failure, Mode, Session, in_script};
use crate::permissions::Purpose;
use crate::storage::transfer::real;
use crate::syntax::Span;
use crate::syntax::pig::ast::Quoted;

impl Session {
    pub(super) fn rehearse_command(&mut self, name: &str, words: &[Quoted], span: Span) -> Result<(), Failure> {
        if let Some(command) = FileCommand::parse(name, words) {
            return Ok(self.rehearse_file_command(&command?)?);
        }

        let names_a_file = matches!(name, "run" | "exec" | "register") && !words.is_empty();
        if names_a_file && self.may_have_written_file(name, words) {
            self.rehearsal().stop();
            return Ok(());
        }

        match (name, words) {
            ("sh", _) => {
                check_shell_command(words)?;
                self.rehearsal().may_have_written_anything = true;
            }
            ("sql", _) => {
                self.check_sql_command(&words[0]).map_err(in_script)?;
                self.rehearsal().may_have_written_anything = true;
            }
            ("register", [_, _, ..]) if self.rehearsal().real_mode != Mode::Check => {
                // Here the script is only read, but its turn will be to run.
                self.gate().check_process(Purpose::Code).map_err(in_script)?;
                self.run_command(name, words, span)?;
            }
            _ => self.check_alias_or_run(name, words, span)?,
        }
        Ok(())
    }

    /// Checks the alias of a command that looks at one. Any other command has its turn, in which most are passed over.
    pub(in crate::api) fn check_alias_or_run(
        &mut self,
        name: &str,
        words: &[Quoted],
        span: Span,
    ) -> Result<(), Failure> {
        match (name, words) {
            ("show" | "summary" | "chart", _) => self.rehearse_look(words, span)?,
            ("explain" | "\\e" | "illustrate" | "\\i" | "\\d", [alias]) if !alias.text.starts_with('-') => {
                let is_keyword = alias.text.eq_ignore_ascii_case("analyze");
                if !is_keyword {
                    self.planned(|planner| planner.relation(&named(Some(alias), span)))?;
                }
            }
            _ => self.run_command(name, words, span)?,
        }
        Ok(())
    }

    /// Whether the script or the jar that a command names may not be as it will be.
    fn may_have_written_file(&mut self, command: &str, words: &[Quoted]) -> bool {
        let file = if command == "register" { words.first() } else { words.last() };
        let pattern = file.and_then(|word| self.places.local().pattern(unquoted(word)).ok());
        pattern.is_some_and(|pattern| self.rehearsal().may_have_written(&real(&pattern.fixed_start().0)))
    }

    fn rehearse_file_command(&mut self, command: &FileCommand) -> Result<()> {
        command.refuse_empty_parameters()?;
        if command.name == "-cd" {
            let outcome = self.file_command(command);
            // The folder may be one that the script makes.
            if outcome.is_err() && self.rehearsal().has_written() {
                self.rehearsal().stop();
                return Ok(());
            }
            return outcome;
        }

        for word in command.removed() {
            let (start, rest) = command.source_side(&self.places).pattern(unquoted(word))?.fixed_start();
            // A link goes without what it leads to.
            let path =
                start.parent().zip(start.file_name()).map_or(start.clone(), |(above, name)| real(above).join(name));

            let rehearsal = self.rehearsal();
            rehearsal.has_destroyed = true;
            rehearsal.touched.extend([real(&start), path.clone()]);
            if rest.as_os_str().is_empty() {
                rehearsal.removed.push(path);
            }
        }

        for word in command.written() {
            let path = real(&command.target_side(&self.places).data_path(unquoted(word))?);
            let rehearsal = self.rehearsal();
            rehearsal.written.push(path);
            rehearsal.may_have_stored_schema |= command.name != "-mkdir";
        }
        Ok(())
    }
}
