// A floor with a streamed texture. It samples what is resident, and reports the finest mip that it would have liked.

struct Floor {
    aspect: f32,
    // The texture's first resident mip, which is mip 0 of the view.
    resident: u32,
    // Its word in the feedback.
    index: u32,
}

var<immediate> ground: Floor;
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var pattern: texture_2d<f32>;
@group(0) @binding(2) var<storage, read_write> wanted: array<atomic<u32>>;

@fragment
fn floor_color(corner: Corner) -> @location(0) vec4f {
    let uv = vec2f((corner.uv.x - 0.5) * ground.aspect, 1.0) * 1.4 / (corner.uv.y + 0.45);
    let texels = uv * vec2f(textureDimensions(pattern) << vec2u(ground.resident));
    let mip = max(log2(max(length(dpdx(texels)), length(dpdy(texels)))), 0.0);
    // One pixel in 64 is enough to tell.
    if all(vec2u(corner.pixel.xy) % 8u == vec2u(0u)) {
        atomicMin(&wanted[ground.index], u32(mip));
    }
    let color = textureSampleLevel(pattern, linear, uv, mip - f32(ground.resident)).rgb;
    return vec4f(tone_map(color * mix(0.04, 0.3, corner.uv.y)), 1.0);
}
