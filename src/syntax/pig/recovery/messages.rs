//! Turns the grammar's refusal into a message about Pig Latin.

use std::ops::Range;

use crate::syntax::pig::grammar::{Refusal, Rule};
use crate::syntax::pig::keywords::{LONG_COMMANDS, OPERATORS, RESERVED_WORDS, STATEMENTS, is_one_of};
use crate::syntax::pig::lexer::{Lexeme, Lexer, Token, gives_operator_to_command, word_length};
use crate::syntax::{Diagnostic, Text, closest_name};

const USUAL_TYPES: &[&str] = &["int", "long", "float", "double", "chararray", "bytearray", "boolean", "datetime"];

pub fn explain(refusal: &Refusal, text: &Text) -> Diagnostic {
    let failure = Failure::new(refusal, text);
    if gives_operator_to_command(&text.as_str()[refusal.start..refusal.at]) {
        let mistake = failure.here("this command takes an alias or a file, and not an operator");
        return mistake.help("write `=> OPERATOR …;` first; the command alone then takes that relation");
    }

    let known = failure.foreign_sign().or_else(|| failure.misplaced_part()).or_else(|| failure.wrong_last_word());
    known.unwrap_or_else(|| failure.unexpected())
}

/// The place where parsing stopped, and what is around it.
struct Failure<'a> {
    text: &'a Text,
    at: usize,
    expected: &'a [Rule],
    /// The word or sign at `at`. It is empty at the end of the text.
    found: &'a str,
    /// The token before `at`.
    last: Option<Lexeme<'a>>,
    /// The token before that.
    second_last: Option<Lexeme<'a>>,
    is_in_block: bool,
}

impl<'a> Failure<'a> {
    fn new(refusal: &'a Refusal, text: &'a Text) -> Failure<'a> {
        let rest = &text.as_str()[refusal.at..];
        let found = &rest[..word_length(rest).max(rest.ceil_char_boundary(1))];

        let mut lexer = Lexer::new(&text.as_str()[refusal.start..refusal.at]).within_statement();
        let mut last = None;
        let mut second_last = None;
        while let Some(lexeme) = lexer.next_significant() {
            second_last = last.replace(Lexeme { start: refusal.start + lexeme.start, ..lexeme });
        }

