//! Apache DataFu's commonest functions, under their Java names.

mod bags;
mod statistics;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Digest;

use super::registry::Builtins;
use super::typed::Text;
use super::{ANY, Call, Overload, Signature};
use crate::batch::{Column, NO_ROW};
use crate::types::{Field, Type, Value, Zone, cast};

pub const PACKAGE: &str = "datafu.pig";

pub fn register(library: &mut Builtins) {
    for (package, register) in [
        (".stats", statistics::register as fn(&mut Builtins)),
        (".bags", bags::register),
        (".sets", bags::register_sets),
        (".sessions", bags::register_sessions),
        (".hash", register_hashes),
        (".util", register_coalesce),
    ] {
        library.enter_package(PACKAGE.to_owned() + package);
        register(library);
    }
}

fn register_coalesce(library: &mut Builtins) {
    let overload = Overload::scalar(vec![("first", ANY), ("more", ANY)], ANY, coalesce).variadic();
    library.add(
        "Coalesce",
        "The first argument that is not null, in the widest of their types.",
        [overload.described_by(|signature| Ok(Field::named("item", common_type(signature)?)))],
    );
}

fn common_type(signature: &Signature) -> Result<Type> {
    signature.arguments.iter().try_fold(Type::Null, |common, argument| {
        let merged = cast::common_type(&common, &argument.ty);
        merged.with_context(|| format!("Coalesce cannot mix {} with {}", common.described(), argument.ty.described()))
    })
}

fn coalesce(call: &mut Call) -> Result<Column> {
    let ty = common_type(call.signature)?;
    let convert =
        |value: Value| cast::to_scalar(&value, &ty, Zone::UTC).filter(|_| !value.is_null()).unwrap_or_default();
    let converted = |(at, column): (usize, &Column)| match call.signature.arguments.get(at) {
        Some(field) if !cast::is_identity(&field.ty, &ty) && !ty.is_complex() => {
            Column::from_values(column.values().map(convert).collect())
        }
        _ => column.clone(),
    };
    let columns: Vec<Column> = call.arguments.iter().enumerate().map(converted).collect();
    let place = |row: usize| {
        columns.iter().position(|column| !column.is_null(row)).map_or(NO_ROW, |at| (at * call.len + row) as u32)
    };
    Ok(Column::concat(&columns.iter().collect::<Vec<_>>())
        .take_or_null(&(0..call.len).map(place).collect::<Vec<u32>>()))
}

type Hash = fn(&[u8], &mut Vec<u8>);

fn register_hashes(library: &mut Builtins) {
    let hash = |choose: fn(&Signature) -> Result<Hash>| {
        typed!([call, out; let hash = choose(call.signature)?] (text: Text) -> Text {
            hash(text, &mut out.data);
            Some(())
        })
    };
    let md5 = hash(md5).described_by(|signature| md5(signature).map(|_| Field::unnamed(Type::Chararray)));
    library.add("MD5", "The MD5 digest in hexadecimal, or with the option `'base64'` in that.", [md5]);
    let sha = hash(sha).described_by(|signature| sha(signature).map(|_| Field::unnamed(Type::Chararray)));
    library.add(
        "SHA",
        "The SHA-256 digest in hexadecimal. The option may be `'1'`, `'256'`, `'384'` or `'512'`.",
        [sha],
    );
}

fn md5(signature: &Signature) -> Result<Hash> {
    Ok(match signature.options.first().map_or("hex", String::as_str) {
        "hex" => hexadecimal::<md5::Md5>,
        "base64" => |text, out| out.extend(BASE64_STANDARD.encode(md5::Md5::digest(text)).bytes()),
        other => bail!("MD5's option is 'hex' or 'base64', not '{other}'"),
    })
}

fn sha(signature: &Signature) -> Result<Hash> {
    Ok(match signature.options.first().map_or("256", String::as_str) {
        "1" => hexadecimal::<sha1::Sha1>,
        "256" => hexadecimal::<sha2::Sha256>,
        "384" => hexadecimal::<sha2::Sha384>,
        "512" => hexadecimal::<sha2::Sha512>,
        other => bail!("SHA's option is '1', '256', '384' or '512', not '{other}'"),
    })
}

fn hexadecimal<D: Digest>(text: &[u8], out: &mut Vec<u8>) {
    out.extend(
        D::digest(text)
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .map(|digit| b"0123456789abcdef"[usize::from(digit)]),
    );
}
