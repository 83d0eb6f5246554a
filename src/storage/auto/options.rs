//! The options of a LOAD with AutoStorage. Each is `None` while it is left to be guessed.

use anyhow::{Context, Result, bail, ensure};

use super::AUTO_STORAGE;
use super::dates::DateReader;
use super::format::Format;
use super::numbers::DecimalMark;
use super::table::{Delimiter, Quoting};
use crate::storage::formats::unknown_option;
use crate::syntax::pig::ast::FunctionSpec;

const NAMES: [&str; 22] = [
    "-format",
    "-delimiter",
    "-quote",
    "-multiline",
    "-nomultiline",
    "-header",
    "-noheader",
    "-skip",
    "-comment",
    "-nocomment",
    "-trim",
    "-notrim",
    "-trailing",
    "-notrailing",
    "-skipempty",
    "-noskipempty",
    "-null",
    "-decimal",
    "-currency",
    "-date",
    "-folders",
    "-element",
];

/// The value of `-folders` that takes no folder for a field.
const NO_FOLDERS: &str = "none";

#[derive(Clone, Default, PartialEq)]
pub struct Options {
    pub format: Option<Format>,
    pub table: TableOptions,
    /// The keys of the `key=value` folders that are fields.
    pub folders: Option<Vec<String>>,
    /// The XML element that is a row.
    pub element: Option<String>,
}

/// The options for delimited text.
#[derive(Clone, Default, PartialEq)]
pub struct TableOptions {
    pub delimiter: Option<Delimiter>,
    pub quoting: Option<Quoting>,
    /// Whether a quoted field may span lines, whatever they look like.
    pub is_multiline: Option<bool>,
    pub has_header: Option<bool>,
    /// The number of lines above the table.
    pub skip: Option<usize>,
    /// What starts the lines that are left out. It is empty if none are.
    pub comment: Option<String>,
    pub trims: Option<bool>,
    /// Whether lines end with a delimiter.
    pub has_trailing: Option<bool>,
    /// Whether rows of delimiters alone are left out.
    pub skips_empty: Option<bool>,
    /// The texts that are null, with commas between them.
    pub nulls: ByField,
    pub decimal: ByField,
    pub currency: ByField,
    pub date: ByField,
}

/// An option that is given for all fields, as in `-decimal ,`, or for one, as in `-decimal price=,`.
#[derive(Clone, Default, PartialEq)]
pub struct ByField {
    pub all: Option<String>,
    pub fields: Vec<(String, String)>,
}

impl ByField {
    /// `names` are those that the field goes by.
    pub fn of(&self, names: &[&str]) -> Option<&str> {
        let own = self.fields.iter().find(|(field, _)| names.contains(&field.as_str()));
        own.map(|(_, value)| value.as_str()).or(self.all.as_deref())
    }

    pub fn set(&mut self, field: &str, value: impl Into<String>) {
        self.fields.retain(|(other, _)| other != field);
        self.fields.push((field.to_owned(), value.into()));
    }

    /// Returns the value without the field's name.
    fn take<'a>(&mut self, given: &'a str) -> &'a str {
        let is_name = |name: &str| {
            name.starts_with(|letter: char| letter.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        match given.split_once('=') {
            Some((field, value)) if is_name(field) => {
                self.set(field, value);
                value
            }
            _ => {
                self.all = Some(given.to_owned());
                given
            }
        }
    }

    fn written(&self, option: &str) -> impl Iterator<Item = String> {
        let for_all = self.all.iter().map(move |value| format!("{option} {value}"));
        for_all.chain(self.fields.iter().map(move |(field, value)| format!("{option} {field}={value}")))
    }
}

impl Options {
    pub fn parse(arguments: &[String]) -> Result<Options> {
        let mut options = Options::default();
        for option in arguments.iter().flat_map(|argument| split_options(argument)) {
            let (name, value) = option.split_once(' ').unwrap_or((option, ""));
            options.take(name, value.trim_start_matches(' '))?;
        }
        Ok(options)
    }

