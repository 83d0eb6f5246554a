//! XPath and XPathAll.

use std::ops::Range;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};
use sxd_document::dom::{ChildOfElement, Document, Element};
use sxd_document::{Package, QName};
use sxd_xpath::nodeset::Node;
use sxd_xpath::{Context, Factory, XPath};

use crate::batch::Column;
use crate::functions::registry::Builtins;
use crate::functions::{Call, Overload};
use crate::types::{Type, Value};

/// The library walks documents and paths by recursion.
const MAX_DEPTH: usize = 200;
const MAX_PATH_BYTES: usize = 2000;

pub fn register(library: &mut Builtins) {
    let overloads = |returns: Type, wants_all: bool| {
        let parameters = [
            ("xml", Type::Chararray),
            ("path", Type::Chararray),
            ("cache", Type::Boolean),
            ("ignores_namespaces", Type::Boolean),
        ];
        (2..=4).map(move |count| {
            Overload::scalar(parameters[..count].to_vec(), returns.clone(), move |call| select(call, wants_all))
                .can_fail()
        })
    };
    library.add(
        "XPath",
        "The text of an XPath 1.0 expression, which is empty if nothing matches; null for XML that is not well formed.",
        overloads(Type::Chararray, false),
    );
    library.add(
        "XPathAll",
        "A tuple of the text of every match, with `, ` between a match's children. Each step of a plain path may skip levels.",
        overloads(Type::Tuple(None), true),
    );
}

fn select(call: &mut Call, wants_all: bool) -> Result<Column> {
    let [documents, paths] = [0, 1].map(|at| call.arguments[at].strings());
    let (mut results, mut last) = (vec![Value::Null; call.len], None);
    let nulls = Column::nulls_of_any(&call.arguments[..2]);
    for row in (0..call.len).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
        call.row = row;
        let key =
            (paths.get(row), call.arguments.get(3).is_some_and(|flags| flags.value(row) == Value::Boolean(false)));
        let path = match last.take().filter(|(known, _)| *known == key) {
            Some((_, path)) => path,
            None => Path::compile(&String::from_utf8_lossy(key.0), key.1, wants_all)?,
        };
        let (_, path) = last.insert((key, path));
        let package = Package::new();
        let document = package.as_document();
        match parse(&String::from_utf8_lossy(documents.get(row)), document, key.1) {
            Ok(namespaces) => results[row] = path.evaluate(document, &namespaces, wants_all)?,
            Err(_) => call.warn(&format!("the XML is not well formed, or is over {MAX_DEPTH} levels deep")),
        }
    }
    Ok(Column::from_values(results))
}

/// Prefixes, and what they stand for.
type Namespaces = Vec<(String, String)>;

struct Path {
    compiled: XPath,
    prefixes: Vec<String>,
}

impl Path {
    fn compile(written: &str, keeps_namespaces: bool, wants_all: bool) -> Result<Path> {
        ensure!(written.len() <= MAX_PATH_BYTES, "an XPath may be at most {MAX_PATH_BYTES} bytes long");
        let (mut text, mut prefixes) = (written.to_owned(), Vec::new());
        for prefix in prefixes_in(written).into_iter().rev() {
            match keeps_namespaces {
                true => prefixes.push(written[prefix].to_owned()),
                false => text.replace_range(prefix.start..=prefix.end, ""),
            }
        }
        if wants_all
            && !keeps_namespaces
            && text.split('/').all(|step| step.starts_with(char::is_alphabetic) && step.chars().all(is_in_name))
        {
            text = format!("//{}", text.replace('/', "//"));
        }
        let compiled = stacker::maybe_grow(4 << 20, 16 << 20, || Factory::new().build(&text).ok().flatten());
        Ok(Path {
            compiled: compiled.with_context(|| format!("'{written}' is not an XPath 1.0 expression"))?,
            prefixes,
        })
    }

    fn evaluate<'d>(&self, document: Document<'d>, namespaces: &Namespaces, wants_all: bool) -> Result<Value> {
        let mut context = Context::new();
        for prefix in &self.prefixes {
            // No name is in a namespace of one space, so an undeclared prefix matches nothing.
            context.set_namespace(prefix, resolve(namespaces, prefix).unwrap_or(" "));
        }
        Ok(
            match self
                .compiled
                .evaluate(&context, document.root())
                .map_err(|error| anyhow!("the XPath failed: {error}"))?
            {
                sxd_xpath::Value::Nodeset(nodes) if wants_all => {
                    Value::Tuple(nodes.document_order().into_iter().map(listed_text).collect())
                }
                _ if wants_all => bail!("XPathAll needs a path that selects nodes"),
                value => Value::text(value.into_string()),
            },
        )
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_-.".contains(letter)
}

