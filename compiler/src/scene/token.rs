//! JSON values as slices of the file.
//!
//! A value is converted only once its pass or resource is known, so that a message can name that and point at it.

use super::error::{Fault, Parsed, shortened};
use super::value::Value;
use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json_lenient::value::RawValue;
use std::borrow::Cow;

/// A key, or a value that is text.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub(super) struct Word<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Word<'a> {
    /// Where it stands. One that is spelt with escapes is no slice of the file, and cannot tell.
    #[inline]
    pub fn at(&self) -> &'a str {
        if let Cow::Borrowed(slice) = self.0 { slice } else { "" }
    }

    #[inline]
    pub fn read<T: Value<'a, Self>>(self) -> Parsed<'a, T> {
        T::read(self)
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.at(), message)
    }
}

/// A value that should be a number, `true` or `false`, as it is spelt.
#[derive(Clone, Copy)]
pub(super) struct Token<'a>(pub &'a str);

impl<'a> Deserialize<'a> for Token<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(json).map(|raw| Self(raw.get()))
    }
}

impl<'a> Token<'a> {
    #[inline]
    pub fn read<T: Value<'a, Self>>(self) -> Parsed<'a, T> {
        T::read(self)
    }

    #[cold]
    pub fn is_not(self, expected: &str) -> Fault<'a> {
        Fault::new(self.0, format!("expected {expected}, found {}", shortened(self.0)))
    }
}

/// A list of numbers.
pub(super) struct Numbers<'a>(pub Vec<Token<'a>>);

impl<'a> Deserialize<'a> for Numbers<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Items;

        impl<'a> Visitor<'a> for Items {
            type Value = Vec<Token<'a>>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("numbers in brackets")
            }

            fn visit_seq<S: SeqAccess<'a>>(self, items: S) -> Result<Self::Value, S::Error> {
                collect(items)
            }
        }

        json.deserialize_seq(Items).map(Self)
    }
}

impl<'a> Numbers<'a> {
    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.0.first().map_or("", |first| first.0), message)
    }
}

/// A list of words. A lone word stands for a list of itself.
pub(super) struct Words<'a>(pub Vec<Word<'a>>);

impl<'a> Deserialize<'a> for Words<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Items;

        impl<'a> Visitor<'a> for Items {
            type Value = Vec<Word<'a>>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a word, or words in brackets")
            }

            fn visit_borrowed_str<E>(self, word: &'a str) -> Result<Self::Value, E> {
                Ok(vec![Word(word.into())])
            }

            fn visit_str<E>(self, word: &str) -> Result<Self::Value, E> {
                Ok(vec![Word(word.to_owned().into())])
            }

            fn visit_seq<S: SeqAccess<'a>>(self, items: S) -> Result<Self::Value, S::Error> {
                collect(items)
            }
        }

        json.deserialize_any(Items).map(Self)
    }
}

#[inline]
fn collect<'a, T: Deserialize<'a>, S: SeqAccess<'a>>(items: S) -> Result<Vec<T>, S::Error> {
    Vec::deserialize(SeqAccessDeserializer::new(items))
}

/// Any value, unread. The JSON parser's own way of skipping one allows no trailing comma.
pub(super) struct Skipped;

impl<'a> Deserialize<'a> for Skipped {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Self)
    }
}

macro_rules! skip {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'a> Visitor<'a> for Skipped {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a value")
    }

    skip!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Self, S::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self, M::Error> {
        while map.next_entry::<Self, Self>()?.is_some() {}
        Ok(self)
    }
}