    fn take(&mut self, name: &str, value: &str) -> Result<()> {
        let table = &mut self.table;
        let needed =
            || Some(value).filter(|value| !value.is_empty()).with_context(|| format!("`{name}` needs a value"));
        let flag = || {
            ensure!(value.is_empty(), "`{name}` takes no value, but '{value}' follows it");
            Ok(Some(!name.starts_with("-no")))
        };

        match name {
            "-format" => {
                self.format = Some(Format::named(needed()?)?);
                if value == "tsv" {
                    table.delimiter.get_or_insert(Delimiter::Byte(b'\t'));
                }
            }
            "-folders" if value == NO_FOLDERS => self.folders = Some(Vec::new()),
            "-folders" => self.folders = Some(needed()?.split(',').map(|key| key.trim().to_owned()).collect()),
            "-element" => self.element = Some(needed()?.to_owned()),

            "-delimiter" => table.delimiter = Some(Delimiter::named(needed()?)?),
            "-quote" => table.quoting = Some(Quoting::named(needed()?)?),
            "-multiline" | "-nomultiline" => table.is_multiline = flag()?,
            "-header" | "-noheader" => table.has_header = flag()?,
            "-skip" => table.skip = Some(needed()?.parse().ok().context("`-skip` needs a number of lines")?),
            "-comment" => table.comment = Some(needed()?.to_owned()),
            "-nocomment" => table.comment = flag()?.map(|_| String::new()),
            "-trim" | "-notrim" => table.trims = flag()?,
            "-trailing" | "-notrailing" => table.has_trailing = flag()?,
            "-skipempty" | "-noskipempty" => table.skips_empty = flag()?,

            "-null" => drop(table.nulls.take(value)),
            "-currency" => drop(table.currency.take(needed()?)),
            "-decimal" => drop(DecimalMark::named(table.decimal.take(needed()?))?),
            "-date" => drop(DateReader::of_pattern(table.date.take(needed()?))?),

            _ if !name.starts_with('-') => {
                bail!("{AUTO_STORAGE} takes options with names, such as '-delimiter ;', and '{name}' is not one")
            }
            _ => bail!(unknown_option(AUTO_STORAGE, name, &NAMES)),
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        *self == Options::default()
    }

    pub fn refuse_those_of_other_formats(&self) -> Result<()> {
        let Some(format) = self.format else { return Ok(()) };
        let name = format.name();

        if format != Format::Delimited
            && let Some(option) = self.table.written().first()
        {
            bail!("`{option}` is for delimited text, and this input's format is {name}");
        }
        ensure!(
            format == Format::Xml || self.element.is_none(),
            "`-element` is for XML, and this input's format is {name}"
        );
        Ok(())
    }

    /// The loader with these options, one to an argument.
    pub fn call(&self) -> FunctionSpec {
        let mut arguments = Vec::from_iter(self.format.map(|format| format!("-format {}", format.name())));
        arguments.extend(self.table.written());
        arguments.extend(self.element.iter().map(|element| format!("-element {element}")));

        match self.folders.as_deref() {
            None => {}
            Some([]) => arguments.push(format!("-folders {NO_FOLDERS}")),
            Some(keys) => arguments.push(format!("-folders {}", keys.join(","))),
        }
        FunctionSpec { name: AUTO_STORAGE.to_owned(), arguments }
    }
}

impl TableOptions {
    /// Each option that can be given for one field, with its name.
    pub fn by_field(&self) -> [(&'static str, &ByField); 4] {
        [("-null", &self.nulls), ("-decimal", &self.decimal), ("-currency", &self.currency), ("-date", &self.date)]
    }

    fn written(&self) -> Vec<String> {
        let flag =
            |name: &str, value: Option<bool>| value.map(|is_on| format!("-{}{name}", if is_on { "" } else { "no" }));
        let comment =
            |start: &String| if start.is_empty() { "-nocomment".to_owned() } else { format!("-comment {start}") };

        let layout = [
            self.delimiter.as_ref().map(|delimiter| format!("-delimiter {}", delimiter.name())),
            self.quoting.map(|quoting| format!("-quote {}", quoting.name())),
            flag("multiline", self.is_multiline),
            self.skip.map(|lines| format!("-skip {lines}")),
            flag("header", self.has_header),
            self.comment.as_ref().map(comment),
            flag("trim", self.trims),
            flag("trailing", self.has_trailing),
            flag("skipempty", self.skips_empty),
        ];
        let fields = self.by_field().into_iter().flat_map(|(name, option)| option.written(name));
        layout.into_iter().flatten().chain(fields).collect()
    }
}

/// An option goes on up to the next space, dash and letter, so that a date pattern needs no quotes of its own.
fn split_options(argument: &str) -> impl Iterator<Item = &str> {
    let starts_option = |&at: &usize| argument[at + 2..].starts_with(|letter: char| letter.is_ascii_lowercase());
    let ends = argument.match_indices(" -").map(|(at, _)| at).filter(starts_option).chain([argument.len()]);

    let mut start = 0;
    let options = ends.map(move |end| argument[std::mem::replace(&mut start, end)..end].trim_matches(' '));
    options.filter(|option| !option.is_empty())
}
