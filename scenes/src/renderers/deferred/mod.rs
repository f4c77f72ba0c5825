//! `deferred`: a tiled deferred renderer, and the lake that it shows.
//!
//! [`Deferred::declare_view`] lists the frame from top to bottom. Each stage has a file of its own.

mod air;
mod geometry;
mod mesh;
mod one_view;
mod post;
mod reflections;
mod shading;
mod take;
mod traced;
mod two_views;
mod view;
mod world;

pub(super) use one_view::OneView;
pub use take::{Effects, Memory, Quality, Take};
pub use two_views::{Controls, TwoViews};
pub use view::Camera;

use super::{RenderError, image_size, seconds, upload};
use framewright_vulkano::acceleration;
use framewright_vulkano::formats::Formats;
use framewright_vulkano::prelude::*;
use framewright_vulkano::upscale::{self, Upscaled};
use glam::{UVec2, Vec2};
use view::Shot;

/// Pixels along the side of a light-culling tile, as in `view.wgsl`.
const TILE: u32 = 16;

/// For light that compute and ray tracing shaders write: their source names the format.
const STORED_LIGHT: Formats = Formats(&[Format::R16G16B16A16_SFLOAT]);

/// What all stages of one view share.
#[derive(Clone, Copy)]
struct Setup {
    /// The view's [`view::ViewConstants`].
    view: Buffer,
    instances: Buffer,
    lights: Buffer,
    light_count: u32,
    /// The size of the images.
    allocated: UVec2,
    /// The part of them that is drawn.
    size: UVec2,
    previous_size: UVec2,
    jitter: Vec2,
    /// The frame's number.
    number: u32,
    samples: u32,
    shadow_size: u32,
    effects: Effects,
}

impl Setup {
    /// An image with a texel for each pixel of the view.
    #[track_caller]
    fn image(&self, frame: &mut Frame<'_>, name: &str, formats: Formats, samples: u32) -> Image {
        let image = frame.image_of(name, formats, |format| ImageDesc::new(format, self.allocated).samples(samples));
        frame.set_extent(image, self.size.into());
        image
    }
}

/// The tiles that cover `size`.
fn tiles(size: UVec2) -> UVec2 {
    size.map(|side| side.div_ceil(TILE))
}

/// The renderer, with its world uploaded.
pub struct Deferred {
    quality: Quality,
    geometry: geometry::Geometry,
    air: air::Air,
    shading: shading::Shading,
    reflections: reflections::Reflections,
    traced: Option<traced::Traced>,
    post: post::Post,
}

impl Deferred {
    /// Compiles the shaders and uploads the world.
    pub fn new(renderer: &Renderer, quality: Quality) -> Result<Self, RenderError> {
        let traces = quality.ray_tracing && acceleration::is_supported(renderer);
        let geometry = geometry::Geometry::new(renderer, traces)?;
        Ok(Self {
            quality,
            traced: traces.then(|| traced::Traced::new(renderer, &geometry, quality.samples)).transpose()?,
            geometry,
            air: air::Air::new(quality.samples)?,
            shading: shading::Shading::new(quality.samples)?,
            reflections: reflections::Reflections::new(quality.samples)?,
            post: post::Post::new(quality.samples)?,
        })
    }

    /// Declares one view, which fills `target`. Give each view of a frame a scope and a memory of its own.
    pub fn declare_view<'a>(
        &'a self,
        frame: &mut Frame<'a>,
        target: Image,
        take: Take<'a>,
        memory: &Memory,
    ) -> Result<(), RenderError> {
        let setup = self.set_up(frame, image_size(frame, target), take, memory);
        let depth = self.geometry.depth_prepass(frame, setup);
        let shadows = self.geometry.shadow_cascades(frame, setup);
        let pyramid = self.air.depth_pyramid(frame, setup, depth);
        let air = self.air.occlusion_and_shafts(frame, setup, pyramid, shadows);
        let tile_lights = self.shading.cull_lights(frame, setup, pyramid);
        let gbuffer = self.geometry.gbuffer(frame, setup, depth, air);
        let mut picture = self.shading.light(frame, setup, gbuffer, shading::Lighting { shadows, air, tile_lights });
        if take.effects.transparency {
            self.geometry.transparency(frame, setup, depth, picture);
        }
        if setup.samples > 1 {
            // It draws nothing. Merged with the passes before it, it ends their render pass with a resolve.
            let samples = std::mem::replace(&mut picture, setup.image(frame, "resolved", Formats::HDR_COLOR, 1));
            frame.raster("resolve").color(samples, Load::Keep).resolve(samples, picture);
        }
        if take.effects.reflections {
            let mirrored = match &self.traced {
                Some(traced) => frame.subgraph("traced", |frame| {
                    let world = traced.world(frame, &self.geometry, take.number);
                    let noisy = traced.trace(frame, setup, (&self.geometry, world), gbuffer, shadows);
                    traced.denoise(frame, setup, depth, noisy, &memory.reflections)
                }),
                None => self.reflections.march(frame, setup, gbuffer, picture),
            };
            picture = self.reflections.add(frame, setup, picture, mirrored);
        }
        // An upscaler replaces this.
        frame.put(Upscaled(picture));
        if let Some(features) = take.upscaler {
            self.post.request_upscale(frame, setup, picture, depth, &memory.upscaled);
            frame.extension_point(upscale::POINT, features, &())?;
        }
        let upscaled = frame.get().map(|Upscaled(image)| image).filter(|&image| image != picture);
        let picture = upscaled.unwrap_or_else(|| self.post.stretch(frame, setup, picture));
        let has_jagged_edges = setup.samples == 1 && take.upscaler.is_none();
        self.post.develop(frame, setup, picture, target, has_jagged_edges);
        Ok(())
    }

    /// Uploads the camera, and what moves.
    fn set_up(&self, frame: &mut Frame<'_>, allocated: UVec2, take: Take<'_>, memory: &Memory) -> Setup {
        let size = View::new(allocated).scaled(take.scale).size().into();
        let (world, time) = (&self.geometry.world, seconds(take.number));
        let shot = Shot {
            camera: (take.camera)(time),
            previous_camera: (take.camera)(seconds(take.number.saturating_sub(1))),
            size,
            jitter: take.upscaler.map_or(Vec2::ZERO, |_| upscale::jitter(take.number).into()),
            time,
            light_count: world.lights.len() as u32,
            shadow_size: (allocated.y * 2).next_power_of_two().clamp(128, 2048),
        };
        Setup {
            view: upload(frame, "view", [shot.constants()]),
            instances: upload(frame, "instances", world.instances_at(time)),
            lights: upload(frame, "lights", world.lights_at(time)),
            light_count: shot.light_count,
            allocated,
            size,
            previous_size: memory.swap_size(size),
            jitter: shot.jitter,
            number: take.number,
            samples: self.quality.samples,
            shadow_size: shot.shadow_size,
            effects: take.effects,
        }
    }
}
