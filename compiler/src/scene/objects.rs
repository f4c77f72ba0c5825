//! The objects of a scene file and their keys, with the values not yet converted.

use super::error::{Fault, Parsed, choices, shortened};
use super::token::{List, Skipped};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use std::borrow::Cow;

/// A key. Unless it is spelt with escapes, it is a slice of the file, and so tells where it stands.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Key<'a> {
    #[inline]
    pub fn at(&self) -> &'a str {
        if let Cow::Borrowed(slice) = self.0 { slice } else { "" }
    }

    /// The fault of a key that is unknown in its object, or else is there twice.
    #[cold]
    pub fn stray(&self, what: &str, known: &[&str]) -> Fault<'a> {
        let key = &*self.0;
        let message = match known.contains(&key) {
            true => format!("{what} has the key `{key}` twice"),
            false => format!("unknown key `{}` in {what}{}", shortened(key), choices(key, known.iter().copied())),
        };
        Fault::new(self.at(), message)
    }
}

/// What every object has besides its values.
#[derive(Default)]
pub(super) struct Head<'a> {
    pub what: &'static str,
    /// The first key.
    pub at: &'a str,
    pub stray: Option<Box<Fault<'a>>>,
}

impl<'a> Head<'a> {
    /// Fails if a key was unknown or repeated.
    #[inline]
    pub fn check(&mut self) -> Parsed<'a, ()> {
        self.stray.take().map_or(Ok(()), |fault| Err(*fault))
    }

    /// The value of a key that must be there. A misspelt key is the likelier cause of its absence.
    #[inline]
    pub fn required<T>(&mut self, value: Option<T>, key: &str) -> Parsed<'a, T> {
        value.ok_or_else(|| self.check().err().unwrap_or_else(|| self.fault(format!("{} needs `{key}`", self.what))))
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault<'a> {
        Fault::new(self.at, message)
    }
}

/// The keys of one kind of object.
pub(super) trait Keys<'a>: Default {
    const WHAT: &'static str;
    const ALL: &'static [&'static str];

    fn head(&mut self) -> &mut Head<'a>;

    /// Reads the next value into `key`'s field, unless there is no such field or it is filled.
    fn fill<M: MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error>;
}

/// An object that has been read. Objects are large and mostly empty, so they are filled where they stay.
pub(super) struct Filled<T>(pub Box<T>);

impl<'a, T: Keys<'a>> Deserialize<'a> for Filled<T> {
    fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self(Box::default()))
    }
}

impl<'a, T: Keys<'a>> Visitor<'a> for Filled<T> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in braces", T::WHAT)
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        self.0.head().what = T::WHAT;
        while let Some(key) = map.next_key::<Key>()? {
            if self.0.head().at.is_empty() {
                self.0.head().at = key.at();
            }
            if !self.0.fill(&key.0, &mut map)? {
                self.0.head().stray.get_or_insert_with(|| Box::new(key.stray(T::WHAT, T::ALL)));
                map.next_value::<Skipped>()?;
            }
        }
        Ok(self)
    }
}

/// Defines objects whose keys may all be absent or `null`. A field is a token and has its key's name, unless it says
/// otherwise.
macro_rules! objects {
    (@key $field:ident) => { stringify!($field) };
    (@key $field:ident $key:literal) => { $key };
    (@type) => { $crate::scene::token::Token<'a> };
    (@type $type:ty) => { $type };
    ($($name:ident, $what:literal { $($field:ident $(as $key:literal)? $(: $type:ty)?),* })*) => {$(
        #[derive(Default)]
        pub(super) struct $name<'a> {
            pub head: $crate::scene::objects::Head<'a>,
            $(pub $field: Option<objects!(@type $($type)?)>,)*
        }

        impl<'a> $crate::scene::objects::Keys<'a> for $name<'a> {
            const WHAT: &'static str = $what;
            const ALL: &'static [&'static str] = &[$(objects!(@key $field $($key)?)),*];

            fn head(&mut self) -> &mut $crate::scene::objects::Head<'a> {
                &mut self.head
            }

            #[inline]
            fn fill<M: serde::de::MapAccess<'a>>(&mut self, key: &str, map: &mut M) -> Result<bool, M::Error> {
                match key {
                    $(objects!(@key $field $($key)?) if self.$field.is_none() => self.$field = map.next_value()?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }
    )*};
}
pub(super) use objects;

objects! {
    ResourceObject, "a resource" {
        name,
        image: Filled<ImageObject<'a>>,
        buffer: Filled<BufferObject<'a>>,
        acceleration_structure: Filled<StructureObject<'a>>,
        import: Filled<ImportObject<'a>>,
        export,
        history,
        persistent,
        usage: List<'a>,
        references: List<'a>
    }
    ImageObject, "an image" { format, size: List<'a>, mips, layers, samples, volume }
    BufferObject, "a buffer" { bytes }
    StructureObject, "an acceleration structure" { bytes, references: List<'a> }
    ImportObject, "an import" { from, to, from_queue, to_queue, concurrent }
    PassObject, "a pass" { name, kind, queue, side_effect, cost_us, share, view_mask, uses: Vec<Filled<UseObject<'a>>> }
    UseObject, "a use" {
        resource,
        access as "as",
        load,
        mips: List<'a>,
        layers: List<'a>,
        aspect: List<'a>,
        bytes: List<'a>,
        view: List<'a>,
        stages: List<'a>,
        previous,
        unordered,
        written_by,
        from,
        from_part: Filled<PartObject<'a>>
    }
    PartObject, "a part" { mips: List<'a>, layers: List<'a>, aspect: List<'a>, bytes: List<'a>, view: List<'a> }
}
