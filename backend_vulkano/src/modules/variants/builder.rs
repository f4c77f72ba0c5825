//! Compiles variants, each once, has the driver make their pipelines, and hands those to their materials: first on the
//! caller's thread, and then on one of its own.

use super::files::{ShaderFiles, Stamp};
use super::library::Library;
use super::{Catalogue, Event, Material, Preset, Variant, VariantCompiler};
use crate::modules::worker::guarded;
use crate::pipeline::{Pipelines, Site};
use crate::{Error, Pipeline, Result};
use ahash::{AHashMap, AHashSet};
use framewright::PassKind;
use parking_lot::Mutex;
use std::sync::Arc;

/// Jobs name materials by their rows in the library.
pub(super) enum Job {
    /// Gives a material the pipeline that it asks for now.
    Build(usize),
    /// The same, for one that a frame has found missing.
    Miss(usize),
    /// Has the driver make a material's pipeline for a site.
    Make(usize, Site),
    /// Forgets what was compiled of a shader, and builds its materials again.
    Rebuild(String),
    /// Looks for changed files.
    Reload,
}

/// A variant in each of the presets, so that equal materials share one description. Or why it cannot be built.
type Compiled = Result<[Pipeline; Preset::ALL.len()], String>;

pub(super) struct Builder {
    compiler: Box<dyn VariantCompiler>,
    library: Arc<Mutex<Library>>,
    pipelines: Arc<Pipelines>,
    /// By reduced variant. A failure is kept too, so that it is tried and reported once.
    compiled: AHashMap<Variant, Compiled>,
    shader_files: ShaderFiles,
    catalogue_file: Option<Stamp>,
    /// Whether the file was refused for a fallback that does not compile, which a change of shader may mend.
    catalogue_waits: bool,
}

impl Builder {
    pub fn new(compiler: Box<dyn VariantCompiler>, library: Arc<Mutex<Library>>, pipelines: Arc<Pipelines>) -> Self {
        let (compiled, shader_files, catalogue_file, catalogue_waits) = Default::default();
        Self { compiler, library, pipelines, compiled, shader_files, catalogue_file, catalogue_waits }
    }

    /// Compiles and adopts the first catalogue, of which nothing may fail.
    pub fn start(&mut self, catalogue: &Catalogue, mut progress: impl FnMut(usize, usize)) -> Result<()> {
        catalogue.check()?;
        let (mut seen, materials) = (AHashSet::new(), catalogue.materials.iter());
        let distinct: Vec<_> = materials.filter(|(_, material)| seen.insert(self.reduced(material))).collect();
        for (done, (name, material)) in (1..).zip(&distinct) {
            self.require(name, material)?;
            progress(done, distinct.len());
        }
        self.catalogue_file = catalogue.file.clone();
        self.adopt(catalogue)?.into_iter().for_each(|row| self.build(row, false));
        Ok(())
    }

    /// Does a job, and returns those that follow from it.
    pub fn work(&mut self, job: Job) -> Vec<Job> {
        let mut stale = Vec::new();
        match job {
            Job::Build(row) => self.build(row, false),
            Job::Miss(row) => self.build(row, true),
            Job::Make(row, site) => self.make(row, site),
            Job::Rebuild(shader) => stale = self.forget(&shader),
            Job::Reload => stale = self.reload(),
        }
        stale.into_iter().map(Job::Build).collect()
    }

    /// A material's variant, without the options that its shader never reads.
    fn reduced(&self, Material { variant, .. }: &Material) -> Variant {
        // If the engine panics here, all options stay, and compiling reports what is wrong.
        let reads = |option: &str| guarded(|| Ok(self.compiler.reads(&variant.shader, option))).unwrap_or(true);
        let if_read = |option, value: &String| if reads(option) { value.clone() } else { String::new() };
        Variant {
            shader: variant.shader.clone(),
            features: variant.features.iter().filter(|feature| reads(feature)).cloned().collect(),
            lighting: if_read("lighting", &variant.lighting),
            platform: if_read("platform", &variant.platform),
        }
    }

    /// The pipeline of a reduced variant, which is compiled the first time.
    fn pipeline(&mut self, variant: &Variant, state: Preset) -> Result<Pipeline, String> {
        if !self.compiled.contains_key(variant) {
            // Files are stamped before they are read, but a compiler may learn of its includes only as it compiles.
            self.note_files(&variant.shader);
            let compiled = guarded(|| {
                let pipeline = self.compiler.compile(variant)?;
                if pipeline.kind() == PassKind::Raster {
                    return Ok(Preset::ALL.map(|preset| pipeline.clone().state(preset.into())));
                }
                self.pipelines.prepare(&pipeline, Site::default())?;
                Ok(Preset::ALL.map(|_| pipeline.clone()))
            });
            self.note_files(&variant.shader);
            self.compiled.insert(variant.clone(), compiled.map_err(|error| error.to_string()));
        }
        self.compiled[variant].as_ref().map(|presets| presets[state as usize].clone()).map_err(String::clone)
    }

