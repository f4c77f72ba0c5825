//! Records a body through the backend's encoder.

use super::{Body, Command, Launch};
use crate::replay::shader::Constants;
use framewright::{Access, AccessSet, FormatKind};
use framewright_vulkano::Result;
use framewright_vulkano::prelude::*;
use framewright_vulkano::vulkano::buffer::Subbuffer;

/// An upload starts at one of this many places in the noise.
const STARTS: u64 = 64;

/// What uploads copy from: noise for any format, and noise for the arguments of indirect commands.
pub(in crate::replay) struct Noise([Option<Subbuffer<[u8]>>; 2]);

impl Noise {
    /// Enough noise for these bodies.
    pub fn new(renderer: &Renderer, bodies: &[Body]) -> Result<Self> {
        let make = |is_tame: bool| {
            let need = |command: &Command| match *command {
                Command::Upload { bytes, step, tame, .. } if tame == is_tame => Some(bytes + step * STARTS),
                _ => None,
            };
            let bytes = bodies.iter().flat_map(|body| &body.commands).filter_map(need).max()?;
            // With these bits, floats of any width are finite and depths are between 0 and 1.
            let word =
                |index| if is_tame { 1 + (mix(index, 0) & 1) } else { mix(index, 0) & 0x3333_3333 | 0x0808_0808 };
            let words: Vec<u32> = (0..bytes.div_ceil(4) as u32).map(word).collect();
            Some(renderer.buffer_asset("noise", bytemuck::cast_slice(&words), AccessSet::of(&[Access::CopySrc])))
        };
        Ok(Self([make(false).transpose()?, make(true).transpose()?]))
    }
}

fn mix(a: u32, b: u32) -> u32 {
    let round = |hash: u32, _| (hash ^ hash >> 16).wrapping_mul(0x7feb_352d);
    (0..3).fold(a.wrapping_mul(0x9e37_79b1) ^ b, round).rotate_left(16)
}

impl Body {
    /// Records the body. What it writes differs for each `frame`, so that last frame's contents do not pass for new.
    pub fn record(&self, pass: &mut Encoder, noise: &Noise, frame: u32) {
        let mut seed = mix(self.identity, frame);
        for command in &self.commands {
            seed = mix(seed, 1);
            match *command {
                Command::Shade { ref pipeline, ref bindings, constants, launch } => {
                    pass.pipeline(pipeline).bind(bindings).push(&Constants { seed, ..constants });
                    start(pass, launch);
                }
                Command::Copy { from, to } => pass.copy(from.bind(), to.bind()),
                Command::Blit { from, to } => pass.blit(from.bind(), to.bind(), Filter::Nearest),
                Command::Upload { to, bytes, step, tame } => {
                    let noise = noise.0[usize::from(tame)].clone().expect("noise is made for every upload");
                    let start = u64::from(seed) % STARTS * step;
                    pass.copy(&noise.slice(start..start + bytes), to.bind());
                }
                Command::Clear { to, kind } => pass.clear(to.bind(), clear_value(kind, seed)),
            }
        }
    }
}

fn start(pass: &mut Encoder, launch: Launch) {
    match launch {
        Launch::Dispatch { groups } => pass.dispatch([groups, 1, 1]),
        Launch::DispatchIndirect(arguments) => pass.dispatch_indirect(arguments.bind()),
        Launch::Trace { rays } => pass.trace([rays, 1, 1]),
        Launch::Draw { vertices, instances } => pass.draw(0..vertices, 0..instances),
        Launch::DrawVertices(vertices, count) => pass.vertex_buffer(0, vertices.bind()).draw(0..count, 0..1),
        // No 16-bit index is past a device's limit, and no attribute is fetched with it.
        Launch::DrawIndices(indices, count) => {
            pass.index_buffer(indices.bind(), IndexType::U16).draw_indexed(0..count, 0, 0..1)
        }
        Launch::DrawIndirect(arguments) => pass.draw_indirect(arguments.bind(), 1),
    }
}

/// A value that no device rounds in two ways. A buffer's is a valid indirect argument.
fn clear_value(kind: Option<FormatKind>, seed: u32) -> ClearValue {
    let bits = [0, 1, 2, 3].map(|channel| (seed >> channel & 1) as u8);
    match kind {
        None => ClearValue::Uint([1 + (seed & 1); 4]),
        Some(FormatKind::Uint) => ClearValue::Uint(bits.map(u32::from)),
        Some(FormatKind::Sint) => ClearValue::Int(bits.map(i32::from)),
        Some(FormatKind::Float | FormatKind::Encoded) => ClearValue::Float(bits.map(f32::from)),
        Some(_) => ClearValue::DepthStencil(0.25 + f32::from(bits[0]) / 2.0, seed >> 24),
    }
}
