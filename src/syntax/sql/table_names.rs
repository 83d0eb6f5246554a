//! Lists the tables that a statement needs, without binding it.

use std::collections::HashMap;

use super::ast::TableName;
use super::parser::Rule;
use super::tree::Node;
use crate::syntax::Span;

/// The queries of WITH, and the tables that the statement makes, are left out.
pub(super) fn needed_tables(statement: &Node) -> Vec<TableName> {
    let mut names = Vec::new();
    let mut queries: HashMap<String, Vec<Span>> = HashMap::new();

    let mut unvisited = vec![statement.clone()];
    while let Some(node) = unvisited.pop() {
        let first_child = unvisited.len();
        unvisited.extend(node.children().rev());
        let names_table = unvisited[first_child..].iter().any(|child| child.rule() == Rule::table_name);

        match node.rule() {
            Rule::named_query => {
                let name = node.one(Rule::name).as_str().trim_matches('`').to_lowercase();
                queries.entry(name).or_default().push(node.span());
            }
            Rule::create_table | Rule::rename_table | Rule::drop_table => {}
            _ if names_table => names.push(node.table_name()),
            _ => {}
        }
    }

    // Within a query, its own name is that of a table.
    let is_query = |name: &TableName| {
        let mut namesakes = queries.get(&name.table).into_iter().flatten();
        name.database.is_none() && namesakes.any(|query| !query.contains(name.span))
    };
    names.retain(|name| !is_query(name));
    names
}
