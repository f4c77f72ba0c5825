//! What the caller of [`Deferred`](super::Deferred) chooses: once, for each frame, and for each view.

use super::Camera;
use framewright_vulkano::Features;
use framewright_vulkano::prelude::*;
use glam::UVec2;
use std::sync::{Mutex, PoisonError};

/// The choices that shaders and pipelines are built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quality {
    /// Samples in each pixel of the G-buffer: 1 or 4.
    pub samples: u32,
    /// Traces the reflections, if the device can. A frame then has one view at most.
    pub ray_tracing: bool,
}

impl Default for Quality {
    fn default() -> Self {
        Self { samples: 1, ray_tracing: false }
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
#[derive(Clone, Copy)]
pub struct Take<'a> {
    /// The frame's number in the animation, at 60 a second.
    pub number: u32,
    /// Where the camera is at a time, in seconds.
    pub camera: fn(f32) -> Camera,
    /// The effects that are on.
    pub effects: Effects,
    /// The render size, as a share of the target's. Changing it needs no new plan and no new memory.
    pub scale: f32,
    /// Features at [`upscale::POINT`](framewright_vulkano::upscale::POINT), which make the full size from jittered frames.
    /// Without any, the picture is stretched.
    pub upscaler: Option<&'a Features>,
}

impl Take<'_> {
    /// Frame `number` from the promenade, at full size and with every effect.
    pub fn new(number: u32) -> Self {
        Self { number, camera: Camera::promenade, effects: Effects::default(), scale: 1.0, upscaler: None }
    }
}

/// What one view carries from frame to frame.
pub struct Memory {
    pub(super) reflections: History,
    pub(super) upscaled: History,
    size: Mutex<UVec2>,
}

impl Memory {
    /// For a new view. The names of its histories begin with `prefix`.
    pub fn new(renderer: &Renderer, prefix: &str) -> Self {
        let history = |name| renderer.history(&format!("{prefix}{name}"), AccessSet::EMPTY);
        Self { reflections: history("reflections"), upscaled: history("upscaled"), size: Mutex::default() }
    }

    /// Notes this frame's render size, and returns the last frame's.
    pub(super) fn swap_size(&self, size: UVec2) -> UVec2 {
        std::mem::replace(&mut self.size.lock().unwrap_or_else(PoisonError::into_inner), size)
    }
}
