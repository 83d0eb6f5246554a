//! Calls, and the functions whose result's type follows their arguments'.

use anyhow::{Context, Result, bail, ensure};

use super::casts::{cast, common_type, comparable, decimal, digits, is_integer, rounded, unified};
use super::expressions::Scope;
use super::operators::{arithmetic, comparison, negated, number, subscript};
use super::signatures::{self, filled_in, function_names};
use super::sql::{Level, Sql};
use super::{Lowering, aggregates, table_functions};
use crate::hiveql::parser::{Node, Rule};
use crate::syntax::{Diagnostic, Located, Span};
use crate::types::hive_type::HiveType::{self, *};

pub const NAMES: &str = "if coalesce nvl ifnull nvl2 nullif isnull isnotnull greatest least abs negative positive round \
    bround floor ceil ceiling pmod mod hash printf concat_ws parse_url array map struct named_struct size element_at \
    array_contains sort_array map_keys map_values current_database";

pub fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|own| own == name)
}

impl Lowering<'_> {
    pub fn call(&mut self, node: &Node, scope: Scope) -> Result<Sql> {
        let name = node.first().name();
        if is_among(&name, aggregates::NAMES) {
            return self.aggregate(node, scope);
        }
        ensure!(
            !is_among(&name, table_functions::NAMES),
            "{name} gives rows, so it must be the only item of a SELECT, or follow LATERAL VIEW"
        );
        ensure!(
            !node.has(Rule::DISTINCT) && !node.has(Rule::asterisk),
            "only an aggregate takes DISTINCT, and only count takes `*`"
        );
        ensure!(
            !is_among(&name, "cube rollup grouping"),
            "pig does not have ROLLUP, CUBE or GROUPING SETS in HiveQL; Pig Latin has CUBE"
        );
        let arguments = self.expressions(node, scope)?;
        match (name.as_str(), &arguments[..]) {
            ("current_database", []) => Ok(Sql::string(self.scene.database)),
            ("rand", [Sql { literal: Some(seed), ty, .. }]) if is_integer(ty) => {
                let function = self.aliases.fresh("seeded_random");
                self.emit(format!("DEFINE {function} RANDOM('{seed}');"));
                Ok(Sql::call(&function, [], Double))
            }
            _ => call(&name, arguments).at(node.first().span()),
        }
    }
}

pub fn call(name: &str, arguments: Vec<Sql>) -> Result<Sql> {
    if let Some(value) = signatures::call(name, &arguments)? {
        return Ok(value);
    }
    let given = Vec::from_iter(arguments.iter().map(|argument| argument.ty.to_string())).join(", ");
    let found =
        [conditional, numeric, collection, textual].iter().find_map(|family| family(name, &arguments).transpose());
    match (found, HiveType::parse(name), &arguments[..]) {
        (Some(value), ..) => value,
        (None, Ok(ty), [only]) => cast(only.clone(), &ty),
        _ if is_among(name, NAMES) => bail!("{name} cannot take ({given})"),
        _ => {
            let error = Diagnostic::new(Span::default(), format!("there is no function named `{name}`"));
            bail!(
                error.help("SHOW FUNCTIONS lists them").suggest(name, function_names().iter().map(|own| own.as_str()))
            )
        }
    }
}

fn of_one_type(function: &str, arguments: &[Sql]) -> Result<Sql> {
    let arguments = unified(arguments.to_vec())?;
    Ok(Sql::call(function, &arguments, arguments[0].ty.clone()))
}

fn conditional(name: &str, arguments: &[Sql]) -> Result<Option<Sql>> {
    let choose = |condition: Sql, then: &Sql, otherwise: &Sql| {
        unified(vec![then.clone(), otherwise.clone()]).map(|values| condition.choose(&values[0], &values[1]))
    };
    Ok(Some(match (name, arguments) {
        ("if", [condition @ Sql { ty: Boolean | Void, .. }, then, otherwise]) => {
            choose(cast(condition.clone(), &Boolean)?, then, otherwise)?
        }
        ("nvl2", [value, then, otherwise]) => choose(value.is_null(true), then, otherwise)?,
        ("nullif", [value, other]) => choose(comparison(value.clone(), "=", other.clone())?, &Sql::null(), value)?,
        ("coalesce", [_, ..]) | ("nvl" | "ifnull", [_, _]) => of_one_type("hive.coalesce", arguments)?,
        ("greatest" | "least", [_, _, ..]) => of_one_type(&format!("hive.{name}"), arguments)?,
        ("isnull" | "isnotnull", [value]) => value.is_null(name == "isnotnull"),
        _ => return Ok(None),
    }))
}

