//! Expressions as Pig Latin, with no more brackets than they need.
//!
//! Pig Latin cannot name a value within an expression, and limits how deep brackets go. So a value that is used twice,
//! or lies too deep, is hoisted: it becomes a field that an earlier FOREACH adds.

use anyhow::{Result, bail, ensure};

use super::constants::{constant, quoted, type_name};
use super::relation::Relation;
use super::statements::Script;
use crate::expr::{Expr, Function, Item, Nested, Op, Shape};
use crate::functions::Effect;
use crate::logical::Names;
use crate::syntax::pig::ast::Arithmetic;
use crate::types::Type;

/// An expression is hoisted once its brackets are this deep, which is well within Pig Latin's limit.
const HOISTED_DEPTH: usize = 40;
/// A value that cannot be hoisted is written out for each use, so a few nested ones could make a huge text.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// How tightly Pig Latin holds a text together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

#[derive(Clone)]
struct Text {
    text: String,
    precedence: Precedence,
    /// No fewer than the brackets that are open at any place in it.
    depth: usize,
    /// How many FOREACH statements of hoisted values must come before it.
    stage: usize,
}

impl Text {
    fn atom(text: String) -> Text {
        Text { text, precedence: Precedence::Atom, depth: 0, stage: 0 }
    }

    /// A text that has `parts` in it, with no brackets of its own around them.
    fn of(parts: &[Text], precedence: Precedence, text: String) -> Text {
        let depth = parts.iter().map(|part| part.depth).max().unwrap_or(0);
        let stage = parts.iter().map(|part| part.stage).max().unwrap_or(0);
        Text { text, precedence, depth, stage }
    }

    /// A text that has `parts` within its brackets.
    fn around(parts: &[Text], text: String) -> Text {
        let inner = Text::of(parts, Precedence::Atom, text);
        Text { depth: inner.depth + 1, ..inner }
    }

    /// The text, fit to be an operand of an operator of this precedence.
    fn above(self, precedence: Precedence) -> Text {
        if self.precedence > precedence {
            self
        } else {
            Text::around(std::slice::from_ref(&self), format!("({})", self.text))
        }
    }

    fn followed_by(self, precedence: Precedence, suffix: &str) -> Text {
        let operand = self.above(Precedence::Prefix);
        Text { text: operand.text + suffix, precedence, ..operand }
    }
}

fn joined(parts: &[Text], separator: &str) -> String {
    Vec::from_iter(parts.iter().map(|part| part.text.as_str())).join(separator)
}

/// Prints the expressions of one statement.
pub struct Printer<'s, 'p> {
    script: &'s mut Script<'p>,
    input: &'s Relation,
    /// For the rows of a GROUP, the relation in its first bag.
    grouped: Option<&'s Relation>,
    /// Those of the input's fields, and of the hoisted values.
    names: Names,
    /// For each stage, its items, such as `a + b AS shared`.
    pub hoisted: Vec<Vec<String>>,
    /// The aliases of the FOREACH's block, each with its operator.
    pub block: Vec<(String, String)>,
}

/// Where in an expression the printer is.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// What the fields are, if they are not the input's: the arguments of a `Let`, or those of a bag's tuples.
    fields: Option<&'a [Text]>,
    /// It is computed for only some rows, as a branch of a CASE is.
    is_guarded: bool,
}

impl<'s, 'p> Printer<'s, 'p> {
    pub fn new(script: &'s mut Script<'p>, input: &'s Relation, grouped: Option<&'s Relation>) -> Printer<'s, 'p> {
        Printer { script, input, grouped, names: input.taken_names(), hoisted: Vec::new(), block: Vec::new() }
    }

    pub fn print(&mut self, expr: &Expr) -> Result<String> {
        Ok(self.text(expr, Place { fields: None, is_guarded: false })?.text)
    }

    pub fn print_item(&mut self, item: &Item) -> Result<String> {
        Ok(flattened_if_asked(item, self.print(&item.value)?))
    }

    fn text(&mut self, expr: &Expr, place: Place) -> Result<Text> {
        let mut args = Vec::new();
        for (index, arg) in expr.args.iter().enumerate() {
            let is_guarded = place.is_guarded || (index > 0 && matches!(expr.op, Op::And | Op::Or | Op::Case));
            args.push(self.text(arg, Place { is_guarded, ..place })?);
        }

        let text = self.operation(expr, args, place)?;
        ensure!(
            text.text.len() <= MAX_TEXT_BYTES || !matches!(expr.op, Op::Let(_)),
            "this expression comes to more than the limit of 1 MB of Pig Latin"
        );
        Ok(if text.depth >= HOISTED_DEPTH { self.hoist(expr, text, place) } else { text })
    }

