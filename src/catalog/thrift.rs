//! Thrift calls on values of any shape. A struct that is read and sent back keeps the fields that we do not know.

use std::collections::BTreeMap;
use std::io::{BufReader, BufWriter};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier,
    TMessageIdentifier, TMessageType, TOutputProtocol, TStructIdentifier, TType,
};

const MAX_DEPTH: usize = 30;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const REPLY_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub enum Thrift {
    Bool(bool),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Double(f64),
    Text(Vec<u8>),
    Struct(Fields),
    List(TType, Vec<Thrift>),
    Map(TType, TType, Vec<(Thrift, Thrift)>),
}

/// A struct's fields, by number.
#[derive(Clone, Default)]
pub struct Fields(pub BTreeMap<i16, Thrift>);

impl Thrift {
    fn kind(&self) -> TType {
        match self {
            Thrift::Bool(_) => TType::Bool,
            Thrift::Byte(_) => TType::I08,
            Thrift::Short(_) => TType::I16,
            Thrift::Int(_) => TType::I32,
            Thrift::Long(_) => TType::I64,
            Thrift::Double(_) => TType::Double,
            Thrift::Text(_) => TType::String,
            Thrift::Struct(_) => TType::Struct,
            Thrift::List(..) => TType::List,
            Thrift::Map(..) => TType::Map,
        }
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Thrift::Bool(value) => out.write_bool(*value),
            Thrift::Byte(value) => out.write_i8(*value),
            Thrift::Short(value) => out.write_i16(*value),
            Thrift::Int(value) => out.write_i32(*value),
            Thrift::Long(value) => out.write_i64(*value),
            Thrift::Double(value) => out.write_double(*value),
            Thrift::Text(bytes) => out.write_bytes(bytes),
            Thrift::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (&number, value) in &fields.0 {
                    out.write_field_begin(&TFieldIdentifier::new("", value.kind(), number))?;
                    value.write(out)?;
                }
                out.write_field_stop()
            }
            Thrift::List(kind, values) => {
                out.write_list_begin(&TListIdentifier::new(*kind, values.len() as i32))?;
                values.iter().try_for_each(|value| value.write(out))
            }
            Thrift::Map(keys, values, entries) => {
                out.write_map_begin(&TMapIdentifier::new(*keys, *values, entries.len() as i32))?;
                entries.iter().try_for_each(|(key, value)| key.write(out).and_then(|()| value.write(out)))
            }
        }
    }

    fn read(kind: TType, input: &mut dyn TInputProtocol, depth: usize) -> Result<Thrift> {
        ensure!(depth < MAX_DEPTH, "the reply is nested too deep");
        Ok(match kind {
            TType::Bool => Thrift::Bool(input.read_bool()?),
            TType::I08 => Thrift::Byte(input.read_i8()?),
            TType::I16 => Thrift::Short(input.read_i16()?),
            TType::I32 => Thrift::Int(input.read_i32()?),
            TType::I64 => Thrift::Long(input.read_i64()?),
            TType::Double => Thrift::Double(input.read_double()?),
            TType::String => Thrift::Text(input.read_bytes()?),
            TType::Struct => Thrift::Struct(Fields::read(input, depth)?),
            TType::List => {
                let TListIdentifier { element_type, size } = input.read_list_begin()?;
                let values = (0..size).map(|_| Thrift::read(element_type, input, depth + 1));
                Thrift::List(element_type, values.collect::<Result<_>>()?)
            }
            TType::Map => {
                let map = input.read_map_begin()?;
                let [keys, values] = [map.key_type, map.value_type].map(|kind| kind.unwrap_or(TType::String));
                let entry = |_| Ok((Thrift::read(keys, input, depth + 1)?, Thrift::read(values, input, depth + 1)?));
                Thrift::Map(keys, values, (0..map.size).map(entry).collect::<Result<_>>()?)
            }
            other => bail!("the reply holds a value of the type {other}"),
        })
    }

    fn text(&self) -> Option<String> {
        if let Thrift::Text(bytes) = self { Some(String::from_utf8_lossy(bytes).into_owned()) } else { None }
    }

    fn fields(&self) -> Option<Fields> {
        if let Thrift::Struct(fields) = self { Some(fields.clone()) } else { None }
    }
}

