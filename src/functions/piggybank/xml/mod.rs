//! XPath and XPathAll, and what HiveQL's `xpath` functions are made of.

mod document;

use std::ops::Range;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use sxd_document::Package;
use sxd_document::dom::{ChildOfElement, Document};
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, XPath};

use self::document::{MAX_DEPTH, Namespaces};
use crate::batch::Column;
use crate::functions::registry::Builtins;
use crate::functions::{Call, Overload};
use crate::types::{Field, Type, Value};

/// The library reads paths by recursion, so their length is limited, and it is given a stack to match.
const MAX_PATH_BYTES: usize = 2000;
const LEAST_STACK_BYTES: usize = 4 << 20;
const NEW_STACK_BYTES: usize = 16 << 20;

/// Which function is called.
#[derive(Clone, Copy, PartialEq)]
enum Selection {
    /// XPath gives the text of the expression's value.
    Text,
    /// XPathAll gives a tuple with the text of each node.
    AllNodes,
    /// HiveQL's `xpath` gives a bag with the value of each node that has one of its own, which an element has not.
    NodeValues,
}

pub fn register(library: &mut Builtins) {
    library.add(
        "XPath",
        "The text of an XPath 1.0 expression, which is empty if nothing matches; null for XML that is not well formed.",
        overloads(Type::Chararray, Selection::Text),
    );
    library.add(
        "XPathAll",
        "A tuple of the text of every match, with `, ` between a match's children. Each step of a plain path may skip \
         levels.",
        overloads(Type::Tuple(None), Selection::AllNodes),
    );
}

pub fn register_for_hive(functions: &mut Builtins) {
    let texts = Type::bag_of(Some([Field::unnamed(Type::Chararray)].into()));

    functions.add_hive("xpath_string", overloads(Type::Chararray, Selection::Text));
    functions.add_hive("xpath", overloads(texts, Selection::NodeValues));
}

/// The last two parameters may be left out. `cache` changes nothing.
fn overloads(returns: Type, selection: Selection) -> [Overload; 3] {
    let parameters = [
        ("xml", Type::Chararray),
        ("path", Type::Chararray),
        ("cache", Type::Boolean),
        ("ignores_namespaces", Type::Boolean),
    ];

    [2, 3, 4].map(|count| {
        Overload::scalar(parameters[..count].to_vec(), returns.clone(), move |call| select(call, selection)).can_fail()
    })
}

fn select(call: &mut Call, selection: Selection) -> Result<Column> {
    let documents = call.arguments[0].strings();
    let paths = call.arguments[1].strings();
    let ignores_namespaces = call.arguments.get(3);
    let nulls = Column::nulls_of_any(&call.arguments[..2]);

    let mut results = vec![Value::Null; call.len];
    let mut last_path: Option<Path> = None;
    for (row, result) in results.iter_mut().enumerate() {
        if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            continue;
        }
        call.row = row;

        let source = paths.get(row);
        let keeps_namespaces = ignores_namespaces.is_some_and(|flags| flags.value(row) == Value::Boolean(false));
        let path = match &mut last_path {
            Some(last) if last.source == source && last.keeps_namespaces == keeps_namespaces => last,
            other => other.insert(Path::compile(source, keeps_namespaces, selection)?),
        };

        let package = Package::new();
        let document = package.as_document();
        match document::parse(&String::from_utf8_lossy(documents.get(row)), document, keeps_namespaces) {
            Ok(namespaces) => *result = path.evaluate(document, &namespaces, selection)?,
            Err(_) => call.warn(&format!("the XML is not well formed, or is over {MAX_DEPTH} levels deep")),
        }
    }
    Ok(Column::from_values(results))
}

struct Path<'a> {
    source: &'a [u8],
    keeps_namespaces: bool,
    compiled: XPath,
    /// The namespace prefixes that the compiled path uses.
    prefixes: Vec<String>,
}

