// From light to display values: bloom, exposure, a vignette and the tone curve.

// What the sum of the bloom's mips is multiplied by.
var<immediate> bloom_strength: f32;
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var bloom: texture_2d<f32>;
@group(0) @binding(3) var<storage> exposure: f32;

@fragment
fn develop(corner: Corner) -> @location(0) vec4f {
    let glare = textureSampleLevel(bloom, linear, corner.uv, 0.0).rgb * bloom_strength;
    let light = textureSampleLevel(picture, linear, corner.uv, 0.0).rgb + glare;
    let vignette = 1.0 - 0.9 * dot(corner.uv - 0.5, corner.uv - 0.5);
    return vec4f(tone_map(light * exposure * vignette), 1.0);
}
