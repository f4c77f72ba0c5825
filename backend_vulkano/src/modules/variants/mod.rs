//! Shader variants: compiles only the combinations that materials use, and never makes a frame wait for one.
//!
//! A [`Catalogue`] lists the materials. [`Variants::compile`] builds their variants ahead of time with the engine's
//! [`VariantCompiler`], which may run any shader compiler or load SPIR-V. All later work is done on a background thread:
//! a material that is added draws with its shader's fallback meanwhile, and one that changes draws as it did before.
//! It needs the cargo feature `variants`.
//!
//! ```
//! use framewright_vulkano::variants::{Catalogue, Variant, VariantCompiler, Variants};
//! use framewright_vulkano::{BoxError, prelude::*};
//!
//! /// SPIR-V of the engine's own, in which `foggy` is a specialisation constant.
//! struct Specialise(Shader);
//!
//! impl VariantCompiler for Specialise {
//!     fn reads(&self, _shader: &str, option: &str) -> bool {
//!         option == "foggy"
//!     }
//!
//!     fn compile(&self, variant: &Variant) -> Result<Pipeline, BoxError> {
//!         Ok(Pipeline::from_shaders(&[&self.0]).constant(0, variant.features.contains("foggy").into()))
//!     }
//! }
//!
//! let catalogue = Catalogue::parse(
//!     r#"{"fallbacks": {"surface": "plain"}, "materials": {
//!         "plain": {"shader": "surface"},
//!         "skin":  {"shader": "surface", "features": ["skinned"], "state": "alpha_test"},
//!         "haze":  {"shader": "surface", "features": ["foggy"], "lighting": "unlit", "platform": "mobile"}}}"#,
//! )?;
//! let renderer = Gpu::headless()?.renderer()?;
//! # let spirv = vulkano::shader::spirv::bytes_to_words(include_bytes!("../../../shaders/probe.comp.spv"))?;
//! # let shader = unsafe { Shader::new(&spirv, "main") }?;
//! let mut compiled = 0;
//! let variants = Variants::compile(&renderer, &catalogue, Specialise(shader), |done, _total| compiled = done)?;
//! assert_eq!(compiled, 2);
//!
//! let (haze, mut frame) = (variants.key("haze").ok_or("no such material")?, renderer.begin_frame());
//! let word = frame.buffer("word", 4);
//! frame.compute("shade").storage_write(word.discard()).side_effect().run(|pass| {
//!     variants.choose(pass, haze, |pass| _ = pass.bind([word])).push(&[0u32; 4]).dispatch([1; 3]);
//! });
//! frame.submit()?;
//! assert_eq!(renderer.usage().pipeline_stalls, 0);
//! # Ok::<(), BoxError>(())
//! ```

mod builder;
mod catalogue;
mod choose;
mod files;
mod library;

pub use catalogue::{Catalogue, Material, Preset, Variant};

use super::worker::Worker;
use crate::pipeline::Pipelines;
use crate::{BoxError, Pipeline, Renderer, Result};
use builder::{Builder, Job};
use library::Library;
use parking_lot::Mutex;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The engine's way from a variant to its shaders.
pub trait VariantCompiler: Send + 'static {
    /// Whether the shader reads an option: a feature's name, `lighting` or `platform`. Others stay out of its keys.
    fn reads(&self, shader: &str, option: &str) -> bool;

    /// Builds a variant. The material's raster state replaces the pipeline's.
    fn compile(&self, variant: &Variant) -> Result<Pipeline, BoxError>;

    /// The files that a shader is built from, includes too, for [`Variants::reload`] to follow. None by default.
    fn files(&self, _shader: &str) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// Stands for one material of one [`Variants`], through all changes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    owner: u64,
    row: usize,
}

/// What has happened in the background. It prints as a line for a log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A frame drew with a fallback, because the catalogue lacked this variant. Each is reported once.
    Missed(Variant),
    /// A variant was compiled, after a miss or a change.
    Compiled(Variant),
    /// A variant cannot be built, or its pass cannot bind it. Its materials draw as they did before.
    Failed {
        /// The variant.
        variant: Variant,
        /// Why not.
        cause: String,
    },
    /// The catalogue's file has changed and cannot be used, for this reason. All materials stay as they were.
    Refused(String),
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missed(variant) => write!(f, "variant {variant} is not in the catalogue"),
            Self::Compiled(variant) => write!(f, "variant {variant} is compiled"),
            Self::Failed { variant, cause } => write!(f, "variant {variant} failed: {cause}"),
            Self::Refused(cause) => write!(f, "the changed catalogue is not used: {cause}"),
        }
    }
}

/// The pipelines of a catalogue's materials, for one renderer. Dropping it waits for the compile that is under way.
pub struct Variants {
    id: u64,
    library: Arc<Mutex<Library>>,
    pipelines: Arc<Pipelines>,
    builder: Worker<Job>,
}

impl Variants {
    /// Compiles the variants that the catalogue uses, telling `progress` how many of how many are done.
    pub fn compile(
        renderer: &Renderer,
        catalogue: &Catalogue,
        compiler: impl VariantCompiler,
        progress: impl FnMut(usize, usize),
    ) -> Result<Self> {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let (library, pipelines) = (Arc::default(), renderer.shared.pipelines.clone());
        let mut builder = Builder::new(Box::new(compiler), Arc::clone(&library), pipelines.clone());
        builder.start(catalogue, progress)?;
        let builder = Worker::spawn("shader variants", move |job| builder.work(job))?;
        Ok(Self { id: IDS.fetch_add(1, Ordering::Relaxed), library, pipelines, builder })
    }

    /// The key of the material with this name.
    pub fn key(&self, material: &str) -> Option<Key> {
        self.library.lock().rows.get(material).map(|&row| Key { owner: self.id, row })
    }

    /// Adds a material, which is built when it is first drawn; or changes one, which draws as before until it is built.
    pub fn set_material(&self, name: &str, material: &Material) -> Result<Key> {
        let (row, changed) = self.library.lock().set(name, material)?;
        self.builder.send(changed.into_iter().map(Job::Build));
        Ok(Key { owner: self.id, row })
    }

    /// Has the background thread look for changes to the [catalogue's file](Catalogue::read) and to the
    /// [shaders' files](VariantCompiler::files), and build what they change. It returns at once: call it in any frame.
    pub fn reload(&self) {
        if !std::mem::replace(&mut self.library.lock().is_reloading, true) {
            self.builder.send([Job::Reload]);
        }
    }

    /// Builds the variants of a shader again, for an engine whose sources are not files.
    pub fn shader_changed(&self, shader: &str) {
        self.builder.send([Job::Rebuild(shader.into())]);
    }

    /// How many jobs the background thread has left, for a loading screen that goes on drawing.
    pub fn pending(&self) -> usize {
        // An engine that reloads in every frame must still see the count reach 0.
        let is_reloading = self.library.lock().is_reloading;
        self.builder.pending().saturating_sub(is_reloading.into())
    }

    /// Waits until all that has been asked for is built.
    pub fn wait(&self) {
        self.builder.wait();
    }

    /// What has happened since the last call.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.library.lock().events)
    }
}
