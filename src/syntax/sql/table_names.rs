//! Lists the tables that a statement needs, without binding it.

use pest::Parser;

use super::ast::TableName;
use super::parser::{Grammar, Rule};
use super::tree::Node;
use crate::syntax::Text;

/// For a statement that `parse` accepts. The queries of WITH, and the tables that it makes, are left out.
pub fn needed_tables(statement: &Text) -> Vec<TableName> {
    let pairs = Grammar::parse(Rule::statement, statement.as_str()).into_iter().flat_map(|pairs| pairs.flatten());
    let nodes: Vec<Node> = pairs.map(|pair| Node::new(pair, statement)).collect();

    let queries = nodes.iter().filter(|node| node.rule() == Rule::named_query);
    let query_names: Vec<String> =
        queries.map(|query| query.one(Rule::name).as_str().trim_matches('`').to_lowercase()).collect();

    let needs_its_table = |node: &&Node| match node.rule() {
        Rule::create_table | Rule::rename_table | Rule::drop_table => false,
        _ => node.has(Rule::table_name),
    };
    let names = nodes.iter().filter(needs_its_table).map(Node::table_name);
    names.filter(|name| name.database.is_some() || !query_names.contains(&name.table)).collect()
}
