//! AutoStorage as a loader: it works out what a file is.
//!
//! All guessing is done by [`examine`], as the LOAD is bound. Its result is the same loader with an option for each
//! guess. That is what the plan runs and what DESCRIBE shows, so a LOAD that is pasted reads just as the first did.

mod dates;
mod folders;
mod format;
mod json;
mod loader;
mod logs;
mod numbers;
mod options;
mod table;
mod values;

use anyhow::{Result, bail};
use format::Format;
pub use loader::AutoLoader;
use options::Options;

use super::{InputFile, Location, Request, schema_file};
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Schema, Type};

pub const AUTO_STORAGE: &str = "AutoStorage";
/// A LOAD that is shown starts a new line before it is this wide.
const LINE_WIDTH: usize = 100;

/// What an input has turned out to be.
pub struct Found {
    /// It leaves nothing to be guessed.
    pub loader: FunctionSpec,
    pub schema: Option<Schema>,
    /// What was left out, and what was too doubtful to decide.
    pub notes: Vec<Diagnostic>,
}

/// The files that are examined, and what has been found so far.
struct Survey<'a> {
    /// There is at least one.
    files: &'a [InputFile],
    request: Request,
    declared: Option<&'a Schema>,
    is_format_given: bool,
    options: Options,
    notes: Vec<Diagnostic>,
}

impl Survey<'_> {
    fn note(&mut self, message: String, help: String) {
        self.notes.push(Diagnostic::new(Span::default(), message).help(help));
    }

    fn note_fine_time(&mut self, field: &str, example: &[u8]) {
        let example = String::from_utf8_lossy(example);
        let message = format!("`{field}` is a datetime, which drops the digits past the millisecond in '{example}'");
        self.note(message, "to keep them, give it the type chararray in AS".to_owned());
    }
}

/// Guesses whatever `arguments` and AS leave open.
pub fn examine(arguments: &[String], location: &Location, declared: Option<&Schema>) -> Result<Found> {
    let mut options = Options::parse(arguments)?;
    let files = location.files_so_far()?;

    let Some(first) = files.first() else {
        let is_described = options.format.is_some() && declared.is_some();
        if !is_described {
            // This fails if the input is missing, and not only empty.
            location.files()?;
        }
        options.format.get_or_insert(Format::Delimited);
        options.refuse_those_of_other_formats()?;
        return Ok(Found { loader: options.call(), schema: declared.cloned(), notes: Vec::new() });
    };

    let config = location.places.config.clone();
    let request = Request { zone: config.zone(), config, ..Request::default() };
    let format = match options.format {
        Some(given) => given,
        None => format::guess(first)?,
    };
    let is_format_given = options.format.is_some();
    let is_left_to_guess = options.is_empty();
    options.format = Some(format);
    options.refuse_those_of_other_formats()?;

    if is_left_to_guess && let Some(found) = stored_by_pig(format, first, location, &request)? {
        return Ok(found);
    }

    let mut survey = Survey { files: &files, request, declared, is_format_given, options, notes: Vec::new() };
    let own = match format {
        Format::Delimited => table::guess(&mut survey)?,
        Format::Json => json::guess(&mut survey)?,
        Format::CommonLog | Format::CombinedLog => Some(logs::schema(format)),
        Format::Lines => Some([Field::named("line", Type::Chararray)].into()),
        Format::Xml => Some(format::guess_element(&mut survey)?),
        Format::Sequence => Some(["key", "value"].map(|name| Field::named(name, Type::Bytearray)).into()),
        _ => loader::of_files(&survey.options)?.schema(location)?,
    };

    let schema = own.map(|own| folders::with_keys(&own, &mut survey, &location.places.folder));
    Ok(Found { loader: survey.options.call(), schema, notes: survey.notes })
}

/// A `.pig_schema` beside Pig's own part files leaves only the delimiter to guess.
fn stored_by_pig(format: Format, first: &InputFile, location: &Location, request: &Request) -> Result<Option<Found>> {
    if !format::is_part_file(first) || !matches!(format, Format::Delimited | Format::Json) {
        return Ok(None);
    }
    let Some(schema) = schema_file::read(location)? else { return Ok(None) };

    let (name, arguments) = match format {
        Format::Json => ("JsonLoader", Vec::new()),
        _ => ("PigStorage", table::pig_storage_arguments(first, &schema, request)?),
    };
    Ok(Some(Found {
        loader: FunctionSpec { name: name.to_owned(), arguments },
        schema: Some(schema),
        notes: Vec::new(),
    }))
}

/// The text of a LOAD, in lines that fit a page.
pub fn load_statement(path: &str, loader: &FunctionSpec, schema: Option<&Schema>) -> String {
    let arguments = loader.arguments.iter().map(|argument| quoted(argument));
    let mut statement = format!("LOAD {}\n{}", quoted(path), wrapped(&format!("USING {}(", loader.name), arguments));

    if let Some(schema) = schema {
        statement += "\n";
        statement += &wrapped("AS (", schema.iter().map(written_field));
    }
    statement
}

/// `opening`, the items with commas between them, and a closing parenthesis.
fn wrapped(opening: &str, items: impl Iterator<Item = String>) -> String {
    let mut lines = vec![format!("    {opening}")];
    for (at, item) in items.enumerate() {
        let line = lines.last_mut().expect("it starts with a line");
        if at == 0 {
            *line += &item;
        } else if line.len() + item.len() < LINE_WIDTH {
            *line += &format!(", {item}");
        } else {
            line.push(',');
            lines.push(format!("        {item}"));
        }
    }
    lines.join("\n") + ")"
}

fn written_field(field: &Field) -> String {
    field.to_string().replace(": ", ":")
}

/// A string as a script writes it.
fn quoted(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\'' | '\\' | '$' => format!("\\{letter}"),
        '\t' => "\\t".to_owned(),
        _ if letter.is_control() => format!("\\u{:04X}", u32::from(letter)),
        _ => letter.to_string(),
    };
    format!("'{}'", text.chars().map(escaped).collect::<String>())
}

/// Advice to give the loader an option.
fn give(option: &str) -> String {
    format!("give {AUTO_STORAGE} {}", quoted(option))
}

fn refuse<T>(message: String, help: String) -> Result<T> {
    bail!(Diagnostic::new(Span::default(), message).help(help))
}
