//! A plain temporal filter for the backend's upscaling socket. At full render size it is temporal anti-aliasing.

use super::RenderError;
use super::wgsl::{Module, wgsl};
use framewright_vulkano::Features;
use framewright_vulkano::prelude::*;
use framewright_vulkano::upscale::{Inputs, POINT, Plugin, Upscaler, WeightPool};
use vulkano::buffer::Subbuffer;

const KERNEL_TAPS: usize = 64;
/// What the filter's weights may take.
const WEIGHT_BUDGET: u64 = 4096;

struct TemporalFilter {
    gather: Pipeline,
    kernel: Subbuffer<[u8]>,
}

/// An upscaler, plugged in at its point, that gathers jittered frames into a history. It takes reversed depth with one
/// sample in each pixel.
pub fn temporal_filter(renderer: &Renderer) -> Result<Features, RenderError> {
    // A narrow bell over 2 pixels, with a floor so that a pixel far from every sample still gets a colour.
    let weight = |tap| (-4.0 * (2.0 * tap as f32 / KERNEL_TAPS as f32).powi(2)).exp() + 1e-3;
    let kernel: [f32; KERNEL_TAPS] = std::array::from_fn(weight);
    let mut features = Features::new(&[POINT]);
    features.add(Plugin(TemporalFilter {
        gather: Module::with_samples(wgsl!("temporal"), 1)?.fullscreen("gather")?,
        kernel: WeightPool::new(WEIGHT_BUDGET).load(renderer, "temporal kernel", bytemuck::bytes_of(&kernel))?,
    }))?;
    Ok(features)
}

impl Upscaler for TemporalFilter {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, Inputs { color, depth, motion, jitter }: Inputs, output: Image) {
        let gather = frame.raster("gather").sample(color).sample(depth).sample(motion).sample(output.previous());
        gather.color(output, Load::Discard).run(move |pass| {
            let [width, height, _] = pass.extent_of(color);
            let has_history = f32::from(u8::from(pass.has_history(output)));
            pass.pipeline(&self.gather).bind((Sampler::LINEAR, color, depth, motion, output.previous(), &self.kernel));
            pass.push(&[width as f32, height as f32, jitter[0], jitter[1], has_history, 0.0]).draw(0..3, 0..1);
        });
    }
}
