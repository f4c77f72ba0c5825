//! Shader variants: compiles only the combinations that materials use, and never makes a frame wait for another.
//!
//! A [`Catalogue`] lists the materials. [`Variants::compile`] builds their variants ahead of time with the engine's
//! [`VariantCompiler`], which may run any shader compiler or load SPIR-V. A material that is added later draws with
//! its shader's fallback until a background thread has built it. It needs the cargo feature `variants`.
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
//! assert!(variants.key("skin").is_some()); // In a pass: `variants.choose(pass, key)`.
//! # Ok::<(), BoxError>(())
//! ```

mod builder;
mod catalogue;

pub use catalogue::{Catalogue, Material, Preset, Variant};

use crate::error::ensure;
use crate::{BoxError, Encoder, Error, Pipeline, Renderer, Result};
use ahash::{AHashMap, AHashSet};
use builder::{Builder, Job};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Sender};

/// The engine's way from a variant to its shaders.
pub trait VariantCompiler: Send + 'static {
    /// Whether the shader reads an option: a feature's name, `lighting` or `platform`. Others stay out of its keys.
    fn reads(&self, shader: &str, option: &str) -> bool;

    /// Builds a variant. The material's raster state replaces the pipeline's.
    fn compile(&self, variant: &Variant) -> Result<Pipeline, BoxError>;
}

/// Stands for one material of one [`Variants`], through all changes to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    library: u64,
    row: usize,
}

/// What has happened in the background.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A frame drew with a fallback, because the catalogue lacked this variant. Each is reported once.
    Missed(Variant),
    /// A variant was compiled, after a miss or a change.
    Compiled(Variant),
    /// A variant cannot be built. Its materials draw as they did before.
    Failed {
        /// The variant.
        variant: Variant,
        /// Why not.
        cause: String,
    },
}

struct Entry {
    material: Material,
    pipeline: Option<Pipeline>,
    /// The row of the material that stands in.
    fallback: usize,
    /// Whether it is in the catalogue or has been drawn.
    wanted: bool,
}

#[derive(Default)]
struct Library {
    id: u64,
    entries: Vec<Entry>,
    rows: AHashMap<String, usize>,
    /// For each shader, the row of its fallback.
    fallbacks: AHashMap<String, usize>,
    events: Vec<Event>,
}

impl Library {
    fn key(&self, row: usize) -> Key {
        Key { library: self.id, row }
    }

    /// Adds or changes a material, and returns its row.
    fn set(&mut self, name: &str, material: Material) -> Result<usize> {
        let shader = &material.variant.shader;
        let missing =
            || Error::invalid(format_args!("material `{name}` uses shader `{shader}`, which has no fallback"));
        let fallback = *self.fallbacks.get(shader).ok_or_else(missing)?;
        let row = *self.rows.entry(name.into()).or_insert(self.entries.len());
        match self.entries.get_mut(row) {
            Some(entry) => {
                ensure!(
                    entry.fallback != row || fallback == row,
                    "`{name}` is a fallback, so its shader cannot change"
                );
                (entry.material, entry.fallback) = (material, fallback);
            }
            None => self.entries.push(Entry { material, pipeline: None, fallback, wanted: false }),
        }
        Ok(row)
    }

    fn wanted_keys(&self, shader: &str) -> Vec<Key> {
        let is_wanted = |entry: &Entry| entry.wanted && entry.material.variant.shader == shader;
        (0..self.entries.len()).filter(|&row| is_wanted(&self.entries[row])).map(|row| self.key(row)).collect()
    }
}

/// The pipelines of a catalogue's materials. Its background thread ends when it is dropped.
pub struct Variants {
    library: Arc<Mutex<Library>>,
    jobs: Sender<Job>,
}

