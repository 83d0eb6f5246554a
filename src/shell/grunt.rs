//! The `grunt>` and `hive>` prompts.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::editor::Assistant;
use super::learn::{self, Tutor};
use super::say;
use crate::Session;
use crate::api::describe_store;
use crate::storage::without_secrets;
use crate::syntax::pig::{ends_in_unknown_word, is_complete};
use crate::syntax::sql;

const HISTORY_ENTRIES: usize = 2000;
/// The end of the prompt for a statement's later lines.
const CONTINUATION: &str = ">> ";

type LineEditor = Editor<Assistant, FileHistory>;

pub enum Dialect {
    PigLatin(Option<Tutor>),
    HiveQl,
}

impl Dialect {
    fn tutor(&mut self) -> Option<&mut Tutor> {
        match self {
            Dialect::PigLatin(tutor) => tutor.as_mut(),
            Dialect::HiveQl => None,
        }
    }

    fn greeting(&self) -> String {
        let help = match self {
            Dialect::PigLatin(_) => "`help` lists commands",
            Dialect::HiveQl => "`SHOW TABLES;` lists tables",
        };
        let version = env!("CARGO_PKG_VERSION");
        format!("Tamworth {version}. Statements end with `;`. Tab completes, {help}, Ctrl-D quits.")
    }

    fn history_file(&self) -> Option<PathBuf> {
        let name = match self {
            Dialect::PigLatin(_) => ".pig_history",
            Dialect::HiveQl => ".pig_hive_history",
        };
        Some(std::env::home_dir()?.join(name))
    }

    fn prompt(&self, session: &Session) -> String {
        match self {
            Dialect::PigLatin(_) => "grunt> ".to_owned(),
            Dialect::HiveQl => format!("hive ({})> ", session.hive.database),
        }
    }

    /// Whether what has been typed can be run.
    fn is_ready(&self, text: &str) -> bool {
        match self {
            Dialect::PigLatin(tutor) => is_complete(text) || tutor.is_some() && learn::is_command(text),
            Dialect::HiveQl => sql::is_complete(text) || ["quit", "exit"].contains(&text.trim()),
        }
    }

    /// Whether the last statement starts with an unknown word, so that waiting for its end would only swallow lines.
    fn is_hopeless(&self, text: &str) -> bool {
        match self {
            Dialect::PigLatin(_) => ends_in_unknown_word(text),
            Dialect::HiveQl => sql::ends_in_unknown_word(text),
        }
    }

    fn assistant(&self, session: &Session) -> Assistant {
        let sql_names = matches!(self, Dialect::HiveQl).then(|| session.hive.known_names(&session.places));
        Assistant::of(session, sql_names)
    }
}

pub fn run(session: &mut Session, mut dialect: Dialect) -> Result<()> {
    let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES)?.build();
    let mut editor: LineEditor = Editor::with_config(config)?;

    // A home folder that cannot be read or written costs only the history.
    let history_file = dialect.history_file();
    if let Some(file) = &history_file {
        let _ = editor.load_history(file);
    }

    session.hive.draws_tables = matches!(dialect, Dialect::PigLatin(_)) && std::io::stdout().is_terminal();

    say(dialect.greeting());
    if let Some(tutor) = dialect.tutor() {
        tutor.start_lesson(session)?;
    }

    while !session.has_quit {
        editor.set_helper(Some(dialect.assistant(session)));
        let typed = match read_statement(&mut editor, &dialect, &dialect.prompt(session)) {
            Ok(typed) => typed,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        };

        editor.add_history_entry(without_secrets(typed.trim_end()))?;
        if let Some(file) = &history_file {
            let _ = editor.append_history(file);
        }
        obey(session, &mut dialect, typed).unwrap_or_else(say);
    }
    Ok(())
}

/// Reads lines until they can be run. An empty one ends them too, so that an open quote is reported and not waited on.
fn read_statement(editor: &mut LineEditor, dialect: &Dialect, prompt: &str) -> rustyline::Result<String> {
    let continuation = format!("{CONTINUATION:>width$}", width = prompt.len());
    let mut typed = editor.readline(prompt)?;

    while !dialect.is_ready(&typed) && !dialect.is_hopeless(&typed) {
        typed.push('\n');
        if let Some(assistant) = editor.helper_mut() {
            assistant.earlier_lines.clone_from(&typed);
        }

        let line = editor.readline(&continuation)?;
        if line.is_empty() {
            break;
        }
        typed += &line;
    }
    Ok(typed)
}

fn obey(session: &mut Session, dialect: &mut Dialect, mut typed: String) -> Result<()> {
    if let Some(tutor) = dialect.tutor().filter(|_| learn::is_command(&typed)) {
        return tutor.obey(session, &typed);
    }

    // An empty line stands for the semicolon.
    if !dialect.is_ready(&typed) {
        typed.push(';');
    }
    run_statements(session, dialect, &typed);

    match dialect.tutor() {
        Some(tutor) => tutor.mark_new_answer(session),
        None => Ok(()),
    }
}

fn run_statements(session: &mut Session, dialect: &Dialect, statements: &str) {
    let stores_before = session.totals().stores;

    // A signal counts only for the statement that it came during.
    session.monitor.is_cancelled.store(false, Ordering::Relaxed);
    let outcome = match dialect {
        Dialect::PigLatin(_) => session.run_named("grunt", statements),
        Dialect::HiveQl => session.run_hive_named("hive", statements),
    };
    outcome.unwrap_or_else(say);
    session.monitor.is_cancelled.store(false, Ordering::Relaxed);

    let totals = session.totals();
    let first_new = totals.stored.len() - (totals.stores - stores_before) as usize;
    for (path, rows) in &totals.stored[first_new..] {
        say(describe_store(path, *rows));
    }
}