    /// A field that has the value, or else its text as it is.
    fn hoist(&mut self, expr: &Expr, text: Text, place: Place) -> Text {
        // Computed for all rows, it could fail on those that its guard keeps from it.
        let needs_its_guard = place.is_guarded && expr.effect() == Effect::CanFail;
        if needs_its_guard || matches!(expr.op, Op::Field(_) | Op::Constant(_)) {
            return text;
        }

        let name = self.names.fresh("shared");
        self.hoisted.resize(self.hoisted.len().max(text.stage + 1), Vec::new());
        self.hoisted[text.stage].push(format!("{} AS {name}", text.text));
        Text { stage: text.stage + 1, ..Text::atom(name) }
    }

    /// `args` are the texts of the expression's arguments.
    fn operation(&mut self, expr: &Expr, mut args: Vec<Text>, place: Place) -> Result<Text> {
        Ok(match &expr.op {
            Op::Field(index) => match place.fields {
                Some(fields) => fields[*index].clone(),
                None => Text::atom(self.input.references[*index].clone()),
            },
            Op::Constant(value) => {
                let text = constant(&value.0, &expr.ty)?;
                let precedence = if text.starts_with(['(', '-']) { Precedence::Prefix } else { Precedence::Atom };
                Text { precedence, ..Text::atom(text) }
            }
            Op::Scalar(node) => Text::atom(self.script.relation(*node).alias.clone()),
            Op::Let(body) => {
                let fields: Vec<Text> =
                    expr.args.iter().zip(args).map(|(arg, text)| self.hoist(arg, text, place)).collect();
                self.text(body, Place { fields: Some(&fields), ..place })?
            }
            Op::Tuple => call("TOTUPLE", &args),
            Op::Member(index) => {
                args.remove(0).followed_by(Precedence::Atom, &format!(".{}", self.member(&expr.args[0], *index)))
            }
            Op::Project(indexes) if let [index] = indexes[..] => {
                args.remove(0).followed_by(Precedence::Atom, &format!(".{}", self.member(&expr.args[0], index)))
            }
            Op::Project(indexes) => {
                let members = Vec::from_iter(indexes.iter().map(|&index| self.member(&expr.args[0], index)));
                args.remove(0).followed_by(Precedence::Atom, &format!(".({})", members.join(", ")))
            }
            Op::Lookup(key) => {
                args.remove(0).followed_by(Precedence::Atom, &format!("#{}", quoted(&String::from_utf8_lossy(key))))
            }
            Op::Cast(ty, _) => {
                prefixed(&format!("({})", type_name(ty)), args.remove(0).above(Precedence::Product), Precedence::Prefix)
            }
            // Two minus signs would start a comment.
            Op::Negate => prefixed("-", args.remove(0).above(Precedence::Prefix), Precedence::Prefix),
            Op::Arithmetic(operator @ (Arithmetic::Add | Arithmetic::Subtract)) => {
                chain(args, operator.symbol(), Precedence::Sum)
            }
            Op::Arithmetic(operator) => chain(args, operator.symbol(), Precedence::Product),
            Op::Compare(comparison) => {
                let operands = args.into_iter().map(|operand| operand.above(Precedence::Comparison)).collect();
                chain(operands, comparison.symbol(), Precedence::Comparison)
            }
            Op::IsAmong(choices, _) => {
                let choices =
                    choices.iter().map(|choice| constant(&choice.0, &choice.0.ty())).collect::<Result<Vec<_>>>()?;
                args.remove(0).followed_by(Precedence::Comparison, &format!(" IN ({})", choices.join(", ")))
            }
            Op::And => chain(args, "AND", Precedence::And),
            Op::Or => chain(args, "OR", Precedence::Or),
            Op::Not
                if let Some(tested) =
                    args[0].text.strip_suffix(" IS NULL").filter(|_| expr.args[0].op == Op::IsNull) =>
            {
                Text { text: format!("{tested} IS NOT NULL"), ..args[0] }
            }
            Op::Not => prefixed("NOT ", args.remove(0).above(Precedence::Product), Precedence::Not),
            Op::IsNull => args.remove(0).followed_by(Precedence::Comparison, " IS NULL"),
            Op::Case => case(&args),
            Op::Call(function) | Op::Aggregate(function, _) => call(&self.function_name(function), &args),
            Op::Nested(operator) => self.nested(operator, &args[0].text, &expr.args[0].ty)?,
            Op::FieldsFrom(_) | Op::Once | Op::Presence | Op::SpreadCall(_) => {
                bail!("`{expr}` cannot be printed as Pig Latin")
            }
        })
    }

