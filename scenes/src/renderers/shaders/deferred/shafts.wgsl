// Shafts of sunlight at half size: marches the shadow cascades to find how much of the haze before a pixel is lit.

const STEPS = 20.0;
const REACH = 45.0;

@group(0) @binding(1) var pyramid: texture_2d<f32>;
@group(0) @binding(2) var shadows: texture_depth_2d_array;
@group(0) @binding(3) var compare: sampler_comparison;
@group(0) @binding(4) var lit_metres: texture_storage_2d<r32float, write>;

@compute @workgroup_size(8, 8)
fn march(@builtin(global_invocation_id) id: vec3u) {
    let stride = ray_through(vec2f(id.xy) * 2.0 + 1.0) * min(textureLoad(pyramid, id.xy, 0).x, REACH) / STEPS;
    var lit = 0.0;
    for (var step = ordered_dither(id.xy); step < STEPS; step += 1.0) {
        let point = view.eye + stride * step;
        let cascade = min(cascade_of(point), CASCADES - 1);
        let at = in_cascade(point, cascade);
        // The haze hugs the water.
        lit += textureSampleCompareLevel(shadows, compare, at.xy, cascade, at.z) * exp(-0.2 * max(point.y, 0.0));
    }
    textureStore(lit_metres, id.xy, vec4f(lit * length(stride)));
}
