// The camera and the sun, which every pass of a view binds first. `view.rs` has the same layouts.

const CASCADES = 3;
// Pixels along the side of a light-culling tile.
const TILE = 16u;
// A tile's lights are one bit each, in this many words.
const LIGHT_WORDS = 8u;
// The distance given to pixels that show the sky.
const SKY_DISTANCE = 10000.0;

struct View {
    clip_from_world: mat4x4f,
    // The frame before, without its jitter.
    previous_clip_from_world: mat4x4f,
    cascades: array<mat4x4f, CASCADES>,
    // The side of a shadow texel in each cascade, in metres.
    cascade_texels: vec3f,
    time: f32,
    eye: vec3f,
    near: f32,
    forward: vec3f,
    light_count: u32,
    // `right` and `up` reach the edge of the picture at a distance of 1.
    right: vec3f,
    up: vec3f,
    // Towards the sun.
    sun: vec3f,
    // The pixels drawn. With dynamic resolution the images are larger.
    size: vec2f,
    // How far the picture is shifted, in pixels.
    jitter: vec2f,
}

struct Light {
    position: vec3f,
    reach: f32,
    color: vec3f,
}

@group(0) @binding(0) var<uniform> view: View;

// From the eye through a point of the picture, to a distance of 1 along `forward`.
fn ray_through(pixel: vec2f) -> vec3f {
    let across = (pixel - view.jitter) / view.size * 2.0 - 1.0;
    return view.forward + view.right * across.x - view.up * across.y;
}

// Depth is reversed, with the far plane at infinity.
fn distance_of(depth: f32) -> f32 {
    return view.near / max(depth, view.near / SKY_DISTANCE);
}

fn pixel_of(clip: vec4f) -> vec2f {
    return (clip.xy / clip.w * 0.5 + 0.5) * view.size;
}

// How far the surface at a pixel has moved across the picture since the frame before, as a share of the picture.
fn motion_at(pixel: vec2f, depth: f32) -> vec2f {
    let point = view.eye + ray_through(pixel) * distance_of(depth);
    return (pixel - view.jitter - pixel_of(view.previous_clip_from_world * vec4f(point, 1.0))) / view.size;
}

fn tiles() -> vec2u {
    return (vec2u(view.size) + TILE - 1u) / TILE;
}

fn half_size() -> vec2i {
    return (vec2i(view.size) + 1) / 2;
}

// The first cascade that holds a point, or `CASCADES`.
fn cascade_of(point: vec3f) -> i32 {
    var cascade = 0;
    while cascade < CASCADES && any(abs((view.cascades[cascade] * vec4f(point, 1.0)).xy) > vec2f(0.97)) {
        cascade++;
    }
    return cascade;
}

// Texture coordinates and depth in a cascade.
fn in_cascade(point: vec3f, cascade: i32) -> vec3f {
    let clip = view.cascades[cascade] * vec4f(point, 1.0);
    return vec3f(clip.xy * 0.5 + 0.5, clip.z);
}
