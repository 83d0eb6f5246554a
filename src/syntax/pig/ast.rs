//! A script as it was written, after parameters and macros.

use serde::{Deserialize, Serialize};

use crate::syntax::{EmptyParameter, Span, Text};
use crate::types::{Schema, Type, Value};

/// A name of a relation, a field or a macro.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    /// In a macro, the name with the macro's own aliases under their names outside it.
    pub masked: Option<String>,
    pub span: Span,
}

impl Name {
    /// The name as an alias of a relation.
    pub fn alias(&self) -> &str {
        self.masked.as_deref().unwrap_or(&self.text)
    }
}

/// A string, or a word of a command.
#[derive(Clone, Debug)]
pub struct Quoted {
    pub text: String,
    pub span: Span,
    /// Set where the text, read as a path, has a hole.
    pub empty_parameter: Option<EmptyParameter>,
}

impl Quoted {
    pub fn new(text: impl Into<String>, span: Span) -> Quoted {
        Quoted { text: text.into(), span, empty_parameter: None }
    }

    /// For a path that is to be deleted, moved or overwritten. `action` says which.
    pub fn refuse_empty_parameter(&self, action: &str) -> anyhow::Result<()> {
        match &self.empty_parameter {
            Some(parameter) => Err(parameter.refusal(action, self.text.trim_matches(['\'', '"'])).into()),
            None => Ok(()),
        }
    }
}

/// A function, loader or storer with the arguments for its constructor: `PigStorage(',')`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionSpec {
    pub name: String,
    pub arguments: Vec<String>,
}