    fn note_files(&mut self, shader: &str) {
        self.shader_files.note(shader, guarded(|| Ok(self.compiler.files(shader))).unwrap_or_default());
    }

    /// The pipeline of a material that nothing can stand in for.
    fn require(&mut self, name: &str, material: &Material) -> Result<Pipeline> {
        let failed = |cause| Error::invalid(format_args!("material `{name}` does not compile: {cause}"));
        self.pipeline(&self.reduced(material), material.state).map_err(failed)
    }

    /// Takes in a checked catalogue, all or nothing, and returns the rows to build. Materials that it lacks stay.
    fn adopt(&mut self, catalogue: &Catalogue) -> Result<Vec<usize>> {
        let fallbacks = catalogue.fallbacks.iter().map(|(shader, name)| {
            let (material, is_new) = (&catalogue.materials[name], !self.library.lock().fallbacks.contains_key(shader));
            Ok((name, material, is_new.then(|| self.require(name, material)).transpose()?))
        });
        for (name, material, pipeline) in fallbacks.collect::<Result<Vec<_>>>()? {
            self.library.lock().set_fallback(name, material, pipeline);
        }
        let mut stale = Vec::new();
        for (name, material) in &catalogue.materials {
            let mut library = self.library.lock();
            let (row, changed) = library.set(name, material)?;
            stale.extend(changed.into_iter().chain(library.want(row).then_some(row)));
        }
        Ok(stale)
    }

    /// The new pipeline is made for every site of the old one before it takes its place. After a failure the old stays.
    fn build(&mut self, row: usize, is_miss: bool) {
        let (material, before) = {
            let entry = &self.library.lock().entries[row];
            (entry.material.clone(), entry.pipeline.clone())
        };
        let variant = self.reduced(&material);
        let is_new = !self.compiled.contains_key(&variant);
        if is_new && is_miss {
            self.report(Event::Missed(variant.clone()));
        }
        let pipeline = match self.pipeline(&variant, material.state) {
            Ok(pipeline) => pipeline,
            Err(cause) if is_new => return self.report(Event::Failed { variant, cause }),
            Err(_) => return,
        };
        let mut sites = before.iter().flat_map(|before| self.pipelines.sites(before));
        if let Err(error) = sites.try_for_each(|site| self.pipelines.prepare(&pipeline, site)) {
            return self.report(Event::Failed { variant, cause: error.to_string() });
        }
        let mut library = self.library.lock();
        library.events.extend(is_new.then_some(Event::Compiled(variant)));
        let entry = &mut library.entries[row];
        let replaced = entry.pipeline.replace(pipeline);
        entry.earlier = entry.earlier.take().or(replaced);
        entry.asked.clear();
    }

    fn make(&mut self, row: usize, site: Site) {
        let Some(pipeline) = self.library.lock().entries[row].pipeline.clone() else { return };
        match self.pipelines.prepare(&pipeline, site.clone()) {
            Ok(()) => self.library.lock().entries[row].asked.retain(|asked| *asked != site),
            Err(error) => self.library.lock().fail(row, &error),
        }
    }

    /// Forgets what was compiled of a shader, and returns its rows.
    fn forget(&mut self, shader: &str) -> Vec<usize> {
        self.compiled.retain(|variant, _| variant.shader != shader);
        self.shader_files.forget(shader);
        self.library.lock().rows_of(shader)
    }

    /// Takes in what has changed on disk, and returns the rows to build.
    fn reload(&mut self) -> Vec<usize> {
        self.library.lock().is_reloading = false;
        let shaders = self.shader_files.changed();
        let mut stale: Vec<_> = shaders.iter().flat_map(|shader| self.forget(shader)).collect();
        let Some(file) = &mut self.catalogue_file else { return stale };
        if file.renew() || self.catalogue_waits && !shaders.is_empty() {
            let read = Catalogue::read(&file.path);
            let is_read = read.is_ok();
            let adopted = read.and_then(|catalogue| self.adopt(&catalogue));
            self.catalogue_waits = is_read && adopted.is_err();
            match adopted {
                Ok(rows) => stale.extend(rows),
                Err(error) => self.report(Event::Refused(error.to_string())),
            }
        }
        stale
    }

    fn report(&self, event: Event) {
        self.library.lock().events.push(event);
    }
}
