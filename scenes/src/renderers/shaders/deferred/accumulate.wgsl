// Averages the traced reflections over time. History is held within what the pixel's neighbours show now.

struct Past {
    // The pixels drawn in the frame before.
    size: vec2f,
    // 0 when there is no history.
    weight: f32,
}

var<immediate> past: Past;
@group(0) @binding(1) var depths: DepthImage;
@group(0) @binding(2) var noisy: texture_2d<f32>;
@group(0) @binding(3) var linear: sampler;
@group(0) @binding(4) var history: texture_2d<f32>;
@group(0) @binding(5) var averaged: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn accumulate(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= vec2u(view.size)) {
        return;
    }
    let now = textureLoad(noisy, id.xy, 0);
    var least = now;
    var most = now;
    for (var tap = 0; tap < 9; tap++) {
        let near = textureLoad(noisy, clamp(vec2i(id.xy) + vec2i(tap % 3, tap / 3) - 1, vec2i(0), vec2i(view.size) - 1), 0);
        least = min(least, near);
        most = max(most, near);
    }
    let pixel = vec2f(id.xy) + 0.5;
    let before = (pixel / view.size - motion_at(pixel, textureLoad(depths, id.xy, 0))) * past.size;
    var color = now;
    // A filter that touched a texel which was never drawn could pick up a NaN.
    if past.weight > 0.0 && all(before >= vec2f(0.5)) && all(before <= past.size - 0.51) {
        let remembered = textureSampleLevel(history, linear, before / vec2f(textureDimensions(history)), 0.0);
        color = mix(now, clamp(remembered, least, most), past.weight);
    }
    textureStore(averaged, id.xy, color);
}
