// The depth pyramid: each texel holds the nearest and the farthest distance under it. Mip 0 is at half size.

@group(0) @binding(1) var depth: DepthImage;
@group(0) @binding(2) var finer: texture_2d<f32>;
@group(0) @binding(3) var coarser: texture_storage_2d<rg32float, write>;

fn widened(range: vec2f, other: vec2f) -> vec2f {
    return vec2f(min(range.x, other.x), max(range.y, other.y));
}

@compute @workgroup_size(8, 8)
fn first_mip(@builtin(global_invocation_id) id: vec3u) {
    var range = vec2f(SKY_DISTANCE, 0.0);
    for (var tap = 0u; tap < 4u * SAMPLES; tap++) {
        let pixel = min(id.xy * 2u + vec2u(tap & 1u, (tap >> 1u) & 1u), vec2u(view.size) - 1u);
        range = widened(range, vec2f(distance_of(textureLoad(depth, pixel, i32(tap >> 2u)))));
    }
    textureStore(coarser, id.xy, vec4f(range, 0.0, 0.0));
}

@compute @workgroup_size(8, 8)
fn next_mip(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= textureDimensions(coarser)) {
        return;
    }
    var range = vec2f(SKY_DISTANCE, 0.0);
    for (var tap = 0u; tap < 4u; tap++) {
        range = widened(range, textureLoad(finer, id.xy * 2u + vec2u(tap & 1u, tap >> 1u), 0).xy);
    }
    textureStore(coarser, id.xy, vec4f(range, 0.0, 0.0));
}