        let is_in_block = refusal.rule == Rule::block_line || lexer.place().is_in_block();
        Failure { text, at: refusal.at, expected: &refusal.expected, found, last, second_last, is_in_block }
    }

    fn expects(&self, rule: Rule) -> bool {
        self.expected.contains(&rule)
    }

    fn expects_any(&self, rules: &[Rule]) -> bool {
        rules.iter().any(|&rule| self.expects(rule))
    }

    fn here(&self, message: impl Into<String>) -> Diagnostic {
        let range = if self.found.is_empty() { self.last_letter() } else { self.at..self.at + self.found.len() };
        Diagnostic::new(self.text.span(range), message)
    }

    fn last_letter(&self) -> Range<usize> {
        let Some(last) = self.last else { return self.at..self.at };
        self.text.as_str().floor_char_boundary(last.end() - 1)..last.end()
    }

    fn last_word(&self) -> Option<Lexeme<'a>> {
        self.last.filter(|last| last.token == Token::Word)
    }

    fn is_second_last(&self, words: &[&str]) -> bool {
        self.second_last.is_some_and(|lexeme| is_one_of(lexeme.text, words))
    }

    fn is_on_new_line(&self) -> bool {
        self.found.is_empty() || self.text.as_str()[self.last_letter().end..self.at].contains('\n')
    }

    /// A sign that another language would have here.
    fn foreign_sign(&self) -> Option<Diagnostic> {
        let (message, help) = match self.found {
            "\"" => ("Pig Latin strings take single quotes", "write 'text', not \"text\""),
            "‘" | "’" | "“" | "”" => ("this is a typographic quote", "write a plain single quote: 'text'"),
            "=" if self.expects(Rule::comparison) => ("`=` assigns, and does not compare", "write `==`"),
            ">" if self.last.is_some_and(|last| last.is("<")) => ("Pig Latin has no `<>`", "write `!=`"),
            "&" | "|" if self.expects(Rule::AND) => {
                ("Pig Latin has no `&&` or `||`", "write AND or OR; CONCAT joins strings")
            }
            _ => return None,
        };
        Some(self.here(message).help(help))
    }

    /// Something that Pig Latin has, but not here.
    fn misplaced_part(&self) -> Option<Diagnostic> {
        let could_end = self.expects(Rule::semicolon);

        Some(match self.found {
            "?" if self.expects(Rule::comparison) => {
                self.here("a conditional needs parentheses around it").help("write `(condition ? yes : no)`")
            }
            "{" if self.expects(Rule::macro_body) => self
                .here("this macro's body has no closing `}`")
                .help("see that each `{` in the body has its `}`, and add one after the last statement"),
            "}" if self.expects_any(&[Rule::generate, Rule::nested, Rule::GENERATE]) => {
                self.here("a FOREACH block must end with GENERATE").help("add `GENERATE …;` before the closing brace")
            }
            "." if could_end && self.is_second_last(&["DISTINCT"]) => self
                .here("DISTINCT takes a whole relation, not one of its fields")
                .help("GENERATE the field first, and take the DISTINCT of that relation"),
            "." if self.is_second_last(&["DUMP", "STORE"]) => self
                .here("only a whole relation can be printed or stored")
                .help(format!("make one of the field first: `part = FOREACH {} GENERATE …;`", self.last?.text)),
            found if found.eq_ignore_ascii_case("not") && self.expects(Rule::comparison) => {
                self.here("NOT goes before the whole condition").help("write `NOT x IN (…)` or `NOT x MATCHES '…'`")
            }
            found if could_end && !self.is_on_new_line() && is_one_of(found, &["LIMIT", "ORDER", "WHERE"]) => self
                .here("a statement has one operator")
                .help("name this result, and give it to a second statement: FILTER, ORDER or LIMIT"),
            _ => return self.misplaced_last_word().or_else(|| self.missing_semicolon()),
        })
    }

    /// The grammar has taken the last word for a name, though it is a keyword or stands alone.
    fn misplaced_last_word(&self) -> Option<Diagnostic> {
        let last = self.last_word()?;
        let word = last.text;
        let at_word = |message: String| Diagnostic::new(self.text.span(last.range()), message);

        if self.expects(Rule::equals) && last.is("select") {
            let help =
                "choose fields with `b = FOREACH a GENERATE …;` and rows with `c = FILTER b BY …;`, then `DUMP c;`";
            let note = "to run it as HiveQL, write `sql SELECT …;`";
            return Some(at_word("Pig Latin is not SQL".to_owned()).note(note).help(help));
        }
        if self.expects(Rule::equals) && self.found == ";" && !is_one_of(word, STATEMENTS) {
            let mistake = at_word(format!("`{word}` is not a statement or a command"));
            let mistake = mistake.help(format!("to see a relation's rows, write `DUMP {word};`"));
            return Some(mistake.suggest(word, LONG_COMMANDS.iter().copied()));
        }
        if self.is_in_block && self.is_second_last(&["="]) && is_one_of(word, OPERATORS) {
            let mistake = at_word(format!("{} cannot be used inside a FOREACH block", word.to_uppercase()));
            return Some(mistake.help("a block may use FILTER, ORDER, DISTINCT, LIMIT, CROSS and FOREACH"));
        }
        None
    }

    fn missing_semicolon(&self) -> Option<Diagnostic> {
        if !self.expects(Rule::semicolon) || !self.is_on_new_line() {
            return None;
        }

        let span = self.text.span(self.last_letter());
        Some(Diagnostic::new(span, "this statement has no semicolon at its end").help("add `;`"))
    }

    /// The grammar has taken the last word for a name, where a keyword was meant.
    fn wrong_last_word(&self) -> Option<Diagnostic> {
        let last = self.last_word().filter(|last| !is_one_of(last.text, OPERATORS))?;
        let word = last.text;
        let at_word = |message: String| Diagnostic::new(self.text.span(last.range()), message);

        if self.is_second_last(&["="]) && !self.is_in_block && self.expects(Rule::open_paren) {
            let mistake = at_word(format!("`{word}` is not an operator"));
            return Some(mistake.suggest(&word.to_uppercase(), OPERATORS.iter().copied()));
        }
        if self.expects(Rule::equals) {
            let mistake = at_word(format!("`{word}` is not a statement or a command"))
                .help("a statement is `alias = OPERATOR …;`, or starts with a word such as STORE, DUMP or DESCRIBE");
            return Some(mistake.suggest(&word.to_uppercase(), STATEMENTS.iter().chain(LONG_COMMANDS).copied()));
        }
        None
    }

    /// For a mistake that is of no known kind: what could have come, and what did.
    fn unexpected(&self) -> Diagnostic {
        let mut wanted: Vec<String> = self.expected.iter().filter_map(|&rule| self.describe(rule)).collect();
        wanted.sort();
        wanted.dedup();

        let found = match self.found {
            "" => "the end of the script".to_owned(),
            found => format!("`{found}`"),
        };
        let mistake = self.here(match &wanted[..] {
            [] => format!("{found} cannot come here"),
            [only] => format!("expected {only}, but found {found}"),
            [others @ .., last] => format!("expected {} or {last}, but found {found}", others.join(", ")),
        });

        let keywords = RESERVED_WORDS.iter().filter(|&word| wanted.iter().any(|wanted| wanted == word));
        let types = if self.expects(Rule::scalar_type) { USUAL_TYPES } else { &[] };
        match closest_name(self.found, keywords.chain(types).copied()) {
            Some(word) => mistake.help(format!("did you mean {word}?")),
            None if types.is_empty() => mistake,
            None => mistake.note(format!("the usual types are {}", types.join(", "))),
        }
    }

    /// What the user could write to satisfy `rule`, unless it is one of the many ways to go on with an expression.
    fn describe(&self, rule: Rule) -> Option<String> {
        const VALUES: &[Rule] = &[Rule::expression, Rule::item, Rule::number];

        let words = match rule {
            _ if VALUES.contains(&rule) => "a field or a value",
            Rule::close_paren => "`)`",
            Rule::close_brace => "`}`",
            Rule::close_bracket => "`]`",
            _ if self.expects_any(VALUES) => return None,
            Rule::comparison => "an operator",
            Rule::comma => "`,`",
            Rule::semicolon => "`;`",
            Rule::colon => "`:`",
            Rule::equals => "`=`",
            Rule::open_paren if !self.expects_any(&[Rule::comparison, Rule::name]) => "`(`",
            Rule::open_brace | Rule::macro_body => "`{`",
            Rule::name | Rule::alias | Rule::names | Rule::field | Rule::sort_key | Rule::nested_input => "a name",
            Rule::group_input | Rule::join_input | Rule::split_if | Rule::split_otherwise => "an alias",
            Rule::class_name | Rule::function => "a function",
            Rule::string => "a string in single quotes",
            Rule::count => "a whole number",
            Rule::scalar_type => "a type",
            Rule::operator => "an operator such as LOAD or FOREACH",
            Rule::statement | Rule::script => "a statement",
            Rule::block_line => "GENERATE or an assignment",
            Rule::dimensions => "CUBE(…) or ROLLUP(…)",
            Rule::generate => "GENERATE",
            Rule::schema => "AS",
            Rule::case_branch => "WHEN",
            Rule::AND | Rule::OR | Rule::MATCHES | Rule::IS | Rule::IN => return None,
            Rule::PARTITION | Rule::PARALLEL | Rule::EOI | Rule::BAG | Rule::MAP | Rule::TUPLE => return None,
            _ => return keyword_of(rule),
        };
        Some(words.to_owned())
    }
}

/// The rule for a keyword is named as the keyword, in capitals.
fn keyword_of(rule: Rule) -> Option<String> {
    let name = format!("{rule:?}");
    name.bytes().all(|byte| byte.is_ascii_uppercase()).then_some(name)
}