fn numeric(name: &str, arguments: &[Sql]) -> Result<Option<Sql>> {
    Ok(Some(match (name, arguments) {
        ("positive", [x]) => number(x.clone())?,
        ("negative", [x]) => negated(x.clone())?,
        ("abs", [x]) => number(x.clone()).map(|x| Sql::call("ABS", [&x], x.ty.clone()))?,
        ("mod", [x, divisor]) => arithmetic(x.clone(), "%", divisor.clone())?,
        ("pmod", [x, divisor]) => {
            let rest = arithmetic(x.clone(), "%", divisor.clone())?;
            let raised = arithmetic(arithmetic(rest.clone(), "+", divisor.clone())?, "%", divisor.clone())?;
            comparison(rest.clone(), "<", Sql::int(0))?.choose(&cast(raised, &rest.ty)?, &rest)
        }
        ("round" | "bround", [x]) => round(name, number(x.clone())?, 0)?,
        ("round" | "bround", [x, places]) => {
            let places = places.literal.as_ref().and_then(|places| places.parse::<i8>().ok());
            round(
                name,
                number(x.clone())?,
                places.context("the number of decimals must be a small whole constant")?.into(),
            )?
        }
        ("floor" | "ceil" | "ceiling", [x]) => match number(x.clone())? {
            x if is_integer(&x.ty) => cast(x, &BigInt)?,
            x @ Sql { ty: Decimal(precision, scale), .. } => rounded(
                if name == "floor" { "hive.floor" } else { "hive.ceil" },
                &x,
                &decimal(precision - scale + 1, 0),
            ),
            x => Sql::call(if name == "floor" { "FLOOR" } else { "CEIL" }, [&x], Double).pig_cast(BigInt),
        },
        ("hash", [_, ..]) => Sql::call("hive.hash", &hashable(arguments), Int),
        _ => return Ok(None),
    }))
}

pub fn hashable(values: &[Sql]) -> Vec<Sql> {
    values
        .iter()
        .map(|value| if value.ty == Date { Sql::call("hive.days", [value], Int) } else { value.clone() })
        .collect()
}

fn round(name: &str, x: Sql, places: i32) -> Result<Sql> {
    let Some((whole, scale)) = digits(&x.ty) else {
        let half_up = (name == "round").then(|| Sql::int(4));
        return Ok(Sql::call("ROUND_TO", [&x, &Sql::int(places)].into_iter().chain(&half_up), x.ty.clone()));
    };
    let function = if name == "round" { "hive.decimal" } else { "hive.half_even" };
    let ty = decimal(whole + 1, scale.min(places.max(0) as u32));
    let exact = Sql::call(function, [&x, &Sql::int(whole + 1 + scale), &Sql::int(places)], ty);
    Ok(if places >= scale as i32 {
        x
    } else if is_integer(&x.ty) {
        exact.pig_cast(x.ty)
    } else {
        exact
    })
}