    /// How a field of a tuple or a bag is written: by name if that is a relation's own, and otherwise by position.
    fn member(&self, holder: &Expr, index: usize) -> String {
        match (&holder.op, self.grouped) {
            (Op::Scalar(node), _) => self.script.relation(*node).references[index].clone(),
            (Op::Field(_), Some(grouped)) => grouped.references[index].clone(),
            _ => format!("${index}"),
        }
    }

    /// A function whose constructor has arguments needs a DEFINE.
    fn function_name(&mut self, function: &Function) -> String {
        let signature = &function.signature;
        if signature.options.is_empty() {
            return signature.name.clone();
        }

        let options = Vec::from_iter(signature.options.iter().map(|option| quoted(option))).join(", ");
        self.script.define(&signature.name.to_lowercase(), &format!("{}({options})", signature.name))
    }

    /// The alias that the FOREACH's block gives this operator on a bag of the type `ty`.
    fn nested(&mut self, operator: &Nested, bag: &str, ty: &Type) -> Result<Text> {
        let width = ty.inner_schema().map_or(1, |fields| fields.len());
        let fields = Vec::from_iter((0..width).map(|index| Text::atom(format!("${index}"))));
        let within = Place { fields: Some(&fields), is_guarded: true };

        let (name, operator) = match operator {
            Nested::Distinct => ("distinct", format!("DISTINCT {bag}")),
            Nested::Filter(condition) => {
                ("filtered", format!("FILTER {bag} BY {}", self.text(condition, within)?.text))
            }
            Nested::Generate(items) if let [item] = &items[..] => {
                let item = flattened_if_asked(item, self.text(&item.value, within)?.text);
                ("generated", format!("FOREACH {bag} GENERATE {item}"))
            }
            Nested::Order(keys) => {
                let mut printed = Vec::new();
                for key in keys {
                    printed.push(self.text(&key.value, within)?.text + if key.is_descending { " DESC" } else { "" });
                }
                ("sorted", format!("ORDER {bag} BY {}", printed.join(", ")))
            }
            Nested::Generate(_) | Nested::Limit | Nested::Cross => {
                bail!("this operator on `{bag}` cannot be printed as Pig Latin")
            }
        };

        let known = self.block.iter().position(|(_, known)| *known == operator);
        let line = known.unwrap_or_else(|| {
            self.block.push((format!("{name}_{}", self.block.len() + 1), operator));
            self.block.len() - 1
        });
        Ok(Text::atom(self.block[line].0.clone()))
    }
}

fn flattened_if_asked(item: &Item, value: String) -> String {
    if item.shape == Shape::Single { value } else { format!("FLATTEN({value})") }
}

fn call(function: &str, args: &[Text]) -> Text {
    Text::around(args, format!("{function}({})", joined(args, ", ")))
}

fn prefixed(prefix: &str, operand: Text, precedence: Precedence) -> Text {
    Text { text: format!("{prefix}{}", operand.text), precedence, ..operand }
}

/// Operands with an operator between them, which groups from the left.
fn chain(operands: Vec<Text>, symbol: &str, precedence: Precedence) -> Text {
    let bracket = |(index, operand): (usize, Text)| {
        if index == 0 && operand.precedence == precedence { operand } else { operand.above(precedence) }
    };

    let operands: Vec<Text> = operands.into_iter().enumerate().map(bracket).collect();
    Text::of(&operands, precedence, joined(&operands, &format!(" {symbol} ")))
}

fn case(args: &[Text]) -> Text {
    if let [condition, then, otherwise] = args {
        return Text::around(args, format!("({} ? {} : {})", condition.text, then.text, otherwise.text));
    }

    let (branches, otherwise) = args.as_chunks();
    let branches = branches.iter().map(|[condition, value]| format!(" WHEN {} THEN {}", condition.text, value.text));
    let otherwise = otherwise.iter().map(|value| format!(" ELSE {}", value.text));

    // CASE counts as a bracket too.
    let text = Text::around(args, format!("(CASE{} END)", branches.chain(otherwise).collect::<String>()));
    Text { depth: text.depth + 1, ..text }
}
