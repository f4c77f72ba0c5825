//! `deferred`: a tiled deferred renderer, and the lake that it shows.
//!
//! [`Deferred::declare_view`] lists the frame from top to bottom. Each stage has a file of its own.

mod air;
mod geometry;
mod mesh;
mod post;
mod reflections;
mod shading;
mod view;
mod world;

pub use view::Camera;

use super::{Painter, RenderError, image_size, seconds, upload};
use framewright_vulkano::prelude::*;
use glam::{UVec2, Vec2};
use view::Shot;

/// Pixels along the side of a light-culling tile, as in `view.wgsl`.
const TILE: u32 = 16;

/// The choices that shaders and pipelines are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quality {
    /// Samples in each pixel of the G-buffer: 1 or 4.
    pub samples: u32,
}

impl Default for Quality {
    fn default() -> Self {
        Self { samples: 1 }
    }
}

/// The effects that can be switched from frame to frame. All are on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// Screen-space ambient occlusion.
    pub occlusion: bool,
    /// Shafts of sunlight in the haze.
    pub shafts: bool,
    /// Glass, and the lamps' halos.
    pub transparency: bool,
    /// Mirror images in the water and the paving.
    pub reflections: bool,
    /// Glare around what is bright.
    pub bloom: bool,
}

impl Default for Effects {
    fn default() -> Self {
        Self { occlusion: true, shafts: true, transparency: true, reflections: true, bloom: true }
    }
}

/// What one view shows in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Take {
    /// The frame's number in the animation, at 60 a second.
    pub number: u32,
    /// Where the camera is at a time, in seconds.
    pub camera: fn(f32) -> Camera,
    /// The effects that are on.
    pub effects: Effects,
}

impl Take {
    /// Frame `number` from the promenade, with every effect.
    pub fn new(number: u32) -> Self {
        Self { number, camera: Camera::promenade, effects: Effects::default() }
    }
}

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
    samples: u32,
    /// The format of attachments that hold light.
    hdr: Format,
    shadow_size: u32,
    effects: Effects,
}

impl Setup {
    /// An image with a texel for each pixel of the view.
    #[track_caller]
    fn image(&self, frame: &mut Frame<'_>, name: &str, format: Format, samples: u32) -> Image {
        let image = frame.image(name, ImageDesc::new(format, self.allocated).samples(samples));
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
    post: post::Post,
}

impl Deferred {
    /// Compiles the shaders and uploads the world.
    pub fn new(renderer: &Renderer, quality: Quality) -> Result<Self, RenderError> {
        Ok(Self {
            quality,
            geometry: geometry::Geometry::new(renderer)?,
            air: air::Air::new(quality.samples)?,
            shading: shading::Shading::new(quality.samples)?,
            reflections: reflections::Reflections::new(quality.samples)?,
            post: post::Post::new()?,
        })
    }

    /// Declares one view, which fills `target`. Give each view of a frame a scope of its own.
    pub fn declare_view<'a>(&'a self, frame: &mut Frame<'a>, target: Image, take: Take) {
        let setup = self.set_up(frame, image_size(frame, target), take);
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
            let samples = std::mem::replace(&mut picture, setup.image(frame, "resolved", setup.hdr, 1));
            frame.raster("resolve").color(samples, Load::Keep).resolve(samples, picture);
        }
        if take.effects.reflections {
            let mirrored = self.reflections.march(frame, setup, gbuffer, picture);
            picture = self.reflections.add(frame, setup, picture, mirrored);
        }
        self.post.develop(frame, setup, picture, target);
    }

    /// Uploads the camera, and what moves.
    fn set_up(&self, frame: &mut Frame<'_>, size: UVec2, take: Take) -> Setup {
        let (world, time) = (&self.geometry.world, seconds(take.number));
        let shot = Shot {
            camera: (take.camera)(time),
            previous_camera: (take.camera)(seconds(take.number.saturating_sub(1))),
            size,
            jitter: Vec2::ZERO,
            time,
            light_count: world.lights.len() as u32,
            shadow_size: (size.y * 2).next_power_of_two().clamp(128, 2048),
        };
        Setup {
            view: upload(frame, "view", [shot.constants()]),
            instances: upload(frame, "instances", world.instances_at(time)),
            lights: upload(frame, "lights", world.lights_at(time)),
            light_count: shot.light_count,
            allocated: size,
            size,
            samples: self.quality.samples,
            hdr: Format::R16G16B16A16_SFLOAT,
            shadow_size: shot.shadow_size,
            effects: take.effects,
        }
    }
}

impl Painter for Deferred {
    fn declare<'a>(&'a self, frame: &mut Frame<'a>, target: Image, number: u32) -> Result<(), RenderError> {
        self.declare_view(frame, target, Take::new(number));
        Ok(())
    }
}
