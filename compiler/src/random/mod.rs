//! Random graphs that are valid by construction, with devices and options to compile them for.
//!
//! ```
//! use framewright::Compiler;
//! use framewright::random::Generator;
//!
//! let case = Generator::runnable().seeded(7);
//! let plan = Compiler::new(case.device).compile(&case.graph, &case.options)?;
//! assert_eq!(plan.steps.len() + plan.culled.len(), case.graph.counts().0);
//! # Ok::<(), framewright::Error>(())
//! ```

mod dice;
mod draft;
mod passes;
mod pool;
mod raster;
mod setup;

use crate::{Device, Graph, Options};
use arbitrary::Unstructured;
use dice::Dice;
use draft::Author;

/// What kind of graphs to make.
#[derive(Clone, Debug)]
pub struct Generator {
    /// The most passes in a graph.
    pub passes: usize,
    /// Keeps to what a common GPU runs quickly, with the same result in any legal order: small sizes, common formats,
    /// no shading rate, no memory budget, and unordered uses only as updates of buffers and `R32_UINT` images.
    pub runnable: bool,
    /// The device whose features the graph keeps to. Without one, each case gets a random device.
    pub device: Option<Device>,
}

/// A graph that compiles for `device` with `options`, unless these set a memory budget that it misses.
pub struct Case {
    /// The graph.
    pub graph: Graph,
    /// The device.
    pub device: Device,
    /// The options. [`Options::check`] has its default.
    pub options: Options,
}

impl Default for Generator {
    /// Graphs of up to 40 passes that use every feature.
    fn default() -> Self {
        Self { passes: 40, runnable: false, device: None }
    }
}

impl Generator {
    /// Graphs of up to 24 passes that a GPU can run.
    pub fn runnable() -> Self {
        Self { passes: 24, runnable: true, device: None }
    }

    /// The case with this seed.
    pub fn seeded(&self, seed: u64) -> Case {
        const BYTES_FOR_A_PASS: usize = 256;
        self.generate(&mut Unstructured::new(&bytes(seed, (self.passes + 1) * BYTES_FOR_A_PASS)))
    }

    /// The case that a fuzzer's bytes spell. Any bytes will do; fewer make a smaller graph.
    pub fn generate(&self, bytes: &mut Unstructured<'_>) -> Case {
        let mut dice = Dice(bytes);
        let device = self.device.clone().unwrap_or_else(|| setup::device(&mut dice));
        let options = setup::options(&mut dice, self.runnable);
        let graph = Author::new(dice, &device, self.runnable).write(self.passes);
        Case { graph, device, options }
    }
}

/// `count` random bytes, to stand in for a fuzzer's.
pub fn bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
