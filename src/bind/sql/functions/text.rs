//! The functions of text that take any number of arguments, or need a constant.

use anyhow::{Result, bail, ensure};

use super::{Family, coalesce};
use crate::bind::sql::casts::cast;
use crate::bind::sql::operators::number;
use crate::bind::sql::typed::Typed;
use crate::bind::sql::types::{is_moment, is_text};
use crate::types::hive_type::HiveType::{Array, Int, String};

pub(super) const FAMILY: Family =
    Family { names: &["printf", "concat_ws", "parse_url", "format_number", "locate"], call };

fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let result = match (name, arguments) {
        ("printf", [_, ..]) => printf(arguments)?,
        ("format_number", [x, layout]) => {
            let layout = cast(layout.clone(), if is_text(&layout.ty) { &String } else { &Int })?;
            Typed::call("hive.format_number", [number(x.clone())?, layout], String)?
        }
        // A null position gives 0, as position 0 does.
        ("locate", [search, text, position]) => {
            let position = coalesce(vec![cast(position.clone(), &Int)?, Typed::int(0)])?;
            Typed::call("hive.locate", [cast(search.clone(), &String)?, cast(text.clone(), &String)?, position], Int)?
        }
        ("concat_ws", [_, _, ..]) => {
            let as_text = |value: &Typed| {
                cast(value.clone(), &if let Array(_) = value.ty { Array(String.into()) } else { String })
            };
            Typed::call("hive.concat_ws", arguments.iter().map(as_text).collect::<Result<Vec<_>>>()?, String)?
        }
        ("parse_url", [url, part]) if let Some(part) = part.as_text() => part_of_url(url, part)?,
        ("parse_url", [url, part, key]) if let Some(part) = part.as_text() => {
            ensure!(part == "QUERY", "only the part 'QUERY' takes a key");
            let pattern =
                super::call("concat", vec![Typed::string(r"(?:^|&)\Q"), key.clone(), Typed::string(r"\E=([^&]*)")])?;
            Typed::call("REGEX_EXTRACT", [part_of_url(url, part)?, pattern, Typed::int(1)], String)?
        }
        _ => return Ok(None),
    };
    Ok(Some(result))
}

/// A date or a timestamp is text, unless the format has `%t` to take it apart.
fn printf(arguments: &[Typed]) -> Result<Typed> {
    let has_times =
        arguments[0].as_text().is_some_and(|format| ["%t", "%T", "$t", "$T"].iter().any(|own| format.contains(own)));

    let mut values = vec![cast(arguments[0].clone(), &String)?];
    for value in arguments[1..].iter().cloned() {
        values.push(if is_moment(&value.ty) && !has_times { cast(value, &String)? } else { value });
    }
    Typed::call("hive.printf", values, String)
}

fn part_of_url(url: &Typed, part: &str) -> Result<Typed> {
    let pattern = match part {
        "PROTOCOL" => r"^([a-zA-Z][\w+.-]*)://",
        "AUTHORITY" => r"^[\w+.-]+://([^/?#]*)",
        "USERINFO" => r"^[\w+.-]+://([^/?#@]*)@",
        "HOST" => r"^[\w+.-]+://(?:[^/?#@]*@)?(\[[^\]]*\]|[^/?#:]*)",
        "PATH" => r"^[\w+.-]+://[^/?#]*([^?#]*)",
        "FILE" => r"^[\w+.-]+://[^/?#]*([^#]*)",
        "QUERY" => r"^[\w+.-]+://[^?#]*\?([^#]*)",
        "REF" => r"^[\w+.-]+://[^#]*#(.*)",
        _ => bail!("a URL's parts are PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, FILE, QUERY and REF"),
    };
    Typed::call("REGEX_EXTRACT", [cast(url.clone(), &String)?, Typed::string(pattern), Typed::int(1)], String)
}
