//! Graphs of any size, for benchmarks and tests. Each takes time linear in its size.

mod draws;
mod extremes;
mod typical;
mod views;

pub use views::views;

use draws::Draws;
use framewright::scene::Scene;
use framewright::{Error, Graph};

/// A kind of generated graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Each pass samples the image before it.
    Chain,
    /// `Layered` with compute passes alone.
    Compute,
    /// A random graph: 60% raster, 1 to 4 reads from the last 64 passes, 1 or 2 new images of mixed sizes.
    Layered,
    /// Independent producers, joined eight at a time.
    Wide,
    /// The `kajiya` frame once for each view, at mixed resolutions.
    Views,
    /// One image that every pass reads.
    FanOut,
    /// One image that every pass rewrites.
    Rewrite,
    /// Each pass fills one of thousands of layers from another.
    Layers,
    /// Each pass fills one range of a buffer from another.
    Ranges,
    /// Nine passes in ten are dead.
    Dead,
    /// A chain whose passes are pinned to the graphics and compute queues in turn.
    Alternating,
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 11] = {
        use Shape::*;
        [Chain, Compute, Layered, Wide, Views, FanOut, Rewrite, Layers, Ranges, Dead, Alternating]
    };

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Chain => "chain",
            Self::Compute => "compute",
            Self::Layered => "layered",
            Self::Wide => "wide",
            Self::Views => "views",
            Self::FanOut => "fan-out",
            Self::Rewrite => "rewrite",
            Self::Layers => "layers",
            Self::Ranges => "ranges",
            Self::Dead => "dead",
            Self::Alternating => "alternating",
        }
    }

    /// A graph of about this many passes, and at least one. It fails only past the compiler's limits.
    pub fn generate(self, passes: usize, seed: u32) -> Result<Scene, Error> {
        let (mut graph, mut draws, passes) = (Graph::new(), Draws::new(seed), passes.max(1));
        match self {
            Self::Chain => typical::chain(&mut graph, passes),
            Self::Compute => typical::layered(&mut graph, passes, &mut draws, 0.0),
            Self::Layered => typical::layered(&mut graph, passes, &mut draws, 0.6),
            Self::Wide => typical::wide(&mut graph, passes, &mut draws),
            Self::Views => {
                let frame =
                    Scene::parse(include_bytes!("../../frames/kajiya.json")).expect("built-in frames are valid");
                return views(&frame, passes, seed);
            }
            Self::FanOut => extremes::fan_out(&mut graph, passes),
            Self::Rewrite => extremes::rewrite(&mut graph, passes),
            Self::Layers => extremes::layers(&mut graph, passes),
            Self::Ranges => extremes::ranges(&mut graph, passes),
            Self::Dead => extremes::dead(&mut graph, passes),
            Self::Alternating => extremes::alternating(&mut graph, passes),
        }
        Scene::new(graph)
    }
}
