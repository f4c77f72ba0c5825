//! Lays JSON out as a person would type it, one row of a table on each line, so that it can be cited and compared.

use super::value::FlagWords;
use crate::{Access, Format, Load, PassKind, Queue, ShaderStages, State};
use std::io::{self, BufWriter, Write};

/// An object being written.
pub(crate) struct Object<'w, W> {
    out: &'w mut W,
    /// What stands before the next key, and before each one after it.
    separator: &'static str,
    between: &'static str,
}

impl<W: Write> Object<'_, W> {
    fn key(&mut self, key: &str) -> io::Result<&mut W> {
        for piece in [std::mem::replace(&mut self.separator, self.between), "\"", key, "\": "] {
            self.out.write_all(piece.as_bytes())?;
        }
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

    /// A list of objects on the same line.
    pub fn objects<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        fields: impl Fn(T, &mut Object<'_, W>) -> io::Result<()>,
    ) -> io::Result<()> {
        brackets(self.key(key)?, items, |item, out| braces(out, |object| fields(item, object)))
    }

    /// A list of objects, each on a line of its own.
    pub fn lines<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        fields: impl Fn(T, &mut Object<'_, W>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (out, mut is_empty) = (self.key(key)?, true);
        for item in items {
            out.write_all(if std::mem::take(&mut is_empty) { b"[\n    " } else { b",\n    " })?;
            braces(out, |object| fields(item, object))?;
        }
        out.write_all(if is_empty { b"[]" } else { b"\n  ]" })
    }
}

fn braces<W: Write>(out: &mut W, fields: impl FnOnce(&mut Object<'_, W>) -> io::Result<()>) -> io::Result<()> {
    out.write_all(b"{")?;
    fields(&mut Object { out, separator: "", between: ", " })?;
    out.write_all(b"}")
}

fn brackets<W: Write, T>(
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

/// A whole file: an object with a key on each line.
pub(crate) fn document<W: Write>(
    out: W,
    fields: impl FnOnce(&mut Object<'_, BufWriter<W>>) -> io::Result<()>,
) -> io::Result<()> {
    let out = &mut BufWriter::new(out);
    fields(&mut Object { out, separator: "{\n  ", between: ",\n  " })?;
    out.write_all(b"\n}\n")?;
    out.flush()
}

/// A value that can be written.
pub(crate) trait Json {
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
    &str, String, bool, u32, u64 => std::convert::identity;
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
