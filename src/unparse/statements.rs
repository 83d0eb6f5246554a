//! A statement for each step of the plan.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::constants::quoted;
use super::expressions::Printer;
use super::relation::Relation;
use crate::bind::pig::ONE_ROW;
use crate::catalog::{TableWrite, WriteMode};
use crate::expr::{Expr, Item, Shape, SortKey};
use crate::logical::{Join, JoinKind, KeyEquality, LEFT, Names, Node, NodeId, Operator, Plan, RIGHT, Stream};
use crate::storage;
use crate::syntax::pig::without_parameters;
use crate::types::Type;

/// A list longer than this has a line for each item.
const LINE_WIDTH: usize = 100;

pub struct Script<'p> {
    plan: &'p Plan,
    statements: Vec<String>,
    aliases: Names,
    /// Those of the steps that have been printed.
    relations: HashMap<NodeId, Relation>,
}

impl<'p> Script<'p> {
    pub fn new(plan: &'p Plan) -> Script<'p> {
        Script { plan, statements: Vec::new(), aliases: Names::default(), relations: HashMap::new() }
    }

    pub fn into_statements(self) -> Vec<String> {
        self.statements
    }

    pub fn relation(&self, step: NodeId) -> &Relation {
        &self.relations[&step]
    }

    /// Prints a DEFINE, and returns its name.
    pub fn define(&mut self, wanted: &str, definition: &str) -> String {
        let name = self.aliases.fresh(&format!("own_{wanted}"));
        self.statements.push(format!("DEFINE {name} {definition};"));
        name
    }

    /// Prints `alias = operator;`, and returns the alias.
    fn assign(&mut self, wanted: &str, operator: &str) -> String {
        let alias = self.aliases.fresh(wanted);
        self.statements.push(format!("{alias} = {operator};"));
        alias
    }

    /// The steps before it must have been printed.
    pub fn print(&mut self, step: NodeId) -> Result<()> {
        let node = &self.plan.nodes[step];
        let [steps, _] = self.plan.steps_before(step);
        let inputs: Vec<Relation> = steps.iter().map(|&input| self.relation(input).clone()).collect();

        if node.operator.is_output() {
            self.statements.push(output(&node.operator, &inputs[0])?);
            return Ok(());
        }

        let relation = self.operator(node, node.alias.as_deref().unwrap_or("rows"), &inputs)?;
        self.relations.insert(step, relation);
        Ok(())
    }

    fn operator(&mut self, node: &Node, wanted: &str, inputs: &[Relation]) -> Result<Relation> {
        // The casts of a table's raw fields are a part of its LOAD.
        if let Some(table) = node.inputs.first().and_then(|&input| self.plan.load(input)?.table.as_ref()) {
            let alias = self.assign(wanted, &format!("LOAD {} USING HCatLoader()", quoted(&table.name.to_string())));
            return Ok(Relation::new(alias, field_names(node).map(str::to_owned).collect()));
        }
        if let Operator::Values(_) = node.operator {
            let alias = self.assign(wanted, &format!("LOAD 'one row' USING {ONE_ROW}()"));
            return Ok(Relation::new(alias, field_names(node).map(str::to_owned).collect()));
        }

        let input = &inputs[0];
        let mut same_fields = |operator: String| Ok(input.renamed(self.assign(wanted, &operator)));

        match &node.operator {
            Operator::Order(keys) => same_fields(format!("ORDER {} BY {}", input.alias, sort_keys(keys, input)?)),
            Operator::Limit(count) => same_fields(format!("LIMIT {} {count}", input.alias)),
            Operator::Aggregate { .. } if node.operator.keyword() == "DISTINCT" => {
                same_fields(format!("DISTINCT {}", input.alias))
            }
            Operator::Union => same_fields(format!("UNION {}", Expr::list(inputs.iter().map(|own| &own.alias), ", "))),
            // Under a table's alias, a scalar could be taken for a field.
            Operator::Scalar { .. } => same_fields(format!("FOREACH {} GENERATE *", input.alias)),
            Operator::Rank { keys, .. } if keys.is_empty() => {
                let fields = [vec![format!("rank_{}", input.alias)], input.fields.clone()].concat();
                Ok(Relation::new(self.assign(wanted, &format!("RANK {}", input.alias)), fields))
            }
            Operator::Filter(condition) => self.filter(wanted, condition, input),
            Operator::Foreach(items) => self.foreach(node, wanted, items, input),
            Operator::Group { keys, .. } => self.group(wanted, keys, inputs),
            Operator::Join(join) => Ok(self.join(node, wanted, join, inputs)),
            Operator::Stream(stream) => self.stream(wanted, stream, input),
            Operator::Load(_)
            | Operator::Values(_)
            | Operator::Identity
            | Operator::TopN { .. }
            | Operator::Aggregate { .. }
            | Operator::Rank { .. }
            | Operator::Materialize
            | Operator::Store(_)
            | Operator::Collect => bail!("this {} cannot be printed as Pig Latin", node.operator.keyword()),
        }
    }

    /// Prints the statements that add hoisted values to `input`, and returns the alias of the last.
    fn with_hoisted(&mut self, input: &Relation, stages: Vec<Vec<String>>) -> String {
        let mut alias = input.alias.clone();
        for items in stages {
            alias = self.assign("with_shared", &listed(&format!("FOREACH {alias} GENERATE *,"), &items));
        }
        alias
    }

    fn filter(&mut self, wanted: &str, condition: &Expr, input: &Relation) -> Result<Relation> {
        let mut printer = Printer::new(self, input, None);
        let condition = printer.print(condition)?;
        let hoisted = printer.hoisted;

        let source = self.with_hoisted(input, hoisted);
        let mut alias = self.assign(wanted, &format!("FILTER {source} BY {condition}"));
        if source != input.alias {
            alias = self.assign("trimmed", &format!("FOREACH {alias} GENERATE {}", all_fields(input)));
        }
        Ok(input.renamed(alias))
    }

    fn foreach(&mut self, node: &Node, wanted: &str, items: &[Item], input: &Relation) -> Result<Relation> {
        let source = &self.plan.nodes[node.inputs[0]];
        let is_of_groups = matches!(source.operator, Operator::Group { .. });
        let grouped = is_of_groups.then(|| self.relation(source.inputs[0]).clone());

        // Items that start with all of the input's fields, and add others, start with `*`.
        let width = input.fields.len();
        let is_own_field =
            |(index, item): (usize, &Item)| item.shape == Shape::Single && item.value.as_field() == Some(index);
        let keeps_all = !is_of_groups && items.len() > width && items[..width].iter().enumerate().all(is_own_field);
        let kept_count = if keeps_all { width } else { 0 };

        let mut names = if keeps_all { input.taken_names() } else { Names::default() };
        let mut fields = input.fields[..kept_count].to_vec();
        fields.extend(field_names(node).skip(kept_count).map(|name| names.fresh(name)));

        let mut printer = Printer::new(self, input, grouped.as_ref());
        let mut texts = Vec::new();
        let mut unnamed = &fields[kept_count..];
        for item in &items[kept_count..] {
            let own_names = unnamed.split_off(..item.width().unwrap_or(1)).unwrap_or_default();
            texts.push(named(printer.print_item(item)?, item, own_names, input));
        }

        let Printer { hoisted, block, .. } = printer;
        if keeps_all {
            texts.insert(0, if hoisted.is_empty() { "*".to_owned() } else { all_fields(input) });
        }

        let source = self.with_hoisted(input, hoisted);
        Ok(Relation::new(self.assign(wanted, &foreach(&source, &block, &texts)), fields))
    }

    fn group(&mut self, wanted: &str, keys: &[Vec<Expr>], inputs: &[Relation]) -> Result<Relation> {
        let mut parts = Vec::new();
        for (keys, input) in keys.iter().zip(inputs) {
            if keys[0].as_constant().is_some() {
                parts.push(format!("{} ALL", input.alias));
            } else {
                let keys = keys.iter().map(|key| reference(key, input)).collect::<Result<Vec<String>>>()?;
                parts.push(format!("{} BY {}", input.alias, key_list(&keys)));
            }
        }

        let keyword = if inputs.len() > 1 { "COGROUP" } else { "GROUP" };
        let alias = self.assign(wanted, &format!("{keyword} {}", parts.join(", ")));

        let fields: Vec<String> =
            std::iter::once("group".to_owned()).chain(inputs.iter().map(|own| own.alias.clone())).collect();
        Ok(Relation { alias, references: fields.clone(), fields })
    }

    /// The join gives pairs, and has no residual.
    fn join(&mut self, node: &Node, wanted: &str, join: &Join, inputs: &[Relation]) -> Relation {
        let left = &inputs[LEFT];
        let mut right = inputs[RIGHT].clone();
        if right.alias == left.alias {
            right.alias = self.assign(&left.alias, &format!("FOREACH {} GENERATE *", left.alias));
        }

        let operator = if join.is_cross() {
            format!("CROSS {}, {}", left.alias, right.alias)
        } else {
            let outer =
                if join.kind == JoinKind::Inner { String::new() } else { format!(" {} OUTER", join.kind.word()) };
            let left_keys = join_keys(node, join, LEFT, left);
            format!(
                "JOIN {} BY {left_keys}{outer}, {} BY {}",
                left.alias,
                right.alias,
                join_keys(node, join, RIGHT, &right)
            )
        };
        Relation::new(self.assign(wanted, &operator), left.prefixed_fields().chain(right.prefixed_fields()).collect())
    }

    fn stream(&mut self, wanted: &str, stream: &Stream, input: &Relation) -> Result<Relation> {
        let command = &stream.command;
        ensure!(!command.line.contains('`'), "in Pig Latin, a command cannot hold a backtick; write $(…)");

        let files = Expr::list(command.files.values().map(|path| quoted(&path.to_string_lossy())), ", ");
        let shipped = if files.is_empty() { files } else { format!(" SHIP({files})") };
        let output = format!("OUTPUT(stdout USING PigStreaming({}))", quoted(&command.output.delimiter.to_string()));
        let name = self.define("command", &format!("`{}`{shipped} {output}", without_parameters(&command.line)));

        let alias = self.assign(wanted, &format!("STREAM {} THROUGH {name} AS (line)", input.alias));
        Ok(Relation::new(alias, vec!["line".to_owned()]))
    }
}

fn field_names(node: &Node) -> impl Iterator<Item = &str> {
    node.schema.iter().flat_map(|schema| schema.iter()).map(|field| field.name.as_deref().unwrap_or("field"))
}

fn all_fields(relation: &Relation) -> String {
    format!("$0 .. ${}", relation.fields.len() - 1)
}

/// The key of an ORDER or a GROUP, which the binder has made a field.
fn reference(key: &Expr, input: &Relation) -> Result<String> {
    let Some(index) = key.as_field() else { bail!("the key `{key}` cannot be printed as Pig Latin") };
    Ok(input.references[index].clone())
}

fn sort_keys(keys: &[SortKey], input: &Relation) -> Result<String> {
    let key = |key: &SortKey| Ok(reference(&key.value, input)? + if key.is_descending { " DESC" } else { "" });
    Ok(keys.iter().map(key).collect::<Result<Vec<String>>>()?.join(", "))
}

fn key_list(keys: &[String]) -> String {
    if let [only] = keys { only.clone() } else { format!("({})", keys.join(", ")) }
}

/// One side's keys, in the form in which Pig's equality is the one that each asks for.
fn join_keys(node: &Node, join: &Join, side: usize, input: &Relation) -> String {
    let key = |(&field, equality): (&usize, &KeyEquality)| match equality {
        // A bag that holds a null is not null, and so matches another.
        KeyEquality::NullSafe => format!("TOBAG(TOTUPLE({}))", input.references[field]),
        KeyEquality::Pig | KeyEquality::Sql => input.references[field].clone(),
    };
    let mut keys: Vec<String> = join.keys[side].iter().zip(&join.equalities).map(key).collect();

    // An outer JOIN needs some key, and a tuple that is the only one would count as its fields.
    let is_one_struct = matches!(join.keys[LEFT][..], [only] if matches!(node.type_of(only), Some(Type::Tuple(_))));
    if keys.is_empty() || is_one_struct {
        keys.push("1".to_owned());
    }
    key_list(&keys)
}

/// The item's text with an AS, unless it has that name by itself.
fn named(text: String, item: &Item, names: &[String], input: &Relation) -> String {
    match item.shape {
        Shape::Single if item.value.as_field().is_some_and(|index| input.fields[index] == names[0]) => text,
        Shape::Single => format!("{text} AS {}", names[0]),
        Shape::Fields(_) | Shape::Rows(_) => format!("{text} AS ({})", names.join(", ")),
    }
}

fn listed(start: &str, items: &[String]) -> String {
    let one_line = format!("{start} {}", items.join(", "));
    if one_line.len() < LINE_WIDTH { one_line } else { format!("{start}\n    {}", items.join(",\n    ")) }
}

/// `block` has each nested alias with its operator.
fn foreach(source: &str, block: &[(String, String)], items: &[String]) -> String {
    if block.is_empty() {
        return listed(&format!("FOREACH {source} GENERATE"), items);
    }

    let lines: String = block.iter().map(|(alias, operator)| format!("    {alias} = {operator};\n")).collect();
    format!("FOREACH {source} {{\n{lines}    {};\n}}", listed("GENERATE", items).replace('\n', "\n    "))
}

fn output(operator: &Operator, input: &Relation) -> Result<String> {
    match operator {
        Operator::Store(store) if let Some(write) = &store.table => {
            let table = quoted(&write.table.name.to_string());
            Ok(format!("STORE {} INTO {table} USING HCatStorer({});", input.alias, storer_arguments(write)))
        }
        Operator::Store(store) if store.overwrites => {
            let arguments = store.storer.arguments.iter().map(String::as_str).chain([storage::OVERWRITE_OPTION]);
            let storer = format!("{}({})", store.storer.name, Vec::from_iter(arguments.map(quoted)).join(", "));
            Ok(format!("STORE {} INTO {} USING {storer};", input.alias, quoted(&storage::url_of(&store.path))))
        }
        Operator::Collect => Ok(format!("DUMP {};", input.alias)),
        other => bail!("this {} cannot be printed as Pig Latin", other.keyword()),
    }
}

fn storer_arguments(write: &TableWrite) -> String {
    let mut values = Vec::new();
    for (column, value) in write.table.partition_columns.iter().zip(&write.partition.0) {
        let Some(value) = value else { continue };
        let escaped =
            |letter: char| if "\\, '\"".contains(letter) { format!("\\{letter}") } else { letter.to_string() };
        values.push(format!("{}={}", column.name, value.chars().map(escaped).collect::<String>()));
    }

    match write.mode {
        WriteMode::Append if values.is_empty() => String::new(),
        WriteMode::Append => quoted(&values.join(",")),
        WriteMode::Overwrite | WriteMode::Truncate => format!("{}, '', '-overwrite'", quoted(&values.join(","))),
    }
}
