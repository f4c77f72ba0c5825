// The glow of the haze around each light: a square that faces the camera, added to the picture.

const RADIUS = 0.42;

@group(0) @binding(1) var<storage> lights: array<Light>;

struct Halo {
    @builtin(position) pixel: vec4f,
    @location(0) across: vec2f,
    @location(1) color: vec3f,
}

@vertex
fn spread(@builtin(vertex_index) vertex: u32, @builtin(instance_index) index: u32) -> Halo {
    let across = quad_corner(vertex);
    let light = lights[index];
    // In front of its own lamp, and clear of the water.
    let centre = light.position + normalize(view.eye - light.position) * 0.25;
    let position = centre + (normalize(view.right) * across.x + normalize(view.up) * across.y) * min(RADIUS, centre.y);
    return Halo(view.clip_from_world * vec4f(position, 1.0), across, light.color / max(luminance(light.color), 1.0));
}

@fragment
fn glow(halo: Halo) -> @location(0) vec4f {
    return vec4f(halo.color * 0.35 * pow(saturate(1.0 - length(halo.across)), 3.0), 0.0);
}
