// An evening sky with clouds and far hills, the light that it gives, and how surfaces reflect light.

const SUNLIGHT = vec3f(9.0, 4.3, 1.6);
// How bright a surface with a glow of 1 is.
const FULL_GLOW = 24.0;

fn clear_sky(direction: vec3f) -> vec3f {
    let height = max(direction.y, 0.0);
    let sunward = dot(direction, view.sun) * 0.5 + 0.5;
    let horizon = mix(vec3f(0.30, 0.20, 0.30), vec3f(1.25, 0.46, 0.14), pow(sunward, 7.0));
    let middle = mix(vec3f(0.08, 0.17, 0.36), vec3f(0.30, 0.28, 0.40), pow(sunward, 9.0));
    let dome = mix(mix(vec3f(0.02, 0.085, 0.25), middle, exp(-height * height * 9.0)), horizon, exp(-height * 8.0));
    return dome + vec3f(1.0, 0.48, 0.15) * (0.55 * pow(sunward, 110.0) + 2.0 * pow(sunward, 1800.0));
}

fn with_clouds(behind: vec3f, direction: vec3f) -> vec3f {
    let point = direction.xz / (direction.y + 0.11) * vec2f(0.8, 1.5) + vec2f(3.0 + view.time * 0.02, 5.0);
    let density = fractal_noise(point, 6);
    // Edges that thin out towards the sun catch its light.
    let lit = saturate(0.45 + (density - fractal_noise(point + view.sun.xz * 0.22, 3)) * 4.5);
    let sunward = dot(direction, view.sun) * 0.5 + 0.5;
    let glow = mix(vec3f(0.85, 0.32, 0.28), vec3f(2.2, 0.85, 0.30), pow(sunward, 18.0));
    let cloud = mix(behind * 0.45 + vec3f(0.05, 0.03, 0.06), glow, lit * lit);
    return mix(behind, cloud, smoothstep(0.50, 0.72, density) * smoothstep(0.03, 0.16, direction.y));
}

fn with_hills(behind: vec3f, direction: vec3f) -> vec3f {
    let around = normalize(direction.xz);
    let haze = clear_sky(vec3f(around.x, 0.0, around.y));
    var color = behind;
    for (var range = 0.0; range < 3.0; range += 1.0) {
        let crest = (fractal_noise(around * (4.0 + range) + range * 7.0, 5) - 0.22) * (0.17 - range * 0.05);
        let mist = (0.62 - range * 0.19) * (1.0 + 0.3 * exp(-direction.y * 60.0));
        color = mix(color, mix(vec3f(0.035, 0.04, 0.10), haze, mist), saturate((crest - direction.y) * 900.0));
    }
    return color;
}

fn sky(towards: vec3f) -> vec3f {
    let direction = vec3f(towards.x, abs(towards.y), towards.z);
    let disc = smoothstep(0.99982, 0.99988, dot(direction, view.sun));
    let color = with_clouds(clear_sky(direction) + SUNLIGHT * disc * 7.0, direction);
    if direction.y > 0.14 {
        return color;
    }
    return with_hills(color, direction);
}

// The sky and the sunlit ground, as a matt surface gathers them.
fn ambient(normal: vec3f) -> vec3f {
    let vertical = mix(vec3f(0.13, 0.085, 0.075), vec3f(0.13, 0.17, 0.31), normal.y * 0.5 + 0.5);
    return vertical + vec3f(0.22, 0.09, 0.03) * saturate(dot(normal, view.sun) * 0.6 + 0.3);
}

struct Surface {
    albedo: vec3f,
    metallic: f32,
    normal: vec3f,
    roughness: f32,
}

// Whether a surface gets its mirror image from the reflection passes rather than from the sky alone.
fn mirrors(normal: vec3f, roughness: f32) -> bool {
    return roughness < 0.2 && normal.y > 0.8;
}

fn head_on_reflectance(surface: Surface) -> vec3f {
    return mix(vec3f(0.04), surface.albedo, surface.metallic);
}

// The share of a light that leaves towards the eye: Lambert's term and a GGX highlight.
fn reflected(surface: Surface, to_eye: vec3f, to_light: vec3f) -> vec3f {
    let halfway = normalize(to_eye + to_light);
    let facing = saturate(dot(surface.normal, to_light));
    let seen = saturate(dot(surface.normal, to_eye));
    let width = max(surface.roughness * surface.roughness, 0.02);
    let aligned = saturate(dot(surface.normal, halfway));
    let lobe = width / (aligned * aligned * (width * width - 1.0) + 1.0);
    let unmasked = 0.5 / max(mix(2.0 * facing * seen, facing + seen, width), 0.02);
    let highlight = fresnel(head_on_reflectance(surface), dot(halfway, to_eye)) * min(lobe * lobe * unmasked, 40.0);
    return (surface.albedo * (1.0 - surface.metallic) + highlight) * facing / PI;
}

fn lamp_on(surface: Surface, point: vec3f, to_eye: vec3f, lamp: Light) -> vec3f {
    let to = lamp.position - point;
    let squared = dot(to, to);
    let fade = saturate(1.0 - squared / (lamp.reach * lamp.reach));
    return lamp.color * reflected(surface, to_eye, normalize(to)) * fade * fade / (squared + 0.08);
}

// The light that a surface takes from the whole sky.
fn skylight(surface: Surface, to_eye: vec3f) -> vec3f {
    let diffuse = surface.albedo * (1.0 - surface.metallic) * ambient(surface.normal);
    if mirrors(surface.normal, surface.roughness) {
        return diffuse;
    }
    let bounce = reflect(-to_eye, surface.normal);
    let around = mix(clear_sky(bounce) * mix(0.3, 1.0, saturate(bounce.y * 5.0 + 1.0)), ambient(bounce), surface.roughness);
    return diffuse + around * fresnel(head_on_reflectance(surface), max(dot(surface.normal, to_eye), surface.roughness));
}
