//! The names in a query's clauses, and the columns that it gives.

use std::rc::Rc;

use super::Walker;
use super::expressions::Scope;
use crate::syntax::sql::ast::{
    self, FromStep, Item, LateralView, Name, NameList, NamedQuery, Query, Sample, Select, SortKey, Source, SourceKind,
    Term,
};
use crate::tools::analysis::Kind;
use crate::tools::analysis::sql::tables::{self, Column, Ordinal, Table};
use crate::types::hive_type::HiveType;

/// `None` if they are not known.
type Columns = Option<Rc<[Column]>>;

impl Walker<'_> {
    /// Makes the queries of a WITH known by their names.
    pub(super) fn define(&mut self, with: &[NamedQuery]) {
        for named in with {
            let columns = self.query(&named.query, None);
            let table = self.aliased(&named.name, columns, named.columns.as_ref());

            self.named_queries.push((named.name.span.to(named.query.span), table));
        }
    }

    pub(super) fn query(&mut self, query: &Query, outer: Option<&Scope>) -> Columns {
        let outer_name_count = self.named_queries.len();
        self.define(&query.with);

        let is_one_select = matches!(query.first, Term::Select(_)) && query.set_operations.is_empty();
        let columns = self.term(&query.first, if is_one_select { &query.order } else { &[] }, outer);
        for operation in &query.set_operations {
            self.term(&operation.term, &[], outer);
        }
        if !is_one_select {
            self.order(&query.order, &Scope { items: columns.as_deref().unwrap_or_default(), ..Scope::default() });
        }

        self.named_queries.truncate(outer_name_count);
        columns
    }

    fn term(&mut self, term: &Term, order: &[SortKey], outer: Option<&Scope>) -> Columns {
        match term {
            Term::Select(select) => self.select(select, order, outer),
            Term::Query(query) => self.query(query, outer),
            Term::Values(values) => self.values(values),
        }
    }

    fn values(&mut self, values: &ast::Values) -> Columns {
        for value in values.rows.iter().flat_map(|(row, _)| row) {
            self.value(value, &Scope::default());
        }

        let (first_row, _) = values.rows.first()?;
        Some((1..=first_row.len()).map(|number| Column::named(&format!("col{number}"))).collect())
    }

    fn select(&mut self, select: &Select, order: &[SortKey], outer: Option<&Scope>) -> Columns {
        let mut sources = match &select.from {
            Some(from) => self.from(from, outer),
            None => self.shared_sources.clone(),
        };
        select.views.iter().for_each(|view| self.add_view(view, &mut sources, outer));
        let scope = Scope { sources: &sources, outer, items: &[] };

        let (items, is_whole) = self.items(select, &scope);
        select.condition.iter().for_each(|condition| drop(self.value(condition, &scope)));
        let scope = Scope { items: &items, ..scope };
        let in_windows = select.windows.iter().flat_map(|(_, window)| window.keys());
        for value in select.group_by.iter().chain(&select.having).chain(in_windows).chain(&select.qualify) {
            self.value(value, &scope);
        }
        self.order(order, &scope);

        match &select.transform {
            Some(transform) => {
                let output = |(name, ty): &(String, HiveType)| Column { ty: Some(ty.clone()), ..Column::named(name) };
                Some(transform.outputs.iter().map(output).collect())
            }
            None => is_whole.then(|| items.into()),
        }
    }

    /// Also returns whether these are all of the columns.
    fn items(&mut self, select: &Select, scope: &Scope) -> (Vec<Column>, bool) {
        let named_queries = self.named_queries.iter().map(|(span, _)| *span).collect();
        let place = Rc::new(tables::Select { span: select.span, named_queries });
        let is_star = |item: &Item| matches!(item, Item::Star(..));
        let first_star = select.items.iter().position(is_star).unwrap_or(select.items.len());
        let last_star = select.items.iter().rposition(is_star).unwrap_or(0);

        let mut items = Vec::new();
        let mut is_whole = true;
        for (at, item) in select.items.iter().enumerate() {
            let ordinal = match at {
                _ if select.transform.is_some() => None,
                _ if at < first_star => Some(Ordinal::FromStart(at)),
                _ => (at > last_star).then(|| Ordinal::FromEnd(select.items.len() - 1 - at)),
            };

            let columns = self.item(item, items.len(), ordinal.map(|ordinal| (place.clone(), ordinal)), scope);
            is_whole &= columns.is_some();
            items.extend(columns.into_iter().flatten());
        }
        (items, is_whole)
    }

    /// `None` for the `*` of a table whose columns are not known.
    fn item(
        &mut self,
        item: &Item,
        position: usize,
        computed: Option<(Rc<tables::Select>, Ordinal)>,
        scope: &Scope,
    ) -> Option<Vec<Column>> {
        match item {
            Item::Star(None, _) => {
                let all: Option<Vec<_>> = scope.sources.iter().map(|source| source.columns.as_deref()).collect();
                Some(all?.concat())
            }
            Item::Star(Some(name), _) => Some(self.qualifier(name, scope)?.columns?.to_vec()),
            Item::Value { value, alias, columns } => {
                let mut column = self.value(value, scope).unwrap_or_default();
                if column.name.is_empty() {
                    column.name = format!("_c{position}");
                }
                column.computed = column.computed.or(computed);

                Some(match (alias, columns) {
                    (_, Some(names)) => self.listed_columns(names, None),
                    (Some(alias), None) => vec![self.named_column(column, &alias.text, alias.span)],
                    (None, None) => vec![column],
                })
            }
        }
    }

    /// An item comes before a column of its name.
    fn order(&mut self, keys: &[SortKey], scope: &Scope) {
        for SortKey { value, .. } in keys {
            match value.as_name().and_then(|name| scope.items.iter().find(|item| item.name == name)) {
                Some(item) => self.note_column(value.span, item),
                None => drop(self.value(value, scope)),
            }
        }
    }

    pub(super) fn from(&mut self, from: &ast::From, outer: Option<&Scope>) -> Vec<Table> {
        let mut sources = vec![self.source(&from.first)];

        for step in &from.steps {
            match step {
                FromStep::View(view) => self.add_view(view, &mut sources, outer),
                FromStep::Join(join) => {
                    sources.push(self.source(&join.source));
                    join.on.iter().for_each(|on| drop(self.value(on, &Scope { sources: &sources, outer, items: &[] })));
                }
            }
        }
        sources
    }

    /// The table under the name that the rest of its SELECT has for it.
    fn source(&mut self, source: &Source) -> Table {
        let nameless = |columns| Table { name: String::new(), kind: Kind::Alias, definition: None, columns };

        let table = match &source.kind {
            SourceKind::Query(query) => nameless(self.query(query, None)),
            SourceKind::Values(values) => nameless(self.values(values)),
            SourceKind::Named(name) => {
                let is_it = |query: &&Table| name.database.is_none() && query.name == name.table;
                match self.named_queries.iter().map(|(_, query)| query).rfind(is_it).cloned() {
                    Some(query) => {
                        self.note_table(name.span, &name.table, &query);
                        query
                    }
                    None => Table { name: name.table.clone(), ..self.table(name) },
                }
            }
        };

        let table = match &source.alias {
            Some(alias) => self.aliased(alias, table.columns, source.columns.as_ref()),
            None => table,
        };
        if let Some((Sample::Bucket { keys, .. }, _)) = &source.sample {
            let scope = Scope { sources: std::slice::from_ref(&table), ..Scope::default() };
            keys.iter().for_each(|key| drop(self.value(key, &scope)));
        }
        table
    }

    fn add_view(&mut self, view: &LateralView, sources: &mut Vec<Table>, outer: Option<&Scope>) {
        self.call(&view.call, &Scope { sources, outer, items: &[] });
        sources.push(self.aliased(&view.name, None, view.columns.as_ref()));
    }

    /// A table that is given its name here, and perhaps those of its columns.
    fn aliased(&mut self, name: &Name, columns: Columns, names: Option<&NameList>) -> Table {
        let columns = match names {
            Some(names) => Some(self.listed_columns(names, columns).into()),
            None => columns,
        };

        let table = Table { name: name.text.clone(), kind: Kind::Alias, definition: Some(name.span), columns };
        self.note_table(name.span, &name.text, &table);
        table
    }

    fn listed_columns(&mut self, names: &NameList, old: Columns) -> Vec<Column> {
        let mut old = old.iter().flat_map(|columns| columns.iter()).cloned();
        let listed = self.listed(names).into_iter();
        listed.map(|(name, span)| self.named_column(old.next().unwrap_or_default(), name, span)).collect()
    }
}
