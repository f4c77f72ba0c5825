// A pattern, blurred at half size, and shown behind a pane of frosted glass.

struct Constants {
    // The distance between taps, in texture coordinates.
    step: vec2f,
    aspect: f32,
    time: f32,
}

var<immediate> constants: Constants;
@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var source: texture_2d<f32>;
@group(0) @binding(2) var blurred: texture_2d<f32>;

@fragment
fn pattern(corner: Corner) -> @location(0) vec4f {
    let point = corner.uv * vec2f(constants.aspect, 1.0) * 9.0 + vec2f(constants.time, 0.0);
    let cell = vec2i(floor(point));
    let hue = 0.5 + 0.5 * cos(TAU * (corner.uv.x * 0.6 + random(cell) * 0.25 + vec3f(0.0, 0.33, 0.67)));
    let outside = length(fract(point) - 0.5) - mix(0.12, 0.44, random(cell + 77));
    return vec4f(mix(vec3f(0.02, 0.025, 0.05), hue * hue * 2.0, saturate(0.5 - outside / fwidth(point.y))), 1.0);
}

@fragment
fn downsample(corner: Corner) -> @location(0) vec4f {
    return textureSampleLevel(source, linear, corner.uv, 0.0);
}

@fragment
fn blur(corner: Corner) -> @location(0) vec4f {
    var sum = vec4f(0.0);
    for (var tap = -10.0; tap <= 10.0; tap += 1.0) {
        let color = textureSampleLevel(source, linear, corner.uv + constants.step * tap, 0.0).rgb;
        sum += vec4f(color, 1.0) * exp(-tap * tap / 40.0);
    }
    return sum / sum.a;
}

@fragment
fn compose(corner: Corner) -> @location(0) vec4f {
    let beyond = (abs(corner.uv - 0.5) - 0.25) * vec2f(constants.aspect, 1.0);
    let outside = length(max(beyond, vec2f(0.0))) - 0.05;
    let sharp = textureSampleLevel(source, linear, corner.uv, 0.0).rgb;
    let frosted = textureSampleLevel(blurred, linear, corner.uv, 0.0).rgb + 0.06;
    return vec4f(tone_map(mix(sharp, frosted, saturate(0.5 - outside / fwidth(corner.uv.y)))), 1.0);
}
