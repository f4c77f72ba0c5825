// Finds the lights that reach each tile. A thread fills one word of a tile's bits, so no order can vary.

@group(0) @binding(1) var<storage> lights: array<Light>;
// The pyramid's mip with one texel for each tile.
@group(0) @binding(2) var tile_depths: texture_2d<f32>;
@group(0) @binding(3) var<storage, read_write> tile_lights: array<u32>;

@compute @workgroup_size(8, 1, LIGHT_WORDS)
fn cull(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= tiles().x {
        return;
    }
    let range = textureLoad(tile_depths, id.xy, 0).xy;
    let axis = normalize(ray_through((vec2f(id.xy) + 0.5) * f32(TILE)));
    // The cone around `axis` that holds the tile widens by at most this much for each metre.
    let spread = f32(TILE) * 1.5 * length(view.up) / view.size.y;
    var bits = 0u;
    for (var index = id.z * 32u; index < min(id.z * 32u + 32u, view.light_count); index++) {
        let to = lights[index].position - view.eye;
        let reach = lights[index].reach;
        let ahead = dot(to, view.forward);
        let in_cone = length(cross(to, axis)) < reach + spread * (ahead + reach);
        bits |= u32(in_cone && ahead + reach > range.x && ahead - reach < range.y) << (index & 31u);
    }
    tile_lights[(id.y * tiles().x + id.x) * LIGHT_WORDS + id.z] = bits;
}
