//! The functions whose parameters have fixed types, each with its Pig Latin.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::casts::{cast, is_integer, is_moment, is_number, is_text};
use super::sql::{Level, Sql};
use super::{aggregates, calls, table_functions};
use crate::types::hive_type::HiveType;

/// The names, the parameters' types, the result's, and Pig Latin in which `{0}` is the first argument. A function's
/// name alone takes all the arguments. `…` repeats a parameter.
#[rustfmt::skip]
const SIGNATURES: &[(&str, &str, &str, &str)] = &[
    ("length char_length character_length", "string", "int", "hive.length"),
    ("octet_length", "binary", "int", "(int)SIZE({0})"),
    ("upper ucase", "string", "string", "UPPER"),
    ("lower lcase", "string", "string", "LOWER"),
    ("initcap", "string", "string", "hive.initcap"),
    ("trim", "string", "string", "LTRIM(RTRIM({0}))"),
    ("ltrim", "string", "string", "LTRIM"),
    ("rtrim", "string", "string", "RTRIM"),
    ("concat", "string", "string", "{0}"),
    ("concat", "string string …", "string", "CONCAT"),
    ("substr substring", "string int", "string", "hive.substr"),
    ("substr substring", "string int int", "string", "hive.substr"),
    ("left", "string int", "string", "hive.substr({0}, 1, {1})"),
    ("right", "string int", "string", "hive.substr({0}, -({1} + 0), {1})"),
    ("substring_index", "string string int", "string", "hive.substring_index"),
    ("instr", "string string", "int", "hive.locate({1}, {0}, 1)"),
    ("locate", "string string", "int", "hive.locate({0}, {1}, 1)"),
    ("locate", "string string int", "int", "hive.locate"),
    ("find_in_set", "string string", "int", "hive.find_in_set"),
    ("lpad", "string int string", "string", "hive.lpad"),
    ("rpad", "string int string", "string", "hive.rpad"),
    ("repeat", "string int", "string", "hive.repeat"),
    ("space", "int", "string", "hive.repeat(' ', {0})"),
    ("reverse", "string", "string", "hive.reverse"),
    ("replace", "string string", "string", "hive.replace({0}, {1}, '')"),
    ("replace", "string string string", "string", "hive.replace"),
    ("translate", "string string string", "string", "hive.translate"),
    ("ascii", "string", "int", "hive.ascii"),
    ("chr char", "bigint", "string", "hive.chr"),
    ("levenshtein", "string string", "int", "hive.levenshtein"),
    ("regexp_extract", "string string", "string", "hive.regexp_extract({0}, {1}, 1)"),
    ("regexp_extract", "string string int", "string", "hive.regexp_extract"),
    ("regexp_replace", "string string string", "string", "REPLACE"),
    ("split", "string string", "array<string>", "STRSPLITTOBAG({0}, {1}, -1)"),
    ("str_to_map", "string", "map<string,string>", "hive.entries_to_map(STRSPLITTOBAG({0}, ',', -1), ':')"),
    ("str_to_map", "string string string", "map<string,string>", "hive.entries_to_map(STRSPLITTOBAG({0}, {1}, -1), {2})"),
    ("format_number", "double int", "string", "SPRINTF(CONCAT('%,.', (chararray){1}, 'f'), ROUND_TO({0}, {1}))"),
    ("get_json_object", "string string", "string", "hive.get_json_object"),
    ("hex", "bigint", "string", "SPRINTF('%X', {0})"),
    ("hex", "string", "string", "hive.hex"),
    ("base64", "string", "string", "hive.base64"),
    ("unbase64", "string", "binary", "hive.binary(hive.unbase64({0}))"),
    ("md5", "string", "string", "hive.md5"),
    ("sha sha1", "string", "string", "hive.sha1"),
    ("sha2", "string int", "string", "hive.sha2"),
    ("crc32", "string", "bigint", "hive.crc32"),

    ("sqrt", "double", "double", "SQRT"),
    ("cbrt", "double", "double", "CBRT"),
    ("exp", "double", "double", "EXP"),
    ("pow power", "double double", "double", "hive.pow"),
    ("ln log", "double", "double", "LOG(hive.positive({0}))"),
    ("log", "double double", "double", "(LOG(hive.positive({1})) / LOG(hive.positive({0})))"),
    ("log2", "double", "double", "(LOG(hive.positive({0})) / LOG(2.0))"),
    ("log10", "double", "double", "LOG10(hive.positive({0}))"),
    ("sin", "double", "double", "SIN"),
    ("cos", "double", "double", "COS"),
    ("tan", "double", "double", "TAN"),
    ("asin", "double", "double", "ASIN"),
    ("acos", "double", "double", "ACOS"),
    ("atan", "double", "double", "ATAN"),
    ("atan2", "double double", "double", "hive.atan2"),
    ("degrees", "double", "double", "({0} * 57.29577951308232)"),
    ("radians", "double", "double", "({0} * 0.017453292519943295)"),
    ("pi", "", "double", "3.141592653589793"),
    ("e", "", "double", "2.718281828459045"),
    ("sign signum", "double", "double", "hive.sign"),
    ("rand", "", "double", "RANDOM"),

    ("current_timestamp now", "", "timestamp", "CurrentTime"),
    ("current_date", "", "date", "hive.date(CurrentTime())"),
    ("to_date", "timestamp", "date", "hive.date"),
    ("to_date", "string string", "date", "hive.date(hive.timestamp({0}, {1}))"),
    ("to_timestamp", "timestamp", "timestamp", "{0}"),
    ("to_timestamp", "string string", "timestamp", "hive.timestamp"),
    ("year", "timestamp", "int", "GetYear"),
    ("quarter", "timestamp", "int", "((GetMonth({0}) + 2) / 3)"),
    ("month", "timestamp", "int", "GetMonth"),
    ("day dayofmonth", "timestamp", "int", "GetDay"),
    ("hour", "timestamp", "int", "GetHour"),
    ("minute", "timestamp", "int", "GetMinute"),
    ("second", "timestamp", "int", "GetSecond"),
    ("weekofyear week", "timestamp", "int", "GetWeek"),
    ("dayofweek", "timestamp", "int", "hive.dayofweek"),
    ("dayofyear", "timestamp", "int", "hive.dayofyear"),
    ("datediff", "timestamp timestamp", "int", "(hive.days({0}) - hive.days({1}))"),
    ("date_add", "timestamp int", "date", "hive.date_add"),
    ("date_sub", "timestamp int", "date", "hive.date_add({0}, 0 - {1})"),
    ("add_months", "timestamp int", "date", "hive.add_months"),
    ("months_between", "timestamp timestamp", "double", "hive.months_between"),
    ("last_day", "timestamp", "date", "hive.last_day"),
    ("trunc", "timestamp string", "date", "hive.trunc"),
    ("date_format", "timestamp string", "string", "ToString"),
    ("from_unixtime", "bigint", "string", "hive.timestamp_text(ToDate({0} * 1000L))"),
    ("from_unixtime", "bigint string", "string", "ToString(ToDate({0} * 1000L), {1})"),
    ("unix_timestamp", "", "bigint", "ToUnixTime(CurrentTime())"),
    ("unix_timestamp to_unix_timestamp", "timestamp", "bigint", "ToUnixTime"),
    ("unix_timestamp to_unix_timestamp", "timestamp string", "bigint", "ToUnixTime({0})"),
    ("unix_timestamp to_unix_timestamp", "string string", "bigint", "ToUnixTime(hive.timestamp({0}, {1}))"),
    ("from_utc_timestamp", "timestamp string", "timestamp", "hive.convert_zone({0}, 'UTC', {1})"),
    ("to_utc_timestamp", "timestamp string", "timestamp", "hive.convert_zone({0}, {1}, 'UTC')"),
];

