//! Compiles variants, each once, and hands the pipelines to their materials: first on the caller's thread, and then on
//! one of its own.

use super::{Event, Key, Library, Variant, VariantCompiler};
use crate::renderer::Shared;
use crate::{Pipeline, Result};
use ahash::AHashMap;
use framewright::PassKind;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Weak};

pub(super) enum Job {
    Build(Key),
    /// Forgets what was compiled of a shader, and builds its materials again.
    Reload(String),
    /// Hangs up once the jobs before it are done.
    Notify(Sender<()>),
}

pub(super) struct Builder {
    pub compiler: Box<dyn VariantCompiler>,
    pub library: Arc<Mutex<Library>>,
    pub renderer: Weak<Shared>,
    /// A failure is kept too, so that it is tried and reported once.
    pub compiled: AHashMap<Variant, Option<Pipeline>>,
}

impl Builder {
    /// `variant` without the options that its shader never reads.
    pub fn reduced(&self, variant: &Variant) -> Variant {
        let reads = |option: &str| self.compiler.reads(&variant.shader, option);
        let if_read = |option, value: &String| if reads(option) { value.clone() } else { String::new() };
        Variant {
            shader: variant.shader.clone(),
            features: variant.features.iter().filter(|feature| reads(feature)).cloned().collect(),
            lighting: if_read("lighting", &variant.lighting),
            platform: if_read("platform", &variant.platform),
        }
    }

    /// Compiles a reduced variant, or says why not.
    pub fn compile(&mut self, variant: &Variant) -> Result<(), String> {
        let result = catch_unwind(AssertUnwindSafe(|| self.compiler.compile(variant)));
        let result = result.unwrap_or_else(|_| Err("the compiler panicked".into()));
        self.compiled.insert(variant.clone(), result.as_ref().ok().cloned());
        result.map(drop).map_err(|error| error.to_string())
    }

    /// Gives a material the pipeline that it asks for now. After a failure it keeps what it has.
    pub fn build(&mut self, key: Key) {
        let (material, before, fallback) = {
            let library = self.library.lock();
            let entry = &library.entries[key.row];
            (entry.material.clone(), entry.pipeline.clone(), library.entries[entry.fallback].pipeline.clone())
        };
        let variant = self.reduced(&material.variant);
        if !self.compiled.contains_key(&variant) {
            if before.is_none() {
                self.report(Event::Missed(variant.clone()));
            }
            let compiled = self.compile(&variant);
            let variant = variant.clone();
            self.report(match compiled {
                Ok(()) => Event::Compiled(variant),
                Err(cause) => Event::Failed { variant, cause },
            });
        }
        let Some(mut pipeline) = self.compiled[&variant].clone() else { return };
        if pipeline.kind() == PassKind::Raster {
            pipeline = pipeline.state(material.state.into());
        }
        // The driver's half of the work is done here too, for each render pass that the material may appear in.
        let Some(renderer) = self.renderer.upgrade() else { return };
        match before.iter().chain(&fallback).try_for_each(|like| renderer.pipelines.prepare_like(&pipeline, like)) {
            Ok(()) => self.library.lock().entries[key.row].pipeline = Some(pipeline),
            Err(error) => self.report(Event::Failed { variant, cause: error.to_string() }),
        }
    }

    fn report(&self, event: Event) {
        self.library.lock().events.push(event);
    }

    /// Works until the sender is dropped.
    pub fn serve(mut self, jobs: Receiver<Job>) {
        for job in jobs {
            match job {
                Job::Build(key) => self.build(key),
                Job::Reload(shader) => {
                    self.compiled.retain(|variant, _| variant.shader != shader);
                    let keys = self.library.lock().wanted_keys(&shader);
                    keys.into_iter().for_each(|key| self.build(key));
                }
                Job::Notify(waiter) => drop(waiter),
            }
        }
    }
}
