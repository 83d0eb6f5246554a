//! The functions whose parameters have fixed types.

use std::f64::consts::{E, PI};

use anyhow::{Result, bail};

use super::formula::Formula::{self, *};
use super::types_of;
use crate::bind::sql::casts::cast;
use crate::bind::sql::sharing::share_beside;
use crate::bind::sql::typed::Typed;
use crate::bind::sql::types::{is_complex, is_integer, is_moment, is_number, is_text};
use crate::expr::Expr;
use crate::syntax::pig::ast::Arithmetic::{Add, Divide, Multiply, Subtract};
use crate::types::calendar::{MILLIS_PER_DAY, MILLIS_PER_HOUR, MILLIS_PER_MINUTE};
use crate::types::hive_type::HiveType;

/// As the limit of STRSPLITTOBAG.
const ALL_PARTS: Formula = Int(-1);
const MILLIS_IN_SECOND: Formula = Long(1000);

/// The text of the number.
const XPATH_NUMBER: Formula =
    Call("hive.xpath_string", &[Arg(0), Call("CONCAT", &[Text("number("), Arg(1), Text(")")])]);
const MOMENT_OF_SECONDS: Formula = Call("ToDate", &[Calculate(&Arg(0), Multiply, &MILLIS_IN_SECOND)]);

