//! The conversions in which Hive's rules are not Pig's.

use crate::functions::Overload;
use crate::functions::registry::Builtins;
use crate::functions::typed::{Slice, Text};
use crate::types::calendar::MILLIS_PER_SECOND;
use crate::types::hive_text::whole_number;
use crate::types::{DateTime, number};

/// In any case of letters. All other text is true.
const FALSE_TEXTS: [&[u8]; 5] = [b"", b"0", b"no", b"off", b"false"];

pub fn register(functions: &mut Builtins) {
    let boolean = typed!((text: Text) -> bool { Some(!FALSE_TEXTS.iter().any(|own| own.eq_ignore_ascii_case(text))) });
    functions.add_hive("boolean", [boolean]);

    let boolean_text =
        typed!((truth: i32) -> writes(out) { out.extend(if truth == 0 { "FALSE" } else { "TRUE" }.bytes()) });
    functions.add_hive("boolean_text", [boolean_text]);

    functions.add_hive("whole", [whole_of_text()]);
    functions.add_hive("within", [typed!((x: i64, bits: i32) -> i64 { (wrap(x, bits) == x).then_some(x) })]);
    functions.add_hive("wrap", [typed!((x: i64, bits: i32) -> i32 { Some(wrap(x, bits) as i32) })]);

    functions.add_hive("unpadded", [typed!((text: Text) -> Slice { Some(unpadded(text)) })]);
    functions
        .add_hive("seconds", [typed!((moment: DateTime) -> i64 { Some(moment.millis.div_euclid(MILLIS_PER_SECOND)) })]);
}

fn whole_of_text() -> Overload {
    typed!([call, out] (text: Text, bits: i32) -> i64 {
        let number = whole_number(number::trim(text)).filter(|&number| wrap(number, bits) == number);
        if number.is_none() && !text.is_empty() {
            call.warn("its value is not a whole number that fits the type");
        }
        number
    })
}

/// The lowest `bits` bits as a signed number.
fn wrap(x: i64, bits: i32) -> i64 {
    let dropped_bits = 64 - bits.clamp(1, 64);
    x << dropped_bits >> dropped_bits
}

/// A char is held without the spaces at its end.
fn unpadded(mut text: &[u8]) -> &[u8] {
    while let [start @ .., b' '] = text {
        text = start;
    }
    text
}
