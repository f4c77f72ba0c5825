//! The objects of a scene file and their keys, each value still a [`Token`].

use super::error::{Fault, Parsed, choices, shortened};
use super::token::List;
use serde::Deserialize;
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

        impl<'a> serde::Deserialize<'a> for $name<'a> {
            fn deserialize<D: serde::Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
                struct Keys;

                impl<'a> serde::de::Visitor<'a> for Keys {
                    type Value = $name<'a>;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!($what, " in braces"))
                    }

                    fn visit_map<M: serde::de::MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                        let mut object = $name::default();
                        object.head.what = $what;
                        while let Some(key) = map.next_key::<$crate::scene::objects::Key>()? {
                            if object.head.at.is_empty() {
                                object.head.at = key.at();
                            }
                            match &*key.0 {
                                $(objects!(@key $field $($key)?) if object.$field.is_none() => {
                                    object.$field = map.next_value()?;
                                })*
                                _ => {
                                    let known = [$(objects!(@key $field $($key)?)),*];
                                    object.head.stray.get_or_insert_with(|| Box::new(key.stray($what, &known)));
                                    map.next_value::<$crate::scene::token::Skipped>()?;
                                }
                            }
                        }
                        Ok(object)
                    }
                }

                json.deserialize_map(Keys)
            }
        }
    )*};
}
pub(super) use objects;

objects! {
    ResourceObject, "a resource" {
        name,
        image: ImageObject<'a>,
        buffer: BufferObject<'a>,
        acceleration_structure: StructureObject<'a>,
        import: ImportObject<'a>,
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
    PassObject, "a pass" { name, kind, queue, side_effect, cost_us, share, view_mask, uses: Vec<UseObject<'a>> }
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
        from_part: Box<PartObject<'a>>
    }
    PartObject, "a part" { mips: List<'a>, layers: List<'a>, aspect: List<'a>, bytes: List<'a>, view: List<'a> }
}
