// Bloom: halves the picture mip by mip, then adds each mip back onto the one above it.

@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var source: texture_2d<f32>;

fn tent(uv: vec2f) -> vec3f {
    let texel = 1.0 / vec2f(textureDimensions(source));
    var sum = vec3f(0.0);
    for (var tap = 0; tap < 9; tap++) {
        let offset = vec2f(vec2i(tap % 3, tap / 3) - 1);
        let weight = 2.0 - abs(offset);
        sum += textureSampleLevel(source, linear, uv + offset * texel, 0.0).rgb * weight.x * weight.y;
    }
    return sum / 16.0;
}

@fragment
fn filtered(corner: Corner) -> @location(0) vec4f {
    return vec4f(tent(corner.uv), 0.0);
}
