struct Constants { size: vec2u, frame: u32, has_history: u32 }
var<immediate> constants: Constants;

@group(0) @binding(0) var first: texture_2d<f32>;
@group(0) @binding(1) var second: texture_2d<f32>;
@group(0) @binding(2) var depth: texture_depth_2d;
@group(0) @binding(2) var result: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(3) var<storage> light: u32;
@group(0) @binding(0) var<storage, read_write> seed: u32;

struct Corner { @builtin(position) position: vec4f, @location(0) color: vec4f }

@vertex fn corner(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Corner {
    let angle = f32(vertex) * 2.1 + f32(instance) + f32(constants.frame) * 0.1;
    let color = vec4f(f32(vertex) * 0.4, f32(instance) * 0.3, 0.7, 0.5);
    return Corner(vec4f(cos(angle), sin(angle), 0.5 + 0.4 * sin(angle * 2.0), 1.0), color);
}

struct Surface { @location(0) albedo: vec4f, @location(1) glow: vec4f }

@fragment fn surface(corner: Corner) -> Surface {
    return Surface(corner.color, corner.color.bgra * 0.25);
}

@fragment fn shade(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let here = vec2i(position.xy);
    let brightness = 0.5 + f32(light >> 28u) / 32.0;
    return textureLoad(first, here, 0) * brightness * (1.2 - textureLoad(depth, here, 0)) + textureLoad(second, here, 0);
}

@fragment fn glass(corner: Corner) -> @location(0) vec4f {
    return corner.color.gbra;
}

@compute @workgroup_size(1) fn flicker() {
    seed = seed * 1664525u + 1013904223u;
}

// Blends each texel of the first image with its neighbour in the second.
@compute @workgroup_size(8, 8) fn blend(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < constants.size) {
        let neighbour = textureLoad(second, min(id.xy + 1u, constants.size - 1u), 0);
        textureStore(result, id.xy, mix(textureLoad(first, id.xy, 0), neighbour, 0.5 * f32(constants.has_history)));
    }
}
