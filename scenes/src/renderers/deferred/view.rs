//! Cameras, the sun, and the shadow cascades that follow from both.

use bytemuck::{Pod, Zeroable};
use glam::camera::rh::{proj::vulkan, view::look_at_mat4};
use glam::{Mat4, UVec2, Vec2, Vec3, Vec4, vec3};

pub(super) const CASCADES: u32 = 3;
/// The distances from the camera between which the cascades lie.
const SPLITS: [f32; CASCADES as usize + 1] = [NEAR, 12.0, 26.0, 60.0];
const NEAR: f32 = 0.2;
const TOWARDS_SUN: Vec3 = vec3(-0.475, 0.125, -0.87);
/// How far towards the sun a cascade looks for casters.
const CASTER_REACH: f32 = 60.0;

/// Where a picture is taken from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Its position, in metres. The water is at a height of 0.
    pub eye: Vec3,
    /// The point in the middle of the picture.
    pub target: Vec3,
    /// The vertical field of view, in radians.
    pub field_of_view: f32,
}

impl Camera {
    /// Low over the water, towards the rotunda and the sun. It drifts from side to side as `time` goes by.
    pub fn promenade(time: f32) -> Self {
        let eye = vec3(1.6 - 1.5 * (time * 0.3).sin(), 1.55, 9.5);
        Self { eye, target: vec3(-0.4, 2.7, -10.0), field_of_view: 0.8 }
    }

    /// High above, circling the pool as `time` goes by.
    pub fn aerial(time: f32) -> Self {
        let (target, around) = (vec3(0.0, 2.0, -9.0), Vec2::from_angle(2.3 + time * 0.15) * 27.0);
        Self { eye: target + vec3(around.x, 11.0, around.y), target, field_of_view: 0.7 }
    }

    fn clip_from_world(&self, size: Vec2) -> Mat4 {
        vulkan::perspective_infinite_reverse(self.field_of_view, size.x / size.y, NEAR)
            * look_at_mat4(self.eye, self.target, Vec3::Y)
    }
}

/// What the constants of a view are made from.
pub(super) struct Shot {
    pub camera: Camera,
    pub previous_camera: Camera,
    pub size: UVec2,
    /// In pixels.
    pub jitter: Vec2,
    pub time: f32,
    pub light_count: u32,
    pub shadow_size: u32,
}

/// `View` in `view.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ViewConstants {
    clip_from_world: Mat4,
    previous_clip_from_world: Mat4,
    cascades: [Mat4; CASCADES as usize],
    cascade_texels: [f32; CASCADES as usize],
    time: f32,
    eye: Vec3,
    near: f32,
    forward: Vec3,
    light_count: u32,
    right: Vec4,
    up: Vec4,
    sun: Vec4,
    size: Vec2,
    jitter: Vec2,
}

impl Shot {
    pub fn constants(&self) -> ViewConstants {
        let (camera, size) = (self.camera, self.size.as_vec2());
        let forward = (camera.target - camera.eye).normalize();
        let up = forward.cross(Vec3::Y).normalize().cross(forward) * (camera.field_of_view / 2.0).tan();
        let right = forward.cross(up) * size.x / size.y;
        let cascades: [_; CASCADES as usize] = std::array::from_fn(|cascade| {
            let (near, far) = (SPLITS[cascade], SPLITS[cascade + 1]);
            let centre = forward * (near + far) / 2.0;
            self.cascade(camera.eye + centre, centre.distance((forward + right + up) * far).ceil())
        });
        let shift = Mat4::from_translation((self.jitter * 2.0 / size).extend(0.0));
        ViewConstants {
            clip_from_world: shift * camera.clip_from_world(size),
            previous_clip_from_world: self.previous_camera.clip_from_world(size),
            cascades: cascades.map(|(matrix, _)| matrix),
            cascade_texels: cascades.map(|(_, texel)| texel),
            time: self.time,
            eye: camera.eye,
            near: NEAR,
            forward,
            light_count: self.light_count,
            right: right.extend(0.0),
            up: up.extend(0.0),
            sun: TOWARDS_SUN.normalize().extend(0.0),
            size,
            jitter: self.jitter,
        }
    }

    /// The sun's view of a sphere, and the side of its texels. It moves by whole texels, so shadows do not shimmer.
    fn cascade(&self, centre: Vec3, radius: f32) -> (Mat4, f32) {
        let texel = 2.0 * radius / self.shadow_size as f32;
        let sun_from_world = look_at_mat4(Vec3::ZERO, -TOWARDS_SUN, Vec3::Y);
        let centre = (sun_from_world.transform_point3(centre) / texel).round() * texel;
        let (low, high) = (centre - radius, centre + radius);
        (vulkan::orthographic(low.x, high.x, low.y, high.y, -high.z - CASTER_REACH, -low.z) * sun_from_world, texel)
    }
}
