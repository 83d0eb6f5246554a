//! An expression as Pig Latin text, with its SQL type.
//!
//! A column stands in the text as its number between two marks, until the relation that it is read from is known.

use crate::types::Type;
use crate::types::hive_type::HiveType;

const MARK: char = '\u{1}';

/// How tightly Pig Latin holds the text together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

#[derive(Clone)]
pub struct Sql {
    pub text: String,
    pub ty: HiveType,
    pub level: Level,
    /// The digits or the text of a constant. For a condition, it is there if that is never null.
    pub literal: Option<String>,
}

/// A Pig Latin string. Parameters are not filled in within it, and it holds no mark.
pub fn quoted(text: &str) -> String {
    let escaped = |letter: char| match letter {
        '\'' | '\\' => format!("\\{letter}"),
        '\t' => "\\t".to_owned(),
        '\n' => "\\n".to_owned(),
        _ if letter.is_control() => format!("\\u{:04x}", letter as u32),
        _ => letter.to_string(),
    };
    let text: String = text.chars().map(escaped).collect();
    let after_dollar = |rest: &str| {
        let is_parameter = rest.starts_with(|next: char| next.is_alphabetic() || "_{".contains(next));
        format!("{}{rest}", if is_parameter { "\\u0024" } else { "$" })
    };
    let mut parts = text.split('$');
    format!("'{}{}'", parts.next().unwrap_or_default(), parts.map(after_dollar).collect::<String>())
}

/// The type as a Pig Latin cast names it.
pub fn pig_type(ty: &Type) -> String {
    let fields = || {
        Vec::from_iter(ty.inner_schema().iter().flat_map(|fields| fields.iter()).map(|field| pig_type(&field.ty)))
            .join(", ")
    };
    match ty {
        Type::Tuple(_) => format!("tuple({})", fields()),
        Type::Bag(_) => format!("bag{{({})}}", fields()),
        Type::Map(_) => format!("map[{}]", pig_type(&ty.map_values())),
        _ => ty.name().to_owned(),
    }
}

impl Sql {
    pub fn new(text: String, ty: HiveType, level: Level) -> Sql {
        Sql { text, ty, level, literal: None }
    }

    pub fn atom(text: impl Into<String>, ty: HiveType) -> Sql {
        Sql::new(text.into(), ty, Level::Atom)
    }

    pub fn column(number: usize, ty: HiveType) -> Sql {
        Sql::atom(format!("{MARK}{number}{MARK}"), ty)
    }

    pub fn null() -> Sql {
        Sql::atom("null", HiveType::Void)
    }

    pub fn string(text: &str) -> Sql {
        Sql { literal: Some(text.to_owned()), ..Sql::atom(quoted(text), HiveType::String) }
    }

    pub fn number(digits: &str, ty: HiveType) -> Sql {
        let point = if digits.contains(['.', 'e']) { "" } else { ".0" };
        let text = match ty {
            HiveType::BigInt => format!("{digits}L"),
            HiveType::Float => format!("{digits}{point}f"),
            HiveType::Double => format!("{digits}{point}"),
            HiveType::Decimal(..) => format!("{digits}BD"),
            _ => digits.to_owned(),
        };
        Sql { literal: Some(digits.to_owned()), ..Sql::atom(text, ty) }
    }

    pub fn int(number: impl std::fmt::Display) -> Sql {
        Sql::number(&number.to_string(), HiveType::Int)
    }

    pub fn call<'s>(function: &str, arguments: impl IntoIterator<Item = &'s Sql>, ty: HiveType) -> Sql {
        let arguments: Vec<&str> = arguments.into_iter().map(|argument| argument.text.as_str()).collect();
        Sql::atom(format!("{function}({})", arguments.join(", ")), ty)
    }

    pub fn binary(left: &Sql, operator: &str, right: &Sql, level: Level, ty: HiveType) -> Sql {
        let left =
            if left.level == level && level != Level::Comparison { left.text.clone() } else { left.above(level) };
        Sql::new(format!("{left} {operator} {}", right.above(level)), ty, level)
    }

    /// AND or OR of the terms.
    pub fn joined(mut terms: Vec<Sql>, level: Level) -> Sql {
        if terms.len() == 1 {
            return terms.remove(0);
        }
        let texts: Vec<String> =
            terms.iter().map(|term| if term.level == level { term.text.clone() } else { term.above(level) }).collect();
        Sql::new(texts.join(if level == Level::And { " AND " } else { " OR " }), HiveType::Boolean, level)
    }

    /// The text, fit to be an operand of an operator of `level`.
    pub fn above(&self, level: Level) -> String {
        if self.level > level { self.text.clone() } else { format!("({})", self.text) }
    }

    pub fn typed(self, ty: HiveType) -> Sql {
        Sql { ty, ..self }
    }

    /// With Pig's own cast.
    pub fn pig_cast(&self, ty: HiveType) -> Sql {
        Sql::new(format!("({}){}", pig_type(&ty.to_pig()), self.above(Level::Product)), ty, Level::Sign)
    }

    pub fn not(&self) -> Sql {
        Sql::new(format!("NOT {}", self.above(Level::Product)), HiveType::Boolean, Level::Not)
    }

    pub fn is_null(&self, is_negated: bool) -> Sql {
        let text = format!("{} IS {}NULL", self.above(Level::Sign), if is_negated { "NOT " } else { "" });
        Sql { literal: Some(String::new()), ..Sql::new(text, HiveType::Boolean, Level::Comparison) }
    }

    /// False for null, since in Pig a null condition makes all of a `?:` or a CASE null.
    pub fn is_true(&self) -> Sql {
        if self.literal.is_some() { self.clone() } else { Sql::call("hive.is_true", [self], HiveType::Boolean) }
    }

    /// The two values have one type, or the second is null.
    pub fn choose(&self, then: &Sql, otherwise: &Sql) -> Sql {
        Sql::atom(format!("({} ? {} : {})", self.is_true().text, then.text, otherwise.text), then.ty.clone())
    }

    pub fn member(&self, place: usize, ty: HiveType) -> Sql {
        Sql::atom(format!("{}.${place}", self.above(Level::Sign)), ty)
    }

    /// The numbers of the columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.text.split(MARK).skip(1).step_by(2).filter_map(|number| number.parse().ok())
    }

    pub fn as_column(&self) -> Option<usize> {
        self.text.strip_prefix(MARK)?.strip_suffix(MARK)?.parse().ok()
    }

    /// The text, with what `name` gives for each column.
    pub fn written(&self, name: impl Fn(usize) -> String) -> String {
        let part = |(at, part): (usize, &str)| part.parse().ok().filter(|_| at % 2 == 1).map_or(part.to_owned(), &name);
        self.text.split(MARK).enumerate().map(part).collect()
    }

    pub fn renumbered(&self, number: impl Fn(usize) -> usize) -> Sql {
        Sql { text: self.written(|old| format!("{MARK}{}{MARK}", number(old))), ..self.clone() }
    }
}
