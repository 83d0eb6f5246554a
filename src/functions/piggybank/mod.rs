//! Piggybank's functions, under their Java names.

mod access_logs;
mod choices;
mod datetimes;
mod math;
mod number_tests;
mod over;
mod strings;
mod tuples;
pub(super) mod xml;

pub use datetimes::from_iso;

use super::registry::Builtins;

pub const PACKAGE: &str = "org.apache.pig.piggybank.evaluation";

pub fn register(library: &mut Builtins) {
    for (package, register) in [
        ("", over::register as fn(&mut Builtins)),
        ("", tuples::register),
        ("", number_tests::register),
        (".string", strings::register),
        (".math", math::register),
        (".datetime", datetimes::register_days),
        (".datetime.convert", datetimes::register_conversions),
        (".datetime.diff", datetimes::register_differences),
        (".datetime.truncate", datetimes::register_truncations),
        (".xml", xml::register),
        (".decode", choices::register),
        (".stats", |library| library.add_builtins(&["COR", "COV"])),
        (".util", |library| library.add_builtins(&["Top=TOP", "ToTuple=TOTUPLE"])),
        (".util.apachelogparser", access_logs::register),
    ] {
        library.enter_package(PACKAGE.to_owned() + package);
        register(library);
    }
}
