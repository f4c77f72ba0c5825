//! Finds the scene that a name stands for: a built-in frame, a generated graph or a file.

use crate::generated::{self, Shape};
use framewright::limits::PASSES;
use framewright::scene::{Scene, SceneError, did_you_mean};
use std::path::Path;

/// The built-in frames. A test keeps the renderers' in step with them. The `about` of each engine's frame credits its source.
const FRAMES: &[(&str, &[u8])] = &[
    ("blur", include_bytes!("../frames/blur.json")),
    ("deferred", include_bytes!("../frames/deferred.json")),
    ("deferred-msaa", include_bytes!("../frames/deferred-msaa.json")),
    ("deferred-traced", include_bytes!("../frames/deferred-traced.json")),
    ("deferred-upscaled", include_bytes!("../frames/deferred-upscaled.json")),
    ("gallery", include_bytes!("../frames/gallery.json")),
    ("probes", include_bytes!("../frames/probes.json")),
    ("bevy", include_bytes!("../frames/bevy.json")),
    ("granite", include_bytes!("../frames/granite.json")),
    ("kajiya", include_bytes!("../frames/kajiya.json")),
];

/// The seed of the generated graphs that names stand for.
const SEED: u32 = 1;

/// Why a name gives no scene.
#[derive(Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct OpenError {
    name: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Scene(#[from] SceneError),
    #[error("a generated graph needs its number of passes, from 1 to {PASSES}, as in `{0}:1000`")]
    Passes(String),
    #[error("there is no such file or built-in scene{0}")]
    Unknown(String),
}

/// The names of the built-in frames.
pub fn frames() -> impl Iterator<Item = &'static str> {
    FRAMES.iter().map(|(name, _)| *name)
}

/// Opens a file, or else a built-in scene: one of [`frames`], `SHAPE:PASSES` for a [`Shape`], or `views:SCENE:PASSES`.
pub fn open(name: impl AsRef<Path>) -> Result<Scene, OpenError> {
    let path = name.as_ref();
    find(path).map_err(|cause| OpenError { name: path.display().to_string(), cause })
}

fn find(path: &Path) -> Result<Scene, Cause> {
    let name = &*path.to_string_lossy();
    if path.exists() && !path.is_dir() {
        return Ok(Scene::load(path)?);
    }
    if let Some((_, file)) = FRAMES.iter().find(|(known, _)| *known == name) {
        return Ok(Scene::parse(file)?);
    }
    let (stem, passes) = name.rsplit_once(':').unwrap_or((name, ""));
    let passes = passes.parse().ok().filter(|passes| (1..=PASSES).contains(passes));
    let passes = passes.ok_or_else(|| Cause::Passes(stem.into()));
    let scene = match (Shape::ALL.into_iter().find(|shape| shape.name() == stem), stem.strip_prefix("views:")) {
        (Some(shape), _) => shape.generate(passes?, SEED),
        (None, Some(frame)) => generated::views(&find(frame.as_ref())?, passes?, SEED),
        (None, None) if path.is_dir() => return Ok(Scene::load(path)?),
        (None, None) => return Err(Cause::Unknown(did_you_mean(stem, frames().chain(Shape::ALL.map(Shape::name))))),
    };
    Ok(scene.map_err(SceneError::from)?)
}
