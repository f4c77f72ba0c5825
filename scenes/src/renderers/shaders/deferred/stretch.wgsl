// Stretches the drawn part of the picture to full size. A blit would blend in the undrawn texels beside it.

@group(0) @binding(1) var linear: sampler;
@group(0) @binding(2) var picture: texture_2d<f32>;

@fragment
fn stretch(corner: Corner) -> @location(0) vec4f {
    let pixel = min(corner.uv * view.size, view.size - 0.51);
    return textureSampleLevel(picture, linear, pixel / vec2f(textureDimensions(picture)), 0.0);
}
