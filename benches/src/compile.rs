//! Declaring and compiling, by us and by vulkano-taskgraph.

use crate::Result;
use crate::taskgraph::{Outline, Peer, Rendering};
use crate::timing::{Job, cpu_time};
use framewright::scene::{Handles, Scene};
use framewright::{Compiler, Device, Error, Graph, Options, Plan, System};

/// What an engine keeps from frame to frame.
struct Kept {
    graph: Graph,
    handles: Handles,
    compiler: Compiler,
    plan: Plan,
}

impl Kept {
    fn new() -> Self {
        let compiler = Compiler::new(Device::desktop());
        Self { graph: Graph::new(), handles: Handles::default(), compiler, plan: Plan::default() }
    }

    fn declare(&mut self, scene: &Scene) {
        self.graph.clear();
        scene.declare(&mut self.graph, &mut self.handles);
    }

    fn compile(&mut self, scene: &Scene) -> std::result::Result<(), Error> {
        self.declare(scene);
        self.compiler.compile_into(
            &self.graph,
            &Options::default().with(|options| options.check = false),
            &mut self.plan,
        )
    }
}

/// Declare + compile with default options for the desktop device, reusing the graph, the compiler and the plan.
pub fn warm(scene: &Scene) -> Job<'_> {
    let mut kept = Kept::new();
    Box::new(move || cpu_time(|| kept.compile(scene)))
}

/// The same with a new graph, compiler and plan.
pub fn cold(scene: &Scene) -> Job<'_> {
    Box::new(move || {
        cpu_time(|| {
            let mut kept = Kept::new();
            kept.compile(scene).map(|()| kept)
        })
    })
}

/// Declaring alone, into a reused graph.
pub fn declare(scene: &Scene) -> Job<'_> {
    let mut kept = Kept::new();
    Box::new(move || {
        cpu_time(|| {
            kept.declare(scene);
            Result::Ok(())
        })
    })
}

/// The wall time of one system in a warm compile.
pub fn system(scene: &Scene, system: System) -> Job<'_> {
    let mut kept = Kept::new();
    kept.compiler.set_timing(true);
    Box::new(move || {
        kept.compile(scene)?;
        let found = kept.compiler.times().and_then(|times| times.iter().find(|&(its, _)| its == system));
        Ok(found.ok_or("the system was not timed")?.1)
    })
}

/// The peer's build + compile. Dropping its graph is not counted.
pub fn taskgraph<'p>(peer: &'p Peer, scene: &Scene) -> Result<Job<'p>> {
    let outline = Outline::of(scene.graph())?;
    Ok(Box::new(move || cpu_time(|| peer.compile(&outline, Rendering::ByPeer))))
}
