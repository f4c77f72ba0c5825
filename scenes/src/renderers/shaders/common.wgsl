// What every shader starts with: noise and colour conversions.

const PI = 3.14159265;
const TAU = 6.2831853;

// What the vertex shader of a fullscreen pipeline hands on.
struct Corner {
    @builtin(position) pixel: vec4f,
    @location(0) uv: vec2f,
}

// The six vertices of a square from -1 to 1, counter-clockwise on the screen.
fn quad_corner(vertex: u32) -> vec2f {
    let corner = (0x321120u >> (vertex * 4u)) & 3u;
    return vec2f(f32(corner & 1u), f32(corner >> 1u)) * 2.0 - 1.0;
}

fn scramble(seed: u32) -> u32 {
    var bits = seed * 0x9e3779b1u;
    bits = (bits ^ (bits >> 15u)) * 0x85ebca6bu;
    return bits ^ (bits >> 13u);
}

// In [0, 1). Integer arithmetic, so every device agrees.
fn random(cell: vec2i) -> f32 {
    return f32(scramble(u32(cell.x) + scramble(u32(cell.y))) >> 8u) / 16777216.0;
}

fn noise(point: vec2f) -> f32 {
    let cell = vec2i(floor(point));
    let blend = smoothstep(vec2f(0.0), vec2f(1.0), fract(point));
    let low = mix(random(cell), random(cell + vec2i(1, 0)), blend.x);
    return mix(low, mix(random(cell + vec2i(0, 1)), random(cell + 1), blend.x), blend.y);
}

fn fractal_noise(start: vec2f, octaves: i32) -> f32 {
    var point = start;
    var sum = 0.0;
    var weight = 0.5;
    for (var octave = 0; octave < octaves; octave++) {
        sum += weight * noise(point);
        point = mat2x2f(1.7, 1.1, -1.1, 1.7) * point + 11.3;
        weight *= 0.5;
    }
    return sum + weight;
}

// Sixteen levels, each once in any 4x4 block, so that a 4x4 blur removes the pattern.
fn ordered_dither(pixel: vec2u) -> f32 {
    let mixed = pixel.x ^ pixel.y;
    let level = (mixed & 1u) * 8u + (pixel.y & 1u) * 4u + (mixed & 2u) + ((pixel.y & 2u) >> 1u);
    return (f32(level) + 0.5) / 16.0;
}

fn luminance(color: vec3f) -> f32 {
    return dot(color, vec3f(0.2126, 0.7152, 0.0722));
}

// Weighs a sample in an average, so that one very bright sample does not drown the rest.
fn highlight_weight(color: vec3f) -> f32 {
    return 1.0 / (1.0 + luminance(color));
}

// Maps light to sRGB-encoded display values. Overbright colours bleed towards white, as on film.
fn tone_map(light: vec3f) -> vec3f {
    let exposed = pow(max(mix(light, vec3f(luminance(light)), 0.04), vec3f(0.0)), vec3f(1.5));
    let shown = exposed / (exposed + 0.42);
    return select(1.055 * pow(shown, vec3f(1.0 / 2.4)) - 0.055, shown * 12.92, shown < vec3f(0.0031308));
}

fn fresnel(head_on: vec3f, cosine: f32) -> vec3f {
    return head_on + (1.0 - head_on) * pow(saturate(1.0 - cosine), 5.0);
}