impl Variants {
    /// Compiles the variants that the catalogue uses, telling `progress` how many of how many are done.
    pub fn compile(
        renderer: &Renderer,
        catalogue: &Catalogue,
        compiler: impl VariantCompiler,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Self> {
        static LIBRARIES: AtomicU64 = AtomicU64::new(0);
        let mut library = Library { id: LIBRARIES.fetch_add(1, Ordering::Relaxed), ..Library::default() };
        for (shader, fallback) in &catalogue.fallbacks {
            let is_it = |(name, material): (&String, &Material)| name == fallback && material.variant.shader == *shader;
            let missing =
                || Error::invalid(format_args!("the fallback `{fallback}` is no material of shader `{shader}`"));
            library.fallbacks.insert(shader.clone(), catalogue.materials.iter().position(is_it).ok_or_else(missing)?);
        }
        let mut keys = Vec::new();
        for (name, material) in &catalogue.materials {
            let row = library.set(name, material.clone())?;
            library.entries[row].wanted = true;
            keys.push(library.key(row));
        }

        let (library, renderer) = (Arc::new(Mutex::new(library)), Arc::downgrade(&renderer.shared));
        let mut builder = Builder { compiler: Box::new(compiler), library, renderer, compiled: AHashMap::new() };
        let (mut seen, materials) = (AHashSet::new(), catalogue.materials.iter());
        let reduced = materials.map(|(name, material)| (name, builder.reduced(&material.variant)));
        let distinct: Vec<_> = reduced.filter(|(_, variant)| seen.insert(variant.clone())).collect();
        for (done, (name, variant)) in (1..).zip(&distinct) {
            let failed = |cause| Error::invalid(format_args!("material `{name}` does not compile: {cause}"));
            builder.compile(variant).map_err(failed)?;
            progress(done, distinct.len());
        }
        keys.into_iter().for_each(|key| builder.build(key));

        let ((jobs, queue), library) = (mpsc::channel(), builder.library.clone());
        let thread = std::thread::Builder::new().name("shader variants".into());
        thread.spawn(move || builder.serve(queue)).map_err(|error| Error::Unavailable(error.to_string().into()))?;
        Ok(Self { library, jobs })
    }

    /// The key of the material with this name.
    pub fn key(&self, material: &str) -> Option<Key> {
        let library = self.library.lock();
        library.rows.get(material).map(|&row| library.key(row))
    }

    /// Chooses a material's pipeline for the draws that follow, or else its fallback's while it is built.
    pub fn choose<'p, 'r>(&self, pass: &'p mut Encoder<'r>, key: Key) -> &'p mut Encoder<'r> {
        let mut library = self.library.lock();
        if key.library != library.id {
            return pass.attempt(|_| Err(Error::invalid("it chooses a material by the key of another catalogue")));
        }
        let entry = &mut library.entries[key.row];
        let (is_new, own, fallback) =
            (!std::mem::replace(&mut entry.wanted, true), entry.pipeline.clone(), entry.fallback);
        let fallback =
            library.entries[fallback].pipeline.clone().expect("the catalogue's materials are built at first");
        drop(library);
        // A later miss in this kind of render pass then finds the fallback ready.
        pass.warm(&fallback);
        if is_new {
            self.send(Job::Build(key));
        }
        pass.pipeline(&own.unwrap_or(fallback))
    }

    /// Adds a material, which is built when it is first drawn; or changes one, which draws as before until it is built.
    pub fn set_material(&self, name: &str, material: Material) -> Result<Key> {
        let mut library = self.library.lock();
        let row = library.set(name, material)?;
        if library.entries[row].wanted {
            self.send(Job::Build(library.key(row)));
        }
        Ok(library.key(row))
    }

    /// Builds the variants of a shader again, after its source has changed. Frames go on with the old ones meanwhile.
    pub fn shader_changed(&self, shader: &str) {
        self.send(Job::Reload(shader.into()));
    }

    /// Waits until all that has been asked for is built, as behind a loading screen.
    pub fn wait(&self) {
        let (waiter, done) = mpsc::channel();
        self.send(Job::Notify(waiter));
        done.iter().for_each(drop);
    }

    /// What has happened since the last call.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.library.lock().events)
    }

    fn send(&self, job: Job) {
        // The thread is gone only if the compiler's `reads` has panicked. Materials then stay as they are.
        let _ = self.jobs.send(job);
    }
}
