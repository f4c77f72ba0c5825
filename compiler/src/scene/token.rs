//! JSON values as slices of the file.
//!
//! A value is converted only once its pass or resource is known, so that a message can name that and point at it.

use super::error::{Fault, Parsed, shortened};
use super::value::Value;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json_lenient::value::RawValue;

/// One JSON value.
#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    /// Its text as it stands.
    Raw(&'a str),
    /// A string without its quotes.
    Word(&'a str),
}

impl<'a> Deserialize<'a> for Token<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(json).map(|raw| Self::Raw(raw.get()))
    }
}

impl<'a> Token<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        let (Self::Raw(text) | Self::Word(text)) = self;
        text
    }

    #[inline]
    pub fn read<T: Value<'a>>(self) -> Parsed<'a, T> {
        T::read(self)
    }

    pub fn fault(self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.text(), message)
    }

    #[cold]
    pub fn is_not(self, expected: &str) -> Fault<'a> {
        self.fault(format!("expected {expected}, found {}", shortened(self.text())))
    }
}

/// The items of a list. A lone word stands for a list of itself.
pub(super) struct List<'a>(pub Vec<Token<'a>>);

impl<'a> Deserialize<'a> for List<'a> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        struct Items;

        impl<'a> Visitor<'a> for Items {
            type Value = Vec<Token<'a>>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a list in brackets")
            }

            fn visit_borrowed_str<E>(self, word: &'a str) -> Result<Self::Value, E> {
                Ok(vec![Token::Word(word)])
            }

            fn visit_seq<S: SeqAccess<'a>>(self, mut items: S) -> Result<Self::Value, S::Error> {
                std::iter::from_fn(|| items.next_element().transpose()).collect()
            }
        }

        json.deserialize_any(Items).map(Self)
    }
}

impl<'a> List<'a> {
    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.0.first().map_or("", |first| first.text()), message)
    }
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
