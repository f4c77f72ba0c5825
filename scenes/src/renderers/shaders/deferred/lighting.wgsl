// Shades the G-buffer with the sun, the sky and each tile's lights. Alpha gets the strength of the mirror image.

@group(0) @binding(1) var albedos: ColorImage;
@group(0) @binding(2) var normals: ColorImage;
@group(0) @binding(3) var depths: DepthImage;
@group(0) @binding(4) var air: texture_2d<f32>;
@group(0) @binding(5) var shadows: texture_depth_2d_array;
@group(0) @binding(6) var compare: sampler_comparison;
@group(0) @binding(7) var<storage> lights: array<Light>;
@group(0) @binding(8) var<storage> tile_lights: array<u32>;

fn sun_visibility(point: vec3f, normal: vec3f) -> f32 {
    let cascade = cascade_of(point);
    if cascade == CASCADES {
        return 1.0;
    }
    let at = in_cascade(point + normal * view.cascade_texels[cascade] * 2.5, cascade);
    let texel = 1.0 / vec2f(textureDimensions(shadows));
    var lit = 0.0;
    for (var tap = 0; tap < 9; tap++) {
        let offset = vec2f(vec2i(tap % 3, tap / 3) - 1) * texel;
        lit += textureSampleCompareLevel(shadows, compare, at.xy + offset, cascade, at.z);
    }
    return lit / 9.0;
}

// Openness and lit haze, from those half-size texels around the pixel that lie at its distance.
fn air_at(pixel: vec2f, distance: f32) -> vec2f {
    let between = pixel * 0.5 - 0.5;
    var sum = vec3f(0.0);
    for (var tap = 0; tap < 4; tap++) {
        let texel = floor(between) + vec2f(vec2i(tap & 1, tap >> 1u));
        let value = textureLoad(air, clamp(vec2i(texel), vec2i(0), half_size() - 1), 0);
        let near = 1.0 - abs(texel - between);
        sum += vec3f(value.xy, 1.0) * near.x * near.y / (0.02 + abs(value.z - distance) / min(value.z, distance));
    }
    return sum.xy / sum.z;
}

fn lamplight(surface: Surface, point: vec3f, to_eye: vec3f, pixel: vec2u) -> vec3f {
    let first_word = (pixel.y / TILE * tiles().x + pixel.x / TILE) * LIGHT_WORDS;
    var sum = vec3f(0.0);
    for (var word = 0u; word < LIGHT_WORDS; word++) {
        for (var bits = tile_lights[first_word + word]; bits != 0u; bits &= bits - 1u) {
            sum += lamp_on(surface, point, to_eye, lights[word * 32u + firstTrailingBit(bits)]);
        }
    }
    return sum;
}

fn shade(pixel: vec2f, sample: i32) -> vec4f {
    let texel = vec2i(pixel);
    let distance = distance_of(textureLoad(depths, texel, sample));
    let ray = ray_through(pixel);
    let to_eye = -normalize(ray);
    let around = air_at(pixel, distance);
    let sunward = saturate(0.5 - 0.5 * dot(to_eye, view.sun));
    let shafts = SUNLIGHT * around.y * (0.00006 + 0.0018 * pow(sunward, 50.0));
    if distance > SKY_DISTANCE * 0.5 {
        return vec4f(sky(-to_eye) + shafts * 0.5, 0.0);
    }
    let albedo = textureLoad(albedos, texel, sample);
    let normal = textureLoad(normals, texel, sample);
    let surface = Surface(albedo.rgb, saturate(albedo.a * 2.0), normalize(normal.xyz), normal.w);
    let point = view.eye + ray * distance;
    var light = SUNLIGHT * reflected(surface, to_eye, view.sun) * sun_visibility(point, surface.normal);
    light += skylight(surface, to_eye) * around.x;
    light += lamplight(surface, point, to_eye, vec2u(texel)) * (0.5 + 0.5 * around.x);
    light += albedo.rgb * saturate(albedo.a * 2.0 - 1.01) * FULL_GLOW;
    let clarity = exp(-min(distance, 200.0) * 0.0016);
    let mirror = fresnel(vec3f(0.12 - surface.roughness * 0.5), dot(surface.normal, to_eye)).x;
    let color = mix(clear_sky(-to_eye) * 0.6, light, clarity) + shafts;
    return vec4f(color, select(0.0, mirror * clarity, mirrors(normal.xyz, normal.w)));
}

// With multisampling, a pixel's other samples are shaded only where it holds an edge.
@fragment
fn light(corner: Corner) -> @location(0) vec4f {
    let texel = vec2i(corner.pixel.xy);
    var samples = 1;
    for (var sample = 1; sample < i32(SAMPLES); sample++) {
        let other_normal = any(textureLoad(normals, texel, sample) != textureLoad(normals, texel, 0));
        if other_normal || any(textureLoad(albedos, texel, sample) != textureLoad(albedos, texel, 0)) {
            samples = i32(SAMPLES);
        }
    }
    var sum = vec4f(0.0);
    var total = 0.0;
    for (var sample = 0; sample < samples; sample++) {
        // A driver may run this once for each sample, at that sample's position, when the G-buffer is read in place.
        let color = shade(vec2f(texel) + 0.5, sample);
        sum += color * highlight_weight(color.rgb);
        total += highlight_weight(color.rgb);
    }
    return sum / total;
}
