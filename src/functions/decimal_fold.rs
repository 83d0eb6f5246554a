//! SUM, MIN and MAX of bigdecimals, in 128 bits for as long as they fit.

use arrow_buffer::NullBuffer;

use super::Accumulator;
use super::accumulators::{ValueFold, for_each_present};
use crate::batch::{Column, Data, Decimals};
use crate::types::{Decimal, Value};

pub struct DecimalFold<Combine> {
    totals: Vec<Option<Decimal>>,
    /// Gives `None` if the result does not fit.
    combine: Combine,
    /// Has the values that `totals` had no room for.
    large: Box<ValueFold>,
    has_large: bool,
}

impl<Combine: Fn(Decimal, Decimal) -> Option<Decimal> + Send> DecimalFold<Combine> {
    /// `combine_large` does for any bigdecimals what `combine` does.
    pub fn boxed(combine: Combine, combine_large: fn(Value, Value) -> Value) -> Box<Self> {
        Box::new(DecimalFold { totals: Vec::new(), combine, large: ValueFold::boxed(combine_large), has_large: false })
    }

    fn add_large(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.has_large = true;
        self.large.update(groups, group_count, values);
    }
}

impl<Combine: Fn(Decimal, Decimal) -> Option<Decimal> + Send> Accumulator for DecimalFold<Combine> {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.totals.resize(group_count, None);
        let numbers = match &values.data {
            Data::Decimal(numbers) => numbers,
            Data::Null(_) => return,
            _ => return self.add_large(groups, group_count, values),
        };

        let totals = &mut self.totals[..];
        let mut full_groups = Vec::new();
        let mut full_totals = Vec::new();
        for_each_present(groups, values, numbers.iter(), |group, number| match &mut totals[group] {
            Some(total) => match (self.combine)(*total, number) {
                Some(combined) => *total = combined,
                None => {
                    full_groups.push(group as u32);
                    full_totals.push(Value::from(std::mem::replace(total, number)));
                }
            },
            none => *none = Some(number),
        });

        if !full_groups.is_empty() {
            self.add_large(&full_groups, group_count, &Column::from_values(full_totals));
        }
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.update(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        let mut totals = std::mem::take(&mut self.totals);
        totals.resize(group_count, None);

        let numbers = Decimals::try_collect(totals.iter().map(|total| Some(total.unwrap_or_default())));
        let nulls: NullBuffer = totals.iter().map(Option::is_some).collect();
        let small = Column::new(Data::Decimal(numbers.expect("each group has a number")), Some(nulls));
        if !self.has_large {
            return small;
        }

        self.large.update(&Vec::from_iter(0..group_count as u32), group_count, &small);
        self.large.state(group_count)
    }
}
