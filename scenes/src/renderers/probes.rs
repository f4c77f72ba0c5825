//! `probes`: metal balls that each mirror a reflection probe of their own, in a whirl of sparks.
//!
//! Each probe is a chain of small compute passes, and so is the simulation. None fills a large GPU, and the chains do
//! not depend on each other, so the frame's time depends on how well they overlap.

use super::wgsl::{Module, wgsl};
use super::{Painter, RenderError, image_size, random, seconds, upload};
use bytemuck::{Pod, Zeroable};
use framewright_vulkano::prelude::*;
use glam::{UVec2, Vec2, Vec3, Vec4, vec3};
use std::f32::consts::TAU;

const PROBES: u32 = 32;
/// The blurs between a probe's capture and its layer of the array.
const BLUR_STEPS: u32 = 4;
const SPARKS: u32 = 16_384;
/// The size of `Spark` in `sparks.wgsl`.
const SPARK_BYTES: u64 = 32;
const FLIGHT_STEPS: u32 = 8;

/// As in `stage.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ball {
    centre: Vec3,
    radius: f32,
    color: Vec3,
    roughness: f32,
}

impl Ball {
    /// A large ball in the middle, and two rings that turn against each other.
    fn new(index: u32, time: f32) -> Self {
        let (ring, turn, radius) = match index {
            0 => (0.0, 0.0, 1.1),
            1..12 => (2.5, index as f32 / 11.0 + time * 0.02, 0.42 + 0.2 * random(index)),
            _ => (4.3, index as f32 / 20.0 - time * 0.01, 0.26 + 0.22 * random(index)),
        };
        let metals = [vec3(0.95, 0.93, 0.9), vec3(1.0, 0.7, 0.28), vec3(0.95, 0.45, 0.32), vec3(0.35, 0.65, 0.95)];
        let at = Vec2::from_angle(turn * TAU) * ring;
        let (color, roughness) = (metals[index as usize % 4], (index % 3) as f32 / 2.0);
        Self { centre: vec3(at.x, radius, at.y), radius, color, roughness }
    }
}

/// As in `camera.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Camera {
    eye: Vec3,
    time: f32,
    forward: Vec4,
    right: Vec4,
    up: Vec4,
    size: UVec2,
    padding: UVec2,
}

impl Camera {
    fn new(size: UVec2, time: f32) -> Self {
        let eye = vec3(0.6, 3.6, 9.5);
        let forward = (vec3(0.0, 0.7, 0.0) - eye).normalize();
        let up = forward.cross(Vec3::Y).normalize().cross(forward) * 0.32;
        let right = forward.cross(up) * size.x as f32 / size.y as f32;
        let [forward, right, up] = [forward, right, up].map(|axis| axis.extend(0.0));
        Self { eye, time, forward, right, up, size, padding: UVec2::ZERO }
    }
}

pub(super) struct Probes {
    capture: Pipeline,
    prefilter: Pipeline,
    emit: Pipeline,
    fly: Pipeline,
    splat: Pipeline,
    shade: Pipeline,
}

impl Probes {
    pub fn new() -> Result<Self, RenderError> {
        let sparks = Module::new(wgsl!("probes/stage", "probes/camera", "probes/sparks"))?;
        Ok(Self {
            capture: Module::new(wgsl!("probes/stage", "probes/octahedron", "probes/capture"))?.compute("capture")?,
            prefilter: Module::new(wgsl!("probes/octahedron", "probes/prefilter"))?.compute("prefilter")?,
            emit: sparks.compute("emit")?,
            fly: sparks.compute("fly")?,
            splat: sparks.compute("splat")?,
            shade: Module::new(wgsl!("probes/stage", "probes/camera", "probes/octahedron", "probes/shade"))?
                .compute("shade")?,
        })
    }

    /// Captures what a ball sees, and blurs it step by step into its layer of `probes`.
    fn probe<'a>(&'a self, frame: &mut Frame<'a>, balls: Buffer, index: u32, roughness: f32, probes: Image) {
        let side = image_size(frame, probes).x;
        let desc = ImageDesc::new(Format::R16G16B16A16_SFLOAT, [side; 2]);
        let mut latest = frame.image("captured", desc).part();
        frame.compute("capture").storage_read(balls).storage_write(latest.discard()).run(move |pass| {
            pass.pipeline(&self.capture).bind((balls, latest)).push(&index).dispatch_over([side, side, 1]);
        });
        for step in 1..=BLUR_STEPS {
            let sharper = latest;
            latest = match step {
                BLUR_STEPS => probes.layer(index),
                _ => frame.image(format_args!("blurred_{step}"), desc).part(),
            };
            let cone = (0.001 + 0.06 * roughness * roughness) * step as f32;
            frame.compute(format_args!("blur_{step}")).sample(sharper).storage_write(latest.discard()).run(
                move |pass| {
                    pass.pipeline(&self.prefilter).bind((Sampler::LINEAR, sharper, latest));
                    pass.push(&cone).dispatch_over([side, side, 1]);
                },
            );
        }
    }

    /// Simulates the sparks, and returns their light in each pixel.
    fn sparks<'a>(&'a self, frame: &mut Frame<'a>, balls: Buffer, camera: Camera) -> Buffer {
        let sparks = frame.buffer("state", u64::from(SPARKS) * SPARK_BYTES);
        frame.compute("emit").storage_write(sparks.discard()).run(move |pass| {
            pass.pipeline(&self.emit).bind((Bind::NONE, sparks)).push(&camera).dispatch_over([SPARKS, 1, 1]);
        });
        for step in 0..FLIGHT_STEPS {
            frame.compute(format_args!("fly_{step}")).storage_read(balls).storage_read_write(sparks).run(move |pass| {
                pass.pipeline(&self.fly).bind((balls, sparks)).dispatch_over([SPARKS, 1, 1]);
            });
        }
        let glow = frame.buffer("glow", camera.size.as_u64vec2().element_product() * 4);
        frame.clear(glow, ClearValue::Uint([0; 4]));
        frame.compute("splat").storage_read(balls).storage_read(sparks).storage_read_write(glow).run(move |pass| {
            pass.pipeline(&self.splat).bind((balls, sparks, glow)).push(&camera).dispatch_over([SPARKS, 1, 1]);
        });
        glow
    }
}

impl Painter for Probes {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError> {
        let (size, time) = (image_size(frame, target), seconds(number));
        let camera = Camera::new(size, time);
        let placed: [Ball; PROBES as usize] = std::array::from_fn(|index| Ball::new(index as u32, time));
        let balls = upload(frame, "balls", placed);

        let side = (size.y / 8).next_power_of_two().clamp(16, 256);
        let probes = frame.image("probes", ImageDesc::new(Format::R16G16B16A16_SFLOAT, [side; 2]).layers(PROBES));
        for (index, ball) in (0..).zip(placed) {
            frame.scope(format_args!("probe_{index}"), |frame| self.probe(frame, balls, index, ball.roughness, probes));
        }
        let glow = frame.scope("sparks", |frame| self.sparks(frame, balls, camera));

        let picture = frame.image("picture", ImageDesc::new(Format::R8G8B8A8_UNORM, size));
        let shade = frame.compute("shade").storage_read(balls).sample(probes).storage_read(glow);
        shade.storage_write(picture.discard()).run(move |pass| {
            pass.pipeline(&self.shade).bind((balls, Sampler::LINEAR, probes, glow, picture));
            pass.push(&camera).dispatch_over([size.x, size.y, 1]);
        });
        frame.blit(picture, target, Filter::Nearest);
        Ok(())
    }
}
