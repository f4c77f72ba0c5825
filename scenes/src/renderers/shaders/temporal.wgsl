// A temporal filter: gathers jittered samples at the render size into a history at the output size. At equal sizes
// it is temporal anti-aliasing.

struct Constants {
    // The pixels drawn in the inputs.
    size: vec2f,
    // How far the inputs are shifted, in their pixels.
    jitter: vec2f,
    has_history: f32,
}

// The most samples that the history counts for. More is smoother, and slower to follow a change.
const MEMORY = 8.0;

var<immediate> constants: Constants;
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var colors: texture_2d<f32>;
@group(0) @binding(2) var depths: DepthImage;
@group(0) @binding(3) var motions: texture_2d<f32>;
// Alpha holds the weight gathered so far.
@group(0) @binding(4) var history: texture_2d<f32>;
// A sample's weight by its distance, from 0 to 2 output pixels.
@group(0) @binding(5) var<storage> kernel: array<f32>;

// A cubic filter from four bilinear taps and a sharpened centre: plain bilinear would blur more with every frame.
fn history_at(uv: vec2f, size: vec2f) -> vec4f {
    let within = fract(uv * size - 0.5);
    let softness = within * (1.0 - within) * 0.5;
    let centre = textureSampleLevel(history, linear, uv, 0.0);
    var sharpened = centre;
    for (var tap = 0; tap < 4; tap++) {
        let axis = vec2f(vec2i(tap & 1, 1 - (tap & 1)));
        let beside = textureSampleLevel(history, linear, uv + axis * f32((tap & 2) - 1) / size, 0.0);
        sharpened += (centre - beside) * dot(softness, axis);
    }
    return vec4f(sharpened.rgb, centre.a);
}

@fragment
fn gather(corner: Corner) -> @location(0) vec4f {
    let output_size = vec2f(textureDimensions(history));
    let centre = corner.uv * constants.size + constants.jitter;
    let last_weight = arrayLength(&kernel) - 1u;
    var sum = vec4f(0.0);
    var least = vec3f(1e5);
    var most = vec3f(0.0);
    var nearest_depth = -1.0;
    var nearest = vec2i(0);
    for (var tap = 0; tap < 9; tap++) {
        let texel = clamp(vec2i(centre) + vec2i(tap % 3, tap / 3) - 1, vec2i(0), vec2i(constants.size) - 1);
        let color = textureLoad(colors, texel, 0).rgb;
        let away = length((vec2f(texel) + 0.5 - centre) * output_size / constants.size);
        let weight = kernel[min(u32(away * 0.5 * f32(last_weight)), last_weight)];
        sum += vec4f(color * highlight_weight(color), 1.0) * weight;
        least = min(least, color);
        most = max(most, color);
        // The nearest surface's motion keeps the edges of what moves in front. Depth is reversed.
        let depth = textureLoad(depths, texel, 0);
        nearest = select(nearest, texel, depth > nearest_depth);
        nearest_depth = max(nearest_depth, depth);
    }
    let before = corner.uv - textureLoad(motions, nearest, 0).xy;
    if constants.has_history != 0.0 && all(before == saturate(before)) {
        let past = history_at(before, output_size);
        let color = clamp(past.rgb, least, most);
        sum += vec4f(color * highlight_weight(color), 1.0) * min(past.a, MEMORY);
    }
    let mean = sum.rgb / sum.a;
    return vec4f(mean / max(1.0 - luminance(mean), 0.01), sum.a);
}
