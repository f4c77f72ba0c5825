// Mirror images by ray tracing: one ray from each mirroring pixel of the G-buffer, scattered by its roughness.

@group(0) @binding(3) var<storage> indices: array<u32>;
@group(0) @binding(4) var world: acceleration_structure;
@group(0) @binding(5) var normals: ColorImage;
@group(0) @binding(6) var depths: DepthImage;
@group(0) @binding(7) var shadows: texture_depth_2d_array;
@group(0) @binding(8) var compare: sampler_comparison;
@group(0) @binding(9) var<storage> lights: array<Light>;
@group(0) @binding(10) var reflections: texture_storage_2d<rgba16float, write>;

struct Hit {
    normal: vec3f,
    // Negative for the sky.
    distance: f32,
    instance: u32,
}

var<immediate> frame_number: i32;
var<ray_payload> hit: Hit;
var<incoming_ray_payload> found: Hit;

@miss @incoming_payload(found)
fn escape() {
    found.distance = -1.0;
}

@closest_hit @incoming_payload(found)
fn strike(
    @builtin(instance_custom_data) instance: u32,
    @builtin(primitive_index) triangle: u32,
    @builtin(hit_barycentrics) weights: vec2f,
    @builtin(ray_t_current_max) distance: f32,
) {
    let first = instances[instance].first_index + triangle * 3u;
    let corners = mat3x3f(vertices[indices[first]].normal, vertices[indices[first + 1u]].normal, vertices[indices[first + 2u]].normal);
    found = Hit(world_normal(corners * vec3f(1.0 - weights.x - weights.y, weights), instance), distance, instance);
}

// Plainer than the lighting pass: no patterns, one shadow tap, and no tile to cull the lights.
fn shade(point: vec3f, to_eye: vec3f, struck: Hit) -> vec3f {
    let instance = instances[struck.instance];
    let surface = Surface(instance.color, instance.metallic, struck.normal, max(instance.roughness, 0.3));
    let cascade = min(cascade_of(point), CASCADES - 1);
    let at = in_cascade(point + surface.normal * view.cascade_texels[cascade] * 2.5, cascade);
    var light = SUNLIGHT * reflected(surface, to_eye, view.sun) * textureSampleCompareLevel(shadows, compare, at.xy, cascade, at.z);
    for (var index = 0u; index < view.light_count; index++) {
        if distance(lights[index].position, point) < lights[index].reach {
            light += lamp_on(surface, point, to_eye, lights[index]);
        }
    }
    return light + skylight(surface, to_eye) + instance.color * instance.glow * FULL_GLOW;
}

@ray_generation
fn trace(@builtin(ray_invocation_id) id: vec3u) {
    let normal = textureLoad(normals, id.xy, 0);
    var color = vec4f(0.0);
    if mirrors(normal.xyz, normal.w) {
        let ray = ray_through(vec2f(id.xy) + 0.5);
        let distance = distance_of(textureLoad(depths, id.xy, 0));
        let origin = view.eye + ray * distance + normal.xyz * (0.01 + distance * 0.0005);
        let seed = vec2i(id.xy) * 2 + vec2i(0, frame_number * 8192);
        let scatter = vec3f(random(seed) - 0.5, 0.0, random(seed + 1) - 0.5) * normal.w * 0.25;
        let bounce = reflect(normalize(ray), normalize(normal.xyz + scatter));
        let direction = vec3f(bounce.x, abs(bounce.y), bounce.z);
        traceRay(world, RayDesc(RAY_FLAG_FORCE_OPAQUE, 0xffu, 0.0, 300.0, origin, direction), &hit);
        if hit.distance < 0.0 {
            color = vec4f(sky(direction), 1.0);
        } else {
            color = vec4f(shade(origin + direction * hit.distance, -direction, hit), 1.0);
        }
    }
    textureStore(reflections, id.xy, color);
}
