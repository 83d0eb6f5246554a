//! TRANSFORM, which sends rows through a command as lines of text.

use anyhow::Result;

use super::Binder;
use super::casts::{from_field_text, to_field_text};
use super::functions::{self, coalesce};
use super::relation::{Output, Relation};
use super::typed::{self, Typed};
use crate::bind::casts::coerce;
use crate::bind::commands::{exported_settings, ship};
use crate::logical::{Layout, Operator, Stream};
use crate::syntax::sql::ast::Transform;
use crate::types::hive_type::HiveType;
use crate::types::{Field, Type};
use crate::udf::StreamCommand;

/// What stands for null in the lines, both ways.
const NULL_TEXT: &str = "\\N";

/// As STRSPLIT's limit.
const ALL_FIELDS: i32 = -1;

impl Binder<'_> {
    pub(super) fn transform(&mut self, input: Relation, transform: &Transform) -> Result<Relation> {
        self.span = transform.span;

        let as_text =
            |(name, value): Output| Ok((name, coalesce(vec![to_field_text(value)?, Typed::string(NULL_TEXT)])?));
        let sent = self.generate("sent", &input.rows, input.outputs().into_iter().map(as_text).collect::<Result<_>>()?);
        let lines = self.stream(&sent, &transform.command.text)?;

        // Without AS, Hive gives the first field, and the rest of the line.
        let (outputs, limit) = match &transform.outputs[..] {
            [] => (["key", "value"].map(|name| (name.to_owned(), HiveType::String)).to_vec(), 2),
            listed => (listed.to_vec(), ALL_FIELDS),
        };

        let line = coalesce(vec![lines.columns[0].value().with_type(HiveType::String), Typed::string("")])?;
        let parts = typed::call("STRSPLIT", [line, Typed::string("\t"), Typed::int(limit)])?;
        let fields =
            self.generate("fields", &lines.rows, vec![("parts".to_owned(), Typed::new(parts, HiveType::Binary))]);

        let output = |(index, (name, ty)): (usize, (String, HiveType))| {
            let parts = coerce(fields.columns[0].value().expr, &Type::Tuple(None), None);
            let text = Typed::new(parts.member(index), HiveType::String);
            Ok((
                name,
                from_field_text(functions::call("nullif", vec![text, Typed::string(NULL_TEXT)])?, &ty)?
                    .at(transform.span),
            ))
        };
        Ok(self.generate(
            "transformed",
            &fields.rows,
            outputs.into_iter().enumerate().map(output).collect::<Result<_>>()?,
        ))
    }

    /// The lines that the command prints, each as one field, since Pig would take an empty field for a null.
    fn stream(&mut self, input: &Relation, line: &str) -> Result<Relation> {
        let places = self.catalog.places;
        let mut command =
            StreamCommand { line: line.to_owned(), environment: exported_settings(places), ..StreamCommand::default() };
        command.output.delimiter = '\n';
        for file in self.files {
            ship(&mut command, file, self.registry, places)?;
        }

        let is_one_task = self.layout_of(input.rows.node) != Layout::Mapped;
        let node = self.add("lines", Operator::Stream(Stream { command, is_one_task }.into()), vec![input.rows.node]);
        self.plan.nodes[node].schema = Some([Field::named("line", Type::Bytearray)].into());
        Ok(Relation::new(node, vec![self.new_column("line", HiveType::Binary)]))
    }
}
