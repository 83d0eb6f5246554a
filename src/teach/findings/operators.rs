//! Findings about what an operator does with whole rows: those that it drops, repeats, groups or fails to match.

use super::{Case, Inspector, in_sentence};
use crate::batch::{Batch, Column};
use crate::expr::{Expr, Item, Shape};
use crate::functions::Effect;
use crate::logical::{Join, LEFT, Operator, RIGHT};
use crate::teach::keywords::written_keyword;
use crate::teach::lineage::{Parent, RowId};
use crate::teach::shuffle_keys::{key_at, key_has_null, shuffle_keys};
use crate::types::Value;

impl Inspector<'_> {
    /// Looks for each case that the node's kind of operator can show.
    pub(super) fn inspect_operator(&mut self) {
        let operator = &self.node.operator;
        let key_exprs = shuffle_keys(operator);

        let shuffles = !key_exprs.is_empty();
        if shuffles && self.trial.row_count(self.id) > 1 {
            self.add(Case::TwoRows, vec![self.output_row(0), self.output_row(1)]);
        }

        match operator {
            Operator::Filter(condition) => {
                self.find_dropped_row();
                self.find_null_condition(condition);
                self.inspect_expressions();
            }
            Operator::Foreach(items) => {
                self.find_repeated_row();
                self.find_empty_bags(items);
                self.inspect_expressions();
            }
            Operator::Group { .. } => {
                self.find_merged_rows();
                self.find_reasons_to_group(&key_exprs);
                self.find_key_of_every_input();
                self.find_null_group();
                for input in 0..self.node.inputs.len() {
                    self.find_group_without(input);
                }
            }
            Operator::Join(join) if shuffles => {
                for side in [LEFT, RIGHT] {
                    let keys = self.evaluate(side, &key_exprs[side]);
                    self.inspect_join_side(join, side, &keys);
                }
            }
            Operator::Aggregate { .. } => self.find_merged_rows(),
            Operator::Limit(_) => self.find_dropped_row(),
            Operator::Order(_) => self.find_null_sort_key(&key_exprs[0]),
            _ => {}
        }
    }

    /// A row that a FILTER or a LIMIT left out.
    fn find_dropped_row(&mut self) {
        if let Some(row) = self.children_by_row(0).iter().position(Vec::is_empty) {
            self.add(Case::DroppedRow, vec![self.input_row(0, row)]);
        }
    }

    /// A row for which a FILTER's condition is null.
    fn find_null_condition(&mut self, condition: &Expr) {
        // Evaluated again, such a condition might not give what the FILTER saw.
        if condition.effect() == Effect::Volatile {
            return;
        }
        let Some(row) = first_null(&self.evaluate_one(condition)) else { return };

        let shown = self.input_row_text(row);
        let sentence = match written_keyword(self.trial.plan, self.sources, self.id) {
            "SPLIT" => format!("The condition is null for {shown}, so the row does not take this branch."),
            _ => format!(
                "The condition is null for {shown}, so the row is left out. NOT of the condition would leave it out too."
            ),
        };
        self.explain(Case::NullCondition, self.input_row(0, row), sentence);
    }

    /// A row of which a FOREACH made several.
    fn find_repeated_row(&mut self) {
        if let Some(children) = self.children_by_row(0).into_iter().find(|children| children.len() > 1) {
            self.add(Case::Several, children);
        }
    }

    /// For each bag that a FOREACH flattens, a row that was dropped because the bag was empty.
    fn find_empty_bags(&mut self, items: &[Item]) {
        let flattened = items.iter().filter(|item| matches!(item.shape, Shape::Rows(_)));

        for (flatten, item) in flattened.enumerate() {
            let bags = self.evaluate_one(&item.value);
            let sizes: Vec<usize> = bags.bags().sizes().collect();
            let children = self.children_by_row(0);

            let is_dropped_as_empty = |row: usize| children[row].is_empty() && sizes[row] == 0 && !bags.is_null(row);
            let Some(row) = (0..bags.len()).find(|&row| is_dropped_as_empty(row)) else { continue };

            let shown = self.input_row_text(row);
            let bag = self.sources.excerpt(item.value.span);
            let sentence = format!("FLATTEN dropped the row {shown}, because `{bag}` is empty.");
            self.explain(Case::EmptyBag { flatten }, self.input_row(0, row), sentence);
        }
    }

    /// A row that a GROUP or a DISTINCT made from several rows of one input.
    fn find_merged_rows(&mut self) {
        let has_two_of_one_input = |parents: &[Parent]| parents.windows(2).any(|pair| pair[0].input == pair[1].input);
        if let Some(row) = self.first_row_whose_parents(has_two_of_one_input) {
            self.add(Case::Several, vec![row]);
        }
    }

    /// What shows why one groups: several groups of several rows, whose keys differ in each of their fields.
    fn find_reasons_to_group(&mut self, key_exprs: &[Vec<Expr>]) {
        let [key_fields] = key_exprs else { return };
        let groups: Vec<RowId> = (0..self.trial.row_count(self.id)).map(|row| self.output_row(row)).collect();
        let size = |group: &RowId| self.trial.parents_by_input(*group).len();

        let of_several: Vec<RowId> = groups.iter().copied().filter(|group| size(group) > 1).take(2).collect();
        let large = groups.iter().copied().find(|group| size(group) > 2);
        if of_several.len() == 2 {
            self.add(Case::SeveralTwice, of_several);
        }
        // GROUP ALL has one group whatever the sample is, so more rows would show nothing new.
        if let Some(large) = large.filter(|_| key_fields.iter().any(Expr::reads_row)) {
            self.add(Case::LargeGroup, vec![large]);
        }

        if key_fields.len() < 2 || groups.is_empty() {
            return;
        }
        let keys = self.trial.nodes[self.id].rows.field(0).as_rows();
        for field in 0..key_fields.len() {
            let values = keys.field(field);
            let first = values.value(0);
            if let Some(other) = (1..values.len()).find(|&row| values.value(row) != first) {
                self.add(Case::KeyVaries { field }, vec![groups[0], groups[other]]);
            }
        }
    }

    /// A group of a COGROUP that has rows in all of its bags.
    fn find_key_of_every_input(&mut self) {
        let input_count = self.node.inputs.len();
        if input_count < 2 {
            return;
        }

        let has_every_input = |parents: &[Parent]| (0..input_count).all(|input| has_parent_in(parents, input));
        if let Some(row) = self.first_row_whose_parents(has_every_input) {
            self.add(Case::Match, vec![row]);
        }
    }

    /// A group whose key is null.
    fn find_null_group(&mut self) {
        let keys = self.trial.nodes[self.id].rows.field(0);
        let Some(row) = first_null(&keys) else { return };

        let sentence = if self.node.inputs.len() == 1 {
            "The rows whose key is null form one group."
        } else {
            "Null keys from different inputs do not meet: those of each input form a group of their own."
        };
        self.explain(Case::NullKey { input: 0 }, self.output_row(row), sentence);
    }

    /// A group whose key is not null, and whose bag for `input` is empty.
    fn find_group_without(&mut self, input: usize) {
        let keys = self.trial.nodes[self.id].rows.field(0);
        let has_input = |row: usize| has_parent_in(&self.trial.parents_by_input(self.output_row(row)), input);
        let Some(row) = (0..keys.len()).find(|&row| !keys.is_null(row) && !has_input(row)) else { return };

        let name = self.input_name(input);
        let key = in_sentence(&keys.value(row));
        let sentence = format!("No row of `{name}` here has the key {key}, so its bag is empty.");
        self.explain(Case::Unmatched { input }, self.output_row(row), sentence);
    }

    /// Looks among the `keys` of one side of a JOIN for a null, for a key with no match, and for a key with one.
    fn inspect_join_side(&mut self, join: &Join, side: usize, keys: &Batch) {
        let matches = self.children_by_row(side);
        let name = self.input_name(side);
        let other = self.input_name(if side == LEFT { RIGHT } else { LEFT });
        let outcome = if join.kind.keeps_unmatched(side) {
            format!("the outer JOIN put nulls in the fields of `{other}`")
        } else {
            "JOIN left its row out".to_owned()
        };

        if let Some(row) = (0..keys.len()).find(|&row| key_has_null(keys, row)) {
            let sentence = format!("A null key of `{name}` matches nothing, not even another null, so {outcome}.");
            self.explain(Case::NullKey { input: side }, self.input_row(side, row), sentence);
        }

        if let Some(row) = (0..keys.len()).find(|&row| !key_has_null(keys, row) && matches[row].is_empty()) {
            let key = in_sentence(&key_at(keys, row));
            let sentence = format!("The key {key} of `{name}` is in no row of `{other}` here, so {outcome}.");
            self.explain(Case::Unmatched { input: side }, self.input_row(side, row), sentence);
        }

        // A match has a row of each side, so it is enough to look from one.
        if side == LEFT
            && let Some(&pair) = matches.iter().flatten().next()
        {
            self.add(Case::Match, vec![pair]);
        }
    }

    /// A row whose first key in an ORDER is null.
    fn find_null_sort_key(&mut self, key_exprs: &[Expr]) {
        let first_keys = self.evaluate(0, key_exprs).field(0);
        if let Some(row) = first_null(&first_keys) {
            let sentence = "A null key sorts as less than any other.";
            self.explain(Case::NullKey { input: 0 }, self.input_row(0, row), sentence);
        }
    }

    /// For each row of an input, the node's rows that were made from it.
    ///
    /// Only rows with a parent in every input count, so a row that an outer JOIN filled with nulls does not.
    fn children_by_row(&self, input: usize) -> Vec<Vec<RowId>> {
        let mut children = vec![Vec::new(); self.trial.input_rows(self.id, input).len()];
        for row in 0..self.trial.row_count(self.id) {
            let child = self.output_row(row);
            let parents = self.trial.parents_by_input(child);
            if parents.len() == self.node.inputs.len() {
                children[parents[input].row].push(child);
            }
        }
        children
    }

    /// The first of the node's rows whose parents pass `test`.
    fn first_row_whose_parents(&self, test: impl Fn(&[Parent]) -> bool) -> Option<RowId> {
        let mut rows = (0..self.trial.row_count(self.id)).map(|row| self.output_row(row));
        rows.find(|&row| test(&self.trial.parents_by_input(row)))
    }

    fn input_name(&self, input: usize) -> String {
        self.trial.plan.label(self.node.inputs[input])
    }

    /// A row of the first input, as it is written in a sentence.
    fn input_row_text(&self, row: usize) -> String {
        let fields = self.trial.input_rows(self.id, 0).row(row);
        in_sentence(&Value::Tuple(fields))
    }
}

fn has_parent_in(parents: &[Parent], input: usize) -> bool {
    parents.iter().any(|parent| parent.input == input)
}

fn first_null(column: &Column) -> Option<usize> {
    (0..column.len()).find(|&row| column.is_null(row))
}
