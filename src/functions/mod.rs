//! Functions: what one is, how a name finds it, and a file for each family of builtins.
//!
//! The `Registry` finds the `Definition` for a name. A definition has an `Overload` for each list of parameters that it
//! takes. An overload's `Kernel` does the work: on the columns of a `Call`, or for an `Aggregate`, in an `Accumulator`.

#[macro_use]
mod typed;

mod accumulators;
mod aggregate_kernel;
mod aggregates;
mod bag_sets;
mod bloom;
mod call;
mod collections;
mod datafu;
mod date_slips;
mod datetime;
mod decimal_fold;
pub mod distinct_count;
mod exact;
pub mod hive;
mod java;
mod key_filter;
mod large_bags;
mod long_sum;
mod maps;
mod math;
mod numbers_as_text;
mod overload;
mod patterns;
mod piggybank;
mod quantiles;
mod reference;
mod registry;
mod statistics;
mod strings;
mod task;
mod variance;
mod window;

pub use aggregate_kernel::{Accumulator, Aggregate, Reads};
pub use call::{Call, Signature};
pub use java::date_pattern::DatePattern;
pub use java::regex::Patterns;
pub use large_bags::{BagStore, BagWriter};
pub use numbers_as_text::Ordered;
pub use overload::{ANY, Effect, Kernel, Overload};
pub use patterns::check_pattern;
pub use reference::{families, reference_page};
pub use registry::{BUILTIN_PACKAGE, Bound, Definition, Registry, Resolver, native, native_name};
pub use task::{FIX_MARK, Task, Warning, Warnings};