/// The function's names, its parameters' types, its result's, and how it is computed. `…` repeats a parameter, and
/// a `date` may be a timestamp.
type Signature = (&'static str, &'static str, &'static str, Formula);

#[rustfmt::skip]
const SIGNATURES: &[Signature] = &[
    ("length char_length character_length", "string", "int", Same("hive.length")),
    ("octet_length length", "binary", "int", Call("SIZE", &[Arg(0)])),
    ("upper ucase", "string", "string", Same("UPPER")),
    ("lower lcase", "string", "string", Same("LOWER")),
    ("initcap", "string", "string", Same("hive.initcap")),
    ("trim", "string", "string", Call("LTRIM", &[Call("RTRIM", &[Arg(0)])])),
    ("ltrim", "string", "string", Same("LTRIM")),
    ("rtrim", "string", "string", Same("RTRIM")),
    ("trim", "string string", "string", Call("hive.ltrim", &[Call("hive.rtrim", &[Arg(0), Arg(1)]), Arg(1)])),
    ("ltrim", "string string", "string", Same("hive.ltrim")),
    ("rtrim", "string string", "string", Same("hive.rtrim")),
    ("concat", "string", "string", Arg(0)),
    ("concat", "string string …", "string", Same("CONCAT")),
    ("substr substring", "string int", "string", Same("hive.substr")),
    ("substr substring", "string int int", "string", Same("hive.substr")),
    ("substr substring", "binary int", "binary", Call("hive.binary", &[Call("hive.sub_bytes", &[Arg(0), Arg(1), Int(i32::MAX)])])),
    ("substr substring", "binary int int", "binary", Call("hive.binary", &[Same("hive.sub_bytes")])),
    ("left", "string int", "string", Call("hive.substr", &[Arg(0), Int(1), Arg(1)])),
    ("right", "string int", "string", Call("hive.reverse", &[Call("hive.substr", &[Call("hive.reverse", &[Arg(0)]), Int(1), Arg(1)])])),
    ("substring_index", "string string int", "string", Same("hive.substring_index")),
    ("instr", "string string", "int", Call("hive.locate", &[Arg(1), Arg(0), Int(1)])),
    ("locate", "string string", "int", Call("hive.locate", &[Arg(0), Arg(1), Int(1)])),
    ("find_in_set", "string string", "int", Same("hive.find_in_set")),
    ("lpad", "string int string", "string", Same("hive.lpad")),
    ("rpad", "string int string", "string", Same("hive.rpad")),
    ("repeat", "string int", "string", Same("hive.repeat")),
    ("space", "int", "string", Call("hive.repeat", &[Text(" "), Arg(0)])),
    ("reverse", "string", "string", Same("hive.reverse")),
    ("replace", "string string", "string", Call("hive.replace", &[Arg(0), Arg(1), Text("")])),
    ("replace", "string string string", "string", Same("hive.replace")),
    ("translate", "string string string", "string", Same("hive.translate")),
    ("ascii", "string", "int", Same("hive.ascii")),
    ("chr char", "bigint", "string", Same("hive.chr")),
    ("levenshtein", "string string", "int", Same("hive.levenshtein")),
    ("soundex", "string", "string", Same("hive.soundex")),
    ("quote", "string", "string", Call("CONCAT", &[Text("'"), Call("hive.replace", &[Arg(0), Text("'"), Text(r"\'")]), Text("'")])),
    ("regexp_extract", "string string", "string", Call("hive.regexp_extract", &[Arg(0), Arg(1), Int(1)])),
    ("regexp_extract", "string string int", "string", Same("hive.regexp_extract")),
    ("regexp_replace", "string string string", "string", Same("REPLACE")),
    ("split", "string string", "array<string>", Call("STRSPLITTOBAG", &[Arg(0), Arg(1), ALL_PARTS])),
    ("str_to_map", "string", "map<string,string>",
        Call("hive.entries_to_map", &[Call("STRSPLITTOBAG", &[Arg(0), Text(","), ALL_PARTS]), Text(":")])),
    ("str_to_map", "string string", "map<string,string>",
        Call("hive.entries_to_map", &[Call("STRSPLITTOBAG", &[Arg(0), Arg(1), ALL_PARTS]), Text(":")])),
    ("str_to_map", "string string string", "map<string,string>",
        Call("hive.entries_to_map", &[Call("STRSPLITTOBAG", &[Arg(0), Arg(1), ALL_PARTS]), Arg(2)])),
    ("get_json_object", "string string", "string", Same("hive.get_json_object")),
    ("xpath", "string string", "array<string>", Same("hive.xpath")),
    ("xpath_string", "string string", "string", Same("hive.xpath_string")),
    ("xpath_boolean", "string string", "boolean",
        Call("hive.xpath_string", &[Arg(0), Call("CONCAT", &[Text("boolean("), Arg(1), Text(")")])])),
    ("xpath_double xpath_number", "string string", "double", XPATH_NUMBER),
    ("xpath_float", "string string", "float", XPATH_NUMBER),
    ("bin", "bigint", "string", Call("hive.conv", &[Call("SPRINTF", &[Text("%X"), Arg(0)]), Int(16), Int(2)])),
    ("conv", "string int int", "string", Same("hive.conv")),
    ("unhex", "string", "binary", Call("hive.binary", &[Same("hive.unhex")])),
    ("encode", "string string", "binary", Call("hive.binary", &[Same("hive.encode")])),
    ("decode", "string string", "string", Same("hive.decode")),
    ("hex", "string", "string", Same("hive.hex")),
    ("hex", "bigint", "string", Call("SPRINTF", &[Text("%X"), Arg(0)])),
    ("base64", "string", "string", Same("hive.base64")),
    ("unbase64", "string", "binary", Call("hive.binary", &[Call("hive.unbase64", &[Arg(0)])])),
    ("aes_encrypt", "string string", "binary", Call("hive.binary", &[Same("hive.aes_encrypt")])),
    ("aes_decrypt", "string string", "binary", Call("hive.binary", &[Same("hive.aes_decrypt")])),
    ("uuid", "", "string", Same("hive.uuid")),
    ("md5", "string", "string", Same("hive.md5")),
    ("sha sha1", "string", "string", Same("hive.sha1")),
    ("sha2", "string int", "string", Same("hive.sha2")),
    ("crc32", "string", "bigint", Same("hive.crc32")),

    ("sqrt", "double", "double", Call("hive.number", &[Same("SQRT")])),
    ("cbrt", "double", "double", Same("CBRT")),
    ("exp", "double", "double", Same("EXP")),
    ("pow power", "double double", "double", Same("hive.pow")),
    ("ln log", "double", "double", Call("LOG", &[Call("hive.positive", &[Arg(0)])])),
    ("log", "double double", "double", Same("hive.log")),
    ("log2", "double", "double",
        Calculate(&Call("LOG", &[Call("hive.positive", &[Arg(0)])]), Divide, &Call("LOG", &[Double(2.0)]))),
    ("log10", "double", "double", Call("LOG10", &[Call("hive.positive", &[Arg(0)])])),
    ("sin", "double", "double", Same("SIN")),
    ("cos", "double", "double", Same("COS")),
    ("tan", "double", "double", Same("TAN")),
    ("sinh", "double", "double", Same("SINH")),
    ("cosh", "double", "double", Same("COSH")),
    ("tanh", "double", "double", Same("TANH")),
    ("asin", "double", "double", Call("hive.number", &[Same("ASIN")])),
    ("acos", "double", "double", Call("hive.number", &[Same("ACOS")])),
    ("atan", "double", "double", Same("ATAN")),
    ("atan2", "double double", "double", Same("hive.atan2")),
    ("degrees", "double", "double", Calculate(&Arg(0), Multiply, &Double(180.0 / PI))),
    ("radians", "double", "double", Calculate(&Arg(0), Multiply, &Double(PI / 180.0))),
    ("pi", "", "double", Double(PI)),
    ("e", "", "double", Double(E)),
    ("sign signum", "double", "double", Same("hive.sign")),
    ("factorial", "int", "bigint", Same("hive.factorial")),
    ("width_bucket", "double double double int", "int", Same("hive.width_bucket")),
    ("shiftleft", "int int", "int", Same("hive.shiftleft")),
    ("shiftleft", "bigint int", "bigint", Same("hive.shiftleft")),
    ("shiftright", "int int", "int", Same("hive.shiftright")),
    ("shiftright", "bigint int", "bigint", Same("hive.shiftright")),
    ("shiftrightunsigned", "int int", "int", Same("hive.shiftrightunsigned")),
    ("shiftrightunsigned", "bigint int", "bigint", Same("hive.shiftrightunsigned")),
    ("rand", "", "double", Same("RANDOM")),

    ("current_timestamp now", "", "timestamp", Same("CurrentTime")),
    ("current_date", "", "date", Call("hive.date", &[Call("CurrentTime", &[])])),
    ("to_date", "date", "date", Same("hive.date")),
    ("to_date", "string string", "date", Call("hive.date", &[Call("hive.timestamp", &[Arg(0), Arg(1)])])),
    ("to_timestamp", "timestamp", "timestamp", Arg(0)),
    ("to_timestamp", "string string", "timestamp", Same("hive.timestamp")),
    ("year", "date", "int", Same("GetYear")),
    ("quarter", "date", "int", Calculate(&Calculate(&Call("GetMonth", &[Arg(0)]), Add, &Int(2)), Divide, &Int(3))),
    ("month", "date", "int", Same("GetMonth")),
    ("day dayofmonth", "date", "int", Same("GetDay")),
    ("hour", "timestamp", "int", Same("GetHour")),
    ("minute", "timestamp", "int", Same("GetMinute")),
    ("second", "timestamp", "int", Same("GetSecond")),
    ("weekofyear week", "date", "int", Same("GetWeek")),
    ("dayofweek", "date", "int", Same("hive.dayofweek")),
    ("dayofyear", "date", "int", Same("hive.dayofyear")),
    ("datediff", "date date", "int",
        Calculate(&Call("hive.days", &[Arg(0)]), Subtract, &Call("hive.days", &[Arg(1)]))),
    ("date_add", "date int", "date", Same("hive.date_add")),
    ("date_sub", "date int", "date", Call("hive.date_add", &[Arg(0), Calculate(&Int(0), Subtract, &Arg(1))])),
    ("add_months", "date int", "date", Call("hive.date", &[Same("hive.add_months")])),
    ("add_months", "timestamp int string", "string",
        Call("hive.date_format", &[Call("hive.add_months", &[Arg(0), Arg(1)]), Arg(2)])),
    ("next_day", "date string", "date", Same("hive.next_day")),
    ("months_between", "timestamp timestamp", "double", Same("hive.months_between")),
    ("last_day", "date", "date", Same("hive.last_day")),
    ("trunc", "date string", "date", Same("hive.trunc")),
    ("floor_year", "timestamp", "timestamp", Call("hive.trunc", &[Arg(0), Text("YEAR")])),
    ("floor_quarter", "timestamp", "timestamp", Call("hive.trunc", &[Arg(0), Text("QUARTER")])),
    ("floor_month", "timestamp", "timestamp", Call("hive.trunc", &[Arg(0), Text("MONTH")])),
    ("floor_week", "timestamp", "timestamp", Call("hive.floor_time", &[Arg(0), Long(7 * MILLIS_PER_DAY)])),
    ("floor_day", "timestamp", "timestamp", Same("hive.date")),
    ("floor_hour", "timestamp", "timestamp", Call("hive.floor_time", &[Arg(0), Long(MILLIS_PER_HOUR)])),
    ("floor_minute", "timestamp", "timestamp", Call("hive.floor_time", &[Arg(0), Long(MILLIS_PER_MINUTE)])),
    ("floor_second", "timestamp", "timestamp", Call("hive.floor_time", &[Arg(0), MILLIS_IN_SECOND])),
    ("date_format", "timestamp string", "string", Same("hive.date_format")),
    ("from_unixtime", "bigint", "string", Call("hive.date_format", &[MOMENT_OF_SECONDS, Text("uuuu-MM-dd HH:mm:ss")])),
    ("from_unixtime", "bigint string", "string", Call("hive.date_format", &[MOMENT_OF_SECONDS, Arg(1)])),
    ("unix_timestamp", "", "bigint", Call("hive.seconds", &[Call("CurrentTime", &[])])),
    ("unix_timestamp to_unix_timestamp", "timestamp", "bigint", Same("hive.seconds")),
    ("unix_timestamp to_unix_timestamp", "string", "bigint", Call("hive.seconds", &[Same("hive.whole_timestamp")])),
    ("unix_timestamp to_unix_timestamp", "timestamp string", "bigint", Call("hive.seconds", &[Arg(0)])),
    ("unix_timestamp to_unix_timestamp", "string string", "bigint", Call("hive.seconds", &[Same("hive.timestamp")])),
    ("from_utc_timestamp", "timestamp string", "timestamp", Call("hive.convert_zone", &[Arg(0), Text("UTC"), Arg(1)])),
    ("to_utc_timestamp", "timestamp string", "timestamp", Call("hive.convert_zone", &[Arg(0), Arg(1), Text("UTC")])),
];

/// What SQL does to an argument unasked, from the least to the most.
#[derive(Clone, Copy)]
enum Conversion {
    None,
    WithinKind,
    FromText,
    ToOtherKind,
    MomentToText,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    SIGNATURES.iter().flat_map(|(names, ..)| names.split(' '))
}

/// Calls the signature of this name that needs the least conversion.
pub fn call(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let named = || SIGNATURES.iter().filter(|(names, ..)| names.split(' ').any(|own| own == name));
    let fits = named().filter_map(|signature| Some((signature, fit(signature.1, &arguments)?)));

    let Some(((.., result, formula), (_, parameters))) = fits.min_by_key(|(_, (cost, _))| *cost) else {
        let taken = Vec::from_iter(named().map(|(_, parameters, ..)| format!("({})", parameters.replace(' ', ", "))));
        bail!("{name} takes {}, not ({})", taken.join(" or "), types_of(&arguments));
    };

    let arguments = arguments.into_iter().zip(&parameters).map(|(argument, ty)| {
        if is_moment(&argument.ty) && *ty == HiveType::Date { Ok(argument) } else { cast(argument, ty) }
    });
    let arguments = arguments.collect::<Result<Vec<Typed>>>()?;
    let build = |arguments: Vec<Typed>| {
        let arguments: Vec<Expr> = arguments.into_iter().map(|argument| argument.expr).collect();
        Ok(Typed::new(formula.build(&arguments)?, HiveType::parse(result)?))
    };

    if (0..arguments.len()).any(|index| formula.uses_of(index) > 1) {
        return share_beside(arguments, Vec::new(), |arguments, _| build(arguments));
    }
    build(arguments)
}

/// How much the arguments must be converted for these parameters, and the type that each then has.
fn fit(parameters: &str, arguments: &[Typed]) -> Option<(usize, Vec<HiveType>)> {
    let mut types: Vec<HiveType> = parameters.split_whitespace().filter_map(|ty| HiveType::parse(ty).ok()).collect();
    if parameters.ends_with('…') && arguments.len() > types.len() {
        types.resize(arguments.len(), types.last()?.clone());
    }
    if types.len() != arguments.len() {
        return None;
    }

    let costs = arguments.iter().zip(&types).map(|(argument, ty)| Some(conversion(&argument.ty, ty)? as usize));
    Some((costs.sum::<Option<usize>>()?, types))
}

fn conversion(from: &HiveType, to: &HiveType) -> Option<Conversion> {
    let both = |is_kind: fn(&HiveType) -> bool| is_kind(from) && is_kind(to);

    if from == to || *from == HiveType::Void || both(is_text) || both(is_moment) {
        Some(Conversion::None)
    } else if both(is_integer) {
        Some(Conversion::WithinKind)
    } else if *to == HiveType::String && is_moment(from) {
        Some(Conversion::MomentToText)
    } else if both(is_number) || (*to == HiveType::String && !is_complex(from)) {
        Some(Conversion::ToOtherKind)
    } else {
        is_text(from).then_some(Conversion::FromText)
    }
}
