// Anti-aliasing after the fact: finds where a stair step of an edge begins and ends, and blends across the edge by the
// pixel's place along that step.

const LONGEST_STEP = 12.0;

@group(0) @binding(0) var linear: sampler;
@group(0) @binding(1) var picture: texture_2d<f32>;

fn color_at(uv: vec2f, offset: vec2f) -> vec3f {
    return textureSampleLevel(picture, linear, uv + offset / vec2f(textureDimensions(picture)), 0.0).rgb;
}

fn brightness(uv: vec2f, offset: vec2f) -> f32 {
    return luminance(color_at(uv, offset));
}

// Walks along the edge until its brightness leaves `level`. Gives the distance, and the change there.
fn end_of_step(uv: vec2f, across: vec2f, along: vec2f, level: f32, contrast: f32) -> vec2f {
    var end = vec2f(0.0);
    while end.x < LONGEST_STEP && abs(end.y) < contrast * 0.25 {
        end.x += 1.0;
        end.y = brightness(uv, across * 0.5 + along * end.x) - level;
    }
    return end;
}

@fragment
fn smooth_edges(corner: Corner) -> @location(0) vec4f {
    let uv = corner.uv;
    let centre = brightness(uv, vec2f(0.0));
    let before = vec2f(brightness(uv, vec2f(-1.0, 0.0)), brightness(uv, vec2f(0.0, -1.0))) - centre;
    let after = vec2f(brightness(uv, vec2f(1.0, 0.0)), brightness(uv, vec2f(0.0, 1.0))) - centre;
    let steepest = max(abs(before), abs(after));
    let contrast = max(steepest.x, steepest.y);
    if contrast < 0.035 {
        return vec4f(color_at(uv, vec2f(0.0)), 1.0);
    }
    // The corners tell the edge's direction where the pixel itself is at a step.
    let falling = brightness(uv, vec2f(0.5)) - brightness(uv, vec2f(-0.5));
    let rising = brightness(uv, vec2f(0.5, -0.5)) - brightness(uv, vec2f(-0.5, 0.5));
    let slope = abs(vec2f(falling + rising, falling - rising)) + steepest * 0.5;
    let axis = select(vec2f(0.0, 1.0), vec2f(1.0, 0.0), slope.x > slope.y);
    let across = axis * select(vec2f(-1.0), vec2f(1.0), abs(after) > abs(before));
    let level = brightness(uv, across * 0.5);
    let one = end_of_step(uv, across, axis.yx, level, dot(steepest, axis));
    let other = end_of_step(uv, across, -axis.yx, level, dot(steepest, axis));
    let nearer = select(other, one, one.x < other.x);
    let on_step = select(0.0, 0.5 - (nearer.x - 0.5) / (one.x + other.x - 1.0), (nearer.y < 0.0) != (centre < level));
    let speck = saturate(abs(dot(before + after, vec2f(0.25))) / contrast);
    return vec4f(color_at(uv, across * max(on_step, speck * 0.5)), 1.0);
}
