//! The host's time for whole frames on a device: finding the plan, recording and submitting.

use crate::Result;
use crate::timing::{Job, cpu_time};
use framewright::scene::{Handles, PassToCopy, Scene, Target};
use framewright::{Desc, Graph, Ownership, Pass, Resource, ResourceDecl, ResourceId, kind};
use framewright_scenes::replay::Replay;
use framewright_vulkano::prelude::*;
use std::time::Instant;

/// A generated graph with images of 16 by 16 and empty passes, so that the device has next to nothing to do.
pub struct Empty {
    /// The graph.
    pub scene: Scene,
    imports: Vec<(ResourceId, External<kind::Any>)>,
}

struct Shrinking(Graph);

impl Target for Shrinking {
    fn resource(&mut self, id: ResourceId, name: &str, decl: &ResourceDecl) -> Resource {
        let desc = decl.desc.image().map_or(decl.desc, |image| Desc::Image(ImageDesc { size: [16, 16, 1], ..*image }));
        let ownership = match decl.ownership {
            Ownership::Import(import) => Ownership::Import(import.concurrent()),
            other => other,
        };
        Target::resource(&mut self.0, id, name, &ResourceDecl { desc, ownership, ..*decl })
    }

    fn set_references(&mut self, structure: Resource, referenced: impl Iterator<Item = Resource>) {
        self.0.set_references(structure, referenced);
    }

    fn pass(&mut self, pass: PassToCopy<'_>) -> Pass {
        Target::pass(&mut self.0, pass)
    }

    fn cite_line(&mut self, line: Option<u32>) {
        self.0.cite_line(line);
    }
}

impl Empty {
    /// `scene` shrunk, with its imports made on `renderer`.
    pub fn new(renderer: &Renderer, scene: &Scene) -> Result<Self> {
        let mut shrinking = Shrinking(Graph::new());
        scene.declare(&mut shrinking, &mut Handles::default());
        let (declared, mut imports) = (shrinking.0.declared(), Vec::new());
        for id in declared.resource_ids().filter(|&id| matches!(declared.resource(id).ownership, Ownership::Import(_)))
        {
            let uses = declared.pass_ids().flat_map(|pass| declared.uses(pass));
            let usage = uses.filter(|one| one.resource == id).map(|one| one.access).collect();
            imports.push((id, renderer.create("import", declared.resource(id).desc, usage)?));
        }
        drop(declared);
        Ok(Self { scene: Scene::new(shrinking.0)?, imports })
    }

    fn declare<'a>(&self, renderer: &Renderer, handles: &mut Handles) -> Frame<'a> {
        let mut frame = renderer.begin_frame();
        self.scene.declare(frame.graph_mut(), handles);
        self.imports.iter().for_each(|(id, import)| frame.attach(*id, import));
        handles.passes.iter().for_each(|pass| frame.set_callback(pass.id(), |_| Ok(())));
        frame
    }

    /// Recording and submitting a frame that is declared and compiled beforehand.
    pub fn record_and_submit<'a>(&self, renderer: &'a Renderer) -> Result<Job<'a>> {
        let mut frame = self.declare(renderer, &mut Handles::default()).compile()?;
        Ok(waited_for(renderer, move || frame.submit()))
    }

    /// Declaring a frame, and finding its plan in the cache.
    pub fn unchanged<'a>(&'a self, renderer: &'a Renderer) -> Job<'a> {
        let mut handles = Handles::default();
        Box::new(move || cpu_time(|| self.declare(renderer, &mut handles).compile().map(drop)))
    }

    /// The same, and recording and submitting it. With `toggles`, every other frame has one more pass.
    pub fn whole<'a>(&'a self, renderer: &'a Renderer, toggles: bool) -> Job<'a> {
        let (mut handles, mut is_on) = (Handles::default(), false);
        waited_for(renderer, move || {
            let mut frame = self.declare(renderer, &mut handles);
            is_on ^= toggles;
            if is_on {
                let counts = frame.buffer("counts", 256);
                frame.compute("effect").storage_write(counts).side_effect();
            }
            frame.submit()
        })
    }
}

fn waited_for<'a>(renderer: &'a Renderer, mut submit: impl FnMut() -> framewright_vulkano::Result<()> + 'a) -> Job<'a> {
    Box::new(move || {
        let time = cpu_time(&mut submit);
        renderer.wait_idle()?;
        time
    })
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
