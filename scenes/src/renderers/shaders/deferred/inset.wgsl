// A picture with a thin border.

@group(0) @binding(0) var nearest: sampler;
@group(0) @binding(1) var picture: texture_2d<f32>;

@fragment
fn framed(corner: Corner) -> @location(0) vec4f {
    let from_edge = (0.5 - abs(corner.uv - 0.5)) * vec2f(textureDimensions(picture));
    return select(textureSampleLevel(picture, nearest, corner.uv, 0.0), vec4f(1.0), any(from_edge < vec2f(1.0)));
}
