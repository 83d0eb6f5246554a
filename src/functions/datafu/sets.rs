//! Bags taken as sets.

use super::{like_first_bag, several_bags};
use crate::functions::bag_sets::Membership;
use crate::functions::registry::Builtins;

pub fn register(library: &mut Builtins) {
    let of_bags =
        |membership: Membership| [membership.overload(several_bags()).variadic().described_by(like_first_bag)];

    library.add(
        "SetUnion",
        "The distinct tuples that are in any bag. A null counts as empty.",
        of_bags(Membership::Any),
    );
    library.add(
        "SetIntersect",
        "The distinct tuples that are in every bag. The bags need not be sorted.",
        of_bags(Membership::All),
    );
    library.add(
        "SetDifference",
        "The distinct tuples of the first bag that are in no other.",
        of_bags(Membership::OnlyFirst),
    );
}
