//! The rows and the columns of a part of a query, and the operators that take one such relation.

use indexmap::IndexSet;

use super::Binder;
use super::typed::Typed;
use crate::expr::{Expr, Item, Op, SortKey};
use crate::logical::{Layout, NodeId, Operator};
use crate::types::hive_type::HiveType;
use crate::types::{Field, Value};

/// Tells a column from all others in the statement.
pub type ColumnId = usize;

/// A node, and the column that each of its fields is.
#[derive(Clone)]
pub struct Rows {
    pub node: NodeId,
    pub fields: IndexSet<ColumnId>,
}

/// What a name in a query can find.
#[derive(Clone)]
pub struct Column {
    pub id: ColumnId,
    /// The name of its table in FROM.
    pub table: String,
    pub name: String,
    pub ty: HiveType,
    /// Neither `*` nor a name without its table finds it.
    pub is_hidden: bool,
}

/// The rows may have more fields than there are columns. Those of a finished query have just these, in this order.
#[derive(Clone)]
pub struct Relation {
    pub rows: Rows,
    pub columns: Vec<Column>,
}

/// A value, and the name of the column that it is to give.
pub type Output = (String, Typed);

/// Fields to be added to rows.
pub struct Extension {
    /// What EXPLAIN calls the result.
    pub alias: &'static str,
    pub items: Vec<Item>,
    /// One for each field that the items give.
    pub columns: Vec<Column>,
}

impl Rows {
    pub fn has(&self, column: ColumnId) -> bool {
        self.fields.contains(&column)
    }

    pub fn position_of(&self, column: ColumnId) -> usize {
        self.fields.get_index_of(&column).expect("an expression reads only the columns in its scope")
    }

    /// The expression over these rows: with positions in place of columns' identities.
    pub fn place(&self, expr: Expr) -> Expr {
        expr.renumbered(|column| self.position_of(column))
    }
}

impl Column {
    pub fn value(&self) -> Typed {
        Typed { expr: Expr::field(self.id, self.ty.to_pig()), ty: self.ty.clone() }
    }

    pub fn output(&self) -> Output {
        (self.name.clone(), self.value())
    }
}

impl Relation {
    /// The node's fields are these columns.
    pub fn new(node: NodeId, columns: Vec<Column>) -> Relation {
        Relation { rows: Rows { node, fields: columns.iter().map(|column| column.id).collect() }, columns }
    }

    pub fn outputs(&self) -> Vec<Output> {
        self.columns.iter().map(Column::output).collect()
    }
}