/// A `FunctionSpec` in its place in the script.
#[derive(Clone, Debug)]
pub struct Using {
    pub spec: FunctionSpec,
    pub span: Span,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementKind {
    Assign {
        alias: Option<Name>,
        relation: Relation,
    },
    /// `alias = sql SELECT …;`
    AssignQuery {
        alias: Option<Name>,
        query: Query,
    },
    Store {
        input: Relation,
        location: Quoted,
        using: Option<Using>,
    },
    Split {
        input: Relation,
        branches: Vec<(Name, Expr)>,
        otherwise: Option<Otherwise>,
    },
    Assert {
        input: Relation,
        condition: Expr,
        message: Option<String>,
    },
    /// `ASSERT input IS NOT EMPTY`.
    AssertRows {
        input: Relation,
        message: Option<String>,
    },
    Dump(Relation),
    Describe(Relation),
    DefineFunction {
        name: Name,
        function: Using,
    },
    /// A command for STREAM.
    DefineCommand {
        name: Name,
        command: Command,
    },
    /// A grunt command: its name in lower case, and its words as they were written.
    Command {
        name: String,
        words: Vec<Quoted>,
    },
    /// Stands for a statement that could not be read. Its mistake has been reported.
    Invalid(Invalid),
    /// `macros` expands the last three, so later stages never meet them.
    Import(Quoted),
    DefineMacro(Macro),
    CallMacro {
        results: Vec<Name>,
        name: Name,
        arguments: Vec<Quoted>,
    },
}

impl Statement {
    /// The aliases that it gives a new meaning.
    pub fn assigned(&self) -> Vec<&Name> {
        match &self.kind {
            StatementKind::Assign { alias, .. } | StatementKind::AssignQuery { alias, .. } => alias.iter().collect(),
            StatementKind::Split { branches, otherwise, .. } => {
                let conditional = branches.iter().map(|(name, _)| name);
                conditional.chain(otherwise.iter().map(|rest| &rest.alias)).collect()
            }
            StatementKind::Invalid(invalid) => invalid.aliases.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// The marker that stands for this statement, if it has a mistake.
    pub(super) fn into_invalid(self) -> Statement {
        let mut invalid = Invalid { aliases: self.assigned().into_iter().cloned().collect(), ..Invalid::default() };

        match self.kind {
            StatementKind::DefineFunction { name, .. }
            | StatementKind::DefineCommand { name, .. }
            | StatementKind::DefineMacro(Macro { name, .. }) => invalid.defined = Some(name),
            StatementKind::CallMacro { results, .. } => invalid.aliases = results,
            StatementKind::Import(_) => invalid.hides_definitions = true,
            StatementKind::Command { name, .. } => {
                invalid.hides_definitions = matches!(name.as_str(), "register" | "run");
            }
            StatementKind::Invalid(same) => invalid = same,
            _ => {}
        }
        Statement { kind: StatementKind::Invalid(invalid), span: self.span }
    }
}

/// What a statement that could not be read would have defined, as far as can be told.
///
/// A use of one of these names is no new mistake, and neither is `@` in the next statement.
#[derive(Debug, Default)]
pub struct Invalid {
    pub aliases: Vec<Name>,
    /// The name after DEFINE.
    pub defined: Option<Name>,
    /// It may have defined any name, as an IMPORT whose file is missing may.
    pub hides_definitions: bool,
}

/// A query in HiveQL. It is parsed when its turn comes, since it may have variables.
#[derive(Debug)]
pub struct Query {
    pub text: Quoted,
    /// Each of its tokens, as the alias that it may be.
    pub words: Vec<Name>,
}

/// The last branch of a SPLIT.
#[derive(Debug)]
pub struct Otherwise {
    pub alias: Name,
    /// `OTHERWISE ALL` also takes the rows for which a condition is null.
    pub takes_nulls: bool,
}

/// Its body is text until a call fills in the parameters.
#[derive(Debug)]
pub struct Macro {
    pub name: Name,
    pub parameters: Vec<String>,
    pub results: Vec<String>,
    pub body: Text,
}

/// What an operator reads: an alias, or another operator in parentheses.
#[derive(Debug)]
pub enum Relation {
    Alias(Name),
    /// `@`.
    Previous(Span),
    Operator(Box<Operator>),
}

#[derive(Debug)]
pub struct Operator {
    pub kind: OperatorKind,
    pub parallel: Option<usize>,
    pub span: Span,
}

#[derive(Debug)]
pub enum OperatorKind {
    Load { location: Quoted, using: Option<Using>, schema: Option<Declared> },
    Filter(Relation, Expr),
    Foreach { input: Relation, nested: Vec<(Name, Nested)>, items: Vec<Item> },
    Group { inputs: Vec<Keyed>, hint: Option<Quoted> },
    Join { inputs: Vec<Keyed>, keeps_unmatched: [bool; 2], hint: Option<Quoted> },
    Order { input: Relation, keys: Vec<SortKey>, using: Option<Using> },
    Rank { input: Relation, keys: Vec<SortKey>, is_dense: bool },
    Distinct(Relation),
    Limit(Relation, Expr),
    Sample(Relation, Expr),
    Union { inputs: Vec<Relation>, by_name: bool },
    Cross(Vec<Relation>),
    Cube(Relation, Vec<Dimensions>),
    Stream { input: Relation, through: Through, schema: Option<Declared> },
    MapReduce,
}

/// The command of a STREAM: in backticks, or by the name that DEFINE gave it.
#[derive(Debug)]
pub enum Through {
    Line(String),
    Defined(Name),
}

/// What DEFINE says of a command for STREAM.
#[derive(Debug, Default)]
pub struct Command {
    pub line: String,
    /// From SHIP and CACHE.
    pub files: Vec<Quoted>,
    pub inputs: Vec<Channel>,
    pub outputs: Vec<Channel>,
    /// STDERR's folder and LIMIT.
    pub log: Option<(Quoted, Option<usize>)>,
}

/// An INPUT or OUTPUT of a command for STREAM.
#[derive(Debug)]
pub struct Channel {
    /// `None` for stdin or stdout.
    pub file: Option<Quoted>,
    pub using: Option<Using>,
}

/// The schema after AS.
#[derive(Debug)]
pub struct Declared {
    pub schema: Schema,
    pub field_spans: Vec<Span>,
    pub span: Span,
}

/// An input of GROUP or JOIN, with its keys.
#[derive(Debug)]
pub struct Keyed {
    pub input: Relation,
    /// Empty for ALL.
    pub keys: Vec<Expr>,
    pub is_inner: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct SortKey {
    pub key: Expr,
    pub is_descending: bool,
}

/// `CUBE(…)` or `ROLLUP(…)`.
#[derive(Debug)]
pub struct Dimensions {
    pub is_rollup: bool,
    pub columns: Vec<Expr>,
}

/// One of the values after GENERATE.
#[derive(Debug)]
pub struct Item {
    pub value: Expr,
    pub is_flattened: bool,
    pub schema: Option<Declared>,
}

/// What a FOREACH block assigns to a name. The first expression of an operator is its bag.
#[derive(Debug)]
pub enum Nested {
    Value(Expr),
    Filter(Expr, Expr),
    Order(Expr, Vec<SortKey>),
    Distinct(Expr),
    Limit(Expr, Expr),
    Cross(Vec<Expr>),
    Foreach(Expr, Vec<Item>),
}

#[derive(Clone, Debug)]
pub enum ColumnRef {
    Name(Name),
    Position(usize, Span),
}

impl ColumnRef {
    pub fn span(&self) -> Span {
        match self {
            ColumnRef::Name(name) => name.span,
            ColumnRef::Position(_, span) => *span,
        }
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Constant(Value),
    Column(ColumnRef),
    /// `a .. b`. With neither end, `*`.
    Range(Option<ColumnRef>, Option<ColumnRef>),
    Project(Box<Expr>, Vec<ColumnRef>),
    Lookup(Box<Expr>, Option<String>),
    Cast(Type, Box<Expr>),
    Negate(Box<Expr>),
    Arithmetic(Arithmetic, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Matches(Box<[Expr; 2]>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull(Box<Expr>),
    In(Box<Expr>, Vec<Expr>),
    /// `?:` is a CASE of one branch.
    Case {
        subject: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Call(Quoted, Vec<Expr>),
    Tuple(Vec<Expr>),
    Bag(Vec<Expr>),
    Map(Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Remainder => "%",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        }
    }

    /// The comparison that is true where this one is false.
    pub fn opposite(self) -> Comparison {
        match self {
            Comparison::Equal => Comparison::NotEqual,
            Comparison::NotEqual => Comparison::Equal,
            Comparison::Less => Comparison::GreaterOrEqual,
            Comparison::LessOrEqual => Comparison::Greater,
            Comparison::Greater => Comparison::LessOrEqual,
            Comparison::GreaterOrEqual => Comparison::Less,
        }
    }

    pub fn is_equality(self) -> bool {
        matches!(self, Comparison::Equal | Comparison::NotEqual)
    }
}
