//! A plain temporal filter for the backend's upscaling socket. At full render size it is temporal anti-aliasing.

use super::RenderError;
use super::wgsl::{Module, wgsl};
use framewright_vulkano::Features;
use framewright_vulkano::prelude::*;
use framewright_vulkano::upscale::{Inputs, POINT, Plugin, Upscaler, WeightPool};

const KERNEL: &str = "temporal kernel";
const KERNEL_TAPS: usize = 64;
/// What the filter's weights may take.
const WEIGHT_BUDGET: u64 = 4096;

struct TemporalFilter {
    gather: Pipeline,
    weights: WeightPool,
}

/// An upscaler, plugged in at its point, that gathers jittered frames into a history. It takes reversed depth with one
/// sample in each pixel.
pub fn temporal_filter(renderer: &Renderer) -> Result<Features, RenderError> {
    // A narrow bell over 2 pixels, with a floor so that a pixel far from every sample still gets a colour.
    let weight = |tap| (-4.0 * (2.0 * tap as f32 / KERNEL_TAPS as f32).powi(2)).exp() + 1e-3;
    let kernel: [f32; KERNEL_TAPS] = std::array::from_fn(weight);
    let (mut features, weights) = (Features::new(&[POINT]), WeightPool::new(WEIGHT_BUDGET));
    weights.load(renderer, KERNEL, bytemuck::bytes_of(&kernel))?;
    let gather = Module::with_samples(wgsl!("temporal"), 1)?.fullscreen("gather")?;
    features.add(Plugin(TemporalFilter { gather, weights }))?;
    Ok(features)
}

impl Upscaler for TemporalFilter {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, inputs: Inputs, output: Image) -> framewright_vulkano::Result<()> {
        let (Inputs { color, depth, motion, jitter }, kernel) = (inputs, self.weights.get(KERNEL)?);
        let gather = frame.raster("gather").sample(color).sample(depth).sample(motion).sample(output.previous());
        gather.color(output, Load::Discard).run(move |pass| {
            let [width, height, _] = pass.extent_of(color);
            let has_history = f32::from(u8::from(pass.has_history(output)));
            pass.pipeline(&self.gather).bind((Sampler::LINEAR, color, depth, motion, output.previous(), &kernel));
            pass.push(&[width as f32, height as f32, jitter[0], jitter[1], has_history, 0.0]).draw(0..3, 0..1);
        });
        Ok(())
    }
}
