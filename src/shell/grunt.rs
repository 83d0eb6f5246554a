//! The `grunt>` prompt.

use std::sync::atomic::Ordering;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::editor::PigLatin;
use super::learn::{self, Tutor};
use super::say;
use crate::Session;
use crate::session::describe_store;
use crate::syntax::is_complete;

pub fn run(session: &mut Session, mut tutor: Option<Tutor>) -> Result<()> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(2000)?.build();
    let mut editor: Editor<PigLatin, FileHistory> = Editor::with_config(config)?;
    let history = std::env::home_dir().map(|home| home.join(".pig_history"));
    // A home folder that cannot be read or written costs only the history.
    let _ = history.as_ref().map(|file| editor.load_history(file));
    say(concat!(
        "Tamworth ",
        env!("CARGO_PKG_VERSION"),
        ". Statements end with `;`. Tab completes, `help` lists commands, Ctrl-D quits."
    ));
    let is_own_command: fn(&str) -> bool = if tutor.is_some() { learn::is_command } else { |_| false };
    tutor.as_mut().map_or(Ok(()), |tutor| tutor.start_lesson(session))?;
    while !session.has_quit {
        editor.set_helper(Some(PigLatin::of(session, is_own_command)));
        let statements = match editor.readline("grunt> ") {
            Ok(statements) => statements,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };
        editor.add_history_entry(crate::storage::without_secrets(&statements))?;
        let _ = history.as_ref().map(|file| editor.append_history(file));
        if let Some(tutor) = tutor.as_mut().filter(|_| is_own_command(&statements)) {
            tutor.obey(session, &statements).unwrap_or_else(say);
            continue;
        }
        // An empty line stands for the semicolon.
        let statements = if is_complete(&statements) { statements } else { statements + ";" };
        let stored_before = session.totals().stored.len();
        session.monitor.is_cancelled.store(false, Ordering::Relaxed);
        session.run_named("grunt", &statements).unwrap_or_else(say);
        session.monitor.is_cancelled.store(false, Ordering::Relaxed);
        session.totals().stored[stored_before..].iter().for_each(|(path, rows)| say(describe_store(path, *rows)));
        tutor.as_mut().map_or(Ok(()), |tutor| tutor.mark_new_answer(session)).unwrap_or_else(say);
    }
    Ok(())
}
