//! The host's time for frames on a device: declaring, finding the plan, recording and submitting.

use crate::shrink::shrink;
use crate::timing::{Job, cpu_time};
use crate::{Result, triangle};
use framewright::scene::{Handles, Scene};
use framewright::{Graph, Ownership, PassKind, ResourceId, State, kind};
use framewright_scenes::replay::Replay;
use framewright_vulkano::prelude::*;
use std::time::{Duration, Instant};

/// A scene whose resources are shrunk, so that the device has next to nothing to do or to hold.
pub struct Small(Scene);

/// What passes record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bodies {
    /// Nothing.
    Empty,
    /// Each raster pass draws a triangle.
    Triangle,
}

/// How a frame differs from the one before.
#[derive(Clone, Copy)]
pub enum Change {
    /// Not at all.
    None,
    /// Every other frame has one more pass, so two cached plans take turns.
    Toggle,
    /// One pass writes a buffer of a new size, so each frame is compiled.
    New,
}

impl Small {
    /// `scene`, shrunk.
    pub fn new(scene: &Scene) -> Result<Self> {
        shrink(scene).map(Self)
    }

    /// The graph, for a peer.
    pub fn graph(&self) -> &Graph {
        self.0.graph()
    }

    /// Recording and submitting a frame that is declared and compiled beforehand.
    pub fn record_and_submit(&self, gpu: &Gpu) -> Result<Job<'_>> {
        let mut engine = Engine::new(gpu, &self.0)?;
        let mut frame = engine.declare(None).compile()?;
        Ok(Box::new(move || engine.time(|_| frame.submit())))
    }

    /// Declaring a frame, and finding its plan in the cache.
    pub fn cache_hit(&self, gpu: &Gpu) -> Result<Job<'_>> {
        let mut engine = Engine::new(gpu, &self.0)?;
        Ok(Box::new(move || engine.time(|engine| engine.declare(None).compile().map(drop))))
    }

    /// A whole frame: declaring, planning, recording and submitting.
    pub fn whole(&self, gpu: &Gpu, change: Change, bodies: Bodies) -> Result<Job<'_>> {
        let (mut engine, mut number) = (Engine::new(gpu, &self.0)?, 0);
        let pipeline = (bodies == Bodies::Triangle).then(triangle::pipeline).transpose()?;
        Ok(Box::new(move || {
            number += 1;
            let effect_bytes = match change {
                Change::None => None,
                Change::Toggle => (number % 2 == 0).then_some(256),
                Change::New => Some(4 * (1 + number % 64)),
            };
            engine.time(|engine| {
                let mut frame = engine.declare(pipeline.as_ref());
                if let Some(bytes) = effect_bytes {
                    let counts = frame.buffer("counts", bytes);
                    frame.compute("effect").storage_write(counts).side_effect();
                }
                frame.submit()
            })
        }))
    }

    /// The first frame of a new renderer, which also makes the heaps, the images and their views.
    pub fn cold<'a>(&'a self, gpu: &'a Gpu) -> Job<'a> {
        Box::new(move || Engine::new(gpu, &self.0)?.time(|engine| engine.declare(None).submit()))
    }
}

enum Lasting {
    Import(External<kind::Any>),
    History(History),
    Persistent(Persistent),
}

/// What an engine keeps to run a scene.
struct Engine<'s> {
    scene: &'s Scene,
    renderer: Renderer,
    lasting: Vec<(ResourceId, Lasting)>,
    handles: Handles,
}

impl<'s> Engine<'s> {
    fn new(gpu: &Gpu, scene: &'s Scene) -> Result<Self> {
        let (renderer, declared, mut lasting) = (gpu.renderer()?, scene.graph().declared(), Vec::new());
        let mut usages: Vec<AccessSet> = declared.resources().iter().map(|decl| decl.usage).collect();
        for used in declared.pass_ids().flat_map(|pass| declared.uses(pass)) {
            usages[used.resource.index()] = usages[used.resource.index()].with(used.access);
        }
        for (id, usage) in declared.resource_ids().zip(usages) {
            let (name, decl) = (declared.resource_name(id), declared.resource(id));
            let made = match decl.ownership {
                Ownership::Import(import) => {
                    let with =
                        |usage: AccessSet, state| if let State::Used(it) = state { usage.with(it) } else { usage };
                    let usage = import.to.into_iter().chain([import.from]).fold(usage, with);
                    Lasting::Import(renderer.create(name, decl.desc, usage)?)
                }
                Ownership::History => Lasting::History(renderer.history(name, decl.usage)),
                Ownership::Persistent => Lasting::Persistent(renderer.persistent(name, decl.usage)),
                _ => continue,
            };
            lasting.push((id, made));
        }
        Ok(Self { scene, renderer, lasting, handles: Handles::default() })
    }

    /// With a pipeline, raster passes draw with it.
    fn declare<'a>(&mut self, pipeline: Option<&'a Pipeline>) -> Frame<'a> {
        let mut frame = self.renderer.begin_frame();
        self.scene.declare(frame.graph_mut(), &mut self.handles);
        for (id, lasting) in &self.lasting {
            match lasting {
                Lasting::Import(import) => frame.attach(*id, import),
                Lasting::History(history) => frame.attach(*id, history),
                Lasting::Persistent(persistent) => frame.attach(*id, persistent),
            }
        }
        for (pass, decl) in self.handles.passes.iter().zip(self.scene.graph().declared().passes()) {
            let pipeline = pipeline.filter(|_| decl.kind == PassKind::Raster);
            frame.set_callback(pass.id(), move |pass| {
                if let Some(pipeline) = pipeline {
                    pass.pipeline(pipeline).draw(0..3, 0..1);
                }
                Ok(())
            });
        }
        frame
    }

    /// The CPU time of `work`. Then it waits for the device.
    fn time(&mut self, work: impl FnOnce(&mut Self) -> framewright_vulkano::Result<()>) -> Result<Duration> {
        let time = cpu_time(|| work(self));
        self.renderer.wait_idle()?;
        time
    }
}

/// The wall time of recording and submitting a replay's bodies on `threads` threads. `renderer` records on rayon.
pub fn on_threads<'a>(renderer: &'a Renderer, replay: &'a Replay, threads: usize) -> Result<Job<'a>> {
    let (pool, mut frame) = (rayon::ThreadPoolBuilder::new().num_threads(threads).build()?, replay.frame(0).compile()?);
    Ok(Box::new(move || {
        let time = pool.install(|| {
            let start = Instant::now();
            frame.submit().map(|()| start.elapsed())
        });
        renderer.wait_idle()?;
        Ok(time?)
    }))
}
