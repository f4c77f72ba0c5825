//! Measuring what barriers and hand-offs cost on the device, with frames of dispatches that do nothing.

use super::Renderer;
use crate::planner::Probe;
use crate::{Bind, Error, Result, Timing};
use framewright::{DeclarePass, Device, Options, Queue, Select};

const PASSES: u32 = 128;
const REPEATS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Arrangement {
    OneWave,
    Chain,
    ChainAcrossQueues,
}

impl Renderer {
    /// Measures the cost of a dispatch, a barrier and a hand-off between queues, and plans with them from now on.
    ///
    /// It waits for the GPU, and takes some milliseconds. The costs of passes come from [`Timing::Solo`] and
    /// [`Timing::Share`].
    pub fn calibrate(&self) -> Result<Device> {
        let mut device = self.description();
        let (one_wave, chain) = (self.pass_us(Arrangement::OneWave)?, self.pass_us(Arrangement::Chain)?);
        (device.launch_us, device.barrier_us) = (one_wave, (chain - one_wave).max(0.0));
        if device.has(Queue::Compute) {
            device.handoff_us = (self.pass_us(Arrangement::ChainAcrossQueues)? - one_wave).max(0.0);
        }
        self.set_description(device.clone());
        Ok(device)
    }

    /// The median time for each pass.
    fn pass_us(&self, arrangement: Arrangement) -> Result<f32> {
        let mut graph = self.begin_graph();
        graph.set_options(Options::default().with(|options| options.cull = false));
        graph.set_timing(Timing::Frame);
        let link = graph.buffer("calibration", 4);
        for row in 0..PASSES {
            let across = arrangement == Arrangement::ChainAcrossQueues && row % 2 == 1;
            let pass = graph.compute("calibration").on_queue(if across { Queue::Compute } else { Queue::Graphics });
            let link = if arrangement == Arrangement::OneWave { link.unordered() } else { link.part() };
            pass.storage_write(link)
                .run(|pass| pass.pipeline(Probe::pipeline()).bind([Bind::data(&0u32)]).push(&0u32).dispatch([1; 3]));
        }
        let (mut graph, mut times) = (graph.compile()?, [0.0; REPEATS]);
        for time in &mut times {
            graph.submit()?;
            self.wait_idle()?;
            let timings = self.shared.measurements.timings.lock().take();
            *time = timings.ok_or_else(|| Error::Unavailable("the device has no timestamps".into()))?.gpu_us;
        }
        times.sort_by(f64::total_cmp);
        Ok(times[REPEATS / 2] as f32 / PASSES as f32)
    }
}