/// The names before a single colon, outside quotes.
fn prefixes_in(path: &str) -> Vec<Range<usize>> {
    let (mut prefixes, mut quote, mut start) = (Vec::new(), None, 0);
    for (at, letter) in path.char_indices().filter(|&(_, letter)| !is_in_name(letter)) {
        match (letter, quote) {
            ('\'' | '"', None) => quote = Some(letter),
            (':', None) if start < at && !path[at..].starts_with("::") => prefixes.push(start..at),
            _ => quote = quote.filter(|&quote| quote != letter),
        }
        start = at + letter.len_utf8();
    }
    prefixes
}

/// An element's text and the text that each element in it starts with.
fn listed_text(node: Node) -> Value {
    let Node::Element(element) = node else { return Value::text(node.string_value()) };
    let text = |child: ChildOfElement<'_>| match child {
        ChildOfElement::Text(text) => Some(text.text().to_owned()),
        ChildOfElement::Element(inner) => {
            inner.children().first().map(|first| first.text().map_or("", |text| text.text()).to_owned())
        }
        _ => None,
    };
    let texts: Vec<String> = element.children().into_iter().filter_map(text).collect();
    if texts.is_empty() { Value::Null } else { Value::text(texts.join(", ")) }
}

fn resolve<'a>(namespaces: &'a Namespaces, prefix: &str) -> Option<&'a str> {
    namespaces.iter().rfind(|(known, _)| known == prefix).map(|(_, uri)| uri.as_str()).filter(|uri| !uri.is_empty())
}

/// Fills `document`, and returns the namespaces that its root declares. It reads no DTD, and so no other file. The
/// library's own parser would refuse the undeclared prefixes that an element cut from a larger file has.
fn parse(xml: &str, document: Document, keeps_namespaces: bool) -> Result<Namespaces> {
    let (mut reader, mut text) = (quick_xml::Reader::from_str(xml), String::new());
    // Each open element, and how many namespaces were declared outside it.
    let (mut open, mut namespaces, mut of_root): (Vec<(Element, usize)>, _, _) = (Vec::new(), Vec::new(), None);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let event = reader.read_event()?;
        if matches!(event, Event::Start(_) | Event::End(_) | Event::Eof) && !text.is_empty() {
            match open.last() {
                Some((parent, _)) => parent.append_child(document.create_text(&text)),
                None => ensure!(text.trim().is_empty()),
            }
            text.clear();
        }
        match event {
            Event::Start(tag) => {
                let outer = namespaces.len();
                let element = element(&tag, document, &mut namespaces, keeps_namespaces)?;
                match open.last() {
                    Some((parent, _)) => parent.append_child(element),
                    None => {
                        ensure!(of_root.replace(namespaces.clone()).is_none());
                        document.root().append_child(element);
                    }
                }
                open.push((element, outer));
                ensure!(open.len() <= MAX_DEPTH);
            }
            Event::End(_) => namespaces.truncate(open.pop().context("no element is open")?.1),
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(name) => text += &quick_xml::escape::unescape(&format!("&{};", name.xml10_content()))?,
            Event::Eof => return of_root.filter(|_| open.is_empty()).context("the document is cut short"),
            _ => {}
        }
    }
}

fn element<'d>(
    tag: &BytesStart,
    document: Document<'d>,
    namespaces: &mut Namespaces,
    keeps_namespaces: bool,
) -> Result<Element<'d>> {
    let mut attributes = Vec::new();
    for attribute in tag.attributes() {
        let attribute = attribute?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        match attribute.key.0.split_once(':').unwrap_or(("", attribute.key.0)) {
            ("xmlns", prefix) => namespaces.push((prefix.to_owned(), value.into_owned())),
            ("", "xmlns") => namespaces.push((String::new(), value.into_owned())),
            (prefix, name) => attributes.push((prefix, name, value)),
        }
    }
    let uri = |prefix: &str| resolve(namespaces, prefix).filter(|_| keeps_namespaces);
    let (prefix, name) = tag.name().0.split_once(':').unwrap_or(("", tag.name().0));
    let element = document.create_element(QName::with_namespace_uri(uri(prefix), name));
    for (prefix, name, value) in attributes {
        element
            .set_attribute_value(QName::with_namespace_uri(uri(prefix).filter(|_| !prefix.is_empty()), name), &value);
    }
    Ok(element)
}
