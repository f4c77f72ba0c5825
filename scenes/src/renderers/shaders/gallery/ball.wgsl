// A ball with a material. Each variant defines the features as constants, and `LIGHTING` and `PLATFORM` as one of
// the names below.

const UNLIT = 0;
const TOON = 1;
const GLOSSY = 2;
const DESKTOP = 0;
const MOBILE = 1;

struct Ball {
    // In clip space.
    centre: vec2f,
    radius: vec2f,
    tint: vec3f,
    texture: u32,
    time: f32,
}

var<immediate> ball: Ball;
@group(0) @binding(0) var linear: sampler;
@group(1) @binding(0) var textures: binding_array<texture_2d<f32>>;

@vertex
fn cover(@builtin(vertex_index) vertex: u32) -> Corner {
    let across = quad_corner(vertex);
    return Corner(vec4f(ball.centre + across * ball.radius, 0.5, 1.0), across * vec2f(1.0, -1.0));
}

@fragment
fn material(corner: Corner) -> @location(0) vec4f {
    var coverage = saturate((1.0 - length(corner.uv)) / fwidth(corner.uv.x));
    var normal = vec3f(corner.uv, sqrt(saturate(1.0 - dot(corner.uv, corner.uv))));
    let uv = vec2f(atan2(normal.x, normal.z + 1e-5) / PI + ball.time * 0.1, asin(clamp(normal.y, -1.0, 1.0)) / PI) + 0.5;
    var albedo = ball.tint;
    if TEXTURED {
        albedo *= textureSampleLevel(textures[ball.texture], linear, uv, 0.0).rgb;
    }
    if BUMPY {
        let octaves = select(3, 1, PLATFORM == MOBILE);
        normal = normalize(normal + (vec3f(fractal_noise(uv * 18.0, octaves), fractal_noise(uv * 18.0 + 7.0, octaves), 0.5) - 0.5) * 1.1);
    }
    if CUTOUT && length(fract(uv * 7.0) - 0.5) < 0.3 {
        coverage = 0.0;
    }
    if coverage <= 0.0 {
        discard;
    }
    let to_light = normalize(vec3f(-0.5, 0.7, 0.6));
    let facing = saturate(dot(normal, to_light));
    var light = albedo;
    if LIGHTING == TOON {
        light *= 0.12 + 0.6 * smoothstep(0.1, 0.13, facing) + 0.8 * smoothstep(0.7, 0.72, facing);
    } else if LIGHTING == GLOSSY {
        light = light * (0.05 + 1.5 * facing) + 3.0 * pow(saturate(reflect(-to_light, normal).z), 60.0);
    }
    if GLOWING {
        light += vec3f(4.0, 1.0, 0.2) * smoothstep(0.04, 0.0, abs(noise(uv * 9.0) - 0.5));
    }
    if RIM_LIGHT {
        light += vec3f(0.4, 0.9, 2.0) * pow(1.0 - saturate(normal.z), 3.0);
    }
    return vec4f(tone_map(light), select(1.0, coverage * (0.9 - 0.6 * normal.z), TRANSLUCENT));
}
