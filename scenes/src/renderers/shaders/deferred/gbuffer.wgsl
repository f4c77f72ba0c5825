// Procedural materials, written to the G-buffer.

const STONE = 1u;
const MASONRY = 2u;
const PAVING = 3u;
const WATER = 4u;
const FOLIAGE = 5u;

// At half size. Red is how open the surface is.
@group(0) @binding(3) var air: texture_2d<f32>;

struct GBufferTexel {
    // Alpha holds metalness in its lower half, and glow in its upper half.
    @location(0) albedo: vec4f,
    // Alpha holds roughness.
    @location(1) normal: vec4f,
}

// 1 in the joints of a grid of unit cells, fading out where a pixel is wider than a joint.
fn joint(point: vec2f, width: vec2f, blur: vec2f) -> f32 {
    let inside = saturate((width - (0.5 - abs(fract(point) - 0.5))) / blur + 0.5) * saturate(2.0 * width / blur);
    return max(inside.x, inside.y);
}

fn ripples(point: vec2f) -> vec2f {
    var slope = vec2f(0.0);
    let warped = point + vec2f(noise(point * 0.7), noise(point * 0.7 + 9.0)) * 0.9;
    for (var wave = 0.0; wave < 6.0; wave += 1.0) {
        let heading = vec2f(sin(wave * 2.4) * 0.7, cos(wave * 2.4));
        slope += heading * cos(dot(warped, heading) * (2.2 + wave * 1.9) + view.time * (1.0 + wave * 0.4) + wave * 5.0);
    }
    return slope;
}

@fragment
fn material(placed: Placed) -> GBufferTexel {
    let instance = instances[placed.instance];
    let point = placed.position;
    var normal = normalize(placed.normal);
    var albedo = instance.color;
    var roughness = instance.roughness;
    let flat_point = select(vec2f(point.x + point.z, point.y), point.xz, abs(normal.y) > 0.7);
    let pixel_width = max(fwidth(flat_point), vec2f(1e-5));
    let grain = fractal_noise(flat_point * 2.5, 4);
    switch instance.pattern {
        case STONE, MASONRY: {
            // Stone stays damp near the water and in its crevices.
            let dry = smoothstep(0.0, 1.1, point.y + grain - 0.4) * textureLoad(air, vec2i(placed.pixel.xy) / 2, 0).x;
            albedo *= (0.68 + 0.64 * grain) * mix(vec3f(0.55, 0.6, 0.55), vec3f(1.0), dry);
            if instance.pattern == MASONRY {
                let size = vec2f(0.9, 0.36);
                let block = flat_point / size + vec2f(floor(flat_point.y / size.y) * 0.5, 0.0);
                albedo *= (0.8 + 0.4 * random(vec2i(floor(block)))) * (1.0 - 0.6 * joint(block, 0.012 / size, pixel_width / size));
            }
        }
        case PAVING: {
            let slab = vec2i(floor(flat_point / 0.8));
            let gap = joint(flat_point / 0.8, vec2f(0.012), pixel_width / 0.8);
            albedo *= select(0.4, 1.0, ((slab.x + slab.y) & 1) == 0) * (0.6 + 0.8 * grain) * (1.0 - 0.8 * gap);
            normal = normalize(normal + vec3f(random(slab) - 0.5, 0.0, random(slab + 31) - 0.5) * 0.012);
            roughness = mix(roughness, 0.7, gap);
        }
        case WATER: {
            let slope = ripples(point.xz) * 0.007 / (1.0 + pixel_width.y * 5.0);
            normal = normalize(vec3f(slope.x, 1.0, slope.y));
        }
        case FOLIAGE: {
            let leaves = vec3f(noise(flat_point * vec2f(9.0, 4.0)), grain, noise(flat_point * vec2f(8.0, 5.0) + 40.0));
            albedo *= 0.3 + 1.4 * leaves.x;
            normal = normalize(normal + (leaves - 0.5) * 1.4);
        }
        default: {}
    }
    let kind = select(instance.metallic * 0.5, 0.5 + instance.glow * 0.5, instance.glow > 0.0);
    return GBufferTexel(vec4f(albedo, kind), vec4f(normal, roughness));
}
