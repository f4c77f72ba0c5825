//! The catalogue: the materials of a game, and so the variants of each shader that are really used.

use super::files::Stamp;
use crate::error::ensure;
use crate::{Error, RasterState, Result};
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

/// One combination of a shader's options: the key of a compiled variant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The shader's name.
    pub shader: String,
    /// The features that are on.
    pub features: BTreeSet<String>,
    /// The lighting model, or empty for the shader's default.
    pub lighting: String,
    /// The platform, or empty for the shader's default.
    pub platform: String,
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.features.iter().chain([&self.lighting, &self.platform]).filter(|it| !it.is_empty());
        write!(f, "`{}` [{}]", self.shader, options.map(String::as_str).collect::<Vec<_>>().join(", "))
    }
}

/// The [`RasterState`] preset that a material draws with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// [`RasterState::OPAQUE`]
    #[default]
    Opaque,
    /// [`RasterState::ALPHA_TEST`]
    AlphaTest,
    /// [`RasterState::TRANSPARENT`]
    Transparent,
}

impl Preset {
    /// In the order of their discriminants.
    pub(super) const ALL: [Self; 3] = [Self::Opaque, Self::AlphaTest, Self::Transparent];
}

impl From<Preset> for RasterState {
    fn from(preset: Preset) -> Self {
        match preset {
            Preset::Opaque => Self::OPAQUE,
            Preset::AlphaTest => Self::ALPHA_TEST,
            Preset::Transparent => Self::TRANSPARENT,
        }
    }
}

/// What a material asks of its shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Fields")]
pub struct Material {
    /// Its options, those that the shader never reads included.
    pub variant: Variant,
    /// Its raster state.
    pub state: Preset,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a material")]
struct Fields {
    shader: String,
    #[serde(default)]
    features: BTreeSet<String>,
    #[serde(default)]
    lighting: String,
    #[serde(default)]
    platform: String,
    #[serde(default)]
    state: Preset,
}

impl From<Fields> for Material {
    fn from(Fields { shader, features, lighting, platform, state }: Fields) -> Self {
        Self { variant: Variant { shader, features, lighting, platform }, state }
    }
}

/// Materials by name, and the one of each shader that stands in for a variant that is not ready.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `materials` and `fallbacks`")]
pub struct Catalogue {
    /// The materials.
    #[serde(deserialize_with = "by_distinct_names")]
    pub materials: BTreeMap<String, Material>,
    /// For each shader, the name of its fallback material.
    #[serde(deserialize_with = "by_distinct_names")]
    pub fallbacks: BTreeMap<String, String>,
    #[serde(skip)]
    pub(super) file: Option<Stamp>,
}

impl Catalogue {
    /// Reads a catalogue's JSON.
    pub fn parse(json: impl AsRef<[u8]>) -> Result<Self> {
        Self::decode(json.as_ref()).map_err(|error| Error::invalid(format_args!("bad catalogue: {error}")))
    }

    /// Reads a catalogue's file, which [`Variants::reload`](super::Variants::reload) then follows.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (file, path) = (Some(Stamp::of(path.as_ref().into())), path.as_ref());
        let read = std::fs::read(path).map_err(Error::invalid).and_then(|json| Self::decode(&json));
        let bad = |error| Error::invalid(format_args!("bad catalogue {}: {error}", path.display()));
        Ok(Self { file, ..read.map_err(bad)? })
    }

    fn decode(json: &[u8]) -> Result<Self> {
        let (json, encoding, is_malformed) = encoding_rs::UTF_8.decode(json);
        ensure!(!is_malformed, "it is not valid {}", encoding.name());
        let catalogue: Self = serde_json::from_str(&json).map_err(Error::invalid)?;
        catalogue.check().map(|()| catalogue)
    }

    /// Checks that each shader in use has a fallback among its materials.
    pub(super) fn check(&self) -> Result<()> {
        for (shader, name) in &self.fallbacks {
            let is_its = self.materials.get(name).is_some_and(|material| material.variant.shader == *shader);
            ensure!(is_its, "the fallback `{name}` is no material of shader `{shader}`");
        }
        let lacking = self.materials.iter().find(|(_, it)| !self.fallbacks.contains_key(&it.variant.shader));
        lacking.map_or(Ok(()), |(name, material)| Err(no_fallback(name, material)))
    }
}

pub(super) fn no_fallback(name: &str, material: &Material) -> Error {
    Error::invalid(format_args!("material `{name}` uses shader `{}`, which has no fallback", material.variant.shader))
}

/// serde's own maps keep the last of two equal names, and would lose a material that was copied and not renamed.
fn by_distinct_names<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<BTreeMap<String, T>, D::Error> {
    struct Distinct<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Distinct<T> {
        type Value = BTreeMap<String, T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object of names")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut map = BTreeMap::new();
            while let Some(name) = entries.next_key::<String>()? {
                if map.contains_key(&name) {
                    return Err(A::Error::custom(format_args!("`{name}` stands twice")));
                }
                map.insert(name, entries.next_value()?);
            }
            Ok(map)
        }
    }

    from.deserialize_map(Distinct(PhantomData))
}
