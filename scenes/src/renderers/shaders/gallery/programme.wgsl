// What the monitor shows: rings that move outwards.

var<immediate> time: f32;

@fragment
fn rings(corner: Corner) -> @location(0) vec4f {
    return vec4f(0.55 + 0.45 * cos(length(corner.uv - 0.5) * 40.0 - time * 6.0 + vec3f(0.0, 1.0, 2.0)), 1.0);
}