impl Fields {
    fn read(input: &mut dyn TInputProtocol, depth: usize) -> Result<Fields> {
        let mut fields = Fields::default();
        while let TFieldIdentifier { field_type, id: Some(number), .. } = input.read_field_begin()?
            && field_type != TType::Stop
        {
            fields.0.insert(number, Thrift::read(field_type, input, depth + 1)?);
        }
        Ok(fields)
    }

    pub fn with(mut self, number: i16, value: impl Into<Thrift>) -> Fields {
        self.0.insert(number, value.into());
        self
    }

    pub fn with_optional(mut self, number: i16, text: &Option<String>) -> Fields {
        self.0.remove(&number);
        text.iter().fold(self, |fields, text| fields.with(number, text))
    }

    pub fn optional(&self, number: i16) -> Option<String> {
        self.0.get(&number)?.text()
    }

    pub fn text(&self, number: i16) -> String {
        self.optional(number).unwrap_or_default()
    }

    pub fn int(&self, number: i16) -> i32 {
        if let Some(Thrift::Int(value)) = self.0.get(&number) { *value } else { 0 }
    }

    pub fn inner(&self, number: i16) -> Fields {
        self.0.get(&number).and_then(Thrift::fields).unwrap_or_default()
    }

    fn list<T>(&self, number: i16, convert: fn(&Thrift) -> Option<T>) -> Vec<T> {
        if let Some(Thrift::List(_, values)) = self.0.get(&number) {
            values.iter().filter_map(convert).collect()
        } else {
            Vec::new()
        }
    }

    pub fn texts(&self, number: i16) -> Vec<String> {
        self.list(number, Thrift::text)
    }

    pub fn structs(&self, number: i16) -> Vec<Fields> {
        self.list(number, Thrift::fields)
    }

    pub fn map(&self, number: i16) -> BTreeMap<String, String> {
        let Some(Thrift::Map(.., entries)) = self.0.get(&number) else { return BTreeMap::new() };
        entries.iter().filter_map(|(key, value)| key.text().zip(value.text())).collect()
    }
}

macro_rules! into_thrift {
    ($($from:ty: $convert:expr;)*) => {$(
        impl From<$from> for Thrift {
            fn from(value: $from) -> Thrift {
                let convert: fn($from) -> Thrift = $convert;
                convert(value)
            }
        }
    )*};
}

into_thrift! {
    bool: Thrift::Bool;
    i32: Thrift::Int;
    Fields: Thrift::Struct;
    &str: |text| Thrift::Text(text.into());
    &String: |text| text.as_str().into();
    &[String]: |texts| Thrift::List(TType::String, texts.iter().map(Thrift::from).collect());
    Vec<Fields>: |all| Thrift::List(TType::Struct, all.into_iter().map(Thrift::from).collect());
    &BTreeMap<String, String>: |map| {
        Thrift::Map(TType::String, TType::String, map.iter().map(|(key, value)| (key.into(), value.into())).collect())
    };
}

/// The binary protocol on a plain socket.
pub struct Client(TcpStream);

impl Client {
    pub fn connect(address: &str) -> Result<Client> {
        let mut outcome = Err(std::io::ErrorKind::AddrNotAvailable.into());
        for address in address.to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_PATIENCE));
        }
        let stream = outcome?;
        stream.set_read_timeout(Some(REPLY_PATIENCE))?;
        stream.set_nodelay(true)?;
        Ok(Client(stream))
    }

    /// Field 0 of the reply is the result, and any other is an exception.
    pub fn call(&self, method: &str, arguments: Fields) -> Result<Fields> {
        let mut out = TBinaryOutputProtocol::new(BufWriter::new(&self.0), true);
        out.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 0))?;
        Thrift::Struct(arguments).write(&mut out)?;
        out.flush()?;
        let mut input = TBinaryInputProtocol::new(BufReader::new(&self.0), true);
        let kind = input
            .read_message_begin()
            .context("it gave no Thrift reply; Kerberos and TLS are not supported")?
            .message_type;
        let reply = Fields::read(&mut input, 0)?;
        ensure!(kind == TMessageType::Reply, "{}", reply.text(1));
        Ok(reply)
    }
}
