//! The catalogue: the materials of a game, and so the variants of each shader that are really used.

use crate::{Error, RasterState, Result};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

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
#[serde(deny_unknown_fields)]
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    /// The materials.
    pub materials: BTreeMap<String, Material>,
    /// For each shader, the name of its fallback material.
    pub fallbacks: BTreeMap<String, String>,
}

impl Catalogue {
    /// Reads a catalogue's JSON.
    pub fn parse(json: &str) -> Result<Self> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        serde_json::from_str(json).map_err(|error| Error::invalid(format_args!("bad catalogue: {error}")))
    }
}