impl<'a> Path<'a> {
    fn compile(source: &'a [u8], keeps_namespaces: bool, selection: Selection) -> Result<Path<'a>> {
        let written = String::from_utf8_lossy(source);
        ensure!(written.len() <= MAX_PATH_BYTES, "an XPath may be at most {MAX_PATH_BYTES} bytes long");

        // Going from the end keeps the places of the earlier prefixes right while each is cut out with its colon.
        let mut text = written.to_string();
        let mut prefixes = Vec::new();
        for prefix in prefixes_in(&written).into_iter().rev() {
            if keeps_namespaces {
                prefixes.push(written[prefix].to_owned());
            } else {
                text.replace_range(prefix.start..=prefix.end, "");
            }
        }

        // As in piggybank, `a/b` then stands for `//a//b`.
        if selection == Selection::AllNodes && !keeps_namespaces && text.split('/').all(is_plain_name) {
            text = format!("//{}", text.replace('/', "//"));
        }

        let compiled = stacker::maybe_grow(LEAST_STACK_BYTES, NEW_STACK_BYTES, || Factory::new().build(&text));
        let compiled =
            compiled.ok().flatten().with_context(|| format!("'{written}' is not an XPath 1.0 expression"))?;
        Ok(Path { source, keeps_namespaces, compiled, prefixes })
    }

    fn evaluate(&self, document: Document, namespaces: &Namespaces, selection: Selection) -> Result<Value> {
        let mut context = Context::new();
        for prefix in &self.prefixes {
            // No name is in a namespace of one space, so an undeclared prefix matches nothing.
            context.set_namespace(prefix, namespaces.uri_of(prefix).unwrap_or(" "));
        }

        let outcome = self.compiled.evaluate(&context, document.root());
        let value = outcome.map_err(|error| anyhow!("the XPath failed: {error}"))?;
        match (selection, value) {
            (Selection::Text, value) => Ok(Value::text(value.into_string())),
            (Selection::AllNodes, sxd_xpath::Value::Nodeset(nodes)) => {
                Ok(Value::Tuple(nodes.document_order().into_iter().map(listed_text).collect()))
            }
            (Selection::AllNodes, _) => bail!("XPathAll needs a path that selects nodes"),
            (Selection::NodeValues, sxd_xpath::Value::Nodeset(nodes)) => {
                let valued =
                    nodes.document_order().into_iter().filter(|node| !matches!(node, Node::Element(_) | Node::Root(_)));
                Ok(Value::Bag(valued.map(|node| vec![Value::text(node.string_value())]).collect()))
            }
            (Selection::NodeValues, _) => bail!("xpath needs a path that selects nodes; xpath_string takes any"),
        }
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_-.".contains(letter)
}

fn is_plain_name(step: &str) -> bool {
    step.starts_with(char::is_alphabetic) && step.chars().all(is_in_name)
}

/// The places of the names that stand before a single colon, outside quotes.
fn prefixes_in(path: &str) -> Vec<Range<usize>> {
    let mut prefixes = Vec::new();
    let mut open_quote = None;
    let mut name_start = 0;

    for (at, sign) in path.char_indices().filter(|&(_, letter)| !is_in_name(letter)) {
        match (sign, open_quote) {
            ('\'' | '"', None) => open_quote = Some(sign),
            (':', None) if name_start < at && !path[at..].starts_with("::") => prefixes.push(name_start..at),
            (_, Some(quote)) if sign == quote => open_quote = None,
            _ => {}
        }
        name_start = at + sign.len_utf8();
    }
    prefixes
}

/// What XPathAll gives for a node. For an element, that is its children's texts with `, ` between them, or null.
fn listed_text(node: Node) -> Value {
    let Node::Element(element) = node else { return Value::text(node.string_value()) };

    let texts: Vec<&str> = element.children().into_iter().filter_map(text_of_child).collect();
    if texts.is_empty() { Value::Null } else { Value::text(texts.join(", ")) }
}

/// A text itself, or the text that an element starts with. An element with nothing in it has none.
fn text_of_child(child: ChildOfElement<'_>) -> Option<&str> {
    match child {
        ChildOfElement::Text(text) => Some(text.text()),
        ChildOfElement::Element(element) => {
            let first = *element.children().first()?;
            Some(first.text().map_or("", |text| text.text()))
        }
        _ => None,
    }
}