impl Binder<'_> {
    pub(super) fn new_column(&mut self, name: &str, ty: HiveType) -> Column {
        let column =
            Column { id: self.columns.len(), table: String::new(), name: name.to_owned(), ty, is_hidden: false };
        self.columns.push(column.clone());
        column
    }

    /// Adds a node whose expressions have been placed. EXPLAIN calls it `alias`, or the like if that is taken.
    pub(super) fn add(&mut self, alias: &str, mut operator: Operator, inputs: Vec<NodeId>) -> NodeId {
        // Each call of `rand()` has a sequence of its own.
        for expr in operator.exprs_mut() {
            expr.walk_mut(&mut |expr| {
                if let Op::Call(function) = &mut expr.op {
                    self.call_count += 1;
                    function.site = self.call_count;
                }
            });
        }

        let node = self.plan.derive(operator, inputs, self.span);
        self.make_step(node, alias);
        node
    }

    pub(super) fn make_step(&mut self, node: NodeId, alias: &str) {
        self.plan.nodes[node].alias = Some(self.aliases.fresh(alias));
        self.plan.nodes[node].result_of = Some(self.span);
    }

    /// Gives the last fields of a node the names of these columns.
    pub(super) fn name_fields(&mut self, node: NodeId, columns: &[Column]) {
        let schema = &mut self.plan.nodes[node].schema;
        let mut fields: Vec<Field> = schema.as_deref().unwrap_or_default().to_vec();

        for (field, column) in fields.iter_mut().rev().zip(columns.iter().rev()) {
            field.name = Some(column.name.clone());
        }
        *schema = Some(fields.into_iter().collect());
    }

    /// Adds an operator that passes on some of the rows as they are.
    pub(super) fn pass_through(&mut self, alias: &str, operator: Operator, rows: Rows) -> Rows {
        Rows { node: self.add(alias, operator, vec![rows.node]), ..rows }
    }

    pub(super) fn filter(&mut self, rows: Rows, conditions: Vec<Expr>) -> Rows {
        if conditions.is_empty() {
            return rows;
        }

        let condition = rows.place(Expr::and(conditions));
        self.pass_through("filtered", Operator::Filter(condition), rows)
    }

    pub(super) fn limit(&mut self, rows: Rows, count: u64) -> Rows {
        self.pass_through("limited", Operator::Limit(Expr::constant(Value::Long(count as i64))), rows)
    }

    pub(super) fn order(&mut self, rows: Rows, mut keys: Vec<SortKey>) -> Rows {
        keys.iter_mut().for_each(|key| key.value.renumber(&mut |column| rows.position_of(column)));
        self.pass_through("ordered", Operator::Order(keys), rows)
    }

    /// A relation of these outputs alone.
    pub(super) fn generate(&mut self, alias: &str, rows: &Rows, outputs: Vec<Output>) -> Relation {
        let columns = self.columns_for(&outputs);
        let values = outputs.into_iter().map(|(_, value)| rows.place(value.expr));

        let node = self.add(alias, Operator::project(values), vec![rows.node]);
        self.name_fields(node, &columns);
        Relation::new(node, columns)
    }

    /// As `generate`, but adds no node if the outputs are the rows' own fields.
    pub(super) fn project(&mut self, alias: &str, rows: &Rows, outputs: Vec<Output>) -> Relation {
        let as_columns = outputs.iter().map(|(_, value)| value.expr.as_field());
        if as_columns.eq(rows.fields.iter().copied().map(Some)) {
            return Relation::new(rows.node, self.columns_for(&outputs));
        }
        self.generate(alias, rows, outputs)
    }

    fn columns_for(&mut self, outputs: &[Output]) -> Vec<Column> {
        outputs.iter().map(|(name, value)| self.new_column(name, value.ty.clone())).collect()
    }

    pub(super) fn extension(&mut self, alias: &'static str, outputs: Vec<Output>) -> Extension {
        let columns = self.columns_for(&outputs);
        Extension { alias, items: outputs.into_iter().map(|(_, value)| Item::single(value.expr)).collect(), columns }
    }

    /// The rows with more fields after their own.
    pub(super) fn extend(&mut self, mut rows: Rows, extension: Extension) -> Rows {
        let own_fields = (0..rows.fields.len()).map(|index| Item::single(self.plan.nodes[rows.node].field(index)));
        let new_fields = extension.items.into_iter().map(|item| Item { value: rows.place(item.value), ..item });
        let items = own_fields.chain(new_fields).collect();

        rows.node = self.add(extension.alias, Operator::Foreach(items), vec![rows.node]);
        rows.fields.extend(extension.columns.iter().map(|column| column.id));
        self.name_fields(rows.node, &extension.columns);
        rows
    }

    /// What SQL reads when it has no FROM.
    pub(super) fn one_row(&mut self) -> Relation {
        let (operator, schema) = Operator::one_row();
        let node = self.add("one_row", operator, Vec::new());
        self.plan.nodes[node].schema = Some(schema);

        let field = self.new_column("one", HiveType::Int);
        Relation { columns: Vec::new(), ..Relation::new(node, vec![field]) }
    }

    /// How Hadoop would have cut the node's rows into files.
    pub(super) fn layout_of(&self, mut node: NodeId) -> Layout {
        loop {
            match &self.plan.nodes[node].operator {
                Operator::Load(_) | Operator::Values(_) | Operator::Union => return Layout::Mapped,
                Operator::Limit(_) => return Layout::Reduced(Some(1)),
                Operator::Group { keys, .. } if keys[0][0].as_constant().is_some() => return Layout::Reduced(Some(1)),
                Operator::Group { .. } | Operator::Aggregate { .. } | Operator::Join(_) | Operator::Order(_) => {
                    return Layout::Reduced(None);
                }
                _ => node = self.plan.nodes[node].inputs[0],
            }
        }
    }
}
