// One step of a probe's blur: averages a cone of directions, so that rougher balls get softer reflections.

const TAPS = 24.0;

// The tangent of the cone's half angle.
var<immediate> cone: f32;
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var sharper: texture_2d<f32>;
@group(0) @binding(2) var softer: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn prefilter(@builtin(global_invocation_id) id: vec3u) {
    let axis = direction_at((vec2f(id.xy) + 0.5) / vec2f(textureDimensions(softer)));
    let right = normalize(cross(axis, select(vec3f(0.0, 1.0, 0.0), vec3f(1.0, 0.0, 0.0), abs(axis.y) > 0.9)));
    let up = cross(axis, right);
    var sum = vec3f(0.0);
    for (var tap = 0.5; tap < TAPS; tap += 1.0) {
        let aside = (right * cos(tap * 2.39996) + up * sin(tap * 2.39996)) * cone * sqrt(tap / TAPS);
        sum += textureSampleLevel(sharper, linear, uv_of(axis + aside), 0.0).rgb;
    }
    textureStore(softer, id.xy, vec4f(sum / TAPS, 1.0));
}
