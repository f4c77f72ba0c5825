//! Lays a scene file out as a person would type it, so that its lines can be cited, edited and compared.

use super::token::Words;
use crate::{Access, Format, Load, PassKind, Queue, ShaderStages, State};
use std::io::{self, Write};

/// An object being written on one line.
pub(super) struct Object<'w, W> {
    out: &'w mut W,
    separator: &'static str,
}

impl<W: Write> Object<'_, W> {
    pub fn key(&mut self, key: &str) -> io::Result<&mut W> {
        write!(self.out, "{}\"{key}\": ", std::mem::replace(&mut self.separator, ", "))?;
        Ok(self.out)
    }

    pub fn field(&mut self, key: &str, value: impl Json) -> io::Result<()> {
        value.write(self.key(key)?)
    }

    pub fn unless<T: Json + PartialEq>(&mut self, key: &str, value: T, default: T) -> io::Result<()> {
        self.optional(key, (value != default).then_some(value))
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Json>) -> io::Result<()> {
        value.map_or(Ok(()), |value| self.field(key, value))
    }

    pub fn one_or_list(&mut self, key: &str, words: Vec<&str>) -> io::Result<()> {
        if let [word] = words[..] { self.field(key, word) } else { self.field(key, words) }
    }

    pub fn object(&mut self, key: &str, fields: impl FnOnce(&mut Object<'_, W>) -> io::Result<()>) -> io::Result<()> {
        braces(self.key(key)?, fields)
    }
}

pub(super) fn braces<W: Write>(
    out: &mut W,
    fields: impl FnOnce(&mut Object<'_, W>) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"{")?;
    fields(&mut Object { out, separator: "" })?;
    out.write_all(b"}")
}

pub(super) fn brackets<W: Write, T>(
    out: &mut W,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(b"[")?;
    for (row, item) in items.into_iter().enumerate() {
        out.write_all(if row == 0 { b"" } else { b", " })?;
        write(item, out)?;
    }
    out.write_all(b"]")
}

/// A key of the top level, whose list has an object on each line.
pub(super) fn lines<W: Write, T>(
    out: &mut W,
    key: &str,
    items: impl Iterator<Item = T>,
    fields: impl Fn(T, &mut Object<'_, W>) -> io::Result<()>,
) -> io::Result<()> {
    write!(out, ",\n  \"{key}\": [")?;
    for (row, item) in items.enumerate() {
        out.write_all(if row == 0 { b"\n    " } else { b",\n    " })?;
        braces(out, |object| fields(item, object))?;
    }
    out.write_all(b"\n  ]")
}

/// A value of a scene file.
pub(super) trait Json {
    fn write(self, out: &mut impl Write) -> io::Result<()>;
}

macro_rules! json {
    ($($($type:ty),* => $plain:expr;)*) => {$($(
        impl Json for $type {
            fn write(self, out: &mut impl Write) -> io::Result<()> {
                Ok(serde_json_lenient::to_writer(out, &$plain(self))?)
            }
        }
    )*)*};
}

json! {
    &str, bool, u32, u64 => std::convert::identity;
    Access, Format, Load, PassKind, Queue, State => Self::name;
}

impl Json for f32 {
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        match self.is_finite() {
            true => write!(out, "{self}"),
            false => Err(io::Error::new(io::ErrorKind::InvalidInput, format!("a cost or share is {self}"))),
        }
    }
}

impl Json for ShaderStages {
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        brackets(out, self.words(), Json::write)
    }
}

impl<T: Json> Json for Vec<T> {
    fn write(self, out: &mut impl Write) -> io::Result<()> {
        brackets(out, self, Json::write)
    }
}
