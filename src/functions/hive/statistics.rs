//! SQL's variance and percentile.

use crate::functions::aggregates::over_values;
use crate::functions::collections::BAG;
use crate::functions::quantiles::{Between, quantile};
use crate::functions::registry::Builtins;
use crate::functions::variance::Variance;
use crate::types::Type;

pub fn register(functions: &mut Builtins) {
    functions.add_hive("var_pop", [over_values(&Type::Double, Type::Double, |_| Ok(Box::<Variance>::default()))]);
    functions.add_hive("percentile", [quantile(Between::Interpolated, vec![("values", BAG), ("share", Type::Double)])]);
}