pub fn function_names() -> Vec<String> {
    let lists =
        SIGNATURES.iter().map(|signature| signature.0).chain([calls::NAMES, aggregates::NAMES, table_functions::NAMES]);
    BTreeSet::from_iter(lists.flat_map(str::split_whitespace).map(str::to_owned)).into_iter().collect()
}

/// How far an argument is from a parameter, if SQL converts it unasked.
fn distance(from: &HiveType, to: &HiveType) -> Option<usize> {
    let are = |is: fn(&HiveType) -> bool| is(from) && is(to);
    match () {
        () if from == to || *from == HiveType::Void || are(is_text) || are(is_moment) || are(is_integer) => Some(0),
        () if are(is_number) || *to == HiveType::String && !from.to_pig().is_complex() => {
            Some(2 + usize::from(is_moment(from)))
        }
        () => is_text(from).then_some(1),
    }
}

/// `None` if no signature has the name.
pub fn call(name: &str, arguments: &[Sql]) -> Result<Option<Sql>> {
    let named = Vec::from_iter(SIGNATURES.iter().filter(|(names, ..)| names.split(' ').any(|own| own == name)));
    let fit = |parameters: &str| {
        let mut types = Vec::from_iter(parameters.split_whitespace().filter_map(|ty| HiveType::parse(ty).ok()));
        if parameters.ends_with('…') {
            types.resize(arguments.len().max(types.len()), types.last()?.clone());
        }
        let distances = arguments.iter().zip(&types).map(|(argument, ty)| distance(&argument.ty, ty));
        Some((distances.sum::<Option<usize>>().filter(|_| types.len() == arguments.len())?, types))
    };
    let best = named
        .iter()
        .filter_map(|(_, parameters, result, pig)| Some((fit(parameters)?, result, pig)))
        .min_by_key(|fit| fit.0.0);
    let Some(((_, types), result, pig)) = best else {
        let given = Vec::from_iter(arguments.iter().map(|argument| argument.ty.to_string())).join(", ");
        let taken =
            Vec::from_iter(named.iter().map(|(_, parameters, ..)| format!("({})", parameters.replace(' ', ", "))));
        return if named.is_empty() { Ok(None) } else { bail!("{name} takes {}, not ({given})", taken.join(" or ")) };
    };
    let arguments =
        arguments.iter().zip(&types).map(|(argument, ty)| cast(argument.clone(), ty)).collect::<Result<Vec<Sql>>>()?;
    let result = HiveType::parse(result)?;
    let is_name = pig.starts_with(char::is_alphabetic) && !pig.contains('(');
    let value =
        if is_name { Sql::call(pig, &arguments, result.clone()) } else { filled_in(pig, &arguments, result.clone()) };
    // Pig does not know what every function's bag holds.
    Ok(Some(if matches!(result, HiveType::Array(_)) { value.pig_cast(result) } else { value }))
}

pub fn filled_in(template: &str, arguments: &[Sql], ty: HiveType) -> Sql {
    let (mut parts, mut text) = (template.split(['{', '}']).peekable(), String::new());
    while let Some(before) = parts.next() {
        text.push_str(before);
        let Some(argument) = parts.next().and_then(|number| arguments.get(number.parse::<usize>().ok()?)) else {
            break;
        };
        let is_alone = before.ends_with('(') || before.ends_with(", ");
        let is_alone = is_alone && parts.peek().is_some_and(|after| after.starts_with([')', ',']));
        text.push_str(&if is_alone { argument.text.clone() } else { argument.above(Level::Sign) });
    }
    Sql::new(text, ty, if template.starts_with("(int)") { Level::Sign } else { Level::Atom })
}