fn collection(name: &str, arguments: &[Sql]) -> Result<Option<Sql>> {
    let every_other = |start: usize| Vec::from_iter(arguments.iter().skip(start).step_by(2).cloned());
    let tuple = |names: Vec<_>, values: &[Sql]| {
        Sql::call(
            "TOTUPLE",
            values,
            Struct(names.into_iter().zip(values).map(|(name, value)| (name, value.ty.clone())).collect()),
        )
    };
    let known = |value: Sql| value.pig_cast(value.ty.clone());
    Ok(Some(match (name, arguments) {
        ("array", _) => {
            let element = common_type(arguments.iter().map(|value| &value.ty))?;
            known(Sql::call("TOBAG", &unified(arguments.to_vec())?, Array(element.into())))
        }
        ("map", _) if arguments.len().is_multiple_of(2) => {
            let [keys, values] = [unified(every_other(0))?, unified(every_other(1))?];
            let ty = Map(
                keys.first().map_or(String, |key| key.ty.clone()).into(),
                values.first().map_or(Void, |value| value.ty.clone()).into(),
            );
            let pairs = keys.into_iter().zip(values).map(|(key, value)| Ok([cast(key, &String)?, value]));
            known(Sql::call("TOMAP", &pairs.collect::<Result<Vec<_>>>()?.concat(), ty))
        }
        ("struct", [_, ..]) => tuple((1..=arguments.len()).map(|number| format!("col{number}")).collect(), arguments),
        ("named_struct", [_, ..]) if arguments.len().is_multiple_of(2) => {
            let names =
                every_other(0).into_iter().map(|name| crate::catalog::checked_name(&name.literal.unwrap_or_default()));
            tuple(names.collect::<Result<_>>().context("a struct's names must be constants")?, &every_other(1))
        }
        ("size", [Sql { ty: Array(_) | Map(..), .. }]) => {
            filled_in("hive.coalesce((int)SIZE({0}), -1)", arguments, Int)
        }
        ("element_at", [map @ Sql { ty: Map(..), .. }, key]) => subscript(map.clone(), key.clone())?,
        ("element_at", [array @ Sql { ty: Array(_), .. }, place]) => {
            let both = [array.clone(), cast(place.clone(), &Int)?];
            subscript(array.clone(), filled_in("({1} < 0 ? (int)SIZE({0}) + {1} : {1} - 1)", &both, Int))?
        }
        ("array_contains", [array @ Sql { ty: Array(element), .. }, value]) if !matches!(**element, Struct(_)) => {
            let value = comparable(vec![value.clone(), Sql::null().typed((**element).clone())])?.remove(0);
            Sql::call("hive.array_contains", [&cast(array.clone(), &Array(value.ty.clone().into()))?, &value], Boolean)
        }
        ("sort_array", [array @ Sql { ty: Array(_), .. }]) => Sql::call("hive.sort_array", arguments, array.ty.clone()),
        ("map_keys", [Sql { ty: Map(keys, _), .. }]) => known(Sql::call("KEYSET", arguments, Array(keys.clone()))),
        ("map_values", [Sql { ty: Map(_, values), .. }]) if !matches!(**values, Struct(_)) => {
            known(Sql::call("VALUELIST", arguments, Array(values.clone())))
        }
        _ => return Ok(None),
    }))
}

fn textual(name: &str, arguments: &[Sql]) -> Result<Option<Sql>> {
    Ok(Some(match (name, arguments) {
        ("printf", [_, ..]) => Sql::call("SPRINTF", arguments, String),
        ("concat_ws", [_, _, ..]) => {
            let as_text =
                |value: &Sql| cast(value.clone(), &if let Array(_) = value.ty { Array(String.into()) } else { String });
            Sql::call("hive.concat_ws", &arguments.iter().map(as_text).collect::<Result<Vec<_>>>()?, String)
        }
        ("parse_url", [url, Sql { literal: Some(part), .. }, key @ ..]) if key.len() < 2 => {
            let pattern = match part.as_str() {
                "PROTOCOL" => "^([a-zA-Z][\\w+.-]*)://",
                "AUTHORITY" => "^[\\w+.-]+://([^/?#]*)",
                "USERINFO" => "^[\\w+.-]+://([^/?#@]*)@",
                "HOST" => "^[\\w+.-]+://(?:[^/?#@]*@)?(\\[[^\\]]*\\]|[^/?#:]*)",
                "PATH" => "^[\\w+.-]+://[^/?#]*([^?#]*)",
                "FILE" => "^[\\w+.-]+://[^/?#]*([^#]*)",
                "QUERY" => "^[\\w+.-]+://[^?#]*\\?([^#]*)",
                "REF" => "^[\\w+.-]+://[^#]*#(.*)",
                _ => bail!("a URL's parts are PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, FILE, QUERY and REF"),
            };
            let found =
                Sql::call("REGEX_EXTRACT", [&cast(url.clone(), &String)?, &Sql::string(pattern), &Sql::int(1)], String);
            let Some(key) = key.first() else { return Ok(Some(found)) };
            let pairs = filled_in(
                "hive.entries_to_map(STRSPLITTOBAG({0}, '&', -1), '=')",
                &[found],
                Map(String.into(), String.into()),
            );
            subscript(Sql { level: Level::Atom, ..pairs }, key.clone())?
        }
        _ => return Ok(None),
    }))
}
