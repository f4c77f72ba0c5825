//! The objects of a scene file and their keys, with the values not yet converted.

use super::error::{Fault, Parsed, choices, shortened};
use super::token::{Numbers, Skipped, Token, Word, Words};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use std::marker::PhantomData;

/// The fault of a key that is unknown in its object, or else is there twice.
#[cold]
pub(super) fn stray<'a>(key: &Word<'a>, what: &str, known: &[&str]) -> Fault<'a> {
    let text = &*key.0;
    key.fault(match known.contains(&text) {
        true => format!("{what} has the key `{text}` twice"),
        false => format!("unknown key `{}` in {what}{}", shortened(text), choices(text, known.iter().copied())),
    })
}

/// Some of the keys of one kind of object, each with its value if it was given.
pub(super) trait Keys<'a>: Default {
    const WHAT: &'static str;

    fn all() -> Vec<&'static str>;

    /// Reads the next value into `key`'s field, unless there is no such field or it is filled.
    fn fill<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error>;
}

/// An object that has been read.
pub(super) struct Object<'a, T> {
    pub head: Head<'a, T>,
    pub keys: T,
}

/// What every object has besides its values.
pub(super) struct Head<'a, T> {
    /// The first key.
    pub at: &'a str,
    stray: Option<Box<Fault<'a>>>,
    kind: PhantomData<T>,
}

impl<'a, T: Keys<'a>> Head<'a, T> {
    /// Fails if a key was unknown or repeated.
    #[inline]
    pub fn check(&mut self) -> Parsed<'a, ()> {
        self.stray.take().map_or(Ok(()), |fault| Err(*fault))
    }

    /// The value of a key that must be there. A misspelt key is the likelier cause of its absence.
    #[inline]
    pub fn required<V>(&mut self, value: Option<V>, key: &str) -> Parsed<'a, V> {
        value.ok_or_else(|| self.check().err().unwrap_or_else(|| self.fault(format!("{} needs `{key}`", T::WHAT))))
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.at, message)
    }
}

impl<'a, T: Keys<'a>> Deserialize<'a> for Object<'a, T> {
    #[inline]
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Braces(PhantomData))
    }
}

struct Braces<T>(PhantomData<T>);

impl<'a, T: Keys<'a>> Visitor<'a> for Braces<T> {
    type Value = Object<'a, T>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in braces", T::WHAT)
    }

    #[inline]
    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let mut object = Object { head: Head { at: "", stray: None, kind: PhantomData }, keys: T::default() };
        while let Some(key) = map.next_key::<Word>()? {
            if object.head.at.is_empty() {
                object.head.at = key.at();
            }
            if !object.keys.fill(&key.0, &mut map)? {
                object.head.stray.get_or_insert_with(|| Box::new(stray(&key, T::WHAT, &T::all())));
                map.next_value::<Skipped>()?;
            }
        }
        Ok(object)
    }
}

/// Defines keys that may all be absent or `null`. A field has its key's name, unless it says otherwise.
///
/// The keys after `..` are those that few objects have. They are boxed, which keeps the others quick to move.
macro_rules! keys {
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    ($($name:ident, $what:literal {
        $($field:ident $(as $key:literal)?: $type:ty,)* $(..$rest:ident: $rare:ty)?
    })*) => {$(
        #[derive(Default)]
        pub(super) struct $name<'a> {
            $(pub $field: Option<$type>,)*
            $(pub $rest: Option<Box<$rare>>,)?
        }

        impl<'a> $crate::scene::objects::Keys<'a> for $name<'a> {
            const WHAT: &'static str = $what;

            fn all() -> Vec<&'static str> {
                [vec![$(keys!(@key $field $($key)?)),*], $(<$rare>::all())?].concat()
            }

            #[inline]
            fn fill<M: serde::de::MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error> {
                match key {
                    $(keys!(@key $field $($key)?) if self.$field.is_none() => self.$field = map.next_value()?,)*
                    _ => return Ok(false $(|| self.$rest.get_or_insert_default().fill(key, map)?)?),
                }
                Ok(true)
            }
        }
    )*};
}
pub(super) use keys;

keys! {
    ResourceKeys, "a resource" { name: Word<'a>, image: Object<'a, ImageKeys<'a>>, ..rest: RareResourceKeys<'a> }
    RareResourceKeys, "a resource" {
        buffer: Object<'a, BufferKeys<'a>>,
        acceleration_structure: Object<'a, StructureKeys<'a>>,
        import: Object<'a, ImportKeys<'a>>,
        export: Token<'a>,
        history: Token<'a>,
        persistent: Token<'a>,
        usage: Words<'a>,
        references: Words<'a>,
    }
    ImageKeys, "an image" { format: Word<'a>, size: Numbers<'a>, ..rest: RareImageKeys<'a> }
    RareImageKeys, "an image" { mips: Token<'a>, layers: Token<'a>, samples: Token<'a>, volume: Token<'a>, }
    BufferKeys, "a buffer" { bytes: Token<'a>, }
    StructureKeys, "an acceleration structure" { bytes: Token<'a>, references: Words<'a>, }
    ImportKeys, "an import" {
        from: Word<'a>, to: Word<'a>, from_queue: Word<'a>, to_queue: Word<'a>, concurrent: Token<'a>,
    }
    PassKeys, "a pass" { name: Word<'a>, kind: Word<'a>, uses: Vec<Object<'a, UseKeys<'a>>>, ..rest: RarePassKeys<'a> }
    RarePassKeys, "a pass" {
        queue: Word<'a>, side_effect: Token<'a>, cost_us: Token<'a>, share: Token<'a>, view_mask: Token<'a>,
    }
    UseKeys, "a use" { resource: Word<'a>, access as "as": Word<'a>, load: Word<'a>, ..rest: RareUseKeys<'a> }
    RareUseKeys, "a use" {
        stages: Words<'a>,
        previous: Token<'a>,
        unordered: Token<'a>,
        written_by: Word<'a>,
        from: Word<'a>,
        from_part: Box<Object<'a, PartKeys<'a>>>,
        ..part: PartKeys<'a>
    }
    PartKeys, "a part" { mips: Numbers<'a>, layers: Numbers<'a>, aspect: Words<'a>, bytes: Numbers<'a>, view: Words<'a>, }
}
