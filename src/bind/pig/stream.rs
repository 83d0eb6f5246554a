//! STREAM, and DEFINE of a command.

use std::path::{Component, Path};

use anyhow::{Result, bail, ensure};

use super::{Planner, Relation};
use crate::bind::commands::{exported_settings, ship};
use crate::bind::tables::untyped;
use crate::logical::{Layout, Operator, Stream};
use crate::storage::parse_delimiter;
use crate::syntax::pig::ast::{self, Declared, Name, Quoted, Through};
use crate::syntax::{Diagnostic, Located, Span};
use crate::udf::{Channel, StreamCommand};

/// For how many tasks STDERR keeps a log, if it has no LIMIT.
const LOGGED_TASKS: usize = 100;

impl Planner<'_> {
    pub fn define_command(&mut self, name: &Name, written: &ast::Command) -> Result<()> {
        let mut command = StreamCommand { line: written.line.clone(), ..StreamCommand::default() };
        self.consulted.get_mut().may_have_read_files = !written.files.is_empty();

        // A check notes the files that are missing, and fetches none.
        for file in written.files.iter().filter(|_| self.assumptions.is_none()) {
            ship(&mut command, &file.text, self.registry, self.places).at(file.span)?;
        }

        command.input = self.channel(written.inputs.first())?;
        command.output = self.channel(written.outputs.first())?;
        let side_outputs = written.outputs.iter().skip(1).filter_map(|channel| channel.file.as_ref());
        command.side_outputs = side_outputs.map(file_name).collect::<Result<_>>()?;

        if let Some((folder, limit)) = &written.log {
            let goes_up = Path::new(&folder.text).components().any(|part| part == Component::ParentDir);
            ensure!(
                !goes_up,
                Diagnostic::new(folder.span, "this names a folder inside `_logs`, so it cannot hold `..`")
            );
            command.log = Some((folder.text.clone(), limit.unwrap_or(LOGGED_TASKS)));
        }

        self.aliases.commands.insert(name.text.clone(), command);
        Ok(())
    }

    fn channel(&mut self, written: Option<&ast::Channel>) -> Result<Channel> {
        let mut channel = Channel::default();
        channel.file = written.and_then(|channel| channel.file.as_ref()).map(file_name).transpose()?;

        if let Some(using) = written.and_then(|channel| channel.using.as_ref()) {
            let spec = self.defined(using.spec.clone(), using.span);
            if !["PigStreaming", "PigStorage"].contains(&spec.name.trim_start_matches("org.apache.pig.builtin.")) {
                let error = Diagnostic::new(using.span, format!("a command's rows cannot be in `{}`", spec.name));
                bail!(error.help("they are lines of text: use `PigStreaming('delimiter')`"));
            }
            channel.delimiter = spec.arguments.first().map_or(Ok('\t'), |text| parse_delimiter(text)).at(using.span)?;
        }
        Ok(channel)
    }

    pub(super) fn stream(
        &mut self,
        input: &ast::Relation,
        through: &Through,
        declared: Option<&Declared>,
        span: Span,
    ) -> Result<Relation> {
        let input = self.relation(input)?;
        let mut command = match through {
            Through::Line(line) => StreamCommand { line: line.clone(), ..StreamCommand::default() },
            Through::Defined(name) => self.aliases.commands.get(&name.text).cloned().ok_or_else(|| {
                Diagnostic::new(name.span, format!("there is no command named `{}`", name.text))
                    .help("put a command between backticks, or DEFINE it first")
                    .suggest(&name.text, self.aliases.commands.keys().map(String::as_str))
            })?,
        };

        command.environment = exported_settings(self.places);

        let stream = Operator::Stream(Box::new(Stream { command, is_one_task: input.layout != Layout::Mapped }));
        let schema = declared.map(|declared| &declared.schema).filter(|schema| !schema.is_empty());
        let raw = self.derive(stream, &[&input], schema.map(untyped), span);
        let raw = Relation { schema_loss: None, ..raw }.losing_schema(span, "STREAM has no AS");
        Ok(self.cast_raw_fields(raw, schema, declared, span))
    }
}

/// A file of the command's own, which lies in the folder that it runs in.
fn file_name(file: &Quoted) -> Result<String> {
    let name = file.text.trim_start_matches("./");
    let is_plain = Path::new(name).file_name() == Some(name.as_ref());
    ensure!(is_plain, Diagnostic::new(file.span, "this must be the name of a file, without a folder"));
    Ok(name.to_owned())
}
