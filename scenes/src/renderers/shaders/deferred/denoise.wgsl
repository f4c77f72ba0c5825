// Removes the dither from occlusion and shafts without blurring across edges, and packs them with their distance.

@group(0) @binding(1) var pyramid: texture_2d<f32>;
@group(0) @binding(2) var openness: texture_2d<f32>;
@group(0) @binding(3) var lit_metres: texture_2d<f32>;
@group(0) @binding(4) var air: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn denoise(@builtin(global_invocation_id) id: vec3u) {
    let centre = textureLoad(pyramid, min(vec2i(id.xy), half_size() - 1), 0).x;
    var sum = vec3f(0.0);
    for (var tap = 0; tap < 16; tap++) {
        let texel = clamp(vec2i(id.xy) + vec2i(tap & 3, tap >> 2u) - 2, vec2i(0), half_size() - 1);
        let weight = saturate(1.0 - 6.0 * abs(textureLoad(pyramid, texel, 0).x - centre) / centre) + 1e-4;
        sum += vec3f(textureLoad(openness, texel, 0).x, textureLoad(lit_metres, texel, 0).x, 1.0) * weight;
    }
    textureStore(air, id.xy, vec4f(sum.xy / sum.z, centre, 0.0));
}
